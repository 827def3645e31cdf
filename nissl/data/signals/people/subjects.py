"""Who each recording is of, and the table that describes them."""

import re
from collections.abc import Callable, Iterable, Iterator

import pandas as pd

from nissl.data.signals.recordings import SUFFIXES
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.tables.table import Table, as_label

_PREFIX = r"(?:sub(?:j(?:ect)?)?|participant)"


def subject_key(label: object) -> str:
    """What two spellings of one id share.

    >>> {subject_key(label) for label in ("sub-007", "007", 7.0, "Subject_7")}
    {'7'}
    """
    parts = re.findall(r"\d+|[^\W\d_]+", _bare(label).casefold())
    return "-".join(part.lstrip("0") or "0" for part in parts)


def key_for(subjects: Iterable[str]) -> Callable[[object], str]:
    """How to match ids to these subjects: by their very spelling, if two of them are nearly alike."""
    names = set(subjects)
    for key in (subject_key, _bare):
        if len({key(name) for name in names}) == len(names):
            return key
    return as_label


def _bare(label: object) -> str:
    suffixes = "|".join(map(re.escape, (*SUFFIXES, ".csv", ".tsv")))
    return re.sub(rf"^{_PREFIX}[\W_]*|({suffixes})$", "", as_label(label), flags=re.I)


def count_listed(tables: list[Table], files: int) -> Callable[[list[str]], int]:
    """A count of how many of some ids are in the one column that has most of them."""
    columns = [set(values.dropna().map(subject_key)) for _, values in _id_columns(tables, files)]
    return lambda names: max((sum(subject_key(name) in ids for name in names) for ids in columns), default=0)


def join_subjects(tables: list[Table], subjects: list[str]) -> tuple[Table | None, list[str], list[str]]:
    """The table that lists these subjects, indexed by subject; the others that it lists; and warnings."""
    key = key_for(subjects)
    by_key = {key(subject): subject for subject in subjects}
    candidates = [
        (_is_bids(table, str(ids.name)), matched, table, ids)
        for table, ids in _id_columns(tables, len(subjects))
        if (matched := len(by_key.keys() & set(ids.dropna().map(key))))
    ]
    if not candidates:
        return None, [], []
    *_, table, ids = max(candidates, key=lambda each: each[:2])
    warnings = []
    if alike := _continuations(table, ids, [each[2] for each in candidates], key):
        warnings.append(f"{listed(each.name for each in (table, *alike))} are read as one table of subjects.")
        parts = [each.frame.assign(sheet=each.name.rpartition(":")[2]) for each in (table, *alike)]
        table = Table(table.name, pd.concat(parts, ignore_index=True), table.meanings)
        ids = table.frame[ids.name]
    keys = ids.dropna().map(key)
    frame = table.frame.loc[keys.index].drop(columns=ids.name).set_axis(keys)
    frame = frame[~frame.reset_index(names="\0").duplicated().to_numpy()]
    if clashing := [
        by_key[each] for each in frame.index[frame.index.duplicated()].unique() if each in by_key
    ]:
        raise InputError(
            f"{table.name} has rows that disagree for {listed(clashing)}. Keep one row a subject."
        )
    spelled = dict(zip(keys, ids.dropna().map(as_label), strict=True))
    if orphans := [label for each, label in spelled.items() if each not in by_key]:
        warnings.append(f"{table.name} lists {counted(len(orphans), 'subject')} with no recording.")
    if unlisted := [subject for each, subject in by_key.items() if each not in frame.index]:
        warnings.append(f"Recorded but not in {table.name}: {listed(unlisted)}.")
    frame = frame[frame.index.isin(by_key)].reindex(list(by_key))
    frame = frame.set_axis(pd.Index(by_key.values(), name="subject"))
    for name, values in frame.items():
        # The row of somebody with no recording, now gone, may have made text of a column of numbers.
        if (numbers := pd.to_numeric(values, errors="coerce")).count() == values.count():
            frame[name] = numbers
    return Table(table.name, frame, table.meanings), orphans, warnings


def _continuations(
    table: Table, ids: pd.Series, others: list[Table], key: Callable[[object], str]
) -> list[Table]:
    """The tables with the same columns that list other people, as with one file for each group."""
    found, seen = [], set(ids.dropna().map(key))
    for other in others:
        if list(other.frame.columns) == list(table.frame.columns) and "sheet" not in other.frame:
            theirs = set(other.frame[ids.name].dropna().map(key))
            if seen.isdisjoint(theirs):
                found.append(other)
                seen |= theirs
    return found


def _is_bids(table: Table, column: str) -> bool:
    return table.name.casefold().startswith("participants.") and "participant" in column.casefold()


def _id_columns(tables: list[Table], subjects: int) -> Iterator[tuple[Table, pd.Series]]:
    """Ages and scores can match numbered subjects by accident, so numbers count only under an id's name."""
    for table in (each for each in tables if len(each.frame) <= 100 * subjects + 1000):
        for name, values in table.frame.items():
            named = re.search(rf"{_PREFIX}|patient|(?<![a-z])id(?![a-z])", name.casefold())
            distinct = values.nunique() > values.count() / 2 or _is_bids(table, name)
            if distinct and (named or not pd.api.types.is_numeric_dtype(values)):
                yield table, values
