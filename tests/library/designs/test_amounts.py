import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from nissl import output
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.designs.reporting.wording import statement_of
from nissl.errors import InputError
from nissl.study.measured import Measured
from nissl.tables.table import Table
from tests.library.designs.examples import cells, hearts
from tests.library.designs.running import as_f, result, results, term


def rats(seed=1, each=8, weeks=4, slopes=(0, 0)):
    """Lesioned and sham rats, weighed in each week."""
    random = np.random.default_rng(seed)
    rat, week = np.repeat(np.arange(2 * each), weeks), np.tile(np.arange(1, weeks + 1), 2 * each)
    is_sham = rat >= each
    grams = 300 + random.normal(0, 9, 2 * each)[rat] + np.take(slopes, is_sham * 1) * (week - week.mean())
    columns = {
        "rat": [f"R{one}" for one in rat],
        "surgery": np.where(is_sham, "sham", "lesion"),
        "week": week,
    }
    return pd.DataFrame(columns).assign(grams=grams + random.normal(0, 3, len(rat)))


def two_groups(first, second):
    return pd.DataFrame({"arm": ["drug"] * len(first) + ["saline"] * len(second), "y": np.r_[first, second]})


def test_welchs_test_has_welchs_p_and_degrees_of_freedom():
    random = np.random.default_rng(1)
    first, second = random.normal(3, 3, 9), random.normal(0, 1, 20)
    found, expected = (
        result(two_groups(first, second), "y", "arm").estimates[0],
        stats.ttest_ind(first, second, equal_var=False),
    )
    assert (found.test.statistic, *found.test.degrees_of_freedom, found.p) == pytest.approx(
        (expected.statistic, expected.df, expected.pvalue)
    )
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_a_two_by_two_of_before_and_after_is_a_test_of_the_changes():
    frame = rats(weeks=2, slopes=(8, 0))
    found = result(frame, "grams", "surgery", "week")
    changes = frame.pivot_table("grams", ["surgery", "rat"], "week").diff(axis=1)[2]
    assert found.estimates[0].role == "interaction"
    assert found.estimates[0].p == pytest.approx(stats.ttest_ind(changes["lesion"], changes["sham"]).pvalue)
    assert statement_of([found]).verdict == "The effect of week depends on surgery."
    assert result(frame, "grams", "surgery", "week", main_effect="surgery").estimates[0].terms == ("surgery",)


def test_slopes_are_compared_though_the_means_are_alike():
    frame = rats(slopes=(6, 1))
    slopes = frame.groupby(["surgery", "rat"])[["week", "grams"]].apply(
        lambda own: np.polyfit(own.week, own.grams, 1)[0]
    )
    expected = stats.ttest_ind(slopes["lesion"], slopes["sham"], equal_var=False)
    first = result(frame, "grams", "surgery", "week", trend=True).estimates[0]
    assert (first.value, first.p, first.n) == pytest.approx(
        (slopes["lesion"].mean() - slopes["sham"].mean(), expected.pvalue, 16)
    )
    assert (
        "The slope of grams, lesion minus sham"
        in statement_of([result(frame, "grams", "surgery", "week", trend=True)]).text
    )


def test_a_passing_difference_in_a_long_time_course_is_not_taken_for_a_slope():
    frame = rats(weeks=21)
    frame["grams"] += 12 * ((frame.surgery == "sham") & frame.week.between(8, 14))
    assert result(frame, "grams", "surgery", "week").estimates[0].p < 1e-6
    assert result(frame, "grams", "surgery", "week", trend=True).estimates[0].p > 0.05


def test_one_animal_in_both_groups_leaves_them_independent():
    frame = rats()
    frame.loc[0, "surgery"] = "sham"
    found = result(frame, "grams", "surgery", unit="rat", pairing="paired")
    assert (found.estimates[0].test.method, found.estimates[0].n) == ("Welch's t test", 16)
    assert "1 rat in several groups" in found.caveats[0]


def test_a_dose_trend_is_a_regression_on_the_doses():
    dose = np.repeat([0, 1, 3, 10], 6)
    frame = pd.DataFrame({"dose": dose, "y": np.random.default_rng(0).normal(0.3 * dose)})
    first, expected = (
        result(frame, "y", target="dose", trend=True).estimates[0],
        stats.linregress(dose, frame.y),
    )
    assert (first.value, first.p) == pytest.approx((expected.slope, expected.pvalue))


def test_a_missing_cell_costs_no_animal():
    found = result(rats(slopes=(6, 1)).drop(index=[2, 21]), "grams", "surgery", "week").estimates[0]
    assert found.n == 16
    assert found.test.method.startswith("mixed model")
    assert found.p < 0.001


def test_an_empty_cell_cannot_show_an_interaction():
    frame = rats(each=12, weeks=1).assign(diet=["fat", "lean"] * 6 + ["fat"] * 12)
    statement = statement_of([result(frame, "grams", "surgery", "diet")])
    assert statement.verdict == "Cannot tell."
    assert "surgery sham and diet lean" in statement.text


def test_a_rank_test_that_could_not_pass_cannot_tell():
    frame = two_groups([7.1, 8.2, 9.3], [1.1, 2.2, 3.3])
    assert statement_of([result(frame, "y", "arm", ranks=True)]).verdict == "Cannot tell."


def test_a_null_answer_says_what_it_rules_out():
    for factors in (["surgery"], ["week"], ["surgery", "week"]):
        statement = statement_of([result(rats(), "grams", *factors)])
        assert statement.verdict.startswith("No evidence")
        assert "ruled out" in statement.text


def test_unequal_spreads_get_welchs_anova_and_the_answer_says_so():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "arm": np.repeat(["x1", "x2", "x3"], [5, 20, 20]),
            "y": random.normal(0, np.repeat([6, 1, 1], [5, 20, 20])),
        }
    )
    assert (
        "Welch's ANOVA, since the groups may differ in spread"
        in statement_of([result(frame, "y", "arm")]).text
    )


def test_a_drifting_session_is_no_sample_of_independent_trials():
    walk = np.random.default_rng(0).normal(size=200).cumsum()
    frame = pd.DataFrame({"time": np.arange(200) / 2, "pupil": walk})
    assert "drifts" in result(frame, "pupil", against=0).obstacle


def test_a_column_that_names_each_row_is_no_factor():
    with pytest.raises(InputError, match="only names each row"):
        result(rats(weeks=1), "grams", target="rat")


def proteins(seed=0, shift=0.9):
    random = np.random.default_rng(seed)
    values = random.normal(size=(24, 1)) + random.normal(0, 0.3, (24, 20))
    values[:12, 0] += shift
    return pd.DataFrame(values).add_prefix("p").assign(arm=np.repeat(["drug", "saline"], 12))


def test_the_maximum_statistic_gains_on_holm_where_outcomes_are_alike():
    frame, names = proteins(), [f"p{each}" for each in range(20)]
    best = {way: results(frame, names, ["arm"], correction=way)[0] for way in ("found", "holm", "fdr")}
    assert {each.outcome.name for each in best.values()} == {"p0"}
    own = best["holm"].estimates[0].test.p
    assert best["holm"].estimates[0].p == pytest.approx(20 * own)
    assert own <= best["found"].estimates[0].p < 12 * own


def test_clusters_run_along_a_factor_of_a_long_table():
    frame = rats(weeks=30)
    frame["grams"] += 40 * ((frame.surgery == "sham") & frame.week.between(11, 18))
    found = results(frame, ["grams"], ["surgery", "week"], correction="clusters")
    assert {each.position for each in found if each.estimates[0].p < 0.05} == set(range(10, 18))


@settings(max_examples=8)
@given(st.integers(0, 1000), st.booleans())
def test_order_names_and_scale_change_no_p(seed, has_gaps):
    frame = rats(seed).drop(index=[1, 40] if has_gaps else [])
    other = (
        frame.sample(frac=1, random_state=seed)
        .replace({"sham": "a sham"})
        .assign(grams=lambda own: own.grams * 1e-6 + 5)
    )
    one, two = (result(each, "grams", "surgery", "week") for each in (frame, other))
    for names in (["surgery"], ["week"], ["surgery", "week"]):
        assert term(one, *names).p == pytest.approx(term(two, *names).p, rel=2e-3)


def test_a_description_has_means_and_no_p(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    frame = rats()
    analysing.analyse(
        Measured(Table("rats", frame)),
        DesignParameters(analysis="describe", measures=["grams"], factors=["surgery", "week"]),
    )
    reported = output.read_result(tmp_path)
    first = frame[(frame.surgery == "lesion") & (frame.week == 1)].grams
    assert (reported.findings[0].value, reported.findings[0].n) == pytest.approx((first.mean(), 8))
    assert all(each.p is None for each in reported.findings)
    assert reported.figures


@pytest.mark.parametrize(
    ("name", "rel"),
    [("SiRstv", 1e-8), ("AtmWtAg", 1e-7), ("SmLs01", 1e-9), ("SmLs04", 1e-8), ("SmLs07", 1e-3)],
)
def test_nists_certified_analyses_of_variance(shared_data, name, rel):
    lines = (shared_data / f"tables/nist-strd/{name}.dat").read_text().splitlines()
    certified = float(next(each for each in lines if each.startswith("Between")).split()[-1])
    frame = pd.DataFrame([each.split() for each in lines[60:] if each.strip()], columns=["arm", "y"]).astype(
        {"y": float}
    )
    # Two groups of one size give Welch's t, whose square is the certified F.
    assert as_f(result(frame, "y", "arm", unit="rows").estimates[0].test)[0] == pytest.approx(
        certified, rel=rel
    )


def test_networks_by_regressors_within_fifteen_people(shared_data):
    frame = pd.read_csv(shared_data / "tables/waskom2017-networks/network_coefs.csv")
    found = result(frame, "cope", "roi", "param")
    assert [
        term(found, *names).test.statistic for names in (["roi"], ["param"], ["roi", "param"])
    ] == pytest.approx([18.92, 8.29, 17.67], abs=0.01)
    assert found.estimates[0].test.degrees_of_freedom[0] / 4 == pytest.approx(0.615, abs=0.001)
    pair = (
        result(frame, "cope", target="roi", groups=["yeo17_con", "yeo17_fpn"], where=["param = cpe"])
        .estimates[0]
        .test
    )
    zero = result(frame, "cope", against=0, where=["param = cpe", "roi = yeo17_fpn"]).estimates[0].test
    assert (pair.statistic, *pair.degrees_of_freedom, zero.statistic) == pytest.approx(
        (-5.51, 14, 6.51), abs=0.01
    )


def test_a_simple_effect_has_the_error_of_its_own_week_though_a_cell_is_missing():
    frame = rats(slopes=(12, 0)).iloc[1:]
    last = frame.week == 4
    frame = frame.assign(grams=frame.grams + last * np.random.default_rng(0).normal(0, 40, len(frame)))
    estimates = result(frame, "grams", "surgery", "week").estimates
    (found,) = (each for each in estimates if each.role == "simple effect" and each.at == {"week": "4"})
    groups = (own for _, own in frame[last].groupby("surgery").grams)
    assert found.test.p == pytest.approx(stats.ttest_ind(*groups, equal_var=False).pvalue)


def test_an_interaction_is_followed_by_simple_effects_unless_a_trend_is_asked_for():
    frame = rats()
    frame.loc[(frame.week == 3) & (frame.surgery == "sham"), "grams"] += 40
    text = statement_of(results(frame, ["grams"], ["week", "surgery"])).text
    assert "lesion minus sham in week 3" in text
    assert "slope" not in text.casefold()
    assert "slope" in statement_of(results(frame, ["grams"], ["week", "surgery"], trend=True)).text


def test_an_unpooled_slope_has_its_groups_residual_degrees_of_freedom_and_is_called_a_regression():
    found = result(hearts(), "heart", "sex", "body", trend=True)
    slopes = {each.at["sex"]: each.test for each in found.estimates if each.at and each.test}
    assert (*slopes["M"].degrees_of_freedom, *slopes["F"].degrees_of_freedom) == pytest.approx((28, 58))
    assert slopes["M"].method == "Welch-type t test in a regression with HC2 errors"


def test_an_unpooled_contrast_within_one_group_is_a_paired_t_test():
    frame = cells()
    frame["rate"] *= 1 + 9 * (frame.genotype == "KO")
    found = result(frame, "rate", "genotype", "week")
    test = next(
        each.test for each in found.estimates if each.levels == ("1", "2") and each.at == {"genotype": "WT"}
    )
    means = frame[frame.genotype == "WT"].pivot_table("rate", "mouse", "week")
    assert (test.method, test.p) == (
        "paired t test",
        pytest.approx(stats.ttest_rel(means[1], means[2]).pvalue),
    )
