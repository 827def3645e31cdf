"""Rate maps, autocorrelograms, tuning curves, and decoded paths."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.figures import caption, colour, panels, wrapped
from nissl.figures.style import clipped, letter
from nissl.phrases import counted, number
from nissl.spatial import grids
from nissl.spatial.decoding import Decoded
from nissl.spatial.maps import SMOOTHING_BINS
from nissl.spatial.tuning import DIRECTION, GRID, Kind, Tuning
from nissl.study.variables import Variable

_COLUMNS, _SHOWN_S = 4, 120


def tuning_figure(tunings: dict[str, Tuning], cells: pd.DataFrame, kind: Kind, score: Variable) -> Figure:
    """Draw the cells that beat their shifts most clearly, beside all cells' scores."""
    ranked = cells.sort_values(["share", "p", f"{kind.score}_above_chance"], ascending=[False, True, False])
    best = ranked[: _COLUMNS if kind is GRID else 2 * _COLUMNS]
    columns = min(len(best), _COLUMNS)
    is_one_row = len(best) <= _COLUMNS and kind is not GRID
    figure, (spare,) = panels(height=4.6, width=7 + columns)
    spare.remove()
    layout = figure.add_gridspec(2, columns + 1, width_ratios=[1] * columns + [min(1.5, 0.6 * columns)])
    drawn = []
    for at, (_, cell) in enumerate(best.iterrows()):
        own = tunings[cell["recording"]]
        sums = own.sums[:, (own.cells["cell"] == cell["cell"]).to_numpy()]
        axes = figure.add_subplot(
            layout[:, at] if is_one_row else layout[divmod(at, _COLUMNS)],
            projection="polar" if kind is DIRECTION else None,
        )
        _plot_map(axes, own, own.bins.rates(sums, SMOOTHING_BINS)[:, 0], is_first=not at)
        peak = f", {number(cell['peak_rate'])} Hz" if own.is_spikes else ""
        value = number(cell[kind.score]) if pd.notna(cell[kind.score]) else "no score"
        axes.set_title(f"Cell {clipped(cell['cell'], 12)}\n{value}{peak}", fontsize=9)
        drawn.append(axes)
        if kind is GRID:
            below = figure.add_subplot(layout[1, at])
            picture = grids.autocorrelograms(own.bins, sums)[0]
            below.imshow(picture.T, origin="lower", cmap="RdBu_r", vmin=-1, vmax=1)
            below.set_axis_off()
    what = "tuning curve" if kind is DIRECTION else "rate map"
    peaks = " and its peak rate" if next(iter(tunings.values())).is_spikes else ""
    caption(
        drawn[0],
        f"The smoothed {what}s of the {counted(len(best), 'cell')} with the clearest tuning, each from zero to its own "
        f"peak. Above each is its {score.shown}{peaks}."
        + (" Below each is its autocorrelogram, from −1 to 1." if kind is GRID else ""),
    )
    spread, stable = figure.add_subplot(layout[0, -1]), figure.add_subplot(layout[1, -1])
    label = wrapped(score.shown.capitalize() + (f" ({score.unit})" if score.unit else ""), 34)
    null = np.concatenate([each.scores[1:200].ravel() for each in tunings.values()])
    null, scores = null[null > grids.NO_SCORE], cells[kind.score].dropna()
    edges = np.histogram_bin_edges(np.r_[scores, np.percentile(null, [0.5, 99.5])], 16)
    spread.hist(scores, list(edges), color=colour(0), label="Cells")
    weights = np.full(len(null), len(scores) / len(null))
    spread.stairs(np.histogram(null, edges, weights=weights)[0], edges, color="black", label="Shifted")
    spread.set(xlabel=label, ylabel="Cells")
    spread.legend(frameon=False, fontsize=8)
    for is_tuned, own in cells.groupby("share"):
        face = colour(0) if is_tuned else "none"
        stable.scatter(
            own[kind.score],
            own["stability"],
            16,
            facecolors=face,
            edgecolors=colour(0) if is_tuned else "0.5",
        )
    stable.set(xlabel=label, ylabel="Stability (r)", ylim=(-1.05, 1.05))
    for axes, text in zip((drawn[0], spread, stable), "abc", strict=True):
        letter(axes, text)
    caption(figure, f"Tuning of {counted(len(cells), 'cell')}.")
    caption(spread, "Bars count the cells, and the line the same cells with their activity shifted in time.")
    caption(
        stable,
        f"Each dot is a cell, filled if it is a {kind.noun}. Stability is between the session's halves.",
    )
    return figure


def _plot_map(axes: Axes, tuning: Tuning, rates: np.ndarray, is_first: bool) -> None:
    bins, along = tuning.bins, tuning.bins.centres[:, 0]
    if bins.is_angle:
        axes.plot(np.r_[along, along[0]], np.r_[rates, rates[0]], color=colour(0))
        axes.set(xticks=np.radians([0, 90, 180, 270]), yticks=[], ylim=(0, None))
        axes.set_xticklabels(["0°", "", "180°", "270°"] if is_first else [], fontsize=8)
    elif len(bins.shape) == 1:
        axes.plot(along, rates, color=colour(0))
        axes.set(xlabel=f"Position ({tuning.unit})", ylim=(0, None))
        axes.set_ylabel(("Rate (Hz)" if tuning.is_spikes else "Activity") if is_first else "")
    else:
        axes.pcolormesh(
            *bins.edges, np.ma.masked_invalid(rates.reshape(bins.shape).T), cmap="viridis", vmin=0
        )
        axes.set_aspect("equal")
        if is_first:
            axes.set(xlabel=f"x ({tuning.unit})", ylabel=f"y ({tuning.unit})")
        else:
            axes.set(xticks=[], yticks=[])


def decoding_figure(name: str, found: Decoded, what: str) -> Figure:
    figure, (course, confusion, null) = panels(3, width=11)
    axis = int(np.argmax(found.true.std(axis=0)))
    true, decoded = found.true[:, axis], found.decoded[:, axis]
    label = f"{'xy'[axis] if found.true.shape[1] > 1 else what} ({found.unit})"
    middle = found.times[len(true) // 2]
    shown = abs(found.times - middle) < _SHOWN_S / 2
    course.plot(found.times[shown], true[shown], ".", color="0.3", markersize=4, label="True")
    course.plot(
        found.times[shown], decoded[shown], "o", color=colour(1), mfc="none", markersize=4, label="Decoded"
    )
    course.set(xlabel="Time (s)", ylabel=label.capitalize() if len(label.split()[0]) > 1 else label)
    course.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, fontsize=9)
    low, high = np.percentile(np.r_[true, decoded], [0.5, 99.5])
    edges = np.linspace(low, high, 13)
    counts = np.histogram2d(true, decoded, [edges, edges])[0]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure.colorbar(
        confusion.pcolormesh(edges, edges, shares.T, cmap="viridis"), ax=confusion, label="Share of windows"
    )
    confusion.set(xlabel=f"True {label}", ylabel=f"Decoded {label}")
    null.hist(found.medians[1:], 15, color="0.7")
    null.axvline(found.medians[0], color=colour(1))
    null.set(xlabel=f"Median error ({found.unit})", ylabel="Shifts", xlim=(0, None))
    caption(figure, f"Decoding of {what} from {counted(found.cells, 'cell')} in {name}.")
    caption(
        course,
        "Dots are the true values and rings the decoded ones, in held-out windows from the middle of the session.",
    )
    caption(
        confusion, "Shade is the share of the windows of each true value that were decoded as each value."
    )
    caption(null, "The line is the median error, and the bars are those with the activity shifted in time.")
    return figure
