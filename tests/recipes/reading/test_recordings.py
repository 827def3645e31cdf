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
