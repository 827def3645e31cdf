"""From columns of text to columns of numbers and labels."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nissl.phrases import counted, listed
from nissl.tables.cells import blanks, meaning
from nissl.tables.cells.ids import is_id_name
from nissl.tables.table import Meaning, Table


def typed(table: Table, file: Path) -> Table:
    """Return the table with numbers as numbers and gaps as NaN, and with notes on what was in doubt."""
    frame, meanings, notes = table.frame.copy(deep=False), dict(table.meanings), list(table.notes)
    labels, gaps = [], []
    for name in [name for name, kind in frame.dtypes.items() if kind.kind == "O"]:
        written = frame[name]
        marked = blanks.marks_in(written)
        given = written.mask(marked)
        numbers = meaning.as_numbers(given, file)
        units: list[str] = []
        if numbers is None and not is_id_name(name):
            bare, units = meaning.split_units(given)
            if len(units) == 1:
                given, numbers = bare, meaning.as_numbers(bare, file)
            elif 1 < len(units) <= 3 and max(map(len, units)) <= 4:
                notes.append(
                    f"{name} of {table.name} mixes the units {listed(units)}, so it is read as text."
                )
        if numbers is None and (words := meaning.failed_measurements(given)):
            failed = given.isin(words)
            numbers = meaning.as_numbers(given.mask(failed), file)
            if numbers is not None:
                limits = sum(map(meaning.is_limit, given[failed]))
                notes.append(caveat := _on_failed(table.name, name, given[failed], limits))
                meanings[name] = replace(table.meaning(name), caveats=(caveat,), out_of_range=limits)
        if numbers is not None:
            frame[name] = numbers
            if len(units) == 1:
                meanings[name] = replace(meanings.get(name, Meaning()), units=units[0])
            gaps += [written[marked]] if marked.any() else []
        elif marked.any():
            labels.append(name)
    for name in labels:
        written = frame[name]
        declared = table.meaning(name).levels
        kept = blanks.labels_among_marks(written, gaps[:50])
        kept += [code for code in declared if code.casefold() in ("na", "null") and written.eq(code).any()]
        frame[name] = written.mask(blanks.marks_in(written) & ~written.isin(kept))
        notes += _on_marks(table.name, written, kept)
    return Table(table.name, frame, meanings, tuple(notes))


def _on_failed(table: str, column: str, failed: pd.Series, limits: int) -> str:
    # Other words are not quoted: a remark may hold a name.
    kinds = Counter(f"“{cell}”" if _is_quotable(cell) else "other text" for cell in failed)
    which = listed((f"{kind} ({count})" for kind, count in kinds.items()), most=4)
    bias = " Leaving out values beyond a limit of detection can bias the result." if limits else ""
    verb = "holds no number and is" if len(failed) == 1 else "hold no number and are"
    return f"In {column} of {table}, {counted(len(failed), 'cell')} {verb} left out: {which}.{bias}"


def _is_quotable(cell: str) -> bool:
    return meaning.is_limit(cell) and (len(cell) < 13 or bool(re.fullmatch(r"\D+(ed|ble|limit)", cell)))


def _on_marks(table: str, written: pd.Series, kept: list[str]) -> list[str]:
    """Say how NA and null were read, wherever they could be a group."""
    counts, notes = written.value_counts(), []
    for mark in (str(each) for each in counts.index if str(each).casefold() in ("na", "null")):
        rows = counted(int(counts[mark]), "row")
        if mark in kept:
            notes.append(
                f"In {written.name} of {table}, {mark} is read as a group ({rows}). "
                "If it marks a missing value, leave those cells empty."
            )
        elif counts[mark] > 1 and 1 < len(counts) <= min(20, len(written) / 2):
            notes.append(
                f"In {written.name} of {table}, {mark} is read as missing ({rows}). If it is a group, rename it."
            )
    return notes
