"""Ids that are the same although they are spelled differently."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

# The bot reads names with `words`, and must start without pandas.
if TYPE_CHECKING:
    import pandas as pd

    from nissl.tables.table import Table

ID_WORDS = r"\b(ids?|subject|participant|patient|animal|mouse|cell|neuron|unit|node|key)\b"
TIME_WORDS = r"\b(pre|post|before|after|baseline|day|week|visit|session|trial|time)\b"


def words(name: str) -> str:
    """Return a name as lower-case words.

    >>> words("bodyId_pre"), words("Time (ms)"), words("node1")
    ('body id pre', 'time ms', 'node 1')
    """
    return re.sub(r"[\W_]+|(?<=[a-z])(?=[A-Z\d])", " ", name).casefold().strip()


@lru_cache(maxsize=2**18)
def id_key(label: str) -> tuple[str, ...]:
    """Return what the spellings of one id share.

    >>> id_key(" VB02") == id_key("vb2"), id_key("1_12") == id_key("11_2")
    (True, False)
    """
    return tuple(part.lstrip("0") or "0" for part in re.findall(r"\d+|[^\W\d_]+|[-+]$", label.casefold()))


def match(ids: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Return each id's one counterpart: spelled the same, or else alike where no other id is."""
    ours, theirs = _unambiguous(mine := set(ids)), _unambiguous(known := set(others))
    alike = {label: theirs[key] for key, label in ours.items() if key in theirs}
    return alike | {label: label for label in mine & known}


def _unambiguous(labels: set[str]) -> dict[tuple[str, ...], str]:
    keys = {label: id_key(label) for label in labels}
    counts = Counter(keys.values())
    return {key: label for label, key in keys.items() if key and counts[key] == 1}


def id_columns(table: "Table") -> Iterator[tuple[str, "pd.Series"]]:
    """Yield the columns that could hold ids, as text. Numbers match by accident, so need an id's name."""
    from nissl.tables.table import as_label

    for name in table.frame.columns[:50]:
        values = table.frame[name]
        if values.dtype.kind == "O" or (values.dtype.kind in "iu" and re.search(ID_WORDS, words(name))):
            yield name, values.dropna().map(as_label)


def annotations(ids: Sequence[str], tables: Iterable["Table"]) -> tuple["pd.DataFrame", str, int, int]:
    """Return the rows about these ids, in their order, from the table that lists most of them once each.

    With them come that table's name, how many ids it lists, and how many of its rows are left over.
    """
    import pandas as pd

    best: tuple[tuple[int, int], Table, pd.Series, dict[str, str]] | None = None
    for table in tables:
        for _, labels in id_columns(table):
            if len(labels) and labels.is_unique:
                found = match(labels, ids)
                # Between equals, a table of labels says more about who is who than one of measures.
                rank = len(found), sum(kind.kind == "O" for kind in table.frame.dtypes)
                if 2 * len(found) > min(len(labels), len(ids)) and (not best or rank > best[0]):
                    best = rank, table, labels, found
    if not best:
        return pd.DataFrame(index=pd.Index(ids)), "", 0, 0
    _, table, labels, found = best
    ours = labels.map(found).dropna()
    frame = table.frame.loc[ours.index].set_axis(ours.tolist()).reindex(ids)
    return frame, table.name, len(found), len(table.frame) - len(found)
