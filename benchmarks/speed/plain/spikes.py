"""Sorted units, with h5py and NumPy. These read and bin sooner than pynapple, which must first compile and import."""

import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import h5py
import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
AFTER, AROUND, WIDTH, PERMUTATIONS = np.array([0, 0.5]), np.linspace(-1.5, 1, 26), 0.1, 1000
random = np.random.default_rng(0)


def trains_of(nwb: Any) -> list[Array]:
    return np.split(nwb["units/spike_times"][:], nwb["units/spike_times_index"][:-1])


def binned(data: Path, edges: Array) -> tuple[Array, Array, dict[str, Array]]:
    """Return rates as trials by bins by units, the choices, and the trials' columns."""
    with h5py.File(next(data.glob("*.nwb"))) as nwb:
        trains, trials = trains_of(nwb), {name: each[:] for name, each in nwb["intervals/trials"].items()}
    clock = trials["go_cue_time"][:, None] + edges
    counts = np.stack([np.diff(np.searchsorted(times, clock)) for times in trains], axis=2)
    return counts / np.diff(edges)[:, None], (trials["choice"] == b"right").astype(float), trials


def shuffles(labels: Array, count: int = PERMUTATIONS) -> Array:
    """Return the labels, and then shuffles of them among neighbouring trials."""
    stretch = np.arange(len(labels)) * (len(labels) // 12) // len(labels)
    return np.vstack([labels, labels[np.argsort(stretch + random.random((count, len(labels))), axis=1)]])


def drawn(*curves: Array) -> None:
    for axes, curve in zip(plt.subplots(1, len(curves), squeeze=False)[1][0], curves, strict=True):
        axes.plot(curve)
    plt.savefig("figure.png")


def raster_psth(data: Path) -> dict[str, float]:
    rates, right, _ = binned(data, np.linspace(-1, 2, 31))
    _, (above, below) = plt.subplots(2, 3)
    for column, unit in enumerate(np.argsort(-rates.mean(axis=(0, 1)))[:2]):
        above[column].imshow(rates[np.argsort(right), :, unit], aspect="auto")
        below[column].plot(np.transpose([rates[right == side, :, unit].mean(axis=0) for side in (0, 1)]))
    above[2].imshow(
        rates[1::2].mean(axis=0).T[np.argsort(rates[::2].mean(axis=0).argmax(axis=0))], aspect="auto"
    )
    below[2].plot(np.transpose([rates[right == side].mean(axis=(0, 2)) for side in (0, 1)]))
    plt.savefig("psth.png")
    return {"mean_rate left": rates[right == 0].mean(), "mean_rate right": rates[right == 1].mean()}


def selectivity(data: Path) -> dict[str, float]:
    from scipy.stats import false_discovery_control

    rates, right, _ = binned(data, AFTER)
    centred = np.sqrt(rates[:, 0]) - np.sqrt(rates[:, 0]).mean(axis=0)
    # With two groups, the size of one group's sum orders the shuffles as η² does.
    scores = np.abs(shuffles(right, max(PERMUTATIONS, 100 * centred.shape[1])) @ centred).T
    p = np.array([1 - np.searchsorted(np.sort(own), own[: PERMUTATIONS + 1]) / len(own) for own in scores])
    shares = (false_discovery_control(p, axis=0) < 0.05).mean(axis=0)
    drawn(np.sort(p[:, 0]), np.sort(shares))
    return {"selective_share": shares[0], "share_before_correction": np.mean(p[:, 0] < 0.05)}


def population_trajectories(data: Path) -> dict[str, float]:
    from scipy.ndimage import gaussian_filter1d

    rates, right, _ = binned(data, AROUND)
    rates = gaussian_filter1d(rates, 0.05 / WIDTH, axis=1)
    rates = (rates - rates.mean(axis=(0, 1))) / (rates.std(axis=(0, 1)) + 1)

    def means(kept: Array) -> Array:
        paths = np.vstack([rates[kept & (right == side)].mean(axis=0) for side in (0, 1)])
        return np.asarray(paths - paths.mean(axis=0))

    held_out = []
    for half in random.random((10, len(right))) < 0.5:
        known, unknown = means(half), means(~half)
        axes = np.linalg.svd(known, full_matrices=False)[2][:3]
        held_out.append(1 - ((unknown - known @ axes.T @ axes) ** 2).sum() / (unknown**2).sum())
    every, b, a, distances = shuffles(right), right.sum(), (1 - right).sum(), []
    for moment in rates.swapaxes(0, 1):
        second, squares = every @ moment, (moment**2).sum(axis=1)
        first = moment.sum(axis=0) - second
        within = ((first**2).sum(axis=1) - (1 - every) @ squares) / (a * (a - 1))
        within += ((second**2).sum(axis=1) - every @ squares) / (b * (b - 1))
        distances.append((within - 2 * (first * second).sum(axis=1) / (a * b)) / rates.shape[2])
    scores, sizes, _ = np.linalg.svd(means(right >= 0), full_matrices=False)
    drawn(scores[:, :3], np.array(distances)[:, 0], np.array(held_out))
    return {
        "squared_distance": np.mean(distances, axis=0)[0],
        "fitted_variance": sum(sizes[:3] ** 2) / sum(sizes**2),
    }


def accuracies(features: Array, every: Array, repeats: int) -> Array:
    """Return a balanced ridge classifier's held-out accuracy for each labelling, with one solution a fold."""
    hits, weights = np.zeros(len(every)), np.where(every, 1 / every[0].sum(), 1 / (1 - every[0]).sum())
    folds = (random.permutation(len(features)) % 5 for _ in range(repeats))
    for test in (fold == each for fold in folds for each in range(5)):
        rows = (features - features[~test].mean(axis=0)) / (features[~test].std(axis=0) + 1e-12)
        products, known = rows @ rows[~test].T, every[:, ~test]
        hat = np.linalg.solve(products[~test] + rows.shape[1] * np.eye(known.shape[1]), products.T)
        scores = []
        # The rows are centred, so the two classes' sums are opposite.
        fitted = known @ hat
        for members, sums in ((1 - known, -fitted), (known, fitted)):
            size = members.sum(axis=1, keepdims=True)
            own = (members * (sums[:, ~test] - hat[:, ~test].diagonal())).sum(axis=1, keepdims=True)
            scores.append(sums[:, test] / size - own / (size * (size - 1)) / 2)
        hits += (((scores[1] > scores[0]) == every[:, test]) * weights[:, test]).sum(axis=1)
    return hits / repeats / 2


def decode_trials(data: Path) -> dict[str, float]:
    rates, right, _ = binned(data, AFTER)
    scores = accuracies(np.sqrt(rates[:, 0]), shuffles(right), 10)
    drawn(np.sort(scores))
    return {"balanced_accuracy": scores[0]}


def decode_over_time(data: Path) -> dict[str, float]:
    rates, right, _ = binned(data, AROUND)
    every, windows = shuffles(right), np.sqrt((rates[:, 1:] + rates[:, :-1]) / 2)
    scores = np.array([accuracies(window, every, 2) for window in windows.swapaxes(0, 1)])
    drawn(scores[:, 0], np.sort(scores.max(axis=0)))
    return {"mean_balanced_accuracy": scores[:, 0].mean()}


def tents(x: Array, low: float, high: float, knots: int) -> Array:
    return np.asarray(
        np.maximum(0, 1 - np.abs((x[..., None] - low) / (high - low) * (knots - 1) - np.arange(knots)))
    )


def poisson(x: Array, y: Array) -> Callable[[Array], Array]:
    """Fit all units together, as NeMoS would. scikit-learn takes one at a time, which is far slower."""
    from scipy.optimize import minimize

    spread, axes = np.linalg.eigh(x.T @ x)
    mean, turned = (y.sum(axis=0) + 0.5) / len(y), (x @ axes).astype("f4")
    scale, observed = 1 / np.sqrt(spread[:, None] * mean + 1), turned.T @ y

    def loss(point: Array) -> tuple[float, Array]:
        weights = point.reshape(scale.shape) * scale
        rate = np.exp(np.minimum(turned @ weights.astype("f4"), 30))
        value = rate.sum(axis=0, dtype=float) @ mean + (weights * (weights / 2 - observed)).sum()
        return value, ((turned.T @ rate * mean - observed + weights) * scale).ravel()

    found = minimize(
        loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options={"gtol": 0.05, "ftol": 0}
    )
    return lambda rows: mean * np.exp(rows @ (axes @ (found.x.reshape(scale.shape) * scale)))


def encoding_glm(data: Path) -> dict[str, float]:
    rates, right, trials = binned(data, AROUND)
    (n, bins, units), times, cues = rates.shape, AROUND[1:] - WIDTH / 2, trials["go_cue_time"]
    # Nissl's own folds, since a small share depends on them.
    order = np.random.default_rng([0, 44]).permutation(n)
    y, fold = (rates * WIDTH).round().reshape(-1, units), np.repeat(np.argsort(order) * 5 // n, bins)
    coded = [
        right - right.mean(),
        (trials["contrast"] - trials["contrast"].mean()) / trials["contrast"].std(),
    ]
    terms = [np.kron(each[:, None], tents(times, times[0], times[-1], 5)) for each in coded]
    terms += [
        np.tile(np.eye(bins), (n, 1)),
        tents((times + (cues - trials["stim_on_time"])[:, None]).ravel(), -0.3, 1, 8),
    ]
    drift = tents(np.repeat(cues, bins), cues[0], cues[-1], 6)
    reduced = [np.hstack([drift, *terms[:at], *terms[at + 1 :]]) for at in range(len(terms))]
    saturated = (y * np.log(np.maximum(y, 1)) - y).sum(axis=0)

    def deviance(x: Array) -> Array:
        means = (
            (poisson(x[fold != each], y[fold != each])(x[fold == each]), y[fold == each]) for each in range(5)
        )
        return np.asarray(
            saturated + sum((mean - actual * np.log(mean)).sum(axis=0) for mean, actual in means)
        )

    base, full, *lacking = map(deviance, [drift, np.hstack([drift, *terms]), *reduced])
    p, flips = [], np.vstack([np.ones(20), random.choice([-1, 1], (PERMUTATIONS, 20))])
    # Nissl's test also weights the regressors for each unit, and corrects each flip's variance.
    for x, others in zip(terms, reduced, strict=True):
        own, residual = x - others @ np.linalg.lstsq(others, x)[0], y - poisson(others, y)(others)
        pieces = np.array([own[rows].T @ residual[rows] for rows in np.array_split(np.arange(len(y)), 20)])
        squares = (np.tensordot(flips, pieces, 1) ** 2).sum(axis=1)
        p.append((squares >= squares[0]).mean(axis=0))
    unique = (np.minimum(lacking, np.maximum(base, full)) - full) / base
    drawn(np.sort(unique).T, np.sort(p).T)
    return {"deviance_explained": np.mean(1 - full / base), "unique_deviance contrast": unique[1].mean()}


def parafac(tensor: Array, rank: int) -> tuple[float, list[Array]]:
    """Fit by hierarchical least squares in single precision, with one pass a round fewer than TensorLy makes."""
    flat, total, left = tensor.reshape(-1, tensor.shape[2]), (tensor**2).sum(dtype=float), np.inf
    factors = [
        random.random((size, rank), "f4") * 2 * (tensor.mean() / rank) ** (1 / 3) for size in tensor.shape
    ]
    for _ in range(200):
        over_units = (flat @ factors[2]).reshape(*tensor.shape[:2], rank)
        for mode, own in enumerate(factors):
            if mode < 2:
                product = np.einsum(("ntr,tr->nr", "ntr,nr->tr")[mode], over_units, factors[1 - mode])
            else:
                product = flat.T @ (factors[0][:, None] * factors[1]).reshape(-1, rank)
            gram = np.prod([each.T @ each for each in factors if each is not own], axis=0)
            for _, at in itertools.product(range(3), range(rank)):
                own[:, at] = np.maximum(own[:, at] + (product[:, at] - own @ gram[at]) / gram[at, at], 1e-9)
        before, left = left, 1 + (own * (own @ gram - 2 * product)).sum(dtype=float) / total
        if before - left < 2e-6:
            break
    return left, factors


def tensor_components(data: Path) -> dict[str, float]:
    from scipy.optimize import nnls

    rates = binned(data, AROUND)[0]
    tensor = (rates / (np.sqrt((rates**2).mean(axis=(0, 1))) + 1)).astype("f4")
    half = np.random.default_rng([0, 43]).permutation(len(tensor)) % 2 == 0  # Nissl's own halves
    known, unknown, errors = tensor[half], tensor[~half], list[Array]()
    while len(errors) < 8 and (not errors or len(errors) - np.sum(errors, axis=1).argmin() <= 2):
        trials, time, units = parafac(known, rank := len(errors) + 1)[1]
        size = np.linalg.norm(time, axis=0) * np.linalg.norm(units, axis=0)
        patterns, error = time[:, None] * units / size, np.zeros(len(unknown))
        for hidden in np.arange(len(units)) % 4 == np.arange(4)[:, None]:
            basis, triangle = np.linalg.qr(patterns[:, ~hidden].reshape(-1, rank))
            pulled, usual = np.vstack([triangle, 0.3 * np.eye(rank)]), 0.3 * size * trials.mean(axis=0)
            seen = unknown[..., ~hidden].reshape(len(unknown), -1) @ basis
            weights = np.array([nnls(pulled, np.r_[each, usual])[0] for each in seen])
            error += ((unknown[..., hidden] - np.tensordot(weights, patterns[:, hidden], (1, 2))) ** 2).sum(
                axis=(1, 2)
            )
        errors.append(error)
    worse = np.array(errors) - errors[np.sum(errors, axis=1).argmin()]
    rank = 1 + int(np.argmax(worse.mean(axis=1) <= worse.std(axis=1) / np.sqrt(len(unknown))))
    factors = min((parafac(tensor, rank) for _ in range(3)), key=lambda each: each[0])[1]
    drawn(*factors, np.corrcoef(factors[2].T, parafac(unknown, rank)[1][2].T))
    return {
        "held_out_variance": 1 - errors[rank - 1].sum() / ((unknown - known.mean(axis=(0, 1))) ** 2).sum()
    }


def of_each_mouse(data: Path, measure: Callable[[list[Array], Array, float, float], Array]) -> list[Array]:
    """Measure each mouse's trains, given the cell types and the times of the first and the last spike."""

    def one(file: Path) -> Array:
        with h5py.File(file) as nwb:
            kinds, trains = nwb["units/cell_type"][:], trains_of(nwb)
        return measure(trains, kinds, min(each[0] for each in trains), max(each[-1] for each in trains))

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(one, sorted(data.glob("*.nwb"))))


def firing_rate(data: Path) -> dict[str, float]:
    from scipy.stats import ttest_rel

    def measure(trains: list[Array], kinds: Array, first: float, last: float) -> Array:
        rates = np.array(list(map(len, trains))) / (last - first)
        return np.array([rates[kinds == each].mean() for each in (b"interneuron", b"pyramidal")])

    first, second = rates = np.transpose(of_each_mouse(data, measure))
    drawn(rates, np.array(ttest_rel(first, second).confidence_interval()))
    return {"difference": np.mean(first - second)}


def unit_quality(data: Path) -> dict[str, float]:
    def measure(trains: list[Array], _kinds: Array, first: float, last: float) -> Array:
        seconds, rows = last - first, []
        for times in trains:
            ratio = np.count_nonzero(np.diff(times) < 0.0015) * seconds / (2 * 0.0015 * len(times) ** 2)
            held = (
                np.diff(np.searchsorted(times, np.linspace(first, last, max(10, int(seconds / 60)) + 1))) > 0
            )
            early, _, late = np.diff(np.searchsorted(times, np.linspace(first, last, 4)))
            rows.append((len(times) / seconds, ratio, held.mean(), (late - early) / (late + early)))
        return np.array(rows)

    rate, ratio, presence, drift = units = np.vstack(of_each_mouse(data, measure)).T
    drawn(*np.sort(units))
    passes = (rate >= 0.1) & (ratio <= 0.25) & (presence >= 0.9) & (np.abs(drift) <= 0.5)
    return {"passing_share": passes.mean(), "median_rate": np.median(rate)}
