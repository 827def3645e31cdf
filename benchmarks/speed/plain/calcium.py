"""Calcium traces with NumPy, SciPy and scikit-learn, in single precision as they are stored."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray

Array = NDArray[Any]
RATE, SURROGATES = 30, 200


def on_all_cores(work: Callable[[Array], Array], rows: Array) -> Array:
    parts = np.array_split(rows, -(-len(rows) // 100))
    return np.concatenate(Parallel(-1, prefer="threads")(map(delayed(work), parts)))


def dff(raw: Array) -> Array:
    frames, half = np.arange(raw.shape[1]), 30 * RATE
    centres = np.unique(np.r_[frames[:: half // 2], frames[-1]])
    lows = np.array([np.percentile(raw[:, max(0, at - half) : at + half], 20, axis=1) for at in centres])
    return np.asarray(raw / np.array([np.interp(frames, centres, each) for each in lows.T], raw.dtype) - 1)


def read(data: Path) -> tuple[Array, Array]:
    """Return ΔF/F as cells by frames, and the speed."""
    table = pd.read_parquet(data / "traces.parquet")
    return on_all_cores(dff, table.filter(like="cell").to_numpy().T), table["speed"].to_numpy()


def unit(rows: Array) -> Array:
    centred = rows - rows.mean(axis=-1, keepdims=True)
    return np.asarray(centred / np.linalg.norm(centred, axis=-1, keepdims=True))


def flipped(spectra: Array, random: np.random.Generator) -> Array:
    return np.asarray(spectra * (2 * random.integers(2, size=spectra.shape, dtype=np.int8) - 1))


def calcium_events(data: Path) -> dict[str, float]:
    from scipy import ndimage, signal, stats

    def count(rows: Array) -> Array:
        heights = 3.5 * stats.median_abs_deviation(np.diff(rows), axis=1, scale="normal") / np.sqrt(2)
        smooth = ndimage.gaussian_filter1d(rows - np.median(rows, axis=1, keepdims=True), 1)
        return np.array(
            [
                [len(signal.find_peaks(each, height=least, prominence=least)[0]) for each in (row, -row)]
                for row, least in zip(smooth, heights, strict=True)
            ]
        )

    cells, speed = read(data)
    events = on_all_cores(count, cells)[:, 0]
    plt.hist(rates := events * 60 * RATE / len(speed))
    plt.savefig("rates.png")
    return {"events": events.sum(), "events_per_minute": float(np.median(rates))}


def decode_behaviour(data: Path) -> dict[str, float]:
    from scipy.signal import correlate
    from sklearn.decomposition import PCA
    from sklearn.linear_model import Ridge
    from sklearn.preprocessing import StandardScaler

    def blocks(length: int, count: int, gap: int) -> Iterator[tuple[Array, Array]]:
        for test in np.array_split(np.arange(length), count):
            yield np.r_[: max(0, test[0] - gap), test[-1] + 1 + gap : length], test

    def held_out(x: Array, y: Array, gap: int) -> Array:
        predicted, penalties = np.empty_like(y), np.logspace(-3, 2, 6)
        for train, test in blocks(len(x), 5, gap):
            scaler, pca = StandardScaler(copy=False), PCA(300, svd_solver="randomized", iterated_power=2)
            known, new, errors = scaler.fit_transform(x[train]), scaler.transform(x[test]), 0
            if x.shape[1] > 300:
                known, new = pca.fit_transform(known), pca.transform(new)
            for fit, check in blocks(len(train), 3, gap):
                models = (Ridge(each * len(fit)).fit(known[fit], y[train[fit]]) for each in penalties)
                guesses = np.array([each.predict(known[check]).reshape(len(check), -1) for each in models])
                errors += ((guesses - y[train[check]]) ** 2).sum(axis=1)
            best = Ridge(penalties[np.argmin(errors, axis=0)] * len(train)).fit(known, y[train])
            predicted[test] = best.predict(new).reshape(len(test), -1)
        return np.asarray(1 - ((y - predicted) ** 2).mean(axis=0) / y.var(axis=0))

    cells, speed = read(data)
    alike, quarter = correlate(unit(speed), unit(speed))[len(speed) - 1 :], len(speed) // 4
    gap = 2 * int(np.argmax(alike < 1 / np.e))
    r2 = held_out(cells.T, speed[:, None], gap)[0]
    moved = [np.roll(speed, step * (quarter // 100))[quarter:-quarter] for step in range(-100, 101)]
    plt.hist(null := held_out(cells.T[quarter:-quarter], np.transpose(moved), gap // 2))
    plt.axvline(null[100])
    plt.savefig("null.png")
    return {"r2": r2}


def functional_states(data: Path) -> dict[str, float]:
    from scipy import fft, special, stats
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import pdist, squareform
    from sklearn.metrics import silhouette_score
    from sklearn.utils.extmath import randomized_svd

    def best_cut(distances: Array) -> tuple[float, Array]:
        tree, square = linkage(distances, "ward"), squareform(distances)
        cuts = [fcluster(tree, count, "maxclust") for count in range(2, 9)]
        scores = [silhouette_score(square, each, metric="precomputed") for each in cuts]
        return max(scores), cuts[np.argmax(scores)]

    def modules(rows: Array) -> tuple[Array, Array]:
        r = (scaled := unit(rows)) @ scaled.T
        return r, best_cut(np.sqrt(2 - 2 * squareform(r, checks=False)))[1]

    cells, random = read(data)[0], np.random.default_rng(0)
    halves, some = np.array_split(cells, 2, axis=1), random.permutation(len(cells))[:200]
    (r, labels), (_, first), _ = map(modules, (cells, *halves))
    for rows, weigh in ((cells, np.abs), (halves[1], lambda r: r[first[some, None] == first[some]])):
        spectra = fft.dct(unit(rows[some]), norm="ortho")
        plt.hist([weigh((own := flipped(spectra, random)) @ own.T).mean() for _ in range(SURROGATES)])
    ranks = on_all_cores(lambda rows: stats.rankdata(rows, axis=1).astype(np.float32), cells)
    spectra = fft.dct(unit(ranks), norm="ortho", workers=-1)
    z = squareform(spectra @ spectra.T / np.sqrt((squares := spectra**2) @ squares.T), checks=False)
    p = stats.false_discovery_control(2 * special.ndtr(-np.abs(z)))
    normal = on_all_cores(lambda rows: unit(special.ndtri(rows / (rows.shape[1] + 1))), ranks)
    _, lengths, courses = randomized_svd(normal, 5, random_state=0)
    spectra = fft.dct(courses * lengths[:, None], norm="ortho")
    flips = [1, *random.choice([-1, 1], (SURROGATES, cells.shape[1]))]
    spaced = np.linspace(0, cells.shape[1] - 1, 300).astype(int)
    plt.hist([best_cut(pdist(fft.idct(spectra * each, norm="ortho").T[spaced]))[0] for each in flips])
    plt.matshow(r[np.ix_(order := np.argsort(labels), order)])
    plt.savefig("modules.png")
    return {"mean_r": squareform(r, checks=False).mean(), "share_of_pairs_correlated": np.mean(p < 0.05)}


def share_following(data: Path, seconds: int) -> float:
    """Choose each cell's filter on the outer quarters, and test it against every shift of the middle half."""
    from scipy import signal, stats

    cells, speed = read(data)
    length, quarter, longest = len(speed), len(speed) // 4, min(seconds * RATE, len(speed) // 20)
    scales = np.geomspace(1, longest, 10)
    reach, decays = np.unique(scales.round().astype(int)), np.r_[0, np.exp(-1 / scales)]
    smooth = [signal.lfilter([1 - each], [1, -each], speed - speed[0]) for each in decays]
    delayed_by = np.clip(np.arange(length) - np.r_[0, reach, -reach][:, None], 0, length - 1)
    bank = unit(np.vstack([each[delayed_by] for each in smooth])).astype(np.float32)
    spreads = pd.DataFrame(bank.T).rolling(length - 2 * quarter).std().dropna().to_numpy().T

    def test(rows: Array) -> Array:
        outer = sum(unit(rows[:, each]) @ unit(bank[:, each]).T for each in np.s_[:quarter, -quarter:])
        best = np.abs(outer).argmax(axis=1)
        part = unit(rows[:, quarter:-quarter]) * np.sign(np.take_along_axis(outer, best[:, None], 1))
        r = signal.fftconvolve(bank[best], part[:, ::-1], "valid", axes=1) / spreads[best]
        return np.asarray(np.minimum(1, (r >= r[:, [quarter]]).sum(axis=1) / (quarter + 1)))

    passed = stats.false_discovery_control(on_all_cores(test, cells)) < 0.05
    plt.hist(np.abs(unit(cells) @ bank.T).argmax(axis=1)[passed])
    plt.savefig("filters.png")
    return float(passed.mean())


def encoding_timescales(data: Path) -> dict[str, float]:
    return {"share_encoding": share_following(data, 20)}


def tuning_maps(data: Path) -> dict[str, float]:
    return {"share_tuned": share_following(data, 5)}


def trace_components(data: Path) -> dict[str, float]:
    from scipy import fft, linalg

    cells = read(data)[0]
    cells -= cells.mean(axis=1, keepdims=True)
    variances, axes = linalg.eigh(cells @ cells.T, driver="evd")
    alone = flipped(fft.dct(cells, norm="ortho", workers=-1), np.random.default_rng(0))
    _, (scree, courses) = plt.subplots(2)
    scree.plot(np.c_[variances, linalg.eigvalsh(alone @ alone.T)][:-21:-1])
    courses.plot(cells.T @ axes[:, -3:])
    plt.savefig("components.png")
    shares = variances / variances.sum()
    return {"variance_explained": shares[-3:].sum(), "participation_ratio": 1 / np.sum(shares**2)}


def draw_traces(data: Path) -> dict[str, float]:
    table = pd.read_parquet(data / "traces.parquet", columns=["cell_0", "cell_5", "speed"])
    table.iloc[:, :2] = dff(table.iloc[:, :2].to_numpy().T).T
    table.plot(subplots=True)
    plt.savefig("traces.png")
    return {"r of cell_0 with speed": table["cell_0"].corr(table["speed"])}
