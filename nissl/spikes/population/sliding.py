"""Decoding in sliding windows, corrected for their number."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nissl import output
from nissl.arrays import Floats
from nissl.spikes.relabelled import Labels, family_wise
from nissl.stats import Null, decode


@dataclass(frozen=True)
class Sliding:
    """One entry per window. `null_peaks` holds the best window's score under each relabelling."""

    accuracy: Floats
    intervals: Floats
    p: Floats | None
    null_peaks: Floats


def slide(values: Floats, bins: int, axis: int = 0) -> Floats:
    """Return the mean of every run of `bins` along an axis."""
    return np.asarray(sliding_window_view(values, bins, axis=axis).mean(axis=-1))


def decode_windows(rates: Floats, labels: Labels, null: Null, folds: int = 5) -> Sliding:
    """Decode each window of `rates` (trials by windows by units), with shared folds and relabellings."""
    each = [
        decode(np.sqrt(window), labels, null=null, folds=folds, repeats=2) for window in rates.swapaxes(0, 1)
    ]
    if len(null.orders):
        output.method(
            "statistics",
            f"The {len(each)} windows shared their folds and relabellings. Each window's accuracy was tested "
            "against the highest accuracy of any window in each relabelling, which controls the family-wise "
            "error.",
            cites=["nichols2002"],
        )
    scores = np.column_stack([np.r_[one.balanced_accuracy, one.null_scores] for one in each])
    return Sliding(
        scores[0], np.array([one.interval for one in each]), family_wise(scores), scores[1:].max(axis=1)
    )
