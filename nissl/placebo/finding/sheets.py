"""Whatever holds a target, seen as rows and columns of stored cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.tables.cells.blanks import labels_among_marks
from nissl.tables.table import as_label, is_missing

Ints = NDArray[np.intp]
Cells = NDArray[Any]
# New cells by sheet and column.
Changes = dict[str, dict[str, Cells]]
# A whole new file, bytes to write at offsets of the old one, or another file that takes its place.
Content = bytes | list[tuple[int, bytes]] | Path

EVENTS = "annotations"
# Two identifiers that come from a file's path. No header can spell them.
FILE, SUBJECT = "\0file", "\0subject"


@dataclass(frozen=True)
class Sheet:
    """Cells keep the type that they are stored in, so that they can be written back unchanged."""

    file: Path
    name: str
    columns: list[str]
    load: Callable[[], dict[str, Cells]]
    in_time: bool = False
    # Columns that are one quantity, such as the x and y of a position.
    tied: bool = False
    # Columns that are files of their own, as arrays that lie side by side are.
    homes: dict[str, Path] = field(default_factory=dict)
    rows: str = "rows"


@dataclass
class Stack:
    """Sheets of one kind, such as every session's trials, one below the other."""

    sheets: list[Sheet]
    derived: dict[str, Cells] = field(default_factory=dict)
    """Ids that no column holds as such, like the first parts of another's. They are never written."""
    _codes: dict[str, Ints] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[str]:
        return [name for name in self.sheets[0].columns if all(name in each.columns for each in self.sheets)]

    @cached_property
    def edges(self) -> Ints:
        """Where each sheet begins, and where the last one ends."""
        return np.cumsum([0, *(len(next(iter(each.values()))) for each in self._loaded)])

    @property
    def title(self) -> str:
        first, more = self.sheets[0].file.name, len({sheet.file for sheet in self.sheets}) - 1
        return f"{first} and {more} more" if more else first

    def __len__(self) -> int:
        return int(self.edges[-1])

    def find(self, name: str) -> str | None:
        """The column as it is spelled here."""
        alike = (each for each in self.columns if each.casefold() == name.strip().casefold())
        return name if name in self.columns else next(alike, None)

    def cells(self, column: str) -> Cells:
        if column in self.derived:
            return self.derived[column]
        if column == FILE:
            return np.repeat(np.arange(len(self.sheets)), np.diff(self.edges))
        if column == SUBJECT:
            found = (re.findall(r"(?<![^\W_])sub-[^\W_]+", str(sheet.file)) for sheet in self.sheets)
            return np.repeat(np.array([each[-1] if each else "" for each in found]), np.diff(self.edges))
        parts = [each[column] for each in self._loaded]
        alike = len({part.dtype for part in parts}) == 1
        return np.concatenate(parts, dtype=None if alike else object)

    def labels(self, column: str) -> Cells:
        """Cells as text, with "" for what is missing."""
        codes, values = pd.factorize(self.cells(column))
        texts = [
            as_label(each.decode(errors="replace") if isinstance(each, bytes) else each) for each in values
        ]
        # A genotype may be called null.
        cells = np.array([*texts, ""], object)[codes]
        kept = labels_among_marks(pd.Series(cells, dtype="str")) if any(map(is_missing, texts)) else ()
        shown = ("" if is_missing(text) and text not in kept else text for text in texts)
        labels: Cells = np.array([*shown, ""], object)[codes]
        return labels

    def codes(self, column: str) -> Ints:
        """One number for each distinct value, and -1 for what is missing."""
        if column not in self._codes:
            labels = self.labels(column)
            self._codes[column] = pd.factorize(np.where(labels == "", np.array(None), labels))[0]
        return self._codes[column]

    def numbers(self, column: str) -> Floats | None:
        """None unless nearly all that is there is a number."""
        labels = pd.Series(self.labels(column), dtype=object)
        numbers: Floats = pd.to_numeric(labels.str.replace(",", "."), errors="coerce").to_numpy(float)
        return numbers if np.isfinite(numbers).sum() >= max(1, 0.9 * (labels != "").sum()) else None

    def groups(self, columns: list[str]) -> Ints:
        """One number for each combination of values, in order of appearance."""
        groups = np.zeros(len(self), np.intp)
        for column in columns:
            groups = pd.factorize(groups * (len(self) + 1) + self.codes(column) + 1)[0]
        return groups

    @cached_property
    def _loaded(self) -> list[dict[str, Cells]]:
        return [sheet.load() for sheet in self.sheets]


def stacked(sheets: list[Sheet]) -> list[Stack]:
    """Sheets belong together if their format is one and they share their columns, or their name but for digits."""
    stacks: list[Stack] = []
    known: dict[object, Stack] = {}
    for sheet in sheets:
        name = (
            sheet.name if sheet.in_time and sheet.name else re.sub(r"\d+", "", sheet.file.name + sheet.name)
        )
        keys = [(sheet.file.suffix, name), (sheet.file.suffix, *sheet.columns)]
        stack = next((known[key] for key in keys if key in known), None)
        if stack is None:
            stacks.append(stack := Stack([]))
        stack.sheets.append(sheet)
        known |= dict.fromkeys(keys, stack)
    return stacks


def count(codes: Ints) -> int:
    return len(pd.unique(codes))


def determines(first: Ints, second: Ints) -> bool:
    """Whether rows that agree in `first` always agree in `second`."""
    return count(first * (int(second.max(initial=0)) + 2) + second + 1) == count(first)
