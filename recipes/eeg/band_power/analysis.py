"""Measure each person's band power, and put it through any design."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.eeg.rhythms.parameters import Comparison
from nissl.findings import Preview, Statement
from nissl.phrases import listed, number
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.eeg.per_person import MeasuredEEG
    from nissl.eeg.rhythms.study import RestingStudy


_FEWEST_FOR_A_MEAN_RATIO = 6


class Parameters(Comparison):
    measure: Annotated[
        Literal["relative", "absolute"],
        Options({"relative": ("relative", "normalised", "normalized"), "absolute": ("absolute", "db")}),
    ] = Field("relative", description="relative (a share of 1–45 Hz power) or absolute (dB)")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.eeg.rhythms.study import implied_contrast, select_study

    settled = implied_contrast(data, parameters)
    study = select_study(data, parameters.model_copy(update=settled))
    return study.preview(data, f"{parameters.measure} power", _outcomes(study, parameters), "", **settled)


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
    from nissl.eeg.figures import plot_cohort_spectra
    from nissl.eeg.rhythms.study import implied_contrast, select_study

    parameters = parameters.model_copy(update=implied_contrast(data, parameters))
    study, spectra = select_study(data, parameters).spectra()
    absolute = np.nanmean(spectra.band_power(relative=False), axis=1)
    if parameters.measure == "relative":
        power = np.nanmean(spectra.band_power(relative=True), axis=1)
        scale = f"a share of 1–{study.cohort.top:g} Hz"
    else:
        power, scale = 10 * np.log10(absolute), f"in dB re 1 {study.cohort.sensor.squared}"
    method = f"Power is {scale}, averaged over {study.cohort.sites}"
    panel = partial(plot_cohort_spectra, spectra=spectra)
    return study, study.hand_on(_outcomes(study, parameters), power, method, [panel]), absolute


def _outcomes(study: "RestingStudy", parameters: Parameters) -> list[Variable]:
    unit = "dB" if parameters.measure == "absolute" else ""
    return [
        Variable(name=band, kind="amount", label=f"{parameters.measure} {band} power", unit=unit)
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
    lead = int(np.abs(logs.mean(axis=0)).argmax())
    ratios = listed(map(number, np.exp(logs[:, lead] if is_few else [logs[:, lead].mean()])))
    return f"Absolute {bands[lead]} power in {study.conditions[0]} is {ratios} times that in {study.conditions[1]}."
