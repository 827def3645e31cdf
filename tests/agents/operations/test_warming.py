import pytest

from nissl.agents.inputs import sources
from nissl.agents.jobs import launching
from nissl.agents.messages import intents
from nissl.agents.operations import warming
from nissl.agents.settings import settings
from nissl.agents.store import database
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief
from nissl.recipes.reading.language.classifier import Classifier
from nissl.recipes.reading.linking import tagger
from nissl.sandbox import pool
from tests.sandbox.conftest import light_interpreters  # noqa: F401

pytestmark = pytest.mark.usefixtures("home")


def test_no_message_waits_for_the_intents_or_the_tagger_once_they_are_fitted(monkeypatch):
    intents.classifier.cache_clear()
    tagger._classifier.cache_clear()
    warming.fit_classifiers()
    monkeypatch.setattr(Classifier, "__init__", lambda *_, **__: pytest.fail("It was fitted late."))
    assert intents.decide("compare weight between diets").intent == "analyse"
    assert tagger.roles_of([tagger.Token("F")], is_follow_up=False)


def test_the_first_job_of_a_run_gets_the_sandbox_that_was_started_for_its_data(tmp_path):
    (table := tmp_path / "table.csv").write_text("a,b\n1,2\n")
    warming.start_sandbox(str(table))
    (started,) = pool._idle
    assert settings().home.stat().st_mode & 0o777 == 0o700

    run = Run(question="", source=str(table), asker="", audience=Audience.TERMINAL, brief=Brief())
    with database.writing() as session:
        session.add(Run.model_validate(run))
    outcome = launching.launch(
        run, sources.originals(run), "import os; print(os.getcwd())", tmp_path / "out", trusted=True
    )
    assert outcome.output.strip() == str(started.scratch.output)


@pytest.mark.parametrize("data", ["", "ds000001", "missing/folder"])
def test_nothing_is_started_for_data_that_is_not_on_this_disk(data):
    warming.start_sandbox(data)
    assert not pool._idle
