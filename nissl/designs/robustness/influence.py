"""Ranking any number of units by their influence on a test, from one least-squares fit."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import linalg

from nissl.arrays import Floats
from nissl.designs.outcomes.survival import ENDED
from nissl.designs.outcomes.units import covariate_columns, unit_means
from nissl.designs.result import Estimate, Result
from nissl.findings import ALPHA
from nissl.study.design import Factor


def most_influential(result: Result, is_ranked: bool, is_across: bool) -> list[object]:
    """Return the units, first those whose omission takes the first test furthest towards the other verdict.

    A linear model of the units' means stands in for the test. Its F without each unit has a closed form.
    """
    first, design = result.estimates[0], result.design
    frame = design.frame.dropna(subset=[result.outcome.name, *(each.name for each in design.factors)])
    tested = [each for each in design.factors if each.name in first.terms]
    for factor in design.factors:
        if factor.name in first.at:
            frame = frame[frame[factor.name] == first.at[factor.name]]
    factors = [each for each in design.factors if each.name not in first.at]
    y = _outcome(result, frame, is_ranked)
    covariates = covariate_columns(design).loc[frame.index]
    values = pd.concat([y, covariates], axis=1).set_axis(range(y.shape[1] + covariates.shape[1]), axis=1)
    if design.groupings:
        means = unit_means(design, values, [each.name for each in factors], sort=False)
    else:
        means = frame[[each.name for each in factors]].join(values)
    units, numbers = means.index, means[list(values.columns)].to_numpy(float)
    others, own = _terms(factors, means, first, is_ranked)
    parts = [numbers[:, : y.shape[1]], np.c_[others, numbers[:, y.shape[1] :]], own]
    is_within = not is_across and any(
        (means[each.name].groupby(units).nunique() > 1).any() for each in tested
    )
    between = [each.name for each in factors if each.levels and not each.is_within]
    cells = means.groupby(between).ngroup() if between else pd.Series(0, units)
    if not units.is_unique:
        grouped = [pd.DataFrame(each, units).groupby(level=0, sort=False) for each in parts]
        if is_within:
            parts = [each - by.transform("mean").to_numpy() for each, by in zip(parts, grouped, strict=True)]
        else:
            parts, units = [by.mean().to_numpy() for by in grouped], units.unique()
            cells = cells[~cells.index.duplicated()]
    outcome, reduced, own = parts
    if first.test and "Welch" in first.test.method:
        outcome, reduced, own = _at_equal_spreads(outcome, reduced, own, cells)
    without_term = _left_without_each(outcome, reduced, units)
    with_term = _left_without_each(outcome, np.c_[reduced, own], units)
    strength = without_term / with_term.clip(lower=1e-300)
    passes = first.p is not None and first.p < ALPHA
    order = strength.round(9).sort_values(ascending=passes, kind="stable").index
    # The stand-in is least sure of the unit that it fits worst, which is therefore always tried.
    return list(dict.fromkeys([order[0], with_term.idxmin(), *order, *design.units.unique()]))


def _outcome(result: Result, frame: pd.DataFrame, is_ranked: bool) -> pd.DataFrame:
    """Return the outcome as columns in which a straight line makes sense."""
    outcome, first = result.outcome, result.estimates[0]
    values = frame[outcome.name].astype(float)
    if outcome.kind == "angle":
        radians = values * 2 * np.pi / (outcome.period or 360)
        return pd.DataFrame({"cos": np.cos(radians), "sin": np.sin(radians)})
    if outcome.event:
        # The log-rank test's scores: whether it ended, minus the hazard up to then.
        ended = result.points[ENDED].reindex(frame.index, fill_value=False).astype(float)
        hazard = (ended / values.rank(ascending=False, method="max")).groupby(values).sum().cumsum()
        return (ended - values.map(hazard)).to_frame()
    if not first.terms:
        return (values - first.neutral).to_frame()
    return (values.rank() if is_ranked else values).to_frame()


def _terms(
    factors: list[Factor], means: pd.DataFrame, first: Estimate, is_ranked: bool
) -> tuple[Floats, Floats]:
    """Return the columns of the model's other terms, and those of the term that is tested."""
    codes = {each.name: _coded(each, means[each.name], is_ranked) for each in factors}
    is_regression = first.quantity == "r2"
    sizes = range(2 if is_regression else len(factors) + 1)
    others, own = [np.empty((len(means), 0))], [np.empty((len(means), 0))]
    for term in (each for size in sizes for each in combinations(codes, size)):
        columns = np.ones((len(means), 1))
        for name in term:
            columns = (columns[:, :, None] * codes[name][:, None, :]).reshape(len(means), -1)
        is_tested = bool(term) if is_regression else set(term) == set(first.terms)
        (own if is_tested else others).append(columns)
    return np.hstack(others), np.hstack(own)


def _coded(factor: Factor, values: pd.Series, is_ranked: bool) -> Floats:
    if factor.levels:
        return np.asarray(linalg.helmert(len(factor.levels)).T[pd.Index(factor.levels).get_indexer(values)])
    amounts = (values.rank() if is_ranked else values).to_numpy(float)
    return np.asarray((amounts - amounts.mean())[:, None] / (amounts.std() or 1))


def _at_equal_spreads(outcome: Floats, reduced: Floats, own: Floats, cells: pd.Series) -> list[Floats]:
    """Return the model with each group's rows divided by its spread, as Welch's tests weigh them."""
    matrix = np.c_[reduced, own]
    squares = ((outcome - matrix @ (_solver(matrix) @ outcome)) ** 2).sum(axis=1)
    variances = pd.Series(squares, cells.index).groupby(cells.to_numpy()).transform("mean").to_numpy()
    spreads = np.sqrt(np.maximum(variances / (squares.mean() or 1), 1e-4))
    return [each / spreads[:, None] for each in (outcome, reduced, own)]


def _solver(matrix: Floats) -> Floats:
    """Return the matrix that turns an outcome into its least-squares coefficients."""
    sizes = np.maximum(np.linalg.norm(matrix, axis=0), 1e-6)
    scaled = matrix / sizes
    return np.asarray(np.linalg.pinv(scaled.T @ scaled, 1e-10, hermitian=True) @ scaled.T / sizes[:, None])


def _left_without_each(outcome: Floats, matrix: Floats, units: pd.Index) -> pd.Series:
    """Return the residual sum of squares without each unit. It is exact where a unit has one row."""
    solver = _solver(matrix)
    squares = ((outcome - matrix @ (solver @ outcome)) ** 2).sum(axis=1)
    own = squares / np.maximum(1 - np.einsum("ij,ji->i", matrix, solver), 1e-9)
    return squares.sum() - pd.Series(own, units).groupby(level=0, sort=False).sum()
