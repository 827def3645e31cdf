import numpy as np
import pandas as pd
import pytest

from nissl.agents import decisions, desk
from tests.agents.conftest import ASKER, approved, settled

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("working")]


@pytest.fixture
def rats(tmp_path):
    rows = pd.DataFrame(np.random.default_rng(0).normal(30, 2, (12, 2)).round(2), columns=["speed", "weight"])
    rows["speed"] += np.tile([0, 20], 6)
    rows = rows.assign(rat=[f"r{each}" for each in range(12)], diet=["chow", "fat"] * 6)
    rows.to_csv(file := tmp_path / "rats.csv", index=False)
    return str(file)


def clicked(run, *labels):
    for label in labels:
        assert run.status == "needs_input", run.failure
        at = next(at for at, each in enumerate(run.clarification.all_choices) if label in each.label.lower())
        run = settled(decisions.choose(run.id, run.version, run.asker, at))
    return run


def edited(run, **typed):
    return settled(decisions.edit(run.id, run.version, run.asker, "", {1: typed}))


def test_a_choice_that_the_data_refuses_gives_the_reason_and_the_menu_again(rats):
    pd.read_csv(rats).head(6).to_csv(rats, index=False)
    run = clicked(settled(desk.ask("what can you do with this data?", ASKER, rats)), "predict", "diet")
    while run.status == "needs_input" and "instead" not in run.clarification.question:
        run = clicked(run, "speed")
    assert run.status == "needs_input" and "needs" in run.clarification.question, run.failure
    assert approved(clicked(run, "compare", "speed", "diet")).findings[0].n == 6


def test_an_edit_that_the_data_refuses_leads_back_to_the_plan(rats):
    first = settled(desk.ask("compare speed between diets", ASKER, rats))
    run = clicked(edited(first, where="weight > 500"), "back to the plan")
    assert run.plan.steps[0].parameters == first.plan.steps[0].parameters
    assert approved(run).findings[0].n == 12


def test_a_default_holds_for_a_choice_from_the_menu_until_it_is_edited_out(rats):
    first = approved(desk.ask("compare speed between diets", ASKER, rats))
    corrected = approved(desk.reply(first.id, "we always control for weight", ASKER))
    approved(desk.reply(corrected.id, "save as default", ASKER))
    menu = settled(desk.ask("what can you do with this data?", ASKER, rats))
    run = clicked(menu, "compare", "speed", "diet")
    (step,) = run.plan.steps
    assert step.parameters["covariates"] == ["weight"] and "default" in step.details[-1]
    assert edited(run, covariates="").plan.steps[0].parameters["covariates"] == []
