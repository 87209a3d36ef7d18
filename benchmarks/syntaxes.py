"""Loading one fleet in each of Protégé's syntaxes, at two sizes. The OWL API writes the files."""

import sys
from pathlib import Path

from harness import HARBOUR, duration, process, row, table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import owlapi

SIZES = (1_000, 10_000)
LOAD = """
import json, sys, time
from reasoner import load

started = time.process_time()
kb = load(sys.argv[1])
print(json.dumps([time.process_time() - started, kb.ask("danger(v7)")["High"]]))
"""


def fleet(vehicles):
    """Each vehicle has an area, and a contact whose speed is known."""
    return (HARBOUR / "model.ttl").read_text("utf-8") + "".join(
        f":a{n} a :Area . :v{n} a :Vehicle ; :inArea :a{n} . "
        f":c{n} a :Contact ; :inArea :a{n} ; :near :v{n} ; :speed {n % 23}.5 .\n"
        for n in range(vehicles)
    )


def main(folder):
    if not owlapi.is_installed():
        print("\nThe syntaxes are left out: they need a JDK and libowlapi-java.")
        return
    with owlapi.OwlApi() as java:
        java.request("map", "https://w3id.org/maritime-reasoner/mebn", HARBOUR.parents[2] / "ontology/mebn.ttl")
        for size in SIZES:
            (folder / f"{size}.ttl").write_text(fleet(size), "utf-8")
            java.request("save", folder / f"{size}.ttl", folder)
    sizes = (f"{size:,} vehicles" for size in SIZES)
    table("Loading each syntax", "Syntax", *sizes, "Ratio (goal: at most 12)", "File", "Peak memory")
    answers = []
    for syntax in owlapi.SYNTAXES:
        paths = [folder / syntax / f"{size}.owl" for size in SIZES]
        small, large = runs = [process("-c", LOAD, path, repeats=2) for path in paths]
        answers += [run.result[1] for run in runs]
        assert max(answers) - min(answers) < 1e-12
        times = (duration(run.result[0]) for run in runs)
        megabytes = (f"{amount:.0f} MB" for amount in (paths[1].stat().st_size / 1e6, large.megabytes))
        row(syntax, *times, f"{large.result[0] / small.result[0]:.1f}", *megabytes)
