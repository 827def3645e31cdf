"""Many studies from few measurements: each draws its people from a pool, in which nobody is measured twice."""

from collections.abc import Callable
from typing import Any, TypeVar

import pandas as pd
from numpy.random import default_rng

from nissl import output
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

T = TypeVar("T")


def drawn(seed: int, person: Callable[[int, bool], T], sizes: tuple[int, int], pool: int) -> list[T]:
    """Return the people of two groups in turn. `person` takes their number, and whether they are in the second.

    Anyone can land in either group, so the groups differ only by what `person` does to the second. Cache it.
    """
    numbers = default_rng(seed).choice(pool, sum(sizes), replace=False)
    return [person(int(number), at >= sizes[0]) for at, number in enumerate(numbers)]


def as_measured(frame: pd.DataFrame, sizes: tuple[int, int], covariate: str = "") -> Measured:
    """Return a row for each person as a measure of two groups. All but the covariate are outcomes."""
    outcomes = [Variable(name=name, kind="amount") for name in frame if name != covariate]
    groups = ["control"] * sizes[0] + ["patient"] * sizes[1]
    return Measured(Table("people", frame.assign(group=groups)), outcomes, row="scan")


def least_p(measured: Measured, **asked: Any) -> float | None:
    """Return the corrected p of the strongest outcome. Unless `asked` says otherwise, `group` is compared."""
    parameters = DesignParameters.model_validate({"target": "group"} | asked)
    with output.muted():
        prepared = analysing.prepare(measured, parameters)
        return analysing.results_of(measured, prepared, parameters, is_brief=True)[0].estimates[0].p
