"""How a table of trials spells its stimuli, choices, rewards and reaction times. Each reader says what it took."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.roles import only
from nissl.selection.columns import column_for, columns_like, columns_of
from nissl.tables.matching import words
from nissl.tables.table import Table

REACTION_TIME = "rts?|reaction times?"
NO_STIMULUS = "none"
_STRENGTH = (
    "contrast|coherence|coh|evidence|intensity|strength|orientation|angle|tilt|frequency|ild|morph|clicks"
)
_STIMULUS = "stim|stimulus"
_TIME = r"\b(times?|onsets?|offsets?|on|off|duration|rt|latency)\b"
_NO_CHOICE = (
    r"no ?go|none|no (response|choice|lick|answer)|miss(ed)?|omi(ssion|t|tted)|time ?out|abort(ed)?"
    r"|ignored?|early.*|violation"
)
_CORRECT = r"true|yes|correct|hit|success|reward(ed)?|win"
_NOT_THE_STIMULUS = r"\b(choice|chosen|response|resp|lick|block|prior|prev|previous|bias|opto)\b"
_RIGHT, _LEFT = r"\b(right|rightward|r)\b", r"\b(left|leftward|l)\b"


def _untimed(table: Table) -> Table:
    return Table(
        table.name, table.frame[[n for n in table.frame if not re.search(_TIME, words(n))]], table.meanings
    )


def choice_column(table: Table, given: str) -> str:
    usual = (
        "choices?|chosen|chose",
        "responses?|resp|decision|answer|report|action",
        r"(?!pre|last|past)\w+choice",
        "correct|outcome|accuracy",
    )
    if given:
        return table.column(given)
    return column_for(_untimed(table), "choice", "", "the choice", *usual, holds="groups")


def read_stimulus(
    table: Table, given: str, choice: str, optional: bool = False
) -> tuple[pd.Series, str, str]:
    """Return the signed stimulus, named for an axis; the column that it was found by; and how it was read.

    An `optional` stimulus may be absent, as in a bandit task. It is then all zeros, and its column is "none".
    """
    others = _untimed(Table(table.name, table.frame.drop(columns=choice), table.meanings))
    sides = _side_columns(others)
    try:
        name = table.column(given) if given else _stimulus_column(others, sides)
    except InputError as error:
        if not optional or given.casefold() not in ("", NO_STIMULUS):
            raise
        if given or not (columns_like(others, _STRENGTH, _STIMULUS) or _is_guided(others, table, choice)):
            return pd.Series(0.0, table.frame.index), NO_STIMULUS, "No column is taken as a stimulus"
        if isinstance(error, Ambiguous):
            raise Ambiguous(error.question, "stimulus", [*error.options, NO_STIMULUS]) from None
        raise
    if pair := _pair(table, name):
        left, right = map(table.numbers, pair)
        values, how = right.sub(left, fill_value=0), f"{pair[1]} minus {pair[0]}, with an empty side as 0"
        label = " ".join(re.sub(f"{_LEFT}|{_RIGHT}", "", words(name)).split()) + ", right − left"
    elif table.frame[name].nunique() == 2:
        signs = _two_sides(table, name)
        values, label, how = signs, name, f"{name}, with {table.labels(name)[signs > 0].iloc[0]} as +1"
    else:
        values, label, how = table.numbers(name), name, name
        if values.min() >= 0 and sides and _is_unsigned(values, side := _two_sides(table, sides[0])):
            if sides[1:]:
                raise InputError(f"{name} has no sign, and {listed(sides)} could each be its side. Keep one.")
            values = (values * side).mask(values == 0, 0)
            how = f"{name}, positive where {sides[0]} is {table.labels(sides[0])[np.equal(side, 1)].iloc[0]}"
        elif values.min() >= 0 and (found := _side_by_values(others, values, table, choice)):
            values, how = (values * found[1]).mask(values == 0, 0), f"{name}, with its side from {found[0]}"
    if re.search(r"\b(contrast|coherence|coh)\b", words(label)) and values.abs().max() <= 1:
        values, label, how = 100 * values, f"{label} (%)", f"{how}, in %"
    return values.where(np.isfinite(values)).rename(label), name, f"The stimulus is {how}"


def _is_guided(others: Table, table: Table, choice: str) -> bool:
    """Return whether a column changes from trial to trial and goes with the choice, as any stimulus would."""
    made = _two_sides(table, choice, _alternatives(table, choice))
    columns = [
        _two_sides(others, name) if values.nunique() == 2 else values
        for name, values in others.frame.items()
        if values.nunique() == 2 or (values.dtype.kind in "iuf" and values.nunique() > 2)
        if not re.search(rf"{_NOT_THE_STIMULUS}|{_CORRECT}|outcome|feedback", words(str(name)))
    ]
    return any(abs(made.corr(each)) > 0.25 and each.autocorr() < 0.8 for each in columns)


def _side_by_values(
    others: Table, strength: pd.Series, table: Table, choice: str
) -> tuple[str, pd.Series] | None:
    """Return what gives an unsigned strength its side, and that side as ±1.

    It is the same strength with a sign, or else what the choices follow the more, the stronger the stimulus is.
    """
    made, frame = _two_sides(table, choice, _alternatives(table, choice)), others.frame
    for name, values in frame.select_dtypes("number").items():
        is_signed = values.min() < 0 < values.max() and values.abs().nunique() == strength.nunique() > 1
        if is_signed and values.abs().corr(strength) > 0.999 and (made * values).dropna().lt(0).any():
            return str(name), values.apply(np.sign)
    if is_scored(table, choice):
        return None
    names = [name for name in frame if not re.search(_NOT_THE_STIMULUS, words(name))]
    sides = {name: _two_sides(others, name) for name in names if frame[name].nunique() == 2}
    for name in columns_like(others, "correct|accuracy|acc", holds="groups")[:1]:
        sides[f"{choice} and {name}"] = made * read_outcome(table, name)[0]
    rises = {}
    for name, side in sides.items():
        agrees = made * side * np.sign((made * side).mean())
        if agrees.nunique() > 1 and side.nunique() > 1 and _is_unsigned(strength, side):
            is_better = abs(made.corr(strength * side)) > abs(made.corr(strength)) + 0.2
            rises[name] = agrees.corr(strength) * np.sqrt(agrees.count()) if is_better else 0
    best = max(rises, key=rises.__getitem__, default="")
    return (best, sides[best]) if best and rises[best] > 3 else None


def _side_columns(table: Table) -> list[str]:
    """Return columns that say which of two sides the stimulus was on."""
    return [
        name
        for name in columns_like(table, "side|direction|dir|type")
        if table.frame[name].nunique() == 2
        and not re.search(_NOT_THE_STIMULUS, words(name))
        and (
            "type" not in words(name)
            or any(_is_right(table, name, n) for n in table.labels(name).dropna().unique())
        )
    ]


def _is_unsigned(values: pd.Series, side: pd.Series) -> bool:
    """Tell whether the values are an unsigned strength: much the same on both sides of the stimulus."""
    low, high = values.groupby(side).quantile([0.25, 0.75]).unstack().to_numpy().T
    return bool(low.max() <= high.min())


def _stimulus_column(table: Table, sides: list[str]) -> str:
    # Two strengths on either side are four levels.
    varied = [name for name in table.frame if table.frame[name].nunique() > (1 if _pair(table, name) else 2)]
    graded = Table(table.name, table.frame[varied], table.meanings)
    likely = columns_like(graded, "signed", _STRENGTH, _STIMULUS, "difficulty|level", holds="numbers")
    # A left and a right column are one stimulus.
    likely = list(dict.fromkeys((_pair(table, name) or [name])[-1] for name in likely)) or sides
    likely = likely or columns_like(table, _STRENGTH, _STIMULUS, holds="groups")
    if not likely and (fitting := columns_of(table)):
        raise Ambiguous("Which column is the stimulus?", "stimulus", fitting)
    return only("stimulus", likely, "the stimulus")


def _pair(table: Table, name: str) -> tuple[str, str] | None:
    """Return the left and right columns of which this is one."""
    stem = re.sub(f"{_LEFT}|{_RIGHT}", "*", words(name))
    found = [
        [n for n in table.frame if "*" in stem and re.sub(side, "*", words(n)) == stem]
        for side in (_LEFT, _RIGHT)
    ]
    return (found[0][0], found[1][0]) if all(found) else None


def _two_sides(table: Table, name: str, among: Sequence[str] = ()) -> pd.Series:
    """Return a column of two values as -1 and +1: right, or else the later in order, is +1."""
    labels = table.labels(name)
    numeric = table.frame[name].dtype.kind in "iuf"
    levels = sorted(
        among or labels.dropna().unique(),
        key=lambda each: (_is_right(table, name, each), float(each) if numeric else each),
    )
    return labels.map(dict(zip(levels, (-1.0, 1.0), strict=False))).astype(float)


def _spelled(table: Table, name: str, level: str) -> str:
    return words(table.level_meaning(name, level) or level)


def _is_right(table: Table, name: str, level: str) -> bool:
    return bool(re.search(_RIGHT, _spelled(table, name, level)))


def _alternatives(table: Table, name: str) -> list[str]:
    """Return the two values of a column of choices that are not misses."""
    labels = table.labels(name)
    levels = sorted(labels.dropna().unique())
    if len(levels) > 2:
        signed = set(levels) == {"-1", "0", "1"}
        levels = [
            n for n in levels if not re.fullmatch("0" if signed else _NO_CHOICE, _spelled(table, name, n))
        ]
    if len(levels) > 2:
        levels = [n for n in levels if labels.eq(n).mean() >= 0.1]
    if len(levels) != 2:
        raise InputError(f"This needs two alternatives, and {name} has {labels.nunique()} different values.")
    return levels


def is_scored(table: Table, name: str) -> bool:
    """Return whether a column of choices says only which were correct."""
    is_named = re.fullmatch(r"(is |was )?(correct|accuracy|acc|hit|outcome)", words(name))
    return bool(is_named) or any(
        _spelled(table, name, each) == "correct" for each in _alternatives(table, name)
    )


def read_accuracy(table: Table, name: str, strength: pd.Series) -> tuple[pd.Series, str]:
    """Return +1 for a correct choice and -1 for an error. Their share must rise from one half with the strength."""
    correct = read_outcome(table, name)[0].where(table.labels(name).isin(_alternatives(table, name)))
    shares = (correct.groupby(strength.rank(method="dense", pct=True).mul(3).apply(np.ceil)).mean() + 1) / 2
    if shares.iloc[0] < 0.4 or shares.iloc[0] > shares.iloc[1:].min() + 0.05:
        raise InputError(
            f"{name} says only which trials were correct, and their share does not rise from one half with "
            f"{strength.name}. So this needs the choices themselves, or the stimulus's side."
        )
    return (
        correct,
        f"The curve is that of {name}, from a chance level of one half; with no side, it has no bias",
    )


def read_choice(table: Table, name: str, stimulus: pd.Series) -> tuple[pd.Series, str]:
    """Return +1 for the choice that goes with a high stimulus, -1 for the other, NaN for none."""
    labels, levels = table.labels(name), _alternatives(table, name)
    rest = sorted(set(labels.dropna()) - set(levels))
    none = f"; no choice is coded as {listed(rest)}" if rest else ""
    if is_scored(table, name):
        if not stimulus.min() < 0:
            raise InputError(f"{name} says only which trials were correct, so the stimulus needs a side.")
        correct = read_outcome(table, name)[0].where(labels.isin(levels))
        return correct * np.sign(stimulus).replace(
            0, np.nan
        ), f"The choice is inferred from {name} and the stimulus's side{none}"
    low, high = sorted(levels, key=lambda each: stimulus[labels == each].mean())
    choice = labels.map({low: -1.0, high: 1.0}).astype(float)
    if not stimulus.any():
        return choice, f"A positive bias is towards {name} {high}{none}"
    return (
        choice,
        f"{name} {high} is the choice for a high stimulus, since it goes with one in the data{none}",
    )


def outcome_column(table: Table, given: str) -> str:
    if given:
        return table.column(given)
    usual = "feedback|rewarded|reward", "outcome|correct|accuracy|hit|success"
    likely = columns_like(_untimed(table), *usual, holds="groups")
    return only("outcome", likely, "the reward") if likely else ""


def read_outcome(table: Table, name: str) -> tuple[pd.Series, str]:
    """Return +1 for a reward and -1 for none."""
    labels = table.labels(name)
    levels = sorted(labels.dropna().unique())
    won = [each for each in levels if re.fullmatch(_CORRECT, _spelled(table, name, each))]
    if not won and table.frame[name].dtype.kind in "iuf" and table.frame[name].min() <= 0:
        won = [each for each in levels if float(each) > 0]
    if not won:
        raise InputError(
            f"It is not clear which value of {name} is a reward. Use 1 and 0, or correct and error."
        )
    return (2.0 * labels.isin(won) - 1).where(labels.notna()), f"{name} {listed(won, 'or')} is a reward"


def read_reaction_time(table: Table, given: str) -> tuple[pd.Series | None, str]:
    """Return reaction times in seconds and how they were read. Clock times are counted from the stimulus."""
    usual = REACTION_TIME, "response times?|latency|choice times?"
    likely = [table.column(given)] if given else columns_like(table, *usual, holds="numbers")
    if not likely:
        return None, "No column holds reaction times"
    how = only("reaction_time", likely, "the reaction time")
    values = table.numbers(how)
    if values.dropna().diff().gt(0).mean() > 0.9:
        onsets = columns_like(table, "(stim|stimulus) (on|onset|start|times?)", "go cue|cue", holds="numbers")
        if len(onsets) != 1:
            return (
                None,
                f"{how} is a time in the session with no single stimulus onset, so reaction times are not shown",
            )
        values, how = values - table.numbers(onsets[0]), f"{how} minus {onsets[0]}"
    in_ms = bool(re.search(r"\b(ms|msec)\b", words(how))) or values.median() > 50
    return values.where(values > 0) / (
        1000 if in_ms else 1
    ), f"The reaction time is {how}, read as {'ms' if in_ms else 's'}"
