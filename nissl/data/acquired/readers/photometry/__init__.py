"""Fibre photometry, and the events beside it or beside the traces of imaging."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition, Claimed
from nissl.data.acquired.readers.photometry import devices, events, nwb
from nissl.data.acquired.readers.photometry.content import IMAGING, KIND, TIME, Events, Recorded
from nissl.data.acquired.readers.photometry.tables import in_tables
from nissl.data.dataset import Dataset
from nissl.data.sessions.series import OF_CELLS
from nissl.errors import InputError, SetupError
from nissl.files.listing import is_placeholder, parsing
from nissl.phrases import counted, listed
from nissl.tables.table import Table

_READERS = {".ppd": devices.read_ppd, ".doric": devices.read_doric, ".tsq": devices.read_tdt}
SUFFIXES = tuple(_READERS)
_OF_BLOCKS = (".tsq", ".tev", ".tbk", ".tdx", ".tin", ".tnt", ".sev")


def claim(files: list[Path], root: Path) -> Claimed:
    found = Claimed()
    for file in (each for each in files if each.suffix.lower() in _READERS):
        name, own = file.relative_to(root).as_posix(), [file]
        if is_block := file.suffix.lower() == ".tsq":
            beside = [each for each in files if each.parent == file.parent]
            own = [
                each
                for each in beside
                if each.suffix.lower() in _OF_BLOCKS or each.name in ("StoresListing.txt", "Notes.txt")
            ]
        try:
            if any(map(is_placeholder, own)):
                if is_block:
                    continue  # Only its content tells photometry from electrodes.
                content, subject, notes = Recorded(), "", list[str]()
            else:
                with parsing(name):
                    content, subject, notes = _READERS[file.suffix.lower()](file)
                if not content.channels and is_block:
                    continue
                if not content.channels:
                    raise InputError(f"{name} holds no signal with times.")
            found.acquisitions.append(
                Acquisition(KIND, name, content, subject=subject, files=own, notes=notes)
            )
        except (InputError, SetupError) as error:
            found.warnings.append(str(error))
        found.files |= set(own)
    return found


def recognise(data: Dataset) -> list[Acquisition[Recorded]]:
    """Return the photometry in tables and sessions, and the traces that have events. Give all their events."""
    tables = list({each.name: each for table in data.tables for each in (table, *table.files)}.values())
    claimed = [each for each in data.acquisitions if each.kind == KIND]
    found = [*claimed, *in_tables(tables, data.traces), *_in_sessions(data)]
    read = {name for each in found for name in each.tables}
    found += _of_imaging(data, {each.name: each for each in tables if each.name not in read}, read)
    if not found:
        return []
    read |= {each.name for each in found}
    beside = [one for each in tables if each.name not in read for one in events.in_table(each)]
    beside += [one for each in data.arrays for one in events.in_array(each)]
    paths = {
        each.name: f"{_path(data, each.name)}\n{each.subject}" for each in found if not each.content.trials
    }
    added: dict[str, list[Events]] = {}
    for one in beside if paths else ():
        for name, own in events.assigned(one, _path(data, one.source), paths).items():
            added.setdefault(name, []).append(own)
    stacks = [table for table in data.tables if table.files]
    found = [_described(data, each, added.get(each.name, []), stacks) for each in found]
    data.acquisitions[:] = [each for each in data.acquisitions if each.kind != KIND]
    return [each for each in found if each.kind == KIND or each.content.events]


def _in_sessions(data: Dataset) -> Iterator[Acquisition[Recorded]]:
    for session in data.sessions:
        with suppress(InputError):
            channels = nwb.channels_in(session) if session.contents.format.startswith("NWB") else []
            if channels or any(each.kind in OF_CELLS for each in session.series.values()):
                timed, series = nwb.events_in(session), [each.series for each in channels if each.series]
                cells = [each for each in session.series.values() if each.kind in OF_CELLS and not channels]
                missing = [each.missing for each in timed if each.missing]
                yield Acquisition(
                    KIND if channels else IMAGING,
                    session.name,
                    Recorded(channels, timed),
                    parts=[*(part for each in (*series, *cells) for part in each.parts()), *missing],
                    is_outline=bool(missing) or not all(each.downloaded for each in (*series, *cells)),
                    subject=session.contents.subject,
                    columns=session.contents.subject_facts,
                    files=[data.root / each for each in session.files],
                    is_certain=bool(channels),
                )


def _of_imaging(data: Dataset, tables: dict[str, Table], read: set[str]) -> Iterator[Acquisition[Recorded]]:
    """Yield whatever `nissl.traces` may take for a recording, with the events in its own columns."""
    for each in (own for own in data.traces if own.table not in read):
        lines = []
        if table := tables.get(each.table):
            lines = events.edges_in(
                table, [*each.aside, *table.frame.select_dtypes(exclude="number")], each.times
            )
        yield Acquisition(IMAGING, each.name, Recorded(events=lines), tables=[each.table], is_certain=False)
    named = {each.name for each in data.traces}
    for array in data.arrays:
        if (
            array.name not in named
            and array.is_numeric
            and len(array.shape) == 2
            and max(array.shape) >= 100
            and min(array.shape) > 3
        ):
            yield Acquisition(IMAGING, array.name, Recorded(), is_certain=False)


def _path(data: Dataset, name: str) -> str:
    """Return a file's path in the source. Its name leaves out the folders if no other file is called the same."""
    file = name.partition(":")[0]
    own = (each for each in data.files if each.name == file and each.is_relative_to(data.root))
    return next((each.relative_to(data.root).as_posix() for each in own), file)


def _described(
    data: Dataset, found: Acquisition[Recorded], beside: list[Events], stacks: list[Table]
) -> Acquisition[Recorded]:
    content = replace(found.content, events=[*events.unlisted(found.content.events, beside), *beside])
    frames = [each.frame.drop(columns=TIME) for each in content.events]
    if table := content.trials:
        others = [name for name in table.frame if name not in content.samples]
        frames = [pd.DataFrame({name: table.labels(name) for name in others})]
    labels = pd.concat(frames) if frames else pd.DataFrame()
    factors = {str(name): sorted(own.dropna().unique()) for name, own in labels.items()}
    lit = [each.name for each in content.channels if each.role != "control"]
    if table:
        summary = f"{counted(len(table.frame), 'trial')} of {len(content.samples):,} samples, one to a row"
    else:
        has_control = len(lit) < len(content.channels)
        summary = listed(lit, most=4) + (", with a control" if has_control else "")
    tables = [*found.tables, *(each.source for each in beside)]
    tables += [each.name for each in stacks if any(one.name in tables for one in each.files)]
    paths = [data.root / _path(data, name) for name in (found.name, *tables)]
    return replace(
        found,
        content=content,
        summary=summary,
        factors=factors,
        names=[each.name for each in content.channels if each.name in lit or " under " not in each.name],
        files=list(dict.fromkeys([*found.files, *(each for each in paths if each.is_file())])),
        tables=list(dict.fromkeys(filter(None, tables))),
    )
