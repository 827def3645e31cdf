"""Findings, words and figures of equivalence, reliability and sample size."""

import numpy as np
import pandas as pd

from nissl import output
from nissl.designs.planning.sample_size import POWER
from nissl.designs.reporting.panels import axis_label, plot_estimates, plot_scatter
from nissl.designs.reporting.recording import record_context, record_estimate, with_codes
from nissl.designs.reporting.wording import (
    cannot_tell,
    contrast_of,
    holds,
    level_name,
    method_of,
    statistics_of,
)
from nissl.designs.result import Result
from nissl.figures import colour, panels, saving, wrapped
from nissl.findings import Statement
from nissl.phrases import counted, number, p_if_tested

# Koo and Li's (2016) bands.
_GRADES = ((0.9, "excellent"), (0.75, "good"), (0.5, "moderate"), (-np.inf, "poor"))


def _record(result: Result, points: pd.DataFrame) -> None:
    for each in result.estimates:
        record_estimate(each.quantity, each)
    record_context([result])
    output.save_table(points, "points")


def report_equivalence(result: Result) -> Statement:
    """Record an equivalence test, save its figure, and return the answer."""
    _record(result, with_codes(result.points, result))
    first, margin, least = result.estimates
    contrast = contrast_of(result.design, first) or "the difference from the stated value"
    figure, (axes,) = panels(height=2.4)
    axes.axvspan(-margin.value, margin.value, color="0.9")
    plot_estimates(axes, [contrast], [first])
    axes.plot(
        sorted([first.value - (half := least.value - abs(first.value)), first.value + half]),
        [0, 0],
        linewidth=4,
    )
    label = f"Difference in {axis_label(result.outcome)}\nThick: 90% interval; thin: 95%; grey: margin"
    axes.set(xlabel=label, title=f"TOST {p_if_tested(first.p)}")
    saving.save_figure(figure, "equivalence")
    text = (
        f"In {result.outcome.shown}, {contrast} is {number(first.value)} ({statistics_of(first, is_full=True)}, for "
        f"equivalence within ±{number(margin.value)}). The data rule out a difference beyond ±{number(least.value)}. "
        f"{method_of(result)}"
    )
    if result.obstacle:
        return cannot_tell(result.obstacle, text)
    if holds(first):
        return Statement(verdict="Equivalent within the margin.", text=text)
    differs = first.interval is not None and first.interval[0] * first.interval[1] > 0
    return Statement(
        verdict="Not equivalent: they differ." if differs else "Equivalence is not shown.", text=text
    )


def report_reliability(result: Result) -> Statement:
    """Record an intraclass correlation, save its figure, and return the answer."""
    _record(result, with_codes(result.points, result))
    (first, error), design, outcome = result.estimates, result.design, result.outcome
    figure, (axes,) = panels(height=3.8)
    if design.factors and len((factor := design.factors[0]).levels) == 2:
        wide = result.points.pivot(columns=factor.name, values=outcome.name)[factor.levels]
        plot_scatter(axes, wide)
        axes.axline((float(wide.mean(axis=None)),) * 2, slope=1, color="0.4", linestyle="--", linewidth=1)
        x, y = (axis_label(outcome, f", {level_name(factor, each)}") for each in factor.levels)
        axes.set(xlabel=x, ylabel=y)
    else:
        values = result.points[outcome.name]
        places = values.groupby(level=0).mean().rank(method="first")[values.index]
        axes.scatter(places, values, s=14, color=colour(0), alpha=0.6, linewidths=0)
        axes.set(
            xlabel=wrapped(f"Each {design.unit}, in the order of its mean", 40), ylabel=axis_label(outcome)
        )
    axes.set_title(f"ICC = {number(first.value)}")
    saving.save_figure(figure, "reliability")
    ends = [
        next(word for least, word in _GRADES if each >= least) for each in first.interval or (first.value,)
    ]
    text = (
        f"The intraclass correlation of one measurement of {outcome.shown} is {number(first.value)} "
        f"({statistics_of(first, is_full=True)}). The standard error of measurement is {number(error.value)}. "
        f"{method_of(result)}"
    )
    return Statement(verdict=f"Reliability is {' to '.join(dict.fromkeys(ends))}.", text=text)


def report_sample_size(result: Result) -> Statement:
    """Record a sample size, save its power curve, and return the answer."""
    _record(result, result.points)
    (first, sought, deviation), design = result.estimates, result.design
    where = " in each group" if first.quantity == "n_per_group" else ""
    figure, (axes,) = panels()
    axes.plot(result.points["n"], result.points["power"])
    axes.plot([0, first.value, first.value], [POWER, POWER, 0], color="0.4", linestyle="--", linewidth=1)
    needed = f"{counted(int(first.value), design.unit)}{where}"
    axes.set(xlabel=f"Sample size{where}", ylabel="Power", ylim=(0, 1.02), xlim=(0, None), title=needed)
    saving.save_figure(figure, "power")
    text = (
        f"That gives a two-sided t test at 5% a power of {POWER:.0%} to find a difference of {number(sought.value)} in "
        f"{result.outcome.shown}, given the pilot's standard deviation of {number(deviation.value)} "
        f"(d = {number(sought.value / deviation.value)}). {method_of(result)}"
    )
    return Statement(verdict=f"About {needed}.", text=text)
