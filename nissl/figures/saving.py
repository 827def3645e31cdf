"""Saving a figure with its legend."""

from pathlib import Path

from matplotlib.figure import Figure

from nissl import output
from nissl.figures.axes import finish
from nissl.figures.captions import legend_of
from nissl.findings import Reported


def save_figure(figure: Figure, name: str) -> Path:
    """Save a figure as PNG for the answer, and as SVG and PDF for a paper.

    `figure` is matplotlib's, and `name` has no ending. Returns the PNG's path.

    >>> path = nissl.save_figure(nissl.figures.panels()[0], "rates")
    Saved rates.png
    """
    path = output.path_for(name, ".png")
    finish(figure)
    figure.savefig(path, dpi=200)
    # Laying out takes longer than drawing, and all three should look alike.
    engine = figure.get_layout_engine()
    figure.set_layout_engine(None)
    figure.savefig(path.with_suffix(".svg"), metadata={"Date": None})
    figure.savefig(path.with_suffix(".pdf"), metadata={"CreationDate": None})
    figure.set_layout_engine(engine)
    output.report(Reported(figures=[path.name], legends={path.name: legend_of(figure)}), f"Saved {path.name}")
    return path
