import ast

import pytest

from nissl.benchmarks.speed import contests, parts, processes, races, rows, timing
from nissl.benchmarks.speed.plain import people as plain
from nissl.errors import NisslError
from nissl.recipes import catalog


@pytest.mark.parametrize(("units", "features"), [(30, 5), (24, 60)])
def test_the_plain_permutation_test_gives_the_same_scores(monkeypatch, units, features):
    monkeypatch.setattr(plain, "PERMUTATIONS", 20)
    assert parts.permutation_test(units, features).results == "all 21 scores equal"


@pytest.mark.slow
def test_pynapple_counts_the_same_spikes():
    assert parts.binning(units=4, spikes=4000, trials=10).results == "all counts equal"


def test_each_contest_has_a_script_that_uses_nothing_of_nissl():
    for recipe, (_, script) in contests.gathered().items():
        assert recipe in catalog.shipped()
        nodes = list(ast.walk(ast.parse(script.read_text())))
        assert recipe in [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
        imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
        assert not [line for line in imports if "nissl" in line]


def test_answers_that_differ_are_named():
    found = {"score": 0.8, "count": 12}
    assert not list(races.differences({"score": 0.81}, found, 0.02))
    assert list(races.differences({"score": 0.9}, found, 0.02)) == ["score is 0.8 against the script's 0.9"]
    assert list(races.differences({"other": 1}, found, 0.02)) and list(races.differences({}, found, 0.02))


@pytest.mark.slow
def test_a_childs_memory_counts_and_a_failure_is_told():
    child = "import time; held = b'x' * 200 * 2**20; time.sleep(1)"
    spent = processes.python(
        "-c", f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    )
    assert 200 < spent.megabytes < 300
    with pytest.raises(NisslError, match="ZeroDivisionError"):
        processes.python("-c", "1 / 0")


@pytest.mark.slow
def test_a_contest_gives_a_row_with_both_front_doors(tmp_path):
    heading, row = rows(["classify_subjects"], ["small"], tmp_path)
    cells = dict(zip(heading.splitlines()[0].split(" | "), row.split(" | "), strict=True))
    assert cells["Answers"] == "agree" and cells["Bot, s"] and cells["Follow-up, s"]


def test_a_missed_target_is_called_missed():
    assert "| 4.0 | 5, MISSED |" in timing.Race("work", 8, 2, 5).row()
    assert "| 8.0 | 5, met |" in timing.Race("work", 8, 1, 5).row()
