from math import nan

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from reasoner.graph.numbers import parse_numbers
from reasoner.model.errors import InputError


def parse(*texts, **evidence):
    return parse_numbers(texts, lambda index: f"cell {index}", **evidence)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1.234", "-2", "+.5", "1e3", "2.5E-2", "007"], [1.234, -2, 0.5, 1000, 0.025, 7]),
        (["12,5", "1,234", "3"], [12.5, 1.234, 3]),
        (["0,125"], [0.125]),
        (["1,234E+03"], [1234]),
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1.234,5", "1.234.567"], [1234.5, 1234567]),
        (["1 234,5", "15\u202f000"], [1234.5, 15000]),
        (["1'234.5", "1’000"], [1234.5, 1000]),
        (["−3.5", "1e−2", "\uff11\uff12\uff0e5"], [-3.5, 0.01, 12.5]),
        (["calm", "2.5"], [nan, 2.5]),
        ([], []),
    ],
)
def test_a_column_shows_its_own_convention(texts, expected):
    assert_array_equal(parse(*texts), expected)


@pytest.mark.parametrize(
    "text", ["inf", "Infinity", "nan", "1_000", "1e999", "0x10", "10²", "1,2,3", "12 34", "1.2.3", "e", ".", "3-", "5%"]
)
def test_what_is_not_a_number(text):
    assert_array_equal(parse(text), [nan])


@pytest.mark.parametrize(
    ("text", "evidence", "expected"),
    [
        ("1,234", {"neighbours": ["calm", "2.5"]}, 1234),
        ("1,234", {"neighbours": ["2,5"]}, 1.234),
        ("1,234", {"separator": ";"}, 1.234),
        ("1,234", {"separator": ";", "neighbours": ["2.5"]}, 1234),
        ("1.234", {"separator": ";", "neighbours": ["2.5"]}, 1.234),
        ("1.234", {"separator": ";", "neighbours": ["2,5"]}, 1234),
        ("1.234", {"separator": "\t", "neighbours": ["2,5"]}, 1.234),
        ("1.234", {"separator": None}, 1.234),
        ("1.234", {"separator": None, "neighbours": ["2,5"]}, 1234),
        ("1.234", {"separator": None, "neighbours": ["2,5"], "exact": {"1.234"}}, 1.234),
    ],
)
def test_the_rest_of_the_sheet_settles_a_doubt(text, evidence, expected):
    assert_array_equal(parse(text, **evidence), [expected])


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("1,234", {}),
        ("1,234", {"neighbours": ["2,5", "2.5"]}),
        ("1,234", {"separator": None, "neighbours": ["2.5"], "exact": {"2.5"}}),
        ("1.234", {"separator": ";"}),
    ],
)
def test_a_true_doubt_names_the_cell_and_the_fix(text, evidence):
    with pytest.raises(InputError, match=rf"cell 1: '{text}' could be 1234 or 1\.234.*write 1234.*{text}0"):
        parse("7", text, **evidence)


def test_mixed_conventions_name_both_cells():
    with pytest.raises(InputError, match=r"cell 1: '2,5' needs a decimal comma, but '1\.5' \(cell 0\)"):
        parse("1.5", "2,5")


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)))
def test_every_float_comes_back_exactly(values):
    assert_array_equal(parse(*map(repr, values)), values)
    assert_array_equal(parse(*(repr(value).replace(".", ",") for value in values), separator=";"), values)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**12), 10**12)), st.sampled_from([",.", ".,", " ,", " .", "'."]))
def test_grouped_numbers_come_back(hundredths, marks):
    values = [number / 100 for number in hundredths]
    assert_array_equal(parse(*(f"{value:,.2f}".translate(str.maketrans(",.", marks)) for value in values)), values)
