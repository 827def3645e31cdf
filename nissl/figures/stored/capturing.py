"""Turns a matplotlib figure into plain data. What the format cannot hold is named, and never left out silently."""

from collections.abc import Iterator
from itertools import count, product
from string import ascii_lowercase
from typing import Any

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.offsetbox import DrawingArea
from matplotlib.ticker import AutoLocator, MaxNLocator, ScalarFormatter

from nissl.figures import contents
from nissl.figures.axes import RowNames
from nissl.figures.captions import captions_of, letter_of
from nissl.figures.grouped import described, level_ticks
from nissl.figures.stored import model
from nissl.figures.stored.marks import Uncapturable, mark_of, plain, scale_of, words_of
from nissl.figures.stored.model import Axis, Block, Box, ColourBar, Entry, Key, Panel, Words

_LOCATOR = ("_nbins", "_steps", "_integer", "_min_n_ticks")
UNUSUAL = "something that the stored format does not know"
MOST_MARKS, MOST_PANELS = 10_000, 200
# Figures are drawn by anyone's code, and one that cannot be stored must still be saved.
SURPRISES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def letters() -> Iterator[str]:
    """Yield a, b, ..., z, aa, ab, and so on."""
    for length in count(1):
        yield from map("".join, product(ascii_lowercase, repeat=length))


def capture(figure: Figure) -> Block:
    """Return all that a figure shows."""
    width, height = np.clip(figure.get_size_inches(), 0.1, 100)
    block = Block(width=width, height=height, panels=[], captions=captions_of(figure))
    try:
        _capture_into(block, figure)
    except (Uncapturable, *SURPRISES) as error:
        block.obstacle = _named(error)
    return block


def _named(error: Exception) -> str:
    return str(error) if isinstance(error, Uncapturable) else UNUSUAL


def _capture_into(block: Block, figure: Any) -> None:
    if figure.subfigs or len(figure.axes) > MOST_PANELS:
        raise Uncapturable("subfigures" if figure.subfigs else f"more than {MOST_PANELS} panels")
    captured: dict[Any, Panel] = {}
    for axes in figure.axes:
        if hasattr(axes, "_colorbar"):
            continue
        twins = [each for each in axes._twinned_axes.get_siblings(axes) if each in captured]
        captured[axes] = panel = panel_of(axes, (0, 0, 1, 1) if twins else _cell(axes))
        panel.letter = letter_of(axes)
        if twins:
            panel.look["follows"] = "x" if axes.get_shared_x_axes().joined(axes, twins[0]) else "y"
            captured[twins[0]].insets.append(panel)
            captured[twins[0]].obstacle = captured[twins[0]].obstacle or panel.obstacle
        else:
            block.panels.append(panel)
    _letter(block)
    insets = {inset: axes for axes in captured for inset in axes.child_axes}
    for bar in (each._colorbar for each in (*figure.axes, *insets) if hasattr(each, "_colorbar")):
        given = getattr(bar.ax, "_colorbar_info", {})
        owners = given.get("parents") or [insets.get(bar.ax) or getattr(bar.mappable, "axes", None)]
        panels = [captured.get(insets.get(each, each)) for each in owners]
        for panel in [each for each in panels if each] or block.panels:
            panel.bars.append(len(block.bars))
        look = {name: plain(given[name]) for name in model.BAR if name in given} | {"extend": bar.extend}
        look.setdefault("location", "right" if bar.orientation == "vertical" else "bottom")
        if bar.ax in insets and (bounds := _bounds_in(insets[bar.ax], bar.ax)):
            look["inset"] = plain(bounds)
        if hasattr(bar.mappable, "levels"):
            look["levels"] = plain(bar.mappable.levels)
        block.bars.append(ColourBar(scale=scale_of(bar.mappable), axis=axis_of(bar.long_axis), look=look))
    block.keys = [key_of(each, None) for each in figure.legends]
    headings = {"title": figure._suptitle, "x_label": figure._supxlabel, "y_label": figure._supylabel}
    for name, text in headings.items():
        setattr(block, name, words_of(text) if text else Words())
    block.marks = [mark_of(each, figure) for each in figure.texts if each not in headings.values()]
    if figure.lines or figure.patches or figure.images or figure.artists:
        raise Uncapturable("marks outside its panels")


def _bounds_in(axes: Any, inset: Any) -> Box | None:
    """Return an inset's place as shares of its panel, if that is how it was placed."""
    place = inset.get_axes_locator()
    # A colour bar wraps the locator of its axes.
    place = getattr(place, "_orig_locator", place)
    return tuple(place._bounds) if getattr(place, "_transform", None) is axes.transAxes else None


def _cell(axes: Any) -> Box:
    if (place := axes.get_subplotspec()) is None or axes.get_axes_locator():
        raise Uncapturable("panels that were placed by hand")
    # Without a layout engine, a colour bar takes its room by splitting its panel's cell.
    bars = [
        each for each in axes.figure.axes if axes in getattr(each, "_colorbar_info", {}).get("parents", ())
    ]
    if any(each.get_subplotspec() for each in bars):
        place = place.get_gridspec()._subplot_spec
    return _place(place)


def _place(place: Any) -> Box:
    grid, ends = place.get_gridspec(), []
    outer = _place(grid._subplot_spec) if hasattr(grid, "_subplot_spec") else (0, 1, 0, 1)
    sides = [
        (grid.get_width_ratios(), place.colspan, outer[:2]),
        (grid.get_height_ratios(), place.rowspan, outer[2:]),
    ]
    for ratios, span, (start, stop) in sides:
        edges = start + (stop - start) * np.cumsum([0, *ratios]) / sum(ratios)
        ends += [float(edges[span.start]), float(edges[span.stop])]
    return ends[0], ends[1], ends[2], ends[3]


def _letter(block: Block) -> None:
    """Give each panel a letter. Among lettered panels, one without belongs to the one before it."""
    block.panels.sort(key=lambda panel: (round(panel.cell[2], 6), panel.cell[0]))
    last = next((panel.letter for panel in block.panels if panel.letter), "")
    for panel, fresh in zip(block.panels, letters(), strict=False):
        panel.shows_letter = bool(panel.letter)
        panel.letter = (last := panel.letter or last) or fresh
    block.panels.sort(key=lambda panel: (len(panel.letter), panel.letter))


def panel_of(axes: Any, cell: Box) -> Panel:
    """Return one panel, with an obstacle if some of it cannot be captured."""
    panel = Panel(cell=cell, x=Axis(limits=(0, 1)), y=Axis(limits=(0, 1)), captions=captions_of(axes))
    panel.table = contents.tables.get(axes, [])
    drawn = contents.plots.get(axes, [])
    children = [each for each in axes._children if each.get_visible()]
    # A plot whose caller has altered it can no longer be drawn from its rows.
    if len(drawn) == 1 and drawn[0].is_intact(children, level_ticks(axes, drawn[0].plot)):
        panel.plot = drawn[0].plot
    else:
        panel.captions[:0] = [sentence for each in drawn for sentence in described(each.plot)]
    try:
        _capture_frame(panel, axes)
        if len(children) > MOST_MARKS:
            raise Uncapturable(f"more than {MOST_MARKS:,} marks in a panel")
        names = {part: str(each.get_label()) for each in axes.containers for part in each.get_children()}
        for artist in children:
            if isinstance(artist, Legend):
                continue
            panel.marks.append(mark := mark_of(artist, axes))
            mark.is_of_plot = panel.plot is not None and artist in drawn[0].artists
            if not names.get(artist, "_").startswith(("_", "None")):
                mark.name = names[artist]
        keys = [each for each in (*children, axes.get_legend()) if isinstance(each, Legend)]
        panel.keys = [key_of(each, axes) for each in dict.fromkeys(keys) if each.get_visible()]
        for inset in (each for each in axes.child_axes if not hasattr(each, "_colorbar")):
            if type(inset).__name__ == "SecondaryAxis" or not (bounds := _bounds_in(axes, inset)):
                raise Uncapturable("a secondary axis or an unusual inset")
            panel.insets.append(panel_of(inset, bounds))
            panel.obstacle = panel.obstacle or panel.insets[-1].obstacle
    except (Uncapturable, *SURPRISES) as error:
        panel.obstacle = _named(error)
    return panel


def _capture_frame(panel: Panel, axes: Any) -> None:
    if axes.name not in ("rectilinear", "polar"):
        raise Uncapturable(f"a {axes.name} projection")
    panel.x, panel.y, panel.title = axis_of(axes.xaxis), axis_of(axes.yaxis), words_of(axes.title)
    sides = [axes._right_title] if letter_of(axes) else [axes._left_title, axes._right_title]
    panel.side_titles = [words_of(each) for each in sides if each.get_text()]
    panel.look = {
        "aspect": plain(axes.get_aspect()),
        "adjustable": axes.get_adjustable(),
        "box_aspect": plain(axes.get_box_aspect()),
        "anchor": plain(axes.get_anchor()),
        "frame_on": axes.get_frame_on(),
        "axisbelow": axes.get_axisbelow(),
        "facecolor": plain(to_rgba(axes.get_facecolor() if axes.patch.get_visible() else "none")),
        "has_axes": axes.axison,
        "visible": axes.get_visible(),
        "spines": {name: plain(each._position) for name, each in axes.spines.items() if each.get_visible()},
    }
    if axes.get_adjustable() == "datalim" and axes.get_autoscale_on() and np.isfinite(axes.dataLim).all():
        panel.look |= {"data_limits": plain(axes.dataLim.get_points()), "margins": plain(axes.margins())}
    if axes.name == "polar":
        names = ("theta_offset", "theta_direction", "rlabel_position", "rorigin")
        panel.look["polar"] = {name: plain(getattr(axes, f"get_{name}")()) for name in names}


def axis_of(axis: Any) -> Axis:
    scale, locator, formatter = axis.get_scale(), axis.get_major_locator(), axis.get_major_formatter()
    if scale not in ("linear", "log") and not hasattr(axis.axes, "_colorbar"):
        raise Uncapturable(f"a {scale} axis")
    minor = axis.get_minorticklocs()
    if scale == "linear" and len(minor) and any(axis.get_minor_formatter().format_ticks(minor)):
        raise Uncapturable("labels at its minor ticks")
    first, given = axis.get_major_ticks(1)[0], axis.get_tick_params()
    look = {name: plain(given[name]) for name in model.TICKS if name in given}
    look |= {"scale": scale, "side": axis.get_label_position(), "visible": axis.get_visible()}
    look |= {"labels": words_of(first.label1).look, "has_minor": bool(len(minor))}
    look["is_shared"] = len(axis._get_shared_axes()) > 1
    if first.gridline.get_visible():
        look["grid"] = mark_of(first.gridline, None).look
    axis.axes._unstale_viewLim()
    found = Axis(label=words_of(axis.label), limits=tuple(axis.get_view_interval()), look=look)
    if isinstance(locator, MaxNLocator) and type(formatter) is ScalarFormatter:
        if type(locator) is not AutoLocator or locator._nbins != "auto":  # type: ignore[attr-defined]
            found.look["locator"] = [plain(getattr(locator, each)) for each in _LOCATOR]
        return found
    places = axis.get_majorticklocs()
    texts, ticks = formatter.format_ticks(places), axis.get_major_ticks(len(places))
    if type(formatter) is ScalarFormatter and formatter.get_offset():
        texts = [f"{each:g}" for each in places]
    elif offset := formatter.get_offset():
        found.label.text = f"{found.label.text} ({offset})".strip()
    found.ticks = plain(places)
    found.row_names = formatter.names if isinstance(formatter, RowNames) else []
    pairs = zip(texts, ticks, strict=True)
    found.tick_labels = [Words(text=text, look=words_of(tick.label1).look) for text, tick in pairs]
    return found


def key_of(legend: Any, axes: Any) -> Key:
    """Return the key of a panel, or without `axes` of a figure."""
    entries = []
    for text, area in zip(legend.get_texts(), legend.findobj(DrawingArea), strict=True):
        parts = area.get_children()
        if len(parts) > 1 and any(isinstance(each, LineCollection) for each in parts):
            # Of an error bar, the key keeps the line and the symbol.
            parts = [
                each for each in parts if hasattr(each, "get_marker") and each.get_marker() not in ("_", "|")
            ]
        entries.append(Entry(text=text.get_text(), swatches=[mark_of(each, None) for each in parts]))
    look = {"columns": legend._ncols, "frameon": legend.get_frame_on(), "handlelength": legend.handlelength}
    look |= {"labels": words_of(legend.get_texts()[0]).look} if entries else {}
    if axes is not None:
        look["loc"] = plain(legend._loc)
        if legend._bbox_to_anchor is not None:
            look["anchor"] = plain(legend.get_bbox_to_anchor().transformed(axes.transAxes.inverted()).bounds)
    return Key(title=legend.get_title().get_text(), entries=entries, look=look)
