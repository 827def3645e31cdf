"""One value for each unit and cell of a design, and the plain summaries of those values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.outcomes.units import averaging, unit_means
from nissl.designs.result import Estimate, Result, step
from nissl.stats.design_matrix import as_numbers
from nissl.study.design import Design
from nissl.study.hints import suggests_clock
from nissl.study.variables import Variable

UNIT = "(unit)"
_SHARED, _MOST_TIME_POINTS = 0.8, 200


def rows_with(design: Design, outcome: str) -> pd.DataFrame:
    """Return the rows in which an outcome has a value, without the columns of the other outcomes."""
    names = [outcome, design.time, *(each.column for each in (*design.groupings, *design.blocks))]
    names += [each.name for each in design.factors] + [each.name for each in design.covariates]
    return design.frame[list(dict.fromkeys(filter(None, names)))].dropna(subset=outcome)


def cell_means(design: Design, outcome: str, keep: Sequence[str] = ()) -> pd.DataFrame:
    """Return the outcome's mean for each unit and cell, and for each id of the groupings in `keep`.

    Means are taken level by level, so that a big session does not outweigh a small one. Covariates are
    averaged alike, in columns that are numbered, with one for each level of a category but its first.
    """
    rows = rows_with(design, outcome)
    covariates = as_numbers(rows[[each.name for each in design.covariates]], len(rows))
    values = pd.DataFrame(covariates, index=rows.index).assign(**{outcome: rows[outcome].astype(float)})
    by = [*(each.name for each in design.factors), *keep]
    means = unit_means(design, values, by, sort=False) if design.groupings else rows[by].join(values)
    return means.rename_axis(UNIT).reset_index()


def covariates_of(means: pd.DataFrame) -> pd.DataFrame:
    """Return the covariates' columns of `cell_means`, in standard units."""
    columns = means[[name for name in means.columns if isinstance(name, int)]]
    if columns.columns.empty:
        return columns
    varied = columns.loc[:, columns.max() - columns.min() > 1e-12 * columns.abs().max()]
    return (varied - varied.mean()) / varied.std()


def summaries(design: Design, outcome: str, means: pd.DataFrame, ranks: bool = False) -> list[Estimate]:
    """Return each cell's mean over its units, with a 95% interval. For a test of `ranks`, also its quartiles."""
    factors = [each for each in design.factors if each.levels]
    names = [each.name for each in factors]
    if len(factors) < len(design.factors):
        means = means.groupby([UNIT, *names], as_index=False)[[outcome]].mean()
    places = [means[each.name].map(each.levels.index) for each in factors]
    groups = means[outcome].groupby(places or np.zeros(len(means)))
    cells = groups.agg(["mean", "sem", "size"])
    halves = stats.t.ppf(0.975, cells["size"] - 1) * cells["sem"]
    found = []
    for (place, mean, sem, size), half in zip(cells.itertuples(), halves, strict=True):
        at = {
            each.name: each.levels[index] for each, index in zip(factors, np.atleast_1d(place), strict=False)
        }
        interval, sem = ((mean - half, mean + half), sem) if size > 1 else (None, None)
        found.append(Estimate("summary", "mean", tuple(names), mean, size, interval, at=at, sem=sem))
    if ranks:
        quartiles = (tuple(own.quantile([0.25, 0.5, 0.75])) for _, own in groups)
        return [replace(each, quartiles=own) for each, own in zip(found, quartiles, strict=True)]
    return found


def with_time_points(design: Design, is_tested: bool = True) -> Design:
    """Return the design in which an amount that the units share, such as the minutes of a time course, has levels."""
    frame, factors = design.frame, []
    for factor in design.factors:
        shared = design.units.groupby(frame[factor.name]).nunique()
        is_shared = factor.is_within and shared.mean() >= _SHARED * design.units.nunique()
        if is_tested:
            has_points = is_shared and len(shared) <= _MOST_TIME_POINTS
        elif suggests_clock(factor.name) or factor.variable.kind == "time":
            has_points = shared.mean() >= 2 or not design.groupings
        else:
            has_points = is_shared
        if factor.levels or not has_points:
            factors.append(factor)
            continue
        levels = {value: np.format_float_positional(value, trim="-") for value in shared.index}
        frame = frame.assign(**{factor.name: frame[factor.name].map(levels)})
        factors.append(replace(factor, levels=list(levels.values())))
    return replace(design, frame=frame, factors=factors)


def describe(design: Design, outcome: Variable) -> Result:
    """Return the means of an outcome in each cell, with no test."""
    design = with_time_points(design, is_tested=False)
    means = cell_means(design, outcome.name)
    present = replace(design, frame=rows_with(design, outcome.name))
    steps = (
        *averaging(present, len(means), [each.name for each in design.factors]),
        step("Means were given with intervals from Student's t distribution."),
    )
    return Result(outcome, design, summaries(design, outcome.name, means), means, steps=steps)
