"""The mean path of a population in each condition. Activity is trials by bins by units."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from nissl import output
from nissl.arrays import Floats
from nissl.spikes.relabelled import Labels, condition_sums, memberships
from nissl.spikes.tuning import condition_means
from nissl.stats import Null
from nissl.stats.resampling.nulls import generator, seed_of, sign_flips

_SPLITS, _MOST_AXES = 10, 12


@dataclass(frozen=True)
class Paths:
    """Mean paths, as conditions by bins by components. `fitted` and `held_out` are cumulative shares of variance.

    `stability` is the overlap, from 0 to 1, of the planes that two halves of the trials give.
    """

    scores: Floats
    fitted: Floats
    held_out: Floats
    stability: float


def normalised(rates: Floats, smoothing: float) -> Floats:
    """Smooth over `smoothing` bins, and scale softly, so that neither fast nor quiet units dominate."""
    smooth = gaussian_filter1d(rates, smoothing, axis=1) if smoothing else rates
    smoothed = (
        f"smoothed within each trial by a Gaussian (SD {smoothing:.3g} bins, edges reflected), "
        if smoothing
        else ""
    )
    output.method(
        "measure",
        f"Each unit's rates were {smoothed}centred over all trials and bins, and divided by their SD plus 1 spike/s.",
    )
    return np.asarray((smooth - smooth.mean(axis=(0, 1))) / (smooth.std(axis=(0, 1)) + 1))


def principal_paths(activity: Floats, labels: Labels) -> Paths:
    """Run a PCA of the condition means, and score how well half of the trials predict the other half."""
    means, axes = _principal(activity, labels)
    scores = means @ axes
    random, held_out, overlaps = generator(41), [], []
    for _ in range(_SPLITS):
        half = np.zeros(len(labels), dtype=bool)
        for condition in range(labels.max() + 1):
            half[random.permutation(np.flatnonzero(labels == condition))[::2]] = True
        (known, own), (unknown, other) = (_principal(activity[rows], labels[rows]) for rows in (half, ~half))
        predicted, actual = known @ own, unknown @ own
        gains = (2 * predicted * actual - predicted**2).sum(axis=0)
        held_out.append(gains.cumsum() / max((unknown**2).sum(), 1e-12))
        overlaps.append(((own[:, :2].T @ other[:, :2]) ** 2).sum() / 2)
    output.method(
        "measure",
        "Principal components were those of the conditions' mean time courses, with units as variables. "
        "Held-out variance was the share of the variance of one half of the trials' means that the other "
        f"half's means predicted on their leading components, averaged over {_SPLITS} random splits within "
        "condition.",
        cites=["cunningham2014"],
    )
    return Paths(
        scores.reshape(labels.max() + 1, activity.shape[1], -1),
        (scores**2).sum(axis=0).cumsum() / max((means**2).sum(), 1e-12),
        np.mean(held_out, axis=0),
        float(np.mean(overlaps)),
    )


def _principal(activity: Floats, labels: Labels) -> tuple[Floats, Floats]:
    means = condition_means(activity, labels).reshape(-1, activity.shape[2])
    means -= means.mean(axis=0)
    axes = np.linalg.svd(means, full_matrices=False)[2][:_MOST_AXES].T
    return means, axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])


def separation(activity: Floats, labels: Labels, null: Null) -> Floats:
    """Return squared distance per unit between condition means, averaged over pairs: labellings by bins.

    No trial is multiplied with itself, so noise adds nothing and equal conditions give 0 on average.
    """
    sizes, chunks = np.bincount(labels), []
    output.method(
        "measure",
        "In each bin, the squared Euclidean distance between the conditions' means over all units was "
        "estimated without bias, by leaving out each trial's product with itself. It was divided by the "
        "number of units, and averaged over pairs of conditions.",
    )
    moments = np.ascontiguousarray(activity.swapaxes(0, 1))
    for members in memberships(labels, null):
        columns = []
        for moment in moments:
            sums = np.array(condition_sums(members, moment))
            squares, own = (
                np.vecdot(sums, sums).T,
                np.array(condition_sums(members, np.vecdot(moment, moment))).T,
            )
            lengths = (squares - own) / (sizes * (sizes - 1))
            summed = np.tensordot(1 / sizes, sums, 1)
            across = np.vecdot(summed, summed) - squares @ (1 / sizes**2)
            columns.append(2 * lengths.mean(axis=1) - 2 * across / (len(sizes) * (len(sizes) - 1)))
        chunks.append(np.column_stack(columns))
    return np.asarray(np.vstack(chunks) / activity.shape[2])


def excursion(activity: Floats, permutations: int) -> Floats:
    """Return the squared distance of one path from its centre, like `separation`. The null flips whole trials."""
    trials, _, units = activity.shape
    flips = sign_flips(trials, permutations, generator(40))
    output.method(
        "measure",
        "Each trial was centred on its own mean over the bins. In each bin, the squared length of the mean "
        "over trials was estimated without bias, by leaving out each trial's product with itself, and "
        "divided by the number of units.",
    )
    output.method(
        "statistics",
        f"The null flipped the signs of whole trials {len(flips) - 1:,} times (seed {seed_of()}).",
    )
    centred = activity - activity.mean(axis=1, keepdims=True)
    columns = [((flips @ each) ** 2).sum(axis=1) - (each**2).sum() for each in centred.swapaxes(0, 1)]
    return np.asarray(np.column_stack(columns) / (trials * (trials - 1) * units))
