"""Who a table's rows are, so that an exclusion or a saved value can say so."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from nissl.findings import Exclusion
from nissl.study.hints import Hint, hint_of, noun_of
from nissl.study.measured import Measured
from nissl.study.units.structure import Structure
from nissl.tables.table import Table

Dropped = tuple[str, pd.Index]
"""A reason, and the rows that were left out for it."""


@dataclass(frozen=True, eq=False)
class RowIds:
    """Each level is a noun and every row's id, under the table's index. They run from the coarsest down."""

    levels: Sequence[tuple[str, pd.Series]] = ()

    def own(self, rows: pd.Index) -> tuple[str, pd.Series] | None:
        """Return the coarsest level at which no two of these rows share an id."""
        return next(((noun, ids) for noun, ids in self.levels if ids.loc[rows].dropna().is_unique), None)

    def exclusion(self, dropped: pd.Index, left: pd.Index, unit: str, reason: str) -> Exclusion:
        """Return who the `dropped` rows are, and the coarsest units that have no row among those `left`."""
        who, whole_unit, lost_whole = list[str](), "", list[str]()
        for noun, ids in self.levels if len(dropped) else ():
            own = ids.loc[dropped].dropna()
            lost = own[~own.isin(ids.loc[left].unique())].unique().tolist()
            if noun == unit and len(lost) == len(own):
                who = lost
                break
            if lost and not lost_whole:
                whole_unit, lost_whole = noun, lost
        return Exclusion(
            count=len(dropped),
            unit=unit,
            reason=reason,
            who=tuple(who),
            whole_unit=whole_unit,
            lost_whole=tuple(lost_whole),
        )

    def exclusions(self, steps: Sequence[Dropped], left: pd.Index, unit: str) -> list[Exclusion]:
        """Return an exclusion for each of the steps that drops a row. `left` are the rows after the last."""
        found: list[Exclusion] = []
        for reason, dropped in reversed(steps):
            if len(dropped):
                found.insert(0, self.exclusion(dropped, left, unit, reason))
                left = left.append(dropped)
        return found


def ids_by_name(table: Table, unit: str) -> RowIds:
    """Return the ids in a table's index, or else in the columns that are called like `unit` or like individuals."""
    index = table.frame.index
    if index.name == "subject" or index.dtype.kind not in "iuf":
        return RowIds([(unit, index.to_series())])
    names = [name for name in table.frame if isinstance(name, str)]
    coarse = [name for name in names if hint_of(name) == Hint.INDIVIDUAL][:1]
    own = [name for name in names if hint_of(name).is_id and noun_of(name) == unit][:1]
    return RowIds([(noun_of(name), table.labels(name)) for name in dict.fromkeys([*coarse, *own])])


def ids_by_structure(measured: Measured, structure: Structure) -> RowIds:
    """Return the ids from the unit of inference down. Those that only number trials are left out."""
    frame = measured.table.frame
    levels = [(each.noun, pd.Series(each.text, frame.index, object)) for each in structure.nested]
    if not levels:
        # Where each row counts by itself, a column may still say who it is.
        names = [name for name in frame if name in measured.ids or hint_of(name).is_id]
        own = [name for name in names if frame[name].is_unique][:1]
        levels = [(measured.ids.get(name) or noun_of(name), measured.table.labels(name)) for name in own]
    if structure.row == "trial":
        levels = [(noun, ids) for noun, ids in levels if not ids.is_unique]
    return RowIds([(noun, ids) for noun, ids in levels if hint_of(noun) != Hint.TRIAL])
