"""Rate maps, their information and fields, and the same maps with the activity shifted in time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from nissl.arrays import Floats, Rows
from nissl.data.signals.parallel import work_on_each
from nissl.spatial.sampling import Path

SMOOTHING_BINS, FIELD_SHARE = 1.0, 0.3
_CELLS_AT_ONCE, _LEAST_TIME, _WORK_BYTES = 32, 0.15, 300_000_000


@dataclass(frozen=True)
class Bins:
    """A map's bins, and the one that each sample lies in. Maps have a row for each bin and a column for each cell."""

    edges: list[Floats]
    index: Rows = field(repr=False)
    is_angle: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(each) - 1 for each in self.edges)

    @cached_property
    def occupancy(self) -> Floats:
        return np.bincount(self.index, minlength=int(np.prod(self.shape))).astype(float)

    @property
    def centres(self) -> Floats:
        axes = np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in self.edges), indexing="ij")
        return np.column_stack([each.ravel() for each in axes])

    def part(self, samples: slice | NDArray[Any]) -> "Bins":
        return Bins(self.edges, self.index[samples], self.is_angle)

    def sums(self, activity: NDArray[Any]) -> Floats:
        count = len(self.index)
        member = sparse.csr_array(
            (np.ones(count, activity.dtype), (self.index, range(count))), (len(self.occupancy), count)
        )
        return np.asarray(member @ activity, dtype=float)

    def rates(self, sums: Floats, smoothing: float = 0) -> Floats:
        """Return the mean activity in each bin, and NaN where the animal never was.

        Activity and time are smoothed apart, by a Gaussian of so many bins, so that a brief visit weighs little.
        A bin with next to no time even then is NaN too.
        """
        totals, time = (self._smoothed(each, smoothing) for each in (sums, self.occupancy[:, None]))
        is_known = self.occupancy[:, None] > 0
        if smoothing:
            is_known &= time >= _LEAST_TIME * np.median(time[is_known])
        return np.asarray(np.where(is_known, totals / np.maximum(time, 1e-12), np.nan))

    def _smoothed(self, maps: Floats, smoothing: float) -> Floats:
        mode, widths = "wrap" if self.is_angle else "constant", [*[smoothing] * len(self.shape), 0]
        return np.asarray(ndimage.gaussian_filter(maps.reshape(*self.shape, -1), widths, mode=mode)).reshape(
            maps.shape
        )


def bins_of(path: Path, count: int, width: float = 0, is_square: bool = False) -> Bins:
    """Return `count` bins along each axis of the visited range, or bins of a `width`."""
    if path.is_angle:
        edges = [np.linspace(0, 2 * np.pi, count + 1)]
    else:
        low, spans = path.place.min(axis=0), np.maximum(np.ptp(path.place, axis=0), 1e-9)
        width = width or (spans.max() / count if is_square else 0)
        counts = np.ceil(spans / width - 1e-9).clip(1).astype(int) if width else np.full(len(low), count)
        ends = low + (counts * width if width else spans)
        edges = [
            np.linspace(first, last, own + 1) for first, last, own in zip(low, ends, counts, strict=True)
        ]
    places = [np.digitize(own, each[1:-1]) for own, each in zip(path.place.T, edges, strict=True)]
    return Bins(edges, np.ravel_multi_index(places, [len(each) - 1 for each in edges]), path.is_angle)


def shifts_of(samples: int, count: int, seed: int = 0) -> Rows:
    """Return zero, and then random circular shifts. Without the short ones, slow rates would pass too often."""
    return np.append(0, np.random.default_rng(seed).integers(1, samples, count))


def shifted_sums(bins: Bins, activity: NDArray[Any], shifts: Rows) -> Iterator[Floats]:
    """Yield `bins.sums` with the activity rolled by each shift.

    A visit's sum is the difference of two running totals, so the cost is that of the visits and not of the samples.
    """
    count, means = len(bins.index), activity.mean(axis=0, dtype=float)
    # Without its mean the total returns to zero at the end, so a visit may wrap around.
    totals = np.roll(np.cumsum(activity - means, axis=0), 1, axis=0)
    starts = np.flatnonzero(np.r_[True, np.diff(bins.index) != 0])
    rows, signs = np.tile(bins.index[starts], 2), np.repeat([-1.0, 1.0], len(starts))
    visits = sparse.csr_array((signs, (rows, np.r_[starts, starts[1:], 0])), (len(bins.occupancy), count))
    ends, expected = visits.indices.copy(), np.outer(bins.occupancy, means)
    for shift in shifts:
        visits.indices[:] = (ends - shift) % count
        yield np.maximum(visits @ totals + expected, 0)


def scores_under_shifts(
    bins: Bins, activity: NDArray[Any], shifts: Rows, score: Callable[[Bins, Floats], Floats]
) -> Floats:
    """Return a score of each cell's sums, with a row for each shift. All cells move together."""
    blocks = [activity[:, at : at + _CELLS_AT_ONCE] for at in range(0, activity.shape[1], _CELLS_AT_ONCE)]
    return side_by_side(
        len(blocks),
        lambda at: np.array([score(bins, sums) for sums in shifted_sums(bins, blocks[at], shifts)]),
    )


def side_by_side(count: int, columns: Callable[[int], Floats]) -> Floats:
    """Return the `columns` of each index as one array, computed on several cores."""
    return np.column_stack(
        [np.asarray(each, float) for each in work_on_each(count, columns, lambda _: _WORK_BYTES)]
    )


def information(bins: Bins, sums: Floats) -> Floats:
    """Return Skaggs's information in bits a spike: how far the spikes' places diverge from the animal's."""
    spikes, time = sums / sums.sum(axis=0), bins.occupancy[:, None] / len(bins.index)
    return np.asarray((spikes * np.log2(np.maximum(spikes, 1e-300) / np.maximum(time, 1e-300))).sum(axis=0))


def mean_vector(bins: Bins, sums: Floats) -> NDArray[np.complex128]:
    """Return the mean vector of each tuning curve. It is of rates, so a favoured heading does not pull it."""
    rates = sums / np.maximum(bins.occupancy, 1)[:, None]
    return np.asarray(np.exp(1j * bins.centres[:, 0]) @ rates / rates.sum(axis=0))


def vector_length(bins: Bins, sums: Floats) -> Floats:
    return np.abs(mean_vector(bins, sums))


def stability(bins: Bins, activity: NDArray[Any], smoothing: float) -> Floats:
    """Return the correlation of each cell's maps of the first and the second half, over the bins that both visit."""
    halves = slice(len(activity) // 2), slice(len(activity) // 2, None)
    maps = np.array(
        [bins.part(each).rates(bins.part(each).sums(activity[each]), smoothing) for each in halves]
    )
    maps = maps[:, np.isfinite(maps).all(axis=(0, 2))]
    if maps.shape[1] < 3:
        return np.full(activity.shape[1], np.nan)
    first, second = maps - maps.mean(axis=1, keepdims=True)
    spread = np.sqrt((first**2).sum(axis=0) * (second**2).sum(axis=0))
    return np.asarray((first * second).sum(axis=0) / np.where(spread > 0, spread, np.nan))


def fields(bins: Bins, rates: Floats) -> list[float]:
    """Return the lengths or areas of one map's fields, that with the highest peak first.

    A field is a patch of at least two bins, or four in a plane, that rise 30% of the way from the map's floor to
    its peak, and somewhere half of the way.
    """
    floor, peak = np.nanpercentile(rates, [10, 100])
    height = np.nan_to_num((rates - floor) / max(peak - floor, 1e-12)).reshape(bins.shape)
    labels, count = ndimage.label(height >= FIELD_SHARE, np.ones([3] * height.ndim))
    patches = sorted(
        ((height[labels == at].max(), np.sum(labels == at)) for at in range(1, count + 1)), reverse=True
    )
    size = np.prod([each[1] - each[0] for each in bins.edges])
    return [float(own * size) for top, own in patches if top >= 0.5 and own >= 2**height.ndim]
