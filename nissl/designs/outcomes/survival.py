"""Times to an event, some of which are censored."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.outcomes.coefficients import FEWEST_UNITS, Coefficients, jackknifed
from nissl.designs.outcomes.ratios import (
    RatioFit,
    fitting,
    likelihood_ratio_estimates,
    quietly,
    ratio_estimates,
)
from nissl.designs.outcomes.terms import ModelMatrix, model_matrix
from nissl.designs.result import Estimate, Interval, Result, Steps, Test, step
from nissl.errors import InputError
from nissl.phrases import counted, p_value
from nissl.stats.fitting.convergence import Likelihood, inverse, maximise
from nissl.study.design import Design
from nissl.study.variables import Variable
from nissl.tables.table import as_label

ENDED = "ended"
_INFINITE_VARIANCE = 1e6
# Below these the sandwich estimator passes too often. The second is for each coefficient.
_MANY_UNITS, _FEWEST_WITH_EVENTS = 50, 25
_CHANGES_WITH_TIME = 0.01
_LOG_RANK = step("The groups were compared by the log-rank test.", software="statsmodels")
_PETO = step("As the events were wholly separated, the hazard ratio was Peto's one-step estimate.")
_MEDIANS = step("Median times came from Kaplan–Meier curves.", "kaplan1958")
_MEDIAN_INTERVALS = step("Their intervals came from the curves' pointwise log-log bands.", "brookmeyer1982")


def compare_times(design: Design, outcome: Variable) -> Result:
    """Compare by the log-rank test, with Cox's hazard ratio. Further terms or nested rows get Cox regression."""
    frame, n = design.frame, design.units.nunique()
    times, ended = frame[outcome.name].to_numpy(float), _ended(frame[outcome.event], outcome.ended)
    if (times < 0).any():
        raise InputError(f"{outcome.shown} has negative values, so it is no time to an event.")
    points = frame[[*(each.name for each in design.factors), outcome.name]].assign(**{ENDED: ended})
    notes = [f"{(~ended).sum():,} of {counted(len(ended), 'time')} are censored, going by {outcome.event}."]
    censoring = step(
        f"A time counted as an event where {outcome.event} was {outcome.ended or 1}, and otherwise as censored "
        f"({(~ended).sum():,} of {len(ended):,})."
    )
    result = Result(
        outcome, design, _medians(design, points, outcome), points, notes=notes, steps=(censoring,)
    )
    if not ended.any():
        raise InputError(f"Every {outcome.shown} is censored, so there is no event to compare.")
    if not design.factors:
        if not result.estimates:
            raise InputError(f"More than half of the times are censored, so {outcome.shown} has no median.")
        return result
    model, fit = model_matrix(design), partial(_fit_cox, times, ended)
    name = "A Cox proportional hazards model, with Efron's method for ties,"
    how = fitting(design, name, "cox1972", "efron1977", software="scipy")
    if len(frame) > n:
        between = 1 + sum(len(columns) for term, columns in model.terms.items() if _is_between(design, term))
        if n < FEWEST_UNITS or n - between < 2:
            raise InputError(f"{counted(n, design.unit)} are too few to compare censored times.")
        robust = _sandwiched(times, ended, model.values, design)
        method = f"Cox regression with cluster-robust errors by {design.unit}"
        if not robust:
            refit = partial(_finite_coefficients, times, ended, model)
            robust = jackknifed(refit, design.units, between, is_slow=True)
            method = f"Cox regression with jackknife errors over each {design.unit}"
        tests = {term: robust.joint_test(columns, method) for term, columns in model.terms.items()}
        estimates = ratio_estimates(model, robust, tests, "hazard ratio", n, (how,))
    else:
        estimates = likelihood_ratio_estimates(design, fit, "hazard ratio", "Cox regression", how)
        if len(design.factors) == 1 and design.factors[0].levels and not design.covariates:
            estimates = _with_log_rank(estimates, times, ended, frame[design.factors[0].name].to_numpy())
    if model.values.shape[1] == 1 and _maximum(times, ended, model.values)[1].any():
        caveats = [
            "The events are wholly separated, so Cox's hazard ratio is unbounded. "
            "The ratio given is Peto's estimate, and its size is rough."
        ]
    else:
        caveats, checked = _proportional_hazards(times, ended, model)
        estimates[0] = replace(estimates[0], steps=(*estimates[0].steps, *checked))
    return replace(result, estimates=[*estimates, *result.estimates], caveats=caveats)


def kaplan_meier(times: np.ndarray, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct times, and the share that lasts beyond each."""
    curve = stats.ecdf(stats.CensoredData.right_censored(times, ~ended)).sf
    return curve.quantiles, curve.probabilities


def _ended(events: pd.Series, ended: str) -> np.ndarray:
    return np.asarray(events.map(as_label).str.casefold() == (ended or "1").casefold(), bool)


def _is_between(design: Design, term: tuple[str, ...]) -> bool:
    return not any(each.is_within for each in design.factors if each.name in term)


def _partial_likelihood(times: np.ndarray, ended: np.ndarray, columns: np.ndarray) -> Likelihood:
    """Return Cox's likelihood, with Efron's handling of ties."""
    order = np.lexsort((ended, -times))
    times, ended, x = -times[order], ended[order], columns[order]
    # The latest times come first. Each event counts those before its tie, and a share of its tie.
    events = np.flatnonzero(ended)
    first = np.searchsorted(times[events], times[events])
    tied = np.searchsorted(times[events], times[events], side="right") - first
    share = 1 - (np.arange(len(events)) - first) / tied
    before, after = events[first], events[first] + tied

    def at_risk(values: np.ndarray) -> np.ndarray:
        sums = np.insert(np.cumsum(values, axis=0), 0, 0, axis=0)
        return np.asarray(sums[before].T * (1 - share) + sums[after].T * share).T

    def likelihood(values: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        drive = (x @ values).astype(np.longdouble)
        drive -= drive.max()
        risk = np.exp(drive)
        total = at_risk(risk)
        means = at_risk(risk[:, None] * x) / total[:, None]
        hazard = np.zeros(len(x) + 1, np.longdouble)
        np.add.at(hazard, before, (1 - share) / total)
        np.add.at(hazard, after, share / total)
        expected = risk * np.cumsum(hazard[::-1])[::-1][1:]
        information = (x.T * expected) @ x - means.T @ means
        score = (x[events] - means).sum(axis=0)
        return float((drive[events] - np.log(total)).sum()), score.astype(float), information.astype(float)

    return likelihood


def _maximum(times: np.ndarray, ended: np.ndarray, columns: np.ndarray) -> tuple[RatioFit, np.ndarray]:
    """Return the fit, and which of its coefficients are infinite, as when one group's events all come first."""
    scale = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1)
    likelihood = _partial_likelihood(times, ended, (columns - np.median(columns, axis=0)) / scale)
    with quietly():
        values = maximise(likelihood, np.zeros(len(scale)), "Cox regression")
        best, _, information = likelihood(values)
    covariance = inverse(information)
    fit = RatioFit(Coefficients(values / scale, covariance / np.outer(scale, scale)), -2 * best)
    return fit, np.diag(covariance) > _INFINITE_VARIANCE


def _fit_cox(times: np.ndarray, ended: np.ndarray, columns: np.ndarray) -> RatioFit:
    """Return the fit. A lone infinite coefficient gives way to Peto's estimate, which cannot adjust for others."""
    fit, is_infinite = _maximum(times, ended, columns)
    if is_infinite.tolist() != [True]:
        return fit
    _, score, information = _partial_likelihood(times, ended, columns)(np.zeros(1))
    return replace(
        fit, coefficients=Coefficients(inverse(information) @ score, inverse(information)), steps=(_PETO,)
    )


def _finite_coefficients(
    times: np.ndarray, ended: np.ndarray, model: ModelMatrix, kept: np.ndarray
) -> np.ndarray:
    """Return the coefficients of some rows for the jackknife, which cannot use infinite ones."""
    rows = times[kept], ended[kept], model.values[kept]
    if model.values.shape[1] == 1:
        return _fit_cox(*rows).coefficients.values
    fit, is_infinite = _maximum(*rows)
    if any(is_infinite[columns].any() for columns in model.terms.values()):
        raise InputError(
            "The Cox regression has no finite hazard ratio: a group has almost no events, or its events "
            "all come first. Try fewer groups or terms."
        )
    return fit.coefficients.values


def _sandwiched(
    times: np.ndarray, ended: np.ndarray, columns: np.ndarray, design: Design
) -> Coefficients | None:
    """Return the fit with the covariance of R's `coxph(cluster=)`, or None where that would be too small."""
    units = design.units.to_numpy()
    if len(set(units[ended])) < _FEWEST_WITH_EVENTS * columns.shape[1] or len(set(units)) < _MANY_UNITS:
        return None
    # A small group, or one with few events, is as bad as few units in all.
    for factor in (each for each in design.factors if each.levels):
        levels = design.frame[factor.name].to_numpy()
        if min(len(set(units[ended & (levels == each)])) for each in factor.levels) < _FEWEST_WITH_EVENTS / 2:
            return None
    fit, is_infinite = _maximum(times, ended, columns)
    if is_infinite.any():
        return None
    values, covariance = fit.coefficients.values, fit.coefficients.covariance
    influence = pd.DataFrame(_score_residuals(times, ended, columns, values)).groupby(units).sum().to_numpy()
    how = step(
        f"Errors came from the cluster-robust sandwich estimator, with each {design.unit} as a cluster, and tests "
        "and intervals were Wald's."
    )
    return Coefficients(values, covariance @ influence.T @ influence @ covariance, steps=(how,))


def _score_residuals(times: np.ndarray, ended: np.ndarray, x: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each row's part of the score, with Efron's handling of ties."""
    drive = x @ values
    risk, (distinct, place) = np.exp(drive - drive.max()), np.unique(times, return_inverse=True)
    weighted = risk[:, None] * np.c_[np.ones(len(x)), x]

    def by_time(rows: np.ndarray, at: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(distinct), rows.shape[1]))
        np.add.at(sums, at, rows)
        return sums

    at = np.sort(place[ended])
    tied = np.bincount(at, minlength=len(distinct))
    # For the k-th of d tied events, k/d of each of them has left the set at risk.
    gone = ((np.arange(len(at)) - np.searchsorted(at, at)) / tied[at])[:, None]
    at_risk = np.cumsum(by_time(weighted, place)[::-1], axis=0)[::-1]
    sums = at_risk[at] - gone * by_time(weighted[ended], place[ended])[at]
    means = sums[:, 1:] / sums[:, :1]
    steps = np.c_[np.ones(len(at)), means] / sums[:, :1]
    hazard = np.cumsum(by_time(steps, at), axis=0)[place] - ended[:, None] * by_time(gone * steps, at)[place]
    observed = ended[:, None] * (x - by_time(means / tied[at, None], at)[place])
    return np.asarray(observed - risk[:, None] * (x * hazard[:, :1] - hazard[:, 1:]))


def _with_log_rank(
    estimates: list[Estimate], times: np.ndarray, ended: np.ndarray, labels: np.ndarray
) -> list[Estimate]:
    from statsmodels.duration.survfunc import survdiff

    try:
        chi, p = survdiff(times, ended.astype(int), labels)
    except np.linalg.LinAlgError:
        raise InputError(
            "The groups were never at risk together, so their times cannot be compared."
        ) from None
    test = Test("log-rank test", "χ²", float(chi), (len(set(labels)) - 1,), float(p), steps=(_LOG_RANK,))
    first = estimates[0] if estimates[0].levels else replace(estimates[0], value=float(chi))
    return [replace(first, test=test), *estimates[1:]]


def _medians(design: Design, points: pd.DataFrame, outcome: Variable) -> list[Estimate]:
    names, medians = [each.name for each in design.factors if each.levels], []
    for levels, own in points.groupby(names) if names else [((), points)]:
        observed = own[outcome.name].to_numpy(float), own[ENDED].to_numpy()
        times, lasting = kaplan_meier(*observed)
        if lasting[-1] <= 0.5 + 1e-9:
            # Where the curve rests at one half, the median is the middle of that stretch.
            start, below = times[lasting <= 0.5 + 1e-9][0], times[lasting < 0.5 - 1e-9]
            median = float(start + below[0]) / 2 if len(below) else float(start)
            at, n = dict(zip(names, levels, strict=True)), design.units[own.index].nunique()
            interval = _median_interval(*observed) if n == len(own) else None
            steps = (_MEDIANS, _MEDIAN_INTERVALS) if interval else (_MEDIANS,)
            medians.append(
                Estimate("summary", "median", tuple(names), median, n, interval, at=at, steps=steps)
            )
    return medians


def _median_interval(times: np.ndarray, ended: np.ndarray) -> Interval | None:
    """Return where the edges of the curve's band cross one half, or None if the upper one never does."""
    with quietly():
        band = stats.ecdf(stats.CensoredData.right_censored(times, ~ended)).sf.confidence_interval(
            method="log-log"
        )
    low, high = (edge.quantiles[edge.probabilities <= 0.5] for edge in (band.low, band.high))
    return (float(low[0]), float(high[0])) if len(low) and len(high) else None


def _proportional_hazards(
    times: np.ndarray, ended: np.ndarray, model: ModelMatrix
) -> tuple[list[str], Steps]:
    """Return a caveat if the Schoenfeld residuals of a factor's term change with time, and how that was checked."""
    unchecked = list[str](), (step("The events were too few to check that the hazards were proportional."),)
    if ended.sum() < 10 or not np.ptp(times[ended]):
        return unchecked
    order, columns = np.argsort(-times), model.values
    drive = (columns @ _fit_cox(times, ended, columns).coefficients.values).astype(np.longdouble)
    risk = np.exp(drive - drive.max())[order, None]
    expected = np.cumsum(risk * columns[order], axis=0) / np.cumsum(risk, axis=0)
    at_risk = np.searchsorted(-times[order], -times[ended], side="right") - 1
    left = (columns[ended] - expected[at_risk].astype(float))[:, np.concatenate(list(model.terms.values()))]
    ranks = stats.rankdata(times[ended])
    if not (found := [stats.pearsonr(each, ranks).pvalue for each in left.T if np.ptp(each) > 1e-9]):
        return unchecked
    p = min(1.0, float(min(found)) * len(found))
    several = (
        f" for the strongest of {len(found)} coefficients, after Bonferroni's correction" if found[1:] else ""
    )
    how = step(
        "Proportional hazards were checked by Pearson's correlation of the factors' Schoenfeld residuals with the "
        f"rank of time ({p_value(p)}{several})."
    )
    caveat = (
        "The hazard ratio changes over time, so one ratio and its test can miss or misstate the difference."
    )
    return [caveat] if p < _CHANGES_WITH_TIME else [], (how,)
