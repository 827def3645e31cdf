"""The coefficients of what a comparison of amounts was adjusted for."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.anova import UnitModel
from nissl.designs.amounts.means import UNIT
from nissl.designs.amounts.mixed_model import MixedModel
from nissl.designs.result import Estimate
from nissl.study.design import Design


def covariate_estimates(
    design: Design, model: UnitModel | MixedModel, means: pd.DataFrame
) -> Iterator[Estimate]:
    """Yield each amount's slope, and each category's differences from its first level. Several also get an F test."""
    if not model.covariates:
        return
    known, n = _columns(design), means[UNIT].nunique()
    columns = [known[int(at)] for at in model.adjusted]
    # The model has them in standard units.
    weights = np.diag(1 / means.loc[model.adjusted.index, model.adjusted.columns].std().to_numpy())
    for name in (each.name for each in design.covariates):
        own = [at for at, column in enumerate(columns) if column[0] == name]
        if own[1:] and (joint := model.test({}, weights[own])) and joint.test:
            yield Estimate("covariate", "F", (name,), joint.test.statistic, n, test=joint.test)
        for at in own:
            if (found := model.test({}, weights[[at]])) and found.test and found.value is not None:
                half = float(stats.t.ppf(0.975, found.test.degrees_of_freedom[0])) * found.error
                levels, interval = columns[at][1], (found.value - half, found.value + half)
                quantity = "difference" if levels else "slope"
                yield Estimate(
                    "covariate", quantity, (name,), found.value, n, interval, levels, test=found.test
                )


def _columns(design: Design) -> list[tuple[str, tuple[str, ...]]]:
    """Return the covariate and the two levels, if any, of each numbered column of `cell_means`."""
    columns: list[tuple[str, tuple[str, ...]]] = [
        (each.name, ()) for each in design.covariates if not each.levels
    ]
    for name in (each.name for each in design.covariates if each.levels):
        spelled = {each.casefold(): each for each in design.frame[name].unique()}
        first, *others = (spelled[each] for each in sorted(spelled))
        columns += [(name, (each, first)) for each in others]
    return columns
