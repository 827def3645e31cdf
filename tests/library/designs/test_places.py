"""Brain regions are not independent of their neighbours."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from tests.library.designs.running import results


def regions(seed=0, reach=1.0):
    """Return two unrelated, smooth maps of 80 regions."""
    random = np.random.default_rng(seed)
    places = random.uniform(-1, 1, (80, 3))
    maps = np.linalg.cholesky(np.exp(-cdist(places, places) / reach)) @ random.normal(size=(80, 2))
    frame = pd.DataFrame(np.c_[places, maps], columns=["x", "y", "z", "myelin", "thickness"])
    return frame.assign(region=[f"{chr(65 + at // 26)}{chr(97 + at % 26)}" for at in range(80)])


def related(frame, **more):
    return results(frame, ["thickness"], analysis="relate", predictors=["myelin"], **more)[0]


@pytest.mark.parametrize("naming", ["heading", "words"])
def test_regions_that_are_not_placed_get_no_p_unless_they_are_said_to_be_independent(naming):
    frame = regions().drop(columns=["x", "y", "z"])
    if naming == "words":
        frame = frame.assign(what="ctx-lh-" + frame.pop("region"))
    found, plain = related(frame), stats.pearsonr(frame.myelin, frame.thickness)
    assert found.estimates[0].p is None and "neighbouring regions" in found.obstacle
    assert found.estimates[0].value == pytest.approx(plain.statistic)
    assert related(frame, unit="rows").estimates[0].p == pytest.approx(plain.pvalue)


def test_lobes_stand_in_for_coordinates():
    frame = regions()
    frame["lobe"] = [f"part {'abcdefgh'[each]}" for each in (frame[["x", "y", "z"]] > 0) @ [1, 2, 4]]
    first = related(frame.drop(columns=["x", "y", "z"])).estimates[0]
    assert (first.n, first.test.degrees_of_freedom) == (80, (7,))


def test_cells_that_each_lie_in_a_region_are_no_regions():
    frame = regions().assign(region=np.resize(["V1", "M1", "CA1"], 80))
    assert related(frame).estimates[0].test.method == "Pearson's test"


@pytest.mark.slow
def test_smooth_maps_make_few_false_positives_and_a_true_relation_is_found():
    frames = [regions(seed) for seed in range(40)]
    plain = sum(stats.pearsonr(each.myelin, each.thickness).pvalue < 0.05 for each in frames)
    assert sum(related(each).estimates[0].p < 0.05 for each in frames) <= 6 < 11 <= plain
    assert related(frames[0].eval("thickness = thickness + 2 * myelin")).estimates[0].p < 0.001
