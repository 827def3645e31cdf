"""Association between two measures of the same units."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nissl import output
from nissl.errors import InputError
from nissl.stats.intervals import correlation_interval, fisher_z, jackknife_error
from nissl.stats.resampling.nulls import shuffled_null


@dataclass(frozen=True)
class Correlation:
    r: float
    interval: tuple[float, float]
    p: float | None
    n: int


def correlate(
    first: ArrayLike, second: ArrayLike, *, ranks: bool = False, seed: int | None = None
) -> Correlation:
    """Return Pearson's r (Spearman's with `ranks`) over independent units, with 1,000 permutations, two-sided.

    `first` and `second` have one value per unit. Not for time series, whose samples are not independent units: use
    `correlate_series`. A series cannot be told from a sorted table, so it is not refused here.

    >>> round(correlate([1, 2, 3, 4, 5, 6], [1, 3, 2, 5, 4, 6]).r, 2)
    0.89
    """
    pair = np.array([first, second], dtype=float)
    if not np.isfinite(pair).all():
        raise ValueError("values must be finite: drop those units and report them with nissl.exclude")
    units = pair.shape[1]
    if units < 5 or not np.ptp(pair, axis=1).all():
        raise InputError("A correlation needs at least 5 units, and both measures must vary.")
    x, y = stats.zscore(stats.rankdata(pair, axis=1) if ranks else pair, axis=1)
    r = float(np.clip(x @ y / units, -1, 1))
    # Fisher's z; the wider variance for ranks is Bonett and Wright's. Both assume even scatter.
    error = max(np.sqrt((1 + ranks * r**2 / 2) / (units - 3)), _jackknife_error(x, y))
    null = shuffled_null(units, seed=seed)
    p = null.p(float(_studentised(x * y)), _studentised(x * y[null.orders]))
    output.method(
        "statistics",
        f"{'Spearman' if ranks else 'Pearson'}'s r was tested two-sided by its studentised value under "
        f"{null.in_words()}; its 95% interval was on Fisher's z scale, from the larger of the "
        f"{'Bonett–Wright' if ranks else 'normal-theory'} and the jackknife error.",
        cites=["phipson2010"],
        software=["scipy"],
    )
    return Correlation(r, correlation_interval(r, error), p, units)


def _studentised(products: np.ndarray) -> np.ndarray:
    """Permuting plain r would also reject where one measure merely spreads more at the other's extremes."""
    return np.asarray(np.abs(products.sum(axis=-1)) / np.sqrt((products**2).sum(axis=-1) + 1e-12))


def _jackknife_error(x: np.ndarray, y: np.ndarray) -> float:
    """Of Fisher's z, from leaving out each unit in turn. `x` and `y` are z-scores."""
    units = len(x)

    def without(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.asarray(a @ b - a * b * units / (units - 1))

    each = without(x, y) / np.sqrt(np.maximum(without(x, x) * without(y, y), 1e-12))
    return jackknife_error(fisher_z(each))
