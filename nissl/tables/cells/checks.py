"""What is checked in the values of any table, whatever file it came from."""

from dataclasses import replace

import pandas as pd

from nissl.phrases import counted, listed
from nissl.tables.cells import codes
from nissl.tables.cells.spellings import folded, usual_spellings
from nissl.tables.table import Table, as_label

_MOST_LEVELS = 60
_MOST_COLUMNS = 200
_MOST_NOTES = 8


def checked(table: Table) -> Table:
    """Return the table with notes on what was mended. Checking it again changes nothing.

    Codes such as 999 become missing, each label gets one spelling, and levels that do not fit are dropped.
    """
    if not table.frame.columns.is_unique:
        return table
    frame, meanings = table.frame.copy(deep=False), dict(table.meanings)
    notes: list[str] = []

    def report(name: str, text: str, is_caveat: bool) -> None:
        notes.append(note := f"In {name} of {table.name}, {text}")
        meaning = meanings.get(name, table.meaning(name))
        if is_caveat and note not in meaning.caveats:
            meanings[name] = replace(meaning, caveats=(*meaning.caveats, note))

    for name in codes.columns_with_codes(frame):
        missing, doubtful = codes.judge_codes(frame[name], table.meaning(name).levels)
        if missing:
            coded = frame[name].isin(missing)
            frame[name] = frame[name].mask(coded)
            verb = "are read as codes" if missing[1:] else "is read as a code"
            report(
                name,
                f"{_spelled(missing)} {verb} for a missing value: {counted(int(coded.sum()), 'row')}.",
                True,
            )
        if doubtful:
            advice = "If it stands for a missing value, leave those cells empty."
            report(name, f"{_spelled(doubtful)} lies far from the other values, and is kept. {advice}", True)
    for name in frame.columns[:_MOST_COLUMNS]:
        if frame[name].dtype.kind in "Of" and (
            respelled := _respelled(frame[name], table.meaning(name).levels)
        ):
            frame[name], text, is_doubtful = respelled
            report(name, text, is_doubtful)
    for name, meaning in list(meanings.items()):
        if meaning.levels and name in frame and (misfit := meaning.misfit(frame[name].dropna().unique())):
            meanings[name] = replace(meaning, levels={})
            report(name, misfit, True)
    if len(notes) > _MOST_NOTES + 1:
        notes[_MOST_NOTES:] = [f"{table.name} has {len(notes) - _MOST_NOTES} more such columns."]
    return replace(table, frame=frame, meanings=meanings, notes=tuple(dict.fromkeys([*table.notes, *notes])))


def _spelled(numbers: list[float]) -> str:
    return listed(f"{each:g}" for each in numbers)


def _respelled(values: pd.Series, declared: dict[str, str]) -> tuple[pd.Series, str, bool] | None:
    """Return a column of groups in its usual spellings, what to say, and whether two groups may have been pooled."""
    if values.head(1000).nunique() > _MOST_LEVELS or values.nunique() > _MOST_LEVELS:
        return None
    labels = values.map({value: as_label(value) for value in values.dropna().unique()})
    usual = usual_spellings(labels.dropna(), declared)
    counts = labels.value_counts()
    merged = labels.replace(usual) if usual else labels
    if not usual or merged.nunique() == len(counts) or merged.nunique() > labels.count() / 2:
        return None
    if values.dtype.kind == "f":
        return merged.astype(float), "numbers that differ only by rounding are read as one.", False
    cases = {label: spelling for label, spelling in usual.items() if folded(label) == folded(spelling)}
    # Only short labels are quoted: a longer one may be a person's name.
    short = {label: spelling for label, spelling in cases.items() if len(label) < 4}
    which = f" ({listed(f'{label} as {spelling}' for label, spelling in short.items())})" if short else ""
    text = f"labels that differ only in {'letter case' if cases else 'rounding'} are read as one{which}."
    is_doubtful = any(counts[label] >= max(3, counts[spelling] / 2) for label, spelling in short.items())
    advice = " If they are different groups, give them names that differ in more." if is_doubtful else ""
    return values.mask(labels.isin(usual), merged), text + advice, is_doubtful
