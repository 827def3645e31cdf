"""Numbers such as 999 and -99 that stand for a missing value."""

import re

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.tables.cells.ids import is_id_name

_LONG = (
    -99999,
    -9999,
    -999.9,
    -999,
    -888,
    -99.9,
    -99,
    777,
    888,
    999,
    999.9,
    999.99,
    8888,
    9999,
    99999,
    999999,
)
# These are ordinary values as often as they are codes, and need more proof.
_SHORT = (-9, -1, 99)
_CODES = (*_LONG, *_SHORT)
_UNKNOWN = r"(?i)\s*(missing|unknown|n/?a|no data|not (available|applicable|known|recorded|measured))\b.*"
_WIDE, _VALUES_AT_ONCE = 50, 1_000_000


def columns_with_codes(frame: pd.DataFrame) -> list[str]:
    """Return the columns of measurements whose lowest or highest value could be a code."""
    numbers = frame.select_dtypes("number")
    if numbers.empty:
        return []
    step = max(1, _VALUES_AT_ONCE // len(numbers))
    parts = (numbers.iloc[:, at : at + step].to_numpy(float) for at in range(0, numbers.shape[1], step))
    lowest, highest = np.hstack([(np.fmin.reduce(each), np.fmax.reduce(each)) for each in parts])
    is_high = np.isin(highest, _CODES)
    if len(highest) > _WIDE and (lowest >= 0).mean() > 0.95 and (highest % 1 == 0).mean() > 0.95:
        # In a matrix of counts, a number that other columns exceed is a count like any other.
        is_high &= np.sort(np.where(is_high, 0, np.nan_to_num(highest)))[-3] < highest
    if len(highest) > 2 and all(re.fullmatch(r"column_\d+", name) for name in numbers.columns):
        return []  # A bare matrix has no measures.
    return [name for name in numbers.columns[is_high | np.isin(lowest, _CODES)] if not is_id_name(name)]


def judge_codes(values: pd.Series, levels: dict[str, str]) -> tuple[list[float], list[float]]:
    """Return the values that stand for a gap, and those that may but are kept. A sidecar's `levels` decide first.

    >>> judge_codes(pd.Series([31.8, 999, 30.1, 44.5]), {})
    ([999], [])
    >>> judge_codes(pd.Series([640, 999, 815, 930]), {})
    ([], [])
    """
    numbers = values.to_numpy(float, na_value=np.nan)
    present = [code for code in _CODES if (numbers == code).any()]
    rest = numbers[np.isfinite(numbers) & ~np.isin(numbers, present)]
    missing: list[float] = []
    doubtful: list[float] = []
    for code in present:
        if (meaning := levels.get(f"{code:g}")) is not None:
            missing += [code] if re.fullmatch(_UNKNOWN, meaning) else []
        elif len(np.unique(rest)) > 1 and not rest.min() <= code <= rest.max():
            if _is_impossible(code, rest, int((numbers == code).sum())):
                missing.append(code)
            elif len(np.unique(rest)) > 5 and not _is_near(code, rest) and (code < -9 or rest.min() >= 0):
                doubtful.append(code)
    return missing, doubtful


def _is_near(code: float, rest: Floats) -> bool:
    return len(rest) > 0 and bool(rest.min() - np.ptp(rest) <= code <= rest.max() + np.ptp(rest))


def _is_impossible(code: float, rest: Floats, count: int) -> bool:
    """Return whether a code is of another size than the other values, or of another sign."""
    lowest, highest = rest.min(), rest.max()
    gap, is_varied = max(lowest - code, code - highest), len(np.unique(rest)) > 5
    if code in _LONG:
        is_far = gap > 2 * (highest - lowest) and abs(code) > 2 * np.abs(rest).max()
        return bool(is_far or code < 0 <= lowest)
    if code > 0:  # Beside the points of a rating scale, or years of school.
        return bool(len(np.unique(rest)) > 2 and (rest % 1 == 0).all() and code > 4 * np.abs(rest).max())
    stands_out = gap > highest - lowest or lowest >= 50 or (count > 1 and (rest % 1 > 0).mean() > 0.8)
    return bool(is_varied and lowest > 0 and stands_out)
