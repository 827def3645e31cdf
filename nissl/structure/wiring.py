"""Choosing the nodes and edges of a network, with a count of all that is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.data.plain.networks import Network
from nissl.errors import Ambiguous, InputError
from nissl.findings import Exclusion
from nissl.phrases import left_out
from nissl.selection.rows import select
from nissl.tables.table import Table

FEWEST_NODES, MOST_NODES = 10, 10_000
# Rewiring has little freedom once most pairs are connected.
_DENSE, _THINNED = 0.5, 0.15


@dataclass(frozen=True)
class Wiring:
    """The network in use. `linked` runs from rows to columns, in `nodes`' order. `density` is the threshold, or 0."""

    nodes: Table
    linked: NDArray[np.bool_]
    density: float
    exclusions: list[Exclusion]

    @property
    def reciprocity(self) -> float:
        return float((self.linked & self.linked.T).sum() / self.linked.sum())

    @property
    def directed(self) -> bool:
        """Tell whether edges have a direction. Undirected lists give each edge once, or nearly always both ways."""
        return 0 < self.reciprocity < 0.99

    @property
    def edges(self) -> NDArray[np.intp]:
        return np.argwhere(np.triu(self.linked | self.linked.T))

    @property
    def degree(self) -> NDArray[Any]:
        if self.directed:
            return np.asarray(self.linked.sum(axis=0) + self.linked.sum(axis=1))
        return np.bincount(self.edges.ravel())

    @property
    def size(self) -> str:
        count = self.linked.sum() if self.directed else len(self.edges)
        return (
            f"{len(self.linked):,} nodes and {count:,} {'directed' if self.directed else 'undirected'} edges"
        )


def weights_of(network: Network, edge_type: str) -> pd.DataFrame:
    """Return the matrix of one type of edge, or of "all". Asks if there are several and none that fits is named."""
    if len(network.nodes) > MOST_NODES:
        raise InputError(f"{network.name} has {len(network.nodes):,} nodes, and the limit is {MOST_NODES:,}.")
    types = sorted(set(network.edges["type"]) - {""})
    if edge_type == "all" or (not edge_type and len(types) < 2):
        return network.matrix()
    if types and edge_type.casefold() not in map(str.casefold, types):
        raise Ambiguous(f"Which type of edge in {network.name}?", "edge_type", [*types, "all"])
    return network.matrix(edge_type)


def select_wiring(
    network: Network, edge_type: str, where: Sequence[str], annotated: bool, density: float
) -> Wiring:
    weights = weights_of(network, edge_type).to_numpy(copy=True)
    nodes = select(Table(network.node_table or network.name, network.nodes), "node", "", [], where)
    if annotated and network.node_table:
        unlisted = network.nodes.loc[nodes.group.index].isna().all(axis=1)
        nodes = nodes.drop(unlisted, f"not in {network.node_table}")
    elif annotated:
        raise InputError(f"No table lists the nodes of {network.name}, so none can be told from the others.")
    kept = network.nodes.index.get_indexer(nodes.group.index)
    weights = weights[np.ix_(kept, kept)]
    lost = {"self-connections": np.count_nonzero(weights.diagonal())}
    np.fill_diagonal(weights, 0)
    linked = weights > 0
    lost["negative or missing weight"] = np.count_nonzero(weights) - linked.sum()
    pairs = len(kept) * (len(kept) - 1)
    density = density or (_THINNED if (linked | linked.T).sum() > _DENSE * pairs else 0)
    if density and linked.any():
        both = np.fmax(weights, weights.T)
        weakest = np.sort(both[both > 0])[::-1][: max(1, round(density * pairs))][-1]
        lost[f"outside the strongest {density:.0%} of pairs"] = (linked & (both < weakest)).sum()
        linked &= both >= weakest
    connected = (linked | linked.T).any(axis=1)
    nodes = nodes.drop(~connected, "no edge among those kept")
    dropped = [Exclusion(count=count, unit="edge", reason=why) for why, count in lost.items() if count]
    exclusions = [*nodes.exclusions, *dropped]
    if connected.sum() < FEWEST_NODES:
        raise InputError(
            f"This needs {FEWEST_NODES} connected nodes, and {network.name} has {connected.sum()}. "
            f"{left_out(exclusions)}".strip()
        )
    table = Table(nodes.table.name, network.nodes.loc[nodes.group.index])
    return Wiring(table, linked[np.ix_(connected, connected)], density, exclusions)
