"""Resolving a question against a measure: its rows, its outcomes and its design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from nissl.designs.amounts.blocks import with_blocks_settled
from nissl.designs.contrasts import with_controls, with_references
from nissl.designs.parameters import DesignParameters, require_groups_left
from nissl.designs.relations import predicting
from nissl.designs.relations.places import with_places
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import left_out, listed
from nissl.selection.rows import MAX_GROUPS, Selection, select
from nissl.study.design import Design
from nissl.study.hints import Hint, hint_of, suggests_clock, suggests_event, suggests_numbering
from nissl.study.inference import design_of, variable_of
from nissl.study.kinds import MOST_SCORES, is_coded_category
from nissl.study.measured import Measured
from nissl.study.stated import ROWS, stated_for
from nissl.study.units.structure import ids_of, stated_unit
from nissl.study.variables import Variable
from nissl.tables.table import Table

MOST_OUTCOMES = 2000
_MOST_SHARES = 6
_MOST_OUT_OF_RANGE = 1 / 3


@dataclass(frozen=True)
class Prepared:
    """A question, resolved against a measure: its design, its outcomes, and the rows that were left out."""

    design: Design
    outcomes: list[Variable]
    exclusions: list[Exclusion]
    giveaways: Sequence[str] = ()
    """Of a prediction: the columns off which its target can be read."""
    is_imputed: bool = False
    """Whether missing values are filled in, so that their rows are not left out."""


def prepare(measured: Measured, parameters: DesignParameters, is_plan: bool = False) -> Prepared:
    """Return the design and the outcomes that the parameters name. In a plan, a recipe's values are stand-ins."""
    require_groups_left(parameters)
    table, parameters = measured.table, with_roles(measured.table, parameters)
    outcomes = column_names(table, parameters.measures) or [each.name for each in measured.outcomes]
    target = table.column(parameters.target) if parameters.target else ""
    factors = column_names(
        table, [target, *parameters.factors, parameters.main_effect, *parameters.predictors]
    )
    covariates = column_names(table, parameters.covariates)
    is_unnamed = not outcomes
    outcomes = outcomes or measures_of(table, [*factors, *covariates, parameters.unit])
    if parameters.analysis != "predict":
        outcomes = _apart_from_events(table, outcomes, [*factors, *covariates], is_unnamed)
    _require_roles(measured, outcomes, factors)
    if not factors and parameters.analysis == "compare" and parameters.against is None:
        raise InputError("Say which groups to compare, or which value to test against.")
    if not target and parameters.groups and factors:
        target = factors[0]
    is_series = (
        bool(target)
        and table.frame[target].dtype.kind in "iuf"
        and table.frame[target].nunique() > MAX_GROUPS
    )
    if is_series and not parameters.groups and (parameters.trend or parameters.analysis != "compare"):
        target = ""
    amounts = column_names(table, parameters.predictors) if parameters.analysis == "relate" else []
    categories = [name for name in amounts if _is_category(table, name, is_alone=len(amounts) == 1)]
    amounts = [name for name in amounts if name not in categories]
    if (
        parameters.analysis == "predict"
        and factors
        and not parameters.groups
        and _is_amount(table, factors[0])
    ):
        target, amounts = "", factors[:1]
    selection = kept_in_groups(table, "row", target, parameters.groups, parameters.where)
    # What a filter holds at one value is neither compared nor adjusted for, as long as a factor is left.
    fixed = (
        [name for name in (*factors, *covariates) if table.labels(name)[selection.group.index].nunique() == 1]
        if parameters.where
        else []
    )
    if set(factors) <= set(fixed) or parameters.main_effect in fixed or parameters.analysis == "predict":
        fixed = [name for name in fixed if name not in factors]
    factors, covariates, amounts = (
        [name for name in each if name not in fixed] for each in (factors, covariates, amounts)
    )
    target = "" if target in fixed else target
    if target:
        selection.require(
            1, groups=2 if parameters.analysis == "compare" and parameters.against is None else 1
        )
    design = design_of(
        measured,
        outcomes,
        factors,
        covariates,
        parameters.unit or (_curves(table, factors) if parameters.analysis == "describe" else ""),
        selection.rows,
        amounts=amounts,
        pairing=parameters.pairing,
        models_items=parameters.analysis == "compare",
    )
    if fixed:
        note = f"The rows kept are all alike in {listed(fixed)}, which therefore plays no part."
        design = replace(design, notes=[*design.notes, note])
    if target:
        design = _with_groups(design, selection)
    if guessed := [name for name in categories if variable_of(table, name).kind != "category"]:
        note = (
            f"The numbers in {listed(guessed)} may be codes, so they count as categories. "
            f"For a slope, say “{guessed[0]} is an amount”."
        )
        design = replace(design, notes=[*design.notes, note])
    if (
        parameters.pairing == "paired"
        and design.factors
        and not any(each.is_within for each in design.factors)
    ):
        raise InputError(
            f"No {design.unit} is in two groups, so nothing is paired. Say which column names the pairs."
        )
    if parameters.analysis == "compare":
        design = with_controls(design, parameters)
    if is_unnamed:
        outcomes = [name for name in outcomes if not _is_schedule(design, name)] or outcomes
    known = {each.name: each for each in measured.outcomes}
    variables = [known.get(name) or variable_of(table, name) for name in outcomes]
    design = replace(design, covariates=[known.get(each.name, each) for each in design.covariates])
    if parameters.analysis == "compare" and all(each.event for each in variables):
        design = with_references(design, parameters, target if parameters.groups else "")
    for name in outcomes:
        _require_in_range(table, design, name)
    if parameters.analysis in ("compare", "describe", "relate", "predict"):
        design, variables = _with_shares(table, design, variables)
    unit = parameters.unit or stated_unit(table)
    if parameters.analysis == "relate" and unit.casefold() != ROWS:
        design = with_places(design, table, outcomes)
    are_known = not (is_plan and measured.outcomes)
    design = with_blocks_settled(
        design, variables, parameters, is_unit_stated=bool(unit), are_values_known=are_known
    )
    unchosen = selection.named(design.ids, design.table_row).exclusions
    exclusions = [*measured.exclusions, *unchosen, *design.exclusions]
    if parameters.analysis != "predict":
        return Prepared(design, variables, exclusions)
    kept = predicting.predictable(
        design,
        [each.name for each in variables],
        are_features_named=bool(parameters.measures),
        are_classes_named=bool(parameters.groups),
    )
    variables = [each for each in variables if each.name in kept.features]
    return Prepared(kept.design, variables, [*exclusions, *kept.exclusions], kept.giveaways, is_imputed=True)


def with_own_covariates(measured: Measured, parameters: DesignParameters) -> DesignParameters:
    """Return the parameters with those of a recipe's outcomes that are adjusted for as covariates only.

    A covariate may have only some words of the outcome's name, as "amplitude" has of "spindle_amplitude".
    """

    def words(name: str) -> set[str]:
        return set(name.casefold().replace("_", " ").split())

    columns, covariates = {str(name).casefold(): name for name in measured.table.frame}, []
    for name in parameters.covariates:
        fitting = [each for each in measured.outcomes if words(name) <= words(each.name)]
        if name.casefold() in columns or not fitting:
            covariates.append(columns.get(name.casefold(), name))
        elif fitting[1:]:
            raise InputError(
                f"To adjust for it, name one of {listed((each.shown for each in fitting), 'or')}."
            )
        else:
            covariates.append(fitting[0].name)
    if not {each.name for each in measured.outcomes} & set(covariates):
        return parameters
    named = parameters.measures or [each.name for each in measured.outcomes]
    if not (outcomes := [each for each in named if each not in (*covariates, *parameters.covariates)]):
        raise InputError("A measure cannot be adjusted for itself. Name another to compare.")
    return parameters.model_copy(update={"measures": outcomes, "covariates": covariates})


def _curves(table: Table, factors: list[str]) -> str:
    """Return the column of trials, if each is a time course and no id groups them. Else return ""."""
    frame = table.frame
    times = [name for name in factors if suggests_clock(name) or variable_of(table, name).kind == "time"]
    trials = [name for name in frame if name not in factors and hint_of(name) == Hint.TRIAL]
    found = [
        name for name in trials if not frame[name].is_unique and not frame.duplicated([name, *factors]).any()
    ]
    return found[0] if times and found and not ids_of(table) else ""


def _is_category(table: Table, name: str, is_alone: bool) -> bool:
    """Return whether a predictor's numbers are three or more codes, to which no line should be fitted.

    Among several predictors, numbers that only count off a few levels are codes too, which is safe if they are not.
    """
    values, kind = table.frame[name], variable_of(table, name).kind
    if values.dtype.kind not in "iuf" or values.nunique() < 3:
        return False
    if kind in ("category", "time") or is_alone or "kind" in stated_for(table, name).fields:
        return kind == "category"
    is_counted_off = values.min() in (0, 1) and values.max() - values.min() < values.nunique() <= MOST_SCORES
    return bool(is_counted_off and is_coded_category(table, name))


def _is_amount(table: Table, name: str) -> bool:
    values = table.frame[name]
    return (
        values.dtype.kind in "iuf" and values.nunique() > _MOST_SHARES and not is_coded_category(table, name)
    )


def with_roles(table: Table, parameters: DesignParameters) -> DesignParameters:
    """Return the parameters with what is related to as `predictors`, and what is predicted as `target`."""
    update: dict[str, object] = {}
    if parameters.analysis == "relate" and not parameters.predictors:
        if parameters.factors:
            update = {"predictors": parameters.factors}
        elif parameters.target and not parameters.groups:
            update = {"predictors": [parameters.target], "target": ""}
    elif parameters.analysis == "predict" and parameters.predictors:
        if not parameters.target and len(parameters.measures) != 1:
            raise InputError("Name one column to predict.")
        target = parameters.target or parameters.measures[0]
        update = {"target": target, "measures": parameters.predictors, "predictors": []}
    return _with_time_as_outcome(table, parameters.model_copy(update=update))


def column_names(table: Table, names: Sequence[str]) -> list[str]:
    """Return these columns as the table spells them, each once."""
    return list(dict.fromkeys(table.column(name) for name in names if name))


def kept_in_groups(
    table: Table, unit: str, target: str, groups: Sequence[str], where: Sequence[str]
) -> Selection:
    """Return the rows that meet the conditions, in groups. A group that only other rows have is not missed."""
    kept = select(table, unit, "", [], where)
    if kept.group.empty:
        raise InputError(f"No row of {table.name} is left. {left_out(kept.exclusions)}")
    grouped = select(replace(table, frame=table.frame.loc[kept.group.index]), unit, target, groups, [])
    exclusions = [*kept.exclusions, *grouped.exclusions]
    return replace(grouped, exclusions=exclusions, dropped=[*kept.dropped, *grouped.dropped])


def measures_of(table: Table, used: Sequence[str]) -> list[str]:
    """Return the columns of numbers that vary, are no ids and have no other role."""
    taken = {*(name.casefold() for name in used), *(each.source.casefold() for each in ids_of(table))}
    numbers = [name for name in table.frame.select_dtypes("number") if name.casefold() not in taken]
    numbers = [name for name in numbers if hint_of(name) != Hint.TRIAL or "trial" not in name.casefold()]
    numbers = [
        name for name in numbers if not (suggests_numbering(name) and table.frame[name].diff().min() >= 1)
    ]
    return [name for name in numbers if table.frame[name].nunique() > 1 and not hint_of(name).is_id]


def _is_schedule(design: Design, name: str) -> bool:
    """Return whether a number is set by the design, as the minutes of a time course are: each unit has each once."""
    cells = [design.units, *(design.frame[each.name] for each in design.factors)]
    values = design.frame[name].groupby(cells)
    sizes = values.count()
    is_shared = len(sizes) > 2 and 1 < design.frame[name].nunique() <= 1.5 * sizes.median()
    return bool(is_shared and values.nunique().equals(sizes))


def _with_time_as_outcome(table: Table, parameters: DesignParameters) -> DesignParameters:
    """Return a relation the other way round if its one predictor is a censored time, which only an outcome can be."""
    if parameters.analysis == "relate" and len(parameters.measures) == len(parameters.predictors) == 1:
        names = column_names(table, parameters.predictors)
        if len(names) == 1 and variable_of(table, names[0]).event:
            return parameters.model_copy(update={"measures": names, "predictors": parameters.measures})
    return parameters


def _apart_from_events(table: Table, outcomes: list[str], terms: list[str], is_unnamed: bool) -> list[str]:
    """Refuse a time whose own mark of censoring is a term. Among outcomes that nobody named, leave it out."""
    events = {name: variable_of(table, name).event for name in outcomes if terms and name in table.frame}
    times = [name for name, event in events.items() if event in terms]
    # A column that was taken for the mark by its values alone may be a group in which nothing ended.
    times = [
        name
        for name in times
        if "event" in stated_for(table, name).fields
        or suggests_event(events[name], table.labels(events[name]).dropna().unique())
    ]
    if times and (not is_unnamed or times == outcomes):
        raise InputError(
            f"{events[times[0]]} says whether each {times[0]} ended or was censored. It is part of the outcome, so "
            "it cannot be a factor or a covariate. Name the groups to compare."
        )
    return [name for name in outcomes if name not in times]


def _require_roles(measured: Measured, outcomes: list[str], factors: list[str]) -> None:
    if not outcomes:
        raise InputError("The table has too few columns of numbers for this. Name the measures.")
    if len(outcomes) > MOST_OUTCOMES:
        raise InputError(
            f"That makes {len(outcomes):,} outcomes, and {MOST_OUTCOMES:,} is the limit. Name fewer."
        )
    for name in factors:
        if name in measured.fitted_to:
            raise InputError(f"The measure was fitted to {name}, so it cannot be tested against it.")
        values = measured.table.frame[name].dropna()
        if (
            len(values) > 2
            and values.is_unique
            and (values.dtype.kind not in "iuf" or variable_of(measured.table, name).kind == "id")
        ):
            raise InputError(f"{name} only names each row, so it does not define groups.")


def _require_in_range(table: Table, design: Design, name: str) -> None:
    """Refuse an outcome whose remaining values would not stand for their group."""
    meaning, factor = table.meaning(name), next((each for each in design.factors if each.levels), None)
    if not meaning.out_of_range:
        return
    groups = design.frame[factor.name] if factor else pd.Series("the rows", design.frame.index)
    for level, lacking in design.frame[name].isna().groupby(groups):
        if min(lacking.sum(), meaning.out_of_range) > _MOST_OUT_OF_RANGE * len(lacking):
            raise InputError(
                f"{meaning.caveats[0]} Here they are too many: {lacking.mean():.0%} of {level} have no number. "
                "What should stand for them? Write it into those cells, such as half the limit."
            )


def _with_shares(table: Table, design: Design, outcomes: list[Variable]) -> tuple[Design, list[Variable]]:
    """Return the design and outcomes, with a yes-or-no outcome for each level of one that is a category."""
    found, shares = [], {}
    for outcome in outcomes:
        labels = design.frame[outcome.name]
        if labels.dtype.kind in "iufb":
            found.append(outcome)
            continue
        if labels.nunique() > _MOST_SHARES:
            table.numbers(outcome.name)
        for level in sorted(labels.dropna().unique()):
            name = f"share {outcome.name} {level}"
            shares[name] = labels.eq(level).astype(float).where(labels.notna())
            found.append(Variable(name=name, kind="binary", levels={"0": "", "1": ""}))
    return replace(design, frame=design.frame.assign(**shares)), found


def _with_groups(design: Design, selection: Selection) -> Design:
    """Return the design whose first factor has the chosen groups as its levels, in their order."""
    factor, labels = design.factors[0], selection.table.labels(selection.target)
    members = labels[selection.group.index].groupby(selection.group).unique()
    levels, words = [], dict(factor.variable.levels)
    for own, name in zip(members, selection.names, strict=True):
        levels.append(own[0] if len(own) == 1 else name)
        if len(own) == 1 and not words.get(own[0]) and name != f"{selection.target} {own[0]}":
            words[own[0]] = name
    frame = design.frame.assign(**{factor.name: selection.group.map(dict(enumerate(levels))).astype(object)})
    levels = [each for each in levels if (frame[factor.name] == each).any()]
    factor = replace(factor, levels=levels, variable=factor.variable.model_copy(update={"levels": words}))
    return replace(design, frame=frame, factors=[factor, *design.factors[1:]])
