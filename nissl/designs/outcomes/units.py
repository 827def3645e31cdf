"""From the rows of a design to its units."""

from collections.abc import Sequence

import pandas as pd

from nissl.designs.result import Steps, step
from nissl.phrases import listed
from nissl.study.design import Design


def unit_means(
    design: Design, values: pd.DataFrame, by: Sequence[str] = (), sort: bool = True
) -> pd.DataFrame:
    """Average `values` for each unit and each level of the columns `by`, which become columns again.

    The result is indexed by unit, sorted or else in the rows' order.
    Averaging goes level by level, so a big session does not outweigh a small one.
    """
    frame = design.frame.loc[values.index]
    lower = [each.column for each in design.groupings[1:] if not each.is_crossed and each.column not in by]
    keys = [design.units[values.index].rename(None), *(frame[name] for name in [*by, *lower])]
    means = values.groupby(keys, dropna=False, sort=sort).mean()
    for depth in range(len(keys) - 1, len(by), -1):
        means = means.groupby(level=list(range(depth)), dropna=False, sort=sort).mean()
    return means.reset_index(level=list(range(1, len(by) + 1))) if by else means


def averaging(design: Design, means: int, by: Sequence[str] = ()) -> Steps:
    """Return how `unit_means` made so many `means` of the design's rows, or nothing if each row stayed one."""
    if means >= len(design.frame):
        return ()
    lower = [each.noun for each in design.groupings[:0:-1] if not each.is_crossed and each.column not in by]
    names = {each.name: each.variable.shown for each in design.factors if each.is_within}
    names |= {each.column: each.noun for each in design.groupings}
    stages = ", and those means within each ".join([*lower, design.unit])
    apart = listed(names[each] for each in by if each in names)
    return (
        step(
            f"Values were averaged within each {stages}{f', separately for each {apart}' if apart else ''}."
        ),
    )


def covariate_averaging(design: Design, by: Sequence[str] = ()) -> Steps:
    """Return what became of the covariates that vary among the rows which `unit_means` averages."""
    cells, steps = [design.units, *(design.frame[name] for name in by)], []
    for each in design.covariates:
        values = design.frame[each.name]
        if values.groupby(cells).nunique().max() > 1:
            what = "its mean" if values.dtype.kind in "iufb" else "the share that each of its levels had"
            steps.append(
                step(f"The covariate {each.shown} was averaged alike, and so entered as {what} there.")
            )
    return tuple(steps)


def varies_in_units(design: Design, values: pd.Series) -> pd.Series:
    """Return, for each row of `values`, whether its unit holds more than one value."""
    return values.groupby(design.units[values.index]).transform("nunique") > 1


def covariate_columns(design: Design) -> pd.DataFrame:
    """Return the covariates as numbers, with an indicator for each level of a category but its first."""
    if not design.covariates:
        return pd.DataFrame(index=design.frame.index)
    columns = design.frame[[each.name for each in design.covariates]]
    return pd.get_dummies(columns, drop_first=True).astype(float)


def crossed_caveats(design: Design) -> list[str]:
    """Return a caveat for each grouping that cuts across the units, which these analyses take as fixed."""
    return [
        f"The test treats each {design.unit} as a sample, but not each {each.noun}, so it need not hold for others."
        for each in design.groupings[1:]
        if each.is_crossed
    ]
