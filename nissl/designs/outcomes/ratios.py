"""Models whose effects are ratios: logistic, quasi-Poisson, proportional odds and Cox regression."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import stats

from nissl.designs.amounts.families import with_holm
from nissl.designs.contrasts import pairs_of
from nissl.designs.outcomes.coefficients import Coefficients
from nissl.designs.outcomes.terms import ModelMatrix, code_of, model_matrix
from nissl.designs.result import Estimate, Role, Steps, Test, step
from nissl.errors import InputError
from nissl.findings import MethodStep
from nissl.stats.fitting.convergence import inverse, is_maximum, maximise, not_converged
from nissl.study.design import Design, Factor

_DIVERGED = 30
_EVENTS_PER_COEFFICIENT = 10
_LIKELIHOOD_RATIO = step(
    "Each term was tested by the likelihood ratio against the model without it (type III)."
)
_DEVIANCE = step(
    "Each term was tested by an F test of the deviance that it removed (type III), with the dispersion from "
    "Pearson's χ²."
)
_SCORE = step(
    f"With fewer than {_EVENTS_PER_COEFFICIENT} of the rarer outcome for each coefficient, each term was tested by "
    "Rao's score test against the model without it (type III)."
)
_WALD = step("Contrasts and simple effects had Wald tests.")
_HALF_EVENTS = step(
    "As a ratio was unbounded, the ratios came from a fit with half an event added for each coefficient, spread "
    "evenly over the units."
)


@dataclass(frozen=True)
class RatioFit:
    """Log ratios, without an intercept. `dispersion` is set where it is estimated from the data."""

    coefficients: Coefficients
    deviance: float
    dispersion: float | None = None
    steps: Steps = ()


def fitting(design: Design, model: str, *cites: str, software: str = "statsmodels") -> MethodStep:
    """Return the step that fitted a `model` of ratios."""
    terms = "the sum-coded factors and all their interactions" if len(design.factors) > 1 else "the factor"
    terms += ", and on the covariates" if design.covariates else ""
    text = f"{model} was fitted on {terms}; its ratios had Wald intervals on the log scale."
    return step(text, *cites, software=software)


@contextmanager
def quietly() -> Iterator[None]:
    """Silence statsmodels' warnings of separation, which is read from the fit instead."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def converged_glm(y: np.ndarray, matrix: np.ndarray, family: Any, offset: np.ndarray | None = None) -> Any:
    """Return statsmodels' fit at its maximum, or raise InputError. The first column is the intercept."""
    from statsmodels.genmod.generalized_linear_model import GLM

    model = GLM(y, matrix, family, offset=offset)
    start = np.zeros(matrix.shape[1])
    start[0] = family.link(max(y.mean(), 1e-9)) - (0 if offset is None else offset.mean())

    def likelihood(values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        deviance = family.deviance(y, model.predict(values))
        return -deviance / 2, model.score(values, scale=1), -model.hessian(values, scale=1)

    with quietly():
        with suppress(ValueError, np.linalg.LinAlgError):
            fit = model.fit()
            if is_maximum(*likelihood(fit.params)) and fit.deviance <= 1e-6 - 2 * likelihood(start)[0]:
                return fit
        # statsmodels never shortens a step, so it can swing about or run away.
        fit = model.fit(start_params=maximise(likelihood, start, "regression"), maxiter=1)
        if not is_maximum(*likelihood(fit.params)):
            raise not_converged("regression")
    return fit


def fit_glm(y: np.ndarray, columns: np.ndarray, is_binary: bool) -> RatioFit:
    """Fit a logistic or a quasi-Poisson regression."""
    from statsmodels.genmod import families

    family, matrix = families.Binomial() if is_binary else families.Poisson(), np.c_[np.ones(len(y)), columns]
    with quietly():
        fit = finite = converged_glm(y, matrix, family)
        if not (fit.bse[1:] * columns.std(axis=0) < _DIVERGED).all():
            # A group with no events has an infinite log ratio. Half an event for each parameter bounds it.
            extra = matrix.shape[1] / (2 * len(y))
            finite = converged_glm((y + extra) / (1 + 2 * extra) if is_binary else y + extra, matrix, family)
        values, covariance = finite.params[1:], finite.cov_params()[1:, 1:]
    steps = () if finite is fit else (_HALF_EVENTS,)
    if is_binary:
        return RatioFit(Coefficients(values, covariance), fit.deviance, steps=steps)
    dispersion = max(float(fit.pearson_chi2 / fit.df_resid), 1e-12)
    return RatioFit(
        Coefficients(values, covariance * dispersion, float(fit.df_resid)), fit.deviance, dispersion, steps
    )


def fit_ordinal(y: np.ndarray, columns: np.ndarray) -> RatioFit:
    """Fit a proportional odds model."""
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    count, codes = columns.shape[1], np.unique(y, return_inverse=True)[1]
    if not count:
        sizes = np.bincount(codes)
        return RatioFit(
            Coefficients(np.empty(0), np.empty((0, 0))), -2 * float(sizes @ np.log(sizes / len(y)))
        )
    with quietly():
        scale = columns.std(axis=0)
        model = OrderedModel(codes, (columns - columns.mean(axis=0)) / scale, distr="logit")
        fit = model.fit(method="bfgs", maxiter=500, gtol=1e-7, disp=False)
        if not np.abs(fit.mle_retvals["gopt"]).max() < 1e-5:
            raise not_converged("ordinal regression")
        information = -model.hessian(fit.params)
    covariance = inverse(information) if np.isfinite(information).all() else information * np.nan
    found = Coefficients(fit.params[:count] / scale, covariance[:count, :count] / np.outer(scale, scale))
    return RatioFit(found, -2 * fit.llf)


def likelihood_ratio_estimates(
    design: Design, fit: Callable[[np.ndarray], RatioFit], quantity: str, method: str, how: MethodStep
) -> list[Estimate]:
    """Test each term by leaving it out of the full model, and return its estimates. `how` describes the fit."""
    model = model_matrix(design)
    full, tests = fit(model.values), {}
    for term, columns in model.terms.items():
        change, count = max(float(fit(model.without(term)).deviance - full.deviance), 0), len(columns)
        if full.dispersion:
            f, df = change / count / full.dispersion, full.coefficients.degrees_of_freedom
            tests[term] = Test(
                method, "F", f, (count, df), float(stats.f.sf(f, count, df)), steps=(_DEVIANCE,)
            )
        else:
            tests[term] = Test(
                method,
                "χ²",
                change,
                (count,),
                float(stats.chi2.sf(change, count)),
                steps=(_LIKELIHOOD_RATIO,),
            )
    return ratio_estimates(
        model, full.coefficients, dict(tests), quantity, design.units.nunique(), (how, *full.steps)
    )


def with_score_tests(design: Design, y: np.ndarray, estimates: list[Estimate]) -> list[Estimate]:
    """Return a logistic regression's estimates, with Rao's score test of each term if the rarer outcome is rare.

    The likelihood ratio test then passes too often.
    """
    from statsmodels.genmod import families

    model = model_matrix(design)
    full = np.c_[np.ones(len(y)), model.values]
    if min(y.sum(), len(y) - y.sum()) >= _EVENTS_PER_COEFFICIENT * full.shape[1]:
        return estimates
    found = []
    for estimate in estimates:
        if estimate.role in ("contrast", "simple effect", "covariate"):
            found.append(estimate)
            continue
        fitted = converged_glm(y, np.c_[full[:, 0], model.without(estimate.terms)], families.Binomial()).mu
        score, information = full.T @ (y - fitted), (full.T * fitted * (1 - fitted)) @ full
        chi = float(score @ np.linalg.pinv(information, 1e-9) @ score)
        count = len(model.terms[estimate.terms])
        p = float(stats.chi2.sf(chi, count))
        test = Test("logistic regression, score test", "χ²", chi, (count,), p, steps=(_SCORE,))
        found.append(replace(estimate, test=test, value=estimate.value if estimate.neutral else chi))
    return found


def ratio_estimates(
    model: ModelMatrix,
    fit: Coefficients,
    tests: dict[tuple[str, ...], Test | None],
    quantity: str,
    n: int,
    steps: Steps,
) -> list[Estimate]:
    """Return an estimate for each term, then the contrasts of factors with many levels, then the simple effects.

    A ratio that the data do not bound is only where the fit stopped, so its term gets the test alone.
    """
    factors = {each.name: each for each in model.factors}

    def ratio(role: Role, term: tuple[str, ...], weights: np.ndarray, levels: tuple[str, ...]) -> Estimate:
        value, (low, high), test = fit.contrast(weights, "Wald test")
        name = f"ratio of {quantity}s" if role == "interaction" else quantity
        estimate = Estimate(
            role, name, term, float(np.exp(np.clip(value, -50, 50))), n, levels=levels, neutral=1
        )
        if not high - low < _DIVERGED:
            return estimate
        error = float(np.sqrt(max(weights @ fit.covariance @ weights, 0)))
        interval = float(np.exp(low)), float(np.exp(high))
        return replace(estimate, interval=interval, test=test.after(_WALD), error=error)

    def between(role: Role, factor: Factor, pair: tuple[str, str], at: dict[str, str]) -> Estimate:
        held = {name: code_of(factors[name], level) for name, level in at.items()}
        first, second = (model.weights({factor.name: code_of(factor, level), **held}) for level in pair)
        return replace(ratio(role, (factor.name,), first - second, pair), at=at)

    estimates, later = [], []
    for term, columns in model.terms.items():
        role: Role = "interaction" if len(term) > 1 else "effect" if factors[term[0]].levels else "slope"
        test = tests[term]
        if len(columns) == 1:
            levels = next((tuple(factors[name].levels) for name in term if factors[name].levels), ())
            weights = np.eye(len(fit.values))[columns[0]]
            if (found := ratio(role, term, weights, levels)).interval:
                estimates.append(replace(found, test=test))
                continue
        if test:
            estimates.append(Estimate(role, test.symbol, term, test.statistic, n, test=test))
        if role == "effect" and len(columns) > 1:
            pairs = pairs_of(factors[term[0]])
            later += with_holm([between("contrast", factors[term[0]], pair, {}) for pair in pairs])
    if len(factors) == 2 and all(each.levels for each in model.factors):
        one, other = sorted(model.factors, key=lambda each: not each.control)
        cells = [(pair, {other.name: level}) for level in other.levels for pair in pairs_of(one)]
        later += with_holm([between("simple effect", one, pair, at) for pair, at in cells])
    start = model.values.shape[1] - len(model.covariates)
    for column, (name, levels, spread) in enumerate(model.covariates, start):
        later.append(ratio("covariate", (name,), np.eye(len(fit.values))[column] / spread, levels))
    if not estimates:
        raise InputError(f"The data are too few to bound the {quantity} or to test it.")
    return [replace(each, steps=steps) for each in (*estimates, *(each for each in later if each.interval))]
