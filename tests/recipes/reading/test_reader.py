import re

import pytest

import nissl
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.reading import Unable, Unclear, read
from tests.recipes.reading.profiles import PROFILES, renamed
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


@pytest.mark.parametrize("table", ["eeg", "spikes", "unseen", "real", "everyday", "turns"])
@pytest.mark.slow
def test_most_questions_are_read_at_once_and_none_is_misread(table, profile_of):
    found = {case: outcome(case, profile_of(case)) for case in cases(table)}
    misread = [
        f"{case}: {got}"
        for case, got in found.items()
        if got not in STOPS and not is_same(got, case.expected) and not case.is_misread
    ]
    assert misread == []
    planned = [is_same(got, case.expected) for case, got in found.items() if case.expected not in STOPS]
    assert sum(planned) >= 0.7 * len(planned)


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
