"""Tables as people and spreadsheets save them. Each step from cells to a tidy table is in `sheets`."""

from contextlib import suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd

from nissl.errors import InputError
from nissl.files.text import entry, read_text, sidecar_or_warning
from nissl.phrases import listed
from nissl.tables.cells.checks import checked
from nissl.tables.cells.meaning import rough_numbers
from nissl.tables.cells.values import typed
from nissl.tables.sheets import blocks
from nissl.tables.sheets.delimited import (
    GZIPPED,
    QDEC,
    SPACED,
    is_delimited,
    is_gzipped,
    read_delimited,
    unpacked_name,
)
from nissl.tables.sheets.headers import SAMPLE_ROWS, TableHeader, find_header, unique_names
from nissl.tables.sheets.regions import Block, find_blocks
from nissl.tables.sheets.replicates import replicates_table
from nissl.tables.sheets.stacking import stack_blocks, stack_sheets
from nissl.tables.sheets.summaries import without_summaries
from nissl.tables.sheets.workbooks import Worksheet, read_sheets
from nissl.tables.table import Meaning, Table

__all__ = [
    "GZIPPED",
    "QDEC",
    "SPACED",
    "SUFFIXES",
    "WORKBOOKS",
    "is_delimited",
    "is_gzipped",
    "read_cells",
    "read_table",
    "read_tables",
    "unique_names",
]

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
HEADER_NOTE = "The header of"
SUFFIXES = (".csv", ".tsv", *WORKBOOKS)


def read_table(file: Path) -> Table:
    """Return a file's only table."""
    first, *others = read_tables(file)
    if others:
        sheets = listed(each.name.rpartition(":")[2] for each in (first, *others))
        raise InputError(f"{file.name} has several tables ({sheets}). Save the one you mean alone.")
    return first


def read_tables(file: Path) -> list[Table]:
    """Return a text file's table or a workbook's tables, with the meanings in a JSON file of the same name."""
    notes: list[str] = []
    stem = unpacked_name(file)
    sidecar = _sidecar(stem.with_suffix(".json"), notes) or _sidecar(stem.with_suffix(".JSON"), notes)
    if file.suffix.lower() in WORKBOOKS:
        first, *others = _of_workbook(file, sidecar, notes)
    else:
        header, body, sheet = read_delimited(file)
        first, *others = (sheet and _of_blocks(sheet, file.name, sidecar, file)) or [
            _table(file.name, header, body, sidecar, file, _title(sheet, header))
        ]
    return [checked(each) for each in (replace(first, notes=(*notes, *first.notes)), *others)]


def read_cells(file: Path) -> dict[str, list[list[str]]]:
    """Return the cells of each sheet of a workbook as text, hidden sheets too, with nothing mended."""
    return {sheet.name: sheet.rows for sheet in read_sheets(file)}


def _sidecar(file: Path, notes: list[str]) -> dict[str, Any]:
    """Return the content of a JSON sidecar, or an empty dict.

    A list of the same name is the same table in another form, not its sidecar.
    """
    with suppress(InputError):
        if file.is_file() and read_text(file).lstrip().startswith("["):
            return {}
    return sidecar_or_warning(file, notes)


def _of_workbook(file: Path, sidecar: dict[str, Any], notes: list[str]) -> list[Table]:
    """Return a workbook's tables. A sheet that cannot be read is named in `notes`."""
    sheets = [each for each in read_sheets(file) if sum(map(any, each.rows)) > 1]
    if not sheets:
        raise InputError(f"{file.name} holds no rows below its header.")
    whole: list[Table] = []
    unstacked: list[Table] = []
    problems = []
    for sheet in sheets:
        name = f"{file.name}:{sheet.name}" if sheets[1:] else file.name
        try:
            own = _of_blocks(sheet, name, sidecar, file) or [_of_sheet(sheet, name, sidecar, file)]
            (unstacked if sheet.hidden or own[1:] else whole).extend(own)
        except InputError as error:
            problems.append(f"The sheet {sheet.name} is left out. {error}" if sheets[1:] else str(error))
    if not (tables := stack_sheets(whole, file.name) + unstacked):
        raise InputError(problems[0])
    notes += problems
    return tables


def _of_blocks(sheet: Worksheet, name: str, sidecar: dict[str, Any], file: Path) -> list[Table]:
    """Return the tables in a sheet's blocks, or none if the whole sheet is one ordinary table."""
    found, remarks = find_blocks(sheet)
    if len(found) + len(remarks) < 2 and not any(replicates_table(each, name) for each in found):
        return []
    titles = unique_names([each.title or f"block {at}" for at, each in enumerate(found, 1)])
    tables, notes = [], []
    for block, title in zip(found, titles, strict=True):
        try:
            tables.append(_of_block(block, sheet, f"{name}:{title}" if found[1:] else name, sidecar, file))
        except InputError as error:
            notes.append(f"The block at {block.address} of {name} is left out. {error}")
    if not tables:
        raise InputError(notes[0])
    if remarks:
        notes.append(f"Left out of {name}: the notes at {listed(each.address for each in remarks)}.")
    if tables[1:]:
        are_beside = len({each.top for each in found}) == 1
        tables = stack_blocks(tables, name, "group" if are_beside else blocks.SECTION)
    return [replace(tables[0], notes=(*tables[0].notes, *notes)), *tables[1:]]


def _of_block(block: Block, sheet: Worksheet, name: str, sidecar: dict[str, Any], file: Path) -> Table:
    if table := replicates_table(block, name):
        return typed(blocks.filled_down(table), file)
    merges = [
        ((top - block.top, left - block.left), (bottom - block.top, right - block.left))
        for (top, left), (bottom, right) in sheet.merges
        if block.top <= top < block.bottom and 0 <= left - block.left < block.width
    ]
    return _of_sheet(replace(sheet, rows=block.cells.tolist(), merges=merges), name, sidecar, file, block.top)


def _of_sheet(sheet: Worksheet, name: str, sidecar: dict[str, Any], file: Path, top: int = 0) -> Table:
    """Return the cells as one table. Messages count its rows from `top`."""
    header = find_header(sheet.rows[:SAMPLE_ROWS], len(sheet.rows[0]), sheet.merges)
    body = blocks.unmerged(pd.DataFrame(sheet.rows, dtype="str").iloc[header.start :], sheet.merges)
    return _table(name, header, body.set_axis(body.index + top), sidecar, file, _title(sheet, header))


def _title(sheet: Worksheet | None, header: TableHeader) -> str:
    """Return the single cell that stands nearest above the header, or ""."""
    above = (
        [[cell.strip() for cell in row if cell.strip()] for row in sheet.rows[: header.start]]
        if sheet
        else []
    )
    return next((row[0] for row in reversed(above) if len(row) == 1), "")


def _table(
    name: str, header: TableHeader, body: pd.DataFrame, sidecar: dict[str, Any], file: Path, title: str
) -> Table:
    frame = _used_cells(name, header, body)
    empty_rows = body.index.difference(frame.index).tolist()
    notes = [f"{HEADER_NOTE} {name} is read from {len(header.rows)} rows."] if header.rows[1:] else []
    if remarks := _remarks_beside(name, header, frame, file):
        notes.append(f"Left out of {name}: the notes beside it, in a column with no name.")
        frame = frame.drop(columns=remarks).dropna(how="all")
    places = list(frame.columns)
    frame.columns = pd.Index(unique_names([header.names[place] for place in places]))
    meanings = {
        column: Meaning.from_sidecar(entry(sidecar, column, {})).joined(header.meanings.get(place, Meaning()))
        for place, column in zip(places, frame.columns, strict=True)
    }
    table = blocks.with_sections(Table(name, frame, meanings, tuple(notes)), title)
    table = typed(blocks.filled_down(without_summaries(table)), file)
    table = blocks.with_numbered_sections(table, empty_rows)
    lost_rows = len(table.frame) < len(body)
    whole = {each: "int64" for each, values in table.frame.items() if lost_rows and _is_whole(values)}
    return replace(table, frame=(table.frame.astype(whole) if whole else table.frame).reset_index(drop=True))


def _is_whole(values: pd.Series) -> bool:
    """Return whether a column of floats holds only whole numbers.

    An empty row, now gone, makes the parser read whole numbers as floats.
    """
    return values.dtype.kind == "f" and bool((values % 1 == 0).all() and values.abs().max() < 2**53)


def _used_cells(name: str, header: TableHeader, body: pd.DataFrame) -> pd.DataFrame:
    """Return the body without padding, empty rows, unnamed empty columns and repeats of the header."""
    texts = [place for place, kind in body.dtypes.items() if kind.kind not in "iuf"]
    for place in texts:
        body[place] = body[place].str.strip().replace("", None)
    filled, names = body.notna(), header.names
    kept = filled.any(axis=1)
    for row in header.rows if texts else ():
        repeats = ~filled.drop(columns=texts).any(axis=1)
        for place in texts:
            repeats &= body[place].fillna("").eq(row[place] if place < len(row) else "")
        kept &= ~repeats
    if not kept.any():
        raise InputError(f"{name} holds no rows below its header.")
    places = [place for place, used in filled.any().items() if used or names[place]]
    return body.loc[kept, places].copy()


def _remarks_beside(name: str, header: TableHeader, frame: pd.DataFrame, file: Path) -> list[int]:
    """Return the unnamed last columns in which a few rows have a note.

    Raises InputError where such cells may be values, or the result of an unquoted separator.
    """
    places = list(takewhile(lambda place: not header.names[place], reversed(frame.columns[1:].tolist())))
    beyond = frame[places].notna().any(axis=1)
    if not any(header.names) or not 0 < beyond.sum() < len(frame) / 2:
        return []
    if file.suffix.lower() in WORKBOOKS and not any(rough_numbers(frame[each]).count() for each in places):
        return places
    raise InputError(
        f"Row {beyond.idxmax() + 1} of {name} has more cells than the header. Is a separator unquoted, "
        "or does something stand beside the table?"
    )
