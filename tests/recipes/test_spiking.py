from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.benchmarks.recipes import spiking
from nissl.data.sessions.spikes import Spikes
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.spikes import quality, tuning, windows
from nissl.spikes.parameters import OpenCourse, Window
from nissl.spikes.population import encoding, poisson, predictors, trajectories
from nissl.tables.table import Table
from tests.samples import write_nwb

LATE = {"event": "cue_time", "start": 0.4, "stop": 1, "permutations": 200}
AROUND = {"event": "cue_time", "bin": 0.2, "permutations": 200}


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    return nissl.open(spiking.reaching_session(tmp_path_factory.mktemp("reaching")))


@pytest.fixture(scope="module")
def renamed(planted, tmp_path_factory):
    session = planted.session()
    trials = session.trials.table.frame.rename(columns={"odour": "kind", "cue_time": "tone_onset"})
    trials["half"] = np.repeat(["early", "late"], len(trials) // 2)
    trials["heading"] = np.radians(
        trials["reach_angle"] + np.random.default_rng(0).uniform(0, 5, len(trials))
    )
    path = tmp_path_factory.mktemp("renamed") / "other.nwb"
    return nissl.open(write_nwb(path, trials.drop(columns="reach_angle"), session.spikes.times))


def named(result):
    return {each.name: each for each in result.findings}


def saved(folder: Path, name):
    (path,) = folder.glob(f"*/{name}.csv")
    return pd.read_csv(path)


def test_quality_finds_the_contaminated_unit_and_the_lost_one(run_recipe, planted, tmp_path):
    result = run_recipe("unit_quality", planted)
    failing = saved(tmp_path, "units").set_index("unit")["fails on"].dropna()
    assert failing.to_dict() == {14: "refractory violations", 15: "presence; drift"}
    assert result.findings[0].value == 14 / 16


def test_quality_needs_no_trials_and_counts_sessions_without_units(run_recipe, planted, tmp_path):
    write_nwb(tmp_path / "data/a.nwb", None, planted.session().spikes.times[:3])
    write_nwb(tmp_path / "data/b.nwb", None, None)
    result = run_recipe("unit_quality", tmp_path / "data")
    assert (result.findings[0].n, result.exclusions[0].count) == (3, 1)


def test_unobserved_time_is_neither_silence_nor_drift():
    units = Table("units", pd.DataFrame(index=[0, 1]))
    unobserved = np.array([[-np.inf, 0], [10, np.inf]])
    spikes = Spikes(units, [np.arange(0.05, 10, 0.1), np.empty(0)], [unobserved] * 2)
    held, silent = quality.measure(spikes, 0.0015).to_dict("records")
    assert [held[quality.RATE], held[quality.PRESENCE], held[quality.DRIFT]] == pytest.approx([10, 1, 0])
    assert silent[quality.RATE] == 0


def test_a_lone_selective_unit_among_many_is_found():
    random = np.random.default_rng(3)
    labels = random.permutation(60) % 2
    rates = random.poisson(4, (60, 120)).astype(float)
    rates[:, 7] += 12 * labels
    found = tuning.selectivity(rates, labels, nissl.stats.sequence_null(labels, 300))
    assert np.flatnonzero(nissl.stats.correct(found.p, "fdr").significant).tolist() == [7]
    assert found.can_pass
    assert found.share_p < 0.05


def test_blocks_too_few_for_the_correction_cannot_tell(run_recipe, tmp_path):
    random, starts = np.random.default_rng(1), 2.0 * np.arange(80)
    trials = pd.DataFrame(
        {"start_time": starts, "stop_time": starts + 2, "lamp": np.tile(np.repeat(["on", "off"], 8), 5)}
    )
    units = [np.sort(random.uniform(0, 160, 500)) for _ in range(30)]
    result = run_recipe("selectivity", write_nwb(tmp_path / "data/a.nwb", trials, units), target="lamp")
    assert result.statement.verdict == "Cannot tell."
    assert any("too few relabellings" in each for each in result.caveats)


def test_selectivity_finds_the_planted_units_under_any_name(run_recipe, planted, renamed, tmp_path):
    result = run_recipe("selectivity", planted, target="odour", **LATE)
    units = saved(tmp_path, "units")
    assert units["preferred"][:8].tolist() == ["cold"] * 4 + ["warm"] * 4
    assert (units["q"][:8] < 0.05).all()
    assert (units["q"][8:] < 0.05).sum() <= 1
    assert result.findings[0].p < 0.05
    best = units.nlargest(5, "variance explained (square-rooted rate)")["unit"]
    assert f"square-rooted rate, the first are units {listed(best)}; units.csv" in result.statement.text
    again = run_recipe("selectivity", renamed, target="kind", **LATE | {"event": "tone_onset"})
    assert again.findings[0] == result.findings[0]


def test_a_continuous_angle_in_radians_gives_preferred_directions(run_recipe, renamed, tmp_path):
    run_recipe("selectivity", renamed, target="heading", **LATE | {"event": "tone_onset"})
    errors = saved(tmp_path, "units")["preferred angle"][8:12] - np.radians([0, 90, 180, 270])
    assert (np.cos(errors) > 0.95).all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_bins_and_tuning_curves_agree_with_pynapple(planted):
    nap = pytest.importorskip("pynapple")
    binned = windows.choose_bins(planted, OpenCourse(event="cue_time", bin=0.25))
    group = nap.TsGroup({unit: nap.Ts(times) for unit, times in enumerate(binned.aligned.spikes.times)})
    counts = group.count(0.25, nap.IntervalSet(binned.aligned.starts, binned.aligned.stops)).values
    np.testing.assert_allclose(binned.rates().reshape(-1, 16) * 0.25, counts)

    chosen, scale = tuning.choose_conditions(planted, Window(target="reach_angle", **LATE), "auto", 0)
    aligned = chosen.aligned
    centres = (aligned.starts[:, None] + np.arange(0.05, 0.6, 0.1)).ravel()
    epochs = nap.IntervalSet(aligned.starts, aligned.stops)
    angle = nap.Tsd(centres, np.repeat(scale.values[aligned.trials.labels], 6), time_support=epochs)
    curves = nap.compute_tuning_curves(group, angle, bins=8, range=[(-22.5, 337.5)], epochs=epochs, fs=10)
    np.testing.assert_allclose(
        tuning.condition_means(aligned.rates(), aligned.trials.labels).T, curves.values
    )


def test_decoding_passes_only_where_the_effect_is(run_recipe, planted, tmp_path):
    result = run_recipe("decode_over_time", planted, target="odour", width=0.2, **AROUND)
    passing = saved(tmp_path, "windows").query("`family-wise p` < 0.05")["centre (s)"]
    assert {0.6, 0.8} <= set(passing) <= {0.4, 0.6, 0.8, 1.0}
    assert result.findings[0].name == "balanced_accuracy"
    assert result.findings[0].value > 0.85


def test_trajectories_part_by_the_odour_and_not_by_the_lamp(run_recipe, planted):
    odour, lamp, pooled = (
        run_recipe("population_trajectories", planted, target=each, **AROUND)
        for each in ("odour", "lamp", "")
    )
    assert odour.findings[0].p < 0.01 < lamp.findings[0].p
    assert named(odour)["held_out_variance"].value > 0.6
    assert pooled.findings[0].p < 0.01


def test_the_distance_is_unbiased_for_unequal_groups():
    labels = np.repeat([0, 1, 2], [6, 12, 40])
    activity = np.random.default_rng(0).normal(size=(58, 4, 2000)) + (labels == 0)[:, None, None]
    distances = trajectories.separation(activity, labels, nissl.stats.shuffled_null(58, 0))
    assert distances.mean() == pytest.approx(2 / 3, abs=0.03)


def test_a_tensor_component_follows_the_odour(run_recipe, planted):
    found = named(run_recipe("tensor_components", planted, target="odour", **AROUND))
    best = max(
        (each for name, each in found.items() if "condition_variance" in name), key=lambda each: each.value
    )
    assert found["rank"].value >= 2
    assert found["held_out_variance"].interval[0] > 0
    assert best.value > 0.6
    assert best.p < 0.01


def test_the_glm_credits_each_cause_to_its_own_units(run_recipe, planted, tmp_path):
    result = run_recipe("encoding_glm", planted, folds=3, **AROUND | {"permutations": 500})
    found, units = named(result), saved(tmp_path, "units")
    first = max(("odour", "reach_angle", "press_time"), key=lambda name: units[f"unique {name}"].mean())
    best = units.nlargest(1, f"unique {first}")["unit"].item()
    assert f"share of {first}, the first are units {best}" in result.statement.text
    for name, own in {"odour": range(8), "reach_angle": range(8, 12), "press_time": (12, 13)}.items():
        assert found[f"unique_deviance {name}"].p < 0.05
        assert set(units[f"unique {name}"].nlargest(len(own)).index) == set(own)
    assert found["unique_deviance lamp"].p > 0.05


@pytest.mark.parametrize("strength", [0.1, 0.5, 1.5])
def test_the_joint_poisson_fit_agrees_with_scikit_learn(strength):
    from sklearn.linear_model import PoissonRegressor

    random = np.random.default_rng(0)
    columns = random.normal(size=(200, 5, 4)) * (random.random((5, 4)) < 0.7)
    truth = random.normal(0, strength, (4, 6))
    counts = random.poisson(np.exp(columns @ truth + np.linspace(-4, 1, 6)))
    counts[..., 0] = 0
    design, turned = poisson.Design.of(columns), counts.transpose(1, 2, 0).astype("f4")
    cold = poisson.fit(design, turned)
    warm = poisson.fit(design, turned, poisson.fit(design, turned[:, ::-1]))
    for unit, mean in enumerate(np.exp(cold.offset)):
        model = PoissonRegressor(alpha=1e-3 / mean, fit_intercept=False, solver="newton-cholesky", tol=1e-9)
        theirs = model.fit(columns.reshape(-1, 4), counts[..., unit].ravel() / mean).coef_
        np.testing.assert_allclose([cold.weights[unit], warm.weights[unit]], [theirs] * 2, atol=0.005)


def test_the_glm_does_not_depend_on_how_units_are_batched(monkeypatch):
    random = np.random.default_rng(0)
    counts, drift = spiking.drifting_counts(random), encoding.drift_basis(np.arange(160.0), 5)
    model = [predictors.variable("side", random.random((160, 1)), 5), predictors.time_course("cue", 160, 5)]

    def results():
        gains = encoding.deviance_gains(counts, drift, model, 3)[0]
        return np.vstack([gains, encoding.score_test(counts, drift, model, model[0], 199).units])

    together = results()
    monkeypatch.setattr(encoding, "_CELLS_AT_ONCE", 2500)
    np.testing.assert_allclose(results(), together, atol=0.004)


@pytest.mark.parametrize(
    "recipe", ["selectivity", "decode_over_time", "population_trajectories", "encoding_glm"]
)
def test_two_long_blocks_get_no_test(run_recipe, renamed, recipe):
    more = {"covariates": ["half"], "folds": 2} if recipe == "encoding_glm" else {}
    result = run_recipe(recipe, renamed, target="half", event="tone_onset", start=0, stop=0.2, **more)
    assert result.statement.verdict == "Cannot tell."


def test_the_default_window_covers_the_task_and_is_on_the_card(planted):
    card = windows.choose_bins(planted, OpenCourse()).preview("")
    assert card.settled == {"event": "cue_time", "stop": pytest.approx(1.75, abs=0.11), "bin": 0.1}
    assert "default" in card.details[-1]


def test_trials_of_unequal_length_are_cut_to_common_bins(planted):
    binned = windows.choose_bins(planted, OpenCourse(event="cue_time", until="press_time", stop=0))
    assert np.isfinite(binned.rates()).all()
    assert len(binned.rates()) + sum(each.count for each in binned.aligned.trials.exclusions) == 96


@pytest.mark.parametrize(
    ("recipe", "parameters", "message"),
    [
        ("selectivity", {"target": "odour", "scale": "ordered"}, "must hold numbers"),
        ("decode_over_time", {"target": "odour", "width": 9}, "no room to slide"),
        ("population_trajectories", {"bin": 5}, "Bins of 5 s"),
        ("tensor_components", {"where": ["trial_number < 8"]}, "at least 10 trials"),
        ("encoding_glm", {"covariates": ["odour"], "where": ["odour = warm"]}, "has one value"),
        ("unit_quality", {"unit_where": ["depth > 3"]}, "no column 'depth'"),
    ],
)
def test_bad_input_gets_its_message(run_recipe, planted, recipe, parameters, message):
    with pytest.raises(InputError, match=message):
        run_recipe(recipe, planted, **parameters)


@pytest.mark.parametrize("name", spiking.NULLS)
def test_nulls_are_rarely_significant(name):
    assert sum((spiking.NULLS[name](seed) or 1) < 0.05 for seed in range(8)) <= 2


@pytest.mark.slow
def test_decoding_over_time_follows_the_reference(run_recipe, shared_data, tmp_path):
    path = shared_data / "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb"
    window = {
        "event": "cue_start_time",
        "start": -3,
        "stop": 1.5,
        "bin": 0.5,
        "width": 0.5,
        "permutations": 100,
    }
    run_recipe("decode_over_time", path, target="type", where=["response = correct"], **window)
    accuracy = saved(tmp_path, "windows").set_index("centre (s)")["balanced accuracy"]
    assert accuracy[-2.75] == pytest.approx(0.51, abs=0.1)
    assert accuracy[-0.25] == pytest.approx(0.95, abs=0.07)
    assert accuracy.max() > 0.95
