"""Panels for relations, predictions, plans, and outcomes that are no amounts."""

import warnings
from collections.abc import Sequence
from typing import Protocol

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from nissl.designs.outcomes.angles import period_of
from nissl.designs.outcomes.survival import ENDED
from nissl.designs.reporting.wording import level_name
from nissl.designs.result import Interval, Result
from nissl.figures import caption, source_data
from nissl.figures.contents import Column, GroupPlot, categories
from nissl.figures.grouped import plot_groups
from nissl.figures.style import clipped, colour, letter, name_key, wrapped
from nissl.phrases import counted, level_in_words, listed
from nissl.study.design import Design
from nissl.study.kinds import levels_in_order
from nissl.study.variables import Variable

_MOST_OTHER_COLUMNS, _MOST_OTHER_LEVELS, _MOST_BANDS = 200, 12, 3
MOST_DOTS = 50_000


def axis_label(variable: Variable, suffix: str = "") -> str:
    return wrapped((f"{variable.shown} ({variable.unit})" if variable.unit else variable.shown) + suffix, 34)


def share_label(outcome: Variable, noun: str) -> str:
    """Return the label of a yes-or-no outcome's axis, which names the level counted unless that is just "yes"."""
    if outcome.name.startswith("share "):
        return wrapped(outcome.shown, 32)
    level = outcome.level(list(outcome.levels)[-1]) if outcome.levels else "1"
    what = outcome.shown if level.casefold() in ("1", "true", "yes", "y") else f"{outcome.shown} = {level}"
    return wrapped(f"{what} (share of {counted(2, noun).partition(' ')[2]})", 32)


def other_columns(design: Design, units: pd.Series) -> list[Column]:
    """Return the table's further columns that sort these units into a few groups, and do not single them out."""
    if design.table is None:
        return []
    table, found = design.table, []
    used = {each.name for each in design.factors} | {each.column for each in design.groupings[:1]}
    for name in table.frame.columns[:_MOST_OTHER_COLUMNS]:
        most = min(_MOST_OTHER_LEVELS, max(2, units.nunique() // 2))
        if name in used or not 2 <= table.frame[name].reindex(design.frame.index).nunique() <= most:
            continue
        by_unit = table.labels(name).reindex(design.frame.index).groupby(design.units)
        labels = units.map(by_unit.first())
        if by_unit.nunique().max() == 1 and len(levels := levels_in_order(labels)) > 1:
            words = [table.level_meaning(name, each) or level_in_words(name, each) for each in levels]
            found.append(categories(name, labels.map({each: at for at, each in enumerate(levels)}), words))
    return found


class _Drawable(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def interval(self) -> Interval | None: ...


def plot_estimates(
    axes: Axes, names: Sequence[str], estimates: Sequence[_Drawable], neutral: float = 0
) -> None:
    """Draw each estimate with its interval, from the top."""
    values = np.array([each.value for each in estimates], float)
    ends = np.array([each.interval or (np.nan, np.nan) for each in estimates], float).reshape(-1, 2)
    # Drawn from their middles, since a resampled interval need not hold its estimate.
    rows, is_known = np.arange(len(values)), np.isfinite(ends).all(axis=1)
    middles, halves = ends[is_known].mean(axis=1), np.ptp(ends[is_known], axis=1) / 2
    axes.errorbar(middles, rows[is_known], xerr=halves, fmt="none", color=colour(0))
    axes.plot(values, rows, "o", color=colour(0))
    lines = ", and lines through them 95% confidence intervals" if is_known.any() else ""
    caption(axes, f"Dots are estimates{lines}. The dashed line is at {neutral:.3g}.")
    source_data(axes, {"name": names, "estimate": values, "low": ends[:, 0], "high": ends[:, 1]})
    axes.axvline(neutral, color="0.4", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(names)), [wrapped(clipped(name, 44), 24) for name in names], fontsize=8)
    axes.set_ylim(len(names) - 0.5, -0.5)


def plot_scatter(axes: Axes, points: pd.DataFrame, unit: str = "", design: Design | None = None) -> None:
    """Draw the second column against the first. A few units with many rows each get their own colours.

    With the `design`, whose units the index holds, the dots can later be coloured by another column.
    """
    units, (x, y) = pd.factorize(points.index)[0], points.to_numpy(float).T
    unit, count = unit or (design.unit if design else "unit"), units.max() + 1
    if count == len(units):
        across, outcome = (
            Column(name=str(name), values=own) for name, own in zip(points, (x, y), strict=True)
        )
        others = other_columns(design, points.index.to_series()) if design else []
        plot_groups(axes, GroupPlot(outcome=outcome, across=across, units=units, noun=unit, others=others))
        return
    dots = f"{len(x):,} measurements"
    if len(x) > MOST_DOTS:
        shown = np.sort(np.random.default_rng(0).choice(len(x), MOST_DOTS, replace=False))
        units, x, y, dots = units[shown], x[shown], y[shown], f"a random {MOST_DOTS:,} of the {dots}"
    ink = [colour(each) for each in units] if count <= 7 else colour(0)
    axes.scatter(
        x, y, s=18 if len(x) < 200 else 6, color=ink, alpha=0.6, linewidths=0, rasterized=len(x) > 2000
    )
    colours = f", with a colour for each {unit}" if 1 < count <= 7 else ""
    caption(axes, f"Each dot is one of {dots}{colours}. n = {counted(count, unit)}.")
    source_data(axes, {"unit number": units + 1} | dict(zip(points, (x, y), strict=True)))


def plot_own_kind(axes: Axes, result: Result) -> Axes | None:
    """Draw an outcome whose kind has a figure of its own, and return its panel. Return None for any other."""
    if result.outcome.event and ENDED in result.points:
        _plot_survival(axes, result)
    elif result.outcome.kind == "angle":
        axes = _plot_angles(axes, result)
    else:
        return None
    name_key(axes, ", ".join(each.variable.shown for each in result.design.factors))
    for factor in result.design.factors:
        if not factor.levels:
            caption(axes, f"For the figure alone, {factor.variable.shown} is split at its median.")
    rows = pd.concat(_cells(result), names=["group"]).reset_index("group", allow_duplicates=True)
    source_data(axes, rows[[name for name in ("group", result.outcome.name, ENDED) if name in rows]])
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
    design, cells, sizes = result.design, _cells(result), []
    # Greenwood's formula takes the rows as independent.
    is_independent = design.units.is_unique
    noun, has_bands = (
        design.unit if is_independent else design.row,
        is_independent and len(cells) <= _MOST_BANDS,
    )
    for group, (name, points) in enumerate(cells.items()):
        own, ended = points[result.outcome.name].to_numpy(float), points[ENDED].to_numpy(bool)
        curve, ink = stats.ecdf(stats.CensoredData.right_censored(own, ~ended)).sf, colour(group)
        times, label = np.r_[0, curve.quantiles], f"{name} (n = {len(own)})"
        axes.step(times, np.r_[1, curve.probabilities], where="post", color=ink, label=label)
        axes.plot(own[~ended], curve.evaluate(own[~ended]), "|", color=ink, markersize=8)
        if has_bands:
            # The interval is undefined where the curve is at 1 or 0, and the band has no width there.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                ends = [each.probabilities for each in curve.confidence_interval(method="log-log")]
            low, high = (np.r_[1, np.where(np.isnan(each), curve.probabilities, each)] for each in ends)
            axes.fill_between(times, low, high, step="post", color=ink, alpha=0.15, linewidth=0)
        sizes.append(f"{counted(len(own), noun)} with {counted(int(ended.sum()), 'event')} ({name})")
    axes.set(xlabel=f"{axis_label(result.outcome)}\nTicks: censored", ylabel="Share without the event")
    axes.set(xlim=(0, None), ylim=(0, 1.04))
    bands = ", bands their pointwise 95% confidence intervals (log-log)," if has_bands else ""
    caption(axes, f"Lines are Kaplan–Meier estimates{bands} and ticks censored times.")
    caption(axes, f"n = {listed(sizes)}.")


def _plot_angles(axes: Axes, result: Result) -> Axes:
    figure, place, period = axes.figure, axes.get_subplotspec(), period_of(result.outcome)
    axes.remove()
    assert place
    polar, cells, unit = figure.add_subplot(place, projection="polar"), _cells(result), result.design.unit
    letter(polar, axes.get_title(loc="left"))
    for group, (name, points) in enumerate(cells.items()):
        angles, ink = points[result.outcome.name].to_numpy(float) / period * 2 * np.pi, colour(group)
        radii = np.full(len(angles), 1.08 + 0.09 * group)
        polar.scatter(
            angles, radii, s=16, color=ink, alpha=0.7, linewidths=0, label=f"{name} (n = {len(angles)})"
        )
        mean = np.exp(1j * angles).mean()
        polar.plot([np.angle(mean)] * 2, [0, abs(mean)], color=ink, linewidth=2)
    quarters = np.arange(4) / 4
    ticks = [f"{period * each:.3g}{'°' if period in (180, 360) else ''}" for each in quarters]
    polar.set_xticks(
        2 * np.pi * quarters, ["0", "π/2", "π", "3π/2"] if np.isclose(period, 2 * np.pi) else ticks
    )
    polar.set_yticks([0.5, 1], ["0.5", "1"], fontsize=8, color="0.4")
    # The radii are named in the quarter with the fewest dots.
    held = (result.points[result.outcome.name].to_numpy(float) / period * 4 // 1 % 4).astype(int)
    polar.set_rlabel_position(45 + 90 * np.bincount(held, minlength=4).argmin())  # type: ignore[attr-defined]
    polar.tick_params(axis="x", pad=7)
    polar.set_ylim(0, 1.1 + 0.09 * len(cells))
    polar.spines["polar"].set_visible(False)
    polar.set_xlabel(f"{axis_label(result.outcome)}\nOne dot per {unit}; lines: mean vectors", fontsize=9)
    caption(
        polar,
        f"Each dot is the direction of one {unit}. Lines are the mean vectors, whose length runs from 0 (uniform) "
        "to 1 (all alike).",
    )
    caption(polar, f"n = {listed(f'{counted(len(own), unit)} ({name})' for name, own in cells.items())}.")
    return polar
