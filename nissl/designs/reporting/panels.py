"""Panels for relations, predictions, plans, and outcomes that are no amounts."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from nissl.designs.outcomes.angles import period_of
from nissl.designs.outcomes.survival import ENDED, kaplan_meier
from nissl.designs.reporting.wording import level_name
from nissl.designs.result import Interval, Result
from nissl.figures.style import clipped, colour, wrapped
from nissl.stats.intervals import share_interval
from nissl.study.variables import Variable


def axis_label(variable: Variable, suffix: str = "") -> str:
    return wrapped((f"{variable.shown} ({variable.unit})" if variable.unit else variable.shown) + suffix, 34)


class _Drawable(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def interval(self) -> Interval | None: ...


def plot_estimates(
    axes: Axes, names: Sequence[str], estimates: Sequence[_Drawable], neutral: float = 0
) -> None:
    """Draw each estimate with its interval, from the top."""
    for at, estimate in enumerate(estimates):
        axes.plot(estimate.interval or [estimate.value] * 2, [at, at], color=colour(0))
        axes.plot(estimate.value, at, "o", color=colour(0))
    axes.axvline(neutral, color="0.4", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(names)), [wrapped(clipped(name, 44), 24) for name in names], fontsize=8)
    axes.set_ylim(len(names) - 0.5, -0.5)


def plot_scatter(axes: Axes, points: pd.DataFrame) -> None:
    """Draw the second column against the first. A few units with many rows each get their own colours."""
    units = pd.factorize(points.index)[0]
    ink = [colour(each) for each in units] if units.max() < min(7, len(units) - 1) else colour(0)
    x, y = points.to_numpy(float).T
    axes.scatter(
        x, y, s=18 if len(x) < 200 else 6, color=ink, alpha=0.6, linewidths=0, rasterized=len(x) > 2000
    )


def plot_own_kind(axes: Axes, result: Result) -> Axes | None:
    """Draw an outcome whose kind has a figure of its own, and return its panel. Return None for any other."""
    outcome, values = result.outcome, result.points[result.outcome.name]
    if outcome.event and ENDED in result.points:
        _plot_survival(axes, result)
    elif outcome.kind == "angle":
        return _plot_angles(axes, result)
    elif not all(each.levels for each in result.design.factors) or len(_cells(result)) > 8:
        return None
    elif outcome.kind == "binary" and values.isin([0, 1]).all():
        _plot_shares(axes, result)
    else:
        return None
    return axes


def _cells(result: Result) -> dict[str, pd.DataFrame]:
    """Return the points of each combination of levels. A factor of numbers is split at its median."""
    cells = {"": result.points}
    for factor in result.design.factors:
        if factor.levels:
            parts = {level_name(factor, level): {level} for level in factor.levels}
        else:
            values, shown = result.points[factor.name], factor.variable.shown
            is_high = values > values.median()
            parts = {f"low {shown}": set(values[~is_high]), f"high {shown}": set(values[is_high])}
        cells = {
            f"{name}, {part}".removeprefix(", "): points[points[factor.name].isin(members)]
            for name, points in cells.items()
            for part, members in parts.items()
        }
    return {name or "all": points for name, points in cells.items() if len(points)}


def _plot_survival(axes: Axes, result: Result) -> None:
    for group, (name, points) in enumerate(_cells(result).items()):
        own, ended = points[result.outcome.name].to_numpy(float), points[ENDED].to_numpy(bool)
        times, lasting = kaplan_meier(own, ended)
        axes.step(
            np.r_[0, times],
            np.r_[1, lasting],
            where="post",
            color=colour(group),
            label=f"{name} (n = {len(own)})",
        )
        axes.plot(
            own[~ended], lasting[np.searchsorted(times, own[~ended])], "|", color=colour(group), markersize=8
        )
    axes.set(
        xlabel=f"{axis_label(result.outcome)}\nTicks: censored",
        ylabel="Share without the event",
        ylim=(0, 1.04),
    )
    axes.set_xlim(left=0)


def _plot_angles(axes: Axes, result: Result) -> Axes:
    figure, place, period = axes.figure, axes.get_subplotspec(), period_of(result.outcome)
    axes.remove()
    assert place
    polar, cells = figure.add_subplot(place, projection="polar"), _cells(result)
    for group, (name, points) in enumerate(cells.items()):
        angles, ink = points[result.outcome.name].to_numpy(float) / period * 2 * np.pi, colour(group)
        radii = np.full(len(angles), 1.08 + 0.09 * group)
        polar.scatter(
            angles, radii, s=16, color=ink, alpha=0.7, linewidths=0, label=f"{name} (n = {len(angles)})"
        )
        mean = np.exp(1j * angles).mean()
        polar.plot([np.angle(mean)] * 2, [0, abs(mean)], color=ink, linewidth=2)
    quarters = np.arange(4) / 4
    polar.set_xticks(
        2 * np.pi * quarters, [f"{period * each:.3g}{'°' if period > 7 else ''}" for each in quarters]
    )
    polar.set_yticks([0.5, 1], ["", ""])
    polar.set_ylim(0, 1.1 + 0.09 * len(cells))
    polar.spines["polar"].set_visible(False)
    polar.set_xlabel(
        f"{axis_label(result.outcome)}\nOne dot per {result.design.unit}; lines: mean vectors", fontsize=9
    )
    return polar


def _plot_shares(axes: Axes, result: Result) -> None:
    outcome, cells, ticks = result.outcome, _cells(result), []
    for at, (name, points) in enumerate(cells.items()):
        yes, n = int(points[outcome.name].sum()), len(points)
        low, high = share_interval(yes / n, n)
        axes.bar(at, yes / n, 0.6, color=colour(at), alpha=0.8)
        axes.plot([at, at], [low, high], color="black")
        ticks.append(f"{wrapped(name, max(8, 40 // len(cells)))}\n{yes}/{n}")
    axes.set_xticks(range(len(cells)), ticks, fontsize=9.5 if len(cells) <= 3 else 8)
    level = outcome.level(list(outcome.levels)[-1]) if outcome.levels else "1"
    suffix = "" if outcome.name.startswith("share ") else f": share {level}"
    axes.set(ylabel=wrapped(outcome.shown + suffix, 32), ylim=(0, 1.02))
    axes.set_xlabel("Share and 95% interval", fontsize=8.5)
