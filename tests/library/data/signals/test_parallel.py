import json
import os
import subprocess
import sys

import pytest

import nissl
from nissl import cache
from nissl.benchmarks.recipes import gathered
from nissl.data.signals.recordings import Recording
from nissl.output import read_result
from nissl.simulate import resting_cohort

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks readers")

# A process of its own, since a test process has threads and so would never fork.
EAGER = "import json, os, sys, nissl; from nissl.data.signals import parallel; parallel._START_SECONDS = 0\n"
WHO_READS = """
from nissl.errors import Ambiguous
def work(at):
    if at == 3:
        raise Ambiguous("Which?", "task", ["a", "b"])
    return at, os.getpid() != parent
parent = os.getpid()
results = parallel.read_each(nissl.open().recordings, work)
print(json.dumps([each if isinstance(each, tuple) else str(each) for each in results]))
"""
RECIPES = """
import runpy
from nissl.recipes import catalog, harness
from nissl.recipes.harness import preludes
preludes.skip_figures()
for name, data, parameters in json.loads(sys.argv[1]):
    os.mkdir(name)
    os.environ.update(NISSL_OUTPUT=name, NISSL_DATA=data, NISSL_PARAMETERS=json.dumps(parameters))
    harness.run(runpy.run_path(str(catalog.find(name).folder / "analysis.py")))
"""


def printed(script, *arguments, folder=None, **variables):
    command, room = [sys.executable, "-c", EAGER + script, *arguments], {"NISSL_MEMORY_MB": "4096"}
    return subprocess.check_output(command, cwd=folder, env=os.environ | room | variables, text=True)


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    return resting_cohort(tmp_path_factory.mktemp("cohort"), per_group=6)


@pytest.mark.parametrize(("memory", "forks"), [("4096", True), ("8", False)])
def test_results_keep_their_order_and_readers_start_only_where_they_fit_into_memory(cohort, memory, forks):
    found = json.loads(printed(WHO_READS, NISSL_DATA=str(cohort), NISSL_READERS="3", NISSL_MEMORY_MB=memory))
    assert found.pop(3) == "Which? The choices are: a, b."
    assert [at for at, _ in found] == [0, 1, 2, *range(4, 12)]
    assert found[-1][1] == forks


@pytest.mark.slow
def test_recipes_report_the_same_with_several_readers(cohort, tmp_path):
    oddball = gathered("PLANTED")["oddball_group"](tmp_path)
    calls = [
        ("classify_subjects", str(cohort), {"target": "group"}),
        ("eeg_connectivity", str(cohort), {"target": "group", "bands": ["alpha"], "method": "coherence"}),
        ("eeg_quality", str(cohort), {}),
        ("erp_contrast", str(oddball), {"events": ["odd", "usual"]}),
    ]
    for readers in ("1", "3"):
        (tmp_path / readers).mkdir()
        printed(RECIPES, json.dumps(calls), folder=tmp_path / readers, NISSL_READERS=readers)
    for name, *_ in calls:
        alone, together = (read_result(tmp_path / readers / name) for readers in ("1", "3"))
        assert [each.value for each in together.findings] == pytest.approx(
            [each.value for each in alone.findings]
        )
        assert alone.findings and (together.notes, together.exclusions) == (alone.notes, alone.exclusions)


def test_headers_come_from_the_profile_until_any_file_changes(tmp_path, monkeypatch):
    folder = resting_cohort(tmp_path / "data", per_group=2)
    monkeypatch.setenv("NISSL_EMBEDDINGS", str(tmp_path / "cache"))
    read = [each.header for each in nissl.open(folder).recordings]
    nissl.describe(nissl.open(folder))
    with monkeypatch.context() as patch:
        patch.setattr(Recording, "opening", None)
        assert [each.header for each in nissl.open(folder).recordings] == read
    (entry,) = (tmp_path / "cache").iterdir()
    assert "sub-01" not in str(cache.recall(entry.stem)["headers"])

    (folder / "sub-01/eeg/sub-01_task-rest_channels.tsv").write_text("name\ttype\nFp1\tEOG\n")
    assert nissl.open(folder).recordings[0].header.others == ["Fp1"]
