"""Null distributions made by reordering whole units."""

import os
from dataclasses import dataclass
from itertools import product
from math import ceil, isclose

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nissl.arrays import Floats
from nissl.findings import ALPHA, Bound
from nissl.stats.design_matrix import as_codes

# Trials or runs change places only within stretches of about this many, so slow trends stay in the null.
_NEIGHBOURS = 12
_PROBES = 1000


def seed_of(seed: int | None = None) -> int:
    """Return the given seed, or else the run's, which NISSL_SEED holds."""
    return int(os.environ.get("NISSL_SEED", 0)) if seed is None else seed


def generator(stream: int, seed: int | None = None) -> np.random.Generator:
    """Return an independent stream of the run's seed."""
    return np.random.default_rng([seed_of(seed), stream])


def p_above(observed: float, null: ArrayLike) -> float:
    """Return the share of the null, counting the observation itself, that is at least as large.

    A score that is NaN, on either side, is no evidence. If none of the null is as large, p is a Bound.

    >>> p_above(3, [1, 2, 4]), p_above(np.nan, [1, 2, 4])
    (0.5, 1.0)
    """
    smaller = np.asarray(null) < observed - 1e-12
    return p_of_count(int(np.sum(~smaller)), smaller.size)


def p_of_count(as_extreme: int, draws: int) -> float:
    """Return the p of an observation that so many of a null's draws have matched."""
    return float((1 + as_extreme) / (1 + draws)) if as_extreme else Bound(1 / (1 + draws))


def bounded(p: float, draws: int) -> float:
    """Return a p as a Bound if it is the least that so many draws can give."""
    return Bound(p) if isclose(p, 1 / (1 + draws)) else float(p)


def flips_in_words(units: int, count: int, seed: int | None = None) -> str:
    """Return what `sign_flips` draws, for the methods."""
    if 2 ** int(units) <= count + 1:
        return "all possible sign flips"
    return f"{count:,} random sign flips (seed {seed_of(seed)})"


def enough_permutations(asked: int, tests: int) -> int:
    """Return how many permutations let the best of these tests pass their correction, with room to spare."""
    return max(asked, ceil(5 * tests / ALPHA))


def sign_flips(units: int, count: int, random: np.random.Generator) -> Floats:
    """Return a row of ones, then `count` rows of random signs, or all other patterns if there are no more."""
    if 2 ** int(units) <= count + 1:
        return np.array(list(product((1.0, -1.0), repeat=units)))
    return np.vstack([np.ones(units), random.choice((1, -1), (count, units))])


@dataclass(frozen=True)
class Null:
    """Each row of `orders` reorders the units.

    `drifting` says that the units are a sequence in time, and `serial` that their labels come in runs.
    """

    name: str
    orders: NDArray[np.int32]
    serial: bool = False
    drifting: bool = False
    seed: int | None = None

    def in_words(self) -> str:
        """Return what was drawn, for the methods, such as "1,000 random permutations of the labels (seed 0)"."""
        how = "random permutations of the labels"
        if self.drifting:
            piece = "run" if self.serial else "trial"
            how = (
                f"random permutations of {'whole runs of equal labels' if self.serial else 'the labels'} within "
                f"consecutive stretches of about {_NEIGHBOURS} {piece}s, which keeps slow drift in the null"
            )
        return f"{len(self.orders):,} {how}{'' if self.seed is None else f' (seed {self.seed})'}"

    def p(self, observed: float, scores: ArrayLike) -> float | None:
        """Return the one-sided p of `observed` among the `scores` of the orders, or None if no valid null exists."""
        return p_above(observed, scores) if len(self.orders) else None


def shuffled_null(units: int, count: int = 1000, seed: int | None = None) -> Null:
    """Return a permutation null for units that are independent of each other, such as people.

    Returns `count` random orders of so many `units`.

    >>> nissl.stats.shuffled_null(20, count=200).orders.shape
    (200, 20)
    """
    orders = np.tile(np.arange(units, dtype=np.int32), (count, 1))
    return Null("permutation", generator(1, seed).permuted(orders, axis=1), seed=seed_of(seed))


def null_for(units: int, null: Null | None, seed: int | None) -> Null:
    """Return the given null, or else 1,000 shuffles."""
    if null is not None and null.orders.shape[1] != units:
        raise ValueError(f"null must reorder these {units} units, but was made for {null.orders.shape[1]}")
    return shuffled_null(units, seed=seed) if null is None else null


def sequence_null(labels: ArrayLike, count: int = 1000, seed: int | None = None) -> Null:
    """Return a permutation null for trials in the order in which they were run.

    `labels` has each trial's condition. Returns up to `count` orders. Recordings drift, and so do animals, so
    trials are shuffled only among their neighbours. Where the conditions come in runs, whole runs are shuffled.
    With so few runs that no result could reach significance, the null is empty and gives no p.

    >>> sequence_null([0] * 30 + [1] * 30).p(1.0, []) is None
    True
    """
    codes = as_codes(labels)
    units = len(codes)
    probe = codes[shuffled_null(units, _PROBES, 0).orders]
    if not any(
        np.mean(_repeats(probe, reach) >= _repeats(codes, reach)) < ALPHA
        for reach in (1, max(1, min(10, units // 4)))
    ):
        orders = _among_neighbours(np.arange(units), count, generator(1, seed))
        return Null("permutation", orders, drifting=True, seed=seed_of(seed))
    changes = np.diff(codes) != 0
    runs = np.r_[0, np.cumsum(changes)]
    # Orders that only swap runs of one condition, or rename the conditions, score as the real one does.
    probe = codes[np.r_[True, changes]][_among_neighbours(np.arange(runs[-1] + 1), _PROBES, generator(1, 0))]
    pairs = np.sort(probe * (codes.max() + 1) + codes[np.r_[True, changes]], axis=1)
    alike = np.count_nonzero(np.diff(pairs), axis=1) == codes.max()
    orders = _among_neighbours(runs, count if alike.mean() < ALPHA else 0, generator(1, seed))
    return Null("block permutation", orders, serial=True, drifting=True, seed=seed_of(seed))


def _among_neighbours(
    pieces: NDArray[np.int64], count: int, random: np.random.Generator
) -> NDArray[np.int32]:
    """Return orders of the units that keep each piece whole. `pieces` numbers each unit's piece, from 0 up."""
    total = int(pieces[-1]) + 1
    stretch = np.arange(total) * max(1, total // _NEIGHBOURS) // total
    places = stretch + random.random((count, total))
    if total == len(pieces):  # Nothing ties, so the much faster sort gives the same.
        return np.argsort(places, axis=1).astype(np.int32)
    return np.argsort(places[:, pieces], axis=1, kind="stable").astype(np.int32)


def _repeats(codes: NDArray[np.intp], reach: int) -> NDArray[np.int64]:
    """Return how many pairs of trials within `reach` of each other share a label."""
    return np.asarray(
        sum((codes[..., lag:] == codes[..., :-lag]).sum(axis=-1) for lag in range(1, reach + 1))
    )
