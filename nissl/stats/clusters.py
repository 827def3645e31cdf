"""Cluster-mass permutation tests over time, channels and frequencies.

MNE's own shuffle freely, which drifting trials forbid, so the null is given here as maps of t.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage, sparse, stats

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.errors import InputError
from nissl.findings import ALPHA, MethodStep, Reported
from nissl.stats.resampling.nulls import Null, flips_in_words, generator, p_above, shuffled_null, sign_flips

# With fewer, no relabelling can reach a two-sided p < 0.05.
MIN_PAIRS, MIN_PER_GROUP = 6, 4
_CELLS_AT_ONCE = 2_000_000


class _Untimed:
    @property
    def onset(self) -> NoReturn:
        raise AttributeError(
            "A cluster test shows that curves differ, not when: a cluster's edges move with noise and sample "
            "size. Shade its mask and claim no latency, or measure one in each unit and compare those."
        )

    latency = offset = start = stop = onset


@dataclass(frozen=True)
class SampleCluster(_Untimed):
    """`mass` is the sum of t, positive where `first` is higher. `mask` marks its samples, for shading."""

    mass: float
    p: float
    mask: NDArray[np.bool_]


@dataclass(frozen=True)
class Clusters(_Untimed):
    """`value` and `p` are the largest cluster's. `clusters` lists all, largest first.

    `mask` joins the significant ones. There is no interval: an effect measured inside a cluster is inflated.
    """

    value: float
    p: float
    n: int
    clusters: list[SampleCluster]
    mask: NDArray[np.bool_]
    interval: None = None
    steps: tuple[MethodStep, ...] = ()


def cluster_test(
    first: ArrayLike, second: ArrayLike, *, paired: bool, permutations: int = 1000, seed: int | None = None
) -> Clusters:
    """Compare two sets of curves, each units by time (or frequency), two-sided.

    `first` and `second` are compared by so many `permutations`. With `paired`, both have the same units in the same
    order; `second` may then be 0.

    >>> curves = np.random.default_rng(0).normal(size=(10, 30)) + 3 * (np.arange(30) > 20)
    >>> nissl.stats.cluster_test(curves, 0, paired=True).p < 0.05
    True
    """
    x, y = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    y = np.full_like(x, y) if paired and not y.ndim else y
    if x.ndim != 2 or x.shape[1:] != y.shape[1:] or (paired and x.shape != y.shape):
        raise ValueError(
            f"first and second must be units by time, and the same units if paired, got {x.shape} and {y.shape}"
        )
    if not (np.isfinite(x).all() and np.isfinite(y).all()):
        raise ValueError("curves must be finite: drop those units and report them with nissl.exclude")
    if min(len(x), len(y)) < (MIN_PAIRS if paired else MIN_PER_GROUP):
        raise InputError(
            f"A cluster test needs {MIN_PAIRS} paired units or {MIN_PER_GROUP} a group, got {len(x)} and "
            f"{len(y)}. Plot each unit's curve and report no p."
        )
    if paired:
        n, maps = len(x), flipped_t(x - y, permutations, seed)
        test, draws = "paired or one-sample t", f"{flips_in_words(n, permutations, seed)} of whole units"
    else:
        n, labels = len(x) + len(y), np.repeat([0, 1], [len(x), len(y)])
        null = shuffled_null(n, permutations, seed)
        maps, test, draws = relabelled_t(np.vstack([x, y]), labels, null), "Welch's t", null.in_words()
    _, found = clusters_in(maps, (1, x.shape[1]), n - (1 if paired else 2), np.zeros((0, 2), int))
    clusters = [SampleCluster(mass, p or 1.0, mask[0]) for mass, p, mask in found if mask.any()]
    significant = np.any(
        [np.zeros(x.shape[1], bool), *(each.mask for each in clusters if each.p < ALPHA)], axis=0
    )
    value, p = (clusters[0].mass, clusters[0].p) if clusters else (0.0, 1.0)
    text = (
        f"In a two-sided cluster-mass test, neighbouring samples whose {test} passed p < {ALPHA} on "
        f"n − {1 if paired else 2} degrees of freedom with the same sign formed a cluster, and its summed t was "
        f"compared with the largest absolute sum in each of {draws}."
    )
    step = MethodStep(stage="statistics", text=text, cites=("maris2007",), software=("scipy",))
    output.report(Reported(methods=[step]))
    return Clusters(value, p, n, clusters, np.asarray(significant), steps=(step,))


def clusters_in(
    maps: Iterator[Floats], shape: tuple[int, ...], degrees_of_freedom: int, pairs: Rows
) -> tuple[Floats, Iterator[tuple[float, float | None, NDArray[np.bool_]]]]:
    """Return the first of `maps`, and the mass, p and mask of its clusters, largest first. The other maps are the null.

    The first axis of `shape` is channels, which join where `pairs` says; along the others neighbours join.
    Where nothing passes the threshold, the one cluster is empty. With no null, p is None.
    """
    threshold = stats.t.ppf(1 - ALPHA / 2, degrees_of_freedom)
    t = next(maps).reshape(shape)
    members, masses = _labelled(t, threshold, pairs)
    null = np.array([np.abs(_labelled(each.reshape(shape), threshold, pairs)[1]).max() for each in maps])
    return t, (
        (
            float(masses[at]),
            p_above(abs(masses[at]) * (1 - 1e-6), null) if len(null) else None,
            (members == at) & (np.abs(t) > threshold),
        )
        for at in np.argsort(-np.abs(masses))
    )


def flipped_t(units: Floats, count: int, seed: int | None) -> Iterator[Floats]:
    """Yield the flat map of one-sample t, and then `count` more with the signs of whole units flipped."""
    flat = units.reshape(len(units), -1)
    present, flat = np.isfinite(flat).sum(axis=0), np.nan_to_num(flat)
    n, squares = np.maximum(present, 2), (flat**2).sum(axis=0)
    for batch in _batches(sign_flips(len(flat), count, generator(21, seed)), flat.shape[1]):
        mean = batch @ flat / n
        yield from _ratio(mean, np.where(present > 2, (squares / n - mean**2) / (n - 1), 0))


def relabelled_t(units: Floats, labels: Rows, null: Null) -> Iterator[Floats]:
    """Yield the flat map of Welch's t, and then the same under each order of `null`.

    A cell that a unit lacks takes the mean of the others, which favours neither group.
    """
    flat = units.reshape(len(units), -1)
    centre = np.nansum(flat, axis=0) / np.maximum(np.isfinite(flat).sum(axis=0), 1)
    flat = np.nan_to_num(flat - centre, copy=False)
    squared, (first, second) = flat**2, np.bincount(labels)
    total = squared.sum(axis=0)
    for batch in _batches((np.vstack([labels, labels[null.orders]]) == 0).astype(float), flat.shape[1]):
        sums, squares = batch @ flat, batch @ squared
        variance = (squares / first - (sums / first) ** 2) / (first - 1)
        variance += ((total - squares) / second - (sums / second) ** 2) / (second - 1)
        yield from _ratio(sums / first + sums / second, variance)


def _batches(rows: Floats, cells: int) -> list[Floats]:
    return np.array_split(rows, min(len(rows), 1 + len(rows) * cells // _CELLS_AT_ONCE))


def _ratio(mean: Floats, variance: Floats) -> Floats:
    """Return t, which is 0 where nothing varies, as in a silent bin."""
    return np.asarray(mean / np.sqrt(np.where(variance > 1e-14 * mean**2, variance, np.inf)))


def _labelled(t: Floats, threshold: float, pairs: Rows) -> tuple[Rows, Floats]:
    """Return each cell's cluster and each cluster's mass. Cells below the threshold form one with no mass."""
    within_channel = ndimage.generate_binary_structure(t.ndim, 1)
    within_channel[[0, 2]] = False
    above, positive = ndimage.label(t > threshold, within_channel)
    below, negative = ndimage.label(t < -threshold, within_channel)
    pieces = above + (below + positive) * (below > 0)
    sides = (above > 0).view(np.int8) - (below > 0).view(np.int8)
    pair, *cell = np.nonzero(sides[pairs[:, 0]] * sides[pairs[:, 1]] > 0)
    if len(pair):
        ends = pieces[pairs[pair, 0], *cell], pieces[pairs[pair, 1], *cell]
        links = sparse.csr_array((np.ones(len(pair)), ends), shape=(1 + positive + negative,) * 2)
        pieces = sparse.csgraph.connected_components(links, directed=False)[1][pieces]
    return pieces, np.asarray(np.bincount(pieces.ravel(), (t * (sides != 0)).ravel()), dtype=float)
