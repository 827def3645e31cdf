"""Action potentials in a membrane potential, and their shape."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from nissl.arrays import Floats, Rows

LOWEST_PEAK, LEAST_HEIGHT, ONSET_SLOPE = -20.0, 15.0, 10.0
"""In mV, mV, and mV per ms."""
SLOWEST_RATE = 5000


class Shape(NamedTuple):
    """In mV and ms. The amplitude and the afterhyperpolarisation count from the threshold."""

    threshold: float
    amplitude: float
    half_width: float
    afterhyperpolarisation: float
    width_from_threshold: float


def find_spikes(voltage: Floats, rate: float) -> Rows:
    """Return the peaks that pass -20 mV and stand 15 mV above both sides within 10 ms. A plateau is thus none."""
    peaks, _ = signal.find_peaks(
        voltage, LOWEST_PEAK, distance=max(rate / 1000, 1), prominence=LEAST_HEIGHT, wlen=max(rate / 50, 3)
    )
    return np.asarray(peaks)


def shape_of(voltage: Floats, rate: float, peak: int, first: int, last: int) -> Shape:
    """Return the shape of the spike at `peak`, from the samples `first` to `last`, which hold no other.

    The width is taken halfway from the peak to the first trough after it, and also halfway to the threshold.
    What cannot be measured is NaN.
    """
    per_ms = rate / 1000
    first, last = max(first, peak - round(10 * per_ms)), min(last, peak + round(100 * per_ms))
    own, peak = voltage[first:last].astype(float), peak - first
    if rate < SLOWEST_RATE or not 2 < peak < len(own) - 3:
        return Shape(*[np.nan] * 5)
    slope = np.gradient(ndimage.uniform_filter1d(own, round(0.05 * per_ms) * 2 + 1)) * per_ms
    upstroke, downstroke = slope[:peak].argmax(), peak + slope[peak : peak + round(10 * per_ms)].argmin()
    slow = np.flatnonzero(slope[:upstroke] < ONSET_SLOPE)
    threshold = own[slow[-1] + 1] if len(slow) and slope[upstroke] > ONSET_SLOPE else np.nan
    turns = np.flatnonzero(slope[downstroke:] >= 0)
    if not len(turns):
        return Shape(threshold, own[peak] - threshold, np.nan, np.nan, np.nan)
    trough = downstroke + turns[0]
    # An onset below all that follows is that of the stimulus, out of which the spike rose without a pause.
    threshold = threshold if threshold > own[trough:].min() - 1 else np.nan
    wide, narrow = (_width(own, peak, (own[peak] + base) / 2) / per_ms for base in (own[trough], threshold))
    return Shape(threshold, own[peak] - threshold, wide, threshold - own[trough:].min(), narrow)


def _width(voltage: Floats, peak: int, level: float) -> float:
    """Return for how many samples the spike at `peak` is above a level."""
    rising, falling = np.flatnonzero(voltage[:peak] < level), peak + np.flatnonzero(voltage[peak:] < level)
    if not (len(rising) and len(falling)):
        return np.nan
    up, down = rising[-1], falling[0]
    end = np.interp(level, voltage[[down, down - 1]], [down, down - 1])
    return float(end - np.interp(level, voltage[up : up + 2], [up, up + 1]))
