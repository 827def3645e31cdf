"""Two genotypes, each measured in its own file: nights of sleep, patched cells, fibres and fNIRS."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import signal

from nissl.benchmarks.recipes.acquired import fnirs, patch, sleep
from nissl.benchmarks.speed.contests import Contest, Inputs


def _listed(file: Path, column: str, names: list[str]) -> None:
    """Every second one is a mutant."""
    table = {column: names, "genotype": np.resize(["control", "mutant"], len(names))}
    table["age"] = np.random.default_rng(1).integers(20, 70, len(names))
    pd.DataFrame(table).to_csv(file, sep="\t", index=False)


def _nights(folder: Path, people: int, cycles: int) -> None:
    import edfio

    random, names = np.random.default_rng(0), [f"p{at:02}" for at in range(people)]
    for at, name in enumerate(names):
        stages = sleep.hypnogram(random, cycles, 1 + at % 2)
        values = sleep.sleep_eeg(random, stages, *np.array([4, 8]) / (1 + at % 2)).astype(np.float32)
        values = signal.resample_poly(values, 64, 25)
        channels = [
            edfio.EdfSignal(values, 256, label=each, physical_dimension="uV") for each in ("C3", "F3", "O1")
        ]
        edfio.Edf(channels).write(folder / f"{name}_eeg.edf")
        (folder / f"{name}_hypnogram.txt").write_text("\n".join(stages), encoding="utf-8")
    _listed(folder / "participants.tsv", "participant_id", names)


def _cells(folder: Path, protocol: str, mice: int, per_mouse: int, seconds: int = 0) -> None:
    """Steps are sampled at 50 kHz, and minis at 10."""
    random, names = np.random.default_rng(0), [f"m{at:02}" for at in range(mice)]
    for at, name in enumerate(names):
        for cell in range(per_mouse):
            size = (1 + 0.7 * (at % 2)) * random.normal(1, 0.05)
            if protocol == "minis":
                sweeps = patch.minis(random, 4 * size, seconds=seconds)
            else:
                steps = (
                    patch.current_steps(random, 120 * size, range(-100, 301, 20))
                    if protocol == "current"
                    else patch.voltage_steps(random, 5 * size)
                )
                sweeps = [
                    each._replace(
                        response=np.interp(np.arange(20_000) / 5, range(4000), each.response),
                        command=np.repeat(np.asarray(each.command), 5),
                        rate=5 * each.rate,
                    )
                    for each in steps
                ]
            clamp = "Current" if protocol == "current" else "Voltage"
            patch.write_nwb(folder / name / f"rec{at * per_mouse + cell:03}.nwb", sweeps, clamp)
    _listed(folder / "mice.tsv", "mouse", names)


def _fibres(folder: Path, mice: int, minutes: int) -> None:
    """Each reward brings a transient. The mutants' are half as high, and they have more that come by themselves."""
    from pyarrow import csv, table

    random, names = np.random.default_rng(0), [f"mouse{at + 1:02}" for at in range(mice)]
    clock = np.arange(minutes * 60 * 120) / 120
    for at, name in enumerate(names):
        rewards = np.arange(10, clock[-1] - 20, 20)
        rewards += random.uniform(0, 5, len(rewards))
        jumps = 0.1 * (random.random(len(clock)) < (1 + 2 * (at % 2)) / 60 / 120)
        jumps[np.searchsorted(clock, rewards)] += random.normal(0.1 / (1 + at % 2), 0.003)
        moved = signal.lfilter([0.0004], [1, -0.995], random.normal(size=len(clock)))
        own, noise = signal.lfilter([1], [1, -0.986], jumps), random.normal(0, 0.003, (2, len(clock)))
        lights = {
            "time_s": clock,
            "470 nm": (1.5 + 0.5 * np.exp(-clock / 600)) * (1 + own + moved) + noise[0],
            "405 nm": (0.7 + 0.4 * np.exp(-clock / 900)) * (1 + 0.7 * moved) + noise[1],
        }
        (folder / name).mkdir(exist_ok=True)
        csv.write_csv(
            table({key: each.round(5) for key, each in lights.items()}), folder / name / "fibre.csv"
        )
        pd.DataFrame({"time_s": rewards, "event": "reward"}).to_csv(folder / name / "events.csv", index=False)
    _listed(folder / "mice.tsv", "mouse", names)


def _caps(folder: Path, people: int, sources: int, runs: int) -> None:
    """Repeat the planted recording's five channels for each source, and its 400 s for each run."""
    names = [f"sub-{at:02}" for at in range(people)]
    for at, name in enumerate(names):
        file = fnirs.write_snirf(folder / name / "nirs" / f"{name}_task-motor_nirs.snirf", at, 1 + at % 2)
        with h5py.File(file, "r+") as stored:
            nirs = stored["nirs"]
            light, places = np.tile(nirs["data1/dataTimeSeries"], (runs, sources)), np.arange(sources)
            larger = {"data1/dataTimeSeries": light, "data1/time": np.arange(len(light)) / fnirs.RATE}
            for each in ("probe/sourcePos3D", "probe/detectorPos3D"):
                larger[each] = np.vstack([nirs[each][()] + [0, 0, place / 2] for place in places])
            for each in ("stim1/data", "stim2/data"):
                larger[each] = np.vstack([nirs[each][()] + [400 * run, 0, 0] for run in range(runs)])
            for each, values in larger.items():
                del nirs[each]
                nirs[each] = values
            for channel in range(10, 10 * sources):
                nirs.copy(
                    f"data1/measurementList{channel % 10 + 1}", own := f"data1/measurementList{channel + 1}"
                )
                nirs[f"{own}/sourceIndex"][()] = channel // 10 + 1
                nirs[f"{own}/detectorIndex"][()] = channel // 2 + 1
    _listed(folder / "participants.tsv", "participant_id", names)


_NAPS = ("6 naps of 25 min", (6, 2))
NIGHTS = Inputs(_nights, {"small": _NAPS, "lab": ("12 nights of 8 h, 3 channels at 256 Hz", (12, 38))})
FEW_NIGHTS = Inputs(_nights, {"small": _NAPS, "lab": ("only 4 nights of 8 h, at 256 Hz", (4, 38))})
CURRENT_STEPS, VOLTAGE_STEPS = (
    Inputs(
        _cells,
        {
            "small": (f"6 cells, {steps} steps at 50 kHz", (protocol, 6, 1)),
            "lab": (f"60 cells of 12 mice, {steps} steps at 50 kHz", (protocol, 12, 5)),
        },
    )
    for protocol, steps in (("current", 21), ("voltage", 9))
)
MINIS = Inputs(
    _cells,
    {
        "small": ("6 cells, 10 s at 10 kHz", ("minis", 6, 1, 10)),
        "lab": ("16 cells of 8 mice, 3 min at 10 kHz", ("minis", 8, 2, 180)),
    },
)
FIBRES = Inputs(
    _fibres, {"small": ("6 mice, 5 min at 120 Hz", (6, 5)), "lab": ("12 mice, 1 h at 120 Hz", (12, 60))}
)
CAPS = Inputs(
    _caps,
    {
        "small": ("6 people, 5 channels, 7 min", (6, 1, 1)),
        "lab": ("16 people, 40 channels, 20 min", (16, 8, 3)),
    },
)
CONTESTS = [
    Contest(recipe, inputs, f"does {measure} differ by genotype?", library, "control for age")
    for recipe, inputs, measure, library in [
        ("sleep_architecture", NIGHTS, "sleep efficiency", "NumPy"),
        ("sleep_spectra", NIGHTS, "sigma power in N2", "MNE, SciPy"),
        ("sleep_waves", FEW_NIGHTS, "spindle density", "MNE, YASA"),
        ("intrinsic_properties", CURRENT_STEPS, "rheobase", "h5py, SciPy"),
        ("iv_curve", VOLTAGE_STEPS, "slope conductance", "h5py, NumPy"),
        ("synaptic_events", MINIS, "mEPSC frequency", "h5py, SciPy"),
        ("photometry_dff", FIBRES, "the transient rate", "pandas, SciPy"),
        ("event_responses", FIBRES, "the response to reward", "pandas, SciPy"),
        ("haemoglobin_response", CAPS, "the HbO response", "MNE"),
    ]
]
