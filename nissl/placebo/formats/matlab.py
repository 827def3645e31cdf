"""MATLAB's vectors and cell arrays, also inside structs. Those of one length and place are a sheet."""

from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import h5py

from nissl.placebo.finding.sheets import Cells, Changes, Content, Sheet
from nissl.placebo.formats.stored.matlab5 import Matlab5
from nissl.placebo.formats.stored.matlab73 import Matlab73
from nissl.placebo.formats.stored.vectors import Vector


def opened(file: Path) -> Matlab5 | Matlab73:
    return Matlab73(file) if h5py.is_hdf5(file) else Matlab5(file)


def sheets(file: Path, target: str) -> list[Sheet]:
    found = []
    for name, vectors in _grouped(opened(file).vectors()).items():
        # A field is called by its last name, unless another has that too or the target spells it in full.
        uses = Counter(map(_short, vectors))
        columns = {
            each.name if uses[_short(each)] > 1 or each.name == target else _short(each): each.cells
            for each in vectors
        }
        found.append(Sheet(file, name, list(columns), partial(dict[str, Cells], columns)))
    return found


def rewrite(file: Path, changes: Changes) -> Content:
    stored = opened(file)
    grouped = _grouped(stored.vectors())
    for name, columns in changes.items():
        vectors = {_short(each): each for each in grouped[name]} | {each.name: each for each in grouped[name]}
        for column, cells in columns.items():
            vectors[column].put(cells)
    return stored.content()


def _grouped(vectors: list[Vector]) -> dict[str, list[Vector]]:
    """Return the vectors of each sheet, by a name that differs only in digits from one person to the next."""
    groups = defaultdict(list)
    for each in vectors:
        groups[each.place, len(each.cells)].append(each)
    return {f"{own[0].name}{list(place) or ''}": own for (place, _), own in groups.items()}


def _short(vector: Vector) -> str:
    return vector.name.rpartition(".")[2]
