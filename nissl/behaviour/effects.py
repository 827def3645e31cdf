"""The terms of a model of choices, each with its error over animals or sessions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from nissl import output
from nissl.designs.verdicts import write_up
from nissl.findings import ALPHA, Finding

FEWEST_UNITS = 3


@dataclass(frozen=True)
class Effect:
    """`method` names the test, or says why there is none."""

    value: float
    n: int
    method: str
    interval: tuple[float, float] | None = None
    p: float | None = None
    t: tuple[float, float] | None = None
    """Student's t and its degrees of freedom."""

    @property
    def holds(self) -> bool:
        return self.p is not None and self.p < ALPHA

    def record(self, name: str) -> Finding:
        return output.record(name[:200], self.value, interval=self.interval, p=self.p, n=self.n)

    def tabled(self, name: str, correction: str = "") -> str:
        """Add it to the table of statistics, and return it as a journal has it."""
        finding = Finding(name=name[:200], value=self.value, interval=self.interval, p=self.p, n=self.n)
        return write_up.tabled(name, finding, self.method, correction=correction, t=self.t)


def t_effect(value: float, error: float, freedom: float, n: int, method: str) -> Effect:
    if not error > 1e-9 * abs(value):
        return Effect(float(value), n, "the units do not differ at all, so no error can be estimated")
    half, p = stats.t.ppf(0.975, freedom) * error, 2 * stats.t.sf(abs(value) / error, freedom)
    return Effect(
        float(value),
        n,
        method,
        (float(value - half), float(value + half)),
        float(p),
        (float(value / error), freedom),
    )


def mean_effect(values: ArrayLike, method: str = "t test") -> Effect:
    each = np.asarray(values, dtype=float)
    return t_effect(each.mean(), stats.sem(each), len(each) - 1, len(each), method)


def guarded(p: float, permuted: float | None, permutations: int) -> float:
    """The larger p, unless the permutations are too few to resolve it: a large family needs smaller ones."""
    return p if permuted is None or permuted < 1.5 / (permutations + 1) else max(p, permuted)
