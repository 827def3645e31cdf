"""What the names of files or sheets say about their rows: the group, the individual, the day."""

import re
from collections.abc import Sequence

import pandas as pd

from nissl.tables.cells.ids import is_id_name
from nissl.tables.sheets.headers import unique_names
from nissl.tables.table import Table

INDIVIDUAL = "individual"


def origin_columns(paths: Sequence[Sequence[str]], tables: Sequence[Table], default: str) -> pd.DataFrame:
    """Return a row for each table, with a column for each part of the paths that varies.

    Numbered names give their column its name, as mouse1 and day2 do. `default` names the last part otherwise.
    """
    is_bids = all(path[-1].startswith("sub-") for path in paths)
    if len({len(path) for path in paths}) > 1:
        paths = [["/".join(path)] for path in paths]
    found: list[tuple[str, pd.Series]] = []
    levels = [pd.Series(level) for level in zip(*paths, strict=True)]
    for level in levels:
        pieces = [each for each in _pieces(level) if each.nunique() > 1]
        for piece in pieces:
            is_whole_name = level is levels[-1] and len(pieces) == 1
            if not any(_determines(piece, other) and _determines(other, piece) for _, other in found):
                name = _stem(piece) or (default if is_whole_name else "group")
                found.append(_by_key(piece, default) if is_bids and name == "group" else (name, piece))
    own = [column for table in tables for column in table.frame.columns]
    names = [name if len(name) > 2 else default for name, _ in found]
    if not any(map(names_individuals, [*own, *names])):
        groupings = [piece for _, piece in found] + _constant_labels(tables)
        nested = [at for at, (name, piece) in enumerate(found) if _is_member(name, piece, groupings)]
        if nested:
            names[nested[0]] = INDIVIDUAL
    taken = list(dict.fromkeys(column.casefold() for column in own))
    names = [f"{default} {name}" if name in taken else name for name in names]
    return pd.DataFrame(dict(zip(unique_names(names), (piece for _, piece in found), strict=True)))


def names_individuals(column: str) -> bool:
    return column in (INDIVIDUAL, "person") or is_id_name(column)


def _pieces(names: pd.Series) -> list[pd.Series]:
    """Split names that are all built alike, such as KO_mouse_3, into their fields. A number keeps its word."""
    split = [re.split(r"[_ ]+", name) for name in names]
    if len({len(each) for each in split}) > 1:
        return [names]
    pieces: list[pd.Series] = []
    for piece in map(pd.Series, zip(*split, strict=True)):
        words = piece.str.extract(r"^([^\W\d_]+)-?\d+$")[0]
        if pieces and piece.str.isdigit().all():
            piece = pieces[-1] + " " + piece
        elif words.notna().all() and words.value_counts().min() > 1:
            pieces.append(words)
        pieces.append(piece)
    # Free names that only happen to have equally many words are one field.
    return [names] if sum(each.is_unique for each in pieces) > 1 and not _stem(pieces[0]) else pieces


def _stem(names: pd.Series) -> str:
    """Return the word that all the names number, or ""."""
    stems = names.str.extract(r"^([^\W\d_]+)[-_ ]?\d+$")[0].str.casefold()
    return str(stems.iloc[0]) if stems.notna().all() and stems.nunique() == 1 else ""


def _by_key(piece: pd.Series, default: str) -> tuple[str, pd.Series]:
    """Call a part such as task-rest by its key. As a "group" it would hide that of participants.tsv."""
    parts = piece.str.extract(r"^([a-z]+)-(.+)$")
    if parts[0].notna().all() and parts[0].nunique() == 1:
        return str(parts[0].iloc[0]), piece if parts[0].iloc[0] == "sub" else parts[1]
    return f"{default} part", piece


def _determines(one: pd.Series, other: pd.Series) -> bool:
    return bool(other.groupby(one).nunique().max() == 1)


def _constant_labels(tables: Sequence[Table]) -> list[pd.Series]:
    """Return each table's value in the columns that have one value in each table."""
    return [
        pd.Series([str(table.frame[name].dropna().iloc[0]) for table in tables])
        for name in tables[0].frame.columns
        if all(name in table.frame and table.frame[name].nunique() == 1 for table in tables)
    ]


def _is_member(name: str, piece: pd.Series, groupings: list[pd.Series]) -> bool:
    """Return whether names are those of individuals: codes such as m12, or several within each of some groups."""
    if len(name) <= 2 and piece.nunique() > 2:
        return True
    return any(1 < each.nunique() <= piece.nunique() / 2 and _determines(piece, each) for each in groupings)
