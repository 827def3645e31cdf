"""The shift test of `nissl.stats.series`, for many series at once."""

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from nissl import output
from nissl.arrays import Floats
from nissl.findings import Bound
from nissl.phrases import counted

# So many traces fit the processor's cache.
BATCH = 64


def middle(length: int) -> slice:
    return slice(length // 4, length - length // 4)


def standardised(values: Floats) -> Floats:
    centred = values - values.mean(axis=0)
    spread = np.sqrt(np.einsum("i...,i...->...", centred, centred) / len(values))
    centred /= np.where(spread > 1e-12, spread, np.inf)
    return np.asarray(centred)


def correlations(first: Floats, second: Floats) -> Floats:
    """Return r of each column of `first` with each of `second`, of which only a few are copied at a time."""
    unit = standardised(first).T.astype(second.dtype) / len(first)
    parts = [unit @ standardised(second[:, at : at + BATCH]) for at in range(0, second.shape[1], BATCH)]
    return np.concatenate(parts, axis=-1, dtype=float)


def shifted_correlations(fixed: Floats, moved: Floats) -> Floats:
    """Return r of the middle half of `fixed` with every equally long stretch of `moved`, shifts by columns.

    One column of `moved` may serve all of `fixed`.
    """
    part, moved = standardised(fixed[middle(len(fixed))].astype(float)), standardised(moved)
    sums = [np.cumsum(np.pad(each, ((1, 0), (0, 0))), axis=0) for each in (moved, moved**2)]
    mean, square = ((each[len(part) :] - each[: -len(part)]) / len(part) for each in sums)
    size = fft.next_fast_len(len(moved), real=True)
    products = fft.irfft(fft.rfft(moved.T, size) * fft.rfft(part.T, size).conj(), size)[:, : len(mean)].T
    return np.asarray(products / (len(part) * np.sqrt(np.maximum(square - mean**2, 1e-9))))


def shift_p(scores: Floats) -> NDArray[np.float64]:
    """Return the p of the central, unshifted row among the shifts of the first axis."""
    reach = len(scores) // 2
    return np.asarray(np.minimum(1, np.sum(scores >= scores[reach] - 1e-9, axis=0) / (reach + 1)))


def lone_shift_p(scores: Floats) -> float:
    """Return the `shift_p` of one series of scores, as a bound where no shift matches it."""
    p = float(shift_p(scores))
    return Bound(p) if p * (len(scores) // 2 + 1) < 1.5 else p


def record_shift_test(statistic: str, reach: int, step: int = 1) -> None:
    """Record the test of `shift_p`, with so many shifts of `step` frames in each direction."""
    output.method(
        "statistics",
        f"{statistic} was compared with its value when the target was shifted by 1 to {reach:,} steps of "
        f"{counted(step, 'frame')} in each direction, without wrapping around. The p was the number of these "
        f"{2 * reach + 1:,} positions that scored at least as high as the true one, divided by {reach + 1:,}.",
        cites=["harris2020shift"],
    )
