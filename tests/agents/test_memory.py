import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nissl.agents.memory import slots, tables
from nissl.agents.values.answers import Part
from nissl.errors import InputError

CELLS = st.lists(st.none() | st.floats(-1e6, 1e6, allow_subnormal=False), min_size=1, max_size=30)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(CELLS, st.floats(-10, 10), st.sampled_from(["largest", "smallest", "largest magnitude"]))
def test_rows_are_chosen_and_counted_as_pandas_does(tmp_path, values, bound, order):
    frame = pd.DataFrame({"cell": range(len(values)), "d": values}).astype({"d": float})
    (tmp_path / "output").mkdir(exist_ok=True)
    frame.to_csv(tmp_path / "output" / "cells.csv", index=False)
    part = Part(number=1, title="", recipe="", folder=tmp_path)
    where = [tables.Condition(column="d", comparison="<", value=repr(bound))]
    found = tables.select(part, "cells.csv", where, "d", order, 3)
    kept = frame[frame.d < bound]
    rank = {"largest": -kept.d, "smallest": kept.d, "largest magnitude": -kept.d.abs()}[order]
    assert [int(row["cell"]) for row in found.rows] == list(rank.sort_values(kind="stable").index[:3])
    assert (found.count, found.total) == (len(kept), len(frame))


@pytest.mark.parametrize("words", ["5 Hz", "25 Hz", "at 12", "3 mV", "0.05 here"])
def test_a_quotation_cannot_cut_a_number_or_drop_its_sign(words):
    with pytest.raises(InputError, match="as they stand"):
        slots.answer_from(f'{{"{words}"}}', {}, [], "at 12.5 Hz and 125 Hz, −3 mV, p <0.05 here")
