from importlib import import_module

import pytest

from nissl.benchmarks import SUITES, calibration, robustness


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_has_the_main_that_bench_calls(name):
    assert callable(import_module(f"nissl.benchmarks.{name}").main)


def test_calibration_prints_a_row_for_each_chosen_case(capsys):
    calibration.main(2, "correlate: 10 units")
    assert capsys.readouterr().out.splitlines()[2].startswith("| correlate: 10 units | ")


def test_the_robustness_suite_judges_each_planted_study(monkeypatch):
    names = ["r = 0.5 in 40 mice", "One far mouse of 15 makes a correlation"]
    monkeypatch.setattr(robustness, "SCENARIOS", {name: robustness.SCENARIOS[name] for name in names})
    table = robustness.summary(robustness.measure(studies=2))
    assert "| **All solid** | 2 | 0% |" in table
    assert "| **All that hang on a unit** | 2 | 100% | 100% |" in table
