"""How a table's rows nest in subjects and sessions, and which tables share ids."""

import re
from itertools import combinations

import pandas as pd

from nissl.data.plain.transcripts.expression import Expression
from nissl.profile.plain import Layout, Link
from nissl.study.hints import Hint
from nissl.study.kinds import hint_in
from nissl.tables.matching import id_columns, match, words
from nissl.tables.table import Table

_SUFFIX = r"( ?(ids?|name|nickname|number|num|no|nr|index|code|uuid))?"
_LEVELS = {
    "subject": r"sub|subj|subject|participant|patient|animal|mouse|rat|monkey|fish|worm|donor",
    "session": r"session|sess|ses|eid",
    "cell": r"cell|neuron",
    "trial": r"trial",
}
_NOT_IDS = {"yes", "no", "y", "n", "true", "false", "patient", "control", "mouse", "rat", "human", "monkey"}


def level_columns(table: Table) -> dict[str, str]:
    found: dict[str, str] = {}
    for noun, pattern in _LEVELS.items():
        for name in (
            each for each in table.frame.columns[:200] if re.fullmatch(f"({pattern}){_SUFFIX}", words(each))
        ):
            values = table.frame[name].dropna()
            labels = set(table.labels(name).dropna().str.casefold()) if values.nunique() < 5 else {""}
            flag = labels <= _NOT_IDS or (words(name) == "patient" and labels <= {"0", "1"})
            is_status = noun == "session" and hint_in(table, name) == Hint.PROPERTY
            if not (flag or is_status) and (values.dtype.kind != "f" or (values % 1 == 0).all()):
                found.setdefault(noun, name)
    return found


def layout(table: Table, blanked: list[str]) -> Layout:
    """Return a table's size and its numbers of subjects, sessions, cells and trials.

    Sessions are counted within subjects, as each subject may have a session 1.
    """
    ids = level_columns(table)
    labels = pd.DataFrame({noun: table.labels(name) for noun, name in ids.items()})
    counts = {}
    for depth, noun in enumerate(ids, 1):
        counts[noun] = len(labels.iloc[:, :depth].dropna(subset=noun).drop_duplicates())
    # Trial numbers that repeat may restart in each block, or mark the samples of one trial.
    if counts.get("trial", len(labels)) != len(labels) or {"cell", "trial"} <= counts.keys():
        counts = {noun: count for noun, count in counts.items() if noun in ("subject", "session")}
    gaps = table.frame.drop(columns=blanked).isna().to_numpy()
    return Layout(
        name=table.name,
        rows=len(table.frame),
        width=table.frame.shape[1],
        complete=int((~gaps.any(axis=1)).sum()),
        missing=int(gaps.sum()),
        counts=counts,
        ids=ids,
    )


def links(tables: list[Table], expression: list[Expression]) -> list[Link]:
    """Return the columns that share most ids in each pair of tables, where one lists each id once."""
    if len(tables) < 2:
        return []
    columns = {
        table.name: [(name, set(labels.unique()), labels.is_unique) for name, labels in id_columns(table)]
        for table in tables
    }
    for each in (each for each in expression if each.name in columns):
        columns[each.name].append(("cells", set(each.cells.index), True))
    found = []
    for first, second in combinations(columns, 2):
        candidates = [
            Link(
                tables=(first, second),
                columns=(ours, theirs),
                shared=len(shared),
                respelled=sum(one != other for one, other in shared.items()),
            )
            for ours, these, once in columns[first]
            for theirs, those, once_there in columns[second]
            if (once or once_there) and min(len(these), len(those)) > 2
            if 2 * len(shared := match(these, those)) > min(len(these), len(those))
        ]
        found += sorted(candidates, key=lambda link: -link.shared)[:1]
    return found
