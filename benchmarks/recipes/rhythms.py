"""Ongoing EEG and MEG with known spectra, coupling and faults."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from nissl import stats
from nissl.arrays import Floats
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.eeg import spectra
from nissl.eeg.per_person import as_measured
from nissl.parameters import BANDS
from nissl.simulate import CHANNELS
from nissl.study.variables import Variable
from nissl.tables.table import Table

RATE = 128.0
_PERMUTATIONS = 199


def ongoing(
    random: np.random.Generator,
    seconds: float = 32,
    *,
    exponent: float = 1.5,
    peak: float = 10,
    alpha: float = 6,
    lag: float = 0,
    channels: int = len(CHANNELS),
) -> Floats:
    """Simulate 1/f noise in µV, and one rhythm whose phase is `lag` radians later in every second channel."""
    count = round(seconds * RATE)
    hertz = np.fft.rfftfreq(count, 1 / RATE)
    noise = np.fft.rfft(random.standard_normal((channels + 1, count)))
    background = noise[1:] * 40 * np.maximum(hertz, 0.5) ** (-exponent / 2)
    source = noise[0] * 6 * alpha * np.exp(-0.5 * ((hertz - peak) / 0.9) ** 2)
    gains = np.linspace(-1, 1, channels) * np.exp(-1j * lag * (np.arange(channels) % 2))
    return np.asarray(np.fft.irfft(background + gains[:, None] * source, count))


def as_raw(microvolts: Floats) -> mne.io.RawArray:
    info = mne.create_info(CHANNELS[: len(microvolts)], RATE, "eeg")
    return mne.io.RawArray(microvolts * 1e-6, info, verbose="error")


def _save(folder: Path, number: int, task: str, raw: mne.io.BaseRaw, kind: str = "eeg") -> None:
    file = folder / f"sub-{number:02}" / kind / f"sub-{number:02}_task-{task}_{kind}.fif"
    file.parent.mkdir(parents=True, exist_ok=True)
    raw.save(file, overwrite=True, verbose="error")


def _table(folder: Path, people: int) -> Path:
    rows = [
        f"sub-{at:02}\t{'patient' if at % 2 else 'control'}\t{50 + at * 7 % 23}"
        for at in range(1, people + 1)
    ]
    (folder / "participants.tsv").write_text("\n".join(["participant_id\tarm\tage", *rows]), encoding="utf-8")
    return folder


def two_groups(folder: Path) -> Path:
    """Simulate patients (exponent 1.0, peak at 8.5 Hz, no lag) and controls (1.5, 10.5 Hz, a lagged rhythm).

    sub-03 has a flat F3, a noisy C4, 50 Hz line noise, and jumps in two of its eight epochs.
    """
    random = np.random.default_rng(0)
    for number in range(1, 17):
        exponent, peak, lag = (1.0, 8.5, 0) if number % 2 else (1.5, 10.5, np.pi / 2)
        samples = ongoing(
            random, exponent=random.normal(exponent, 0.08), peak=random.normal(peak, 0.3), lag=lag
        )
        if number == 3:
            samples += random.normal(0, 8, (len(samples), 1)) * np.sin(
                2 * np.pi * 50 / RATE * np.arange(samples.shape[1])
            )
            samples[CHANNELS.index("F3")] = 0
            samples[CHANNELS.index("C4")] *= 12
            samples[0, [750, 2800]] += 900
        _save(folder, number, "rest", as_raw(samples))
    return _table(folder, 16)


def two_conditions(folder: Path, marked: bool = False) -> Path:
    """Simulate eight people whose alpha amplitude triples with closed eyes: in two files, or `marked` in one."""
    random = np.random.default_rng(1)
    for number in range(1, 9):
        gain, alpha = random.lognormal(0, 0.3), random.lognormal(np.log(4), 0.2)
        opened, closed = (gain * ongoing(random, 24, alpha=alpha * by, lag=1) for by in (1, 3))
        if marked:
            raw = as_raw(np.hstack([opened, closed]))
            _save(
                folder,
                number,
                "rest",
                raw.set_annotations(mne.Annotations([0, 24], 0, ["lids up", "lids down"])),
            )
        else:
            _save(folder, number, "eyesopen", as_raw(opened))
            _save(folder, number, "eyesclosed", as_raw(closed))
    return _table(folder, 8)


def meg_groups(folder: Path) -> Path:
    """Simulate patients with a third of the alpha amplitude, at eight magnetometers and eight gradiometers."""
    random = np.random.default_rng(2)
    info = mne.create_info([f"MEG{at:04}" for at in range(16)], RATE, ["mag", "grad"] * 8)
    for number in range(1, 13):
        samples = 20 * ongoing(random, 24, alpha=3 if number % 2 else 9, channels=16)
        _save(
            folder,
            number,
            "rest",
            mne.io.RawArray(samples * np.c_[[1e-15, 1e-13] * 8], info, verbose="error"),
            "meg",
        )
    return _table(folder, 12)


def _study(seed: int, paired: bool, measure: Callable[[Floats], Floats]) -> tuple[Floats, np.ndarray]:
    """Simulate people who differ and recordings that drift. One group's, or condition's, are longer."""
    random = np.random.default_rng([seed, 7])
    labels = np.zeros(8, np.int64) if paired else np.repeat([0, 1], [6, 8])
    rows = []
    for label in labels.tolist():
        exponent, peak, alpha = random.normal(1.4, 0.2), random.normal(10, 0.8), random.lognormal(1.5, 0.5)
        own = []
        for state in range(1 + paired):
            samples = ongoing(
                random,
                20 + 12 * (label + state),
                exponent=exponent,
                peak=peak,
                alpha=alpha,
                lag=0.5,
                channels=4,
            )
            drift = np.exp(random.normal(0, 0.2) * np.linspace(-1, 1, samples.shape[1]))
            own.append(measure(samples * drift))
        rows.append(own)
    return np.swapaxes(rows, 0, 1), labels


def _spectrum(samples: Floats) -> Floats:
    raw = as_raw(samples)
    return spectra.resting_spectrum(raw, raw.ch_names, 45).power


def _shares(samples: Floats) -> Floats:
    power, hertz = _spectrum(samples), spectra.frequencies(45)
    bands = np.array([power[:, (hertz >= low) & (hertz < high)].sum(axis=1) for low, high in BANDS.values()])
    return np.asarray(bands / bands.sum(axis=0))


def _fitted(samples: Floats) -> Floats:
    from nissl.eeg.rhythms.aperiodic import fit_spectrum

    fit = fit_spectrum(spectra.frequencies(45)[4:81], _spectrum(samples).mean(axis=0)[4:81])
    return np.array([fit.exponent, fit.offset, *fit.peak(6, 14)])


def engine_p(values: Floats, labels: np.ndarray) -> float | None:
    """Return the p that leads the answer for `values`: conditions by people by outcomes."""
    people = Table("people", pd.DataFrame({"arm": [f"arm {label}" for label in labels]}))
    outcomes = [Variable(name=f"outcome {at}", kind="amount") for at in range(values.shape[2])]
    measured = as_measured(people, ["first", "second"][: len(values)], outcomes, values)
    asked = DesignParameters(target=measured.condition or "arm", permutations=_PERMUTATIONS)
    return analysing.results_of(measured, analysing.prepare(measured, asked), asked)[0].estimates[0].p


def classifier_null(seed: int) -> float | None:
    values, labels = _study(seed, False, _shares)
    null = stats.shuffled_null(len(labels), _PERMUTATIONS, seed)
    return stats.decode(np.log(values[0]), labels, null=null).p


def power_null(seed: int, paired: bool) -> float | None:
    values, labels = _study(seed, paired, _shares)
    return engine_p(values.mean(axis=3), labels)


def fit_null(seed: int, paired: bool) -> float | None:
    return engine_p(*_study(seed, paired, _fitted))


def links_null(seed: int, paired: bool) -> float | None:
    from nissl.eeg.rhythms.connectivity import coupling

    def links(samples: Floats) -> Floats:
        epochs = np.split(samples, samples.shape[1] // round(4 * RATE), axis=1)
        first, second = np.triu_indices(len(samples), 1)
        return coupling(epochs, RATE, list(BANDS.values()), "wpli")[:, first, second]

    values, labels = _study(seed, paired, links)
    return engine_p(values.mean(axis=3), labels)


PLANTED = {
    "eeg_groups": two_groups,
    "eeg_conditions": two_conditions,
    "eeg_marked_conditions": partial(two_conditions, marked=True),
    "meg_groups": meg_groups,
}
_DESIGNS = {
    False: "drift, groups of unequal size and length",
    True: "drift, paired conditions of unequal length",
}
NULLS: dict[str, Callable[[int], float | None]] = {
    f"classify_subjects: {_DESIGNS[False]}": classifier_null
} | {
    f"{recipe}: {design}": partial(null, paired=paired)
    for recipe, null in {
        "band_power": power_null,
        "aperiodic_peaks": fit_null,
        "eeg_connectivity": links_null,
    }.items()
    for paired, design in _DESIGNS.items()
}
