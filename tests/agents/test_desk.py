from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from nissl.agents import decisions, desk
from nissl.agents.store import runs
from nissl.agents.store.records import Status
from nissl.agents.values.plans import Plan, Step
from nissl.errors import InputError
from tests.agents.conftest import ASKER, stored_runs

STEP = Step(title="Classify", recipe="classify_subjects", parameters={"target": "group", "folds": 4})


def planned(steps=2):
    run = desk.ask("a question", ASKER, "/data")
    with runs.changing(run.id) as run:
        run.plan, run.status = Plan(steps=[STEP] * steps), Status.AWAITING_APPROVAL
    return run


def test_people_approving_at_once_start_one_run(home, configure):
    configure(NISSL_APPROVERS="first, second")
    run = planned()

    def click(person):
        try:
            return decisions.approve(run.id, run.version, person).decided_by
        except decisions.DecisionRefused:
            return None

    with ThreadPoolExecutor(9) as pool:
        winners = [each for each in pool.map(click, ["asker", "first", "second"] * 3) if each]
    assert winners == [runs.get(run.id).decided_by]


@pytest.mark.parametrize(
    "decide",
    [
        lambda run: decisions.approve(run.id, 1, "bystander"),
        lambda run: decisions.decide_step(run.id, 1, "bystander", 1, True),
        lambda run: decisions.edit(run.id, 1, "bystander", "alpha only", {}),
        lambda run: decisions.cancel(run.id, "bystander"),
    ],
)
def test_a_bystander_decides_nothing(home, decide):
    run = planned()
    with pytest.raises(decisions.DecisionRefused, match="Only the person who asked"):
        decide(run)
    assert runs.get(run.id).model_dump() == run.model_dump()


def test_a_bystanders_reply_leaves_the_waiting_plan_alone(home):
    run = planned()
    own = desk.reply(run.id, "women only", replace(ASKER, asker="bystander"))
    assert (own.parent_id, own.asker, runs.get(run.id).version) == (run.id, "bystander", 1)


def test_the_run_starts_when_every_step_is_decided(home):
    run = planned()
    assert decisions.decide_step(run.id, 1, "asker", 1, True).status == Status.AWAITING_APPROVAL
    assert decisions.decide_step(run.id, 1, "asker", 2, False).status == Status.RUNNING


def test_approving_all_respects_a_skip(home):
    run = planned()
    decisions.decide_step(run.id, 1, "asker", 1, False)
    decisions.approve(run.id, 1, "asker")
    assert runs.get(run.id).decisions == {1: False, 2: True}


def test_skipping_every_step_cancels(home):
    run = planned(steps=1)
    assert decisions.decide_step(run.id, 1, "asker", 1, False).status == Status.CANCELLED


def test_an_edit_makes_the_old_card_stale(home):
    run = planned()
    edited = decisions.edit(run.id, 1, "asker", "", {2: {"groups": "a, b", "folds": ""}})
    assert edited.brief.base[1].parameters["groups"] == ["a", "b"]
    assert [step.parameters["folds"] for step in edited.brief.base] == [4, 5]
    with pytest.raises(decisions.DecisionRefused, match="out of date"):
        decisions.approve(run.id, 1, "asker")


def test_a_bad_edit_names_the_parameter_and_changes_nothing(home):
    run = planned()
    with pytest.raises(InputError, match=r"folds: .* got 'many'"):
        decisions.edit(run.id, 1, "asker", "", {1: {"folds": "many"}})
    assert runs.get(run.id).status == Status.AWAITING_APPROVAL


def test_a_message_delivered_twice_acts_once(home):
    first = desk.ask("a question", replace(ASKER, key="C/1"))
    assert desk.ask("a question", replace(ASKER, key="C/1")).id == first.id
    for _ in range(2):
        desk.reply(first.id, "women only", replace(ASKER, key="C/2"))
    assert [(run.version, run.brief.unanswered, run.brief.words) for run in stored_runs()] == [
        (2, "a question", "women only")
    ]


def test_an_overlong_question_is_refused(home):
    with pytest.raises(InputError, match="the limit is 10,000"):
        desk.ask("x" * 10_001, ASKER)


def test_thanks_leave_the_plan_as_it_is(home):
    run = planned()
    assert desk.reply(run.id, "Great, thanks! :tada:", ASKER) is None
    assert runs.get(run.id).version == 1
