"""What a MATLAB file of any version holds that could be a column."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from nissl.placebo.finding.sheets import Cells

MOST_VALUES = 5_000_000


@dataclass(frozen=True)
class Vector:
    """Numbers, rows of text, a cell array of single values, or one field of all elements of a struct array.

    `name` is as in data.trials.side. `place` has the indices of the cells and struct arrays on the way to it.
    """

    name: str
    place: tuple[int, ...]
    cells: Cells
    put: Callable[[Cells], None]


def as_cells(values: Iterable[Any]) -> Cells:
    """Return the values as they are, each with its own type."""
    return np.fromiter(values, object)


def is_vector(shape: tuple[int, ...]) -> bool:
    return 0 < int(np.prod(shape)) == max(shape, default=1) <= MOST_VALUES


def fitted(cells: Cells, dtype: np.dtype[Any]) -> Cells:
    """Return numbers in the type that their place has, unless some from another file do not fit it."""
    values = np.array(cells.tolist())
    with np.errstate(invalid="ignore"):
        cast: Cells = values.astype(dtype)
    return cast if np.array_equal(cast, values, equal_nan=True) else values
