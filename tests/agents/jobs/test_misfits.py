"""Real errors of real libraries, put in plain words."""

import traceback

import numpy as np
import pandas as pd
import pytest

from nissl.agents.jobs.misfits import in_plain_words
from nissl.agents.values.plans import Step
from nissl.findings import Finding
from nissl.profile import Profile
from nissl.profile.tables import Column, Level, TableProfile

ROWS = pd.DataFrame({"strain": list("xyz"), "latency": ["1", "2", "slow"]})
STRAIN = Column(name="strain", kind="category", levels=[Level(value=each, count=1) for each in "xyz"])
TABLE = TableProfile(name="t", rows=3, columns=[STRAIN, Column(name="latency", kind="text", missing=1)])
STEP = Step(recipe="own", version=1, parameters={"target": "strain", "measure": "latency"})
LACKING = "“weight”, which the data does not have. The columns are strain and latency."


@pytest.mark.parametrize(
    ("failing", "words"),
    [
        (lambda: ROWS["weight"], LACKING),
        (lambda: ROWS.weight, LACKING),
        (lambda: ROWS[["weight", "strain"]], LACKING),
        (lambda: ROWS.query("weight > 1"), LACKING),
        (lambda: ROWS.groupby("strain").get_group("KO"), "“KO”, which the data does not have"),
        (lambda: ROWS.groupby("strain").get_group("KO"), "strain has 3 groups (x, y and z)"),
        (lambda: ROWS.latency.astype(float), "needs numbers where the data has text"),
        (lambda: ROWS.latency < 60, "latency has text, with 1 missing"),
        (lambda: np.ones((3, 4)) + np.ones((3, 5)), "the sizes 3 × 4 and 3 × 5 do not match"),
        (lambda: np.ones(3)[:, 0], "another shape"),
        (lambda: np.ones(0).max(), "no values to work on"),
        (lambda: Finding(name="gap", value=np.nan), "missing or infinite value"),
        (lambda: None.mean(), "a case that it was not written for"),
    ],
)
def test_an_error_names_what_is_lacking_and_shows_no_python(failing, words):
    with pytest.raises(Exception) as raised:
        failing()
    error = " ".join(traceback.format_exception_only(raised.value)[0].split())
    told = in_plain_words(error, STEP, Profile(kind="table", name="t", tables=[TABLE]))
    assert words in told and not any(each in told for each in ("Error", "'", "[", "_"))
