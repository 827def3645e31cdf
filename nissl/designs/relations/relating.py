"""The relation of an outcome to one predictor (a correlation) or to several (a multiple regression)."""

from dataclasses import replace

import numpy as np
import pandas as pd

from nissl.designs.outcomes.units import (
    averaging,
    covariate_averaging,
    covariate_columns,
    crossed_caveats,
    unit_means,
    varies_in_units,
)
from nissl.designs.relations import correlations
from nissl.designs.relations.artefacts import few_rows_caveats, flat_stretches
from nissl.designs.relations.places import across_places
from nissl.designs.relations.regression import regress
from nissl.designs.result import Estimate, Result, step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.phrases import counted, number
from nissl.study.design import Design
from nissl.study.variables import Variable

WITHIN, BETWEEN, OVER_TIME = "within", "between", "over time"


def relate(
    design: Design, outcome: Variable, *, ranks: bool = False, across: bool = False, family: int = 1
) -> Result:
    """Relate `outcome` to the design's factors, adjusting for its covariates.

    With one factor of numbers the first estimate is `r`, and its `at["scope"]` says whether it is within units,
    between them or over time.
    It is within units where both columns vary there, unless `across` asks for the units' means.
    `family` is the number of tests that this one will be corrected with.
    """
    names = [*(each.name for each in design.factors), outcome.name]
    amounts = [*(each.name for each in design.factors if not each.levels), outcome.name]
    frame = design.frame.dropna(subset=names).astype(dict.fromkeys(amounts, float))
    caveats, steps = crossed_caveats(design), []
    if design.time and len(amounts) > 1:
        frame = frame.sort_values([*(each.column for each in design.groupings), design.time], kind="stable")
        if (flat := flat_stretches(frame[amounts])).any():
            frame = frame[~flat]
            caveats.append(
                f"Left out {counted(int(flat.sum()), design.row)} in which {' and '.join(names)} stand still "
                "together, as when a recorder drops out."
            )
            steps.append(
                step(f"Stretches in which all series stood still were left out ({flat.sum():,} samples).")
            )
    if len(frame) < 3 or frame[names].nunique().min() < 2:
        raise InputError(f"{' and '.join(names)} must each vary, over at least 3 rows that have them all.")
    design = replace(design, frame=frame)
    if len(design.factors) > 1 or design.factors[0].levels:
        result = regress(design, outcome, ranks=ranks, across=across)
    else:
        result = _correlate(design, outcome, ranks, across, family)
    steps += result.steps
    if ranks:
        steps.append(step("Amounts were then replaced by their ranks, with ties averaged."))
    if design.covariates:
        steps.append(
            step("The covariates were regressed out of the outcome and the predictors by least squares.")
        )
    return replace(result, caveats=[*caveats, *result.caveats], steps=tuple(steps))


def _correlate(design: Design, outcome: Variable, ranks: bool, across: bool, family: int) -> Result:
    names = [design.factors[0].name, outcome.name]
    values = pd.concat([design.frame[names], covariate_columns(design)], axis=1)
    if not design.groupings:
        return _of_independent_rows(design, outcome, values, ranks, family)
    varies = varies_in_units(design, values[names[0]]) & varies_in_units(design, values[names[1]])
    means, untimed = unit_means(design, values), replace(design, time="")
    if across or varies.mean() < 0.5:
        result = _of_independent_rows(untimed, outcome, means, ranks, family)
        return replace(result, steps=(*averaging(design, len(means)), *covariate_averaging(design)))

    values, units = values[varies], design.units[varies]
    values = values.rank() if ranks else values
    x, y, _ = _adjusted(values, values.groupby(units).transform("mean"))
    tested = correlations.within_units(x, y, units)
    points = pd.DataFrame(dict(zip(names, (x, y), strict=True)), index=units.to_numpy())
    result = _result(design, outcome, tested, points, WITHIN, ranks)
    caveats, notes, estimates = list(result.caveats), list(result.notes), list(result.estimates)
    if not varies.all():
        notes.append(
            f"Left out {counted(int((~varies).sum()), design.row)} whose {design.unit} has one value."
        )
    if design.time and design.time not in values:
        caveats += _shared_trend_caveats(design, x, y, units)
    try:
        between = _of_independent_rows(untimed, outcome, means, ranks, family).estimates[0]
    except InputError:
        # The units' means are all alike, as when each had the same doses.
        return replace(result, caveats=caveats, notes=notes)
    if between.p is not None and between.p < ALPHA and between.value * tested.r < 0:
        caveats.append(f"From one {design.unit} to another the relation runs the other way.")
    how = step(f"The correlation between units was that of each {design.unit}'s means.")
    estimates.append(replace(between, quantity="r between units", steps=(how,)))
    return replace(result, estimates=estimates, caveats=caveats, notes=notes)


def _of_independent_rows(
    design: Design, outcome: Variable, values: pd.DataFrame, ranks: bool, family: int
) -> Result:
    values = values.rank() if ranks else values
    x, y, adjusted = _adjusted(values, values.mean())
    # The usual test holds if either the predictor or the scatter around the line is free of autocorrelation.
    drifts = all(map(correlations.is_autocorrelated, (x, y - x * (x @ y) / (x @ x))))
    if design.places is not None:
        scope, tested, drifts = BETWEEN, across_places(design, values.index, x, y, adjusted), False
    elif design.time and drifts:
        scope, tested = OVER_TIME, correlations.along_time(x, y, family)
    else:
        scope, tested = BETWEEN, correlations.between_units(x, y, adjusted, ranks)
    pair = values.iloc[:, :2]
    points = pd.DataFrame(np.c_[x, y], pair.index, pair.columns) + pair.mean() if adjusted else pair
    result = _result(design, outcome, tested, points, scope, ranks)
    is_anonymous = not design.groupings and design.row in ("row", "trial")
    if drifts and is_anonymous and not design.time and len(x) >= 30:
        return _doubting_order(result, x, y)
    return result


def _doubting_order(result: Result, x: np.ndarray, y: np.ndarray) -> Result:
    """Return the result of rows that have no times and no ids, yet resemble their neighbours."""
    is_sorted = any((np.diff(each) >= 0).all() or (np.diff(each) <= 0).all() for each in (x, y))
    if is_sorted or min(correlations.pearson(each[1:], each[:-1]) for each in (x, y)) < 0.6:
        return result
    # Rows that are only sorted into groups are as far from their fifth neighbour as from their first.
    if all(np.var(each[5:] - each[:-5]) > 2 * np.var(np.diff(each)) for each in (x, y)):
        estimates = [replace(each, test=None, interval=None) for each in result.estimates]
        obstacle = (
            "both columns drift down the table like time series, and a test of those needs a column of times"
        )
        return replace(result, estimates=estimates, obstacle=obstacle)
    doubt = (
        "Neighbouring rows are much alike in both columns. If the rows follow each other in time, this p is "
        "far too small: add a column of times."
    )
    return replace(result, caveats=[doubt, *result.caveats])


def _adjusted(values: pd.DataFrame, centre: pd.DataFrame | pd.Series) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the first two columns, centred and freed of the others, and how many parameters that took."""
    centred, size = (values - centre).to_numpy(), values.abs().max().to_numpy()
    centred = np.where(np.abs(centred).max(axis=0) > 1e-12 * size, centred, 0)
    left, adjusted = correlations.residuals(centred[:, :2], centred[:, 2:])
    if (left.std(axis=0) <= 1e-9 * centred[:, :2].std(axis=0)).any():
        x, y = values.columns[:2]
        raise InputError(f"Nothing of {x} or {y} is left to vary, given the units and the covariates.")
    return left[:, 0], left[:, 1], adjusted


def _shared_trend_caveats(design: Design, x: np.ndarray, y: np.ndarray, units: pd.Series) -> list[str]:
    order = design.frame.loc[units.index, design.time].groupby(units).rank()
    trend = (order - order.groupby(units).transform("mean")).to_numpy()
    left, _ = correlations.residuals(np.c_[x, y], trend[:, None])
    r, without = correlations.pearson(x, y), correlations.pearson(left[:, 0], left[:, 1])
    if abs(r - without) < max(abs(r) / 2, 0.1):
        return []
    return [f"Both change with {design.time}. Without that trend, r is {number(without)}."]


def _result(
    design: Design,
    outcome: Variable,
    tested: correlations.TestedCorrelation,
    points: pd.DataFrame,
    scope: str,
    ranks: bool,
) -> Result:
    terms, at = (design.factors[0].name,), {"scope": scope, "scale": "ranks" if ranks else "values"}
    estimates = [
        Estimate("correlation", "r", terms, tested.r, tested.n, tested.interval, at=at, test=tested.test)
    ]
    caveats = []
    if not ranks:
        x, y = (points - points.mean()).to_numpy().T
        estimates.append(Estimate("slope", "slope", terms, x @ y / (x @ x), tested.n, tested.slope_interval))
        caveats = few_rows_caveats(points, design.unit if scope == BETWEEN else design.row)
    if not tested.test:
        return Result(outcome, design, estimates, points, caveats, obstacle=tested.note)
    obstacle = ""
    if tested.test.least_p >= ALPHA:
        obstacle = f"with {counted(tested.n, design.unit)}, p cannot fall below {number(tested.test.least_p)}"
    return Result(outcome, design, estimates, points, caveats, [tested.note] if tested.note else [], obstacle)
