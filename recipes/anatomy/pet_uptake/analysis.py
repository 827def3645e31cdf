"""Measure a tracer's uptake in each region of PET images, as a ratio to a reference region (SUVR)."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field, FiniteFloat

import nissl
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.mri.scans.parameters import RegionalParameters
from nissl.roles import Options
from nissl.study.variables import Variable

if TYPE_CHECKING:
    from nissl.data.acquired.readers.scans import Scan
    from nissl.designs.acquired import Chosen
    from nissl.mri.images.atlases import Atlas
    from nissl.mri.scans.reporting import Picture

_CUES = (
    "reference",
    "reference region",
    "relative to",
    "normalised to",
    "referenced to",
    "ratio to",
    "against",
)
_REFERENCES = Options(
    {
        name: (f"{name} as reference", f"{name} reference", *(f"{cue} {name}" for cue in _CUES))
        for name in ("cerebellum", "pons", "brain stem", "white matter")
    }
)
_ALL, _REFERENCE = "all regions", "Reference"
_LATE_SECONDS, _SECONDS_A_SCAN = 1200, 5


class Parameters(RegionalParameters):
    reference_region: Annotated[str, _REFERENCES] = Field("cerebellum", description="The reference region")
    start: FiniteFloat | None = Field(
        None, description="The start of the window, in seconds after the injection"
    )
    stop: FiniteFloat | None = Field(None, description="Its end. With neither, the last 20 min are used")


def _window(chosen: "Chosen[Scan]", parameters: Parameters) -> tuple[float, float] | None:
    """Return the one span of time that is averaged in every scan, or None for static images."""
    from nissl.mri.scans import uptake

    timed = [
        each for each in chosen.each(lambda each: uptake.frames_of(each.content)).values() if each is not None
    ]
    start, stop = parameters.start, parameters.stop
    if start is None and stop is None and all(len(each) == 1 for each in timed):
        return None
    if not timed:
        raise InputError("The images do not say when they were taken, so no window can be applied to them.")
    # The median, so that one scan that was broken off does not move everyone's window.
    stop = sorted(float(each.max()) for each in timed)[(len(timed) - 1) // 2] if stop is None else stop
    start = max(stop - _LATE_SECONDS, float(timed[0].min())) if start is None else start
    if start >= stop:
        raise InputError(f"The window from {start / 60:g} to {stop / 60:g} min is empty.")
    chosen.each(lambda each: uptake.weights_of(each.content, (start, stop)))
    return start, stop


def _plan(
    data: "nissl.Dataset", parameters: Parameters
) -> "tuple[Atlas, dict[str, list[int]], list[Variable]]":
    """Return the atlas, the labels of the reference and of each region, and an outcome for each region."""
    from nissl.mri.images import atlases
    from nissl.mri.scans import regions

    atlas = atlases.find(data, parameters.atlas)
    reference = regions.labels_called(atlas, parameters.reference_region, "reference_region")
    places = regions.chosen(atlas, parameters.regions)
    places = {name: own for name, own in places.items() if not set(own) <= set(reference)}
    if not places:
        raise InputError("The reference region's own ratio is 1. Name another region to measure.")
    if not parameters.regions and len(places) > 1:
        places = {_ALL: [label for own in places.values() for label in own]} | places
    outcomes = [Variable(name=f"SUVR {name}", kind="amount", label=f"SUVR in {name}") for name in places]
    return atlas, places | {_REFERENCE: reference}, outcomes


def _when(window: tuple[float, float] | None) -> str:
    return (
        f"from {window[0] / 60:g} to {window[1] / 60:g} min after the injection"
        if window
        else "in the static image"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import regions, reporting

    chosen, (atlas, places, outcomes) = choose(data, "pet", parameters.where), _plan(data, parameters)
    when = f" {_when(_window(chosen, parameters))}" if chosen.is_downloaded else ""
    named = {name: own for name, own in places.items() if name != _ALL}
    details = [
        f"Uptake{when}, over that in the {parameters.reference_region}",
        *regions.in_words(atlas, named),
    ]
    return reporting.card(chosen, _asked(parameters), outcomes, "PET uptake", details, _SECONDS_A_SCAN)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.acquired import choose
    from nissl.mri.scans import measures, reporting

    def measure(scan: "Scan") -> "tuple[dict[str, float], Picture]":
        ratios, slices = measures.ratios(scan, window, atlas, places, _REFERENCE, parameters.reference_region)
        picture = reporting.Picture(slices, "SUVR", "its uptake ratio", "inferno")
        return {f"SUVR {name}": ratio for name, ratio in ratios.items()}, picture

    chosen, (atlas, places, outcomes) = choose(data, "pet", parameters.where), _plan(data, parameters)
    tracers = {
        str(each.content.stated().get("TracerName", "")).casefold() for each in chosen.acquisitions.values()
    }
    if len(tracers - {""}) > 1:
        raise InputError(
            "The scans are of different tracers, whose ratios cannot be pooled. Say which to use."
        )
    window = _window(chosen, parameters)
    rows, picture = reporting.measure_each(chosen, measure)
    nissl.method(
        "measure",
        f"The MNI152 template was fitted to the activity {_when(window)}, with 12 affine parameters. Each region's "
        f"mean was divided by that of the {parameters.reference_region} (SUVR).",
        cites=["fonov2011template"],
        software=["scipy", "nibabel"],
    )
    atlas.report()
    nissl.caveat(
        "The regions were placed by an affine fit to the PET image alone, with no correction of motion or partial "
        "volume, so atrophy can look like low uptake."
    )
    statement = reporting.conclude(chosen, _asked(parameters), rows, outcomes, picture, "pet_uptake")
    told = f"Ratios are to the {parameters.reference_region}, {_when(window)}."
    return statement.model_copy(update={"text": f"{statement.text} {told}"})


def _asked(parameters: Parameters) -> Parameters:
    return parameters.model_copy(update={"where": []})
