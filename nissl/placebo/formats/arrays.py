"""NumPy's vectors, one-hot matrices and records. Those of one length are a sheet, and no pickle is loaded."""

import io
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import numpy as np

from nissl.data.plain.formats.arrays import Array, pickle_refusal, read_numpy
from nissl.errors import InputError
from nissl.placebo.finding.sheets import Cells, Changes, Content, Sheet

_NUMBERED = re.compile(r"[^\W\d_]*-?\d+")


def sheets(file: Path, target: str) -> list[Sheet]:
    by_length: dict[int, dict[str, Callable[[], Cells]]] = defaultdict(dict)
    for array in read_numpy(file, file.name, []):
        name, size = _name(file, array.variable, target), int(np.prod(array.shape))
        if size and size == max(array.shape, default=1):
            for field in array.dtype.names or [None]:
                if (array.dtype[field] if field else array.dtype).kind in "biufUS":
                    by_length[size][field or name] = partial(_vector, array, field)
        elif name.casefold() == target.casefold() and _is_one_hot(array.values):
            by_length[array.shape[0]][name] = partial(np.ravel, array.values.argmax(axis=1))
    # Sheets are told apart by their place, since a length differs from one person's file to the next.
    return [
        Sheet(file, "~" * at, list(loaders), partial(_load, loaders))
        for at, (_, loaders) in enumerate(sorted(by_length.items(), reverse=True))
    ]


def side_by_side(found: list[Sheet], target: str) -> list[Sheet]:
    """Return the sheets with each set of .npy files as one: those of one folder, id and length."""
    others, sets = [], defaultdict(list)
    for sheet in found:
        if sheet.file.suffix.lower() != ".npy":
            others.append(sheet)
            continue
        length = max(read_numpy(sheet.file, "", [])[0].shape, default=1)
        sets[sheet.file.parent, length, *_NUMBERED.findall(sheet.file.stem)].append(sheet)
    for own in sets.values():
        # A sheet is called after its first file.
        own.sort(key=lambda sheet: target.casefold() not in map(str.casefold, sheet.columns))
        homes = {name: sheet.file for sheet in own for name in sheet.columns}
        others.append(replace(own[0], columns=list(homes), load=partial(_load_all, own), homes=homes))
    return others


def pickled(files: list[Path], target: str) -> str:
    """Return the name of the target's array if it is a pickle, or else ""."""
    for file in (each for each in files if each.suffix.lower() in (".npy", ".npz")):
        refusals: list[str] = []
        try:
            read_numpy(file, file.name, refusals)
        except InputError as error:
            refusals.append(str(error))
        name = file.name if _name(file, file.stem, target) == target else f"{file.name}:{target}"
        if pickle_refusal(name) in refusals:
            return name
    return ""


def rewrite(file: Path, changes: Changes) -> Content:
    columns = {name: cells for own in changes.values() for name, cells in own.items()}
    if file.suffix.lower() == ".npy":
        values = np.load(file)
        return _saved(values, columns if values.dtype.names else {"": next(iter(columns.values()))})
    content = io.BytesIO()
    with ZipFile(file) as old, ZipFile(content, "w") as new:
        arrays = {array.variable: array for array in read_numpy(file, file.name, [])}
        for member in old.infolist():
            name = member.filename.removesuffix(".npy")
            own = {"": columns[name]} if name in columns else {}
            if name in arrays and (fields := arrays[name].dtype.names):
                own = {field: columns[field] for field in fields if field in columns}
            stored = _saved(arrays[name].values, own) if own else old.read(member)
            new.writestr(member, stored, compresslevel=1)
    return content.getvalue()


def _name(file: Path, variable: str, target: str) -> str:
    """Return an array's name, which for sub01_labels.npy is labels, unless the target spells it in full."""
    if file.suffix.lower() == ".npz":
        return variable
    if target in (file.name, file.stem):
        return target
    return _NUMBERED.sub("", file.stem).strip("_-. ") or re.sub(r"\d+", "", file.stem) or "values"


def _vector(array: Array, field: str | None) -> Cells:
    return np.ravel(array.values[field] if field else array.values)


def _load(loaders: dict[str, Callable[[], Cells]]) -> dict[str, Cells]:
    return {name: load() for name, load in loaders.items()}


def _load_all(own: list[Sheet]) -> dict[str, Cells]:
    return {name: cells for sheet in own for name, cells in sheet.load().items()}


def _is_one_hot(values: Cells) -> bool:
    is_binary = values.ndim == 2 and values.dtype.kind in "biuf" and np.isin(values, (0, 1)).all()
    return bool(is_binary and (values.sum(axis=1) == 1).all())


def _saved(values: Cells, columns: dict[str, Cells]) -> bytes:
    """Return the .npy of an array with new cells: in its fields, or under "" in the array itself."""
    if "" not in columns:
        values = values.copy()
        for field, cells in columns.items():
            values[field] = cells.reshape(values.shape)
    elif values.size != len(columns[""]):
        values = np.eye(values.shape[1], dtype=values.dtype)[columns[""].astype(np.intp)]
    else:
        # Text from another file may be longer than this one has room for.
        kind = values.dtype.kind if values.dtype.kind in "US" else values.dtype
        cells = np.array(columns[""].tolist(), kind)
        values = cells.astype(np.promote_types(cells.dtype, values.dtype)).reshape(values.shape)
    content = io.BytesIO()
    np.save(content, values, allow_pickle=False)
    return content.getvalue()
