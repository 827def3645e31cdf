"""The units' means in two groups, two conditions or one sample, from which planning starts."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nissl.designs.outcomes.units import averaging, unit_means
from nissl.designs.result import Steps
from nissl.errors import InputError
from nissl.phrases import counted
from nissl.study.design import Design
from nissl.study.variables import Variable


@dataclass(frozen=True)
class Samples:
    """`values` holds two independent groups, or one sample, such as each unit's change."""

    values: list[np.ndarray]
    points: pd.DataFrame
    steps: Steps

    @property
    def n(self) -> int:
        return sum(map(len, self.values))

    @property
    def difference(self) -> float:
        return float(self.values[0].mean() - sum(each.mean() for each in self.values[1:]))

    @property
    def deviation(self) -> float:
        """The pooled standard deviation."""
        squares = sum(each.var() * len(each) for each in self.values)
        return float(np.sqrt(squares / (self.n - len(self.values))))


def require_plain(design: Design, outcome: Variable, analysis: str) -> None:
    """Raise InputError unless the outcome can be averaged, and there is at most one factor and no covariate."""
    if outcome.kind == "angle" or outcome.event:
        raise InputError(
            f"{analysis} is not available for angles or censored times, such as {outcome.shown}."
        )
    if len(design.factors) > 1 or design.covariates:
        raise InputError(f"{analysis} takes one factor and no covariates. Keep one level of the others.")


def samples_of(design: Design, outcome: Variable, analysis: str, against: float | None = None) -> Samples:
    """Return the units' means of two groups, their changes between two conditions, or their distances from a value."""
    require_plain(design, outcome, analysis)
    factor = design.factors[0] if design.factors else None
    if (factor and len(factor.levels) != 2) or (not factor and against is None):
        raise InputError(f"{analysis} needs two groups or conditions, or a value to compare with. Name them.")
    points = unit_means(design, design.frame[[outcome.name]].dropna(), [factor.name] if factor else [])
    if factor:
        wide = points.pivot(columns=factor.name, values=outcome.name).reindex(columns=factor.levels)
        first, second = (wide[level] for level in factor.levels)
        columns = [first, second] if points.index.is_unique else [first - second]
    else:
        columns = [points[outcome.name] - against]
    present = replace(design, frame=design.frame.dropna(subset=outcome.name))
    steps = averaging(present, len(points), [each.name for each in design.factors])
    samples = Samples([each.dropna().to_numpy(float) for each in columns], points, steps)
    if (fewest := min(map(len, samples.values))) < 2:
        raise InputError(
            f"{analysis} needs at least 2 in each group, and one has {counted(fewest, design.unit)}."
        )
    if not samples.deviation:
        raise InputError(f"{outcome.shown} does not vary, so its scatter cannot be estimated.")
    return samples
