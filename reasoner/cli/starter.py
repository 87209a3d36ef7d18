"""`reasoner new`: a model to start from."""

import shlex
from importlib.resources import files
from pathlib import Path

from reasoner.cli.output import write_files
from reasoner.graph.imports import CATALOG
from reasoner.graph.package import shipped
from reasoner.graph.terms import SHIPPED_BASE

_FILES = ("model.ttl", "world.ttl", "log.csv")


def write_starter(folder: Path) -> str:
    contents = {name: (files("reasoner.examples") / "starter" / name).read_bytes() for name in _FILES}
    contents |= {f"imports/{path.name}": path.read_bytes() for path in shipped().values()}
    entries = {SHIPPED_BASE + name: f"imports/{path.name}" for name, path in shipped().items()}
    entries["https://example.org/starter"] = "model.ttl"
    contents[CATALOG] = "\n".join(
        [
            '<?xml version="1.0" encoding="UTF-8" standalone="no"?>',
            '<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">',
            *(f'    <uri name="{address}" uri="{path}"/>' for address, path in entries.items()),
            "</catalog>\n",
        ]
    ).encode()
    write_files(folder, contents)
    return (
        f"Wrote a starter model in {folder}. Open model.ttl in Protégé or a text editor, or try:\n\n"
        f"    cd {shlex.quote(str(folder))}\n"
        f"    reasoner ask {' '.join(_FILES)} -q 'atRisk(auv1, 3)'"
    )
