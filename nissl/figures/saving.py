"""Saving a figure with its legend, and with the data from which it can be drawn again."""

import os
import warnings
from pathlib import Path

from matplotlib.figure import Figure

from nissl import output, styles
from nissl.figures.axes import finish
from nissl.figures.captions import legend_of
from nissl.figures.stored import describing, files
from nissl.figures.stored.capturing import SURPRISES, UNUSUAL, capture
from nissl.figures.stored.layout import layout_of
from nissl.figures.stored.model import Drawing
from nissl.figures.stored.rendering import is_crowded, render, styled
from nissl.figures.stored.restyling import restyle
from nissl.findings import Reported
from nissl.styles import Style

FORMATS = (".png", ".svg", ".pdf")


def save_figure(figure: Figure, name: str) -> Path:
    """Save a figure as PNG for the answer, and as SVG and PDF for a paper, in the lab's style if it has one.

    `figure` is matplotlib's, and `name` has no ending. Returns the PNG's path. What the figure shows is stored
    beside it, so that it can be restyled without the recordings.

    >>> path = nissl.save_figure(nissl.figures.panels()[0], "rates")
    Saved rates.png
    """
    return _save(figure, name, for_print=True)


def save_draft(figure: Figure, name: str) -> Path:
    """Save a figure as `save_figure` does, but leave SVG and PDF, which take most of the time, to a redrawing."""
    return _save(figure, name, for_print=False)


def _save(figure: Figure, name: str, for_print: bool) -> Path:
    path = output.path_for(name, ".png")
    finish(figure)
    if _saved_in_lab_style(figure, path):
        return path
    _save_pictures(figure, path, for_print)
    drawing = Drawing(blocks=[capture(figure)])
    files.write(drawing, layout_of(drawing), path)
    _report(path, legend_of(figure))
    return path


def _saved_in_lab_style(figure: Figure, path: Path) -> bool:
    """Save the figure in the lab's style if any of that fits it, and return whether it did."""
    style = Style.model_validate_json(os.environ.get(styles.VARIABLE) or "{}").lasting()
    if style == Style() or not figure.axes:
        return False
    drawing = Drawing(blocks=[capture(figure)])
    if not (obstacle := drawing.obstacle):
        try:
            applied, _ = restyle(drawing, style)
            if style.font and not applied.font:
                output.note(f"The lab's font, {style.font}, is not installed where the figures are drawn.")
            if applied != Style():
                save_drawing(drawing, path)
            return applied != Style()
        except SURPRISES:
            obstacle = UNUSUAL
    output.note(f"A figure is not in the lab's style, because it has {obstacle}.")
    return False


def save_drawing(drawing: Drawing, path: Path) -> tuple[str, list[str]]:
    """Draw and save a stored figure. Return its legend, and sentences on what is wrong with how it looks."""
    layout = layout_of(drawing)
    with styled(drawing, layout.zoom), warnings.catch_warnings(record=True, action="always") as warned:
        figure = render(drawing, layout)
        _save_pictures(figure, path)
        is_tight = is_crowded(figure) or any("collapsed" in str(each.message) for each in warned)
    notes = []
    if is_tight:
        notes.append(
            "Some labels overlap or are cut at this size. A wider figure or a smaller font would help."
        )
    if any("missing from font" in str(each.message) for each in warned):
        notes.append("The font lacks some of the characters, which show as boxes.")
    files.write(drawing, layout, path)
    _report(path, legend := describing.legend(layout))
    return legend, notes


def _save_pictures(figure: Figure, path: Path, for_print: bool = True) -> None:
    figure.savefig(path, dpi=200 if max(figure.get_size_inches()) > 4.5 else 300)
    if not for_print:
        return
    # Laying out takes longer than drawing, and all three should look alike.
    engine = figure.get_layout_engine()
    figure.set_layout_engine(None)
    figure.savefig(path.with_suffix(".svg"), dpi=300, metadata={"Date": None})
    figure.savefig(path.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
    figure.set_layout_engine(engine)


def _report(path: Path, legend: str) -> None:
    output.report(Reported(figures=[path.name], legends={path.name: legend}), f"Saved {path.name}")
