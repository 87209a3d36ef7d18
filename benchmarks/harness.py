"""What the benchmarks share: timing a fresh process, the harbour model, and printing a table."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from pathlib import Path

HARBOUR = Path(__file__).parents[1] / "tests" / "cases" / "harbour"
PREFIX = "@prefix : <https://example.org/harbour#> .\n"


@dataclass
class Run:
    seconds: float
    megabytes: float
    output: str

    @property
    def result(self):
        return json.loads(self.output)


def process(*arguments, repeats=1, timeout=None):
    """The fastest of some runs of Python with these arguments. None if it fails or is too slow."""
    runs = []
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    for _ in range(repeats):
        started = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            stdout=subprocess.PIPE,
            text=True,
            env=environment,
            start_new_session=True,
        )
        timer = threading.Timer(timeout or 3600, os.killpg, [child.pid, signal.SIGKILL])
        timer.start()
        with child.stdout:
            output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        timer.cancel()
        if status:
            return None
        unit = 2**20 if sys.platform == "darwin" else 2**10
        runs.append(Run(time.perf_counter() - started, usage.ru_maxrss / unit, output))
    return min(runs, key=lambda run: run.seconds)


def best(work, seconds=0.3):
    """The least time that a call takes, over as many calls as fit in some seconds, and at least two."""
    times = []
    while len(times) < 2 or sum(times) < seconds:
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def duration(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def table(title, *header):
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
