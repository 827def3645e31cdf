"""The figure that follows from a design: dots for units, lines for pairs, and means with their error over a series."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from os.path import commonprefix

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from scipy import stats

from nissl.arrays import Floats
from nissl.designs.amounts.means import UNIT
from nissl.designs.reporting.panels import axis_label, other_columns, plot_own_kind, share_label
from nissl.designs.reporting.paragraphs import as_printed
from nissl.designs.reporting.wording import contrast_of, holds, level_name, place_of, statistics_of, term_of
from nissl.designs.result import Result
from nissl.figures import caption, colour, legend_below, panels, plot_curves, source_data, wrapped
from nissl.figures.contents import Column, GroupPlot, categories
from nissl.figures.grouped import MOST_TICKS, plot_groups
from nissl.figures.style import clipped, grid, name_key
from nissl.phrases import counted, listed, p_value
from nissl.study.design import Design, Factor
from nissl.study.hints import suggests_control, suggests_start, suggests_times
from nissl.study.kinds import as_sequence
from nissl.study.stated import stated_for

_MOST_PANELS, _MOST_LINES, _MOST_TERMS = 3, 12, 7


def figure_of(results: Sequence[Result]) -> Figure:
    """Return a panel for each of the strongest outcomes, with an overview if there are more."""
    best = results[0]
    if len(best.design.factors) == 3 and not best.outcome.event and best.outcome.kind != "angle":
        figure = _faceted(best)
    elif best.estimates[0].correction == "clusters":
        figure = _course(sorted(results, key=lambda each: each.position))
    else:
        figure = _outcomes(results)
    what = best.outcome.shown if len(results) == 1 else "Outcomes"
    factors = listed(each.variable.shown for each in best.design.factors)
    caption(figure, f"{what} by {factors}." if factors else f"{what}.")
    return figure


def _outcomes(results: Sequence[Result]) -> Figure:
    has_overview = len(results) > _MOST_PANELS and results[0].estimates[0].test is not None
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
        caption(axes, _test(result))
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
    design = results[0].design
    factor, x = next(iter(design.factors), None), np.arange(len(results))
    names = [level_name(factor, each) for each in factor.levels] if factor else ["Mean"]
    keys = [factor.name, UNIT] if factor else [UNIT]
    curves = pd.concat([each.points.set_index(keys)[each.outcome.name] for each in results], axis=1)
    labels = curves.index.get_level_values(0).map(factor.levels.index) if factor else np.zeros(len(curves))
    plot_curves(axes, x, curves, labels, names, design.unit)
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
    caption(axes, "Grey marks the clusters with p < 0.05 in a cluster permutation test, if there are any.")
    units = pd.factorize(curves.index.get_level_values(-1))[0] + 1
    rows = {"unit number": units, "group": np.take(names, np.asarray(labels, int))}
    source_data(axes, rows | dict(zip(shown, curves.to_numpy().T, strict=True)))
    legend_below(figure, axes, factor.variable.shown if factor else "")
    return figure


def _faceted(result: Result) -> Figure:
    facet = min(
        (each for each in reversed(result.design.factors) if each.levels), key=lambda each: len(each.levels)
    )
    others = [each for each in result.design.factors if each is not facet]
    figure, axes = grid(len(facet.levels), min(len(facet.levels), 3), 3.6)
    for panel, level in zip(axes, _in_reading_order(result.design, facet).levels, strict=True):
        _plot(panel, result, others, result.points[result.points[facet.name] == level])
        panel.set_title(level_name(facet, level))
    limits = np.array([each.get_ylim() for each in axes])
    for panel in axes:
        panel.set_ylim(limits.min(), limits.max())
    if axes[0].get_legend_handles_labels()[0]:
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


def _test(result: Result) -> str:
    """Return the legend's sentences on the test: of the first estimate, and of the other terms of its model."""
    design, first = result.design, result.estimates[0]
    if first.test is None or first.p is None:
        return "Not tested."
    others = [each for each in result.estimates[1:] if each.test]
    if first.at and not first.terms:
        tested = [(place_of(design, each), each) for each in (first, *others)]
    elif len(design.factors) > 1:
        terms = [each for each in others if each.role in ("effect", "interaction") and not each.at]
        terms = [each for each in terms if not each.is_aside]
        tested = [(term_of(design, each), each) for each in (first, *terms)]
    else:
        tested = [(contrast_of(design, first), first)]
    by_method: dict[str, list[str]] = {}
    for name, each in tested[:_MOST_TERMS]:
        corrected = "corrected for multiple comparisons" if each.correction else ""
        words = [name, statistics_of(replace(each, test=as_printed(result, each)), is_full=False), corrected]
        by_method.setdefault(each.test.method if each.test else "", []).append(", ".join(filter(None, words)))
    text = " ".join(f"{name[:1].upper()}{name[1:]}: {'; '.join(own)}." for name, own in by_method.items())
    if design.covariates:
        names = listed(each.shown for each in design.covariates)
        text += f" Adjusted for {names}; the values shown are not."
    return text


def _plot(axes: Axes, result: Result, factors: Sequence[Factor], points: pd.DataFrame) -> None:
    first, factors = result.estimates[0], [_in_reading_order(result.design, each) for each in factors]
    if not first.terms and first.role != "summary":
        axes.axhline(first.neutral, color="0.4", linestyle="--", linewidth=1)
        caption(axes, f"The dashed line is at {first.neutral:g}, against which it was tested.")
    across = max(
        reversed(factors), key=lambda each: (not each.levels, _is_series(each), each.is_within), default=None
    )
    within = next((each for each in factors if each is not across and each.levels), None)
    groups = _column(result.design, within, points) if within else None
    axes.set_ylabel(axis_label(result.outcome))
    if (
        across
        and not across.levels
        and (_is_regression(result, across) or _is_unrepeated(points, across, within))
    ):
        _plot_slopes(axes, result, across, groups, points)
        return
    plot = _group_plot(result, across, groups, points)
    plot_groups(axes, plot)
    if plot.error_bars == "share":
        axes.set(ylabel=share_label(result.outcome, plot.noun), ylim=(0, 1.02))
    elif result.outcome.kind == "binary" and points[result.outcome.name].between(0, 1).all():
        axes.set_ylabel(share_label(result.outcome, result.design.row))


def _in_reading_order(design: Design, factor: Factor) -> Factor:
    """Return the factor with its levels as an axis shows them: a control or a baseline first, and steps in order."""
    variable, levels = factor.variable, factor.levels
    is_stated = design.table is not None and "order" in stated_for(design.table, factor.name).fields
    if (is_stated or variable.kind == "ordered") and set(levels) <= set(variable.levels):
        return replace(factor, levels=[each for each in variable.levels if each in levels])
    if _is_series(factor):
        return replace(factor, levels=sorted(levels, key=float))
    names = {each: variable.level(each) for each in levels}
    first = [each for each in levels if suggests_control(names[each]) or suggests_start(names[each])]
    rest = [each for each in levels if each not in first]
    steps = as_sequence([names[each] for each in rest])
    ordered = [*first, *sorted(rest, key=lambda each: steps.index(names[each]))]
    return replace(factor, levels=sorted(ordered, key=lambda each: each != factor.control))


def _is_regression(result: Result, across: Factor) -> bool:
    """Return whether straight lines were fitted to the outcome over an amount that differs between units."""
    is_linear = any(each.quantity == "slope" for each in result.estimates)
    return is_linear and not across.is_within and result.outcome.kind != "binary"


def _is_unrepeated(points: pd.DataFrame, across: Factor, within: Factor | None) -> bool:
    """Return whether a group's values of an amount mostly occur once, so that they have no means to draw."""
    return len(points) < 2 * len(points[[each.name for each in (across, within) if each]].drop_duplicates())


def _column(design: Design, factor: Factor, points: pd.DataFrame) -> Column:
    """Return a factor's levels. Those of an amount are its distinct values."""
    values, shown = points[factor.name], factor.variable.shown
    if factor.levels:
        names = [level_name(factor, at) for at in factor.levels]
        # A recipe's own panels colour by the analysis's order, and a group must have one colour in all.
        analysed = next(each.levels for each in design.factors if each.name == factor.name)
        inks = [to_rgb(colour(analysed.index(each))) for each in factor.levels]
        return categories(shown, values.map(factor.levels.index), names).model_copy(update={"colours": inks})
    distinct, positions = np.unique(values.astype(float), return_inverse=True)
    return categories(shown, positions, [f"{each:g}" for each in distinct])


def _group_plot(
    result: Result, across: Factor | None, within: Column | None, points: pd.DataFrame
) -> GroupPlot:
    design, outcome = result.design, result.outcome
    values, units = points[outcome.name], points.get(UNIT, points.index.to_series())
    is_share = outcome.kind == "binary" and values.isin([0, 1]).all()
    is_of_rows = UNIT in points and points.duplicated([UNIT, *(each.name for each in design.factors)]).any()
    plot = GroupPlot(
        outcome=Column(name=" ".join(axis_label(outcome).split()), values=values.to_numpy(float)),
        across=_column(design, across, points) if across else categories("", np.zeros(len(points)), [""]),
        within=within,
        units=np.arange(len(points)) if is_of_rows else pd.factorize(units)[0],
        noun=design.row if is_of_rows else design.unit,
        others=other_columns(design, units),
        kind="bars" if is_share else "dots",
        error_bars="share" if is_share else result.error_bars,
        is_paired=bool(across and across.is_within and _has_order(across) and not is_of_rows),
        x_label="",
        test=_test(result),
    )
    if across is None or not (within or _is_series(across)):
        rows = design.frame
        if (
            len(rows) == len(points)
            or rows[outcome.name].dtype.kind != "f"
            or rows[outcome.name].nunique() <= 2
        ):
            return plot
        places = rows[across.name].map(across.levels.index) if across else np.zeros(len(rows))
        single = np.c_[rows[outcome.name], places, pd.Index(units.unique()).get_indexer(design.units)]
        return plot.model_copy(update={"rows": single.astype(float), "row_noun": design.row})
    is_scaled = _is_series(across) and not _is_crowded(across)
    spacing = ", not to scale" if _is_series(across) and not is_scaled else ""
    numbers = across.levels or np.unique(points[across.name].astype(float))
    # A line between two levels claims no order, and shows an interaction best.
    is_joined = _has_order(across) or (len(across.levels) == 2 and not is_share)
    changes = {
        "kind": "lines" if is_joined else plot.kind,
        "places": [float(each) for each in numbers] if is_scaled else [],
        "x_label": f"{axis_label(across.variable)}{spacing}",
    }
    return plot.model_copy(update=changes)


def _is_series(factor: Factor) -> bool:
    numbers = pd.to_numeric(pd.Series(factor.levels), errors="coerce")
    is_numbered = (
        len(numbers) > 2 and numbers.notna().all() and factor.variable.kind not in ("id", "category")
    )
    return not factor.levels or bool(is_numbered)


def _is_crowded(factor: Factor) -> bool:
    """Return whether half of a few levels lie in the lowest fifth of their range, as doses that multiply do."""
    if not 0 < len(factor.levels) <= MOST_TICKS:
        return False
    levels = np.array(factor.levels, dtype=float)
    return bool(np.median(levels) - levels.min() < np.ptp(levels) / 5)


def _has_order(factor: Factor) -> bool:
    """Return whether the levels follow each other, so that a line between them means something."""
    if _is_series(factor) or factor.variable.kind == "ordered":
        return True
    return factor.is_within and (len(factor.levels) == 2 or suggests_times([factor.name, *factor.levels]))


def _plot_slopes(
    axes: Axes, result: Result, across: Factor, groups: Column | None, points: pd.DataFrame
) -> None:
    """Draw the outcome against an amount, with a straight line through each group.

    A line has a band if its dots are independent units.
    """
    x, y = points[across.name].to_numpy(float), points[result.outcome.name].to_numpy(float)
    units, has_bands = pd.factorize(points.get(UNIT, points.index))[0], False
    is_serial = bool(result.design.time) and not result.design.groupings
    for group, name in enumerate(groups.levels if groups else [""]):
        own = groups.values == group if groups else np.ones(len(x), bool)
        ink, is_many = groups.colours[group] if groups else colour(0), own.sum() > 2000
        axes.scatter(x[own], y[own], s=12, color=ink, alpha=0.5, linewidths=0, rasterized=is_many)
        if len(np.unique(x[own])) > 1:
            places = np.linspace(x[own].min(), x[own].max(), 50)
            line = np.polyval(np.polyfit(x[own], y[own], 1), places)
            axes.plot(places, line, color=ink, label=name or None)
            if _is_regression(result, across) and not is_serial and 2 < len(set(units[own])) == own.sum():
                half, has_bands = _half_band(x[own], y[own], places), True
                axes.fill_between(places, line - half, line + half, color=ink, alpha=0.2, linewidth=0)
    axes.set_xlabel(axis_label(across.variable))
    size = counted(units.max() + 1, result.design.unit)
    dots = f"one {result.design.unit}" if units.max() + 1 == len(x) else "one measurement"
    caption(axes, f"Each dot is {dots}, and each line a least-squares fit to the dots.")
    if has_bands:
        caption(
            axes, "Bands are pointwise 95% confidence intervals of the lines, each from its own dots alone."
        )
    caption(axes, f"n = {size}.")
    caption(axes, _test(result))
    columns = {"unit number": units + 1} | ({groups.name: groups.cells()} if groups else {})
    source_data(axes, columns | {across.variable.shown: x, result.outcome.shown: y})
    name_key(axes, groups.name if groups else "")


def _half_band(x: Floats, y: Floats, places: Floats) -> Floats:
    """Return half the width of a least-squares line's 95% interval at these places."""
    degrees, squares = len(x) - 2, np.sum((x - x.mean()) ** 2)
    variance = np.sum((y - np.polyval(np.polyfit(x, y, 1), x)) ** 2) / degrees
    errors = np.sqrt(variance * (1 / len(x) + (places - x.mean()) ** 2 / squares))
    return np.asarray(stats.t.ppf(0.975, degrees) * errors)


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
    caption(
        axes,
        f"Each bar is the corrected p of one of the {len(shown)} strongest of {len(results)} outcomes. The dashed "
        "line is p = 0.05, and grey bars fall short of it.",
    )
    rows = [(each.outcome.shown, each.estimates[0].p) for each in shown]
    source_data(axes, pd.DataFrame(rows, columns=["outcome", "corrected p"]))
