"""Rows nested in animals: neurons in sessions in mice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from nissl.errors import InputError
from nissl.roles import OCCASIONS
from nissl.stats.resampling.relabelling import varies_within

_FEWEST = 3


@dataclass(frozen=True)
class Nested:
    """A test of nested rows. `n` counts the animals that it rests on, and `counts` every level down to "rows".

    `contrast` says what `value` is, and `freedom` is the test's degrees of freedom.
    """

    value: float
    interval: tuple[float, float]
    p: float
    n: int
    counts: dict[str, int]
    freedom: float
    contrast: str
    method: str


@dataclass(frozen=True)
class Hierarchy:
    """Nested rows. `levels` numbers each one's animal, session and so on. `predictor` is 1 for the first group."""

    values: np.ndarray
    predictor: np.ndarray
    levels: list[np.ndarray]
    counts: dict[str, int]
    varies: np.ndarray
    grouped: bool
    contrast: str

    def tested(self, value: float, error: float, dof: float, method: str) -> Nested:
        if not error > 1e-9 * np.abs(self.values).max():
            raise InputError(
                "The animals do not differ at all, so no error can be estimated. Look for copies."
            )
        value, half = float(value), float(stats.t.ppf(0.975, dof) * error)
        p, n = float(2 * stats.t.sf(abs(value) / error, dof)), len(self.varies)
        if 0 < self.varies.sum() < n:
            n = int(self.varies.sum())
            method += f", within the {n} of {len(self.varies)} animals in which the effect varies"
        return Nested(value, (value - half, value + half), p, n, self.counts, dof, self.contrast, method)


def read_hierarchy(
    table: pd.DataFrame, value: str, effect: str | None, levels: Sequence[str], paired: bool | None = None
) -> Hierarchy:
    """Number the levels, and refuse a design with too few animals."""
    names = [levels] if isinstance(levels, str) else list(levels)
    if not names:
        raise ValueError(
            'levels must name the columns of the nesting from the top, as in ["mouse", "session"]'
        )
    used = [value, *names, *([] if effect is None else [effect])]
    if absent := [name for name in used if name not in table.columns]:
        raise ValueError(f"table has no column {absent}; it has {list(table.columns)}")
    values = table[value].to_numpy(float)
    if not len(table) or table[used].isna().any(axis=None) or not np.isfinite(values).all():
        raise ValueError(f"{used} must not be missing: drop those rows and report them with nissl.exclude")
    predictor, grouped, contrast = _predictor(table, effect)
    if effect and grouped and paired is None and _may_restart(table, value, effect, names[0]):
        raise InputError(
            f"Both groups of {effect} have the same ids in {names[0]}. Pass paired=True if they are the same "
            "individuals, or paired=False if each group numbers its own."
        )
    apart = [effect] if effect and grouped and paired is False else []
    # Session 1 of one mouse is not session 1 of another.
    codes = [
        table.groupby([*apart, *names[: at + 1]], observed=True).ngroup().to_numpy()
        for at in range(len(names))
    ]
    counts = {name: int(each.max()) + 1 for name, each in zip(names, codes, strict=True)}
    varies = varies_within(predictor, codes[0])
    if varies.any():
        sizes = [int(varies.sum())]
    elif grouped:
        sizes = [len(set(codes[0][predictor == each])) for each in (1, 0)]
    else:
        sizes = [len(varies)]
    if min(sizes) < _FEWEST:
        raise InputError(
            f"A test needs at least {_FEWEST} of {names[0]} in each group (or with both conditions), got {sizes}. "
            f"More rows do not make up for that: describe each {names[0]} and report no p."
        )
    return Hierarchy(values, predictor, codes, counts | {"rows": len(table)}, varies, grouped, contrast)


def _may_restart(table: pd.DataFrame, value: str, effect: str, top: str) -> bool:
    """Return whether both groups count their ids from one, and nothing shows that they are the same animals."""
    means = table.groupby([top, effect], observed=True)[value].mean().unstack()
    numbers = means.index.astype(str).str.extract(r"^\D*(\d+)(?:\.0)?$")[0].astype(float)
    shared = means.dropna().to_numpy(float)
    if len(shared) < _FEWEST or numbers.hasnans or numbers.min() > 1 or numbers.max() > 1.5 * len(numbers):
        return False
    said = re.sub(r"[\W\d_]+", " ", " ".join(map(str, [effect, *means.columns]))).casefold()
    # The rows of two animals that were sorted together alternate strictly, or come in a few runs.
    own = table[effect].groupby(table[top], observed=True)
    switches, steps = (own.shift().ne(table[effect]).sum() - len(means)), len(table) - len(means)
    if re.search(OCCASIONS, said) or 4 * len(means) < switches < 0.9 * steps:
        return False
    return not (
        np.ptp(shared, axis=0).all() and stats.pearsonr(*shared.T, alternative="greater").pvalue < 0.05
    )


def _predictor(table: pd.DataFrame, effect: str | None) -> tuple[np.ndarray, bool, str]:
    if effect is None:
        return np.ones(len(table)), False, "mean"
    column = table[effect]
    kinds = sorted(column.unique())
    numeric = pd.api.types.is_numeric_dtype(column)
    if len(kinds) == 2:
        first, second = kinds[::-1] if numeric else kinds
        return (column == first).to_numpy(float), True, f"{first} minus {second}"
    if len(kinds) > 2 and numeric:
        return column.to_numpy(float), False, f"slope on {effect}"
    raise InputError(
        f"{effect} must be a number or hold two groups, and holds {len(kinds)}. "
        "Test one pair at a time, and pass the p-values to correct."
    )
