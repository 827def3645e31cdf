"""What holds for any text, on every profile."""

import json
import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nissl.errors import InputError
from nissl.parameters import Condition
from nissl.recipes import catalog
from nissl.recipes.reading import Unclear, read
from nissl.recipes.reading.scope import Scope
from tests.recipes.reading.profiles import PROFILES, category, eeg, number
from tests.recipes.reading.table import cases

CASES = [*cases("eeg"), *cases("spikes"), *cases("unseen")]
ODD = [
    "",
    "0",
    "-1",
    "1e9",
    "9" * 30,
    "٣",
    "½",
    "@0",
    "#",
    "|",
    "=",
    "!=",
    "(",
    "\n",
    "İ",
    "vs",
    "no",
    "only",
    "and",
]
MAX_ROUNDS = 8


def mangled(name, count, seed=0):
    """Questions for a profile with words dropped, swapped and borrowed, each with the question it follows."""
    chance = random.Random(f"{seed} {name}")
    own = [case for case in CASES if case.profile == name]
    for _ in range(count):
        case = chance.choice(own)
        words = case.question.split()
        for _ in range(chance.randrange(4)):
            borrowed = chance.choice(chance.choice([own, own, CASES])).question.split()
            start, at = chance.randrange(len(borrowed)), chance.randrange(len(words) + 1)
            inserted = chance.choice(
                [[], [chance.choice(ODD)], borrowed[start : start + 3], borrowed[start:]]
            )
            words[at : at + chance.randrange(2)] = inserted
        yield case.earlier, " ".join(words)


def plans(text, profile, earlier, pick):
    """The plans that answering leads to. `pick` says which of the choices to follow."""
    waiting = [({}, [])]
    while waiting:
        pinned, questions = waiting.pop()
        try:
            yield read(text, profile, earlier, pinned)[0]
        except Unclear as unclear:
            asked = unclear.clarification
            assert asked.choices, text
            assert asked.question not in questions, text
            assert len(questions) < MAX_ROUNDS, text
            for choice in pick(asked.choices):
                waiting.append((json.loads(json.dumps(pinned | choice.pins)), [*questions, asked.question]))
        except InputError:
            pass


def assert_in_profile(call, profile):
    values, scope = call.parameters, Scope(profile, catalog.find(call.recipe))
    assert {values.get("event", ""), values.get("until", "")} <= {
        "",
        *(event.name for each in profile.sessions for event in each.events),
        "start_time",
        "stop_time",
    }
    assert set(values.get("channels", [])) <= set(scope.names("channel"))
    assert values.get("task", "") in ("", *scope.names("task"))
    assert {values.get("target", ""), *values.get("covariates", [])} <= {"", "column", *scope.names("column")}
    groups = [f"{values['target']} = {group}" for group in values.get("groups", [])]
    for name, operator, value in map(
        Condition.parse, [*values.get("where", []), *values.get("unit_where", []), *groups]
    ):
        if name not in ("subject", "trial_number") and scope.column(name).levels and operator in ("=", "!="):
            assert set(value.split("|")) <= set(scope.column(name).levels)


def first_plan(question, profile):
    with suppress(InputError):
        return read(question, profile).requests if question else []
    return []


@pytest.mark.parametrize("name", PROFILES)
def test_choices_on_mangled_questions_end_in_a_plan_that_fits_the_data_or_a_refusal(name):
    profile, chance = PROFILES[name], random.Random(0)
    for before, text in mangled(name, 12):
        for calls in plans(
            text, profile, first_plan(before, profile), lambda choices: [chance.choice(choices)]
        ):
            assert calls, text
            for call in calls:
                assert_in_profile(call, profile)


@given(
    st.sampled_from(["classify AD vs controls", "is alpha lower in AD", "compare MoCA by dx"]),
    st.sampled_from(
        ["without {}", "excluding {}", "leave out the {}", "no {}", "but not the {}", "drop the {}"]
    ),
    st.sampled_from([("women", "sex = 2"), ("men", "sex = 1"), ("Oslo", "site = Oslo")]),
)
def test_a_negation_is_never_lost(question, form, level):
    word, kept = level
    for call in first_plan(f"{question}, {form.format(word)}", PROFILES["memory clinic"]):
        assert call.parameters["where"] not in ([], [kept])


@given(
    st.sampled_from(list(PROFILES.values())), st.sampled_from(["", "classify ", "psth ", "alpha "]), st.text()
)
def test_any_text_gives_calls_or_an_input_error(profile, lead, text):
    with suppress(InputError):
        assert read(lead + text, profile)[0]


@pytest.mark.parametrize(
    "text",
    [
        *(piece * (10_000 // len(piece)) for piece in ("left vs right ", "9", "a", " ", "1-", "aB", ", ")),
        "classify " + "left vs right, " * 12,
        "classify " + "left and right only " * 12,
        "classify c1 " + "m1 over 5 " * 16,
        "classify adjust for " + "m1 and " * 24,
    ],
    ids=lambda text: text[:24],
)
def test_a_long_message_on_a_wide_table_is_bound_or_refused(text):
    columns = [category(f"c{at}", "left, right, up, down") for at in range(40)]
    wide = eeg("wide", [*columns, *(number(f"m{at}", 0, 9) for at in range(20))])
    with suppress(InputError):
        read(text, wide)
