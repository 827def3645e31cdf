"""A quantity that is made from a column is never taken for the column itself."""

import numpy as np
import pandas as pd
import pytest

from nissl.recipes.reading import Unclear, read
from tests.recipes.reading.test_designs import profile_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def mice(tmp_path_factory):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"mouse": [f"m{at}" for at in range(40)], "genotype": ["KO", "WT"] * 20})
    amounts = {name: random.normal(25, 2, 40) for name in ("weight", "age", "peak_force")}
    return profile_of(frame.assign(**amounts), tmp_path_factory.mktemp("mice"))


@pytest.mark.parametrize(
    ("phrase", "word"),
    [
        ("the skewness of weight", "skewness"),
        ("the Hurst exponent of weight", "Hurst exponent"),
        ("the lumpiness of the mean of weight", "lumpiness"),
        ("weight's kurtosis", "kurtosis"),
        ("weight gain", "gain"),
        ("weight change", "change"),
        ("the change in weight", "change"),
        ("the spread in weight", "spread"),
        ("the ratio of weight", "ratio"),
        ("the SD of weight", "SD"),
        ("peak weight", "peak"),
    ],
)
def test_a_noun_that_governs_the_outcome_stops_the_run_with_a_way_on(mice, phrase, word):
    question = f"Does {phrase} differ between genotypes?"
    with pytest.raises(Unclear, match=f"“{word}” of weight") as raised:
        read(question, mice)
    found = read(question, mice, pinned=raised.value.clarification.choices[0].pins)
    assert found.requests[0].parameters["measures"] == ["weight"] and " ".join(found.ignored) == word


@pytest.mark.parametrize(
    ("question", "word"),
    [
        ("is weight related to age squared?", "squared"),
        ("compare weight by genotype adjusting for the inverse of age", "inverse"),
        ("can weight predict genotype? report the kappa", "kappa"),
        ("compare weight by genotype; report sensitivity", "sensitivity"),
    ],
)
def test_other_roles_and_what_is_to_be_reported_stop_it_too(mice, question, word):
    with pytest.raises(Unclear, match=word):
        read(question, mice)


@pytest.mark.parametrize(
    "question",
    [
        "Does the mean of weight differ between genotypes?",
        "Do the levels of weight differ between genotypes?",
        "Does the amount of weight differ between genotypes?",
        "compare weight values by genotype",
        "Does body weight change with genotype?",
        "Does weight seem higher in KO?",
        "Is there an increase in weight in KO?",
        "make a boxplot of weight by genotype",
        "plot the mean and SD of weight by genotype",
        "Does the peak of force differ between genotypes?",
    ],
)
def test_words_that_leave_the_amount_as_it_is_pass(mice, question):
    assert read(question, mice).requests[0].parameters["target"] == "genotype"


def test_sensitivity_and_specificity_are_said_to_be_the_recalls(mice):
    found = read("can weight predict genotype? report sensitivity/specificity", mice)
    assert any("sensitivity" in each and "recall of each class" in each for each in found.taken)
