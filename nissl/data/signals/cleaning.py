"""Which channels, stretches and epochs of a resting recording can be used."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal

from nissl.data.channels import site
from nissl.data.stretches import complement
from nissl.errors import InputError
from nissl.phrases import listed

MIN_EPOCHS = 2
_FEWEST_TO_AVERAGE = 8
# Artefacts are judged against the recording itself, so a wrong unit in the header cannot reject it all.
ARTEFACT_RATIO = 5
_FLAT_RATIO = 1e-3
_VALUES_AT_ONCE = 2**19

Samples = NDArray[np.floating[Any]]


def good_channels(raw: mne.io.BaseRaw, channels: Sequence[str], samples: Samples) -> NDArray[np.bool_]:
    """Those that are neither flat, nor mostly missing, nor marked bad. `samples` has a row for each."""
    present, spread, peak = np.array([_measure(row) for row in samples]).T
    good = (present > 0.5) & (spread > _FLAT_RATIO * np.median(spread)) & (spread > 1e-9 * peak.max())
    good &= ~np.isin(channels, raw.info["bads"])
    if good.sum() < len(channels) / 2:
        raise InputError("most channels are flat or marked bad")
    return np.asarray(good)


def in_average(channels: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the channels that an average reference is taken over and applied to: none, if they are too few.

    They are the electrodes on the head that share one reference, which a bipolar pair does not.

    >>> in_average(["Fz", "Cz", "Pz", "Oz", "C3", "C4", "P3", "P4", "A2-A1", "Leg"]).tolist()[-3:]
    [True, False, False]
    """
    pairs = [_electrode_and_reference(name) for name in channels]
    usual = Counter(reference for _, reference in pairs).most_common(1)
    pool = np.array([reference == usual[0][0] for _, reference in pairs], dtype=bool)
    if sum(bool(site(electrode)) for electrode, _ in pairs) > len(pairs) / 2:
        # Beside standard sites, mastoids and extra electrodes are named in the same way, and other sensors are not.
        pool &= [bool(re.fullmatch(r"[a-z]{1,3}(z|\d+)h?'?", electrode, re.I)) for electrode, _ in pairs]
    return pool if pool.sum() >= _FEWEST_TO_AVERAGE else np.zeros_like(pool)


def _electrode_and_reference(name: str) -> tuple[str, str]:
    first, _, second = (part.strip() for part in name.partition("-"))
    # The hyphen of "Ch-1" or "1-A1" joins no two electrodes.
    return (name, "") if second.isdigit() or first.isdigit() else (first, second.casefold())


def can_average(channels: Sequence[str]) -> bool:
    return bool(in_average(channels).any())


def subtract_average(samples: Samples, pool: NDArray[np.bool_]) -> None:
    """Take the mean of the rows in `pool` off those rows, in place."""
    if pool.any():
        rows = bool(pool.all()) or np.expand_dims(pool, tuple(range(1, samples.ndim)))
        np.subtract(samples, samples.mean(axis=0, where=rows), out=samples, where=rows)


def median_row(rows: Samples) -> NDArray[np.float64]:
    """Return the median of finite rows. For so few, sorting is several times quicker than NumPy's selection."""
    ordered = np.sort(rows.T)
    return np.asarray((ordered[:, (len(rows) - 1) // 2] + ordered[:, len(rows) // 2]) / 2)


def describe_reference(channels: Sequence[str], average: bool) -> str:
    """Say which reference these channels get, when the `average` is wanted or not."""
    pool = in_average(channels)
    if not average:
        return "The reference is as recorded."
    if not pool.any():
        return (
            f"The reference is as recorded: an average needs {_FEWEST_TO_AVERAGE} scalp channels "
            "that are not bipolar."
        )
    if pool.all():
        return "The reference is the average of all channels."
    return (
        f"The reference is the average of {pool.sum()} scalp channels. Bipolar or not on the scalp, and so left "
        f"as recorded: {listed(np.compress(~pool, channels).tolist())}."
    )


def gaps_in(raw: mne.io.BaseRaw) -> Samples:
    """Return the start and stop, in samples, of each cut and each stretch that is marked bad."""
    rate = raw.info["sfreq"]
    breaks = [
        (
            (each["onset"] - raw.first_time) * rate,
            each["duration"] * rate * (each["description"] != "boundary"),
        )
        for each in raw.annotations
        if each["description"].casefold().startswith(("bad", "edge", "boundary", "new segment"))
    ]
    return np.reshape([(at, at + max(length, 1)) for at, length in breaks if at + length > 0], (-1, 2))


def filter_in_place(sections: Samples, samples: Samples, padding: int, mirror: str = "even") -> None:
    """Filter each row forwards and backwards, with `padding` samples mirrored. Only a few are copied at a time."""
    for rows in np.array_split(samples, min(len(samples), 1 + samples.size // _VALUES_AT_ONCE)):
        rows[:] = signal.sosfiltfilt(sections, rows, padtype=mirror, padlen=padding)


def unbroken(raw: mne.io.BaseRaw, samples: Samples, epoch: int) -> list[slice]:
    """The stretches of `epoch` samples or more: no filter or epoch may reach across a cut or a missing sample."""
    rate, missing = raw.info["sfreq"], np.flatnonzero(~np.isfinite(samples).all(axis=0))
    between = [
        (int(np.ceil(max(first, 0))), int(min(max(last, 0), samples.shape[1])))
        for first, last in complement(np.vstack([gaps_in(raw), np.c_[missing, missing + 1]]))
    ]
    if sum(max(last - first, 0) // epoch for first, last in between) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * epoch / rate:.0f} s of unbroken signal")
    return [slice(first, last) for first, last in between if last - first >= epoch]


def free_of_artefacts(swing: Samples, seconds: float, ratio: float = ARTEFACT_RATIO) -> NDArray[np.intp]:
    """The epochs to keep, from their peak-to-peak amplitudes: epochs by channels."""
    typical = np.median(swing, axis=0)
    clean = np.flatnonzero(((swing < ratio * typical) & (swing > _FLAT_RATIO * typical)).all(axis=1))
    if len(clean) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * seconds:g} s free of artefacts")
    return clean


def rejection_rule(channels: str) -> str:
    """Return what `free_of_artefacts` did, for the methods. `channels` says which were looked at."""
    return (
        f"An epoch was rejected if its peak-to-peak amplitude in {channels} reached {ARTEFACT_RATIO} times that "
        f"channel's median over the recording's epochs, or fell below {_FLAT_RATIO:g} times it."
    )


def _measure(row: Samples) -> tuple[float, float, float]:
    """The share of samples that are there, their standard deviation, and their peak."""
    finite = np.isfinite(row)
    values = row if finite.all() else row[finite]
    if not len(values):
        return 0, 0, 0
    return len(values) / len(row), float(values.std()), float(max(values.max(), -values.min()))
