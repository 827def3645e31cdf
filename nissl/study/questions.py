"""Questions about what a column is, where its values allow two readings. The answers are facts."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from nissl.errors import Ambiguous
from nissl.phrases import listed
from nissl.study.facts import ASKED
from nissl.study.hints import Hint, hint_of, suggests_trait
from nissl.study.kinds import is_coded_category, levels_in_order, suggests_count, variable_of
from nissl.study.stated import stated_for
from nissl.tables.matching import words
from nissl.tables.table import Table

_MOST_CODES = 4
_MOST_MISSED = 1 / 4
_MOST_SEARCHED = 60
_SPAN = r"(time|days?|weeks?|months?|years?)"
_WAIT = rf"\b(surv\w*|follow ?up|futime|lifespan|{_SPAN} (to|until))\b|^{_SPAN}( {_SPAN})?$"
_TIME = rf"{_WAIT}|\b({_SPAN}|latency|duration|onset)\b"
_FLAG = r"\b(cens\w*|cnsr|events?|observed|dead|died|death|alive)\b|^([a-z]|delta|status)$"
_STATUS = r"\b(cens\w*|cnsr|status|events?|outcome|fate|dead|died|death|alive)\b"


def require_known_censoring(table: Table, name: str, used: Collection[str]) -> None:
    """Raise Ambiguous if a time stands beside a column of codes that may say which times were cut short."""
    stated, values = stated_for(table, name).fields, table.frame[name]
    if values.dtype.kind not in "iuf" or stated.get("ended") or stated.get("kind", "duration") != "duration":
        return
    if event := variable_of(table, name).event:
        columns = [event] if table.frame[event].nunique() > 2 else []
    elif "kind" in stated or (re.search(_TIME, words(name)) and values.min() >= 0 and values.nunique() > 2):
        columns = _status_columns(table, name, [name, *used])
    elif values.min() >= 0 and _measures(table) == [name]:
        # Whatever a lone measure is called, it may be the time that a flag of events belongs to.
        columns = [each for each in _flags(table, used) if re.search(_FLAG, words(each))]
    else:
        columns = []
    if not columns:
        return
    options = [
        f"{name}.event={column}; {name}.ended={code}"
        for column in columns
        for code in levels_in_order(table.labels(column))
    ]
    question = (
        f"Does {listed(columns, 'or')} say whether each {name} ended in the event, or was cut short (censored)? "
        "If so, which value means that it ended? If none was cut short, it is an amount."
    )
    raise Ambiguous(question, ASKED, options if event else [*options, f"{name}.kind=amount"])


def require_known_codes(table: Table, name: str, outcomes: Sequence[str] | None) -> None:
    """Raise Ambiguous if a predictor's whole numbers may be the codes of categories.

    More than a few are as often a scale, and are asked about only if one of the `outcomes` follows no line over
    them. `outcomes` is None where they are not measured yet.
    """
    values = table.frame[name].dropna()
    if values.dtype.kind not in "iuf" or "kind" in stated_for(table, name).fields:
        return
    codes = np.sort(values.unique())
    is_unexplained = hint_of(name) == Hint.NONE and not table.meaning(name).units
    if len(codes) < 3 or not is_unexplained or not is_coded_category(table, name):
        return
    is_numbered = codes[0] == 1 and codes[-1] == len(codes)
    if outcomes is None or (is_numbered and len(codes) <= _MOST_CODES):
        is_open = is_numbered and variable_of(table, name).kind == "ordered"
    else:
        is_open = not suggests_count(name) and any(
            _follows_no_line(table.frame[each], values) for each in outcomes[:_MOST_SEARCHED]
        )
    if is_open:
        question = (
            f"{name} has only {len(codes)} values, from {codes[0]:g} to {codes[-1]:g}. "
            "Are they codes of categories, or amounts?"
        )
        raise Ambiguous(question, ASKED, [f"{name}.kind=category", f"{name}.kind=amount"])


def _follows_no_line(outcome: pd.Series, codes: pd.Series) -> bool:
    """Return whether the outcome's ranks differ between the codes in a way that a line over their order misses."""
    rows = pd.DataFrame({"y": outcome, "code": codes}).dropna()
    y, x, count = rows["y"].rank(), rows["code"].rank(method="dense"), rows["code"].nunique()
    if count < 3 or len(rows) <= count or y.nunique() < 2:
        return False
    means = y.groupby(x).transform("mean")
    missed = means.var() - means.cov(x) ** 2 / x.var()
    f = missed / (count - 2) / max((y - means).var() / (len(rows) - count), 1e-12)
    return bool(missed > _MOST_MISSED * means.var() and fdtrc(count - 2, len(rows) - count, f) < 0.05)


def require_known_items(undecided: Sequence[str]) -> None:
    """Raise Ambiguous if any of these columns, which cross the units, may be items or finer classes of a factor."""
    for name in undecided:
        question = (
            f"Each value of {name} belongs to one of the groups. Are these finer classes of the groups, such as "
            "cell types (category)? Or are they a sample that the result should hold beyond, such as stimuli (id)?"
        )
        raise Ambiguous(question, ASKED, [f"{name}.kind=category", f"{name}.kind=id"])


def _status_columns(table: Table, name: str, used: Collection[str]) -> list[str]:
    """Return the unexplained columns of a few codes that are called like a status, or else those of 0 and 1."""
    few = [
        other
        for other in table.frame.columns[:_MOST_SEARCHED]
        if other not in used
        and 2 <= table.frame[other].nunique() <= _MOST_CODES
        and not stated_for(table, other).fields.get("kind")
    ]
    # In a table of trials, events and outcomes are what happened in each, and every time was measured.
    has_trials = _has_trials(table)
    status = r"\bcens" if has_trials else _STATUS
    named = [
        other
        for other in few
        if re.search(status, words(" ".join([other, *table.labels(other).dropna().unique()])))
    ]
    if named or has_trials or not re.search(_WAIT, words(name)):
        return named
    return _flags(table, used)


def _has_trials(table: Table) -> bool:
    return any("trial" in words(name).split() for name in table.frame.columns)


def _flags(table: Table, used: Collection[str]) -> list[str]:
    """Return the unexplained columns of 0 and 1, outside a table of trials."""
    names = [] if _has_trials(table) else table.frame.columns[:_MOST_SEARCHED]
    flags = [name for name in names if name not in used and set(table.frame[name].dropna()) == {0, 1}]
    return [
        name
        for name in flags
        if not suggests_trait([name]) and not stated_for(table, name).fields.get("kind")
    ]


def _measures(table: Table) -> list[str]:
    """Return the columns of many numbers that are not called like an id, an age or the like."""
    numbers = table.frame.iloc[:, :_MOST_SEARCHED].select_dtypes("number")
    varied = [name for name in numbers.columns if numbers[name].nunique() > _MOST_CODES]
    return [
        name for name in varied if hint_of(name) == Hint.NONE and not numbers[name].diff()[1:].eq(1).all()
    ]
