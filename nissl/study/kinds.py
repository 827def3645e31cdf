"""The kind of a column, from its values."""

import re

import numpy as np
import pandas as pd

from nissl.study.hints import ENDED, STILL_GOING, Hint, hint_of, suggests_clock, suggests_event
from nissl.study.stated import stated_for
from nissl.study.variables import Kind, Variable
from nissl.tables.matching import words
from nissl.tables.table import Table

MOST_SCORES = 7
_MOST_SEARCHED = 60
_YES = r"1|true|yes|y|correct|hit|success|present|positive|rewarded"
_SCALES = (
    "none|absent|very low|low|minimal|mild|medium|mid|moderate|high|marked|severe|very high",
    "never|rarely|sometimes|often|always",
    "strongly disagree|disagree|neutral|agree|strongly agree",
    "0|i|ii|iii|iv|v|vi",
)
_ANGLE = r"\b(phase|angle|direction|orientation|heading|bearing|azimuth|deg|degrees?|rad|radians?)\b"
_COUNT = r"\b(n|num|number|counts?)\b"
_DURATION = (
    r"\b(time|times|survival|latency|days?|weeks?|months?|years|duration|follow ?up|futime|lifespan|onset)\b"
)


def variable_of(table: Table, column: str) -> Variable:
    """Return what a column holds: what was stated of it, and for the rest what its values show."""
    name = table.column(column)
    meaning, stated = table.meaning(name), stated_for(table, name).fields
    values = table.frame[name].dropna()
    is_number = values.dtype.kind in "iuf"
    found = _of_numbers(table, name) if is_number else {"kind": _kind_of_labels(table, name)}
    if "kind" in stated and stated["kind"] != found["kind"]:
        found = {}
    fields = {"name": name, "unit": meaning.units, **found, **stated}
    if stated.get("event"):
        fields["kind"] = "duration"
        fields["ended"] = stated.get("ended") or _ended(table, name, str(stated["event"]))
    if stated.get("period"):
        fields["kind"] = "angle"
    elif fields["kind"] == "angle" and not fields.get("period"):
        fields["period"] = 360 if table.numbers(name).abs().max() > 2 * np.pi + 0.01 else 2 * np.pi
    if fields["kind"] in ("category", "binary", "ordered"):
        order = stated.get("order")
        codes = order if isinstance(order, list) else levels_in_order(table.labels(name))
        fields["levels"] = {code: table.level_meaning(name, code) for code in codes}
    return Variable.model_validate(fields)


def hint_in(table: Table, name: str) -> Hint:
    """Return what a column's name suggests, where its values bear that out.

    "Ses" is a session or socioeconomic status. An individual has several sessions, and one status.
    """
    if words(name) != "ses":
        return hint_of(name)
    values = table.frame[name]
    if values.nunique() < 2 or values.astype(str).str.match("(?i)ses").any():
        return Hint.SESSION
    ids = sorted(
        (each for each in map(str, table.frame) if hint_of(each) in (Hint.INDIVIDUAL, Hint.SOME_ID)),
        key=hint_of,
    )
    if not ids or ids[0] not in table.frame:
        return hint_of(name)
    own = values.groupby(table.frame[ids[0]]).agg(["size", "nunique"])
    return Hint.SESSION if (own.loc[own["size"] > 1, "nunique"] > 1).mean() >= 0.5 else Hint.PROPERTY


def levels_in_order(labels: pd.Series) -> list[str]:
    """Return the distinct labels: no before yes, a known scale in its order, and otherwise 2 before 10."""
    levels = [str(each) for each in labels.dropna().unique()]
    if scale := _scale_of(levels):
        return sorted(levels, key=lambda each: scale.index(each.casefold()))
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce")
    if numbers.notna().all():
        return [levels[at] for at in np.argsort(numbers.to_numpy(float))]
    levels.sort(key=lambda each: (re.sub(r"\d+", lambda n: n[0].zfill(12), each.casefold()), each))
    if len(levels) == 2:
        levels.sort(key=lambda each: bool(re.fullmatch(_YES, each, re.I)))
    return levels


def as_sequence(names: list[str]) -> list[str]:
    """Return the steps of a known scale, or names that differ only in a number, in order. Others stay as they are.

    >>> as_sequence(["high", "low"]), as_sequence(["0.5 mg", "0.25 mg"]), as_sequence(["liver", "gut"])
    (['low', 'high'], ['0.25 mg', '0.5 mg'], ['liver', 'gut'])
    """
    if scale := _scale_of(names):
        return sorted(names, key=lambda each: scale.index(each.casefold()))
    number = r"(?:(?<!\S)-)?\d+(?:\.\d+)?"
    if len({re.sub(number, "#", each) for each in names}) > 1:
        return names
    return sorted(names, key=lambda each: [float(found) for found in re.findall(number, each)])


def is_coded_category(table: Table, name: str) -> bool:
    """Return whether whole numbers may be codes, such as those of sites, so that no line should be fitted to them."""
    values = table.frame[name].dropna()
    distinct = np.sort(values.unique())
    if not len(values) or (distinct % 1).any() or hint_in(table, name) == Hint.PROPERTY:
        return False
    if table.meaning(name).levels or hint_in(table, name).is_id:
        return True
    is_numbered = distinct[0] in (0, 1) and (np.diff(distinct) == 1).all()
    return bool(len(distinct) <= (30 if is_numbered else 8) and 4 * len(distinct) <= len(values))


def suggests_count(name: str) -> bool:
    """Return whether a column is called like a number of things."""
    return bool(re.search(_COUNT, words(name)))


def _scale_of(levels: list[str]) -> list[str]:
    held = {each.casefold() for each in levels}
    return next((scale for each in _SCALES if held <= set(scale := each.split("|"))), [])


def _kind_of_labels(table: Table, name: str) -> Kind:
    labels = table.labels(name).dropna()
    levels = list(labels.unique())
    if len(levels) == 2:
        return "binary"
    if len(levels) > 2 and _scale_of(levels):
        return "ordered"
    is_numbered = len(levels) > 12 and all(re.search(r"\d", each) for each in levels)
    is_id = hint_of(name) in (Hint.INDIVIDUAL, Hint.SOME_ID) or is_numbered or len(levels) == len(labels) > 4
    return "id" if is_id else "category"


def _of_numbers(table: Table, name: str) -> dict[str, object]:
    values = table.frame[name].to_numpy(float, na_value=np.nan)
    values = values[np.isfinite(values)]
    distinct, said = np.unique(values), words(f"{name} {table.meaning(name).units}")
    if len(distinct) < 2:
        return {"kind": "amount"}
    is_whole = not (distinct % 1).any()
    if is_whole and hint_in(table, name).is_id and hint_of(name) != Hint.GROUP and len(distinct) > 2:
        return {"kind": "id"}
    if len(distinct) == 2 and (set(distinct) == {0, 1} or table.meaning(name).levels):
        return {"kind": "binary"}
    if is_whole and hint_of(name) == Hint.GROUP:
        return {"kind": "category"}
    if period := _period(values, bool(re.search(_ANGLE, said)), "orientation" in said):
        return {"kind": "angle", "period": period}
    if distinct[0] >= 0 and (event := _event_of(table, name)):
        return {"kind": "duration", "event": event, "ended": _ended(table, name, event)}
    if suggests_clock(name) and is_evenly_stepped(distinct):
        return {"kind": "time"}
    if is_whole and distinct[0] >= 0:
        return {"kind": _kind_of_whole_numbers(values, suggests_count(said), table.meaning(name).units)}
    return {"kind": "proportion" if distinct[0] >= 0 and distinct[-1] <= 1 else "amount"}


def is_evenly_stepped(distinct: np.ndarray) -> bool:
    """Return whether sorted, distinct values mostly follow each other at one step."""
    steps = np.diff(distinct.astype(float))
    return bool(len(steps) > 1 and np.median(abs(steps / np.median(steps) - 1)) < 0.1)


def _kind_of_whole_numbers(values: np.ndarray, is_called_count: bool, units: str) -> Kind:
    if is_called_count:
        return "count"
    if units:
        return "amount"
    low, high = values.min(), values.max()
    if high <= MOST_SCORES and low >= 1 and len(values) >= 2 * high:
        return "ordered"
    # Small counts pile up against zero. Far from it, they behave like any amount.
    return "count" if low == 0 and np.median(values) <= 10 else "amount"


def _period(values: np.ndarray, is_called_angle: bool, is_axial: bool) -> float:
    """Return the full turn of values that wrap around, or 0."""
    low, high = values.min(), values.max()
    turns = [2 * np.pi] if (values % 1).any() else []
    turns += [np.pi if high <= np.pi + 0.01 else 180.0] if is_axial else []
    for turn in sorted([*turns, 360.0]):
        start, slack = (0 if low >= 0 else -turn / 2), turn / 500
        if low < start - slack or high > start + turn + slack:
            continue
        if is_called_angle and high - low > turn / 2:
            return float(turn)
        # With no word for it, values must crowd both ends of the turn, which no other measure does.
        ends = np.mean(values < start + turn / 20), np.mean(values > start + turn * 19 / 20)
        if min(ends) >= 0.03 and min(ends) * len(values) >= 4 and high - low > 0.98 * turn:
            return float(turn)
    return 0


def _event_of(table: Table, name: str) -> str:
    """Return the column of two values that says which of these durations were cut short, or ""."""
    is_duration = bool(re.search(_DURATION, words(name)))
    durations = table.frame[name]
    has_ceiling = (durations == durations.max()).sum() >= 3
    if not (is_duration or has_ceiling):
        return ""
    found = ""
    for other in table.frame.columns[:_MOST_SEARCHED]:
        if (
            other == name
            or len(pd.unique(table.frame[other].array[:30])) > 3
            or table.frame[other].nunique() != 2
        ):
            continue
        is_called_event = suggests_event(other, table.labels(other).dropna().unique())
        is_piled = bool(_censored_value(table, name, other))
        if is_called_event and is_piled:
            # A group in which nothing ended piles up too, and may come first.
            return str(other)
        if (is_duration and is_called_event) or is_piled:
            found = found or str(other)
    return found


def _censored_value(table: Table, name: str, event: str) -> str:
    """Return the value of `event` whose durations pile up where watching stopped, while the others' spread."""
    durations, labels = table.frame[name], table.labels(event)
    for value in labels.dropna().unique():
        cut = durations[labels == value].dropna()
        rest = durations[labels.notna() & (labels != value)].dropna()
        is_piled = len(cut) >= 3 and cut.nunique() <= min(3, len(cut) / 3) and cut.max() >= rest.max()
        if is_piled and rest.nunique() >= max(4, min(len(rest) / 3, 20)) and rest.isin(cut).mean() < 0.15:
            return str(value)
    return ""


def _ended(table: Table, name: str, event: str) -> str:
    """Return the value of `event` that says that a duration ended."""
    levels = levels_in_order(table.labels(event))
    censored = _censored_value(table, name, event)
    censored = censored or next((each for each in levels if re.search(STILL_GOING, words(each))), "")
    if censored:
        return next((each for each in levels if each != censored), "")
    if ended := [each for each in levels if re.search(ENDED, words(each))]:
        return ended[0]
    return levels[0] if re.search(STILL_GOING, words(event)) else levels[-1]
