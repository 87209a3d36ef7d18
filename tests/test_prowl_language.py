"""What the language has for translations, written by hand: mebn:known, mebn:states and mebn:refusal."""

import pytest
from conftest import fragment

from reasoner.model.errors import ModelError, QueryError

BASE = """:x a :Boat . :y a :Boat .
:Base a mebn:MFrag ; mebn:context "?v a :Boat" ;
    mebn:resident "a(?v) ~ uniform", "level(?v) ~ uniform", "b(?v) ~ [true: 0.1, false: rest]" .
"""


def refining(context, resident="b(?v) ~ [true: 0.9, false: rest]"):
    return fragment(f"?v a :Boat . {context}", resident, more="mebn:overrides :Base ;")


def test_a_context_that_asks_sees_the_findings_in_force(model):
    kb = model(
        BASE, refining(":a mebn:known (?v true) . :level mebn:known (?w :High) FILTER (?w != ?v)"), ":x :a true ."
    )
    assert kb.ask("b(x)")["true"] == pytest.approx(0.1)
    assert kb.ask("b(x)", findings="level(x) = High")["true"] == pytest.approx(0.1)
    assert kb.ask("b(x)", findings="level(y) = High")["true"] == pytest.approx(0.9)
    assert kb.ask("b(y)", findings="level(x) = High")["true"] == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (refining(":size mebn:known (?v 3)"), "goes from a random property"),
        (refining(":a mebn:known ?v"), "goes from a random property"),
        (refining(":a mebn:known (?v)"), "list its entities and then its state"),
        (refining(":level mebn:known (?v :Red)"), "is not a state of level"),
        (refining("?v :a true"), "a context reads only facts"),
        (fragment(":a mebn:known (?v true)", "c(?v) ~ uniform"), "must override another"),
        (refining(":a mebn:known (?v true)") + fragment("", "c(t) ~ uniform"), "variables with t"),
    ],
)
def test_a_wrong_use_of_known_is_refused(model, parts, message):
    with pytest.raises(ModelError, match=message):
        model(BASE, parts)


def test_states_keeps_a_property_of_two_entities_from_being_a_relation(model):
    kb = model(
        ":near mebn:states :Level . :x a :Boat .", fragment("?v a :Boat . ?w a :Boat", "near(?v, ?w) ~ [Mid: 1]")
    )
    assert dict(kb.ask("near(x, x)")) == {"Low": 0, "Mid": 1, "High": 0}


def test_a_refusal_is_raised_by_what_needs_the_node(model):
    kb = model(BASE, ':b mebn:refusal "nobody has measured it" .')
    assert kb.ask("a(x)")["true"] == 0.5
    with pytest.raises(QueryError, match=r"b\(x\) is refused: nobody has measured it"):
        kb.ask("b(x)")
