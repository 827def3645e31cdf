import json

import pytest

from nissl.benchmarks.speed import parts, plain, timing
from nissl.simulate import resting_cohort


@pytest.mark.parametrize(("units", "features"), [(30, 5), (24, 60)])
def test_the_plain_permutation_test_gives_the_same_scores(monkeypatch, units, features):
    monkeypatch.setattr(plain, "PERMUTATIONS", 20)
    assert parts.permutation_test(units, features).results == "all 21 scores equal"


@pytest.mark.slow
def test_pynapple_counts_the_same_spikes():
    assert parts.binning(units=4, spikes=4000, trials=10).results == "all counts equal"


def test_the_plain_script_finds_a_planted_effect(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(plain, "PERMUTATIONS", 19)
    monkeypatch.setattr(plain.mne, "set_log_level", lambda _: None)
    plain.main(str(resting_cohort(tmp_path, per_group=8, effect=0.9)), "group", "patient", "control", "1")
    found = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert found["value"] > 0.85 and found["p"] == 0.05


def test_a_missed_target_is_called_missed():
    assert "| 4.0 | 5, MISSED |" in timing.Race("work", 8, 2, 5).row()
    assert "| 8.0 | 5, met |" in timing.Race("work", 8, 1, 5).row()
