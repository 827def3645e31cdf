"""Which rows of a table belong together, given what is compared."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nissl.phrases import listed
from nissl.study.hints import Hint, hint_of, suggests_clock
from nissl.study.measured import Measured
from nissl.study.stated import ROWS, stated_for
from nissl.study.units import partitions
from nissl.study.units.blocks import blocks_around
from nissl.study.units.candidates import PossibleUnit, candidate_of, candidates_in
from nissl.study.units.choosing import ChosenUnits, Ids, choose_unit, find_ids, hierarchy_under
from nissl.study.units.evidence import Evidence
from nissl.study.units.likeness import Likeness
from nissl.tables.table import Table

_MOST_MEASURES, _MOST_NUMBERS = 3, 30
_ROWS_OF_NWB = {"trials": "trial", "units": "neuron"}


@dataclass(frozen=True)
class Structure:
    """`nested` runs from the unit of inference down. `single` are the nouns of ids that have only one value."""

    nested: list[PossibleUnit]
    crossed: list[PossibleUnit]
    single: list[str]
    row: str
    notes: list[str]
    undecided: list[str] = field(default_factory=list)
    """Columns that may be items or finer classes of a factor, where no stated unit settles that."""
    blocks: list[PossibleUnit] = field(default_factory=list)
    """Groups of whole units."""


def structure_of(
    measured: Measured,
    outcomes: Sequence[str] = (),
    factors: Sequence[str] = (),
    amounts: Sequence[str] = (),
    covariates: Sequence[str] = (),
    unit: str = "",
    pairing: str = "found",
) -> Structure:
    """Return how the table's rows nest and cross. Raises Ambiguous where the values allow two readings."""
    table = measured.table
    evidence, ids = _read(measured, outcomes, factors, amounts, covariates)
    single = [
        each for each in evidence.columns if each.size == 1 and each.hint in (Hint.INDIVIDUAL, Hint.SESSION)
    ]
    unit = unit or stated_unit(table)
    if unit.casefold() == ROWS and unit not in table.frame:
        hierarchy = ChosenUnits()
    elif top := _named(table, ids, evidence, unit) if unit else choose_unit(ids, evidence):
        if pairing == "found":
            pairing = stated_for(table, top.source).pairing or pairing
        hierarchy = hierarchy_under(top, ids, evidence, pairing)
    else:
        hierarchy = ChosenUnits()
    has_trials = any(hint_of(name) == Hint.TRIAL and "trial" in name.casefold() for name in table.frame)
    # Where many rows share each of many times, a row is a sample of a trial.
    times = [name for name in amounts if suggests_clock(name) and "trial" not in name.casefold()]
    times += [name for name in (*amounts, *factors) if stated_for(table, name).fields.get("kind") == "time"]
    has_trials = has_trials and not any(2 * table.frame[name].nunique() <= len(table.frame) for name in times)
    row = measured.row or _ROWS_OF_NWB.get(table.name, "trial" if has_trials else "row")
    undecided = [each.name for each in hierarchy.undecided]
    if unit and undecided:
        hierarchy.notes.append(
            f"{listed(undecided)} {'is' if len(undecided) == 1 else 'are each'} taken for finer classes, and "
            f"not modelled. If its values are a sample, as stimuli are, say “{undecided[0]} is an id”."
        )
        undecided = []
    nouns = [each.noun for each in sorted(single, key=lambda each: each.hint)]
    blocks = blocks_around(next(iter(hierarchy.nested), None), ids, evidence)
    return Structure(hierarchy.nested, hierarchy.crossed, nouns, row, hierarchy.notes, undecided, blocks)


def ids_of(table: Table) -> list[PossibleUnit]:
    """Return a table's ids from the coarsest to the finest, whatever may be compared later."""
    floats = table.frame.select_dtypes("float").iloc[:, :_MOST_MEASURES]
    measures = [name for name in floats.columns if (floats[name].dropna() % 1 != 0).any()]
    return _read(Measured(table), measures, (), (), ())[1].sure


def _read(
    measured: Measured,
    outcomes: Sequence[str],
    factors: Sequence[str],
    amounts: Sequence[str],
    covariates: Sequence[str],
) -> tuple[Evidence, Ids]:
    table = measured.table
    measures = [*(each.name for each in measured.outcomes), *measured.screened]
    columns = candidates_in(table, {*outcomes, *factors, *amounts, *measures})
    columns = [_as_known(each, measured.ids) for each in columns]
    with_levels = [candidate_of(table, name) for name in factors]
    cells = partitions.crossed(np.zeros(len(table.frame), np.intp), *(each.codes for each in with_levels))
    values = pd.DataFrame({name: _ranked(table, name) for name in outcomes})
    likeness = Likeness.of(values, cells, table.frame[list(amounts)])
    slopes = [candidate_of(table, name) for name in amounts]
    varying = [partitions.codes_of(own) for _, own in values.items() if own.nunique() > 1]
    numbers = table.frame.select_dtypes("number").iloc[:, :_MOST_NUMBERS]
    as_floats = [own.to_numpy(float, na_value=np.nan) for _, own in numbers.items()]
    evidence = Evidence(with_levels, slopes, columns, likeness, varying, as_floats)
    # What is adjusted for is no unit, and neither is what was stated to be something else.
    possible = [
        each
        for each in columns
        if (each.name not in covariates or each.hint == Hint.INDIVIDUAL)
        and stated_for(table, each.name).fields.get("kind", "id") == "id"
    ]
    return evidence, find_ids(possible, evidence)


def _ranked(table: Table, name: str) -> pd.Series:
    values = table.frame[name]
    return (values if values.dtype.kind in "iuf" else table.labels(name)).rank()


def _as_known(column: PossibleUnit, known: dict[str, str]) -> PossibleUnit:
    """Return the column as an id if the measure says that it is one: the first as the individual."""
    if column.name not in known:
        return column
    hint = Hint.INDIVIDUAL if column.name == next(iter(known)) else Hint.PART
    named = hint_of(known[column.name])
    return replace(column, hint=named if named <= Hint.PART else hint, noun=known[column.name], is_known=True)


def stated_unit(table: Table) -> str:
    """Return the unit of inference that a person or a nissl-study.yaml gave, or ""."""
    stated = (stated_for(table, name).unit_named for name in table.meanings if name in table.frame)
    return next(filter(None, stated), "")


def _named(table: Table, ids: Ids, evidence: Evidence, unit: str) -> PossibleUnit:
    """Return the unit that someone named: a column, the first part of its ids, or what its ids stand for."""
    said = unit.strip().casefold()
    known = [*ids.sure, *ids.may_be, *evidence.columns]
    # Who says that the unit is MouseID means the mouse, even if each of its repeats has an id.
    individuals = [
        each for each in ids.sure if each.source.casefold() == said and each.hint == Hint.INDIVIDUAL
    ]
    by_name = [each for each in known if each.name.casefold() == said]
    by_noun = [
        each for each in known if said in (each.noun.casefold(), each.noun.removesuffix(" ID").casefold())
    ]
    return next(iter([*individuals, *by_name, *by_noun]), None) or candidate_of(table, table.column(unit))
