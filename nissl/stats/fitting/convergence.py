"""Iterative fits that either reach their optimum or are refused."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

from nissl.errors import InputError

Likelihood = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]
"""Maps parameters to a log likelihood, its gradient and its information matrix."""

_MOST_STEPS, _MOST_HALVINGS, _MOST_RESTARTS = 200, 60, 5


def not_converged(method: str) -> InputError:
    """Return the error that takes the place of a fit's numbers."""
    return InputError(
        f"The {method} did not converge, so it gives no result. Extreme values or too many terms can cause "
        "that. Try fewer terms, or the logarithm of a skewed one."
    )


def inverse(information: np.ndarray) -> np.ndarray:
    """Return the covariance. A direction with no information gets a huge variance, where `pinv` would give zero."""
    sizes, axes = np.linalg.eigh(information)
    return np.asarray(axes / np.maximum(sizes, 1e-12) @ axes.T)


def is_maximum(value: float, score: np.ndarray, information: np.ndarray) -> bool:
    """Return whether a further Newton step would gain next to nothing."""
    if not np.isfinite(np.r_[value, score, information.ravel()]).all():
        return False
    return bool(score @ inverse(information) @ score < 1e-5)


def maximise(likelihood: Likelihood, start: np.ndarray, method: str) -> np.ndarray:
    """Return the maximum of a concave likelihood, or raise InputError.

    Newton's steps are halved until they gain, since whole steps overshoot on a skewed predictor.
    """
    point, (value, score, information) = start, likelihood(start)
    for _ in range(_MOST_STEPS):
        step = inverse(information) @ score
        if score @ step < 1e-10:
            break
        for _ in range(_MOST_HALVINGS):
            tried = likelihood(point + step)
            if value < tried[0] < np.inf and np.isfinite(tried[2]).all():
                break
            step = step / 2
        else:
            break
        point, (value, score, information) = point + step, tried
    if not is_maximum(value, score, information):
        raise not_converged(method)
    return point


def minimise(cost: Callable[[np.ndarray], Any], start: Any, method: str, **options: Any) -> Any:
    """Return scipy's result of L-BFGS-B, started again wherever it gave up, or raise InputError."""
    last = np.inf
    for _ in range(_MOST_RESTARTS):
        found = optimize.minimize(cost, start, method="L-BFGS-B", **options)
        # At the optimum, rounding can fail the line search. A fresh start then gains nothing.
        is_stationary = found.status == 2 and last - found.fun < 1e-7
        if np.isfinite(found.fun) and (found.success or is_stationary):
            return found
        start, last = found.x, found.fun
    raise not_converged(method)
