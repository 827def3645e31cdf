"""Litters and the like that hold several treatments are blocks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.study.measured import Measured
from nissl.tables.table import Table
from tests.library.designs.running import result, results


def pups(seed=0, treated=(6, 2), by_litter=1.0, by_effect=1.0, litters=8):
    """Return litters of eight under no mean effect. So many of each in turn are `treated`."""
    random, litter = np.random.default_rng(seed), np.repeat(range(litters), 8)
    is_treated = np.tile(range(8), litters) < np.resize(treated, litters)[litter]
    own = random.normal(size=(2, litters))[:, litter]
    y = by_litter * own[0] + by_effect * own[1] * (is_treated - 0.5) + random.normal(size=len(litter))
    frame = pd.DataFrame({"pup": [f"p{at}" for at in range(len(y))], "litter": [f"L{at}" for at in litter]})
    return frame.assign(arm=np.where(is_treated, "drug", "vehicle"), sex=["f", "m"] * (len(y) // 2), y=y)


def card(frame, **more):
    parameters = DesignParameters(**{"measures": ["y"], "factors": ["arm"], **more})
    return " ".join(analysing.preview(Measured(Table("pups", frame)), parameters).details)


def test_the_card_and_the_methods_name_the_blocks_and_the_pups_are_still_counted():
    first = result(pups(), "y", "arm").estimates[0]
    assert "arm (between 64 pups); in 8 litters" in card(pups()) and "8 litters are blocks" in card(pups())
    assert first.n == 64 and "an intercept for each litter × arm" in first.test.steps[0].text


@pytest.mark.parametrize("change", ["renamed", "no pup", "shuffled", "several rows"])
def test_the_same_pups_give_the_same_test(change):
    frame = pups()
    other = {
        "renamed": frame.rename(columns={"litter": "origin"}),
        "no pup": frame.drop(columns="pup"),
        "shuffled": frame.sample(frac=1, random_state=0),
        "several rows": pd.concat(
            [frame.assign(y=frame.y + 0.1), frame.assign(y=frame.y - 0.1)], ignore_index=True
        ),
    }[change]
    assert result(other, "y", "arm").estimates[0].p == pytest.approx(
        result(frame, "y", "arm").estimates[0].p, 1e-3
    )


def test_categories_whole_litters_and_covariates_are_no_blocks():
    frame = pups()
    ages = frame.drop(columns="litter").assign(age=np.random.default_rng(0).integers(20, 27, 64))
    assert not result(ages, "y", "arm").design.blocks
    assert not result(frame, "y", "arm", covariates=["litter"]).design.blocks
    whole = result(pups(treated=(8, 0)), "y", "arm").design
    assert whole.unit == "litter" and not whole.blocks


def test_a_pup_of_no_known_litter_stays():
    frame = pups()
    frame.loc[[3, 20], "litter"] = None
    assert result(frame, "y", "arm").estimates[0].n == 64


def without_a_mixed_model(frame, kind, **more):
    if kind == "correlation":
        return results(frame, ["y"], analysis="relate", predictors=["x"], **more)[0]
    if kind == "pairs":
        return results(frame, ["x", "y"], analysis="relate", **more)[0]
    if kind == "survival":
        days = 10 * np.exp(-frame.y)
        frame = frame.drop(columns="y").assign(days=days.clip(upper=40), died=(days < 40).astype(int))
        return result(frame, "days", "arm", **more)
    frame = frame.assign(y=(frame.y > 0).astype(int)) if kind == "yes or no" else frame
    return result(frame, "y", "arm", ranks=kind == "ranks", **more)


KINDS = pytest.mark.parametrize("kind", ["ranks", "yes or no", "survival", "correlation", "pairs"])


@KINDS
def test_without_a_mixed_model_litters_that_differ_become_the_unit(kind):
    frame, random = pups(1, by_litter=0, by_effect=0), np.random.default_rng(0)
    own = np.repeat([3, -3, 3, 3, -3, -3, 3, -3], 8)
    frame = frame.assign(y=frame.y + own, x=own + random.normal(size=64))
    found = without_a_mixed_model(frame, kind)
    assert (found.design.unit, found.estimates[0].n) == ("litter", 8) and found.estimates[0].p > 0.05
    assert without_a_mixed_model(frame.drop(columns="litter"), kind).estimates[0].n == 64


@KINDS
def test_litters_that_are_alike_leave_the_pup_as_the_unit(kind):
    frame = pups(treated=(4,)).assign(y=np.tile([1, -2, 3, 0.5, -1, 2, -3, -0.5], 8))
    frame["x"] = np.tile([0.3, 0.1, 0.5, 0.9, 0.2, 0.8, 0.4, 0.7], 8)
    frame[["x", "y"]] += np.random.default_rng(0).normal(0, 0.01, (64, 2))
    assert without_a_mixed_model(frame, kind).estimates[0].n == 64


def test_a_stated_unit_stays_and_gets_a_caveat():
    details = card(pups(by_litter=3), ranks=True, unit="pup")
    assert "between 64 pups" in details and "does not allow for the 8 litters" in details


@pytest.mark.slow
def test_pairs_and_further_factors_come_from_the_same_model():
    frame = pups().assign(arm=np.resize(["a", "b", "c"], 64))
    found = result(frame, "y", "arm", "sex", post_hoc="tukey")
    assert all("mixed model" in each.test.method for each in found.estimates if each.test)


@pytest.mark.slow
def test_litters_that_differ_make_few_false_positives():
    frames = [pups(seed, treated=(7, 1), by_litter=1.5) for seed in range(60)]
    welch = [
        stats.ttest_ind(*(own for _, own in each.y.groupby(each.arm)), equal_var=False)[1] for each in frames
    ]
    blocked = [result(each, "y", "arm").estimates[0].p for each in frames]
    assert np.sum(np.array(blocked) < 0.05) <= 7 < 14 <= np.sum(np.array(welch) < 0.05)
