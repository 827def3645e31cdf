"""The sixfold symmetry of a rate map's autocorrelogram."""

from functools import cache

import numpy as np
from scipy import fft, ndimage, sparse
from scipy.spatial import KDTree

from nissl.arrays import Floats, Rows
from nissl.spatial.maps import SMOOTHING_BINS, Bins, side_by_side

NO_SCORE = -2
"""Below any score. It stands for that of a map whose central peak leaves no annulus."""
_LEAST_OVERLAP, _MAPS_AT_ONCE = 20, 8


def autocorrelograms(bins: Bins, sums: Floats) -> Floats:
    """Return Pearson's correlation of each cell's smoothed map with itself at each offset, as cells by x by y."""
    shape = [2 * each - 1 for each in bins.shape]
    return _correlations(bins, bins.rates(sums, SMOOTHING_BINS), np.arange(np.prod(shape))).reshape(
        -1, *shape
    )


def _correlations(bins: Bins, rates: Floats, places: Rows) -> Floats:
    """Return these places of each map's flattened autocorrelogram."""
    maps, (width, height) = rates.T.reshape(-1, *bins.shape), bins.shape
    seen = np.isfinite(maps[0])
    maps = np.where(seen, maps - maps[:, seen].mean(axis=1)[:, None, None], 0)
    x, y = np.subtract(np.divmod(places, 2 * height - 1), [[width - 1], [height - 1]])
    there, back = (way * x % (2 * width) * 2 * height + way * y % (2 * height) for way in (1, -1))

    def spectrum(values: Floats) -> Floats:
        return np.asarray(fft.fft(fft.rfft(values, 2 * height), 2 * width, axis=-2))

    def overlap(product: Floats) -> tuple[Floats, Floats]:
        whole = fft.irfft2(product, overwrite_x=True).reshape(-1, 4 * width * height)
        return whole.take(there, axis=1), whole.take(back, axis=1)

    mask, found = spectrum(seen * 1.0).conj(), []
    count = overlap(mask * mask.conj())[0].round()
    for own in np.array_split(maps, -(-len(maps) // _MAPS_AT_ONCE)):
        plain = spectrum(own)
        totals, squares = overlap(plain * mask), overlap(spectrum(own**2) * mask)
        one, other = (
            np.maximum(count * each - total**2, 0) for each, total in zip(squares, totals, strict=True)
        )
        spread = np.sqrt(one * other)
        is_known = (count >= _LEAST_OVERLAP) & (
            spread > 1e-6 * seen.sum() * (own**2).sum(axis=(1, 2))[:, None]
        )
        products = count * overlap(plain * plain.conj())[0]
        found.append((products - totals[0] * totals[1]) / np.where(is_known, spread, np.inf))
    return np.vstack(found)


@cache
def _polar(shape: tuple[int, int]) -> tuple[sparse.csr_array, Rows, Floats]:
    """Return the matrix that reads an autocorrelogram on half circles in steps of 3°, its places, and the radii."""
    radii = np.arange(1.0, int(0.9 * (min(shape) // 2)) + 1)
    turned = radii[:, None] * np.exp(1j * np.radians(np.arange(0, 180, 3)))
    x, y = turned.real.ravel() + shape[0] // 2, turned.imag.ravel() + shape[1] // 2
    corners = [(np.floor(x) + across, np.floor(y) + up) for across in (0, 1) for up in (0, 1)]
    weights = np.concatenate([(1 - abs(x - near)) * (1 - abs(y - far)) for near, far in corners])
    columns = np.concatenate([near * shape[1] + far for near, far in corners]).astype(int)
    places, columns = np.unique(columns, return_inverse=True)
    return sparse.csr_array((weights, (np.tile(range(len(x)), 4), columns))), places, radii


def _rings(bins: Bins, sums: Floats) -> tuple[Floats, Floats]:
    """Return each autocorrelogram as radii by angles, and the radii's weights, which are 0 inside the central peak."""
    reading, places, radii = _polar(tuple(2 * each - 1 for each in bins.shape))
    read = reading @ _correlations(bins, bins.rates(sums, SMOOTHING_BINS), places).T
    rings = read.T.reshape(sums.shape[1], len(radii), -1)
    profile = rings.mean(axis=2)
    is_past = (profile < 0.2) | (np.diff(profile, append=np.inf) > 0)
    return rings, radii * (np.cumsum(is_past, axis=1) > 0)


def grid_scores(bins: Bins, sums: Floats) -> Floats:
    """Return the least correlation at 60° and 120° less the greatest at 30°, 90° and 150°, in the best annulus."""
    rings, weights = _rings(bins, sums)
    total = np.maximum(np.cumsum(weights, axis=1), 1e-12)

    def mean(of_rings: Floats) -> Floats:
        return np.asarray(np.cumsum(weights * of_rings, axis=1) / total)

    def turned(angle: int) -> Floats:
        return mean(np.einsum("cra,cra->cr", rings, np.roll(rings, angle // 3, axis=2)) / rings.shape[2])

    middle = mean(rings.mean(axis=2)) ** 2
    spread = np.maximum(turned(0) - middle, 1e-12)
    # The picture is its own image through the centre, so a turn by 120° matches one by 60°, and 150° one by 30°.
    r30, r60, r90 = ((turned(angle) - middle) / spread for angle in (30, 60, 90))
    is_wide = np.cumsum(weights > 0, axis=1) >= 4
    return np.asarray(np.where(is_wide, r60 - np.maximum(r30, r90), NO_SCORE).max(axis=1))


def scores_of_shuffled_fields(bins: Bins, sums: Floats, count: int) -> Floats:
    """Return each cell's grid scores with its fields moved to random places, with a row for each shuffle.

    Shifts in time destroy fields, so any map with several of them tends to beat those. A field is here all that lies
    nearer to its peak than to another, and it wraps around the map's edges.
    """
    random, cells = np.random.default_rng(0), []
    places = np.argwhere(np.ones(bins.shape))
    for raw, smooth in zip(bins.rates(sums).T, bins.rates(sums, SMOOTHING_BINS).T, strict=True):
        floor = np.nanpercentile(smooth, 10)
        height = np.nan_to_num(smooth - floor).reshape(bins.shape)
        peaks = np.argwhere((ndimage.maximum_filter(height, 5) == height) & (height >= 0.2 * height.max()))
        moves = [random.integers(0, bins.shape, (count, 1, 2)) for _ in peaks]
        cells.append((floor, np.nan_to_num(raw - floor), KDTree(peaks).query(places)[1], moves))

    def scores(cell: int) -> Floats:
        floor, above, nearest, moves = cells[cell]
        maps = np.full((count, *bins.shape), floor)
        for field, move in enumerate(moves):
            moved = (places[nearest == field] + move) % bins.shape
            maps[np.arange(count)[:, None], moved[..., 0], moved[..., 1]] += above[nearest == field]
        return grid_scores(bins, (maps.reshape(count, -1) * bins.occupancy).T)

    return side_by_side(len(cells), scores)


def spacing(bins: Bins, picture: Floats) -> float:
    """Return the median distance to the six peaks nearest the centre, or NaN if there are fewer."""
    peaks = np.argwhere((ndimage.maximum_filter(picture, 5) == picture) & (picture > 0.1))
    distances = np.sort(np.hypot(*(peaks - np.array(picture.shape) // 2).T))[1:7]
    return float(np.median(distances) * np.diff(bins.edges[0])[0]) if len(distances) == 6 else np.nan
