import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from nissl import sandbox
from nissl.agents.inputs import sources
from nissl.agents.jobs import embeddings, launching
from nissl.agents.settings import settings
from nissl.agents.store.database import writing
from nissl.agents.store.records import Audience, Run
from nissl.agents.values.plans import Brief
from nissl.model_cache import cards, weights
from nissl.sandbox import interpreter
from tests.sandbox.conftest import either_mode, isolation, no_bubblewrap  # noqa: F401

START = """
import json, os, pathlib
from nissl import cache
from nissl.model_cache import weights
def keep(name): cache.keep(cache.key(name), values=[1])
def has(*names): print(json.dumps([name for name in names if cache.recall(cache.key(name))]))
"""


@pytest.fixture(autouse=True)
def light_interpreters(home, monkeypatch):
    monkeypatch.delenv("NISSL_WEIGHTS", raising=False)
    monkeypatch.setattr(interpreter, "PRELOAD", ("numpy", "nissl.model_cache.weights"))
    yield
    sandbox.shutdown()


@pytest.fixture
def fetched(tmp_path):
    (file := tmp_path / "converted").write_text("never loaded")
    weights.install(cards.find("labram"), file, {}, settings().home / "models")


@pytest.fixture
def start(tmp_path):
    def start(name="study"):
        (source := tmp_path / name).mkdir(exist_ok=True)
        run = Run(question="", source=str(source), asker="", audience=Audience.TERMINAL, brief=Brief())
        with writing() as session:
            session.add(Run.model_validate(run))
        return run

    return start


def printed(run, script, *, trusted, view=None, status="ok"):
    with launching.landing(run) as output:
        outcome = launching.launch(
            run, view or sources.originals(run), START + script, output, trusted=trusted
        )
        assert outcome.status == status, outcome.output
        assert not list(output.iterdir())
    return json.loads(outcome.output or "null")


@pytest.mark.usefixtures("either_mode", "fetched")
def test_shipped_code_finds_the_weights_and_shares_entries_on_the_same_source_alone(start):
    assert printed(start(), "assert weights.fetched('labram'); keep('a'); has('a')", trusted=True) == ["a"]
    assert printed(start(), "has('a')", trusted=True) == ["a"]
    assert printed(start("other"), "has('a')", trusted=True) == []


@pytest.mark.usefixtures("isolation", "fetched")
def test_entries_of_written_code_reach_only_the_written_code_of_that_run(start):
    run, look = start(), "has('shipped', 'written')"
    printed(run, "keep('shipped')", trusted=True)
    printed(run, "keep('written')", trusted=False)
    assert printed(run, look, trusted=False) == ["shipped", "written"]
    assert printed(run, look, trusted=True) == ["shipped"]
    assert printed(start(), look, trusted=False) == ["shipped"]
    assert printed(run, look, trusted=False, view=sources.originals(run)._replace(mounts=())) == []
    assert printed(run, look, trusted=False, view=sources.originals(run)._replace(is_extract=True)) == []
    writable = "print([int(os.access(each, os.W_OK)) for each in (weights.folder(), *cache.folders()[:-1])])"
    assert printed(run, writable, trusted=False) == [0, 0, 0]


@pytest.mark.usefixtures("isolation", "fetched")
def test_entries_survive_a_job_that_is_stopped(start):
    run = start()
    script = "keep('a')\nwhile True: print('x' * 10000)"
    with launching.landing(run) as output:
        assert (
            launching.launch(run, sources.originals(run), START + script, output, trusted=False).status
            == "output"
        )
    assert printed(run, "has('a')", trusted=False) == ["a"]


@pytest.mark.usefixtures("isolation", "fetched")
def test_only_plain_entries_are_kept(start):
    script = """
keep("a")
fresh = cache.folders()[-1]
(fresh / "notes.npz").write_text("x")
(fresh / f"{cache.key('empty')}.npz").touch()
(fresh / f"{cache.key('link')}.npz").symlink_to(fresh / "notes.npz")
(fresh / f"{cache.key('folder')}.npz").mkdir()
(fresh / f"{cache.key('folder')}.npz" / "inside").write_text("x")
print(json.dumps(cache.key("a")))
"""
    key = printed(run := start(), script, trusted=False)
    assert [each.name for each in embeddings.readable(run, trusted=False)[-1].iterdir()] == [f"{key}.npz"]


@pytest.mark.usefixtures("isolation", "fetched")
def test_new_entries_keep_the_interpreter_and_stay_out_of_data_that_holds_the_home(start):
    run = start(settings().home.parent)
    script = f"keep(os.urandom(8)); print(json.dumps([os.getcwd(), os.listdir({str(settings().home)!r})]))"
    first, second = (printed(run, script, trusted=True) for _ in range(2))
    assert first == second and first[1] == []


@pytest.mark.usefixtures("isolation")
def test_a_second_look_at_a_spectrum_loads_no_signal(start, cohort):
    code = f"""
import nissl
from nissl.eeg import spectra
recording = nissl.open({str(cohort)!r}).recordings[0]
print(spectra.remembered(recording, ["O1", "O2"], 45, False)[0].power.sum())
"""
    unloading = "from nissl.data.signals.recordings import Recording; Recording.load_with_notes = None"
    first, second = (printed(start(cohort), each + code, trusted=True) for each in ("", unloading))
    assert first == second and float(first) > 0


def add(run, output, number, size=100):
    (output / ".embeddings").mkdir(parents=True)
    (output / ".embeddings" / f"{number:064}.npz").write_bytes(bytes(size))
    embeddings.take_out(output, embeddings.readable(run, trusted=True)[-1])


def cached():
    return sorted(int(each.stem) for each in settings().home.glob("embeddings/*/*"))


@pytest.fixture
def room_for_three(configure):
    configure(NISSL_EMBEDDINGS_GB=350e-9)


@pytest.mark.usefixtures("room_for_three")
def test_the_source_that_was_used_longest_ago_makes_room(start, tmp_path):
    runs = [start(name) for name in "abcd"]
    for number, run in enumerate(runs[:3]):
        add(run, tmp_path / "output", number)
        os.utime(embeddings.readable(run, trusted=True)[0], (number, number))
    embeddings.readable(runs[0], trusted=True)
    add(runs[3], tmp_path / "output", 3)
    add(runs[3], tmp_path / "output", 4, size=1000)
    assert cached() == [0, 2, 3]


@pytest.mark.usefixtures("room_for_three")
def test_the_cap_holds_when_runs_finish_together(start, tmp_path):
    runs = [start(name) for name in "ab"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: add(runs[number % 2], tmp_path / str(number), number), range(40)))
    assert 0 < len(cached()) <= 3


def test_only_analyses_ask_for_the_gpu_and_shipped_ones_once_a_model_is_fetched(
    start, tmp_path, monkeypatch, configure, request
):
    run, launched = start(), []
    ended = sandbox.Outcome(status="ok", message="", output="", seconds=0, isolated=True)
    monkeypatch.setattr(sandbox, "run", lambda job, **_: launched.append(job) or ended)

    def asks(analyses, script="from nissl.model_cache import embed"):
        for trusted in (True, False):
            launching.launch(
                run, sources.originals(run), script, tmp_path / "output", trusted=trusted, analyses=analyses
            )
        return [job.gpu for job in launched[-2:]]

    assert asks(analyses=True) == [False, True]
    request.getfixturevalue("fetched")
    assert (asks(analyses=True), asks(analyses=False)) == ([True, True], [False, False])
    assert asks(analyses=True, script="import numpy") == [False, False]
    configure(NISSL_GPU="false")
    assert asks(analyses=True) == [False, False]


@pytest.mark.usefixtures("isolation")
def test_only_shipped_code_writes_or_sees_what_was_measured(start):
    write = (
        "(cache.folders()[-1]).mkdir(); (cache.folders()[-1] / (cache.key({!r}) + '.pickle')).write_text('x')"
    )
    look = "print(json.dumps([each.name for each in pathlib.Path('/.resources').rglob('*.pickle')]))"
    run = start()
    printed(run, write.format("written"), trusted=False)
    assert printed(run, look, trusted=True) == []
    printed(run, write.format("shipped"), trusted=True)
    assert len(printed(start(), look, trusted=True)) == 1
    assert printed(run, look, trusted=False) == []
