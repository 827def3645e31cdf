"""Hypotheses as weights on a design's cells, which every model of amounts can test.

A factor with levels has a coefficient for each. One that is an amount has two: the value at its mean, and its slope.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg, stats

from nissl.arrays import Floats
from nissl.designs.result import Test, step
from nissl.findings import MethodStep
from nissl.study.design import Factor

Weights = Mapping[str, Floats]
"""Rows of weights for some factors, by name. The other factors are averaged over."""
SPHERICITY = step(
    "The degrees of freedom of within effects with three or more levels were multiplied by the Greenhouse–Geisser ε.",
    "greenhouse1959",
)


@dataclass(frozen=True)
class Tested:
    """A hypothesis. One of a single row has a `value`, its standard `error`, and the units' `spread`."""

    test: Test | None
    value: float | None = None
    error: float = 0.0
    spread: float = 0.0
    pooled: Test | None = None
    """Beside Welch's test, the one with a pooled error. Only that gives the share of variance."""


def cell_matrix(factors: Sequence[Factor], rows: pd.DataFrame) -> Floats:
    """Return the design matrix that has a column for each cell of these factors."""
    matrix = np.ones((len(rows), 1))
    for factor in factors:
        values = rows[factor.name].to_numpy()
        if factor.levels:
            own = np.equal.outer(values.astype(object), np.array(factor.levels, dtype=object)).astype(float)
        else:
            own = np.c_[np.ones(len(rows)), (values - values.mean()) / values.std()]
        matrix = (matrix[:, :, None] * own[:, None, :]).reshape(len(rows), -1)
    return matrix


def cell_weights(factors: Sequence[Factor], weights: Weights) -> Floats:
    """Return a hypothesis as rows of weights on the columns of `cell_matrix`."""
    rows: Floats = np.ones((1, 1))
    for factor in factors:
        rows = np.asarray(np.kron(rows, weights.get(factor.name, _average(factor))), dtype=float)
    return rows


def with_covariates(cells: Floats, count: int, of_covariates: Floats | None) -> Floats:
    """Return weights on the cells and then on `count` covariates: those on the `cells`, unless the others are given."""
    if of_covariates is None:
        return np.pad(cells, ((0, 0), (0, count)))
    return np.pad(of_covariates, ((0, 0), (cells.shape[1], 0)))


def _average(factor: Factor) -> Floats:
    count = len(factor.levels)
    return np.full((1, count), 1 / count) if count else np.array([[1.0, 0.0]])


def at_level(factor: Factor, level: str) -> Floats:
    return np.eye(len(factor.levels))[[factor.levels.index(level)]]


def effect_of(factor: Factor, rows: pd.DataFrame) -> Floats:
    """Return the weights of a factor's effect: a slope, first minus second, or orthonormal contrasts."""
    if not factor.levels:
        return np.array([[0.0, 1 / rows[factor.name].to_numpy().std()]])
    return np.array([[1.0, -1.0]]) if len(factor.levels) == 2 else linalg.helmert(len(factor.levels))


def is_estimable(weights: Floats, projection: Floats) -> bool:
    """Return whether the data determine these weighted sums. `projection` is onto the design matrix's rows."""
    return bool(np.abs(weights - weights @ projection).max() < 1e-7 * np.abs(weights).max())


def t_test(method: str, value: float, error: float, degrees: float, *steps: MethodStep) -> Test:
    t = value / error
    return Test(method, "t", float(t), (float(degrees),), float(2 * stats.t.sf(abs(t), degrees)), steps=steps)


def f_test(method: str, f: float, above: float, below: float, *steps: MethodStep) -> Test:
    p = float(stats.f.sf(f, above, below))
    return Test(method, "F", float(f), (float(above), float(below)), p, steps=steps)
