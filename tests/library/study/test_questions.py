import numpy as np
import pandas as pd
import pytest

from nissl.errors import Ambiguous
from nissl.study.facts import Fact
from nissl.study.inference import design_of
from nissl.study.measured import Measured
from nissl.study.restating import restated
from nissl.tables.table import Table

TIMES = np.random.default_rng(0).exponential(50, 36)


def design(columns, outcome, facts=(), **options):
    frame = pd.DataFrame({outcome: TIMES, "arm": np.repeat(["a", "b"], 18), **columns})
    table, _ = restated(Table("t", frame), [Fact.parse(each) for each in facts])
    return design_of(Measured(table), [outcome], ["arm"], **options)


@pytest.mark.parametrize(("column", "codes"), [("cnsr", [0, 1, 1]), ("fate", [1, 2, 3]), ("rel", [0, 1, 1])])
def test_a_time_beside_unexplained_codes_is_asked_about_until_it_is_stated(column, codes):
    columns = {column: np.tile(codes, 12)}
    with pytest.raises(Ambiguous) as asked:
        design(columns, "weeks")
    assert f"weeks.event={column}; weeks.ended=1" in asked.value.options
    assert column in design(columns, "weeks", [f"weeks.event={column}", "weeks.ended=1"]).frame
    assert column not in design(columns, "weeks", ["weeks.kind=amount"]).frame


def test_a_reaction_time_beside_correctness_needs_no_question():
    assert design({"correct": np.tile([0, 1, 1], 12)}, "reaction time").units.nunique() == 36


def test_a_predictor_s_codes_are_asked_about_and_the_answer_binds():
    columns = {"origin": np.tile([1, 2, 3], 12)}
    with pytest.raises(Ambiguous, match="codes of categories"):
        design(columns, "grip", amounts=["origin"])
    for kind, levels in (("category", ["1", "2", "3"]), ("amount", [])):
        assert (
            design(columns, "grip", [f"origin.kind={kind}"], amounts=["origin"]).factors[1].levels == levels
        )


def test_a_stated_pairing_stays_with_a_table_that_has_no_ids():
    table = Table("t", pd.DataFrame({"before": TIMES, "after": TIMES + 1}))
    assert restated(table, [Fact.parse("pairing=paired")])[0].meaning("before").pairing == "paired"


@pytest.mark.parametrize(("time", "flag"), [("OS", "d"), ("tte", "cens"), ("X", "event")])
def test_a_lone_measure_beside_a_flag_of_events_is_asked_about_whatever_its_name(time, flag):
    columns = {flag: np.tile([0, 1, 1], 12)}
    with pytest.raises(Ambiguous, match="censored"):
        design(columns, time)
    with pytest.raises(Ambiguous, match="censored"):
        design_of(Measured(Table("t", pd.DataFrame({time: TIMES, **columns}))), [time, flag], [])
    stated = design(columns, time, [f"{time}.event={flag}", f"{time}.ended=1"])
    assert f"censored where {flag} is not 1" in stated.notes[0]
    assert not design(columns | {"other": TIMES[::-1]}, time).notes
