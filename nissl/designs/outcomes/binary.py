"""A yes or no for each unit, or for each unit in each condition."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.families import with_holm
from nissl.designs.contrasts import pairs_of
from nissl.designs.effect_sizes import chi_squared_share, cohens_h, of_discordant_pairs, of_size
from nissl.designs.result import EffectSize, Estimate, Test, step
from nissl.stats.intervals import share_interval
from nissl.stats.resampling.nulls import bounded, generator, seed_of
from nissl.study.design import Factor

_TABLES = 9999
_WILSON = step("The share was given with Wilson's interval.", "wilson1927")
_BINOMIAL = step("It was compared with the stated value by the exact binomial test.")
_FISHER = step(
    "Two shares were compared by Fisher's exact test, and their difference was given with Newcombe's interval.",
    "newcombe1998",
)
_ODDS = step("The odds ratio was the conditional maximum-likelihood estimate, with its exact interval.")
_PEARSON = step("The groups' shares were compared by Pearson's χ² test, with no continuity correction.")
_COCHRAN = step("The conditions were compared by Cochran's Q test, in the units that had them all.")
_MCNEMAR = step(
    "Two paired shares were compared by McNemar's exact test, and their difference was given with Bonett and "
    "Price's interval.",
    "bonett2012",
)


def one_share(values: pd.Series, against: float | None) -> Estimate:
    """Return the share of yes, with an exact binomial test if there is a value to test it against."""
    yes, n = int(values.sum()), len(values)
    estimate = Estimate("summary", "share", (), yes / n, n, share_interval(yes / n, n), steps=(_WILSON,))
    if against is None:
        return estimate
    p, *extremes = (float(stats.binomtest(each, n, against).pvalue) for each in (yes, 0, n))
    test = Test("exact binomial test", "", yes, (), p, min(extremes), (_BINOMIAL,))
    size = cohens_h((yes / n, against), (n,))
    return replace(estimate, role="effect", neutral=against, test=test, effect_size=size)


def independent_shares(values: pd.Series, labels: pd.Series, factor: Factor) -> list[Estimate]:
    """Compare groups by Fisher's test. More than two get an omnibus test first."""
    counts = values.groupby(labels).agg(["sum", "size"]).loc[factor.levels].astype(int)
    table = np.c_[counts["sum"], counts["size"] - counts["sum"]]
    pairs = [
        _fisher(table[[factor.levels.index(each) for each in pair]], factor.name, pair)
        for pair in pairs_of(factor)
    ]
    if len(pairs) == 1:
        return pairs
    chi = stats.chi2_contingency(table, correction=False)
    test = Test(
        "chi-squared test", "χ²", float(chi.statistic), (chi.dof,), float(chi.pvalue), steps=(_PEARSON,)
    )
    if chi.expected_freq.min() < 5:
        sampling = stats.MonteCarloMethod(n_resamples=_TABLES, rng=generator(6))
        p = bounded(stats.fisher_exact(table, method=sampling).pvalue, _TABLES)
        how = step(
            "As an expected count was below 5, the groups' shares were compared by Fisher's test, with p from "
            f"{_TABLES:,} random tables of the same margins (seed {seed_of()})."
        )
        test = Test("Fisher's test", "", test.statistic, (), p, steps=(how,))
    squared = chi_squared_share("Cramér's V", test.statistic, int(chi.dof), len(values), "√(χ² / n)")
    low, high = map(math.sqrt, squared.interval or ())
    size = replace(squared, value=math.sqrt(squared.value), interval=(low, high))
    return [of_size(size, "effect", (factor.name,), len(values), test), *_contrasts(pairs)]


def _fisher(table: np.ndarray, name: str, levels: tuple[str, str]) -> Estimate:
    sizes = table.sum(axis=1)
    first, second = table[:, 0] / sizes
    (low1, high1), (low2, high2) = share_interval(first, sizes[0]), share_interval(second, sizes[1])
    gap = float(first - second)
    # Newcombe's interval.
    interval = gap - math.hypot(first - low1, high2 - second), gap + math.hypot(high1 - first, second - low2)
    p, least = (float(stats.fisher_exact(each).pvalue) for each in (table, np.diag(sizes)))
    size = cohens_h((first, second), tuple(sizes))
    if table.all():
        odds = stats.contingency.odds_ratio(table)
        low, high = odds.confidence_interval()
        size = EffectSize("odds ratio", float(odds.statistic), (float(low), float(high)), (_ODDS,))
    test = Test("Fisher's exact test", "", gap, (), p, least, (_FISHER,))
    return Estimate(
        "effect", "difference", (name,), gap, int(sizes.sum()), interval, levels, test=test, effect_size=size
    )


def paired_shares(wide: pd.DataFrame, factor: Factor) -> list[Estimate]:
    """Compare conditions, the columns of `wide`, by McNemar's exact test. More than two get Cochran's Q first."""
    pairs = [_mcnemar(wide[list(pair)].dropna(), factor.name) for pair in pairs_of(factor)]
    if len(pairs) == 1:
        return pairs
    whole = wide.dropna().to_numpy()
    # On yes or no, Friedman's test with its correction for ties is Cochran's Q.
    q, p = stats.friedmanchisquare(*whole.T) if np.ptp(whole, axis=1).any() else (0, 1)
    n, degrees = len(whole), whole.shape[1] - 1
    test = Test("Cochran's Q test", "Q", float(q), (degrees,), float(p), steps=(_COCHRAN,))
    size = chi_squared_share("η²", float(q), degrees, n * degrees, "Q / (n(k − 1))") if n else None
    return [
        Estimate("effect", "Q", (factor.name,), float(q), n, test=test, effect_size=size),
        *_contrasts(pairs),
    ]


def _mcnemar(pair: pd.DataFrame, name: str) -> Estimate:
    change, n = pair.iloc[:, 0] - pair.iloc[:, 1], len(pair)
    more, fewer = int((change > 0).sum()), int((change < 0).sum())
    p = float(stats.binomtest(more, more + fewer).pvalue) if more + fewer else 1.0
    # Bonett and Price's interval.
    up, down = (more + 1) / (n + 2), (fewer + 1) / (n + 2)
    half = stats.norm.ppf(0.975) * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    gap = (more - fewer) / n
    interval = max(-1.0, min(gap, up - down - half)), min(1.0, max(gap, up - down + half))
    size = of_discordant_pairs(more, fewer) if more + fewer else None
    test = Test("McNemar's exact test", "", more, (), p, min(1.0, 2 * 0.5**n), (_MCNEMAR,))
    return Estimate(
        "effect", "difference", (name,), gap, n, interval, tuple(pair), test=test, effect_size=size
    )


def _contrasts(pairs: list[Estimate]) -> list[Estimate]:
    return with_holm([replace(each, role="contrast") for each in pairs])
