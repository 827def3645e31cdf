import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.agents import desk
from nissl.agents.messages import fact_statements
from nissl.agents.store.records import Status
from nissl.errors import InputError
from nissl.profile import Profile, SignalProfile
from nissl.recipes.reading.questions import Unclear
from tests.agents.conftest import ASKER, settled

EEG = Profile(
    kind="eeg",
    name="oddball",
    signals=SignalProfile(channels=["Cz"], rates=[250], seconds=(60, 60), events={"1": 90, "2": 10}),
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    dice, rat = np.random.default_rng(0), np.arange(72) // 6
    rows = {
        "RatID": [f"{500 + each}_{at % 6 + 1}" for at, each in enumerate(rat)],
        "diet": np.where(rat < 6, "lean", "fat"),
        "sex": rat % 2 + 1,
        "room": rat % 3 + 1,
        "hrt": dice.normal(300, 20, 12)[rat] + dice.normal(size=72),
        "glucose": np.where(np.arange(72) == 5, 999, dice.normal(90, 5, 72)),
    }
    file = tmp_path_factory.mktemp("facts") / "rats.csv"
    pd.DataFrame(rows).to_csv(file, index=False)
    return file


@pytest.fixture(scope="module")
def profile(table):
    return nissl.describe(nissl.open(table))


def stated(text, profile):
    return "; ".join(f"{fact.key}={fact.value}" for fact in fact_statements.read(text, profile).facts)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sex 1 is male and 2 is female", "sex.1=male; sex.2=female"),
        ("For sex: 1 = male, 2 = female.", "sex.1=male; sex.2=female"),
        ("999 means missing", "glucose.missing=999"),
        ("-1 is missing in glucos", "glucose.missing=-1"),
        ("room is a category", "room.kind=category"),
        ("hrt is heart rate in bpm", "hrt.label=heart rate; hrt.unit=bpm"),
        ("glucose is measured in mg/dl", "glucose.unit=mg/dl"),
        ("the unit is the room", "unit=room"),
        ("each rat has six replicates", "unit=rat"),
        ("same animals in both", "pairing=paired"),
        ("not the same rats in both groups", "pairing=unpaired"),
        ("imaged at 7.5 Hz", "rate=7.5"),
        ("1 is male", ""),
        ("888 means missing", ""),
        ("sex is a confound", ""),
        ("diet is lean", ""),
        ("room is only the event indicator", ""),
        ("lean is the control", ""),
        ("sex 2 is heavier", ""),
        ("glucose is high in fat", ""),
        ("room is a category?", ""),
        ("the unit is the planet", ""),
    ],
)
def test_facts_about_a_table(text, expected, profile):
    assert stated(text, profile) == expected


def test_facts_about_recordings():
    assert stated("files ending _1 are rest, _2 are counting", EEG) == "file._1=rest; file._2=counting"
    assert stated("marker 2 is the target and 1 is the standard", EEG) == "event.2=target; event.1=standard"
    assert stated("marker 7 is the target", EEG) == stated("sampled at 100 Hz", EEG) == ""


def test_the_question_beside_a_fact_goes_on(profile):
    told = fact_statements.read("999 means missing. Compare glucose and hrt by diet", profile)
    assert told.question == "Compare glucose and hrt by diet"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        (
            "Does diet change hrt? Food was given by room so room is the unit for that",
            "Does diet change hrt?",
        ),
        ("The food was shared, so the room is the unit. Compare hrt by diet", "Compare hrt by diet"),
        ("compare hrt by diet, room is the unit here because they share food", "compare hrt by diet"),
        ("compare hrt by diet so room is the unit", "compare hrt by diet"),
        ("does hrt differ by diet given that the unit is the room?", "does hrt differ by diet?"),
        ("only lean rats were used, so room is the unit", "only lean rats were used"),
    ],
)
def test_a_unit_is_cut_from_the_question_with_its_reason(text, question, profile):
    assert (stated(text, profile), fact_statements.read(text, profile).question) == ("unit=room", question)


def followed(folder, **more):
    dice = np.random.default_rng(0)
    rows = {"weeks": dice.uniform(1, 90, 60), "fate": np.arange(60) % 3, "arm": ["a", "b"] * 30}
    pd.DataFrame(rows | {"mass": dice.normal(30, 2, 60)} | more).to_csv(folder / "trial.csv", index=False)
    return nissl.describe(nissl.open(folder / "trial.csv"))


def test_censoring_is_read_only_if_one_code_is_left_as_the_event(tmp_path):
    profile = followed(tmp_path)
    for text, code in {
        "the event is fate 2": "2",
        "weeks is the follow-up time, and fate = 1 is the event": "1",
        "fate 1 is relapse, 0 and 2 are censored": "1",
        "fate 0 or 1 is censored": "2",
        "fate 2 is death, the rest are censored": "2",
        "the event is fate 2, 0 and 1 are censored": "2",
        "the event is fate 1 and 2": None,
        "the event is fate 1 and 2, 0 is censored": None,
        "fate 2 is death, 0 is censored": None,
        "the event is fate 2, 2 is censored": None,
    }.items():
        told = fact_statements.read(f"Kaplan-Meier by arm. {text}", profile)
        facts = {fact.key: fact.value for fact in told.facts}
        assert facts.get("weeks.ended") == code, text
        assert not code or (facts["weeks.event"], told.question) == ("fate", "Kaplan-Meier by arm."), text


def test_the_time_is_asked_for_among_several(tmp_path):
    profile = followed(tmp_path, stay_days=np.linspace(1, 9, 60) ** 2)
    with pytest.raises(Unclear) as raised:
        stated("the event is fate 2", profile)
    label = raised.value.clarification.choices[1].label
    assert stated(f"the event is fate 2; {label}", profile) == "stay_days.event=fate; stay_days.ended=2"


def test_a_fact_is_confirmed_remembered_and_plans_again(table, working):
    noted = settled(desk.ask("sex 1 is male and 2 is female", ASKER, str(table)))
    assert "sex 1 is male; sex 2 is female" in noted.answer.text()
    run = settled(desk.ask("compare glucose by diet", ASKER, str(table)))
    assert {fact.key for fact in run.brief.facts} == {"sex.1", "sex.2"}

    with pytest.raises(InputError, match=r"could not read .* means missing in"):
        desk.reply(run.id, "the unit is the planet", ASKER)
    aside = settled(desk.reply(run.id, "how many females?", ASKER))
    assert (aside.brief.intent, aside.status) == ("describe", Status.FINISHED)

    again = settled(desk.reply(aside.id, "999 means missing", ASKER))
    assert (again.id, again.version, again.status) == (run.id, 2, Status.AWAITING_APPROVAL)
    assert {"999", "glucose"} <= set(again.plan.changes[0].split())


def test_a_whole_question_replaces_one_that_got_no_plan(table, working):
    run = settled(desk.ask("compare glucose by diet in the zorbled rats only", ASKER, str(table)))
    assert not run.plan
    again = settled(desk.reply(run.id, "t-test of glucose by diet", ASKER))
    assert again.plan and again.brief.words == "t-test of glucose by diet"
