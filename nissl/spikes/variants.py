"""The defensible alternatives in taking a rate from a window, from counts that are made once."""

from collections.abc import Mapping

import numpy as np

from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.spikes.aligned import Aligned
from nissl.study.measured import Choice

LOWEST_RATE = 0.5
# Both lie inside the window, so they were observed wherever it was.
_PARTS = {"the first 80% of the window": (0.0, 0.8), "the last 80% of the window": (0.2, 1.0)}
WINDOW = Choice("window", "the whole window", tuple(_PARTS))
UNITS = Choice("units", "all units", (f"only units above {LOWEST_RATE:g} spikes/s",))
CHOICES = [WINDOW, UNITS]

Rates = Mapping[str, Floats]
"""Trials by units, under each option of the window."""


def rates_by_window(aligned: Aligned) -> Rates:
    whole, length = aligned.rates(), aligned.stops - aligned.starts
    parts = {
        option: aligned.spikes.rates(aligned.starts + first * length, aligned.starts + last * length)
        for option, (first, last) in _PARTS.items()
    }
    return {WINDOW.main: whole} | {
        name: np.where(np.isnan(whole), np.nan, own) for name, own in parts.items()
    }


def rates_with(rates: Rates, options: Mapping[str, str]) -> Floats:
    """Return the rates under these options of `CHOICES`."""
    chosen = rates[options.get(WINDOW.name, WINDOW.main)]
    if UNITS.name not in options:
        return chosen
    if not (is_active := rates[WINDOW.main].mean(axis=0) > LOWEST_RATE).any():
        raise InputError(f"No unit fires above {LOWEST_RATE:g} spikes/s.")
    return chosen[:, is_active]
