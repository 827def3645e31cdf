"""Behaviour and stimuli that were recorded beside the traces, and how they are put on the traces' clock."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.pose.points import Pose
from nissl.data.dataset import Dataset
from nissl.data.plain.traces import Traces, clocks_in, in_seconds
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.series import Series
from nissl.tables.matching import words
from nissl.tables.table import Table

_BEHAVIOURAL = re.compile(
    r"\b(behaviou?r\w*|speed|velocity|vel|acceleration|run(ning)?|locomot\w+|wheel|treadmill|position|pos"
    r"|heading|angles?|curvature|tail|pose|pupil|whisk\w*|lick\w*|pump\w*|reversal|motion|movement|swim\w*"
    r"|stim\w*|reward|odou?r|tone|luminance|contrast|temperature|x|y)\b"
)
_MOST_CHANNELS = 12
_NEAREST, _INTERPOLATED = "read at the sample nearest to each frame", "interpolated linearly at the frames"


@dataclass(frozen=True)
class Signal:
    """A behaviour or stimulus. `read` gives times in seconds, or None for one value a frame, and numbers or labels."""

    name: str
    file: str
    read: Callable[[], tuple[Floats | None, NDArray[Any]]] = field(repr=False)
    part: str = ""


def is_behavioural(name: str) -> bool:
    """
    >>> is_behavioural("headCurvature"), is_behavioural("cell_12")
    (True, False)
    """
    return bool(_BEHAVIOURAL.search(words(name)))


def clock_of(table: Table) -> tuple[list[str], Floats | None]:
    """Return the columns that count time or frames, and the times in seconds if one states its unit."""
    clocks = list(clocks_in(table))
    timed = (in_seconds(name, table.frame[name].to_numpy(), table.meaning(name).units) for name in clocks)
    return clocks, next((each for each in timed if each is not None), None)


def table_signals(table: Table, samples: int, timed: bool) -> Iterator[Signal]:
    """Yield a table's columns, if it shares a clock with traces of that many samples or has a row for each."""
    clocks, times = clock_of(table)
    times = times if timed else None

    def read(name: str) -> tuple[Floats | None, NDArray[Any]]:
        numeric = table.frame[name].dtype.kind in "biuf"
        return times, table.frame[name].to_numpy(float) if numeric else table.labels(name).to_numpy()

    if times is not None or len(table.frame) == samples:
        for name in table.frame.columns.difference([*clocks, "column_1"], sort=False):
            yield Signal(name, table.name, partial(read, name))


def matrix_signals(traces: Traces, times: Floats | None) -> list[Signal]:
    """Return a matrix's columns as signals. Those that are only numbered take the name of the matrix."""

    def read(column: int) -> tuple[Floats | None, Floats]:
        return times, np.asarray(traces.only([column])[:, 0], dtype=float)

    own = re.split("[/:]", traces.name)[-1].removesuffix(".npy")
    names = [f"{own} {name}" if name.isdigit() else name for name in traces.names]
    return [Signal(name, traces.name, partial(read, at)) for at, name in enumerate(names)]


def session_signals(session: Session) -> Iterator[Signal]:
    def read(series: Series, channel: int | None) -> tuple[Floats, Floats]:
        return series.times(), series.values(channels=channel)

    for path, series in session.series.items():
        if series.kind not in ("behaviour", "position", "pose", "stimulus", "other") or len(series.shape) > 2:
            continue
        name, width = path.rpartition("/")[2], series.shape[1] if len(series.shape) == 2 else 0
        if not width:
            yield Signal(name, session.name, partial(read, series, None), path)
        for channel in range(width if width <= _MOST_CHANNELS else 0):
            axis = "xyz"[channel] if series.kind in ("position", "pose") and width <= 3 else channel
            label = f"{name} {axis}" if width > 1 else name
            yield Signal(label, session.name, partial(read, series, channel), path)


def pose_signals(video: Acquisition[Pose]) -> list[Signal]:
    """Return the x and y of each point of a tracked video, as stored, with one value a frame."""
    pose, points = video.content, cache(video.content.read)

    def read(track: int, part: int, axis: int) -> tuple[None, Floats]:
        return None, points()[1][:, track, part, axis]

    return [
        Signal(
            f"{pose.tracks[track] if pose.tracks[1:] else ''} {pose.parts[part]} {'xy'[axis]}".strip(),
            video.files[0].name,
            partial(read, track, part, axis),
        )
        for track, part, axis in np.ndindex(len(pose.tracks), len(pose.parts), 2)
    ]


def tracked_videos(data: Dataset) -> list[Acquisition[Pose]]:
    """Return the files of DeepLabCut and SLEAP, which are neither tables nor sessions."""
    return [each for each in data.acquired("pose") if not (each.tables or each.parts)]


def resampling(frames: Floats, times: Floats, values: NDArray[Any]) -> str:
    """Return what `on_clock` does to these values, in words."""
    if values.dtype.kind != "f":
        return _NEAREST
    is_slow = np.median(np.diff(np.sort(times))) > np.median(np.diff(frames)) / 1.5
    return _INTERPOLATED if is_slow else "averaged over each frame"


def on_clock(frames: Floats, times: Floats, values: NDArray[Any]) -> NDArray[Any]:
    """Resample onto the frames. Numbers are averaged, or interpolated where slower. Labels take the nearest.

    Frames outside the signal's own span are missing.

    >>> on_clock(np.arange(3.0), np.arange(0, 1.3, 0.25), np.arange(6.0)).tolist()
    [0.5, 3.5, nan]
    """
    order = np.argsort(times, kind="stable")
    times, values = times[order], values[order]
    step, own = float(np.median(np.diff(frames))), float(np.median(np.diff(times)))
    nearest = np.searchsorted((times[1:] + times[:-1]) / 2, frames)
    inside = np.abs(times[nearest] - frames) <= max(step / 2, own)
    if (how := resampling(frames, times, values)) == _NEAREST:
        return np.where(inside, values[nearest], np.array(None))
    if how == _INTERPOLATED:
        return np.where(inside, np.interp(frames, times, values), np.nan)
    edges = np.r_[frames[0] - step / 2, (frames[1:] + frames[:-1]) / 2, frames[-1] + step / 2]
    means = pd.Series(values).groupby(np.searchsorted(edges, times, side="right") - 1).mean()
    return np.asarray(means.reindex(range(len(frames))), dtype=float)
