"""Skewed counts, summed for each unit and fitted by a negative binomial regression."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import optimize, stats

from nissl.designs.outcomes.coefficients import FEWEST_UNITS, Coefficients
from nissl.designs.outcomes.ratios import RatioFit, converged_glm, fitting, ratio_estimates
from nissl.designs.outcomes.terms import model_matrix
from nissl.designs.outcomes.units import unit_means, varies_in_units
from nissl.designs.result import Estimate, Test, step
from nissl.study.design import Design
from nissl.study.variables import Variable

_SKEWED, _FEWEST_FOR_SKEW = 1.0, 12
_LEAST_ALPHA, _MOST_ALPHA = 1e-8, 100.0
_TESTED = step(
    "The dispersion was set so that Pearson's χ² equalled its degrees of freedom, and each term was tested by the "
    "likelihood ratio at the dispersion of the model without it."
)
_TEST_BASED = step("Where a term's χ² was at least 1, its ratio had Miettinen's test-based interval instead.")


def is_skewed(design: Design, outcome: Variable) -> bool:
    """Return whether the units' means have a long upper tail within their cells."""
    cells = [each.name for each in design.factors if each.levels]
    means = unit_means(design, design.frame[[outcome.name]].dropna().astype(float), cells)
    values = means[outcome.name].to_numpy()
    centres = means.groupby(cells)[outcome.name].transform("mean").to_numpy() if cells else values.mean()
    residuals = values - centres
    return len(values) >= _FEWEST_FOR_SKEW and residuals.std() > 1e-9 and stats.skew(residuals) > _SKEWED


def can_be_summed(design: Design) -> bool:
    """Return whether each unit has one condition and one value of each covariate, and each cell has enough units."""
    names = [each.name for each in design.factors] + [each.name for each in design.covariates]
    if any(each.is_crossed for each in design.groupings):
        return False
    if any(varies_in_units(design, design.frame[name]).any() for name in names):
        return False
    cells = [design.frame[each.name] for each in design.factors if each.levels]
    sizes = design.units.groupby(cells).nunique() if cells else pd.Series([design.units.nunique()])
    return bool(sizes.min() >= FEWEST_UNITS and len(sizes) == np.prod([each.nunique() for each in cells]))


def rate_ratios(design: Design, outcome: Variable) -> list[Estimate]:
    """Return the rate ratios of the units' totals, with each unit's number of rows as the offset.

    The dispersion makes Pearson's χ² equal its degrees of freedom. Each likelihood ratio test takes it from the model
    without that term, since the full model's lets a few high counts pass too often.
    """
    from statsmodels.genmod import families

    counts = design.frame[outcome.name].astype(float).groupby(design.units, sort=False)
    totals, offset = counts.sum().to_numpy(), np.log(counts.size().to_numpy())
    units = replace(design, frame=design.frame[~design.units.duplicated()])

    def fit(columns: np.ndarray, alpha: float) -> RatioFit:
        matrix = np.c_[np.ones(len(totals)), columns]
        found = converged_glm(totals, matrix, families.NegativeBinomial(alpha=alpha), offset)
        dispersion = max(float(found.pearson_chi2 / found.df_resid), 1e-12)
        covariance = found.cov_params()[1:, 1:] * dispersion
        return RatioFit(
            Coefficients(found.params[1:], covariance, float(found.df_resid)), found.deviance, dispersion
        )

    def alpha_of(columns: np.ndarray) -> float:
        def excess(log_alpha: float) -> float:
            return (fit(columns, np.exp(log_alpha)).dispersion or 1) - 1

        low, high = np.log([_LEAST_ALPHA, _MOST_ALPHA])
        if excess(low) <= 0:
            return _LEAST_ALPHA
        return (
            _MOST_ALPHA if excess(high) > 0 else float(np.exp(optimize.brentq(excess, low, high, xtol=1e-3)))
        )

    model, method = model_matrix(units), "negative binomial regression"
    steps = [fitting(design, "A negative binomial regression with a log link")]
    if len(totals) < len(design.frame):
        steps.insert(
            0, step(f"Counts were summed in each {design.unit}, with the log of their number as an offset.")
        )
        method += f" of each {design.unit}'s total"
    tests: dict[tuple[str, ...], Test | None] = {}
    for term, columns in model.terms.items():
        alpha = alpha_of(model.without(term))
        null = fit(model.without(term), alpha)
        chi = max(float(null.deviance - fit(model.values, alpha).deviance), 0) / (null.dispersion or 1)
        p = float(stats.chi2.sf(chi, len(columns)))
        tests[term] = Test(method, "χ²", chi, (len(columns),), p, steps=(_TESTED,))
    full = fit(model.values, alpha_of(model.values)).coefficients
    return [
        _with_interval_of_test(each)
        for each in ratio_estimates(model, full, tests, "rate ratio", len(totals), tuple(steps))
    ]


def _with_interval_of_test(ratio: Estimate) -> Estimate:
    """Return a term's ratio with Miettinen's test-based interval, which excludes 1 just when the test passes."""
    if not ratio.interval or not ratio.test or ratio.test.symbol != "χ²" or ratio.test.statistic < 1:
        return ratio
    half = abs(np.log(ratio.value)) * stats.norm.ppf(0.975) / np.sqrt(ratio.test.statistic)
    interval = float(ratio.value / np.exp(half)), float(ratio.value * np.exp(half))
    return replace(ratio, interval=interval, test=replace(ratio.test, steps=(*ratio.test.steps, _TEST_BASED)))
