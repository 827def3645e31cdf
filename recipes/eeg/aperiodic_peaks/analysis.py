"""Split each person's spectrum into an aperiodic background and peaks, and describe or compare them."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.eeg.rhythms.parameters import Comparison
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Bands
from nissl.phrases import listed, number
from nissl.roles import Amount, Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.cohort import Cohort
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.eeg.rhythms.study import RestingStudy

_POOR_FIT = 0.9
_SAID = {
    "background": (
        "exponent",
        "slope",
        "offset",
        "flatter",
        "steeper",
        "background",
        "aperiodic part",
        "aperiodic only",
        "only aperiodic",
        "1/f only",
        "1/f and",
        "aperiodic and",
    ),
    "peaks": (
        "peak",
        "peaks",
        "alpha frequency",
        "iaf",
        "paf",
        "dominant rhythm",
        "dominant frequency",
        "alpha peak",
        "peak alpha",
    ),
}


class Parameters(Comparison):
    bands: Bands = Field(
        ["6-14"], min_length=1, description="Where peaks are sought; 6-14 holds a slowed alpha"
    )
    measure: Annotated[Literal["both", "background", "peaks"], Options({**_SAID})] = Field(
        "both", description="background (exponent and offset), peaks (frequency and power), or both"
    )
    fit_from: Annotated[float, Amount(("fit from", "fitted from"), "Hz")] = Field(
        2, ge=1, le=35, description="Lowest frequency of the fit, in Hz"
    )
    fit_to: Annotated[float, Amount(("up to", "fit to"), "Hz")] = Field(
        40, ge=10, le=45, description="Highest frequency of the fit, in Hz"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.eeg.rhythms.study import select_study

    study = select_study(data, parameters)
    low, high = _range(study.cohort, parameters)
    what = {"both": "aperiodic background and peaks", "background": "aperiodic background"}
    method = f"specparam from {low:g} to {high:g} Hz with no knee; the highest peak in each band"
    return study.preview(
        data,
        f"the spectrum's {what.get(parameters.measure, 'peaks')}",
        _outcomes(study.cohort, parameters),
        method,
    )


def measure(data: "nissl.Dataset", parameters: Parameters) -> "MeasuredEEG":
    """Return each person's exponent, offset and peaks in each condition."""
    return _measure(data, parameters)[1]


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.rhythms.answering import answer

    study, measured, quality = _measure(data, parameters)
    statement, rows = answer(measured, study.asked), study.rows
    typical = nissl.record(
        "fit_r_squared", float(np.median(quality[:, 0])), n=len(study.cohort.people.labels)
    )
    nissl.note(f"The median fit has an R² of {number(typical.value)}.")
    if poor := list(rows.group.index[quality[:, 0] < _POOR_FIT].unique()):
        nissl.caveat(
            f"The model fits poorly (R² below {_POOR_FIT}) for {listed(poor, most=4)}, who were kept."
        )
    nissl.save_table(rows.table_of(quality, ["r_squared", "mean_error"]), "fits")
    return statement


def _measure(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["RestingStudy", "MeasuredEEG", np.ndarray]:
    """Return the study, its measure, and the R² and error of each row's fit."""
    from nissl.eeg.figures import plot_cohort_spectra
    from nissl.eeg.rhythms.aperiodic import fit_spectrum
    from nissl.eeg.rhythms.figures import plot_flattened
    from nissl.eeg.rhythms.study import select_study

    study, spectra = select_study(data, parameters).spectra()
    cohort, rows = study.cohort, study.rows
    low, high = _range(cohort, parameters)
    inside = (spectra.frequencies >= low) & (spectra.frequencies <= high)
    fits = []
    for subject, power in zip(rows.group.index, np.nanmean(spectra.power, axis=1), strict=True):
        try:
            fits.append(fit_spectrum(spectra.frequencies[inside], power[inside]))
        except InputError as error:
            raise InputError(f"For {subject}, {error}. To go on, say “without {subject}”.") from error

    columns = []
    method = f"The mean spectrum of {cohort.sites} was fitted from {low:g} to {high:g} Hz"
    if parameters.measure != "peaks":
        columns.append([(fit.exponent, fit.offset) for fit in fits])
    if parameters.measure != "background":
        method += f", with peaks in Hz and in dB above the background, sought in {listed(cohort.bands)}"
        for band, edges in cohort.bands.items():
            columns.append([fit.peak(*edges) for fit in fits])
            if lacking := list(rows.group.index[np.isnan(columns[-1]).any(axis=1)].unique()):
                nissl.note(f"No {band} peak was found for {listed(lacking)}.")
    above = np.array([fit.above for fit in fits])
    panels = [
        partial(plot_cohort_spectra, spectra=spectra),
        partial(plot_flattened, rows=rows, frequencies=spectra.frequencies[inside], above=above),
    ]
    measured = study.hand_on(_outcomes(cohort, parameters), np.hstack(columns), method, panels)
    return study, measured, np.array([(fit.r_squared, fit.error) for fit in fits])


def _outcomes(cohort: "Cohort", parameters: Parameters) -> list[Variable]:
    units = {}
    if parameters.measure != "peaks":
        units = {"exponent": "", "offset": f"log10 {cohort.sensor.squared}/Hz"}
    if parameters.measure != "background":
        for band in cohort.bands:
            which = f" {band}" if len(cohort.bands) > 1 else ""
            units |= {f"peak_frequency{which}": "Hz", f"peak_power{which}": "dB"}
    return [
        Variable(name=name, kind="amount", label=name.replace("_", " "), unit=unit)
        for name, unit in units.items()
    ]


def _range(cohort: "Cohort", parameters: Parameters) -> tuple[float, float]:
    # Close to the Nyquist limit, the amplifier's filter bends the spectrum.
    low = parameters.fit_from
    high = min(parameters.fit_to, cohort.top if cohort.top == 45 else 0.8 * cohort.top)
    if high - low < 10:
        raise InputError(f"The fit needs a range of at least 10 Hz, and {low:g} to {high:g} Hz is less.")
    outside = [band for band, edges in cohort.bands.items() if edges[1] <= low or edges[0] >= high]
    if outside and parameters.measure != "background":
        raise InputError(f"No peak can be found in {listed(outside)} by a fit from {low:g} to {high:g} Hz.")
    return low, high
