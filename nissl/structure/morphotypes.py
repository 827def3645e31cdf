"""Whether neurons fall into types of shape."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nissl import output
from nissl.designs.verdicts import write_up
from nissl.findings import ALPHA
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.stats.valleys import separate
from nissl.stats.ward import best_cut
from nissl.structure.maps.space import Floats

FEWEST, MOST = 12, 2000


@dataclass(frozen=True)
class Morphotypes:
    """Clusters of shape. `points` are the neurons on the principal components of their scaled measures."""

    labels: NDArray[np.intp]
    points: Floats
    silhouette: float
    chance: float
    p: float


def find_types(measures: Floats, draws: int = 200, seed: int | None = None) -> Morphotypes:
    """Return Ward's clusters of the log measures. Those that no valley sets apart become one.

    The p is that of the valley or that of one Gaussian cloud, clustered in the same way, whichever is larger.
    """
    logs = np.log(measures + measures.mean(axis=0) / 100)
    left, spread, _ = np.linalg.svd((logs - logs.mean(axis=0)) / logs.std(axis=0), full_matrices=False)
    points, random = left * spread, generator(67, seed)
    labels, score = _best(points)
    clouds = random.standard_normal((draws, *points.shape))
    # Each cloud gets exactly the observed covariance, so that only its shape differs.
    null = np.array([_best(np.linalg.qr(cloud - cloud.mean(axis=0))[0] * spread)[1] for cloud in clouds])
    apart = separate(points, labels)
    p = max(apart.p, p_above(score, null))
    output.method(
        "statistics",
        "Types of shape were Ward's clusters of the z-scored logarithms of the measures, each plus a "
        f"hundredth of its mean, with the best silhouette among 2 to {min(8, len(points) // 4)}. That was "
        f"tested against {draws} Gaussian clouds with the same covariance (seed {seed_of(seed)}), and its p "
        "was no smaller than that of a valley between the types.",
        cites=["ward1963", "liu2008"],
    )
    write_up.record_valleys("types")
    return Morphotypes(apart.labels if p < ALPHA else labels, points, score, float(null.mean()), p)


def stability(types: Morphotypes) -> float:
    """Return the mean adjusted Rand index with the clusters of a random 80% of the neurons."""
    from sklearn.metrics import adjusted_rand_score

    random, count = generator(68), len(types.labels)
    draws = (random.permutation(count)[: round(0.8 * count)] for _ in range(20))
    output.method(
        "statistics",
        "Their stability was the mean adjusted Rand index with the clusters of 20 random subsamples of 80%.",
        cites=["hubert1985"],
    )
    return float(
        np.mean([adjusted_rand_score(types.labels[rows], _best(types.points[rows])[0]) for rows in draws])
    )


def _best(points: Floats) -> tuple[NDArray[np.intp], float]:
    found = best_cut(points, range(2, min(8, len(points) // 4) + 1))
    return found.labels, found.silhouette
