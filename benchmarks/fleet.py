"""One SPARQL query that ranks a fleet by danger, beside pyoxigraph only loading the same file."""

import csv
import math
import random

from harness import HARBOUR, PREFIX, duration, process, row, table

QUERY = "SELECT ?v ?p { ?v a :Vehicle BIND (mebn:probability(?v, :danger, :High) AS ?p) } ORDER BY DESC(?p)"
LOAD = "import sys, pyoxigraph; pyoxigraph.Store().load(path=sys.argv[1])"


def write_world(path, vehicles, areas):
    """Write a fleet with up to four contacts a vehicle. Returns each vehicle's P(High), worked out directly."""
    rng, lines = random.Random(1), [f":a{area} a :Area ." for area in range(areas)]
    log_odds, given_sea = [math.log(0.3 / 0.7)] * areas, []
    for v in range(vehicles):
        area, counts = v % areas, {True: [1.0], False: [1.0]}
        lines.append(f":v{v} a :Vehicle ; :inArea :a{area} .")
        for c in range(rng.randint(0, 4)):
            kind, prior = rng.choice([("Contact", 0.1), ("Contact", 0.1), ("Trawler", 0.01)])
            speed = round(rng.uniform(0, 14.5), 1)
            lines.append(f":c{v}_{c} a :{kind} ; :inArea :a{area} ; :near :v{v} ; :speed {speed} .")
            for rough, chance in ((True, 0.05), (False, 0.2)):
                hostile, friendly = (0.8, chance) if speed >= 12 else (0.2, 1 - chance)
                seen = prior * hostile + (1 - prior) * friendly
                log_odds[area] += math.log(seen) if rough else -math.log(seen)
                p, old = prior * hostile / seen, counts[rough]
                counts[rough] = [a * (1 - p) + b * p for a, b in zip([*old, 0], [0, *old], strict=True)]
        given_sea.append(
            [
                sum(p * (0.3 + 0.15 * k if k else 0.05 * rough) for k, p in enumerate(counts[rough]))
                for rough in (False, True)
            ]
        )
    path.write_text(PREFIX + "\n".join(lines))
    rough = [(1 + math.tanh(odds / 2)) / 2 for odds in log_odds]
    return [calm + (high - calm) * rough[v % areas] for v, (calm, high) in enumerate(given_sea)]


def main(folder):
    table(
        "Ranking a fleet",
        "Vehicles",
        "Areas",
        "pyoxigraph loads",
        "`reasoner sparql`",
        "Time (goal: 5)",
        "Memory (goal: 3)",
    )
    for vehicles, areas in [(10_000, 100), (100_000, 1), (100_000, 1000), (100_000, 100_000)]:
        path = folder / "fleet.ttl"
        expected = write_world(path, vehicles, areas)
        theirs = process("-c", LOAD, path, repeats=3)
        ours = process(
            "-m", "reasoner", "sparql", HARBOUR / "model.ttl", path, "-q", QUERY, "--format", "csv", repeats=2
        )
        found = {int(v.rpartition("#v")[2]): float(p) for v, p in list(csv.reader(ours.output.splitlines()))[1:]}
        assert max(abs(found[v] - p) for v, p in enumerate(expected)) < 1e-9
        row(
            f"{vehicles:,}",
            f"{areas:,}",
            *(f"{duration(run.seconds)}, {run.megabytes:,.0f} MB" for run in (theirs, ours)),
            f"{ours.seconds / theirs.seconds:.1f}×",
            f"{ours.megabytes / theirs.megabytes:.1f}×",
        )
