"""What a question on acquisitions asks and no slot takes is asked back or told."""

import pytest

from nissl.profile import Profile, TableProfile
from nissl.profile.acquired import AcquiredProfile
from nissl.recipes import catalog
from nissl.recipes.reading import Unclear, read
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
