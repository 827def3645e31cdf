"""What the documented statistics record for the methods."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from nissl import output, stats
from nissl.findings import Bound, Finding, holm
from nissl.phrases import p_value

_RANDOM = np.random.default_rng(0)
_X, _Y, _LABELS = _RANDOM.normal(size=(120, 6)), _RANDOM.normal(size=120), np.arange(120) % 2
_CELLS = pd.DataFrame({"mouse": np.arange(120) % 8, "line": _LABELS, "rate": _Y})

_CALLS = {
    "3 repeats of 4-fold.*seed 7.*50 random permutations": lambda: stats.decode(
        _X, _LABELS, null=stats.shuffled_null(120, 50), folds=4, repeats=3
    ),
    "Welch's t.*6 p-values.*1,000 resamples": lambda: stats.compare_groups(_X, _LABELS),
    "cluster-mass.*all possible sign flips": lambda: stats.cluster_test(_X[:8], 0, paired=True),
    "Spearman's r.*seed 7": lambda: stats.correlate(_X[:, 0], _Y, ranks=True),
    "Pearson's r of the two series.*shift test": lambda: stats.correlate_series(_X[:, 0], _Y),
    "one-sided by a shift test.*up to 25": lambda: stats.shift_test(_X[:, 0], _Y, np.dot, shifts=25),
    "5,000 random pairings": lambda: stats.session_permutation(list(_X.T), list(_X.T)),
    r"Ridge\(alpha=3, random_state=\d+\).*5 folds of whole units.*20 relabellings": lambda: (
        stats.cross_validate(Ridge(alpha=3), _X, _Y, units=range(120), permutations=20)
    ),
    "5 contiguous folds, leaving 2": lambda: stats.cross_validate_series(Ridge(), _X, _Y, gap=2, shifts=0),
    "effect of line on rate.*6 degrees": lambda: stats.mixed_model(_CELLS, "rate", "line", levels=["mouse"]),
    "resampled mouse, then rows": lambda: stats.hierarchical_bootstrap(
        _CELLS, "rate", "line", levels=["mouse"]
    ),
    "the best 2": lambda: stats.split_half(_X, _LABELS, keep=2),
    "family of 2 p-values.*Benjamini": lambda: stats.correct([0.1, 0.2], "fdr"),
    r"^Each column of the metadata[^.]*0\.05[^.]*\.$": lambda: stats.screen_confounds(
        _CELLS[["rate"]], _LABELS
    ),
}


@pytest.mark.parametrize("said", _CALLS)
def test_a_function_records_its_own_settings_and_none_of_its_inner_calls(said, tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    monkeypatch.setenv("NISSL_SEED", "7")
    _CALLS[said]()
    assert pd.Series([" ".join(each.text for each in output.read_result(tmp_path).methods)]).str.contains(
        said
    )[0]


def test_calls_on_sessions_of_other_sizes_are_one_method(tmp_path, monkeypatch):
    monkeypatch.setenv("NISSL_OUTPUT", str(tmp_path))
    for n in (40, 60):
        stats.correlate(_X[:n, 0], _Y[:n])
    assert len(output.read_result(tmp_path).methods) == 1


def test_only_a_p_that_no_draw_reached_is_a_bound_and_it_stays_one():
    null = stats.shuffled_null(10, 999)
    floor, above = null.p(2, np.ones(999)), null.p(2, np.r_[3, np.ones(998)])
    assert (p_value(floor), p_value(above)) == ("p ≤ 0.001", "p = 0.002")
    stored = Finding.model_validate_json(Finding(name="score", value=1, p=floor).model_dump_json())
    assert list(map(p_value, holm([stored.p, 0.3]))) == ["p ≤ 0.002", "p = 0.30"]


@given(st.integers(19, 100_000))
def test_a_written_bound_is_never_below_the_true_one(draws):
    assert float(p_value(Bound(1 / (draws + 1))).split()[-1]) >= 1 / (draws + 1) - 1e-15
