"""The format of a stored figure.

Matplotlib's own words are kept under `look`, and everything that a person may have written outside it, so that the
one can be scrubbed without breaking the other. Sizes are those at the house style's font size.
"""

import re
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field

from nissl.arrays import Floats
from nissl.figures.contents import Array, Column, GroupPlot
from nissl.styles import Limits

Look = dict[str, Any]
Box = tuple[float, float, float, float]
MarkKind = Literal[
    "line",
    "endless line",
    "dots",
    "band",
    "segments",
    "shapes",
    "bar",
    "patch",
    "image",
    "mesh",
    "text",
    "scale bar",
]
COLLECTIONS = ("dots", "band", "segments", "shapes")

# Only these properties are ever handed to matplotlib, whatever a file holds.
COMMON = ("zorder", "clip_on", "rasterized", "in_layout")
LINE = (
    *("linewidth", "marker", "markersize", "markeredgewidth", "markevery", "drawstyle", "fillstyle"),
    *("solid_capstyle", "dash_capstyle"),
)
LINE_COLOURS = ("color", "markerfacecolor", "markeredgecolor")
PATCH = ("linewidth", "linestyle", "hatch", "capstyle", "joinstyle")
PATCH_COLOURS = ("facecolor", "edgecolor")
TEXT = (
    *("fontsize", "fontweight", "fontstyle", "horizontalalignment", "verticalalignment"),
    *("rotation", "rotation_mode", "parse_math"),
)
ARROW = ("arrowstyle", "connectionstyle", "color", "lw", "linewidth", "ls", "linestyle", "shrinkA", "shrinkB")
TICKS = (
    *("left", "right", "top", "bottom", "labelleft", "labelright", "labeltop", "labelbottom"),
    *("length", "width", "direction", "pad"),
)
NORMS = {
    "Normalize": ("vmin", "vmax"),
    "LogNorm": ("vmin", "vmax"),
    "TwoSlopeNorm": ("vcenter", "vmin", "vmax"),
    "CenteredNorm": ("vcenter", "halfrange"),
    "PowerNorm": ("gamma", "vmin", "vmax"),
    "BoundaryNorm": ("boundaries", "Ncmap"),
}
BAR = ("location", "shrink", "aspect", "pad", "fraction", "extend")


class Words(BaseModel):
    text: str = ""
    look: Look = {}


class ColourScale(BaseModel):
    """A colour map's colours, followed by those for under, over and missing. `look` has the norm."""

    colours: Array
    look: Look


class Mark(BaseModel):
    """One artist. `look["space"]` says which of its coordinates are the data's: "xy", "x", "y" or none."""

    kind: MarkKind
    look: Look
    arrays: dict[str, Array] = {}
    texts: list[str] = []
    name: str = ""
    scale: ColourScale | None = None
    clip: "Mark | None" = None
    is_of_plot: bool = False

    def along(self, axis: str) -> Floats:
        """Return its finite coordinates on the data's "x" or "y", which are none if it is placed otherwise."""
        points = self.arrays.get("offsets", self.arrays.get("points"))
        if points is None or axis not in self.look.get("space", ""):
            return np.empty(0)
        values = points[..., "xy".index(axis)].ravel()
        return values[np.isfinite(values)]


class Entry(BaseModel):
    text: str
    swatches: list[Mark]


class Key(BaseModel):
    title: str = ""
    entries: list[Entry]
    look: Look = {}

    @property
    def names(self) -> list[str]:
        return [group_name(each.text) for each in self.entries]


class Axis(BaseModel):
    """Without `ticks`, matplotlib places them. `wanted` are the limits that a style has set over its own."""

    label: Words = Words()
    limits: tuple[float, float]
    wanted: Limits = (None, None)
    ticks: list[float] | None = None
    tick_labels: list[Words] = []
    row_names: list[str] = []
    """The names of what is drawn at 1, 2, …, of which the ticks may show only some."""
    look: Look = {}

    @property
    def shown(self) -> tuple[float, float]:
        """The lower and the upper limit."""
        (low, high), (first, last) = sorted(self.limits), self.wanted
        return low if first is None else first, high if last is None else last

    @property
    def is_log(self) -> bool:
        return self.look.get("scale") == "log"

    @property
    def is_numeric(self) -> bool:
        """Whether its ticks say where they are, rather than name something."""
        try:
            said = [float(each.text.replace("−", "-")) for each in self.tick_labels]
        except ValueError:
            return self.is_log
        return bool(np.allclose(said, self.ticks or [], rtol=0.01))


class ColourBar(BaseModel):
    scale: ColourScale
    axis: Axis
    look: Look


class Panel(BaseModel):
    """`cell` is left, right, top and bottom as shares of its block, and for an inset its bounds in its panel.

    Panels that belong together share a letter, which the first one shows.
    """

    letter: str = ""
    shows_letter: bool = False
    cell: Box
    x: Axis
    y: Axis
    title: Words = Words()
    side_titles: list[Words] = []
    look: Look = {}
    marks: list[Mark] = []
    keys: list[Key] = []
    insets: list["Panel"] = []
    bars: list[int] = []
    """Its colour bars, by their positions in the block."""
    captions: list[str] = []
    plot: GroupPlot | None = None
    split_by: str = ""
    table: list[Column] = []
    obstacle: str = ""

    def axis(self, name: str) -> Axis:
        return self.x if name == "x" else self.y

    def with_insets(self) -> Iterator["Panel"]:
        yield self
        for inset in self.insets:
            yield from inset.with_insets()


class Block(BaseModel):
    """What was one figure when it was drawn. Its size is in inches."""

    width: float = Field(gt=0, le=100)
    height: float = Field(gt=0, le=100)
    panels: list[Panel]
    keys: list[Key] = []
    bars: list[ColourBar] = []
    title: Words = Words()
    x_label: Words = Words()
    y_label: Words = Words()
    marks: list[Mark] = []
    captions: list[str] = []
    obstacle: str = ""


class Drawing(BaseModel):
    """A whole figure. What is None follows from its blocks."""

    blocks: list[Block]
    title: str = ""
    font: str | None = None
    font_size: float | None = Field(None, ge=4, le=40)
    width_mm: float | None = Field(None, ge=20, le=600)
    height_mm: float | None = Field(None, ge=20, le=600)

    @property
    def panels(self) -> list[Panel]:
        return [panel for block in self.blocks for panel in block.panels]

    @property
    def obstacle(self) -> str:
        """What it holds that was not captured, if anything."""
        found = [each.obstacle for each in self.blocks] + [each.obstacle for each in self.panels]
        return next(filter(None, found), "")


def group_name(label: str) -> str:
    """Return a label without its count, on one line.

    >>> group_name("wild  type (n = 8)")
    'wild type'
    """
    return re.sub(r",? \(?n = [\d,]+\)?$", "", " ".join(label.split()))
