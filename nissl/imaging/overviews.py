"""A first look at traces: drawn by name, or as principal components."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import fft, linalg

from nissl import output
from nissl.arrays import Floats
from nissl.figures import caption, colour, legend_below, panels, scale_bar, source_data
from nissl.figures.style import clipped
from nissl.imaging.shifts import BATCH, standardised
from nissl.traces.activity import Activity

_MOST_SHARES, _MOST_POINTS = 20, 5000


@dataclass(frozen=True)
class Components:
    """Each component's share of the variance, and what it would be if every trace ran `alone`."""

    shares: Floats
    alone: Floats
    weights: Floats
    scores: Floats


def principal_components(values: Floats, count: int, z_scored: bool = False) -> Components:
    """Return the components of samples by traces, with weights and scores for the first `count`."""
    centred = standardised(values) if z_scored else values - values.mean(axis=0)
    is_wide = centred.shape[1] > len(centred)

    def products(matrix: Floats) -> Floats:
        return np.asarray(matrix @ matrix.T if is_wide else matrix.T @ matrix)

    recorded = products(centred)
    last = len(recorded) - 1
    vectors = linalg.eigh(recorded, subset_by_index=(last - count + 1, last))[1][:, ::-1]
    weights = centred.T @ vectors if is_wide else vectors
    weights = weights / np.linalg.norm(weights, axis=0)
    weights *= np.sign(weights[np.abs(weights).argmax(axis=0), range(count)])
    scores, random = centred @ weights, np.random.default_rng(0)
    for at in range(0, centred.shape[1], BATCH):
        own = centred.T[at : at + BATCH]
        own[:] = fft.dct(own, norm="ortho") * (2 * random.integers(2, size=own.shape, dtype=np.int8) - 1)
    variances = (linalg.eigvalsh(each).astype(float) for each in (recorded, products(centred)))
    shares, alone = (np.maximum(each[::-1], 0) / each.sum() for each in variances)
    output.method(
        "measure",
        f"Principal components were those of the {'z-scored' if z_scored else 'centred'} traces, with frames as "
        "observations. For comparison they were found again after flipping the signs of each trace's cosine "
        "coefficients at random, which keeps its autocorrelation.",
        software=["scipy"],
    )
    return Components(shares, alone, weights, scores)


def components_figure(activity: Activity, found: Components) -> Figure:
    figure, (scree, courses, path) = panels(3, width=11)
    ranks, time = np.arange(min(len(found.shares), _MOST_SHARES)), f"Time ({activity.time_unit})"
    scree.plot(ranks + 1, 100 * found.shares[ranks], "o-", color=colour(0), markersize=4, label="Recorded")
    scree.plot(ranks + 1, 100 * found.alone[ranks], "--", color="0.5", label="Independent traces")
    scree.set(xlabel="Component", ylabel="Variance (%)", ylim=(0, None))
    step = -(-len(activity.times) // _MOST_POINTS)
    times, scores = activity.times[::step], found.scores[::step, :3]
    rests = -np.ptp(scores, axis=0).max() * np.arange(3)
    courses.plot(times, scores + rests, color="0.25", linewidth=0.6)
    courses.set_yticks(rests, ["PC1", "PC2", "PC3"])
    courses.set(xlabel=time, ylabel="Score")
    courses.margins(x=0)
    path.plot(scores[:, 0], scores[:, 1], color="0.8", linewidth=0.4, zorder=0)
    figure.colorbar(path.scatter(scores[:, 0], scores[:, 1], 4, times, linewidths=0), label=time)
    path.set(xlabel=f"PC1 ({found.shares[0]:.1%})", ylabel=f"PC2 ({found.shares[1]:.1%})")
    caption(figure, "Principal components of one recording.")
    caption(
        scree,
        "Each component's share of the variance, and that of independent traces with the same autocorrelation.",
    )
    caption(courses, "The first three components over time, on one scale.")
    caption(path, "Each dot is a frame, coloured by its time.")
    legend_below(figure, scree)
    return figure


def traces_figure(frame: pd.DataFrame, behaviours: list[str], unit: str, time_unit: str) -> Figure:
    """Return the columns one above the other. Behaviours are scaled to the height of the traces."""
    figure, (axes,) = panels(height=min(2 + 0.45 * frame.shape[1], 10), width=8)
    lines, cells = frame - frame.median(), frame.columns.difference(behaviours)
    heights = (lines.max() - lines.min()).replace(0, 1)
    if len(cells):
        lines[behaviours] *= heights[cells].median() / heights[behaviours]
    gaps = lines.max().to_numpy()[1:] - lines.min().to_numpy()[:-1] + np.ptp(lines.to_numpy()) / 10
    rests = -np.r_[0, np.cumsum(gaps)]
    for (name, line), rest in zip(lines.items(), rests, strict=True):
        axes.plot(frame.index, line + rest, color=colour(1) if name in behaviours else "0.2", linewidth=0.7)
    axes.set_yticks(rests, [clipped(name, 16) for name in frame])
    axes.set(xlabel=f"Time ({time_unit})", ylabel="Trace")
    axes.margins(x=0)
    if len(cells):
        scale_bar(axes, y=(None, unit))
    source_data(axes, frame.reset_index())
    scaled = " Behaviours are scaled to fit." if behaviours else ""
    caption(figure, "Traces of one recording.")
    caption(axes, f"Traces are on one scale, each with its median at its name.{scaled}")
    return figure
