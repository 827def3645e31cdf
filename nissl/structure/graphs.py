"""A network's clustering, modules, rich club and gradient, against rewired networks with the same degrees."""

from dataclasses import dataclass

import networkx as nx
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nissl import output
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.structure.maps.space import Floats

Edges = NDArray[np.intp]
MEASURES = ("modularity", "clustering", "rich_club")
CLUB = 0.1
_ROUNDS = 30


@dataclass(frozen=True)
class Topology:
    """A network's tests. `values` and `p` follow MEASURES. `club` is the density among the top 2, 3, ... nodes."""

    values: Floats
    null: Floats
    p: list[float]
    modules: NDArray[np.intp]
    club: Floats
    null_club: Floats


def topology(edges: Edges, nodes: int, permutations: int, seed: int | None = None) -> Topology:
    """Test the undirected `edges` against rewired networks. Each p is one-sided, and corrected by the largest z."""
    random = generator(65, seed)
    # Ties in degree are broken at random: the order of a file often follows its modules.
    rank = np.argsort(np.lexsort((random.random(nodes), -np.bincount(edges.ravel(), minlength=nodes))))
    rows, clubs, partitions = [], [], []
    for draw in range(permutations + 1):
        own = rewired(edges, nodes, random) if draw else edges
        labels, quality = modules(own, nodes, random)
        inside = np.bincount(rank[own].max(axis=1), minlength=nodes).cumsum()[1:]
        clubs.append(inside / np.arange(1, nodes).cumsum())
        rows.append([quality, clustering(own, nodes), clubs[-1][club_size(nodes) - 2]])
        partitions.append(labels)
    scores = np.array(rows)
    z = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9)
    p = [p_above(each, z[1:].max(axis=1)) for each in z[0]]
    output.method(
        "measure",
        "On the binary, undirected graph, modularity was Newman's Q of Louvain modules (resolution 1, "
        "threshold 0.005). Clustering was the mean local coefficient, and the rich club the density among "
        f"the {club_size(nodes):,} nodes of highest degree, with ties broken at random.",
        cites=["blondel2008", "colizza2006"],
        software=["networkx"],
    )
    output.method(
        "statistics",
        f"The null was {permutations:,} networks with the same degrees, each rewired by {_ROUNDS} rounds in "
        f"which every edge was offered a swap (seed {seed_of(seed)}). Each measure's z-score was tested, "
        "one-sided, against the largest of the three in each of them.",
        cites=["maslov2002"],
    )
    return Topology(scores[0], scores[1:], p, partitions[0], clubs[0], np.array(clubs[1:]))


def club_size(nodes: int) -> int:
    return max(5, round(CLUB * nodes))


def rewired(edges: Edges, nodes: int, random: np.random.Generator) -> Edges:
    """Rewire by Maslov and Sneppen's swaps, all at once: networkx takes one swap at a time."""
    half = len(edges) // 2
    for _ in range(_ROUNDS):
        edges = random.permuted(edges[random.permutation(len(edges))], axis=1)
        offered = edges[: 2 * half].copy()
        offered[:, 1] = np.roll(offered[:, 1], half)
        ends = np.concatenate([offered, edges]).T
        keys = np.minimum(*ends) * nodes + np.maximum(*ends)
        _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        free = (counts[which[: 2 * half]] == 1) & (offered[:, 0] != offered[:, 1])
        taken = np.flatnonzero(np.tile(free[:half] & free[half:], 2))
        edges[taken] = offered[taken]
    return edges


def adjacency(edges: Edges, nodes: int) -> csr_array:
    return csr_array((np.ones(2 * len(edges)), (edges.ravel(), edges[:, ::-1].ravel())), shape=(nodes, nodes))


def clustering(edges: Edges, nodes: int) -> float:
    links = adjacency(edges, nodes)
    degree = links.sum(axis=1)
    return float(np.mean(((links @ links) * links).sum(axis=1) / np.maximum(degree * (degree - 1), 1)))


def modules(edges: Edges, nodes: int, random: np.random.Generator) -> tuple[NDArray[np.intp], float]:
    """Return each node's Louvain module, the largest first, and their modularity."""
    graph = nx.Graph(random.permutation(edges).tolist())
    found = nx.community.louvain_communities(graph, threshold=0.005, seed=int(random.integers(2**31)))
    labels = np.full(nodes, len(found))
    for place, members in enumerate(sorted(found, key=len, reverse=True)):
        labels[list(members)] = place
    ends = labels[edges]
    return labels, float(
        np.mean(ends[:, 0] == ends[:, 1]) - np.sum((np.bincount(ends.ravel()) / ends.size) ** 2)
    )


def gradient(edges: Edges, nodes: int) -> Floats:
    """Return the slowest mode of diffusion in the largest connected part, in SD; NaN outside it."""
    links = adjacency(edges, nodes)
    parts = connected_components(links)[1]
    kept = np.flatnonzero(parts == np.bincount(parts).argmax())
    dense = links[kept][:, kept].toarray()
    # A weak link between all pairs keeps the mode from settling on one dangling chain.
    dense += dense.mean() / 10
    root = np.sqrt(dense.sum(axis=1))
    mode = eigh(dense / np.outer(root, root), subset_by_index=[len(kept) - 2] * 2)[1][:, 0] / root
    values = np.full(nodes, np.nan)
    values[kept] = (mode - mode.mean()) / mode.std() * np.sign(mode[abs(mode).argmax()])
    return values


def stability(edges: Edges, labels: NDArray[np.intp], axis: Floats) -> tuple[float, float]:
    """Return the agreement of modules (adjusted Rand) and gradient (|r|) when a tenth of the edges is dropped."""
    from sklearn.metrics import adjusted_rand_score

    random, scores = generator(66), []
    for _ in range(5):
        fewer = random.permutation(edges)[: round(0.9 * len(edges))]
        other = gradient(fewer, len(labels))
        both = np.isfinite(axis + other)
        alike = abs(np.corrcoef(axis[both], other[both])[0, 1]) if both.sum() > 2 else 0
        scores.append([adjusted_rand_score(labels, modules(fewer, len(labels), random)[0]), alike])
    first, second = np.mean(scores, axis=0)
    output.method(
        "measure",
        "The gradient was the second eigenvector of the random walk on the largest connected part, after a "
        "tenth of the mean weight was added to every pair. Its stability (absolute r) and that of the "
        "modules (adjusted Rand index) were means over 5 graphs with a tenth of the edges dropped.",
        cites=["hubert1985"],
    )
    return float(first), float(second)
