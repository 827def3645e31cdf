"""Fast recordings, many trials, and people who are measured side by side."""

import runpy
import shutil

import numpy as np
import pytest

import nissl
from nissl import cache
from nissl.benchmarks.recipes.evoked import oddball_run, oddball_study, save_run
from nissl.data import remembering
from nissl.data.signals import decimation
from nissl.data.signals.recordings import Recording
from nissl.eeg.evoked import epochs
from nissl.errors import InputError
from nissl.recipes.catalog import find

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("recipe", "asked"),
    [
        ("erp_contrast", {"component": "P300"}),
        # With this upper edge, both ways keep the same times.
        ("time_frequency", {"bands": ["8-13.75"], "channels": ["C3"], "permutations": 100}),
        ("band_power", {"bands": ["alpha"], "analysis": "describe"}),
    ],
)
def test_decimating_first_leaves_the_answer_and_is_in_the_methods(
    run_recipe, tmp_path, monkeypatch, recipe, asked
):
    folder = save_run(oddball_run(1, trials=30).resample(1000, verbose="error"), tmp_path / "data")
    quick = run_recipe(recipe, folder, **asked)
    monkeypatch.setattr(decimation, "_LOWEST_RATE", np.inf)
    whole = run_recipe(recipe, folder, **asked)
    assert quick.findings[0].value == pytest.approx(whole.findings[0].value, rel=0.01)
    said = ["decimated to 250 Hz" in " ".join(step.text for step in each.methods) for each in (quick, whole)]
    assert said == [True, False]


def test_a_group_that_a_copy_leaves_too_small_is_analysed_by_trials(run_recipe, tmp_path):
    folder = oddball_study(tmp_path / "data", people=5, runs=1, trials=30)
    shutil.copy(next(folder.glob("sub-01/*/*")), next(folder.glob("sub-04/*/*")))
    result = run_recipe("erp_contrast", folder, component="P300")
    assert (result.findings[0].name, result.findings[0].n) == ("people_with_effect", 4)
    assert [each.count for each in result.exclusions if "a copy" in each.reason] == [1]


@pytest.mark.parametrize(
    ("recipe", "asked"), [("erp_contrast", {"component": "P300"}), ("eeg_connectivity", {"bands": ["alpha"]})]
)
def test_a_follow_up_reads_no_recording(run_recipe, tmp_path, monkeypatch, recipe, asked):
    folder = oddball_study(tmp_path / "data", people=6, runs=1, trials=30)
    for name in (cache.VARIABLE, cache.MEASURES):
        monkeypatch.setenv(name, str(tmp_path / "cache"))
    for name, value in {"_memory": None, "_SETTLED_SECONDS": 0, "_LEAST_SECONDS": 0}.items():
        monkeypatch.setattr(remembering, name, value)
    remembering.begin(data := nissl.open(folder))
    first = run_recipe(recipe, data, **asked)
    monkeypatch.setattr(Recording, "load_with_notes", None)
    remembering.begin(data := nissl.open(folder))
    second = run_recipe(recipe, data, robustness="none", **asked)
    assert second.findings[0] == first.findings[0] and second.notes == first.notes


@pytest.mark.parametrize("recipe", ["erp_contrast", "time_frequency", "decode_eeg_trials"])
def test_too_many_trials_are_refused_on_the_card(tmp_path, monkeypatch, recipe):
    monkeypatch.setattr(epochs, "MOST_VALUES", 1000)
    code = runpy.run_path(str(find(recipe).folder / "analysis.py"))
    with pytest.raises(InputError, match="the limit is 1,000"):
        code["preview"](nissl.open(oddball_study(tmp_path, runs=1, trials=30)), code["Parameters"]())
