"""The reasoner against brute-force enumeration, on random theories, worlds and findings.

ORACLE_SEEDS=start:stop runs other seeds.
In tests/, `python -m oracle SEED [DIRECTORY]` prints one case and writes its files.
"""

import os
from collections import Counter
from functools import lru_cache

import pyoxigraph
import pytest
from oracle.cases import Ask, Load, Observe, draw_case
from oracle.coverage import features

import reasoner

FIXED_SEEDS = range(220)
SEEDS = range(*map(int, os.environ["ORACLE_SEEDS"].split(":"))) if os.environ.get("ORACLE_SEEDS") else FIXED_SEEDS
TOLERANCE = 1e-9

case_of = lru_cache(maxsize=len(FIXED_SEEDS))(draw_case)


def check_answers(kb, ask):
    result = kb.ask(ask.query(), **ask.options())
    assert not ask.conflict, "impossible findings were accepted"
    for question, answer, expected in zip(ask.questions, result if ask.as_list else [result], ask.answers, strict=True):
        assert dict(answer) == pytest.approx(expected, rel=0, abs=TOLERANCE), question.text()


@pytest.mark.parametrize("seed", SEEDS)
def test_answers_match_enumeration(seed, tmp_path):
    case = case_of(seed)
    for index, call in enumerate(case.calls):
        try:
            match call:
                case Load():
                    kb = reasoner.load(*case.write(tmp_path))
                case Observe(finding):
                    kb.observe(finding.node.text(), finding.value)
                case Ask():
                    check_answers(kb, call)
        except Exception as error:
            if not (call.conflict and isinstance(error, reasoner.ContradictionError)):
                print(case.text())
                error.add_note(f"seed {seed}, call {index}: {call.text()}")
                raise
            if not isinstance(call, Ask):
                return  # refused early, so there is nothing left to ask


def test_fixed_seeds_cover_every_construct():
    cases = Counter()
    for seed in FIXED_SEEDS:
        cases.update({name: int(present) for name, present in features(case_of(seed)).items()})
    assert {name: count for name, count in cases.items() if count < 2} == {}


def test_few_cases_have_impossible_findings():
    conflicts = sum(any(call.conflict for call in case_of(seed).calls) for seed in FIXED_SEEDS)
    assert conflicts <= 0.1 * len(FIXED_SEEDS)


def test_generated_turtle_parses():
    for seed in FIXED_SEEDS:
        for name, text in case_of(seed).files().items():
            if name.endswith(".ttl"):
                assert list(pyoxigraph.parse(text, pyoxigraph.RdfFormat.TURTLE)), f"seed {seed}, {name}"


def test_a_seed_always_gives_the_same_case():
    for seed in FIXED_SEEDS[:5]:
        assert draw_case(seed).text() == case_of(seed).text()
