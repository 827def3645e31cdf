"""Psychometric and reaction-time curves, overall or by condition."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.behaviour.parameters import ChoiceParameters
from nissl.designs.measuring import MeasureParameters
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.phrases import evidence, listed, number
from nissl.roles import Names, Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.behaviour.choices import Choices
    from nissl.designs.result import Result
    from nissl.study.measured import Measured

_SHIFTED = ("bias", "threshold")
_TERMS = {
    "bias": "bias",
    "threshold": "threshold",
    "lapse_low": "low lapse rate",
    "lapse_high": "high lapse rate",
}
_MEASURES = Options(
    {
        "bias": ("bias", "pse", "point of subjective equality"),
        "threshold": ("threshold", "jnd", "sensitivity", "slope", "steeper", "shallower"),
        "lapse_low": ("lapse", "lapses", "lapse rate"),
        "lapse_high": ("lapse", "lapses", "lapse rate"),
        "median_reaction_time": ("median reaction time",),
    }
)


class Parameters(MeasureParameters, ChoiceParameters):
    target: str = Field("", description="A column of conditions, such as blocks, that each get a curve")
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="Of bias, threshold (both if empty), lapse_low, lapse_high and median_reaction_time"
    )
    per: Literal["found", "animal", "session"] = Field(
        "found",
        description="What gets a curve of its own. If found, three animals or more do; "
        "with fewer, the bias is compared on pooled trials and the threshold session by session",
    )
    reaction_time: Annotated[str, Names("column", "numbers", ("rt", "rt is"), True)] = Field(
        "",
        description="The column of reaction times (found if empty). "
        "A condition can limit them, in seconds, as in 'reaction_time <= 10'",
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    choices, times = _select(data, parameters)
    if _needs_engine(choices, parameters):
        from nissl.designs import analysing

        plan = analysing.preview(_measured(choices, times, parameters), _asked(choices, parameters))
        method = "Error function with bias, threshold and two lapse rates, fitted to each one's own trials"
        details = [choices.sample_sizes, *choices.readings, method, *plan.details]
        return choices.card(plan.title, plan.unit, details, pace=8)
    by = f" by {choices.selection.target}" if parameters.target else ""
    method = f"Error function with bias, threshold and two lapse rates; intervals over {choices.over}"
    if by and choices.unit == "session" and not choices.is_accuracy:
        method += "; the bias is compared on pooled trials, and the threshold on each session's own curves"
    return choices.preview(
        f"Psychometric curves{by}", [listed(choices.selection.sized_names()) if by else "", method], pace=4
    )


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return the terms of a curve for each animal or session, in each condition."""
    return _measured(*_select(data, parameters), parameters)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    choices, times = _select(data, parameters)
    if not _needs_engine(choices, parameters):
        return _report_pooled(choices, times, parameters.permutations if parameters.target else 0)
    from nissl.behaviour.curves import order_effect
    from nissl.designs.analysing import analyse

    labels = choices.selection.labels
    if labels.any() and (why := order_effect(choices.trials.assign(later=labels == labels.max()))):
        nissl.caveat(f"{why.capitalize()}.")
    measured, asked = _measured(choices, times, parameters), _asked(choices, parameters)
    statement = analyse(measured, asked, _record_shifts if asked.analysis == "compare" else None)
    _report_pooled(choices, times, 0)
    return statement


def _needs_engine(choices: "Choices", parameters: Parameters) -> bool:
    """Return whether each animal or session gets a curve. One animal's conditions are tested on its trials."""
    further = parameters.model_copy(update={"target": ""}).asks_for_design
    chosen = parameters.measures or parameters.ranks or parameters.trend or parameters.per != "found"
    return further or bool(parameters.target and (choices.unit == "animal" or chosen))


def _measured(choices: "Choices", times: "pd.Series | None", parameters: Parameters) -> "Measured":
    from nissl.behaviour.terms import measured_terms

    by_session = parameters.per == "session" or (parameters.per == "found" and choices.unit != "animal")
    return measured_terms(choices, parameters.design_columns, times, by_session)


def _asked(choices: "Choices", parameters: Parameters) -> Parameters:
    """Return the parameters for the table of curves, whose trials are chosen and pooled already."""
    groups = parameters.groups
    if any("|" in each for each in groups):
        groups = choices.selection.names
    is_single = choices.is_accuracy or parameters.analysis in ("equivalence", "reliability", "power")
    measures = parameters.measures or (["threshold"] if is_single else list(_SHIFTED))
    return parameters.model_copy(update={"where": [], "groups": groups, "measures": measures})


def _record_shifts(results: "Sequence[Result]") -> None:
    """Record each term's change from one condition to a later one, the bias first."""
    for result in sorted(results, key=lambda each: each.position):
        factors = result.design.factors
        contrasts = [each for each in result.estimates if len(each.levels) == 2 and len(factors) == 1]
        for each in contrasts:
            pair = " to ".join(map(factors[0].variable.level, each.levels))
            name = f"{result.outcome.name}_shift" + (f" {pair}" if len(contrasts) > 1 else "")
            interval = each.interval and (-each.interval[1], -each.interval[0])
            nissl.record(name[:200], -each.value, interval=interval, p=each.p, n=each.n)


def _report_pooled(choices: "Choices", times: "pd.Series | None", permutations: int) -> Statement:
    """Report and draw the curves of the pooled trials. With `permutations`, also test the conditions on them."""
    from nissl.behaviour.choice_figures import by_stimulus, curves_figure
    from nissl.behaviour.curves import OF_SESSIONS, fit_with_errors, record_model, shifts
    from nissl.designs.verdicts import write_up

    names, labels, trials = choices.selection.names, choices.selection.labels, choices.trials
    record_model(choices)
    nissl.method(
        "statistics",
        f"Curves of the pooled trials had t intervals from a jackknife over the {choices.parts_in_words}.",
    )
    overall = fit_with_errors(choices, np.ones(len(labels), bool))
    fits = (
        [fit_with_errors(choices, labels == group) for group in range(len(names))] if names[1:] else [overall]
    )

    changes = shifts(choices, fits, permutations) if names[1:] and permutations else {}
    described = {}
    for (term, first, second), effect in changes.items():
        finding = effect.record(
            f"{term}_shift" + (f" {names[first]} to {names[second]}" if len(changes) > 2 else "")
        )
        whose = OF_SESSIONS if effect.method.endswith(OF_SESSIONS) else "of the pooled trials"
        pair = f"from {names[first]} to {names[second]}"
        described[f"{pair} the {term} {whose} changes by {evidence(finding)}"] = effect
    terms = overall.effects()
    said = {
        term: evidence(terms[term].record(term))
        for term in ("threshold", "bias", "lapse_low", "lapse_high")
        if term in terms
    }
    for name, fit in zip(names, fits if names[1:] else [], strict=False):
        for term, effect in fit.effects().items():
            effect.record(f"{term} {name}")
    bias, lapses = "", f"the lapse rate is {number(overall.terms[3])}"
    if not choices.is_accuracy:
        bias = f" and the bias {said['bias']}"
        lapses = f"the lapse rates are {number(overall.terms[2])} and {number(overall.terms[3])}"
    text = (
        f"Over all trials the threshold is {said['threshold']}{bias}, in units of {choices.axis}; {lapses}."
    )
    shares, speeds = by_stimulus(choices, trials.choice > 0, "mean"), None
    if times is not None:
        # Reaction times are skewed, so units are averaged on a log scale.
        speeds = by_stimulus(choices, times.apply(np.log), "median")
        speeds[["mean", "low", "high"]] = np.exp(speeds[["mean", "low", "high"]])
        median = nissl.record("median_reaction_time", times[trials.index].median(), n=choices.n)
        text += f" The median reaction time is {number(median.value)} s."
        nissl.exclude(
            int(times[trials.index].isna().sum()), "trial", "from reaction times only: none above zero"
        )
        nissl.save_table(speeds.assign(condition=np.take(names, speeds.condition)), "reaction_times")
    text += f" Intervals are over {choices.over} ({choices.sample_sizes})."
    if flat := [
        name
        for name, fit in zip(names, fits, strict=True)
        if fit.terms[1] > np.ptp(trials.stimulus) / 2 or fit.terms[2:].max() > 0.35
    ]:
        nissl.caveat(
            f"The curve of {listed(flat)} is shallow or does not level off, so its terms are poorly determined."
        )
    choices.report()
    nissl.save_figure(curves_figure(choices, fits, shares, speeds), "psychometric")
    nissl.save_table(shares.assign(condition=np.take(names, shares.condition)), "choices")

    sentences = []
    for (term, first, second), effect in changes.items():
        pair = f"{names[first]} to {names[second]}"
        sentences.append(
            f"From {pair}, the {term} changed by {effect.tabled(f'Change in {term}, {pair}', 'Holm')}."
        )
    pooled = [
        f"the {_TERMS[term]} was {each.tabled(f'Pooled {_TERMS[term]}')}" for term, each in terms.items()
    ]
    write_up.results(
        *sentences,
        f"Pooled over {choices.sample_sizes}, {listed(pooled)}.",
        f"Bias and threshold are in units of {choices.axis}.",
        ""
        if times is None
        else f"The reaction time was {write_up.median_and_spread(times[trials.index], 'trial', 's')}.",
    )
    if not changes:
        return Statement(verdict=f"The threshold is {number(overall.terms[1])}.", text=text)
    first_two = sorted(described, key=lambda each: not described[each].holds)[:2]
    text = f"F{'; '.join(first_two)[1:]}, each p corrected. {text}"
    if moved := list(dict.fromkeys(term for (term, *_), effect in changes.items() if effect.holds)):
        return Statement(verdict=f"The curves differ in {listed(moved)}.", text=text)
    if untested := [effect.method for effect in changes.values() if effect.p is None]:
        return Statement(
            verdict="Cannot tell.",
            text=f"{text.replace(', each p corrected', '')} There is no p: {untested[0]}.",
        )
    return Statement(verdict="No evidence that the curves differ.", text=text)


def _select(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Choices, pd.Series | None]":
    from nissl.behaviour.choices import FEWEST_TRIALS, select_choices
    from nissl.behaviour.codings import read_reaction_time
    from nissl.behaviour.curves import FEWEST_LEVELS

    unit = "" if parameters.unit == "rows" else parameters.unit
    # What a measure is related to, or predicted by, may be an amount rather than groups.
    target = parameters.target if parameters.groups or parameters.analysis == "compare" else ""
    choices = select_choices(
        data,
        parameters,
        target,
        parameters.groups,
        further=parameters.design_columns,
        unit=unit,
        needs="strength",
        reaction_time=parameters.reaction_time,
    )
    selection = choices.selection if parameters.groups else choices.selection.without_small(FEWEST_TRIALS)
    times, how = read_reaction_time(choices.source.table, parameters.reaction_time)
    readings = list(dict.fromkeys([*choices.readings, how]))
    choices = replace(choices, selection=selection.require(FEWEST_TRIALS), readings=readings)
    if (levels := choices.trials.stimulus.groupby(selection.labels).nunique().min()) < FEWEST_LEVELS:
        raise InputError(
            f"A curve needs {FEWEST_LEVELS} levels of the stimulus, and {choices.axis} has as few as {levels}."
        )
    return choices, times if times is not None and times[choices.trials.index].notna().any() else None
