"""A part of `nissl bench speed`, for whoever tunes a recipe."""

from argparse import ArgumentParser
from pathlib import Path

from nissl.benchmarks.speed import SIZES, rows

parser = ArgumentParser(prog="python -m nissl.benchmarks.speed", description=__doc__)
parser.add_argument("shelf", type=Path, help="a folder in which the simulated data are kept")
parser.add_argument("recipes", nargs="*", help="all by default")
parser.add_argument("--size", choices=SIZES, help="both by default")
parser.add_argument("--bot", action="store_true", help="also ask a running bot, with a follow-up")
parser.add_argument("--profile", action="store_true", help="repeat a slow analysis under a profiler")
asked = parser.parse_args()
for line in rows(asked.recipes, [asked.size] if asked.size else SIZES, asked.shelf, asked.bot, asked.profile):
    print(line, flush=True)
