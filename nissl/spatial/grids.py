"""The sixfold symmetry of a rate map's autocorrelogram."""

from functools import cache

import numpy as np
from scipy import fft, ndimage, sparse
from scipy.spatial import KDTree

from nissl.arrays import Floats
from nissl.spatial.maps import SMOOTHING_BINS, Bins

NO_SCORE = -2
"""Below any score. It stands for that of a map whose central peak leaves no annulus."""
_LEAST_OVERLAP, _ANGLES = 20, (30, 60, 90, 120, 150)


def autocorrelograms(bins: Bins, sums: Floats) -> Floats:
    """Return Pearson's correlation of each cell's smoothed map with itself at each offset, as cells by x by y."""
    maps = bins.rates(sums, SMOOTHING_BINS).T.reshape(-1, *bins.shape)
    seen = np.isfinite(maps[:1])
    maps = np.nan_to_num(maps - np.nanmean(maps, axis=(1, 2), keepdims=True))
    size = [2 * each for each in bins.shape]
    mask, plain, squared = (fft.rfft2(each, size) for each in (seen * 1.0, maps, maps**2))

    def overlap(one: Floats, other: Floats) -> Floats:
        return np.asarray(fft.fftshift(fft.irfft2(one * other.conj(), size), axes=(1, 2))[:, 1:, 1:])

    count, total = overlap(mask, mask).round(), overlap(plain, mask)
    spread = np.maximum(count * overlap(squared, mask) - total**2, 0)
    spread = np.sqrt(spread * spread[:, ::-1, ::-1])
    is_known = (count >= _LEAST_OVERLAP) & (spread > 1e-6 * spread.max(axis=(1, 2), keepdims=True))
    return np.asarray(
        (count * overlap(plain, plain) - total * total[:, ::-1, ::-1]) / np.where(is_known, spread, np.inf)
    )


@cache
def _polar(shape: tuple[int, int]) -> tuple[sparse.csr_array, Floats]:
    """Return the matrix that reads an autocorrelogram on half circles, in steps of 3°, and their radii."""
    radii = np.arange(1.0, int(0.9 * (min(shape) // 2)) + 1)
    turned = radii[:, None] * np.exp(1j * np.radians(np.arange(0, 180, 3)))
    x, y = turned.real.ravel() + shape[0] // 2, turned.imag.ravel() + shape[1] // 2
    corners = [(np.floor(x) + across, np.floor(y) + up) for across in (0, 1) for up in (0, 1)]
    weights = np.concatenate([(1 - abs(x - near)) * (1 - abs(y - far)) for near, far in corners])
    columns = np.concatenate([near * shape[1] + far for near, far in corners]).astype(int)
    return sparse.csr_array((weights, (np.tile(range(len(x)), 4), columns)), (len(x), np.prod(shape))), radii


def _rings(pictures: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each picture as radii by angles, the radii, and their weights, which are 0 inside the central peak."""
    reading, radii = _polar(pictures.shape[1:])
    rings = (reading @ pictures.reshape(len(pictures), -1).T).T.reshape(len(pictures), len(radii), -1)
    profile = rings.mean(axis=2)
    is_past = (profile < 0.2) | (np.diff(profile, append=np.inf) > 0)
    return rings, radii, radii * (np.cumsum(is_past, axis=1) > 0)


def grid_scores(bins: Bins, sums: Floats) -> Floats:
    """Return the least correlation at 60° and 120° less the greatest at 30°, 90° and 150°, in the best annulus."""
    rings, _, weights = _rings(autocorrelograms(bins, sums))
    total = np.maximum(np.cumsum(weights, axis=1), 1e-12)

    def mean(values: Floats) -> Floats:
        return np.asarray(np.cumsum(weights * values.mean(axis=2), axis=1) / total)

    middle = mean(rings) ** 2
    spread = np.maximum(mean(rings**2) - middle, 1e-12)
    r = np.array([(mean(rings * np.roll(rings, angle // 3, axis=2)) - middle) / spread for angle in _ANGLES])
    is_wide = np.cumsum(weights > 0, axis=1) >= 4
    return np.asarray(np.where(is_wide, r[1::2].min(axis=0) - r[::2].max(axis=0), NO_SCORE).max(axis=1))


def scores_of_shuffled_fields(bins: Bins, sums: Floats, count: int) -> Floats:
    """Return each cell's grid scores with its fields moved to random places, with a row for each shuffle.

    Shifts in time destroy fields, so any map with several of them tends to beat those. A field is here all that lies
    nearer to its peak than to another, and it wraps around the map's edges.
    """
    random, scores = np.random.default_rng(0), []
    places = np.argwhere(np.ones(bins.shape))
    for raw, smooth in zip(bins.rates(sums).T, bins.rates(sums, SMOOTHING_BINS).T, strict=True):
        floor = np.nanpercentile(smooth, 10)
        height = np.nan_to_num(smooth - floor).reshape(bins.shape)
        peaks = np.argwhere((ndimage.maximum_filter(height, 5) == height) & (height >= 0.2 * height.max()))
        nearest = KDTree(peaks).query(places)[1]
        above, maps = np.nan_to_num(raw - floor), np.full((count, *bins.shape), floor)
        for field in range(len(peaks)):
            moved = (places[nearest == field] + random.integers(0, bins.shape, (count, 1, 2))) % bins.shape
            maps[np.arange(count)[:, None], moved[..., 0], moved[..., 1]] += above[nearest == field]
        scores.append(grid_scores(bins, (maps.reshape(count, -1) * bins.occupancy).T))
    return np.column_stack(scores)


def spacing(bins: Bins, picture: Floats) -> float:
    """Return the median distance to the six peaks nearest the centre, or NaN if there are fewer."""
    peaks = np.argwhere((ndimage.maximum_filter(picture, 5) == picture) & (picture > 0.1))
    distances = np.sort(np.hypot(*(peaks - np.array(picture.shape) // 2).T))[1:7]
    return float(np.median(distances) * np.diff(bins.edges[0])[0]) if len(distances) == 6 else np.nan
