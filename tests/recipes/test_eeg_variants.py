"""A measure's variants are what a run with those choices would give, and its methods and maps say what ran."""

import runpy
from dataclasses import replace

import mne
import numpy as np
import pytest

import nissl
from nissl import cache
from nissl.benchmarks.recipes import eyes, rhythms
from nissl.benchmarks.recipes.evoked import oddball_run, save_run
from nissl.data.signals.recordings import Recording
from nissl.eeg.scalp import contrasts
from nissl.eeg.scalp.layout import layout_of
from nissl.figures.captions import captions_of
from nissl.recipes.catalog import find

PEAK = {"channels": ["Pz"], "start": 0.3, "stop": 0.4}
ARMS = {"target": "arm", "groups": ["patient", "control"], "permutations": 100}
EYES = ["eyesopen", "eyesclosed"]


@pytest.fixture(scope="module")
def oddball(tmp_path_factory):
    """Patients have a P300 of 8 µV, and controls of 20."""
    return nissl.open(
        eyes.blinking_oddball(tmp_path_factory.mktemp("tones"), waves=[8, 20] * 3, blinking=0.1)
    )


@pytest.fixture(scope="module")
def resting(tmp_path_factory):
    return nissl.open(rhythms.two_conditions(tmp_path_factory.mktemp("eyes")))


def measured(name, data, **asked):
    recipe = runpy.run_path(str(find(name).folder / "analysis.py"))
    return recipe["measure"](data, recipe["Parameters"](**asked))


def values(measure):
    return measure.table.frame[[each.name for each in measure.outcomes]].to_numpy()


def varied(measure, *options):
    return measure.remeasure(
        {each.name: option for each in measure.choices for option in options if option in each.others}
    )


def methods(result):
    return " ".join(each.text for each in result.methods)


def mapped(figure):
    """The channel at which a figure's scalp map is highest, among the cap's."""
    (axes,) = (each for each in figure.axes if "nose up" in str(captions_of(each)))
    image = axes.images[0].get_array()
    row, column = np.unravel_index(image.argmax(), image.shape)
    return 2 * (np.array([column, row]) + 0.5) / len(image) - 1


@pytest.mark.parametrize("asked", [{}, {"predictors": ["age"]}])
def test_variants_of_band_power_need_no_signal_and_equal_the_runs_that_they_stand_for(
    resting, monkeypatch, asked
):
    asked = {"conditions": EYES, "bands": ["theta", "alpha"], "channels": ["Fp1", "Pz"], **asked}
    main = measured("band_power", resting, **asked)
    direct = measured("band_power", resting, measure="absolute", reference="recorded", **asked)
    monkeypatch.setattr(Recording, "opening", None)
    variant = varied(main, "absolute power", "the recorded reference")
    assert variant.outcomes == direct.outcomes
    assert values(variant) == pytest.approx(values(direct))
    back = varied(direct, "relative power", "the average reference")
    assert values(back) == pytest.approx(values(main))


@pytest.mark.parametrize("asked", [{}, {"measure": "latency", **ARMS}])
def test_variants_of_an_erp_need_no_signal_and_equal_the_runs_that_they_stand_for(
    oddball, monkeypatch, asked
):
    asked = {"component": "P300", **asked}
    main = measured("erp_contrast", oddball, **PEAK, **asked)
    direct = measured(
        "erp_contrast", oddball, **PEAK | {"start": 0.32, "stop": 0.42}, reference="recorded", **asked
    )
    monkeypatch.setattr(Recording, "opening", None)
    assert values(varied(main, "a window of 320 to 420 ms", "the recorded reference")) == pytest.approx(
        values(direct)
    )
    assert values(varied(direct, "a window of 300 to 400 ms", "the average reference")) == pytest.approx(
        values(main)
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "asked"),
    [
        ("aperiodic_peaks", {"task": "eyesopen"}),
        ("eeg_connectivity", {"task": "eyesopen", "bands": ["alpha"]}),
        ("time_frequency", {"bands": ["4-8"], **PEAK}),
    ],
)
def test_costly_variants_equal_the_runs_that_they_stand_for(resting, oddball, name, asked):
    data = oddball if name == "time_frequency" else resting
    variant = varied(measured(name, data, **asked), "the recorded reference")
    direct = measured(name, data, reference="recorded", **asked)
    assert values(variant) == pytest.approx(values(direct), nan_ok=True)


def test_the_stricter_threshold_drops_an_epoch_that_the_usual_one_keeps(tmp_path):
    wave = 10 * np.sin(2 * np.pi * 10 * np.arange(40 * 128) / 128)
    wave[5 * 512 + 64 : 6 * 512 - 64] *= 4
    save_run(rhythms.as_raw(wave[None]), tmp_path, task="rest")
    main = measured("band_power", nissl.open(tmp_path), bands=["alpha"], measure="absolute", clean=False)
    strict = varied(main, "rejection at 3 times the median swing")
    assert values(strict) == pytest.approx(10 * np.log10(50), abs=0.05)
    assert values(main) > values(strict) + 3


def test_the_methods_are_the_same_on_a_cache_hit_and_name_only_what_ran(
    run_recipe, resting, tmp_path, monkeypatch
):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path / "cache"))
    asked = {"task": "eyesopen", "bands": ["alpha"], "channels": ["O1", "O2"], "analysis": "describe"}
    first = run_recipe("band_power", resting, measure="absolute", reference="recorded", **asked)
    monkeypatch.setattr(Recording, "load_with_notes", None)
    second = run_recipe("band_power", resting, measure="absolute", reference="recorded", **asked)
    assert second.methods == first.methods
    for words in (
        "8 recordings (task eyesopen; 24 s long; sampled at 128 Hz)",
        "left as recorded",
        "(8–13 Hz)",
    ):
        assert words in methods(second)
    for words in ("Relative power", "re-referenced", "spatial filter", "straight line", "eyesclosed"):
        assert words not in methods(second)


def test_a_groups_p300_is_mapped_where_it_was_planted_with_the_sign_of_the_contrast(
    run_recipe, drawn, oddball
):
    result = run_recipe("erp_contrast", oddball, **PEAK, **ARMS | {"groups": ["control", "patient"]})
    pz = layout_of(eyes.CAP, oddball.recordings[0]).points[eyes.CAP.index("Pz")]
    assert mapped(drawn[0]) == pytest.approx(pz, abs=0.15)
    assert "spatial filter" in methods(result)


@pytest.mark.parametrize(
    "asked",
    [
        {"conditions": EYES},
        {"conditions": EYES, "predictors": ["age"]},
        {"conditions": EYES, "target": "arm"},
        {"conditions": EYES, "target": "arm", "main_effect": "arm"},
        {"task": "eyesopen", "predictors": ["score"]},
        {"task": "eyesopen", "target": "arm", "groups": ["patient", "control"], "where": ["subject != 2"]},
        {"task": "eyesopen", "target": "arm", "analysis": "equivalence", "margin": 1},
        {"task": "eyesopen", "analysis": "describe"},
    ],
)
def test_the_map_has_the_headlines_value_at_the_channel_that_was_analysed(
    run_recipe, resting, monkeypatch, asked
):
    maps = []
    monkeypatch.setattr(
        contrasts, "plot_scalp", lambda _, head, own, *rest: maps.append(own[head.channels.index("O1")])
    )
    people = resting.participants
    data = replace(
        resting, participants=replace(people, frame=people.frame.assign(score=[3, None, 1, 9, 4, 7, 2, 8.5]))
    )
    result = run_recipe("band_power", data, bands=["alpha"], channels=["O1"], measure="absolute", **asked)
    assert maps == [pytest.approx(result.findings[0].value)]


@pytest.mark.slow
def test_a_map_is_redrawn_and_its_source_data_are_the_channels(run_recipe, resting, tmp_path):
    run_recipe("band_power", resting, save=True, conditions=EYES, bands=["alpha"], channels=["O1"])
    (png,) = tmp_path.rglob("groups.png")
    again = nissl.figures.redraw(png, nissl.figures.Style(width_mm=183), "again")
    assert (again.unapplied, "nose up" in again.legend) == ([], True)
    assert sorted(nissl.figures.source_tables(png)["c"]["Channel"]) == sorted(
        resting.recordings[0].header.channels
    )


def test_the_nose_is_up_and_left_is_left_by_name_and_by_the_positions_in_the_file(tmp_path):
    sites = ["Fpz", "Oz", "T7", "T8", "Cz", "C3"]
    raw = mne.io.RawArray(np.eye(6, 600) * 1e-5, mne.create_info(sites, 100, "eeg"), verbose="error")
    raw.set_montage("spherical_1005")
    names = [f"E{at}" for at in range(6)]
    numbered = raw.copy().rename_channels(dict(zip(sites, names, strict=True)))
    by_name, by_place = (
        layout_of(each.ch_names, nissl.open(save_run(each, tmp_path / each.ch_names[0])).recordings[0])
        for each in (raw, numbered)
    )
    assert by_name.points[:5] == pytest.approx(
        0.9 * np.array([[0, 1], [0, -1], [-1, 0], [1, 0], [0, 0]]), abs=0.02
    )
    assert by_place.points == pytest.approx(by_name.points, abs=0.02)


def test_without_names_or_positions_there_is_no_map_and_a_note(run_recipe, drawn, tmp_path):
    raw = oddball_run(1)
    raw.rename_channels({name: f"K{at}" for at, name in enumerate(raw.ch_names)})
    result = run_recipe("erp_contrast", save_run(raw, tmp_path / "data"), permutations=100)
    assert any(
        "no scalp map" in each and "neither standard names nor positions" in each for each in result.notes
    )
    assert not any("nose up" in str(captions_of(each)) for each in drawn[0].axes)


def test_one_persons_amplitude_is_reported_as_a_paper_asks_and_checked(run_recipe, tmp_path):
    data = save_run(oddball_run(1), tmp_path / "data")
    result = run_recipe("erp_contrast", data, **PEAK, robustness="full")
    (row,), (paragraph,) = result.statistics, result.results
    assert (row.value, row.p_is_bound) == (result.findings[0].value, False)
    # Where the spreads are alike, t is d times the root of half the harmonic mean of the sizes.
    assert row.effect_size == pytest.approx(row.statistic * np.sqrt(1 / 20 + 1 / 40), rel=0.15)
    assert 0 < row.effect_size_interval[0] < row.effect_size < row.effect_size_interval[1]
    for words in ("for odd (n = 20 trials)", "Welch's t(", "permutation p = 0.0"):
        assert words in paragraph
    assert result.robustness.sentence.startswith("Holds in all 5")


@pytest.mark.slow
def test_a_groups_cluster_is_checked_without_each_person(run_recipe, tmp_path):
    data = eyes.blinking_oddball(tmp_path / "data", waves=[20] * 8, blinking=0.1)
    result = run_recipe("erp_contrast", data, permutations=300, robustness="full")
    assert "without any one person" in result.robustness.sentence
    assert "all 256 patterns" in methods(result)
    assert "overstate" in result.results[0]
