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


def found_in(names: Sequence[str], ids: Iterable[str], noun: str = "") -> list[str | None]:
    """Return the one id that each name holds as whole words, or None where it holds none or several.

    A short number could be a day's or a trial's, so it must begin the name or follow a word for ids, such as `noun`.

    >>> found_in(["M1_OFT", "day2/m-12DLC", "M123", "M1_M12", "C6M1"], ["M1", "M12"])
    ['M1', 'M12', None, None, None]
    >>> found_in(["rat2_day1", "1_day2", "day1"], ["1", "2"], "rat")
    ['2', '1', None]
    """
    known = _unambiguous(set(ids))
    longest, found = max(map(len, known), default=0), []
    for name in names:
        parts = list(re.finditer(r"\d+|[^\W\d_]+", name))
        key, spans = id_key(name), {}
        for first, part in enumerate(parts):
            lead, before = key[first - 1] if first else "", name[: part.start()]
            is_led = (
                bool(re.fullmatch(f"{ID_WORDS}|sub", lead)) or lead in noun.split() or lead == noun[:1] != ""
            )
            if before[-1:].isalnum() and not is_led:
                continue
            for stop in range(first + 1, min(first + longest, len(parts)) + 1):
                own = key[first:stop]
                is_cut = re.match(r"\d|[^\W\d_](?![^\W\d_])", name[parts[stop - 1].end() :])
                is_short = len(own) == 1 and len(part[0]) < 3 and not (is_led or before[-1:] in ("", "/"))
                if own in known and not (is_cut or is_short):
                    spans[first, stop] = known[own]
        # Of KO_3 and KO_3_b, a name that holds both means the longer.
        whole = {
            label
            for span, label in spans.items()
            if not any(other != span and other[0] <= span[0] and span[1] <= other[1] for other in spans)
        }
        found.append(whole.pop() if len(whole) == 1 else None)
    return found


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
            values = values.dropna()
            codes, distinct = values.factorize()
            yield name, distinct.map(as_label).take(codes).to_series(values.index, name)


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
