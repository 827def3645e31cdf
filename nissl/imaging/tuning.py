"""Supervoxels, and what each of them is tuned to."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.utils.extmath import randomized_svd

from nissl import output
from nissl.arrays import Floats
from nissl.designs.verdicts import write_up
from nissl.imaging.shifts import standardised
from nissl.stats.resampling.nulls import generator, sequence_null
from nissl.traces.epochs import LabelRuns

CELLS_EACH, MOST_SUPERVOXELS = 8, 3000
_COMPONENTS, _MOST_FOR_WARD = 10, 3000


@dataclass(frozen=True)
class Tuning:
    """Both are labels by units. `p` is corrected for all of them, and None where no valid null exists."""

    r: Floats
    p: Floats | None


def supervoxels(traces: Floats, positions: Floats, regions: pd.Series, count: int) -> NDArray[np.intp]:
    """Return each cell's supervoxel. Groups stay within a region, and weigh position and activity equally."""
    labels = np.zeros(len(positions), dtype=np.intp)
    _, lengths, right = randomized_svd(standardised(traces), min(_COMPONENTS, *traces.shape), random_state=0)
    output.method(
        "measure",
        f"Cells were grouped into about {count:,} supervoxels, shared among any regions by their numbers of "
        f"cells. The features were position and the loadings on {len(lengths)} principal components of the "
        "z-scored traces, each set scaled to a total variance of 1. A supervoxel's trace was the mean of its "
        "z-scored cells.",
        software=["scikit-learn"],
    )
    for cells in regions.groupby(regions.to_numpy()).indices.values():
        share = min(len(cells), round(count * len(cells) / len(positions)))
        features = np.hstack([_unit_spread(positions[cells]), _unit_spread((right.T * lengths)[cells])])
        labels[cells] = labels.max() + 1 + _grouped(features, share)
    return np.unique(labels, return_inverse=True)[1]


def group_means(values: Floats, labels: NDArray[np.intp]) -> Floats:
    """Return the mean of the rows of each label."""
    return np.asarray(pd.DataFrame(values).groupby(labels).mean())


def coherence(traces: Floats, labels: NDArray[np.intp]) -> float:
    """Return the mean correlation of two cells of one group."""
    unit, sizes = standardised(traces), np.bincount(labels)
    total = (
        np.mean((group_means(unit.T, labels) * sizes[:, None]) ** 2, axis=1).sum()
        - np.mean(unit**2, axis=0).sum()
    )
    return float(total / max(np.sum(sizes * (sizes - 1)), 1))


def label_tuning(traces: Floats, epochs: LabelRuns, permutations: int, seed: int | None = None) -> Tuning:
    """Test whether each unit responds more in one label's epochs, against the largest r of each shuffle."""
    responses = standardised(epochs.means(traces))
    members = standardised(np.eye(len(epochs.names))[epochs.labels])
    r = members.T @ responses / len(responses)
    null = sequence_null(epochs.labels, permutations, seed)
    output.method(
        "measure", "Tuning to a label was the correlation over epochs between activity and having that label."
    )
    write_up.record_null(null)
    if not len(null.orders):
        return Tuning(r, None)
    largest = np.sort([np.max(members[order].T @ responses) / len(responses) for order in null.orders])
    output.method(
        "statistics",
        "Each r was tested, one-sided, against the largest r of any trace and label in each relabelling of the epochs.",
        cites=["nichols2002"],
    )
    return Tuning(r, (1 + len(largest) - np.searchsorted(largest, r - 1e-12)) / (1 + len(largest)))


def _unit_spread(features: Floats) -> Floats:
    centred = features - features.mean(axis=0)
    return np.asarray(centred / max(np.sqrt(centred.var(axis=0).sum()), 1e-12))


def _grouped(features: Floats, count: int) -> NDArray[np.intp]:
    if count < 2:
        return np.zeros(len(features), dtype=np.intp)
    if len(features) <= _MOST_FOR_WARD:
        output.method("measure", "The groups were Ward's clusters.", cites=["ward1963"])
        return np.asarray(fcluster(linkage(features, "ward"), count, "maxclust"))
    from sklearn.cluster import MiniBatchKMeans

    output.method("measure", f"Regions of over {_MOST_FOR_WARD:,} cells were grouped by mini-batch k-means.")
    seed = int(generator(64).integers(2**31))
    return np.asarray(MiniBatchKMeans(count, batch_size=4096, random_state=seed).fit_predict(features))
