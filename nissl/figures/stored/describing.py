"""A stored figure in words: its legend, and the outline of what can be changed in it."""

from itertools import groupby, zip_longest

import numpy as np

from nissl.figures.captions import worded
from nissl.figures.grouped import described, kinds_of
from nissl.figures.stored import colours
from nissl.figures.stored.layout import MM_PER_INCH, Layout
from nissl.figures.stored.model import Drawing, Panel
from nissl.figures.stored.plots import columns_of
from nissl.figures.stored.restyling import groups_in
from nissl.figures.style import FONT_SIZE
from nissl.styles import Outline, PanelOutline


def legend(layout: Layout) -> str:
    """Return the legend of the figure as it is drawn. Of several figures set as one, each has its subject."""
    is_lettered, parts = any(each.shows_letter for block in layout.blocks for each in block.panels), []
    for block in layout.blocks:
        panels = []
        for letter, own in groupby(block.panels, lambda panel: panel.letter):
            together = list(own)
            plots = [described(panel.plot) for panel in together if panel.plot]
            sentences = [each for alike in zip_longest(*plots) for each in alike if each]
            sentences += [
                each for panel in together for inner in panel.with_insets() for each in inner.captions
            ]
            sentences += [each for panel in together for each in cut_off(panel)]
            subject = block.captions if len(layout.blocks) > 1 else []
            panels.append((letter if is_lettered else "", [*subject, *sentences]))
        parts.append(worded(block.captions if len(layout.blocks) == 1 else [], panels))
    return " ".join(filter(None, parts))


def cut_off(panel: Panel) -> list[str]:
    """Return a sentence for each axis whose chosen limits or log scale hide something that was drawn."""
    found = []
    for name in "xy":
        axis = panel.axis(name)
        if axis.wanted == (None, None) and not axis.is_log:
            continue
        marks = [mark for mark in panel.marks if mark.kind not in ("text", "image", "mesh", "patch")]
        values = np.concatenate([[], *(mark.along(name) for mark in marks if mark.kind != "bar")])
        (low, high), (first, last) = axis.shown, sorted(axis.limits)
        is_hidden = ((values < low) | (values > high)) & (values >= first) & (values <= last)
        if is_hidden.any() or (axis.is_log and panel.plot and (values <= 0).any()):
            found.append(f"Some of what is plotted lies beyond the limits of the {name} axis.")
        if low > 0 and any(mark.kind == "bar" and mark.look["grows"] == name for mark in marks):
            found.append("The bars do not start at zero.")
    return found


def why_not(obstacle: str) -> str:
    return f"This figure cannot be drawn again faithfully, because it has {obstacle}." if obstacle else ""


def outline(drawing: Drawing, layout: Layout) -> Outline:
    firsts = [next(own) for _, own in groupby(drawing.panels, lambda panel: panel.letter)]
    return Outline(
        panels=list(map(_outline, firsts)),
        groups=groups_in(drawing),
        font_size=round(FONT_SIZE * layout.zoom, 1),
        width_mm=round(layout.width * MM_PER_INCH, 1),
        height_mm=round(layout.height * MM_PER_INCH, 1),
        obstacle=why_not(drawing.obstacle),
    )


def _outline(panel: Panel) -> PanelOutline:
    plot = panel.plot
    factors = columns_of(plot)[: len(columns_of(plot)) - len(plot.others)] if plot else []
    return PanelOutline(
        letter=panel.letter,
        title=" ".join(panel.title.text.split()),
        x_label=" ".join(panel.x.label.text.split()),
        y_label=" ".join(panel.y.label.text.split()),
        groups=list(
            dict.fromkeys([*(name for each in factors for name in each.levels), *colours.groups_of(panel)])
        ),
        columns=[each.name for each in columns_of(plot)] if plot else [],
        kinds=kinds_of(plot) if plot else [],
    )
