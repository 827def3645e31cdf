"""The messages here are model-written."""

from pathlib import Path

import pytest

from nissl.agents.messages import details
from nissl.agents.messages.intents import decide
from nissl.recipes.reading.language.classifier import examples_in


def intent(text, **context):
    return decide(text, **{"in_thread": True, "has_data": True} | context).intent


def test_most_messages_that_were_not_learned_from_are_understood():
    examples = examples_in(Path(__file__).with_name("held_out.txt"))
    found = [(wanted, intent(text)) for wanted, texts in examples.items() for text in texts]
    assert sum(wanted == got for wanted, got in found) >= 0.85 * len(found)
    assert not [got for wanted, got in found if got in ("cancel", "delete", "search") and got != wanted]


@pytest.mark.parametrize(
    "text",
    [
        "no rush, but also compare gamma",
        "don't stop",
        "stop trials only",
        "stop at 2 s",
        "cancel the filter on age",
        "delete rat 4",
        "delete that column",
        "should I delete it?",
        "forget it",
    ],
)
def test_nothing_is_stopped_or_deleted_without_plain_words(text):
    assert intent(text) in ("analyse", "chat")


@pytest.mark.parametrize("text", ["again with 200 shuffles", "thanks, now Purkinje", "continue to day 9"])
def test_words_beside_a_bare_order_are_not_lost(text):
    assert intent(text) == "analyse"


@pytest.mark.parametrize(
    "text",
    [
        "Is there any effect of age in this dataset",
        "is there any data from older patients",
        "find the noisiest recordings",
        "which of our public datasets has more women",
        "any open questions?",
        "any datasets on tinnitus?",
        "search for a sex effect in the data",
    ],
)
def test_words_leave_the_machine_only_if_they_name_the_archives(text):
    assert intent(text) != "search"
    assert intent("search openneuro for tinnitus") == "search"


def test_with_no_data_in_hand_it_is_enough_to_ask_for_some():
    assert decide("find zebrafish data").intent == "search"
    assert decide("find zebrafish data", attached="/lab/fish.csv").intent != "search"


def test_a_name_of_data_does_not_sway_the_intent():
    assert decide("what's in cancel_report.csv?").intent == "describe"


@pytest.mark.parametrize(
    "text", ["no opto", "no rush, but also compare theta", "sorry, also beta", "waiting time"]
)
def test_a_follow_up_that_adds_does_not_take_the_run_back(text):
    assert not details.takes_back(text)
    assert details.takes_back("no, theta") and details.takes_back("use beta instead")
