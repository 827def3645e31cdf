"""Detect ripples in a field potential."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.findings import Preview, Statement
from nissl.lfp.parameters import StretchParameters
from nissl.roles import Amount, Options

if TYPE_CHECKING:
    from nissl.lfp.answering import Measure

_MEASURES = Options(
    {
        "rate": ("per contact", "per channel", "each contact", "each channel"),
        "duration": ("duration", "longer", "shorter"),
        "frequency": ("peak frequency", "faster", "slower"),
    }
)


class Parameters(StretchParameters):
    measures: Annotated[list[str], _MEASURES] = Field([], description="Such as duration (the rate if empty)")
    height: Annotated[float, Amount(("sd", "sds", "standard deviations", "threshold"))] = Field(
        5, ge=2, le=20, description="Threshold in SDs"
    )


def _measure(parameters: Parameters) -> "Measure":
    from nissl.lfp import ripples

    return ripples.measure(parameters.bands, parameters.measures, parameters.height)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.lfp import answering

    return answering.preview(data, parameters, _measure(parameters))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.lfp import answering

    return answering.run(data, parameters, _measure(parameters))
