"""Ridge regression from traces to one series, on blocks of time that were held out."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.findings import ALPHA, Finding
from nissl.imaging.shifts import lone_shift_p, middle, record_shift_test
from nissl.stats.prediction.scoring import score_units
from nissl.stats.resampling.folds import fold_numbers, splits
from nissl.stats.series import memory

STRETCHES, MOST_COMPONENTS = 10, 300
_PENALTIES = np.logspace(-3, 2, 6)
_SHIFTS = 100


@dataclass(frozen=True)
class DecodedSeries:
    """Held-out predictions. `null` holds the R² of the middle half at each shift, and `gap` is in frames."""

    r2: float
    interval: tuple[float, float]
    p: float
    predictions: Floats
    null: Floats
    gap: int


def decode_series(traces: Floats, target: Floats, folds: int = 5) -> DecodedSeries:
    """Decode `target` as `cross_validate_series` does. Ridge is linear, so one fit serves every shift."""
    length, part = len(target), middle(len(target))
    gap = max(1, min(2 * memory(target), length // 20))
    predictions = _held_out(traces, target[:, None], folds, gap)[:, 0]
    r2, interval = explained(target, predictions)

    count = min(_SHIFTS, part.start)
    steps = np.arange(-count, count + 1) * (part.start // count)
    moved = np.column_stack([target[part.start + step : part.stop + step] for step in steps])
    errors = np.mean((moved - _held_out(traces[part], moved, folds, max(1, gap // 2))) ** 2, axis=0)
    null = np.where(np.ptp(moved, axis=0) > 0, 1 - errors / np.maximum(moved.var(axis=0), 1e-300), 0)
    reduced = (
        f" and reduced to {MOST_COMPONENTS} principal components"
        if min(traces.shape[1], length - length // folds) > MOST_COMPONENTS
        else ""
    )
    output.method(
        "measure",
        f"The target was predicted by ridge regression on the traces in the same frame, with each of {folds} "
        f"consecutive blocks of time held out in turn, and {gap:,} frames on either side of it not trained "
        f"on. Traces were z-scored{reduced} on the training frames. The penalty was the number of training "
        f"frames times a power of ten from {_PENALTIES[0]:g} to {_PENALTIES[-1]:g}, chosen on three such "
        "blocks within them.",
    )
    output.method(
        "statistics",
        "R² was pooled over the held-out frames, against the target's overall mean, with a jackknife t "
        f"interval over {STRETCHES} equal stretches of time.",
    )
    record_shift_test("R² within the middle half of the recording", count, part.start // count)
    # To beat a null that lies below zero is not to predict.
    return DecodedSeries(r2, interval, lone_shift_p(null) if r2 > 0 else 1.0, predictions, null, gap)


def detrended(values: Floats) -> Floats:
    """Return each column less its least-squares line, in far less time and memory than SciPy takes."""
    ramp = np.linspace(-1, 1, len(values), dtype=values.dtype)
    rest = np.multiply.outer(ramp @ values / -(ramp @ ramp), ramp).T
    rest += values
    rest -= values.mean(axis=0)
    return np.asarray(rest)


def explained(target: Floats, predictions: Floats) -> tuple[float, tuple[float, float]]:
    """Return pooled R², and its jackknife interval over equal stretches of time."""
    stretches = np.arange(len(target)) * STRETCHES // len(target)
    scores = score_units(target, predictions, np.full(len(target), target.mean()), stretches, 0)
    return scores.value, scores.interval(np.empty(0))


def verdict_on(score: Finding) -> str:
    """Return the verdict in words for a held-out score that is at best 1."""
    chance = score.chance or 0
    clear = score.interval is not None and score.interval[0] > chance
    if score.p is None or score.p >= ALPHA or score.value <= chance:
        return "Cannot tell." if clear or score.p is None else "No evidence of it."
    gain = (score.value - chance) / (1 - chance)
    strength = "clearly" if gain >= 0.7 else "moderately" if gain >= 0.3 else "weakly"
    return f"Yes, {strength}." if clear else "Yes, but only just."


def _held_out(traces: Floats, targets: Floats, folds: int, gap: int) -> Floats:
    """Return held-out predictions. Scaling, reduction and penalties all come from the training frames."""
    predictions = np.empty_like(targets)
    scores = _scorer(traces)
    for train, test in splits(fold_numbers(np.arange(len(targets)), folds), gap):
        scaled = scores(train)
        x, y = scaled[train], targets[train]
        errors = sum(
            np.sum((_ridge(x[fit], y[fit], x[check]) - y[check]) ** 2, axis=1)
            for fit, check in splits(fold_numbers(np.arange(len(train)), 3), gap)
        )
        best = np.argmin(errors, axis=0)
        predictions[test] = _ridge(x, y, scaled[test])[best, :, np.arange(len(best))].T
    return predictions


def _scorer(traces: Floats) -> Callable[[Rows], Floats]:
    """Return what gives the traces as z-scores of some training frames or, if there are many, as their components."""

    @cache
    def every() -> Floats:
        # Single precision halves the time and the memory. The mean is taken out before, to keep the digits.
        single = np.empty_like(traces, np.float32)
        return np.asarray(np.subtract(traces, traces.mean(axis=0), out=single, casting="same_kind"))

    @cache
    def products() -> Floats:
        return every().T @ every()

    def scores(train: Rows) -> Floats:
        if min(traces.shape[1], len(train)) <= MOST_COMPONENTS:
            known = traces[train].astype(float)
            spread = known.std(axis=0)
            return np.asarray((traces - known.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf))
        weights = np.zeros(len(traces), np.float32)
        weights[train] = 1 / len(train)
        mean = weights @ every()
        if traces.shape[1] > len(train):
            known = every()[train] - mean
            spread = _spread(np.einsum("ij,ij->j", known, known) / len(train), mean**2)
            axes = _leading(known / spread, 2)
        else:
            # The training frames' sums of products are those of all frames, less those of the few others.
            others = every().T[:, weights == 0]
            covariance = (products() - others @ others.T) / len(train) - np.outer(mean, mean)
            spread = _spread(np.diag(covariance), np.diag(products()) / len(train))
            axes = _leading(covariance / np.outer(spread, spread), 1)
        axes = (axes / spread).T
        return np.asarray(every() @ axes - mean @ axes, float)

    return scores


def _spread(variance: Floats, size: Floats) -> Floats:
    """Return standard deviations. One that is lost in the rounding of `size` is infinite, which drops its trace."""
    return np.sqrt(np.where(variance > 1e-5 * size, variance, np.inf))


def _leading(matrix: Floats, passes: int) -> Floats:
    from sklearn.utils.extmath import randomized_svd

    return np.asarray(randomized_svd(matrix, MOST_COMPONENTS, n_iter=passes, random_state=0)[2])


def _ridge(x: Floats, y: Floats, new: Floats) -> Floats:
    """Return ridge predictions, as penalties by new frames by targets."""
    centred = x - x.mean(axis=0)
    if x.shape[1] > len(x):
        _, lengths, rows = np.linalg.svd(centred, full_matrices=False)
        variances, axes = lengths**2, rows.T
    else:
        variances, axes = np.linalg.eigh(centred.T @ centred)
    weights = axes.T @ (centred.T @ y) / (variances + len(x) * _PENALTIES[:, None])[:, :, None]
    return np.asarray((new - x.mean(axis=0)) @ axes @ weights + y.mean(axis=0))
