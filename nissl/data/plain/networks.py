"""Who connects to whom, from an edge list or a square matrix."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.tables.matching import annotations, id_key, words
from nissl.tables.table import Table, as_label

MOST_NODES = 3000
_NODE = r"\b(ids?|name|node|neuron|cell|region|area|body|root|pt|synaptic)\b"
_ENDS = [
    ("source", "target"),
    ("src", "dst"),
    ("from", "to"),
    ("presynaptic", "postsynaptic"),
    ("pre", "post"),
    ("origin", "target"),
    ("1", "2"),
    ("a", "b"),
]
_WEIGHT = r"weights?|strength|(n |num |number of )?synapses|syn(apse)? count|count|nbr|w"
_TYPE = r"((edge|syn|synapse|connection) )?(type|kind)"


@dataclass(frozen=True)
class Network:
    """`edges` has source, target, weight (1 where the file has none) and type, one row per row of the file.

    `nodes` is indexed by name, with the columns of `node_table`, which lists `matched` of them.
    """

    name: str
    edges: pd.DataFrame = field(repr=False)
    nodes: pd.DataFrame = field(repr=False)
    node_table: str = ""
    matched: int = 0

    def matrix(self, type: str = "") -> pd.DataFrame:
        """Return the weights from rows to columns. Repeated edges add up."""
        kinds = self.edges["type"]
        edges = self.edges[kinds.str.casefold() == type.casefold()] if type else self.edges
        if type and edges.empty:
            there = listed(sorted(set(kinds) - {""})) or "no types"
            raise InputError(f"{self.name} has no edges of type {type!r}. It has {there}.")
        names = self.nodes.index
        weights = np.zeros((len(names), len(names)))
        places = names.get_indexer(edges["source"]), names.get_indexer(edges["target"])
        np.add.at(weights, places, edges["weight"].to_numpy(float))
        return pd.DataFrame(weights, index=names, columns=names)


def from_matrix(name: str, weights: NDArray[Any], nodes: pd.DataFrame) -> Network:
    rows, columns = np.nonzero(weights)
    edges = {"source": nodes.index[rows], "target": nodes.index[columns], "weight": weights[rows, columns]}
    return Network(name, pd.DataFrame(edges).astype({"weight": float}).assign(type=""), nodes)


def network_in(table: Table, others: Iterable[Table], warnings: list[str]) -> Network | None:
    frame = table.frame
    if _is_adjacency(frame):
        nodes, _, _, _ = annotations(list(frame.columns[1:]), others)
        return from_matrix(table.name, frame.iloc[:, 1:].to_numpy(float), nodes)
    if not (ends := _ends(table)):
        return None
    whole = frame.dropna(subset=list(ends))
    if lost := len(frame) - len(whole):
        warnings.append(f"{table.name}: {counted(lost, 'row')} with no source or no target left out.")
    weight = next((name for name in frame if re.fullmatch(f"{_WEIGHT}|column 3", words(name))), None)
    kind = next((name for name in frame if re.fullmatch(_TYPE, words(name))), None)
    if weight is None:
        warnings.append(f"{table.name} has no column named as a weight, so each edge weighs 1.")
    edges = pd.DataFrame(
        {
            "source": whole[ends[0]].map(as_label),
            "target": whole[ends[1]].map(as_label),
            "weight": table.numbers(weight)[whole.index] if weight else 1.0,
            "type": table.labels(kind)[whole.index].fillna("").astype(str) if kind else "",
        }
    ).reset_index(drop=True)
    names = sorted({*edges["source"], *edges["target"]})
    if alike := len(names) - len(set(map(id_key, names))):
        warnings.append(
            f"{table.name}: {counted(alike, 'node name')} like another but for case, punctuation or zeros. "
            "They are kept as separate nodes."
        )
    nodes, listing, matched, unused = annotations(names, others)
    if listing and (unused or matched < len(names)):
        idle = f", and {unused:,} of its rows have no edge" if unused else ""
        warnings.append(f"{listing} lists {matched:,} of the {len(names):,} nodes of {table.name}{idle}.")
    return Network(table.name, edges, nodes, listing, matched)


def _is_adjacency(frame: pd.DataFrame) -> bool:
    return (
        2 < len(frame) == frame.shape[1] - 1 <= MOST_NODES
        and frame.iloc[:, 0].dtype.kind == "O"
        and frame.iloc[:, 0].map(as_label).tolist() == list(frame.columns[1:])
        and all(kind.kind in "iuf" for kind in frame.dtypes.iloc[1:])
    )


def _ends(table: Table) -> tuple[str, str] | None:
    frame = table.frame
    headless = list(frame.columns) in (["column_1", "column_2"], ["column_1", "column_2", "column_3"])
    if headless and "edge" in table.name.casefold():
        return "column_1", "column_2"
    if frame.shape[1] > 50 or any(words(name).startswith("trial") for name in frame):
        return None
    bare = {re.sub(_NODE, "", words(name)).strip(): name for name in reversed(frame.columns)}
    for pair in (each for each in _ENDS if set(each) <= bare.keys()):
        source, target = bare[pair[0]], bare[pair[1]]
        of_nodes = bool(re.search(_NODE, words(source)))
        values = frame[[source, target]].dropna()
        texts = all(kind.kind == "O" for kind in values.dtypes)
        if values.empty or not (texts or values.dtypes.map(lambda kind: kind.kind in "iuf").all()):
            continue
        if not texts and (values % 1 != 0).any(axis=None):
            continue
        # Columns "pre" and "post" may be scores, and "cell 1" and "cell 2" the counts of two cells.
        weighted = any(re.fullmatch(_WEIGHT, words(name)) for name in frame)
        plain = pair in _ENDS[:2] or pair == _ENDS[3]
        if plain or (of_nodes and (texts or weighted or pair in _ENDS[:6])) or (texts and weighted):
            return source, target
    return None
