"""Libraries that come with an optional extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from reasoner.model.errors import InputError


@contextmanager
def needs(extra: str) -> Iterator[None]:
    """Around imports: say how to install what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        advice = f'In a clone of maritime-reasoner, run: pip install ".[{extra}]"'
        raise InputError(f"this needs {error.name}, which comes with the extra {extra}. {advice}") from None
