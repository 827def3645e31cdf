"""Each interval of an effect size holds the true one in about 95% of seeded simulations."""

import numpy as np
import pytest
from scipy import stats

from nissl.designs import effect_sizes
from nissl.designs.result import Test

_DRAWS = 1000


def _cohens_d(random, shift):
    a, b = random.normal(shift, 1, (_DRAWS, 8)), random.normal(0, 1, (_DRAWS, 14))
    test, gaps = stats.ttest_ind(a, b, axis=1, equal_var=False), a.mean(axis=1) - b.mean(axis=1)
    spreads = np.sqrt((7 * a.var(axis=1, ddof=1) + 13 * b.var(axis=1, ddof=1)) / 20)
    rows = zip(gaps, gaps / test.statistic, test.df, spreads, strict=True)
    return shift, [effect_sizes.cohens_d("d", *row, "") for row in rows]


def _variance_share(random, shift):
    means = np.array([0, 0, shift])
    test = stats.f_oneway(*(random.normal(each, 1, (_DRAWS, 10)) for each in means), axis=1)
    sizes = [effect_sizes.variance_share(Test("", "F", f, (2, 27), p)) for f, p in zip(*test, strict=True)]
    return means.var() / (1 + means.var()), sizes


def _rank_biserial(random, shift):
    wins = (random.normal(shift, 1, (_DRAWS, 8, 1)) > random.normal(0, 1, (_DRAWS, 1, 14))).sum(axis=(1, 2))
    return 2 * stats.norm.cdf(shift / 2**0.5) - 1, [effect_sizes.rank_biserial(each, 8, 14) for each in wins]


def _matched(random, shift):
    changes = random.normal(shift / 2, 1, (_DRAWS, 15))
    sums = (stats.rankdata(np.abs(changes), axis=1) * (changes > 0)).sum(axis=1)
    return 2 * stats.norm.cdf(shift / 2**0.5) - 1, [
        effect_sizes.matched_rank_biserial(each, 15) for each in sums
    ]


def _cohens_h(random, shift):
    share = 0.3 + shift / 4
    drawn = random.binomial(25, [share, 0.3], (_DRAWS, 2)) / 25
    true = 2 * (np.arcsin(share**0.5) - np.arcsin(0.3**0.5))
    return true, [effect_sizes.cohens_h(tuple(each), (25, 25)) for each in drawn]


@pytest.mark.parametrize("shift", [0, 0.8, 2])
@pytest.mark.parametrize("simulate", [_cohens_d, _variance_share, _rank_biserial, _matched, _cohens_h])
def test_the_interval_covers_the_true_effect(simulate, shift):
    true, sizes = simulate(np.random.default_rng(0), shift)
    assert 0.925 <= np.mean([each.interval[0] <= true <= each.interval[1] for each in sizes]) <= 0.99


@pytest.mark.parametrize("f", [0.17, 1.0, 6.0])
def test_the_upper_limit_of_a_share_is_what_its_methods_say(f):
    size = effect_sizes.variance_share(Test("", "F", f, (3, 45), stats.f.sf(f, 3, 45)))
    is_raised = any("25th percentile of its null" in each.text for each in size.steps)
    noncentrality = size.interval[1] * 49 / (1 - size.interval[1])
    assert is_raised == (f == 0.17)
    assert stats.ncf.cdf(stats.f.ppf(0.25, 3, 45) if is_raised else f, 3, 45, noncentrality) == pytest.approx(
        0.025, rel=1e-3
    )
