"""Random theories: a child with a random context, parents and script, among roots that are partly observed."""

from itertools import product

from .enumeration import Enumeration, flat
from .theories import BOOLEAN, MFrag, Node, Theory

TYPES = {"x": "Ship", "y": "Ship", "w": "Ship", "g": "Tug", "z": "Zone", "u": "Zone", "t": "Step", "p": "Step"}
LEVELS = ["Low", "High", "absurd"]
ROOTS = {
    "Own": ("x", BOOLEAN),
    "Near": ("x y", BOOLEAN),
    "Area": ("x", "Zone"),
    "Leader": ("x", "Ship"),
    "Port": ("", "Zone"),
    "Armed": ("x", BOOLEAN),
    "Swell": ("z", LEVELS),
    "Risk": ("x z", LEVELS),
    "Signal": ("x t", LEVELS),
    "Target": ("x", "Ship"),
    "Night": ("", BOOLEAN),
}
IN_CONTEXTS = ("Own", "Near", "Area", "Leader", "Port")


def draw(rng, version):
    """A theory, the trees of its scripts, and a node to ask about."""
    entities = {
        "Ship": ["S1", "S2"][: rng.randint(1, 2)],
        "Tug": ["G1"][: rng.randint(0, 1)],
        "Zone": ["Z1", "Z2"][: rng.choice([1, 2, 2])],
        "Step": ["T2", "T1", "T3"][: rng.randint(1, 3)],
    }
    roots = [Node(name, *signature) for name, signature in ROOTS.items() if signature[0] or version == "1"]
    child = Node(
        "Child", rng.choice(["x", "x", "x t", "x t", "z", "x y", "x z"]), rng.choice([LEVELS, BOOLEAN, "Zone"])
    )
    fragment = MFrag("Child_MFrag", TYPES, [child])
    theory = Theory(entities, [MFrag("Roots", TYPES, roots), fragment], {}, ("Step",), {"Tug": "Ship"})
    artist = Artist(rng, theory, child)
    fragment.contexts = list(dict.fromkeys(artist.context(1) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))))
    child.parents = artist.parents()
    if child.arguments == "x" and "Leader" not in flat(fragment.contexts) and rng.random() < 0.5:
        fragment.contexts.append(("Near", "x", "y"))
        child.parents.append(("Child", "y"))
    scripts = {node.name: artist.prior(node) for node in roots if rng.random() < 0.7}
    scripts["Child"] = artist.block(2, [], [])
    for name, script in scripts.items():
        theory.nodes[name].script = artist.written(script, is_outermost=True)
    artist.observe(roots, version)
    return theory, scripts, ("Child", *(rng.choice(artist.members(TYPES[name])) for name in child.variables))


class Artist:
    def __init__(self, rng, theory, child):
        self.rng, self.theory, self.child = rng, theory, child
        self.members, self.states = Enumeration(theory, {}).members, Enumeration(theory, {}).states

    def variable(self, kind):
        return self.rng.choice({"Ship": "xxxyyywg", "Zone": "zzu", "Step": "tttp"}[kind])

    def call(self, *names):
        node = self.theory.nodes[self.rng.choice([name for name in names if name in self.theory.nodes])]
        return (node.name, *(self.variable(TYPES[name]) for name in node.variables))

    def context(self, depth):
        rng, kind = self.rng, self.rng.randrange(10 if depth else 7)
        if kind < 3:
            call = self.call("Area", "Area", "Leader", "Port")
            sides = [self.variable(self.theory.nodes[call[0]].states), call]
            return ("equalto", *rng.sample(sides, 2))
        if kind < 5:
            return self.call("Own", "Near")
        if kind == 5:
            return ("not", ("equalto", *rng.sample("xyw", 2)))
        if kind == 6:
            zone = ("Area", rng.choice([self.call("Leader"), self.variable("Ship")]))
            return ("equalto", zone, rng.choice(["Z1", "z", self.call("Area")]))
        if kind == 7:
            return ("not", self.context(depth - 1))
        return (rng.choice(["or", "implies", "iff"]), self.context(depth - 1), self.context(depth - 1))

    def parents(self):
        names = ("Armed", "Armed", "Swell", "Risk", "Signal", "Target", "Night")
        found = [self.call(*names) for _ in range(self.rng.randint(0, 3))]
        if "t" in self.child.variables and self.rng.random() < 0.7:
            found.append(("Child", "x", "p"))
        return list(dict.fromkeys(found))

    def prior(self, node):
        return [(state, self.rng.randint(1, 9)) for state in self.states(node.name)], [], None

    def leaf(self):
        """A parent or a variable, and its values."""
        if not self.child.parents or self.rng.random() < 0.15:
            name = self.rng.choice("xyz")
            return (name,), self.members(TYPES[name])
        parent = self.rng.choice(self.child.parents)
        return parent if self.rng.random() < 0.5 else parent[:1], self.states(parent[0])

    def test(self, depth):
        kind = self.rng.choice("==&&|~" if depth else "=")
        if kind != "=":
            return (kind, *(self.test(depth - 1) for _ in range(1 if kind == "~" else 2)))
        left, values = self.leaf()
        return ("=", left, self.leaf()[0] if self.rng.random() < 0.15 else self.rng.choice(values[:2]))

    def number(self, varsets, names, depth=2):
        """Never negative."""
        rng, kind = self.rng, self.rng.randrange(9 if depth else 4)
        if kind < 2:
            return rng.choice([0, 0.1, 0.25, 0.3, 0.5, 1, 2])
        if kind == 2 and names:
            return rng.choice(names)
        if kind < 5:
            is_distinct = len({parent[0] for parent in self.child.parents}) == len(self.child.parents)
            count = ("CARDINALITY", *rng.choice([*varsets, *varsets, ("u",), *[()] * is_distinct]))
            return ("*", rng.choice([0.1, 0.3]), count)
        one, other = (self.number(varsets, names, depth - 1) for _ in range(2))
        symbol = rng.choice([*"+-*/", "MIN", "MAX"])
        return {"-": ("MAX", 0, ("-", one, other)), "/": ("/", one, ("+", 1, other))}.get(symbol, (symbol, one, other))

    def block(self, depth, varsets, names):
        rng, assignments = self.rng, []
        if rng.random() < 0.25:
            assignments.append((f"v{len(names)}", self.number(varsets, names)))
            names = [*names, assignments[0][0]]
        if depth == 2 or (depth and rng.random() < 0.25):
            branches, used = [], [name for name in flat(self.child.parents) if name in TYPES] + ["x", "y", "z"]
            for _ in range(rng.randint(1, 3)):
                varset = tuple(dict.fromkeys(rng.choices(used, k=rng.randint(1, 5))))
                then = self.block(depth - 1, [*varsets, varset], names)
                branches.append((rng.choice(["any", "any", "all"]), varset, self.test(rng.randint(0, 2)), then))
            return assignments, branches, self.block(depth - 1, varsets, names)
        states = self.states("Child")
        listed = rng.sample(states, rng.randint(1, len(states)))
        for i, state in enumerate(listed):
            value = self.number(varsets, names + listed[:i])
            assignments.append((state, ("+", 1, value) if i == len(states) - 1 else value))
        return assignments, [], None

    def written(self, block, is_outermost=False):
        assignments, branches, otherwise = block
        parts = [f"{name} = {self.formula(value)}" for name, value in assignments]
        if branches:
            tests = (
                f"if {word} {self.rng.choice('.,').join(varset)} have ({self.formula(test)}) {self.written(then)} else "
                for word, varset, test, then in branches
            )
            parts.append("\n".join(tests) + self.written(otherwise))
        return parts[0] if is_outermost and not assignments else f"[ {', '.join(parts)} ]"

    def formula(self, tree):
        if not isinstance(tree, tuple):
            return str(tree).removeprefix("0") if isinstance(tree, float) else str(tree)
        word, *parts = tree
        texts = list(map(self.formula, parts))
        if word in ("MIN", "MAX"):
            return f"{word}({'; '.join(texts)})"
        if word.isidentifier():
            return f"{word}({'.'.join(texts)})" if parts or word == "CARDINALITY" else word
        return f"~({texts[0]})" if word == "~" else " = ".join(texts) if word == "=" else f"({f' {word} '.join(texts)})"

    def observe(self, roots, version):
        """Contexts see some findings and lack others. All but a few parents are observed, to keep enumeration short."""
        rng, hidden = self.rng, 3
        ground = [(n, entities) for n in roots for entities in product(*(self.members(TYPES[v]) for v in n.variables))]
        for node, entities in rng.sample(ground, len(ground)):
            if node.name in IN_CONTEXTS and rng.random() < 0.3:
                continue
            if any(parent[0] == node.name for parent in self.child.parents) and (hidden := hidden - 1) >= 0:
                continue
            states = self.states(node.name)
            choices = ["true", "true", "false", *["absurd"] * (version == "1")] if states == BOOLEAN else states
            if node.name == "Near" and entities != tuple(sorted(entities, key=self.members("Ship").index)):
                choices = ["false"]  # so that recursion through it has no cycle
            self.theory.findings[node.name, *entities] = rng.choice(choices)
