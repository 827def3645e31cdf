"""Plans by a scripted model of the lab's own, all of which fit the data."""

import numpy as np
import pandas as pd
import pytest

from nissl.agents import desk
from tests.agents.conftest import ASKER, approved, proposal, recipe_step, settled
from tests.bot.cli.test_commands import nissl
from tests.standins.messages import Failure
from tests.standins.messages.local import MODEL, LocalServer

pytestmark = pytest.mark.slow

WEIGHT = "Does weight differ between genotypes?"
RIGHT = recipe_step("compare_groups", measures="weight", target="genotype")
SPEED = recipe_step("compare_groups", measures="speed", target="genotype")
NEW_CODE = {"title": "Weights", "task": "Compare the weights.", "unit": "mouse"}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    random, file = np.random.default_rng(0), tmp_path_factory.mktemp("data") / "mice.csv"
    groups = {"mouse": range(24), "genotype": ["wt", "ko"] * 12, "sex": ["f"] * 12 + ["m"] * 12}
    measures = {name: random.normal(20, 2, 24) for name in ("weight", "speed")}
    pd.DataFrame(groups | measures).to_csv(file, index=False)
    return str(file)


@pytest.fixture
def will_plan(configure):
    def script(*steps):
        server.replies.clear()
        server.script(proposal(*steps), Failure(400))

    with LocalServer("llama.cpp") as server:
        configure(ANTHROPIC_BASE_URL=server.url, NISSL_MODEL=MODEL)
        yield script


def test_yes_approves_a_plan_that_nothing_confirms_only_once_it_has_been_shown(home, data, will_plan):
    will_plan(SPEED)
    status, out, _ = nissl("ask", WEIGHT, "--data", data, "--yes", "--json")
    assert (status, out["status"], out["findings"]) == (2, "needs_input", [])
    assert "Check that it is what you asked" in out["answer"]
    assert nissl("ask", "", "--after", out["run"], "--yes", "--json")[1]["status"] == "finished"


def test_a_plan_that_both_readings_give_passes_and_no_approval_covers_a_wrong_follow_up(
    working, data, will_plan
):
    will_plan(RIGHT)
    first = approved(desk.ask(WEIGHT, ASKER, data))
    assert first.status == "finished" and not (first.plan.needs_a_look or first.plan.warnings)
    for sex, is_right in (("m", False), ("f", True)):
        will_plan(recipe_step("compare_groups", measures="weight", target="genotype", where=f"sex = {sex}"))
        plan = settled(desk.reply(first.id, "only where sex is f", ASKER)).plan
        assert (plan.is_covered, plan.needs_a_look) == (is_right, not is_right)


@pytest.mark.parametrize(
    "steps",
    [
        [SPEED],
        [recipe_step("compare_groups", measures="weight", target="sex")],
        [RIGHT, SPEED],
        [NEW_CODE],
    ],
    ids=["measure", "factor", "one step more", "new code"],
)
def test_a_plan_for_another_question_is_shown_with_the_other_reading(working, data, will_plan, steps):
    will_plan(*steps)
    plan = settled(desk.ask(WEIGHT, ASKER, data)).plan
    reading = plan.warnings[0].partition("I read the question as")[2].casefold()
    assert plan.needs_a_look and "weight" in reading and "genotype" in reading


@pytest.mark.parametrize("is_trusted", [False, True])
def test_a_question_that_only_the_model_reads_needs_a_look_or_trust(
    working, data, will_plan, configure, is_trusted
):
    configure(NISSL_TRUST_MODEL=is_trusted)
    will_plan(RIGHT)
    run = settled(desk.ask("Does the variance of weight differ between genotypes?", ASKER, data))
    assert run.plan.needs_a_look != is_trusted
