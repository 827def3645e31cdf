"""Measure how spikes lock to the phase of a rhythm."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.findings import Preview, Statement
from nissl.lfp.parameters import StretchParameters
from nissl.roles import Options

if TYPE_CHECKING:
    from nissl.lfp.answering import Measure


class Parameters(StretchParameters):
    search_bands: Annotated[bool, Options({True: ("frequency", "frequencies", "all bands")})] = Field(
        False, description="Search for the band, if none is named"
    )


def _measure(parameters: Parameters) -> "Measure":
    from nissl.lfp import locking

    return locking.measure(parameters.bands, parameters.search_bands)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.lfp import answering

    return answering.preview(data, parameters, _measure(parameters))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.lfp import answering

    return answering.run(data, parameters, _measure(parameters))
