"""Correlations, modules and states, against surrogates that keep each trace's autocorrelation.

A surrogate flips the signs of cosine coefficients at random. Unlike a circular shift or random Fourier
phases, that does not join the recording's ends, so slow drift stays as it was.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft, special
from scipy.spatial.distance import cdist, squareform
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.extmath import randomized_svd

from nissl import output
from nissl.arrays import Floats
from nissl.designs.verdicts import write_up
from nissl.imaging.shifts import BATCH, standardised
from nissl.stats.correction import correct
from nissl.stats.resampling.nulls import generator, p_above, seed_of
from nissl.stats.valleys import separate
from nissl.stats.ward import ward, ward_by_distances

MOST_TRACES, MOST_TESTED = 10_000, 200
_MOST_CLUSTERS, _COMPONENTS, _FRAMES = 8, 5, 300


@dataclass(frozen=True)
class NullTest:
    value: float
    null: Floats
    valley_p: float = 0
    """Of clusters: the p of a valley of density between them, which they need as well."""

    @property
    def p(self) -> float:
        return max(p_above(self.value, self.null), self.valley_p)

    @property
    def chance(self) -> float:
        return float(self.null.mean())


@dataclass(frozen=True)
class CorrelationClusters:
    """Modules or states. `stability` is the adjusted Rand index between the two halves of the recording."""

    labels: NDArray[np.intp]
    test: NullTest
    stability: float


def pearson(traces: Floats) -> Floats:
    """Return the correlation of every two traces."""
    unit = standardised(traces)
    return np.asarray(unit.T @ unit / len(traces), float)


def coupling(traces: Floats, surrogates: int, seed: int | None = None) -> NullTest:
    """Return the mean absolute correlation of pairs."""
    random = generator(61, seed)
    spectra = np.ascontiguousarray(_spectra(traces[:, _sample(traces.shape[1], random)]))
    pairs = np.triu_indices(spectra.shape[1], 1)
    null = [np.abs(_flipped_correlations(spectra, random)[pairs]).mean() for _ in range(surrogates)]
    some = f", among {MOST_TESTED} traces drawn at random" if traces.shape[1] > MOST_TESTED else ""
    output.method("measure", f"Coupling was the mean absolute Pearson correlation of pairs of traces{some}.")
    output.method(
        "statistics",
        f"Coupling was tested, one-sided, against {surrogates:,} surrogates (seed {seed_of(seed)}) in which "
        "each trace's discrete cosine coefficients had their signs flipped at random, which keeps its "
        "autocorrelation.",
    )
    return NullTest(float(np.abs(spectra.T @ spectra)[pairs].mean()), np.array(null, float))


def pair_p(traces: Floats) -> Floats:
    """Return the FDR-corrected p of the rank correlation of each pair in the upper triangle.

    Ranks tame the coincidences of rare transients, and the surrogates' variance is known exactly.
    """
    spectra, pairs = _by_ranks(traces, _spectra), np.triu_indices(traces.shape[1], 1)
    products = (spectra.T @ spectra)[pairs]
    spectra **= 2
    z = products / np.sqrt((spectra.T @ spectra)[pairs])
    output.method(
        "statistics",
        "Each pair's rank correlation was tested, two-sided, against a normal distribution with its variance "
        "over such surrogates, at a false discovery rate of 5%.",
        cites=["benjamini1995"],
    )
    with output.muted():
        return correct(2 * special.ndtr(-np.abs(z, dtype=float)), "fdr").p


def modules(
    traces: Floats, count: int, surrogates: int, seed: int | None = None, r: Floats | None = None
) -> CorrelationClusters:
    """Cluster the traces, whose `r` may be known already.

    The test takes modules from the first half, and within minus between r from the second.
    """
    random, counts = generator(62, seed), _counts(count, traces.shape[1])
    found = ward_by_distances(_distances(pearson(traces) if r is None else r), counts)
    halves = np.array_split(traces, 2)
    first, second = (ward_by_distances(_distances(pearson(half)), counts).labels for half in halves)
    some = _sample(traces.shape[1], random)
    spectra, pairs = np.ascontiguousarray(_spectra(halves[1][:, some])), np.triu_indices(len(some), 1)
    within = (first[some, None] == first[some])[pairs]
    weights = np.where(within, 1 / max(within.sum(), 1), -1 / max((~within).sum(), 1))
    null = [_flipped_correlations(spectra, random)[pairs] @ weights for _ in range(surrogates)]
    test = NullTest(float((spectra.T @ spectra)[pairs] @ weights), np.array(null))
    output.method(
        "measure",
        f"Modules were Ward's clusters of the traces at a squared distance of 2(1 − r), {_how_many(counts)}.",
        cites=["ward1963", "rousseeuw1987"],
    )
    output.method(
        "statistics",
        "Modules found in the first half of the recording were tested in the second, by the mean r within "
        "them minus that between them, against such surrogates.",
    )
    return CorrelationClusters(found.labels, test, float(adjusted_rand_score(first, second)))


def states(traces: Floats, count: int, surrogates: int, seed: int | None = None) -> CorrelationClusters:
    """Cluster the frames. The surrogates flip all traces alike, so they keep the correlations too."""
    random, counts = generator(63, seed), _counts(count, len(traces) // 2)
    # Normal scores keep one trace's skew from passing for a state of the population.
    of_halves = special.ndtri(np.arange(2 * len(traces) + 1) / (2 * len(traces) + 2)).astype(traces.dtype)
    normal = _by_ranks(traces, lambda ranks: standardised(of_halves[(2 * ranks).astype(np.int32)]))
    left, lengths, _ = randomized_svd(normal, min(_COMPONENTS, traces.shape[1]), random_state=0)
    scores = (left * lengths).astype(float)
    spectra = fft.dct(scores, axis=0, norm="ortho")
    flips = (random.choice([-1, 1], (len(scores), 1)) for _ in range(surrogates))
    null = [
        ward(_spaced(fft.idct(spectra * each, axis=0, norm="ortho")), counts).silhouette for each in flips
    ]

    def labelled(fitted: Floats, tried: list[int]) -> NDArray[np.intp]:
        points = _spaced(fitted)
        labels = ward(points, tried).labels
        centres = [points[labels == each].mean(axis=0) for each in range(labels.max() + 1)]
        return np.asarray(cdist(scores, centres).argmin(axis=1))

    found = ward(_spaced(scores), counts)
    halves = (labelled(half, [found.clusters]) for half in np.array_split(scores, 2))
    stability = float(adjusted_rand_score(*halves))
    test = NullTest(found.silhouette, np.array(null), separate(_spaced(scores), found.labels).p)
    output.method(
        "measure",
        f"For states, the traces' normal scores were reduced to {scores.shape[1]} principal components. Of "
        f"these, {len(_spaced(scores))} evenly spaced frames were put in Ward's clusters, "
        f"{_how_many(counts)}, and every frame went to the nearest centre.",
        software=["scikit-learn"],
    )
    output.method(
        "statistics",
        "The states' silhouette was tested against surrogates with the same flips in all components, which "
        "keep the correlations too. Its p was no smaller than that of a valley between the states.",
        cites=["liegeois2017"],
    )
    write_up.record_valleys("states")
    return CorrelationClusters(labelled(scores, [found.clusters]), test, stability)


def _counts(given: int, items: int) -> list[int]:
    return [given] if given else list(range(2, min(_MOST_CLUSTERS, items // 2) + 1))


def _how_many(counts: list[int]) -> str:
    return (
        f"with the best silhouette among {counts[0]} to {counts[-1]}"
        if counts[1:]
        else f"cut into {counts[0]}"
    )


def _distances(r: Floats) -> Floats:
    """Return the distance of each pair of traces, whose square is 2(1 - r)."""
    squares = np.diag(r)[:, None] + np.diag(r) - 2 * r
    return np.asarray(np.sqrt(np.maximum(squareform(squares, checks=False), 0)))


def _by_ranks(traces: Floats, transform: Callable[[Floats], Floats]) -> Floats:
    """Return a transform of each trace's ranks. Ranking all at once would take several times their memory."""
    found = np.empty(traces.shape, traces.dtype, "F")
    for first in range(0, traces.shape[1], BATCH):
        own = found[:, first : first + BATCH]
        for at, ranks in enumerate(own.T, first):
            # SciPy's ranks take a stable sort, which is several times slower, and which mean ranks do not need.
            order = traces[:, at].argsort()
            edges = np.flatnonzero(np.r_[True, np.diff(traces[:, at][order]) != 0, True])
            ranks[order] = np.repeat((edges[:-1] + edges[1:] + 1) / 2, np.diff(edges))
        own[:] = transform(own)
    return found


def _spaced(scores: Floats) -> Floats:
    return np.asarray(scores[np.linspace(0, len(scores) - 1, min(_FRAMES, len(scores))).astype(int)])


def _sample(count: int, random: np.random.Generator) -> NDArray[np.intp]:
    return np.sort(random.permutation(count)[:MOST_TESTED])


def _spectra(traces: Floats) -> Floats:
    return np.asarray(fft.dct(standardised(traces), axis=0, norm="ortho") / len(traces) ** 0.5)


def _flipped_correlations(spectra: Floats, random: np.random.Generator) -> Floats:
    flipped = spectra * (2 * random.integers(2, size=spectra.shape, dtype=np.int8) - 1)
    return np.asarray(flipped.T @ flipped)
