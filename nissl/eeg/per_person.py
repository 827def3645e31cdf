"""Handing on what was measured in each person to the statistics engine."""

import re
import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from nissl import output
from nissl.arrays import Floats
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.designs.result import Estimate, Result
from nissl.eeg.figures import Panel, measure_figure, save_maps
from nissl.eeg.parameters import PeopleParameters
from nissl.eeg.removed import BAD_CHANNELS, BLINK_RATE, REJECTED_SHARE, Removed, removed_table
from nissl.eeg.scalp.contrasts import Contrast, Scalp, contrasts_of
from nissl.figures import saving
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import number
from nissl.study.measured import Choice, Measured
from nissl.study.variables import Variable
from nissl.tables.table import Meaning, Table

_MOST_LEVELS = 12


@dataclass(frozen=True)
class MeasuredEEG(Measured):
    """A row for each person and condition. `panels` draw what the values were taken from, such as spectra."""

    condition: str = ""
    """The column of the conditions within people, if there are any."""
    panels: list[Panel] = field(default_factory=list)
    summary: str = ""
    """What the values are, in a sentence that ends the answer."""
    scalp: Scalp | None = None


@dataclass(frozen=True)
class Values:
    """What a recipe measured: `values` is conditions by people by outcomes."""

    outcomes: Sequence[Variable]
    values: Floats


@dataclass(frozen=True)
class Variants:
    """A measure's choices, and its values under the options that differ from the main ones."""

    choices: list[Choice]
    vary: Callable[[Mapping[str, str]], Values]


def is_grouped(table: Table, asked: PeopleParameters) -> bool:
    """Return whether the target sorts people into groups, rather than being an amount such as a score."""
    if not asked.target or asked.groups:
        return bool(asked.target)
    values = table.frame[table.column(asked.target)].dropna()
    if values.dtype.kind not in "iuf":
        return True
    is_few = values.nunique() <= min(_MOST_LEVELS, max(2, len(values) / 2))
    return is_few and not asked.trend and asked.analysis != "relate"


def wants_change(asked: PeopleParameters, conditions: Sequence[str]) -> bool:
    """Return whether each person's change between two conditions is the outcome, as in a correlation."""
    is_compared = asked.analysis in ("compare", "describe") and not asked.ranks and not asked.predictors
    return len(conditions) == 2 and bool(asked.between) and not is_compared


def as_measured(
    people: Table,
    conditions: Sequence[str],
    outcomes: Sequence[Variable],
    values: Floats,
    removed: Sequence[Removed] = (),
    facts: Mapping[str, Sequence[object]] | None = None,
    *,
    as_change: bool = False,
) -> MeasuredEEG:
    """Join `values` (conditions by people by outcomes) to the rows of `people`.

    What was `removed` from each person, and their `facts`, are screened as confounds. With `as_change`, a row
    holds the first condition minus the second.
    """
    if as_change:
        output.method(
            "statistics", f"The outcome was each person's change, {conditions[0]} minus {conditions[1]}."
        )
        outcomes, values, conditions = _changes(outcomes, conditions), values[:1] - values[1:], conditions[:1]
    count, taken = len(conditions), [str(name) for name in people.frame]
    frame = pd.concat([people.frame] * count, ignore_index=True)
    person = _free_name("person", taken)
    frame[person] = [str(who) for who in people.frame.index] * count
    outcomes = [each.model_copy(update={"name": _free_name(each.name, taken)}) for each in outcomes]
    frame[[each.name for each in outcomes]] = values.reshape(len(frame), -1)
    screened = {name: list(own) * count for name, own in (facts or {}).items()}
    if removed:
        screened |= removed_table([*removed] * count).to_dict("list")
    screened = {_free_name(name, taken): own for name, own in screened.items()}
    frame, meanings, condition = frame.assign(**screened), dict(people.meanings), ""
    if count > 1:
        # The codes sort as the conditions were named, which decides what is subtracted from what.
        codes = [f"condition {letter}" for letter in string.ascii_lowercase[:count]]
        condition = _free_name("condition", taken)
        frame[condition] = np.repeat(codes, len(people.frame))
        meanings[condition] = Meaning(levels=dict(zip(codes, conditions, strict=True)))
    return MeasuredEEG(
        replace(people, frame=frame, meanings=meanings),
        outcomes,
        ids={person: "person"},
        row="measurement" if condition else "person",
        screened=list(screened),
        condition=condition,
    )


def with_variants(measured: MeasuredEEG, variants: Variants, conditions: Sequence[str]) -> MeasuredEEG:
    """Return the measure with its choices. A variant differs from it only in its outcomes."""

    def remeasure(options: Mapping[str, str]) -> Measured:
        other = variants.vary(options)
        outcomes, values = other.outcomes, other.values
        if len(values) > 1 and not measured.condition:
            outcomes, values = _changes(outcomes, conditions), values[:1] - values[1:]
        frame, names = measured.table.frame.copy(), [each.name for each in measured.outcomes]
        frame[names] = values.reshape(len(frame), -1)
        renamed = [each.model_copy(update={"name": name}) for each, name in zip(outcomes, names, strict=True)]
        return replace(measured, table=replace(measured.table, frame=frame), outcomes=renamed)

    return replace(measured, choices=variants.choices, remeasure=remeasure)


def with_scalp(measured: MeasuredEEG, scalp: Scalp | None, conditions: Sequence[str]) -> MeasuredEEG:
    """Return the measure with its values at each channel, whose rows are all people in each condition in turn."""
    if scalp and len(conditions) > 1 and not measured.condition:
        first, second = np.split(scalp.values, 2)
        scalp = replace(scalp, outcomes=_changes(scalp.outcomes, conditions), values=first, minus=second)
    return replace(measured, scalp=scalp)


def aligned(values: Floats, whose: Iterable[str], people: Iterable[str]) -> Floats:
    """Return `values` (conditions by `whose` by outcomes) for these `people`, with NaN for those who have none."""
    places = pd.Index(list(whose)).get_indexer(pd.Index(list(people)))
    return np.where(places[:, None] < 0, np.nan, values[:, places])


def _changes(outcomes: Sequence[Variable], conditions: Sequence[str]) -> list[Variable]:
    change = f"({conditions[0]} minus {conditions[1]})"
    return [each.model_copy(update={"label": f"{each.shown} {change}"}) for each in outcomes]


def preview_people(
    people: Table,
    conditions: Sequence[str],
    outcomes: Sequence[Variable],
    asked: PeopleParameters,
    choices: list[Choice],
) -> Preview:
    """Return the engine's plan before any signal is read. Noise stands in for the values, which do not shape it."""
    noise = np.random.default_rng(0).normal(size=(len(conditions), len(people.frame), len(outcomes)))
    with output.muted():
        measured = as_measured(people, conditions, outcomes, noise, as_change=wants_change(asked, conditions))
    return analysing.preview(replace(measured, choices=choices), _design(measured, asked))


def analyse_people(measured: MeasuredEEG, asked: PeopleParameters, described_as: str = "{}") -> Statement:
    """Run the analysis that is asked for, with the measure's own panels in its figure, and return the answer.

    The first finding is `<outcome>_difference`, or where nothing is compared `described_as` filled with the outcome.
    """
    design = _design(measured, asked)
    is_compared = design.analysis in ("compare", "describe")

    mapped: list[Contrast] = []

    def present(results: Sequence[Result]) -> Figure | None:
        _warn_of_related_artefacts(measured, results[0])
        if measured.scalp:
            mapped.extend(contrasts_of(results, _lead(results[0]), measured.scalp))
        if not is_compared:
            return None
        _record_headline(results, described_as)
        return measure_figure(measured, results, mapped)

    statement = analysing.analyse(measured, design, present)
    if not is_compared:
        saving.save_figure(measure_figure(measured, [], mapped), "measure")
    save_maps(measured, mapped)
    output.save_table(values_table(measured, asked), "measured")
    verdict = statement.verdict
    if measured.condition and not asked.between:
        verdict = verdict.replace("The groups", "The conditions")
    # The engine leaves a name's case alone, since it may be a column's. These are words.
    labels = "|".join(re.escape(each.shown) for each in measured.outcomes)
    text = re.sub(rf"(?:^|(?<=\. ))(?={labels})\w", lambda start: start[0].upper(), statement.text)
    return Statement(verdict=verdict, text=f"{text} {measured.summary}")


def values_table(measured: MeasuredEEG, asked: PeopleParameters) -> pd.DataFrame:
    """Return each row's person, groups, condition and outcomes, and what was removed from it."""
    table = measured.table
    names = [*measured.ids, *map(table.column, asked.between), *filter(None, [measured.condition])]
    frame = table.frame[
        list(dict.fromkeys([*names, *(each.name for each in measured.outcomes), *measured.screened]))
    ]
    if measured.condition:
        return frame.replace({measured.condition: table.meaning(measured.condition).levels})
    return frame


def _design(measured: MeasuredEEG, asked: PeopleParameters) -> DesignParameters:
    """Return what is asked, with the conditions as the last factor. The people were chosen before measuring."""
    fields = asked.model_dump(include=set(DesignParameters.model_fields) - {"where"})
    if measured.condition and not any(name.casefold() == measured.condition for name in asked.factors):
        fields["factors"] = [*asked.factors, measured.condition]
    if asked.analysis == "compare" and asked.predictors and not (asked.target or fields["factors"]):
        fields["analysis"] = "relate"
    elif asked.analysis == "compare" and not (asked.between or measured.condition) and asked.against is None:
        fields["analysis"] = "describe"
    return DesignParameters(**fields)


def _record_headline(results: Sequence[Result], described_as: str) -> None:
    """Record the strongest difference, or the first mean, under the name that it has in every EEG recipe."""
    best = results[0]
    first = best.estimates[0]
    if first.role == "summary":
        name = described_as.format(best.outcome.name)
        if not first.at:
            output.record(name, first.value, interval=first.interval, n=first.n)
        return
    lead = _lead(best)
    if lead.quantity.startswith("difference") and "slope" not in lead.quantity:
        name = f"{best.outcome.name}_difference"
        if lead is not first:
            name += f" {' minus '.join(map(best.design.factors[0].variable.level, lead.levels))}"
        output.record(name, lead.value, interval=lead.interval, p=lead.p, n=lead.n)


def _lead(result: Result) -> Estimate:
    """Return the first estimate or, if that compares many groups at once, the strongest of their differences."""
    first = result.estimates[0]
    is_omnibus = first.role == "effect" and not first.levels and len(result.design.factors) == 1
    pairs = [each for each in result.estimates if each.role == "contrast"] if is_omnibus else []
    return min(pairs, key=_weakness, default=first)


def _warn_of_related_artefacts(measured: MeasuredEEG, result: Result) -> None:
    """Caution where what cleaning removed follows an amount, such as a score. The engine screens only groups."""
    frame = measured.table.frame.drop_duplicates(next(iter(measured.ids)))
    artefacts = [name for name in (BLINK_RATE, BAD_CHANNELS, REJECTED_SHARE) if name in measured.screened]
    amounts = [each for each in result.design.factors if not each.levels and not each.is_within]
    for factor, name in product(amounts, artefacts):
        pair = pd.concat([result.design.frame[factor.name], frame[name]], axis=1).dropna()
        if pair.nunique().min() > 1 and (found := stats.spearmanr(pair)).pvalue < ALPHA:
            output.caveat(
                f"{factor.variable.shown} also goes with {name} (Spearman's r = {number(found.statistic)}). "
                "That was removed, but what remains of it could pass for an effect."
            )


def _weakness(estimate: Estimate) -> tuple[float, float]:
    return 1 if estimate.p is None else estimate.p, -abs(estimate.value)


def _free_name(name: str, taken: Sequence[str]) -> str:
    return f"{name} (EEG)" if name.casefold() in map(str.casefold, taken) else name
