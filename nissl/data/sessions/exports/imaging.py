"""What the exports of imaging pipelines share: a matrix of ROIs by frames, a verdict on each, and a rate."""

from typing import Any

import numpy as np

from nissl.arrays import Floats
from nissl.data.sessions.curation import Curation
from nissl.data.sessions.series import Series, curated, refusing, regular_clock

NO_RATE = "The files state no frame rate. Say what it was, as in “imaged at 30 Hz”."


def cell_series(
    name: str, kind: str, values: Any, curation: Curation | None, given: float | None, stated: float | None
) -> Series:
    """Return the accepted rows of `values` as a series. A rate that was `given` overrules the `stated` one."""

    def read(index: tuple[Any, ...]) -> Floats:
        return np.array(values.T[index], dtype=float)

    rate = given or stated
    clock = regular_clock(0, rate) if rate else refusing(NO_RATE)
    doubts = tuple(rate_notes(given, stated))
    return curated(Series(name, kind, "a.u.", values.shape[::-1], rate, read, clock, doubts=doubts), curation)


def rate_notes(given: float | None, stated: float | None) -> list[str]:
    """Say so if the two differ. A pipeline's setting is often left at its default, so the person is believed."""
    if given and stated and not np.isclose(given, stated, rtol=0.01):
        return [f"The export states {stated:g} frames a second; the {given:g} that were given are used."]
    return []
