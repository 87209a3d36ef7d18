"""Print the case of one seed, and write its files if given a directory."""

import argparse
from pathlib import Path

from oracle.cases import draw_case

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seed", type=int)
parser.add_argument("directory", type=Path, nargs="?")
arguments = parser.parse_args()

case = draw_case(arguments.seed)
print(case.text())
if arguments.directory:
    case.write(arguments.directory)
