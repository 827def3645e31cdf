"""The methods are enough to get the headline again, and the variants are what they are called."""

import h5py
import numpy as np
import pytest
from pytest import approx
from scipy import stats

import nissl
from nissl.benchmarks.recipes import spiking
from nissl.spikes.parameters import RateParameters
from nissl.spikes.units.rates import firing_rates

DELAY = {"target": "type", "event": "pole_out_time", "until": "cue_start_time"}
# What `delay_rates` was written from.
STATED = (
    "Trials whose is_good was 0 were left out.",
    "Times in pole_out_time and cue_start_time were read as seconds after each trial's start_time.",
    "stepped back by over 1 ms counted as unobserved in all units",
    "gaps in the pooled spikes of over 20 times their mean interval",
    "from pole_out_time (onset of the delay period) to cue_start_time",
)


def delay_rates(path, correct_only=False):
    """Return rates as trials by units, and which trials are left ones. Nothing of Nissl is used."""
    with h5py.File(path) as file:
        trials = {name: each[()] for name, each in file["intervals/trials"].items()}
        units = np.split(file["units/spike_times"][()], file["units/spike_times_index"][:-1].astype(int))
    pooled = np.sort(np.concatenate(units))
    gap = 20 * np.diff(pooled).mean()
    unobserved = np.vstack(
        [np.c_[each[1:], each[:-1]][np.diff(each) < -0.001] for each in units]
        + [np.c_[pooled[:-1], pooled[1:]][np.diff(pooled) > gap]]
        + [[(-np.inf, pooled[0] - max(1, gap)), (pooled[-1] + max(1, gap), np.inf)]]
    )
    starts, stops = (trials["start_time"] + trials[name] for name in ("pole_out_time", "cue_start_time"))
    kept = (trials["is_good"] != 0) & ~(
        (starts[:, None] < unobserved[:, 1]) & (stops[:, None] > unobserved[:, 0])
    ).any(axis=1)
    if correct_only:
        kept &= trials["response"] == b"correct"
    counts = [np.diff(np.searchsorted(np.sort(each), [starts, stops]), axis=0)[0] for each in units]
    return (np.transpose(counts) / (stops - starts)[:, None])[kept], (trials["type"] == b"lick left")[kept]


def assert_reproduced(result, value, *stated):
    methods, headline = " ".join(step.text for step in result.methods), result.findings[0]
    assert [each for each in (*STATED, *stated) if each not in methods] == []
    assert value == approx(headline.value, abs=np.ptp(headline.interval) / 10)


@pytest.mark.slow
def test_the_rates_of_twelve_mice_follow_from_the_methods(run_recipe, shared_data):
    folder = shared_data / "spikes/dandi-000006"
    differences = []
    for mouse in folder.glob("sub-*"):
        sessions = map(delay_rates, mouse.glob("*.nwb"))
        units = [rates[left].mean(axis=0) - rates[~left].mean(axis=0) for rates, left in sessions]
        differences.append(np.mean([each.mean() for each in units]))
    result = run_recipe("firing_rate", folder, **DELAY)
    assert_reproduced(
        result, np.mean(differences), "the mean over the trials whose whole window was observed"
    )


@pytest.mark.slow
def test_selectivity_and_decoding_follow_from_the_methods(run_recipe, shared_data):
    from sklearn.linear_model import RidgeClassifier
    from sklearn.model_selection import RepeatedKFold, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    path = shared_data / "spikes/dandi-000006/sub-anm372904/sub-anm372904_ses-20170619.nwb"
    rates, left = delay_rates(path, correct_only=True)
    roots, random = np.sqrt(rates), np.random.default_rng(1)
    stretches = np.array_split(left, len(left) // 12)
    labels = np.array([left, *(np.concatenate([*map(random.permutation, stretches)]) for _ in range(6600))])
    # With two conditions of fixed sizes, η² goes with the square of one condition's centred sum.
    scores = (labels @ (roots - roots.mean(axis=0))) ** 2
    share = np.mean(stats.false_discovery_control((scores >= scores[0] - 1e-9).mean(axis=0)) < 0.05)
    result = run_recipe("selectivity", path, where=["response = correct"], **DELAY)
    assert_reproduced(result, share, "square-rooted rate", "about 12 trials", "6,600 relabellings")

    model = make_pipeline(StandardScaler(), RidgeClassifier(roots.shape[1], class_weight="balanced"))
    folds = RepeatedKFold(n_splits=5, n_repeats=10, random_state=1)
    accuracy = cross_val_score(model, roots, left, cv=folds, scoring="balanced_accuracy").mean()
    result = run_recipe("decode_trials", path, where=["response = correct"], **DELAY)
    assert_reproduced(result, accuracy, "The square roots of the units' rates")


@pytest.fixture(scope="module")
def reaching(tmp_path_factory):
    return nissl.open(spiking.reaching_session(tmp_path_factory.mktemp("reaching")))


@pytest.mark.parametrize("target", ["", "odour"])
@pytest.mark.parametrize(("option", "start", "stop"), [(0, 0, 0.8), (1, 0.2, 1)])
def test_another_window_is_what_asking_for_it_gives(reaching, target, option, start, stop):
    main = firing_rates(reaching, RateParameters(target=target, event="cue_time", stop=1))
    asked = firing_rates(reaching, RateParameters(target=target, event="cue_time", start=start, stop=stop))
    varied = main.remeasure({"window": main.choices[0].others[option]}).table.frame
    assert list(varied) == list(main.table.frame)
    assert varied["firing_rate"].tolist() == approx(asked.table.frame["firing_rate"].tolist())
    assert varied["firing_rate"].tolist() != approx(main.table.frame["firing_rate"].tolist())


@pytest.mark.parametrize("recipe", ["decode_trials", "selectivity"])
def test_a_planted_effect_holds_in_the_variants(run_recipe, reaching, recipe):
    asked = {"target": "odour", "event": "cue_time", "stop": 1, "permutations": 200, "robustness": "full"}
    result = run_recipe(recipe, reaching, **asked)
    assert result.robustness.sentence.startswith("Holds in all") and not result.robustness.is_fragile


def test_opposite_preferences_leave_the_mean_rate_alike_in_every_variant(run_recipe, reaching):
    result = run_recipe("firing_rate", reaching, target="odour", event="cue_time", stop=1, robustness="full")
    assert result.findings[0].p > 0.05 and result.robustness.sentence.startswith("This verdict holds in all")


def test_tuning_to_a_direction_is_drawn_on_a_circle(run_recipe, drawn, reaching):
    run_recipe("selectivity", reaching, target="reach_angle", event="cue_time", permutations=200)
    [polar] = [each for each in drawn[0].axes if each.name == "polar"]
    angles, rates = polar.lines[-1].get_data()
    unit = int(polar.get_title().split()[1].rstrip(","))
    assert np.degrees(angles[rates.argmax()]) == approx(90 * (unit - 8))
