"""Which channels, stretches and epochs of a resting recording can be used."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray

from nissl.data.stretches import complement
from nissl.errors import InputError

MIN_EPOCHS = 2
# Artefacts are judged against the recording itself, so a wrong unit in the header cannot reject it all.
_ARTEFACT_RATIO = 5
_FLAT_RATIO = 1e-3

Samples = NDArray[np.floating[Any]]


def good_channels(raw: mne.io.BaseRaw, channels: Sequence[str], samples: Samples) -> NDArray[np.bool_]:
    """Those that are neither flat, nor mostly missing, nor marked bad. `samples` has a row for each."""
    present, spread, peak = np.array([_measure(row) for row in samples]).T
    good = (present > 0.5) & (spread > _FLAT_RATIO * np.median(spread)) & (spread > 1e-9 * peak.max())
    good &= ~np.isin(channels, raw.info["bads"])
    if good.sum() < len(channels) / 2:
        raise InputError("most channels are flat or marked bad")
    return np.asarray(good)


def can_average(channels: Sequence[str]) -> bool:
    """An average reference needs enough electrodes, and means nothing for bipolar pairs."""
    return len(channels) >= 8 and not any("-" in name for name in channels)


def unbroken(raw: mne.io.BaseRaw, samples: Samples, epoch: int) -> list[slice]:
    """The stretches of `epoch` samples or more: no filter or epoch may reach across a cut or a missing sample."""
    rate = raw.info["sfreq"]
    breaks = [
        (
            (each["onset"] - raw.first_time) * rate,
            each["duration"] * rate * (each["description"] != "boundary"),
        )
        for each in raw.annotations
        if each["description"].casefold().startswith(("bad", "edge", "boundary", "new segment"))
    ]
    missing = np.flatnonzero(~np.isfinite(samples).all(axis=0))
    cuts = [(onset, onset + max(length, 1)) for onset, length in breaks if onset + length > 0]
    between = [
        (int(np.ceil(max(first, 0))), int(min(max(last, 0), samples.shape[1])))
        for first, last in complement(np.vstack([np.reshape(cuts, (-1, 2)), np.c_[missing, missing + 1]]))
    ]
    if sum(max(last - first, 0) // epoch for first, last in between) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * epoch / rate:.0f} s of unbroken signal")
    return [slice(first, last) for first, last in between if last - first >= epoch]


def free_of_artefacts(swing: Samples, seconds: float) -> NDArray[np.intp]:
    """The epochs to keep, from their peak-to-peak amplitudes: epochs by channels."""
    typical = np.median(swing, axis=0)
    clean = np.flatnonzero(
        ((swing < _ARTEFACT_RATIO * typical) & (swing > _FLAT_RATIO * typical)).all(axis=1)
    )
    if len(clean) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * seconds:g} s free of artefacts")
    return clean


def _measure(row: Samples) -> tuple[float, float, float]:
    """The share of samples that are there, their standard deviation, and their peak."""
    finite = np.isfinite(row)
    values = row if finite.all() else row[finite]
    if not len(values):
        return 0, 0, 0
    return len(values) / len(row), float(values.std()), float(max(values.max(), -values.min()))
