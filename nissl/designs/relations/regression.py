"""Multiple regression whose errors count units."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.hypotheses import f_test
from nissl.designs.effect_sizes import scaled, variance_share
from nissl.designs.outcomes.coefficients import Coefficients, jackknifed, least_squares
from nissl.designs.outcomes.units import (
    averaging,
    covariate_averaging,
    covariate_columns,
    unit_means,
    varies_in_units,
)
from nissl.designs.relations.correlations import is_autocorrelated, residuals
from nissl.designs.relations.places import BY_DIVISION, divisions_of
from nissl.designs.result import EffectSize, Estimate, Result, Test, step
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.study.design import Design
from nissl.study.variables import Variable

FITTED = "fitted value"
_LEAST_SQUARES = step(
    "One linear regression on all predictors was fitted by least squares, without interactions; a category entered "
    "as the differences from its first level. The slopes' p-values were not corrected."
)
_BETA = step(
    "A standardised β and its interval were the slope's, times the predictor's SD over the outcome's."
)


def regress(design: Design, outcome: Variable, *, ranks: bool = False, across: bool = False) -> Result:
    """Regress `outcome` on all factors at once. Return R², beyond the covariates, and then each slope.

    A category has an F test in place of a slope, and then each level's difference from its first.
    A predictor that varies inside units is centred there, so its slope is the one within units.
    """
    predictors, terms = _predictor_columns(design)
    names = list(predictors.columns)
    values = pd.concat([design.frame[[outcome.name]], predictors, covariate_columns(design)], axis=1)
    within = [name for name in values if design.groupings and varies_in_units(design, values[name]).any()]
    is_nested = not across and outcome.name in within and any(name in within for name in names)
    values = values if is_nested or not design.groupings else unit_means(design, values)
    if ranks:
        indicators = [name for name, (_, levels) in zip(names, terms, strict=True) if levels]
        values = values.rank().assign(**{name: values[name] for name in indicators})
    centred = values - values.mean()
    if is_nested:
        inside = within if set(names) <= set(within) else within[1:]
        centred[inside] = values[inside] - values[inside].groupby(design.units).transform("mean")
    columns = centred.to_numpy()
    left, adjusted = residuals(columns[:, : len(names) + 1], columns[:, len(names) + 1 :])
    y, spread = left[:, 0], left[:, 1:].std(axis=0)
    n = design.units.nunique()
    between = (
        1 + sum(name not in within for name in values.columns[1:]) if is_nested else 1 + adjusted + len(names)
    )
    if n - between < 2:
        raise InputError(f"{counted(n, design.unit)} are too few to estimate {counted(len(names), 'slope')}.")
    matrix = left[:, 1:] / np.maximum(spread, 1e-300)
    is_absorbed = (left.std(axis=0) <= 1e-9 * values.iloc[:, : len(names) + 1].std().to_numpy()).any()
    if is_absorbed or np.linalg.matrix_rank(matrix, tol=1e-7) < len(names):
        raise InputError(f"One of {listed(names)} follows from the others or the covariates. Leave it out.")

    fit, method = least_squares(matrix, y, 1 + adjusted), "multiple regression"
    fitted = matrix @ fit.values
    explained, df = float(fitted @ fitted / (y @ y)), fit.degrees_of_freedom
    f = explained / len(names) / max((1 - explained) / df, 1e-300)
    overall: Test | None = Test(method, "F", f, (len(names), df), float(stats.f.sf(f, len(names), df)))
    notes, obstacle, steps = [], "", [*averaging(design, len(values))]
    steps += covariate_averaging(design) if steps else ()
    if is_nested:
        method, whole = "regression with jackknife errors", np.c_[matrix, np.ones(len(y))]
        fit = jackknifed(lambda kept: np.linalg.lstsq(whole[kept], y[kept])[0][:-1], design.units, between)
        overall = fit.joint_test(list(range(len(names))), method)
        notes.append(
            f"The slopes of {listed(n for n in names if n in within)} are within each {design.unit}."
        )
        steps.append(
            step(f"{listed(inside)} were centred within each {design.unit}, and all rows were kept.")
        )
        obstacle = "" if overall else f"{counted(n, design.unit)} are too few for so many predictors"
    elif (divisions := divisions_of(design, values.index)) is not None:
        method, whole = "regression with jackknife errors", np.c_[matrix, np.ones(len(y))]
        fit = jackknifed(lambda kept: np.linalg.lstsq(whole[kept], y[kept])[0][:-1], divisions)
        overall = fit.joint_test(list(range(len(names))), method)
        steps.append(BY_DIVISION)
        obstacle = "" if overall else "the regions' larger divisions are too few for so many predictors"
    elif design.places is not None:
        overall = None
        obstacle = (
            "neighbouring regions are alike, so relate one predictor at a time, with the others as covariates"
        )
    elif design.time and not design.groupings and is_autocorrelated(y - fitted) and is_autocorrelated(fitted):
        overall = None
        obstacle = (
            "the rows drift over time, so relate one predictor at a time, with the others as covariates"
        )

    whole_fit = Estimate(
        "effect",
        "r2",
        tuple(each.name for each in design.factors),
        explained,
        n,
        test=overall,
        steps=(_LEAST_SQUARES,),
    )
    is_exact = not is_nested and design.places is None
    if overall and is_exact and explained < 1:
        share = variance_share(overall, name="R²")
        whole_fit = replace(whole_fit, interval=share.interval, steps=(_LEAST_SQUARES, *share.steps))
    estimates = [whole_fit]
    for (name, levels), weights, size in zip(terms, np.diag(1 / spread), spread, strict=True):
        slope, interval, test = fit.contrast(weights, method)
        scale = size / y.std()
        beta = EffectSize(
            "standardised β", slope * scale, None if obstacle else scaled(interval, scale), (_BETA,)
        )
        estimate = Estimate("slope", "slope", (name,), slope, n, effect_size=beta)
        if levels:
            estimate = replace(estimate, role="contrast", quantity="difference", levels=levels)
        estimates.append(estimate if obstacle else replace(estimate, interval=interval, test=test))
    for factor in design.factors:
        own = [at for at, (name, levels) in enumerate(terms) if levels and name == factor.name]
        if own and not obstacle:
            joint = _f_test(fit, own, method) if is_exact else fit.joint_test(own, method)
            if joint:
                part = variance_share(joint) if is_exact else None
                estimates.append(
                    Estimate("effect", "F", (factor.name,), joint.statistic, n, test=joint, effect_size=part)
                )
    level = values[outcome.name].mean()
    points = pd.DataFrame({FITTED: fitted + level, outcome.name: y + level}, index=values.index)
    return Result(outcome, design, estimates, points, notes=notes, obstacle=obstacle, steps=tuple(steps))


def _predictor_columns(design: Design) -> tuple[pd.DataFrame, list[tuple[str, tuple[str, ...]]]]:
    """Return the model's columns, and for each its factor and the two levels that it compares, if it has levels."""
    columns, terms = {}, list[tuple[str, tuple[str, ...]]]()
    for factor in design.factors:
        values = design.frame[factor.name]
        if not factor.levels:
            columns[factor.name] = values
            terms.append((factor.name, ()))
        present = [level for level in factor.levels if (values == level).any()]
        for level in present[1:]:
            columns[f"{factor.name} being {level}"] = (values == level).astype(float)
            terms.append((factor.name, (level, present[0])))
    return pd.DataFrame(columns), terms


def _f_test(fit: Coefficients, columns: list[int], method: str) -> Test:
    """Return the exact test that several least-squares coefficients are all zero."""
    values, covariance = fit.values[columns], fit.covariance[np.ix_(columns, columns)]
    f = float(values @ np.linalg.pinv(covariance) @ values) / len(columns)
    return f_test(method, f, len(columns), fit.degrees_of_freedom)
