"""Columns that give the target away, in its own table and in those that share its identifiers."""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.placebo.design import Exchangeable
from nissl.placebo.finding.nesting import FEW
from nissl.placebo.finding.sheets import FILE, Ints, Stack, count, determines
from nissl.study.hints import Hint, hint_of


def twins(
    stack: Stack, units: Ints, design: Exchangeable, values: Floats | None, fixed: list[str]
) -> list[str]:
    """For each row of `stack`, `units` gives the design's unit (or -1), and `values` the target as a number."""
    known = units >= 0
    levels, size = np.where(known, design.levels[units], -1), count(units[known])
    if count(levels[known]) < 2:
        return []
    # A target that differs between most units determines every other property of theirs, and that means nothing.
    repeats = 3 * count(levels[known]) <= size

    def is_twin(name: str) -> bool:
        cells = pd.factorize(stack.cells(name)[known])[0]
        if not repeats:
            return (
                values is not None and size >= 8 and _is_monotone(values[known], stack.numbers(name), known)
            )
        if is_prefixed(stack, name, levels):
            return True
        # Most columns are measurements with no gaps, and this spares them the conversion to text.
        if count(cells) == len(cells):
            return False
        codes, target = stack.codes(name)[known], levels[known]
        if count(codes) < 2:
            return False
        gaps = (codes < 0).astype(np.intp)
        if determines(target, codes) or (gaps.any() and determines(target, gaps)):
            return True
        # Subtypes of the groups. A number that separates them is a measurement, however well it does.
        return (
            count(codes) <= min(FEW, size / 3) and determines(codes, target) and stack.numbers(name) is None
        )

    return [name for name in stack.columns if name not in fixed and is_twin(name)]


def is_prefixed(stack: Stack, name: str, levels: Ints) -> bool:
    """Codes such as PD1001 and Control1081, whose letters go with the target."""
    known = levels >= 0
    if not re.fullmatch(r"[^\W\d]\D*\d.*", str(stack.cells(name)[known][0])):
        return False
    letters = pd.factorize(pd.Series(stack.labels(name)[known]).str.replace(r"\d+", "", regex=True))[0]
    return count(letters) > 1 and determines(levels[known], letters)


def _is_monotone(values: Floats, other: Floats | None, known: NDArray[np.bool_]) -> bool:
    """The same quantity on another scale, or cut into classes."""
    if other is None or np.isnan(other[known]).any():
        return False
    series = other[known]
    rising = np.diff(series[np.lexsort((series, values))])
    falling = np.diff(series[np.lexsort((-series, values))])
    return bool(rising.any() and ((rising >= 0).all() or (falling <= 0).all()))


def shared_keys(own: Stack, design: Exchangeable, other: Stack) -> list[tuple[str, str]]:
    """Pairs of columns by which rows of `other` find their unit. Empty unless every key has its match."""
    pairs = []
    for key in design.keys:
        match = key if key.startswith("\0") else other.find(key)
        if match is None and hint_of(key) <= Hint.GROUP:
            match = next((name for name in other.columns if hint_of(name) == hint_of(key)), None)
        if match is None:
            return []
        pairs.append((key, match))
    # Files are numbered within their stack, so they match only where both have one for each session.
    return [] if any(key == FILE for key, _ in pairs) and len(own.sheets) != len(other.sheets) else pairs


def joined(own: Stack, design: Exchangeable, other: Stack, pairs: list[tuple[str, str]]) -> Ints:
    """The unit of each row of `other`, or -1."""

    def keys(stack: Stack, columns: list[str]) -> list[tuple[str, ...]]:
        return list(zip(*(map(bare, stack.labels(name)) for name in columns), strict=True))

    units: dict[tuple[str, ...], int] = {}
    for key, unit in zip(keys(own, [key for key, _ in pairs]), design.units, strict=True):
        if unit >= 0 and units.setdefault(key, unit) != unit:
            return np.full(len(other), -1)
    return np.array([units.get(key, -1) for key in keys(other, [match for _, match in pairs])], np.intp)


def bare(identifier: str) -> str:
    """Return an id without what tables spell differently.

    >>> bare("sub-007") == bare("7")
    True
    """
    return re.sub(r"^(sub-)?0*(?=.)", "", identifier.casefold())
