"""What a paper gets from each design: methods that say what ran, a paragraph of results and a table's rows."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nissl import output
from nissl.designs import analysing
from nissl.findings import Bound
from nissl.phrases import number
from tests.library.designs.examples import QUESTIONS, cells, mice, posed, written_up
from tests.library.designs.running import result

# For each design: what its methods must say, and a test that did not run.
_METHODS = {
    "two groups": ("Welch's t test", "ANOVA"),
    "one sample": ("stated value 40.*one-sample t test", "Welch"),
    "one way": (r"one-way ANOVA.*Holm's method, over all pairs of levels of dose \(3 tests", "Welch"),
    "adjusted": (r"dose was not Vehicle.*age \(linear\).*n = 32.*ANCOVA", "Holm"),
    "dunnett": ("type III.*Dunnett's method.*2 tests at each level", "Tukey"),
    "three way": ("three-way ANOVA", "Greenhouse"),
    "trend": ("mg entered as their numbers", "Holm"),
    "paired": ("averaged within each mouse, separately for each week.*paired t test", "Welch"),
    "repeated": ("mixed ANOVA.*Greenhouse", "REML"),
    "mixed model": ("REML.*an intercept for each mouse.*Satterthwaite", "sums of squares against"),
    "ranks": ("Kruskal.*Mann–Whitney test, with p from the exact distribution", "ANOVA"),
    "paired ranks": ("Friedman.*Wilcoxon", "Mann"),
    "trials": (r"1,000 random permutations.*\(seed 0\)", "Holm"),
    "family": (r"3 outcomes.*1,000 resamples.*\(seed 0\)", "Benjamini"),
    "shares": ("Fisher's exact test", "logistic"),
    "three shares": ("Pearson's χ²", "random tables"),
    "logistic": ("logistic regression.*score test", "likelihood ratio"),
    "counts": ("quasi-Poisson.*F test", "binomial"),
    "scores": ("normal approximation.*mean score", "Hodges"),
    "survival": (r"died was 1.*\(9 of 48\).*Efron.*log-rank", "likelihood ratio"),
    "angles": ("period of 360.*Watson–Williams", "MANOVA"),
    "one angle": ("sine of their difference", "Rayleigh"),
    "correlation": ("Pearson's r.*Fisher's z", "Spearman"),
    "within units": ("repeated-measures correlation.*jackknife", "HC3"),
    "regression": ("One linear regression", "jackknife"),
    "prediction": ("10 repeats of 5-fold.*one-sided p.*100 random permutations", "two-sided"),
    "equivalence": ("within ±1 .*one-sided Welch", "two-sided"),
    "reliability": (r"ICC\(2,1\)", "two-sided"),
    "power": ("power of 80%", "significant"),
    "description": ("averaged within each mouse", "test"),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_design_says_what_ran_and_gives_what_journals_ask_for(name, tmp_path, monkeypatch):
    (best, *_), reported = written_up(name, tmp_path, monkeypatch)
    methods, (said, unsaid) = " ".join(each.text for each in reported.methods), _METHODS[name]
    assert re.search(said, methods) and unsaid not in methods
    first, row, paragraph = best.estimates[0], reported.statistics[0], reported.results[0]
    assert (row.value, row.n) == (first.value, first.n)
    for each in (first.value, *(() if name == "description" else first.interval)):
        assert number(each) in paragraph
    if first.test:
        assert row.p == first.test.p and re.search(r"\bp [=<] ", paragraph)
    for each in best.estimates:
        if (size := each.effect_size) and each.test:
            assert size.interval[0] <= size.value <= size.interval[1]


def test_the_paragraph_has_the_groups_means_and_the_exact_p(tmp_path, monkeypatch):
    ko, wt = (own for _, own in mice().groupby("genotype").grip)
    test, (paragraph,) = (
        stats.ttest_ind(ko, wt, equal_var=False),
        written_up("two groups", tmp_path, monkeypatch)[1].results,
    )
    assert f"{ko.mean():.1f} ± {ko.std():.2f} N in KO (n = 24 mice)" in paragraph
    assert f"t({test.df:.1f}) = {test.statistic:.2f}, p = {test.pvalue:.2g};" in paragraph
    assert (
        f"Cohen's d = {(ko.mean() - wt.mean()) / np.sqrt((ko.var() + wt.var()) / 2):.2f}, 95% CI" in paragraph
    )


def test_a_step_that_only_one_outcome_took_names_it(tmp_path, monkeypatch):
    texts = [
        each.text
        for each in written_up("family", tmp_path, monkeypatch, measures=["grip", "seized"])[1].methods
    ]
    assert [each.partition(":")[0] for each in texts if "Fisher's exact" in each or "Welch" in each] == [
        "For grip",
        "For seized",
    ]


def test_a_design_that_allows_no_test_claims_none(tmp_path, monkeypatch):
    reported = written_up("two groups", tmp_path, monkeypatch, mice().iloc[[0, 1, 30, 31]])[1]
    methods = " ".join(each.text for each in reported.methods)
    assert "No test was made" in methods and "Welch" not in methods
    assert "No conclusion can be drawn" in reported.results[0] and "no evidence" not in reported.results[0]


def test_a_p_at_the_floor_is_a_bound_in_the_answer_the_findings_and_the_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    statement = analysing.analyse(*posed("trials"))
    reported = output.read_result(tmp_path)
    assert isinstance(reported.findings[0].p, Bound) and reported.statistics[0].p_is_bound
    for text in (statement.text, reported.results[0], reported.legends["groups.png"]):
        assert "p < 0.001" in text
    line = pd.read_csv(tmp_path / "differences.csv").iloc[0]
    assert line["p is a bound"] and line["contrast"] == "left minus right"
    assert (line["effect size low"], line["effect size high"]) == pytest.approx(
        reported.statistics[0].effect_size_interval
    )


def test_a_cluster_s_p_at_the_floor_stays_a_bound(tmp_path, monkeypatch):
    frame = pd.concat(
        [cells(seed).assign(week=lambda own, seed=seed: own.week + 3 * seed) for seed in range(3)]
    )
    frame = pd.concat(
        [frame, frame.assign(mouse=frame.mouse + "b", rate=frame.rate + 0.1)], ignore_index=True
    )
    results, reported = written_up(
        "repeated", tmp_path, monkeypatch, frame, correction="clusters", permutations=199
    )
    assert results[0].estimates[0].p == 1 / 200 and "p ≤ 0.005" in reported.results[0]
    assert sum("cluster-mass" in each.text for each in reported.methods) == 1


def methods_of(found):
    steps = [*found.steps, *(step for each in found.estimates if each.test for step in each.test.steps)]
    return " ".join(each.text for each in steps)


def test_the_anova_type_statistic_and_its_share_follow_from_their_methods():
    random, sizes = np.random.default_rng(0), np.array([10, 4, 5])
    groups = [
        random.normal(0, spread, (n, 4)).cumsum(axis=1) for n, spread in zip(sizes, (1, 4, 3), strict=True)
    ]
    frame = pd.DataFrame(np.vstack(groups), columns=list("wxyz")).assign(
        rat=[f"r{at}" for at in range(19)], diet=np.repeat(list("abc"), sizes)
    )
    found = result(frame.melt(["rat", "diet"], var_name="site"), "value", "diet", "site")
    changes = [each - each.mean(axis=1, keepdims=True) for each in groups]
    means = np.array([each.mean(axis=0) for each in changes])
    effect = sizes @ ((means - np.average(means, axis=0, weights=sizes)) ** 2).sum(axis=1)
    variances = np.array([each.var(axis=0, ddof=1).sum() for each in changes])
    first, text = found.estimates[0], methods_of(found)
    assert first.test.statistic == pytest.approx(effect / ((1 - sizes / 19) @ variances))
    assert first.value == pytest.approx(effect / (effect + (sizes - 1) @ variances))
    assert "weighted the groups by their sizes" in text and "SS(effect) / (SS(effect) + SS(error))" in text
    assert "F·df₁" not in text


def test_a_category_that_is_averaged_is_called_a_share():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"litter": np.repeat([f"L{at}" for at in range(12)], 5)})
    frame = frame.assign(
        diet=np.repeat(["a", "b"], 30), sex=random.choice(["f", "m"], 60), y=random.normal(size=60)
    )
    found = result(frame, "y", "diet", covariates=["sex"], unit="litter")
    shares = frame.assign(sex=frame["sex"] == "m").groupby(["litter", "diet"], as_index=False).mean()
    assert found.estimates[0].p == pytest.approx(
        result(shares, "y", "diet", covariates=["sex"]).estimates[0].p
    )
    assert "sex was averaged alike, and so entered as the share" in methods_of(found)
