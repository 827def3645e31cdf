from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy import special

from nissl.behaviour.strategies import Model, Sequences, infer
from nissl.benchmarks.recipes.behaviour import NULLS, trials, uneven_sessions
from nissl.errors import Ambiguous, InputError


@pytest.fixture
def run(run_recipe, tmp_path):
    def on(name, frame, **parameters):
        frame.to_csv(tmp_path / "choices.csv", index=False)
        return by_name(run_recipe(name, tmp_path / "choices.csv", **parameters))

    return on


def by_name(result):
    return {each.name: each for each in result.findings}


def test_blocks_shift_the_bias(run):
    found = run("psychometric", trials(0, rats=4, sessions=2, shift=0.6), target="prior", permutations=200)
    assert found["bias_shift"].value == pytest.approx(-1.2 / 0.15, abs=1.5)
    assert (found["bias_shift"].n, found["bias_shift"].p < 0.05, found["threshold_shift"].p > 0.05) == (
        4,
        True,
        True,
    )
    assert 0.3 < found["median_reaction_time"].value < 0.5


def test_other_codings_give_the_same_curve(run):
    frame = trials(1, sessions=3)
    rest = frame.drop(columns=["tilt", "resp"]).assign(Choice=np.where(frame.resp == "A", -1, 1))
    sided = rest.assign(
        strength_L=(-frame.tilt).where(frame.tilt < 0), strength_R=frame.tilt.where(frame.tilt > 0)
    )
    unsigned = rest.assign(intensity=frame.tilt.abs(), side=np.where(frame.tilt > 0, "right", "left"))
    scored = frame.drop(columns="resp").rename(columns={"rewarded": "correct"})
    expected = run("psychometric", frame)
    for other in (sided, unsigned, scored):
        assert run("psychometric", other) == expected


def test_a_condition_that_always_comes_later_gets_no_p(run):
    frame = trials(2, drift=2).assign(half=lambda each: np.where(each.index % 400 < 200, "early", "late"))
    assert run("psychometric", frame, target="half")["bias_shift"].p is None


@pytest.mark.slow
def test_a_threshold_is_compared_within_sessions(run):
    frame = uneven_sessions(1, sessions=8)
    pooled = run("psychometric", frame, target="prior", permutations=200)
    apart = run("psychometric", frame, target="prior", per="session", robustness="none")
    assert pooled["threshold_shift"].value == pytest.approx(apart["threshold_shift"].value, abs=0.01)
    assert pooled["threshold_shift"].p > 0.05
    assert pooled["threshold favour_left"].value > pooled["threshold favour_right"].value + 2


@pytest.mark.slow
@pytest.mark.parametrize("is_by_day", [False, True])
def test_a_true_change_of_threshold_is_found(run, is_by_day):
    frame = uneven_sessions(0, sessions=12, length=800, flatter=2)
    if is_by_day:
        frame = frame[(frame.prior == "favour_left") == (frame.day % 2 == 0)]
    groups = ["favour_right", "favour_left"]
    shift = run("psychometric", frame, target="prior", groups=groups, permutations=200)["threshold_shift"]
    assert shift.p < 0.05 and shift.interval[0] < 12 < shift.interval[1]


def test_trials_are_chosen_by_a_reaction_time_that_no_column_holds(run):
    frame = trials(0, sessions=3)
    onset, quick = 10.0 * frame.index, int((frame.rt_ms < 500).sum())
    clocked = frame.assign(stim_onset=onset, response_time=onset + frame.rt_ms / 1000).drop(columns="rt_ms")
    for table, name in ((clocked, "reaction_time"), (clocked, "RT"), (frame, "reaction_time")):
        assert run("psychometric", table, where=[f"{name} < 0.4995"])["count trial"].value == quick
    own = frame.rename(columns={"rt_ms": "rt"})
    assert run("psychometric", own, where=["rt < 500"])["count trial"].value == quick
    with pytest.raises(InputError, match="No column holds reaction times"):
        run("psychometric", frame.drop(columns="rt_ms"), where=["reaction_time < 1"])


def test_unclear_trials_get_their_message(run):
    frame = trials(0, sessions=1)
    with pytest.raises(Ambiguous, match="the stimulus"):
        run("psychometric", frame.rename(columns={"tilt": "x"}))
    with pytest.raises(InputError, match="4 levels"):
        run("psychometric", frame.assign(tilt=np.sign(frame.tilt)))
    with pytest.raises(InputError, match="two alternatives"):
        run("history_glm", frame.assign(resp=list("ABCD") * 100))
    with pytest.raises(InputError, match="at least 300"):
        run("latent_strategies", frame[:100])


def test_repeating_is_recovered_beside_drift(run):
    found = run("history_glm", trials(0, sessions=8, repeat=0.6, drift=0.7))
    assert found["history_gain"].p < 0.01
    assert found["weight choice 1 back"].value == pytest.approx(0.6, abs=0.15)
    assert found["weight outcome 1 back"].p > 0.05


def test_the_recursions_match_a_sum_over_all_paths():
    random = np.random.default_rng(0)
    model = Model(random.normal(size=(2, 3)), np.array([[0.9, 0.1], [0.3, 0.7]]), np.array([0.6, 0.4]))
    data = Sequences(random.normal(size=(8, 3)), random.random(8) < 0.5, np.repeat([0, 1], [3, 5]))
    emitted = special.expit(data.design @ model.weights.T * np.where(data.high, 1, -1)[:, None])
    paths = np.array(list(product((0, 1), repeat=3)))
    joint = model.initial[paths[:, 0]] * model.transitions[paths[:, :-1], paths[:, 1:]].prod(axis=1)
    joint *= emitted[np.arange(3), paths].prod(axis=1)
    posterior, scores, moves = infer(model, data)
    assert scores[:3].sum() == pytest.approx(np.log(joint.sum()))
    assert posterior[:3, 1] == pytest.approx(joint @ paths / joint.sum())
    assert moves.sum() == pytest.approx(6)


def test_spells_of_inattention_are_two_states(run):
    found = run("latent_strategies", trials(0, stay=0.98), most_states=3)
    assert found["states"].value == 2
    assert found["weight stimulus state 1"].value > 2 > 1 > abs(found["weight stimulus state 2"].value)
    assert 30 < found["dwell state 2"].value < 80
    assert run("latent_strategies", trials(0, sessions=4), most_states=2)["states"].value == 1


@pytest.mark.slow
@pytest.mark.parametrize("name", NULLS)
def test_nulls_are_seldom_significant(name):
    assert sum((NULLS[name](seed) or 1) < 0.05 for seed in range(3)) <= 1


@pytest.mark.slow
def test_the_reference_curves(run_recipe, shared_data):
    source, biased = shared_data / "behaviour/ibl-trials/SWC_054_trials.csv", ["task_protocol = biased"]
    found = by_name(run_recipe("psychometric", source, where=biased, target="probabilityLeft"))
    expected = {
        "bias_shift": 11.8,
        "threshold": 21.4,
        "bias": -3.6,
        "lapse_low": 0.061,
        "median_reaction_time": 0.34,
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected, rel=0.05)
    assert found["bias_shift"].p < 0.05 < found["threshold_shift"].p


def test_accuracy_against_an_unsigned_strength_gives_the_threshold_and_no_bias(run):
    frame = trials(1, rats=4, sessions=2)
    scored = frame.drop(columns="resp").rename(columns={"rewarded": "correct"}).assign(tilt=frame.tilt.abs())
    found = run("psychometric", scored, target="prior")
    assert found["threshold"].value == pytest.approx(run("psychometric", frame)["threshold"].value, rel=0.1)
    assert not any("bias" in name for name in found)


def test_a_bandit_task_needs_no_stimulus_but_one_of_unknown_name_is_asked_about(run):
    random, arms = np.random.default_rng(0), [1]
    rewards = random.choice([-1, 1], 3000)
    for reward in rewards[:-1]:
        arms.append(1 if random.random() < special.expit(arms[-1] * reward) else -1)
    bandit = pd.DataFrame({"session": np.repeat(range(6), 500), "choice": arms, "reward": rewards})
    assert run("history_glm", bandit)["weight outcome 1 back"].value == pytest.approx(1, abs=0.15)
    unnamed = trials(0, sessions=2).rename(columns={"tilt": "x"})
    with pytest.raises(Ambiguous, match="the stimulus"):
        run("history_glm", unnamed)
    assert "weight stimulus" not in run("history_glm", unnamed, stimulus="none")


def test_columns_are_a_further_factor_beside_the_groups(run):
    values = np.random.default_rng(0).normal(size=(2, 12))
    frame = pd.DataFrame({"arm": ["a", "b"] * 6, "before": values[0], "after": values[1]})
    asked = {"measures": ["before", "after"]}
    first = next(iter(run("compare_groups", frame, target="arm", factors=["column"], **asked).values()))
    other = next(iter(run("compare_groups", frame, target="column", factors=["arm"], **asked).values()))
    assert (first.n, first.p) == (12, pytest.approx(other.p))
