"""The choice of a test for an outcome that is no amount."""

import math
from dataclasses import replace
from functools import partial

import pandas as pd

from nissl.designs.amounts import comparing as amounts
from nissl.designs.amounts.means import UNIT, cell_means, summaries
from nissl.designs.amounts.ranks import HODGES_LEHMANN, rank_estimates
from nissl.designs.outcomes import binary, counts
from nissl.designs.outcomes.angles import compare_angles
from nissl.designs.outcomes.ratios import (
    fit_glm,
    fit_ordinal,
    fitting,
    likelihood_ratio_estimates,
    with_score_tests,
)
from nissl.designs.outcomes.survival import compare_times
from nissl.designs.outcomes.units import crossed_caveats
from nissl.designs.result import EffectSize, Estimate, Result, step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.phrases import counted, number
from nissl.study.design import Design
from nissl.study.variables import Variable

# Larger counts are close enough to normal for Welch's test, which also allows for unequal scatter.
_SMALL_COUNTS = 10
_EVENTS_PER_TERM = 5
_MEAN_SCORES = step(
    "The difference in mean score was given with the interval of Welch's or the paired t test."
)
_AS_DIFFERENCE = step(
    "The difference in means was given with the rate ratio's interval, converted at the observed total."
)


def compare(
    design: Design,
    outcome: Variable,
    against: float | None = None,
    *,
    trend: bool = False,
    main_effect: str = "",
    is_kind_stated: bool = False,
) -> Result | None:
    """Compare an outcome by the test of its kind.

    Return None where the units' means are to be compared as amounts: for proportions, for a score or yes/no that a
    unit has many of, and for the trials of one session. Large or repeated counts are amounts too, unless they are
    skewed or their kind was stated.
    """
    if not has_no_mean(outcome) and (
        outcome.kind not in ("binary", "count", "ordered")
        or (design.factors and (against is not None or (design.time and not design.groupings)))
    ):
        return None
    if against is not None and (design.factors or outcome.event):
        raise InputError(
            f"{outcome.shown} can be compared between groups, but not with a value in this design."
        )
    design = _with_slopes(design) if trend else design
    needed = [name for name in (outcome.name, outcome.event) if name]
    design = _without_repeats(replace(design, frame=design.frame.dropna(subset=needed)), needed)
    design = amounts.with_present_levels(design, outcome)
    if outcome.kind == "angle":
        result = compare_angles(design, outcome, against)
    elif outcome.kind == "duration" and outcome.event:
        result = compare_times(design, outcome)
    elif estimates := _of_discrete(design, outcome, against, is_kind_stated):
        points = design.frame[[*(each.name for each in design.factors), outcome.name]].assign(
            **{UNIT: design.units}
        )
        if outcome.kind == "count" and not design.units.is_unique:
            points = cell_means(design, outcome.name)
        means = cell_means(design, outcome.name)
        cells = summaries(design, outcome.name, means, outcome.kind == "ordered") if design.factors else []
        # A t interval does not suit a share, and the figure has Wilson's.
        cells = [replace(each, interval=None) if outcome.kind == "binary" else each for each in cells]
        result = Result(
            outcome, design, [*estimates, *cells], points, _few_events_caveats(design, outcome, estimates)
        )
    else:
        return None
    result = replace(
        result,
        estimates=[each for each in result.estimates if each.role != "covariate"],
        covariates=[each for each in result.estimates if each.role == "covariate"],
    )
    result.estimates.sort(key=lambda each: not (each.role == "effect" and each.terms == (main_effect,)))
    return replace(result, caveats=[*result.caveats, *crossed_caveats(design)], obstacle=_obstacle(result))


def has_no_mean(outcome: Variable) -> bool:
    """Return whether an outcome's plain mean would mislead, as that of angles or of censored times does."""
    return outcome.kind == "angle" or bool(outcome.event)


def describe(design: Design, outcome: Variable) -> Result | None:
    """Return the mean directions of angles or the medians of censored times. Return None for any other outcome."""
    if not has_no_mean(outcome) or not (result := compare(design, outcome)):
        return None
    cells = [
        replace(each, role="summary", test=None)
        for each in result.estimates
        if each.role == "summary" or not each.terms
    ]
    if not cells:
        raise InputError(f"{outcome.shown} has no mean or median in these groups. Compare them instead.")
    return replace(result, estimates=cells, caveats=[], obstacle="")


def _with_slopes(design: Design) -> Design:
    """Return the design in which the last factor whose levels are numbers enters as a slope."""
    for factor in reversed(design.factors):
        values = pd.to_numeric(design.frame[factor.name], errors="coerce")
        if values.notna().all():
            factors = [replace(each, levels=[]) if each is factor else each for each in design.factors]
            return replace(design, frame=design.frame.assign(**{factor.name: values}), factors=factors)
    raise InputError("A trend needs a factor of numbers, such as days or doses.")


def _without_repeats(design: Design, columns: list[str]) -> Design:
    """Keep one row of each unit in each condition, if its other rows only repeat the outcome."""
    if not design.groupings:
        return design
    keys = [design.groupings[0].column, *(each.name for each in design.factors)]
    distinct = design.frame.drop_duplicates([*keys, *columns, *(each.name for each in design.covariates)])
    return design if distinct.duplicated(keys).any() else replace(design, frame=distinct)


def _of_discrete(
    design: Design, outcome: Variable, against: float | None, is_kind_stated: bool
) -> list[Estimate]:
    frame, factors = design.frame, design.factors
    values, is_independent = frame[outcome.name].astype(float), design.units.is_unique
    is_one_way = len(factors) == 1 and bool(factors[0].levels) and not design.covariates
    is_binary = outcome.kind == "binary" and values.isin([0, 1]).all()
    if not factors:
        return [binary.one_share(values, against)] if is_binary and is_independent else []
    if values.nunique() < 2:
        raise InputError(f"{outcome.shown} has one value throughout, so there is nothing to compare.")
    if is_binary and is_one_way:
        labels = frame[factors[0].name]
        if is_independent:
            return binary.independent_shares(values, labels, factors[0])
        cells = values.groupby([design.units, labels])
        if cells.size().max() == 1 and len(cells.first().unstack().dropna()) >= design.units.nunique() / 2:
            return binary.paired_shares(cells.first().unstack(), factors[0])
    if (
        outcome.kind == "ordered"
        and is_one_way
        and not values.groupby([design.units, frame[factors[0].name]]).size().gt(1).any()
    ):
        return _ranked(design, outcome)
    if outcome.kind == "count":
        return _of_counts(design, outcome, is_kind_stated)
    if not is_independent:
        return []
    y = values.to_numpy()
    if is_binary:
        fit = partial(fit_glm, y, is_binary=True)
        how = fitting(design, "A logistic regression")
        return with_score_tests(
            design, y, likelihood_ratio_estimates(design, fit, "odds ratio", "logistic regression", how)
        )
    if outcome.kind == "ordered":
        how = fitting(design, "A proportional odds model of a higher score")
        return likelihood_ratio_estimates(
            design, partial(fit_ordinal, y), "odds ratio", "ordinal regression", how
        )
    return []


def _of_counts(design: Design, outcome: Variable, is_kind_stated: bool) -> list[Estimate]:
    y, (factor, *others) = design.frame[outcome.name].to_numpy(float), design.factors
    if y.min() < 0:
        return []
    if design.units.is_unique and y.mean() < _SMALL_COUNTS:
        fit = partial(fit_glm, y, is_binary=False)
        how = fitting(design, "A quasi-Poisson regression with a log link")
        estimates = likelihood_ratio_estimates(design, fit, "rate ratio", "quasi-Poisson regression", how)
    elif (is_kind_stated or counts.is_skewed(design, outcome)) and counts.can_be_summed(design):
        estimates = counts.rate_ratios(design, outcome)
    else:
        return []
    if others or design.covariates or len(factor.levels) != 2:
        return estimates
    groups = cell_means(design, outcome.name).groupby(factor.name)[outcome.name].agg(["sum", "size"])
    return [_as_difference(estimates[0], groups)]


def _ranked(design: Design, outcome: Variable) -> list[Estimate]:
    """Return a rank test. Of two groups it comes with the difference in mean score, as medians of scores often tie."""
    ranked = rank_estimates(design, outcome.name, cell_means(design, outcome.name), None)
    if len(ranked) > 1:
        return ranked
    plain = amounts.compare(design, outcome).estimates[0]
    if test := ranked[0].test:
        test = replace(
            test, steps=tuple(_MEAN_SCORES if each == HODGES_LEHMANN else each for each in test.steps)
        )
    return [replace(plain, test=test, effect_size=ranked[0].effect_size)]


def _as_difference(ratio: Estimate, groups: pd.DataFrame) -> Estimate:
    """Return a rate ratio as the difference of the means. Its interval is the ratio's, at the observed total."""
    (first, first_n), (second, second_n) = groups.loc[list(ratio.levels)].to_numpy()
    gap, interval = float(first / first_n - second / second_n), None
    if ratio.interval:
        low, high = ((each - 1) * (first + second) / (first_n * each + second_n) for each in ratio.interval)
        interval = min(float(low), gap), max(float(high), gap)
    size = EffectSize(ratio.quantity, ratio.value, ratio.interval, (_AS_DIFFERENCE,))
    return replace(
        ratio, quantity="difference", value=gap, interval=interval, neutral=0, effect_size=size, error=None
    )


def _few_events_caveats(design: Design, outcome: Variable, estimates: list[Estimate]) -> list[str]:
    test = estimates[0].test
    if not test or not test.method.startswith("logistic regression"):
        return []
    rarer = int(design.frame[outcome.name].value_counts().min())
    if rarer >= _EVENTS_PER_TERM * (2 ** len(design.factors) - 1 + len(design.covariates)):
        return []
    return [f"The rarer outcome has only {counted(rarer, design.unit)}, so the model's p-values are rough."]


def _obstacle(result: Result) -> str:
    """Return why the first test could not have passed, or "" if it could."""
    design, first = result.design, result.estimates[0]
    if not first.test:
        return "" if first.role == "summary" and not design.factors else "the data cannot support a test"
    least, factor = first.test.least_p, design.factors[0] if len(design.factors) == 1 else None
    if factor and len(factor.levels) == 2 and not factor.is_within and result.outcome.kind == "duration":
        # The log-rank test goes by order alone, and its χ² overstates what so few orders can show.
        a, b = design.units.groupby(design.frame[factor.name]).nunique()
        least = (2 if a == b else 1) / math.comb(a + b, a)
    if least < ALPHA:
        return ""
    return f"with {counted(first.n, design.unit)}, no result could give a p below {number(least)}"
