"""Which rows of a stack move together, and among which others, by the Study's reading of its ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nissl.errors import Ambiguous
from nissl.placebo.finding.sheets import FILE, SUBJECT, Ints, Stack, count, determines
from nissl.study.facts import Fact
from nissl.study.hints import Hint, hint_of, suggests_clock
from nissl.study.measured import Measured
from nissl.study.restating import restated
from nissl.study.stated import ROWS, stated_for
from nissl.study.units.candidates import PossibleUnit
from nissl.study.units.structure import Structure, structure_of
from nissl.tables.matching import words
from nissl.tables.table import Table

# Up to this many values, a column that goes with the target is a grouping and not a list of units.
FEW = 5
_MOST_MEASURES, _SAMPLED_CELLS, _MOST_LEVELS = 3, 200, 12
_OF_PATHS = {SUBJECT: "subject", FILE: "session"}
_STRETCHES_OF_TIME = (Hint.SESSION, Hint.OCCASION, Hint.TRIAL)


@dataclass(frozen=True)
class Nesting:
    """Rows that agree in `keys` move as one, and with no keys each moves alone. None leaves its `within`."""

    keys: list[str] = field(default_factory=list)
    within: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    """All columns that say whose row it is or when it was taken. They never move."""
    is_in_time: bool = True
    """Whether what moves may follow each other in time, as sessions and trials do and animals do not."""


def nesting_of(stack: Stack, target: str, levels: Ints, facts: Sequence[Fact]) -> Nesting:
    """Return how the target may move. `levels` has its values, with -1 where it takes no part.

    A unit that is no column as it stands, such as the mouse in 309_1, is added to the stack's `derived` columns.
    """
    kept = levels >= 0
    hints = _numbering(stack, target, levels)
    structure = _structure(stack, target, levels, hints, facts)
    if structure is None:
        return Nesting(ids=list(hints))
    nested = {_as_column(stack, each): each for each in structure.nested}
    crossed = [_as_column(stack, each) for each in structure.crossed]
    hints |= {name: each.hint for name, each in nested.items()}

    def constant(columns: list[str]) -> bool:
        return determines(stack.groups(columns)[kept], levels[kept])

    def moving(keys: list[str], within: list[str]) -> Nesting:
        is_in_time = not keys or hints.get(keys[-1]) in _STRETCHES_OF_TIME
        return Nesting(keys, within, [*hints, *crossed], is_in_time)

    # A number for each row of a session says nothing of what a row is.
    unit = [name for name, each in nested.items() if each.repeats or each.hint == Hint.INDIVIDUAL][:1]
    unit = unit or [name for name, hint in hints.items() if hint == Hint.INDIVIDUAL][:1]
    inner = [name for name in nested if hints[name] <= Hint.SESSION]
    # Sessions, runs and days differ from each other even where the Study counts them as no unit.
    occasions = [name for name, hint in hints.items() if hint in (Hint.SESSION, Hint.OCCASION)]
    within: list[str] = []
    for name in dict.fromkeys([*unit, *inner, *occasions]):
        if constant([*within, name]):
            return moving([*within, name], within)
        within.append(name)
    if items := [name for name in crossed if constant([name])]:
        return moving(items[:1], [])
    parts = [name for name in nested if name not in within]
    trials = [name for name, hint in hints.items() if hint == Hint.TRIAL and name not in within]
    finer = [[*within, name] for name in (*trials, *parts) if constant([*within, name])]
    finer = [keys for keys in finer if count(stack.groups(keys)[kept]) < kept.sum() or not clock(stack)]
    if finer:
        return moving(min(finer, key=lambda keys: count(stack.groups(keys))), within)
    return moving([], [*within, *(name for name in parts if nested[name].repeats)])


def is_numbering(column: str) -> bool:
    """Return whether a column is called like one that numbers animals, their parts or stretches of time.

    >>> [is_numbering(name) for name in ("MouseID", "trial_type", "stack_id")]
    [True, False, True]
    """
    return hint_of(column) not in (Hint.ITEM, Hint.NONE, Hint.PROPERTY)


def clock(stack: Stack) -> str | None:
    """Return the column that says when a row was taken, if there is one."""
    return next((name for name in stack.columns if suggests_clock(name)), None)


def is_timed(stack: Stack) -> bool:
    """Return whether the rows are known to follow each other in time."""
    if stack.sheets[0].in_time or clock(stack):
        return True
    times = (stack.numbers(name) for name in stack.columns if {"time", "times"} & set(words(name).split()))
    return any(each is not None and (each[1:] > each[:-1]).mean() > 0.9 for each in times)


def spoken(column: str) -> str:
    """Return a column's name for a sentence."""
    return {FILE: "file", SUBJECT: "subject"}.get(column, column)


def _numbering(stack: Stack, target: str, levels: Ints) -> dict[str, Hint]:
    """Return the columns that are called like ids and that vary, the coarsest first."""
    kept = levels >= 0
    hints = {name: hint_of(name) for name in stack.columns if name != target and is_numbering(name)}
    hints |= {name: hint_of(noun) for name, noun in _OF_PATHS.items()}
    sizes = {name: count(stack.codes(name)[kept]) for name in hints}
    # "patient" as yes or no, or a file for each group, names the target and not a unit.
    most_individuals = max(size for name, size in sizes.items() if hints[name] == Hint.INDIVIDUAL)
    names = [
        name
        for name, size in sizes.items()
        if size > 1
        and (
            (hints[name] == Hint.INDIVIDUAL and size == most_individuals)
            or not (size <= count(levels[kept]) <= FEW and determines(levels[kept], stack.codes(name)[kept]))
        )
    ]
    return {name: hints[name] for name in sorted(names, key=lambda name: sizes[name])}


def _structure(
    stack: Stack, target: str, levels: Ints, hints: dict[str, Hint], facts: Sequence[Fact]
) -> Structure | None:
    """Return the Study's reading of the rows, or None if someone stated that each is independent."""
    named = [stack.find(fact.value) for fact in facts if fact.key == "unit"]
    columns = [name for name in stack.columns if name in (*hints, *named) or not is_numbering(name)]
    if stack.sheets[0].in_time:
        # Each event of a recording is its own, whatever codes or stimuli it shares with others.
        columns = [name for name in columns if name in named or hints.get(name, Hint.NONE) <= Hint.SESSION]
        if not columns:
            return Structure([], [], [], "event", [])
    known = {name: noun for name, noun in _OF_PATHS.items() if name in hints}
    table, measures = _as_table(stack, list(dict.fromkeys([*known, *columns, target])), target, levels)
    # Of several units, the last that this table has holds.
    units = [fact for fact in facts if fact.key == "unit" and restated(table, [fact])[1]]
    kinds = [fact for fact in facts if fact.key.endswith(".kind") and fact.value in ("id", "category")]
    table, _ = restated(table, [*kinds, *(fact for fact in facts if fact.key == "pairing"), *units[-1:]])
    if ROWS not in table.frame and any(stated_for(table, name).unit_named == ROWS for name in table.frame):
        return None
    return _settled(Measured(table, ids=known), measures, target)


def _settled(measured: Measured, measures: list[str], target: str) -> Structure:
    """Return the table's structure. Nobody can be asked here, so of two readings the stricter is taken."""
    frame = measured.table.frame
    has_levels = frame[target].dtype.kind == "O" or frame[target].nunique() <= _MOST_LEVELS
    factors, amounts = ([target], []) if has_levels else ([], [target])
    answers = {"unit": "", "pairing": "found"}
    while True:
        try:
            return structure_of(measured, measures, factors, amounts, (), answers["unit"], answers["pairing"])
        except Ambiguous as question:
            if question.parameter == "pairing":
                answers["pairing"] = "paired"
            else:
                many = (each for each in question.options if each not in frame or frame[each].nunique() > FEW)
                answers["unit"] = next(many, ROWS)


def _as_table(stack: Stack, names: list[str], target: str, levels: Ints) -> tuple[Table, list[str]]:
    """Return the columns that could be ids, with the target and a few measures, and the names of those measures."""
    columns: dict[str, np.ndarray] = {}
    measures: list[str] = []
    for name in names:
        sample = pd.to_numeric(pd.Series(stack.cells(name)[:_SAMPLED_CELLS], dtype=object), errors="coerce")
        if name != target and (sample.dropna().astype(float) % 1 != 0).any():
            if len(measures) == _MOST_MEASURES or suggests_clock(name):
                continue
            measures.append(name)
        labels = stack.labels(name)
        numbers = stack.numbers(name) if sample.notna().any() else None
        columns[name] = np.where(labels == "", np.array(None), labels) if numbers is None else numbers
    frame = pd.DataFrame(columns)
    return Table(stack.title, frame.assign(**{target: frame[target].where(levels >= 0)})), measures


def _as_column(stack: Stack, unit: PossibleUnit) -> str:
    """Return the name of the stack's column that has these ids, which is added if there is none."""
    if unit.name == unit.source and unit.size == len(set(stack.labels(unit.source)) - {""}):
        return unit.name
    name = unit.name if unit.name != unit.source else f"{spoken(unit.name)} in each group"
    stack.derived[name] = np.where(unit.codes >= 0, unit.text, "")
    return name
