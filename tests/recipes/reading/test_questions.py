import pytest

from nissl.recipes.reading import Clarification, OfferedChoice, Unclear, read
from tests.recipes.reading.profiles import PROFILES
from tests.recipes.reading.table import is_same, short

CLINIC = PROFILES["memory clinic"]


def asked(question, profile):
    with pytest.raises(Unclear) as raised:
        read(question, profile)
    return raised.value.clarification


@pytest.mark.parametrize(
    ("profile", "question", "reply", "plan"),
    [
        ("memory clinic", "alpha lower in patients?", "2", "power dx[3, 1] bands(alpha)"),
        ("memory clinic", "classify AD vs FTD", "mild cognitive impairment", "classify dx[3, 2]"),
        ("memory clinic", "is low beta lower in AD?", "1", "power dx[3, 1] bands(13-21)"),
        ("memory clinic", "classify AD vs ctrl in smokers", "go on without it", "classify dx[3, 1]"),
        ("bare codes", "classify patients vs controls", "B", "classify arm[C, B]"),
        (
            "psychiatry",
            "classify SZ vs HC",
            "oddball",
            "classify participantGroup[schizophrenia, hc] task(oddball)",
        ),
        (
            "wheel",
            "decode left vs right after feedback",
            "stimSide",
            "decode stimSide[Left, Right] feedbackTime..stimOffTime",
        ),
        (
            "delayed response",
            "decode outcome during the foreperiod",
            "3",
            "decode outcome delay_start..go_cue",
        ),
    ],
)
def test_one_answer_leads_to_the_plan(profile, question, reply, plan):
    clarification = asked(question, PROFILES[profile])
    pins = clarification.choices[clarification.match(reply)].pins
    assert is_same(short(read(question, PROFILES[profile], pinned=pins)[0]), plan)


def test_an_old_answer_does_not_overrule_clear_words():
    pins = asked("classify patients vs controls", CLINIC).choices[0].pins
    assert short(read("classify men vs women", CLINIC, pinned=pins)[0]) == "classify sex[1, 2]"


@pytest.mark.parametrize(
    ("profile", "words", "plan"),
    [
        ("memory clinic", "is low beta lower in AD?; 13-20 Hz", "power dx[3, 1] bands(13-20)"),
        ("delayed response", "decode outcome; 0-300 ms after the go cue", "decode outcome go_cue[0, 0.3]"),
    ],
)
def test_an_answer_in_other_words_can_be_added_to_the_question(profile, words, plan):
    assert short(read(words, PROFILES[profile])[0]) == plan


@pytest.mark.parametrize(
    ("reply", "picked"),
    [("2", 1), ("#1.", 0), ("3", None), ("the delay one", 1), ("period", None), ("", None)],
)
def test_a_typed_reply_picks_by_number_or_by_telling_words(reply, picked):
    choices = [OfferedChoice(label="sample period"), OfferedChoice(label="delay period")]
    assert Clarification(question="When?", choices=choices).match(reply) == picked
