"""MATLAB files of version 7.3, which are HDF5. Cells and struct arrays are references to other datasets."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nissl.files.hdf5 import self_contained
from nissl.placebo.finding.sheets import Cells, Content
from nissl.placebo.formats.stored.drafts import Draft
from nissl.placebo.formats.stored.vectors import Vector, as_cells, fitted, is_vector

_SEVERAL = object()
_CLASSES = {"float64": "double", "float32": "single"}
_DEEPEST = 20


class Matlab73:
    """Reads at once, and writes only when asked for the content."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._changes: list[tuple[Any, str, Cells]] = []

    def vectors(self) -> list[Vector]:
        with self_contained(self._file) as root:
            names = [name for name in root if not name.startswith("#")]
            return [each for name in names for each in self._walk(root[name], name, (), _DEEPEST)]

    def content(self) -> Content:
        with self._file.open("rb") as original:
            draft = Draft(original)
            with h5py.File(draft, "r+") as root:
                for write, path, cells in self._changes:
                    write(root[path], cells)
            return draft.patches()

    def _walk(self, node: Any, name: str, place: tuple[int, ...], depth: int) -> Iterator[Vector]:
        if not depth or "MATLAB_object_decode" in node.attrs or "MATLAB_sparse" in node.attrs:
            return
        if isinstance(node, h5py.Group):
            for field in node:
                yield from self._walk(node[field], f"{name}.{field}", place, depth - 1)
        elif h5py.check_ref_dtype(node.dtype):
            items = [node.file[each] for each in np.ravel(node[()]) if each]
            values = [_single(each) for each in items]
            if is_vector(node.shape) and not any(each is _SEVERAL for each in values):
                yield Vector(name, place, as_cells(values), partial(self._put, _write_items, node.name))
                return
            for at, item in enumerate(items):
                yield from self._walk(item, name, (*place, at) if len(items) > 1 else place, depth - 1)
        elif "MATLAB_empty" in node.attrs:
            return
        elif _is_text(node) and node.ndim == 2:
            yield Vector(name, place, as_cells(_lines(node)), partial(self._put, _write_text, node.name))
        elif node.dtype.kind in "biuf" and is_vector(node.shape):
            yield Vector(name, place, np.ravel(node[()]), partial(self._put, _write_numbers, node.name))

    def _put(self, write: Any, path: str, cells: Cells) -> None:
        self._changes.append((write, path, cells))


def _is_text(node: Any) -> bool:
    return node.attrs.get("MATLAB_class") in (b"char", "char")


def _lines(node: Any) -> list[str]:
    return ["".join(map(chr, row)).rstrip() for row in np.atleast_2d(node[()].T)]


def _single(node: Any) -> Any:
    """Return the one number or text in a dataset, or None if it is empty."""
    if not isinstance(node, h5py.Dataset) or node.dtype.kind not in "biuf":
        return _SEVERAL
    if "MATLAB_empty" in node.attrs:
        return "" if _is_text(node) else None
    if _is_text(node):
        return lines[0] if len(lines := _lines(node)) == 1 else _SEVERAL
    return np.ravel(node[()])[0] if node.size == 1 else _SEVERAL


def _codes(lines: list[str]) -> Cells:
    width = max(1, *map(len, lines))
    return np.array([[*map(ord, line.ljust(width))] for line in lines], np.uint16).T


def _write_text(node: Any, cells: Cells) -> None:
    _replace(node, _codes(list(cells)))


def _write_numbers(node: Any, cells: Cells) -> None:
    _replace(node, fitted(cells, node.dtype).reshape(node.shape))


def _replace(node: Any, values: Cells) -> None:
    if (values.shape, values.dtype) == (node.shape, node.dtype):
        node[...] = values
        return
    root, path, attributes = node.file, node.name, dict(node.attrs)
    new = root.create_dataset(None, data=values)
    new.attrs.update(attributes)
    # A cell or a struct array may refer to the old dataset, so its references are pointed at the new one.
    if path.startswith("/#refs#/"):
        root.visititems(partial(_repoint, node, new))
    del root[path]
    root[path] = new


def _repoint(old: Any, new: Any, _: str, node: Any) -> None:
    if isinstance(node, h5py.Dataset) and h5py.check_ref_dtype(node.dtype):
        for index in np.ndindex(node.shape):
            if node[index] and node.file[node[index]] == old:
                node[index] = new.ref


def _write_items(node: Any, cells: Cells) -> None:
    """Point each cell at a dataset that has its new value, which is made if only another file had one."""
    root = node.file
    known = {_single(root[each]): each for each in np.ravel(node[()])}
    for cell in cells:
        if cell not in known:
            known[cell] = _new_item(root.require_group("#refs#"), cell).ref
    node[...] = np.array([known[cell] for cell in cells], h5py.ref_dtype).reshape(node.shape)


def _new_item(group: Any, cell: Any) -> Any:
    is_text, is_empty = isinstance(cell, str), cell is None or cell == ""
    values = np.zeros(2, np.uint64) if is_empty else _codes([cell]) if is_text else np.array([[cell]])
    item = group.create_dataset(f"item{len(group)}", data=values)
    kind = "char" if is_text else "double" if is_empty else _CLASSES.get(values.dtype.name, values.dtype.name)
    item.attrs["MATLAB_class"] = np.bytes_(kind)
    if is_empty or is_text:
        item.attrs["MATLAB_empty" if is_empty else "MATLAB_int_decode"] = np.uint8(1 if is_empty else 2)
    return item
