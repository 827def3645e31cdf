"""Simulated nights, with spindles and slow waves at known rates."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from itertools import product
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy import signal

import nissl
from nissl.arrays import Floats
from nissl.benchmarks.recipes.acquired.studies import drawn, least_p
from nissl.data.acquired.readers.sleep.night import Night, as_bouts
from nissl.designs.acquired import Chosen, choose
from nissl.sleep import architecture, spectra, waves
from nissl.sleep.signals import Signal
from nissl.study.variables import Variable

RATE, EPOCH = 100, 30
CYCLE = {"W": 3, "N1": 2, "N2": 8, "N3": 5, "R": 4}


def hypnogram(random: np.random.Generator, cycles: int = 1, wake: float = 1) -> list[str]:
    """Return the stage of each epoch. `wake` lengthens the time awake."""
    means = CYCLE | {"W": CYCLE["W"] * wake}
    return [
        stage
        for _ in range(cycles)
        for stage, mean in means.items()
        for _ in range(random.poisson(mean / 4) + round(0.9 * mean))
    ]


def sleep_eeg(
    random: np.random.Generator, stages: list[str], spindles: float = 4, slow_waves: float = 8
) -> Floats:
    """Return µV with so many spindles a minute of N2, and slow waves a minute of N3."""
    values = signal.lfilter([4], [1, -0.9], random.standard_normal(len(stages) * EPOCH * RATE))
    lags = np.arange(round(1.2 * RATE)) / RATE
    spindle = 25 * signal.windows.tukey(len(lags)) * np.sin(2 * np.pi * 13.5 * lags)
    shapes = {"N2": (spindle, spindles), "N3": (-80 * np.sin(2 * np.pi * lags / 1.2), slow_waves)}
    for stage, (shape, rate) in shapes.items():
        slots = [
            (at * EPOCH + second) * RATE
            for at, own in enumerate(stages)
            if own == stage
            for second in range(1, EPOCH, 3)
        ]
        for first in random.permutation(slots)[: round(rate * stages.count(stage) / 2)]:
            values[first : first + len(shape)] += shape
    return np.asarray(values)


def save_night(file: Path, microvolts: Floats, rate: float = RATE) -> Path:
    raw = mne.io.RawArray(microvolts[None] * 1e-6, mne.create_info(["C3"], rate, "eeg"), verbose="error")
    raw.save(file, verbose="error")
    return file


def nights(folder: Path, seed: int = 0, people: int = 8) -> Path:
    """In insomnia there is three times the wake, and there are half the spindles and slow waves."""
    random = np.random.default_rng(seed)
    groups = ["insomnia", "control"] * (people // 2)
    for at, group in enumerate(groups, 1):
        factor = 2 if group == "insomnia" else 1
        stages = hypnogram(random, wake=2 * factor - 1)
        rates = np.array([4, 8]) / factor * random.uniform(0.9, 1.1, 2)
        save_night(folder / f"p{at:02}_eeg.fif", sleep_eeg(random, stages, *rates))
        (folder / f"p{at:02}_hypnogram.txt").write_text("\n".join(stages), encoding="utf-8")
    table = {"participant_id": [f"p{at + 1:02}" for at in range(people)], "diagnosis": groups}
    pd.DataFrame(table).to_csv(folder / "participants.tsv", sep="\t", index=False)
    return folder


Measure = Callable[[np.random.Generator, float], dict[str, float]]


def _bouts(stages: list[str]) -> pd.DataFrame:
    starts = EPOCH * np.arange(len(stages), dtype=float)
    return as_bouts(starts, starts + EPOCH, [{"W": "wake", "R": "REM"}.get(each, each) for each in stages])


def _architecture(random: np.random.Generator, trait: float) -> dict[str, float]:
    return architecture.of_night(_bouts(hypnogram(random, 4, trait)))


def _signal(random: np.random.Generator, trait: float) -> Signal:
    values = trait**0.3 * sleep_eeg(random, ["N2"] * 4, min(3 * trait * random.uniform(0.8, 1.2), 15))
    return Signal(values[None], RATE, np.ones(len(values), bool))


def _power(random: np.random.Generator, trait: float) -> dict[str, float]:
    eeg = _signal(random, trait)
    spectrum = spectra.mean_spectrum(eeg, [eeg.usable])
    bands = {"delta": (1, 4), "theta": (4, 8), "sigma": (12, 16)}
    return {name: 10 * np.log10(spectra.band_power(spectrum, *edges)) for name, edges in bands.items()}


def _spindles(random: np.random.Generator, trait: float) -> dict[str, float]:
    eeg = _signal(random, trait)
    return {
        "density": waves.summary(waves.detect(eeg, eeg.usable, waves.SPINDLES), eeg, eeg.usable)["density"]
    }


@cache
def _twelve_people() -> Chosen[Night]:
    with tempfile.TemporaryDirectory() as scratch:
        for person, night in product(range(12), (1, 2)):
            file = Path(scratch, "ab"[person % 2], f"sub-{person}_task-sleep_ses-{night}_hypnogram.txt")
            file.parent.mkdir(exist_ok=True)
            file.write_text("\n".join(["W"] * 10 + ["N2"] * 10), encoding="utf-8")
        return choose(nissl.open(scratch), "sleep")


@cache
def _two_nights(number: int, measure: Measure) -> list[dict[str, float]]:
    """Both of a person's nights share a skewed trait."""
    random = np.random.default_rng(number)
    trait = random.lognormal(0, 0.5)
    return [measure(random, trait) for _ in range(2)]


def _two_nights_each(seed: int, measure: Measure) -> float | None:
    """Twelve people, in groups that mean nothing."""
    people, chosen = (
        drawn(seed, lambda number, _: _two_nights(number, measure), (6, 6), 100),
        _twelve_people(),
    )
    left = [iter(each) for each in people]
    rows = chosen.each(lambda each: pd.DataFrame([next(left[int(each.subject[4:])])]))
    outcomes = [Variable(name=name, kind="amount") for name in people[0][0]]
    return least_p(chosen.measured(rows, outcomes), target="folder")


PLANTED = {"nights": nights}
COVERS = {"nights": "sleep_architecture sleep_spectra sleep_waves"}
NULLS = {
    f"{recipe}: two nights of each person, who differ": partial(_two_nights_each, measure=measure)
    for recipe, measure in (
        ("sleep_architecture", _architecture),
        ("sleep_spectra", _power),
        ("sleep_waves", _spindles),
    )
}
