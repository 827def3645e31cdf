"""Spatial tuning and locomotion with NumPy and SciPy. Shifts are batched, which pynapple would do one at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, ndimage, sparse, spatial, stats

Array = NDArray[Any]
RATE, random = 20, np.random.default_rng(0)


def each(work: Callable[[Any], Any], items: Iterable[Any]) -> Array:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return np.array(list(pool.map(work, items)))


def draw(*values: Any) -> None:
    plt.plot(*values)
    plt.savefig("figure.png")


def session(data: Path, slowest: float = 2.5) -> tuple[pd.DataFrame, Array]:
    """Return the samples in which the rat runs, and each unit's spike counts in them."""
    path, spikes = (pd.read_parquet(data / f"{name}.parquet") for name in ("position", "spikes"))
    velocity = ndimage.gaussian_filter1d(np.gradient(path[["x_cm", "y_cm"]], 1 / RATE, axis=0), 2, axis=0)
    places = spikes["unit"] * len(path) + np.rint(spikes["time_s"] * RATE).astype(int)
    counts = np.bincount(places, minlength=spikes["unit"].nunique() * len(path)).reshape(-1, len(path))
    runs = np.hypot(*velocity.T) >= slowest
    return path[runs], counts[:, runs]


def binned(path: pd.DataFrame, side: int) -> Array:
    place = path[["x_cm", "y_cm"]].to_numpy()
    scaled = (place - place.min(axis=0)) / np.ptp(place, axis=0) * side
    return np.asarray(scaled.astype(int).clip(max=side - 1) @ [side, 1])


def shifted_maps(counts: Array, bins: Array, size: int, shifts: int) -> Array:
    """Return one unit's spikes in each bin, as they are and then under each circular shift."""
    at, twice = np.repeat(np.arange(len(bins)), counts), np.tile(bins, 2)
    offsets = np.r_[0, np.random.default_rng(0).integers(1, len(bins), shifts)]
    return np.array([np.bincount(twice[offset:][at], minlength=size) for offset in offsets], float)


def smoothed(sums: Array, time: Array) -> Array:
    side = round(len(time) ** 0.5)
    total, weight = (
        ndimage.gaussian_filter(own.reshape(-1, side, side) * 1.0, (0, 1, 1), mode="constant")
        for own in (sums, time)
    )
    seen = (time > 0).reshape(side, side) & (weight >= 0.15 * np.median(weight.ravel()[time > 0]))
    return np.asarray(np.where(seen, total / np.maximum(weight, 1e-12), np.nan))


def grid_scores(rates: Array) -> Array:
    """Return the score of each 32 by 32 map, in the best annulus of its autocorrelogram."""
    maps = np.nan_to_num(rates - np.nanmean(rates, axis=(1, 2), keepdims=True))
    mask, plain, squared = (fft.rfft2(own, (64, 64)) for own in (np.isfinite(rates[:1]), maps, maps**2))
    pairs = (mask, mask), (plain, mask), (squared, mask), (plain, plain)
    n, total, squares, products = (fft.irfft2(one * other.conj()) for one, other in pairs)
    spread, back = np.sqrt((n * squares - total**2).clip(1e-9)), np.ix_(*[-np.arange(64)] * 2)
    pictures = (n * products - total * total[:, back[0], back[1]]) / spread / spread[:, back[0], back[1]]
    radii = np.arange(1, 28)
    circles = radii[:, None] * np.exp(1j * np.radians(np.arange(0, 180, 3)))
    rings = np.array(
        [
            ndimage.map_coordinates(own, [circles.real, circles.imag], order=1, mode="grid-wrap")
            for own in pictures
        ]
    )
    profile = rings.mean(axis=2)
    weights = radii * (np.cumsum((profile < 0.2) | (np.diff(profile, append=np.inf) > 0), axis=1) > 0)
    moments = [rings, *(rings * np.roll(rings, turn, axis=2) for turn in range(0, 60, 10))]
    mean, square, *turned = (
        np.cumsum(weights * own.mean(axis=2), axis=1) / np.cumsum(weights, axis=1).clip(1) for own in moments
    )
    r = (np.array(turned) - mean**2) / (square - mean**2).clip(1e-12)
    scores = r[1::2].min(axis=0) - r[::2].max(axis=0)
    return np.asarray(np.where(np.cumsum(weights > 0, axis=1) >= 4, scores, -2).max(axis=1))


def grid_test(counts: Array, bins: Array, is_screened: bool = False) -> tuple[float, bool]:
    """Return a unit's grid score, and whether it reaches 0.3 and beats shifts and shuffled fields."""
    time, places = np.bincount(bins, minlength=1024), np.argwhere(np.ones((32, 32)))
    sums = np.bincount(bins, counts, 1024)
    score = grid_scores(rates := smoothed(sums, time))[0]
    floor = np.nanpercentile(rates, 10)
    height = np.nan_to_num(rates[0] - floor)
    peaks = np.argwhere((ndimage.maximum_filter(height, 5) == height) & (height >= 0.2 * height.max()))
    could_be = score >= 0.3 and len(peaks) >= 3
    if is_screened and not could_be:
        return score, False
    moves = random.integers(0, 32, (200, len(peaks), 2))[:, spatial.KDTree(peaks).query(places)[1]]
    above = np.where(time, sums / time.clip(1) - floor, 0)
    shuffled = [(floor + np.bincount(own, above, 1024)) * time for own in (places + moves) % 32 @ [32, 1]]
    nulls = shifted_maps(counts, bins, 1024, 200)[1:], np.array(shuffled)
    p = max(np.mean(grid_scores(smoothed(own, time)) >= score) for own in nulls)
    return score, bool(could_be and p < 0.05)


def place_cells(data: Path) -> dict[str, float]:
    path, counts = session(data)
    bins, fine = binned(path, 20), binned(path, 32)
    time = np.bincount(bins, minlength=400)

    def test(own: Array) -> tuple[float, bool]:
        bits = stats.entropy(shifted_maps(own, bins, 400, 1000), time[None], 2, axis=1)
        return bits[0], np.mean(bits >= bits[0]) < 0.05 and not grid_test(own, fine, True)[1]

    bits, is_place = each(test, counts).T
    draw(bits, is_place, "o")
    return {"information": np.median(bits), "place_cells": is_place.sum()}


def grid_cells(data: Path) -> dict[str, float]:
    path, counts = session(data)
    bins = binned(path, 32)
    scores, is_grid = each(lambda own: grid_test(own, bins), counts).T
    draw(scores, is_grid, "o")
    return {"highest_grid_score": scores.max(), "grid_cells": is_grid.sum()}


def head_direction(data: Path) -> dict[str, float]:
    path, counts = session(data, 0)
    bins, circle = (path["heading_deg"].to_numpy() // 10).astype(int), np.exp(2j * np.pi * np.arange(36) / 36)
    rates = each(lambda own: shifted_maps(own, bins, 36, 1000), counts) / np.bincount(bins)
    lengths = abs(rates @ circle) / rates.sum(axis=2)
    is_tuned = (np.mean(lengths >= lengths[:, :1], axis=1) < 0.05) & (lengths[:, 0] >= 0.2)
    draw(rates[:, 0].T)
    return {"vector_length": np.median(lengths[:, 0]), "direction_cells": is_tuned.sum()}


def decode_position(data: Path) -> dict[str, float]:
    path, counts = session(data)
    _, firsts, lengths = np.unique(path.index // 10, return_index=True, return_counts=True)
    activity = (np.add.reduceat(counts, firsts, axis=1) * RATE / lengths).T[lengths >= 8].astype("f4")
    middles, place = (firsts + lengths // 2)[lengths >= 8], path[["x_cm", "y_cm"]].to_numpy()
    bins, times = binned(path, 20)[middles], path["time_s"].to_numpy()[middles]
    centres = place.min(axis=0) + (np.argwhere(np.ones((20, 20))) + 0.5) / 20 * np.ptp(place, axis=0)

    def error(shift: int) -> float:
        rolled, errors = np.roll(activity, shift, axis=0), []
        for block in np.array_split(np.arange(len(times)), 5):
            train = np.flatnonzero((times < times[block[0]] - 5) | (times > times[block[-1]] + 5))
            member = sparse.csr_array((np.ones(len(train), "f4"), (bins[train], train)), (400, len(times)))
            rates = smoothed((member @ rolled).T, member.sum(axis=1)).reshape(-1, 400).astype("f4")
            rates = rates[:, seen := np.isfinite(rates[0])]
            rates += 0.02 * rates.mean(axis=1, keepdims=True) + 1e-9
            test = block[:: -(-len(times) // 2000)]
            guesses = centres[seen][(rolled[test] @ np.log(rates) - rates.sum(axis=0)).argmax(axis=1)]
            errors.append(np.hypot(*(guesses - place[middles[test]]).T))
        return float(np.median(np.concatenate(errors)))

    medians = each(error, [0, *random.integers(1, len(times), 200)])
    draw(np.sort(medians))
    return {"median_error": medians[0]}


def locomotion(data: Path) -> dict[str, float]:
    def distance(mouse: str) -> float:
        frame = pd.read_csv(next(data.glob(f"{mouse}DLC*")), header=None, skiprows=3, index_col=0)
        paths = []
        for x, y, likelihood in frame.to_numpy().T.reshape(-1, 3, len(frame)):
            sure = np.flatnonzero(likelihood >= 0.6)
            place = np.array([x[sure], y[sure]])
            off = np.hypot(*(place - [ndimage.median_filter(own, 5, mode="nearest") for own in place]))
            near = off < 5 * np.percentile(np.hypot(*np.diff(place)), 90)
            paths.append([np.interp(range(len(x)), sure[near], own[near]) for own in place])
        return float(np.hypot(*ndimage.gaussian_filter1d(np.diff(np.mean(paths, axis=0)), 1)).sum())

    mice = pd.read_csv(data / "mice.csv")
    distances, is_mutant = each(distance, mice["mouse"]), mice["genotype"] == "mutant"
    print(stats.ttest_ind(distances[is_mutant], distances[~is_mutant], equal_var=False))
    draw(mice["genotype"], distances, "o")
    return {"difference": distances[~is_mutant].mean() - distances[is_mutant].mean()}
