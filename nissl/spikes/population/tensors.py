"""Non-negative CP decomposition of trials by bins by units."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment, nnls

from nissl import output
from nissl.arrays import Floats
from nissl.stats import mean_interval
from nissl.stats.resampling.nulls import generator, seed_of

MAX_RANK, _PULL = 8, 0.3
_STARTS, _PATIENCE, _ROUNDS, _SWEEPS, _TOLERANCE = 3, 2, 200, 3, 2e-6


class Factors(NamedTuple):
    """One column per component, the largest first. Time and unit factors have length 1."""

    trials: Floats
    time: Floats
    units: Floats

    def patterns(self) -> Floats:
        """Return the components' patterns, as bins by units by components."""
        return self.time[:, None] * self.units


@dataclass(frozen=True)
class Decomposition:
    """A CP decomposition. `held_out` maps each rank tried to its share of variance and that share's interval."""

    factors: Factors
    held_out: dict[int, tuple[float, float, float]]
    stability: Floats


def scaled(rates: Floats) -> Floats:
    """Scale each unit softly by its root mean square, which keeps it non-negative."""
    output.method("measure", "Each unit's rates were divided by their root mean square plus 1 spike/s.")
    return np.asarray(rates / (np.sqrt((rates**2).mean(axis=(0, 1))) + 1))


def fit(tensor: Floats, rank: int, starts: int = 1) -> Factors:
    """Fit the decomposition from several random starts, and return the best."""
    single: NDArray[Any] = np.ascontiguousarray(tensor, np.float32)
    fits = [
        _fitted(single, rank, np.random.default_rng(seed))
        for seed in generator(42).integers(2**31, size=starts)
    ]
    trials, time, units = (each.astype(float) for each in min(fits, key=lambda each: each[1])[0])
    lengths = [np.maximum(np.linalg.norm(each, axis=0), 1e-300) for each in (time, units)]
    trials = trials * lengths[0] * lengths[1]
    order = np.argsort(-np.linalg.norm(trials, axis=0))
    return Factors(trials[:, order], (time / lengths[0])[:, order], (units / lengths[1])[:, order])


def _fitted(tensor: Floats, rank: int, random: np.random.Generator) -> tuple[list[Floats], float]:
    """Return factors by hierarchical alternating least squares, and the share of the squares that they leave.

    A round passes over the tensor only twice, since the steps for trials and for time share one product.
    """
    flat, total = tensor.reshape(-1, tensor.shape[2]), float(np.square(tensor).sum(dtype=float))
    scale = (tensor.mean() / rank) ** (1 / 3)
    factors = trials, time, units = [
        2 * scale * random.random((size, rank), np.float32) for size in tensor.shape
    ]

    def improve(own: Floats, product: Floats) -> float:
        gram = np.prod([each.T @ each for each in factors if each is not own], axis=0)
        for at in [*range(rank)] * _SWEEPS:
            own[:, at] = np.maximum(
                own[:, at] + (product[:, at] - own @ gram[at]) / max(gram[at, at], 1e-20), 1e-9
            )
        return float(1 + (own * (own @ gram - 2 * product)).sum(dtype=float) / max(total, 1e-300))

    left = np.inf
    for _ in range(_ROUNDS):
        over_units = (flat @ units).reshape(*tensor.shape[:2], rank)
        improve(trials, np.einsum("ntr,tr->nr", over_units, time))
        improve(time, np.einsum("ntr,nr->tr", over_units, trials))
        before, left = left, improve(units, flat.T @ (trials[:, None] * time).reshape(-1, rank))
        if before - left < _TOLERANCE:
            break
    return factors, left


def decompose(tensor: Floats, rank: int = 0) -> Decomposition:
    """Decompose at this rank or, for 0, the smallest whose held-out error is within a standard error of the best."""
    half = generator(43).permutation(len(tensor)) % 2 == 0
    known, unknown = tensor[half], tensor[~half]
    fits, errors = {}, {}
    for each in [rank] if rank else range(1, min(MAX_RANK, tensor.shape[2] // 2) + 1):
        fits[each] = fit(known, each)
        errors[each] = _held_out_error(fits[each], unknown)
        best = min(errors, key=lambda tried: errors[tried].sum())
        if each - best >= _PATIENCE:
            break
    worse = {each: error - errors[best] for each, error in errors.items()}
    rank = min(each for each, gap in worse.items() if gap.mean() <= gap.std() / np.sqrt(len(gap)))
    total = ((unknown - known.mean(axis=(0, 1))) ** 2).sum(axis=(1, 2))
    held_out = {}
    for each, error in errors.items():
        share, low, high = map(float, mean_interval((total - error) / total.mean()))
        held_out[each] = share, low, high
    factors = fit(tensor, rank, _STARTS)
    stability = np.minimum(_likeness(factors, fits[rank]), _likeness(factors, fit(unknown, rank)))
    output.method(
        "measure",
        f"The tensor of trials, bins and units was decomposed into {rank} non-negative rank-one components by "
        f"hierarchical alternating least squares (at most {_ROUNDS} rounds, to a tolerance of 0.000002), "
        f"as the best of {_STARTS} random starts (seed {seed_of()}).",
        cites=["williams2018"],
    )
    output.method(
        "statistics",
        "For validation, the components were fitted to a random half of the trials. Each other trial's "
        "weights were fitted by non-negative least squares on three quarters of the units, with a pull of "
        f"{_PULL} to the mean weights, and predicted the fourth quarter, in turn. The share of variance about "
        "each unit's mean that this explained had a t interval over trials.",
    )
    if len(errors) > 1:
        output.method(
            "statistics",
            f"Of ranks 1 to {max(errors)}, the smallest was taken whose held-out error was within a standard "
            "error of the least.",
        )
    output.method(
        "statistics",
        "A component's stability was the lower of the correlations of its pattern over bins and units with "
        "its match in each half of the trials.",
    )
    return Decomposition(factors, held_out, stability)


def _held_out_error(factors: Factors, trials: Floats) -> Floats:
    """Return each new trial's error, with its weights fitted on some units and judged on the others."""
    time, units, rank = factors.time, factors.units, factors.time.shape[1]
    fold, flat = np.arange(len(units)) % 4, trials.reshape(-1, len(units))
    quarters = [np.where(fold[:, None] == each, units, 0) for each in np.unique(fold)]
    over_units = (flat @ np.hstack(quarters)).reshape(*trials.shape[:2], -1, rank)
    products = np.einsum("ntqr,tr->qnr", over_units, time)
    grams = np.array([(time.T @ time) * (own.T @ own) for own in quarters])
    errors = np.vecdot(trials, trials).sum(axis=1)
    for product, gram in zip(products, grams, strict=True):
        # A slight pull to the usual weights holds a component that lives in the hidden units alone.
        lower = np.linalg.cholesky(grams.sum(axis=0) - gram + _PULL**2 * np.eye(rank))
        seen = products.sum(axis=0) - product + _PULL**2 * factors.trials.mean(axis=0)
        weights = np.array([nnls(lower.T, trial)[0] for trial in np.linalg.solve(lower, seen.T).T])
        errors += np.vecdot(weights, weights @ gram - 2 * product)
    return np.asarray(errors)


def _likeness(first: Factors, second: Factors) -> Floats:
    """Return the correlation of each of the first's patterns with its match among the second's."""
    flat = [each.patterns().reshape(-1, each.time.shape[1]) for each in (first, second)]
    one, other = ((each - each.mean(axis=0)) / np.maximum(each.std(axis=0), 1e-12) for each in flat)
    alike = one.T @ other / len(one)
    return np.asarray(alike[linear_sum_assignment(alike, maximize=True)])
