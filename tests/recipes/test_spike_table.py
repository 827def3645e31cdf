"""Two units that fire at 4 and 10 Hz for 100 s, saved with a row for each spike."""

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl.errors import InputError

TRAINS = [np.arange(0.11, 100, 0.25), np.arange(0.013, 100, 0.1)]


def saved(folder, column="spike_time", scale=1, names=(3, 7), **further):
    rows = [(name, time * scale) for name, own in zip(names, TRAINS, strict=True) for time in own]
    frame = pd.DataFrame(rows, columns=["unit", column]).sort_values(column).assign(**further)
    frame.to_csv(folder / "spikes.csv", index=False)
    return nissl.open(folder / "spikes.csv")


@pytest.mark.parametrize(
    ("column", "scale", "names"), [("spike_time", 1, (3, 7)), ("Spike time (ms)", 1000, ("cell1", "cell2"))]
)
def test_each_unit_gets_its_spikes_in_seconds(tmp_path, column, scale, names):
    data = saved(tmp_path, column, scale, names)
    assert "spikes" in nissl.describe(data).kinds
    for found, own in zip(data.sessions[0].spikes.times, TRAINS, strict=True):
        assert found == pytest.approx(own)


@pytest.mark.parametrize("scale", [1000, 30_000])
def test_times_in_an_unnamed_other_unit_are_refused(tmp_path, scale):
    with pytest.raises(InputError, match="may not be in seconds"):
        _ = saved(tmp_path, scale=scale).sessions[0].spikes


def test_a_table_with_further_columns_stays_a_table(tmp_path):
    assert not saved(tmp_path, trial=1).sessions
