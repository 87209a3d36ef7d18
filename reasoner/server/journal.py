"""The changes that a server has acknowledged, in SQLite, with a checkpoint that spares replaying most of them."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from reasoner.model.errors import InputError

FORMAT = 1
NAME = "changes.sqlite"
_APPLICATION = int.from_bytes(b"MEBN")
_SCHEMA = f"""BEGIN;
CREATE TABLE changes (version INTEGER PRIMARY KEY, time REAL NOT NULL, batch TEXT NOT NULL, key TEXT);
CREATE UNIQUE INDEX keys ON changes (key) WHERE key IS NOT NULL;
CREATE TABLE checkpoint (id INTEGER PRIMARY KEY, version INTEGER NOT NULL, basis TEXT NOT NULL, state BLOB NOT NULL);
PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT};
COMMIT"""


class Step(NamedTuple):
    """`verb` is retract, remove, add or observe. `content` is a list of nodes or findings, or else a document.

    A document's `kind` is turtle, rdf or table. `replacing` is Turtle that goes as an addition comes.
    """

    verb: str
    content: str | list[str]
    kind: str = ""
    replacing: str = ""


Batch = list[Step]


class Journal:
    """Each process opens its own. A batch's version counts from 1, and version 0 is the files alone."""

    def __init__(self, folder: Path, is_durable: bool) -> None:
        self.path = folder / NAME
        with self._explained():
            self._db = sqlite3.connect(self.path, timeout=60, isolation_level=None, check_same_thread=False)
            self._check_format()
            self._db.execute("PRAGMA journal_mode = WAL")
            self._db.execute(f"PRAGMA synchronous = {'FULL' if is_durable else 'OFF'}")
            self._db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync leaves the data in the drive's cache

    def _check_format(self) -> None:
        if not self._one("SELECT count(*) FROM sqlite_master"):
            self._db.executescript(_SCHEMA)
        if self._one("PRAGMA application_id") != _APPLICATION:
            raise InputError(f"{self.path} is another program's database. Choose another folder for --data")
        if (found := self._one("PRAGMA user_version")) != FORMAT:
            raise InputError(
                f"{self.path} is in format {found}, but this version of maritime-reasoner reads format {FORMAT}. "
                "Install a newer one"
            )

    def _one(self, query: str, *values: object) -> int:
        return self._db.execute(query, values).fetchall()[0][0] or 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}") from None

    def close(self) -> None:
        self._db.close()

    @property
    def version(self) -> int:
        with self._explained():
            return self._one("SELECT max(version) FROM changes")

    def append(self, first: int, batches: Iterable[tuple[Batch, str | None]]) -> None:
        """Batches with their keys, from a version on. All are on disk when this returns, or else none is."""
        rows = [(version, time.time(), json.dumps(batch), key) for version, (batch, key) in enumerate(batches, first)]
        with self._explained(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            self._db.executemany("INSERT INTO changes VALUES (?, ?, ?, ?)", rows)

    def find(self, key: str) -> tuple[int, Batch] | None:
        """The batch that a client gave this key, and its version."""
        for version, text in self._db.execute("SELECT version, batch FROM changes WHERE key = ?", (key,)).fetchall():
            return version, _batch(text)
        return None

    def between(self, after: int, last: int) -> Iterator[tuple[int, Batch]]:
        query = "SELECT version, batch FROM changes WHERE version > ? AND version <= ? ORDER BY version"
        with self._explained(), closing(self._db.execute(query, (after, last))) as rows:
            for version, text in rows:
                yield version, _batch(text)

    def checkpoint(self, basis: str, after: int) -> tuple[int, bytes] | None:
        """The version and the state of the checkpoint, if it was made from this basis and after this version."""
        query = "SELECT version, state FROM checkpoint WHERE basis = ? AND version > ?"
        with self._explained():
            return next(iter(self._db.execute(query, (basis, after)).fetchall()), None)

    def keep(self, version: int, basis: str, state: bytes) -> None:
        """Replace the checkpoint, unless it is a later one of the same basis."""
        with self._explained():
            self._db.execute(
                "REPLACE INTO checkpoint SELECT 1, ?1, ?2, ?3 "
                "WHERE NOT EXISTS (SELECT 1 FROM checkpoint WHERE basis = ?2 AND version >= ?1)",
                (version, basis, state),
            )


def _batch(text: str) -> Batch:
    return [Step(*step) for step in json.loads(text)]


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Keep other servers out of a folder. The system frees the lock when the process ends, however it does."""
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        lock = sqlite3.connect(folder / "lock", timeout=2, isolation_level=None)
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{folder} cannot hold the data: {getattr(error, 'strerror', error)}") from None
    with closing(lock):
        try:
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.Error as error:
            is_taken = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another server is using it. Stop that one, or choose another folder" if is_taken else error
            raise InputError(f"{folder}: {cause}") from None
        yield
