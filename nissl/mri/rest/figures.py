"""Connectivity matrices, with a pair's series or the strongest edges beside them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.designs.reporting.drawing import plot_result
from nissl.designs.result import Result
from nissl.figures import caption
from nissl.figures.style import clipped, colour, legend_below, panels
from nissl.mri.rest.network import Edge

_MOST_NAMED, _MOST_EDGES = 32, 12


def plain_figure(matrix: pd.DataFrame, tests: pd.DataFrame, pair: pd.DataFrame | None, tr: float) -> Figure:
    """Return the mean matrix, beside the series of a `pair` in one run or else the first of the tested edges."""
    figure, (square, side) = panels(2, height=4.4, width=9.6)
    _plot_matrix(figure, square, matrix, "Correlation (r)", 1)
    caption(figure, "Resting connectivity.")
    caption(square, "Each square is the correlation of two regions, averaged as Fisher's z.")
    if pair is not None:
        for at, (name, values) in enumerate(pair.items()):
            side.plot(
                np.arange(len(pair)) * (tr or 1), values / values.std(), color=colour(at), label=name, lw=1
            )
        side.set(xlabel="Time (s)" if tr else "Volume", ylabel="BOLD (z)")
        legend_below(figure, side)
        caption(side, "Lines are the two regions' series, as they were correlated.")
        return figure
    shown = tests.head(_MOST_EDGES)
    rows = np.arange(len(shown))
    side.errorbar(
        shown["r"],
        rows,
        xerr=[shown["r"] - shown["low"], shown["high"] - shown["r"]],
        fmt="o",
        color=colour(0),
    )
    side.axvline(0, color="0.6", linestyle=":")
    side.set_yticks(rows, [clipped(each, 28) for each in shown["edge"]], fontsize=8)
    side.set(xlabel="Correlation (r)", ylim=(len(shown) - 0.5, -0.5))
    caption(side, "Dots are the strongest of the edges that were asked for, with 95% intervals.")
    return figure


def effect_figure(matrix: pd.DataFrame, label: str, holding: Sequence[Edge], best: Result | None) -> Figure:
    """Return a matrix with the edges that hold marked, beside the values of the `best` outcome."""
    figure, axes = panels(2, height=4.4, width=9.6) if best else panels(height=4.4, width=5.6)
    _plot_matrix(figure, axes[0], matrix, label, float(np.nanmax(np.abs(matrix))))
    places = [sorted(map(matrix.index.get_loc, edge)) for edge in holding]
    axes[0].scatter(
        [each[0] for each in places], [each[1] for each in places], s=14, color="black", marker="x", lw=1
    )
    caption(figure, "Resting connectivity.")
    caption(axes[0], "Each square is a pair of regions. Crosses mark the edges that were tested and hold.")
    if best and plot_result(axes[1], best).get_legend_handles_labels()[0]:
        legend_below(figure, axes[1])
    return figure


def _plot_matrix(figure: Figure, axes: Axes, matrix: pd.DataFrame, label: str, reach: float) -> None:
    image = axes.imshow(matrix, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    figure.colorbar(image, ax=axes, label=label, shrink=0.7)
    if len(matrix) > _MOST_NAMED:
        axes.set(xlabel="Region", ylabel="Region")
        return
    # An atlas's name, as in 7Networks_LH_Vis_1, would leave no room for what tells the regions apart.
    shared = matrix.index[0].partition("_")[0] + "_"
    shared = shared if all(each.startswith(shared) for each in matrix.index) else ""
    names = [clipped(each.removeprefix(shared), 22) for each in matrix.index]
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
