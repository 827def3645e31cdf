"""Poisson regression of every unit on the same predictors, with slow drift as a nuisance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.spikes.population.poisson import PENALTY, Counts, Design, Fit, fit
from nissl.spikes.population.predictors import Predictor, tents
from nissl.stats.resampling.folds import fold_numbers, splits
from nissl.stats.resampling.nulls import enough_permutations, generator, p_above, seed_of, sign_flips

STRETCHES, MIN_SPIKES = 20, 20
_DRIFT_KNOTS, _LEAST_OWN = 6, 0.01
# A unit that so few flips match gets enough further ones to pass the correction for all units.
_NEAR_FLOOR = 20
_CELLS_AT_ONCE, _FLIPS_AT_ONCE = 3_000_000, 2000


@dataclass(frozen=True)
class PredictorEvidence:
    """The p of one predictor in the population, and in each unit."""

    p: float
    units: Floats


def drift_basis(clock: Floats, bins: int) -> Floats:
    """Return a slow curve over the session, as trials by bins by regressors."""
    return np.repeat(tents(clock, clock.min(), clock.max(), _DRIFT_KNOTS)[:, None], bins, axis=1)


def deviance_gains(
    counts: Floats, drift: Floats, predictors: Sequence[Predictor], folds: int
) -> tuple[Floats, list[Floats]]:
    """Return the held-out deviance that all predictors explain beyond drift, and that each alone adds to the others.

    Each is stretches of trials by units, as a share of what drift leaves. Its mean over stretches is the total.
    """
    fold = fold_numbers(generator(44).permutation(len(counts)), folds)
    output.method(
        "measure",
        "Each unit's spike counts were modelled by Poisson regression with a log link, about its log mean "
        "count, with a penalty of half the sum of the squared weights. Every model had a piecewise linear "
        f"drift over the session, with {_DRIFT_KNOTS} knots.",
        cites=["park2014"],
        software=["numpy"],
    )
    output.method(
        "measure",
        f"Deviance was taken on held-out trials, in {folds} random folds (seed {seed_of()}). A model's score "
        "was the share that it removed of the deviance left by drift alone. A predictor's unique share was "
        "what the model lost without it, and at most the whole model's. Scores were averaged over units, "
        f"with t intervals over {STRETCHES} consecutive stretches of trials.",
    )

    models = [[], predictors, *([other for other in predictors if other is not each] for each in predictors)]
    base, full, *lacking = _held_out_deviances(counts, [_joined(drift, used) for used in models], fold)
    # A reduced model that overfits would credit a predictor with more than the whole model explains.
    worst = np.where(base.sum(axis=0) > full.sum(axis=0), base, full)
    lacking = [np.where(each.sum(axis=0) > worst.sum(axis=0), worst, each) for each in lacking]
    return (base - full) / base.mean(axis=0), [(each - full) / base.mean(axis=0) for each in lacking]


def _held_out_deviances(counts: Floats, models: Sequence[Floats], fold: Rows) -> Floats:
    """Return models by stretches of trials by units."""
    deviances = np.empty((len(models), counts.shape[2], len(counts)))
    parts = list(splits(fold))
    for units, own in _batches(counts, max(each.shape[2] for each in models)):
        saturated = (xlogy(own, own) - own).sum(axis=0, dtype=float)
        halves = [[own.take(rows, axis=2) for rows in part] for part in parts]
        for deviance, columns in zip(deviances[:, units], models, strict=True):
            # Each fold starts from the last, which shares most of its trials.
            last: Fit | None = None
            for (train, test), (known, unknown) in zip(parts, halves, strict=True):
                last = fit(Design.of(columns[train]), known, last)
                drive = Design.of(columns[test]).drive(last.offset, last.weights)
                deviance[:, test] = 2 * (saturated[:, test] + (np.exp(drive) - unknown * drive).sum(axis=0))
    return np.array([_by_stretch(each.T) for each in deviances])


def _batches(counts: Floats, regressors: int) -> Iterator[tuple[slice, Counts]]:
    """Yield a few units at a time, so that memory does not grow with their number."""
    size = max(1, _CELLS_AT_ONCE // max(counts[..., 0].size, regressors**2))
    for first in range(0, counts.shape[2], size):
        units = slice(first, first + size)
        yield units, np.ascontiguousarray(counts[..., units].transpose(1, 2, 0), np.float32)


def score_test(
    counts: Floats, drift: Floats, predictors: Sequence[Predictor], tested: Predictor, permutations: int
) -> PredictorEvidence | None:
    """Test whether a predictor explains what the others leave. Return None if it is confounded with them or drift.

    The null flips the sign of the score in long stretches of trials, for all units together. That keeps
    overdispersion, correlations between units and whatever drift the model missed.
    """
    others = _joined(drift, [each for each in predictors if each is not tested])
    z, x = _flat(others), _flat(tested.columns)
    shadow = np.linalg.lstsq(z, x)[0].astype(float)
    if tested.blocked or ((x - z @ shadow) ** 2).sum() < _LEAST_OWN * (x**2).sum():
        return None
    units, width = counts.shape[2], z.shape[1] + x.shape[1]
    forms = [_score_forms(own, others, tested.columns, shadow) for _, own in _batches(counts, width)]
    scores, variances = map(np.concatenate, zip(*forms, strict=True))
    permutations = enough_permutations(permutations, len(predictors))
    # Were all patterns wanted, they would come in order, and the first would be no sample of them.
    many = sign_flips(
        STRETCHES, min(enough_permutations(permutations, units), 2 ** (STRETCHES - 1)), generator(40)
    )
    flips = many[: permutations + 1]
    squares = _flipped_scores(flips, scores, variances)
    population = (squares / np.maximum(squares.mean(axis=0), 1e-300)).sum(axis=1)
    # The flip of all stretches ties with the real score, whatever the rounding.
    real = squares[0] * (1 - 1e-10) - 1e-12
    matched = (squares >= real).sum(axis=0)
    p, near = matched / len(flips), matched <= _NEAR_FLOOR
    for first in range(len(flips), len(many), _FLIPS_AT_ONCE) if near.any() else ():
        further = _flipped_scores(many[first : first + _FLIPS_AT_ONCE], scores[near], variances[near])
        matched[near] += (further >= real[near]).sum(axis=0)
    p[near] = matched[near] / len(many)
    output.method(
        "statistics",
        "Each predictor was tested by a score test against the model without it, summed over units after "
        "scaling each by its null mean. The null flipped the sign of the score in each stretch, for all "
        f"units together, {len(flips) - 1:,} times.",
        cites=["hemerik2020"],
    )
    return PredictorEvidence(p_above(population[0] / units, population[1:] / units), p)


def _score_forms(counts: Counts, others: Floats, tested: Floats, shadow: Floats) -> tuple[Floats, Floats]:
    """Return each unit's squared score and its variance, as quadratic forms in the signs of the stretches.

    `shadow` regresses the tested columns on the others.
    """
    reduced, columns = Design.of(others), np.concatenate([others, tested], axis=2)
    expected = np.exp(reduced.drive(*fit(reduced, counts)[:2]))
    whole, count = Design.of(columns).products(expected), reduced.width
    # These mix the columns into a basis of the others, and one of what the tested ones add.
    own = np.vstack([-shadow, np.eye(tested.shape[2])])
    nuisance = _whitening(whole[:, :count, :count], 1e-6)
    apart = np.tile(own, (len(whole), 1, 1))
    apart[:, :count] -= nuisance @ (nuisance.mT @ (whole[:, :count] @ own))
    apart = apart @ _whitening(apart.mT @ whole @ apart, PENALTY)
    pieces, shared = [], []
    for rows in np.array_split(np.arange(len(columns)), STRETCHES):
        stretch, mean = Design.of(columns[rows]), expected.take(rows, axis=2)
        pieces.append(np.vecmat(stretch.sums(counts.take(rows, axis=2) - mean), apart))
        shared.append((apart.mT @ stretch.products(mean)[..., :count] @ nuisance).reshape(len(whole), -1))
    score, overlap = np.stack(pieces, axis=1), np.stack(shared, axis=1)
    total = (apart * (whole @ apart)).sum(axis=(1, 2))
    # A flipped predictor overlaps the fitted ones, which shrinks its score. Uncorrected, p is too small.
    return score @ score.mT, total[:, None, None] * np.eye(STRETCHES) / STRETCHES - overlap @ overlap.mT


def _flipped_scores(flips: Floats, scores: Floats, variances: Floats) -> Floats:
    """Return the squared scores over their variances, as flips by units."""
    first, second = np.triu_indices(STRETCHES)
    pairs = flips.T[first] * flips.T[second] * np.where(first == second, 1, 2)[:, None]
    return np.asarray(
        scores[:, first, second] @ pairs / np.maximum(variances[:, first, second] @ pairs, 1e-12)
    ).T


def _whitening(products: Floats, ridge: float) -> Floats:
    return np.linalg.inv(np.linalg.cholesky(products + ridge * np.eye(products.shape[-1]))).mT


def _joined(drift: Floats, predictors: Sequence[Predictor]) -> Floats:
    return np.concatenate([drift, *(each.columns for each in predictors)], axis=2)


def _flat(values: Floats) -> Floats:
    return values.reshape(-1, values.shape[2])


def _by_stretch(per_trial: Floats) -> Floats:
    return np.array([each.sum(axis=0) for each in np.array_split(per_trial, STRETCHES)])
