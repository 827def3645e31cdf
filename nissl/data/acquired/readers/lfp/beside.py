"""What lies beside a stream: tables of events, states, position and behaviour, and sorted spikes."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.acquired import tracking
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.lfp.stream import Behaviour, Marker, Stream, by_label, episodes
from nissl.data.dataset import Dataset
from nissl.tables.matching import words
from nissl.tables.table import Table

_START = re.compile(r"(\w+ )?(start|onset|begin|on)s?( times?)?")
_STOP = re.compile(r"(\w+ )?(stop|end|offset|off)s?( times?)?")
_TIME = re.compile(r"t|ts|(\w+ )?(times?|time ?stamps?)")
_SECONDS = {"": 1.0, "s": 1.0, "ms": 1e-3, "us": 1e-6}
_MOST_LABELS = 12


def completed(data: Dataset, found: Sequence[Acquisition[Stream]]) -> list[Acquisition[Stream]]:
    """Return the streams, each with the markers and the sorted units of the files that go with it."""
    files = list(dict.fromkeys(each.name.partition(":")[0] for each in found))
    read = {name for each in found for name in each.tables}
    done = []
    for each in found:
        file, stream, tables = each.name.partition(":")[0], each.content, list(each.tables)
        markers = dict(stream.markers)
        for table in data.tables:
            is_free = table.name not in read and not table.name.endswith("events.tsv")
            if is_free and (name := _called(table.name, file, files)):
                own = in_table(table, name, data)
                markers, tables = own | markers, [*tables, *([table.name] if own else [])]
        sorters = [
            one for one in data.sessions if _called(one.name, file, files) and not one.name.endswith(".nwb")
        ]
        units = stream.sorted_units or (partial(getattr, sorters[0], "spikes") if len(sorters) == 1 else None)
        stream = replace(stream, markers=markers, sorted_units=units)
        done.append(
            replace(each, content=stream, summary=stream.summary(), events=list(markers), tables=tables)
        )
    return done


def _called(other: str, file: str, files: Sequence[str]) -> str:
    """Return another file's name if it goes with this stream, and "" if not.

    It does if its path has all the words that set the stream's apart from the rest. The name then leaves them out.
    """

    def said(path: str) -> list[str]:
        return re.findall(r"[^\W_]+", re.sub(r"\.\w+(\.gz)?$", "", path.partition(":")[0]).casefold())

    own = set(said(file)) - set.intersection(*(set(said(each)) for each in files))
    if not own <= set(said(other)) or (len(files) > 1 and not own):
        return ""
    part = other.partition(":")[2] or PurePosixPath(other).name
    return " ".join(each for each in said(part) if each not in own) or "events"


def in_table(table: Table, name: str, data: Dataset, skipped: Sequence[str] = ()) -> dict[str, Marker]:
    """Return the intervals, the sampled behaviours and states, or the events that a table lists."""
    frame = table.frame.drop(columns=list(skipped))

    def seconds(column: str) -> Floats:
        return np.asarray(frame[column] * _SECONDS.get(tracking.unit_of(table, column), 1.0), float)

    start, stop, time = (tracking.column_like(table, each) for each in (_START, _STOP, _TIME))
    duration = tracking.column_like(table, re.compile("duration"))
    if frame.shape[1] == 1 and frame.dtypes.iloc[0].kind in "if" and frame.iloc[:, 0].is_monotonic_increasing:
        time = frame.columns[0]
    if not (start or time):
        return {}
    starts, labels = seconds(start or time), labels_in(frame)
    stops = seconds(stop) if stop else starts + seconds(duration) if duration else starts
    found: dict[str, Marker] = {}
    if not (start or duration) and frame.shape[1] > 1 and tracking.clock_in(table):
        stops = starts + np.median(np.diff(starts))
        if (moved := tracking.in_table(table, data)) and moved.dimensions:
            found["speed"] = speed_of(moved)
        numbers = [each for each, kind in frame.dtypes.items() if kind.kind in "biuf" and each != time]
        for column in (str(each) for each in numbers if not moved or is_speed(str(each))):
            read = partial(_sampled, starts, frame[column])
            found["speed" if is_speed(column) else column] = Behaviour(read, is_speed(column))
    elif not labels or not stop:
        found[name] = episodes(starts, stops, name)
    for column in labels:
        own = by_label(column, episodes(starts, stops, frame[column]))
        found = {name: own.get(column, episodes(starts, stops, name))} | found | own
    return found


def _sampled(times: Floats, column: pd.Series) -> tuple[Floats, Floats]:
    return times, column.to_numpy(float)


def labels_in(frame: pd.DataFrame) -> list[str]:
    """Return the columns of a few words, which say what each interval or event is."""
    texts = frame.select_dtypes(exclude=["number", "bool"])
    return [str(name) for name, own in texts.items() if 0 < own.astype(str).nunique() <= _MOST_LABELS]


def is_speed(name: str) -> bool:
    return bool(re.search("speed|velocity", words(name)))


def speed_of(moved: tracking.Tracking) -> Behaviour:
    def read() -> tuple[Floats, Floats]:
        track = moved.track()
        return track.times, track.speed()

    stated = tracking.unit_named(moved.data.stated(tracking.UNIT)) or moved.unit
    is_scaled = stated in ("m", "cm", "mm") or moved.data.stated(tracking.SCALE)
    return Behaviour(read, True, moved.needs, "cm/s" if is_scaled else "file units")
