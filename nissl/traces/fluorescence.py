"""From raw fluorescence to ΔF/F, and from that to events."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import ndimage, signal, stats

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.traces.activity import DFF, Activity

Scale = Literal["raw", "z-scored", "normalised"]
BASELINE_SECONDS, BASELINE_FRAMES, NEUROPIL = 60.0, 300, 0.7
_PERCENTILE = 20
# ΔF/F rests near 0 and a ratio near 1, even in per cent rarely above this; a camera's counts lie far higher.
_LOWEST_RAW = 5
_MOST_JUDGED, _BATCH = 200, 32


class Events(NamedTuple):
    """`found` has a table for each threshold. `dips` counts the downward deflections that pass the first."""

    found: list[pd.DataFrame]
    dips: int
    noise: Floats


def scale_of(values: Floats) -> Scale:
    values = values[:, :: -(-values.shape[1] // _MOST_JUDGED)]
    if np.median(np.abs(values.mean(axis=0))) < 0.1 and np.median(np.abs(values.std(axis=0) - 1)) < 0.1:
        return "z-scored"
    low, middle, high = np.percentile(values, [10, 50, 99], axis=0)
    # Volts and shares of a sensor's range are small, yet rest far above zero for their noise and their peaks.
    # ΔF/F against a trace's minimum rests above zero too, but by only a few times its noise.
    lifted = (low > 12 * (middle - low)) & (low > 0.1 * (high - low))
    is_ratio = np.median(np.abs(middle - 1)) < 0.2
    return "raw" if np.median(low) > _LOWEST_RAW or (lifted.mean() > 0.5 and not is_ratio) else "normalised"


def normalised(
    activity: Activity, raw: bool | None = None, window: float = BASELINE_SECONDS, neuropil: float = NEUROPIL
) -> Activity:
    """Return ΔF/F of raw traces; any others stay as they are. `raw` overrules what the values suggest."""
    scale = scale_of(activity.values)
    if activity.raw is not None and scale != "z-scored":
        scale = "raw" if activity.raw else "normalised"
    if not (scale == "raw" if raw is None else raw):
        looks = f"look {scale} already" if raw is None else "were declared normalised"
        output.note(f"The traces {looks}, so they are used as stored.")
        output.method(
            "preprocessing", f"Traces that {looks.replace('look ', 'looked ')} were used as stored."
        )
        return activity
    values, cleaned = activity.values, ""
    if activity.neuropil is not None and neuropil:
        # Taking out its level as well could push a dim cell's baseline through zero.
        values = values - neuropil * (activity.neuropil - np.median(activity.neuropil, axis=0))
        cleaned = f", after subtracting {neuropil:g} times the neuropil's fluctuations"
        output.method(
            "preprocessing",
            f"From each raw trace, {neuropil:g} times its neuropil's deviation from that neuropil's median "
            "was subtracted.",
            cites=["chen2013"],
        )
    rest = baseline(values, round(window * activity.rate) if activity.rate else BASELINE_FRAMES)
    kept = np.flatnonzero(rest.min(axis=0) > 0)
    if 2 * len(kept) < len(activity.names):
        raise InputError(
            "Most baselines reach zero, so ΔF/F is undefined. Are the traces normalised already?"
        )
    lost = np.delete(np.array(activity.names, object), kept)
    output.record_exclusions(
        [Exclusion.of(lost, "trace", "baseline at or below zero").within(activity.recording)]
    )
    span = f"{window:g} s" if activity.rate else f"{BASELINE_FRAMES} frames"
    output.note(f"Raw traces became ΔF/F against a running {_PERCENTILE}th percentile of {span}{cleaned}.")
    output.method(
        "preprocessing",
        f"Raw fluorescence F became ΔF/F, as F over F0 minus 1. F0 was the {_PERCENTILE}th percentile in "
        f"centred windows of {span}, taken every quarter of a window and interpolated linearly.",
    )
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.divide(values, rest, out=rest)
    ratio -= 1
    return replace(
        activity,
        values=ratio[:, kept] if len(lost) else ratio,
        names=[activity.names[at] for at in kept],
        cells=activity.cells.iloc[kept],
        neuropil=None,
        raw=False,
        unit=DFF,
    )


def baseline(values: Floats, window: int) -> Floats:
    """Return a running low percentile, taken every quarter of a window and joined by straight lines."""
    half = max(window // 2, 5)
    centres = np.unique(np.r_[0 : len(values) : half // 2, len(values) - 1])
    rest, frames = np.empty(values.shape, np.result_type(values, np.float32), "F"), np.arange(len(values))
    for first, rows in _batches(values):
        lows = [_percentile(rows[:, max(0, at - half) : at + half], _PERCENTILE) for at in centres]
        for trace, low in enumerate(np.transpose(lows), first):
            rest[:, trace] = np.interp(frames, centres, low)
    return rest


def noise_of(values: Floats) -> Floats:
    """Return the standard deviation of frame-to-frame noise, which transients hardly affect."""
    found = []
    for _, rows in _batches(values):
        steps = np.diff(rows)
        robust = _percentile(np.abs(steps - _percentile(steps, 50)[:, None]), 50) / stats.norm.ppf(0.75)
        found.append(np.where(robust > 0, robust, steps.std(axis=1)))
    return np.asarray(np.concatenate(found) / np.sqrt(2), float)


def _batches(values: Floats) -> Iterator[tuple[int, Floats]]:
    """Yield a few traces at a time as rows, which the processor's cache holds, with the place of the first."""
    for first in range(0, values.shape[1], _BATCH):
        yield first, np.ascontiguousarray(values[:, first : first + _BATCH].T)


def _percentile(rows: Floats, percent: float) -> Floats:
    """Return NumPy's percentile of each row. Partitioning at one place is vectorised, and at its two is not."""
    below, part = divmod((rows.shape[1] - 1) * percent / 100, 1)
    split = np.partition(rows, int(below), axis=1)
    low = split[:, int(below)]
    return np.asarray(low + part * (split[:, int(below) + 1 :].min(axis=1) - low) if part else low)


def find_events(values: Floats, threshold: float, *others: float) -> Events:
    """Return peaks that stand `threshold` times the noise above both the median and their surroundings.

    Those of `others` thresholds follow, at hardly any cost.
    """
    output.method(
        "measure",
        "Events were peaks of each trace, less its median and smoothed by a Gaussian with an SD of one "
        f"frame, whose height and prominence both reached {threshold:g} times the noise. The noise was the "
        "median absolute deviation of the unsmoothed trace's steps from frame to frame, scaled to an SD and "
        "divided by √2.",
        software=["scipy"],
    )
    output.method(
        "measure",
        "Downward deflections that passed the same rule were counted as an estimate of false events.",
        cites=["dombeck2007"],
    )
    smoothed = (
        each
        for _, own in _batches(values)
        for each in ndimage.gaussian_filter1d(own - _percentile(own, 50)[:, None], 1)
    )
    rows, thresholds, noises, dips = [], (threshold, *others), noise_of(values), 0
    for trace, (smooth, noise) in enumerate(zip(smoothed, noises, strict=True)):
        least = min(thresholds) * noise
        peaks, about = signal.find_peaks(smooth, height=least, prominence=least, width=0)
        heights, strength = about["peak_heights"], np.minimum(about["peak_heights"], about["prominences"])
        rows.append(
            np.column_stack([np.full(len(peaks), trace), peaks, heights, about["widths"], strength / noise])
        )
        # Calcium only rises, so dips that pass the same rule show what noise and motion contribute.
        if -smooth.min() >= (depth := threshold * noise):
            dips += len(signal.find_peaks(-smooth, height=depth, prominence=depth)[0])
    found = np.vstack(rows)
    events = pd.DataFrame(found[:, :-1], columns=["trace", "frame", "amplitude", "frames_wide"])
    tables = [events[found[:, -1] >= each].astype({"trace": int, "frame": int}) for each in thresholds]
    return Events(tables, dips, noises)
