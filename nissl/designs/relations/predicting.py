"""Predicting a design's factor, a class or an amount, from columns of numbers. Whole units are held out."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nissl import output
from nissl.designs.outcomes.units import covariate_columns
from nissl.designs.relations.correlations import is_autocorrelated
from nissl.designs.result import Estimate, Result, Test, step
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import counted, listed
from nissl.stats import MIN_PER_CLASS, decode, sequence_null, shuffled_null
from nissl.stats.prediction.confounds import separates
from nissl.stats.prediction.duplicates import refuse_duplicates
from nissl.stats.prediction.validation import Validation, cross_validate, cross_validate_series
from nissl.study.design import Design

PREDICTED = "(predicted)"
_NO_CLASS = r"low.?quality|unknown|unassigned|unclassified|unlabell?ed|undetermined|doublets?|excluded"
_MOST_CELLS = 20_000_000


@dataclass(frozen=True)
class Predictable:
    """The rows and features that a prediction uses. `giveaways` are columns off which the target can be read."""

    design: Design
    features: list[str]
    giveaways: list[str]
    exclusions: list[Exclusion]


def predictable(
    design: Design, features: list[str], *, are_features_named: bool, are_classes_named: bool
) -> Predictable:
    """Leave out empty rows and, unless someone named them, placeholders, rare classes and giveaways."""
    if len(design.factors) != 1:
        raise InputError("Name one column to predict.")
    if (size := len(design.frame) * len(features)) > _MOST_CELLS:
        raise InputError(f"That is {size:,} values, and {_MOST_CELLS:,} is the limit. Name fewer features.")
    factor, is_empty = design.factors[0], design.frame[features].isna().all(axis=1)
    dropped = {"no value in any feature": design.frame.index[is_empty]}
    frame, levels = design.frame[~is_empty], []
    holders = (
        design.units[frame.index].groupby(frame[factor.name]).nunique().reindex(factor.levels, fill_value=0)
    )
    for level, count in holders.items():
        name, is_rare = factor.variable.level(level), count < MIN_PER_CLASS
        if is_rare and (are_classes_named or (holders >= MIN_PER_CLASS).sum() < 2):
            raise InputError(
                f"{name} has {counted(count, design.unit)}, and holding some out needs {MIN_PER_CLASS} in each "
                "class. More rows of the same ones do not make up for that."
            )
        if is_rare or (not are_classes_named and re.fullmatch(_NO_CLASS, name, re.I)):
            dropped[f"{name}: {'too few' if is_rare else 'not a class'}"] = frame.index[
                frame[factor.name] == level
            ]
        else:
            levels.append(level)
    if factor.levels:
        if len(levels) < 2:
            raise InputError(f"{factor.variable.shown} has fewer than two classes to tell apart.")
        frame = frame[frame[factor.name].isin(levels)]
    giveaways = [name for name in features if _gives_away(frame[name], frame[factor.name], bool(levels))]
    if not are_features_named and giveaways == features:
        raise InputError(
            f"{listed(giveaways)} would give the class away, and nothing else is left. Name features to use them."
        )
    return Predictable(
        replace(design, frame=frame, factors=[replace(factor, levels=levels)]),
        features if are_features_named else [name for name in features if name not in giveaways],
        giveaways,
        design.ids.exclusions(list(dropped.items()), frame.index, design.row),
    )


def _gives_away(values: pd.Series, target: pd.Series, is_class: bool) -> bool:
    """Return whether the target can be read off a column: as a copy, from its being empty, or by cut-offs."""
    if not is_class:
        return bool(values.nunique() > 1 and abs(values.rank().corr(target.rank())) > 0.999)
    empty = values.isna().groupby(target).mean()
    if empty.max() - empty.min() > 0.8:
        return True
    classes = target.groupby(values).nunique()
    if len(classes) <= len(values) / 4 and classes.max() == 1:
        return True
    return len(values) >= 20 and separates(values, pd.factorize(target)[0])


def predict(problem: Predictable, folds: int = 5, permutations: int = 100) -> Result:
    """Return the held-out balanced accuracy and each class's recall, or the held-out R² of an amount.

    For classes, `points` is the confusion matrix, with the true classes as rows. For an amount it has each row's
    true and predicted value.
    """
    design, factor = problem.design, problem.design.factors[0]
    if design.time:
        design = replace(design, frame=design.frame.sort_values(design.time, kind="stable"))
    features = design.frame[problem.features]
    with output.muted():
        estimates, points = (_classify if factor.levels else _regress)(design, features, folds, permutations)
    notes, caveats = [f"The features were {listed(problem.features, most=40)}."], []
    if gaps := int(features.isna().to_numpy().sum()):
        notes.append(f"{counted(gaps, 'missing value')} took the mean of the training rows.")
    what = "the class" if factor.levels else factor.variable.shown
    if set(problem.giveaways) & set(problem.features):
        caveats.append(
            f"One can read {what} off {listed(problem.giveaways)} alone, which may be how it was defined."
        )
    elif problem.giveaways:
        caveats.append(f"Not used, as {what} can be read off each alone: {listed(problem.giveaways)}.")
    obstacle = (
        "" if estimates[0].test else "the classes come in a few long blocks, which cannot be told from drift"
    )
    named = step(f"The features were {listed(problem.features, most=100)}.")
    return Result(factor.variable, design, estimates, points, caveats, notes, obstacle, steps=(named,))


def _classify(
    design: Design, features: pd.DataFrame, folds: int, permutations: int
) -> tuple[list[Estimate], pd.DataFrame]:
    from sklearn.linear_model import LogisticRegression

    factor, covariates = design.factors[0], covariate_columns(design)
    labels = design.frame[factor.name].map(factor.levels.index).to_numpy(int)
    if design.groupings:
        model = _after_scaling(LogisticRegression(class_weight="balanced", tol=1e-3, max_iter=1000))
        found = _by_unit(model, design, features, labels, folds, permutations)
        score, interval, p, method = found.value, found.interval, found.p, "permutation"
        steps = found.steps
        # As in the score, a unit counts once in each of its classes.
        calls = pd.DataFrame(np.eye(len(factor.levels))[found.predictions])
        confusion = calls.groupby([labels, design.units.to_numpy()]).mean().groupby(level=0).mean().to_numpy()
    else:
        refuse_duplicates(features.to_numpy(), np.arange(len(labels)))
        null = (
            sequence_null(labels, permutations) if design.time else shuffled_null(len(labels), permutations)
        )
        decoded = decode(features, labels, null=null, covariates=covariates, folds=folds)
        score, interval, p, method = decoded.balanced_accuracy, decoded.interval, decoded.p, decoded.test
        confusion, steps = decoded.confusion, decoded.steps
    terms, chance, sizes = (factor.name,), 1 / len(factor.levels), design.units.groupby(labels).nunique()
    test = None if p is None else Test(f"{method} test", "", score, (), p, 1 / (permutations + 1))
    n = design.units.nunique()
    estimates = [
        Estimate(
            "score", "balanced_accuracy", terms, score, n, interval, neutral=chance, test=test, steps=steps
        )
    ]
    for at, level in enumerate(factor.levels):
        estimates.append(
            Estimate("summary", "recall", terms, confusion[at, at], sizes[at], at={factor.name: level})
        )
    return estimates, pd.DataFrame(confusion, factor.levels, factor.levels)


def _regress(
    design: Design, features: pd.DataFrame, folds: int, permutations: int
) -> tuple[list[Estimate], pd.DataFrame]:
    from sklearn.linear_model import RidgeCV

    name, covariates = design.factors[0].name, covariate_columns(design)
    target, model = design.frame[name].to_numpy(float), _after_scaling(RidgeCV(np.logspace(-1, 4, 11)))
    if design.time and not design.groupings and is_autocorrelated(target):
        found = cross_validate_series(model, features, target, covariates=covariates, folds=max(folds, 3))
        method = "shift test"
    else:
        found = _by_unit(model, design, features, target, folds, permutations)
        method = "permutation test"
    test = None if found.p is None else Test(method, "", found.value, (), found.p)
    estimate = Estimate(
        "score", "r2", (name,), found.value, found.n, found.interval, test=test, steps=found.steps
    )
    return [estimate], pd.DataFrame(
        {name: target, PREDICTED: found.predictions}, index=design.units.to_numpy()
    )


def _by_unit(
    model: object, design: Design, features: pd.DataFrame, target: np.ndarray, folds: int, permutations: int
) -> Validation:
    """Return the model's score with whole units held out."""
    units, covariates = design.units, covariate_columns(design)
    return cross_validate(
        model, features, target, units=units, covariates=covariates, permutations=permutations, folds=folds
    )


def _after_scaling(model: object) -> object:
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler(), model)
