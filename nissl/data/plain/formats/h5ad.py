"""AnnData files: X, its layers and `.raw`, with the tables obs and var. No matrix is read until it is asked for."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from nissl.data.plain.formats.records import as_table
from nissl.data.plain.transcripts.expression import Expression, Layer
from nissl.data.plain.transcripts.genes import symbols_and_ids
from nissl.errors import InputError
from nissl.files.hdf5 import self_contained
from nissl.phrases import listed
from nissl.tables.matching import words
from nissl.tables.table import Table, as_label

# "spliced" and "unspliced" are whole numbers too, but only a part of the counts.
_COUNTS = r"(raw ?|umi ?)?counts?( raw)?|raw|umis?"
_RAW, _PROBED = "raw.X", 200_000
_MALFORMED = (KeyError, TypeError, ValueError, AttributeError)


def read_h5ad(file: Path, name: str, warnings: list[str]) -> tuple[Expression, list[Table]]:
    """Return the matrix X with its layers, and the tables obs and var, whose first columns are the ids."""
    with self_contained(file) as root:
        try:
            cells, genes = _frame(root["obs"], "cell"), _frame(root["var"], "gene")
            shape = _shape(root["X"])
        except _MALFORMED:
            raise InputError(f"{name} lacks X, obs or var as AnnData writes them.") from None
        if shape != (len(cells), len(genes)):
            raise InputError(f"In {name}, X does not have one row per cell and one column per gene.")
        symbols, ids = symbols_and_ids(genes)
        layers, unread = _layers(root, file, name, len(cells), (symbols, ids))
        obsm = root.get("obsm", ())
        embeddings = obsm.dtype.names if isinstance(obsm, h5py.Dataset) else obsm
        if unread := [*unread, *(f"obsm/{each}" for each in embeddings)]:
            warnings.append(f"Not read from {name}: {listed(unread)}.")
    tables = [as_table(f"{name}:obs", cells), as_table(f"{name}:var", genes)]
    index, load = pd.DataFrame(index=_ids(cells)), partial(_matrix, file, "X")
    return Expression(name, symbols, index, load, tables[0].name, len(cells), layers, ids), tables


def _layers(
    root: Any, file: Path, name: str, cells: int, genes: tuple[list[str], list[str]]
) -> tuple[list[Layer], list[str]]:
    """Return the layers and `.raw`, which has genes of its own, and the paths of those that are malformed."""
    paths = {f"layers/{key}": key for key in root.get("layers", ())}
    paths |= {path: _RAW for path in ("raw/X", "raw.X") if path in root}
    layers, unread = [], []
    for path, key in paths.items():
        try:
            own, ids = _raw_genes(root, genes) if key == _RAW else genes
            if _shape(root[path]) != (cells, len(own)):
                raise ValueError
            # `.raw` often holds logarithms, and so may a layer of any name.
            named = key == _RAW or bool(re.fullmatch(_COUNTS, words(key)))
            counts = named and _begins_whole(root[path]) and not _begins_whole(root["X"])
        except _MALFORMED:
            unread.append(path)
        else:
            layers.append(Layer(f"{name}:{key}", own, partial(_matrix, file, path), counts, ids))
    return layers, unread


def _raw_genes(root: Any, genes: tuple[list[str], list[str]]) -> tuple[list[str], list[str]]:
    """Return the names and ids of the genes in `.raw`.

    Symbols are often added to var after `.raw` was set aside.
    """
    own, ids = symbols_and_ids(_frame(root["raw/var" if "raw/var" in root else "raw.var"], "gene"))
    known = dict(zip(genes[1], genes[0], strict=False))
    return (
        (own, ids) if ids or known.keys().isdisjoint(own) else ([known.get(each, each) for each in own], own)
    )


def _shape(stored: Any) -> tuple[int, ...]:
    if isinstance(stored, h5py.Dataset):
        return tuple(stored.shape)
    return tuple(stored.attrs["shape" if "shape" in stored.attrs else "h5sparse_shape"])


def _begins_whole(stored: Any) -> bool:
    dense = isinstance(stored, h5py.Dataset)
    values = stored[: 1 + _PROBED // max(stored.shape[1], 1)] if dense else stored["data"][:_PROBED]
    return bool(values.any() and ((values >= 0) & (values == np.round(values))).all())


def _ids(frame: pd.DataFrame) -> list[str]:
    return list(frame.iloc[:, 0].map(as_label))


def _old_frame(records: Any, ids: str) -> pd.DataFrame:
    """Return a table as AnnData wrote it before 0.7: as records, with the names of its categories under uns."""
    columns = {}
    for key in records.dtype.names:
        values = records[key]
        if values.dtype.kind in "SO":
            values = np.char.decode(values.astype(bytes), "utf-8")
        elif names := records.file.get(f"uns/{key}_categories"):
            values = pd.Categorical.from_codes(values, _column(names))
        columns[key] = values
    return pd.DataFrame(columns).rename(columns={records.dtype.names[0]: ids})


def _frame(group: Any, ids: str) -> pd.DataFrame:
    if isinstance(group, h5py.Dataset):
        return _old_frame(group, ids)
    columns = [pd.Series(_column(group[group.attrs["_index"]]), name=ids)]
    columns += [pd.Series(_column(group[key]), name=key) for key in group.attrs["column-order"]]
    return pd.concat(columns, axis=1)


def _column(item: Any) -> Any:
    if isinstance(item, h5py.Group) and "codes" in item:
        return pd.Categorical.from_codes(item["codes"][()], _column(item["categories"]))
    if isinstance(item, h5py.Group):
        return pd.Series(_column(item["values"])).mask(item["mask"][()])
    if "categories" in item.attrs:
        return pd.Categorical.from_codes(item[()], _column(item.file[item.attrs["categories"]]))
    return item.asstr("utf-8")[()] if h5py.check_string_dtype(item.dtype) else item[()]


def _matrix(file: Path, path: str) -> Any:
    with self_contained(file) as root:
        stored = root[path]
        if isinstance(stored, h5py.Dataset):
            return np.asarray(stored)
        layout = stored.attrs["encoding-type" if "encoding-type" in stored.attrs else "h5sparse_format"]
        build = sparse.csc_array if "csc" in str(layout) else sparse.csr_array
        parts = tuple(stored[key][()] for key in ("data", "indices", "indptr"))
        try:
            matrix = build(parts, shape=_shape(stored))
            matrix.check_format()
        except ValueError:
            raise InputError(f"The sparse matrix in {file.name} is damaged.") from None
        return matrix
