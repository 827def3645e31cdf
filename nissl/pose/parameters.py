"""What can be asked of a pose. The recipe imports this when it loads, so it stays light."""

from math import inf
from typing import Annotated, Self

from pydantic import Field, FiniteFloat, model_validator

from nissl.designs.measuring import MeasureParameters
from nissl.roles import Amount, Names, Options

_MEASURES = Options(
    {
        "distance": (
            *("distance", "distance travelled", "distance traveled", "distance moved", "total distance"),
            *("path length", "how far", "travel", "travelled", "locomotion", "locomotor activity"),
            *("hyperactive", "hyperactivity", "move", "walk"),
        ),
        "speed": ("speed", "velocity", "how fast", "faster", "slower"),
        "top_speed": ("top speed", "peak speed", "maximum speed", "max speed", "peak velocity"),
        "centre": ("centre", "center", "middle", "central zone", "inner zone"),
        "periphery": ("periphery", "thigmotaxis", "walls", "wall", "border", "edges", "outer zone"),
        "entries": ("entries", "centre entries", "center entries", "enter", "visits"),
        "halves": ("halves", "each half", "each side", "side preference"),
        "left": ("left half", "left side"),
        "right": ("right half", "right side"),
        "top": ("top half", "upper half"),
        "bottom": ("bottom half", "lower half"),
        "quadrants": ("quadrant", "quadrants"),
        # Places that only coordinates can tell, which are then asked for.
        "zone": (
            "rectangle",
            "circle",
            "my zone",
            "arm",
            "open arm",
            "closed arm",
            "object",
            "chamber",
            "compartment",
            "platform",
            "corner",
            "nest",
            "target quadrant",
        ),
        "freezing": ("freezing", "freeze", "froze", "immobile", "immobility", "motionless"),
        "freezing_bouts": ("freezing bouts", "freezing episodes", "immobility bouts"),
        "separation": (
            *("distance between the animals", "distance between animals", "distance between the mice"),
            *(
                "distance between the two",
                "distance between them",
                "inter animal distance",
                "social distance",
            ),
            *("how far apart", "apart", "distance to each other", "distance from each other"),
        ),
        "near": ("proximity", "close together", "close to each other", "near each other", "time together"),
        "position": ("mean position", "average position", "position", "mean location"),
        "unsure": ("tracking quality", "unsure", "low confidence", "low likelihood", "lost frames"),
    }
)


class PoseParameters(MeasureParameters):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Such as distance, speed, centre, freezing or separation (the usual ones if empty)"
    )
    part: Annotated[str, Names("trace")] = Field("", description="Body part to follow (the body if empty)")
    start: FiniteFloat = Field(0, ge=0, description="Seconds after the first frame")
    stop: FiniteFloat = Field(0, ge=0, description="Seconds after the first frame (the end if 0)")
    over_time: Annotated[
        bool, Options({True: ("habituate", "habituation", "time bins", "minute by minute")})
    ] = Field(False, description="Measure in time bins")
    bin_seconds: Annotated[FiniteFloat, Amount(("bins", "bin", "blocks", "epochs"), "s")] = Field(
        0, ge=0, description="Length of a time bin, in seconds (none if 0)"
    )
    rate: Annotated[FiniteFloat, Amount(("frame rate", "fps", "frames per second", "filmed", "hz"), "Hz")] = (
        Field(0, ge=0, description="Frames a second (as stated if 0)")
    )
    pixels_per_cm: Annotated[FiniteFloat, Amount(("pixels per cm", "px per cm", "px cm", "pixels cm"))] = (
        Field(0, ge=0, description="Pixels in a centimetre (as stated if 0)")
    )
    arena_cm: Annotated[
        FiniteFloat, Amount(("cm wide", "cm across", "cm arena", "cm box", "arena is", "box is"))
    ] = Field(0, ge=0, description="Width of the arena in cm, which gives the scale (none if 0)")
    in_cm: Annotated[
        bool, Options({True: ("in cm", "in centimetres", "in centimeters", "in metres", "in meters")})
    ] = Field(False, description="Require centimetres")
    cutoff: Annotated[float, Amount(("likelihood", "confidence", "cutoff", "pcutoff"), "share")] = Field(
        0, ge=0, le=1, description="Least confidence of a point (the tracker's usual if 0)"
    )
    keep_outside: Annotated[
        bool, Options({True: ("keep points outside the arena", "keep points off the maze", "keep the leaps")})
    ] = Field(False, description="Count leaps and points far outside the arena")
    smoothing: Annotated[FiniteFloat, Amount(("smoothing", "smoothed", "smooth"), "s")] = Field(
        0.05, ge=0, le=5, description="Smoothing of the path, in seconds"
    )
    centre_width: Annotated[float, Amount(("central", "inner", "width"), "share")] = Field(
        0.5, gt=0, lt=1, description="The centre's share of the arena's width"
    )
    zone_x: Annotated[list[FiniteFloat], Amount(("x",))] = Field(
        [],
        max_length=24,
        description="A zone's pairs of ends in x, or a circle's centre (none if empty)",
    )
    zone_y: Annotated[list[FiniteFloat], Amount(("y",))] = Field(
        [],
        max_length=24,
        description="A zone's pairs of ends in y, or a circle's centre (none if empty)",
    )
    radius: Annotated[FiniteFloat, Amount(("radius",))] = Field(
        0, ge=0, description="A circle's radius (none if 0)"
    )
    still_speed: Annotated[FiniteFloat, Amount(("threshold", "slower than"))] = Field(
        0, ge=0, description="Speed under which an animal is still (from its size if 0)"
    )
    still_for: Annotated[
        FiniteFloat, Amount(("at least", "lasting", "minimum duration", "longer than"), "s")
    ] = Field(1, gt=0, description="Shortest bout of freezing, in seconds")

    @property
    def time_bin(self) -> float:
        """The seconds in a time bin, which is a minute unless given, or 0 if none are asked for."""
        return self.bin_seconds or (60 if self.over_time else 0)

    @property
    def rectangles(self) -> list[list[list[float]]]:
        """The ends in x and in y of each rectangle. A single range holds for all, and a missing one is endless."""
        count = 0 if self.radius else max(len(self.zone_x), len(self.zone_y)) // 2
        return [
            [sorted(own[2 * at : 2 * at + 2] or own or [-inf, inf]) for own in (self.zone_x, self.zone_y)]
            for at in range(count)
        ]

    def without_design(self) -> "PoseParameters":
        """Return only what a video's own measures depend on."""
        return PoseParameters.model_construct(**self.model_dump(exclude=set(MeasureParameters.model_fields)))

    @model_validator(mode="after")
    def _check(self) -> Self:
        sizes = {len(self.zone_x), len(self.zone_y)}
        if sizes != {1} if self.radius else any(each % 2 for each in sizes) or len(sizes - {0, 2}) > 1:
            raise ValueError(
                "give a zone as “x from 100 to 300, y from 50 to 200”, or as “x 200, y 150, radius 40”"
            )
        if self.stop and self.stop <= self.start:
            raise ValueError("the window must end after it starts")
        return self
