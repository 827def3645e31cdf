"""Statistics of the real labels and of every relabelling at once. Row 0 is always the real one."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control, rankdata

from nissl.arrays import Floats
from nissl.findings import ALPHA
from nissl.stats import Null, sequence_null
from nissl.stats.resampling.nulls import generator

Labels = NDArray[np.int64]
_AT_ONCE, _MORE_AT_ONCE = 250, 5000


def memberships(labels: Labels, null: Null) -> Iterator[Floats]:
    """Yield conditions by labellings by trials, a few labellings at a time: 1 where the trial is in the condition.

    The last condition is left out, since it holds the trials that remain.
    """
    every = np.vstack([labels, labels.astype(np.int16)[null.orders]], dtype=np.int16)
    for first in range(0, len(every), _AT_ONCE):
        yield (every[first : first + _AT_ONCE] == np.arange(labels.max())[:, None, None]).astype(float)


def condition_sums(members: Floats, values: Floats) -> list[Floats]:
    """Return for every condition the sums of `values` over its trials, with a row for each labelling."""
    sums = [each @ values for each in members]
    return [*sums, values.sum(axis=0) - sum(sums, np.zeros((members.shape[1], *values.shape[1:])))]


def explained(values: Floats, labels: Labels, null: Null) -> Floats:
    """Return the share of each column's variance over trials that lies between conditions (η²)."""
    centred, sizes = values - values.mean(axis=0), np.bincount(labels)
    between = [
        sum(own**2 / size for own, size in zip(condition_sums(members, centred), sizes, strict=True))
        for members in memberships(labels, null)
    ]
    return np.asarray(np.vstack(between) / np.maximum((centred**2).sum(axis=0), 1e-12))


def p_values(scores: Floats) -> Floats:
    """Return for every row, the share of rows that score at least as high in that column."""
    return np.asarray(rankdata(-scores.round(10), method="max", axis=0) / len(scores))


def refined_p_values(scores: Floats, values: Floats, labels: Labels, more: int) -> Floats:
    """Return the `p_values` of the η² in `scores`, among those and `more` relabellings, which are not kept."""
    total, random = len(scores), generator(45)
    matched, rounded = p_values(scores) * total, scores.T.round(10)
    for done in range(0, more, _MORE_AT_ONCE):
        null = sequence_null(labels, min(_MORE_AT_ONCE, more - done), int(random.integers(2**31)))
        further = np.ascontiguousarray(explained(values, labels, null)[1:].T).round(10)
        further.sort(axis=1)
        for column, (own, others) in enumerate(zip(rounded, further, strict=True)):
            matched[:, column] += len(others) - np.searchsorted(others, own)
        total += len(null.orders)
    return np.asarray(matched / total).clip(max=1)


def discoveries(p: Floats) -> NDArray[np.bool_]:
    """Return which columns pass at a false discovery rate of 5%, in each row."""
    return np.asarray(false_discovery_control(p, axis=-1) < ALPHA)


def family_wise(scores: Floats) -> Floats | None:
    """Return each column's p against the largest score of each relabelling. None without relabellings."""
    if len(scores) == 1:
        return None
    return np.asarray((scores.max(axis=1)[:, None] >= scores[0] - 1e-12).mean(axis=0))
