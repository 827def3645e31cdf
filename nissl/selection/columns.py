"""Finding the column that a parameter means when nobody has named it."""

import re

from nissl.data.columns import describe_column
from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.roles import Holding, only
from nissl.selection.rows import MAX_GROUPS
from nissl.tables.matching import words
from nissl.tables.table import Table


def columns_of(table: Table, holds: Holding = "anything") -> list[str]:
    return [name for name in table.frame.columns if _holds(table, name, holds)]


def columns_like(table: Table, *usual: str, holds: Holding = "anything") -> list[str]:
    """The columns that fit the first of the `usual` patterns that any fits, by name or else by description.

    A pattern is matched against whole words, so "rt|reaction time" fits `RT_ms` and `reactionTime`.
    """
    for text in (str, lambda name: table.meaning(name).description):
        for pattern in usual:
            named = [name for name in table.frame if re.search(rf"\b(?:{pattern})\b", words(text(name)))]
            if found := [name for name in named if _holds(table, name, holds)]:
                return [name for name in found if re.fullmatch(pattern, words(name))] or found
    return []


def column_for(
    table: Table, parameter: str, given: str, what: str, *usual: str, holds: Holding = "anything"
) -> str:
    """Return the `given` column, or else the one with a usual name. Raises Ambiguous rather than guess.

    `usual` are patterns for its name in `table`, and `holds` is its kind of values. The question back names `what`
    is sought, and its answer sets `parameter`.

    >>> table = nissl.open("mice.csv").table()
    >>> nissl.column_for(table, "measure", "", "the strength", "grip|force", holds="numbers")
    'grip'
    """
    if given:
        return table.column(given)
    if likely := columns_like(table, *usual, holds=holds):
        return only(parameter, likely, what)
    if fitting := columns_of(table, holds):
        raise Ambiguous(f"Which column is {what}?", parameter, fitting)
    raise InputError(
        f"No column of {table.name} can be {what}. It has {listed(table.frame.columns, most=30)}."
    )


def coordinate_columns(table: Table) -> list[str]:
    """Return the x, y and z columns in that order, or anatomical axes in the table's order, or none."""
    for axes in (("x", "y", "z"), ("ap", "dv", "ml")):
        found = [columns_like(table, axis, holds="numbers") for axis in axes]
        if found[0] and found[1] and all(len(each) < 2 for each in found):
            names = [each[0] for each in found if each]
            return names if axes[0] == "x" else [name for name in table.frame if name in names]
    return []


def _holds(table: Table, name: str, holds: Holding) -> bool:
    values = table.frame[name]
    if holds == "numbers":
        return values.dtype.kind in "iuf"
    if holds == "groups":
        return 1 < len(describe_column(table, name).levels) <= MAX_GROUPS
    return holds == "anything" or values.dtype.kind != "f" or bool((values.dropna() % 1 == 0).all())
