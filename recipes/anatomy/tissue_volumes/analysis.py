"""Measure grey matter, white matter, fluid and head size in T1-weighted scans."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import nissl
from nissl.designs.measuring import MeasureParameters
from nissl.errors import Ambiguous
from nissl.findings import Preview, Statement
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.data.acquired.readers.scans import Scan
    from nissl.mri.scans.reporting import Picture

_MEASURES = Options(
    {
        "grey_matter": ("grey matter", "gray matter", "grey", "gray", "gm", "gmv"),
        "white_matter": ("white matter", "white", "wm", "wmv"),
        "csf": ("csf", "cerebrospinal fluid", "fluid"),
        "brain": ("brain volume", "brain size", "tbv", "bigger brains", "smaller brains"),
        "head_size": (
            "head size",
            "intracranial volume",
            "icv",
            "tiv",
            "etiv",
            "bigger heads",
            "larger heads",
            "smaller heads",
        ),
    }
)
_SIZES = ("head size", "intracranial volume", "icv", "tiv", "etiv")
_ADJUSTING = (
    "adjusting for",
    "adjusted for",
    "adjust for",
    "controlling for",
    "correcting for",
    "corrected for",
)
_HEAD = Options(
    {
        "covariate": tuple(f"{how} {size}" for how in _ADJUSTING for size in _SIZES),
        "share": tuple(
            f"{how} {size}" for how in ("fraction of", "share of", "divided by") for size in _SIZES
        ),
        "ignored": (
            "raw volumes",
            "absolute volumes",
            *(f"without {how} {size}" for how in _ADJUSTING for size in _SIZES),
        ),
    }
)
_LABELS = {
    "grey_matter": "grey matter",
    "white_matter": "white matter",
    "csf": "CSF",
    "brain": "brain volume",
    "head_size": "head size",
}
_SECONDS_A_SCAN, _COARSE_MM = 6, 1.6


class Parameters(MeasureParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as grey_matter (the tissues if empty)"
    )
    head: Annotated[Literal["covariate", "share", "ignored"], _HEAD] = Field(
        "covariate", description="How head size is allowed for"
    )


def _plan(parameters: Parameters) -> tuple[Parameters, list[Variable]]:
    """Return the parameters for the table of volumes, and its outcomes."""
    names = parameters.measures or list(_LABELS)[: 3 if parameters.asks_for_design else None]
    if unknown := [name for name in names if name not in _LABELS]:
        raise Ambiguous(f"These scans give no {unknown[0]}. Which volume is it?", "measures", list(_LABELS))
    outcomes = [
        Variable(
            name=name,
            kind="amount",
            label=_LABELS[name],
            unit="% of head size" if parameters.head == "share" and name != "head_size" else "mL",
        )
        for name in names
    ]
    adjusts = (
        parameters.head == "covariate"
        and parameters.analysis in ("compare", "relate")
        and bool(parameters.design_columns)
        and "head_size" not in (*names, *parameters.design_columns)
    )
    covariates = [*parameters.covariates, "head_size"] if adjusts else parameters.covariates
    return parameters.model_copy(update={"where": [], "measures": [], "covariates": covariates}), outcomes


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import reporting

    asked, outcomes = _plan(parameters)
    details = ["Tissues by brightness, under the priors of the MNI template; head size from the registration"]
    head = [Variable(name="head_size", kind="amount")]
    chosen = choose(data, "anatomy", parameters.where)
    return reporting.card(chosen, asked, outcomes, "Tissue volumes", details, _SECONDS_A_SCAN, head)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import measures, reporting

    def measure(scan: "Scan") -> "tuple[dict[str, float], Picture]":
        volumes, slices = measures.volumes(scan)
        if parameters.head == "share":
            volumes |= {
                name: 100 * volumes[name] / volumes["head_size"] for name in volumes if name != "head_size"
            }
        told = "lines mark the edges of grey and of white matter"
        return volumes, reporting.Picture(slices, "T1 signal (a.u.)", told)

    chosen, (asked, outcomes) = choose(data, "anatomy", parameters.where), _plan(parameters)
    rows, picture = reporting.measure_each(chosen, measure)
    nissl.method(
        "measure",
        "The MNI152 template was fitted to each scan with 12 affine parameters. Voxels were divided into grey matter, "
        "white matter and fluid by a Gaussian mixture with the template's priors and a quadratic bias field. The "
        "brightness of fluid was the mean of the fit's and that in the ventricles. Head "
        "size was the template's volume scaled by that fit, and CSF what grey and white matter left of it.",
        cites=["fonov2011template", "buckner2004scaling"],
        software=["scipy", "nibabel"],
    )
    nissl.caveat(
        "This is a light segmentation, whose volumes are not those that FreeSurfer or SPM would give, "
        "so compare them only with each other."
    )
    if any(max(each.content.voxel_mm) > _COARSE_MM for each in chosen.acquisitions.values()):
        nissl.caveat(f"Voxels of over {_COARSE_MM} mm mix the tissues, which makes these volumes rough.")
    return reporting.conclude(chosen, asked, rows, outcomes, picture, "tissue_volumes")
