"""Follow-ups: what needs approval, what is reused, and budgets that pause."""

import pytest

from nissl.agents import decisions, desk
from nissl.agents.analyses import step_code
from nissl.agents.execution import follow_ups
from nissl.agents.store import runs
from nissl.agents.store.records import Audience, Status
from nissl.agents.values.plans import Brief, Plan, Step
from tests.agents.conftest import ASKER, METHOD, Team, approved, proposal, recipe_step, settled, wait_until

pytestmark = pytest.mark.slow

APPROVED = Step(recipe="classify_subjects", parameters={"permutations": 1000}, files=["a.edf"])


def child(parent, **fields):
    return runs.get(
        desk._open(
            ASKER, **{"question": "", "brief": Brief(), "status": Status.FINISHED} | fields, parent_id=parent
        ).id
    )


@pytest.fixture
def parent(working):
    fields = {"plan": Plan(steps=[APPROVED, Step(recipe="band_power")]), "approved_at": 1.0}
    return child(None, decisions={1: True, 2: False}, **fields)


@pytest.mark.parametrize(
    ("change", "is_within"),
    [
        ({"parameters": {"permutations": 1000, "covariates": ["age"]}}, True),
        ({"files": ["a.edf", "b.edf"]}, False),
        ({"recipe": "", "task": "Something new."}, False),
        ({"recipe": "band_power"}, False),
        ({"parameters": {"permutations": 100_000}}, False),
    ],
)
def test_only_other_parameters_are_covered_by_an_approval(parent, change, is_within):
    assert (
        follow_ups.is_within_approval(child(parent.id), Plan(steps=[APPROVED.model_copy(update=change)]))
        == is_within
    )


def test_other_people_other_data_and_more_cost_need_approval(parent):
    plan = Plan(steps=[APPROVED])
    assert not follow_ups.is_within_approval(child(parent.id, asker="bystander"), plan)
    assert not follow_ups.is_within_approval(child(parent.id, source="/other"), plan)
    assert not follow_ups.is_within_approval(child(parent.id), plan.model_copy(update={"expected_usd": 1}))


@pytest.mark.usefixtures("working")
def test_an_unchanged_step_is_not_run_again(cohort, model):
    power = recipe_step("band_power", target="group")
    plans = [
        proposal(power, recipe_step("classify_subjects", target="group", bands=each))
        for each in ("alpha", "beta")
    ]
    Team(model, Proposal=plans, Reading=[{"text": "So it is."}])
    first = approved(desk.ask("power, and classify", ASKER, str(cohort)))
    second = settled(desk.reply(first.id, "classify from beta instead", ASKER))
    kept, changed = second.answer.parts
    assert f"its result is that of run {first.id}" in kept.result.notes[-1] and second.id in str(
        kept.figures[0]
    )
    assert kept.figures[0].is_file() and kept.result.findings == first.answer.parts[0].result.findings
    assert changed.result.findings != first.answer.parts[1].result.findings


@pytest.mark.usefixtures("working")
def test_a_correction_during_a_run_replaces_it(cohort, monkeypatch):
    perform = step_code.perform

    def slow(run, *arguments):
        if not run.parent_id:
            wait_until(lambda: runs.is_outdated(run))
        return perform(run, *arguments)

    monkeypatch.setattr(step_code, "perform", slow)
    first = settled(desk.ask("classify patients vs controls", ASKER, str(cohort)))
    decisions.approve(first.id, first.version, first.asker)
    second = settled(desk.reply(first.id, "oops, alpha only", ASKER))
    assert (runs.get(first.id).status, second.status) == (Status.CANCELLED, Status.FINISHED)
    assert second.plan.steps[0].parameters["bands"] == ["alpha"]


@pytest.mark.usefixtures("working")
def test_a_pause_in_mid_step_repeats_no_call(cohort, model, configure):
    def method(request):
        configure(NISSL_RUN_BUDGET_USD=0)
        return METHOD

    step = {"title": "Count", "task": "Count.", "unit": "person"}
    team = Team(
        model,
        Proposal=[proposal(step)],
        Method=[method],
        Script=[{"code": "", "impossible": "It cannot be."}],
    )
    paused = approved(desk.ask("compare the groups", ASKER, str(cohort)))
    assert paused.status == Status.PAUSED and not team.asked["Script"]
    assert settled(desk.reply(paused.id, "continue", ASKER)).failure == "It cannot be."
    assert {form: len(asked) for form, asked in team.asked.items()} == {
        "Proposal": 1,
        "Method": 1,
        "Script": 1,
    }


@pytest.mark.usefixtures("working")
@pytest.mark.parametrize("budget", ["RUN", "PERSON", "DAY"])
def test_a_spent_budget_pauses_until_someone_lets_it_go_on(cohort, model, configure, budget):
    configure(**{f"NISSL_{budget}_BUDGET_USD": 0, "NISSL_APPROVERS": "head"})
    Team(model, Proposal=[proposal(recipe_step("classify_subjects", target="group"))])
    paused = settled(desk.ask("classify", ASKER, str(cohort)))
    assert paused.status == Status.PAUSED and not model.requests
    if budget != "RUN":
        with pytest.raises(decisions.DecisionRefused, match="daily budget"):
            desk.reply(paused.id, "go on", ASKER)
    desk.reply(paused.id, "go on", desk.Requester("head", Audience.TERMINAL))
    assert settled(paused).status == Status.AWAITING_APPROVAL and len(model.requests) == 1
    with pytest.raises(decisions.DecisionRefused):
        decisions.go_on(paused.id, paused.version, "head", 0)
