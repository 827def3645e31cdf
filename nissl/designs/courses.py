"""A time course that was saved with a column for each time point or for each curve, as a row for each value."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from nissl.designs.wide import VALUE
from nissl.study.hints import Hint, hint_of, suggests_clock, suggests_times
from nissl.study.stated import StatedMeaning
from nissl.tables.matching import words
from nissl.tables.table import Table

_FEWEST, _FEWEST_UNNAMED = 3, 10
_NUMBERED = re.compile(r"(\D*?)(-?\d+(?:\.\d+)?(?:e-?\d+)?)(\D*)")
_TIME_UNITS = ("ms", "s", "sec", "min", "h", "hr")
_CURVE = "recording"


def as_course(table: Table, measures: Sequence[str], factors: Sequence[str]) -> tuple[Table, str] | None:
    """Return the table with a row for each time point of each curve, and its column of times.

    The numbers are in the column "value". Return None unless the `measures`, or else most columns of numbers, are
    numbered alike, and their names or values show a course over time, or a column has a time for each row.
    """
    frame, families = table.frame, defaultdict[tuple[str, str], dict[str, float]](dict)
    names = [table.column(each) for each in measures] or list(frame.select_dtypes("number"))
    for name in names:
        if name not in factors and (parts := _NUMBERED.fullmatch(name)):
            families[words(parts[1]), words(parts[3])][name] = float(parts[2])
    (stem, ending), numbers = max(families.items(), key=lambda each: len(each[1]), default=(("", ""), {}))
    if len(set(numbers.values())) < max(_FEWEST, len(numbers), len(names) if measures else len(names) / 2):
        return None
    others = frame.drop(columns=list(numbers))
    clocks = [
        name
        for name, values in others.select_dtypes("number").items()
        if values.is_unique and (name in factors or suggests_clock(name)) and "trial" not in words(name)
    ]
    unit = next((each for each in (ending, stem) if each in _TIME_UNITS), "")
    are_times = bool(unit) or not stem or suggests_times([stem]) or suggests_clock(stem)
    if clocks and not unit and (not are_times or not stem or hint_of(stem) == Hint.TRIAL):
        time, label = clocks[0], "measurement"
        across = stem if hint_of(stem).is_id or stem == "trial" else _CURVE
    elif are_times or stem == "column" or _is_smooth(frame[sorted(numbers, key=numbers.__getitem__)]):
        if stem and max(numbers.values()) <= 0 and not unit:
            # In day-1, day-2 the dash is no minus.
            numbers = {name: abs(value) for name, value in numbers.items()}
        *measure, last = stem.split() or ["t"]
        is_occasion = hint_of(last) in (Hint.OCCASION, Hint.TRIAL, Hint.SESSION) or last == "column"
        is_time = last in ("t", "d", *_TIME_UNITS)
        across = time = last if is_occasion else "time" if are_times else "time point"
        label = " ".join(measure if is_occasion or is_time else [*measure, last]) or "measurement"
        if not any(values.is_unique and values.dtype.kind != "f" for _, values in others.items()):
            frame = frame.assign(**{_CURVE: range(1, len(frame) + 1)})
    else:
        return None
    if across in others or VALUE in others:
        return None
    long = frame.melt([name for name in frame if name not in numbers], list(numbers), across, VALUE)
    meanings = {VALUE: StatedMeaning(fields={"label": label})}
    for name in numbers:
        meanings[VALUE] = meanings[VALUE].joined(table.meaning(name))
    if across == time:
        long[time] = long[time].map(numbers)
        meanings[time] = StatedMeaning(units=unit, fields={"kind": "time"})
    return Table(table.name, long, table.meanings | meanings), time


def _is_smooth(columns: pd.DataFrame) -> bool:
    """Return whether neighbouring columns are much more alike than distant ones, as the samples of a signal are."""
    if (count := columns.shape[1]) < _FEWEST_UNNAMED:
        return False
    near, far = (columns.diff(lag, axis=1).abs().median().median() for lag in (1, count // 3))
    return bool(near < 0.7 * far)
