"""Tests of one correlation: over independent units, within units, or along time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl import output
from nissl.designs.outcomes.coefficients import FEWEST_UNITS, Coefficients, jackknifed, least_squares
from nissl.designs.result import Interval, Test, step
from nissl.findings import ALPHA, MethodStep
from nissl.stats.intervals import correlation_interval, fisher_z
from nissl.stats.series import MOST_SHIFTS, autocorrelation, correlate_series

_MOST_EXACT_RANKS = 9
_PEARSON = step("Pearson's r was tested by Student's t, and had Fisher's z interval.")
_SPEARMAN = step("Spearman's r was tested by Student's t.")
_EXACT = step("Spearman's r was tested against all permutations of the ranks.")
_RANK_INTERVAL = step("Its interval was Fisher's, with Bonett and Wright's variance.", "bonett2000")
_HC3 = step(
    "As the scatter was uneven along the line, Pearson's r was tested by the slope's t with HC3 errors, and its "
    "Fisher's z interval was widened by the ratio of that error to the usual one.",
    "mackinnon1985",
)
_WITHIN = step(
    "The repeated-measures correlation was Pearson's r of the values centred within each unit, and was tested on "
    "Fisher's z scale.",
    "bakdash2017",
)


@dataclass(frozen=True)
class TestedCorrelation:
    """Without a `test`, `note` says why there is none."""

    __test__ = False

    r: float
    n: int
    interval: Interval | None = None
    test: Test | None = None
    slope_interval: Interval | None = None
    note: str = ""


def pearson(x: np.ndarray, y: np.ndarray) -> float:
    """Return the correlation of two centred columns, which is zero if one is constant."""
    return float(np.clip(x @ y / max(np.sqrt((x @ x) * (y @ y)), 1e-300), -1, 1))


def residuals(columns: np.ndarray, nuisance: np.ndarray) -> tuple[np.ndarray, int]:
    """Regress centred `nuisance` out of centred columns. Return what is left, and the parameters that this took."""
    size = np.linalg.norm(nuisance, axis=0)
    scaled = nuisance[:, size > 0] / size[size > 0]
    if not scaled.size:
        return columns, 0
    weights, _, rank, _ = np.linalg.lstsq(scaled, columns, rcond=1e-9)
    return columns - scaled @ weights, int(rank)


def between_units(x: np.ndarray, y: np.ndarray, adjusted: int, ranks: bool) -> TestedCorrelation:
    """Test centred values of independent units, from which `adjusted` covariates were removed."""
    r, n, df = pearson(x, y), len(x), len(x) - 2 - adjusted
    if df < 2:
        return TestedCorrelation(r, n, note=f"a test needs at least {4 + adjusted} independent values")
    fit, note = least_squares(x[:, None], y, 1 + adjusted), ""
    method = "Spearman's test" if ranks else "Pearson's test"
    # The wider variance for ranks is Bonett and Wright's.
    error = float(np.sqrt((1 + r**2 / 2 if ranks else 1) / (df - 1)))
    if not ranks and (robust := _robust_to_uneven_scatter(x, y, fit)):
        error *= float(np.sqrt(robust.covariance[0, 0] / fit.covariance[0, 0]))
        fit, method = robust, "t test with HC3 errors"
        note = "The scatter is uneven along the line, so the test uses robust (HC3) errors."
    _, slope_interval, test = fit.contrast(np.ones(1), method)
    if ranks and not adjusted and n <= _MOST_EXACT_RANKS:
        test = _exact_spearman(x, y).after(_EXACT, _RANK_INTERVAL)
    else:
        test = test.after(_SPEARMAN, _RANK_INTERVAL) if ranks else test.after(_HC3 if note else _PEARSON)
    return TestedCorrelation(r, n, correlation_interval(r, error), test, slope_interval, note)


def _robust_to_uneven_scatter(x: np.ndarray, y: np.ndarray, fit: Coefficients) -> Coefficients | None:
    """Return the fit with HC3 errors if the scatter grows towards the ends of x (White's test)."""
    left = y - fit.values[0] * x
    if len(x) < 20 or np.ptp(x**2) < 1e-9 * np.ptp(x) ** 2 or np.ptp(left**2) < 1e-12 * (y @ y):
        return None
    leverage = 1 / len(x) + x**2 / (x @ x)
    variance = np.sum((x * left / np.maximum(1 - leverage, 1e-9)) ** 2) / (x @ x) ** 2
    is_uneven = variance > 1.5 * fit.covariance[0, 0] and any(
        test(x**2, left**2).pvalue < 0.01 for test in (stats.pearsonr, stats.spearmanr)
    )
    return replace(fit, covariance=np.array([[variance]])) if is_uneven else None


def _exact_spearman(x: np.ndarray, y: np.ndarray) -> Test:
    from itertools import permutations

    null = np.abs(np.array(list(permutations(y))) @ x)
    p, least = (float(np.mean(null >= each - 1e-9)) for each in (abs(x @ y), null.max()))
    return Test("Spearman's exact test", "S", float(np.sum((x - y) ** 2)), (), p, least)


def within_units(x: np.ndarray, y: np.ndarray, units: pd.Series) -> TestedCorrelation:
    """Test the repeated-measures correlation of values centred in each unit. Units may have slopes of their own."""
    return jackknifed_over(x, y, units, _WITHIN)


def jackknifed_over(x: np.ndarray, y: np.ndarray, units: pd.Series, how: MethodStep) -> TestedCorrelation:
    """Test the correlation of centred values by leaving out each unit's rows in turn. `how` says what they are."""
    r, n = pearson(x, y), units.nunique()
    if n < FEWEST_UNITS:
        return TestedCorrelation(r, n, note=f"a test needs at least {FEWEST_UNITS} independent units")

    def z_and_slope(kept: np.ndarray) -> np.ndarray:
        a, b = x[kept], y[kept]
        return np.array([fisher_z(pearson(a, b)), a @ b / max(a @ a, 1e-300)])

    fit = jackknifed(z_and_slope, units)
    _, (low, high), test = fit.contrast(np.array([1, 0]), "jackknife t test")
    slope_interval = fit.contrast(np.array([0, 1]), "")[1]
    return TestedCorrelation(
        r, n, (float(np.tanh(low)), float(np.tanh(high))), test.after(how), slope_interval
    )


def is_autocorrelated(series: np.ndarray) -> bool:
    """Return whether neighbours are more alike than chance allows, at the first lag or over the first ten."""
    if len(series) < 8 or not np.ptp(series):
        return False
    lags = autocorrelation(series)[1 : 1 + min(10, len(series) // 5)] + 1 / len(series)
    return bool(max(abs(lags[0]), lags.sum() / np.sqrt(len(lags))) > 1.7 / np.sqrt(len(series)))


def along_time(x: np.ndarray, y: np.ndarray, family: int) -> TestedCorrelation:
    """Test two autocorrelated series by shifts, or by prewhitening where shifts could not pass in this `family`."""
    r, n = pearson(x, y), len(x)
    least = 1 / (min(n // 4, MOST_SHIFTS) + 1)
    if least * family < ALPHA:
        with output.muted():
            found = correlate_series(x, y)
        note = "Both series are autocorrelated, so they were tested against shifts in time."
        return TestedCorrelation(
            r, n, found.interval, Test("shift test", "", r, (), found.p, least, found.steps), note=note
        )
    order = int(np.clip(n // 10, 1, 10))
    both = np.c_[x, y]
    past = np.hstack([both[order - lag : n - lag] for lag in range(1, order + 1)])
    new, adjusted = residuals(both[order:] - both[order:].mean(axis=0), past - past.mean(axis=0))
    if (new.std(axis=0) < 1e-6 * both.std(axis=0)).any():
        return TestedCorrelation(
            r, n, note="the series drift, and are too short to tell a relation from drift"
        )
    whitened = between_units(new[:, 0], new[:, 1], adjusted, ranks=False)
    if not whitened.test:
        return TestedCorrelation(r, n, note=whitened.note)
    if whitened.test.p < ALPHA and whitened.r * r < 0:
        return TestedCorrelation(
            r, n, note="the slow drift and the fast changes go together in opposite ways"
        )
    note = (
        "Both series are autocorrelated and too short for a shift test, so the test is of what each sample adds to "
        f"the last {order} (prewhitened r = {whitened.r:.2f})."
    )
    how = step(
        f"As both series were autocorrelated, the test was of their partial correlation given the last {order} "
        f"samples of both{', with HC3 errors' if whitened.note else ''}; r itself was not adjusted for those."
    )
    return TestedCorrelation(
        r, n, None, replace(whitened.test, method="t test after prewhitening", steps=(how,)), note=note
    )
