"""The contents of a network file, and errors that point into it."""

import gzip
import warnings
import zlib
from dataclasses import dataclass
from pathlib import Path

from reasoner.model.errors import InputError, ReasonerWarning, TooLargeError

MOST_BYTES = 2**27
MOST_DEPTH = 100


@dataclass(frozen=True)
class Source:
    """A place in a source is an offset into its text or, if it has none, a line number."""

    path: Path
    text: str | None = None

    def place(self, at: int) -> str:
        line = at if self.text is None else self.text.count("\n", 0, at) + 1
        return f"{self.path}, line {line}"

    def fault(self, at: int, message: str) -> InputError:
        return InputError(f"{self.place(at)}: {message}")

    def unsupported(self, at: int, construct: str, advice: str = "") -> InputError:
        return self.fault(at, f"{construct} is not supported" + (f"; {advice}" if advice else ""))

    def warn(self, at: int, message: str) -> None:
        warnings.warn(f"{self.place(at)}: {message}", ReasonerWarning, stacklevel=2)

    def warn_of_agrum_order(self, at: int) -> None:
        """In XDSL and UAI, pyAgrum has the first parent changing fastest, where other programs have the last."""
        self.warn(
            at, "pyAgrum wrote this file, so its tables are read in pyAgrum's order of parents, not the standard one"
        )

    def check_depth(self, at: int, depth: int) -> None:
        if depth > MOST_DEPTH:
            raise self.fault(at, f"nested more than {MOST_DEPTH} deep")


def head(path: Path, size: int) -> bytes:
    """The first bytes of a file, unpacked if it is gzipped."""
    try:
        with path.open("rb") as file:
            return (gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file).read(size)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None


def read_bytes(path: Path) -> bytes:
    data = head(path, MOST_BYTES + 1)
    if len(data) > MOST_BYTES:
        raise TooLargeError(f"{path}: a network file may hold at most {MOST_BYTES >> 20} MiB, unpacked")
    return data


def read_text(path: Path) -> str:
    """The text of a file, with every kind of line end as a line feed."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Source(path).fault(line, "the text is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{path}: the file is binary or UTF-16; save it as UTF-8 text")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def shown(word: str) -> str:
    """A piece of a file, for a message."""
    return repr(word[:40] + "…" * (len(word) > 40)) if word else "nothing"
