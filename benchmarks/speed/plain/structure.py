"""Networks with igraph, and the rest with NumPy, SciPy and scikit-learn."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[Any]


def show_null(null: Any, observed: float) -> None:
    print(np.mean(np.greater_equal(null, observed)))
    plt.hist(null)
    plt.axvline(observed)
    plt.savefig("null.png")


def moran_modes(places: Array) -> Array:
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    centring = np.eye(len(places)) - 1 / len(places)
    return np.linalg.eigh(centring @ np.exp(-2 * distances / np.median(distances)) @ centring)[1]


def connectome(data: Path) -> dict[str, float]:
    import igraph
    from joblib import Parallel, delayed

    linked = pd.read_csv(data / "connectome.csv", index_col=0).to_numpy() > 0
    edges, club = np.argwhere(np.triu(linked)), np.argsort(-linked.sum(axis=1))[: len(linked) // 10]

    def measures(swaps: int) -> list[float]:
        graph = igraph.Graph(len(linked), edges.tolist())
        graph.rewire(swaps)
        clustering = graph.transitivity_avglocal_undirected(mode="zero")
        return [graph.community_multilevel().modularity, clustering, graph.subgraph(club).density()]

    # The usual ten swaps an edge. Nissl offers fifteen.
    observed, *null = Parallel(-1)(map(delayed(measures), [0] + [10 * len(edges)] * 100))
    root = np.sqrt(linked.sum(axis=1))
    np.savetxt("gradient.csv", np.linalg.eigh(linked / np.outer(root, root))[1][:, -2] / root)
    show_null(np.array(null)[:, 0], observed[0])
    return {"modularity": observed[0], "clustering": observed[1]}


def morphometry(data: Path) -> dict[str, float]:
    from scipy import stats
    from scipy.cluster.hierarchy import fcluster, linkage
    from sklearn.metrics import silhouette_score

    def measures(name: str) -> dict[str, float]:
        nodes = np.loadtxt(data / f"{name}.swc")
        points, parents = nodes[:, 2:5] - nodes[0, 2:5], nodes[1:, 6].astype(int) - 1
        children, radii = np.bincount(parents, minlength=len(nodes)), np.linalg.norm(points, axis=1)
        cable, spheres = (
            np.linalg.norm(points[1:] - points[parents], axis=1).sum(),
            np.linspace(0, radii.max(), 201),
        )
        near, far = (np.sort(pick(radii[1:], radii[parents])) for pick in (np.minimum, np.maximum))
        return {
            "cable_length": cable,
            "branch_points": np.sum(children > 1),
            "tips": np.sum(children == 0),
            "extent": np.ptp(points @ np.linalg.eigh(np.cov(points.T))[1][:, -1]),
            "mean_branch_length": cable / np.sum(children[1:] != 1),
            "sholl_peak": (near.searchsorted(spheres) - far.searchsorted(spheres)).max(),
        }

    def silhouette(points: Array) -> float:
        tree = linkage(points, "ward")
        return float(
            max(silhouette_score(points, fcluster(tree, count, "maxclust")) for count in range(2, 9))
        )

    about = pd.read_csv(data / "tracings.csv")
    table = pd.DataFrame(map(measures, about["tracing"]))
    mice = table.apply(np.log).groupby([about["genotype"], about["mouse"]]).mean()
    print(stats.ttest_ind(mice.loc["mutant"], mice.loc["control"], equal_var=False))
    scaled = stats.zscore(np.log(table.to_numpy()))
    clouds = np.random.default_rng(0).multivariate_normal(np.zeros(6), np.cov(scaled.T), (200, len(scaled)))
    show_null(list(map(silhouette, clouds)), silhouette(scaled))
    return {name: table[name].mean() for name in ("cable_length", "tips", "sholl_peak")}


def atlas_map(data: Path) -> dict[str, float]:
    from scipy import stats

    volume, cells = np.load(data / "annotation.npy"), pd.read_csv(data / "cells.csv")
    labels = volume[cells["pos_x"], cells["pos_y"], cells["pos_z"]]
    counts = cells.groupby(["mouse", labels]).size().unstack(fill_value=0)
    sizes = sum(np.bincount(plane.ravel(), minlength=labels.max() + 1) for plane in volume)
    ratios = counts.div(counts.sum(axis=1), axis=0) / (np.take(sizes, counts.columns) / volume.size)
    table = pd.read_csv(data / "ontology.csv", index_col="id").loc[counts.columns]
    table.assign(p=stats.ttest_1samp(ratios, 1, alternative="greater").pvalue).to_csv("regions.csv")
    plt.imshow(ratios.mean().reindex(range(labels.max() + 1)).to_numpy()[volume[len(volume) // 2]])
    plt.savefig("atlas.png")
    return {"enrichment": ratios.mean().max(), "cells": len(cells)}


def structure_function(data: Path) -> dict[str, float]:
    wiring, places, traces = (
        pd.read_csv(data / f"{name}.csv", index_col=0).to_numpy() for name in ("tracts", "areas", "signals")
    )
    pairs, random = np.triu_indices(len(wiring), 1), np.random.default_rng(0)
    distances = np.linalg.norm(places[:, None] - places, axis=2)[pairs]
    knots = np.r_[0, np.quantile(distances, [0.01, 0.03, 0.07, 0.15, 0.3, 0.5, 0.75])]
    spline = np.c_[np.ones(len(distances)), np.maximum(distances[:, None] - knots, 0)]
    both, found = np.c_[wiring[pairs], np.corrcoef(traces.T)[pairs]], {}
    beyond = both - spline @ np.linalg.lstsq(spline, both)[0]
    for name, values in {"coupling": both, "coupling_beyond_distance": beyond}.items():
        squares = np.zeros((2, *wiring.shape))
        squares[:, *pairs] = (
            (values - values.mean(axis=0)) / values.std(axis=0) / np.sqrt(2 * len(values))
        ).T
        first, second = squares + squares.swapaxes(1, 2)
        found[name] = float(np.vdot(first, second))
        null = [np.vdot(first[np.ix_(*[random.permutation(len(first))] * 2)], second) for _ in range(1000)]
        print(np.mean(np.greater_equal(null, found[name])))
    modes, signs = moran_modes(places), random.choice([-1, 1], (1000, len(places)))
    products = (modes.T @ first @ modes) * (modes.T @ second @ modes)
    show_null((signs @ products * signs).sum(axis=1), found["coupling_beyond_distance"])
    return found


def shared_axes(data: Path) -> dict[str, float]:
    def share(maps: Array) -> float:
        return float(np.linalg.eigvalsh(np.corrcoef(maps.T))[-1] / maps.shape[1])

    table, random = pd.read_csv(data / "parcels.csv"), np.random.default_rng(0)
    maps, modes = table.filter(like="receptor").to_numpy(), moran_modes(table[["x", "y", "z"]].to_numpy())
    weights = modes.T @ (maps - maps.mean(axis=0))
    null = [share(modes @ (weights * random.choice([-1, 1], weights.shape))) for _ in range(5000)]
    print(np.quantile([share(random.choice(maps, len(maps))) for _ in range(500)], [0.025, 0.975]))
    show_null(null, share(maps))
    return {"pc1_variance": share(maps)}


def expression_vs_measure(data: Path) -> dict[str, float]:
    from scipy import io, stats
    from sklearn.linear_model import RidgeCV
    from sklearn.model_selection import GroupKFold, cross_val_predict

    counts, cells = io.mmread(data / "matrix.mtx", spmatrix=False).T.tocsc(), pd.read_csv(data / "cells.csv")
    depth, rheobase, mice = counts.sum(axis=1), cells["rheobase"].to_numpy(), cells["mouse"]
    is_seen = np.diff(counts.indptr) >= 0.05 * len(cells)
    genes = pd.read_csv(data / "genes.tsv", sep="\t", header=None)[1].to_numpy()[is_seen]
    logs = np.log2(1 + 1e4 * counts[:, is_seen].toarray() / depth[:, None])
    design = np.c_[np.ones(len(depth)), stats.rankdata(depth)]
    ranks = stats.rankdata(np.c_[rheobase, logs], axis=0)
    ranks -= design @ (np.linalg.pinv(design) @ ranks)
    ranks /= np.linalg.norm(ranks, axis=0)
    sums = pd.get_dummies(mice).to_numpy(float).T @ (ranks[:, :1] * ranks[:, 1:])
    r, q = sums.sum(axis=0), stats.false_discovery_control(stats.ttest_1samp(sums, 0).pvalue)
    pd.DataFrame({"r": r, "q": q}, genes).to_csv("genes.csv")
    variable = logs[:, np.argsort(-logs.var(axis=0))[:1000]]
    model = RidgeCV(np.logspace(-2, 4, 13) * variable.var(axis=0).sum())
    plt.plot(rheobase, cross_val_predict(model, variable, rheobase, groups=mice, cv=GroupKFold(5)), ".")
    plt.savefig("held_out.png")
    return {f"correlation {genes[r.argmax()]}": r.max()}
