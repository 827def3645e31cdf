import pytest

from nissl.agents.messages import intents, teaching_requests
from nissl.agents.values.lessons import OFFERS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((words, {"kind": kind}) for kind, words in OFFERS.items()),
        ("great, can you save that as a recipe?", {"kind": "recipe"}),
        ("make it the lab default", {"kind": "lab_default"}),
        ("roll back trimmed_gap to v2", {"kind": "rollback", "name": "trimmed_gap", "version": 2}),
        ("forget 1a2b3c4d-1", {"kind": "rollback", "name": "1a2b3c4d-1"}),
        (
            "learn the burst analysis from https://doi.org/10.1000/a.b, code at github.com/lab/bursts.git",
            {"kind": "paper", "paper": "10.1000/a.b", "place": "github.com/lab/bursts.git"},
        ),
        ("forget it", None),
        ("keep only correct trials", None),
        ("use the default window", None),
        ("use the psth recipe", None),
        ("learning curves by genotype", None),
        ("what could we learn from this data?", None),
    ],
)
def test_what_asks_for_learning(text, expected):
    found = intents.decide(text, in_thread=True).teaching
    assert (found and found.model_dump(exclude_defaults=True)) == expected


def test_a_rule_is_bound_as_the_correction_that_it_states():
    said = ["we always drop early licks", "drop early licks from now on", "we never use early licks"]
    assert {teaching_requests.without_rule(each) for each in said} == {"drop early licks"}
