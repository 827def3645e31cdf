"""What a matrix is, going by the arrays of names and times that lie beside it."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.data.plain.formats.arrays import Array
from nissl.data.plain.formats.name_lists import bare_matrix
from nissl.data.plain.networks import MOST_NODES, Network, from_matrix
from nissl.data.plain.traces import FEWEST_SAMPLES, Traces, in_seconds, is_clock
from nissl.data.plain.transcripts.expression import Expression
from nissl.data.plain.transcripts.genes import GENES, are_genes, symbols_and_ids
from nissl.tables.matching import words
from nissl.tables.table import Table

_FEWEST_UNNAMED = 10
_WIRING = r"\b(adj|adjacency|conn|connectivity|connectome)\b"
_RATE = r"(fs|fps|sfreq|srate|(frame|sampling|sample) ?rate)( hz)?"
_NOT_TIME = r"\b(features?|embeddings?|loadings|weights|masks?|coords|centroids|trials?|waveforms?)\b"


def recognise(matrix: Array, beside: list[Array]) -> Traces | Network | Expression | None:
    if len(matrix.shape) != 2 or not matrix.is_numeric or min(matrix.shape) < 2:
        return None
    rows, columns = (_labels(length, beside) for length in matrix.shape)
    clocks = [
        each
        for each in beside
        if len(each.shape) == 1 and each.shape[0] in matrix.shape and is_clock(_last(each), each.values)
    ]
    if matrix.shape[0] == matrix.shape[1]:
        named = rows is not None or re.search(_WIRING, words(matrix.variable))
        if not named or clocks or matrix.shape[0] > MOST_NODES:
            return None
        return from_matrix(matrix.name, matrix.values, _numbered(matrix.shape[0]) if rows is None else rows)
    for axis, (genes, cells) in enumerate([(rows, columns), (columns, rows)]):
        if genes is not None and (re.fullmatch(GENES, words(genes.index.name)) or are_genes(genes.index)):
            cells = _numbered(matrix.shape[1 - axis]) if cells is None else cells
            symbols, ids = symbols_and_ids(genes.reset_index())
            return Expression(matrix.name, symbols, cells, _loader(matrix, axis == 0), ids=ids)
    if len({each.shape for each in clocks}) == 1:
        time_axis = matrix.shape.index(clocks[0].shape[0])
    elif (rows is None) != (columns is None) and not re.search(_NOT_TIME, words(matrix.variable)):
        time_axis = int(columns is None)
    else:
        return None
    samples, labels = matrix.shape[time_axis], (columns, rows)[time_axis]
    if samples < FEWEST_SAMPLES:
        return None
    clock = next((each for each in clocks if each.shape == (samples,)), None)
    times = in_seconds(_last(clock), clock.values) if clock else None
    rates = [each for each in beside if each.shape in ((), (1,)) and re.fullmatch(_RATE, words(_last(each)))]
    if not clock and len(rates) == 1 and rates[0].is_numeric and rates[0].values.item() > 0:
        times = np.arange(samples) / rates[0].values.item()
    names = list((_numbered(matrix.shape[1 - time_axis]) if labels is None else labels).index)
    load = _loader(matrix, time_axis == 1)
    return Traces(matrix.name, names, samples, load, clock.values if clock else None, times)


def in_bare_table(table: Table) -> Traces | Network | None:
    """Return what a table of numbers with no names is: a network if square, or traces if smooth along its long side."""
    matrix = bare_matrix(table)
    if matrix is None or min(matrix.shape) < _FEWEST_UNNAMED:
        return None
    if matrix.shape[0] == matrix.shape[1]:
        is_sparse = not matrix.values.diagonal().any() and np.mean(matrix.values == 0) > 0.2
        if not (is_sparse or re.search(_WIRING, words(table.name))) or matrix.shape[0] > MOST_NODES:
            return None
        return from_matrix(table.name, matrix.values, _numbered(matrix.shape[0]))
    is_wide = matrix.shape[1] > matrix.shape[0]
    values = _loader(matrix, is_wide)()
    steps = np.diff(values, axis=0)
    # Unrelated neighbours differ by twice the variance. A column that only rises is a clock, not a trace.
    is_smooth = np.mean(pd.DataFrame(steps).var() < 1.5 * pd.DataFrame(values).var()) > 0.5
    if len(values) < 10 * FEWEST_SAMPLES or not is_smooth or (steps > 0).all(axis=0).any():
        return None
    count = values.shape[1]
    names = list(_numbered(count).index if is_wide else table.frame.columns[-count:])
    return Traces(table.name, names, len(values), _loader(matrix, is_wide), table=table.name)


def _loader(matrix: Array, transposed: bool) -> Callable[[], NDArray[Any]]:
    return lambda: matrix.values.T if transposed else matrix.values


def _last(array: Array) -> str:
    return array.variable.rpartition(".")[2]


def _numbered(count: int) -> pd.DataFrame:
    return pd.DataFrame(index=[str(place) for place in range(count)])


def _labels(length: int, beside: list[Array]) -> pd.DataFrame | None:
    """Return all text arrays of this length, indexed by the shortest whose entries are distinct."""
    texts = {
        _last(each): pd.Series(each.values.astype(str)).str.strip()
        for each in beside
        if each.is_text and each.shape == (length,)
    }
    if not (distinct := [name for name, values in texts.items() if values.is_unique]):
        return None
    return pd.DataFrame(texts).set_index(min(distinct, key=lambda name: texts[name].str.len().sum()))
