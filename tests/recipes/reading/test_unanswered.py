"""What a question on acquisitions asks and no slot takes is asked back or told."""

import pytest

from nissl.agents.messages import threads
from nissl.agents.values.plans import Brief
from nissl.profile import Profile, TableProfile
from nissl.profile.acquired import AcquiredProfile
from nissl.recipes import catalog
from nissl.recipes.reading import Unclear, read
from nissl.recipes.reading.drafting import drafted
from nissl.recipes.reading.request import Request
from nissl.recipes.slots.menus import card_lines
from tests.recipes.reading.profiles import category

pytestmark = pytest.mark.slow


def holding(kind, *columns, **more):
    about = TableProfile(name="the list of recordings", rows=12, columns=list(columns))
    return Profile(
        name="lab", kind="intracellular", acquired=[AcquiredProfile(kind=kind, count=12, about=about, **more)]
    )


CELLS = holding("intracellular", category("genotype", "WT, KO"))
SCANS = holding(
    "regional_measures",
    category("timepoint", "1, 2, 3"),
    category("DX_GROUP", "1, 2"),
    category("SITE_ID", "UM_1, UM_2, NYU"),
    names=["hippocampus", "amygdala"],
)
FIBRES = holding("photometry", factors={"event": ["cue"]})
RUNS = holding("fmri", category("arm", "x1, x2"), factors={"trial_type": ["face", "house"]})


def asked(question, profile):
    with pytest.raises(Unclear) as raised:
        read(question, profile)
    return raised.value.clarification


def after_choice(question, profile, at=0):
    (request,) = read(question, profile, pinned=asked(question, profile).choices[at].pins).requests
    return request.parameters


@pytest.mark.parametrize(
    ("rest", "ignored"),
    [
        (", and which one looks fast spiking?", ["which one looks fast spiking"]),
        ("? are these pyramidal cells?", ["are these pyramidal cells"]),
        ("? can you plot it?", []),
        (" by genotype? is it significant? what does that mean?", []),
    ],
)
def test_a_further_question_that_is_not_answered_is_told(rest, ignored):
    assert read(f"what is the rheobase{rest}", CELLS).ignored == ignored


def test_a_code_and_a_word_of_size_are_no_site():
    (request,) = read("is the hippocampal volume of DX_GROUP 1 bigger?", SCANS).requests
    assert (request.parameters["groups"], request.parameters["where"]) == (["1", "2"], [])


@pytest.mark.parametrize(
    ("question", "design"),
    [
        ("does hippocampal volume change over time?", ("timepoint", [], [])),
        ("hippocampal volume before and after ECT", ("timepoint", ["1", "3"], [])),
        ("is hippocampal volume bigger after ECT than before?", ("timepoint", ["3", "1"], [])),
        ("does hippocampal volume change over time by DX_GROUP?", ("DX_GROUP", [], ["timepoint"])),
    ],
)
def test_times_in_the_askers_words_are_offered_their_column(question, design):
    found = after_choice(question, SCANS)
    assert (found["target"], found["groups"], found["factors"]) == design


@pytest.mark.parametrize(
    "question",
    [
        "compare the response in the first 30 cues with the last 30",
        "is the response to the cue bigger in early than late trials?",
    ],
)
def test_first_against_last_trials_is_offered_a_line(question):
    assert after_choice(question, FIBRES)["over_trials"]


@pytest.mark.parametrize(
    "question",
    [
        "is the activation map of face vs house stronger in patients?",
        "is PCC seed connectivity weaker in patients?",
        "does PCC seed connectivity decrease?",
    ],
)
def test_a_map_does_not_answer_a_comparison_that_it_does_not_make(question):
    labels = [each.label for each in asked(question, RUNS).choices]
    assert labels == ["Compare by arm", "Go on without that comparison"]


def test_a_card_has_the_defaults_of_a_comparison_only_if_there_is_one():
    recipe = catalog.find("intrinsic_properties")
    alone, compared = (str(card_lines(recipe, each, CELLS)[1]) for each in ({}, {"target": "genotype"}))
    assert "Pairing" in compared and "for pairs" not in compared
    assert not any(each in alone for each in ("Pairing", "Rank test", "compare groups", "for pairs"))


def test_a_question_after_words_that_are_given_up_is_told_too():
    question, profile = "distance with 7 widgets and is there any rearing?", holding("pose")
    pins = asked(question, profile).choices[-1].pins
    assert "is there any rearing" in read(question, profile, pinned=pins).ignored


PATIENTS = holding(
    "regional_measures", category("dx", "AD, CN, MCI"), category("sex", "F, M"), names=["hippocampus"]
)
NIGHTS = holding("sleep", category("group", "WT, KO"))
SERIES = holding("regional_series", names=["LPCC", "LAng", "LHip"])


@pytest.mark.parametrize(
    "question",
    [
        "is hippocampal volume smaller in AD and MCI than in controls, correcting for sex?",
        "is hippocampal volume in controls larger than in AD and MCI?",
        "do controls have a larger hippocampal volume than AD and MCI?",
        "hippocampal volume: controls vs AD and MCI",
        "compare hippocampal volume in AD and MCI with healthy controls",
        "is hippocampal volume smaller in AD and MCI than in the elderly?",
    ],
)
def test_several_groups_on_one_side_are_each_set_against_the_other_side(question):
    found = after_choice(question, PATIENTS)
    assert (sorted(found["groups"]), found["control"]) == (["AD", "CN", "MCI"], "CN")


@pytest.mark.parametrize(
    "reply",
    ["no, CN are the controls. I want each patient group against them", "use CN as the control group"],
)
def test_a_reply_names_the_control_until_it_is_no_longer_compared(reply):
    first = Request("regional_measures", {"target": "dx", "groups": ["AD", "MCI"]})
    second = drafted(reply, PATIENTS, first, {}).values
    assert (second["groups"], second["control"]) == ([], "CN")
    assert not drafted("AD vs MCI", PATIENTS, Request(first.recipe, second), {}).values["control"]


@pytest.mark.parametrize(
    ("question", "measures"),
    [
        ("do KO have fewer sleep bouts or shorter ones than WT?", ["bouts", "bout_length"]),
        ("number and duration of bouts, KO vs WT", ["bouts", "bout_length"]),
        ("are bouts longer in KO than WT?", ["bout_length"]),
        ("do KO have more bouts and shorter sleep latency than WT?", ["bouts", "sleep_latency"]),
    ],
)
def test_the_length_of_bouts_is_not_answered_with_their_number(question, measures):
    assert drafted(question, NIGHTS, Request("sleep_architecture", {}), {}).values["measures"] == measures


@pytest.mark.parametrize(
    "question", ["connectivity between LPCC and the banana cortex", "is the insula connected to LPCC?"]
)
def test_the_unknown_end_of_a_connection_is_asked_about(question):
    at = asked(question, SERIES).match("LAng")
    assert after_choice(question, SERIES, at)["regions"] == ["LPCC", "LAng"]


def test_a_reply_that_explains_words_keeps_the_question():
    question = "how strongly is LPCC connected to the angular gyrus, regressing out the ventricle signal?"
    brief = Brief(words="Vent is the ventricle signal, and LAng is the angular gyrus", unanswered=question)
    assert threads.completed(brief, SERIES).words.startswith(question)
    other = brief.model_copy(update={"words": "what is the resting connectivity of LHip?"})
    assert threads.completed(other, SERIES).words == other.words


def test_a_correction_that_names_both_channels_is_read_whole():
    profile = holding("photometry", names=["F_410nm", "F_470nm", "F_560nm"])
    (request,), ignored, _ = read("correct the 470 with the 410 isosbestic and count transients", profile)
    found = request.parameters
    assert (found["signals"], found["control_channel"], ignored) == (["F_470nm"], "F_410nm", [])
