"""A tracked session's cells and path on one clock, in the samples that an analysis uses."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.data.acquired import tracking
from nissl.data.acquired.readers.navigation import Navigation
from nissl.data.acquired.tracking import Track
from nissl.data.sessions.spikes import Spikes
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import listed, number
from nissl.spatial.parameters import SpatialParameters
from nissl.traces import fluorescence
from nissl.traces.activity import read_activity
from nissl.traces.sources import TraceSource, all_sources

Variable = Literal["position", "heading", "course"]
"""The course is the direction of travel."""
SHORTEST_S, SPEED_SMOOTHING_S = 60, 0.1
_RUNNING_CM, _RUNNING_WIDTHS, _CELLS_AT_ONCE, _NOISE_SDS = 2.5, 0.05, 64, 2


@dataclass(frozen=True)
class Path:
    """The samples of a `track` that are used, and the animal's `place` in each: its position, or its angle."""

    track: Track = field(repr=False)
    used: Rows = field(repr=False)
    place: Floats = field(repr=False)
    is_angle: bool
    min_speed: float

    @property
    def seconds(self) -> float:
        return len(self.used) * self.track.step

    @property
    def unit(self) -> str:
        return "°" if self.is_angle else self.track.unit


@dataclass(frozen=True)
class Sampled:
    """`activity` has a row for each sample of `path` and a column for each of `cells`. It is never negative.

    For spikes it is in Hz. `cells` is indexed by name, and has the columns that group them.
    """

    path: Path
    activity: NDArray[np.float32] = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    is_spikes: bool
    exclusions: tuple[Exclusion, ...] = ()


def path_of(track: Track, variable: Variable, asked: SpatialParameters) -> Path:
    """Return the tracked samples in the window. Position counts only while the animal runs."""
    dimensions = track.position.shape[1]
    if variable == "heading" and track.heading is None:
        raise InputError(
            "The heading was not tracked. Ask for tuning to the direction of movement to use that."
        )
    if variable != "heading" and dimensions < (2 if variable == "course" else 1):
        raise InputError(
            "This needs the position in a plane." if dimensions else "Only the heading was tracked."
        )
    direction = getattr(asked, "direction", "both")
    if dimensions > 1 and (getattr(asked, "linear", False) or direction != "both"):
        track = linearised(track)
    since = track.times - track.times[0]
    is_used = (since >= asked.start) & (since < (asked.stop or np.inf))
    slowest = asked.min_speed or 0.0
    if asked.min_speed is None and variable != "heading":
        slowest = _RUNNING_CM if track.unit == "cm" else _RUNNING_WIDTHS * tracking.extent(track.position)
    if slowest:
        is_used &= track.speed(SPEED_SMOOTHING_S) > slowest
    if direction != "both":
        is_used &= (track.velocity()[:, 0] > 0) == (direction == "rightward")
    place = track.position
    if variable == "course":
        place = np.arctan2(*track.velocity().T[::-1])[:, None] % (2 * np.pi)
    elif variable == "heading" and track.heading is not None:
        place = track.heading[:, None]
    used = np.flatnonzero(is_used & np.isfinite(place).all(axis=1))
    if len(used) * track.step < SHORTEST_S:
        pace = f" above {number(slowest)} {track.unit}/s" if slowest else ""
        raise InputError(
            f"Only {len(used) * track.step:.0f} s are tracked{pace}, and this needs {SHORTEST_S}."
        )
    return Path(track, used, place[used], variable != "position", slowest)


def linearised(track: Track) -> Track:
    """Return the position along the first principal axis. Raises InputError unless that is a straight track."""
    known = track.position[np.isfinite(track.position[:, 0])]
    variances, axes = np.linalg.eigh(np.cov(known.T))
    if variances[0] > 0.1 * variances[1]:
        raise InputError("The path does not follow one straight track, so it cannot be linearised here.")
    axis = axes[:, 1] * np.sign(axes[np.argmax(abs(axes[:, 1]) > 0.3), 1])
    return replace(track, position=(track.position @ axis - (known @ axis).min())[:, None])


def sampled(
    session: Navigation, path: Path, asked: SpatialParameters, wanted: pd.Series | None = None
) -> Sampled:
    """Return the cells' activity along a path. `wanted` marks the sorted units to take."""
    times, step = path.track.times[path.used], path.track.step
    if session.spikes:
        spikes = session.spikes() if wanted is None else session.spikes().take(wanted.to_numpy())
        cells = (session.units if wanted is None else session.units[wanted]).rename(index=str)
        activity, is_spikes = _rates(spikes, path), True
    else:
        activity, names, is_spikes = _traces(session, times, step, asked.rate)
        cells = pd.DataFrame(index=names)
    # A stretch that most cells lack was not recorded.
    is_recorded = np.isnan(activity).mean(axis=1) <= 0.5
    if is_recorded.sum() * step < SHORTEST_S:
        raise InputError(
            "The cells were hardly recorded while the animal was tracked. Do they share a clock?"
        )
    if is_recorded.mean() < 0.95:
        output.caveat(f"The cells were not recorded in {1 - is_recorded.mean():.0%} of the tracked time.")
    activity = activity[is_recorded]
    path = replace(path, used=path.used[is_recorded], place=path.place[is_recorded])
    if unknown := [each for each in asked.units if each not in cells.index]:
        raise InputError(
            f"There is no cell {listed(unknown, 'or')}. There are {listed(cells.index, most=12)}."
        )
    totals = activity.sum(axis=0, dtype=float) * step
    reasons = {
        "not recorded throughout": np.isnan(totals),
        f"fewer than {asked.min_spikes} spikes in the time used": is_spikes
        & (totals < asked.min_spikes - 0.01),
        "no activity in the time used": ~(np.ptp(activity, axis=0) > 0),
    }
    is_kept, exclusions = np.asarray(cells.index.isin(asked.units or cells.index)), []
    for reason, is_lost in reasons.items():
        if (is_kept & is_lost).any():
            exclusions.append(Exclusion.of(cells.index[is_kept & is_lost], "cell", reason))
        is_kept = is_kept & ~is_lost
    if not is_kept.any():
        raise InputError(
            f"No cell is left: {listed(each.reason for each in exclusions) or 'none was chosen'}."
        )
    return Sampled(path, activity[:, is_kept], cells[is_kept], is_spikes, tuple(exclusions))


def _rates(spikes: Spikes, path: Path) -> NDArray[np.float32]:
    clock, half = path.track.times, path.track.step / 2
    ends = [end for each in spikes.times for end in each[[0, -1] if len(each) else []]]
    if not ends or not 0.02 < np.ptp(ends) / np.ptp(clock) < 200:
        raise InputError("The spikes span a quite different time from the tracking. Are both in seconds?")
    # Beyond the first and last spike of all, silence means that nothing was recorded, unless the cells are few.
    if len(spikes.times) < 5 and min(ends) < clock[-1] and max(ends) > clock[0]:
        spikes = replace(spikes, faults={why: own for why, own in spikes.faults.items() if "invalid" in why})
    edges, blocks = np.r_[clock - half, clock[-1] + half], np.arange(len(spikes.times)) // _CELLS_AT_ONCE
    return np.hstack(
        [spikes.take(blocks == at).binned(edges)[path.used].astype(np.float32) for at in np.unique(blocks)]
    )


def sources(session: Navigation, rate: float) -> list[TraceSource]:
    """Return a session's sets of traces. If it stores ΔF/F, only those."""
    found = [
        each
        for each in all_sources(session.tracking.data, rate)
        if session.source in (each.name, each.session)
    ]
    if not found:
        raise InputError(f"{session.source} holds no traces of cells.")
    ready = [each for each in found if any(key in each.name.casefold() for key in ("dfoverf", "dff"))]
    return ready or found


def _traces(
    session: Navigation, times: Floats, step: float, rate: float
) -> tuple[NDArray[np.float32], list[str], bool]:
    """Return each cell's activity at these times, the cells' names, and whether they were counts of spikes."""
    (source, *others), tracked = sources(session, rate), session.tracking
    if others:
        output.caveat(f"Of several sets of traces, only {source.name} is used.")
    clock = source.times()
    if clock is None:
        own = next((each.clock for each in tracked.data.traces if each.name == source.name), None)
        stored, unit = tracked.read()[0], tracked.clock
        if len(stored) != source.samples:
            stored, unit = np.arange(source.samples, dtype=float) if own is None else own.astype(float), ""
            if np.median(np.diff(stored)) == 1:
                raise InputError(
                    f"{source.name} has no times, and not one frame for each position. Give its rate."
                )
        clock = tracking.in_seconds(stored, unit, rate or tracking.frame_rate(tracked.data), [])
    elif tracked.clock == "frames" and len(tracked.read()[0]) == source.samples:
        clock = tracked.track(rate).times[0] + np.arange(source.samples) * step
    frames, frame = clock, float(np.median(np.diff(clock)))
    read = read_activity(replace(source, times=lambda: frames, rate=1 / frame))
    values = read.values
    is_counts = values.min() == 0 and np.mean(values == 0) > 0.2 and not (values % 1).any()
    if values.min() < 0 or np.mean(values == 0) < 0.2:
        read = fluorescence.normalised(read)
        values = read.values - np.median(read.values, axis=0)
        values[values < _NOISE_SDS * fluorescence.noise_of(values)] = 0
        output.method(
            "preprocessing",
            f"Each trace, less its median, was set to zero where it stayed under {_NOISE_SDS} times its noise.",
        )
    at = tracking.nearest(read.times, times)
    activity = values.astype(np.float32)[at] / np.float32(frame if is_counts else 1)
    activity[abs(read.times[at] - times) > max(frame, step)] = np.nan
    return activity, read.names, bool(is_counts)
