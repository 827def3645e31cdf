"""What can be asked of cells with position or heading. Recipes import this when they load, so it stays light."""

from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from nissl.designs.measuring import MeasureParameters
from nissl.roles import Amount, Options

_PACE = (
    "speed above",
    "speed over",
    "faster than",
    "speed threshold",
    "speed filter",
    "speed",
    "running above",
)
_DIRECTIONS = Options(
    {
        "rightward": ("rightward", "rightward runs", "left to right"),
        "leftward": ("leftward", "leftward runs", "right to left"),
    }
)


class SpatialParameters(MeasureParameters):
    units: list[str] = Field([], description="The cells to analyse (all if empty)")
    start: FiniteFloat = Field(0, ge=0, description="Seconds after the first position")
    stop: FiniteFloat = Field(0, ge=0, description="Seconds after the first position (the end if 0)")
    rate: Annotated[FiniteFloat, Amount(("frame rate", "fps", "sampled", "imaged", "hz"), "Hz")] = Field(
        0, ge=0, description="Samples a second (as stated if 0)"
    )
    min_speed: Annotated[FiniteFloat | None, Amount(_PACE)] = Field(
        None, ge=0, description="Least running speed (the usual if empty)"
    )
    min_spikes: Annotated[int, Amount(("spikes",))] = Field(100, ge=1, description="Fewest spikes of a cell")
    bins: Annotated[int, Amount(("bins",))] = Field(
        0, ge=0, le=120, description="Bins along each axis (the usual if 0)"
    )

    def without_design(self) -> "SpatialParameters":
        """Return only what a session's own measures depend on."""
        design = set(MeasureParameters.model_fields) - {"permutations", "folds", "measures"}
        own = self.model_dump(exclude=design)
        own["measures"] = [each for each in self.measures if each == "directionality"]
        kind = PositionParameters if isinstance(self, PositionParameters) else SpatialParameters
        return kind.model_construct(**own)


class PositionParameters(SpatialParameters):
    bin_cm: Annotated[FiniteFloat, Amount(("cm bins",))] = Field(
        0, ge=0, description="Bin width in cm (from the bins if 0)"
    )
    linear: Annotated[
        bool, Options({True: ("linearised", "linearized", "linearise", "linearize", "1d", "along the track")})
    ] = Field(False, description="Use the position along a straight track")
    direction: Annotated[Literal["both", "rightward", "leftward"], _DIRECTIONS] = Field(
        "both", description="Running direction on a track"
    )
