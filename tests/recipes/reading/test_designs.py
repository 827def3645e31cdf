"""Questions about a table's own columns give the design that they ask for."""

import re
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.recipes import catalog
from nissl.recipes.reading import Unable, Unclear, is_whole, read

PAGE = (Path(__file__).parents[3] / "docs" / "asking.md").read_text(encoding="utf-8")
BY_GENOTYPE = {"measures": ["latency"], "target": "genotype"}
IN_THE_MANUAL = {
    "is latency longer in KO than WT?": [BY_GENOTYPE | {"groups": ["KO", "WT"]}],
    "two-way ANOVA of latency by genotype and treatment": [BY_GENOTYPE | {"factors": ["treatment"]}],
    "does the drug increase latency more in KO than in WT?": [
        BY_GENOTYPE | {"groups": ["KO", "WT"], "factors": ["treatment"]}
    ],
    "does latency fall faster over days in WT than in KO?": [
        BY_GENOTYPE | {"groups": ["WT", "KO"], "factors": ["day"], "trend": True}
    ],
    "compare latency by genotype, adjusting for weight": [BY_GENOTYPE | {"covariates": ["weight"]}],
    "is weight related to latency?": [{"outcome": "weight", "measures": ["latency"]}],
    "explain latency from weight and age": [
        {"outcome": "latency", "measures": ["weight", "age"], "jointly": True}
    ],
    "compare latency by genotype, separately for each sex": [
        BY_GENOTYPE | {"where": [f"sex = {each}"]} for each in "FM"
    ],
    "is latency different from 30?": [{"measures": ["latency"], "against": 30}],
    "plot the mean and SEM of latency over days": [
        {"measures": ["latency"], "target": "day", "analysis": "describe", "error_bars": "sem"}
    ],
    "can weight and latency predict genotype?": [{"target": "genotype", "features": ["weight", "latency"]}],
}


def profile_of(table, folder):
    table.to_csv(folder / "table.csv", index=False)
    return nissl.describe(nissl.open(folder / "table.csv"))


@pytest.fixture(scope="module")
def maze(tmp_path_factory):
    rng = np.random.default_rng(0)
    cells = list(product(["KO", "WT"], ["drug", "vehicle"], "FM", range(3)))
    mice = pd.DataFrame(cells, columns=["genotype", "treatment", "sex", "mouse"])
    mice = mice.assign(mouse=[f"m{at}" for at in mice.index], weight=rng.normal(25, 2, len(mice)).round(1))
    mice["age"] = rng.uniform(60, 120, len(mice)).round(1)
    rows = mice.merge(pd.DataFrame({"day": range(1, 6)}), how="cross")
    return profile_of(rows.assign(latency=rng.normal(30, 5, len(rows))), tmp_path_factory.mktemp("maze"))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "schedule": rng.choice(["C/S", "S/C"], 80),
            "arm": rng.choice(["placebo", "low dose", "high dose"], 80),
            "history": rng.choice(["no injury", "injury"], 80),
            "weekly_coffee_intake": rng.gamma(4, 3, 80),
            "Recall quality": rng.normal(50, 9, 80),
            "f2": rng.normal(0, 1, 80),
        }
    )
    return profile_of(table, tmp_path_factory.mktemp("survey"))


def said(requests):
    """Return each request's parameters, less those at their defaults."""
    return [
        {
            name: value
            for name, value in each.parameters.items()
            if value != catalog.find(each.recipe).parameters.model_fields[name].default
        }
        for each in requests
    ]


@pytest.mark.parametrize("question", re.findall(r"`(.+?)`", PAGE.split("## Tables")[1].split("## ")[0]))
def test_an_example_of_the_manual_gives_its_design(maze, question):
    assert said(read(question, maze).requests) == IN_THE_MANUAL[question]


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("compare recall by arm, C/S only", {"target": "arm", "where": ["schedule = C/S"]}),
        ("compare recall between the two schedules", {"target": "schedule"}),
        (
            "is recall worse with high dose than placebo?",
            {"target": "arm", "groups": ["high dose", "placebo"]},
        ),
        (
            "recall by schedule, without the low dose",
            {"target": "schedule", "where": ["arm != low dose"]},
        ),
        (
            "compare recall by arm where coffee intake is above 10",
            {"target": "arm", "where": ["weekly_coffee_intake > 10"]},
        ),
    ],
)
def test_part_of_a_name_is_enough_and_no_filter_is_lost(survey, question, expected):
    assert said(read(question, survey).requests) == [{"measures": ["Recall quality"]} | expected]


def test_a_name_that_was_taken_loosely_is_said_back(survey):
    assert read("does coffee intake differ by arm?", survey).taken == [
        "“coffee intake” as weekly_coffee_intake"
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("females only", {"where": ["sex = F"]}),
        ("also adjust for age", {"covariates": ["age"]}),
        ("same for weight", {"measures": ["weight"]}),
        ("add treatment as a factor", {"factors": ["treatment"]}),
        ("use a rank test", {"ranks": True}),
        ("just the first 3 days", {"where": ["day <= 3"]}),
    ],
)
def test_a_follow_up_changes_only_what_it_names(maze, change, expected):
    earlier = read("compare latency by genotype", maze).requests
    assert not is_whole(change, maze, earlier)
    assert said(read(change, maze, earlier).requests) == [BY_GENOTYPE | expected]


def test_a_whole_question_inherits_nothing(maze):
    earlier = read("compare latency by genotype, females only", maze).requests
    assert is_whole("does weight differ by treatment?", maze, earlier)


@pytest.mark.parametrize(
    "question",
    [
        "compare latency by genotype in the lesioned mice",
        "compare grooming by genotype",
        "compare latency by genotype, adjusting for handedness",
        "compare latency in hets vs WT",
        "does the slope of latency on grooming differ between genotypes?",
        "is the Stroop effect on latency bigger in KO than in WT?",
    ],
)
def test_a_name_that_the_data_lacks_stops_the_run_with_a_way_on(maze, question):
    with pytest.raises(Unclear) as raised:
        read(question, maze)
    assert len(raised.value.clarification.choices) > 1


def test_long_menus_come_one_at_a_time_and_one_answer_to_each_gives_the_plan(maze):
    question, pins = "compare grooming by genotype, adjusting for handedness", {}
    for reply in ("latency", "age"):
        with pytest.raises(Unclear) as raised:
            read(question, maze, pinned=pins)
        asked = raised.value.clarification
        assert asked.listed <= 8
        pins |= asked.all_choices[asked.match(reply)].pins
    assert said(read(question, maze, pinned=pins).requests) == [BY_GENOTYPE | {"covariates": ["age"]}]


def test_a_method_that_nissl_lacks_is_not_swapped_for_another(maze):
    with pytest.raises(Unable, match="Bayesian"):
        read("compare latency by genotype with a Bayesian model", maze)


def test_an_open_question_is_about_the_one_measure_that_it_names(maze):
    assert said(read("what correlates with weight?", maze).requests) == [{"outcome": "weight"}]


def test_a_word_of_a_tables_name_picks_it_and_is_no_abbreviation(tmp_path):
    rng = np.random.default_rng(2)
    for task in ("recall", "study"):
        columns = {"group": ["a", "b"] * 10, "rt": rng.normal(1, 0.1, 20), task[::-1]: rng.normal(size=20)}
        pd.DataFrame(columns).to_csv(tmp_path / f"{task}_table.csv", index=False)
    requests = read("compare rt by group in the recall task", nissl.describe(nissl.open(tmp_path))).requests
    assert said(requests) == [{"table": "recall_table.csv", "measures": ["rt"], "target": "group"}]


def test_neurons_are_grouped_by_their_folders(tmp_path):
    for folder, length in product(("basket", "stellate"), (10, 20, 30)):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / f"{length}.swc").write_text(f"1 1 0 0 0 5 -1\n2 3 {length} 0 0 1 1\n")
    profile = nissl.describe(nissl.open(tmp_path))
    for question in ("cable length by cell type", "is the cable longer in basket than in stellate cells?"):
        assert read(question, profile).requests[0].parameters["target"] == "folder"


def test_only_in_a_follow_up_replaces_the_covariates(maze):
    earlier = read("compare latency by genotype, adjusting for age and weight", maze).requests
    assert said(read("adjust for age only", maze, earlier).requests) == [
        BY_GENOTYPE | {"covariates": ["age"]}
    ]


@pytest.fixture(scope="module")
def ward(tmp_path_factory):
    rng, folder = np.random.default_rng(3), tmp_path_factory.mktemp("ward")
    (folder / "nissl-study.yaml").write_text("sex.1: male")
    table = pd.DataFrame(
        {
            "sex": rng.choice([0, 1], 60),
            "status": rng.choice(["NonInfected", "Influenza"], 60),
            "cohort": rng.choice(["old", "middle"], 60),
            "time": np.tile([10, 20, 30, 40], 15),
            "fever": rng.normal(38, 1, 60),
        }
    )
    return profile_of(table, folder)


@pytest.mark.parametrize(
    ("question", "condition"),
    [
        ("fever by cohort, women only", "sex = 0"),
        ("fever by cohort, infected only", "status = Influenza"),
        ("fever by cohort, just the first 20 minutes", "time <= 20"),
    ],
)
def test_a_filter_keeps_what_it_says_and_not_its_opposite(ward, question, condition):
    assert read(question, ward).requests[0].parameters["where"] == [condition]


def test_a_word_is_not_taken_for_its_opposite(ward):
    with pytest.raises(Unclear):
        read("fever by sex, young only", ward)


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("compare latency by genotype at day 5", {"where": ["day = 5"]}),
        ("compare latency by genotype, use day=1 rows", {"where": ["day = 1"]}),
        ("2 x 2 ANOVA of latency by genotype and sex", {"factors": ["sex"]}),
    ],
)
def test_a_number_finds_its_place(maze, question, expected):
    assert said(read(question, maze).requests) == [BY_GENOTYPE | expected]


def test_an_individuals_number_is_no_level_of_a_factor(maze):
    earlier = read("compare latency by day", maze).requests
    assert read("drop subj 3", maze, earlier).requests[0].parameters["where"][0].startswith("mouse !=")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("compare recall by arm, with Tukey's test", {"post_hoc": "tukey"}),
        (
            "compare recall in each arm against placebo, by Dunnett",
            {"post_hoc": "dunnett", "control": "placebo"},
        ),
    ],
)
def test_contrasts_after_an_anova_can_be_named(survey, words, expected):
    assert said(read(words, survey).requests) == [
        {"measures": ["Recall quality"], "target": "arm"} | expected
    ]


def test_a_reply_that_only_names_an_option_keeps_the_analysis(survey):
    earlier = read("compare recall by arm", survey).requests
    assert said(read("run all variants", survey, earlier).requests) == [
        said(earlier)[0] | {"robustness": "full"}
    ]


@pytest.mark.parametrize(
    ("words", "bars"),
    [
        ("error bars as SEM", "sem"),
        ("show SD instead of the confidence intervals", "sd"),
        ("mean ± sem please", "sem"),
    ],
)
def test_other_error_bars_keep_the_test(survey, words, bars):
    earlier = read("compare recall by arm", survey).requests
    assert said(read(words, survey, earlier).requests) == [said(earlier)[0] | {"error_bars": bars}]
