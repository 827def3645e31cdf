"""How a figure looks, apart from its data, and what can be changed in one. Nothing here is heavy to import."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

VARIABLE = "NISSL_STYLE"
"""The environment variable that holds a lab's Style, as JSON."""
STORED = ".figure.json"
STRUCTURE = frozenset({"look", "kind", "kinds", "error_bars", "letter"})
"""The keys of a stored figure under which the words are Nissl's or matplotlib's, and never a person's."""
WIDTHS_MM = {"single": 89, "one and a half": 120, "double": 183}
"""Of a journal's columns."""

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]

Limits = tuple[FiniteFloat | None, FiniteFloat | None]
PlotKind = Literal["dots", "bars", "boxes", "violins", "lines"]
_Millimetres = Annotated[float, Field(ge=20, le=600)]
_LASTING = {"colours", "names", "order", "kind", "font", "font_size", "width_mm"}


class PanelStyle(BaseModel, frozen=True, extra="forbid"):
    """What is changed in a panel. None leaves a thing as it was drawn."""

    title: str | None = None
    x_label: str | None = None
    y_label: str | None = None
    x_limits: Limits | None = None
    y_limits: Limits | None = None
    x_log: bool | None = None
    y_log: bool | None = None
    kind: PlotKind | None = None
    order: list[str] | None = None
    colour_by: str | None = None
    split_by: str | None = None
    widen: Annotated[float, Field(ge=0.25, le=4)] | None = None


class Style(PanelStyle, frozen=True):
    """What is changed in a figure. None leaves a thing as it is.

    `title`, `x_label`, `y_label`, `x_limits`, `y_limits`, `x_log`, `y_log`, `kind`, `order`, `colour_by`, `split_by`
    and `widen` (a factor) apply to each panel that they fit, unless `each` overrides them for a letter. `panels` are
    those to keep. `names` and `colours` go by the groups' names. `font` is a family, `font_size` is in points, and
    `width_mm` and `height_mm` give the size.

    >>> nissl.figures.Style(colours={"mutant": "teal"}, each={"b": {"y_log": True}}).each["b"].y_log
    True
    """

    each: dict[str, PanelStyle] = {}
    """By the panel's letter."""
    panels: list[str] | None = None
    """The letters of the panels to keep, in their new order."""
    names: dict[str, str] = {}
    """New names for groups and other labels."""
    colours: dict[str, str] = {}
    """By the group's name. "*" stands for all that is coloured."""
    font: str | None = None
    font_size: Annotated[float, Field(ge=4, le=40)] | None = None
    width_mm: _Millimetres | None = None
    height_mm: _Millimetres | None = None

    def lasting(self) -> "Style":
        """Return the part that suits any figure, which is what a lab can keep."""
        return Style.model_validate(self.model_dump(include=_LASTING))


class PanelOutline(BaseModel, frozen=True):
    """What a panel shows. `columns` can colour or split it, and `kinds` are the plots that it can become."""

    letter: str
    title: str = ""
    x_label: str = ""
    y_label: str = ""
    groups: list[str] = []
    columns: list[str] = []
    kinds: list[PlotKind] = []


class Outline(BaseModel, frozen=True):
    """What can be changed in a stored figure. With an `obstacle`, which says why, it cannot be redrawn."""

    panels: list[PanelOutline] = []
    groups: list[str] = []
    font_size: float = 0
    width_mm: float = 0
    height_mm: float = 0
    obstacle: str = ""


class Redrawn(BaseModel, frozen=True):
    """A figure that was drawn again. `applied` is the style without what did not fit, and `unapplied` says why."""

    files: list[str]
    legend: str
    applied: Style = Style()
    unapplied: list[str] = []


class _Outlined(BaseModel):
    outline: Outline


def stored_files(png: Path) -> tuple[Path, Path]:
    """Return the files beside a figure that hold its description and its numbers."""
    return png.with_suffix(STORED), png.with_suffix(".figure.npy")


def outline_of(png: Path) -> Outline | None:
    """Return what can be changed in a figure, or None if nothing readable was stored with it."""
    try:
        return _Outlined.model_validate_json(stored_files(png)[0].read_bytes()).outline
    except (OSError, ValidationError):
        return None
