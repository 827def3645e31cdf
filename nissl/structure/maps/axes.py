"""The axes that maps share, and how well some maps explain another."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata, zscore

from nissl import output
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.stats.resampling.nulls import generator, p_above
from nissl.structure.maps.space import Floats, spatial_modes

_RESAMPLES = 500


class Scramble(NamedTuple):
    """`shuffled` unlinks centred maps, once they are `rotated`. The rotation leaves their inner products alone."""

    rotated: Callable[[Floats], Floats]
    shuffled: Callable[[Floats], Floats]


@dataclass(frozen=True)
class Axes:
    """A PCA of maps. `null` has a row of shares per draw. Intervals and `ranked` (r with rank PCA) are of PC1."""

    shares: Floats
    loadings: Floats
    scores: Floats
    null: Floats
    interval: Floats
    loading_intervals: Floats
    ranked: float

    @property
    def p(self) -> float:
        return p_above(self.shares[0], self.null[:, 0])

    @property
    def beyond_null(self) -> int:
        """Return how many leading components exceed their own null (parallel analysis)."""
        passes = [p_above(share, null) < ALPHA for share, null in zip(self.shares, self.null.T, strict=True)]
        return [*passes, False].index(False)


@dataclass(frozen=True)
class AxisFit:
    """One map fitted from others. `residuals` are standardised, and `held_out` is R² with each region left out."""

    r2: float
    interval: Floats
    p: float
    chance: float
    held_out: float
    fitted: Floats
    residuals: Floats


def scrambler(
    positions: Floats | None = None, blocks: Floats | None = None, seed: int | None = None
) -> Scramble:
    """Return what unlinks centred maps from each other, keeping smoothness or their parents' means."""
    random = generator(61, seed)
    if positions is not None:
        modes = spatial_modes(positions)
        return Scramble(
            lambda maps: modes.T @ maps, lambda weights: weights * random.choice([-1, 1], weights.shape)
        )

    def shuffled(maps: Floats) -> Floats:
        own = np.zeros(len(maps)) if blocks is None else blocks
        orders = np.argsort(own[:, None] + random.random(maps.shape), axis=0)
        return np.take_along_axis(maps, orders[np.argsort(np.argsort(own))], axis=0)

    return Scramble(lambda maps: maps, shuffled)


def components(maps: Floats) -> tuple[Floats, Floats]:
    """Return shares of variance and loadings (maps x components) of the z-scored maps. Loadings sum to above zero."""
    scaled = (maps - maps.mean(axis=0)) / np.where(np.ptp(maps, axis=0), maps.std(axis=0), 1)
    variances, vectors = np.linalg.eigh(scaled.T @ scaled / scaled.size)
    return variances[::-1], (vectors * np.where(vectors.sum(axis=0) < 0, -1, 1))[:, ::-1]


def shared_axes(maps: Floats, scramble: Scramble, permutations: int, resamples: int = _RESAMPLES) -> Axes:
    scaled = zscore(maps)
    shares, loadings = components(scaled)
    draws = map(scramble.shuffled, repeat(scramble.rotated(scaled), permutations))
    null = np.array([np.linalg.eigvalsh(each.T @ each / scaled.size)[::-1] for each in draws])
    again = [
        components(scaled[rows]) for rows in generator(62).integers(len(maps), size=(resamples, len(maps)))
    ]
    firsts = [each[:, 0] * (1 if each[:, 0] @ loadings[:, 0] > 0 else -1) for _, each in again]
    ranks = zscore(rankdata(maps, axis=0))
    scores = scaled @ loadings
    ranked = abs(np.corrcoef(scores[:, 0], ranks @ components(ranks)[1][:, 0])[0, 1])
    interval = np.quantile([each[0] for each, _ in again], [0.025, 0.975])
    output.method(
        "measure",
        "Principal components were those of the z-scored maps, with regions as observations, and were "
        "compared with those of the maps' ranks.",
    )
    output.method(
        "statistics",
        f"The first component's share of variance and its loadings had percentile intervals from {resamples} "
        "bootstrap samples of the regions.",
    )
    return Axes(
        shares, loadings, scores, null, interval, np.quantile(firsts, [0.025, 0.975], axis=0).T, ranked
    )


def explain(
    target: Floats, by: Floats, scramble: Scramble, permutations: int, resamples: int = _RESAMPLES
) -> AxisFit:
    """Fit the target by least squares with an intercept. The null scrambles the target alone."""
    design = np.c_[np.ones(len(by)), zscore(by)]
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise InputError("One of the explaining maps is a combination of the others. Leave it out.")
    basis, centred = np.linalg.qr(design)[0], target - target.mean()
    total = centred @ centred
    left = centred - basis @ (basis.T @ centred)
    r2 = float(1 - left @ left / total)
    others, own = scramble.rotated(basis), scramble.rotated(centred[:, None])
    null = np.array([np.sum((others.T @ scramble.shuffled(own)) ** 2) / total for _ in range(permutations)])
    draws = generator(63).integers(len(by), size=(resamples, len(by)))
    again = [_r2(target[rows], design[rows]) for rows in draws if np.ptp(target[rows])]
    free = np.maximum(1 - (basis**2).sum(axis=1), 1e-9)
    spread = np.sqrt(max(left @ left, 1e-12 * total) / (len(by) - design.shape[1]) * free)
    held_out = float(1 - np.sum((left / free) ** 2) / total)
    interval = np.quantile(again, [0.025, 0.975])
    output.method(
        "statistics",
        f"R² had a percentile interval from {resamples} bootstrap samples of the regions, and held-out R² "
        "came from leaving out each region in turn.",
    )
    return AxisFit(
        r2, interval, p_above(r2, null), float(null.mean()), held_out, target - left, left / spread
    )


def _r2(target: Floats, design: Floats) -> float:
    return float(1 - np.var(target - design @ np.linalg.lstsq(design, target)[0]) / np.var(target))
