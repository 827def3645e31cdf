"""Applying stated facts to a table."""

from collections.abc import Sequence
from dataclasses import fields, replace

import pandas as pd

from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.study.facts import OF_COLUMNS, Fact
from nissl.study.stated import ROWS, StatedMeaning
from nissl.study.units.structure import ids_of
from nissl.tables.table import Meaning, Table, as_label

_OF_NUMBERS = ("count", "amount", "proportion", "time", "duration", "angle")


def restated(table: Table, facts: Sequence[Fact]) -> tuple[Table, list[Fact]]:
    """Return the table with the facts about its columns applied, and those facts.

    Raises InputError for a fact that cannot be true of its column.
    """
    applied = []
    for fact in facts:
        if fact.key == "unit" and (found := _unit_in(table, fact.value)):
            table = _with(table, found[0], replace(_meaning(table, found[0]), unit_named=found[1]))
        elif fact.key == "pairing":
            # It belongs to the ids, but a table with a column for each condition may have none.
            for column in list(table.frame.select_dtypes(exclude="float")) or table.frame.columns[:1]:
                table = _with(table, column, replace(_meaning(table, column), pairing=fact.value))
        elif about := _about(table, fact.key):
            table = _of_column(table, *about, fact)
        else:
            continue
        applied.append(fact)
    return table, applied


def _about(table: Table, key: str) -> tuple[str, str] | None:
    """Return the column that a key begins with, and the rest. Both may have dots in them."""
    fitting = [name for name in table.frame.columns if key.casefold().startswith(f"{name.casefold()}.")]
    column = max(fitting, key=lambda name: (len(name), key.startswith(name)), default="")
    return (column, key[len(column) + 1 :]) if column else None


def _unit_in(table: Table, said: str) -> tuple[str, str] | None:
    """Return the column that holds a unit, which may be named by its noun, and the unit's own name."""
    if columns := [name for name in table.frame.columns if name.casefold() == said.casefold()]:
        return columns[0], columns[0]
    if said.casefold() == ROWS:
        return (table.frame.columns[0], ROWS) if len(table.frame.columns) else None
    named = (
        each
        for each in ids_of(table)
        if said.casefold() in (each.name.casefold(), each.noun.removesuffix(" ID").casefold())
    )
    return next(((each.source, each.name) for each in named), None)


def _meaning(table: Table, column: str) -> StatedMeaning:
    meaning = table.meaning(column)
    return StatedMeaning(**{each.name: getattr(meaning, each.name) for each in fields(meaning)})


def _with(table: Table, column: str, meaning: Meaning) -> Table:
    return replace(table, meanings=table.meanings | {column: meaning})


def _of_column(table: Table, column: str, what: str, fact: Fact) -> Table:
    meaning = _meaning(table, column)
    values = [each.strip() for each in fact.value.split(",")]
    if what not in OF_COLUMNS:
        levels = meaning.levels | {_code(table, column, what, fact): fact.value}
        return _with(table, column, replace(meaning, levels=levels))
    stated: dict[str, object] = {what: fact.value}
    if what == "unit":
        meaning = replace(meaning, units=fact.value)
    elif what == "event":
        stated = {what: table.column(fact.value)}
    elif what == "kind" and fact.value in _OF_NUMBERS:
        table.numbers(column)
    elif what == "order":
        order = [_code(table, column, each, fact) for each in values]
        if lacking := set(table.labels(column).dropna()) - set(order):
            raise InputError(f"{fact.key} leaves out {counted(len(lacking), 'value')} of {column}.")
        stated = {"kind": "ordered", "order": order}
    elif what == "missing":
        stated = {what: values}
        table, gaps = _without(table, column, values)
        if gaps:
            caveat = f"{column} is taken as missing in {counted(gaps, 'row')}, where it says {listed(values, 'or')}."
            meaning = replace(meaning, caveats=(*meaning.caveats, caveat))
    return _with(table, column, replace(meaning, fields=meaning.fields | stated))


def _code(table: Table, column: str, said: str, fact: Fact) -> str:
    """Return a code as the column spells it. A number may be unused, but an unknown word is a slip."""
    held = set(table.labels(column).dropna())
    alike = [each for each in held if each.casefold() == said.casefold()]
    if said in held or len(alike) == 1:
        return said if said in held else alike[0]
    if pd.notna(number := pd.to_numeric(said, errors="coerce")):
        return as_label(float(number))
    raise InputError(
        f"{fact.key}: {column} has no value {said!r} in {table.name}. After a column's name comes one of its "
        f"values, or {listed(OF_COLUMNS, 'or')}."
    )


def _without(table: Table, column: str, codes: list[str]) -> tuple[Table, int]:
    """Return the table with these codes of a column made missing, and how many there were."""
    numbers = pd.to_numeric(pd.Series(codes), errors="coerce").dropna().astype(float)
    is_gap = table.labels(column).isin([*codes, *map(as_label, numbers)])
    values = table.frame[column].mask(is_gap)
    if (as_numbers := pd.to_numeric(values, errors="coerce")).count() == values.count():
        values = as_numbers
    return replace(table, frame=table.frame.assign(**{column: values})), int(is_gap.sum())
