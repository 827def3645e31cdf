from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import nissl
from nissl import stats
from nissl.designs import verdicts
from nissl.output import read_result
from nissl.selection.rows import select
from nissl.tables.table import Table


def groups(size):
    return select(Table("people", pd.DataFrame({"dx": ["ill", "well"] * size})), "person", "dx", [], [])


@pytest.mark.parametrize(
    ("score", "interval", "p", "verdict", "words"),
    [
        (0.9, (0.8, 0.95), 0.001, "Yes, clearly.", "separates ill (10 people) from well (10)"),
        (0.63, (0.49, 0.75), 0.03, "Yes, but only just.", "still reaches chance"),
        (0.63, (0.51, 0.75), 0.08, "Cannot tell.", "that test decides"),
        (0.9, (0.8, 0.95), None, "Cannot tell.", "no valid test"),
        (0.52, (0.42, 0.62), 0.4, "No evidence of it.", "is at chance level."),
        (0.6, (0.3, 0.85), 0.3, "No evidence of it.", "too wide to rule out"),
        (0.3, (0.2, 0.42), 0.99, "No evidence of it.", "at chance level or below"),
    ],
)
def test_the_verdict_explains_any_tension_between_test_and_interval(score, interval, p, verdict, words):
    people = groups(10)
    decoding = stats.decode(np.arange(20), people.labels, null=stats.shuffled_null(20, 0))
    decoding = replace(decoding, balanced_accuracy=score, interval=interval, p=p)
    statement = verdicts.report_decoding(decoding, people, "EEG", "")
    assert statement.verdict == verdict
    assert words in statement.text


def test_a_difference_that_fails_the_correction_explains_its_interval():
    lone = stats.Difference(0, 0, 1, 0.2, (0.01, 0.39), 2.1, 0.14, 20)
    other = replace(lone, measure=1, interval=(-0.2, 0.6), p=0.8)
    statement = verdicts.report_differences([other, lone], groups(10), ["alpha", "beta"], "{} power", "")
    assert statement.verdict == "No evidence of a difference."
    assert "in alpha power, ill minus well" in statement.text
    assert "excludes zero, but" in statement.text


def test_groups_too_small_for_any_result_are_not_called_alike():
    people = groups(3)
    differences = stats.compare_groups([1, 3, 2, 4, 5, 9], people.labels)
    assert verdicts.report_differences(differences, people, ["alpha"], "{}", "").verdict == "Cannot tell."


def test_a_number_that_is_not_finite_is_never_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    nissl.record("slope", np.float64(1.5), interval=np.array([1, 2]), n=np.int64(4))
    with pytest.raises(ValueError, match="finite"):
        nissl.record("ratio", np.nan)
    assert [(each.name, each.value) for each in read_result(tmp_path).findings] == [("slope", 1.5)]
