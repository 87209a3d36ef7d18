"""Putting a modeller's expected questions to the model."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from reasoner.api.expectations import Expectation
from reasoner.api.knowledge import KnowledgeBase
from reasoner.api.network import Network
from reasoner.api.posterior import Posterior
from reasoner.model.errors import QueryError, ReasonerError, listing

_STANDARD_ERRORS = 4
_Ask = Callable[[str, tuple[str, ...], tuple[str, ...], int | None], Posterior]


def verify(model: KnowledgeBase | Network, rows: Iterable[Expectation], faults: list[str], notes: list[str]) -> int:
    """Add a fault for each difference, and count the expectations that are met."""

    @lru_cache(maxsize=1)  # a table has a row for each state of one answer
    def ask(query: str, findings: tuple[str, ...], do: tuple[str, ...], as_of: int | None) -> Posterior:
        if isinstance(model, KnowledgeBase):
            return model.ask(query, findings=findings, do=do, as_of=as_of)
        if as_of is not None:
            raise QueryError("as_of needs a model with time, and a plain network has none")
        return next(iter(model.marginals(list(findings), [query], do=list(do)).values()))

    met = 0
    for row in rows:
        differences = [f"{row.place}: {difference}" for difference in _differences(row, ask, notes)]
        faults += differences
        met += not differences
    return met


def _differences(row: Expectation, ask: _Ask, notes: list[str]) -> Iterator[str]:
    question = _question(row)
    try:
        posterior = ask(row.query, tuple(row.findings), tuple(row.do), row.as_of)
    except ReasonerError as error:
        message = str(error).replace("\n", "; ")
        if row.names is None:
            yield f"{question} should have an answer, but was refused: {message}"
        elif missing := [name for name in row.names if name not in message]:
            yield f"{question} was refused, but without naming {listing(missing)}: {message}"
        return
    if row.names is not None:
        yield f"{question} should be refused, but has an answer"
    if posterior.method != "exact":
        notes.append(f"{row.place}: {question} was sampled, so it may be off by {_STANDARD_ERRORS} standard errors")
    for written, interval in row.posterior.items():
        state = _state(written, posterior)
        try:
            found, slack = posterior[state], _STANDARD_ERRORS * posterior.standard_error[state]
        except QueryError as error:
            yield str(error)
        else:
            if not interval.low - slack <= found <= interval.high + slack:
                digits = max(4, sum(map(str.isdigit, interval.written)))
                yield f"{question} is {state} with probability {found:.{digits}g}, but {interval.written} is expected"


def _state(written: str, posterior: Posterior) -> str:
    """A spreadsheet writes true as TRUE."""
    alike = [state for state in posterior if state.casefold() == written.casefold()]
    return alike[0] if len(alike) == 1 else written


def _question(row: Expectation) -> str:
    given = f" given {listing(row.findings)}" if row.findings else ""
    forced = f" with do({', '.join(row.do)})" if row.do else ""
    return row.query + given + forced + ("" if row.as_of is None else f" as of step {row.as_of}")
