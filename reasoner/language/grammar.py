"""The grammar of a resident. Conditions and numbers share one expression grammar, and `resolve` tells them apart."""

import re
from functools import lru_cache
from typing import Any

import pyparsing as pp

from reasoner.language import syntax as s
from reasoner.language.combinators import fold, node, pairs, plain_spaces
from reasoner.language.source import Source

NESTING = 20
LENGTH = 5_000_000

_WORDS = (
    "initially uniform same if then else table mix forbid noisy_or noisy_max cast true false rest any all not and or "
    "count min max exp latest"
)
RESERVED = frozenset([*_WORDS.split(), "t", "dt"])
_LETTER = r"""[^\x00-\x2f\x3a-\x40\x5b-\x5e\x60\x7b-\x7f\s]"""
LOCAL = rf"{_LETTER}+(?:[-.%]{_LETTER}+)*"
IRI = r"""<[A-Za-z][\w+.-]*:[^<>"{}|^`\\\s]*>"""
_END = rf"(?!{_LETTER})(?!-(?!\d){_LETTER})"  # so that `all-clear` is a name, and `then-1` is not
_NUMBER = rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?!{_LETTER})"
_COMMENT = re.compile(rf"({IRI})|#[^\r\n]*")


def parse_head(source: Source, prefixes: frozenset[str]) -> s.Call:
    return _parse(source, prefixes, whole=False)


def parse_resident(source: Source, prefixes: frozenset[str]) -> s.Definition:
    return _parse(source, prefixes, whole=True)


def parse_formula(source: Source, prefixes: frozenset[str]) -> s.Definition:
    return _parse(source, prefixes, whole=True, is_formula=True)


def _parse(source: Source, prefixes: frozenset[str], whole: bool, is_formula: bool = False) -> Any:
    if len(source.text) > LENGTH:
        raise source.error(0, f"the text is longer than the limit of {LENGTH:,} characters")
    text = plain_spaces(_COMMENT.sub(lambda match: match[1] or " " * len(match[0]), source.text))
    depth = 0
    for bracket in re.finditer(r"[][(){}]", text if whole else ""):
        depth += 1 if bracket[0] in "([{" else -1
        if depth > NESTING:
            raise source.error(bracket.start(), f"brackets nest deeper than the limit of {NESTING}")
    try:
        return _grammar(prefixes, is_formula)[whole].parse_string(text)[0]
    except pp.ParseBaseException as error:
        ahead = re.match(rf"\??{_LETTER}{{1,40}}|\S", text[error.loc :])
        found = f"'{ahead[0]}'" if ahead else "the end"
        if ahead and ahead[0] in RESERVED and re.search("state|name", error.msg):
            found += ", which is a reserved word: a term with that name needs its prefix"
        if prefix := re.search(
            rf"([A-Za-z][\w-]*):(?=[A-Za-z]{_LETTER}*\()", text[max(error.loc - 30, 0) : error.loc + 30]
        ):
            found += f" (the prefix {prefix[1]}: is not declared)" * (prefix[1] not in prefixes | RESERVED)
        joined = re.search(rf"(?<![\w:])([\w-]+):({LOCAL})\s*$", text[max(error.loc - 60, 0) : error.loc])
        if joined and joined[1] in prefixes and "':'" in error.msg:
            found += f" ({joined[1]}: is a prefix, so this is one name; for a state, write '{joined[1]}: {joined[2]}')"
        raise source.error(error.loc, f"{error.msg.replace('Expected', 'expected')}, found {found}") from None
    except RecursionError:
        raise source.error(0, f"the text nests deeper than the limit of {NESTING}") from None


def _word(word: str) -> pp.ParserElement:
    return pp.Regex(word + (rf"(?!{_LETTER})" if word in ("t", "dt") else _END)).set_name(f"'{word}'")


def _skip(text: str) -> pp.ParserElement:
    return pp.Suppress(_word(text) if text[0].isalpha() else pp.Literal(text).set_name(f"'{text}'"))


def _list(element: pp.ParserElement) -> pp.ParserElement:
    return element + pp.ZeroOrMore(_skip(",") - element)


def _cases(condition: pp.ParserElement, value: pp.ParserElement) -> pp.ParserElement:
    branch = _skip("if") - condition - _skip("then") - value - _skip("else")
    return node(pp.OneOrMore(branch) - value, lambda at, *parts: s.Cases(at, pairs(parts), parts[-1]))


@lru_cache(maxsize=32)
def _grammar(prefixes: frozenset[str], is_formula: bool) -> tuple[pp.ParserElement, pp.ParserElement]:
    """The grammars of a head and of a whole annotation. `Low:rest` is one name only if `Low` is a prefix."""
    opening, closing, colon = _skip("("), _skip(")"), _skip(":")
    reserved = rf"(?:{_WORDS.replace(' ', '|')}){_END}|d?t(?!{_LETTER})"
    declared = "|".join(map(re.escape, sorted(prefixes)))
    name = pp.Regex(rf"{IRI}|(?:{declared}):{LOCAL}|(?!{reserved}){LOCAL}").set_name("a name")
    variable = node(pp.Regex(rf"\?{_LETTER}+"), lambda at, text: s.Var(at, text[1:]))
    digits = pp.Regex(_NUMBER).set_name("a number")
    number = node(digits.copy(), lambda at, text: s.Number(at, float(text)))
    truth = node(_word("true") | _word("false"), s.Name)
    state = (variable | truth | node(name.copy(), s.Name)).set_name("a state")

    term, expression, factor = pp.Forward(), pp.Forward(), pp.Forward()
    term.set_name("a term")
    expression.set_name("a condition or a number")
    factor.set_name("a number")
    amount = (number | variable | term).set_name("a number of steps")
    lag = node(_skip("t") + pp.Opt(_skip("-") - amount), lambda at, by=None: s.Lag(at, by or s.Number(at, 0.0)))
    argument = lag | node(_word("latest"), s.Keyword) | (expression if is_formula else number | term | state)
    argument.set_name("an entity or a step")
    call = name + opening - (closing | _list(argument) - closing).set_name("an entity, a step or ')'")
    term <<= node(call, lambda at, text, *arguments: s.Call(at, text, arguments))

    atom = pp.MatchFirst(
        [
            number,
            term,
            state,
            node(_word("dt"), s.Keyword),
            opening - expression - closing,
            node(pp.Regex(rf"(?:any|all|count|exp){_END}") - opening - expression - closing, s.Unary),
            node(
                pp.Regex(rf"(?:min|max){_END}") - opening - _list(expression) - closing,
                lambda at, which, first, *rest: s.Fold(at, first, tuple((which, other) for other in rest)),
            ),
            _cases(expression, expression),
        ]
    )
    power = node(atom + pp.Opt(pp.Literal("^") - factor), lambda at, base, *by: s.Fold(at, base, (by,)) if by else base)
    negative = node(_skip("-") - factor, lambda at, operand: s.Unary(at, "neg", operand))
    factor <<= (negative | power).set_name("a number, a term or a state")
    total = fold(fold(factor, pp.Regex(r"[*/]")), pp.Regex(r"[-+]"))
    comparison = node(
        pp.And([total, pp.Opt(pp.Regex(r"[<>!]=|[<>=]") - total)]),
        lambda at, left, *rest: s.Compare(at, rest[0], left, rest[1]) if rest else left,
    )
    negation = node(
        pp.And([pp.ZeroOrMore(_word("not")), comparison]),
        lambda at, *parts: s.Unary(at, "not", parts[-1]) if len(parts) % 2 == 0 else parts[-1],
    )
    expression <<= fold(fold(negation, _word("and")), _word("or"))

    distribution = pp.Forward()
    lone_number = node(pp.Regex(rf"{_NUMBER}(?=\s*[],])"), lambda at, text: s.Number(at, float(text)))
    # Nearly every weight of a large table is a lone number, which need not descend through all the operators.
    weight = (lone_number | node(_word("rest"), s.Keyword) | expression).set_name("a weight")
    row = node(
        _skip("[")
        - pp.Group(_list(state - colon - weight))
        - _skip("]").set_name("',' or ']'")
        + pp.Opt(_skip("@") - digits),
        lambda at, parts, cases=None: s.Row(at, tuple(parts[::2]), tuple(parts[1::2]), cases and float(cases)),
    )
    key = (node(pp.Literal("*"), s.Keyword) | state).set_name("a state or '*'")
    table_row = node(_list(key) - colon - distribution, lambda at, *parts: (parts[:-1], parts[-1]))
    table_end = _skip("}").set_name("a row or '}'")
    gate_end = _skip(")").set_name("';' or ')'")

    def gate(kind: str, base: pp.ParserElement, effects: pp.ParserElement) -> pp.ParserElement:
        clause = node(expression - colon - effects, lambda at, condition, *rest: s.Clause(at, condition, rest))
        whole = _word(kind) - opening - base - pp.ZeroOrMore(_skip(";") - clause) - gate_end
        return node(whole, lambda at, word, first, *clauses: s.Gate(at, word, first, clauses))

    distribution <<= pp.MatchFirst(
        [
            row,
            _cases(expression, distribution),
            node(_word("uniform"), s.Keyword),
            node(_skip("same") - opening - term - closing, s.Same),
            node(
                _skip("table")
                - opening
                - pp.Group(_list(term))
                - closing
                - _skip("{")
                - pp.OneOrMore(table_row)
                - table_end,
                lambda at, terms, *rows: s.Lookup(at, tuple(terms), rows),
            ),
            node(
                _skip("mix") - opening - _list(weight - colon - distribution) - _skip(")").set_name("',' or ')'"),
                lambda at, *parts: s.Mix(at, parts[::2], parts[1::2]),
            ),
            node(
                _skip("forbid")
                - opening
                - distribution
                - pp.ZeroOrMore(_skip(";") - expression - colon - state)
                - gate_end,
                lambda at, base, *parts: s.Forbid(at, base, pairs(parts)),
            ),
            gate("noisy_or", expression, expression),
            gate("noisy_max", distribution, distribution),
            gate("cast", expression, expression - _skip(",") - expression),
        ]
    ).set_name("a distribution (a [row], if, table, mix, same, uniform, forbid, noisy_or, noisy_max or cast)")

    now = pp.Opt(pp.Opt(_skip(",")) + node(_skip("t"), lambda at: s.Lag(at, s.Number(at, 0.0))))
    variables = pp.Opt(variable + pp.ZeroOrMore(_skip(",") + variable))
    head = node(
        name - opening - variables - now - _skip(")").set_name("a ?variable, t or ')'"),
        lambda at, text, *arguments: s.Call(at, text, arguments),
    )
    end = pp.StringEnd().set_name("the end (one annotation defines one variable)")
    if is_formula:
        formula = node(
            pp.And([head, _skip("=") - expression - end]), lambda at, first, body: s.Definition(at, first, body, None)
        )
        return head, formula
    resident = node(
        pp.And([head, _skip("~") - distribution - pp.Opt(_skip("initially") - distribution) - end]),
        lambda at, first, main, initial=None: s.Definition(at, first, main, initial),
    )
    return head, resident
