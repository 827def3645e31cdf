"""Cross-validated ridge classification with a permutation test.

Neither the folds nor the penalty depend on the labels. So the test is exact, no score steers a choice,
and one factorisation per fold serves the real labels and every permutation of them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.errors import InputError
from nissl.findings import Finding, MethodStep, Reported
from nissl.phrases import listed
from nissl.stats.design_matrix import as_codes, as_numbers, as_rows
from nissl.stats.intervals import share_interval
from nissl.stats.prediction.ridge import (
    class_scores,
    effective_units,
    standardised,
    threads_for,
    whitened,
)
from nissl.stats.resampling.folds import deal
from nissl.stats.resampling.nulls import Null, generator, null_for, seed_of

MIN_PER_CLASS = 5
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class Decoding:
    """A decoding result. `scores` holds each unit's held-out score per class; `confusion` has true classes as rows."""

    balanced_accuracy: float
    interval: tuple[float, float]
    p: float | None
    chance: float
    n: int
    test: str
    null_scores: Floats
    scores: Floats
    confusion: Floats
    steps: tuple[MethodStep, ...] = ()

    @classmethod
    def of(cls, accuracies: Floats, null: Null, scores: Floats, confusion: Floats, sizes: Rows) -> Self:
        """Build it from the real labels' accuracy and then the null's, and from counts of true by called classes."""
        observed, others = float(accuracies[0]), accuracies[1:]
        return cls(
            balanced_accuracy=observed,
            interval=share_interval(observed, effective_units(sizes, others)),
            p=null.p(observed, others),
            chance=1 / len(sizes),
            n=int(sizes.sum()),
            test=null.name,
            null_scores=others,
            scores=scores,
            confusion=confusion / sizes[:, None],
        )

    def finding(self, name: str = "balanced_accuracy") -> Finding:
        return Finding(
            name=name,
            value=self.balanced_accuracy,
            interval=self.interval,
            p=self.p,
            n=self.n,
            chance=self.chance,
        )


def decode(
    features: ArrayLike,
    labels: ArrayLike,
    *,
    null: Null | None = None,
    covariates: pd.DataFrame | None = None,
    folds: int = 5,
    repeats: int = 10,
    seed: int | None = None,
) -> Decoding:
    """Classify units from `features`, which has one row per unit.

    `labels` has each unit's class, and `null` their relabellings. The split into `folds` is made `repeats` times,
    and `covariates` are regressed out. Scaling, the filling of NaN and the removal of covariates are all fitted on
    training rows alone. The default null is 1,000 shuffles; for trials pass `sequence_null(labels)`.

    >>> result = decode([1, 2, 3, 2, 1, 2, 8, 9, 7, 8, 9, 7], ["a"] * 6 + ["b"] * 6)
    >>> round(result.balanced_accuracy, 2), result.chance
    (1.0, 0.5)
    """
    codes = as_codes(labels)
    rows, sizes = as_rows(features, len(codes), "features"), np.bincount(codes)
    if len(sizes) < 2 or sizes.min() < MIN_PER_CLASS:
        raise InputError(
            f"Classifying needs two or more classes of at least {MIN_PER_CLASS}, got {sizes.tolist()}."
        )
    null, nuisance = null_for(len(codes), null, seed), as_numbers(covariates, len(codes))
    labellings = np.vstack([codes, codes.astype(np.int16)[null.orders]], dtype=np.int16)
    hits = np.zeros(len(labellings))
    scores, confusion = np.zeros((len(codes), len(sizes))), np.zeros((len(sizes), len(sizes)))
    batch = max(1, _CELLS_AT_ONCE // (len(codes) * len(sizes)))
    with threads_for(rows):
        for train, test in deal(len(codes), folds, repeats, null.serial, generator(2, seed)):
            known, unknown = whitened(*standardised(rows, nuisance, train, test))
            for first in range(0, len(labellings), batch):
                chunk = labellings[first : first + batch]
                by_class = class_scores(known, unknown, chunk[:, train], len(sizes))
                predicted, truth = by_class.argmax(axis=-1), chunk[:, test]
                hits[first : first + batch] += ((predicted == truth) / sizes[truth]).sum(axis=1)
                if first == 0:
                    scores[test] += np.nan_to_num(by_class[0], neginf=0) / repeats
                    np.add.at(confusion, (truth[0], predicted[0]), 1 / repeats)
    steps = _steps(null, covariates, folds, repeats, seed)
    output.report(Reported(methods=list(steps)))
    found = Decoding.of(np.clip(hits / repeats / len(sizes), 0, 1), null, scores, confusion, sizes)
    return replace(found, steps=steps)


def _steps(
    null: Null, covariates: pd.DataFrame | None, folds: int, repeats: int, seed: int | None
) -> tuple[MethodStep, ...]:
    adjusted = "" if covariates is None or covariates.empty else f", {listed(covariates)} regressed out"
    split = "contiguous folds from a random start" if null.serial else "random folds, not stratified"
    classifier = (
        "The classifier was a linear ridge classifier with equal class weights: the nearest class mean after "
        "whitening by XᵀX + λI, with λ fixed at the number of features. In each training set, missing values were "
        f"set to the mean{adjusted}, and features were z-scored. Balanced accuracy was averaged over {repeats} "
        f"repeats of {folds}-fold cross-validation ({split}; seed {seed_of(seed)}). Its 95% interval was Wilson's, "
        "on a sample size reduced by any excess of the null's spread over the binomial."
    )
    steps = [MethodStep(stage="statistics", text=classifier, cites=("wilson1927",), software=("numpy",))]
    if len(null.orders):
        text = f"The one-sided p came from repeating all of that under {null.in_words()}."
        steps.append(MethodStep(stage="statistics", text=text, cites=("ojala2010", "phipson2010")))
    return tuple(steps)
