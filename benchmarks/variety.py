"""The comparison of networks.py on other networks, observed sets and batch sizes, and with blanks."""

import numpy as np
from harness import best, duration, row, table
from networks import both, compare, draw_cases, time_theirs

OTHERS = ["cancer", "survey", "sachs", "munin3", "munin4", "munin"]
SETS = [
    ("alarm", 0.8, 5),
    ("andes", 0.05, 6),
    ("pigs", 0.05, 7),
    ("water", 0.1, 8),
    ("mildew", 0.5, 9),
    ("barley", 0.1, 10),
]


def main(folder):
    trials = [(name, name, {"seed": 11}) for name in OTHERS]
    trials += [
        (f"{name}, {share:.0%} observed", name, {"share": share, "seed": seed, "rows": 500})
        for name, share, seed in SETS
    ]
    trials += [(f"hepar2, {rows:,} rows", "hepar2", {"rows": rows, "seed": 12}) for rows in (10, 100, 200_000)]
    compare("Other networks, observed sets and batch sizes", trials, folder)

    table("Every cell blank with chance 3/4", "Network", "pyAgrum, a case", "Batch, a row", "One call")
    for name in ("alarm", "hepar2", "andes", "pigs", "barley", "munin2"):
        net, bn = both(name, folder)
        frame = draw_cases(net, 300, 1, 13)[0]
        frame = frame.mask(np.random.default_rng(13).random(frame.shape) < 0.75)
        cases = [case.dropna().to_dict() for _, case in frame[:40].iterrows()]
        theirs = np.mean([time_theirs(net, bn, [case], net.variables)[1] for case in cases[:3]])
        batch = best(lambda: net.marginals_batch(frame)) / len(frame)  # noqa: B023
        single = best(lambda: [net.marginals(case) for case in cases]) / len(cases)  # noqa: B023
        row(name, duration(theirs), *(f"{duration(seconds)} ({theirs / seconds:,.0f}×)" for seconds in (batch, single)))
