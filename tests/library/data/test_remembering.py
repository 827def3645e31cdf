import numpy as np
import pytest

import nissl
from nissl import cache, output
from nissl.data import remembering


@pytest.fixture
def job(tmp_path, monkeypatch):
    """Gives a function that starts a job and returns its data, and a measure that lists its real calls."""
    (file := tmp_path / "mice.csv").write_text("mouse,grip\nm1,1\nm2,2\n")
    for variable in (cache.VARIABLE, cache.MEASURES):
        monkeypatch.setenv(variable, str(tmp_path / "kept"))
    for name, value in (("_memory", None), ("_SETTLED_SECONDS", -1), ("_LEAST_SECONDS", 0)):
        monkeypatch.setattr(remembering, name, value)
    monkeypatch.setattr(remembering, "_BYTES_FOR_A_SECOND", 1e15)
    calls = []

    def total(data, weights):
        calls.append(weights)
        nissl.note("Weighted.")
        with output.muted():
            nissl.caveat("Only a variant.")
        return float(data.table().numbers("grip") @ weights)

    def start():
        remembering.begin(data := nissl.open(file))
        return data

    total.__module__ = "nissl.example"
    return start, remembering.remembered(total), calls, file


def test_a_second_job_gets_the_value_and_its_reports_without_measuring(job):
    start, total, calls, _ = job
    with output.muted():
        assert total(start(), np.ones(2)) == 3
    with output.overheard() as heard:
        assert total(start(), np.ones(2)) == 3
    assert len(calls) == 1
    assert [(part.notes, part.caveats) for part in heard] == [(["Weighted."], [])]


def test_the_order_of_a_set_does_not_change_a_name(job):
    memory, words = remembering._Memory(job[0]()), [f"word {at}" for at in range(200)]
    shrunk = {*map(str, range(5000)), *words}
    shrunk.difference_update(map(str, range(5000)))
    assert list(shrunk) != list(set(words))
    assert memory.name_for(shrunk) == memory.name_for(set(words)) != memory.name_for(sorted(words))


def test_other_arguments_files_or_facts_are_measured_anew(job, monkeypatch):
    start, total, calls, file = job
    assert total(start(), np.ones(2)) == 3
    assert total(start(), np.array([1.0, 2])) == 5
    file.write_text("mouse,grip\nm1,1\nm2,20\n")
    assert total(start(), np.ones(2)) == 21
    monkeypatch.setenv("NISSL_SEED", "7")
    total(start(), np.ones(2))
    assert len(calls) == 4


def test_nothing_is_kept_of_a_file_that_has_just_changed(job, monkeypatch):
    start, total, calls, _ = job
    monkeypatch.setattr(remembering, "_SETTLED_SECONDS", 3600)
    total(start(), np.ones(2))
    total(start(), np.ones(2))
    assert len(calls) == 2
