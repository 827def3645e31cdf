"""What a profile costs: against loading the recordings, and at ten times the subjects.

The subjects are 88 simulated ones, with 12 channels and 32 s each, as FIF.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import mne

from nissl.agents.inputs import profiling
from nissl.agents.store import workspace
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief
from nissl.simulate import resting_cohort

SUBJECTS = 88
# A process of its own, so that the peak is this profile's alone. The first call pays for the imports.
_COLD = """
import json, sys, time, nissl
from pathlib import Path
nissl.describe(nissl.open(next(Path(sys.argv[1]).glob("sub-*"))))
started = time.process_time()
nissl.describe(nissl.open(sys.argv[1]))
seconds = time.process_time() - started
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, int(peak.split()[1]) / 1024]))
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        usual = resting_cohort(Path(scratch, "usual").resolve(), SUBJECTS // 2)
        loading = _median_seconds(lambda: _load(usual))
        _profile(usual)
        warm = _median_seconds(lambda: _profile(usual))
        tenfold = resting_cohort(Path(scratch, "tenfold"), 10 * SUBJECTS // 2)
        (seconds, peak), (more_seconds, more_peak) = _cold(usual), _cold(tenfold)
    print("| Measure | Baseline | Measured | Ratio | Target |\n|---|---|---|---|---|")
    print(
        f"| Warm profile against loading | {loading:.2f} s | {warm:.3f} s | {warm / loading:.2f} | under 0.2 |"
    )
    ratio = more_seconds / seconds
    print(
        f"| Cold profile, 10 × subjects: time | {seconds:.1f} s | {more_seconds:.1f} s | {ratio:.1f} | at most 12 |"
    )
    ratio = more_peak / peak
    print(f"| The same: peak memory | {peak:.0f} MB | {more_peak:.0f} MB | {ratio:.2f} | at most 1.5 |")


def _load(folder: Path) -> None:
    for file in folder.rglob("*.fif"):
        mne.io.read_raw(file, preload=True, verbose="error")


def _profile(folder: Path) -> None:
    run = Run(question="", source=str(folder), asker="", audience=Audience.TERMINAL, brief=Brief())
    try:
        profiling.profile(run)
    finally:
        workspace.clear(run)


def _cold(folder: Path) -> list[float]:
    measured: list[float] = json.loads(subprocess.check_output([sys.executable, "-c", _COLD, folder]))
    return measured


def _median_seconds(work: Callable[[], None]) -> float:
    return statistics.median(timeit.repeat(work, "gc.enable()", number=1, repeat=5))
