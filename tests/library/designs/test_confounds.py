import numpy as np
import pandas as pd
import pytest

from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.study.measured import Measured
from nissl.tables.table import Table

ILL = np.repeat([False, True], 20)
NOISE = np.random.default_rng(0).normal(size=(3, 40))
VOLUME = 10 - 2 * ILL + NOISE[0]


def compared(screened=(), covariates=(), **columns):
    frame = pd.DataFrame(
        {"person": range(40), "arm": np.where(ILL, "ill", "well"), "volume": VOLUME, **columns}
    )
    measured = Measured(Table("people", frame), screened=list(screened))
    asked = DesignParameters(target="arm", measures=["volume"], covariates=list(covariates))
    return analysing.results_of(measured, analysing.prepare(measured, asked), asked)[0]


@pytest.mark.parametrize(
    ("name", "values"),
    [("arm_scanner", ["Prisma", "Trio"]), ("wave", ["W1", "W2"]), ("seen", ["2024-03-01", "2025-06-01"])],
)
def test_bookkeeping_that_coincides_with_the_groups_blocks_the_answer(name, values):
    assert f"arm coincides with {name}" in compared(**{name: np.where(ILL, *values)}).obstacle


def test_an_unknown_column_that_coincides_is_the_first_caveat():
    found = compared(housing=np.where(ILL, "upstairs", "annex"))
    assert (found.obstacle, "coincides with housing" in found.caveats[0]) == ("", True)


def test_what_merely_differs_is_a_caveat_until_it_is_adjusted_for():
    age = 60 + 8 * ILL + 5 * NOISE[1]
    assert "differ in age" in compared(age=age).caveats[0]
    assert not compared(age=age, covariates=["age"]).caveats


def test_a_column_about_the_measuring_counts():
    lost = 0.2 + 0.1 * ILL + 0.05 * NOISE[1]
    assert "differ in lost" in compared(screened=["lost"], lost=lost).caveats[0]
    assert not compared(lost=lost).caveats


def test_relatives_of_the_outcome_and_of_the_label_are_no_confounds():
    found = compared(
        volume_left=VOLUME / 2 + NOISE[1] / 3,
        size=VOLUME * 1000,
        code=ILL.astype(int),
        letter=np.where(ILL, "I", "W"),
        drug=np.where(ILL, "donepezil", "none"),
        stage=np.where(ILL, np.tile(["early", "late"], 20), None),
        memory=29 - 10 * ILL + NOISE[2],
    )
    assert (found.obstacle, found.caveats) == ("", [])


def test_a_grouping_that_is_alike_and_uneven_is_the_first_caveat_and_ids_are_none():
    nest = np.repeat(range(4), 10)  # Too few to be blocks.
    nest[[0, 1, 38, 39]] = 3, 2, 1, 0
    volume = nest + NOISE[0] / 3
    found = compared(volume=volume, nest=[f"N{each}" for each in nest], **{"person.1": range(40)})
    assert found.estimates[0].p < 0.001 and len(found.caveats) == 1
    assert "Compared within the same nest" in found.caveats[0] and "person" not in found.caveats[0]
