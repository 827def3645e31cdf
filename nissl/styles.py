"""How a figure looks, apart from its data. Nothing here is heavy to import."""

from typing import Literal

from pydantic import BaseModel, FiniteFloat

Limits = tuple[FiniteFloat | None, FiniteFloat | None]
PlotKind = Literal["dots", "bars", "boxes", "violins", "lines"]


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


class Style(PanelStyle, frozen=True):
    """What is changed in a figure. The fields of a panel apply to each that they fit, unless `each` overrides them."""

    each: dict[str, PanelStyle] = {}
    """By the panel's letter."""
    panels: list[str] | None = None
    """The letters of the panels to keep, in their new order."""
    names: dict[str, str] = {}
    """New names for groups and other labels."""
    colours: dict[str, str] = {}
    """By the group's name."""
    font: str | None = None
    font_size: FiniteFloat | None = None
    width_mm: FiniteFloat | None = None
    height_mm: FiniteFloat | None = None
