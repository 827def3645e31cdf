"""Rate maps, spatial information against shifts, stability and fields."""

from typing import Annotated

from pydantic import Field

import nissl
from nissl.findings import Preview, Statement
from nissl.roles import Options
from nissl.spatial.parameters import PositionParameters

_MEASURES = Options(
    {
        "share": ("share", "fraction", "proportion", "percentage"),
        "information": ("information", "spatial information", "bits per spike", "skaggs"),
        "information_rate": ("information rate", "bits per second"),
        "sparsity": ("sparsity", "sparse"),
        "fields": ("number of fields", "number of place fields", "fields per cell", "many fields"),
        "field_size": (
            "field size",
            "field width",
            "size",
            "larger",
            "bigger",
            "smaller",
            "wider",
            "narrower",
            "big",
            "large",
            "wide",
        ),
        "peak_x": (
            "where is the field",
            "where are the fields",
            "field position",
            "field location",
            "field centre",
            "field center",
        ),
        "directionality": ("directional", "directionality", "unidirectional", "bidirectional"),
        "stability": ("stability", "stable", "split half"),
        "peak_rate": ("peak rate", "peak firing rate"),
    }
)


class Parameters(PositionParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as information, stability or field_size (the usual ones if empty)"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spatial import reporting, sessions, tuning

    return reporting.preview(sessions.Sessions(data, parameters, "position"), tuning.PLACE)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.spatial import reporting, sessions, tuning

    return reporting.run(sessions.Sessions(data, parameters, "position"), tuning.PLACE)
