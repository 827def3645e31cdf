"""Nissl against the plain way of doing the same work, and against itself at ten times the size."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from nissl.benchmarks.speed import parts, questions, scaling
from nissl.benchmarks.speed.timing import HEADING


def main(data: Path | None = None) -> None:
    with TemporaryDirectory(prefix="nissl-speed-") as folder:
        scratch = Path(folder).resolve()
        study = questions.study_in(data, scratch)
        print(f"Questions are asked of {study.folder.name}.\n\n{HEADING}", flush=True)
        for race in questions.races(study, scratch):
            print(race.row(), flush=True)
        for measure in (parts.permutation_test, parts.binning, parts.attempt, parts.front_door):
            if measure is parts.binning and not find_spec("pynapple"):
                print("| Binning: not run, as its plain way needs `pip install pynapple` |")
            else:
                print(measure().row(), flush=True)
        print(f"\n{scaling.HEADING}")
        for row in scaling.rows(scratch):
            print(row, flush=True)
