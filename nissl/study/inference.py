"""The design of an analysis, inferred from a table's values and from what was stated of it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from nissl.errors import InputError
from nissl.phrases import listed
from nissl.study.design import Design, Factor, Grouping
from nissl.study.hints import suggests_clock
from nissl.study.kinds import is_coded_category, is_evenly_stepped, levels_in_order, variable_of
from nissl.study.measured import Measured
from nissl.study.questions import require_known_censoring, require_known_codes, require_known_items
from nissl.study.stated import stated_for
from nissl.study.units import partitions
from nissl.study.units.candidates import PossibleUnit
from nissl.study.units.evidence import MANY
from nissl.study.units.naming import Dropped, ids_by_structure
from nissl.study.units.structure import Structure, structure_of
from nissl.study.variables import Variable
from nissl.tables.table import Table

__all__ = ["design_of", "variable_of"]

_MOST_LEVELS = 12


def design_of(
    measured: Measured,
    outcomes: Sequence[str],
    factors: Sequence[str],
    covariates: Sequence[str] = (),
    unit: str = "",
    rows: pd.DataFrame | pd.Index | None = None,
    *,
    amounts: Sequence[str] = (),
    pairing: str = "found",
    models_items: bool = True,
) -> Design:
    """Return the design that compares or relates `outcomes` to `factors`.

    `amounts` are factors that enter as slopes, however few values they have. `rows` are those of the table to use,
    while its structure is inferred from all of them. `unit` names a column or "rows", and `pairing` is "paired" or
    "unpaired". Raises Ambiguous, with one of these two as its parameter, where the values allow two readings,
    or with `facts` where a column's kind is in doubt. Only an analysis that `models_items` asks which columns are.

    >>> frame = pd.DataFrame({"tag": np.repeat(range(4101, 4107), 5), "line": ["WT"] * 15 + ["KO"] * 15})
    >>> design_of(Measured(Table("cells", frame.assign(size=np.arange(30.0)))), ["size"], ["line"]).line()
    'line (between 6 tag IDs); 5 rows a tag ID'
    """
    table = measured.table
    outcomes = [table.column(each) for each in outcomes]
    covariates = [table.column(each) for each in covariates]
    slopes = [table.column(each) for each in amounts]
    names = list(dict.fromkeys([*map(table.column, factors), *slopes]))
    used = [*outcomes, *names, *covariates]
    if repeated := {name for name in used if used.count(name) > 1}:
        raise InputError(f"{listed(sorted(repeated))} is given in two roles. Each column can have only one.")
    made = {each.name for each in measured.outcomes}
    for name in outcomes:
        if name not in made:
            require_known_censoring(table, name, [*names, *covariates, unit])
    variables = {name: variable_of(table, name) for name in names}
    slopes = [name for name in names if not _has_levels(table, variables[name], name in slopes)]
    for name in slopes:
        require_known_codes(table, name, None if made else outcomes)
    with_levels = [name for name in names if name not in slopes]
    structure = structure_of(measured, outcomes, with_levels, slopes, covariates, unit, pairing)
    if models_items:
        require_known_items(structure.undecided)
    adjusted = [_as_covariate(table, name) for name in covariates]

    columns = {name: table.labels(name) for name in (*with_levels, *(v.name for v in adjusted if v.levels))}
    columns |= {name: _finite(table, name) for name in (*slopes, *covariates) if name not in columns}
    needed = list(columns)
    for name in outcomes:
        columns |= _outcome_columns(table, name)
    kept = np.ones(len(table.frame), bool)
    if rows is not None:
        kept = table.frame.index.isin(rows.index if isinstance(rows, pd.DataFrame) else rows)
    known = {name: columns[name].notna().to_numpy() for name in needed}
    kept, dropped = _complete(table.frame.index, kept, known, structure)
    ids = ids_by_structure(measured, structure)
    exclusions = ids.exclusions(dropped, table.frame.index[kept], structure.row)

    nested, single, row = _levels_in(structure, kept)
    crossed = [each for each in structure.crossed if partitions.count(each.codes[kept]) > 1]
    groupings = []
    for each in (*nested, *crossed):
        # A column may be both, as a session that is compared and that also holds trials.
        column = f"{each.name} (id)" if each.name in columns else each.name
        columns[column] = pd.Series(each.text, table.frame.index, object).fillna("")
        groupings.append(Grouping(column, each.noun, each in crossed))
    time = "" if row != structure.row else _time_column(table, outcomes, nested, kept)
    if time and time not in columns:
        columns[time] = table.frame[time]
    frame = pd.DataFrame(columns)[kept]
    found = [_factor(variables[name], frame, groupings, name in slopes) for name in names]
    notes = [*structure.notes, *_repeated_ids(frame, groupings[:1], names, outcomes)]
    notes += [
        f"{each.shown} is a time to an event. It is censored where {each.event} is not {each.ended}."
        for each in (variable_of(table, name) for name in outcomes if name not in made)
        if each.event
    ]
    table_row = _levels_in(structure, np.ones(len(kept), bool))[2]
    design = Design(
        frame, found, groupings, adjusted, row, time, single, exclusions, notes, table_row, table, ids
    )
    # The trials of one session have a null of their own.
    return design if time and not groupings else _with_blocks(design, structure.blocks, kept)


def _with_blocks(design: Design, candidates: list[PossibleUnit], kept: np.ndarray) -> Design:
    """Return the design with the groups of its units in which a between factor varies, or with no factor all."""
    between = [partitions.codes_of(design.frame[each.name]) for each in design.factors if not each.is_within]
    is_bare = not design.factors and not design.groupings
    for each in candidates:
        codes = each.codes[kept]
        is_mixed = is_bare or not all(partitions.determines(codes, factor) for factor in between)
        if is_mixed and partitions.count(codes) >= MANY and each.name not in design.frame:
            # A unit whose group is not known is in one of its own.
            ids = (
                pd.Series(each.text[kept], design.frame.index, object)
                .groupby(design.units)
                .transform("first")
            )
            ids = ids.where(ids.notna(), "(none) " + design.units.astype(str))
            blocks = [*design.blocks, Grouping(each.name, each.noun)]
            design = replace(design, frame=design.frame.assign(**{each.name: ids}), blocks=blocks)
    return design


def with_block_as_unit(design: Design, block: Grouping) -> Design:
    """Return the design in which one of its blocks is the unit, and the units are nested in that."""
    groupings, frame = [block, *design.groupings], design.frame
    factors = []
    for factor in design.factors:
        placed = _factor(factor.variable, frame, groupings, is_amount=True)
        factors.append(replace(factor, assigned_to=placed.assigned_to, is_within=placed.is_within))
    return replace(design, groupings=groupings, factors=factors, blocks=[])


def _repeated_ids(
    frame: pd.DataFrame, units: list[Grouping], factors: list[str], outcomes: list[str]
) -> list[str]:
    """Return a note if nearly every id has one row in a condition and a few have more, which may be a slip."""
    if not units:
        return []
    column, noun = units[0].column, units[0].noun
    is_repeated = frame.duplicated([column, *factors], keep=False)
    repeated = frame.loc[is_repeated, column].unique()
    if not 0 < len(repeated) <= max(1, frame[column].nunique() / 10) or is_repeated.mean() > 1 / 3:
        return []
    is_copy = frame.duplicated([column, *factors, *outcomes], keep=False)[is_repeated].all()
    return [
        f"{column} {listed(repeated, most=3)} {'has' if len(repeated) == 1 else 'each have'} several rows, with "
        f"{'the same' if is_copy else 'different'} values, where the others have one. They are averaged as one "
        f"{noun}. If that is a slip, correct the id."
    ]


def _has_levels(table: Table, variable: Variable, is_amount: bool) -> bool:
    values = table.frame[variable.name].dropna()
    if values.dtype.kind not in "iuf":
        return True
    if is_amount:
        return variable.kind == "category"
    is_few = values.nunique() <= min(_MOST_LEVELS, max(len(values) / 2, 2))
    return is_few or variable.kind in ("category", "binary", "id")


def _as_covariate(table: Table, name: str) -> Variable:
    """Return a covariate, with levels if it is a category. Codes count as one, which is safe if they are not."""
    variable = variable_of(table, name)
    is_number = table.frame[name].dtype.kind in "iuf"
    is_open = "kind" not in stated_for(table, name).fields
    if not is_number or variable.kind in ("category", "id") or (is_open and is_coded_category(table, name)):
        levels = {code: table.level_meaning(name, code) for code in levels_in_order(table.labels(name))}
        return variable.model_copy(update={"kind": "category", "levels": levels})
    return variable.model_copy(update={"kind": "amount", "levels": {}})


def _finite(table: Table, name: str) -> pd.Series:
    numbers = table.numbers(name)
    return numbers.where(np.isfinite(numbers))


def _outcome_columns(table: Table, name: str) -> dict[str, pd.Series]:
    """Return an outcome as numbers, and with a duration also its event column, as 1 where it ended."""
    variable = variable_of(table, name)
    if variable.kind == "binary" or (
        variable.kind == "ordered" and table.frame[name].dtype.kind not in "iuf"
    ):
        return {
            name: table.labels(name).map({code: at for at, code in enumerate(variable.levels)}).astype(float)
        }
    if variable.kind == "category" and table.frame[name].dtype.kind not in "iuf":
        return {name: table.labels(name)}
    if variable.event:
        return {name: _finite(table, name), variable.event: table.labels(variable.event)}
    return {name: _finite(table, name)}


def _complete(
    rows: pd.Index, kept: np.ndarray, known: dict[str, np.ndarray], structure: Structure
) -> tuple[np.ndarray, list[Dropped]]:
    """Return which rows have every needed value and a unit, and what the others lack."""
    dropped = []
    for name, has_value in (known | {each.source: each.codes >= 0 for each in structure.nested[:1]}).items():
        dropped.append((f"no value for {name}", rows[kept & ~has_value]))
        kept = kept & has_value
    return kept, dropped


def _levels_in(structure: Structure, kept: np.ndarray) -> tuple[list[PossibleUnit], list[str], str]:
    """Return the groupings that divide these rows, the nouns of those that hold them all, and what a row is."""
    nested: list[PossibleUnit] = []
    single, row = list(structure.single), structure.row
    for each in structure.nested:
        size = partitions.count(each.codes[kept])
        if size == np.count_nonzero(kept):
            return nested, single, row if each.noun == "ID" and nested else each.noun
        if size == 1:
            single.append(each.noun)
        elif not nested or size > partitions.count(nested[-1].codes[kept]):
            nested.append(each)
    return nested, single, row


def _time_column(table: Table, outcomes: list[str], nested: list[PossibleUnit], kept: np.ndarray) -> str:
    """Return the column that gives each row of a unit a time of its own: a clock, or the trials' numbers."""
    groups = nested[-1].codes[kept] if nested else np.zeros(np.count_nonzero(kept), np.intp)
    for name in table.frame.columns:
        if name in outcomes or table.frame[name].dtype.kind not in "iuf":
            continue
        if not suggests_clock(name) and stated_for(table, name).fields.get("kind") != "time":
            continue
        times = table.frame[name].to_numpy(float, na_value=np.nan)[kept]
        is_own = partitions.count(partitions.crossed(groups, partitions.codes_of(times))) == len(times)
        if is_own and (is_evenly_stepped(np.unique(times)) or np.mean(np.diff(times) > 0) > 0.9):
            return str(name)
    return ""


def _factor(variable: Variable, frame: pd.DataFrame, groupings: list[Grouping], is_amount: bool) -> Factor:
    values = partitions.codes_of(frame[variable.name])
    constant = [
        each.column
        for each in groupings
        if partitions.determines(partitions.codes_of(frame[each.column]), values)
    ]
    is_within = bool(groupings) and groupings[0].column not in constant
    levels = [] if is_amount else levels_in_order(frame[variable.name])
    if set(levels) <= set(variable.levels):
        levels = [code for code in variable.levels if code in levels]
    return Factor(variable, levels, constant[0] if constant else "", is_within)
