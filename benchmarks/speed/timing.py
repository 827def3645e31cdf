"""Two ways of doing one piece of work, timed."""

import statistics
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")
HEADING = "| Work | Plain way | Nissl | Ratio | Target | Results |\n|---|---|---|---|---|---|"


class Timed(NamedTuple, Generic[T]):
    seconds: float
    result: T


class Race(NamedTuple):
    """Two timed ways to do one job. `results` compares their answers. Without a `target` it is only for orientation."""

    work: str
    plain: float
    ours: float
    target: float | None
    results: str = ""

    def row(self) -> str:
        ratio = self.plain / self.ours
        target = f"{self.target:g}, {'met' if ratio >= self.target else 'MISSED'}" if self.target else "none"
        return f"| {self.work} | {self.plain:.3g} s | {self.ours:.3g} s | {ratio:.1f} | {target} | {self.results} |"


def timed(work: Callable[[], T], times: int = 1) -> Timed[T]:
    """Return the median time, and the last result."""
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return Timed(statistics.median(seconds), result)
