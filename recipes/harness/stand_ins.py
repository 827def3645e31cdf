"""Tables that look like the real ones and hold no link between columns' values. They are made in the sandbox."""

import random
import re
from pathlib import Path

import numpy as np

from nissl.data.deidentify.formats.delimited import Editable
from nissl.data.plain.traces import is_clock
from nissl.placebo.formats import grids
from nissl.recipes.harness.looking import named_files
from nissl.tables.table import is_missing

_LARGEST = 50_000_000
_FRACTION = re.compile(r"[+-]?(\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?|\d+([.,]\d*)?e[+-]?\d+)", re.I)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.I)


def write(variables: list[str], mounts: list[str]) -> None:
    """Write a stand-in for each CSV or TSV file, in a folder that is named after its variable."""
    # Not the run's seed: a script knows that, and could undo the shuffles.
    generator = random.Random()
    for name, file in named_files(variables, mounts).items():
        if file.suffix.lower() in (".csv", ".tsv") and file.stat().st_size <= _LARGEST:
            try:
                # The profile gives the range of the data's columns. That of a step's output is a result.
                content = stand_in(file, generator, keeps_range=name.startswith("NISSL_DATA/"))
            except Exception:
                # Any parser may fail in any way on a damaged file, which then has no stand-in.
                continue
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)


def stand_in(file: Path, generator: random.Random, keeps_range: bool) -> bytes:
    """Return the table with each column shuffled by itself, and random numbers in those that hold fractions.

    Missing values and time axes stay where they are, so that as many rows are complete and traces are still traces.
    """
    table = Editable(file)
    body = grids.body(table.rows)
    names = {place: name for name, place in grids.header(table.rows)[1].items()}
    for place in range(max(map(len, table.rows), default=0)):
        rows = [table.rows[at] for at in body if place < len(table.rows[at])]
        rows = [row for row in rows if not is_missing(row[place])]
        if _is_time_axis(names.get(place, ""), [row[place] for row in rows]):
            continue
        cells = generator.sample([row[place] for row in rows], len(rows))
        if any(map(_FRACTION.fullmatch, cells)):
            cells = _made_up(cells, generator, keeps_range)
        for row, cell in zip(rows, cells, strict=True):
            row[place] = cell
    return table.rewritten(set(body))


def _is_time_axis(name: str, cells: list[str]) -> bool:
    if not all(map(_NUMBER.fullmatch, cells)):
        return False
    return is_clock(name, np.array([float(cell.replace(",", ".")) for cell in cells]))


def _made_up(cells: list[str], generator: random.Random, keeps_range: bool) -> list[str]:
    numbers = [float(cell.replace(",", ".")) for cell in cells if _NUMBER.fullmatch(cell)]
    low, high = (min(numbers), max(numbers)) if keeps_range and numbers else (0, 1)
    return [
        f"{generator.uniform(low, high):.6g}"
        if _NUMBER.fullmatch(cell) or _FRACTION.fullmatch(cell)
        else cell
        for cell in cells
    ]
