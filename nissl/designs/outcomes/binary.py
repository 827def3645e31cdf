"""A yes or no for each unit, or for each unit in each condition."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from nissl.designs.amounts.families import with_holm
from nissl.designs.result import EffectSize, Estimate, Test
from nissl.stats.intervals import share_interval
from nissl.stats.resampling.nulls import generator
from nissl.study.design import Factor


def one_share(values: pd.Series, against: float | None) -> Estimate:
    """Return the share of yes, with an exact binomial test if there is a value to test it against."""
    yes, n = int(values.sum()), len(values)
    estimate = Estimate("summary", "share", (), yes / n, n, share_interval(yes / n, n))
    if against is None:
        return estimate
    p, *extremes = (float(stats.binomtest(each, n, against).pvalue) for each in (yes, 0, n))
    test = Test("exact binomial test", "", yes, (), p, min(extremes))
    return replace(estimate, role="effect", neutral=against, test=test)


def independent_shares(values: pd.Series, labels: pd.Series, factor: Factor) -> list[Estimate]:
    """Compare groups by Fisher's test. More than two get an omnibus test first."""
    counts = values.groupby(labels).agg(["sum", "size"]).loc[factor.levels].astype(int)
    table = np.c_[counts["sum"], counts["size"] - counts["sum"]]
    pairs = [
        _fisher(table[[a, b]], factor.name, (factor.levels[a], factor.levels[b]))
        for a, b in combinations(range(len(table)), 2)
    ]
    if len(pairs) == 1:
        return pairs
    chi = stats.chi2_contingency(table, correction=False)
    test = Test("chi-squared test", "χ²", float(chi.statistic), (chi.dof,), float(chi.pvalue))
    if chi.expected_freq.min() < 5:
        sampling = stats.MonteCarloMethod(n_resamples=9999, rng=generator(6))
        test = Test(
            "Fisher's test", "", test.statistic, (), float(stats.fisher_exact(table, method=sampling).pvalue)
        )
    cramer = math.sqrt(chi.statistic / len(values))
    return [
        Estimate("effect", "Cramér's V", (factor.name,), cramer, len(values), test=test),
        *_contrasts(pairs),
    ]


def _fisher(table: np.ndarray, name: str, levels: tuple[str, str]) -> Estimate:
    sizes = table.sum(axis=1)
    first, second = table[:, 0] / sizes
    (low1, high1), (low2, high2) = share_interval(first, sizes[0]), share_interval(second, sizes[1])
    gap = float(first - second)
    # Newcombe's interval.
    interval = gap - math.hypot(first - low1, high2 - second), gap + math.hypot(high1 - first, second - low2)
    p, least = (float(stats.fisher_exact(each).pvalue) for each in (table, np.diag(sizes)))
    size = None
    if table.all():
        odds = stats.contingency.odds_ratio(table)
        low, high = odds.confidence_interval()
        size = EffectSize("odds ratio", float(odds.statistic), (float(low), float(high)))
    test = Test("Fisher's exact test", "", gap, (), p, least)
    return Estimate(
        "effect", "difference", (name,), gap, int(sizes.sum()), interval, levels, test=test, effect_size=size
    )


def paired_shares(wide: pd.DataFrame, factor: Factor) -> list[Estimate]:
    """Compare conditions, the columns of `wide`, by McNemar's exact test. More than two get Cochran's Q first."""
    pairs = [_mcnemar(wide[list(pair)].dropna(), factor.name) for pair in combinations(factor.levels, 2)]
    if len(pairs) == 1:
        return pairs
    whole = wide.dropna().to_numpy()
    # On yes or no, Friedman's test with its correction for ties is Cochran's Q.
    q, p = stats.friedmanchisquare(*whole.T) if np.ptp(whole, axis=1).any() else (0, 1)
    test = Test("Cochran's Q test", "Q", float(q), (whole.shape[1] - 1,), float(p))
    return [Estimate("effect", "Q", (factor.name,), float(q), len(whole), test=test), *_contrasts(pairs)]


def _mcnemar(pair: pd.DataFrame, name: str) -> Estimate:
    change, n = pair.iloc[:, 0] - pair.iloc[:, 1], len(pair)
    more, fewer = int((change > 0).sum()), int((change < 0).sum())
    p = float(stats.binomtest(more, more + fewer).pvalue) if more + fewer else 1.0
    # Bonett and Price's interval.
    up, down = (more + 1) / (n + 2), (fewer + 1) / (n + 2)
    half = stats.norm.ppf(0.975) * math.sqrt((up + down - (up - down) ** 2) / (n + 2))
    gap = (more - fewer) / n
    interval = max(-1.0, min(gap, up - down - half)), min(1.0, max(gap, up - down + half))
    size = EffectSize("odds ratio", more / fewer) if more and fewer else None
    test = Test("McNemar's exact test", "", more, (), p, min(1.0, 2 * 0.5**n))
    return Estimate(
        "effect", "difference", (name,), gap, n, interval, tuple(pair), test=test, effect_size=size
    )


def _contrasts(pairs: list[Estimate]) -> list[Estimate]:
    return with_holm([replace(each, role="contrast") for each in pairs])
