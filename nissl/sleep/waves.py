"""Spindles and slow waves, found by YASA with its defaults."""

import warnings
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.remembering import remembered
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.sleep.signals import Signal, Source

SPINDLES, SLOW_WAVES = "spindles", "slow waves"
_COLUMNS = ["start", "peak", "duration", "frequency", "amplitude", "row"]
_IN_YASA = {
    SPINDLES: ["Start", "Peak", "Duration", "Frequency", "Amplitude", "IdxChannel"],
    SLOW_WAVES: ["Start", "NegPeak", "Duration", "Frequency", "PTP", "IdxChannel"],
}
LAGS = np.linspace(-1.2, 1.2, 241)


class Waves(NamedTuple):
    """One kind of wave in one night: a row for each, their mean at LAGS, and each part's minutes and summary."""

    events: pd.DataFrame
    shape: Floats
    minutes: dict[str, float]
    summaries: dict[str, dict[str, float]]


@remembered
def of_night(
    source: Source,
    bouts: pd.DataFrame,
    parts: Mapping[str, Sequence[str]],
    searched: list[str],
    kinds: list[str],
) -> dict[str, Waves]:
    """Return each kind of wave in the parts, with thresholds from all of the `searched` stages."""
    eeg, every = source.read(), {}
    inside = {part: eeg.during(bouts, own) for part, own in parts.items()}
    if not any(each.any() for each in inside.values()):
        raise InputError(f"It has no usable EEG in {listed(parts, 'or')}.")
    for kind in kinds:
        found = detect(eeg, eeg.during(bouts, searched), kind)
        kept = pd.concat([found[own[found["at"]]].assign(stage=part) for part, own in inside.items()])
        every[kind] = Waves(
            kept.assign(channel=np.array(source.channels)[kept["row"]]),
            mean_wave(kept, eeg, LAGS),
            {part: own.sum() / eeg.rate / 60 for part, own in inside.items()},
            {part: summary(found, eeg, own) for part, own in inside.items()},
        )
    return every


@remembered
def detect(eeg: Signal, inside: NDArray[np.bool_], wave: str) -> pd.DataFrame:
    """Return a row for each wave `inside`. `row` is its channel, and `at` the sample that decides its stage."""
    import yasa

    find, found = yasa.spindles_detect if wave == SPINDLES else yasa.sw_detect, None
    if inside.any():
        with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
            found = find(eeg.values, eeg.rate, hypno=np.where(inside, 2, 0), include=2, verbose="critical")
    rows = found.summary()[_IN_YASA[wave]].to_numpy(float) if found else np.empty((0, len(_COLUMNS)))
    table = pd.DataFrame(rows, columns=_COLUMNS).astype({"row": int})
    return table.assign(at=np.rint(table["start" if wave == SPINDLES else "peak"] * eeg.rate).astype(int))


def summary(found: pd.DataFrame, eeg: Signal, inside: NDArray[np.bool_]) -> dict[str, float]:
    """Return the count for a channel, the count a minute, and the means of the waves `inside`."""
    own, minutes = found[inside[found["at"]]], inside.sum() / eeg.rate / 60
    count = len(own) / len(eeg.values) if minutes else np.nan
    means = {name: float(own[name].mean()) for name in ("frequency", "amplitude", "duration")}
    return {"density": count / minutes if minutes else np.nan, "count": count, **means}


def mean_wave(found: pd.DataFrame, eeg: Signal, lags: Floats) -> Floats:
    """Return the mean of the signal around the waves' peaks."""
    if found.empty:
        return np.full(len(lags), np.nan)
    times = np.arange(eeg.values.shape[1]) / eeg.rate
    around = [
        np.interp(own["peak"].to_numpy()[:, None] + lags, times, eeg.values[row])
        for row, own in found.groupby("row")
    ]
    wave = np.vstack(around).mean(axis=0)
    return np.asarray(wave - wave.mean())
