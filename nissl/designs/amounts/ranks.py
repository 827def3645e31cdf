"""Rank tests, on one value for each unit and level."""

from math import comb

import numpy as np
import pandas as pd
from scipy import stats

from nissl.arrays import Floats
from nissl.designs.amounts.families import with_holm
from nissl.designs.amounts.means import UNIT
from nissl.designs.contrasts import pairs_of
from nissl.designs.effect_sizes import chi_squared_share, matched_rank_biserial, of_size, rank_biserial
from nissl.designs.result import EffectSize, Estimate, Interval, Test, step
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.phrases import p_value
from nissl.study.design import Design, Factor

# The Hodges–Lehmann estimate looks at every pair of values, so larger samples are thinned to their quantiles.
_MOST_VALUES = 2000
_FAR_FROM_NORMAL = 0.01
HODGES_LEHMANN = step(
    "Each shift was the Hodges–Lehmann estimate, with an interval from the normal approximation of its ranks.",
    "hodges1963",
)
_FRIEDMAN = step(
    "The levels were compared by Friedman's test, corrected for ties, in the units that had them all.",
    "friedman1937",
)
_KRUSKAL = step("The groups were compared by the Kruskal–Wallis test, corrected for ties.", "kruskal1952")


def rank_estimates(
    design: Design, outcome: str, means: pd.DataFrame, against: float | None
) -> list[Estimate]:
    """Return Wilcoxon's or Mann and Whitney's test; or Friedman's or Kruskal and Wallis's, then corrected pairs."""
    if not _has_rank_test(design, against):
        raise InputError(
            "A rank test takes one factor of groups, or a value to test against, and no covariates."
        )
    if against is not None:
        value, interval, test, size = _signed_ranks(means[outcome].to_numpy() - against)
        interval = interval and (interval[0] + against, interval[1] + against)
        return [
            Estimate(
                "effect",
                "median",
                (),
                value + against,
                len(means),
                interval,
                neutral=against,
                test=test,
                effect_size=size,
            )
        ]
    (factor,) = design.factors
    table = means.pivot(index=UNIT, columns=factor.name, values=outcome)[factor.levels]
    pairs = [_pair(factor, table, pair) for pair in pairs_of(factor)]
    return pairs if len(pairs) == 1 else [_omnibus(factor, table), *with_holm(pairs)]


def shape_caveats(
    design: Design, outcome: str, means: pd.DataFrame, first: Estimate, against: float | None
) -> list[str]:
    """Return a caveat if the values are far from normal and a rank test comes to the other conclusion."""
    if first.p is None or not _has_rank_test(design, against) or not 6 <= len(means) <= _MOST_VALUES:
        return []
    residuals = means[outcome]
    for factor in design.factors:
        for key in [factor.name, UNIT] if factor.is_within else [factor.name]:
            residuals = residuals - residuals.groupby(means[key]).transform("mean")
        if factor.is_within and len(factor.levels) == 2:
            residuals = residuals[means[factor.name] == factor.levels[0]]
    if residuals.nunique() < 3 or stats.shapiro(residuals).pvalue >= _FAR_FROM_NORMAL:
        return []
    try:
        test = rank_estimates(design, outcome, means, against)[0].test
    except InputError:
        return []
    if test is None or test.least_p >= ALPHA or (test.p < ALPHA) == (first.p < ALPHA):
        return []
    return [
        f"The values of {outcome} are skewed or have outliers, and the {test.method} disagrees ({p_value(test.p)})."
    ]


def _has_rank_test(design: Design, against: float | None) -> bool:
    is_simple = not design.covariates and all(each.levels for each in design.factors)
    return is_simple and len(design.factors) == (1 if against is None else 0)


def _pair(factor: Factor, table: pd.DataFrame, pair: tuple[str, str]) -> Estimate:
    first, second = (table[level].dropna() for level in pair)
    if factor.is_within:
        changes = (first - second).dropna().to_numpy()
        if not len(changes):
            raise InputError(
                f"A rank test needs pairs, and nothing was measured in both {pair[0]} and {pair[1]}."
            )
        n, (value, interval, test, size) = len(changes), _signed_ranks(changes)
    else:
        n = len(first) + len(second)
        value, interval, test, size = _rank_sum(first.to_numpy(), second.to_numpy())
    return Estimate(
        "contrast", "difference", (factor.name,), value, n, interval, pair, test=test, effect_size=size
    )


def _rank_sum(first: Floats, second: Floats) -> tuple[float, Interval | None, Test, EffectSize]:
    n, pairs = len(first) + len(second), len(first) * len(second)
    has_ties = len(np.unique(np.r_[first, second])) < n
    method: str | stats.PermutationMethod = (
        "asymptotic" if has_ties or max(len(first), len(second)) >= 50 else "exact"
    )
    arrangements = comb(n, len(first)) if n < 60 else np.inf
    if has_ties and arrangements <= 2000:
        method = stats.PermutationMethod()
    found = stats.mannwhitneyu(first, second, method=method)
    p = float(np.nan_to_num(found.pvalue, nan=1))
    source = (
        "normal approximation, with corrections for ties and continuity"
        if method == "asymptotic"
        else "exact distribution"
    )
    how = step(f"Two groups were compared by the Mann–Whitney test, with p from the {source}.", "mann1947")
    u = float(found.statistic)
    test = Test("Mann–Whitney test", "U", u, (), p, min(p, 2 / arrangements), (how, HODGES_LEHMANN))
    shifts = np.subtract.outer(_thinned(first), _thinned(second)).ravel()
    size = rank_biserial(u, len(first), len(second))
    return *_shift(shifts, np.sqrt((n + 1) / (12 * pairs))), test, size


def _signed_ranks(changes: Floats) -> tuple[float, Interval | None, Test, EffectSize | None]:
    # Rounding lets changes that are equal on paper tie.
    changes = np.round(changes, 12 - int(np.log10(np.abs(changes).max() or 1)))
    moved, n, thinned = changes[changes != 0], len(changes), _thinned(changes)
    ranks = stats.rankdata(np.abs(moved))
    above, p = float(ranks[moved > 0].sum()), float(stats.wilcoxon(moved).pvalue) if len(moved) else 1.0
    # SciPy's own choice.
    is_exact = len(moved) <= (50 if len(set(ranks)) == len(ranks) else 13)
    source = (
        "exact distribution"
        if is_exact
        else "normal approximation, corrected for ties but not for continuity"
    )
    how = step(
        f"Differences were tested by the Wilcoxon signed-rank test, without zeros and with p from the {source}.",
        "wilcoxon1945",
    )
    least = min(p, 2.0 ** (1 - len(moved)))
    test = Test("Wilcoxon signed-rank test", "V", above, (), p, least, (how, HODGES_LEHMANN))
    averages = np.add.outer(thinned, thinned)[np.triu_indices(len(thinned))] / 2
    size = matched_rank_biserial(above, len(moved)) if len(moved) else None
    return *_shift(averages, np.sqrt((2 * n + 1) / (6 * n * (n + 1)))), test, size


def _thinned(values: Floats) -> Floats:
    return values if len(values) <= _MOST_VALUES else np.quantile(values, np.linspace(0, 1, _MOST_VALUES))


def _shift(shifts: Floats, error: float) -> tuple[float, Interval | None]:
    """Return the Hodges–Lehmann estimate and interval. `error` is that of the share of shifts above the truth."""
    ordered, beyond = np.sort(shifts), int(len(shifts) * (0.5 - 1.96 * error) + 0.5)
    return float(np.median(ordered)), (
        float(ordered[beyond - 1]),
        float(ordered[-beyond]),
    ) if beyond > 0 else None


def _omnibus(factor: Factor, table: pd.DataFrame) -> Estimate:
    rows, degrees = table.dropna() if factor.is_within else table, len(factor.levels) - 1
    if len(rows) < 2 or rows.stack().nunique() < 2:
        raise InputError(
            "A rank test needs values that differ, and of repeated measures, units that have them all."
        )
    samples = [rows[level].dropna() for level in factor.levels]
    if factor.is_within:
        found = stats.friedmanchisquare(*samples)
        names = ("Friedman test", "χ²", "Kendall's W", "χ² / (n(k − 1))")
        most = len(rows) * degrees
        least = 0.0
    else:
        found, names, most = (
            stats.kruskal(*samples),
            ("Kruskal–Wallis test", "H", "ε²", "H / (n − 1)"),
            len(rows) - 1,
        )
        apart = np.split(np.arange(len(rows)), np.cumsum([len(each) for each in samples])[:-1])
        least = float(min(found.pvalue, stats.kruskal(*apart).pvalue))
    how = _FRIEDMAN if factor.is_within else _KRUSKAL
    test = Test(names[0], names[1], float(found.statistic), (degrees,), float(found.pvalue), least, (how,))
    size = chi_squared_share(names[2], test.statistic, degrees, most, names[3])
    return of_size(size, "effect", (factor.name,), len(rows), test)
