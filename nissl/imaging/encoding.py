"""How each trace follows one series: with what sign, lag and time constant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from nissl import output
from nissl.arrays import Floats
from nissl.imaging.shifts import (
    BATCH,
    correlations,
    lone_shift_p,
    middle,
    record_shift_test,
    shift_p,
    shifted_correlations,
)
from nissl.stats.correction import correct


@dataclass(frozen=True)
class Encoding:
    """`traces` has r, lag and timescale (in frames; a positive lag trails the target), held_out_r, p, significant.

    `p` tests all traces together, and `longest` bounds the lags and timescales that were tried.
    `unresolved` counts the traces that beat every shift, yet fail the correction for lack of more shifts.
    """

    traces: pd.DataFrame
    p: float
    longest: int
    unresolved: int


def encode(traces: Floats, target: Floats, longest: int) -> Encoding:
    """Fit each trace's filter and sign on the outer quarters, and test them on the middle half.

    The lag, timescale and r that are reported are then fitted to the whole recording.
    """
    longest = max(2, min(longest, len(target) // 20))
    reach = np.unique(np.geomspace(1, longest, 10).round().astype(int))
    lags, timescales = np.r_[0, reach, -reach], np.r_[0, np.geomspace(1, longest, 10)]
    filters = np.array([(lag, timescale) for timescale in timescales for lag in lags])
    bank = np.column_stack([filtered(target, int(lag), timescale) for lag, timescale in filters])

    part = middle(len(target))
    outer = sum(
        correlations(bank[each], traces[each]) for each in (slice(part.start), slice(part.stop, None))
    )
    chosen, columns = np.abs(outer).argmax(axis=0), np.arange(traces.shape[1])
    signs = np.sign(np.asarray(outer)[chosen, columns])
    p, held_out, is_unbeaten = np.empty(len(columns)), np.empty(len(columns)), np.empty(len(columns), bool)
    cubes = np.zeros(2 * part.start + 1)
    for each in np.unique(chosen):
        alike = np.flatnonzero(chosen == each)
        for own in np.split(alike, range(BATCH, len(alike), BATCH)):
            shifted = shifted_correlations(traces[:, own], bank[:, [each]]) * signs[own]
            p[own], held_out[own] = shift_p(shifted), shifted[part.start]
            is_unbeaten[own] = shifted.argmax(axis=0) == part.start
            # Cubes keep the sign, and let a few strongly tuned traces count among many untuned ones.
            cubes += np.sum(shifted**2 * shifted, axis=1)
    with output.muted():
        corrected = correct(p, "fdr")

    whole = correlations(bank, traces)
    best = np.abs(whole).argmax(axis=0)
    table = {
        "r": whole[best, columns],
        "lag": filters[best, 0],
        "timescale": filters[best, 1],
        "held_out_r": held_out,
        "p": corrected.p,
        "significant": corrected.significant,
    }
    together = lone_shift_p(cubes / len(columns))
    output.method(
        "measure",
        "Each trace was correlated with copies of the target that were smoothed by a causal exponential (not "
        f"at all, or with 10 time constants spaced geometrically from 1 to {longest} frames) and delayed by 0 "
        f"or ±{', '.join(map(str, reach))} frames. The copy with the largest absolute r gave its lag and "
        "timescale.",
        cites=["atanas2023"],
    )
    output.method(
        "statistics",
        "For the test, each trace's copy and sign were chosen anew on the outer quarters of the recording.",
    )
    record_shift_test("Its signed r in the middle half", part.start)
    output.method(
        "statistics",
        "Traces were counted at a false discovery rate of 5%. All of them together were tested in the same "
        "way, by the mean cube of r.",
        cites=["benjamini1995"],
    )
    unresolved = int(np.sum(is_unbeaten & ~corrected.significant))
    return Encoding(pd.DataFrame(table), together, longest, unresolved)


def filtered(target: Floats, lag: int, timescale: float) -> Floats:
    """Return the target, delayed, and averaged over its past with exponential weights."""
    decay = np.exp(-1 / timescale) if timescale else 0
    smooth = lfilter([1 - decay], [1, -decay], target - target[0])
    return np.asarray(smooth[np.clip(np.arange(len(target)) - lag, 0, len(target) - 1)])
