"""Where a table's body starts, and the names that one or several rows above it give to its columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nissl.tables.cells.ids import is_id_name
from nissl.tables.cells.meaning import BLANKS, is_limit, is_number, label_shape
from nissl.tables.sheets.workbooks import Merge, Rows
from nissl.tables.table import Meaning

SAMPLE_ROWS = 200
_JUDGED_COLUMNS = 60
_MOST_ROWS = 5
_LONGEST_UNIT = 12


@dataclass(frozen=True)
class TableHeader:
    """`start` is the body's first row, and `rows` are the header's own, as they are written.

    `names` are all empty if the first row is already data.
    """

    start: int
    names: list[str]
    rows: Rows = field(default_factory=list)
    meanings: dict[int, Meaning] = field(default_factory=dict)


def find_header(sample: Rows, width: int, merges: Sequence[Merge] = ()) -> TableHeader:
    """Return the header among a table's first rows. Titles above it are passed over."""
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in sample]
    widths = np.array([width - row.count("") for row in rows])
    if not widths.any():
        return TableHeader(0, [""] * width)
    usual = np.quantile(widths[widths > 0], 0.75, method="lower")
    # A title is narrower than the rows; the header may lack only the name of an index column.
    first = int((widths >= max(usual - 1, min(usual, 2))).argmax())
    # Above a sparse table a title may be as wide as the rows, but an empty row and the wider header follow it.
    if first + 2 < len(rows) and not widths[first + 1] and widths[first + 2] > widths[first]:
        first += 0 if any(map(is_number, rows[first + 2])) else 2
    # A lone column of labels in which the first comes again is a list with no header.
    if width == 1 and rows[first] in rows[first + 1 :] and not any(is_number(row[0]) for row in rows):
        return TableHeader(first, [""])
    body = _Body(rows[first + 1 :], width)
    # Where no one row names every column, the first wide row is already data.
    if first and (_is_all_numbers(rows[first]) or body.could_hold(rows[first])):
        above = _joined(rows, _top(rows, first - 1, first), first, merges)
        if all(name for name, cell in zip(above.names[1:], rows[first][1:], strict=True) if cell) and any(
            above.names[1:]
        ):
            return above
    if _is_all_numbers(rows[first]) or _is_labelled_data(rows[first], rows[first + 1 :]):
        return TableHeader(first, [""] * width)
    # R leaves out the cell above its row names.
    below = sample[first + 1 : first + 2]
    if below and len(sample[first]) == width - 1 == len(below[0]) - 1 and _row_names(rows[first + 1 :]):
        rows[first] = ["", *rows[first][:-1]]
    start = first + 1
    while start < min(first + _MOST_ROWS, len(rows) - 2) and _is_heading(rows, first, start, body):
        start += 1
    return _joined(rows, _top(rows, first, start), start, merges)


class _Body:
    """What the first columns hold further down: numbers, or which labels."""

    def __init__(self, rows: Rows, width: int) -> None:
        self.numeric: list[int] = []
        self.labels: dict[int, Counter[str]] = {}
        for place in range(min(width, _JUDGED_COLUMNS)):
            cells = [row[place] for row in rows if row[place].casefold() not in BLANKS]
            if cells and sum(is_number(cell) or is_limit(cell) for cell in cells) >= 0.6 * len(cells):
                self.numeric.append(place)
            elif cells:
                self.labels[place] = Counter(map(label_shape, cells))

    def could_hold(self, row: list[str]) -> bool:
        """Return whether a row has numbers and labels like those of the body."""
        has_labels = any(self.labels[place][label_shape(row[place])] > 1 for place in self.labels)
        return has_labels and any(is_number(row[place]) for place in self.numeric)


def _is_all_numbers(row: list[str]) -> bool:
    """Return whether a top row is data: numbers, other than the 0, 1, 2 that pandas writes as names."""
    numbers = pd.to_numeric(pd.Series([cell for cell in row if cell.lower() not in BLANKS]), "coerce")
    return bool(numbers.notna().all() and row[0] and numbers.tolist() != list(range(len(numbers))))


def _is_labelled_data(row: list[str], below: Rows) -> bool:
    """Return whether a top row is a label and its measurements. Numbers that name columns are whole or in order."""
    cells = [cell for cell in row[1:] if cell]
    if not row[0] or is_id_name(row[0]) or len(cells) < 3 or not all(map(is_number, cells)):
        return False
    values = pd.to_numeric(pd.Series(cells), "coerce")
    is_ordered = values.is_unique and (values.is_monotonic_increasing or values.is_monotonic_decreasing)
    has_labels = all(not is_number(each[0]) for each in below)
    return has_labels and not is_ordered and bool((values % 1 > 0).any() or values.duplicated().any())


def _row_names(rows: Rows) -> bool:
    rows = [row for row in rows if any(row)]
    return len({row[0] for row in rows}) == len(rows) < 2 * sum(bool(row[-1]) for row in rows)


def _is_heading(rows: Rows, first: int, at: int, body: _Body) -> bool:
    """Return whether a row below the first names is more header: words above numbers, beside no known label."""
    row, top = rows[at], rows[first]
    if len(row) < 2 or not any(row) or not body.numeric:
        return False
    words = [row[place] for place in body.numeric if row[place].casefold() not in BLANKS]
    labels = {place: shapes for place, shapes in body.labels.items() if row[place]}
    if any(shapes[label_shape(row[place])] > 1 for place, shapes in labels.items()):
        return False
    if any(is_number(word) or is_limit(word) for word in words):
        # Days 1, 2, 3 under one heading, where the ids are left blank.
        is_spanned = _faults(top, row) > 0 and all(is_number(word) for word in words)
        return is_spanned and at == first + 1 and bool(body.labels) and not labels and not row[0]
    if not words:
        # pandas gives the index's name a row of its own, and a row of units may have only dashes.
        is_index = at > first + 1 and bool(row[0]) and not any(row[1:])
        return is_index or (bool(body.labels) and set(row) <= {"", "-", "–"})
    # Where every row has a name of its own, this row's name proves nothing.
    is_foreign = any(max(shapes.values()) > 1 for shapes in labels.values())
    return not labels or is_foreign or _faults(top, row) > 0


def _faults(names: list[str], below: list[str]) -> int:
    """Count the columns with a cell `below` that have no name, or another's."""
    used = [name for name, cell in zip(names, below, strict=True) if name or cell]
    return len(used) - len(set(used) - {""})


def _top(rows: Rows, top: int, start: int) -> int:
    """Return the header's highest row. A title or a "key, value" line starts at the left and has no gap."""
    while top > 0 and start - top < _MOST_ROWS:
        row, lower = rows[top - 1], rows[top]
        left = next((place for place, cell in enumerate(lower) if cell), 0)
        filled = [place for place, cell in enumerate(row) if cell]
        has_gap = bool(filled) and filled[-1] - min(left, filled[0]) >= len(filled)
        completes = len(filled) > 1 and any(not lower[place] for place in filled)
        if not (has_gap or completes) or any(row[place].endswith((":", "=")) for place in filled):
            break
        top -= 1
    return top


def _joined(rows: Rows, top: int, start: int, merges: Sequence[Merge]) -> TableHeader:
    """Name the columns by as few rows as tell them apart. The other rows are units and descriptions."""
    own = rows[top:start]
    if len(own) == 1:
        return TableHeader(start, own[0], own)
    spread = [_spread(rows, top, at, start, merges) for at in range(top, start)]
    columns = list(zip(*spread, strict=True))
    whole = ["".join(cells) for cells in columns]
    depth = min(
        range(1, len(own) + 1), key=lambda count: _faults(["".join(each[:count]) for each in columns], whole)
    )
    paths = [list(dict.fromkeys(filter(None, cells[:depth]))) for cells in columns]
    endings = Counter(tuple(path[cut:]) for path in paths for cut in range(len(path)))
    names, meanings = [], {}
    for place, path in enumerate(paths):
        telling = [
            cut for cut in range(len(path)) if endings[tuple(path[cut:])] == 1 and not is_number(path[cut])
        ]
        cut = max(telling, default=0)
        names.append(" ".join(path[cut:]))
        rest = [row[place] for row in own[depth:] if row[place].casefold() not in BLANKS]
        units = [cell.strip("()[]") for cell in rest if len(cell) <= _LONGEST_UNIT]
        told = [*path[:cut], *(cell for cell in rest if len(cell) > _LONGEST_UNIT)]
        meanings[place] = Meaning(" ".join(told), units=" ".join(units))
    return TableHeader(start, names, own, meanings)


def _spread(rows: Rows, top: int, at: int, start: int, merges: Sequence[Merge]) -> list[str]:
    """Return a header row with each heading above all of its columns: those merged, or else those up to the next."""
    row = list(rows[at])
    spans = [(left, right) for (upper, left), (_, right) in merges if upper == at and left < right]
    for left, right in spans:
        for place in range(left + 1, min(right + 1, len(row))):
            row[place] = row[left]
    for place in range(1, 0 if spans else len(row)):
        has_lower = any(lower[place] and lower[place - 1] for lower in rows[at + 1 : start])
        if has_lower and not any(upper[place] for upper in rows[top : at + 1]):
            row[place] = row[place - 1]
    return row


def unique_names(names: Sequence[str]) -> list[str]:
    """Return the names with the empty ones and the repeats numbered.

    >>> unique_names(["", "area", "area"])
    ['column_1', 'area', 'area.1']
    """
    unique: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for position, written in enumerate(names, 1):
        name = base = " ".join(written.split()) or f"column_{position}"
        while name in unique:
            seen[base] += 1
            name = f"{base}.{seen[base]}"
        unique[name] = None
    return list(unique)
