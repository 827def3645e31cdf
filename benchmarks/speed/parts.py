"""The parts of a run, each against the library call or the process that it stands in for."""

import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from nissl import sandbox, stats
from nissl.benchmarks.speed.plain import people as plain
from nissl.benchmarks.speed.processes import python
from nissl.benchmarks.speed.timing import HEADING, Race, timed
from nissl.data.sessions.spikes import Spikes
from nissl.errors import NisslError
from nissl.stats.resampling.folds import deal
from nissl.stats.resampling.nulls import Null, generator
from nissl.tables.table import Table

IMPORTS = "import mne.io, sklearn.linear_model, pandas, matplotlib.pyplot"


def rows() -> Iterator[str]:
    yield HEADING
    for measure in (permutation_test, binning, attempt, front_door):
        if measure is binning and not find_spec("pynapple"):
            yield "| Binning: not run, as its plain way needs `pip install pynapple` |"
        else:
            yield measure().row()


def permutation_test(units: int = 65, features: int = 95) -> Race:
    labels = (np.arange(units) % 9 < 4).astype(int)
    rows = np.random.default_rng(0).standard_normal((units, features)) + 0.25 * labels[:, None]
    # The very permutations that scikit-learn draws from this seed.
    random = np.random.RandomState(0)
    orders = np.array([random.permutation(units) for _ in range(plain.PERMUTATIONS)], np.int32)
    folds = list(deal(units, plain.FOLDS, 1, False, generator(2, 0)))
    theirs = timed(lambda: plain.tested(rows, labels, folds, seed=0))
    ours = timed(lambda: stats.decode(rows, labels, null=Null("permutation", orders), repeats=1, seed=0), 5)
    score, null, _ = theirs.result
    gap = np.abs(np.r_[score, null] - np.r_[ours.result.balanced_accuracy, ours.result.null_scores]).max()
    if gap > 1e-9:
        raise NisslError(f"The permutation tests disagree by {gap:.3g}, so their times cannot be compared.")
    return Race(
        "Permutation test of a ridge decoder",
        theirs.seconds,
        ours.seconds,
        100,
        f"all {1 + len(null):,} scores equal",
    )


def binning(units: int = 500, spikes: int = 10_000_000, trials: int = 800, bins: int = 40) -> Race:
    """Time the binning of spikes against pynapple's, in trials of 2 s, every 2.5 s."""
    import pynapple

    random, starts, width = np.random.default_rng(0), 2.5 * np.arange(trials), 2 / bins
    # Off the bins' edges, where pynapple's rounding to nanoseconds could move a spike.
    ticks = round(2.5 * trials * 30_000)
    times = [(np.sort(random.integers(ticks, size=spikes // units)) + 0.5) / 30_000 for _ in range(units)]
    held = Spikes(Table("units", pd.DataFrame(index=range(units))), times, [np.empty((0, 2))] * units)
    clock = starts[:, None] + width * np.arange(bins + 1)
    with warnings.catch_warnings(action="ignore"):
        group = pynapple.TsGroup({unit: pynapple.Ts(own) for unit, own in enumerate(times)})
        windows = pynapple.IntervalSet(starts, starts + 2)
        # The median leaves out the first call, which compiles.
        theirs = timed(lambda: group.count(width, windows).values.reshape(trials, bins, units), 5)
    ours = timed(lambda: held.binned(clock), 5)
    if not np.array_equal(theirs.result, np.rint(ours.result * width)):
        raise NisslError("The spike counts disagree, so their times cannot be compared.")
    return Race(
        f"Binning {spikes:,} spikes by trial and unit", theirs.seconds, ours.seconds, 1, "all counts equal"
    )


def attempt() -> Race:
    with TemporaryDirectory() as folder:
        job = sandbox.Job(script=IMPORTS, data=(), destination=Path(folder, "out"), trusted=True)
        sandbox.run(job)
        ours = timed(lambda: sandbox.run(job), 9)
        sandbox.shutdown()
    if ours.result.status != "ok":
        raise NisslError(f"The sandbox failed. {ours.result.message}")
    cold = timed(lambda: python("-c", IMPORTS), 5)
    how = "in bubblewrap" if ours.result.isolated else "without isolation"
    return Race("A sandboxed attempt that only imports", cold.seconds, ours.seconds, 10, how)


def front_door() -> Race:
    ours = timed(lambda: python("-m", "nissl.bot", "--help"), 9)
    theirs = timed(lambda: python("-c", "import mne, sklearn, pandas, matplotlib"), 9)
    return Race("`nissl --help`", theirs.seconds, ours.seconds, 5)
