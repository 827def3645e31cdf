"""A spectrum as an aperiodic background and peaks above it, fitted by specparam."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from specparam import SpectralModel

from nissl import output
from nissl.arrays import Floats
from nissl.data.remembering import remembered
from nissl.errors import InputError
from nissl.phrases import listed

# In log10 power. Lower, and the noise of a minute's spectrum passes for peaks.
MIN_PEAK_HEIGHT = 0.15
_WIDTHS, _MOST_PEAKS = (1, 8), 6


@dataclass(frozen=True)
class Fit:
    """`peaks` has a row of centre (Hz), height (log10) and width for each. `above` is in log10 too."""

    exponent: float
    offset: float
    peaks: Floats
    r_squared: float
    error: float
    above: Floats

    def peak(self, low: float, high: float) -> tuple[float, float]:
        """Frequency and height in dB of the highest peak in a band, or NaN: no peak is not a peak of zero."""
        inside = self.peaks[(self.peaks[:, 0] >= low) & (self.peaks[:, 0] <= high)]
        if not len(inside):
            return np.nan, np.nan
        centre, height, _ = inside[inside[:, 1].argmax()]
        return float(centre), float(10 * height)


def fit_spectrum(frequencies: Floats, power: Floats) -> Fit:
    """A straight background in log-log axes, and up to six Gaussian peaks."""
    model = SpectralModel(
        peak_width_limits=_WIDTHS, max_n_peaks=_MOST_PEAKS, min_peak_height=MIN_PEAK_HEIGHT, verbose=False
    )
    if np.isfinite(power).all() and (power > 0).all():
        model.fit(frequencies, power)
    if not model.results.has_model:
        raise InputError("no model could be fitted to the spectrum")
    offset, exponent = map(float, model.get_params("aperiodic"))
    metrics = model.results.metrics.results
    return Fit(
        exponent,
        offset,
        np.reshape(model.get_params("periodic"), (-1, 3)),
        float(metrics["gof_rsquared"]),
        float(metrics["error_mae"]),
        np.log10(power) - offset + exponent * np.log10(frequencies),
    )


@remembered
def fit_each(frequencies: Floats, spectra: Floats, low: float, high: float) -> list[Fit | None]:
    """Fit each row from `low` to `high` Hz. None stands for a row that no model fits."""
    inside = (frequencies >= low) & (frequencies <= high)
    fits: list[Fit | None] = []
    for power in spectra:
        try:
            fits.append(fit_spectrum(frequencies[inside], power[inside]))
        except InputError:
            fits.append(None)
    return fits


def record_fit(low: float, high: float, bands: Mapping[str, tuple[float, float]]) -> None:
    """Record the model, and how a peak was picked in each of the `bands`."""
    output.method(
        "measure",
        f"Each spectrum was fitted from {low:g} to {high:g} Hz, both included, by specparam: an aperiodic component "
        f"with no knee, and up to {_MOST_PEAKS} Gaussian peaks of {_WIDTHS[0]} to {_WIDTHS[1]} Hz width and at least "
        f"{MIN_PEAK_HEIGHT} log10 units of height, with the other settings at their defaults.",
        cites=["donoghue2020"],
        software=["specparam"],
    )
    if bands:
        output.method(
            "measure",
            f"The highest peak with its centre in {listed(f'{low:g}–{high:g} Hz' for low, high in bands.values())} "
            "gave the peak frequency, and ten times its height above the aperiodic component the peak power in dB. A "
            "spectrum with no such peak gave neither.",
        )
