"""Cross-validation of any scikit-learn estimator, with whole units held out."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nissl import output
from nissl.errors import InputError
from nissl.findings import MethodStep, Reported
from nissl.phrases import listed
from nissl.stats.design_matrix import as_codes, as_numbers, as_rows
from nissl.stats.prediction.decoding import MIN_PER_CLASS
from nissl.stats.prediction.duplicates import refuse_duplicates
from nissl.stats.prediction.folds import Grid, HeldOut, Problem, as_candidates, hold_out
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.stats.resampling.relabelling import null_targets, varies_within
from nissl.stats.series import memory, shifted_p, shifts_in_words

MIN_UNITS = 5
_STRETCHES = 10


@dataclass(frozen=True)
class Validation:
    """A cross-validated score. `scores` is indexed by unit, `predictions` by row, and `chosen` by fold."""

    metric: str
    value: float
    interval: tuple[float, float]
    p: float | None
    chance: float
    n: int
    scores: pd.Series
    predictions: np.ndarray
    chosen: list[str]
    steps: tuple[MethodStep, ...] = ()


def cross_validate(
    estimator: Any,
    features: ArrayLike,
    target: ArrayLike,
    *,
    units: ArrayLike,
    grid: Grid | None = None,
    covariates: pd.DataFrame | None = None,
    permutations: int = 199,
    folds: int = 5,
    seed: int | None = None,
) -> Validation:
    """Score balanced accuracy or R² on units that the estimator has not seen. `units` names each row's unit.

    `estimator` is scikit-learn's, and predicts `target` from `features` in `folds`, with `covariates` regressed
    out. The p comes from `permutations`. A list or dict of estimators, or a `grid` of parameters, is chosen among
    inside each training fold. Scaling and feature selection belong in a Pipeline. Each permutation repeats all of
    it; 0 gives no p.

    >>> from sklearn.svm import SVC
    >>> labels = ["a"] * 5 + ["b"] * 5
    >>> cross_validate(SVC(), [1, 2, 3, 2, 1, 8, 9, 7, 8, 9], labels, units=range(10), permutations=0).value
    1.0
    """
    if np.shape(units) != np.shape(target) or np.ndim(units) != 1 or pd.isna(np.asarray(units)).any():
        raise ValueError(
            "units must name the person or animal of every row, and target hold one value for each; "
            "for one continuous recording use cross_validate_series"
        )
    if permutations and permutations < 20:
        raise ValueError(f"permutations must be 0, or at least 20 to reach p < 0.05, got {permutations}")
    names, codes = np.unique(units, return_inverse=True)
    candidates, problem = _posed(estimator, grid, features, target, codes, covariates, folds, seed)
    holders = [len(set(codes[problem.target == each])) for each in range(problem.classes)] or [len(names)]
    if min(holders) < MIN_UNITS:
        raise InputError(
            f"Holding out units needs at least {MIN_UNITS} of them (with each class), got {holders}. "
            "Describe each unit by itself instead; rows of one unit cannot stand in for more units."
        )
    refuse_duplicates(problem.features, codes)
    found = hold_out(candidates, problem)
    targets = null_targets(problem.target, codes, problem.classes, permutations, generator(5, seed))
    null = np.array([hold_out(candidates, replace(problem, target=each)).scores.value for each in targets])
    p = p_above(found.scores.value, null) if len(null) else None
    split = f"{folds} folds of whole units{', stratified by class' if problem.classes else ''} (seed {seed_of(seed)})"
    moved = "within each unit" if varies_within(problem.target, codes).any() else "between units"
    test = (
        f"repeating all of that under {permutations:,} relabellings of the target {moved}"
        if permutations
        else ""
    )
    steps = _recorded(candidates, problem, covariates, split, test, "ojala2010")
    return _reported(found, problem, target, names, p, null, steps)


def cross_validate_series(
    estimator: Any,
    features: ArrayLike,
    target: ArrayLike,
    *,
    grid: Grid | None = None,
    covariates: pd.DataFrame | None = None,
    gap: int | None = None,
    shifts: int = 50,
    folds: int = 5,
    seed: int | None = None,
) -> Validation:
    """Cross-validate as `cross_validate` does, for one recording whose rows are evenly spaced in time.

    `estimator`, `features`, `target`, `grid`, `covariates` and `folds` are as there. 0 `shifts` give no p. Folds
    are contiguous, and `gap` rows on each side of one are not trained on (by default the target's memory, up to a
    twentieth of the rows). The p is `shift_test`'s. The units are ten equal stretches.

    >>> from sklearn.linear_model import Ridge
    >>> x = np.random.default_rng(0).standard_normal(200)
    >>> round(nissl.stats.cross_validate_series(Ridge(), x, 2 * x, shifts=0).value, 2)
    1.0
    """
    length = len(np.asarray(target))
    if length < 100:
        raise InputError(f"A series needs at least 100 samples, got {length}. For trials use decode.")
    if gap is not None and not 1 <= gap <= length // 10:
        raise ValueError(f"gap must be 1 to {length // 10} rows, since neighbours leak, got {gap}")
    if folds < 3:
        raise ValueError(f"folds must be at least 3 for a series, got {folds}")
    stretches = np.arange(length) * _STRETCHES // length
    candidates, problem = _posed(estimator, grid, features, target, stretches, covariates, folds, seed)
    if problem.classes and np.bincount(problem.target).min() < MIN_PER_CLASS:
        raise InputError(
            f"Classifying needs at least {MIN_PER_CLASS} samples of each class. Drop rarer ones."
        )
    problem = replace(problem, gap=gap or min(memory(problem.target), length // 20))

    def score(fixed: slice, moved: slice) -> float:
        rows = fixed.stop - fixed.start
        part = replace(
            problem.take(fixed),
            target=problem.target[moved],
            units=np.arange(rows) * _STRETCHES // rows,
            gap=max(1, problem.gap * rows // length),
        )
        return hold_out(candidates, part).scores.value

    p, null = shifted_p(score, length, shifts) if shifts else (None, np.empty(0))
    split = (
        f"{folds} contiguous folds, leaving {problem.gap} samples on each side out of training, with {_STRETCHES} "
        "equal stretches as the units"
    )
    test = shifts_in_words(shifts) if shifts else ""
    steps = _recorded(candidates, problem, covariates, split, test, "harris2020shift")
    return _reported(hold_out(candidates, problem), problem, target, np.arange(_STRETCHES), p, null, steps)


def _recorded(
    candidates: dict[str, Any],
    problem: Problem,
    covariates: pd.DataFrame | None,
    split: str,
    test: str,
    cite: str,
) -> tuple[MethodStep, ...]:
    """Record how a score was cross-validated and tested, and return those steps."""
    models = listed(map(_in_words, candidates.values()), "or")
    chosen = ", chosen by cross-validation inside each training set" if len(candidates) > 1 else ""
    adjusted = (
        "" if covariates is None or covariates.empty else f", after regressing out {listed(covariates)}"
    )
    score = "balanced accuracy" if problem.classes else "R², against the training set's mean"
    is_share = problem.classes and not varies_within(problem.target, problem.units).any()
    interval = "Wilson's, on the effective number of units" if is_share else "from the jackknife over units"
    text = (
        f"The model was scikit-learn's {models}{chosen}. It was fitted on training rows alone{adjusted}, in {split}. "
        f"The score was the held-out {score}, with each unit weighing the same, and its 95% interval was "
        f"{interval}."
    )
    steps = [MethodStep(stage="statistics", text=text, software=("scikit-learn",))]
    if test:
        text = f"The one-sided p, taken as 1 for a score at or below chance, came from {test}."
        steps.append(MethodStep(stage="statistics", text=text, cites=(cite,)))
    output.report(Reported(methods=steps))
    return tuple(steps)


def _in_words(estimator: Any) -> str:
    """Return an estimator, or each step of a pipeline, with the settings that are not its defaults."""
    parts = [each for _, each in getattr(estimator, "steps", [("", estimator)])]
    return " then ".join(" ".join(repr(each).split()) for each in parts)


def _posed(
    estimator: Any,
    grid: Grid | None,
    features: ArrayLike,
    target: ArrayLike,
    units: np.ndarray,
    covariates: pd.DataFrame | None,
    folds: int,
    seed: int | None,
) -> tuple[dict[str, Any], Problem]:
    from sklearn.base import is_classifier

    if folds < 2:
        raise ValueError(f"folds must be at least 2, got {folds}")
    drawn = int(generator(4, seed).integers(2**31))
    candidates = as_candidates(estimator, grid, drawn)
    classifies = is_classifier(next(iter(candidates.values())))
    values = as_codes(target) if classifies else np.asarray(target, dtype=float)
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError("target must be one finite value a row: drop the others and use nissl.exclude")
    if not np.ptp(values):
        raise InputError("The target has one value throughout, so there is nothing to predict.")
    rows = as_rows(features, len(units), "features")
    rows = rows.reshape(np.shape(features)) if np.ndim(features) > 2 else rows
    classes = int(values.max()) + 1 if classifies else 0
    return candidates, Problem(rows, values, units, as_numbers(covariates, len(units)), classes, folds, drawn)


def _reported(
    found: HeldOut,
    problem: Problem,
    target: ArrayLike,
    names: np.ndarray,
    p: float | None,
    null: np.ndarray,
    steps: tuple[MethodStep, ...],
) -> Validation:
    chance = 1 / problem.classes if problem.classes else 0.0
    return Validation(
        metric="balanced_accuracy" if problem.classes else "r2",
        value=found.scores.value,
        interval=found.scores.interval(null),
        # To beat a null that lies below chance is not to predict.
        p=1.0 if p is not None and found.scores.value <= chance else p,
        chance=chance,
        n=len(names),
        scores=pd.Series(found.scores.per_unit, index=names),
        predictions=np.unique(target)[found.predictions] if problem.classes else found.predictions,
        chosen=found.chosen,
        steps=steps,
    )
