from importlib import import_module

import pytest

from nissl.benchmarks import SUITES, calibration


@pytest.mark.parametrize("name", SUITES)
def test_every_suite_has_the_main_that_bench_calls(name):
    assert callable(import_module(f"nissl.benchmarks.{name}").main)


def test_calibration_prints_a_row_for_each_chosen_case(capsys):
    calibration.main(2, "correlate: 10 units")
    assert capsys.readouterr().out.splitlines()[2].startswith("| correlate: 10 units | ")
