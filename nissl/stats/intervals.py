"""95% intervals over units."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nissl.arrays import Floats


def mean_interval(values: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Return the mean, low and high (Student's t) over the first axis, which holds the units. NaN is skipped.

    `values` may have further axes.

    >>> [round(float(each), 2) for each in nissl.stats.mean_interval([1, 2, 3])]
    [2.0, -0.48, 4.48]
    """
    given = np.ma.masked_invalid(np.asarray(values, dtype=float))
    count = given.count(axis=0)
    mean = np.ma.filled(given.mean(axis=0), np.nan)
    squares = np.ma.filled(((given - mean) ** 2).sum(axis=0), np.nan)
    dof = np.where(count > 1, count - 1, np.nan)
    half = stats.t.ppf(0.975, dof) * np.sqrt(squares / dof / (dof + 1))
    return np.asarray(mean), np.asarray(mean - half), np.asarray(mean + half)


def mean_with_bars(values: ArrayLike, kind: str) -> tuple[float, float, float]:
    """Return one group's mean and the ends of its error bar: a 95% "interval", the "sem" or the "sd"."""
    mean, low, high = map(float, mean_interval(values))
    if kind == "interval" or np.isnan(low):
        return mean, low, high
    given = np.asarray(values, dtype=float)
    half = float(np.nanstd(given, ddof=1) / (np.sqrt(np.isfinite(given).sum()) if kind == "sem" else 1))
    return mean, mean - half, mean + half


def share_interval(share: float, count: float) -> tuple[float, float]:
    """Return Wilson's interval. `count` may be an effective number of units."""
    weight = stats.norm.ppf(0.975) ** 2 / count
    centre = (share + weight / 2) / (1 + weight)
    half = np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return float(max(0, min(centre - half, share))), float(min(1, max(centre + half, share)))


def jackknife_error(without: ArrayLike) -> float:
    """Return the jackknife standard error, from the estimates that each leave one unit out."""
    each = np.asarray(without, dtype=float)
    return float(np.sqrt((len(each) - 1) * each.var()))


def fisher_z(r: ArrayLike) -> Floats:
    return np.asarray(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)))


def correlation_interval(r: float, error: float) -> tuple[float, float]:
    """Return Fisher's interval, from the standard error of his z. It holds `r`, even where that is ±1."""
    low, high = np.tanh(fisher_z(r) + stats.norm.ppf(0.975) * error * np.array([-1, 1]))
    return min(float(low), r), max(float(high), r)
