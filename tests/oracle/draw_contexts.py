"""Random MFrags, as yet without residents."""

from oracle.chance import one_of, pick
from oracle.contexts import Filter, Optional, Triple, Union
from oracle.draw_world import ATTRIBUTES, FUNCTIONS, NAMED_CLASSES, RELATIONS, SUPERCLASSES
from oracle.theory import Fragment


class ContextDraft:
    """A context in the making. Each method returns a list of patterns."""

    def __init__(self, rng, classes):
        self.rng = rng
        self.sorts = {}
        self.head = tuple(self.fresh(name) for name in classes)

    def fresh(self, sort):
        name = f"?{sort.lower()}{len(self.sorts) + 1}"
        self.sorts[name] = sort
        return name

    def top_class(self, variable):
        sort = self.sorts[variable]
        while SUPERCLASSES.get(sort):
            sort = SUPERCLASSES[sort]
        return sort

    def values(self, subject):
        """Bind a few properties that have exactly one value."""
        choices = [(name, name) for name in (*ATTRIBUTES, "delay", "delay")]
        choices += [(name, sort) for name, owner, sort in FUNCTIONS if owner == self.top_class(subject)] * 2
        chosen = dict(self.rng.sample(choices, self.rng.choice([0, 1, 1, 2, 3])))
        return [Triple(subject, name, self.fresh(sort)) for name, sort in chosen.items()]

    def neighbours(self, subject):
        """Bind a new variable to any number of entities. Returns the pattern and the variable."""
        own = self.top_class(subject)
        ways = [(name, sort, True) for name, owner, sort in RELATIONS if owner == own]
        ways += [(name, owner, False) for name, owner, sort in RELATIONS + FUNCTIONS if sort == own]
        name, sort, forward = self.rng.choice(ways or [("cause", "Craft", True)])
        other = self.fresh(sort)
        pattern = Triple(subject, name, other) if forward else Triple(other, name, subject)
        if own == sort == "Craft" and self.rng.random() < 0.25:
            pattern = Union((pattern, Triple(subject, "near", other)))
        return pattern, other

    def everyone(self, classes):
        other = self.fresh(self.rng.choice(classes))
        return Triple(other, "a", self.sorts[other]), other

    def threshold(self, subject):
        share = self.fresh("share")
        test = Filter(share, self.rng.choice(["<", "<=", ">", ">="]), self.rng.choice([0.3, 0.45, 0.5]))
        return [Triple(subject, "share", share), test]

    def optional(self, subjects, depth=1):
        pattern, other = pick(
            self.rng,
            (3, lambda: self.neighbours(one_of(self.rng, subjects))),
            (1, lambda: self.everyone(["Craft", "Craft", "Skiff", "Zone", "Zone", "Buoy", "Wreck"])),
        )
        patterns = [pattern, *self.values(other)]
        if depth and self.rng.random() < 0.25:
            patterns += self.optional([other], depth - 1)
        peers = [subject for subject in subjects if self.top_class(subject) == self.top_class(other)]
        patterns += pick(
            self.rng,
            (7, list),
            (1, lambda: self.threshold(other)),
            (1, lambda: [Filter(other, "!=", one_of(self.rng, peers))]),
        )
        return [Optional(tuple(patterns))]

    def restriction(self):
        """Leave out some of the nodes, most likely."""
        if not self.head:
            pattern, subject = self.everyone(NAMED_CLASSES)
            return [pattern, *self.threshold(subject)]
        subject = self.rng.choice(self.head)
        subclasses = [name for name, parent in SUPERCLASSES.items() if parent and name != "Wreck"]
        subclasses = [name for name in subclasses if (name == "Inlet") == (self.top_class(subject) == "Zone")]
        return pick(
            self.rng,
            (3 * (self.top_class(subject) != "Buoy"), lambda: [Triple(subject, "a", self.rng.choice(subclasses))]),
            (2, lambda: self.threshold(subject)),
            (2, lambda: [self.neighbours(subject)[0]]),
            (1, lambda: [Triple(subject, "armed", "true")]),
        )

    def pairing(self):
        """Leave out some pairs of entities."""
        first, second = self.head
        classes = (self.sorts[first], self.sorts[second])
        linking = [name for name, *ends in RELATIONS if tuple(ends) == classes]
        return pick(
            self.rng,
            (5, list),
            (classes[0] == classes[1], lambda: [Filter(first, "!=", second)]),
            (classes[0] == classes[1], lambda: [Filter(first, "<", second, by_name=True)]),
            (1, lambda: [Triple(first, one_of(self.rng, linking), second)]),
        )

    def fragment(self, name, required=(), overrides=None):
        patterns = [Triple(variable, "a", self.sorts[variable]) for variable in self.head] + list(required)
        for variable in self.head:
            patterns += self.values(variable)
        if self.rng.random() < (0.1 if self.head else 0.4):
            patterns.append(self.everyone(["Craft", "Zone"])[0])
        for _ in range(self.rng.choice([0, 1, 1, 2, 2, 2] if self.head else [0, 0, 1, 2])):
            patterns += self.optional(list(self.head))
        patterns.sort(key=lambda pattern: isinstance(pattern, Filter))
        return Fragment(name, tuple(patterns), self.head, self.sorts, overrides)


def draw_family(rng, name, classes):
    """Fragments that can define one variable together: one, two that never meet, or a chain of overrides."""
    if classes and rng.random() < 0.08:
        drafts = {value: ContextDraft(rng, classes) for value in ("true", "false")}
        return [
            draft.fragment(f"{name}{value.title()}", [Triple(draft.head[0], "armed", value)])
            for value, draft in drafts.items()
        ]
    draft = ContextDraft(rng, classes)
    family = [draft.fragment(name, draft.pairing() if len(classes) == 2 else ())]
    for index in range(rng.choice([0, 0, 0, 0, 0, 1, 1, 2, 3])):
        draft = ContextDraft(rng, classes)
        family.append(draft.fragment(f"{name}Override{index + 1}", draft.restriction(), overrides=family[-1]))
    return family
