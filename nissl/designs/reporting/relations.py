"""Findings, words and figures of correlations, regressions and predictions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nissl import output
from nissl.designs.relations.relating import WITHIN
from nissl.designs.reporting.panels import MOST_DOTS, axis_label, plot_estimates, plot_scatter
from nissl.designs.reporting.recording import record_context, record_estimate, table_line, with_codes
from nissl.designs.reporting.wording import (
    cannot_tell,
    contrast_of,
    holds,
    level_name,
    method_of,
    scope_of,
    statistics_of,
)
from nissl.designs.result import Estimate, Result
from nissl.figures import caption, panels, plot_confusion, saving, wrapped
from nissl.findings import Statement
from nissl.phrases import counted, listed, number, p_if_tested

_MOST_LINES, _MOST_FINDINGS = 12, 600


def report_relations(results: Sequence[Result]) -> Statement:
    """Record correlations or regressions, save their figure and tables, and return the answer. The first leads."""
    best, first = results[0], results[0].estimates[0]
    for result in results[:_MOST_FINDINGS]:
        own = result.estimates[0]
        record_estimate(own.quantity if len(results) == 1 else f"{own.quantity} {_pair(result)}", own)
    for each in best.estimates[1:]:
        about = f"{each.terms[0]}: {contrast_of(best.design, each)}" if each.levels else listed(each.terms)
        record_estimate(f"{each.quantity} {about}" if first.quantity == "r2" else each.quantity, each)
    sentences = _regression(best) if first.quantity == "r2" else _correlation(best)
    if len(results) > 1:
        passed = [each for each in results if holds(each.estimates[0])]
        output.record("associations_that_hold", len(passed), n=len(results) + best.untested)
        others = [f"{_pair(each)} ({number(each.estimates[0].value)})" for each in passed[1:]]
        also = f", also {listed(others, most=3)}" if others else ""
        sentences.append(
            f"Of {len(results) + best.untested:,} pairs, "
            f"{len(passed)} {'holds' if len(passed) == 1 else 'hold'}{also}; "
            "each p is corrected, the intervals are not."
        )
    record_context(results)
    saving.save_figure(_relation_figure(results), "association")
    if len(best.points) <= MOST_DOTS:
        output.save_table(with_codes(best.points, best), "points")
    else:
        output.note(f"The {len(best.points):,} points were not saved again as a table.")
    lines = [
        table_line(each, f"{each.quantity} {contrast_of(result.design, each)}".strip())
        | {"x": listed(each.terms), "y": result.outcome.name, **each.at}
        for result in results
        for each in result.estimates
    ]
    output.save_table(pd.DataFrame(lines), "correlations")
    text = " ".join([*sentences, method_of(best)])
    if best.obstacle or first.p is None:
        return cannot_tell(best.obstacle or "no valid test exists", text)
    if not holds(first) and any(each.role == "correlation" and holds(each) for each in best.estimates):
        unit = best.design.unit
        return Statement(
            verdict=f"Related from one {unit} to another, with no evidence of it within each.", text=text
        )
    if not holds(first):
        return Statement(verdict="No evidence of an association.", text=text)
    side = "" if first.role != "correlation" else "positively " if first.value > 0 else "negatively "
    return Statement(verdict=f"They are {side}related.", text=text)


def _pair(result: Result) -> str:
    return f"{listed(each.variable.shown for each in result.design.factors)} with {result.outcome.shown}"


def _full(estimate: Estimate) -> str:
    statistics = statistics_of(estimate, is_full=True)
    return f"{number(estimate.value)} ({statistics})" if statistics else number(estimate.value)


def _correlation(result: Result) -> list[str]:
    design, (first, *others) = result.design, result.estimates
    if first.role != "correlation":
        return [f"For {_pair(result)}, the {first.quantity} is {_full(first)}."]
    kinds = ["partial"] if design.covariates else []
    kinds += ["rank"] if first.at["scale"] == "ranks" else []
    scope = scope_of(design, first)
    sentences = [f"The {' '.join([*kinds, 'correlation'])} of {_pair(result)}, {scope}, is {_full(first)}."]
    if (
        not holds(first)
        and first.interval
        and first.interval[0] < 0 < first.interval[1]
        and not result.obstacle
    ):
        sentences.append(
            "That rules out only an r below {} or above {}.".format(*map(number, first.interval))
        )
    x = design.factors[0].variable
    for each in others:
        if each.role == "slope" and holds(first):
            sentences.append(
                f"{result.outcome.shown} changes by {_full(each)} per {x.unit or 'unit'} of {x.shown}."
            )
        elif each.role == "correlation":
            sentences.append(
                f"From one {design.unit} to another, r is {number(each.value)} ({p_if_tested(each.p)})."
            )
    return sentences


def _regression(result: Result) -> list[str]:
    design, (first, *others) = result.design, result.estimates
    names = {each.name: each.variable.shown for each in design.factors}
    subject = listed(names.values(), most=5)
    subject = f"Together, {subject} account" if len(names) > 1 else f"{subject} accounts"
    sentences = [f"{subject} for {result.outcome.shown} with an R² of {_full(first)}."]
    slopes = sorted((each for each in others if each.role == "slope"), key=lambda each: each.p or 0)
    if parts := [f"{names[each.terms[0]]} {_full(replace(each, effect_size=None))}" for each in slopes]:
        sentences.append(
            f"The slopes, each with the others held fixed and its p not corrected: {listed(parts, most=4)}."
        )
    for test in (each for each in others if each.role == "effect"):
        pairs = [each for each in others if each.role == "contrast" and each.terms == test.terms]
        gaps = listed((f"{contrast_of(design, each)} is {number(each.value)}" for each in pairs), most=3)
        sentences.append(
            f"As a category, {names[test.terms[0]]} has {statistics_of(test, is_full=True)}: {gaps}."
        )
    return sentences


def _relation_figure(results: Sequence[Result]) -> Figure:
    best, first = results[0], results[0].estimates[0]
    is_regression = first.quantity == "r2"
    figure, axes = panels(2 if len(results) > 1 or is_regression else 1, height=3.8)
    points = best.points if is_regression else best.points[[first.terms[0], best.outcome.name]]
    plot_scatter(axes[0], points, best.design.unit)
    x, y = points.to_numpy(float).T
    if is_regression or first.role == "correlation":
        ends = np.array([x.min(), x.max()])
        axes[0].plot(ends, y.mean() + np.cov(x, y)[0, 1] / x.var(ddof=1) * (ends - x.mean()), color="black")
        caption(axes[0], "The line is a least-squares fit to the dots.")
    caption(figure, f"{'Regression' if is_regression else 'Relation'} of {_pair(best)}.")
    caption(axes[0], _tested("R²" if is_regression else first.quantity, first))
    suffix = ", as ranks" if first.at.get("scale") == "ranks" else ""
    suffix += ", adjusted" if best.design.covariates else ""
    suffix += f", minus each {best.design.unit}'s mean" if first.at.get("scope") == WITHIN else ""
    axes[0].set(
        xlabel="Fitted value" if is_regression else axis_label(best.design.factors[0].variable, suffix),
        ylabel=axis_label(best.outcome, suffix),
        title=f"{'R²' if is_regression else first.quantity} = {number(first.value)}, {p_if_tested(first.p)}",
    )
    if is_regression:
        slopes = [each for each in best.estimates if each.role != "effect"][:_MOST_LINES]
        names = [contrast_of(best.design, each) or each.terms[0] for each in slopes]
        plot_estimates(axes[1], names, [_standardised(each) for each in slopes])
        axes[1].set_xlabel("Standardised β, with 95% interval")
        caption(axes[1], "Each row is a standardised slope, with the other predictors held fixed.")
    elif len(results) > 1:
        shown = [each for each in results if each.estimates[0].role == "correlation"][:_MOST_LINES]
        if shown:
            plot_estimates(axes[1], [_pair(each) for each in shown], [each.estimates[0] for each in shown])
            caption(axes[1], "Each row is one pair's r, and the intervals are not corrected.")
        axes[1].set(xlabel="r, with 95% interval", xlim=(-1.05, 1.05))
    return figure


def _tested(name: str, estimate: Estimate) -> str:
    """Return a legend's sentence on an estimate and its test."""
    if estimate.test is None or estimate.p is None:
        return f"{name} = {number(estimate.value)}, not tested."
    corrected = ", corrected for multiple comparisons" if estimate.correction else ""
    statistics = statistics_of(estimate, is_full=False)
    return f"{name} = {number(estimate.value)} ({estimate.test.method}, {statistics}{corrected})."


def _standardised(slope: Estimate) -> Estimate:
    scale = slope.effect_size.value / slope.value if slope.effect_size and slope.value else 0
    interval = slope.interval and (slope.interval[0] * scale, slope.interval[1] * scale)
    return replace(slope, value=slope.value * scale, interval=interval)


def report_prediction(result: Result, features: Sequence[str]) -> Statement:
    """Record a held-out score, save its figure and table, and return the answer."""
    design, factor, (first, *recalls) = result.design, result.design.factors[0], result.estimates
    names = [level_name(factor, level) for level in factor.levels]
    output.record(
        first.quantity, first.value, interval=first.interval, p=first.p, n=first.n, chance=first.neutral
    )
    for name, each in zip(names, recalls, strict=True):
        record_estimate(f"recall {name}", each)
    record_context([result])
    title = f"{number(first.value)}, {p_if_tested(first.p)}"
    if names:
        figure, axes = panels(2, height=3.8, width=8)
        plot_confusion(axes[0], result.points.to_numpy(), names)
        plot_estimates(axes[1], ["All classes", *names], result.estimates, first.neutral)
        axes[1].set(xlabel="Held-out recall (dashed: chance)", xlim=(-0.03, 1.03), title=title)
        caption(axes[1], "That is chance. Each row is a class's recall, and the top one their mean.")
        caption(axes[1], _tested("Balanced accuracy", first))
        output.save_table(result.points.set_axis(names, axis=1).assign(**{"true class": names}), "confusion")
    else:
        figure, axes = panels(height=3.8)
        plot_scatter(axes[0], result.points, design.unit)
        caption(axes[0], f"The dashed line marks a perfect prediction. {_tested('R²', first)}")
        centre = float(result.points[factor.name].mean())
        axes[0].axline((centre, centre), slope=1, color="0.4", linestyle="--", linewidth=1)
        axes[0].set(
            xlabel=axis_label(factor.variable),
            ylabel=wrapped("Predicted, held out", 34),
            title=f"R² = {title}",
        )
        output.save_table(with_codes(result.points, result), "predictions")
    size = counted(design.units.nunique(), design.unit)
    caption(figure, f"Prediction of {factor.variable.shown}, with each {design.unit} held out (n = {size}).")
    saving.save_figure(figure, "classes" if names else "prediction")

    source = features[0] if len(features) == 1 else counted(len(features), "feature")
    sized = [f"{name} ({each.n})" for name, each in zip(names, recalls, strict=True)]
    aim = f"Telling {listed(sized)} apart" if names else f"Predicting {factor.variable.shown}"
    score = (
        f"a balanced accuracy of {_full(first)}, where chance is {number(first.neutral)}"
        if names
        else f"an R² of {_full(first)}"
    )
    text = f"{aim} from {source} gives {score}. {method_of(result)} Each {design.unit} was held out whole."
    is_above = first.interval is not None and first.interval[0] > first.neutral
    if result.obstacle:
        return cannot_tell(result.obstacle, text)
    if not holds(first) and is_above:
        return cannot_tell(
            "the interval lies above chance, but shuffled labels score as high too often", text
        )
    if not holds(first) or first.value <= first.neutral:
        return Statement(verdict="No evidence of it.", text=f"{text} That is at chance level.")
    if not is_above:
        return Statement(verdict="Yes, but only just.", text=f"{text} The interval still reaches chance.")
    gain = (first.value - first.neutral) / (1 - first.neutral)
    return Statement(
        verdict=f"Yes, {'clearly' if gain >= 0.7 else 'moderately' if gain >= 0.4 else 'weakly'}.", text=text
    )
