"""Iterative fits reach their optimum, or are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize
from statsmodels.duration.hazard_regression import PHReg

from nissl.designs.outcomes.comparing import compare
from nissl.errors import InputError
from nissl.stats.fitting.convergence import inverse, maximise, minimise
from nissl.study.design import Design, Factor
from nissl.study.variables import Variable

_TIME = Variable(name="time", kind="duration", event="died")


def compared(frame, outcome, *covariates):
    factor = Factor(Variable(name="arm", kind="category"), ["a", "b"])
    return compare(
        Design(frame, [factor], [], [Variable(name=each, kind="amount") for each in covariates]), outcome
    )


def test_halved_steps_reach_a_maximum_that_whole_steps_fly_past():
    def likelihood(x):
        root = np.sqrt(1 + (x - 5) ** 2)
        return -root[0], -(x - 5) / root, np.diag(root**-3)

    assert maximise(likelihood, np.zeros(1), "fit") == pytest.approx([5], abs=1e-4)


@pytest.mark.parametrize(
    "likelihood",
    [lambda x: (x[0], np.ones(1), np.ones((1, 1))), lambda x: (np.nan, np.zeros(1), np.ones((1, 1)))],
    ids=["rises for ever", "is no number"],
)
def test_a_likelihood_without_a_maximum_is_refused(likelihood):
    with pytest.raises(InputError, match="The fit did not converge"):
        maximise(likelihood, np.zeros(1), "fit")


def test_a_direction_without_information_is_uncertain_and_not_certain():
    assert np.diag(inverse(np.diag([4.0, 0.0]))) == pytest.approx([0.25, 1e12])


def test_minimising_starts_again_where_it_gave_up_but_not_for_ever():
    assert minimise(optimize.rosen, [-1.2, 1], "fit", options={"maxiter": 15}).x == pytest.approx(
        [1, 1], abs=1e-3
    )
    with pytest.raises(InputError, match="did not converge"):
        minimise(optimize.rosen, [-1.2, 1], "fit", options={"maxiter": 1})


@pytest.mark.parametrize("seed", range(4))
def test_coxs_fit_with_many_ties_is_statsmodels_efron_fit(seed):
    random = np.random.default_rng(seed)
    is_a, marker = random.random(80) < 0.5, random.normal(size=80)
    time, died = np.ceil(random.exponential(4 * np.exp(-0.7 * is_a - 0.4 * marker))), random.random(80) < 0.8
    frame = pd.DataFrame({"arm": np.where(is_a, "a", "b"), "marker": marker, "time": time, "died": died * 1})
    found, fit = (
        compared(frame, _TIME, "marker").estimates[0],
        PHReg(time, np.c_[is_a, marker], died, ties="efron").fit(),
    )
    assert np.log([found.value, *found.interval]) == pytest.approx(
        [fit.params[0], *fit.conf_int()[0]], abs=1e-4
    )


def separated():
    age = np.random.default_rng(0).normal(size=16)
    return pd.DataFrame({"arm": ["a"] * 8 + ["b"] * 8, "time": np.arange(1.0, 17), "died": 1, "age": age})


def test_separated_times_get_petos_ratio_and_say_so():
    found = compared(separated(), _TIME)
    first, share = found.estimates[0], np.arange(8, 0, -1) / np.arange(16, 8, -1)
    assert np.log(first.value) == pytest.approx((8 - share.sum()) / (share * (1 - share)).sum())
    assert "wholly separated" in found.caveats[-1] and "Peto" in first.steps[-1].text


def test_separated_times_with_a_covariate_get_a_test_and_no_ratio():
    first = compared(separated(), _TIME, "age").estimates[0]
    assert (first.quantity, first.interval) == ("χ²", None) and first.p < 0.001


def test_a_separated_yes_or_no_gets_a_finite_odds_ratio_and_says_how():
    frame = separated().assign(yes=[1] * 8 + [0] * 8, age=np.tile(np.arange(8.0), 2))
    first = compared(frame, Variable(name="yes", kind="binary"), "age").estimates[0]
    assert 1 < first.interval[0] < first.value < first.interval[1] < 1e6
    assert "half an event" in first.steps[-1].text
