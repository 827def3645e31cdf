"""Diffusion measures along tracts, with a row for each person, tract and node, as AFQ writes them."""

import re
from collections.abc import Sequence

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.regional.located import Located, subject_in
from nissl.data.acquired.readers.regional.names import bare
from nissl.phrases import counted, listed
from nissl.study.hints import Hint, hint_of
from nissl.tables.table import as_label

_TRACT, _NODE = (
    re.compile(r"(tract|bundle)(id|name)?"),
    re.compile(r"(node|point|position)(id|index|number)?"),
)
_MEASURE = re.compile(r"(?:dti|dki)?(fa|md|rd|ad|mk)")


def profiles_in(tables: Sequence[Located]) -> list[Acquisition[pd.DataFrame]]:
    """Return each scan's measures, indexed by tract and node. The tables can still be asked about as tables."""
    return [each for table in tables for each in _scans_in(table)]


def _scans_in(table: Located) -> list[Acquisition[pd.DataFrame]]:
    frame, numbers = table.frame, table.frame.select_dtypes("number")
    tract = next((name for name in frame if _TRACT.fullmatch(bare(name))), "")
    node = next((name for name in numbers if _NODE.fullmatch(bare(name))), "")
    measures = {
        found[1].upper(): name
        for name in reversed(numbers.columns)
        if (found := _MEASURE.fullmatch(bare(name)))
    }
    if not (tract and node and measures):
        return []
    hints = {name: hint_of(name) for name in frame if name not in (tract, node)}
    person = next((name for name, hint in hints.items() if hint == Hint.INDIVIDUAL), "")
    ids = [name for name, hint in hints.items() if name == person or hint == Hint.SESSION]
    if frame.duplicated([*ids, tract, node]).any():
        return []
    scans = [rows for _, rows in frame.groupby(ids, dropna=False)] if ids else [frame]
    others = [name for name in hints if name != person and name not in measures.values()]
    fixed = [name for name in others if all(each[name].nunique() <= 1 for each in scans)]
    tracts = list(map(str, frame[tract].dropna().unique()))
    nodes = counted(frame[node].nunique(), "node")
    summary = f"{listed(sorted(measures))} at {nodes} of {counted(len(tracts), 'tract')}"
    found_scans = []
    for rows in scans:
        first = rows.iloc[0]
        index = pd.MultiIndex.from_arrays([rows[tract].astype(str), rows[node]])
        found_scans.append(
            Acquisition(
                "tract_profiles",
                ":".join(filter(None, [table.path, " ".join(as_label(first[name]) for name in ids)])),
                pd.DataFrame({own: rows[name].to_numpy(float) for own, name in measures.items()}, index),
                summary,
                as_label(first[person]) if person else subject_in(table.path),
                {str(name): value for name, value in first[fixed].dropna().items()},
                names=tracts,
                files=table.files,
                tables=table.names,
            )
        )
    return found_scans
