"""Putting spike times as stored on the trials' clock, and finding where that clock is unsound."""

from itertools import compress

import numpy as np

from nissl.arrays import Floats
from nissl.data.sessions.spikes import Spikes
from nissl.data.stretches import complement, merged
from nissl.errors import InputError
from nissl.tables.table import Table

# A population that should have fired this many spikes and fired none was not being recorded.
_SILENT_SPIKES = 20
# One unit may fall silent for minutes; this many at once, for this long, is a break in the recording.
_POPULATION, _DROPOUT_SECONDS = 5, 10.0
_AT_ONCE = 50_000


def build_spikes(
    units: Table, stored: list[Floats], observed: list[Floats] | None, invalid: Floats, trials: Floats
) -> Spikes:
    """Put spike times as stored on the trials' clock, sort them, and find where they are unsound.

    `trials` has a (start, stop) row per trial; stops may be NaN.
    """
    stored = [times if np.isfinite(times).all() else times[np.isfinite(times)] for times in stored]
    is_mixed = [bool((times[1:] < times[:-1]).any()) for times in stored]
    mixed, pooled = list(compress(stored, is_mixed)), np.concatenate([np.empty(0), *stored])
    pooled.sort()
    starts = np.unique(trials[np.isfinite(trials[:, 0]), 0])
    notes, faults = [], {"a stretch that the file marks invalid": merged(invalid)}
    if _in_milliseconds(stored, mixed, pooled, starts):
        stored, pooled = [times / 1000 for times in stored], pooled / 1000
        mixed = list(compress(stored, is_mixed))
        if observed and max(each.max(initial=0) for each in observed) > 100 * starts[-1]:
            observed = [each / 1000 for each in observed]
        notes.append("Spike times were read as milliseconds: only then do they match the trials.")
    if mixed:
        notes.append(
            f"Spike times of {len(mixed)} of {len(stored)} units were out of order, and were sorted."
        )
    if len(pooled) > 1 and pooled[-1] > pooled[0]:
        silence = _SILENT_SPIKES * (pooled[-1] - pooled[0]) / len(pooled)
        if observed is None:
            faults |= _unrecorded(pooled, silence, len(stored), trials)
        if len(doubled := _doubled(mixed, pooled, starts)):
            faults["a seam in the spike clock"] = merged(np.vstack([doubled, _silences(pooled, silence)]))
            notes.append(
                "The spike clock is stitched from pieces; time where they overlap or part is not used."
            )
    unobserved = [complement(each) for each in observed] if observed else [np.empty((0, 2))] * len(stored)
    ordered = [np.sort(times) if needs else times for times, needs in zip(stored, is_mixed, strict=True)]
    return Spikes(units, ordered, unobserved, faults, notes)


def _silences(pooled: Floats, longer_than: float) -> Floats:
    gaps = (np.diff(pooled[at : at + _AT_ONCE + 1]) > longer_than for at in range(0, len(pooled), _AT_ONCE))
    before = np.flatnonzero(np.concatenate(list(gaps)))
    return np.column_stack([np.nextafter(pooled[before], np.inf), pooled[before + 1]])


def _unrecorded(pooled: Floats, silence: float, units: int, trials: Floats) -> dict[str, Floats]:
    """Return the silences that must be breaks in the recording, for a file that does not list them."""
    margin = max(silence, 1.0)
    faults = {"time before or after the recording": complement([pooled[0] - margin, pooled[-1] + margin])}
    between = complement(trials)[1:-1]
    held = np.diff(np.searchsorted(pooled, between + np.array([1e-6, -1e-6]))).sum()
    if np.isfinite(trials).all() and np.diff(between).sum() > 5 * silence and held <= 0:
        faults["time between trials, where the file holds no spikes"] = complement(trials)
    elif units >= _POPULATION:
        faults["a long stretch in which no unit fired"] = _silences(
            pooled, max(5 * silence, _DROPOUT_SECONDS)
        )
    return faults


def _in_milliseconds(stored: list[Floats], mixed: list[Floats], pooled: Floats, starts: Floats) -> bool:
    """Compare the span of the spikes with that of the trials; refuse where no reading fits."""
    if len(starts) < 2 or len(pooled) < 10:
        return False
    first, last, spacing = starts[0], starts[-1], np.median(np.diff(starts))
    low, high = pooled[0], pooled[-1]

    def share_in_trials(scale: float) -> float:
        return float(
            np.mean((pooled >= scale * (first - spacing)) & (pooled <= scale * (last + 2 * spacing)))
        )

    def spans_trials(scale: float) -> bool:
        long_enough = (high - low) / scale >= min(3 * spacing, 0.75 * (last - first))
        return bool(long_enough and high / scale >= first and low / scale <= last + 2 * spacing)

    # A short task in a long recording also holds few of the spikes, but there units fire at a usual rate.
    sparse = np.median([len(times) for times in stored if len(times)]) < 0.2 * (high - low)
    stretched = sparse and share_in_trials(1) < 0.01
    if not any(_restarts(times, len(starts)) for times in mixed):
        if stretched and share_in_trials(1000) > 0.25 and spans_trials(1000):
            return True
        if not stretched and spans_trials(1):
            return False
    raise InputError(
        f"The spikes run from {low:g} to {high:g} but the trials from {first:g} to {last:g} s. Are spike times "
        "relative to each trial, in samples, or on another clock? They must be seconds on the trials' clock."
    )


def _restarts(times: Floats, trials: int) -> bool:
    """Tell whether the times climb and fall back to the beginning about once a trial."""
    steps = np.diff(times)
    if len(steps) < 10 * trials or np.mean(steps < 0) > 0.2:
        return False
    return bool(np.sum(steps < -np.ptp(times) / 2) >= max(2, trials / 2))


def _doubled(mixed: list[Floats], pooled: Floats, starts: Floats) -> Floats:
    """Return stretches that a clock stitched from pieces covers twice: there, spike times step back."""
    if len(starts) < 2 or not mixed:
        return np.empty((0, 2))
    steps = [np.column_stack([times[1:], times[:-1]])[np.diff(times) < -1e-3] for times in mixed]
    every = np.vstack(steps)
    # Spikes that are merely stored out of order step back far, or more often than there are trials.
    near = np.diff(every)[:, 0] < 2 * np.median(np.diff(starts))
    doubled = merged(every[near])
    covered = np.diff(doubled).sum() / (pooled[-1] - pooled[0])
    stitched = covered < 0.25 and near.sum() > len(near) / 2 and max(map(len, steps)) <= len(starts)
    return doubled if stitched else np.empty((0, 2))
