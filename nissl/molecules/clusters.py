"""Clusters of cells or of genes, with how stable they are and whether a continuum would do as well."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score

from nissl import output
from nissl.designs.verdicts import write_up
from nissl.findings import ALPHA
from nissl.molecules.cells import Cells, most_variable
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.stats.valleys import separate
from nissl.stats.ward import largest_first

_DRAWS = 39
_MOST_COMPARED = 1500


@dataclass(frozen=True)
class CellClusters:
    """Clusters of cells, from 0 for the largest. `stability` is the adjusted Rand index of refits on halves.

    `distinct` joins those that no valley of density sets apart. It is all 0 for a continuum, which `labels` only cut.
    """

    labels: np.ndarray
    silhouette: float
    chance: float
    p: float
    stability: float
    distinct: np.ndarray

    @property
    def count(self) -> int:
        return int(self.labels.max()) + 1


def components(cells: Cells) -> np.ndarray:
    """Return up to twenty principal components that exceed those of shuffled genes, with depth regressed out."""
    values = most_variable(cells, 1000)
    if cells.are_counts:
        logs = np.log([cells.depth, (cells.values > 0).sum(axis=1)]).T
        depth = np.hstack([np.vander(each - each.mean(), 3) for each in logs.T])
        values -= depth @ np.linalg.lstsq(depth, values, rcond=None)[0]
    points = PCA(min(20, *values.shape), random_state=0).fit_transform(values)
    noise = PCA(1, random_state=0).fit_transform(generator(64).permuted(values, axis=0)).var()
    count = min(points.shape[1], max(2, int(np.sum(points.var(axis=0) > noise))))
    adjusted = (
        ", less a quadratic fit on the logarithms of total counts and of genes detected,"
        if cells.are_counts
        else ""
    )
    output.method(
        "measure",
        f"The {values.shape[1]:,} most variable genes{adjusted} were reduced to {count} principal components: "
        "those of the first 20 that exceeded the first of shuffled genes, and at least 2.",
        software=["scikit-learn"],
    )
    return np.asarray(points[:, :count])


def valley_components(cells: Cells, points: np.ndarray) -> np.ndarray:
    """Return the components in which to look for valleys between the cells at `points`.

    Counts are scaled to the median depth, and nothing is regressed out. Scaling them higher magnifies the noise of
    single reads, which fills valleys, and regression can fold a gradient into lumps.
    """
    if not cells.are_counts:
        return points
    scaled = np.exp2(most_variable(cells, 1000)) - 1
    total = np.sum(np.exp2(cells.logged[[0]].toarray()) - 1)
    logged = np.log1p(scaled * np.median(cells.depth) / total)
    output.method(
        "measure",
        "Valleys were sought in as many components of the same genes, scaled to the median depth and logged, "
        "with nothing regressed out.",
    )
    return np.asarray(PCA(points.shape[1], random_state=0).fit_transform(logged))


def cluster(points: np.ndarray, counts: range, valley_points: np.ndarray | None = None) -> CellClusters:
    """Cluster by k-means, with the count whose silhouette most exceeds that of uniform clouds of the same spread.

    Each cloud gets the same choice of count, so the p allows for it. It is also no smaller than the p of a
    valley between the clusters, in `valley_points` if that is given.
    """
    random = generator(61)
    some = points[random.permutation(len(points))[:_MOST_COMPARED]]
    spread = np.linalg.svd(some - some.mean(axis=0), compute_uv=False) * np.sqrt(12 / len(some))
    clouds = [some, *(random.random((len(some), len(spread))) * spread for _ in range(_DRAWS))]
    scores = np.array([[_silhouette(cloud, count) for count in counts] for cloud in clouds])
    leads = scores - scores.mean(axis=0)
    best = int(leads[0].argmax())
    labels = _fit(points, counts[best], 10).labels_
    apart = separate(points if valley_points is None else valley_points, labels)
    p = max(apart.p, p_above(leads[0, best], leads[1:].max(axis=1)))
    halves = (
        points[random.permutation(len(points))[: max(len(points) // 2, counts[best])]] for _ in range(10)
    )
    refits = (_fit(half, counts[best], 3).predict(points) for half in halves)
    chosen = (
        f", the number from {counts[0]} to {counts[-1]} whose silhouette most exceeded the null's"
        if len(counts) > 1
        else ""
    )
    output.method(
        "measure",
        f"K-means (10 starts) cut the components into {counts[best]} clusters{chosen}. The silhouette was "
        f"taken from distances to the centres, in {len(some):,} rows.",
    )
    output.method(
        "statistics",
        f"The null was {_DRAWS} uniform clouds of the same spread, clustered in the same way (seed "
        f"{seed_of()}), and p was no smaller than that of a valley between the clusters. Stability was the "
        "mean adjusted Rand index with fits to 10 random halves.",
        cites=["tibshirani2001", "hubert1985"],
    )
    write_up.record_valleys("clusters")
    return CellClusters(
        largest_first(labels),
        float(scores[0, best]),
        float(scores[1:, best].mean()),
        p,
        float(np.mean([adjusted_rand_score(labels, each) for each in refits])),
        apart.labels if p < ALPHA else np.zeros_like(labels),
    )


def shapes(courses: np.ndarray) -> tuple[np.ndarray, float]:
    """Cluster standardised courses that correlate at about 0.7 or more. Return the labels and their stability."""

    def grouped(rows: np.ndarray) -> np.ndarray:
        tree = linkage(rows, "average", "correlation")
        found = fcluster(tree, 0.3, "distance")
        found = found if found.max() <= 6 else fcluster(tree, 6, "maxclust")
        centres = np.array([rows[found == each].mean(axis=0) for each in np.unique(found)])
        return np.asarray(
            (courses @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(axis=1)
        )

    random = generator(62)
    labels = np.unique(grouped(courses[:2000]), return_inverse=True)[1]
    halves = (random.permutation(courses[:2000])[: min(len(courses), 2000) // 2] for _ in range(10))
    stability = float(np.mean([adjusted_rand_score(labels, grouped(half)) for half in halves]))
    output.method(
        "statistics",
        "The z-scored courses of the changing genes, up to the 2,000 strongest, were clustered by average "
        "linkage at a correlation distance of 0.3, into at most 6 shapes, and each gene went to the nearest. "
        "Stability was the mean adjusted Rand index with 10 random halves.",
        cites=["hubert1985"],
    )
    return largest_first(labels), stability


def _fit(points: np.ndarray, count: int, starts: int) -> Any:
    return KMeans(count, n_init=starts, random_state=0).fit(points)


def _silhouette(points: np.ndarray, count: int) -> float:
    """Return the silhouette from distances to the centres, which takes linear time."""
    own, other = np.sort(_fit(points, count, 2).transform(points), axis=1)[:, :2].T
    return float(np.mean(1 - own / other))
