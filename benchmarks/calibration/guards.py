"""Simulated traps, each analysed with its guard and without. `effect` plants a true one."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.stats import binomtest, pearsonr, ttest_1samp, ttest_ind
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from nissl import stats
from nissl.benchmarks.calibration.outcome import SimulatedTest, draw_seed

# The fewest that reach p < 0.05, since each one refits the estimator.
REFITS = 20


class NearestMean(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Two classes, without scikit-learn's input checks, which would take most of the time."""

    def __init__(self, column: int | None = None) -> None:
        self.column = column

    def fit(self, features: np.ndarray, target: np.ndarray) -> Self:
        self.means_ = np.array([features[target == each].mean(axis=0) for each in (0, 1)])
        return self

    def predict(self, features: np.ndarray) -> Any:
        squares = (features[:, None] - self.means_) ** 2
        return (squares.sum(axis=2) if self.column is None else squares[..., self.column]).argmin(axis=1)


class LeastSquares(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def fit(self, features: np.ndarray, target: np.ndarray) -> Self:
        self.weights_ = np.linalg.lstsq(np.c_[np.ones(len(features)), features], target)[0]
        return self

    def predict(self, features: np.ndarray) -> Any:
        return self.weights_[0] + features @ self.weights_[1:]


def _walks(random: Generator, *shape: int) -> np.ndarray:
    return random.standard_normal(shape).cumsum(axis=0)


def _above_chance(hits: np.ndarray) -> float:
    return float(binomtest(int(hits.sum()), len(hits), alternative="greater").pvalue)


def epochs(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate 20 people with a signature each, and 10 epochs. Unguarded, epochs are split."""
    people = np.repeat(np.arange(20), 10)
    labels = people % 2
    rows = (
        random.standard_normal((20, 10))[people]
        + random.standard_normal((200, 10))
        + effect * labels[:, None]
    )
    found = stats.cross_validate(
        NearestMean(), rows, labels, units=people, permutations=REFITS, seed=draw_seed(random)
    )
    hits = NearestMean().fit(rows[::2], labels[::2]).predict(rows[1::2]) == labels[1::2]
    return SimulatedTest(found.p, found.interval, 0.5, _above_chance(hits))


def best_of(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate four candidates for 30 people. Unguarded, the best held-out score is reported."""
    people, labels, rows = np.arange(30), np.arange(30) % 2, random.standard_normal((30, 4))
    rows[:, 2] += effect * labels
    run = partial(
        stats.cross_validate, features=rows, target=labels, units=people, folds=2, seed=draw_seed(random)
    )
    found = run(NearestMean(), grid={"column": range(4)}, permutations=REFITS)
    naive = min(_above_chance(run(NearestMean(at), permutations=0).predictions == labels) for at in range(4))
    return SimulatedTest(found.p, found.interval, 0.5, naive)


def within(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate eight animals whose features and target are random walks. Unguarded, samples count as independent."""
    target, animals = _walks(random, 40, 8).T.ravel(), np.repeat(np.arange(8), 40)
    rows = _walks(random, 40, 8).T.ravel() + effect * target
    found = stats.cross_validate(
        LeastSquares(), rows, target, units=animals, permutations=REFITS, folds=4, seed=draw_seed(random)
    )
    return SimulatedTest(found.p, None, 0, pearsonr(rows, target).pvalue)


def series_decoding(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate three random walks against a fourth. Unguarded, samples are split."""
    target = _walks(random, 400)
    rows = _walks(random, 400, 3) + effect * target[:, None]
    found = stats.cross_validate_series(LeastSquares(), rows, target, shifts=REFITS, folds=3, seed=0)
    predicted = LeastSquares().fit(rows[::2], target[::2]).predict(rows[1::2])
    return SimulatedTest(found.p, None, 0, pearsonr(predicted, target[1::2]).pvalue)


def walks(random: Generator, effect: float = 0) -> SimulatedTest:
    first, second = _walks(random, 300, 2).T
    found = stats.correlate_series(first, second + effect * first)
    return SimulatedTest(found.p, found.interval, 0, pearsonr(first, second).pvalue)


def sessions(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate eight sessions of random walks on a common trend. Unguarded, the sessions' r is tested against zero."""
    first, second = (_walks(random, 100, 8).T + 0.2 * np.arange(100) for _ in range(2))
    found = stats.session_permutation(list(first), list(second + effect * first), seed=draw_seed(random))
    return SimulatedTest(found.p, None, 0, ttest_1samp(pearsonr(first, second, axis=1).statistic, 0).pvalue)


def mice(random: Generator, effect: float = 0, mixed: bool = False, paired: bool = False) -> SimulatedTest:
    """Simulate 4 + 4 mice of 10 to 50 neurons, or 4 with both conditions. Unguarded, neurons count as animals."""
    cell = np.repeat(np.arange(8), random.integers(10, 51, 8))
    group = cell % 2
    rate = 0.6 * random.standard_normal(8)[cell] + random.standard_normal(len(cell)) + effect * group
    table = pd.DataFrame({"rate": rate, "group": group, "mouse": cell // 2 if paired else cell})
    if mixed:
        found = stats.mixed_model(table, "rate", "group", levels=["mouse"], paired=paired)
    else:
        found = stats.hierarchical_bootstrap(
            table, "rate", "group", levels=["mouse"], paired=paired, seed=draw_seed(random)
        )
    return SimulatedTest(
        found.p, found.interval, effect, ttest_ind(rate[group == 0], rate[group == 1]).pvalue
    )


def family(random: Generator, effect: float = 0, method: Literal["holm", "fdr"] = "fdr") -> SimulatedTest:
    values = random.standard_normal((20, 40))
    values[:, 0] += effect
    p = ttest_1samp(values, 0).pvalue
    return SimulatedTest(float(stats.correct(p, method).p.min()), None, 0, p.min())


def curves(random: Generator, effect: float = 0, paired: bool = True) -> SimulatedTest:
    """Simulate twelve smooth curves a side. Unguarded, every sample is tested."""
    first, second = np.lib.stride_tricks.sliding_window_view(random.standard_normal((2, 12, 54)), 5, 2).mean(
        -1
    )
    first[:, 20:30] += effect
    found = stats.cluster_test(first, second, paired=paired, permutations=101, seed=draw_seed(random))
    return SimulatedTest(found.p, None, 0, ttest_ind(first, second).pvalue.min())


def selection(random: Generator, effect: float = 0) -> SimulatedTest:
    """Simulate picking the 10 most selective of 100 neurons. Unguarded, the same trials test them."""
    labels, rates = np.arange(80) % 2, random.standard_normal((80, 100))
    rates[:, :10] += effect * labels[:, None]
    half = stats.split_half(rates, labels, keep=10, seed=draw_seed(random))
    signed = half.responses @ (2 * half.preferred - 1)
    lead = rates[labels == 1].mean(axis=0) - rates[labels == 0].mean(axis=0)
    naive = rates @ (np.sign(lead) * (np.abs(lead) >= np.sort(np.abs(lead))[-10]))
    p = ttest_ind(signed[half.labels == 1], signed[half.labels == 0]).pvalue
    return SimulatedTest(p, None, 0, ttest_ind(naive[labels == 1], naive[labels == 0]).pvalue)


CASES: dict[str, Callable[..., SimulatedTest]] = {
    "guard: cross_validate, epochs of 20 people": epochs,
    "guard: cross_validate, best of 4": best_of,
    "guard: cross_validate, random walks in 8 animals": within,
    "guard: cross_validate_series, random walks": series_decoding,
    "guard: correlate_series, random walks": walks,
    "guard: session_permutation, 8 with a common trend": sessions,
    "guard: hierarchical_bootstrap, 4 + 4 mice": mice,
    "guard: hierarchical_bootstrap, 4 mice, paired": partial(mice, paired=True),
    "guard: mixed_model, 4 + 4 mice": partial(mice, mixed=True),
    "guard: mixed_model, 4 mice, paired": partial(mice, mixed=True, paired=True),
    "guard: correct, FDR, 40 tests": family,
    "guard: correct, Holm, 40 tests": partial(family, method="holm"),
    "guard: cluster_test, 12 paired": curves,
    "guard: cluster_test, 12 + 12": partial(curves, paired=False),
    "guard: split_half, 10 of 100 neurons": selection,
}
