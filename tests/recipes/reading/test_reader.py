import re

import pytest

import nissl
from nissl.errors import InputError
from nissl.profile import Profile, TableProfile
from nissl.recipes import catalog
from nissl.recipes.reading import Unable, Unclear, read
from tests.recipes.reading.profiles import PROFILES, category, number, renamed
from tests.recipes.reading.recodings import RECODINGS, recoded
from tests.recipes.reading.table import cases, is_same, outcome, short

CLINIC, DELAY = PROFILES["memory clinic"], PROFILES["delayed response"]
STOPS = ("asks", "refuses")


@pytest.fixture
def profile_of(request):
    def find(case):
        if case.profile in PROFILES:
            return PROFILES[case.profile]
        path, _, is_recoded = case.profile.partition(", ")
        profile = request.getfixturevalue("real_profile")(path)
        return recoded(profile, RECODINGS[path]) if is_recoded else profile

    return find


@pytest.mark.parametrize("table", ["eeg", "spikes", "unseen", "real", "everyday", "turns", "qualified"])
@pytest.mark.slow
def test_most_questions_are_read_at_once_and_none_is_misread(table, profile_of):
    found = {case: outcome(case, profile_of(case)) for case in cases(table)}
    misread = [
        f"{case}: {got}"
        for case, got in found.items()
        if got not in STOPS and not is_same(got, case.expected)
    ]
    assert misread == []
    planned = [is_same(got, case.expected) for case, got in found.items() if case.expected not in STOPS]
    assert sum(planned) >= 0.7 * len(planned)


@pytest.mark.parametrize(
    ("profile", "question", "plan"),
    [
        ("memory clinic", "classify suspected AD vs controls", "classify dx[3, 1]"),
        ("memory clinic", "alpha AD vs controls after rereferencing", "power dx[3, 1] bands(alpha)"),
        (
            "memory clinic",
            "is the AD vs controls classifier better than the MCI vs controls one",
            "classify dx[3, 1] & classify dx[2, 1]",
        ),
        (
            "memory clinic",
            "theta in high vs low MoCA",
            "power analysis(relate) bands(theta) predictors(MoCA)",
        ),
        (
            "three sessions",
            "decode pitch after the tone in session 1",
            "decode tone tone_time..reward_time session(sub-R12/sub-R12_ses-01.nwb)",
        ),
    ],
)
@pytest.mark.slow
def test_one_choice_leads_on_from_words_that_cannot_be_followed(profile, question, plan):
    with pytest.raises(Unclear) as asked:
        read(question, PROFILES[profile])
    pins = asked.value.clarification.choices[0].pins
    assert is_same(short(read(question, PROFILES[profile], pinned=pins).requests), plan)


@pytest.mark.parametrize(
    ("question", "plan"),
    [
        ("is treatment associated with survival?", "compare_groups treatment measures(time)"),
        ("is age associated with survival", "association measures(age) outcome(time)"),
    ],
)
def test_survival_is_the_outcome_on_either_side_of_a_relation(question, plan):
    columns = [
        category("treatment", "drug, placebo"),
        number("age", 40, 80),
        number("time", 1, 900),
        category("status", "0, 1"),
    ]
    trial = Profile(
        kind="tables", name="trial", tables=[TableProfile(name="t.csv", rows=60, columns=columns)]
    )
    assert short(read(question, trial).requests) == plan


def test_the_names_of_columns_make_no_difference_to_a_plan(profile_of):
    for case in cases("real"):
        anonymous, names = renamed(profile_of(case))
        found = outcome(case, anonymous)
        for old, new in names.items():
            found = re.sub(rf"\b{new}\b", old, found)
        assert found in STOPS or is_same(found, outcome(case, profile_of(case))), case


def test_a_technical_word_that_had_no_effect_is_reported():
    assert read("classify AD vs controls. it is for neurips", CLINIC).ignored == ["neurips"]


def test_recordings_that_are_only_pointers_are_refused(shared_data):
    profile = nissl.describe(nissl.open(shared_data / "eeg/ds004584-metadata"))
    with pytest.raises(InputError, match="not downloaded"):
        read("beta power PD vs control", profile)
    assert short(read("is moca lower in PD", profile)[0]).startswith("compare_groups")


def test_a_number_in_the_description_of_the_data_excuses_nothing():
    assert "60" in CLINIC.description
    with pytest.raises(Unclear, match="“60”"):
        read("classify AD vs controls, 60", CLINIC)


def test_a_refusal_names_the_method_and_what_can_be_done():
    with pytest.raises(Unable, match="I cannot do “svm”") as unable:
        read("classify AD vs controls with an svm", CLINIC)
    assert [each.label for each in unable.value.clarification.choices] == [
        catalog.find("classify_subjects").aim
    ]


def test_a_follow_up_revises_every_earlier_step():
    earlier = read("decode left vs right in the delay and plot the psth", DELAY).requests
    calls = read("hits only, 50 ms bins", DELAY, earlier).requests
    assert [call.parameters["where"] for call in calls] == [["outcome = hit"]] * 2
    assert calls[1].parameters["bin"] == 0.05
