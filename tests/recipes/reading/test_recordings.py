import pytest

from nissl.recipes.reading import Unclear, read
from tests.recipes.reading.profiles import PROFILES

CLINIC = PROFILES["memory clinic"]
ODDBALL = CLINIC.model_copy(
    update={
        "signals": CLINIC.signals.model_copy(
            update={
                "channels": ["Fz", "Cz", "Pz"],
                "runs": ["run-3", "run-4"],
                "events": {"rare": 4000, "common": 16000},
            }
        )
    }
)


def _bound(question, parameter):
    [call] = read(question, ODDBALL).requests
    return call.parameters[parameter]


@pytest.mark.parametrize(("ordinal", "run"), [("first", "run-3"), ("2nd", "run-4")])
def test_an_ordinal_counts_the_runs_that_there_are(ordinal, run):
    assert _bound(f"erp rare vs common, {ordinal} run", "runs") == [run]


@pytest.mark.parametrize("part", ["third run", "second half", "last block", "end of the session"])
def test_a_part_that_cannot_be_picked_is_asked_about(part):
    with pytest.raises(Unclear):
        read(f"erp rare vs common, {part}", ODDBALL)


def test_a_subtraction_leaves_out_no_channel():
    assert _bound("erp for rare minus common on Cz and Pz", "channels") == ["Cz", "Pz"]


def test_a_second_value_for_one_setting_is_asked_about():
    with pytest.raises(Unclear, match="500"):
        read("erp rare vs common, 200 permutations and 500 permutations", ODDBALL)


@pytest.mark.parametrize(
    ("place", "channels"),
    [("at the back of the scalp", ["P3", "P4", "Pz", "O1", "O2"]), ("frontal midline", ["Fz"])],
)
def test_a_place_on_the_scalp_names_its_channels(place, channels):
    assert read(f"alpha in AD vs controls, {place}", CLINIC).requests[0].parameters["channels"] == channels


@pytest.mark.parametrize(
    "question", ["theta/alpha ratio in AD vs controls", "frontal vs occipital alpha in AD"]
)
def test_bands_and_places_are_not_set_against_each_other(question):
    with pytest.raises(Unclear, match="I cannot set"):
        read(question, CLINIC)


def _after(question, reply):
    [call] = read(reply, ODDBALL, read(question, ODDBALL).requests).requests
    return call.parameters


def test_one_named_event_is_not_set_against_another():
    assert _bound("is there a P300 at Pz after the rare stimuli?", "events") == ["rare"]


def test_an_event_that_is_only_explained_is_set_against_the_other_and_that_is_said():
    reading = read("P300, rare = target", ODDBALL)
    assert reading.requests[0].parameters["events"] == ["rare", "common"]
    assert "common" in reading.taken[0]


@pytest.mark.parametrize(
    "reply",
    [
        "rare against baseline",
        "is the amplitude after rare different from zero?",
        "I didn't want a comparison with common",
        "without common",
    ],
)
def test_a_reply_can_leave_one_event_alone(reply):
    assert _after("P300 rare vs common", reply)["events"] == ["rare"]


def test_a_reply_can_give_a_lone_event_its_other_side():
    assert _after("P300 after rare", "compare it with common")["events"] == ["rare", "common"]


@pytest.mark.parametrize("option", ["average", "recorded"])
def test_a_reference_goes_by_the_words_of_the_plan(option):
    assert _after("P300 rare vs common", f"use the {option} reference")["reference"] == option


def test_a_variant_that_no_parameter_sets_is_offered_as_one():
    with pytest.raises(Unclear, match="Run all variants"):
        _after("P300 rare vs common", "with rejection at 3 times the median swing")


@pytest.mark.parametrize(
    "question", ["topomap of the P300, rare vs common", "topomap of alpha power in AD vs controls"]
)
def test_a_scalp_map_can_be_asked_of_a_recipe_that_draws_one(question):
    assert not read(question, ODDBALL).ignored
