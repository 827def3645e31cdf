"""The Coder's way from its first look to a script that stands."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from nissl.agents import decisions
from nissl.agents.analyses import earlier_steps
from nissl.agents.jobs import launching
from nissl.agents.roles import coder
from nissl.agents.store import workspace
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import CodeAttempt
from tests.agents.conftest import script, wait_until
from tests.agents.roles.coding.conftest import (
    COMPARE,
    DESCRIBE,
    GIVING_UP,
    MEAN,
    READ,
    coding,
    results,
    shown,
    started,
    using,
)

SLEEP = "import time; time.sleep(100)"


def test_a_probe_that_an_older_run_stored_is_a_rehearsal():
    stored = CodeAttempt.model_validate_json('{"folder": "a", "is_probe": true, "outcome": ""}')
    assert CodeAttempt.model_validate_json(stored.model_dump_json()).is_rehearsal


@pytest.mark.slow
def test_a_coder_that_is_sure_costs_one_call_and_no_rehearsal(study, model, monkeypatch):
    monkeypatch.setattr("nissl.agents.roles.coding.rehearsal.prepare", None)
    (study / "README").write_text("Rates are in Hz.")
    team, (run, view) = coding(model, script(MEAN)), started(study)
    part = coder.solve(run, 1, DESCRIBE, view, {})
    assert (part.failure, part.objections, len(team.asked["Script"]), len(part.tries)) == ("", [], 1, 1)
    assert "Rates are in Hz." in json.dumps(model.requests[1]["messages"])


@pytest.mark.slow
def test_it_writes_edits_and_tries_and_a_restart_repeats_nothing(study, model, monkeypatch):
    coding(
        model,
        using(
            ("try_script", {}), ("write_script", {"code": MEAN.replace("rate.mean(), n", "rat.mean(), n")})
        ),
        using(("try_script", {}), ("edit_script", {"old": "mice", "new": "rats"})),
        using(("edit_script", {"old": ".rat.", "new": ".rate."}), ("try_script", {})),
        {"edits": [{"old": '"mean"', "new": '"mean_hz"'}]},
    )
    run, view = started(study)
    part = coder.solve(run, 1, DESCRIBE, view, {})
    assert (part.location / "analysis.py").read_text() == MEAN.replace('"mean"', '"mean_hz"'), part.failure
    assert [each["is_error"] for each in results(model)] == [True, False, True, True, False, False]
    assert "no attribute 'rat'" in shown(model)[2] and "exactly once" in shown(model)[3]
    assert "find no fault" in shown(model)[5] and results(model)[5]["content"][1]["type"] == "image"
    assert [each.is_rehearsal for each in part.tries] == [True, True, False] and model.rejected == []
    assert list(run.folder.rglob("*.png")) == part.figures

    calls = len(model.requests)
    monkeypatch.setattr(launching, "launch", None)
    assert coder.solve(run, 1, DESCRIBE, view, {}) == part and len(model.requests) == calls


@pytest.mark.slow
def test_an_earlier_script_is_edited_and_an_objection_goes_on_from_there(study, model, monkeypatch):
    monkeypatch.setattr(earlier_steps, "starting_text", lambda _: earlier_steps.Start(MEAN, "1. As before."))
    team = coding(
        model,
        {"edits": [{"old": "absent", "new": ""}]},
        {"edits": [{"old": '"."', "new": '"o"'}]},
        {"edits": [{"old": '"o")', "new": '"o")\naxes.set_ylabel("Hz")'}]},
        Assessment=[{"objections": [{"aspect": "figure", "text": "Label the axis."}]}, {"objections": []}],
    )
    run, view = started(study)
    part = coder.solve(run, 1, DESCRIBE, view, {})
    assert (part.location / "analysis.py").read_text() == MEAN.replace('".")', '"o")\naxes.set_ylabel("Hz")')
    assert "As before." in team.asked["Method"][0] and "<recipe" not in team.asked["Method"][0]
    first, second, third = team.asked["Script"]
    assert MEAN in first and "occurs 0 times" in second and "Label the axis." in third and not part.objections


@pytest.mark.slow
def test_a_measure_is_tried_with_the_engine_and_a_snippet_without(study, model):
    code = READ + "nissl.hand_on(mice[['mouse']].assign(gain=mice.rate), 'mouse', {'gain': 'Hz'})"
    calls = [("run_snippet", {"code": code}), ("write_script", {"code": code}), ("try_script", {})]
    coding(model, using(*calls), GIVING_UP)
    run, view = started(study)
    design = {"measures": ["gain"], "target": "genotype", "unit": "mouse"}
    coder.solve(run, 1, COMPARE.model_copy(update={"parameters": design}), view, {})
    snippet, _, tried = results(model)
    assert (snippet["is_error"], len(snippet["content"]), tried["content"][1]["type"]) == (False, 1, "image")
    assert "p = 0." in shown(model)[2] and "n = 40" in shown(model)[2], shown(model)


@pytest.mark.slow
def test_the_steps_time_limit_ends_a_tool(study, model, configure):
    configure(NISSL_STEP_MINUTES=0.2)
    coding(model, using(("run_snippet", {"code": SLEEP})))
    (run, view), began = started(study), time.monotonic()
    part = coder.solve(run, 1, DESCRIBE, view, {})
    assert "passed its limit of 0.2 minutes" in part.failure and time.monotonic() - began < 60


@pytest.mark.slow
def test_cancel_ends_a_tool(study, model):
    coding(model, using(("run_snippet", {"code": SLEEP})))
    run, view = started(study)
    with ThreadPoolExecutor() as pool:
        solving = pool.submit(coder.solve, run, 1, COMPARE, view, {})
        wait_until(lambda: list(workspace.folder(run).glob("*/analysis.py")))
        decisions.cancel(run.id, run.asker)
        with pytest.raises(Stopped):
            solving.result(50)
    assert "tool_result" not in json.dumps(model.requests)
