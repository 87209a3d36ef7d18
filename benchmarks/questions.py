"""The threat question through each interface, on invented logs of ten times the steps and ten times the vehicles."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
from harness import duration, process, row, table

import reasoner


def write_logs(folder, vehicles, steps):
    rng, names, rows = np.random.default_rng(0), [f"v{i}" for i in range(vehicles)], vehicles * steps
    pd.DataFrame({"entity": names, "type": "AUV"}).to_csv(folder / "fleet.csv", index=False)
    log = {
        "entity": np.tile(names, steps),
        "step": np.repeat(np.arange(steps), vehicles),
        "obstacleRange": rng.uniform(45, 400, rows).round(),
        "currentSpeed": rng.uniform(0, 3, rows).round(1),
        "altitude": rng.uniform(5, 60, rows).round(1),
        "leakAlarm": rng.random(rows) < 0.001,
    }
    pd.DataFrame(log).to_csv(folder / "log.csv", index=False)
    return folder / "fleet.csv", folder / "log.csv"


def main(folder):
    table("The threat to a fleet", "Vehicles × steps", "Python", "`threat`", "`sparql -q threats`", "`threat --stream`")
    reasoner.questions.threat(reasoner.load("threat", *write_logs(folder, 4, 10)))  # loads the kernels
    for vehicles, steps in [(4, 100), (100, 100), (1000, 100), (100, 1000), (1, 10_000), (1, 100_000)]:
        fleet, log = write_logs(folder, vehicles, steps)
        started = time.perf_counter()
        reasoner.questions.threat(reasoner.load("threat", fleet, log))
        cells = [duration(time.perf_counter() - started)]
        for arguments in (["threat", fleet, log], ["sparql", "threat", fleet, log, "-q", "threats"]):
            run = process("-m", "reasoner", *arguments)
            cells.append(f"{duration(run.seconds)}, {run.megabytes:,.0f} MB")
        if steps <= 1000:
            started, line = time.perf_counter(), [sys.executable, "-m", "reasoner", "threat", fleet, "--stream"]
            subprocess.run(line, input=log.read_bytes(), capture_output=True, check=True)
        row(f"{vehicles:,} × {steps:,}", *cells, duration(time.perf_counter() - started) if steps <= 1000 else "")
