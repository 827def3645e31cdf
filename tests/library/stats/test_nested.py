import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind

from nissl import stats
from nissl.errors import InputError

METHODS = pytest.mark.parametrize("method", [stats.hierarchical_bootstrap, stats.mixed_model])


@pytest.fixture
def cells():
    random, row = np.random.default_rng(0), np.arange(240)
    rate = random.normal(size=8)[row // 30] + random.normal(0, 0.5, 24)[row // 10] + random.normal(size=240)
    genotype = np.where(row < 120, "KO", "WT")
    return pd.DataFrame(
        {"mouse": row // 30, "session": row // 10 % 3, "genotype": genotype, "rate": rate + 4 * (row < 120)}
    )


@METHODS
def test_every_level_is_counted(method, cells):
    found = method(cells, "rate", "genotype", levels=["mouse", "session"])
    assert (found.n, found.counts) == (8, {"mouse": 8, "session": 24, "rows": 240})
    assert found.contrast == "KO minus WT"
    assert 0 < found.interval[0] < 4 < found.interval[1]


@METHODS
def test_two_mice_a_group_are_refused(method, cells):
    with pytest.raises(InputError, match="at least 3 of mouse"):
        method(cells[cells.mouse % 2 == 0], "rate", "genotype", levels=["mouse"])


def test_a_balanced_mixed_model_agrees_with_a_test_of_the_animals_means(cells):
    means = cells.groupby("mouse").rate.mean()
    found = stats.mixed_model(cells, "rate", "genotype", levels=["mouse", "session"])
    assert (found.method, found.freedom) == ("mixed model", 6)
    assert found.p == pytest.approx(ttest_ind(means[:4], means[4:]).pvalue, rel=0.05)


def test_a_model_that_cannot_be_fitted_falls_back_and_says_so(cells):
    found = stats.mixed_model(cells[::30], "rate", "genotype", levels=["mouse"])
    assert found.method.startswith("jackknife")
    assert found.value == pytest.approx(cells.rate[:120:30].mean() - cells.rate[120::30].mean())


def test_a_slope_is_adjusted_for_a_covariate(cells):
    cells["depth"] = np.random.default_rng(1).normal(0, 10, 240)
    cells["rate"] += 0.2 * cells.depth
    found = stats.mixed_model(cells, "rate", "depth", levels=["mouse"], covariates=["genotype"])
    assert (found.value, found.freedom) == (pytest.approx(0.2, abs=0.02), 7)


def test_the_bootstrap_tests_a_mean_against_zero(cells):
    assert stats.hierarchical_bootstrap(cells, "rate", levels=["mouse"]).value == pytest.approx(
        cells.rate.mean()
    )


def test_n_counts_the_animals_that_the_estimate_rests_on(cells):
    cells["family"] = np.where((cells.mouse < 5) & (cells.index % 2 == 0), "a", "b")
    found = stats.mixed_model(cells, "rate", "family", levels=["mouse"])
    assert (found.n, found.counts["mouse"]) == (5, 8) and "5 of 8 animals" in found.method


@METHODS
def test_ids_that_each_group_may_count_for_itself_need_to_be_declared(method, cells):
    cells = cells.assign(mouse=[f"m{each % 4 + 1:02}" for each in cells.mouse])
    with pytest.raises(InputError, match="paired=False"):
        method(cells, "rate", "genotype", levels=["mouse"])
    assert [method(cells, "rate", "genotype", levels=["mouse"], paired=each).n for each in (True, False)] == [
        4,
        8,
    ]
    cells["phase"] = cells.genotype.map({"KO": "pre", "WT": "post"})
    assert method(cells, "rate", "phase", levels=["mouse"]).n == 4
