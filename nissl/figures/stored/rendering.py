"""Draws a stored figure."""

import textwrap
from contextlib import AbstractContextManager
from itertools import combinations
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.ticker import AutoMinorLocator, FixedLocator, MaxNLocator, NullLocator

from nissl.figures.axes import log_ticks
from nissl.figures.stored import model
from nissl.figures.stored.layout import Layout
from nissl.figures.stored.marks import add_mark, artist_of, colouring, properties, text_properties
from nissl.figures.stored.model import Axis, Block, Drawing, Key, Panel, Words
from nissl.figures.style import FONT_SIZE, STYLE, key_columns, letter

FALLBACK_FONT = "DejaVu Sans"
_KEY_PLACES = {1: ["center"], 2: ["left", "right"], 3: ["left", "center", "right"]}
_FRAME = ("aspect", "adjustable", "box_aspect", "anchor", "frame_on", "axisbelow", "facecolor", "visible")


def styled(drawing: Drawing, zoom: float) -> AbstractContextManager[None]:
    """Return the settings under which the figure must be both drawn and saved."""
    shrink = min(zoom, 1)
    own: dict[Any, Any] = {
        "font.family": [drawing.font or FALLBACK_FONT, FALLBACK_FONT],
        "text.usetex": False,
    }
    own |= dict.fromkeys(("font.size", "axes.titlesize"), FONT_SIZE * zoom)
    for name, size in {"major.size": 3.5, "major.width": 0.8, "major.pad": 3.5, "minor.size": 2}.items():
        own |= dict.fromkeys((f"xtick.{name}", f"ytick.{name}"), size * shrink)
    own |= {"axes.linewidth": 0.8 * shrink, "axes.labelpad": 4 * shrink, "axes.titlepad": 6 * shrink}
    return mpl.rc_context(STYLE | own)


def render(drawing: Drawing, layout: Layout) -> Figure:
    """Return the figure. Call this inside `styled`."""
    figure = Figure(figsize=(layout.width, layout.height), layout="constrained")
    title = Words(text=drawing.title, look={"fontsize": 1.15 * FONT_SIZE})
    if len(layout.blocks) == 1:
        block = layout.blocks[0]
        if title.text:
            title.text = f"{title.text}\n{block.title.text}".strip()
            block = block.model_copy(update={"title": title})
        _draw_block(figure, block, layout.zoom)
        return figure
    if title.text:
        figure.suptitle(_fitted(title, layout.width, layout.zoom), **text_properties(title.look, layout.zoom))
    heights = [max(block.height for block in row) for row in layout.rows]
    widest = max(sum(block.width for block in row) for row in layout.rows)
    strips: Any = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)
    for strip, row in zip(strips.flat, layout.rows, strict=True):
        widths = [block.width for block in row]
        widths += [widest - sum(widths)] if sum(widths) < 0.7 * widest else []
        places = strip.subfigures(1, len(widths), squeeze=False, width_ratios=widths).flat
        for place, block in zip(places, row, strict=False):
            _draw_block(place, block, layout.zoom)
    return figure


def _draw_block(figure: Any, block: Block, zoom: float) -> None:
    width, height = figure.bbox.size / figure.dpi
    cells = np.round([panel.cell for panel in block.panels], 6).reshape(-1, 4)
    (columns, across), (rows, down) = _tracks(cells[:, :2]), _tracks(cells[:, 2:])
    grid = figure.add_gridspec(len(rows), len(columns), width_ratios=columns, height_ratios=rows)
    drawn = []
    for panel, x, y in zip(block.panels, across, down, strict=True):
        drawn.append(axes := figure.add_subplot(grid[y, x], polar="polar" in panel.look))
        room = width * sum(columns[x]) / sum(columns), height * sum(rows[y]) / sum(rows)
        _draw_panel(axes, panel, room, zoom)
    for at, bar in enumerate(block.bars):
        if owners := [axes for axes, panel in zip(drawn, block.panels, strict=True) if at in panel.bars]:
            own = properties(bar.look, model.BAR, zoom) | {"boundaries": bar.look.get("levels")}
            cax = owners[0].inset_axes(bar.look["inset"]) if "inset" in bar.look else None
            added = figure.colorbar(ScalarMappable(**colouring(bar.scale)), cax, owners, **own)
            _draw_axis(added.long_axis, bar.axis, height, zoom)
    keys = [key for key in block.keys if key.entries]
    if len(keys) > len(_KEY_PLACES):
        keys = [Key(entries=[entry for key in keys for entry in key.entries], look=keys[0].look)]
    for key, place in zip(keys, _KEY_PLACES.get(len(keys), []), strict=True):
        fitting = key_columns([each.text for each in key.entries], width / zoom / len(keys))
        _draw_key(figure, key, zoom, loc=f"outside lower {place}", ncols=min(key.look["columns"], fitting))
    headings = [
        (figure.suptitle, block.title),
        (figure.supxlabel, block.x_label),
        (figure.supylabel, block.y_label),
    ]
    for add, words in headings:
        if words.text:
            add(_fitted(words, max(width, height), zoom), **text_properties(words.look, zoom))
    for mark in block.marks:
        add_mark(figure, mark, zoom)


def _tracks(spans: Any) -> tuple[list[float], list[slice]]:
    """Return the sizes of the columns (or rows) that these spans use, and which of them each span covers."""
    edges = np.unique(spans)
    starts, sizes = edges[:-1], np.diff(edges)
    is_used = ((spans[:, :1] <= starts) & (starts < spans[:, 1:])).any(axis=0)
    return sizes[is_used].tolist(), [
        slice(*np.searchsorted(starts[is_used], each).tolist()) for each in spans
    ]


def _fitted(words: Words, inches: float, zoom: float) -> str:
    """Return the text with its overlong lines broken."""
    letters = max(12, int(inches * 72 / (0.54 * words.look.get("fontsize", FONT_SIZE) * zoom)))
    if words.look.get("parse_math") and "$" in words.text:
        return words.text
    return "\n".join(textwrap.fill(line, letters) for line in words.text.split("\n"))


def _draw_panel(axes: Any, panel: Panel, room: tuple[float, float], zoom: float) -> None:
    look = panel.look
    for mark in panel.marks:
        add_mark(axes, mark, zoom)
    if "polar" in look:
        axes.set(**properties(look["polar"], ("theta_offset", "theta_direction", "rlabel_position"), zoom))
        if look["polar"]["rorigin"] != panel.y.limits[0]:
            axes.set_rorigin(look["polar"]["rorigin"])
    width = room[0] - 0.35 * zoom
    for name, axis, inches in (("x", panel.x, width), ("y", panel.y, room[1])):
        if name != look.get("follows"):
            if axis.is_log:
                axes.set(**{f"{name}scale": "log"})
            axes.set(**{f"{name}lim": axis.shown[::-1] if axis.limits[0] > axis.limits[1] else axis.shown})
            _draw_axis(getattr(axes, f"{name}axis"), axis, inches, zoom)
    axes.set(**properties(look, _FRAME, zoom))
    if look["adjustable"] == "datalim" and look["aspect"] != "auto":
        _keep_in_view(axes, panel)
    axes.axison = bool(look["has_axes"])
    for name, spine in axes.spines.items():
        spine.set_visible(name in look["spines"])
        if (position := look["spines"].get(name)) and position != ["outward", 0]:
            spine.set_position(position if isinstance(position, str) else tuple(position))
    axes.set_title(_fitted(panel.title, width, zoom), **text_properties(panel.title.look, zoom))
    for words in panel.side_titles:
        side = "right" if words.look["horizontalalignment"] == "right" else "left"
        # A letter needs the left, so what stood there moves over.
        place = {"loc": "center", "x": 0} if side == "left" and panel.shows_letter else {"loc": side}
        axes.set_title(words.text, **place, **text_properties(words.look, zoom))
    if panel.shows_letter:
        letter(axes, panel.letter)
    for key in panel.keys:
        loc = key.look["loc"] if isinstance(key.look["loc"], int) else tuple(key.look["loc"])
        if axes.get_legend():
            axes.add_artist(axes.get_legend())
        _draw_key(axes, key, zoom, loc=loc, ncols=key.look["columns"], bbox_to_anchor=key.look.get("anchor"))
    for inset in panel.insets:
        if follows := inset.look.get("follows"):
            inner = axes.twinx() if follows == "x" else axes.twiny()
        else:
            inner = axes.inset_axes(inset.cell, polar="polar" in inset.look)
        _draw_panel(inner, inset, room, zoom)


def _keep_in_view(axes: Any, panel: Panel) -> None:
    """Let a panel whose aspect is kept by moving its limits widen them, and never cut into them."""
    if panel.x.wanted == panel.y.wanted == (None, None):
        shown = np.transpose([panel.x.shown, panel.y.shown])
        axes.dataLim.set_points(np.array(panel.look.get("data_limits", shown), float))
        axes.set_autoscale_on(True)
        axes.margins(*panel.look.get("margins", (0, 0)))
    else:
        axes.set_adjustable("box")


def _draw_axis(drawn: Any, axis: Axis, inches: float, zoom: float) -> None:
    look = axis.look
    drawn.set_visible(look["visible"])
    drawn.set_label_position(look["side"])
    drawn.set_label_text(_fitted(axis.label, inches, zoom), **text_properties(axis.label.look, zoom))
    labels = text_properties(look["labels"], zoom)
    drawn.set_tick_params(
        labelsize=labels["fontsize"], labelcolor=labels["color"], **properties(look, model.TICKS, zoom)
    )
    if axis.is_log:
        log_ticks(drawn)
    elif look["has_minor"]:
        drawn.set_minor_locator(AutoMinorLocator())
    if not look["has_minor"]:
        drawn.set_minor_locator(NullLocator())
    if axis.ticks is not None:
        drawn.set_major_locator(FixedLocator(axis.ticks))
        drawn.set_ticklabels([each.text for each in axis.tick_labels])
        for tick, words in zip(drawn.get_major_ticks(len(axis.ticks)), axis.tick_labels, strict=True):
            own = text_properties(words.look, zoom)
            is_polar = drawn.axes.name == "polar"
            tick.label1.set(**{name: own[name] for name in ("fontsize", "color")} if is_polar else own)
    else:
        drawn.set_tick_params(labelrotation=labels["rotation"])
        if "locator" in look and not axis.is_log:
            bins, steps, is_whole, fewest = look["locator"]
            drawn.set_major_locator(MaxNLocator(bins, steps=steps, integer=is_whole, min_n_ticks=fewest))
    grid = properties(look.get("grid", {}), ("color", "linewidth", "linestyle"), zoom)
    drawn.grid(bool(grid), **grid)


def _draw_key(parent: Any, key: Key, zoom: float, **place: Any) -> None:
    labels = text_properties(key.look.get("labels", {}), zoom)
    legend = parent.legend(
        [tuple(artist_of(each, zoom) for each in entry.swatches) for entry in key.entries],
        [entry.text for entry in key.entries],
        title=key.title or None,
        fontsize=labels.get("fontsize"),
        title_fontsize=labels.get("fontsize"),
        **properties(key.look, ("frameon", "handlelength"), zoom),
        **place,
    )
    for text in legend.get_texts():
        text.set_parse_math(labels.get("parse_math", False))


def is_crowded(figure: Figure) -> bool:
    """Return whether titles, labels or ticks of a figure that has been drawn cover each other or leave it."""
    # Labels keep their places in the pixels of the last file that was saved, which are not the figure's own.
    engine = figure.get_layout_engine()
    figure.set_layout_engine(None)
    figure.draw_without_rendering()
    figure.set_layout_engine(engine)
    texts = [text for legend in figure.legends for text in legend.get_texts()]
    for axes in figure.axes:
        texts.append(axes.title)
        for axis in (axes.xaxis, axes.yaxis) if axes.axison and axes.name == "rectilinear" else ():
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_ticklocs(), axis.get_ticklabels(), strict=False)
            texts += [
                axis.label,
                *(text for at, text in ticks if low <= at <= high and not text.get_rotation()),
            ]
    boxes = [text.get_window_extent().padded(-2) for text in texts if text.get_text()]
    is_outside = any(figure.bbox.count_contains(box.corners()) < 4 for box in boxes)
    return is_outside or any(first.overlaps(second) for first, second in combinations(boxes, 2))
