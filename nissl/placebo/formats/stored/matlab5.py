"""MATLAB files up to version 7. A variable that does not change keeps its bytes."""

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat, savemat
from scipy.io.matlab import MatlabFunction, MatlabOpaque, varmats_from_mat

from nissl.errors import NisslError
from nissl.placebo.finding.sheets import Cells, Content
from nissl.placebo.formats.stored.vectors import Vector, as_cells, fitted, is_vector

_HEADER = 128
_SEVERAL = object()


class Matlab5:
    def __init__(self, file: Path) -> None:
        self._file = file
        with file.open("rb") as stream:
            self._stored = [(name, each.getvalue()) for name, each in varmats_from_mat(stream)]
        self._variables = {name: each for name, each in loadmat(file).items() if not name.startswith("__")}
        self._changed: set[str] = set()

    def vectors(self) -> list[Vector]:
        return [each for name in self._variables for each in self._walk(self._variables, name, name, ())]

    def content(self) -> Content:
        parts = [self._stored[0][1][:_HEADER]]
        for name, stored in self._stored:
            if name in self._changed:
                saved = io.BytesIO()
                try:
                    savemat(saved, {name: self._variables[name]}, long_field_names=True)
                except (TypeError, ValueError):
                    raise NisslError(
                        f"{name} in {self._file.name} holds objects that cannot be written back."
                    ) from None
                stored = saved.getvalue()
            parts.append(stored[_HEADER:])
        return b"".join(parts)

    def _walk(self, holder: Any, key: Any, name: str, place: tuple[int, ...]) -> Iterator[Vector]:
        value = holder[key]
        if not isinstance(value, np.ndarray) or isinstance(value, MatlabOpaque | MatlabFunction):
            return
        if value.dtype.names:
            for field in value.dtype.names:
                yield from self._among(value[field], f"{name}.{field}", place)
        elif value.dtype == object:
            yield from self._among(value, name, place)
        elif value.dtype.kind in "biufU" and is_vector(value.shape):
            cells = np.char.rstrip(value) if value.dtype.kind == "U" else value
            yield Vector(name, place, cells.ravel(), partial(self._put_array, holder, key, name))

    def _among(self, items: Any, name: str, place: tuple[int, ...]) -> Iterator[Vector]:
        values = [_single(each) for each in items.flat]
        if is_vector(items.shape) and not any(each is _SEVERAL for each in values):
            yield Vector(name, place, as_cells(values), partial(self._put_items, items, name))
            return
        for at, index in enumerate(np.ndindex(items.shape)):
            yield from self._walk(items, index, name, (*place, at) if items.size > 1 else place)

    def _put_array(self, holder: Any, key: Any, name: str, cells: Cells) -> None:
        old = holder[key]
        new = np.array(cells.tolist(), str) if old.dtype.kind == "U" else fitted(cells, old.dtype)
        holder[key] = new.reshape(old.shape)
        self._changed.add(name.partition(".")[0])

    def _put_items(self, items: Any, name: str, cells: Cells) -> None:
        for index, cell in zip(np.ndindex(items.shape), cells, strict=True):
            items[index] = (
                np.empty((0, 0)) if cell is None else np.array([cell] if isinstance(cell, str) else [[cell]])
            )
        self._changed.add(name.partition(".")[0])


def _single(item: Any) -> Any:
    """Return the one number or text in an array, or None if it is empty."""
    if not isinstance(item, np.ndarray) or item.dtype.kind not in "biufU" or item.size > 1:
        return _SEVERAL
    if item.dtype.kind == "U":
        return str(item.flat[0]) if item.size else ""
    return item.flat[0] if item.size else None
