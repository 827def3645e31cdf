"""Reading rows of the tables that earlier steps saved. They were scrubbed as they left the sandbox."""

import csv
import heapq
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from nissl.agents.values.answers import Part
from nissl.errors import InputError
from nissl.files.formulas import unguarded
from nissl.phrases import listed, size

MOST_BYTES, MOST_TABLES, _LONGEST_HEADER = 100 * 2**20, 20, 100_000
_COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
Row = dict[str, str]
Order = Literal["largest", "smallest", "largest magnitude"]


class Condition(BaseModel, frozen=True):
    column: str
    comparison: Literal["=", "!=", "<", "<=", ">", ">="]
    value: str

    def __str__(self) -> str:
        return f"{self.column} {self.comparison} {self.value}"

    def holds(self, row: Row) -> bool:
        cell, bound = as_number(row[self.column]), as_number(self.value)
        if cell is not None and bound is not None:
            return _COMPARISONS[self.comparison](cell, bound)
        is_equality = self.comparison in ("=", "!=")
        return is_equality and _COMPARISONS[self.comparison](
            row[self.column].casefold(), self.value.casefold()
        )


@dataclass(frozen=True)
class Selection:
    """The first `rows` of the `count` that meet the conditions, in a table of `total` rows."""

    rows: list[Row]
    count: int
    total: int


def of_part(part: Part) -> dict[str, list[str]]:
    """Return the columns of a step's tables, by the tables' names."""
    found = {}
    for file in [] if part.failure else sorted(part.location.glob("output/*.csv"))[:MOST_TABLES]:
        with file.open(encoding="utf-8", errors="replace", newline="") as lines:
            found[file.name] = next(csv.reader([unguarded(lines.readline(_LONGEST_HEADER))]), [])
    return found


def select(part: Part, name: str, where: Sequence[Condition], by: str, order: Order, most: int) -> Selection:
    """Return rows of a step's table. Sorted `by` a column, rows with no number in it are not returned."""
    held = of_part(part)
    if name not in held:
        raise InputError(
            f"The step has no table {name!r}. It has {listed(held, most=MOST_TABLES) or 'none'}."
        )
    if unknown := [each for each in (*(one.column for one in where), by) if each and each not in held[name]]:
        raise InputError(f"{name} has no column {unknown[0]!r}. It has {listed(held[name], most=50)}.")
    if vague := [
        each for each in where if each.comparison not in ("=", "!=") and as_number(each.value) is None
    ]:
        raise InputError(f"{vague[0]} needs a number.")
    count = total = 0

    def matching() -> Iterator[Row]:
        nonlocal count, total
        for row in _rows(part.location / "output" / name):
            total += 1
            if all(each.holds(row) for each in where):
                count += 1
                if as_number(row[by]) is not None if by else count <= most:
                    yield row

    def rank(row: Row) -> float:
        value = float(row[by])
        return {"largest": -value, "smallest": value, "largest magnitude": -abs(value)}[order]

    rows = heapq.nsmallest(most, matching(), rank) if by else list(matching())
    if by and count and not rows:
        raise InputError(f"{by} holds no numbers to sort by.")
    return Selection(rows, count, total)


def as_number(cell: str) -> float | None:
    try:
        value = float(cell)
    except ValueError:
        return None
    return None if math.isnan(value) else value


def _rows(file: Path) -> Iterator[Row]:
    if file.stat().st_size > MOST_BYTES:
        raise InputError(f"{file.name} is larger than {size(MOST_BYTES)}. A step of code can read it.")
    with file.open(encoding="utf-8", errors="replace", newline="") as lines:
        try:
            yield from csv.DictReader(map(unguarded, lines), restval="")
        except csv.Error as error:
            raise InputError(f"{file.name} cannot be read as a table: {error}.") from None
