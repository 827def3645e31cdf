"""The cleaning that every analysis of EEG starts with: bad channels, then the eyes, then the reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray

from nissl.arrays import Floats, Rows
from nissl.data.signals import cleaning
from nissl.data.signals.artefacts.eyes import EyeSource, find_eyes
from nissl.data.signals.artefacts.noisy import noisy_channels
from nissl.errors import InputError

_BEFORE_BLINK_SECONDS, _AFTER_BLINK_SECONDS = 0.3, 0.4
BRIDGING_RULE = (
    f"the signal from {_BEFORE_BLINK_SECONDS} s before to {_AFTER_BLINK_SECONDS} s after each peak was replaced by a "
    "straight line before filtering, and no epoch that touched it was used"
)


@dataclass(frozen=True)
class Cleaned:
    """What `clean` found. `bad` gives each bad channel's fault, and `blinks` the samples at which the eyes moved.

    `spoiled` marks the samples around the blinks that could not be subtracted. Nothing may be measured there.
    """

    good: NDArray[np.bool_]
    bad: dict[str, str]
    stretches: list[slice]
    blinks: Rows
    subtracted_blinks: int
    spoiled: NDArray[np.bool_]
    eye_traces: list[str]
    """Where the eyes were watched, in words."""


def clean(
    raw: mne.io.BaseRaw,
    channels: Sequence[str],
    samples: Floats,
    shortest: int,
    *,
    average: bool,
    artefacts: bool = True,
    events: Sequence[Rows] = (),
) -> Cleaned:
    """Clean `samples`, the `channels` of `raw` (EEG in µV), in place, and return what was found.

    Stretches of fewer than `shortest` samples are not used. Without `artefacts`, noisy channels and blinks stay.
    `events` holds the samples at which each kind of event occurs, if responses to them are to be measured.
    """
    rate, kind = float(raw.info["sfreq"]), raw.get_channel_types(list(channels))[0]
    names = np.array(channels)
    good = cleaning.good_channels(raw, channels, samples)
    bad = {name: "marked bad" if name in raw.info["bads"] else "flat" for name in names[~good].tolist()}
    stretches = cleaning.unbroken(raw, samples if good.all() else samples[good], shortest)
    pool = cleaning.in_average(channels) & (kind not in ("mag", "grad"))
    # Intracranial contacts differ manifold by right.
    if artefacts and kind in ("eeg", "mag", "grad"):
        noisy = noisy_channels(samples, np.flatnonzero(good), rate, stretches, pool)
        bad |= dict.fromkeys(names[noisy].tolist(), "noisy")
        good[noisy] = False
        if good.sum() < len(good) / 2:
            raise InputError("most channels are noisy, flat or marked bad")

    blinks, subtracted = np.zeros(0, np.int64), 0
    traces: list[str] = []
    spoiled = np.zeros(samples.shape[1], bool)
    if artefacts and kind == "eeg":
        eog = _eog(raw, stretches)
        watched = samples if good.all() and not eog else np.vstack([samples[good], *eog])
        eyes = find_eyes(watched, names[good].tolist(), rate, stretches, events)
        blinks, traces = eyes.peaks, eyes.traces
        for source in eyes.sources:
            _subtract(watched, source, rate, stretches)
        if eyes.sources:
            samples[good], subtracted = watched[: good.sum()], len(blinks)
        else:
            spoiled = _bridge(samples, blinks, rate, stretches)
    if average:
        cleaning.subtract_average(samples, pool & good)
    return Cleaned(good, bad, stretches, blinks, subtracted, spoiled, traces)


def _eog(raw: mne.io.BaseRaw, stretches: Sequence[slice]) -> list[Floats]:
    """Return the EOG channels that hold a signal throughout, in µV."""
    rows = [raw.get_data(picks=[at])[0] * 1e6 for at in mne.pick_types(raw.info, eog=True)]
    return [row for row in rows if all(np.ptp(row[each]) > 0 for each in stretches)]


def _subtract(samples: Floats, source: EyeSource, rate: float, stretches: Sequence[slice]) -> None:
    course = source.weights @ samples
    if source.is_rare:
        without = course[None].copy()
        _bridge(without, source.peaks, rate, stretches)
        course -= without[0]
    for row, share in zip(samples, source.pattern, strict=True):
        row -= share * course


def _bridge(samples: Floats, blinks: Rows, rate: float, stretches: Sequence[slice]) -> NDArray[np.bool_]:
    """Draw a straight line across each blink, so that no filter smears it, and return which samples those are."""
    spoiled = np.zeros(samples.shape[1], bool)
    for peak in blinks:
        first = max(0, peak - round(_BEFORE_BLINK_SECONDS * rate))
        spoiled[first : peak + round(_AFTER_BLINK_SECONDS * rate)] = True
    for stretch in stretches:
        inside = spoiled[stretch]
        if inside.any() and not inside.all():
            lost, kept = np.flatnonzero(inside), np.flatnonzero(~inside)
            for row in samples[:, stretch]:
                row[lost] = np.interp(lost, kept, row[kept])
    return spoiled
