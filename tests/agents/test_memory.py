import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nissl.agents.memory import slots, tables
from nissl.agents.values.answers import Answer, Part
from nissl.errors import InputError
from nissl.findings import Finding, Reported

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


def test_an_answer_may_name_a_step_or_a_rank_but_no_amount():
    text = "Step 2 and steps 1 and 3.1 put it fourth, or 21st, in figure 1."
    assert slots.answer_from(text, {}, [], "").remarks == [text]
    for typed in (
        "A step 0.5 wide.",
        "In step 2, 14 cells.",
        "The figure 2.53.",
        "A figure 12%.",
        "A step 250 ms.",
    ):
        with pytest.raises(InputError, match="types a number"):
            slots.answer_from(typed, {}, [], "")


def test_one_number_of_a_finding_keeps_its_doubts(tmp_path):
    found = [
        Finding(name="share", value=0.63, p=0.002, chance=0.34, n=201),
        Finding(name="r", value=0.2, p=0.03),
    ]
    part = Part(number=1, title="", recipe="", folder=tmp_path, result=Reported(findings=found))

    def said(template):
        return slots.answer_from(template, slots.of_part("1.1", part, Answer(parts=[part])), [], "").remarks[
            0
        ]

    assert said("{1.1/share/value}, {1.1/share/chance}, {1.1/share/p}") == "0.63, 0.34, p = 0.002"
    assert said("{1.1/r/p}") == "p = 0.030 (exploratory)"
    with pytest.raises(InputError, match="Nothing is recorded"):
        said("{1.1/r/chance}")
    part.objections = ["It leaks."]
    assert said("{1.1/share/value}") == "0.63 (unverified)"
