"""Reading and writing files, with errors that name them. A file is written whole or not at all."""

import os
from collections.abc import Iterable
from pathlib import Path

from reasoner.model.errors import InputError, suggest


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        beside = [other.name for other in path.parent.glob("*")] if not path.exists() else []
        raise InputError(f"{path}: {error.strerror}{suggest(path.name, beside)}") from None


def protect_inputs(out: Path, inputs: Iterable[Path]) -> None:
    if out.exists() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is an input, and would be replaced. Choose another name")


def write_whole(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(data)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
