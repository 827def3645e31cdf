"""NWB's interval and unit tables and its time series. A large file is described by the pages that change."""

from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from nissl.placebo.finding.sheets import Cells, Changes, Content, Sheet
from nissl.placebo.formats.stored.drafts import Draft

_MOST_VALUES = 20_000_000


def sheets(file: Path, target: str) -> list[Sheet]:
    found = []
    with h5py.File(file, "r") as root:
        for table in filter(None, [*root.get("intervals", {}).values(), root.get("units")]):
            names = [name for name in table if name != "id" and _is_plain(table, name)]
            load = partial(_columns, file, table.name, names)
            found.append(Sheet(file, table.name, names, load, in_time=table.name != "/units"))
        for series in _series(root):
            name, data = series.name.rpartition("/")[2], series["data"]
            if data.ndim in (1, 2) and data.size <= _MOST_VALUES:
                width = data.shape[1] if data.ndim == 2 and name.casefold() == target.casefold() else 1
                names = [name, *(f"{name}[{at}]" for at in range(1, width))]
                load = partial(_channels, file, series.name, names)
                found.append(Sheet(file, series.name, names, load, in_time=True, tied=True))
    return found


def rewrite(file: Path, changes: Changes) -> Content:
    with file.open("rb") as original:
        draft = Draft(original)
        with h5py.File(draft, "r+") as root:
            for path, columns in changes.items():
                if "colnames" in root[path].attrs:
                    for name, cells in columns.items():
                        root[path][name][...] = cells.astype(root[path][name].dtype)
                else:
                    data = root[path]["data"]
                    data[...] = np.column_stack(list(columns.values())).astype(data.dtype).reshape(data.shape)
        return draft.patches()


def _is_plain(table: Any, name: str) -> bool:
    """One value to a row, and no reference."""
    column = table.get(name)
    return (
        isinstance(column, h5py.Dataset)
        and column.shape == table["id"].shape
        and f"{name}_index" not in table
        and not {"table", "target"} & set(column.attrs)
        and (column.dtype.kind in "biuf" or h5py.check_string_dtype(column.dtype) is not None)
    )


def _series(root: Any) -> list[Any]:
    found = []

    def visit(_: str, node: Any) -> None:
        if isinstance(node, h5py.Group) and "data" in node and {"timestamps", "starting_time"} & set(node):
            found.append(node)

    for name in ("acquisition", "processing", "stimulus"):
        if name in root:
            root[name].visititems(visit)
    return [each for each in found if isinstance(each.get("data"), h5py.Dataset)]


def _columns(file: Path, path: str, names: list[str]) -> dict[str, Cells]:
    with h5py.File(file, "r") as root:
        return {name: root[path][name][()] for name in names}


def _channels(file: Path, path: str, names: list[str]) -> dict[str, Cells]:
    with h5py.File(file, "r") as root:
        data = root[path]["data"][()]
    return dict(zip(names, np.atleast_2d(data.T), strict=False))
