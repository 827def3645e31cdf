"""The figure of a tracked video: path, occupancy and time course."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.data.acquired.tracking import runs
from nissl.figures import caption, colour, legend_below, panels, plot_dots, wrapped
from nissl.figures.style import clipped
from nissl.pose import measures
from nissl.pose.cleaning import Animal
from nissl.pose.parameters import PoseParameters
from nissl.study.variables import Variable

_MOST_POINTS, _BINS = 6000, 20


def pose_figure(
    name: str,
    animals: dict[str, Animal],
    rows: pd.DataFrame,
    outcomes: Sequence[Variable],
    asked: PoseParameters,
) -> Figure:
    """Draw one video, and the first measure of all if there are several."""
    is_many = rows["recording"].nunique() > 1
    figure, axes = panels(2, 2, height=3, width=8) if is_many else panels(3, width=11)
    (path, heat, course), every, names = axes[:3], list(animals.values()), [each.name for each in outcomes]
    first, arena = every[0], measures.arena_of(every)
    some = slice(None, None, -(-len(first.points) // _MOST_POINTS))
    times = (np.arange(len(first.points)) + asked.start * first.pace) / (first.rate or 1)
    per, is_social = "s" if first.rate else "frame", bool({"separation", "near"} & set(names[:1]))
    for at, (track, animal) in enumerate(animals.items()):
        path.plot(*animal.position[some].T, color=colour(at), lw=0.6, label=track if every[1:] else None)
        if not is_social:
            speed = animal.steps(asked.smoothing) * (animal.rate or 1)
            course.plot(times[1:][some], speed[some], color=colour(at), lw=0.6)
    figure.suptitle(clipped(name, 60), fontsize=10)
    outlined = _outline(path, arena, first, names, asked)
    seen = np.vstack([each.position for each in every])
    counts, (x, y) = np.histogramdd(seen[np.isfinite(seen[:, 0])], _BINS)
    shares = np.ma.masked_equal(100 * counts.T / counts.sum(), 0)
    figure.colorbar(heat.pcolormesh(x, y, shares, cmap="viridis"), ax=heat, label="Time (%)", shrink=0.8)
    for each in (path, heat):
        each.set(xlabel=f"x ({first.unit})", ylabel=f"y ({first.unit})")
        each.set_aspect("equal" if (arena.high - arena.low).all() else "auto")
        each.yaxis.set_inverted(first.is_image)
    course.set(xlabel="Time (s)" if first.rate else "Frame", ylabel=f"Speed ({first.unit}/{per})")
    if is_social:
        course.plot(times[some], measures.separation(every)[some], color="0.2", lw=0.8)
        course.set(ylabel=f"Distance apart ({first.unit})", ylim=(0, None))
    caption(figure, f"Movement in {name}{', the first of the recordings' if is_many else ''}.")
    caption(path, f"Each line is one animal's path.{outlined}")
    caption(heat, "Shade is the share of time in each bin. Blank bins were not visited.")
    caption(
        course,
        "Each line is the distance within a pair." if is_social else "Each line is one animal's speed.",
    )
    if {"freezing", "freezing_bouts"} & set(names):
        for start, stop in runs(measures.freezing(first, arena, asked)):
            course.axvspan(times[start], times[stop], color="0.85", lw=0, zorder=0)
        caption(course, f"Bands mark freezing{' of the first animal' if every[1:] else ''}.")
    if is_many:
        shown, values = outcomes[0], rows.groupby("recording")[names[0]].mean()
        plot_dots(axes[3], values, np.zeros(len(values)), ["All"], unit="recording")
        axes[3].set(ylabel=wrapped(shown.shown.capitalize() + (f" ({shown.unit})" if shown.unit else ""), 28))
    if every[1:]:
        legend_below(figure, path)
    return figure


def _outline(
    axes: Axes, arena: measures.Arena, animal: Animal, names: list[str], asked: PoseParameters
) -> str:
    """Draw the arena and the zones that were measured, and return the legend's words for them."""
    turn = np.linspace(0, 2 * np.pi, 60)
    circle, square = (
        np.c_[np.cos(turn), np.sin(turn)],
        np.array([[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]),
    )
    middle, half = (arena.low + arena.high) / 2, (arena.high - arena.low) / 2
    shape, lines = half * (circle if arena.is_round else square), []
    if "zone" in names and asked.radius:
        lines.append(animal.scale * (asked.radius * circle + [*asked.zone_x, *asked.zone_y]))
    elif "zone" in names:
        for given in np.array(asked.rectangles) * animal.scale:
            ends = np.where(np.isfinite(given), given, np.c_[arena.low, arena.high])
            lines.append(ends.mean(axis=1) + square * np.ptp(ends, axis=1) / 2)
    elif {"centre", "periphery", "entries"} & set(names):
        lines.append(middle + asked.centre_width * shape)
    elif measures.OF_THE_ARENA & set(names):
        lines += [middle + half * np.array([-each, each]) for each in np.eye(2)]
    for line in lines:
        axes.plot(*line.T, color="black", linestyle="--", lw=1)
    axes.plot(*(middle + shape).T, color="0.5", lw=1)
    return " The solid outline is the area that was reached." + (" Dashes bound the zones." if lines else "")
