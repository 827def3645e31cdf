"""The search from a question, on real data and test checkpoints."""

import pandas as pd
import pytest

from nissl.agents import desk
from nissl.agents.decisions import edited
from nissl.agents.values.plans import Step
from tests.agents.conftest import ASKER, Team, approved, proposal, recipe_step, working  # noqa: F401
from tests.sandbox.conftest import isolation  # noqa: F401

pytestmark = pytest.mark.usefixtures("isolation", "working")

EEG = "eeg/ds004504-excerpt"
SPIKES = "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb"


def board(run):
    return pd.read_csv(run.answer.parts[0].location / "output/leaderboard.csv", index_col=0)


def steer(model, step, modify, code):
    decisions = [
        {"diagnosis": "The pooling may hide it.", "action": "modify", "queue": modify},
        {
            "diagnosis": "Try plainer features.",
            "action": "replan",
            "queue": [{"sources": ["new"]}],
            "strategy": "Size.",
        },
    ]
    Team(
        model,
        Proposal=[proposal(step)],
        Decision=decisions,
        Features=[{"code": code}],
        Reading=[{"text": "So it is."}],
    )


def test_eeg_stops_early_at_the_users_threshold(fetched, shared_data):
    fetched("cbramod", "labram")
    question = "try CBraMod and LaBraM on AD vs controls at O1, O2, P3 and P4, stop at 0.3"
    run = approved(desk.ask(question, ASKER, str(shared_data / EEG)))
    assert board(run).outcome.to_dict() == {
        "reference": "scored",
        "CBraMod": "scored",
        "LaBraM": "not needed",
    }
    assert run.answer.findings[0].n == 65 and run.answer.findings[0].value > 0.65
    assert any("from a test checkpoint" in note for note in run.answer.notes)


def test_eeg_is_modified_and_replanned(fetched, shared_data, model):
    fetched("cbramod")
    settings = {"groups": "A, C", "channels": "O1, O2, P3, P4", "models": "cbramod, reve", "threshold": "1"}
    steer(
        model,
        recipe_step("search_eeg_models", target="Group", **settings),
        [
            {"sources": ["cbramod"], "pooling": "spread", "components": 5},
            {"sources": ["cbramod", "reference"]},
        ],
        "import numpy\ndef features(epochs, rate, channels): return numpy.log(numpy.diff(epochs).std(axis=(0, 2)))",
    )
    run = approved(desk.ask("best model for AD vs controls?", ASKER, str(shared_data / EEG)))
    scored = board(run).query("outcome == 'scored'").index
    assert {"CBraMod, spread pooling, 5 components", "CBraMod + reference", "features 2"} < set(scored)
    assert run.answer.findings[0].n == 16 and board(run)["times chosen"].sum() == 1


def test_spikes_stop_early_and_a_time_out_is_no_score(fetched, shared_data):
    fetched("poyo", "ndt3", "mtm")
    settings = {"target": "type", "event": "cue_start_time", "start": -0.3, "threshold": 0.3, "minutes": 1e-4}
    steps = [
        edited(Step(recipe="search_spike_models", parameters=settings), typed, None)
        for typed in ({"models": "poyo"}, {"models": "ndt3, mtm", "minutes": "20"})
    ]
    timed, stopped = (
        approved(desk.ask("search", ASKER, str(shared_data / SPIKES), [each])) for each in steps
    )
    assert any("POYO-1 has no score: timed out" in text for text in timed.answer.caveats)
    assert timed.answer.findings[0].value > 0.75
    assert board(stopped).outcome.to_dict() == {"reference": "scored", "NDT3": "scored", "MtM": "not needed"}


def test_spikes_are_modified_and_replanned(fetched, shared_data, model):
    fetched("mtm")
    settings = {"event": "cue_start_time", "start": "-0.5", "models": "mtm", "threshold": "1"}
    steer(
        model,
        recipe_step("search_spike_models", target="type", **settings),
        [{"sources": ["mtm"], "radial": True}],
        "import numpy\ndef features(units, unit_count, **others): return numpy.bincount(units, minlength=unit_count)",
    )
    run = approved(desk.ask("can pretrained models decode the side?", ASKER, str(shared_data / SPIKES)))
    assert list(board(run).index) == ["reference", "MtM", "MtM, Gaussian kernel", "features 2"]
    assert (board(run).outcome == "scored").all() and run.answer.findings[0].value > 0.7
