"""The commonest tests without each unit, for all units at once: t tests and Pearson's correlation."""

import numpy as np
import pandas as pd
from scipy import special

from nissl.designs.amounts.comparing import FEWEST_UNITS
from nissl.designs.amounts.means import UNIT
from nissl.designs.result import Result


def without_each(result: Result) -> pd.DataFrame | None:
    """Return the first estimate's value, low, high and p, in a row for each unit that is left out.

    Return None unless the formula, with nobody left out, gives the engine's own value and p.
    """
    first, points = result.estimates[0], result.points
    if first.corrected_p is not None or not first.test or result.design.covariates:
        return None
    with np.errstate(all="ignore"):
        if first.role == "correlation":
            found = (
                _correlations(points) if points.index.is_unique and len(points) > FEWEST_UNITS + 1 else None
            )
        else:
            found = _t_tests(samples, first.neutral) if (samples := _samples(result)) else None
    if found is None or not np.isfinite(found).all(axis=None):
        return None
    is_same = np.allclose(found.iloc[0][["value", "p"]], [first.value, first.test.p], rtol=1e-6, atol=0)
    return found.iloc[1:] if is_same and len(found) - 1 == result.design.units.nunique() else None


def _samples(result: Result) -> list[pd.Series]:
    """Return each unit's value in two groups, or in one sample, such as of changes. Empty for other designs."""
    first, factors = result.estimates[0], result.design.factors
    if UNIT not in result.points or len(factors) != len(first.levels) // 2:
        return []
    points = result.points.set_index(UNIT)
    values = points[result.outcome.name].astype(float)
    samples = [values[points[factors[0].name] == each] for each in first.levels] or [values]
    if not all(each.index.is_unique and len(each) > FEWEST_UNITS for each in samples):
        return []
    return [samples[0] - samples[1]] if factors and factors[0].is_within else samples


def _t_tests(samples: list[pd.Series], neutral: float) -> pd.DataFrame:
    """Return Welch's or the one-sample test of everyone, and then without each."""
    values = pd.concat(samples)
    groups = np.repeat(range(len(samples)), [len(each) for each in samples])
    means, variances, sizes = [], [], []
    for group, sample in enumerate(samples):
        is_left_out = np.r_[False, groups == group]
        own = np.where(is_left_out, np.r_[0, values - sample.mean()], 0)
        n = len(sample) - is_left_out
        means.append(sample.mean() - own / n)
        variances.append(
            _squares_left(sample.var() * (len(sample) - 1), own**2 * len(sample) / n) / (n - 1) / n
        )
        sizes.append(n)
    value, variance = means[0] - sum(means[1:]), sum(variances)
    degrees = variance**2 / sum(each**2 / (n - 1) for each, n in zip(variances, sizes, strict=True))
    half = special.stdtrit(degrees, 0.975) * np.sqrt(variance)
    p = 2 * special.stdtr(degrees, -np.abs(value - neutral) / np.sqrt(variance))
    return pd.DataFrame(
        {"value": value, "low": value - half, "high": value + half, "p": p}, [None, *values.index]
    )


def _correlations(points: pd.DataFrame) -> pd.DataFrame:
    """Return Pearson's test of everyone, and then without each."""
    x, y = np.pad((points - points.mean()).to_numpy(float), ((1, 0), (0, 0))).T
    n = len(points) - (np.arange(len(x)) > 0)
    xx, yy = (_squares_left(each @ each, each**2 * len(points) / n) for each in (x, y))
    r = (x @ y - x * y * len(points) / n) / np.sqrt(xx * yy)
    low, high = (np.tanh(np.arctanh(r) + special.ndtri(each) / np.sqrt(n - 3)) for each in (0.025, 0.975))
    p = 2 * special.stdtr(n - 2, -np.abs(r) * np.sqrt((n - 2) / (1 - r**2)))
    return pd.DataFrame({"value": r, "low": low, "high": high, "p": p}, [None, *points.index])


def _squares_left(total: float, removed: np.ndarray) -> np.ndarray:
    """Return NaN where one unit is so far out that subtracting it leaves too few digits."""
    return np.where(total - removed > 1e-7 * total, total - removed, np.nan)
