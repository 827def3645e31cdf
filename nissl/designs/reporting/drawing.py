"""The figure that follows from a design: dots for units, lines for pairs, and means with their error over a series."""

import math
import re
from collections.abc import Sequence
from os.path import commonprefix

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.designs.amounts.means import UNIT
from nissl.designs.reporting.panels import axis_label, plot_own_kind
from nissl.designs.reporting.wording import contrast_of, holds, level_name, term_of
from nissl.designs.result import Result
from nissl.figures import colour, legend_below, panels, plot_curves, plot_dots, wrapped
from nissl.figures.style import clipped, grid, marker
from nissl.phrases import listed, p_value
from nissl.stats.intervals import mean_with_bars
from nissl.study.design import Factor
from nissl.study.hints import suggests_times

_MOST_PANELS, _MOST_LINES, _MOST_TICKS, _MOST_UNIT_LINES = 3, 12, 12, 80
_BARS = {"interval": "95% interval", "sem": "SEM", "sd": "SD"}


def figure_of(results: Sequence[Result]) -> Figure:
    """Return a panel for each of the strongest outcomes, with an overview if there are more."""
    best = results[0]
    if len(best.design.factors) == 3 and not best.outcome.event and best.outcome.kind != "angle":
        return _faceted(best)
    if best.estimates[0].correction == "clusters":
        return _course(sorted(results, key=lambda each: each.position))
    has_overview = len(results) > _MOST_PANELS and best.estimates[0].test is not None
    shown = results[: 2 if has_overview else _MOST_PANELS]
    figure, axes = panels(len(shown) + has_overview, height=3.8)
    for at, result in enumerate(shown):
        axes[at] = plot_result(axes[at], result)
    if has_overview:
        _plot_overview(axes[-1], results)
    if axes[0].get_legend_handles_labels()[0]:
        legend_below(figure, axes[0])
    return figure


def plot_result(axes: Axes, result: Result) -> Axes:
    """Draw one outcome under a design of up to two factors, and return its panel, which is new if it is polar."""
    if own := plot_own_kind(axes, result):
        axes = own
    else:
        _plot(axes, result, result.design.factors, result.points)
    title = wrapped(_title(result), 34)
    if result.design.covariates and result.estimates[0].p is not None:
        names = listed((each.shown for each in result.design.covariates), most=2)
        title = f"{title}\n{wrapped(f'adjusted for {names}', 34)}\n(the values shown are not)".strip()
    axes.set_title(title)
    return axes


def _course(results: Sequence[Result]) -> Figure:
    """Return the means over neighbouring outcomes, with the clusters that hold shaded."""
    figure, (axes,) = panels(height=3.8, width=6.4)
    factor, x = next(iter(results[0].design.factors), None), np.arange(len(results))
    names = [level_name(factor, each) for each in factor.levels] if factor else ["Mean"]
    keys = [factor.name, UNIT] if factor else [UNIT]
    curves = pd.concat([each.points.set_index(keys)[each.outcome.name] for each in results], axis=1)
    labels = curves.index.get_level_values(0).map(factor.levels.index) if factor else np.zeros(len(curves))
    plot_curves(axes, x, curves, labels, names)
    for at, result in enumerate(results):
        if holds(result.estimates[0]):
            axes.axvspan(at - 0.5, at + 0.5, color="0.9", linewidth=0, zorder=0)
    shown = [each.outcome.shown for each in results]
    stem = re.sub(r"-?[\d.]*$", "", commonprefix(shown))  # noqa: RUF071
    ticks = x[:: math.ceil(len(x) / 8)]
    axes.set_xticks(ticks, [clipped(shown[at].removeprefix(stem), 10) for at in ticks])
    what, _, over = stem.strip(" _").rpartition(" at ")
    unit = results[0].outcome.unit
    axes.set(xlabel=over, ylabel=f"{what or 'Mean'} ({unit})" if unit else what or "Mean")
    axes.set_title("Mean and 95% interval; grey: clusters that hold")
    legend_below(figure, axes)
    return figure


def _faceted(result: Result) -> Figure:
    facet = min(
        (each for each in reversed(result.design.factors) if each.levels), key=lambda each: len(each.levels)
    )
    others = [each for each in result.design.factors if each is not facet]
    figure, axes = grid(len(facet.levels), min(len(facet.levels), 3), 3.6)
    for panel, level in zip(axes, facet.levels, strict=True):
        _plot(panel, result, others, result.points[result.points[facet.name] == level])
        panel.set_title(level_name(facet, level))
    limits = np.array([each.get_ylim() for each in axes])
    for panel in axes:
        panel.set_ylim(limits.min(), limits.max())
    legend_below(figure, axes[0])
    return figure


def _title(result: Result) -> str:
    first = result.estimates[0]
    if first.p is None:
        return "" if first.role == "summary" else "not tested"
    if len(result.design.factors) > 1:
        return f"{term_of(result.design, first)}: {p_value(first.p)}"
    if first.levels and len(result.design.factors[0].levels) > 2:
        return f"{contrast_of(result.design, first)}: {p_value(first.p)}"
    return "" if first.at else p_value(first.p)


def _plot(axes: Axes, result: Result, factors: Sequence[Factor], points: pd.DataFrame) -> None:
    first = result.estimates[0]
    if not first.terms and first.role != "summary":
        axes.axhline(first.neutral, color="0.4", linestyle="--", linewidth=1)
    if len(factors) > 1 or any(_is_series(each) for each in factors):
        across = max(reversed(factors), key=lambda each: (not each.levels, _is_series(each), each.is_within))
        _plot_lines(
            axes,
            result,
            across,
            next((each for each in factors if each is not across and each.levels), None),
            points,
        )
    else:
        _plot_groups(axes, result, factors[0] if factors else None, points)
    axes.set_ylabel(axis_label(result.outcome))


def _is_series(factor: Factor) -> bool:
    numbers = pd.to_numeric(pd.Series(factor.levels), errors="coerce")
    is_numbered = (
        len(numbers) > 2 and numbers.notna().all() and factor.variable.kind not in ("id", "category")
    )
    return not factor.levels or bool(is_numbered)


def _is_crowded(factor: Factor) -> bool:
    """Return whether half of a few levels lie in the lowest fifth of their range, as doses that multiply do."""
    if not 0 < len(factor.levels) <= _MOST_TICKS:
        return False
    levels = np.array(factor.levels, dtype=float)
    return bool(np.median(levels) - levels.min() < np.ptp(levels) / 5)


def _has_order(factor: Factor) -> bool:
    """Return whether the levels follow each other, so that a line between them means something."""
    if _is_series(factor) or factor.variable.kind == "ordered":
        return True
    return factor.is_within and (len(factor.levels) == 2 or suggests_times([factor.name, *factor.levels]))


def _plot_groups(axes: Axes, result: Result, factor: Factor | None, points: pd.DataFrame) -> None:
    """Draw a dot for each unit, over the single rows in grey, and join a unit's dots."""
    name, rows = result.outcome.name, result.design.frame

    def places(table: pd.DataFrame) -> np.ndarray:
        return (
            table[factor.name].map(factor.levels.index).to_numpy(int) if factor else np.zeros(len(table), int)
        )

    if len(rows) > len(points) and rows[name].dtype.kind == "f" and rows[name].nunique() > 2:
        spots = places(rows) - 0.07 + np.random.default_rng(0).uniform(-0.22, 0.22, len(rows))
        axes.scatter(spots, rows[name], s=4, color="0.85", linewidths=0, rasterized=True, zorder=0)
    names = [level_name(factor, each) for each in factor.levels] if factor else [""]
    plot_dots(axes, points[name], places(points), names, error_bars=result.error_bars)
    if (
        factor
        and factor.is_within
        and _has_order(factor)
        and UNIT in points
        and points[UNIT].nunique() <= _MOST_UNIT_LINES
    ):
        # Each line runs through its unit's own dots, wherever the jitter put them.
        dots = [each for each in axes.collections if each.get_alpha()][-len(names) :]
        joined = points.iloc[np.argsort(places(points), kind="stable")]
        spots = np.concatenate([np.asarray(each.get_offsets())[:, 0] for each in dots])
        for _, own in joined.assign(**{factor.name: spots}).groupby(UNIT):
            axes.plot(own[factor.name], own[name], color="0.6", linewidth=0.6, zorder=0.5)
    axes.set_xlabel(f"One dot per {result.design.unit}; mean and {_BARS[result.error_bars]}", fontsize=8.5)


def _plot_lines(
    axes: Axes, result: Result, across: Factor, lines: Factor | None, points: pd.DataFrame
) -> None:
    """Draw each group's means with their intervals along one factor, over its units."""
    name, values = result.outcome.name, points[across.name]
    is_scaled, is_joined = _is_series(across) and not _is_crowded(across), _has_order(across)
    x = values.astype(float) if is_scaled else values.map(across.levels.index).astype(float)
    ticks, levels = np.unique(x), lines.levels if lines else [""]
    step = float(np.ptp(ticks)) / max(len(ticks) - 1, 1) or 1.0
    is_dense, jitter = len(ticks) > _MOST_TICKS, np.random.default_rng(0)
    for group, level in enumerate(levels):
        own = points[points[lines.name] == level] if lines else points
        shift = 0 if is_dense else (group - (len(levels) - 1) / 2) * step * 0.4 / len(levels)
        spots, ink = x[own.index] + shift, colour(group)
        label = level_name(lines, level) if lines else None
        if is_joined and across.is_within and UNIT in own and points[UNIT].nunique() <= _MOST_UNIT_LINES:
            for _, unit in own.loc[spots.sort_values().index].groupby(UNIT):
                axes.plot(spots[unit.index], unit[name], color=ink, alpha=0.2, linewidth=0.6, zorder=1)
        elif not (is_joined and is_dense and across.is_within):
            moved = spots + jitter.uniform(-0.05, 0.05, len(own)) * (0 if is_dense else step)
            axes.scatter(
                moved, own[name], s=12, color=ink, alpha=0.4, linewidths=0, rasterized=len(own) > 2000
            )
        if len(own) < 2 * spots.nunique() and not across.levels:
            ends = np.array([spots.min(), spots.max()])
            axes.plot(ends, np.polyval(np.polyfit(spots, own[name], 1), ends), color=ink, label=label)
        elif len(own):
            cells = own[name].groupby(spots)
            at = sorted(spots.unique())
            mean, low, high = np.array([mean_with_bars(each, result.error_bars) for _, each in cells]).T
            if is_dense and is_joined:
                axes.plot(at, mean, color=ink, label=label)
                axes.fill_between(at, low, high, color=ink, alpha=0.2, linewidth=0)
            else:
                axes.errorbar(
                    at,
                    mean,
                    [mean - low, high - mean],
                    fmt=f"-{marker(group)}" if is_joined else marker(group),
                    color=ink,
                    markersize=5,
                    label=label,
                )
    if not is_scaled:
        texts = [wrapped(clipped(across.variable.level(each), 24), 12) for each in across.levels]
        axes.set_xticks(range(len(texts)), texts, rotation=40 if len(texts) > 4 else 0)
        axes.set_xlim(-0.5, len(texts) - 0.5)
    elif not is_dense and np.diff(ticks).min(initial=step) > step / 3:
        axes.set_xticks(ticks, [f"{each:g}" for each in ticks])
    spacing = ", not to scale" if _is_series(across) and not is_scaled else ""
    axes.set_xlabel(
        f"{axis_label(across.variable)}{spacing}\n(mean, {_BARS[result.error_bars]}, each {result.design.unit})"
    )


def _plot_overview(axes: Axes, results: Sequence[Result]) -> None:
    """Draw the evidence for the strongest outcomes, whose units may differ."""
    shown = [each for each in results[:_MOST_LINES] if each.estimates[0].p is not None]
    for at, result in enumerate(shown):
        first = result.estimates[0]
        axes.barh(at, -math.log10(max(first.p or 0, 1e-16)), color=colour(0) if holds(first) else "0.7")
    axes.axvline(-math.log10(0.05), color="0.4", linestyle="--", linewidth=1)
    axes.set_yticks(range(len(shown)), [clipped(each.outcome.shown, 22) for each in shown], fontsize=8)
    axes.set(
        ylim=(len(shown) - 0.5, -0.5),
        xlabel="−log₁₀ corrected p",
        title=f"{len(shown)} of {len(results)} outcomes",
    )
