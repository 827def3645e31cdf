"""The changes that a PanelStyle can make to one stored panel. None of them touches a number."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from nissl.figures.contents import Column, GroupPlot
from nissl.figures.grouped import coloured_columns, kinds_of
from nissl.figures.stored import colours
from nissl.figures.stored.model import Axis, Block, Panel, Words
from nissl.figures.stored.plots import columns_of, fit_limits, reordered, replot
from nissl.figures.stored.restyling.fits import keep_fits_true
from nissl.phrases import listed
from nissl.styles import Limits, PlotKind

_WIDEST_INCHES = 40


class Unfit(Exception):
    """A change cannot be made to a panel. The message is a clause that says why."""


class Irrelevant(Unfit):
    """It is no panel of the sort that the change is for, which needs no mention if another one is."""


def _plot(panel: Panel) -> GroupPlot:
    if panel.plot is None:
        raise Irrelevant("that needs a plot with a dot for each unit, whose rows are stored")
    return panel.plot


def _require_free_x(panel: Panel) -> None:
    if any(not mark.is_of_plot and len(mark.along("x")) for mark in panel.marks) or panel.insets:
        raise Unfit("it has further marks that were drawn for the dots as they stand")


def _kind(block: Block, panel: Panel, kind: PlotKind) -> None:
    plot = _plot(panel)
    if kind not in kinds_of(plot):
        raise Irrelevant(f"it can only be drawn as {listed(kinds_of(plot) or ['a scatter'], last='or')}")
    if kind != plot.kind:
        replot(block, panel, plot.model_copy(update={"kind": kind}))


def _order(block: Block, panel: Panel, names: list[str]) -> None:
    plot = _plot(panel)
    levels = [
        (each, each.removeprefix(f"{column.name} ")) for column in columns_of(plot) for each in column.levels
    ]
    known = {spelling.casefold() for own in levels for spelling in own}
    if not known & {name.casefold() for name in names}:
        raise Irrelevant(f"it has none of those groups{f', only {listed(dict(levels))}' if levels else ''}")
    if (new := reordered(plot, names)).across.levels != plot.across.levels:
        _require_free_x(panel)
    replot(block, panel, new)


def _other(plot: GroupPlot, name: str) -> Column:
    for column in plot.others:
        if column.name.casefold() == name.casefold():
            return column
    known = f"; it has {listed(each.name for each in plot.others)}" if plot.others else ""
    raise Irrelevant(
        f"it has no further column “{name}” that sorts each {plot.noun} into a few groups{known}"
    )


def _colour_by(block: Block, panel: Panel, name: str) -> None:
    plot = _plot(panel)
    changes: dict[str, Any] = {"colour_by": ""}
    if plot.within and name.casefold() == plot.across.name.casefold() and not plot.places:
        _require_free_x(panel)
        within = _in_own_colours(block, plot, plot.across)
        changes |= {"across": plot.within, "within": within, "x_label": plot.within.name, "is_paired": False}
    elif name and name.casefold() != (plot.within or plot.across).name.casefold():
        column = _in_own_colours(block, plot, _other(plot, name))
        if plot.error_bars == "share":
            raise Unfit("a plot of shares has no dots to colour, but it can be split")
        others = [column if each.name == column.name else each for each in plot.others]
        changes = {"colour_by": column.name, "others": others}
    elif name and not coloured_columns(plot.model_copy(update=changes)):
        raise Unfit(f"{name} runs along its x axis")
    replot(block, panel, plot.model_copy(update=changes))


def _in_own_colours(block: Block, plot: GroupPlot, column: Column) -> Column:
    """Return the column in colours that no other group has, since those keep theirs in other panels and figures."""
    palette = colours.palette_of(block)
    taken = [ink for group, ink in palette.items() if group not in column.levels]
    taken += [] if plot.places else (plot.within or plot.across).colours
    if not set(taken) & set(column.colours):
        return column
    pairs = zip(column.levels, colours.free_inks(taken), strict=False)
    inks = {level.casefold(): palette.get(level, ink) for level, ink in pairs}
    return colours.painted(column, inks) if len(inks) == len(column.levels) else column


def _split_by(_: Block, panel: Panel, name: str) -> None:
    plot = _plot(panel)
    column = _other(plot, name).name if name else ""
    if column:
        _require_free_x(panel)
    panel.split_by = column


def has_axes(panel: Panel) -> bool:
    """Return whether a panel is read against its axes or scale bars, as a map of the scalp is not."""
    is_bare = panel.x.ticks == panel.y.ticks == [] and not any(
        mark.kind == "scale bar" for mark in panel.marks
    )
    return panel.look["has_axes"] and not is_bare


def _scaled_axis(panel: Panel, name: str) -> Axis:
    axis = panel.axis(name)
    is_of_levels = name == "x" and panel.plot and panel.plot.across.levels and not panel.plot.places
    if "polar" in panel.look or not has_axes(panel) or not axis.is_numeric or is_of_levels:
        raise Irrelevant(f"its {name} axis is no scale of numbers")
    return axis


def _free_ticks(axis: Axis) -> None:
    if axis.ticks:
        axis.ticks, axis.tick_labels = None, []


def _log(name: str, _: Block, panel: Panel, is_log: bool) -> None:
    axis = _scaled_axis(panel, name)
    if is_log == axis.is_log:
        return
    if any(mark.kind in ("image", "scale bar", "endless line") for mark in panel.marks):
        raise Irrelevant("an image, a scale bar or a line of slope 1 needs its axes as they are")
    values = [mark.along(name) for mark in panel.marks if mark.kind in ("line", "dots", "mesh")]
    values += [np.array([mark.along(name).max()]) for mark in panel.marks if mark.kind == "bar"]
    if is_log and np.concatenate([[1], *values]).min() <= 0:
        raise Unfit("it shows values of zero or below, which a log axis would hide")
    keep_fits_true(panel)
    axis.look |= {"scale": "log" if is_log else "linear", "has_minor": is_log}
    low, high = (None if end is not None and end <= 0 else end for end in axis.wanted)
    axis.wanted = (low, high) if is_log else axis.wanted
    _free_ticks(axis)
    fit_limits(panel, name)


def _limits(name: str, _: Block, panel: Panel, limits: Limits) -> None:
    axis = _scaled_axis(panel, name)
    low, high = axis.model_copy(update={"wanted": limits}).shown
    if low >= high:
        raise Unfit(f"the lower limit, {low:g}, must be below the upper one, {high:g}")
    if axis.is_log and low <= 0:
        raise Unfit("a log axis cannot reach zero")
    if any(
        mark.look["lengths"]["xy".index(name)] > high - low
        for mark in panel.marks
        if mark.kind == "scale bar"
    ):
        raise Unfit("its scale bar would be longer than the axis")
    axis.wanted = limits
    _free_ticks(axis)


def _write(words: Words, text: str) -> None:
    words.text, words.look["parse_math"] = text, False


def _label(name: str, _: Block, panel: Panel, text: str) -> None:
    if not has_axes(panel):
        raise Irrelevant("it has no axes")
    _write(panel.axis(name).label, text)


def _title(_: Block, panel: Panel, text: str) -> None:
    _write(panel.title, text)


def _widen(block: Block, panel: Panel, factor: float) -> None:
    """Stretch the panel's columns, and make the figure wider by as much."""
    left, right = panel.cell[:2]
    whole = 1 + (factor - 1) * (right - left)
    if block.width * whole > _WIDEST_INCHES:
        raise Unfit("the figure would be too wide")
    for each in block.panels:
        edges = np.array(each.cell[:2])
        start, end = (edges + (factor - 1) * (np.clip(edges, left, right) - left)) / whole
        each.cell = (float(start), float(end), each.cell[2], each.cell[3])
    block.width *= whole


CHANGES: dict[str, tuple[str, Callable[[Block, Panel, Any], None]]] = {
    "kind": ("change the kind of plot", _kind),
    "colour_by": ("colour the dots", _colour_by),
    "order": ("change the order", _order),
    "split_by": ("split the plot", _split_by),
    "x_log": ("change the x axis's scale", partial(_log, "x")),
    "y_log": ("change the y axis's scale", partial(_log, "y")),
    "x_limits": ("set the x limits", partial(_limits, "x")),
    "y_limits": ("set the y limits", partial(_limits, "y")),
    "x_label": ("set the x label", partial(_label, "x")),
    "y_label": ("set the y label", partial(_label, "y")),
    "title": ("set the title", _title),
    "widen": ("change the width", _widen),
}
"""For each field of a PanelStyle, in the order in which they are applied: what it does, in words and in deed."""
