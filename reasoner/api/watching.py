"""Checking again whenever a file is saved. Polling works alike on every system, network drives included."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from reasoner.api.checking import Report
from reasoner.graph.imports import CATALOG
from reasoner.graph.syntaxes import is_ontology

INTERVAL = 0.25
_Stamps = dict[Path, tuple[int, int, int] | None]


def watch(check: Callable[[], Report], given: Iterable[Path]) -> Iterator[Report]:
    """A report now, and one after each change to a file that any of the checks has read."""
    paths = set(given)
    while True:
        before = _stamps(paths)
        report = check()
        read = set(map(Path, report.files))
        paths |= read | {path.parent / CATALOG for path in read}
        # A missing import may appear under any name.
        folders = {path.parent for path in paths} if report.faults else set()
        known = _contents(folders)
        before = _stamps(paths) | before
        yield report
        while (now := _stamps(paths)) == before:
            time.sleep(INTERVAL)
            paths |= set(filter(is_ontology, _contents(folders) - known))
        # An editor may empty or remove a file before it writes the new one.
        while before != now:
            time.sleep(INTERVAL)
            before, now = now, _stamps(paths)


def _contents(folders: Iterable[Path]) -> set[Path]:
    return {path for folder in folders for path in folder.glob("[!.]*")}


def _stamps(paths: Iterable[Path]) -> _Stamps:
    stamps: _Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            status = path.stat()
            stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps
