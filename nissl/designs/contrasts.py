"""Which levels of a factor are contrasted, and how those contrasts are corrected."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy import stats

from nissl.designs.amounts.families import NAMES, with_holm
from nissl.designs.parameters import DesignParameters
from nissl.designs.result import Estimate, Result, step
from nissl.errors import Ambiguous, InputError
from nissl.findings import Bound
from nissl.phrases import listed
from nissl.study.design import Design, Factor
from nissl.study.hints import suggests_control, suggests_times

_ZERO = r"0+(\.0*)?( ?[^\W\d][^\d]*)?"
# The smallest p that each integral resolves. Below it, Šidák's bound is given.
_RESOLVED = {"tukey": 1e-9, "dunnett": 5e-4}
_POINTS = 50_000


def with_controls(design: Design, parameters: DesignParameters) -> Design:
    """Return the design in which each factor of three or more levels has its control, named or evident."""
    named = parameters.control.strip().casefold()
    found = [_named_level(each, named) if named else _evident_control(each) for each in design.factors]
    several = [each for each in design.factors if len(each.levels) > 2]
    if named and not any(found):
        levels = [each.variable.level(level) for each in design.factors for level in each.levels]
        raise InputError(f"No group is called “{parameters.control}”. There are {listed(levels, most=20)}.")
    factors = [
        replace(each, control=control if len(each.levels) > 2 else "")
        for each, control in zip(design.factors, found, strict=True)
    ]
    if (
        parameters.post_hoc == "dunnett"
        and several
        and not named
        and not any(each.control for each in factors)
    ):
        levels = [each.variable.level(level) for each in several for level in each.levels]
        raise Ambiguous(
            "Dunnett's test needs a control. Which is it?", "control", list(dict.fromkeys(levels))
        )
    return replace(design, factors=factors)


def with_references(design: Design, parameters: DesignParameters, ordered: str) -> Design:
    """Return the design in which the control, or the 0 of a 0/1 code, is the second of two levels.

    A ratio then has it as its reference. The factor that is `ordered` has its levels as they were asked for.
    """
    named, factors = parameters.control.strip().casefold(), []
    for factor in design.factors:
        reference = _named_level(factor, named) if named else ""
        if not reference and factor.name != ordered:
            reference = _evident_control(factor) or ("0" if set(factor.levels) == {"0", "1"} else "")
        is_reversed = len(factor.levels) == 2 and factor.levels[0] == reference
        factors.append(replace(factor, levels=factor.levels[::-1]) if is_reversed else factor)
    return replace(design, factors=factors)


def _named_level(factor: Factor, named: str) -> str:
    for level in factor.levels:
        names = (level, factor.variable.level(level), f"{factor.variable.shown} {level}")
        if named in map(str.casefold, names):
            return level
    return ""


def _evident_control(factor: Factor) -> str:
    """Return the one level that is called like a control, or else a dose of zero."""
    variable = factor.variable
    found = [each for each in factor.levels if suggests_control(variable.level(each))]
    is_dose = variable.kind not in ("id", "time") and not suggests_times([factor.name])
    if not found and is_dose and all(variable.level(each)[:1].isdigit() for each in factor.levels):
        found = [each for each in factor.levels if re.fullmatch(_ZERO, variable.level(each))]
    return found[0] if len(found) == 1 else ""


def pairs_of(factor: Factor) -> list[tuple[str, str]]:
    """Return every pair of levels, the second to be taken from the first. Those with the control lead."""
    others = [each for each in factor.levels if each != factor.control]
    controlled = [(each, factor.control) for each in others if factor.control in factor.levels]
    return [*controlled, *combinations(others, 2)]


def is_against_control(design: Design, estimate: Estimate) -> bool:
    return any(
        estimate.terms == (each.name,) and estimate.levels[1:] == (each.control,) for each in design.factors
    )


def with_post_hoc(result: Result, parameters: DesignParameters) -> Result:
    """Return the result with the contrasts and the correction that were asked for, in place of all pairs by Holm."""
    method, design = parameters.post_hoc, result.design
    if method == "holm" and not parameters.control:
        return result
    factors = {each.name: each for each in design.factors}
    sets: dict[object, list[Estimate]] = defaultdict(list)
    estimates = []
    for each in result.estimates:
        if each.role in ("contrast", "simple effect") and each.levels:
            sets[each.role, each.terms].append(replace(each, corrected_p=None, correction="", family=1))
        else:
            estimates.append(each)
    contrasts = [
        each
        for pairs in sets.values()
        for each in _corrected(design, factors[pairs[0].terms[0]], pairs, parameters)
    ]
    if result.estimates[0].role == "contrast":
        estimates = [*sorted(contrasts, key=lambda each: 2 if each.p is None else each.p), *estimates]
    else:
        estimates = sorted([*estimates, *contrasts], key=lambda each: each.role == "summary")
    result = replace(result, post_hoc="" if method == "holm" else NAMES[method])
    used = {each.correction for each in contrasts} - {""}
    if method == "holm" or used != {NAMES["holm"]}:
        return replace(result, estimates=estimates)
    caveat = f"{NAMES[method]} does not apply to these tests, so their pairs are corrected by Holm's."
    return replace(result, estimates=estimates, caveats=[*result.caveats, caveat])


def _corrected(
    design: Design, factor: Factor, pairs: list[Estimate], parameters: DesignParameters
) -> list[Estimate]:
    """Return one factor's contrasts, or its simple effects, with their corrected p-values."""
    method, has_control = parameters.post_hoc, factor.control in factor.levels
    is_limited = has_control and (method == "dunnett" or bool(parameters.control))
    kept = [each for each in pairs if not is_limited or is_against_control(design, each)]
    count = sum(each.test is not None for each in kept)
    if count > 1 and method in ("sidak", "bonferroni"):
        return [_with_p(each, NAMES[method], count, _single_step(each, count, method)) for each in kept]
    if count > 1 and all(each.error for each in kept if each.test):
        if method == "dunnett" and has_control:
            return [_dunnett(each, pairs) for each in kept]
        if method == "tukey" and (cells := tukey_cells(design, kept[0])):
            return [_tukey(each, cells, "all cells of the design") for each in kept]
        if method == "tukey" and len(factor.levels) > 2:
            return [_tukey(each, len(factor.levels), "the levels of its factor") for each in kept]
    return with_holm(kept)


def tukey_cells(design: Design, contrast: Estimate) -> int:
    """Return the number of cells among which Tukey's method places a simple effect, or 0 if only its factor counts."""
    factors = [each for each in design.factors if each.levels]
    is_between = not any(each.is_within for each in factors)
    is_over_cells = contrast.at and (is_between or all(len(each.levels) == 2 for each in factors))
    return math.prod(len(each.levels) for each in factors) if is_over_cells else 0


def _with_p(estimate: Estimate, name: str, family: int, p: float) -> Estimate:
    return replace(estimate, corrected_p=p, correction=name, family=family) if estimate.test else estimate


def _single_step(estimate: Estimate, count: int, method: str) -> float:
    p = estimate.test.p if estimate.test else 1.0
    found = min(1.0, count * p) if method == "bonferroni" or p >= 1 else -math.expm1(count * math.log1p(-p))
    return Bound(found) if isinstance(p, Bound) else found


def _degrees(estimate: Estimate) -> float:
    """Return a t test's degrees of freedom, or very many for a z test."""
    return (*estimate.test.degrees_of_freedom, 1e6)[0] if estimate.test else 0


def _tukey(estimate: Estimate, means: int, over: str) -> Estimate:
    if not (test := estimate.test):
        return estimate
    family = math.comb(means, 2)
    p: float = Bound(_single_step(estimate, family, "sidak"))
    if p >= _RESOLVED["tukey"]:
        p = float(stats.studentized_range.sf(abs(test.statistic) * math.sqrt(2), means, _degrees(estimate)))
    is_welch = test.method.startswith("Welch")
    name = NAMES["games howell" if is_welch else "tukey"]
    how = step(
        f"{name} referred each contrast's statistic to the studentised range of {means} means ({over}), at that "
        "contrast's degrees of freedom.",
        "games1976" if is_welch else "tukey1949",
    )
    return replace(_with_p(estimate, name, family, max(p, test.p)), steps=(*estimate.steps, how))


def _dunnett(estimate: Estimate, pairs: Sequence[Estimate]) -> Estimate:
    """Return a contrast with the control. The errors of all `pairs` show how such contrasts are correlated."""
    if not (test := estimate.test):
        return estimate
    variances = {
        frozenset(each.levels): each.error**2 for each in pairs if each.at == estimate.at and each.error
    }
    control = estimate.levels[1]
    own = {min(pair - {control}): variance for pair, variance in variances.items() if control in pair}
    if len(own) < 2:
        return estimate
    covariance = np.diag(list(own.values()))
    for (i, a), (j, b) in combinations(enumerate(own), 2):
        apart = variances.get(frozenset((a, b)), own[a] + own[b])
        covariance[i, j] = covariance[j, i] = (own[a] + own[b] - apart) / 2
    p: float = Bound(_single_step(estimate, len(own), "sidak"))
    if p >= _RESOLVED["dunnett"]:
        errors, limits = np.sqrt(np.diag(covariance)), np.full(len(own), abs(test.statistic))
        null = stats.multivariate_t(
            shape=covariance / np.outer(errors, errors), df=_degrees(estimate), allow_singular=True
        )
        inside = null.cdf(limits, lower_limit=-limits, maxpts=_POINTS, random_state=0)
        p = float(np.clip(1 - inside, test.p, p))
    how = step(
        "Dunnett's method referred each contrast with the control to the multivariate t distribution of those "
        "contrasts, with the correlations that the model gave them.",
        "dunnett1955",
    )
    return replace(_with_p(estimate, NAMES["dunnett"], len(own), p), steps=(*estimate.steps, how))
