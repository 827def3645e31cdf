"""Sorted units of a Neuropixels probe, in a task with two choices."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from nissl.benchmarks.speed.contests import Contest, Inputs


def _probes(folder: Path, mice: int, units: int, trials: int) -> None:
    """Write a session for each mouse. Of the units, a third answer the stimulus and a tenth the choice."""
    import pynwb
    from hdmf.common import VectorData, VectorIndex

    for mouse in range(mice):
        random, starts = np.random.default_rng(mouse), 6.0 * np.arange(trials) + 0.5
        choice, contrast = random.choice(["left", "right"], trials), random.choice([0.06, 0.25, 1], trials)
        cues, level = starts + 2 + random.uniform(0, 0.3, trials), random.normal(1.1, 0.1)
        nwb = pynwb.NWBFile("simulated", f"probe{mouse}", datetime(2024, 1, 1, tzinfo=UTC))
        nwb.subject = pynwb.file.Subject(subject_id=f"m{mouse}")
        for start in starts:
            nwb.add_trial(start_time=start, stop_time=start + 4.5)
        columns = {"choice": choice, "contrast": contrast, "stim_on_time": starts + 1, "go_cue_time": cues}
        for name, values in columns.items():
            nwb.add_trial_column(name, name.replace("_", " "), data=values.tolist())
        trains = []
        for unit in range(units):
            steady = random.uniform(0, 6 * trials, int(random.lognormal(level, 0.9) * 6 * trials) + 10)
            seen = np.repeat(
                starts + 1, random.poisson(0 if unit % 3 else 3, trials) * np.ceil(2 * contrast).astype(int)
            )
            chosen = np.repeat(cues, random.poisson(np.where(choice == "left", 0.5, 0.2) * (unit % 10 == 0)))
            evoked = seen + random.gamma(3, 0.06, len(seen)), chosen + random.uniform(0, 0.5, len(chosen))
            times = np.sort(np.concatenate([steady, *evoked]))
            # One unit in five has no refractory period.
            trains.append(times[np.diff(times, prepend=-1) > 0.002] if unit % 5 else times)
        spikes = VectorData(name="spike_times", description="spike times", data=np.concatenate(trains))
        ends = VectorIndex(name="spike_times_index", data=np.cumsum(list(map(len, trains))), target=spikes)
        kinds = ["pyramidal" if unit % 3 else "interneuron" for unit in range(units)]
        kind = VectorData(name="cell_type", description="cell type", data=kinds)
        nwb.units = pynwb.misc.Units(name="units", id=list(range(units)), columns=[spikes, ends, kind])
        with pynwb.NWBHDF5IO(folder / f"probe_{mouse:02}.nwb", "w") as io:
            io.write(nwb)


SESSION = Inputs(
    _probes,
    {"small": ("30 units, 150 trials", (1, 30, 150)), "lab": ("600 units, 600 trials", (1, 600, 600))},
)
MICE = Inputs(
    _probes,
    {
        "small": ("6 mice, 30 units, 15 min", (6, 30, 150)),
        "lab": ("12 mice, 600 units, 1 h", (12, 600, 600)),
    },
)
_AFTER, _AROUND = "0 to 0.5 s after the go cue", "from -1.5 to 1 s around the go cue"
_NUMPY = "h5py, NumPy, SciPy"
CONTESTS = [
    Contest("raster_psth", SESSION, "psth left vs right, aligned to the go cue", _NUMPY),
    Contest("selectivity", SESSION, f"which units are selective for choice, {_AFTER}?", _NUMPY),
    Contest("population_trajectories", SESSION, f"pca trajectories by choice, {_AROUND}", _NUMPY),
    Contest("decode_trials", SESSION, f"decode choice, {_AFTER}", _NUMPY),
    Contest("decode_over_time", SESSION, f"decode choice over time, {_AROUND}", _NUMPY),
    Contest("encoding_glm", SESSION, f"poisson glm for each unit, {_AROUND}", _NUMPY),
    Contest("tensor_components", SESSION, f"run tca {_AROUND}", _NUMPY),
    Contest("firing_rate", MICE, "firing rate by cell type", _NUMPY, "use a rank test"),
    Contest("unit_quality", MICE, "how many units are well isolated?", _NUMPY, "compare the cell types"),
]
