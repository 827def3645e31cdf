"""How closely functional connectivity follows wiring. Nodes, not edges, are what is resampled."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata, t

from nissl import output
from nissl.errors import InputError
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.structure.maps.space import SPATIAL_MODES, Floats, spatial_modes


@dataclass(frozen=True)
class Coupling:
    """Coupling of two measures. `nodes` holds each node's r over its own pairs, NaN where its wiring does not vary."""

    r: float
    interval: tuple[float, float]
    p: float
    null: Floats
    nodes: Floats


def couple(wiring: Floats, function: Floats, permutations: int, positions: Floats | None = None) -> Coupling:
    """Correlate two measures of each pair (as from `pdist`), beyond distance if there are `positions`.

    The null relabels whole nodes. With positions a second null keeps the wiring's spatial smoothness, and the
    larger p counts. Both are one-sided.
    """
    if positions is not None:
        wiring, function = (beyond(each, _curves(pdist(positions))) for each in (wiring, function))
    if min(wiring.std(), function.std()) < 1e-12:
        raise InputError(
            "Every pair has the same wiring, or the same correlation, so there is nothing to relate."
        )
    first, second = (squareform((each - each.mean()) / each.std()) for each in (wiring, function))
    nodes, cells, random = len(first), 2 * len(wiring), generator(64)
    r = float(np.vdot(first, second) / cells)
    orders = (random.permutation(nodes) for _ in range(permutations))
    nulls = [np.array([np.vdot(first.take(order, 0).take(order, 1), second) for order in orders]) / cells]
    if positions is not None:
        modes = np.c_[np.full(nodes, nodes**-0.5), spatial_modes(positions)]
        products = (modes.T @ first @ modes) * (modes.T @ second @ modes)
        signs = random.choice([-1.0, 1.0], (permutations, nodes))
        nulls.append(((signs @ products) * signs).sum(axis=1) / cells)
    null = max(nulls, key=lambda each: (p_above(r, each), np.quantile(each, 0.95)))
    sums = np.array([each.sum(axis=1) for each in (first, second, first**2, second**2, first * second)])
    without = _from_sums(sums.sum(axis=1, keepdims=True) - 2 * sums, cells - 2 * (nodes - 1))
    half = t.ppf(0.975, nodes - 1) * np.sqrt((nodes - 1) * np.nanvar(without))
    if positions is None:
        output.method(
            "statistics",
            "Coupling was Pearson's r between the two over all pairs, with a t interval from a jackknife "
            f"over nodes. It was tested, one-sided, against {permutations:,} permutations of the nodes (seed "
            f"{seed_of()}).",
            cites=["mantel1967"],
        )
    else:
        output.method(
            "statistics",
            "For coupling beyond distance, a linear spline of Euclidean distance, with knots at its 1st, "
            "3rd, 7th, 15th, 30th, 50th and 75th percentiles, was first regressed out of both. Its p was the "
            f"larger of that test's and of one against {permutations:,} sign flips of {SPATIAL_MODES}.",
            cites=["wagner2015"],
        )
    return Coupling(
        r, (max(r - half, -1), min(r + half, 1)), p_above(r, null), null, _from_sums(sums, nodes - 1)
    )


def beyond(values: Floats, predictors: Floats) -> Floats:
    design = np.c_[np.ones(len(values)), predictors]
    return np.asarray(values - design @ np.linalg.lstsq(design, values)[0])


def _curves(distances: Floats) -> Floats:
    """Return a linear spline basis with most knots at short range, where both measures fall steeply."""
    knots = np.r_[0, np.quantile(distances, [0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.75])]
    return np.asarray(np.maximum(distances[:, None] - knots, 0) / distances.max())


def _from_sums(sums: Floats, count: int) -> Floats:
    x, y, xx, yy, xy = sums / count
    spread = (xx - x**2) * (yy - y**2)
    return np.asarray((xy - x * y) / np.sqrt(np.where(spread > 1e-12, spread, np.nan)))


def rank_correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(rankdata(first), rankdata(second))[0, 1])
