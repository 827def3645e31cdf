"""A network's clustering, modules, rich club and gradient, against rewired networks with the same degrees."""

from dataclasses import dataclass
from random import Random

import igraph
import numpy as np
from numpy.typing import NDArray
from scipy.linalg import eigh
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from nissl import output
from nissl.data.remembering import remembered
from nissl.data.signals.parallel import work_on_each
from nissl.errors import InputError
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.stats.ward import largest_first
from nissl.structure.maps.space import Floats

Edges = NDArray[np.intp]
MEASURES = ("modularity", "clustering", "rich_club")
CLUB = 0.1
_ROUNDS = 30
_BYTES_AN_EDGE = 400


@dataclass(frozen=True)
class Topology:
    """A network's tests. `values` and `p` follow MEASURES. `club` is the density among the top 2, 3, ... nodes."""

    values: Floats
    null: Floats
    p: list[float]
    modules: NDArray[np.intp]
    club: Floats
    null_club: Floats


@remembered
def topology(edges: Edges, nodes: int, permutations: int, seed: int | None = None) -> Topology:
    """Test the undirected `edges` against rewired networks. Each p is one-sided, and corrected by the largest z."""
    random = generator(65, seed)
    # Ties in degree are broken at random: the order of a file often follows its modules.
    rank = np.argsort(np.lexsort((random.random(nodes), -np.bincount(edges.ravel(), minlength=nodes))))
    streams = random.spawn(permutations + 1)

    def measure(draw: int) -> tuple[list[float], Floats, NDArray[np.intp]]:
        own = rewired(edges, nodes, streams[draw]) if draw else edges
        graph = graph_of(own, nodes)
        labels, quality = modules(graph, streams[draw])
        inside = np.bincount(np.maximum(*rank[own].T), minlength=nodes).cumsum()[1:]
        club = inside / np.arange(1, nodes).cumsum()
        return [quality, clustering(graph), club[club_size(nodes) - 2]], club, labels

    drawn = work_on_each(len(streams), measure, lambda _: nodes**2 + _BYTES_AN_EDGE * len(edges))
    rows, clubs, partitions = zip(*(each for each in drawn if not isinstance(each, InputError)), strict=True)
    scores = np.array(rows)
    z = (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9)
    p = [p_above(each, z[1:].max(axis=1)) for each in z[0]]
    output.method(
        "measure",
        "On the binary, undirected graph, modularity was Newman's Q of Louvain modules "
        "(resolution 1). Clustering was the mean local coefficient, and the rich club the density among "
        f"the {club_size(nodes):,} nodes of highest degree, with ties broken at random.",
        cites=["blondel2008", "colizza2006"],
        software=["igraph"],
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
    """Rewire by Maslov and Sneppen's swaps, all at once."""
    half, ends = len(edges) // 2, edges.astype(np.int32).ravel()
    is_linked, offers = np.zeros(nodes**2, bool), np.zeros(nodes**2, np.int32)
    places = np.arange(2 * half, dtype=np.int32)
    for _ in range(_ROUNDS):
        order = 2 * random.permutation(len(edges)) + random.integers(2, size=len(edges), dtype=np.int8)
        first, second = ends.take(order), ends.take(order ^ 1)
        offered = np.roll(second[: 2 * half], half)
        old, new = _keys(first, second, nodes), _keys(first[: 2 * half], offered, nodes)
        # An edge that is there already, or that is offered twice, is taken by nobody.
        offers[new] = places
        taken = np.r_[old, new[offers.take(new) != places]]
        is_linked[taken] = True
        free = ~is_linked.take(new) & (first[: 2 * half] != offered)
        is_linked[taken] = False
        second[: 2 * half] += np.tile(free[:half] & free[half:], 2) * (offered - second[: 2 * half])
        ends[::2], ends[1::2] = first, second
    return ends.reshape(-1, 2).astype(np.intp)


def _keys(first: NDArray[np.int32], second: NDArray[np.int32], nodes: int) -> NDArray[np.intp]:
    return np.asarray(np.minimum(first, second) * nodes + np.maximum(first, second), np.intp)


def adjacency(edges: Edges, nodes: int) -> csr_array:
    return csr_array((np.ones(2 * len(edges)), (edges.ravel(), edges[:, ::-1].ravel())), shape=(nodes, nodes))


def graph_of(edges: Edges, nodes: int) -> igraph.Graph:
    return igraph.Graph(nodes, zip(*edges.T.tolist(), strict=True))


def clustering(graph: igraph.Graph) -> float:
    return float(graph.transitivity_avglocal_undirected(mode="zero"))


def modules(graph: igraph.Graph, random: np.random.Generator) -> tuple[NDArray[np.intp], float]:
    """Return each node's Louvain module, the largest first, and their modularity. Lone nodes share the last."""
    igraph.set_random_number_generator(Random(int(random.integers(2**31))))
    found = graph.community_multilevel()
    labels, is_lone = largest_first(np.array(found.membership)), np.array(graph.degree()) == 0
    labels[is_lone] = labels[~is_lone].max() + 1
    return labels, float(found.modularity)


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


@remembered
def stability(edges: Edges, labels: NDArray[np.intp], axis: Floats) -> tuple[float, float]:
    """Return the agreement of modules (adjusted Rand) and gradient (|r|) when a tenth of the edges is dropped."""
    from sklearn.metrics import adjusted_rand_score

    random, scores = generator(66), []
    for _ in range(5):
        fewer = random.permutation(edges)[: round(0.9 * len(edges))]
        other = gradient(fewer, len(labels))
        both = np.isfinite(axis + other)
        alike = abs(np.corrcoef(axis[both], other[both])[0, 1]) if both.sum() > 2 else 0
        scores.append([adjusted_rand_score(labels, modules(graph_of(fewer, len(labels)), random)[0]), alike])
    first, second = np.mean(scores, axis=0)
    output.method(
        "measure",
        "The gradient was the second eigenvector of the random walk on the largest connected part, after a "
        "tenth of the mean weight was added to every pair. Its stability (absolute r) and that of the "
        "modules (adjusted Rand index) were means over 5 graphs with a tenth of the edges dropped.",
        cites=["hubert1985"],
    )
    return float(first), float(second)
