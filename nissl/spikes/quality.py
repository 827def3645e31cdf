"""Measures of how well each unit was isolated and held."""

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.sessions.spikes import Spikes
from nissl.data.stretches import complement
from nissl.errors import InputError
from nissl.spikes.aligned import record_faults

RATE, VIOLATIONS, CONTAMINATION = "rate (spikes/s)", "violating share", "violation ratio"
PRESENCE, DRIFT = "presence", "drift"
MEASURES = ["spikes", RATE, VIOLATIONS, CONTAMINATION, PRESENCE, DRIFT]
REFRACTORY = 0.0015
_PRESENCE_SECONDS, _LEAST_BINS = 60, 10


def measure(spikes: Spikes, refractory: float = REFRACTORY) -> pd.DataFrame:
    """Return one row per unit. Only time in which the unit was observed, and the clock sound, is counted."""
    fired = [times for times in spikes.times if len(times)]
    if not fired:
        raise InputError("No unit has a spike.")
    first, last = min(times[0] for times in fired), max(times[-1] for times in fired)
    outside = complement([first, np.nextafter(last, np.inf)])
    rows = []
    if not any(map(len, spikes.unobserved)):
        output.method("preprocessing", "A session counted as observed from its first spike to its last.")
    record_faults(spikes, np.array([first]), np.array([last]))
    for times, unobserved in zip(spikes.times, spikes.unobserved, strict=True):
        seen = complement(np.vstack([unobserved if len(unobserved) else outside, *spikes.faults.values()]))
        rows.append(_unit(times, seen, refractory))
    columns = ["spikes", "observed (s)", RATE, VIOLATIONS, CONTAMINATION, PRESENCE, DRIFT]
    return pd.DataFrame(rows, index=spikes.units.frame.index.rename("unit"), columns=columns)


def record_method(refractory: float) -> None:
    output.method(
        "measure",
        "A unit's rate was its number of spikes over its observed time T. Violations were successive spikes "
        f"under {1000 * refractory:g} ms apart, and the violation ratio was their number times T over twice "
        "that period times the squared number of spikes.",
        cites=["hill2011"],
    )
    output.method(
        "measure",
        f"Presence was the share of equal bins of T (of about {_PRESENCE_SECONDS} s, and at least "
        f"{_LEAST_BINS}) that held a spike. Drift was the number of spikes in the last third of T minus that "
        "in the first, over their sum.",
    )


def _unit(times: Floats, seen: Floats, refractory: float) -> list[float]:
    bounds, elapsed = np.searchsorted(times, seen), np.r_[0, np.cumsum(np.diff(seen))]
    times = np.concatenate([times[:0], *(times[first:last] for first, last in bounds.tolist())])
    count, seconds = len(times), float(elapsed[-1])
    if not count:
        return [0, seconds, 0 if seconds else np.nan, np.nan, np.nan, 0, np.nan]
    # On a clock that stops while the unit is not observed, a gap is neither absence nor drift.
    clock = times + np.repeat(elapsed[:-1] - seen[:, 0], np.diff(bounds)[:, 0])

    def counts(bins: int) -> Floats:
        cuts = np.searchsorted(clock, np.linspace(0, seconds, bins + 1)[1:-1])
        return np.asarray(np.diff(np.r_[0, cuts, count]))

    held, (early, _, late) = counts(max(_LEAST_BINS, int(seconds / _PRESENCE_SECONDS))) > 0, counts(3)
    violations = np.count_nonzero(np.diff(times) < refractory - 1e-9)
    ratio = violations * seconds / (2 * refractory * count**2)
    drift = (late - early) / max(late + early, 1)
    return [count, seconds, count / seconds, violations / max(count - 1, 1), ratio, held.mean(), drift]
