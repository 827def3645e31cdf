"""Power spectra within a stage."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal

from nissl.arrays import Floats
from nissl.data.remembering import remembered
from nissl.data.signals.cleaning import ARTEFACT_RATIO
from nissl.sleep.signals import Signal, Source

WINDOW_SECONDS, FEWEST_WINDOWS = 4, 5
FREQUENCIES = np.arange(0, 45 * WINDOW_SECONDS + 1) / WINDOW_SECONDS


def mean_spectrum(eeg: Signal, stages: Sequence[NDArray[np.bool_]]) -> Floats:
    """Return the mean over the samples of these stages in µV²/Hz, or NaN if too little of them is clean.

    Artefacts are judged within each stage, where slow waves are not taken for them.
    """
    sums, counts = zip(*(_summed(eeg, each) for each in stages), strict=True)
    return np.asarray(np.sum(sums, axis=0) / (sum(counts) if sum(counts) >= FEWEST_WINDOWS else np.nan))


@remembered
def of_night(source: Source, bouts: pd.DataFrame, parts: Mapping[str, Sequence[str]]) -> dict[str, Floats]:
    """Return the mean spectrum of each part, which is made of stages."""
    eeg = source.read()
    return {
        part: mean_spectrum(eeg, [eeg.during(bouts, [each]) for each in dict.fromkeys(own)])
        for part, own in parts.items()
    }


def _summed(eeg: Signal, inside: NDArray[np.bool_]) -> tuple[Floats, int]:
    """Return the sum of the spectra in µV²/Hz of all clean windows that lie wholly `inside`, and their number."""
    length = round(WINDOW_SECONDS * eeg.rate)
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2)
    starts = [at for first, last in edges for at in range(first, last - length + 1, length)]
    if not starts:
        return np.zeros(len(FREQUENCIES)), 0
    windows = np.lib.stride_tricks.sliding_window_view(eeg.values, length, axis=1)[:, starts]
    swings = np.ptp(windows, axis=2)
    is_clean = (swings < ARTEFACT_RATIO * np.median(swings, axis=1, keepdims=True)).all(axis=0)
    hertz, power = signal.periodogram(windows[:, is_clean], eeg.rate, "hann")
    return np.interp(FREQUENCIES, hertz, power.mean(axis=0).sum(axis=0)), int(is_clean.sum())


def band_power(spectrum: Floats, low: float, high: float) -> float:
    """Return the power in µV² from `low` up to `high`.

    >>> band_power(np.ones(len(FREQUENCIES)), 12, 16)
    4.0
    """
    return float(spectrum[(low <= FREQUENCIES) & (high > FREQUENCIES)].sum() / WINDOW_SECONDS)
