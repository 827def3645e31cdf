"""Cluster tests of responses to events: which channels are neighbours, and which null fits the units."""

from collections.abc import Sequence
from dataclasses import dataclass

import mne
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from nissl import output
from nissl.arrays import Rows
from nissl.eeg import methods
from nissl.eeg.evoked.samples import Sample
from nissl.findings import ALPHA
from nissl.phrases import counted
from nissl.stats.clusters import clusters_in, flipped_t, relabelled_t
from nissl.stats.resampling.nulls import Null, sequence_null, shuffled_null

STRETCHES = 12
_FEW_CHANNELS = 4
_NEAREST_TIMES, _FURTHEST_METRES = 1.6, 0.08


@dataclass(frozen=True)
class Cluster:
    """`mass` is the sum of t. `main` are the channels that carry at least half as much as the strongest."""

    mass: float
    p: float | None
    mask: NDArray[np.bool_]
    main: Rows

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < ALPHA


def neighbours(channels: Sequence[str], scalp: bool) -> Rows:
    """Return pairs of channels that a cluster may join: all among a few, and otherwise nearby 10-05 sites."""
    if len(channels) <= _FEW_CHANNELS:
        return np.argwhere(np.triu(np.ones((len(channels),) * 2), 1))
    name = next(
        each for each in ("colin27_1005", "standard_1005") if each in mne.channels.get_builtin_montages()
    )
    sites = mne.channels.make_standard_montage(name).get_positions()["ch_pos"]
    placed = np.flatnonzero([scalp and each in sites for each in channels])
    if len(placed) < 2:
        return np.zeros((0, 2), int)
    positions = [sites[channels[at]] for at in placed.tolist()]
    distances = cdist(positions, positions) + np.diag(np.full(len(placed), np.inf))
    reach = min(_NEAREST_TIMES * np.median(distances.min(axis=1)), _FURTHEST_METRES)
    return np.asarray(placed[np.argwhere(np.triu(distances < reach))])


def find_clusters(
    sample: Sample, pairs: Rows, permutations: int = 1000, seed: int | None = None
) -> list[Cluster]:
    """Return the largest cluster, then the other significant ones. Two-sided, and corrected for all cells.

    Where nothing passes the threshold, the one cluster is empty and has no mass.
    """
    if sample.paired:
        units = sample.within_units()
        if sample.subject:
            # Neighbouring trials are alike and single-trial power is skewed. Means of stretches are neither.
            units = np.array(
                [each.mean(axis=0) for each in np.array_split(units, min(len(units), STRETCHES))]
            )
        maps = flipped_t(units, permutations, seed)
    else:
        maps = relabelled_t(sample.values, sample.labels, _null(sample, permutations, seed))
    t, clusters = clusters_in(maps, sample.values.shape[1:], degrees_of_freedom(sample), pairs)
    found: list[Cluster] = []
    for mass, p, mask in clusters:
        weights = np.abs(t * mask if mask.any() else t).reshape(len(t), -1).sum(axis=1)
        cluster = Cluster(mass, p, mask, np.flatnonzero(weights >= weights.max() / 2))
        if found and not cluster.significant:
            break
        found.append(cluster)
    return found


def degrees_of_freedom(sample: Sample) -> int:
    """Return those of the t that a cell must pass. Between two sets of units they are the smaller one's."""
    if not sample.paired:
        return int(np.bincount(sample.labels).min()) - 1
    return (min(sample.n, STRETCHES) if sample.subject else sample.n) - 1


def _null(sample: Sample, permutations: int, seed: int | None = None) -> Null:
    if sample.is_between_people:
        return shuffled_null(len(sample.labels), permutations, seed)
    return sequence_null(sample.labels, permutations, seed)


def search_each(samples: Sequence[Sample], is_scalp: bool, permutations: int) -> list[list[Cluster]]:
    """Return each sample's clusters, and record how they were tested."""
    first = samples[0]
    pairs = neighbours(first.channels, is_scalp)
    found = [find_clusters(each, pairs, permutations) for each in samples]
    if len(first.channels) <= _FEW_CHANNELS:
        joined = "and across any channels"
    elif len(pairs):
        joined = (
            f"and across channels whose standard sites lay closer than {_NEAREST_TIMES} times the median distance "
            f"to the nearest one, and than {100 * _FURTHEST_METRES:g} cm"
        )
    else:
        joined = "but not across channels"
    if first.paired:
        units = (
            f"the means of {degrees_of_freedom(first) + 1} consecutive stretches of trials"
            if first.subject
            else "people"
        )
        statistic = f"a one-sample t over {units}"
        patterns = 2 ** (degrees_of_freedom(first) + 1)
        flips = (
            f"all {patterns:,} patterns of" if patterns <= permutations + 1 else f"{permutations:,} random"
        )
        test = f"The largest absolute sum was compared with that under {flips} flips of their signs"
    else:
        statistic = f"Welch's t over {'trials' if first.subject else 'people'}"
        nulls = [_null(each, permutations) for each in samples]
        words = list(dict.fromkeys(each.in_words() for each in nulls if len(each.orders)))
        test = f"The largest absolute sum was compared with that under {', or '.join(words)}"
        test = test if words else "The events came in too few blocks for a permutation test"
    degrees = methods.ranged(degrees_of_freedom(each) for each in samples)
    output.method(
        "statistics",
        f"The difference was searched for clusters from {methods.milliseconds(first.times[0], first.times[-1])} "
        f"at {counted(len(first.channels), 'channel')}. Each cell had {statistic}. Cells beyond the two-sided "
        f"{ALPHA:g} quantile of t with {degrees} degrees of freedom were joined by sign along time"
        f"{' and frequency' if first.values.ndim == 4 else ''} {joined}, and their t summed. {test}.",
        cites=["maris2007"],
    )
    return found
