"""Sorted units or imaged cells that were recorded while the animal's position or heading was tracked."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.tracking import Tracking, bare, column_like, file_of, trackings, unit_of
from nissl.data.dataset import Dataset
from nissl.data.plain.formats.arrays import Array
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.spike_clock import build_spikes
from nissl.data.sessions.spikes import Spikes
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.tables.matching import words
from nissl.tables.table import Table

_UNIT = re.compile(r"(spike )?(unit|cluster|neuron|cell)s? ?(id|name|number)?")
_TIME = re.compile(r"(spike ?)?(t|ts|times?|time ?stamps?)")
_SPIKE_TIMES = re.compile(r"(spike ?(times?|ts)|(cell|unit) ?ts)( \d+)?")
_OF_THE_BODY = re.compile(r"\b([xyz]|pos|position|likelihood|speed|velocity|heading|hd|direction|angle)\b")
_MOST_LEVELS, _FEWEST_TRACES = 12, 5


@dataclass(frozen=True)
class Navigation:
    """A tracking, and the cells beside it: `spikes`, or else the traces in the session, table or array `source`.

    `units` has a row for each sorted unit, with the columns that group them.
    """

    tracking: Tracking
    source: str
    spikes: Callable[[], Spikes] | None = field(default=None, repr=False)
    units: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)


@dataclass(frozen=True)
class _Cells:
    name: str
    spikes: Callable[[], Spikes] | None = None
    units: pd.DataFrame = field(default_factory=pd.DataFrame)
    session: Session | None = None
    files: Sequence[str] = ()


def recognise(data: Dataset) -> list[Acquisition[Any]]:
    if not (tracked := trackings(data)):
        return []
    every = [
        *_in_sessions(data),
        *_in_tables(data),
        *_in_arrays(data, [each for each in tracked if not each.session]),
    ]
    sorted_in = {_path(each.name, data).parent for each in every if each.spikes}
    every += [each for each in _traces(data, tracked) if _path(each.name, data).parent not in sorted_in]
    loose, found = [each for each in tracked if not each.session], []
    for cells in every:
        own = [each for each in tracked if cells.session and each.session is cells.session]
        if tracking := own[0] if own else _nearest(cells, every, loose, data):
            found.append(_acquisition(cells, tracking, data))
    return found


def _acquisition(cells: _Cells, tracking: Tracking, data: Dataset) -> Acquisition[Navigation]:
    session, units = cells.session, _groupings(cells.units)
    followed = [("", "position along a track", "position in a plane")[tracking.dimensions]]
    followed += ["heading"] if tracking.has_heading else []
    held = counted(len(units), "unit") if cells.spikes else "traces"
    files = [data.root / each for each in session.files] if session else [file_of(cells.name, data)]
    files += [file_of(each, data) for each in cells.files]
    parts = list(tracking.needs) if tracking.session else []
    is_outline = tracking.is_outline
    if session and tracking.session:
        imaged = [each for each in session.series.values() if each.kind in ("fluorescence", "neuropil")]
        parts += ["units"] if cells.spikes else [part for each in imaged for part in (each.name, *each.needs)]
        is_here = (
            session.contents.spikes_downloaded if cells.spikes else all(each.downloaded for each in imaged)
        )
        is_outline |= not is_here
    else:
        files += [file_of(each, data) for each in tracking.needs or [tracking.name]]
    return Acquisition(
        "navigation",
        session.name if session else str(_path(tracking.name if cells.files[1:] else cells.name, data)),
        Navigation(tracking, cells.name, cells.spikes, units),
        f"{held} with {listed(filter(None, followed))}",
        subject=session.contents.subject if session else "",
        columns=session.contents.subject_facts if session else {},
        factors={str(name): list(own.dropna().unique()) for name, own in units.items()},
        files=list(dict.fromkeys(files)),
        parts=parts,
        is_outline=is_outline,
        tables=[each.name for each in data.tables if each.name in (cells.name, tracking.name)],
        is_certain=bool(cells.spikes or tracking.session),
    )


def _groupings(units: pd.DataFrame) -> pd.DataFrame:
    """Return the columns of text that divide the units into a few groups."""
    texts = [name for name, own in units.items() if pd.api.types.infer_dtype(own) == "string"]
    return units[[name for name in texts if units[name].nunique() <= min(_MOST_LEVELS, len(units) / 2)]]


def _in_sessions(data: Dataset) -> Iterator[_Cells]:
    for session in data.sessions:
        try:
            contents = session.contents
            if contents.units and contents.spike_count:
                units = session.units.frame
                if contents.unit_locations and "location" not in units:
                    units = units.assign(
                        location=pd.Series(contents.unit_locations, contents.units.frame.index)
                    )
                if "neuron" in units and units["neuron"].is_unique:
                    units = units.set_index("neuron")  # A table of spikes numbers the units that have names.
                yield _Cells(session.name, partial(getattr, session, "spikes"), units, session)
            elif any(each.kind == "fluorescence" for each in session.series.values()):
                yield _Cells(session.name, session=session)
        except InputError:
            continue  # The profile reports a damaged file.


def _in_tables(data: Dataset) -> Iterator[_Cells]:
    """Yield the tables with a row for each spike."""
    for table in (own for each in data.tables for own in each.files or [each]):
        unit = next((name for name in table.frame if _UNIT.fullmatch(words(name))), "")
        time = column_like(table, _TIME)
        if not (unit and time) or len(table.frame) < 5 * table.frame[unit].nunique():
            continue
        # Tetrodes may each number their own clusters from 1.
        within = [name for name in table.frame if re.fullmatch(r"(tetrode|shank|probe)( id)?", words(name))]
        names = table.labels(unit)
        if within and table.frame.groupby(unit)[within[0]].nunique().max() > 1:
            names = table.labels(within[0]) + "-" + names
        rows = table.frame.groupby(names, sort=False)
        # Cells that all have the same times were sampled, and did not spike then.
        if table.frame[time].nunique() > 1.5 * rows.size().max() or rows.ngroups == 1:
            units = rows.first().loc[:, rows.nunique().max() <= 1].drop(columns=unit, errors="ignore")
            trains = [own.to_numpy(float) for _, own in rows[time]]
            yield _Cells(table.name, partial(_spikes, units, trains, unit_of(table, time), table.name), units)


def _in_arrays(data: Dataset, tracked: Sequence[Tracking]) -> Iterator[_Cells]:
    """Yield the files that have an array of spike times for each unit, and the sets of files that have one each."""
    files: dict[str, list[Array]] = {}
    for each in data.arrays:
        if each.is_numeric and len(each.shape) == 1 and _SPIKE_TIMES.fullmatch(bare(each.variable)[0]):
            files.setdefault(each.name.partition(":")[0], []).append(each)
    # Beside an array of units, the times are those of many.
    if any(_UNIT.fullmatch(words(each.variable)) for each in data.arrays):
        return
    sets = {name: [name] for name in files}
    for tracking in tracked:
        # The files of a session's cells begin as that of its tracking does, up to the last word.
        together = [
            name
            for name in files
            if len(files[name]) == 1 and _lead(name, data) == _lead(tracking.name, data)
        ]
        if together[1:] and all(sets.get(name) == [name] for name in together):
            sets = {name: own for name, own in sets.items() if name not in together} | {together[0]: together}
    for name, together in sets.items():
        own = [each for file in together for each in files[file]]
        stems = [re.split(r"[_\- ]", _path(file, data).stem)[-1] for file in together]
        units = pd.DataFrame(index=stems if together[1:] else [each.variable for each in own])
        trains = [each.values.astype(float) for each in own]
        spikes = partial(_spikes, units, trains, bare(own[0].variable)[1], name)
        yield _Cells(name, spikes, units, files=together)


def _lead(name: str, data: Dataset) -> tuple[PurePosixPath, list[str]]:
    path = _path(name, data)
    return path.parent, re.split(r"[_\- ]", path.stem)[:-1]


def _spikes(units: pd.DataFrame, trains: Sequence[Floats], clock: str, name: str) -> Spikes:
    if not clock and not any((each % 1).any() for each in trains):
        raise InputError(
            f"The spike times of {name} are whole numbers, so they may be samples. Convert them to seconds, or end "
            "their name with _s, _ms or _us."
        )
    seconds = [each * {"ms": 1e-3, "us": 1e-6}.get(clock, 1) for each in trains]
    return build_spikes(Table(name, units), seconds, None, np.empty((0, 2)), np.empty((0, 2)))


def _traces(data: Dataset, tracked: Sequence[Tracking]) -> Iterator[_Cells]:
    """Yield the tables and matrices that may hold the activity of cells."""
    for each in data.traces:
        if (
            not each.led
            and sum(not _OF_THE_BODY.search(words(name)) for name in each.names) >= _FEWEST_TRACES
        ):
            yield _Cells(each.name)
    lengths = {len(each.read()[0]) for each in tracked if not each.session} if data.arrays else set()
    for array in data.arrays:
        if len(array.shape) == 2 and min(array.shape) >= _FEWEST_TRACES and max(array.shape) in lengths:
            yield _Cells(array.name)


def _path(name: str, data: Dataset) -> PurePosixPath:
    return PurePosixPath(file_of(name, data).relative_to(data.root).as_posix())


def _nearest(cells: _Cells, every: list[_Cells], tracked: list[Tracking], data: Dataset) -> Tracking | None:
    """Return the one tracking whose path is most like that of the cells, unless it is more like other cells'."""

    def likeness(one: _Cells, tracking: Tracking) -> tuple[int, int, bool]:
        first, second = _path(one.name, data), _path(tracking.name, data)
        own, other = (set(words(each.stem).split()) for each in (first, second))
        is_its_set = len(one.files) > 1 and _lead(one.name, data) == _lead(tracking.name, data)
        return len({first, *first.parents} & {second, *second.parents}), len(own & other), is_its_set

    scores = [likeness(cells, each) for each in tracked]
    if not scores or scores.count(max(scores)) > 1:
        return None
    best = tracked[scores.index(max(scores))]
    rivals = [likeness(each, best) for each in every if each is not cells]
    return best if all(each < max(scores) for each in rivals) else None
