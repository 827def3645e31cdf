"""Words reach the parameters that they mean, and the benchmark's judge tells right from wrong."""

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.benchmarks.recipes import gathered
from nissl.benchmarks.retrieval.judging import RIGHT, WRONG, SourceText, judge
from nissl.benchmarks.retrieval.tables import read_cases
from nissl.recipes import catalog
from nissl.recipes.reading import Request, Unclear, read
from nissl.selection.rows import meets
from nissl.tables.table import Table
from tests.agents.learning import candidates
from tests.recipes.reading.profiles import PROFILES


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    file = tmp_path_factory.mktemp("data") / "cells.csv"
    numbers = np.random.default_rng(0).normal(size=(60, 3))
    frame = pd.DataFrame(numbers, columns=["spike_width", "Hold Time", "depth"])
    frame.assign(kind=["stellate", "granule"] * 30, diet=["fat", "lean", "chow"] * 20).to_csv(
        file, index=False
    )
    return SourceText(file)


@pytest.fixture
def learned(tmp_path, monkeypatch):
    (tmp_path / "analysis.py").write_text(candidates.CODE)
    told = {key: candidates.WRITTEN[key] for key in ("name", "aim", "data", "asks", "examples", "manual")}
    recipe = catalog.Recipe(**told, version=1, origin="learned", folder=tmp_path)
    monkeypatch.setattr(catalog, "learned", lambda: {recipe.name: recipe})
    return candidates.latencies(tmp_path / "data" / "pool-2.csv", "diet", "distance")


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("compare depth, stellate vs granule => compare_groups target=kind; measures=depth", RIGHT),
        ("compare depth by kind => compare_groups target=kind; measures=depth; table=cells", RIGHT),
        ("correlate depth with narrow spikes => association measures=depth, spike_width", RIGHT),
        ("compare depth by kind => compare_groups target=diet; measures=depth", WRONG),
        ("compare depth by kind => compare_groups target=kind", WRONG),
        ("compare depth, fat vs lean => compare_groups target=diet; measures=depth", WRONG),
        ("compare depth by kind, 200 permutations => compare_groups target=kind; measures=depth", WRONG),
    ],
)
def test_the_judge_is_fair_both_ways(cells, tmp_path, line, verdict):
    (tmp_path / "table.txt").write_text(line)
    (case,) = read_cases(tmp_path / "table.txt")
    assert judge(case, cells)[0] == verdict


def test_a_verb_is_not_part_of_a_columns_name(cells):
    earlier = cells.plan("compare depth by kind", [], {})
    (call,) = cells.plan("does it hold in lean only", earlier, {})
    assert (call.parameters["measures"], call.parameters["where"]) == (["depth"], ["diet = lean"])


def test_a_learned_recipe_binds(learned):
    profile = nissl.describe(nissl.open(learned))
    (call,) = read("trimmed gap in distance by diet in pool-2.csv", profile).requests
    assert (call.parameters["target"], call.parameters["measure"]) == ("diet", "distance")


def test_a_required_parameter_that_is_not_named_is_asked_for(learned):
    profile = nissl.describe(nissl.open(learned))
    with pytest.raises(Unclear) as asked:
        read("trimmed gap by diet", profile)
    (choice,) = asked.value.clarification.choices
    assert read("trimmed gap by diet", profile, pinned=choice.pins)[0][0].parameters["measure"] == "distance"


def test_one_subject_is_not_handed_down_to_a_comparison_of_groups():
    earlier = [Request("eeg_quality", {"where": ["subject = 3"]})]
    (call,) = read("classify AD vs controls", PROFILES["memory clinic"], earlier).requests
    assert call.parameters["where"] == []


def test_a_bare_number_finds_the_id_that_ends_in_it():
    people = Table("people", pd.DataFrame(index=pd.Index(["S003", "S030"], name="subject")))
    assert meets(people, "subject = 3").tolist() == [True, False]


@pytest.mark.parametrize(
    "wording",
    ["given hold time", "once hold time is controlled", "with hold time held constant", "net of hold time"],
)
def test_a_covariate_is_not_a_measure(cells, wording):
    (call,) = cells.plan(f"correlate depth and spike width {wording}", [], {})
    assert sorted([call.parameters["outcome"], *call.parameters["measures"]]) == ["depth", "spike_width"]
    assert call.parameters["covariates"] == ["Hold Time"]


@pytest.mark.parametrize(
    ("question", "asked"),
    [
        ("does depth correlate with capacitance", "capacitance"),
        ("is capacitance higher in stellate than granule", "capacitance"),
    ],
)
def test_a_measure_that_the_table_lacks_is_asked_about(cells, question, asked):
    with pytest.raises(Unclear, match=asked):
        cells.plan(question, [], {})


def test_what_a_question_is_about_is_no_filter(tmp_path):
    source = SourceText(gathered("PLANTED")["choices_in_blocks"](tmp_path))
    assert source.plan("does being rewarded sway the next choice", [], {})[0].parameters["where"] == []
    assert source.plan("psychometric curve on rewarded trials", [], {})[0].parameters["where"] == [
        "rewarded = 1"
    ]


def test_the_participants_table_answers_only_questions_about_itself(tmp_path):
    source = SourceText(gathered("PLANTED")["eeg_groups"](tmp_path))
    (call,) = source.plan("are the arms matched for age", [], {})
    assert (call.recipe, call.parameters["measures"]) == ("compare_groups", ["age"])
    (call,) = source.plan("is theta higher in patients given age", [], {})
    assert (call.recipe, call.parameters["covariates"]) == ("band_power", ["age"])


@pytest.mark.parametrize("said", ["imag coherence", "the imaginary part of coherence"])
def test_a_shortened_option_is_not_taken_for_a_shorter_one(said, tmp_path):
    profile = nissl.describe(nissl.open(gathered("PLANTED")["eeg_groups"](tmp_path)))
    [call] = read(f"{said} by arm", profile).requests
    assert call.parameters["method"] == "imaginary_coherence"
    with pytest.raises(Unclear):
        read("partial coherence by arm", profile)
