"""Random PR-OWL theories against enumeration. `PROWL_SEEDS=0:2000` runs more."""

import os
import random

import pytest
from prowl.drawing import draw
from prowl.enumeration import Enumeration

import reasoner

SEEDS = range(*map(int, os.environ.get("PROWL_SEEDS", "0:16").split(":")))


@pytest.mark.filterwarnings("ignore:the findings do not prove")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_theory_has_the_answers_of_enumeration(seed, tmp_path):
    rng, version = random.Random(seed), ["1", "1", "2", "2rl"][seed % 4]
    theory, scripts, node = draw(rng, version)
    kb, oracle = reasoner.load(*theory.save(tmp_path, version), exact=True), Enumeration(theory, scripts)

    def check(node, findings=()):
        assert dict(kb.ask(written(node), findings=findings)) == pytest.approx(oracle.posterior(node), abs=1e-9)

    check(node)
    # A finding in a call changes the network as one in a file does, and only for that call.
    ship = rng.choice(oracle.members("Ship"))
    wanted = {("Area", ship): "Z1", ("Own", ship): "true", ("Leader", ship): "S1", ("Near", "S1", ship): "true"}
    more = {other: state for other, state in wanted.items() if other not in theory.findings}
    stated = dict(theory.findings)
    theory.findings |= more
    check(node, {written(other): state for other, state in more.items()})
    # Evidence on the child reaches back to its parents and its references.
    theory.findings = stated
    state = max(posterior := oracle.posterior(node), key=posterior.get)
    theory.findings[node] = state
    check(("Area", ship), {written(node): state})


def written(node):
    return f"{node[0]}({', '.join(node[1:])})"
