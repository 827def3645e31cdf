"""Blinks and eye movements: when they happen, and how to subtract them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray
from scipy import signal

from nissl.arrays import Floats, Rows
from nissl.data.channels import site
from nissl.data.signals.cleaning import filter_in_place, median_row
from nissl.phrases import listed

# With fewer channels, the eyes' pattern cannot be taken out without much of the brain's.
FEWEST_CHANNELS = 8
# With fewer blinks, their pattern holds too much of the brain to be subtracted anywhere else.
_FEWEST_BLINKS = 3
_BLINK_BAND, _BROAD_BAND = (1, 10), (1, 40)
_WORKING_RATE = 100
_LEAST_BLINK_MICROVOLTS, _LEAST_SIDEWAYS_MICROVOLTS, _LEAST_UNPLACED_MICROVOLTS = 30, 20, 50
_TIMES_QUIET = 7
_APART_SECONDS, _PEAK_SECONDS, _RESPONSE_SECONDS = 0.45, 0.15, 1.0
_SHRINKAGE = 0.02
_SHARED, _TIMES_FAR = 0.4, 1.5
# From the nearest to the eyes. A left and a right site tell a blink from one electrode's pop.
_ABOVE_THE_EYES = (
    ("Fp1", "Fp2"),
    ("Fpz",),
    ("AF7", "AF8"),
    ("AF3", "AF4"),
    ("AFz",),
    ("F3", "F4"),
    ("Fz",),
    ("F7", "F8"),
)
_BESIDE_THE_EYES = (("F9", "F10"), ("F7", "F8"), ("AF7", "AF8"))
SUBTRACTION_RULE = (
    f"Each channel was regressed on such a trace within {_PEAK_SECONDS} s of its peaks. That pattern was subtracted "
    "from the unfiltered recording, with the time course given by a minimum-variance spatial filter (covariance at "
    f"{_BROAD_BAND[0]}–{_BROAD_BAND[1]} Hz, more than {_APART_SECONDS} s from the peaks, diagonal raised by "
    f"{_SHRINKAGE:.0%}); with fewer than {_FEWEST_BLINKS} peaks, only around them."
)


@dataclass(frozen=True)
class EyeTrace:
    """The mean of `rows`, each with its sign. Scalp rows are taken against the channels far from the eyes."""

    rows: list[int]
    signs: list[int]
    least_microvolts: float
    name: str
    is_eog: bool = False


@dataclass(frozen=True)
class EyeSource:
    """`weights` draw its time course from the channels, and `pattern` says how much of that reaches each."""

    pattern: Floats
    weights: Floats
    peaks: Rows

    @property
    def is_rare(self) -> bool:
        """Whether it is to be subtracted only around its peaks."""
        return len(self.peaks) < _FEWEST_BLINKS


@dataclass(frozen=True)
class Eyes:
    """The samples at which blinks and eye movements peak, and their sources, to be subtracted in this order.

    There are no sources where the channels are too few. `traces` says in words where the eyes were watched.
    """

    peaks: Rows
    sources: list[EyeSource]
    traces: list[str]


def find_eyes(
    samples: Floats,
    names: Sequence[str],
    rate: float,
    stretches: Sequence[slice],
    events: Sequence[Rows] = (),
) -> Eyes:
    """Find the eyes in `samples` (µV), whose first rows are the scalp channels `names` and whose others are EOG.

    `events` holds the samples at which each kind of event occurs, so that its response is not taken for the eyes'.
    """
    step = max(1, int(rate // _WORKING_RATE))
    pieces, positions = _thinned(samples, stretches, step)
    rate = rate / step
    slow, broad = _filtered(pieces, _BLINK_BAND, rate), None
    traces, far = _traces(names, slow)
    onsets = [np.searchsorted(positions, each) for each in events]
    found, sources = [np.zeros(0, np.int64)], []
    for trace in traces:
        course, peaks = _deflections(slow, trace, far, rate)
        found.append(peaks)
        if len(names) < FEWEST_CHANNELS or not len(peaks):
            continue
        pattern = _pattern(slow, course, _around(peaks, _PEAK_SECONDS * rate, len(course)), onsets, rate)
        broad = _filtered(pieces, _BROAD_BAND, rate) if broad is None else broad
        near = _around(peaks, _APART_SECONDS * rate, len(course))
        weights = _spatial_filter(broad[:, ~near] if np.sum(~near) > 10 * len(broad) else broad, pattern)
        sources.append(EyeSource(pattern, weights, positions[peaks]))
        where = near if sources[-1].is_rare else slice(None)
        for copy in (slow, broad):
            copy[:, where] -= np.outer(pattern, weights @ copy[:, where])
    watched = list(dict.fromkeys(f"{each.name} (at least {each.least_microvolts} µV)" for each in traces))
    return Eyes(positions[_distinct(np.concatenate(found), rate)], sources, watched)


def detection_rule(traces: Sequence[str]) -> str:
    """Return how `find_eyes` told the peaks in these traces, for the methods."""
    return (
        f"Blinks and eye movements were sought in a copy filtered to {_BLINK_BAND[0]}–{_BLINK_BAND[1]} Hz "
        "(second-order Butterworth, zero phase), with scalp channels taken against the median of those far from "
        f"the eyes (the non-frontal ones). They were peaks of either sign, {_APART_SECONDS} s or more apart, in "
        f"{listed(traces)}. A peak had to reach {_TIMES_QUIET} times the lower quartile of the trace's RMS in "
        f"half-seconds, {_SHARED} of its height on each channel of the trace, and {_TIMES_FAR} times every far channel."
    )


def _thinned(samples: Floats, stretches: Sequence[slice], step: int) -> tuple[list[Floats], Rows]:
    """Return the means of each `step` samples in each stretch, and the sample of each column once they are joined."""
    starts = [range(each.start, each.stop - step + 1, step) for each in stretches]
    pieces = [
        np.einsum("ijk->ij", samples[:, own.start : own[-1] + step].reshape(len(samples), -1, step)) / step
        for own in starts
    ]
    return pieces, np.concatenate([np.arange(own.start, own.stop, step) for own in starts]) + step // 2


def _filtered(pieces: Sequence[Floats], band: tuple[float, float], rate: float) -> Floats:
    """Return the pieces joined, each filtered by itself."""
    passband = signal.butter(2, (band[0], min(band[1], 0.45 * rate)), "bandpass", fs=rate, output="sos")
    joined = np.hstack(pieces)
    for piece in np.split(joined, np.cumsum([each.shape[1] for each in pieces[:-1]], dtype=int), axis=1):
        filter_in_place(passband, piece, min(piece.shape[1] - 1, round(rate)))
    return joined


def _traces(names: Sequence[str], slow: Floats) -> tuple[list[EyeTrace], list[int]]:
    """Return the traces that show the eyes, EOG first, and the scalp rows that lie far from them."""
    eog = sorted(range(len(names), len(slow)), key=lambda row: -slow[row].std())
    traces = [EyeTrace([row], [1], _LEAST_BLINK_MICROVOLTS, "the EOG", is_eog=True) for row in eog]
    sites = [site(name.partition("-")[0].strip()) or "" for name in names]
    if sum(map(bool, sites)) <= len(sites) / 2:
        if len(names) < FEWEST_CHANNELS:
            return traces, []
        # Where names do not place the channels, blinks do: nothing else is as large on two channels at once.
        scalp = slow[: len(names)] - median_row(slow[: len(names)])
        by_size = np.argsort(np.quantile(np.abs(scalp), 0.995, axis=1)).tolist()
        largest = EyeTrace(
            by_size[-2:], [1, 1], _LEAST_UNPLACED_MICROVOLTS, "the mean of the two largest channels"
        )
        return [*traces, largest], by_size[: len(names) // 2]
    for group in _ABOVE_THE_EYES:
        if rows := [sites.index(each) for each in group if each in sites]:
            name = f"the mean of {listed(names[row] for row in rows)}" if len(rows) > 1 else names[rows[0]]
            traces.append(EyeTrace(rows, [1] * len(rows), _LEAST_BLINK_MICROVOLTS, name))
            break
    pairs = [[sites.index(each) for each in pair] for pair in _BESIDE_THE_EYES if set(pair) <= set(sites)]
    if pairs:
        name = f"half the difference of {listed(names[row] for row in pairs[0])}"
        traces.append(EyeTrace(pairs[0], [1, -1], _LEAST_SIDEWAYS_MICROVOLTS, name))
    return traces, [row for row, each in enumerate(sites) if each and not re.match("A?F", each)]


def _deflections(slow: Floats, trace: EyeTrace, far: list[int], rate: float) -> tuple[Floats, Rows]:
    """Return a trace's time course, and its peaks that are large, on all its rows, and small far from the eyes."""
    level = median_row(slow[far]) if far else np.zeros(slow.shape[1])
    parts = slow[trace.rows] if trace.is_eog else np.c_[trace.signs] * (slow[trace.rows] - level)
    course = parts.mean(axis=0)
    # The quieter half-seconds show the background, however often someone blinks.
    length = min(len(course), round(rate / 2))
    windows = course[: len(course) // length * length].reshape(-1, length)
    quiet = np.quantile(np.sqrt((windows**2).mean(axis=1)), 0.25)
    height = max(trace.least_microvolts, _TIMES_QUIET * quiet)
    peaks = signal.find_peaks(np.abs(course), height=height, distance=_APART_SECONDS * rate)[0]
    is_ocular = (parts[:, peaks] / course[peaks]).min(axis=0) > _SHARED
    if far:
        is_ocular &= np.abs(course[peaks]) > _TIMES_FAR * np.abs(slow[np.ix_(far, peaks)] - level[peaks]).max(
            axis=0
        )
    return course, peaks[is_ocular]


def _pattern(
    slow: Floats, course: Floats, during: NDArray[np.bool_], onsets: Sequence[Rows], rate: float
) -> Floats:
    """Return how much of the trace reaches each channel, by MNE's regression on the blinks themselves."""
    both = np.vstack([slow, course])
    if onsets:
        # As Gratton and Coles do. Blinks that follow an event would otherwise take its response with them.
        varying, trials = both.copy(), np.zeros_like(during)
        for own in onsets:
            at = own[:, None] + np.arange(round(_RESPONSE_SECONDS * rate))
            if len(at := at[at[:, -1] < len(course)]):
                response = both[:, at].mean(axis=1)
                for trial in at:
                    varying[:, trial] -= response
                trials[at] = True
        # Blinks that are the same in every trial leave nothing to fit.
        if (varying[-1, during] ** 2).sum() > 0.05 * (course[during] ** 2).sum():
            both, during = varying, during | trials & (np.abs(course - varying[-1]) > course[~during].std())
    info = mne.create_info(len(both), rate, ["misc"] * len(slow) + ["eog"])
    with mne.use_log_level("error"):
        blinks = mne.io.RawArray(both[:, during], info)
        model = mne.preprocessing.EOGRegression(picks="misc", picks_artifact="eog", proj=False).fit(blinks)
    return np.asarray(model.coef_[:, 0])


def _spatial_filter(background: Floats, pattern: Floats) -> Floats:
    """Return the weights that pass `pattern` whole, with as little as possible of the brain's `background`."""
    covariance = np.cov(background)
    covariance += np.diag(_SHRINKAGE * np.diag(covariance) + 1e-9 * np.trace(covariance))
    weights = np.linalg.solve(covariance, pattern)
    return np.asarray(weights / (weights @ pattern))


def _around(peaks: Rows, reach: float, length: int) -> NDArray[np.bool_]:
    near = np.zeros(length, bool)
    near[np.clip(peaks[:, None] + np.arange(-round(reach), round(reach) + 1), 0, length - 1)] = True
    return near


def _distinct(peaks: Rows, rate: float) -> Rows:
    """Return one peak for each blink, which several traces may show."""
    ordered = np.sort(peaks)
    return ordered[np.diff(ordered, prepend=-np.inf) >= _APART_SECONDS * rate - 1]
