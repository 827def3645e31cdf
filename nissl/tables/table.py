"""A table with what its authors said about each column."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from nissl.errors import InputError
from nissl.files.text import entry
from nissl.phrases import listed
from nissl.tables import OF_FILES
from nissl.tables.cells.spellings import folded, usual_spellings

# "None" is absent on purpose: it is a real level of a column such as "treatment".
MISSING = {
    "",
    "n/a",
    "na",
    "nan",
    "null",
    "#n/a",
    "#div/0!",
    "#value!",
    "#ref!",
    "#num!",
    "#name?",
    "#null!",
}
SHEET = "sheet"
_OF_SHEETS = "The group or cohort that has a sheet of its own"
_OF_BLOCKS = "The group: the title of the block"


@dataclass(frozen=True)
class Meaning:
    """What is known of a column. `caveats` go with any result that uses it.

    `out_of_range` counts the cells, now missing, that said "<0.5" or "n.d.".
    """

    description: str = ""
    levels: dict[str, str] = field(default_factory=dict)
    units: str = ""
    caveats: tuple[str, ...] = ()
    out_of_range: int = 0

    @classmethod
    def of_sheets(cls) -> Self:
        """Return the meaning of the column that says which sheet a row is from."""
        return cls(_OF_SHEETS)

    @classmethod
    def of_blocks(cls) -> Self:
        """Return the meaning of the column that says which block of a sheet a row is from."""
        return cls(_OF_BLOCKS)

    @classmethod
    def of_files(cls) -> Self:
        """Return the meaning of a column that is taken from the paths of files."""
        return cls(OF_FILES)

    @classmethod
    def from_text(cls, description: str) -> Self:
        """Return a meaning whose levels are the codes in a description, as in “0 = left, 1 = right”."""
        pairs = re.findall(r"(?<![\w.])(-?\d+|[A-Z]{1,3})\s*(?:=|:|\bfor\b)\s*([^,;()=:]+)", description)
        levels = {code: re.sub(r"\s+(and|or)$", "", text.strip(" .")) for code, text in pairs}
        return cls(description, levels if len(levels) > 1 else {})

    @classmethod
    def from_sidecar(cls, about: Any) -> Self:
        """Return the meaning in one column's entry of a BIDS sidecar."""
        if not isinstance(about, dict):
            return cls.from_text(str(about))
        description = str(entry(about, "Description") or entry(about, "LongName"))
        stated = entry(about, "Levels", {})
        levels = {
            str(code).strip(): str(entry(text, "Description") if isinstance(text, dict) else text)
            for code, text in (stated.items() if isinstance(stated, dict) else ())
        }
        return cls(description, levels or cls.from_text(description).levels, str(entry(about, "Units")))

    def joined(self, other: "Meaning") -> Self:
        """Return this meaning, with the other's for whatever it leaves open."""
        return replace(
            self,
            description=self.description or other.description,
            levels=self.levels or other.levels,
            units=self.units or other.units,
            caveats=(*self.caveats, *other.caveats),
            out_of_range=self.out_of_range + other.out_of_range,
        )

    def misfit(self, values: Iterable[object]) -> str:
        """Return why the levels cannot be those of a column with these values, or "" if they can.

        A described code may go unused, and a value undescribed. Both at once, with that value close to the
        codes, is what another numbering looks like, and it would shift every label.

        >>> Meaning(levels={"1": "rest", "2": "left", "3": "right"}).misfit([0, 1, 2])
        'the description has the codes 1, 2 and 3, but the data has 0, 1 and 2. The meanings are not applied.'
        >>> Meaning(levels={"1": "rest", "2": "left", "3": "right"}).misfit([1, 2, 255])
        ''
        """
        described, held = _codes(self.levels), _codes(values)
        strays = held - described
        # A scale may have only its ends described.
        is_like = held & described and len(held) <= len(described) + 1
        if not (is_like and described - held) or not any(
            min(described) - 2 <= each <= max(described) + 2 for each in strays
        ):
            return ""
        return (
            f"the description has the codes {listed(sorted(described))}, but the data has {listed(sorted(held))}. "
            "The meanings are not applied."
        )


@dataclass(frozen=True)
class Table:
    """`files` are the tables of the files that it was stacked from, if it was."""

    name: str
    frame: pd.DataFrame
    meanings: dict[str, Meaning] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    files: tuple["Table", ...] = field(default=(), repr=False)

    def column(self, name: str) -> str:
        """Return the column's name as the table spells it."""
        if name in self.frame.columns:
            return name
        for column in self.frame.columns:
            if column.casefold() == name.strip().casefold():
                return str(column)
        columns = listed(self.frame.columns, most=30)
        raise InputError(f"There is no column {name!r} in {self.name}. It has {columns}.")

    def sheets(self) -> list["Table"]:
        """Return the files, sheets or blocks that this table was stacked from."""
        columns = [name for name in self.frame.columns if self.is_origin(name)]
        if self.files or not columns:
            return list(self.files)
        of_blocks = self.meaning(columns[-1]).description == _OF_BLOCKS
        whole = self.name if of_blocks else self.name.partition(":")[0]
        return [
            Table(f"{whole}:{title}", rows.drop(columns=columns[-1]).reset_index(drop=True), self.meanings)
            for title, rows in self.frame.groupby(columns[-1], sort=False)
        ]

    def is_origin(self, column: str) -> bool:
        """Return whether a column says which file, sheet or block each row is from."""
        return self.meaning(column).description in (_OF_SHEETS, _OF_BLOCKS, OF_FILES)

    def meaning(self, column: str) -> Meaning:
        return self.meanings.get(column, Meaning())

    def level_meaning(self, column: str, value: str) -> str:
        levels = self.meaning(column).levels
        if value in levels:
            return levels[value]
        alike = (code for code in levels if folded(code) == folded(value))
        return next((levels[code] for code in alike if usual_spellings(pd.Series([code, value]))), "")

    def numbers(self, name: str) -> pd.Series:
        """Return a column as numbers. Raises InputError, showing a cell that is none."""
        values = self.frame[self.column(name)]
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        if len(odd := values[numbers.isna()].dropna()):
            # A column of mere text may hold names, which must not reach a message.
            such = f"{odd.iloc[0]!r}" if len(odd) < numbers.count() else "text"
            raise InputError(f"{values.name} must hold numbers for this, but in {self.name} it holds {such}.")
        return numbers

    def labels(self, name: str) -> pd.Series:
        """Return a column as category names: 1.0 reads as "1", and accidental spellings are one."""
        values = self.frame[self.column(name)]
        if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
            # Only values of one type read alike whenever they are equal.
            values = values.map(as_label, na_action="ignore")
        codes, distinct = pd.factorize(values)
        names = pd.Series(distinct).map(as_label).to_numpy(object)
        merged, spellings = pd.factorize(names)
        text = pd.Series(pd.Categorical.from_codes(merged[codes[codes >= 0]], pd.Index(spellings, object)))
        usual = usual_spellings(text, self.meaning(self.column(name)).levels)
        labels = np.array([*(usual.get(each, each) for each in names), np.nan], object)
        return pd.Series(labels[codes], values.index, object, values.name)


def is_missing(cell: str) -> bool:
    return cell.strip().casefold() in MISSING


def _codes(values: Iterable[object]) -> set[int]:
    matches = (re.fullmatch(r"(-?\d{1,9})(\.0)?", as_label(value)) for value in values)
    return {int(match[1]) for match in matches if match}


def as_label(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return " ".join(str(value).split())
