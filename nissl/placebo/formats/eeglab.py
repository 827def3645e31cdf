"""The events of an EEGLAB set. Of an epoch's events, only the one that it was cut around moves."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from nissl.placebo.finding.sheets import EVENTS, Cells, Changes, Content, Ints, Sheet
from nissl.placebo.formats.matlab import opened
from nissl.placebo.formats.stored.vectors import Vector, as_cells

# These say when an event was, and where else it is listed.
_FIXED = ("latency", "duration", "epoch", "urevent", "init_index", "init_time", "bvmknum", "bvtime")
Fields = dict[str, list[Vector]]


def sheets(file: Path, target: str) -> list[Sheet]:
    fields = _fields(opened(file).vectors())
    if "event.type" not in fields:
        return []
    rows, size = _rows(fields), len(_cells(fields["event.type"]))
    names = [name.removeprefix("event.") for name in fields if name.startswith("event.")]
    columns = {
        EVENTS if name == "type" else name: cells[rows]
        for name in names
        if name not in _FIXED and len(cells := _cells(fields[f"event.{name}"])) == size
    }
    return [Sheet(file, EVENTS, list(columns), lambda: columns, in_time=True, rows="events")]


def rewrite(file: Path, changes: Changes) -> Content:
    stored = opened(file)
    fields = _fields(stored.vectors())
    rows, size = _rows(fields), len(_cells(fields["event.type"]))
    for column, new in changes[EVENTS].items():
        name = "type" if column == EVENTS else column
        # Each epoch repeats its events, and MNE reads them from there.
        for vectors in (fields[f"event.{name}"], fields.get(f"epoch.event{name}", [])):
            if len(cells := _cells(vectors)) == size:
                cells[rows] = new
                pieces = np.split(cells, np.cumsum([len(each.cells) for each in vectors])[:-1])
                for vector, piece in zip(vectors, pieces, strict=True):
                    vector.put(piece)
    return stored.content()


def renamed(file: Path, place: Path) -> Content:
    """Return a set as it must read at `place`: naming the .fdt that lies there."""
    if not place.with_suffix(".fdt").exists():
        return file
    stored = opened(file)
    fields = _fields(stored.vectors())
    for vector in (*fields.get("data", []), *fields.get("datfile", [])):
        if isinstance(vector.cells[0], str):
            vector.put(as_cells([place.with_suffix(".fdt").name]))
    if isinstance(content := stored.content(), list):
        whole = bytearray(file.read_bytes())
        for offset, part in content:
            whole += bytes(max(0, offset - len(whole)))
            whole[offset : offset + len(part)] = part
        return bytes(whole)
    return content


def _fields(vectors: list[Vector]) -> Fields:
    """Return the vectors by their name inside the set, which may be saved as the struct EEG or field by field."""
    fields = defaultdict(list)
    for each in vectors:
        fields[each.name.removeprefix("EEG.")].append(each)
    return dict(fields)


def _cells(vectors: list[Vector]) -> Cells:
    return as_cells(cell for each in vectors for cell in each.cells)


def _rows(fields: Fields) -> Ints:
    """Return the events that can move: all of a continuous set, and of each epoch the one nearest to time 0."""
    epochs, latencies = (_cells(fields.get(name, [])) for name in ("event.epoch", "epoch.eventlatency"))
    if not len(epochs) == len(latencies) == (size := len(_cells(fields["event.type"]))):
        return np.arange(size)
    distances = pd.Series(np.abs(latencies.astype(float))).fillna(np.inf)
    return np.sort(distances.groupby(epochs.astype(float)).idxmin().to_numpy(np.intp))
