"""Remove confounds from regional BOLD series, correlate the regions, and compare groups."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.findings import Preview, Statement
from nissl.mri.rest.parameters import NetworkParameters
from nissl.roles import Amount

if TYPE_CHECKING:
    from nissl.study.measured import Measured


class Parameters(NetworkParameters):
    tr: Annotated[float, Amount(("tr", "repetition time"), "s")] = Field(
        0, ge=0, le=10, description="Repetition time in seconds (as stated if 0)"
    )


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    from nissl.designs.acquired import choose
    from nissl.mri.rest import planning

    chosen = choose(data, "regional_series", parameters.where)
    return planning.measure(planning.plan_of(chosen, parameters, parameters.tr), parameters)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.acquired import choose
    from nissl.mri.rest import planning

    chosen = choose(data, "regional_series", parameters.where)
    if not chosen.is_downloaded:
        return chosen.card("Resting connectivity", ["The regions are known once the files are fetched"])
    return planning.card(planning.plan_of(chosen, parameters, parameters.tr), parameters)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.acquired import choose
    from nissl.mri.rest import planning

    chosen = choose(data, "regional_series", parameters.where)
    return planning.answer(planning.plan_of(chosen, parameters, parameters.tr), parameters)
