"""The coefficients of a fitted model, with their intervals and Wald tests."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.result import Interval, Steps, Test, step

FEWEST_UNITS = 3
_MOST_REFITS, _FEWEST_REFITS, _ROWS_IN_ALL = 100, 20, 50_000


@dataclass(frozen=True)
class Coefficients:
    """With infinite `degrees_of_freedom` the tests are z and χ², and otherwise t and F."""

    values: np.ndarray
    covariance: np.ndarray
    degrees_of_freedom: float = np.inf
    steps: Steps = ()

    def contrast(self, weights: np.ndarray, method: str) -> tuple[float, Interval, Test]:
        """Return a weighted sum of the coefficients, its 95% interval and its test against zero."""
        value, df = float(weights @ self.values), self.degrees_of_freedom
        error = max(float(np.sqrt(max(weights @ self.covariance @ weights, 0))), 1e-12 * abs(value), 1e-300)
        half, p = float(stats.t.ppf(0.975, df)) * error, float(2 * stats.t.sf(abs(value) / error, df))
        if np.isinf(df):
            return (
                value,
                (value - half, value + half),
                Test(method, "z", value / error, (), p, steps=self.steps),
            )
        return (
            value,
            (value - half, value + half),
            Test(method, "t", value / error, (df,), p, steps=self.steps),
        )

    def joint_test(self, columns: list[int], method: str) -> Test | None:
        """Test that several coefficients are all zero, given a covariance that was estimated from units.

        Return None where the units are too few for that many coefficients.
        """
        values, count = self.values[columns], len(columns)
        df = self.degrees_of_freedom - count + 1
        if df < 1:
            return None
        wald = float(values @ np.linalg.pinv(self.covariance[np.ix_(columns, columns)]) @ values)
        if np.isinf(df):
            return Test(method, "χ²", wald, (count,), float(stats.chi2.sf(wald, count)), steps=self.steps)
        f = wald * df / (count * self.degrees_of_freedom)
        return Test(method, "F", f, (count, df), float(stats.f.sf(f, count, df)), steps=self.steps)


def least_squares(matrix: np.ndarray, y: np.ndarray, absorbed: int = 0) -> Coefficients:
    """Fit by ordinary least squares. `absorbed` counts the parameters that were already removed from the data."""
    inverse, df = np.linalg.pinv(matrix), len(y) - matrix.shape[1] - absorbed
    residuals = y - matrix @ (inverse @ y)
    return Coefficients(inverse @ y, inverse @ inverse.T * (residuals @ residuals) / df, df)


def jackknifed(
    fit: Callable[[np.ndarray], np.ndarray], units: pd.Series, between: int = 1, is_slow: bool = False
) -> Coefficients:
    """Fit all rows, and take the covariance from leaving out each unit in turn.

    `fit` maps a mask of rows to coefficients, of which `between` are estimated between units. Very many units are
    left out in batches, and in fewer of those if the fit `is_slow`.
    """
    refits = (
        max(_FEWEST_REFITS + between, min(_MOST_REFITS, _ROWS_IN_ALL // len(units)))
        if is_slow
        else _MOST_REFITS
    )
    batches = pd.factorize(units, sort=True)[0] % refits
    count = int(batches.max()) + 1
    without = np.array([fit(batches != each) for each in range(count)])
    centred = without - without.mean(axis=0)
    covariance = centred.T @ centred * (count - 1) / count
    left = (
        "each unit" if count == units.nunique() else f"each of {count} batches of units, dealt out in order,"
    )
    how = step(
        f"Errors came from the jackknife, which left out {left} in turn, and tests and intervals from Student's t "
        f"on {count - between} degrees of freedom, or from Hotelling's F for several coefficients."
    )
    return Coefficients(fit(np.ones(len(units), bool)), covariance, count - between, (how,))
