"""Decode position or heading from the population, on held-out blocks of time."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field, FiniteFloat

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, span
from nissl.roles import Amount, Options
from nissl.spatial.parameters import PositionParameters

if TYPE_CHECKING:
    from nissl.spatial.decoding import Decoded
    from nissl.spatial.maps import Bins
    from nissl.spatial.sampling import Path
    from nissl.spatial.sessions import Sessions
    from nissl.study.variables import Variable

_WHAT = Options(
    {"position": ("position", "location"), "heading": ("heading", "head direction", "head angle", "hd")}
)


class Parameters(PositionParameters):
    decoded: Annotated[Literal["position", "heading"], _WHAT] = Field(
        "position", description="What is decoded"
    )
    duration: Annotated[FiniteFloat, Amount(("window", "windows", "time bins", "bins"), "s")] = Field(
        0.5, ge=0.02, le=10, description="Length of a window, in seconds"
    )
    min_spikes: Annotated[int, Amount(("spikes",))] = Field(20, ge=1, description="Fewest spikes of a cell")


def _sessions(data: "nissl.Dataset", parameters: Parameters) -> "Sessions":
    from nissl.spatial.sessions import Sessions

    sessions = Sessions(data, parameters, parameters.decoded)
    if inside := [
        name
        for each in sessions.chosen.acquisitions.values()
        for name in each.factors
        if name in parameters.design_columns
    ]:
        raise InputError(f"A session's cells are decoded together. Ask for each {inside[0]} by itself.")
    return sessions


def _bins(path: "Path", parameters: Parameters) -> "Bins":
    from nissl.spatial import tuning

    return tuning.bins_for(path, tuning.PLACE, parameters)


def _error(unit: str) -> "list[Variable]":
    from nissl.study.variables import Variable

    return [Variable(name="median_error", kind="amount", label="median decoding error", unit=unit)]


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    method = (
        f"Bayesian decoder on {parameters.duration:g} s windows; {parameters.folds} blocks of time held out"
    )
    return _sessions(data, parameters).card(
        f"Decode the {parameters.decoded}",
        partial(_bins, parameters=parameters),
        method,
        lambda path: _error(path.unit),
        False,
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.spatial import decoding, figures

    sessions, shifts = _sessions(data, parameters), min(parameters.permutations, decoding.SHIFTS)
    asked = parameters.without_design()
    found = sessions.each(
        partial(decoding.of_session, asked=asked, window=parameters.duration, shifts=shifts)
    )
    name, first = next(iter(found.items()))
    nissl.method(
        "measure",
        f"The {parameters.decoded} was decoded in windows of {parameters.duration:g} s as the bin of greatest Poisson "
        f"likelihood, with a flat prior over the visited bins. Each of {parameters.folds} contiguous blocks was "
        f"decoded from smoothed maps of the others, less {decoding.GAP_S} s on each side. Up to 2,000 evenly spaced "
        f"windows were scored. The null did all of this again under {shifts} circular shifts of the activity.",
        cites=["zhang1998"],
    )
    rows = {
        own: pd.DataFrame(
            {"median_error": [each.medians[0]], "chance": each.medians[1:].mean(), "cells": each.cells}
        )
        for own, each in found.items()
    }
    statement = (
        sessions.analyse(rows, _error(first.unit))
        if sessions.is_tested
        else _describe(list(found.values()), parameters.decoded)
    )
    nissl.save_figure(figures.decoding_figure(name, first, parameters.decoded), "decoding")
    nissl.save_table(
        pd.concat(rows, names=["recording", None]).reset_index(0).assign(unit=first.unit), "decoding"
    )
    return statement


def _describe(found: "list[Decoded]", what: str) -> Statement:
    from nissl.designs.verdicts import write_up

    medians, unit = np.mean([each.medians for each in found], axis=0), found[0].unit.replace("°", "degrees")
    p = float(np.mean(medians <= medians[0]))
    error = nissl.record("median_error", medians[0], p=p, n=len(found), chance=medians[1:].mean())
    write_up.results(
        f"The median error, in {unit}, was {write_up.tabled('Median error', error, 'against circular shifts')}."
    )
    cells = counted(sum(each.cells for each in found), "cell")
    text = f"From {cells}, the median error in {unit} is {evidence(error)}, on held-out blocks of time."
    if found[1:]:
        own = [each.medians[0] for each in found]
        text += f" That is the mean of {len(found)} sessions, which range over {span(min(own), max(own))}."
    return Statement(
        verdict=f"The {what} can be decoded."
        if p < ALPHA
        else f"No evidence that the {what} can be decoded.",
        text=text,
    )
