import gzip
import os
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import h5py
import pytest

from nissl.sandbox import Job, Limits, interpreter, pool, prepare, shutdown
from tests.agents.conftest import wait_until

pytestmark = pytest.mark.usefixtures("isolation")


def folder_of(run, **fields):
    """Each interpreter has a working folder of its own, which tells them apart."""
    outcome = run("import os; print(os.getcwd())", **fields)
    assert outcome.status == "ok"
    return Path(outcome.output.strip())


def test_a_run_reuses_its_interpreter_after_the_calling_thread_ended(run):
    with ThreadPoolExecutor(1) as threads:
        first = threads.submit(folder_of, run).result()
    run("1 / 0")
    assert folder_of(run) == first


def test_untrusted_code_shares_an_interpreter_with_nobody_else(run):
    jobs = [{"owner": "a"}, {"owner": "b"}, {"owner": ""}, {"owner": ""}, {"owner": "a", "trusted": True}]
    assert len({folder_of(run, **job) for job in jobs}) == len(jobs)


def test_trusted_code_shares_across_runs(run):
    assert folder_of(run, owner="a", trusted=True) == folder_of(run, owner="b", trusted=True)


def test_an_interpreter_is_discarded_after_a_limit(run):
    first = folder_of(run)
    run("import time; time.sleep(60)", limits=Limits(seconds=0.1))
    assert not first.exists()


def test_nothing_is_left_for_the_next_attempt(run):
    start = "import json, os\nfolders = ['.', '/tmp', '/dev/shm', os.environ['HOME'], os.environ['TMPDIR']]\n"
    leave = "json.left = os.environ['LEFT'] = 'x'\nfor f in folders: open(f + '/left', 'w').close()"
    look = "print(hasattr(json, 'left'), 'LEFT' in os.environ, any('left' in os.listdir(f) for f in folders))"
    assert run(start + leave).status == "ok"
    assert run(start + look).output == "False False False\n"


def test_data_replaced_by_rename_is_seen_afresh(run, data):
    table, script = data / "table.csv", "import os; print(open(os.environ['DATA'] + '/table.csv').read())"
    assert run(script, data=(table,)).output == "a,b\n"
    (data / "next").write_text("new")
    (data / "next").replace(table)
    assert run(script, data=(table,)).output == "new\n"


def test_attempts_do_not_share_random_state(run, monkeypatch):
    monkeypatch.setattr(interpreter, "PRELOAD", ("numpy.random", "not_installed"))
    script = "import sys, random; print(random.random(), sys.modules['numpy.random'].rand())"
    assert len({float(word) for _ in range(2) for word in run(script).output.split()}) == 4


def test_attempts_at_the_same_time_keep_their_own_results(run, tmp_path):
    def attempt(name):
        run(f"open('{name}', 'w').close(); import time; time.sleep(0.2)", destination=tmp_path / name)
        return [path.name for path in (tmp_path / name).iterdir()]

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(attempt, "abc")) == [["a"], ["b"], ["c"]]


def test_idle_interpreters_end_by_number_by_shutdown_and_by_time(run, monkeypatch):
    monkeypatch.setattr(pool, "MAX_IDLE", 1)
    first, second = folder_of(run, owner="a"), folder_of(run, owner="b")
    assert (first.exists(), second.exists()) == (False, True)
    shutdown()
    assert not second.exists()
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.01)
    third = folder_of(run)
    wait_until(lambda: not third.exists())


def test_abandoned_scratch_space_is_removed_and_live_space_is_not(run):
    live = folder_of(run).parent
    abandoned = live.with_name(live.name + "-abandoned")
    abandoned.mkdir()
    for folder in (live, abandoned):
        os.utime(folder, (0, 0))
    folder_of(run, owner="another")
    assert (live.exists(), abandoned.exists()) == (True, False)


def test_a_prepared_interpreter_is_the_one_that_runs(run, data, results):
    job = Job(script="", data=(data,), destination=results, trusted=True)
    prepare(job)
    prepare(job)
    (waiting,) = pool._idle
    assert folder_of(run, trusted=True) == waiting.scratch.output


def test_whatever_a_script_leaves_open_or_running_is_finished(run, results):
    outcome = run(
        """
        import atexit, gzip, h5py, json, sys, threading, time, zipfile
        packed, zipped, arrays = gzip.open("a.gz", "wt"), zipfile.ZipFile("a.zip", "w"), h5py.File("a.h5", "w")
        packed.write("gzip"), zipped.writestr("a", "zip"), arrays.create_dataset("a", data=[7])
        json.kept = open("held.txt", "w")
        json.kept.write("held")
        threading.Thread(target=lambda: (time.sleep(0.2), print("thread"))).start()
        atexit.register(print, "handler")
        sys.exit(3)
        """
    )
    assert (outcome.output, outcome.message) == ("thread\nhandler\n", "The analysis exited with status 3.")
    assert gzip.decompress((results / "a.gz").read_bytes()) == b"gzip"
    assert (results / "held.txt").read_text() == "held"
    with zipfile.ZipFile(results / "a.zip") as zipped, h5py.File(results / "a.h5") as arrays:
        assert (zipped.read("a"), arrays["a"][0]) == (b"zip", 7)
