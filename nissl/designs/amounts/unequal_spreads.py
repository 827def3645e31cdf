"""Noticing that groups differ in spread, and the tests that allow for it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from nissl.arrays import Floats
from nissl.designs.amounts.hypotheses import Tested, f_test, t_test
from nissl.designs.result import step
from nissl.findings import ALPHA

NOTE = "The groups may differ in spread, so the tests are Welch's, which allow for that."
_MOST_UNDERSTATED, _CLEARLY, _FEWEST_DEGREES = 1.1, 0.01, 0.5
CHOSEN = step(
    "The groups' spreads could not be taken as equal, going by the Brown–Forsythe test or by the smaller groups "
    "varying more, so their errors were not pooled.",
    "brown1974",
)
_WELCHS_T = step(
    "Effects with one degree of freedom were tested by Welch's t test, in which each group has its own variance "
    "and the degrees of freedom are Satterthwaite's.",
    "welch1947",
)
_WELCHS_F = step(
    "Between effects with several degrees of freedom were tested by Welch's ANOVA of the unweighted cell means.",
    "welch1951",
)
_BOXS_F = step(
    "Effects with several degrees of freedom on repeated measures were tested by the ANOVA-type statistic, with "
    "each group's own covariance and Box's approximation of the degrees of freedom, which needs no sphericity. "
    "Its numerator was the effect's type III sum of squares, and its denominator the value expected of that under "
    "the null hypothesis, going by those covariances. So the hypothesis was about unweighted cell means, but the "
    "statistic weighted the groups by their sizes, unlike the form in which all have equal weight.",
    "box1954",
)


def has_unequal_spreads(groups: NDArray[np.bool_], levels: Floats, scatters: Floats | None = None) -> bool:
    """Return whether the units' residual `levels`, or their `scatters` around those, differ between groups.

    That takes Brown and Forsythe's test. But where the smaller groups vary more, pooling understates the error
    long before that test can pass, so then the understatement is enough.
    """
    sizes = groups.sum(axis=1)
    if len(sizes) < 2 or sizes.min() < 3:
        return False
    deviations = [[np.abs(levels[each] - np.median(levels[each])) for each in groups]]
    variances = [[levels[each].var(ddof=1) for each in groups]]
    if scatters is not None:
        deviations.append([scatters[each] for each in groups])
        variances.append([np.mean(scatters[each] ** 2) for each in groups])
    own, pooled = (np.average(variances, axis=1, weights=each) for each in (1 / sizes, sizes))
    if (own > _MOST_UNDERSTATED * pooled).any():
        return True
    # With two groups of one size, the pooled t is Welch's already.
    level = _CLEARLY if len(sizes) == 2 and sizes[0] == sizes[1] else ALPHA
    return any(_differ(each, level) for each in deviations)


def _differ(samples: Sequence[Floats], level: float) -> bool:
    within = sum(each.var() * len(each) for each in samples)
    pooled = np.concatenate(samples)
    above, below = len(samples) - 1, len(pooled) - len(samples)
    between = pooled.var() * len(pooled) - within
    return bool(between / above > stats.f.isf(level, above, below) * within / below)


def welch_test(
    effect: Floats,
    influence: Floats,
    groups: NDArray[np.bool_],
    degrees: Floats,
    spread: float,
    is_repeated: bool,
) -> Tested | None:
    """Return Welch's t or F, from each unit's `influence` on the effect's rows. None if the groups cannot give it.

    `degrees` are each group's residual degrees of freedom.
    Contrasts of repeated measures, which must be orthonormal, get Box's approximation. Welch's own would be liberal.
    """
    count = len(effect)
    parts = np.array([influence[each].T @ influence[each] for each in groups])
    covariance = parts.sum(axis=0)
    if degrees.min() < _FEWEST_DEGREES or np.linalg.matrix_rank(covariance) < (1 if is_repeated else count):
        return None
    if count == 1 or is_repeated:
        total = float(np.trace(covariance))
        below = total**2 / np.sum(np.sum(parts**2, axis=(1, 2)) / degrees)
        if count == 1:
            value, error = float(effect[0]), float(np.sqrt(total))
            return Tested(t_test("Welch's t test", value, error, below, _WELCHS_T), value, error, spread)
        above = total**2 / np.sum(covariance**2)
        return Tested(
            f_test(
                "Welch-type ANOVA, corrected for sphericity",
                float(effect @ effect) / total,
                above,
                below,
                _BOXS_F,
            )
        )
    ratios = np.linalg.solve(covariance, parts)
    traces = np.einsum("gij,gji->g", ratios, ratios) + np.einsum("gii->g", ratios) ** 2
    a = float(np.sum(traces / degrees) / 2)
    f = float(effect @ np.linalg.solve(covariance, effect)) / (count + 2 * a - 6 * a / (count + 2))
    return Tested(f_test("Welch's ANOVA", f, count, count * (count + 2) / (3 * a), _WELCHS_F))
