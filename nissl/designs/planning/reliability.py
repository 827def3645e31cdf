"""How well repeated measurements of the same units agree."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.outcomes.units import averaging, unit_means
from nissl.designs.planning.samples import require_plain
from nissl.designs.result import Estimate, Result, Test, step
from nissl.errors import InputError
from nissl.phrases import counted
from nissl.study.design import Design
from nissl.study.variables import Variable

_ONE_WAY = step(
    "Reliability was the intraclass correlation of single measurements under a one-way random model, ICC(1,1), with "
    "its F interval and a one-sided F test against zero.",
    "shrout1979",
)
_TWO_WAY = step(
    "Reliability was the intraclass correlation of single measurements under a two-way random model of absolute "
    "agreement, ICC(2,1), in the units that had every level, with its F interval and a one-sided F test against zero.",
    "shrout1979",
    "mcgraw1996",
)
_ERROR = step("The standard error of measurement was the root mean variance within units.")


def reliability(design: Design, outcome: Variable) -> Result:
    """Return the intraclass correlation of single measurements, and the standard error of measurement.

    With a factor for the occasion or the rater it is ICC(2,1), absolute agreement. With none, a unit's rows are its
    repeats, and it is ICC(1,1).
    """
    require_plain(design, outcome, "Reliability")
    values, notes = design.frame[[outcome.name]].dropna(), []
    steps = [_TWO_WAY if design.factors else _ONE_WAY, _ERROR]
    if design.factors:
        name = design.factors[0].name
        points = unit_means(design, values, [name])
        steps[:0] = averaging(replace(design, frame=design.frame.loc[values.index]), len(points), [name])
        wide = points.pivot(columns=name, values=outcome.name)
        if lacking := int(wide.isna().any(axis=1).sum()):
            notes.append(f"Left out {counted(lacking, design.unit)} without a value for each {name}.")
        points = points.loc[wide.dropna().index]
    else:
        points = values.set_axis(design.units[values.index])
    if (points.index.value_counts() > 1).sum() < 3 or points[outcome.name].nunique() < 2:
        raise InputError(
            f"Reliability needs at least 3 units that were each measured twice or more in {outcome.shown}."
        )
    estimates = _two_way(wide.dropna().to_numpy(float)) if design.factors else _one_way(points[outcome.name])
    return Result(outcome, design, estimates, points, notes=notes, steps=tuple(steps))


def _one_way(values: pd.Series) -> list[Estimate]:
    units = values.groupby(level=0)
    n, total, means = units.ngroups, len(values), units.transform("mean")
    between = float(((means - values.mean()) ** 2).sum()) / (n - 1)
    error = max(float(((values - means) ** 2).sum()) / (total - n), 1e-12 * between)
    repeats, f = (total - (units.size() ** 2).sum() / total) / (n - 1), between / error
    icc, low, high = (
        (each - 1) / (each + repeats - 1)
        for each in f / np.r_[1, stats.f.ppf([0.975, 0.025], n - 1, total - n)]
    )
    return _estimates("ICC(1,1)", icc, (low, high), f, (n - 1, total - n), error)


def _two_way(wide: np.ndarray) -> list[Estimate]:
    """Follow McGraw and Wong (1996), who call it ICC(A,1)."""
    n, k = wide.shape
    between, occasions = k * wide.mean(axis=1).var(ddof=1), n * wide.mean(axis=0).var(ddof=1)
    left = wide - wide.mean(axis=0) - wide.mean(axis=1, keepdims=True) + wide.mean()
    error = max(float((left**2).sum()) / ((n - 1) * (k - 1)), 1e-12 * wide.var())
    icc = (between - error) / (between + (k - 1) * error + k * (occasions - error) / n)
    a, b = k * icc * occasions, (n * (1 - icc) + k * icc * (n - 1)) * error
    df = max((a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1))), 1)
    low, high = (
        n * (between - f * error) / (f * (k * occasions + (k * n - k - n) * error) + n * between)
        for f in stats.f.ppf([0.975, 0.025], n - 1, df)
    )
    scatter = float(wide.var(axis=1, ddof=1).mean())
    return _estimates("ICC(2,1)", icc, (low, high), between / error, (n - 1, (n - 1) * (k - 1)), scatter)


def _estimates(
    method: str, icc: float, interval: tuple[float, float], f: float, df: tuple[int, int], variance: float
) -> list[Estimate]:
    test, n = Test(method, "F", float(f), df, float(stats.f.sf(f, *df))), df[0] + 1
    return [
        Estimate("score", "icc", (), float(icc), n, (float(interval[0]), float(interval[1])), test=test),
        Estimate("summary", "standard error of measurement", (), float(np.sqrt(variance)), n),
    ]
