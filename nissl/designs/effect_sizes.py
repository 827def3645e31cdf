"""Standardised effect sizes with their 95% intervals. Most invert the noncentral distribution of their test."""

from dataclasses import replace

import numpy as np
from scipy import optimize, special, stats

from nissl.designs.amounts.hypotheses import SPHERICITY
from nissl.designs.result import EffectSize, Estimate, Interval, Role, Test, step
from nissl.stats.intervals import share_interval

_TAILS = np.array([0.975, 0.025])
_Z = 1.959963984540054
# Beyond these, SciPy's inverses of the noncentral distributions are slow or fail.
_MOST_T, _MOST_NONCENTRAL = 500, 2000
_NONCENTRAL_T = step(
    "Standardised differences had no correction for small samples, and their intervals came from the noncentral t "
    "distribution at the test's degrees of freedom.",
    "steiger2004",
)
_NONCENTRAL_F = step(
    "The interval of a share of variance had the limits λ / (λ + df₁ + df₂ + 1), for the noncentralities λ that put "
    "its F at the 97.5th and 2.5th percentiles. It is two-sided, and so starts at 0 wherever the test has p > 0.025.",
    "steiger2004",
)
_CORRECTED = step("For repeated measures, that pooled F had Greenhouse–Geisser degrees of freedom.")
_SMALL_F = step(
    "Where that F was below the 25th percentile of its null distribution, the upper limit was computed at that "
    "percentile, since the interval would otherwise shrink towards no width."
)


def cohens_d(name: str, value: float, error: float, degrees: float, spread: float, what: str) -> EffectSize:
    """Return a difference in units of `spread`, given its standard error. `what` says what that spread is."""
    t = value / error
    if abs(t) > _MOST_T:
        low, high = sorted(t * np.sqrt(special.chdtri(degrees, _TAILS) / degrees))
    else:
        low, high = special.nctdtrinc(degrees, _TAILS, t)
    how = step(f"Cohen's {name} was the difference divided by {what}.", "cohen1988")
    interval = float(low * error / spread), float(high * error / spread)
    return EffectSize(name, value / spread, interval, (how, _NONCENTRAL_T))


def variance_share(test: Test, pooled: Test | None = None, name: str = "partial η²") -> EffectSize:
    """Return the share of variance behind an F or a t. Beside Welch's test, it comes from the `pooled` one."""
    source = pooled or test
    *first, below = source.degrees_of_freedom
    above, f = (first[0], source.statistic) if first else (1.0, source.statistic**2)
    f = max(f, 0.0)
    low, high = (_noncentral_f(above, below, f, tail) for tail in _TAILS)
    # A very small F is no reason for more certainty than a typical one gives.
    if is_small := f < (typical := float(special.fdtri(above, below, 0.25))):
        high = _noncentral_f(above, below, typical, 0.025)
    # The pooled error must not rule out zero where Welch's test does not.
    low = 0.0 if test.p > 0.025 else low
    formula = f"{name[0].upper()}{name[1:]} was F·df₁ / (F·df₁ + df₂)."
    if pooled:
        formula = (
            f"Beside a Welch test, {name} was SS(effect) / (SS(effect) + SS(error)), from type III sums of squares "
            "with a pooled error. Its interval came from that pooled F, not from the statistic that is reported."
        )
    interval = low / (low + above + below + 1), high / (high + above + below + 1)
    is_corrected = pooled and SPHERICITY in pooled.steps
    steps = (
        step(formula),
        *([_CORRECTED] if is_corrected else []),
        _NONCENTRAL_F,
        *([_SMALL_F] if is_small else []),
    )
    return EffectSize(name, f * above / (f * above + below), interval, steps)


def _noncentral_f(above: float, below: float, f: float, tail: float) -> float:
    """Return the noncentrality under which the share `tail` of all F lie below this one."""
    if special.fdtr(above, below, f) <= tail:
        return 0.0
    if (found := f * above) <= _MOST_NONCENTRAL:
        return float(special.ncfdtrinc(above, below, tail, f))
    for _ in range(5):
        # Patnaik's approximation, by a central F.
        found = above * (f / special.fdtri((above + found) ** 2 / (above + 2 * found), below, tail) - 1)
        found = max(float(found), 0.0)
    return found


def chi_squared_share(name: str, chi: float, degrees: int, most: float, what: str) -> EffectSize:
    """Return a χ² as a share of the `most` that it could have been. `what` defines the effect size."""

    def noncentrality(statistic: float, tail: float) -> float:
        is_above = special.chdtr(degrees, statistic) > tail
        return float(special.chndtrinc(statistic, degrees, tail)) if is_above else 0.0

    typical = float(special.chdtri(degrees, 0.75))
    low, high = noncentrality(chi, 0.975), noncentrality(max(chi, typical), 0.025)
    text = f"{name} was {what}, with an approximate interval from the noncentral χ² distribution."
    if chi < typical:
        text += " As χ² was below the 25th percentile of its null distribution, the upper limit was computed there."
    how = step(text)
    return EffectSize(name, chi / most, (min(low / most, 1.0), min(max(high, chi) / most, 1.0)), (how,))


def rank_biserial(u: float, first: int, second: int) -> EffectSize:
    """Return the rank-biserial correlation of two groups of these sizes, from Mann and Whitney's U."""
    share, extra = u / (first * second), (first + second) / 2 - 1

    def excess(true: float) -> float:
        spread = 1 + extra * ((1 - true) / (2 - true) + true / (1 + true))
        return (true - share) ** 2 - _Z**2 * true * (1 - true) * spread / (first * second)

    inside = min(max(share, 1e-9), 1 - 1e-9)
    low, high = (end if end == share else optimize.brentq(excess, end, inside) for end in (0.0, 1.0))
    how = step(
        "The rank-biserial r of two groups was 2U / (n₁n₂) − 1, with Newcombe's score interval.",
        "newcombe2006",
    )
    return EffectSize("rank-biserial r", 2 * share - 1, (2 * low - 1, 2 * high - 1), (how,))


def matched_rank_biserial(v: float, n: int) -> EffectSize:
    """Return the rank-biserial correlation of `n` changes, from Wilcoxon's sum of the positive ones' ranks."""
    share = v / (n * (n + 1) / 2)
    low, high = share_interval(share, 1.5 * n * (n + 1) / (2 * n + 1))
    how = step(
        "The matched rank-biserial r was the share of the rank sum that was positive minus the share that was "
        "negative, with Wilson's interval at the sample size that gives the test's own variance."
    )
    return EffectSize("rank-biserial r", 2 * share - 1, (2 * low - 1, 2 * high - 1), (how,))


def cohens_h(shares: tuple[float, float], sizes: tuple[int, ...]) -> EffectSize:
    """Return the first share minus the second on the arcsine scale. A share without a size is a stated value."""
    bounds = [share_interval(*each) for each in zip(shares, sizes, strict=False)]
    bounds += [(each, each) for each in shares[len(sizes) :]]
    first, second = 2 * np.arcsin(np.sqrt(np.c_[shares, bounds]))
    value = float(first[0] - second[0])
    below = float(np.hypot(first[0] - first[1], second[2] - second[0]))
    above = float(np.hypot(first[2] - first[0], second[0] - second[1]))
    how = step(
        "Cohen's h was the difference in 2·arcsin √p. Its interval combined each share's Wilson interval on that "
        "scale, by squaring and adding.",
        "cohen1988",
    )
    return EffectSize("h", value, (value - below, value + above), (how,))


def of_discordant_pairs(more: int, fewer: int) -> EffectSize:
    """Return the odds ratio of pairs that changed one way or the other, or Cohen's g if all changed one way."""
    low, high = map(float, stats.binomtest(more, more + fewer).proportion_ci())
    if more and fewer:
        how = step(
            "The odds ratio was the ratio of the two kinds of discordant pairs, with its exact interval."
        )
        return EffectSize("odds ratio", more / fewer, (low / (1 - low), high / (1 - high)), (how,))
    how = step(
        "Cohen's g was the share of discordant pairs that went one way, minus 0.5, with its exact interval.",
        "cohen1988",
    )
    return EffectSize("g", more / (more + fewer) - 0.5, (low - 0.5, high - 0.5), (how,))


def of_size(size: EffectSize, role: Role, terms: tuple[str, ...], n: int, test: Test | None) -> Estimate:
    """Return the estimate of an omnibus test, whose value is its effect size."""
    test = test and replace(test, steps=(*test.steps, *size.steps))
    return Estimate(role, size.name, terms, size.value, n, size.interval, test=test)


def scaled(interval: Interval | None, by: float) -> Interval | None:
    return interval and (interval[0] * by, interval[1] * by)
