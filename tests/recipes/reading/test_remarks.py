"""Words about how to analyse a table are not taken for its groups or filters."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.errors import InputError
from nissl.recipes.reading import Unclear, read
from nissl.recipes.tables.compare_groups import analysis as compare_groups
from tests.recipes.reading.test_designs import profile_of, said

BY_DRUG = {"measures": ["time"], "target": "drug"}
FACTORIAL = {"measures": ["HRchange"], "target": "arm", "factors": ["dose"]}


@pytest.fixture(scope="module")
def litters(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("litters")
    (folder / "nissl-study.yaml").write_text('time.event: status\ntime.ended: "1"\nstatus.1: relapse')
    table = pd.DataFrame(
        {
            "litter": np.repeat(range(1, 41), 3),
            "drug": np.tile([1, 0, 0], 40),
            "time": rng.integers(20, 200, 120),
            "status": rng.integers(0, 2, 120),
            "sex": np.repeat(["f", "m"], 60),
        }
    )
    table.to_csv(folder / "table.csv", index=False)
    return nissl.open(folder / "table.csv")


@pytest.fixture(scope="module")
def survival(litters):
    return nissl.describe(litters)


@pytest.fixture(scope="module")
def doses(tmp_path_factory):
    cells = product([f"R{at}" for at in range(6)], ["saline", "blocker"], [5, 10, 100])
    table = pd.DataFrame(cells, columns=["animal", "arm", "dose"])
    table["HRchange"] = np.random.default_rng(1).gamma(5, 2, len(table))
    return profile_of(table, tmp_path_factory.mktemp("doses"))


def after(question, reply, profile):
    return said(read(reply, profile, read(question, profile).requests).requests)


@pytest.mark.parametrize(
    "question",
    [
        "does drug shorten the time to relapse?",
        "does drug shorten the time to relapse? status 1 = relapse, 0 = censored",
        "compare relapse-free survival by drug",
        "compare time by status and drug",
        "compare time by drug, adjusting for status",
        "compare time by drug. status is only the event indicator, not a factor",
    ],
)
def test_the_mark_of_censoring_is_neither_a_factor_nor_a_filter(survival, question):
    assert said(read(question, survival).requests) == [BY_DRUG]


def test_the_mark_of_censoring_can_still_pick_rows(survival):
    assert said(read("compare time by drug, status 1 only", survival).requests) == [
        BY_DRUG | {"where": ["status = 1"]}
    ]


@pytest.mark.parametrize("asked", [{"target": "status"}, {"factors": ["status"]}, {"covariates": ["status"]}])
def test_the_engine_refuses_the_mark_of_censoring_as_a_term(litters, asked):
    with pytest.raises(InputError, match="part of the outcome"):
        compare_groups.preview(litters, compare_groups.Parameters(**BY_DRUG | asked))


def test_a_censored_time_is_the_outcome_of_a_relation_whichever_is_named_first(litters):
    asked = [
        {"measures": [one], "predictors": [other]} for one, other in [("drug", "time"), ("time", "drug")]
    ]
    first, second = (
        compare_groups.run(litters, compare_groups.Parameters(analysis="relate", **each)) for each in asked
    )
    assert first == second and "hazard ratio" in first.text


def test_a_column_that_is_said_to_be_no_factor_leaves_the_design(survival):
    assert after("compare time by drug and sex", "sex is not a factor", survival) == [BY_DRUG]


@pytest.mark.parametrize(
    "reply",
    [
        "account for litter",
        "use litter as the independent unit",
        "pups of the same litter aren't independent",
    ],
)
def test_ids_that_are_to_be_accounted_for_are_the_unit(survival, reply):
    assert after("compare survival by drug", reply, survival) == [BY_DRUG | {"unit": "litter"}]


def test_an_adjustment_is_withdrawn_in_the_words_of_the_plan(survival):
    assert after("compare time by drug, adjusting for sex", "no adjustment for sex", survival) == [BY_DRUG]


@pytest.mark.parametrize(("unit", "is_replaced"), [("litter", True), ("rows", False)])
def test_a_named_test_that_is_not_run_is_said_on_the_plan_and_in_the_answer(
    run_recipe, litters, survival, unit, is_replaced
):
    (request,) = read("is the proportion of relapse different by sex? Fisher's exact test", survival).requests
    asked = request.parameters | {"unit": unit, "robustness": "none"}
    card = compare_groups.preview(litters, compare_groups.Parameters(**asked))
    for lines in (card.details, run_recipe(request.recipe, litters, **asked).caveats):
        assert any("You named Fisher's exact test" in each for each in lines) == is_replaced


def test_a_named_test_is_forgotten_when_another_kind_is_asked_for(doses):
    assert "named_test" not in after("t test of HRchange by arm", "use a rank test", doses)[0]


@pytest.mark.parametrize(
    ("question", "more"),
    [
        ("two-way ANOVA of HRchange by dose and arm, with post hoc tests at each dose", {}),
        ("compare HRchange by arm at each dose, Sidak corrected", {"post_hoc": "sidak"}),
        ("simple effects of arm on HRchange at each dose", {}),
    ],
)
def test_contrasts_at_each_level_are_simple_effects_of_one_model(doses, question, more):
    assert said(read(question, doses).requests) == [FACTORIAL | more]


def test_separate_analyses_come_in_the_order_of_their_numbers(doses):
    found = said(read("compare HRchange by arm, separately for each dose", doses).requests)
    assert [each["where"] for each in found] == [[f"dose = {each}"] for each in (5, 10, 100)]


def test_a_correction_that_separate_analyses_would_not_get_is_asked_about(doses):
    with pytest.raises(Unclear, match="Holm"):
        read("compare HRchange by arm separately for each dose, Sidak", doses)


@pytest.mark.parametrize(
    "reply",
    [
        "leave out each rat",
        "without each animal in turn",
        "leave one animal out at a time",
        "does it hold without each animal? Leave out every one of the 6 in turn",
    ],
)
def test_leaving_out_each_unit_is_the_full_check(doses, reply):
    assert after("compare HRchange by arm and dose", reply, doses) == [FACTORIAL | {"robustness": "full"}]


@pytest.mark.parametrize("name", ["log HRchange", "the log of HRchange", "log10(HRchange)", "sqrt HRchange"])
def test_a_transform_is_not_taken_for_the_column_itself(doses, name):
    with pytest.raises(InputError, match="I cannot transform"):
        read(f"compare {name} by arm", doses)


def test_a_name_as_the_data_has_it_is_not_said_back(doses):
    assert not read("compare HRchange by arm", doses).taken


def test_what_differs_in_something_are_the_groups_even_if_they_are_numbered(tmp_path):
    table = pd.DataFrame(product(range(12), [1, 8, 15, 22]), columns=["rat", "Time"])
    table = table.assign(Diet=table["rat"] % 3 + 1, weight=np.random.default_rng(2).normal(300, 20, 48))
    (found,) = said(
        read("do the diets differ in how weight changes over time?", profile_of(table, tmp_path)).requests
    )
    assert found == {"measures": ["weight"], "target": "Diet", "factors": ["Time"]}


@pytest.mark.parametrize("more", [{}, {"died": [1] * 10 + [0] * 10}])
def test_a_group_in_which_nothing_ended_stays_a_factor(tmp_path, more):
    columns = {"arm": ["a"] * 10 + ["b"] * 10, "sex": ["f", "m"] * 10, "days": [*range(5, 15), *[40] * 10]}
    profile = profile_of(pd.DataFrame(columns | more), tmp_path)
    (request,) = read("compare days by arm and sex", profile).requests
    assert (request.parameters["target"], request.parameters["factors"]) == ("arm", ["sex"])
    compare_groups.preview(
        nissl.open(tmp_path / "table.csv"), compare_groups.Parameters(**request.parameters)
    )
