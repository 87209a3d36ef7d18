"""One case for each seed: files to load, then calls to make, with the answers to expect."""

from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from oracle.chance import Rejected, one_of, require, retry
from oracle.draw_findings import draw_call, draw_stated
from oracle.draw_theory import draw_theory
from oracle.draw_wide import SHAPES, draw_wide
from oracle.enumeration import Impossible, Situation
from oracle.findings import Finding, files

WIDE_EVERY = 5
CONFLICT_RATE = 0.08


@dataclass
class Load:
    findings: list
    conflict: bool = False

    def text(self):
        return "kb = reasoner.load(*files)"


@dataclass
class Observe:
    finding: Finding
    conflict: bool = False

    def text(self):
        return f"kb.observe({self.finding.node.text()!r}, {self.finding.value!r})"


@dataclass
class Ask:
    questions: list
    as_list: bool
    situation: Situation
    findings: list = field(default_factory=list)
    as_of: int | None = None
    answers: list | None = None
    conflicting: list | None = None  # the nodes among which the findings cannot all be true

    @property
    def conflict(self):
        return self.conflicting is not None

    def query(self):
        texts = [question.text() for question in self.questions]
        return texts if self.as_list else texts[0]

    def options(self):
        options = {
            "findings": {finding.node.text(): finding.value for finding in self.findings},
            "do": {node.text(): state for node, state in self.situation.do.items()},
            "as_of": self.as_of,
        }
        return {name: value for name, value in options.items() if value not in (None, {})}

    def text(self):
        options = "".join(f", {name}={value!r}" for name, value in self.options().items())
        return f"kb.ask({self.query()!r}{options})  # {'ContradictionError' if self.conflict else self.answers}"


@dataclass
class Case:
    seed: int
    shape: str | None  # of the wide node, if there is one
    theory: object
    calls: list

    def files(self):
        return files(self.theory, self.calls[0].findings)

    def write(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        texts = {directory / name: text for name, text in self.files().items()}
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
        return list(texts)

    def text(self):
        sections = [f"--- {name}\n{text}" for name, text in self.files().items()]
        calls = [f"{index}: {call.text()}" for index, call in enumerate(self.calls)]
        return "\n".join([f"--- seed {self.seed}", *sections, "--- calls", *calls])


class Script:
    """Draws the calls of a case. Findings that stand and conflict end it, after one plain question."""

    def __init__(self, rng, theory, wants_conflict):
        self.rng, self.theory = rng, theory
        self.wants_conflict = wants_conflict
        self.standing = {}
        self.asked = []
        nodes = [node for variable in theory.variables.values() for node in theory.nodes(variable)]
        self.parents = {node: theory.ground(node, theory.last_step).parents for node in nodes}

    def node(self, near=()):
        """A node: often one of those given or a parent of one, else most likely one with many parents."""
        if near and self.rng.random() < 0.4:
            return self.rng.choice([member for node in near for member in (node, *self.parents[node])])
        return self.rng.choices(list(self.parents), [0.3 + len(parents) ** 1.5 for parents in self.parents.values()])[0]

    def question(self, given):
        """Seldom a node that has a finding itself."""
        node = self.node([*self.asked, *given])
        return self.question(given) if node in given and self.rng.random() < 0.9 else node

    def finding(self, draw, given, conflict=False, timed=False):
        """A finding on a new node that is possible after those given, or impossible if a conflict is wanted."""
        node = self.node([*self.asked, *given])
        require(node not in given, "one finding to a node")
        require(node.step is not None or not timed, "a step is needed")
        states = self.theory.states(node)
        anything = {node: dict.fromkeys(states, 1)}
        possible = states
        with suppress(Impossible):  # a later step changes `latest`, and with it what is possible
            posterior = Situation(self.theory, given | anything).posterior(node)
            possible = [state for state in states if posterior[state] > 0]
        if conflict:
            state = one_of(self.rng, [state for state in states if state not in possible])
        else:
            state = self.rng.choice(possible)
        finding = draw(self.rng, self.theory, node, state, possible if conflict else ())
        together = given | {node: finding.weights(self.theory.world)}
        try:
            Situation(self.theory, together).check()
        except Impossible:
            require(conflict, "an unwanted conflict")
        else:
            require(not conflict, "no conflict")
        return finding, together

    def ask(self, plain=False, conflict=False):
        rng, theory = self.rng, self.theory
        as_list = rng.random() < 0.35
        findings, given, do, as_of = [], self.standing, {}, None
        if not plain:
            for is_conflict in [False] * rng.choice([0, 0, 0, 1, 1, 2]) + [True] * conflict:
                finding, given = self.finding(draw_call, given, is_conflict)
                findings.append(finding)
            for _ in range(rng.choice([0, 0, 0, 0, 0, 1, 1, 2])):
                node = self.node([*self.asked, *given])
                do[node] = rng.choice(theory.states(node))
            if theory.step_seconds and rng.random() < 0.35:
                as_of = rng.randint(0, theory.last_step)
        questions = [self.question(given | do) for _ in range(rng.choice([1, 2, 3, 4]) if as_list else 1)]
        ask = Ask(questions, as_list, Situation(theory, given, do, as_of), findings, as_of)
        try:
            ask.situation.check()
            ask.answers = [ask.situation.posterior(question) for question in questions]
        except Impossible as impossible:
            ask.conflicting = impossible.nodes
            apart = [node for node in self.parents if set(ask.situation.ancestors([node])).isdisjoint(impossible.nodes)]
            if apart and rng.random() < 0.7:
                ask.questions = [rng.choice(apart) for _ in questions]
        require(ask.conflict == conflict, "a conflict is wanted only now and then")
        self.asked += questions
        return ask

    def stand(self, draw, conflict=False, timed=False):
        finding, self.standing = retry(
            40 if conflict or timed else 5, self.finding, draw, self.standing, conflict, timed
        )
        return finding

    def calls(self):
        rng = self.rng
        conflict_in = rng.choice(["load", "observe", "ask"]) if self.wants_conflict else None
        load = Load([self.stand(draw_stated, timed=True)] if self.theory.reads_latest() else [])
        for _ in range(rng.choice([0, 1, 2, 3, 4])):
            with suppress(Rejected):
                load.findings.append(self.stand(draw_stated))
        if conflict_in == "load":
            load = Load([*load.findings, self.stand(draw_stated, conflict=True)], conflict=True)
            return [load, self.ask(plain=True, conflict=True)]

        calls = [load]
        for turn in range(7):
            with suppress(Rejected):
                if rng.random() < 0.25:
                    calls.append(Observe(self.stand(draw_call)))
            if conflict_in == "ask" and turn == 3:
                calls.append(retry(40, self.ask, False, True))
            else:
                calls.append(retry(12, self.ask))
        if conflict_in == "observe":
            calls += [Observe(self.stand(draw_call, conflict=True), conflict=True), self.ask(plain=True, conflict=True)]
        return calls


def draw_case(seed):
    rng = Random(seed)
    turn, place = divmod(seed, WIDE_EVERY)
    shape = SHAPES[turn % len(SHAPES)] if place == WIDE_EVERY - 1 else None

    def draw(wants_conflict):
        theory = draw_wide(rng, shape) if shape else draw_theory(rng)
        return Case(seed, shape, theory, Script(rng, theory, wants_conflict).calls())

    if rng.random() < CONFLICT_RATE:
        with suppress(Rejected):
            return retry(5, draw, True)
    return retry(200, draw, False)
