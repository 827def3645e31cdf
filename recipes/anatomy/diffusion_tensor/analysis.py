"""Fit diffusion tensors, and average their measures over white matter or over an atlas's regions."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.errors import Ambiguous
from nissl.findings import Preview, Statement
from nissl.mri.scans.parameters import RegionalParameters
from nissl.phrases import listed
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.data.acquired.readers.scans import Scan
    from nissl.designs.acquired import Chosen
    from nissl.mri.images.atlases import Atlas
    from nissl.mri.scans.reporting import Picture

_MEASURES = Options(
    {
        "FA": ("fa", "fractional anisotropy", "anisotropy"),
        "MD": ("md", "mean diffusivity", "adc"),
        "AD": ("axial diffusivity",),
        "RD": ("rd", "radial diffusivity"),
    }
)
_BY_REGION = Options(
    {
        True: (
            "by region",
            "per region",
            "each region",
            "regional",
            "which regions",
            "by tract",
            "per tract",
            "each tract",
            "which tracts",
        )
    }
)
_WHITE, _LEAST_FA, _SECONDS_A_SCAN = "white matter", 0.2, 10


class Parameters(RegionalParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Of FA, MD, AD and RD (the first two if empty)"
    )
    by_region: Annotated[bool, _BY_REGION] = Field(False, description="Measure each region of an atlas")


def _plan(
    data: "nissl.Dataset", parameters: Parameters
) -> "tuple[Atlas | None, dict[str, list[int]], dict[tuple[str, str], Variable]]":
    """Return the atlas if one is wanted, its regions' labels, and an outcome for each measure in each region."""
    from nissl.mri.images import atlases
    from nissl.mri.scans import regions

    kinds = [each.upper() for each in parameters.measures] or ["FA", "MD"]
    if unknown := [each for each in kinds if each not in _MEASURES.said]:
        raise Ambiguous(f"A tensor gives no {unknown[0]}. Which is it?", "measures", ["FA", "MD", "AD", "RD"])
    is_regional = parameters.by_region or parameters.atlas or parameters.regions
    atlas = atlases.find(data, parameters.atlas) if is_regional else None
    places = regions.chosen(atlas, parameters.regions) if atlas else {_WHITE: []}
    outcomes = {
        (kind, place): Variable(
            name=f"{kind} {place}" if atlas else kind,
            kind="amount",
            label=f"{kind} in {place}",
            unit="" if kind == "FA" else "µm²/ms",
        )
        for kind in kinds
        for place in places
    }
    return atlas, places, outcomes


def _protocols(chosen: "Chosen[Scan]") -> list[str]:
    from nissl.mri.scans.tensors import gradients_of

    return list(dict.fromkeys(chosen.each(lambda each: gradients_of(each.content).in_words()).values()))


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import regions, reporting

    chosen, (atlas, places, outcomes) = choose(data, "diffusion", parameters.where), _plan(data, parameters)
    fitted = f" to {listed(_protocols(chosen), 'or', most=3)}" if chosen.is_downloaded else ""
    details = [
        f"Tensors fitted{fitted}, with no correction of motion or eddy currents",
        *(
            regions.in_words(atlas, places)
            if atlas
            else [f"Means over white matter: the voxels with FA above {_LEAST_FA}"]
        ),
    ]
    return reporting.card(
        chosen, _asked(parameters), [*outcomes.values()], "Diffusion tensor", details, _SECONDS_A_SCAN
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import measures, reporting

    def measure(scan: "Scan") -> "tuple[dict[str, float], Picture]":
        means, slices = measures.diffusivities(scan, atlas, places, _LEAST_FA)
        picture = reporting.Picture(slices, "FA", "its fractional anisotropy", top=1)
        return {each.name: means[key] for key, each in outcomes.items()}, picture

    chosen, (atlas, places, outcomes) = choose(data, "diffusion", parameters.where), _plan(data, parameters)
    protocols = _protocols(chosen)
    rows, picture = reporting.measure_each(chosen, measure)
    where = (
        "over regions, which an affine fit of the MNI152 template placed on the unweighted image"
        if atlas
        else f"over the brain's voxels with an FA above {_LEAST_FA}"
    )
    nissl.method(
        "measure",
        f"A tensor was fitted in each voxel to {listed(protocols, 'or')}, by weighted least squares on the log "
        f"signal. Its measures were averaged {where}.",
        cites=["basser1994", *(["fonov2011template"] if atlas else [])],
        software=["numpy", "nibabel"],
    )
    if atlas:
        atlas.report()
    if len(protocols) > 1:
        nissl.caveat(
            f"The scans differ in their gradients ({listed(protocols, most=3)}), which shifts FA and MD."
        )
    nissl.caveat(
        "Nissl corrects neither head motion nor eddy currents here, and both bias tensors of raw scans."
    )
    return reporting.conclude(
        chosen, _asked(parameters), rows, [*outcomes.values()], picture, "diffusion_tensor"
    )


def _asked(parameters: Parameters) -> Parameters:
    return parameters.model_copy(update={"where": [], "measures": []})
