"""Measure each person's band power, and put it through any design."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl import output
from nissl.eeg.rhythms.parameters import Comparison
from nissl.findings import Preview, Statement
from nissl.phrases import listed, number
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.eeg.rhythms.study import RestingStudy
    from nissl.study.measured import Choice


_FEWEST_FOR_A_MEAN_RATIO = 6
_SCALE = "scale of power"


class Parameters(Comparison):
    measure: Annotated[
        Literal["relative", "absolute"],
        Options({"relative": ("relative", "normalised", "normalized"), "absolute": ("absolute", "db")}),
    ] = Field("relative", description="relative (a share of 1–45 Hz power) or absolute (dB)")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.eeg.rhythms.study import implied_contrast, select_study

    settled = implied_contrast(data, parameters)
    study = select_study(data, parameters.model_copy(update=settled))
    outcomes, choices = _outcomes(study, parameters.measure), _choices(study, parameters)
    return study.preview(data, f"{parameters.measure} power", outcomes, choices, "", **settled)


def measure(data: "nissl.Dataset", parameters: Parameters) -> "MeasuredEEG":
    """Return each person's power in each band and condition."""
    return _measure(data, parameters)[1]


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.eeg.rhythms.answering import answer

    study, measured, absolute = _measure(data, parameters)
    statement = answer(measured, study.asked, "{}_power")
    if len(study.states) == 2 and not study.asked.between:
        statement = statement.model_copy(
            update={"text": f"{statement.text} {_report_ratios(study, absolute)}"}
        )
    if parameters.measure == "relative":
        nissl.note("Relative power also falls when other bands rise; ask for absolute power to tell which.")
    return statement


def _measure(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["RestingStudy", "MeasuredEEG", np.ndarray]:
    """Return the study, its measure, and its rows' absolute power in each band."""
    from nissl.eeg.evoked.samples import known_mean
    from nissl.eeg.figures import plot_cohort_spectra
    from nissl.eeg.methods import averaged_over
    from nissl.eeg.per_person import Values, Variants
    from nissl.eeg.rhythms.study import implied_contrast, select_study
    from nissl.eeg.scalp.contrasts import Scalp
    from nissl.eeg.variants import Treatment

    parameters = parameters.model_copy(update=implied_contrast(data, parameters))
    study, spectra = select_study(data, parameters).spectra()
    cohort, is_relative = study.cohort, parameters.measure == "relative"

    def vary(options: Mapping[str, str]) -> Values:
        relative = is_relative != (_SCALE in options)
        power = known_mean(spectra.under(Treatment.of(options)).band_power(relative), 1)
        outcomes = _outcomes(study, "relative" if relative else "absolute")
        return Values(outcomes, study.by_state(power if relative else 10 * np.log10(power)))

    scalp = None
    if head := study.head(cohort.channels):
        each = spectra.everywhere().band_power(is_relative).swapaxes(1, 2)
        scalp = Scalp(
            head, _outcomes(study, parameters.measure), each if is_relative else 10 * np.log10(each)
        )
    scale = f"a share of 1–{cohort.top:g} Hz" if is_relative else f"in dB re 1 {cohort.sensor.squared}"
    summary, panel = (
        f"Power is {scale}, averaged over {cohort.sites}",
        partial(plot_cohort_spectra, spectra=spectra),
    )
    measured = study.hand_on(Variants(_choices(study, parameters), vary), summary, [panel], scalp)
    logged = "" if is_relative else f", and then taken {scale} (10 log10)"
    what = f"{parameters.measure.capitalize()} power"
    output.method("measure", f"{what} was {averaged_over(cohort.picks, cohort.channels)}{logged}.")
    return study, measured, known_mean(spectra.band_power(relative=False), 1)


def _choices(study: "RestingStudy", parameters: Parameters) -> list["Choice"]:
    from nissl.eeg.variants import cleaning_choices
    from nissl.study.measured import Choice

    other = "absolute" if parameters.measure == "relative" else "relative"
    scale = Choice(_SCALE, f"{parameters.measure} power", (f"{other} power",))
    return [scale, *cleaning_choices(study.cohort.preprocessing)]


def _outcomes(study: "RestingStudy", scale: str) -> list[Variable]:
    unit = "dB" if scale == "absolute" else ""
    return [
        Variable(name=band, kind="amount", label=f"{scale} {band} power", unit=unit)
        for band in study.cohort.bands
    ]


def _report_ratios(study: "RestingStudy", absolute: np.ndarray) -> str:
    """Record absolute power in the first condition over the second, and return a sentence on the largest change."""
    first, second = study.by_state(absolute)
    logs, bands = np.log(first / second), list(study.cohort.bands)
    is_few = len(logs) < _FEWEST_FOR_A_MEAN_RATIO
    for band, own in zip(bands, logs.T, strict=True):
        mean, low, high = map(float, np.exp(nissl.stats.mean_interval(own)))
        nissl.record(f"{band}_ratio", mean, interval=None if is_few else (low, high), n=len(own))
        if is_few:
            for subject, ratio in zip(study.cohort.people.group.index, np.exp(own), strict=True):
                nissl.record(f"{band}_ratio {subject}", ratio)
    output.method(
        "statistics", "Ratios of absolute power between the conditions were averaged geometrically."
    )
    lead = int(np.abs(logs.mean(axis=0)).argmax())
    ratios = listed(map(number, np.exp(logs[:, lead] if is_few else [logs[:, lead].mean()])))
    return f"Absolute {bands[lead]} power in {study.conditions[0]} is {ratios} times that in {study.conditions[1]}."
