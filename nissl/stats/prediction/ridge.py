"""Class-balanced ridge classification in which one factorisation serves any number of labellings."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from threadpoolctl import ThreadpoolController

from nissl.arrays import Floats, Rows

_WORTH_THREADS = 1000
_libraries = cache(ThreadpoolController)


class Components(NamedTuple):
    """Training and test rows on the principal axes of the training rows, the largest first."""

    known: Floats
    unknown: Floats

    def whitened(self, penalty: float = 1, most: int | None = None) -> tuple[Floats, Floats]:
        """Return both sets of rows in the space where ridge regression is a dot product.

        The penalty counts in units of the total variance: the more features, the more they are shrunk.
        """
        variances = (self.known**2).sum(axis=0)
        shrink = 1 / np.sqrt(variances + penalty * variances.sum() / len(self.known))
        return (self.known * shrink)[:, :most], (self.unknown * shrink)[:, :most]


def threads_for(rows: Floats) -> AbstractContextManager[object]:
    """Limit BLAS to one thread for small matrices, where waiting for another takes longer than the work."""
    return (
        _libraries().limit(limits=1, user_api="blas") if min(rows.shape) < _WORTH_THREADS else nullcontext()
    )


def standardised(rows: Floats, nuisance: Floats, train: Rows, test: Rows) -> tuple[Floats, Floats]:
    """Return training and test rows, imputed, adjusted for covariates and scaled by the training rows alone."""
    filled = rows[train]
    if np.isfinite(rows).all():
        centred = rows - filled.mean(axis=0)
    else:
        present = np.isfinite(filled)
        counts, filled = present.sum(axis=0), np.where(present, filled, 0)
        centred = np.nan_to_num(rows - filled.sum(axis=0) / np.where(counts, counts, np.nan), copy=False)
    if nuisance.size:
        around = nuisance - nuisance[train].mean(axis=0)
        centred = centred - around @ np.linalg.lstsq(around[train], centred[train])[0]
    spread = centred[train].std(axis=0)
    varies = spread > 1e-9 * np.abs(filled).max(axis=0)
    scaled = centred.compress(varies, axis=1) / spread[varies]
    return scaled[train], scaled[test]


def components(train: Floats, test: Floats, radial: bool = False) -> Components:
    """Return the principal components of centred rows or, if `radial`, those under a Gaussian kernel."""
    if not radial and train.shape[1] <= len(train):
        left, singular, right = np.linalg.svd(train, full_matrices=False)
        return Components(left * singular, test @ right.T)
    both = np.vstack([train, test])
    if radial:
        distances = cdist(both, train, "sqeuclidean")
        products = np.exp(-distances / max(distances[: len(train)].mean(), 1e-300))
        products -= products[: len(train)].mean(axis=0)
        products -= products.mean(axis=1, keepdims=True)
    else:
        products = both @ train.T
    variances, axes = np.linalg.eigh(products[: len(train)])
    kept = np.flatnonzero(variances > 1e-10 * variances[-1])[::-1]
    projected = products @ (axes[:, kept] / np.sqrt(variances[kept]))
    return Components(projected[: len(train)], projected[len(train) :])


def whitened(train: Floats, test: Floats) -> tuple[Floats, Floats]:
    """Do what `Components.whitened` does with its defaults, but for a rotation. That spares finding the axes."""
    if not 0 < train.shape[1] <= 2 * len(train):
        return components(train, test).whitened()
    products = train.T @ train
    products[np.diag_indices_from(products)] += products.trace() / len(train)
    both = solve_triangular(
        np.linalg.cholesky(products), np.vstack([train, test]).T, lower=True, check_finite=False
    ).T
    return both[: len(train)], both[len(train) :]


def class_scores(known: Floats, unknown: Floats, labellings: NDArray[np.int16], classes: int) -> Floats:
    """Return the ridge scores, as labellings by test rows by classes.

    Each class has the ridge weights of its indicator and a threshold half-way to its mean. The squared
    length of a mean leaves out each row's product with itself, which would favour the larger class.
    """
    members = (labellings == np.arange(classes - 1)[:, None, None]).astype(float)
    # A row's 1 and its squared length are summed with it. The last class has what the others leave of the totals.
    rows = np.column_stack([known, np.ones(len(known)), np.vecdot(known, known)])
    totals = np.empty((classes, len(labellings), rows.shape[1]))
    np.matmul(members, rows, out=totals[:-1])
    np.subtract(rows.sum(axis=0), totals[:-1].sum(axis=0), out=totals[-1])
    sums, counts, own = totals[..., :-2], totals[..., -2], totals[..., -1]
    lengths = (np.vecdot(sums, sums) - own) / np.maximum(counts * (counts - 1), 1)
    scores = sums @ unknown.T
    scores *= len(known) / np.maximum(counts, 1)[..., None]
    scores -= len(known) / 2 * np.where(counts, lengths, np.inf)[..., None]
    return np.asarray(scores.transpose(1, 2, 0))


def effective_units(sizes: NDArray[np.intp], null_scores: Floats) -> float:
    """Return the effective number of units. Folds share training data, and the null shows how much that costs."""
    classes = len(sizes)
    independent = classes**2 / float(np.sum(1 / sizes))
    binomial = (1 / classes) * (1 - 1 / classes) / independent
    # Measured from chance, not from the null's own mean: drift can move the whole null.
    strayed = float(np.mean((null_scores - 1 / classes) ** 2)) if len(null_scores) else binomial
    return independent / max(1.0, strayed / binomial)
