"""Measuring scans on several cores."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from nissl.data.acquired.acquisition import Acquisition
from nissl.data.signals.parallel import work_on_each
from nissl.designs.acquired import Chosen
from nissl.errors import InputError

Value = TypeVar("Value")
_BYTES_A_VOXEL, _BYTES_A_PLACE = 16, 100


def bytes_for(shape: Sequence[int]) -> int:
    """Return about how much memory it takes to measure an image."""
    return _BYTES_A_VOXEL * math.prod(shape) + _BYTES_A_PLACE * math.prod(shape[:3])


def ahead(
    chosen: Chosen[Any], measure: Callable[[Acquisition[Any]], Value], shape: Callable[[Any], Sequence[int]]
) -> Callable[[], Value]:
    """Return a function that gives each scan's value in turn, or raises its InputError. Call it in `chosen.each`."""
    scans = list(chosen.acquisitions.values())
    found = work_on_each(
        len(scans), lambda at: measure(scans[at]), lambda at: bytes_for(shape(scans[at].content))
    )
    return lambda: raised(next(found))


def raised(found: Value | InputError) -> Value:
    if isinstance(found, InputError):
        raise found
    return found
