"""Words that ask for more or fewer variants of an analysis, beside a column that has the same name."""

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.recipes.reading import read


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    columns = {
        name: np.random.default_rng(seed).normal(size=12) for seed, name in enumerate(["grip", "weight"])
    }
    frame = pd.DataFrame(
        {"mouse": [f"m{each}" for each in range(12)], "variant": ["V1", "V2", "V3"] * 4, **columns}
    )
    frame.to_csv(path := tmp_path_factory.mktemp("data") / "mice.csv", index=False)
    return nissl.describe(nissl.open(path))


@pytest.mark.parametrize("question", ["compare grip across all variants", "is grip related to weight?"])
@pytest.mark.parametrize(("reply", "extent"), [("run all variants", "full"), ("skip the variants", "none")])
def test_a_reply_sets_the_extent_and_nothing_else(profile, question, reply, extent):
    (first,) = read(question, profile).requests
    assert first.parameters["robustness"] == "usual"
    (second,) = read(reply, profile, [first]).requests
    assert second == (first.recipe, first.parameters | {"robustness": extent})
