import numpy as np
import pandas as pd
import pytest

from nissl.errors import Ambiguous
from nissl.study.inference import design_of, variable_of
from nissl.study.measured import Measured
from nissl.study.questions import require_known_censoring
from nissl.tables.table import Table

RANDOM = np.random.default_rng


def design(columns, factors, *, alike=None, **options):
    frame = pd.DataFrame(columns)
    y = RANDOM(0).normal(size=len(frame))
    if alike is not None:
        y += 3 * RANDOM(1).normal(size=len(frame))[alike]
    return design_of(Measured(Table("t", frame.assign(y=y))), ["y"], factors, **options)


def halves(size, first="a", second="b"):
    return np.repeat([first, second], size // 2)


def test_a_column_that_only_crosses_the_factor_is_no_unit():
    who = np.repeat(np.arange(14), 4)
    found = design({"code": 560 + who, "session": np.tile([1, 2, 3, 4], 14), "arm": halves(56)}, ["arm"])
    assert found.line() == "arm (between 14 code IDs); 4 sessions a code ID"


def test_the_coarsest_grouping_that_was_assigned_whole_is_the_unit():
    fish = np.repeat(np.arange(32), 3)
    columns = {"Becken": [f"B{each // 4}" for each in fish], "fish": fish, "diet": halves(96)}
    found = design(columns | {"line": np.where(fish % 2, "x", "y")}, ["diet", "line"])
    assert [(each.assigned_to, each.is_within) for each in found.factors] == [
        ("Becken", False),
        ("fish", True),
    ]


def test_a_repeat_inside_an_id_is_no_animal():
    rat = np.repeat(np.arange(10), 3)
    ids = [f"R{each}.{'abc'[at % 3]}" for at, each in enumerate(rat)]
    found = design({"rat": ids, "arm": halves(30)}, ["arm"], alike=rat)
    assert (found.unit, found.units.nunique()) == ("rat", 10)
    assert "taken as one rat" in found.notes[0]


def test_a_label_that_spells_out_the_conditions_is_no_unit():
    sex, arm = np.tile(["f", "m"], 20), halves(40)
    columns = {"class": np.char.add(arm, sex), "sex": sex, "arm": arm}
    assert design(columns, ["arm"]).units.nunique() == 40


def test_a_score_that_separates_the_groups_is_no_unit():
    score = np.r_[RANDOM(0).binomial(14, 0.6, 30) + 8, RANDOM(0).binomial(6, 0.7, 30) + 24]
    assert design({"q": score, "arm": halves(60)}, ["arm"]).units.nunique() == 60


def test_a_batch_that_is_a_whole_group_is_a_confound_and_no_unit():
    columns = {"rat": range(12), "batch": [1] * 6 + [2] * 3 + [3] * 3, "arm": halves(12)}
    assert design(columns, ["arm"]).unit == "rat"


def test_ids_that_restart_are_told_from_pairs():
    restarting = design({"no": [*range(1, 12), *range(1, 8)], "arm": ["a"] * 11 + ["b"] * 7}, ["arm"])
    assert (restarting.units.nunique(), restarting.factors[0].is_within) == (18, False)
    who = np.tile(np.arange(12), 2)
    assert design({"no": who + 1, "arm": halves(24)}, ["arm"], alike=who).factors[0].is_within


def test_ids_that_may_restart_are_asked_about_once():
    columns = {"no": np.tile(np.arange(1, 10), 2), "arm": halves(18)}
    with pytest.raises(Ambiguous, match="same individuals") as question:
        design(columns, ["arm"])
    answers = [design(columns, ["arm"], pairing=each).units.nunique() for each in question.value.options]
    assert answers == [9, 18]


def test_groups_that_were_sorted_and_then_numbered_are_not_taken_for_pairs():
    size = np.sort(RANDOM(2).normal(size=(4, 25))).ravel()
    frame = pd.DataFrame(
        {"ID": np.tile(np.arange(1, 26), 4), "arm": np.repeat(list("abcd"), 25), "size": size}
    )
    frame["y"] = size + RANDOM(3).normal(0, 0.5, 100)
    with pytest.raises(Ambiguous, match="same individuals"):
        design_of(Measured(Table("t", frame)), ["y"], ["arm"])
    assert design_of(Measured(Table("t", frame.drop(columns="size"))), ["y"], ["arm"]).factors[0].is_within


def test_items_cross_people():
    who, item = np.repeat(np.arange(8), 12), np.tile(np.arange(12), 8)
    found = design(
        {"subject": who, "face": item + 300, "mood": np.where(item < 6, "sad", "glad")}, ["mood"], alike=who
    )
    assert [(each.column, each.is_crossed) for each in found.groupings] == [
        ("subject", False),
        ("face", True),
    ]
    assert found.factors[0].assigned_to == "face"


def test_the_rows_of_one_animal_have_its_sessions_as_units():
    columns = {"mouse": np.repeat([1, 2], 24), "session": np.tile(np.repeat([1, 2, 3, 4], 6), 2)}
    found = design(columns | {"cue": np.tile(["l", "r"], 24)}, ["cue"], rows=pd.RangeIndex(24))
    assert (found.single, found.unit, found.units.nunique()) == (["mouse"], "session", 4)


def test_rows_with_no_id_are_counted_as_left_out():
    found = design({"mouse": [None, *np.repeat(range(8), 3)[1:]], "arm": halves(24)}, ["arm"])
    assert [(each.count, each.reason) for each in found.exclusions] == [(1, "no value for mouse")]


def test_codes_are_adjusted_for_as_categories_and_amounts_as_slopes():
    columns = {"arm": halves(40), "k": np.tile([1, 2, 3, 4], 10), "j": RANDOM(0).integers(20, 80, 40)}
    found = design(columns, ["arm"], covariates=["k", "j"])
    assert [each.kind for each in found.covariates] == ["category", "amount"]


def test_rows_are_in_time_only_where_a_column_says_so():
    assert design({"subject": range(40), "arm": halves(40)}, ["arm"]).time == ""
    assert design({"trial": RANDOM(0).permutation(40), "arm": halves(40)}, ["arm"]).time == "trial"


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("v", RANDOM(0).poisson(2, 60), "count"),
        ("v", RANDOM(0).integers(1, 6, 60), "ordered"),
        ("v", ["severe", "mild", "moderate"] * 4, "ordered"),
        ("v", RANDOM(0).beta(2, 2, 60), "proportion"),
        ("v", RANDOM(0).normal(0, 1, 500).clip(-3.1, 3.1), "amount"),
        ("v", RANDOM(0).vonmises(0, 2, 80) % (2 * np.pi), "angle"),
        ("heading", RANDOM(0).uniform(-170, 170, 12), "angle"),
        ("knee angle", RANDOM(0).uniform(20, 70, 30), "amount"),
        ("v", ["no", "yes"] * 5, "binary"),
    ],
)
def test_the_kind_of_a_column_follows_from_its_values(name, values, kind):
    assert variable_of(Table("t", pd.DataFrame({name: values})), name).kind == kind


@pytest.mark.parametrize("ended", [0, 1])
def test_durations_that_pile_up_at_the_end_are_censored(ended):
    times = RANDOM(0).exponential(50, 40).round(1)
    columns = {"u": np.minimum(times, 60), "arm": halves(40), "w": np.where(times < 60, ended, 1 - ended)}
    variable = variable_of(Table("t", pd.DataFrame(columns)), "u")
    assert (variable.kind, variable.event, variable.ended) == ("duration", "w", str(ended))


@pytest.mark.parametrize("flag", ["fustat", "w"])
def test_a_flag_beside_a_waiting_time_is_asked_about_whatever_it_is_called(flag):
    random = RANDOM(0)
    columns = {"days": random.exponential(50, 40), "arm": halves(40), flag: random.integers(2, size=40)}
    with pytest.raises(Ambiguous, match=f"Does {flag} say whether each days ended"):
        require_known_censoring(Table("t", pd.DataFrame(columns)), "days", ["arm"])


def test_a_measurement_with_chance_ties_is_no_id():
    mass = RANDOM(3).choice(np.arange(2000, 4000, 7), 160)
    frame = pd.DataFrame(
        {"mass": mass, "light": mass < 2600, "arm": halves(160), "y": RANDOM(4).normal(size=160)}
    )
    for outcome, factor in (("y", "arm"), ("y", "light"), ("light", "arm")):
        assert design_of(Measured(Table("t", frame)), [outcome], [factor]).units.nunique() == 160


def test_complete_blocks_are_the_units_but_blocks_of_trials_are_not():
    columns = {"block": np.repeat(range(1, 6), 6), "feed": np.tile(["x", "y", "z"], 10)}
    assert design(columns, ["feed"]).line().startswith("feed (within); 5 blocks")
    assert not design(columns | {"trial": range(30)}, ["feed"]).groupings


def test_ids_with_both_levels_equally_often_are_individuals_however_often_that_is():
    who = np.repeat(np.arange(9), [4, 6, 8, 10, 4, 6, 8, 10, 6])
    found = design({"ewe": who + 1, "eye": np.tile(["od", "os"], 31)}, ["eye"], alike=who)
    assert found.line().startswith("eye (within); 9 ewe IDs")


def test_an_id_that_spells_out_the_animal_and_the_tissue_adds_no_level():
    rat, tissue = np.repeat(np.arange(12), 4), np.tile(["gut-wall", "gut-lumen", "ear-skin", "ear-bone"], 12)
    ids = [f"R{each}_{where}" for each, where in zip(rat, tissue, strict=True)]
    columns = {"sample_id": ids, "rat": [f"R{each}" for each in rat], "arm": halves(48)}
    found = design(columns, ["arm"], alike=np.arange(48) // 2)
    assert ([each.column for each in found.groupings], found.row) == (["rat"], "sample ID")


def test_one_repeated_id_among_single_ones_is_named():
    found = design({"mouse": [*range(501, 520), 519], "arm": halves(20)}, ["arm"])
    assert "mouse 519 has several rows, with different values" in found.notes[0]


def test_the_table_s_rows_stay_rows_when_one_of_each_animal_is_chosen():
    columns = {"mouse": np.repeat(range(501, 511), 2), "arm": halves(20)}
    found = design(columns, ["arm"], rows=pd.RangeIndex(0, 20, 2))
    assert (found.row, found.table_row) == ("mouse", "row")


def broods():
    sizes = RANDOM(2).integers(4, 12, 24)
    dam = np.repeat(np.arange(24), sizes)
    mass = 3 * RANDOM(1).normal(size=24)[dam] + RANDOM(0).normal(size=len(dam))
    return Measured(Table("t", pd.DataFrame({"dam": dam + 1, "born": sizes[dam], "mass": mass})))


def test_a_number_that_each_litter_has_is_no_unit():
    assert design_of(broods(), ["mass"], []).unit == "row"


def test_an_outcome_that_each_litter_has_once_counts_once():
    assert design_of(broods(), ["born"], [], amounts=["mass"]).units.nunique() == 24


def test_trials_that_go_back_and_forth_are_paired_but_sorted_lists_are_asked_about():
    who = np.repeat(np.arange(1, 9), 200)
    mixed = design({"subject": who, "cue": RANDOM(5).choice(["x", "z"], 1600)}, ["cue"])
    assert (mixed.units.nunique(), mixed.factors[0].is_within) == (8, True)
    for cue in (np.tile(["x", "z"], 800), np.tile(halves(200), 8)):
        with pytest.raises(Ambiguous, match="same individuals"):
            design({"subject": who, "cue": cue}, ["cue"])


def test_the_pseudonyms_of_raters_are_not_the_subjects():
    rat = np.repeat(np.arange(12), 4)
    columns = {"rat": rat + 500, "scorer": [f"person{each % 3 + 1}" for each in rat]}
    assert design(columns | {"light": np.tile(["on", "off"], 24)}, ["light"]).units.nunique() == 12


def test_a_grade_is_no_id_for_sharing_what_the_factor_decides():
    stage = RANDOM(0).integers(0, 4, 120)
    columns = {
        "stage": stage,
        "mild": stage < 2,
        "hh": RANDOM(1).choice(5, 120, p=[0.3, 0.3, 0.1, 0.1, 0.2]) + 1,
    }
    assert design(columns, ["stage"]).units.nunique() == 120


@pytest.mark.parametrize(("name", "prefix"), [("mouse", "m"), ("Rat ID", "R-"), ("participant", "P")])
def test_coded_ids_in_both_groups_are_pairs_only_on_evidence(name, prefix):
    who = np.tile(np.arange(12), 2)
    ids = {name: [f"{prefix}{each + 1:02}" for each in who]}
    with pytest.raises(Ambiguous, match="same individuals"):
        design(ids | {"diet": halves(24, "chow", "fat")}, ["diet"])
    assert design(ids | {"diet": halves(24, "chow", "fat")}, ["diet"], alike=who).factors[0].is_within
    for factor, levels in (("phase", ("before", "after")), ("timepoint", "ab"), ("laser", ("on", "off"))):
        assert design(ids | {factor: halves(24, *levels)}, [factor]).factors[0].is_within


@pytest.mark.parametrize("codes", [range(1, 7), range(9), [101, 104, 205, 310, 311]])
def test_many_codes_are_asked_about_where_no_line_fits(codes):
    place = np.tile(np.arange(len(codes)), 10)
    frame = pd.DataFrame({"centre": np.array(codes)[place], "y": RANDOM(0).normal(size=len(place))})
    with pytest.raises(Ambiguous, match="codes of categories"):
        design_of(
            Measured(Table("t", frame.assign(y=frame.y + 2 * (place % 2)))), ["y"], [], amounts=["centre"]
        )
    found = design_of(Measured(Table("t", frame.assign(y=frame.y + place))), ["y"], [], amounts=["centre"])
    assert not found.factors[0].levels
