"""Choosing the rows to compare, with a count of every row that is left out."""

import operator
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from nissl import output
from nissl.data.columns import describe_column
from nissl.data.signals.people.subjects import key_for
from nissl.errors import Ambiguous, InputError
from nissl.findings import Exclusion
from nissl.parameters import Condition
from nissl.phrases import by_number, counted, left_out, level_in_words, listed
from nissl.study.hints import Hint, hint_of, named_as_individuals
from nissl.study.units.naming import Dropped, RowIds, ids_by_name
from nissl.study.units.structure import ids_of
from nissl.tables.table import Table, as_label

MAX_GROUPS = 20
_LONGEST_NAME, _MOST_NAMED = 60, 4
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")
_FLAGS = {"1": "true", "yes": "true", "0": "false", "no": "false", "true": "true", "false": "false"}


@dataclass(frozen=True)
class Selection:
    """Rows of a table in groups. `group` maps each kept row's index to a position in `names`."""

    table: Table
    unit: str
    target: str
    names: list[str]
    group: pd.Series
    exclusions: list[Exclusion] = field(default_factory=list)
    dropped: Sequence[Dropped] = field(default=(), repr=False)

    @property
    def labels(self) -> NDArray[np.int64]:
        return np.asarray(self.group, dtype=np.int64)

    @property
    def rows(self) -> pd.DataFrame:
        return self.table.frame.loc[self.group.index]

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in np.bincount(self.labels, minlength=len(self.names))]

    def drop(self, where: ArrayLike, reason: str) -> Self:
        """Leave out the rows where the mask is true."""
        mask = np.asarray(where, dtype=bool)
        if not mask.any():
            return self
        rows, left = self.group.index[mask], self.group[~mask]
        # Whoever knows more of bare rows says so later, by `named`.
        ids = RowIds() if self.unit == "row" else ids_by_name(self.table, self.unit)
        exclusions = [*self.exclusions, ids.exclusion(rows, left.index, self.unit, reason)]
        return replace(self, group=left, exclusions=exclusions, dropped=[*self.dropped, (reason, rows)])

    def named(self, ids: RowIds, unit: str = "") -> Self:
        """Return the selection with exclusions that say who by these ids, and that count rows as `unit`."""
        return replace(self, exclusions=ids.exclusions(self.dropped, self.group.index, unit or self.unit))

    def without_small(self, least: int) -> Self:
        """Leave out groups of fewer than `least` rows, provided that two or more remain."""
        kept = [group for group, size in enumerate(self.sizes) if size >= least]
        if len(kept) < 2:
            return self
        selection = self
        for group in sorted(set(range(len(self.names))) - set(kept)):
            selection = selection.drop(selection.labels == group, f"{self.names[group]}: too few for a group")
        renumbered = selection.group.map({old: new for new, old in enumerate(kept)})
        return replace(selection, names=[self.names[group] for group in kept], group=renumbered)

    def require(self, least: int, groups: int = 1) -> Self:
        """Refuse fewer than `groups` groups, or one with fewer than `least` rows."""
        if len(self.names) < groups:
            found = f"only {listed(self.names)}" if self.names else "none"
            raise InputError(
                f"This needs {groups} or more groups of {self.target}, and the rows kept have {found}."
            )
        for name, size in zip(self.names, self.sizes, strict=True):
            if size < least:
                held = counted(size, self.unit) if size else f"no {self.unit}"
                problem = f"{name} has {held}, and this needs at least {least} in each group."
                raise InputError(f"{problem} {left_out(self.exclusions)}".strip())
        return self

    def report(self) -> None:
        output.record_exclusions(self.exclusions)

    def table_of(self, values: ArrayLike, columns: Sequence[str]) -> pd.DataFrame:
        """One row of `values` per unit, beside its id and group."""
        names = [self.names[group] for group in self.labels]
        who = pd.DataFrame({self.unit: self.group.index, "group": names})
        return pd.concat([who, pd.DataFrame(values, columns=columns)], axis=1)

    def save_scores(self, scores: ArrayLike) -> None:
        """Save a classifier's score of each unit for each group."""
        output.save_table(self.table_of(scores, [f"score for {name}" for name in self.names]), "scores")

    def sized_names(self) -> list[str]:
        """Such as "patients (36 people)", "controls (29)"."""
        sizes = [counted(self.sizes[0], self.unit), *(f"{size:,}" for size in self.sizes[1:])]
        return [f"{name} ({size})" for name, size in zip(self.names, sizes, strict=True)]


def select(table: Table, unit: str, target: str, groups: Sequence[str], where: Sequence[str]) -> Selection:
    """Group the rows by `target`, or take them as one group, and keep those that meet every condition.

    `unit` says what a row of `table` is, `groups` are the values to keep (all if empty), and `where` holds the
    conditions. Returns the `rows`, their `labels` from 0, the groups' `names`, and `report()` for what was left
    out.

    >>> table = nissl.open("mice.csv").table()
    >>> nissl.select(table, "mouse", "strain", [], ["grip > 41"]).names
    ['control', 'mutant']
    """
    if not target:
        target, groups = "selection", [f"all {unit}s"] if len(table.frame) else []
        table = replace(table, frame=table.frame.assign(selection=f"all {unit}s"))
    target = table.column(target)
    labels = table.labels(target)
    kept = np.logical_and.reduce([np.ones(len(labels), bool), *(meets(table, each) for each in where)])
    chosen = list(groups) or sorted(labels[kept].dropna().unique(), key=_natural)
    if len(chosen) > MAX_GROUPS:
        raise InputError(f"{target} has {len(chosen)} different values, so it does not define groups.")
    members = [_values(table, target, each) for each in chosen]
    position = {value: index for index, values in enumerate(members) for value in values}
    if len(position) < sum(map(len, members)):
        raise InputError(f"The groups {listed(chosen)} overlap.")
    names = [" + ".join(_name(table, target, value) for value in values) for values in members]
    names = [textwrap.shorten(name, _LONGEST_NAME, placeholder="…") for name in names]
    # Findings are named after the groups, so two that read alike would overwrite each other.
    names = [
        name if names.count(name) == 1 and name != "…" else f"{values[0][-_LONGEST_NAME // 2 :]}: {name}"
        for name, values in zip(names, members, strict=True)
    ]
    selection = Selection(table, unit, target, names, labels.map(position))
    selection = selection.drop(labels.isna(), f"no value for {target}")
    others = sorted(set(labels.dropna().unique()) - set(position), key=_natural)
    for value in others if len(others) <= _MOST_NAMED else ():
        selection = selection.drop(labels[selection.group.index].eq(value), _name(table, target, value))
    selection = selection.drop(selection.group.isna(), f"other values of {target}")
    for condition in where:
        selection = selection.drop(~meets(table, condition)[selection.group.index], keeping(table, condition))
    return selection


def meets(table: Table, text: str) -> pd.Series:
    """Return which rows meet a condition. Raises Ambiguous, with the values as choices, if none has its value.

    Beside the table's columns it may name `subject` (any word for an individual) or `trial_number` (counted from 1).
    """
    column, comparison, value = with_column(table, text)
    frame = table.frame
    if column not in frame and column in (frame.index.name, "trial_number"):
        own = frame.index if column == frame.index.name else range(1, len(frame) + 1)
        table = Table(table.name, pd.DataFrame({column: own}, index=frame.index))
    column = table.column(column)
    if comparison in ("=", "!="):
        labels = table.labels(column)
        is_id = hint_of(column).is_id
        return labels.isin((is_id and _ids(labels, value)) or _values(table, column, value, text)) == (
            comparison == "="
        )
    if not _NUMBER.fullmatch(value := _unquoted(value)):
        raise InputError(
            f"To keep the rows above or below some {column}, give a number in place of “{value}”."
        )
    return _ORDERINGS[comparison](table.numbers(column), float(value))


def keeping(table: Table, *conditions: str) -> str:
    """Return why rows that fail these conditions are left out, such as "keeping only females"."""
    parsed = [with_column(table, each) for each in conditions]
    return "keeping " + listed(each.in_words(partial(_name, table, each.column)) for each in parsed)


def with_column(table: Table, text: str) -> Condition:
    """Return a condition in which a word for individuals, if no column has that name, is the column of their ids."""
    condition, frame = Condition.parse(text), table.frame
    said, comparison, value = condition
    is_known = said.casefold() in map(str.casefold, frame.columns)
    if is_known or hint_of(said) != Hint.INDIVIDUAL or comparison not in ("=", "!="):
        return condition
    if frame.index.name == "subject":
        return condition._replace(column="subject")
    ids = named_as_individuals(frame.columns)
    ids = ids or [
        *(name for name in frame if hint_of(name) == Hint.SOME_ID),
        *(e.source for e in ids_of(table)),
    ]
    # A code such as M12 is known in any column, but a bare number could be anything.
    texts = [] if re.search(r"(^|\|)\s*\d+\s*($|\|)", value) else list(frame.select_dtypes(exclude="number"))
    for columns in (ids, texts):
        if len(found := [name for name in dict.fromkeys(columns) if _ids(table.labels(name), value)]) > 1:
            raise InputError(f"{listed(found)} each have a {value}. Say which of these columns is meant.")
        if found:
            return condition._replace(column=found[0])
    raise InputError(f"There is no {said} {listed(value.split('|'), 'or')} in {table.name}.")


def _ids(labels: pd.Series, text: str) -> list[str]:
    """Return the ids that `text` names in any spelling, such as 7 for sub-007, or none if one of them is unknown."""
    levels = list(labels.dropna().unique())
    key = key_for(levels)
    # A key drops signs, and so tells ids apart only where they have none.
    known = {key(each): each for each in levels if re.fullmatch(r"\w.*\w|\w", each)}
    said = [_unquoted(each.strip()) for each in text.split("|")]
    keys = [key(each if each in levels else by_number(each, levels)) for each in said if each[:1].isalnum()]
    return [known[each] for each in keys] if len(keys) == len(said) and set(keys) <= set(known) else []


def _values(table: Table, column: str, text: str, condition: str = "") -> list[str]:
    """Return the levels that `text` names, by value or by meaning. `condition` is the one that it is from."""
    levels = list(table.labels(column).dropna().unique())
    known = {table.level_meaning(column, level).casefold(): level for level in levels}
    if all(level.casefold() in _FLAGS for level in levels):
        # A flag that never came up in this data is still a fair thing to filter on.
        spelled = {_FLAGS[level.casefold()]: level for level in levels}
        known |= {word: spelled.get(truth, truth) for word, truth in _FLAGS.items()}
    known |= {level.casefold(): level for level in levels}
    found, text = [], text if text.casefold() in known else _unquoted(text)
    for said in [text] if text.casefold() in known else map(str.strip, text.split("|")):
        part = said if said.casefold() in known else _unquoted(said)
        if (
            part not in levels
            and len(alike := [each for each in levels if each.casefold() == part.casefold()]) > 1
        ):
            raise InputError(f"There is no {column} “{part}”. Letter case tells its {listed(alike)} apart.")
        if part not in levels and _NUMBER.fullmatch(part):
            part = as_label(float(part))
        if not part or (part not in levels and part.casefold() not in known):
            # A column that the profile does not list may hold names.
            shown = [level.value for level in describe_column(table, column).levels]
            lacking = f"There is no {column} “{part}”."
            if shown and condition and said == text:
                choices = [table.level_meaning(column, each) for each in shown]
                is_worded = all(choices) and len(set(choices)) == len(choices)
                raise Ambiguous(f"{lacking} Which is meant?", condition, choices if is_worded else shown)
            raise InputError(f"{lacking} It has {listed(shown, most=20)}." if shown else lacking)
        found.append(part if part in levels else known[part.casefold()])
    return found


def _unquoted(text: str) -> str:
    """Return a value without the quotes around it."""
    match = re.fullmatch(r"""'([^']*)'|"([^"]*)"|\u2018([^\u2019]*)\u2019|“([^”]*)”""", text.strip())
    return match[0][1:-1] if match else text


def _natural(label: str) -> tuple[float, str]:
    return (float(label) if _NUMBER.fullmatch(label) else np.inf), label


def _name(table: Table, column: str, value: str) -> str:
    return table.level_meaning(column, _unquoted(value)) or level_in_words(column, _unquoted(value))
