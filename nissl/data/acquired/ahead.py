"""Measuring many acquisitions on several cores."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from nissl import output
from nissl.data.acquired.acquisition import Acquisition, Content
from nissl.data.signals.parallel import work_on_each
from nissl.errors import InputError
from nissl.findings import Reported

Value = TypeVar("Value")
# Stored samples become floats, of which a measure holds several copies. Some readers name no files.
_GROWTH, _LEAST_BYTES = 8, 500_000_000


def measured_ahead(
    acquisitions: Mapping[str, Acquisition[Content]], measure: Callable[[Acquisition[Content]], Value]
) -> Callable[[Acquisition[Content]], Value]:
    """Measure all of them now, and return a function that gives each one's value and repeats its reports.

    `measure` may run in a forked process, so it must change nothing, and its value must pickle. One that failed is
    measured again when it is asked for, and so raises its own error.
    """
    every = list(acquisitions.values())
    if len(every) < 2:
        return measure

    def work(at: int) -> tuple[Value, list[Reported]]:
        with output.muted(), output.overheard() as heard:
            return measure(every[at]), heard

    def needs_bytes(at: int) -> int:
        return max(
            _GROWTH * sum(file.stat().st_size for file in every[at].files if file.exists()), _LEAST_BYTES
        )

    done = dict(zip(map(id, every), work_on_each(len(every), work, needs_bytes), strict=True))

    def value_of(acquisition: Acquisition[Content]) -> Value:
        if isinstance(found := done[id(acquisition)], InputError):
            return measure(acquisition)
        for part in found[1]:
            output.report(part)
        return found[0]

    return value_of
