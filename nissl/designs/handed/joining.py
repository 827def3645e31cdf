"""Joining the Study's columns to a table that code has made, and checking those that the code joined itself."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from nissl.data.dataset import Dataset
from nissl.designs import sources
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.study.hints import hint_of
from nissl.study.units.structure import ids_of
from nissl.tables.cells.spellings import folded
from nissl.tables.matching import id_columns, match
from nissl.tables.table import Table


def with_study(
    data: Dataset, table: Table, parameters: Mapping[str, object], outcomes: Sequence[str]
) -> tuple[Table, list[str]]:
    """Return the table with all that the data's tables say of its ids, and a sentence on each join.

    Raises InputError if a column that the `parameters` name gives an id another value than the data does, as
    happens where code sorts the labels and not the values.
    """
    values = (
        each for value in parameters.values() for each in (value if isinstance(value, list) else [value])
    )
    named = {each.casefold() for each in values if isinstance(each, str)}
    others: list[Table] = []
    with suppress(InputError):  # The data has no table.
        others = [each.table for each in sources.sources(data)]
    own = [name for name in table.frame if name not in outcomes]
    notes = []
    # An id that one table adds, such as a cell's mouse, can be the key to another.
    while other := next((each for each in others if _keys(table, _renamed(each, table), outcomes)), None):
        others = [each for each in others if each is not other]
        other = _renamed(other, table)
        keys = _keys(table, other, outcomes)
        if (known := _known(table, other, keys)) is None:
            continue
        for name in known:
            if name in table.frame and name not in outcomes and name.casefold() in named:
                _require_agreement(table, replace(other, frame=known), name, keys)
        taken = {name.casefold() for name in table.frame}
        new = [name for name in known if name.casefold() not in taken]
        meanings = {name: other.meanings[name] for name in (*own, *new) if name in other.meanings}
        table = replace(table, frame=table.frame.join(known[new]), meanings=meanings | table.meanings)
        if used := [name for name in new if name.casefold() in named]:
            notes.append(f"The values of {listed(used)} were joined from {other.name} by {listed(keys)}.")
    return table, notes


def _renamed(other: Table, table: Table) -> Table:
    """Return `other` with the ids of its rows under the name that the table has for them, as participant_id.

    Only text is known by its values, since numbers match by accident.
    """
    unshared = [(name, set(ids)) for name, ids in id_columns(table) if name not in other.frame]
    for name, theirs in id_columns(other):
        if (
            name not in table.frame
            and theirs.is_unique
            and pd.to_numeric(theirs, errors="coerce").isna().all()
        ):
            for own, ours in unshared:
                if 2 * len(ours.intersection(theirs)) > len(ours):
                    return replace(other, frame=other.frame.rename(columns={name: own}))
    return other


def _keys(table: Table, other: Table, outcomes: Collection[str]) -> list[str]:
    """Return the ids of `other` that the table has under the same name."""
    shared = [name for name in other.frame if name in table.frame and name not in outcomes]
    ids = {each.source for each in ids_of(other)} if shared else set()
    texts = other.frame.select_dtypes(exclude="number")
    return [
        name
        for name in shared
        if name in ids or hint_of(name).is_id or (name in texts and texts[name].is_unique)
    ]


def _known(table: Table, other: Table, keys: list[str]) -> pd.DataFrame | None:
    """Return, for each row, the columns of `other` that follow from its keys. None unless most rows are there."""
    theirs = pd.DataFrame({key: other.labels(key) for key in keys}).dropna()
    ours = pd.DataFrame({key: table.labels(key) for key in keys})
    for key in keys:
        ours[key] = ours[key].map(match(ours[key].dropna(), theirs[key]))
    rest = other.frame.loc[theirs.index].drop(columns=keys)
    by = [theirs[key] for key in keys]
    fixed = [name for name in rest if _is_fixed(rest[name], by)]
    is_first = ~theirs.duplicated()
    places = pd.MultiIndex.from_frame(theirs[is_first]).get_indexer(pd.MultiIndex.from_frame(ours))
    if 2 * np.count_nonzero(places >= 0) <= len(places):
        return None
    return rest.loc[is_first, fixed].reset_index(drop=True).reindex(places).set_axis(table.frame.index)


def _is_fixed(values: pd.Series, by: list[pd.Series]) -> bool:
    try:
        return bool(values.groupby(by).nunique(dropna=False).max() == 1)
    except TypeError:  # Its cells are lists, such as spike times.
        return False


def _require_agreement(table: Table, known: Table, name: str, keys: list[str]) -> None:
    ours, theirs = table.frame[name], known.frame[name]
    if ours.dtype.kind in "iuf" and theirs.dtype.kind in "iuf":
        is_same = pd.Series(np.isclose(ours.astype(float), theirs.astype(float)), ours.index)
    else:
        codes = known.labels(name).fillna("")
        words = codes.map(lambda code: known.level_meaning(name, code) or code)
        given = table.labels(name).fillna("").map(folded)
        is_same = (given == codes.map(folded)) | (given == words.map(folded))
    if wrong := int((~is_same & theirs.notna()).sum()):
        raise InputError(
            f"In {wrong:,} of {len(ours):,} rows, {name} is not what {known.name} has for that {listed(keys)}. "
            "Leave the column out, and it is joined. A column that is derived needs a name of its own."
        )
