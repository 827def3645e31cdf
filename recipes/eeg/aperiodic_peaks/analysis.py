"""Split each person's spectrum into an aperiodic background and peaks, and describe or compare them."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl import output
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
    from nissl.eeg.rhythms.aperiodic import Fit
    from nissl.eeg.rhythms.study import RestingStudy
    from nissl.study.measured import Choice

_POOR_FIT = 0.9
_RANGE = "range of the fit"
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
        _choices(study.cohort, parameters),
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
    from nissl.eeg.evoked.samples import known_mean
    from nissl.eeg.figures import plot_cohort_spectra
    from nissl.eeg.methods import averaged_over
    from nissl.eeg.per_person import Values, Variants
    from nissl.eeg.rhythms import aperiodic
    from nissl.eeg.rhythms.figures import plot_flattened
    from nissl.eeg.rhythms.study import select_study
    from nissl.eeg.scalp.contrasts import Scalp
    from nissl.eeg.variants import Treatment

    study, spectra = select_study(data, parameters).spectra()
    cohort, rows, hertz = study.cohort, study.rows, spectra.frequencies
    (low, high), outcomes = _range(cohort, parameters), _outcomes(cohort, parameters)
    power = known_mean(spectra.power, 1)
    fits = aperiodic.fit_each(hertz, power, low, high)
    if failed := [who for who, fit in zip(rows.group.index, fits, strict=True) if fit is None]:
        raise InputError(
            f"For {failed[0]}, no model could be fitted to the spectrum. To go on, say “without {failed[0]}”."
        )
    good = [fit for fit in fits if fit]

    def values_of(found: Sequence["Fit | None"]) -> np.ndarray:
        return np.array(
            [_values(fit, cohort, parameters) if fit else [np.nan] * len(outcomes) for fit in found]
        )

    def vary(options: Mapping[str, str]) -> Values:
        found = fits
        if options:
            edges = _ranges(cohort, parameters).get(options.get(_RANGE, ""), (low, high))
            found = aperiodic.fit_each(
                hertz, known_mean(spectra.under(Treatment.of(options)).power, 1), *edges
            )
        return Values(outcomes, study.by_state(values_of(found)))

    output.method("measure", f"The density was {averaged_over(cohort.picks, cohort.channels)}.")
    aperiodic.record_fit(low, high, {} if parameters.measure == "background" else cohort.bands)
    summary = f"The mean spectrum of {cohort.sites} was fitted from {low:g} to {high:g} Hz"
    if parameters.measure != "background":
        summary += f", with peaks in Hz and in dB above the background, sought in {listed(cohort.bands)}"
        for band, edges in cohort.bands.items():
            if lacking := list(rows.group.index[[np.isnan(fit.peak(*edges)[0]) for fit in good]].unique()):
                nissl.note(f"No {band} peak was found for {listed(lacking)}.")
    inside, above = hertz[(hertz >= low) & (hertz <= high)], np.array([fit.above for fit in good])
    panels = [
        partial(plot_cohort_spectra, spectra=spectra),
        partial(plot_flattened, rows=rows, frequencies=inside, above=above),
    ]
    scalp = None
    if head := study.head(cohort.channels):
        logs = np.log(spectra.everywhere().power[..., (hertz >= low) & (hertz <= high)])
        scalp = Scalp(
            head,
            outcomes,
            logs,
            fit=lambda mean: values_of(aperiodic.fit_each(inside, np.exp(mean), low, high)).T,
        )
    measured = study.hand_on(Variants(_choices(cohort, parameters), vary), summary, panels, scalp)
    return study, measured, np.array([(fit.r_squared, fit.error) for fit in good])


def _values(fit: "Fit", cohort: "Cohort", parameters: Parameters) -> list[float]:
    values = [] if parameters.measure == "peaks" else [fit.exponent, fit.offset]
    if parameters.measure != "background":
        values += [each for edges in cohort.bands.values() for each in fit.peak(*edges)]
    return values


def _choices(cohort: "Cohort", parameters: Parameters) -> list["Choice"]:
    """Each variant fits everyone again, which takes as long as the analysis did."""
    from nissl.eeg.variants import choice_among, cleaning_choices

    ranges = choice_among(_RANGE, _ranges(cohort, parameters), is_costly=True)
    return [*ranges, *cleaning_choices(cohort.preprocessing, is_costly=True)]


def _ranges(cohort: "Cohort", parameters: Parameters) -> dict[str, tuple[float, float]]:
    """Return the range of the fit by name, and one that ends a quarter lower, further from the muscles."""
    low, high = _range(cohort, parameters)
    peaks = [] if parameters.measure == "background" else [edges[1] for edges in cohort.bands.values()]
    tops = [high, 0.75 * high] if 0.75 * high >= max([low + 10, *peaks]) else [high]
    return {f"a fit from {low:g} to {top:g} Hz": (low, top) for top in tops}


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
