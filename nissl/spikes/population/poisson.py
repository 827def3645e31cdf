"""Ridge Poisson regression of many units on the same predictors.

Few regressors reach any one bin, so all sums go bin by bin, over those alone and for all units at once.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nissl.arrays import Floats, Rows
from nissl.stats.fitting.convergence import not_converged

PENALTY = 1.0
_MOST_STEPS, _TOLERANCE, _SLOW, _LONGEST_STEP = 300, 1e-3, 0.1, 2
Counts = NDArray[Any]
"""Bins by units by trials."""


class Design(NamedTuple):
    """For each bin, the regressors that reach it and their values, as regressors by trials."""

    bins: list[tuple[Rows, Floats]]
    width: int

    @classmethod
    def of(cls, columns: Floats) -> Self:
        """Take `columns` as trials by bins by regressors."""
        reached = map(np.flatnonzero, np.count_nonzero(columns, axis=0))
        return cls([(used, columns[:, at].T[used]) for at, used in enumerate(reached)], columns.shape[2])

    def sums(self, values: Counts) -> Floats:
        """Return the sum of each unit's values times each regressor."""
        total = np.zeros((values.shape[1], self.width))
        for (used, x), own in zip(self.bins, values, strict=True):
            total[:, used] += own @ x.T
        return total

    def products(self, weights: Counts) -> Floats:
        """Return each unit's weighted sums of products, as units by regressors by regressors."""
        total = np.zeros((self.width, self.width, weights.shape[1]))
        for (used, x), own in zip(self.bins, weights, strict=True):
            first, second = np.nonzero(np.tri(len(used)))
            total[used[first], used[second]] += (x[first] * x[second]) @ own.T
        first, second = np.triu_indices(self.width, 1)
        total[first, second] = total[second, first]
        return np.ascontiguousarray(total.transpose(2, 0, 1))

    def drive(self, offset: Floats, weights: Floats) -> Counts:
        """Return the logarithms of the expected counts, in the precision of `weights`."""
        drive = np.stack([weights[:, used] @ x.astype(weights.dtype) for used, x in self.bins])
        drive += offset[:, None]
        return drive


class Fit(NamedTuple):
    """Each unit's log mean, its weights around that, and roughly their covariance."""

    offset: Floats
    weights: Floats
    covariance: Floats


def fit(design: Design, counts: Counts, near: Fit | None = None) -> Fit:
    """Fit every unit, starting from a fit that is `near`, or else from its mean.

    The steps are Newton's. A unit's curvature is renewed only once its steps gain little.
    """
    bins, units, trials = counts.shape
    mean = (counts.sum(axis=(0, 2), dtype=float) + 0.5) / (bins * trials)
    offset, ridge = np.log(mean), PENALTY * np.eye(design.width)
    single = [(used, x.astype(np.float32)) for used, x in design.bins]

    def gradient(which: Rows, weights: Floats) -> Floats:
        total, short, level = (
            -PENALTY * weights,
            weights.astype(np.float32),
            mean[which, None].astype(np.float32),
        )
        for (used, x), actual in zip(single, counts, strict=True):
            residual = np.exp(short[:, used] @ x)
            residual *= level
            residual -= actual if len(which) == units else actual[which]
            total[:, used] -= residual @ x.T
        return total

    spread, axes = np.linalg.eigh(design.products(np.ones((bins, 1, trials)))[0])
    at_mean = mean[:, None] * spread + PENALTY
    if near:
        weights, covariance = near.weights.copy(), near.covariance.copy()
    else:
        weights, covariance = np.zeros((units, design.width)), axes / at_mean[:, None] @ axes.T
    score, reach = gradient(np.arange(units), weights), np.ones(units)
    for _ in range(_MOST_STEPS):
        step = np.matvec(covariance, score)
        left = np.vecdot(score, step)
        # A curvature from other trials can be far too high, and would then hide what is left to gain.
        most = np.maximum(left, ((score @ axes) ** 2 / at_mean).sum(axis=1))
        if not len(which := np.flatnonzero(most > _TOLERANCE)):
            return Fit(offset, weights + step, covariance)
        # A whole step overshoots far for a unit that is strongly tuned.
        step *= (reach / np.maximum(1, np.abs(step).max(axis=1) / _LONGEST_STEP))[:, None]
        with np.errstate(over="ignore", invalid="ignore"):
            tried = gradient(which, weights[which] + step[which])
            kept = np.vecdot(tried, np.matvec(covariance[which], tried)) / left[which]
        gained = kept < 1
        weights[which[gained]] += step[which[gained]]
        score[which[gained]] = tried[gained]
        reach[which] = np.where(gained, 1, reach[which] / 2)
        if len(slow := which[gained & (kept > _SLOW)]):
            expected = np.exp(design.drive(offset[slow], weights[slow]))
            covariance[slow] = np.linalg.inv(design.products(expected) + ridge)
    raise not_converged("encoding model")
