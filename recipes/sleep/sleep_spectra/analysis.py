"""The EEG's spectrum and band power in each stage of sleep."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import SLEEP_BANDS, Bands, band_edges
from nissl.phrases import listed
from nissl.roles import Options
from nissl.sleep.parameters import SleepParameters
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.sleep.signals import Source
    from nissl.sleep.study import Parts, Rows, SleepStudy

USUAL_BANDS = ["delta", "theta", "alpha", SLEEP_BANDS["sigma"], "beta"]
WHOLE = (0.5, 30)
_NAMES = {SLEEP_BANDS["sigma"]: "sigma", SLEEP_BANDS["SWA"]: "slow-wave"}


class Parameters(SleepParameters):
    bands: Bands = Field([], description="Band names, or ranges in Hz like 12-16 (delta to beta if empty)")
    relative: Annotated[bool, Options({True: ("relative", "relative power"), False: ("absolute",)})] = Field(
        False, description="Give each band as a share of the power from 0.5 to 30 Hz"
    )


def _plan(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["SleepStudy", "Parts", dict[tuple[float, float], Variable], float]:
    """Return the study, the stages that get a row, the bands, and the highest frequency that all nights hold."""
    from nissl.data.acquired.readers.sleep.stages import STAGES
    from nissl.sleep.study import SleepStudy

    study = SleepStudy.of(data, parameters, needs_eeg=True)
    rates = [study.recording(each).header.rate for each in study.chosen.acquisitions.values()]
    top = min(45, *(0.45 * (each or np.inf) for each in rates))
    bands = parameters.bands or [each for each in USUAL_BANDS if band_edges(each)[1] <= top]
    if not bands or any(band_edges(each)[1] > top for each in bands):
        raise InputError(f"Of these recordings I measure nothing above {top:g} Hz.")
    unit = "%" if parameters.relative else "dB" if study.is_tested else "µV²"
    outcomes = {}
    for band in bands:
        (low, high), name = band_edges(band), _NAMES.get(band, band if band.isalpha() else "")
        words = ["relative" if parameters.relative else "", name, f"power ({low:g}–{high:g} Hz)"]
        label = " ".join(filter(None, words))
        outcomes[low, high] = Variable(name=name or f"{band} Hz", kind="amount", label=label, unit=unit)
    return (
        study,
        study.parts(study.nrem if study.is_tested and not study.is_by_stage else STAGES),
        outcomes,
        top,
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    study, parts, bands, _ = _plan(data, parameters)
    details = [
        f"Mean spectrum of clean 4 s windows in {listed(parts, most=6)}",
        f"Measures: {listed((each.label for each in bands.values()), most=6)}",
    ]
    return study.card("Spectra by sleep stage", details, list(parts), list(bands.values()))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.data.signals.cleaning import ARTEFACT_RATIO
    from nissl.sleep import figures, spectra

    study, parts, bands, top = _plan(data, parameters)
    whole, outcomes = (WHOLE[0], min(WHOLE[1], top)), list(bands.values())

    def measure(source: "Source", bouts: pd.DataFrame) -> dict[str, np.ndarray]:
        found = spectra.of_night(source, bouts, parts)
        if np.isnan(list(found.values())).all():
            raise InputError(f"It has too little clean EEG in {listed(parts, 'or')}.")
        return found

    def power(spectrum: np.ndarray, edges: tuple[float, float]) -> float:
        own = spectra.band_power(spectrum, *edges)
        if parameters.relative:
            return 100 * own / spectra.band_power(spectrum, *whole)
        return float(10 * np.log10(own)) if study.is_tested else own

    found = study.each(measure)
    rows = {
        name: pd.DataFrame(
            {"stage": part, **{band.name: power(spectrum, edges) for edges, band in bands.items()}}
            for part, spectrum in own.items()
        )
        for name, own in found.items()
    }
    of = f" of the power from {whole[0]:g} to {whole[1]:g} Hz" if parameters.relative else ""
    nissl.method(
        "measure",
        f"Spectra at {study.where()} were the mean over 4 s Hann windows that lay wholly in {listed(parts, 'or', 6)}. "
        f"A window was rejected if it was flat, marked bad, or swung {ARTEFACT_RATIO} times the median of its stage. "
        f"Power was summed within each band, and given in {outcomes[0].unit}{of}.",
        software=["scipy"],
    )
    first, night = next(iter(study.chosen.acquisitions.items()))
    figure, (_, axes) = figures.night_figure(first, study.bouts(night), study.is_automatic, 1)
    hertz = spectra.FREQUENCIES
    shown = (hertz >= whole[0]) & (hertz <= max(whole[1], *(high for _, high in bands)))
    curves = {
        part: study.by_individual({name: 10 * np.log10(own[part][shown]) for name, own in found.items()})
        for part in parts
    }
    figures.plot_each(axes, hertz[shown], curves)
    axes.set(xlabel="Frequency (Hz)", ylabel="Power (dB re 1 µV²/Hz)")
    nissl.figures.legend_below(figure, axes)
    nissl.figures.caption(figure, f"The EEG's spectrum at {study.where()}, by stage.")
    if study.is_automatic and study.is_by_stage:
        nissl.caveat(
            "Automatic stages follow from the spectrum, so their differences in it are partly built in."
        )
    return study.answer(
        rows, outcomes, figure, lambda: _describe(study, rows, list(parts), outcomes), "spectra", list(parts)
    )


def _describe(study: "SleepStudy", rows: "Rows", parts: list[str], bands: list[Variable]) -> str:
    sentences = []
    for band in bands:
        sizes = [f"{size} in {part}" for part in parts if (size := study.recorded(rows, band, part))]
        sentences.append(f"{band.label} is {listed(sizes, most=6)}.")
    first, *others = sentences
    return (
        " ".join([f"At {study.where()}, {first}", *(each[0].upper() + each[1:] for each in others)])
        + study.whose()
    )
