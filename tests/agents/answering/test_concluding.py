from types import SimpleNamespace

import numpy as np
import pandas as pd

import nissl
from nissl.agents.answering.concluding import warnings_on_used_data
from nissl.agents.values.plans import Step
from tests.samples import write_nwb


def test_many_notes_on_unused_tables_are_left_to_the_report():
    tables = [SimpleNamespace(name=f"book.xlsx:{sheet}") for sheet in "ABCDE"]
    warnings = ["A file is empty.", *(f"{table.name} has a row of means." for table in tables)]
    profile = SimpleNamespace(tables=tables, sessions=[], warnings=warnings)
    shown = warnings_on_used_data(profile, [Step(parameters={"table": "book.xlsx:A"})])
    assert shown == [*warnings[:2], "The report has 4 notes on the other tables."]
    assert warnings_on_used_data(profile, [Step(task="Read them all")]) == warnings


def test_a_named_session_gets_only_its_own_notes(tmp_path):
    for name, count in (("a", 5), ("b", 7)):
        trials = pd.DataFrame({"start_time": np.arange(float(count)), "stop_time": np.nan})
        write_nwb(tmp_path / f"data/{name}.nwb", trials, [np.arange(0, count, 0.5)])
    data = nissl.open(tmp_path / "data")
    profile = nissl.describe(data)
    assert any("In all 2 sessions: 12 of 12 trials" in each for each in profile.warnings)
    on_b = Step(parameters={"session": "b.nwb"})
    shown = warnings_on_used_data(profile, [on_b, on_b])
    assert [each for each in shown if "trials" in each] == data.session("b.nwb").trials.notes
    assert warnings_on_used_data(profile, [on_b, Step(task="Read them all")]) == profile.warnings
