"""Angles, such as phases and preferred directions."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.families import with_holm
from nissl.designs.contrasts import pairs_of
from nissl.designs.effect_sizes import variance_share
from nissl.designs.outcomes.terms import model_matrix
from nissl.designs.outcomes.units import averaging, covariate_columns, unit_means
from nissl.designs.result import EffectSize, Estimate, Interval, Result, Role, Test, step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.phrases import counted
from nissl.study.design import Design, Factor
from nissl.study.variables import Variable

RAYLEIGH = "Rayleigh test"
# Below this mean resultant length, Watson and Williams's F is too often large.
_CONCENTRATED = 0.7
_LENGTH = step("The mean resultant length had a t interval from the cosines of the angles about their mean.")
_RAYLEIGH = step("Uniformity was tested by Rayleigh's test.")
_DIRECTION = step(
    "The mean direction was compared with the stated value by a t test of the sine of their difference, over the "
    "circular standard error."
)
_WATSON_WILLIAMS = step(
    "Groups that were concentrated alike were compared by the Watson–Williams test, with the correction "
    "1 + 3/(8κ).",
    "watson1956",
)
_MANOVA = step("The angles' sines and cosines were compared by a type III MANOVA, with Pillai's trace.")
_TURNS = step("The conditions were compared by a one-sample t test of the sines of the paired differences.")
_HOTELLING = step("The conditions were compared by Hotelling's paired test of the sines and cosines.")


def compare_angles(design: Design, outcome: Variable, against: float | None = None) -> Result:
    """Test each unit's mean direction: Rayleigh's test alone, Watson–Williams's between groups, Hotelling's in pairs.

    Other designs, and groups that are diffuse or unequally spread, get a MANOVA of the sine and the cosine.
    """
    per_radian, factors = period_of(outcome) / (2 * np.pi), design.factors
    radians, names = design.frame[outcome.name] / per_radian, [each.name for each in factors]
    covariates = covariate_columns(design)
    means = unit_means(design, covariates.assign(_cos=np.cos(radians), _sin=np.sin(radians)), names)
    angles = np.arctan2(means["_sin"], means["_cos"]).to_numpy()
    points = means[names].assign(**{outcome.name: angles % (2 * np.pi) * per_radian})
    if not factors:
        estimates = [_one_sample(angles, against if against is None else against / per_radian)]
    elif points.index.is_unique:
        adjusted = [Variable(name=name, kind="amount") for name in covariates]
        estimates = _between(replace(design, frame=means, groupings=[], covariates=adjusted), angles)
    elif len(factors) == 1 and len(factors[0].levels) == 2 and not design.covariates:
        estimates = [_paired(means.assign(angle=angles), factors[0])]
    else:
        raise InputError(
            f"{outcome.shown} is an angle, and repeated angles can be compared only between two conditions, "
            "with no further factor or covariate. Name two conditions, or keep one."
        )
    if len(factors) == 1 and factors[0].levels:
        for level in factors[0].levels:
            own = _one_sample(angles[means[names[0]].to_numpy() == level], None)
            estimates.append(replace(own, role="summary", terms=(names[0],), at={names[0]: level}, test=None))
    circular = step(
        f"Values were angles with a period of {period_of(outcome):g}, and were averaged as unit vectors; intervals "
        "of directions came from the circular standard error and Student's t.",
        "fisher1993",
    )
    estimates = [_with_size(_in_units(each, per_radian)) for each in estimates]
    return Result(outcome, design, estimates, points, steps=(circular, *averaging(design, len(means), names)))


def _with_size(estimate: Estimate) -> Estimate:
    if estimate.effect_size or not estimate.test:
        return estimate
    return replace(estimate, effect_size=variance_share(estimate.test))


def period_of(outcome: Variable) -> float:
    """Return a full turn in the outcome's units."""
    return outcome.period or 360.0


def _in_units(estimate: Estimate, per_radian: float) -> Estimate:
    if estimate.quantity not in ("difference", "mean direction"):
        return estimate
    interval = estimate.interval and (estimate.interval[0] * per_radian, estimate.interval[1] * per_radian)
    return replace(
        estimate, value=estimate.value * per_radian, interval=interval, neutral=estimate.neutral * per_radian
    )


def _resultant(angles: np.ndarray) -> complex:
    return complex(np.exp(1j * angles).mean())


def _variance_of_direction(angles: np.ndarray) -> float:
    mean = _resultant(angles)
    return float(np.sum(np.sin(angles - np.angle(mean)) ** 2) / max(len(angles) - 1, 1) / len(angles)) / max(
        abs(mean) ** 2, 1e-12
    )


def _interval(centre: float, variance: float, df: int) -> Interval | None:
    """Return a 95% interval around a direction, or None where the angles are too spread to have one."""
    half = float(stats.t.ppf(0.975, df) * np.sqrt(variance)) if df > 0 else np.inf
    return (centre - float(np.arcsin(half)), centre + float(np.arcsin(half))) if half < 1 else None


def _one_sample(angles: np.ndarray, against: float | None) -> Estimate:
    n, mean = len(angles), _resultant(angles)
    direction, length = float(np.angle(mean) % (2 * np.pi)), abs(mean)

    def rayleigh(length: float) -> float:
        return float(min(1, np.exp(np.sqrt(1 + 4 * n + 4 * n**2 * (1 - length**2)) - (1 + 2 * n))))

    interval = _interval(direction, _variance_of_direction(angles), n - 1)
    test = Test(RAYLEIGH, "z", n * length**2, (), rayleigh(length), rayleigh(1), (_RAYLEIGH,))
    size = EffectSize("resultant length", length)
    if n > 2:
        half = float(stats.t.ppf(0.975, n - 1) * stats.sem(np.cos(angles - direction)))
        # Even uniform angles have some length, so zero is ruled out only where Rayleigh's test does that.
        low = max(length - half, 0.0) if test.p < ALPHA else 0.0
        size = replace(size, interval=(low, min(length + half, 1.0)), steps=(_LENGTH,))
    if against is None:
        return Estimate("effect", "mean direction", (), direction, n, interval, test=test, effect_size=size)
    if not interval:
        raise InputError(
            "The angles are too spread to have a mean direction that could be tested against a value."
        )
    gap = float(np.angle(np.exp(1j * (direction - against))))
    t = float(
        np.sin(np.clip(gap, -np.pi / 2, np.pi / 2)) / max(np.sqrt(_variance_of_direction(angles)), 1e-12)
    )
    test = Test(
        "test of a mean direction",
        "t",
        t,
        (n - 1,),
        float(2 * stats.t.sf(abs(t), n - 1)),
        steps=(_DIRECTION,),
    )
    return Estimate(
        "effect", "mean direction", (), direction, n, interval, neutral=against, test=test, effect_size=size
    )


def _between(design: Design, angles: np.ndarray) -> list[Estimate]:
    model, n, estimates = model_matrix(design), len(angles), []
    vectors = np.c_[np.cos(angles), np.sin(angles)]
    for term in model.terms:
        test, pillai = _manova(vectors, model.values, model.without(term))
        role: Role = "interaction" if len(term) > 1 else "effect"
        estimates.append(Estimate(role, "Pillai's trace", term, pillai, n, test=test))
    factor = design.factors[0]
    if len(design.factors) > 1 or design.covariates or not factor.levels:
        return estimates
    groups = {level: angles[design.frame[factor.name].to_numpy() == level] for level in factor.levels}
    test = _watson_williams(list(groups.values())) or test
    if len(groups) == 2:
        return [_difference(groups, factor, test)]
    pairs = []
    for pair in pairs_of(factor):
        kept, two = design.frame[factor.name].isin(pair), replace(factor, levels=list(pair))
        own = _between(replace(design, frame=design.frame[kept], factors=[two]), angles[kept.to_numpy()])
        pairs.append(replace(own[0], role="contrast"))
    return [Estimate("effect", "F", (factor.name,), test.statistic, n, test=test), *with_holm(pairs)]


def _difference(groups: dict[str, np.ndarray], factor: Factor, test: Test) -> Estimate:
    first, second = groups.values()
    gap, n = float(np.angle(_resultant(first) * _resultant(second).conjugate())), len(first) + len(second)
    interval = _interval(gap, _variance_of_direction(first) + _variance_of_direction(second), n - 2)
    return Estimate("effect", "difference", (factor.name,), gap, n, interval, tuple(groups), test=test)


def _watson_williams(groups: list[np.ndarray]) -> Test | None:
    """Return the test, or None where the groups are not concentrated alike, as it assumes."""
    n, count = sum(map(len, groups)), len(groups)
    within = sum(len(each) * abs(_resultant(each)) for each in groups)
    if not _CONCENTRATED < within / n < 1 - 1e-12 or min(map(len, groups)) < 2:
        return None
    spreads = [np.abs(np.angle(np.exp(1j * each) / _resultant(each))) for each in groups]
    if min(map(len, groups)) > 2 and stats.f_oneway(*spreads).pvalue < 0.05:
        return None
    length = within / n
    # Fisher's approximation of the von Mises concentration.
    kappa = (
        -0.4 + 1.39 * length + 0.43 / (1 - length)
        if length < 0.85
        else 1 / (length**3 - 4 * length**2 + 3 * length)
    )
    between = within - n * abs(_resultant(np.concatenate(groups)))
    f = (1 + 3 / (8 * kappa)) * (n - count) * between / ((count - 1) * (n - within))
    return Test(
        "Watson–Williams test",
        "F",
        f,
        (count - 1, n - count),
        float(stats.f.sf(f, count - 1, n - count)),
        steps=(_WATSON_WILLIAMS,),
    )


def _manova(vectors: np.ndarray, full: np.ndarray, reduced: np.ndarray) -> tuple[Test, float]:
    """Return the F test of Pillai's trace for the columns that `reduced` lacks, and that trace."""

    def scatter(columns: np.ndarray) -> np.ndarray:
        matrix = np.c_[np.ones(len(vectors)), columns]
        left = vectors - matrix @ np.linalg.lstsq(matrix, vectors)[0]
        return np.asarray(left.T @ left)

    total, count = scatter(reduced), full.shape[1] - reduced.shape[1]
    pillai, s = float(np.trace((total - scatter(full)) @ np.linalg.pinv(total))), min(2, count)
    df = 2 * count, s * (len(vectors) - full.shape[1] - 3 + s)
    f = pillai / max(s - pillai, 1e-12) * df[1] / df[0]
    return Test("MANOVA of sine and cosine", "F", f, df, float(stats.f.sf(f, *df)), steps=(_MANOVA,)), pillai


def _paired(means: pd.DataFrame, factor: Factor) -> Estimate:
    wide = means.pivot(columns=factor.name, values="angle")[factor.levels].dropna()
    n, (first, second) = len(wide), wide.to_numpy().T
    if n < 4:
        raise InputError(
            f"Comparing paired angles needs at least 4 pairs, and there are {counted(n, 'pair')}."
        )
    # Each unit's turn is set against its mirror image, so that a preferred direction of its own costs nothing.
    turns = first - second
    mean = _resultant(turns)
    gap = float(np.angle(mean))
    interval = _interval(gap, _variance_of_direction(turns), n - 1)
    if interval and mean.real > 0:
        t = stats.ttest_1samp(np.sin(turns), 0) if np.ptp(np.sin(turns)) > 1e-9 else None
        test = (
            Test(
                "paired test of a mean direction",
                "t",
                float(t.statistic),
                (n - 1,),
                float(t.pvalue),
                steps=(_TURNS,),
            )
            if t
            else None
        )
    else:
        moves = np.c_[np.cos(first) - np.cos(second), np.sin(first) - np.sin(second)]
        f = float(n * moves.mean(axis=0) @ np.linalg.pinv(np.cov(moves.T)) @ moves.mean(axis=0))
        f *= (n - 2) / (2 * (n - 1))
        test = Test(
            "Hotelling's paired test", "F", f, (2, n - 2), float(stats.f.sf(f, 2, n - 2)), steps=(_HOTELLING,)
        )
    return Estimate("effect", "difference", (factor.name,), gap, n, interval, tuple(factor.levels), test=test)
