"""Time and memory of a recipe at the usual size, and at ten times the subjects, the length or the units."""

import json
import os
import shutil
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from nissl.benchmarks.speed.timing import python
from nissl.simulate import CHANNELS, RATE, resting_cohort

HEADING = (
    "| Ten times the | Usual | Tenfold | Ratio (at most 12) | Peak memory of a process | Largest input, as float64 |\n"
    "|---|---|---|---|---|---|"
)
# Imports are left out: they would flatter the ratio. The profile is counted, and nothing is cached.
_RUN = """
import json, os, resource, runpy, sys, time, nissl
from importlib import import_module
from nissl.recipes import catalog, harness
from nissl.sandbox.interpreter import PRELOAD
list(map(import_module, [*PRELOAD, "pynwb"]))
recipe = runpy.run_path(str(catalog.find(sys.argv[1]).folder / "analysis.py"))
started = time.perf_counter()
nissl.describe(nissl.open())
harness.run(recipe)
seconds = time.perf_counter() - started
own = next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(json.dumps([seconds, max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss) / 1024]))
"""
_TRIALS, _SPIKES = 300, 12_000


def rows(scratch: Path) -> Iterator[str]:
    def people(per_group: int, seconds: int) -> Callable[[Path], tuple[float, float, float]]:
        return lambda folder: (
            *_run("classify_subjects", resting_cohort(folder, per_group, seconds=seconds), target="group"),
            len(CHANNELS) * RATE * seconds * 8 / 2**20,
        )

    def units(count: int) -> Callable[[Path], tuple[float, float, float]]:
        return lambda folder: (
            *_run("decode_trials", _session(folder, count), target="side", event="start_time", stop=1),
            count * _SPIKES * 8 / 2**20,
        )

    for what, *sizes in (
        ("subjects: 66 and 660", people(33, 300), people(330, 300)),
        ("length: 5 and 50 minutes", people(33, 300), people(33, 3000)),
        ("units: 200 and 2,000", units(200), units(2000)),
    ):
        found = []
        for measure in sizes:
            (folder := scratch / "scaling" / "data").mkdir(parents=True)
            found.append(measure(folder))
            shutil.rmtree(folder.parent)
        (usual, tenfold), peaks, inputs = zip(*found, strict=True)
        memory = " | ".join(" and ".join(f"{each:.0f}" for each in pair) + " MB" for pair in (peaks, inputs))
        yield f"| {what} | {usual:.1f} s | {tenfold:.1f} s | {tenfold / usual:.1f} | {memory} |"


def _run(recipe: str, data: Path, **parameters: object) -> tuple[float, float]:
    (output := data.parent / "output").mkdir()
    variables = {
        "NISSL_DATA": str(data),
        "NISSL_OUTPUT": str(output),
        "NISSL_PARAMETERS": json.dumps(parameters),
        "NISSL_READERS": str(min(os.cpu_count() or 1, 8)),
        "NISSL_MEMORY_MB": "16384",
    }
    seconds, peak = json.loads(python("-c", _RUN, recipe, folder=output, **variables).splitlines()[-1])
    return seconds, peak


def _session(folder: Path, units: int) -> Path:
    import pynwb

    random = np.random.default_rng(0)
    nwb = pynwb.NWBFile("Simulated units that follow nothing", "scaling", datetime(2024, 1, 1, tzinfo=UTC))
    for trial in range(_TRIALS):
        nwb.add_trial(start_time=4.0 * trial, stop_time=4.0 * trial + 4)
    nwb.add_trial_column("side", "the side", data=random.choice(["left", "right"], _TRIALS).tolist())
    times = np.sort(random.uniform(0, 4 * _TRIALS, (units, _SPIKES)))
    column = pynwb.core.VectorData(name="spike_times", description="seconds", data=times.ravel())
    index = pynwb.core.VectorIndex(
        name="spike_times_index", data=_SPIKES * np.arange(1, units + 1), target=column
    )
    nwb.units = pynwb.misc.Units(name="units", id=list(range(units)), columns=[column, index])
    with pynwb.NWBHDF5IO(folder / "session.nwb", "w") as io:
        io.write(nwb)
    return folder
