import pytest

from nissl.agents.messages import intents


def short(text, in_thread=True):
    return " + ".join(
        " ".join([each.kind, *([str(each.number)] if each.number else []), *each.which])
        for each in intents.decide(text, in_thread).errands
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fig 2 as svg, dont rerun", "figure 2 svg"),
        ("Can I have the second figure as a PDF please?", "figure 2 pdf"),
        ("vector version for the poster", "figure svg"),
        ("the data behind fig 1 as csv", "table 1"),
        ("send the report as pdf", "document report"),
        ("methods para + cites", "methods"),
        ("why'd the number change, and what did this cost", "change + cost"),
        ("how long will it take?", "status"),
        ("paper got 98%, why are you worse", "reason"),
        ("what does that mean?", "reason"),
        ("wrong file, delete that", "delete"),
        ("does sub 14 have alzheimer's?", "diagnosis"),
        ("please diagnose this patient", "diagnosis"),
        ("as svg, but alpha only", ""),
        ("use the other csv", ""),
        ("delete that subject", ""),
        ("drop the first 10 trials", ""),
        ("why not control for age", ""),
        ("does the switch cost differ by group", ""),
        ("compare by medication status", ""),
        ("is sub 14 usable?", ""),
        ("can EEG diagnose patients vs controls", ""),
        ("p=.07, try 320-380ms?", ""),
    ],
)
def test_what_a_message_asks_to_be_handed(text, expected):
    assert short(text) == expected


def test_a_first_message_is_an_errand_only_if_it_asks_for_a_diagnosis():
    assert (short("why do patients differ", False), short("do I have ADHD?", False)) == ("", "diagnosis")
