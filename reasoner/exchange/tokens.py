"""A cursor over the text of a BIF, NET, DNE or UAI file. Tables are taken whole, not a token at a time."""

import re
from pathlib import Path

from reasoner.exchange.names import printable
from reasoner.exchange.source import Source, read_text, shown
from reasoner.model.errors import InputError

STRING = r'"(?:[^"\\]++|\\.)*+"'
C_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"

_TOKEN = re.compile(rf'\s*+({STRING}|[^\s"(){{}}\[\]|,;=:]++|.|\Z)', re.DOTALL)
_STATEMENT = re.compile(rf'(?:[^";{{}}=]++|{STRING}|==|(?<=[<>!])=)*+', re.DOTALL)
_ESCAPE = re.compile(r'\\(\n[ \t]*|[nrt"\\])')
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


class Tokens:
    def __init__(self, path: Path, comment: str, verbatim: str = STRING + "?") -> None:
        """Comments are left out, except within text that matches `verbatim`."""
        text = self.original = read_text(path)
        if any(mark in text for mark in ("//", "/*", "%", "#")):
            text = re.sub(f"(?:{verbatim})|({comment})", lambda found: _blank(path, found), text, flags=re.DOTALL)
        self.text = text
        self.source = Source(path, text)
        self.at = 0  # where the last piece taken starts
        self._end = 0

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move past the pattern, if it comes next."""
        found = pattern.match(self.text, self._end)
        if found:
            self.at, self._end = found.start(1 if pattern.groups else 0), found.end()
        return found

    def take(self) -> str:
        """The next word, quoted string or sign. Empty at the end."""
        found = self.match(_TOKEN)
        assert found
        return found[1]

    def accept(self, token: str) -> bool:
        before = self.at, self._end
        if self.take() == token:
            return True
        self.at, self._end = before
        return False

    def expect(self, token: str) -> None:
        if (found := self.take()) != token:
            raise self.unexpected(found, repr(token) if token else "the end of the file")

    def name(self) -> str:
        token = self.take()
        if token in '"(){}[]|,;=:':
            raise self.unexpected(token, "a name")
        return unquoted(token)

    def until(self, closing: str, pattern: re.Pattern[str] = _STATEMENT) -> str:
        """The text that matches the pattern, which the closing sign must follow."""
        found = self.match(pattern)
        assert found
        self.expect(closing)
        self.at = found.end() - len(found[0].lstrip())
        return found[0].strip()

    def unexpected(self, token: str, wanted: str) -> InputError:
        found = shown(token) if token else "the end of the file"
        return self.source.fault(self.at, f"expected {wanted}, but found {found}")


def quoted(title: str) -> str:
    """A title as a string. Programs differ on escapes, so the two signs that need one become look-alikes."""
    return '"' + printable(title).replace('"', "'").replace("\\", "/") + '"'


def bare_words(text: str) -> list[str]:
    """The entries of a list that holds no strings, however it is nested."""
    return text.replace("(", " ").replace(")", " ").replace(",", " ").split()


def unquoted(token: str) -> str:
    """The text of a quoted string, in which a backslash at the end of a line continues it. Other tokens are kept."""
    if len(token) < 2 or token[0] != '"' or token[-1] != '"':
        return token
    return _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], ""), token[1:-1])


def _blank(path: Path, found: re.Match[str]) -> str:
    comment = found[1]
    if comment is None:
        return found[0]
    if comment.startswith("/*") and not comment[2:].endswith("*/"):
        raise Source(path, found.string).fault(found.start(), "this comment is never closed")
    return " " + "\n" * comment.count("\n")
