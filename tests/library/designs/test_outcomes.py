import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nissl.errors import InputError
from tests.library.designs.running import result


def animals(each, **columns):
    return pd.DataFrame({"rat": range(2 * each), "arm": np.repeat(["lesion", "sham"], each), **columns})


def test_three_against_three_cannot_tell():
    assert "0.10" in result(animals(3, fell=[1, 1, 1, 0, 0, 0]), "fell", "arm").obstacle
    times = animals(3, days=[3, 4, 6, 20, 25, 30], died=[1, 1, 1, 1, 1, 0])
    assert "0.10" in result(times, "days", "arm").obstacle


def test_a_yes_or_no_that_each_cell_repeats_counts_once():
    frame = animals(8, fell=[1] * 7 + [0] * 7 + [1] * 2)
    found = result(frame.loc[frame.index.repeat(9)].reset_index(drop=True), "fell", "arm").estimates[0]
    assert (found.n, found.p) == pytest.approx((16, stats.fisher_exact([[7, 1], [2, 6]]).pvalue))


def test_pairs_get_mcnemars_test():
    frame = pd.DataFrame({"rat": [*range(12)] * 2, "day": np.repeat(["after", "before"], 12)})
    found = result(frame.assign(fell=[1] * 10 + [0] * 2 + [1] * 2 + [0] * 9 + [1]), "fell", "day").estimates[
        0
    ]
    assert (found.value, found.p) == pytest.approx((7 / 12, stats.binomtest(8, 9).pvalue))


def test_a_shorter_follow_up_is_not_a_shorter_life():
    life = np.tile(np.linspace(5, 150, 30), 2)
    watched = np.repeat([52, 142], 30)
    frame = animals(30, weeks=np.minimum(life, watched), died=(life < watched).astype(int))
    found = result(frame, "weeks", "arm").estimates[0]
    assert (found.quantity, found.value, found.p) == ("hazard ratio", pytest.approx(1), pytest.approx(1))


def test_a_group_without_events_gets_a_finite_ratio():
    frame = animals(10, days=[*range(5, 15), *[40] * 10], died=[1] * 10 + [0] * 10)
    found = result(frame, "days", "arm").estimates[0]
    assert (1 < found.interval[0] < found.value < 1e3, found.p < 0.001) == (True, True)


@pytest.mark.parametrize("turn", [0, 170, 330])
def test_angles_do_not_depend_on_where_zero_is(turn):
    angles = np.r_[np.linspace(-15, 15, 10) + 200, np.linspace(-15, 15, 10)]
    found = result(animals(10, phase_deg=(angles + turn) % 360), "phase_deg", "arm").estimates[0]
    assert (found.value, found.p < 1e-6) == (pytest.approx(-160), True)


def test_repeated_angles_under_two_factors_are_refused():
    frame = pd.concat([animals(6, day=day) for day in ("early", "late")], ignore_index=True)
    with pytest.raises(InputError, match="is an angle"):
        result(frame.assign(phase_deg=np.linspace(1, 359, 24)), "phase_deg", "arm", "day")


def test_small_counts_keep_their_difference_and_gain_a_rate_ratio():
    found = result(animals(6, n_fits=[3, 5, 2, 8, 4, 2, 0, 1, 0, 2, 1, 2]), "n_fits", "arm").estimates[0]
    assert (found.quantity, found.value, found.effect_size.value) == (
        "difference",
        pytest.approx(3),
        pytest.approx(4),
    )


def test_censored_times_of_one_dish_are_not_independent():
    random, passed = np.random.default_rng(0), 0
    for _ in range(12):
        frame = animals(4, frailty=random.lognormal(3, 1, 8)).sample(160, replace=True, random_state=random)
        life = random.exponential(frame.pop("frailty"))
        frame = frame.assign(days=np.minimum(life, 60), died=(life < 60).astype(int)).reset_index(drop=True)
        found = result(frame, "days", "arm").estimates[0]
        assert found.n == 8
        passed += found.p < 0.05
    assert passed <= 2


@pytest.mark.parametrize(
    ("codes", "more", "reference"),
    [
        ((0, 1), {}, "0"),
        (("control", "drug"), {}, "control"),
        (("a", "b"), {"control": "a"}, "a"),
        ((0, 1), {"groups": ["0", "1"]}, "1"),
    ],
)
def test_a_hazard_ratio_is_over_the_control_unless_an_order_is_asked_for(codes, more, reference):
    frame = animals(10, days=[*range(10, 30, 2), *range(5, 15)], died=[1] * 9 + [0] + [1] * 10)
    found = result(frame.assign(arm=np.repeat(codes, 10)), "days", "arm", **more).estimates[0]
    assert found.levels[1] == reference and (found.value > 1) == (reference == str(codes[0]))


@pytest.mark.parametrize(("litters", "errors"), [(10, "jackknife"), (60, "cluster-robust")])
def test_littermates_that_are_alike_add_no_certainty_to_a_hazard_ratio(litters, errors):
    random = np.random.default_rng(0)
    alone = animals(litters // 2, days=random.exponential(30, litters), died=[0] + [1] * (litters - 1))
    frame = alone.loc[alone.index.repeat(4)].reset_index(drop=True).rename(columns={"rat": "litter"})
    frame["days"] += random.uniform(0, 1e-6, len(frame))
    found, plain = result(frame, "days", "arm", unit="litter"), result(alone, "days", "arm")
    assert errors in found.estimates[0].test.method and found.estimates[0].n == litters
    assert 0.85 < found.estimates[0].error / plain.estimates[0].error < 1.6
    assert any("Schoenfeld" in each.text for each in found.estimates[0].steps)


def test_the_amount_that_a_yes_or_no_was_cut_from_is_no_confound():
    is_exposed = np.arange(120) % 2
    grams = np.random.default_rng(0).normal(3000 - 500 * is_exposed, 400)
    frame = pd.DataFrame(
        {"arm": np.where(is_exposed, "smoke", "air"), "bwt": grams, "low": (grams < 2700) * 1}
    )
    assert "bwt" not in " ".join(result(frame, "low", "arm").caveats)
