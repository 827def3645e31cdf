"""A table that code has made, on its way to the engine."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import nissl
from nissl import output
from nissl.designs import handed
from nissl.designs.handed.joining import with_study
from nissl.designs.parameters import DesignParameters
from nissl.errors import InputError
from nissl.tables.table import Table

MICE = pd.DataFrame(
    {"mouse": [f"m{each}" for each in range(10)], "line": ["ko", "wt"] * 5, "age": np.arange(60, 70)}
)


@pytest.fixture
def data(tmp_path, monkeypatch):
    (folder := tmp_path / "data").mkdir()
    MICE.to_csv(folder / "mice.csv", index=False)
    cells = {
        "cell": [f"c{each}" for each in range(40)],
        "mouse": np.repeat(MICE.mouse, 4),
        "depth": range(40),
    }
    pd.DataFrame(cells).to_csv(folder / "cells.csv", index=False)
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    return nissl.open(folder)


def joined(data, frame, **design):
    return with_study(data, Table("measured.csv", frame.reset_index(drop=True)), design, ["gain"])[0].frame


@pytest.mark.parametrize("seed", range(3))
def test_each_row_gets_the_labels_of_its_ids_in_any_order(data, seed):
    cells = np.random.default_rng(seed).permutation(40)[:30]
    frame = joined(data, pd.DataFrame({"cell": [f"c{each}" for each in cells], "gain": cells / 7}))
    assert list(frame.depth) == list(cells) and list(frame.line) == list(MICE.line[cells // 4])


def test_ids_are_known_by_their_values_under_another_name(data):
    frame = joined(data, pd.DataFrame({"participant_id": MICE.mouse[::-1], "gain": 0.5}))
    assert list(frame.age) == list(MICE.age[::-1])


def test_what_varies_within_an_id_is_not_joined(data):
    frame = joined(data, pd.DataFrame({"mouse": [*MICE.mouse, "stray"], "gain": 0.5}))
    assert "depth" not in frame and frame.line.isna().tolist() == [False] * 10 + [True]


@pytest.mark.parametrize("column", ["line", "age"])
def test_labels_that_were_sorted_apart_from_their_values_are_refused(data, column):
    frame = MICE.assign(gain=0.5)
    assert joined(data, frame.assign(line=MICE.line.str.upper()), target=column) is not None
    frame[column] = sorted(frame[column], reverse=True)
    with pytest.raises(InputError, match=f"{column} is not what mice.csv has for that mouse"):
        joined(data, frame, covariates=[column])


def test_the_file_keeps_ids_levels_and_digits(data):
    frame = pd.DataFrame(
        {"id": ["01", "1", "001"], "drug": ["None", "NA", None], "gain": [0.1 + 0.2, 1e-17, None]}
    )
    table, row = handed.read(nissl.hand_on(frame.set_index("id"), "cell", {"gain": "mV"}))
    assert (row, table.meaning("gain").units) == ("cell", "mV")
    assert table.frame.to_csv() == frame.to_csv() and table.frame.drug.count() == 2


@pytest.mark.parametrize(
    ("table", "row", "units"),
    [(MICE[:0], "cell", {}), (MICE.age, "cell", {}), (MICE, "", {}), (MICE, "cell", {"absent": "Hz"})],
)
def test_what_is_no_measure_is_refused(data, table, row, units):
    with pytest.raises(InputError):
        nissl.hand_on(table, row, units)


@pytest.mark.slow
def test_a_recipe_and_a_step_get_the_numbers_of_scipy(data, tmp_path):
    frame = pd.DataFrame(
        {"mouse": np.repeat(MICE.mouse, 4), "gain": np.random.default_rng(0).normal(size=40)}
    )
    means = frame.groupby("mouse").gain.mean()
    expected = scipy.stats.ttest_ind(means[::2], means[1::2], equal_var=False)
    design = {"measures": ["gain"], "target": "line", "unit": "mouse", "robustness": "none"}
    statement = nissl.analyse(data, frame, "cell", **design)
    headline = output.read_result(tmp_path).findings[0]
    assert (headline.p, headline.n) == (pytest.approx(expected.pvalue), 10)
    assert (
        handed.tested(data, *handed.read(nissl.hand_on(frame, "cell")), DesignParameters(**design))
        == statement
    )
