import numpy as np
import pandas as pd
import pytest

from nissl.errors import InputError
from tests.library.placebo.conftest import maker


@pytest.fixture
def mice(folder):
    for mouse in range(8):
        cells = {
            "amp": np.arange(6) + 0.5,
            "time": np.arange(6) + 0.25,
            "dose (mg)": mouse % 4,
            "dose": mouse // 4,
        }
        pd.DataFrame(cells).to_csv(folder / f"m{mouse}_{['WT', 'KO'][mouse % 2]}.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("said", "meant"),
    [
        ("WT / KO in the file names", "WT,KO"),
        ("genotype (WT vs KO)", "WT,KO"),
        ("the WT/KO files", "WT,KO"),
        ("dose (low or high)", "dose"),
    ],
)
def test_a_target_in_a_phrase_is_found(mice, said, meant):
    assert maker(mice, said).outline == maker(mice, meant).outline
    assert maker(mice, said).outline.valid


def test_a_column_whose_name_holds_a_remark_is_taken_as_it_is(mice):
    assert maker(mice, "dose (mg)").outline.text.startswith("dose (mg) in")


@pytest.mark.parametrize("said", ["reaction time", "latency (time)", "WT / HET in the file names"])
def test_a_word_of_a_name_does_not_stand_for_it(mice, said):
    with pytest.raises(InputError) as refusal:
        maker(mice, said)
    assert repr(said) in str(refusal.value)
