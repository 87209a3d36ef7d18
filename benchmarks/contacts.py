"""One vehicle among n contacts, each with a speed reading, beside ProbLog. Both times include reading the model."""

import random

from harness import HARBOUR, PREFIX, best, duration, process, row, table

import reasoner

PATIENCE = 60

# The harbour model. Its count is capped as ours is, which spares ProbLog the 2 ** n sets of hostile contacts.
PROGRAM = """
0.3::rough.
0.1::hostile(C) :- contact(C).
0.8::fast(C) :- contact(C), hostile(C).
0.05::fast(C) :- contact(C), \\+hostile(C), rough.
0.2::fast(C) :- contact(C), \\+hostile(C), \\+rough.
count(0, 0).
count(N, K) :- N > 0, M is N - 1, count(M, K), \\+hostile(N).
count(N, K) :- N > 0, M is N - 1, count(M, J), hostile(N), K is min(J + 1, 4).
P::high :- last(N), count(N, K), K > 0, P is 0.3 + 0.15 * K.
0.05::high :- last(N), count(N, 0), rough.
query(high).
"""
PROBLOG = """
import json, sys, time
from problog import get_evaluatable
from problog.program import PrologFile
sys.setrecursionlimit(100_000)
started = time.perf_counter()
(answer,) = get_evaluatable(sys.argv[2]).create_from(PrologFile(sys.argv[1])).evaluate().values()
print(json.dumps([time.perf_counter() - started, answer]))
"""


def main(folder):
    table("One vehicle among n contacts", "Contacts", "reasoner", "ProbLog", "Ratio (goal: 100 at its largest)")
    compilers = ["sdd", "ddnnf"]
    for count in (10, 15, 20, 25, 30, 40, 60, 100, 1000, 10_000, 100_000):
        rng = random.Random(count)
        speeds = [round(rng.uniform(0, 13.5), 1) for _ in range(count)]
        world, program = folder / "contacts.ttl", folder / "contacts.pl"
        contacts = (
            f":c{i} a :Contact ; :inArea :bay ; :near :v ; :speed {speed} .\n" for i, speed in enumerate(speeds)
        )
        world.write_text(PREFIX + ":bay a :Area . :v a :Vehicle ; :inArea :bay .\n" + "".join(contacts))
        facts = (
            f"contact({i}). evidence(fast({i}), {str(speed >= 12).lower()}).\n" for i, speed in enumerate(speeds, 1)
        )
        program.write_text(f"{PROGRAM}last({count}).\n{''.join(facts)}")

        def answer(world=world):
            return reasoner.load(HARBOUR / "model.ttl", world).ask("danger(v)")["High"]

        ours = best(answer)
        runs = {compiler: process("-c", PROBLOG, program, compiler, timeout=PATIENCE) for compiler in compilers}
        compilers = [compiler for compiler, run in runs.items() if run]
        if compilers:
            theirs, probability = min(runs[compiler].result for compiler in compilers)
            assert abs(probability - answer()) < 1e-9
            row(f"{count:,}", duration(ours), duration(theirs), f"{theirs / ours:,.0f}×")
        else:
            row(f"{count:,}", duration(ours), f"no answer in {PATIENCE} s" if runs else "", "")
