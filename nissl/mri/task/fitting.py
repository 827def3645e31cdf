"""The first-level model: least squares under autocorrelated noise, and fixed effects over runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special, stats

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.mri.images import grids
from nissl.mri.runs import Run

_KINDS_OF_NOISE, _SAMPLED_VOXELS, _NEIGHBOURHOOD_MM = 12, 100, 15
_SLOW_DECAY = 0.8
# Each is the decay of the autocorrelation and its value at one lag. In the first few, it ends after that lag.
_MODELS = [
    *((0.0, first) for first in (-0.1, -0.05, 0.0, 0.1, 0.2, 0.3, 0.4)),
    *((decay, first) for decay in (0.3, 0.5, 0.7, 0.85) for first in np.arange(0.05, decay + 0.01, 0.05)),
    *((0.95, first) for first in np.arange(0.05, 0.96, 0.1)),
]


@dataclass(frozen=True)
class Effect:
    """A contrast's value in each voxel or region, with its variance and the degrees of freedom of that."""

    value: Floats
    variance: Floats
    degrees: float

    @classmethod
    def mean_of(cls, effects: Sequence[Self]) -> Self:
        """Return the fixed effect of several runs, each weighted by its precision."""
        weights = 1 / np.maximum([each.variance for each in effects], 1e-30)
        value = np.average([each.value for each in effects], axis=0, weights=weights)
        return cls(value, 1 / weights.sum(axis=0), sum(each.degrees for each in effects))

    def at(self, columns: NDArray[Any]) -> Self:
        return replace(self, value=self.value[columns], variance=self.variance[columns])

    @property
    def p(self) -> Floats:
        return np.asarray(2 * stats.t.sf(np.abs(self.t), self.degrees))

    @property
    def interval(self) -> Floats:
        """The low and the high end of the 95% interval, a row each."""
        half = stats.t.isf(0.025, self.degrees) * np.sqrt(self.variance)
        return np.array([self.value - half, self.value + half])

    @property
    def t(self) -> Floats:
        return np.asarray(self.value / np.sqrt(np.maximum(self.variance, 1e-30)))

    @property
    def z(self) -> Floats:
        return z_of(self.t, self.degrees)


def z_of(t: Floats, degrees: float) -> Floats:
    tail = np.maximum(stats.t.logsf(np.abs(t), degrees), -700)
    return np.asarray(-np.sign(t) * special.ndtri_exp(tail))


def percent(values: NDArray[Any]) -> NDArray[np.float32]:
    """Return each column as the percent change from its mean."""
    mean = values.mean(axis=0)
    if np.median(mean) < 2 * np.median(values.std(axis=0)):
        raise InputError("Its mean has been removed, so the change in percent is not known.")
    return np.asarray(100 * (values - mean) / np.maximum(mean, 0.01 * np.median(mean)), np.float32)


def fit(
    matrix: Floats, series: NDArray[Any], weights: Floats, run: Run | None = None, noise: str = "arma"
) -> Effect:
    """Return the contrast in each column of `series`. If those are the voxels of a `run`, neighbours share noise."""
    return fit_each(matrix, series, weights[None], run, noise)[0]


def fit_each(
    matrix: Floats, series: NDArray[Any], weights: Floats, run: Run | None = None, noise: str = "arma"
) -> list[Effect]:
    """Return what `fit` does for each row of `weights`."""
    value, variance = np.zeros((2, len(weights), series.shape[1]))
    basis = linalg.orth(matrix)
    degrees = len(matrix) - basis.shape[1]
    for columns, correlations in _noises(basis, series, run, noise):
        lower = linalg.cholesky(linalg.toeplitz(correlations), lower=True)
        white, values = (
            linalg.solve_triangular(lower, each, lower=True) for each in (matrix, series[:, columns])
        )
        inverse = np.linalg.pinv(white)
        betas = inverse @ values
        value[:, columns] = weights @ betas
        left = ((values - white @ betas) ** 2).sum(axis=0) / degrees
        variance[:, columns] = np.outer(((weights @ inverse) ** 2).sum(axis=1), left)
    return [Effect(*each, degrees) for each in zip(value, variance, strict=True)]


def report(noise: str) -> None:
    """Record the model of the noise."""
    model = (
        "AR(1), from each voxel's residuals"
        if noise == "ar1"
        else "AR(1) plus white noise, fitted by restricted maximum likelihood to voxels of alike autocorrelation. In a "
        "map, a voxel that was more autocorrelated or variable than its neighbourhood got slow noise of its own"
        " in proportion"
    )
    output.method(
        "measure", f"The noise was modelled as {model}. Runs were fixed effects, weighted by their precision."
    )


def _noises(
    basis: Floats, series: NDArray[Any], run: Run | None, noise: str
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Yield columns with alike noise, and its autocorrelation at each lag.

    "ar1" takes that of the residuals, as nilearn does. Fitting removes some of it, which makes z too large. "arma"
    fits AR(1) plus white noise by restricted maximum likelihood, which allows for that.
    """
    own = basis.astype(np.float32)
    residuals = series - own @ (own.T @ series)
    sizes = np.maximum(np.linalg.norm(residuals, axis=0), 1e-12)
    residuals /= sizes
    lag_one, lags = np.einsum("tv,tv->v", residuals[1:], residuals[:-1]), np.arange(len(basis))
    if noise == "ar1":
        rounded = np.trunc(100 * lag_one) / 100
        yield from ((np.flatnonzero(rounded == each), float(each) ** lags) for each in np.unique(rounded))
        return
    # A voxel's own estimate is too noisy: by chance it is low in some, whose z would then be too large.
    shared, usual_sizes = (_nearby(each, run) if run else each for each in (lag_one, sizes))
    kinds = np.array_split(np.argsort(shared), min(_KINDS_OF_NOISE, len(lag_one)))
    samples = [each[:: -(-len(each) // _SAMPLED_VOXELS)] for each in kinds]
    starts = np.cumsum([0, *map(len, samples[:-1])])
    sampled, degrees = residuals[:, np.concatenate(samples)], len(basis) - basis.shape[1]
    models = [np.r_[1, first * decay ** lags[:-1]] for decay, first in _MODELS]
    costs = np.full((len(models), len(kinds)), np.inf)
    for index, correlations in enumerate(models):
        lower = linalg.cholesky(linalg.toeplitz(correlations), lower=True, check_finite=False)
        white = linalg.solve_triangular(lower, np.c_[basis, sampled], lower=True, check_finite=False)
        (fitted, upper), values = np.linalg.qr(white[:, : basis.shape[1]]), white[:, basis.shape[1] :]
        left = np.log(np.maximum((values**2).sum(axis=0) - ((fitted.T @ values) ** 2).sum(axis=0), 1e-30))
        volume = 2 * np.log(np.abs(np.r_[np.diag(lower), np.diag(upper)])).sum()
        costs[index] = volume + degrees * np.add.reduceat(left, starts) / list(map(len, samples))
    # In real scans some voxels have more slow noise than their neighbours. So a voxel may get more, but never less.
    # What its variance exceeds theirs by counts as slow too, unless its autocorrelation rules that out.
    room = np.maximum(_left_of_slow_noise(basis) - shared, 0.2)
    seen, possible = ((lag_one + doubt - shared) / room for doubt in (0, 2 / np.sqrt(degrees)))
    added = np.round(np.clip(1 - (usual_sizes / sizes) ** 2, seen, possible).clip(0, 1), 1)
    for columns, best in zip(kinds, costs.argmin(axis=0), strict=True):
        slow = max(_MODELS[best][0], _SLOW_DECAY) ** lags
        for share in np.unique(added[columns]):
            yield columns[added[columns] == share], (1 - share) * models[best] + share * slow


def _left_of_slow_noise(basis: Floats) -> float:
    """Return the autocorrelation that the residuals of purely slow noise have. The fit takes much of it away."""
    slow = linalg.toeplitz(_SLOW_DECAY ** np.arange(len(basis)))
    left = slow - basis @ (basis.T @ slow)
    left -= left @ basis @ basis.T
    return float(np.trace(left, 1) / np.trace(left))


def _nearby(values: NDArray[Any], run: Run) -> NDArray[Any]:
    spread = [np.asarray(run.image(each).dataobj) for each in (values, np.ones(len(values)))]
    total, weight = (grids.smoothed(each, run.affine, _NEIGHBOURHOOD_MM)[run.mask] for each in spread)
    return np.asarray(total / weight)
