"""Where traces are in a data set, and what lies beside them. Nothing here reads a sample of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.plain.formats.arrays import Array
from nissl.data.plain.interleaving import Led
from nissl.data.plain.traces import Traces
from nissl.data.sessions.curation import Curation
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.series import OF_CELLS, Series
from nissl.phrases import listed
from nissl.selection.columns import columns_like
from nissl.tables.matching import words
from nissl.tables.table import Table
from nissl.traces.curation import key_column, verdict_beside
from nissl.traces.matrices import POSITIONS, bare_traces
from nissl.traces.rois import Masks, masks_of
from nissl.traces.signals import (
    Signal,
    is_behavioural,
    matrix_signals,
    pose_signals,
    session_signals,
    table_signals,
    tracked_videos,
)

_NEUROPIL = r"\b(neuropil|fneu|f neu)\b"
_REGION = r"regions?|areas?|acronym|structure|nucleus"


@dataclass(frozen=True)
class TraceSource:
    """One set of traces. `rate` is in Hz, and None if nothing states it; then `times` gives None too.

    `cells` has a row for each trace, with x, y, z and region as far as they are known. Traces that
    the `verdicts` reject are left out already. `raw` says whether they have their baseline, where the format tells.
    """

    name: str
    names: list[str] = field(repr=False)
    samples: int
    rate: float | None
    values: Callable[[], Floats] = field(repr=False)
    times: Callable[[], Floats | None] = field(repr=False)
    files: list[str]
    parts: list[str] = field(default_factory=list)
    session: str = ""
    animal: str = ""
    axis_assumed: bool = False
    neuropil: Callable[[], Floats] | None = field(default=None, repr=False)
    signals: list[Signal] = field(default_factory=list, repr=False)
    cells: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False)
    verdicts: list[Curation] = field(default_factory=list, repr=False)
    rejected: list[str] = field(default_factory=list, repr=False)
    """What the ROIs that the verdicts leave out would be called among `names`."""
    is_one_of_several: bool = False
    """Whether it is analysed with others, so that a trace's name alone does not say which it is."""
    led: Led | None = field(default=None, repr=False)
    table: str = ""
    raw: bool | None = None
    notes: list[str] = field(default_factory=list, repr=False)
    caveats: list[str] = field(default_factory=list, repr=False)
    masks: Callable[[], Masks] = field(default=dict, repr=False)


def all_sources(data: Dataset, rate: float = 0, transposed: bool = False) -> list[TraceSource]:
    """Return every set of neural traces. `rate` is for those that state none, and `transposed` for bare matrices."""
    rate, bare = rate or data.rate or 0, bare_traces(data, transposed)
    every = [*data.traces, *bare]
    possible = [
        each
        for each in every
        if np.mean([*map(is_behavioural, (*each.names, *each.aside))]) < 0.5 or each.led
    ]
    neural = [each for each in possible if _is_neural(each)] or ([] if data.sessions else possible)
    guessed = {each.name for each in bare}
    found = [replace(_plain(each, rate), axis_assumed=each.name in guessed) for each in neural]
    found += [each for session in data.sessions for each in _in_session(session.using(rate=rate or None))]
    beside = [each for each in every if each.name not in {source.name for source in found}]
    return [_with_companions(replace(data, traces=beside), each, found) for each in found]


def _is_neural(traces: Traces) -> bool:
    own = words(re.split("[/:]", traces.name)[-1])
    if traces.led:
        return True
    return not re.search(_NEUROPIL, own) and (len(traces.names) > 30 or not is_behavioural(own))


def _plain(traces: Traces, rate: float) -> TraceSource:
    kept = [at for at, name in enumerate(traces.names) if not is_behavioural(name)]
    flags = [name for name in traces.aside if not is_behavioural(name)]
    notes = (
        [*traces.notes, f"Counters and flags, not traces: {listed(flags)}."] if flags else list(traces.notes)
    )
    times = np.arange(traces.samples) / rate if traces.times is None and rate else traces.times
    if traces.times is None and rate and traces.led:
        notes = [*notes, f"The rate of {rate:g} Hz is taken to be that of each LED."]
    return TraceSource(
        traces.name,
        [traces.names[at] for at in kept],
        traces.samples,
        traces.rate or rate or None,
        partial(traces.only, kept),
        lambda: times,
        [_file(traces.name)],
        led=traces.led,
        table=traces.table,
        notes=notes,
    )


def _in_session(session: Session) -> Iterator[TraceSource]:
    every = [each for each in session.series.values() if each.kind in (*OF_CELLS, "neuropil")]
    around = [each for each in every if re.search(_NEUROPIL, words(each.name))]
    cells = [each for each in every if each not in around]
    cells = [each for each in cells if not re.search(r"deconv|spks|events", each.name.casefold())] or cells
    # The planes of one Suite2p run share a clock; the series of an NWB file need not.
    planes = session.contents.format == "Suite2p"
    whole = planes or session.contents.format in ("CaImAn", "Inscopix")
    for group in [cells] if planes and cells else [[each] for each in cells]:
        first, samples = group[0], min(each.shape[0] for each in group)
        neuropil = around if planes else [each for each in around if each.shape == first.shape]
        if len(neuropil) > len(group):
            neuropil = [each for each in neuropil if _own(each.name) == _own(first.name)]
        prefixes = [f"{each.name.partition('/')[0]} " if len(group) > 1 else "" for each in group]
        names = [
            prefix + cell
            for prefix, each in zip(prefixes, group, strict=True)
            for cell in each.cells or map(str, range(int(np.prod(each.shape[1:]))))
        ]
        parts = [part for each in (*group, *neuropil) for part in (each.name, *each.needs)]
        timed = not session.contents.needs_rate
        yield TraceSource(
            session.name if whole else f"{session.name}:{first.name}",
            names,
            samples,
            first.rate or (_mean_rate(first) if timed and first.downloaded else None),
            partial(_side_by_side, group, samples),
            partial(first.times, slice(samples)) if timed else lambda: None,
            session.files,
            [] if whole else list(dict.fromkeys(parts)),
            session.name,
            session.contents.subject,
            neuropil=partial(_side_by_side, neuropil, samples) if len(neuropil) == len(group) else None,
            signals=list(session_signals(session)),
            verdicts=[each.curation for each in group if each.curation],
            rejected=[
                prefix + cell for prefix, each in zip(prefixes, group, strict=True) for cell in each.rejected
            ],
            raw=first.raw,
            caveats=list(first.doubts),
            masks=partial(masks_of, session, [each.name for each in group]),
        )


def _mean_rate(series: Series) -> float:
    return float(1 / np.median(np.diff(series.times())))


def _side_by_side(group: list[Series], samples: int) -> Floats:
    return np.hstack(
        [each.values(slice(samples)).reshape(samples, int(np.prod(each.shape[1:]))) for each in group]
    )


def _with_companions(data: Dataset, source: TraceSource, every: list[TraceSource]) -> TraceSource:
    """Add the files beside the traces. A file goes with the traces whose path is most like its own."""

    def belongs(name: str) -> bool:
        return _likeness(name, source.name) == max(_likeness(name, each.name) for each in every)

    others = {each.table or each.name for each in every} - {source.table or source.name}
    tables = [each for each in data.tables if belongs(each.name) and each.name not in others]
    arrays = [each for each in data.arrays if belongs(each.name)]
    signals, neuropil, files = list(source.signals), source.neuropil, list(source.files)
    for each in (each for each in data.traces if belongs(each.name)):
        fits = (each.samples, len(each.names)) == (source.samples, len(source.names))
        if fits and re.search(_NEUROPIL, words(each.name)):
            neuropil, tables = each.load, [table for table in tables if table.name != each.name]
            files.append(_file(each.name))
        elif each.name not in {table.name for table in tables}:
            times = each.times if source.rate else None
            if times is not None or each.samples == source.samples:
                signals += matrix_signals(each, times)
    for table in tables:
        found = table_signals(table, source.samples, source.rate is not None)
        if table.name != source.table:
            signals += found
        elif source.led:
            signals += [each for each in found if is_behavioural(each.name)]
        else:
            signals += [each for each in found if each.name not in source.names]
    signals += [
        Signal(each.variable, each.name, partial(_per_frame, each))
        for each in arrays
        if each.shape in ((source.samples,), (source.samples, 1), (1, source.samples))
        and not re.fullmatch(r"t|(frame )?times?( ?stamps)?( m?s)?|frames?", words(each.variable))
    ]
    for video in tracked_videos(data):
        if belongs(video.name) and video.content.frames == source.samples:
            signals += pose_signals(video)
    names = [each.name for each in signals]
    signals = [
        replace(each, name=f"{each.part or each.file}:{each.name}") if names.count(each.name) > 1 else each
        for each in signals
    ]
    cells, described_in = _cells(source, tables, arrays)
    source = replace(source, signals=signals, neuropil=neuropil, cells=cells, files=[*files, *described_in])
    # A session's own verdict is applied already, and a list beside it would count other rows.
    found_beside = (
        None if source.session and source.verdicts else verdict_beside(source.names, tables, arrays)
    )
    return _curated(source, *found_beside) if found_beside else source


def _curated(source: TraceSource, verdict: Curation, stored_in: str) -> TraceSource:
    kept, values, neuropil = np.flatnonzero(verdict.kept), source.values, source.neuropil
    return replace(
        source,
        names=[source.names[at] for at in kept],
        values=lambda: values()[:, kept],
        neuropil=(lambda: neuropil()[:, kept]) if neuropil else None,
        cells=source.cells.iloc[kept],
        files=[*source.files, _file(stored_in)],
        verdicts=[verdict],
        rejected=[source.names[at] for at in np.flatnonzero(~verdict.kept)],
    )


def _per_frame(array: Array) -> tuple[None, NDArray[Any]]:
    return None, array.values.ravel().astype(float if array.is_numeric else object)


def _cells(source: TraceSource, tables: list[Table], arrays: list[Array]) -> tuple[pd.DataFrame, list[str]]:
    """Return each trace's position and region, and their files, from a table or from arrays in the traces' order."""
    names = source.names
    # A list in order may still hold the ROIs that were rejected.
    kept = np.concatenate([np.zeros(0, dtype=bool), *(each.kept for each in source.verdicts)])
    kept = kept if kept.sum() == len(names) else np.ones(len(names), dtype=bool)
    for table in tables:
        found = {axis: columns_like(table, axis, holds="numbers") for axis in "xyz"}
        # An area in pixels is no region.
        found["region"] = [
            name for name in columns_like(table, _REGION) if table.frame[name].dtype.kind not in "iuf"
        ]
        rows = pd.DataFrame({key: table.frame[each[0]] for key, each in found.items() if each})
        if not ({"x", "y"} <= set(rows) or "region" in rows):
            continue
        if (key := key_column(table, names)) is not None:
            return rows.set_axis(key).loc[names], [_file(table.name)]
        rows = rows[kept] if len(rows) == len(kept) else rows
        if len(rows) == len(names):
            return rows.set_axis(names), [_file(table.name)]
    cells, files = pd.DataFrame(index=names), []
    for array in arrays:
        own = words(array.variable)
        if array.shape[:1] not in ((len(names),), (len(kept),)):
            continue
        used = kept if array.shape[0] != len(names) else slice(None)
        if array.shape[1:] in ((2,), (3,)) and re.search(POSITIONS, own):
            cells[list("xyz")[: array.shape[1]]] = array.values[used]
        elif len(array.shape) == 1 and re.search(rf"\b({_REGION})\b", own) and "region" not in cells:
            cells["region"] = array.values[used].astype(str)
        else:
            continue
        files.append(_file(array.name))
    return cells, files


def _likeness(name: str, other: str) -> tuple[int, int]:
    """Return how many folders two paths share, and then how many words."""
    first, second = (PurePosixPath(_file(each)).with_suffix("") for each in (name, other))
    shared = set(first.parents) & set(second.parents)
    return len(shared), len(set(words(str(first)).split()) & set(words(str(second)).split()))


def _file(name: str) -> str:
    return name.partition(":")[0]


def _own(name: str) -> str:
    return name.rpartition("/")[2]
