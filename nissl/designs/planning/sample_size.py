"""How many units a study needs, from pilot data."""

import bisect

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.planning.samples import samples_of
from nissl.designs.result import EffectSize, Estimate, Result, step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.phrases import counted, number
from nissl.study.design import Design
from nissl.study.variables import Variable

POWER = 0.8
_MOST_UNITS = 1_000_000


def sample_size(
    design: Design, outcome: Variable, difference: float | None = None, against: float | None = None
) -> Result:
    """Return how many units a two-sided t test needs for 80% power: in each group, or in all if they are paired.

    It aims at `difference`, or else at the pilot's own. `points` is the power curve.
    """
    samples = samples_of(design, outcome, "A sample size", against)
    groups, sought = len(samples.values), abs(difference or samples.difference)
    size, df = sought / samples.deviation, samples.n - groups
    if (needed := units_needed(size, groups)) >= _MOST_UNITS:
        raise InputError(
            "The pilot shows no difference to aim at. Say what the smallest one that matters is."
        )
    if difference:
        smallest, largest = size * np.sqrt(stats.chi2.ppf([0.025, 0.975], df) / df)
        doubt = "The pilot's scatter is uncertain"
    else:
        error = np.sqrt(sum(1 / len(each) for each in samples.values) + size**2 / (2 * df))
        smallest, largest = size + stats.norm.ppf([0.025, 0.975]) * error
        doubt = (
            "A pilot's difference is uncertain and often too large, so plan for the smallest one that matters"
        )
    fewest, most = units_needed(largest, groups), units_needed(max(smallest, 0), groups)
    reach = (
        f"{fewest:,} to {most:,}" if most < _MOST_UNITS else "any number, since they also fit no difference"
    )
    terms = tuple(each.name for each in design.factors)
    quantity = "n_per_group" if groups == 2 else "n_needed"
    interval = (fewest, most) if most < _MOST_UNITS else None
    estimates = [
        Estimate(
            "score", quantity, terms, needed, samples.n, interval, effect_size=EffectSize("Cohen's d", size)
        ),
        Estimate("summary", "difference sought", terms, sought, samples.n),
        Estimate("summary", "standard deviation", terms, samples.deviation, samples.n),
    ]
    caveats, notes = [f"{doubt}: its {counted(samples.n, design.unit)} allow a need of {reach}."], []
    if len(design.frame) > len(samples.points):
        rows = number(round(len(design.frame) / len(samples.points)))
        notes.append(f"This assumes about {rows} {design.row}s behind each mean, as in the pilot.")
    if outcome.kind == "binary" and len(design.frame) == len(samples.points):
        caveats.append("For a yes or no this is approximate, and an exact test needs a few more.")
    counts = np.unique(np.linspace(2, 2 * needed + 2, 80).round())
    points = pd.DataFrame({"n": counts, "power": [power(size, each, groups) for each in counts]})
    kind = "two-sample t test with equal groups" if groups == 2 else "paired or one-sample t test"
    how = step(
        f"The sample size was the least that gives a two-sided {kind} at {ALPHA} a power of {POWER:.0%}, by the "
        f"noncentral t distribution, for the {'stated' if difference else 'observed'} difference over the "
        f"pilot's {'pooled ' if groups == 2 else ''}SD; its range came from the 95% interval of "
        f"{'that SD' if difference else 'that effect size'}.",
        "cohen1988",
    )
    return Result(outcome, design, estimates, points, caveats, notes, steps=(*samples.steps, how))


def power(size: float, count: float, groups: int) -> float:
    """Return the power of a two-sided t test of Cohen's d `size`, with `count` units in each of 1 or 2 groups."""
    df = groups * (count - 1)
    return float(stats.nct.sf(stats.t.isf(ALPHA / 2, df), df, min(size * np.sqrt(count / groups), 100)))


def units_needed(size: float, groups: int) -> int:
    """Return the least count in each group that gives 80% power."""
    return bisect.bisect_left(range(_MOST_UNITS), POWER, lo=2, key=lambda count: power(size, count, groups))
