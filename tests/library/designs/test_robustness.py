"""Whether a headline holds: the variants, the units left out, the budget and the sentence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from nissl import output
from nissl.benchmarks.robustness import studies
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.designs.robustness import Analysis, Headline, closed_forms, grid, recording, wording
from nissl.designs.robustness.influence import most_influential
from nissl.errors import InputError
from nissl.figures import contents, saving
from nissl.recipes.harness import preludes
from nissl.study.measured import Choice, Measured
from nissl.tables.table import Table
from tests.library.designs.examples import hearts
from tests.library.designs.running import result

pytestmark = pytest.mark.usefixtures("with_variants")
BY_GROUP, BY_CONDITION = studies.BY_GROUP, studies.BY_CONDITION


def seeded(seed=1):
    return np.random.default_rng(seed)


def asked(**more):
    return DesignParameters(**{"measures": ["response"], **more})


@pytest.fixture
def analyse(tmp_path_factory, monkeypatch):
    """Return what an analysis reports, and its table of variants. Figures are saved only on request."""
    savers = {name: getattr(saving, name) for name in ("save_figure", "save_draft")}

    def run(measured, save=False, **more):
        folder = tmp_path_factory.mktemp("output")
        monkeypatch.setenv("NISSL_OUTPUT", str(folder))
        for name, really in savers.items():
            monkeypatch.setattr(saving, name, really if save else lambda figure, name: None)
        output.state(analysing.analyse(measured, asked(**more)))
        table = folder / "variants.csv"
        return output.read_result(folder), pd.read_csv(
            table, index_col="analysis"
        ) if table.exists() else None

    return run


def test_each_variant_and_omission_has_the_p_of_scipy(analyse):
    measured = studies.groups(seeded(), 10, 4)
    found, table = analyse(measured, **BY_GROUP)
    frame = measured.table.frame

    def sides(rows):
        return [own for _, own in rows.groupby("genotype")["response"]]

    expected = {
        "main": stats.ttest_ind(*sides(frame), equal_var=False),
        "with a rank test": stats.mannwhitneyu(*sides(frame)),
        "with the logarithm of response": stats.ttest_ind(*map(np.log, sides(frame)), equal_var=False),
    }
    for mouse in frame["mouse"]:
        expected[f"without mouse {mouse}"] = stats.ttest_ind(
            *sides(frame[frame["mouse"] != mouse]), equal_var=False
        )
    assert table["p"].to_dict() == pytest.approx({name: each.pvalue for name, each in expected.items()})
    assert found.robustness.sentence == (
        "Holds with a rank test and with the logarithm of response, and without any one mouse."
    )
    assert not found.robustness.is_fragile


def test_the_check_changes_nothing_else_and_its_curve_is_kept_for_the_report(analyse):
    measured = studies.groups(seeded(), 8, 3, cells=3)
    checked, plain = (
        analyse(measured, save=True, robustness=each, **BY_GROUP)[0] for each in ("usual", "none")
    )
    for name in ("statement", "findings", "exclusions", "caveats", "notes", "figures", "results"):
        assert getattr(checked, name) == getattr(plain, name)
    (step,) = (each for each in checked.methods if each not in plain.methods)
    assert step.stage == "robustness"
    assert "without each of the 8 mice in turn" in step.text
    assert "ringed dot is the main analysis" in checked.legends[checked.robustness.figure]
    assert plain.robustness is None


def test_a_whole_mouse_is_left_out_and_named(analyse):
    found, table = analyse(studies.groups(seeded(), 12, 3, slip=-15, cells=4), **BY_GROUP)
    assert found.statement.verdict == "No evidence of a difference."
    assert found.robustness.sentence.startswith("This verdict hangs on one mouse")
    assert "without mouse m3, the difference is" in found.robustness.sentence
    assert table.loc["without mouse m3", "n"] == 11


def test_a_word_for_an_id_is_not_repeated(analyse):
    frame = studies.related(seeded(), 6, 0, far=30).table.frame
    names = ["Ada", "Bruno", "Chiara", "Dmitri", "Esi", "Farid"]
    found, table = analyse(Measured(Table("t", frame.assign(mouse=names))), **studies.RELATED)
    assert f"without the mouse whose response is {frame['response'][3]:.4g}" in found.robustness.sentence
    assert not any(name in found.model_dump_json() + table.to_csv() for name in names)


def test_a_null_result_names_the_choice_that_turns_it(analyse):
    found, _ = analyse(studies.powers(seeded(), absolute=0, relative=2), **BY_CONDITION)
    assert found.statement.verdict == "No evidence of a difference."
    assert found.robustness.sentence.startswith("This verdict hangs on a choice: with relative power, the")


def test_the_plan_names_the_confound_that_the_result_then_hangs_on(analyse):
    measured = studies.confounded(seeded(2), through_age=2, effect=0)
    assert (
        "Checked afterwards, as far as time allows, with a rank test, the logarithm of response and "
        "adjustment for age, and without each mouse in turn"
    ) in analysing.preview(measured, asked(**BY_GROUP)).details
    found, table = analyse(measured, **BY_GROUP)
    adjusted = result(measured.table.frame, "response", "genotype", covariates=["age"]).estimates[0]
    assert table.loc["with adjustment for age", "p"] == pytest.approx(adjusted.p)
    assert found.robustness.sentence.startswith("Hangs on a choice: with adjustment for age")


def test_a_value_that_is_tested_against_is_transformed_too(analyse):
    measured = studies.groups(seeded(), 8, 0)
    logs = np.log(measured.table.frame["response"])
    table = analyse(measured, against=19)[1]
    assert table.loc["with the logarithm of response", "p"] == pytest.approx(
        stats.ttest_1samp(logs, np.log(19)).pvalue
    )


def test_a_variant_of_a_family_is_corrected_and_stays_with_the_headlines_outcome(analyse):
    frame = studies.groups(seeded(), 12, 2).table.frame.assign(other=seeded(5).normal(20, 1, 12))
    both = {"measures": ["other", "response"], "correction": "holm"}
    row = analyse(Measured(Table("t", frame)), **both, **BY_GROUP)[1].loc["with a rank test"]
    alone = stats.mannwhitneyu(*(own for _, own in frame.groupby("genotype")["response"])).pvalue
    assert (row["quantity"], row["p"]) == ("difference in response", pytest.approx(2 * alone))


def test_of_several_tests_the_sentence_says_which_it_is_about(analyse):
    found, _ = analyse(studies.multiplied(seeded()), **studies.CROSSED)
    assert found.robustness.sentence.startswith(
        "For the genotype × condition interaction, this hangs on a choice: with the logarithm of response"
    )


def test_losing_a_degree_of_freedom_is_a_close_call_and_hangs_on_nobody(analyse):
    values = stats.norm.ppf(np.linspace(0.1, 0.9, 8)) + 0.74
    frame = pd.DataFrame({"mouse": [f"m{each}" for each in range(8)], "response": values})
    found, _ = analyse(Measured(Table("t", frame)), against=0)
    assert found.findings[0].p < 0.05
    assert found.robustness.sentence == (
        "Holds in 2 of 8 repeats without one mouse, but not with a rank test; "
        "it is a close call, which small changes take as far as p = 0.096."
    )
    assert not found.robustness.is_fragile


def test_three_mice_a_group_leave_none_to_spare(analyse):
    found, table = analyse(studies.groups(seeded(), 6, 6), **BY_GROUP)
    assert found.robustness.sentence == (
        "Holds with the logarithm of response; no mouse can be spared for a test without it."
    )
    assert table.loc["with a rank test", "verdict"] == "no test"


@pytest.mark.parametrize(("count", "more"), [(4, {}), (10, {"analysis": "describe"})])
def test_without_a_verdict_nothing_is_checked(analyse, count, more):
    assert analyse(studies.groups(seeded(), count, 3), **BY_GROUP, **more)[0].robustness is None


def test_a_placebo_run_checks_nothing(analyse, monkeypatch):
    monkeypatch.setenv(grid.SWITCH, "")
    monkeypatch.setattr(saving, "save_figure", saving.save_figure)
    preludes.skip_figures()
    assert analyse(studies.groups(seeded(), 10, 3), **BY_GROUP)[0].robustness is None


@pytest.mark.parametrize(("more", "tried"), [({}, 3000), ({"covariates": ["age"]}, 5)])
def test_one_slip_among_thousands_is_found(analyse, more, tried):
    frame = studies.groups(seeded(), 3000, 0.2, slip=-300).table.frame.assign(age=seeded(2).normal(size=3000))
    found, table = analyse(Measured(Table("t", frame)), **BY_GROUP, **more)
    assert "without mouse m3," in found.robustness.sentence
    assert table.index.str.startswith("without").sum() == tried


@pytest.mark.parametrize(
    ("measured", "more"),
    [
        (studies.groups(seeded(), 9, 1, cells=3), BY_GROUP),
        (studies.groups(seeded(), 6, 0), {"against": 19}),
        (studies.repeated(seeded(), 6, 1), BY_CONDITION | {"pairing": "paired"}),
        (studies.related(seeded(), 7, 0.5), studies.RELATED),
    ],
)
def test_the_formulas_give_what_the_engine_does_without_each_unit(measured, more):
    def first_result(frame):
        return result(frame, "response", **more)

    frame = measured.table.frame
    main = first_result(frame)
    solved = closed_forms.without_each(main)
    for unit in main.design.units.unique():
        refitted = first_result(frame[main.design.units != unit]).estimates[0]
        assert list(solved.loc[unit]) == pytest.approx([refitted.value, *refitted.interval, refitted.p])


def test_no_formula_stands_in_for_another_test():
    frame = studies.groups(seeded(), 12, 1).table.frame
    assert closed_forms.without_each(result(frame, "response", "genotype", ranks=True)) is None


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("r", [0, 0.9])
def test_units_are_ranked_as_refitting_without_each_would(seed, r):
    frame = studies.related(seeded(seed), 15, r).table.frame
    found = result(frame, "response", analysis="relate", predictors=["dose"])
    p = pd.Series(
        {at: stats.pearsonr(*frame.drop(at)[["dose", "response"]].to_numpy().T).pvalue for at in frame.index}
    )
    expected = list(p.sort_values(ascending=found.estimates[0].p >= 0.05).index)
    first, worst_fitted, *others = most_influential(found, False, False)
    assert [first, *others] == [each for each in expected if each != worst_fitted]


def test_the_unit_that_hides_an_interaction_comes_first():
    frame = studies.repeated(seeded(), 30, 2, slip=-25, only="KO").table.frame
    assert (
        most_influential(result(frame, "response", "genotype", "condition"), False, False)[0] == studies.ODD
    )


CHOICES = [
    Choice("a", "a0", ("a1", "a2")),
    Choice("b", "b0", ("b1",)),
    Choice("c", "c0", ("c1",), is_costly=True),
]


def scripted(
    refits=100, units=4, vary=lambda options: Headline(1, 0.001), without=lambda name: Headline(1, 0.001)
):
    return Analysis(
        Headline(1, 0.001), "slope", refits, CHOICES, vary, "rat", [f"r{at}" for at in range(units)], without
    )


@given(st.floats(0, 40), st.integers(0, 50))
def test_the_usual_check_keeps_to_its_budget_and_offers_the_rest(refits, units):
    checked = grid.run(scripted(refits, units), "usual")
    assert len(checked.variants) + len(checked.omissions) <= refits
    assert not any("c" in each.options for each in checked.variants)
    assert bool(checked.omissions) == (units > 0 and refits >= 1)
    assert f"for {11 - len(checked.variants)} " in wording.offer(checked, "usual")
    assert ("any one rat" in wording.sentence(checked)) == (0 < units == len(checked.omissions))


def test_the_full_check_runs_every_combination():
    checked = grid.run(scripted(refits=0), "full")
    assert wording.sentence(checked) == "Holds in all 11 variants, and without any one rat."
    assert not wording.offer(checked, "full")


def test_a_reversed_effect_does_not_hold():
    analysis = scripted(vary=lambda options: Headline(-1 if "b" in options else 1, 0.001))
    assert wording.sentence(grid.run(analysis, "full")) == (
        "Hangs on a choice: with b1, the slope is −1 (p = 0.001); "
        "it holds in 5 of 11 variants, and without any one rat."
    )


def test_a_variant_that_fails_is_counted_as_no_test():
    def vary(options):
        if "b" in options:
            raise InputError("No.")
        return Headline(1, np.nan if "c" in options else 0.001)

    checked = grid.run(replace(scripted(), vary=vary), "full")
    assert wording.sentence(checked) == "Holds with a1 and with a2, and without any one rat."
    assert "No test was possible in 9 of these repeats." in wording.method(checked)


def grown(sizes=(8, 4, 4), days=11):
    random = seeded(3)
    diets = np.repeat(list("abc"), sizes)
    frame = pd.MultiIndex.from_product([range(len(diets)), range(days)], names=["rat", "day"]).to_frame(False)
    slopes = random.normal((diets == "b") * 1.0, np.where(diets == "a", 0.3, 0.8))
    response = 50 + slopes[frame["rat"]] * frame["day"] + random.normal(size=len(frame))
    return frame.assign(diet=diets[frame["rat"]], rat="r" + frame["rat"].astype(str), response=response)


@pytest.mark.parametrize("sizes", [(8, 4, 4), (14, 13, 13)])
def test_in_a_small_study_every_unit_is_left_out_with_the_p_of_a_whole_analysis(analyse, sizes):
    frame = grown(sizes)
    found, table = analyse(Measured(Table("t", frame)), factors=["diet", "day"], post_hoc="sidak")
    assert table.index.str.startswith("without").sum() == sum(sizes)
    for rat in ("r0", "r9"):
        whole = result(frame[frame["rat"] != rat], "response", "diet", "day").estimates[0]
        assert table.loc[f"without {'rat ' + rat}", "p"] == pytest.approx(whole.p)
    assert f"each of the {sum(sizes)} rats in turn" in found.methods[-1].text


@pytest.mark.parametrize(
    ("turning", "expected"),
    [
        ((), "Holds without any one of the 2 rats tried (of 60, picked as likely to matter most)."),
        (
            ("r0", "r1"),
            "This is a close call, which small changes take as far as p = 0.060; at least 2 of the 60 rats each "
            "turn it if left out (only 2 were tried, picked as likely to matter most).",
        ),
    ],
)
def test_a_count_over_picked_units_is_no_rate(turning, expected):
    analysis = scripted(2, 60, without=lambda name: Headline(1, 0.06 if name in turning else 0.03))
    checked = grid.run(replace(analysis, headline=Headline(1, 0.04), choices=()), "usual")
    assert wording.sentence(checked) == expected
    assert "2 of the 60 rats, one at a time, picked by an approximation" in wording.method(checked)
    assert bool(wording.offer(checked, "usual")) == bool(turning)


def test_the_curves_source_data_is_the_table_of_variants(analyse, monkeypatch):
    drawn, really = [], recording.specification_curve
    monkeypatch.setattr(recording, "specification_curve", lambda *given: drawn.append(really(*given)))
    table = analyse(studies.groups(seeded(), 8, 3), **BY_GROUP)[1]
    stored = {each.name: each.cells() for each in contents.tables[drawn[0].axes[0]]}
    assert dict(zip(stored["analysis"], stored["p"], strict=True)) == pytest.approx(table["p"].to_dict())


def test_a_variant_that_comes_to_pool_the_errors_is_named_in_the_methods(analyse):
    measured = Measured(Table("table", hearts()))
    reported, table = analyse(measured, measures=["heart"], factors=["sex", "body"], trend=True)
    methods = " ".join(each.text for each in reported.methods)
    assert "HC2 errors) thus gave way to: linear regression (with the logarithm of heart)" in methods
    assert table.test["with the logarithm of heart"] == "linear regression"
