"""The parameters that the recipes of resting fMRI share. Nothing here is heavy to import."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from nissl.archives.atlases import STANDARD
from nissl.designs.measuring import MeasureParameters
from nissl.roles import Amount, Names, Options

_SUMMARY = Options(
    {
        "mean": ("mean connectivity", "overall connectivity", "average connectivity", "global connectivity"),
        "homotopic": (
            "homotopic",
            "interhemispheric",
            "left right pairs",
            "between hemispheres",
            "homologous",
            "left and right homologous",
            "left and right pairs",
        ),
    }
)


_NETWORKS = Options(
    {
        "default mode": ("default mode network", "default mode", "default network", "dmn"),
        "salience": ("salience network", "ventral attention network"),
        "dorsal attention": ("dorsal attention network",),
        "frontoparietal": ("frontoparietal network", "executive network", "executive control network", "fpn"),
        "sensorimotor": ("sensorimotor network", "somatomotor network", "motor network"),
        "visual": ("visual network",),
        "limbic": ("limbic network",),
    }
)


def _removed(*signals: str) -> tuple[str, ...]:
    """Return the ways to ask that signals be removed. Elsewhere "remove" would say that they are not to be used."""
    forms = (
        "{}",
        "remove {}",
        "removing {}",
        "regress out {}",
        "regressing out {}",
        "{} removed",
        "{} regression",
    )
    return tuple(form.format(each) for form in forms for each in signals)


_NUISANCE = (
    "brain",
    *_removed(
        "confounds", "nuisance", "wm", "white matter", "csf", "vent", "ventricle signal", "motion parameters"
    ),
)
_CONFOUNDS = Options(
    {
        True: ("denoising", "denoised", "cleaning", "cleaned", *_NUISANCE),
        False: (
            "raw",
            "as stored",
            "uncleaned",
            "already cleaned",
            "already denoised",
            "without removing confounds",
        ),
    }
)
_GLOBAL = Options(
    {
        True: ("gsr", *_removed("global signal"), *_removed("brain")[1:]),
        False: ("keep global signal", "keeping global signal", "without removing global signal"),
    }
)
_FILTER = Options(
    {True: ("band pass", "bandpass", "filter", "filtered", "filtering"), False: ("unfiltered",)}
)
_ATLASES = Options({each.name: (each.name.casefold().replace("-", " "),) for each in STANDARD})
_MOTION = Options(
    {
        True: tuple(
            f"{verb} for {what}"
            for verb in ("adjust", "adjusted", "adjusting", "control", "controlling")
            for what in ("motion", "head motion")
        )
    }
)


class CleaningParameters(BaseModel):
    confounds: Annotated[bool, _CONFOUNDS] = Field(True, description="Remove drift and confounds")
    global_signal: Annotated[bool | None, _GLOBAL] = Field(None, description="Remove the global signal")
    band_pass: Annotated[bool | None, _FILTER] = Field(
        None, description="Filter (if the repetition time is known)"
    )
    band_from: Annotated[float, Amount(("high pass", "highpass"), "Hz")] = Field(
        0, ge=0, lt=1, description="The filter's lower edge in Hz (0.01 if 0)"
    )
    band_to: Annotated[float, Amount(("low pass", "lowpass"), "Hz")] = Field(
        0, ge=0, lt=5, description="The filter's upper edge in Hz (0.1 if 0)"
    )
    max_motion: Annotated[float, Amount(("mm",))] = Field(
        0.5,
        gt=0,
        allow_inf_nan=False,
        description="Leave out runs whose mean displacement is above this, in mm",
    )


class NetworkParameters(MeasureParameters, CleaningParameters):
    seed: Annotated[str, Names("trace", cues=("seed", "seeded in", "seed in"), cued_only=True)] = Field(
        "", description="The region from which edges run to each other one"
    )
    regions: Annotated[list[str], Names("trace")] = Field(
        [], description="A pair or a set of regions (all if empty)"
    )
    networks: Annotated[list[str], _NETWORKS] = Field(
        [], description="A network or two, if the regions' names say theirs"
    )
    summary: Annotated[Literal["", "mean", "homotopic"], _SUMMARY] = Field(
        "", description="One mean over the edges, or over left and right partners"
    )


class ImageParameters(BaseModel):
    task: str = Field("", description="The task whose runs are used (rest if empty)")
    version: str = Field("", description="The version of the images, if each run has several")
    atlas: Annotated[str, _ATLASES] = Field("", description="The atlas")
    adjust_motion: Annotated[bool, _MOTION] = Field(
        False, description="Adjust for each person's mean displacement"
    )
