"""Transients in a fibre's signal."""

from scipy import ndimage, signal, stats

from nissl.arrays import Floats, Rows
from nissl.data.remembering import remembered

SMOOTHING_S, SLOWEST_S = 0.1, 30


@remembered
def transients(values: Floats, rate: float, threshold: float) -> tuple[Rows, Floats, int]:
    """Return the samples and the heights of the peaks, and how many dips pass the same rule."""
    smooth = ndimage.gaussian_filter1d(values, SMOOTHING_S * rate)
    smooth = smooth - ndimage.median_filter(smooth, round(SLOWEST_S * rate) + 1)
    least = threshold * stats.median_abs_deviation(smooth, scale="normal")
    peaks, dips = (signal.find_peaks(each, height=least, prominence=least)[0] for each in (smooth, -smooth))
    return peaks, smooth[peaks], len(dips)
