"""Choices and swim bouts, with SciPy, scikit-learn and dtaidistance. The GLM-HMM's recursions are compiled by numba."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

Array = NDArray[Any]
random = np.random.default_rng(0)


def read(data: Path) -> pd.DataFrame:
    trials = pd.read_csv(data / "choices.csv")
    session = trials.groupby(["rat", "day"]).ngroup()
    return trials.assign(high=trials.resp == "A", animal=pd.factorize(trials.rat)[0], session=session)


def psychometric(data: Path) -> dict[str, float]:
    from scipy import optimize, stats

    def fit(trials: pd.DataFrame) -> Array:
        counts = trials.groupby("tilt").high.agg(["sum", "size"])
        x, (high, total) = counts.index.to_numpy() / 40, counts.to_numpy().T

        def cost(terms: Array) -> float:
            p = terms[2] + (1 - terms[2:].sum()) * (1 + special.erf((x - terms[0]) / terms[1])) / 2
            return float(-high @ np.log(p) - (total - high) @ np.log1p(-p))

        bounds = [(-1, 1), (0.005, 10), (1e-4, 0.49), (1e-4, 0.49)]
        fits = [optimize.minimize(cost, [0, width, 0.05, 0.05], bounds=bounds) for width in (0.1, 0.3, 1)]
        return np.asarray(min(fits, key=lambda each: each.fun).x * [40, 40, 1, 1])

    trials = read(data)[["tilt", "high", "animal", "prior"]]
    left, right = (
        np.array([fit(own) for _, own in each.groupby("animal")]) for _, each in trials.groupby("prior")
    )
    pooled = [
        [fit(each[each.animal != without]) for without in range(-1, len(left))]
        for each in (trials, *(own for _, own in trials.groupby("prior")))
    ]
    trials.groupby(["tilt", "prior"]).high.mean().unstack().plot(
        title=str(stats.ttest_rel(left, right).pvalue)
    )
    plt.savefig("curves.png")
    return {"bias_shift": np.mean(right - left, axis=0)[0], "threshold": pooled[0][0][1]}


def evidence(trials: pd.DataFrame) -> Array:
    from sklearn.linear_model import LogisticRegression

    counts = trials.groupby(["tilt", "high"]).size().reset_index(name="n")

    def loss(gain: float) -> float:
        x = np.tanh(gain * counts[["tilt"]].to_numpy() / 40) / np.tanh(gain)
        chances = LogisticRegression(C=9).fit(x, counts.high, counts.n).predict_log_proba(x)
        return float(-counts.n @ np.where(counts.high, chances[:, 1], chances[:, 0]))

    gain = min((0.1, 1.5, 3, 5, 10), key=loss)
    return np.asarray(np.tanh(gain * trials.tilt / 40) / np.tanh(gain))


def history_glm(data: Path) -> dict[str, float]:
    from sklearn.linear_model import LogisticRegression

    trials = read(data)
    choice, high, animal = 2 * trials.high - 1, trials.high.to_numpy(), trials.animal.to_numpy()
    past = [each.groupby(trials.session) for each in (choice, choice * (2 * trials.rewarded - 1))]
    totals = [each.cumsum().groupby(trials.session) for each in past]
    slow = [
        (each.shift(1, fill_value=0) - each.shift(4 + span, fill_value=0)) / span**0.5
        for each in totals
        for span in (8, 25, 80)
    ]
    lagged = [each.shift(lag, fill_value=0) for each in past for lag in (1, 2, 3)]
    design = np.column_stack([np.ones(len(trials)), evidence(trials), *slow, *lagged])
    bits = np.zeros((4, animal.max() + 1))
    for row, x in zip(bits, (design[:, :width] for width in (2, 8, 11, 14)), strict=True):
        model = LogisticRegression(C=9, fit_intercept=False, solver="newton-cholesky", warm_start=True)
        weights = model.fit(x, high).coef_[0].copy()
        for each, test in enumerate(animal == np.arange(len(row))[:, None]):
            drive = model.fit(x[~test], high[~test]).decision_function(x[test])
            row[each] = special.log_expit(np.where(high[test], drive, -drive)).mean() / np.log(2)
    plt.plot(bits - bits[0])
    plt.savefig("history.png")
    return {"history_gain": np.mean(bits[3] - bits[1]), "weight choice 1 back": weights[8]}


def recursions(emitted: Array, is_first: Array, moves: Array, initial: Array) -> tuple[Array, Array, Array]:
    """Return the states' probabilities, each trial's likelihood, and the expected transitions."""
    (count, states), used = emitted.shape, np.zeros_like(moves)
    forward, backward, scale = np.zeros_like(emitted), np.ones_like(emitted), np.zeros(count)
    for t in range(count):
        for j in range(states):
            for i in range(states):
                forward[t, j] += initial[j] / states if is_first[t] else forward[t - 1, i] * moves[i, j]
            scale[t] += forward[t, j] * emitted[t, j]
        for j in range(states):
            forward[t, j] *= emitted[t, j] / scale[t]
    for t in range(count - 1, 0, -1):
        for i in range(0 if is_first[t] else states):
            backward[t - 1, i] = 0
            for j in range(states):
                onward = moves[i, j] * emitted[t, j] * backward[t, j] / scale[t]
                backward[t - 1, i] += onward
                used[i, j] += forward[t - 1, i] * onward
    return forward * backward, scale, used


def latent_strategies(data: Path) -> dict[str, float]:
    import numba
    from scipy.stats import ttest_1samp

    trials = read(data)
    infer: Any = numba.njit(recursions)
    sign, animal = 2.0 * trials.high - 1, trials.animal.to_numpy()
    x = np.array([evidence(trials), np.ones(len(sign)), sign.groupby(trials.session).shift(fill_value=0)])
    x, step = x * sign.to_numpy(), trials.groupby("session").cumcount().to_numpy()

    def fit(kept: Array, around: Array, states: int) -> tuple[float, Array, Array, Array]:
        own, is_first, score = x[:, kept].copy(), step[kept] % 100 == 0, -np.inf
        weights, initial = around + random.normal(0, 0.7, (states, 3)), np.full(states, 1 / states)
        moves, pairs = 0.95 * np.eye(states) + 0.05 / states, (own[:, None] * own).reshape(9, -1)
        for _ in range(100):
            shares, scale, used = infer(p := 1 / (1 + np.exp(own.T @ -weights.T)), is_first, moves, initial)
            if -score + (score := np.log(scale).mean()) < 1e-5:
                break
            missed = shares * (1 - p)
            curvature = (pairs @ (missed * p)).T.reshape(-1, 3, 3) + np.eye(3) / 9
            change = np.linalg.solve(curvature, ((own @ missed).T - weights / 9)[..., None])[..., 0]
            weights = weights + change / np.maximum(1, np.abs(change).max(axis=1, keepdims=True) / 2)
            moves, initial = (used + 0.5) / (used + 0.5).sum(axis=1, keepdims=True), shares.mean(axis=0)
        return score, weights, moves, initial

    def inferred(kept: Array, states: int, starts: int) -> Any:
        _, weights, moves, initial = max(
            (fit(kept, plain, states) for _ in range(starts)), key=lambda each: each[0]
        )
        return infer(special.expit(x.T @ weights.T), step == 0, moves, initial)

    plain, bits, chosen = fit(animal >= 0, np.zeros(3), 1)[1], {}, 1
    for states in (1, 2, 3, 4):
        held_out = np.choose(
            animal % 3, [inferred(animal % 3 != each, states, min(states, 2))[1] for each in range(3)]
        )
        bits[states] = np.bincount(animal, np.log2(held_out)) / np.bincount(animal)
        if states > 1 and ttest_1samp(bits[states] - bits[chosen], 0, alternative="greater").pvalue < 0.025:
            chosen = states
    plt.plot(inferred(animal >= 0, chosen, 4)[0][:500])
    plt.savefig("states.png")
    return {"gain of 2 states": float(np.mean(bits[2] - bits[1]))}


def bouts_of(file: Path) -> list[Array]:
    from scipy import ndimage

    angles = pd.read_csv(file).filter(like="tail").to_numpy()
    angles = angles - np.median(angles, axis=0)
    energy = ndimage.uniform_filter1d((np.gradient(angles, axis=0) ** 2).sum(axis=1), 5)
    level = np.log(energy + np.percentile(energy, 20))
    ordered, below = np.sort(level), np.arange(1, len(level))
    otsu = ordered[np.argmax(np.cumsum(ordered - level.mean())[:-1] ** 2 / (below * (len(level) - below)))]
    edges = np.flatnonzero(np.diff(np.r_[0, ndimage.binary_closing(level > otsu, np.ones(5)), 0]))
    return [angles[start:stop] for start, stop in edges.reshape(-1, 2) if stop - start > 5]


def behaviour_motifs(data: Path) -> dict[str, float]:
    """Like Nissl, cluster a sample of very many bouts, and give each of the rest the motif of its nearest."""
    from dtaidistance.dtw_ndim import distance_matrix_fast
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.interpolate import make_interp_spline
    from sklearn import manifold, metrics, neighbors

    def clusters(points: Array) -> Array:
        tree, apart = linkage(points, "ward"), metrics.pairwise_distances(points)
        cuts = (fcluster(tree, count, "maxclust") for count in range(2, 9))
        return np.asarray(
            max(cuts, key=lambda cut: metrics.silhouette_score(apart, cut, metric="precomputed"))
        )

    bouts = [bout for file in sorted(data.glob("larva??.csv")) for bout in bouts_of(file)]
    axes, usual = (
        np.linalg.svd(np.vstack(bouts), full_matrices=False)[2][:4].T,
        np.median(list(map(len, bouts))),
    )
    curves = [make_interp_spline(np.linspace(0, 1, len(each)), each @ axes, 1) for each in bouts]
    some = random.permutation(len(bouts))[: len(bouts) if len(bouts) <= 4000 else 2000]
    series, n = [curves[at](np.linspace(0, 1, round(20 * len(bouts[at]) / usual))) for at in some], len(some)
    mirrored = distance_matrix_fast(
        [*series, *(-each for each in series)], block=((0, n), (n, 2 * n)), compact=True
    )
    distances = np.minimum(distance_matrix_fast(series), np.reshape(mirrored, (n, n)))
    points = manifold.Isomap(n_neighbors=15, n_components=3, metric="precomputed").fit_transform(distances)
    labels, flat = clusters(points), np.array([curve(np.linspace(0, 1, 20)).ravel() for curve in curves])
    parts = (random.permutation(n)[: int(0.8 * n)] for _ in range(20))
    stability = np.mean([metrics.adjusted_rand_score(labels[part], clusters(points[part])) for part in parts])
    clouds = random.random((20, min(n, 1000), 3)) * points.std(axis=0)
    chance = np.mean([metrics.silhouette_score(cloud, clusters(cloud)) for cloud in clouds])
    motif = (
        neighbors.KNeighborsClassifier(1)
        .fit(np.r_[flat[some], -flat[some]], np.r_[labels, labels])
        .predict(flat)
    )
    plt.scatter(points[:, 0], points[:, 1], c=labels)
    plt.title(f"Stability {stability:.2f}, silhouette by chance {chance:.2f}")
    plt.savefig("motifs.png")
    return {"motifs": labels.max(), "share motif 1": np.bincount(motif).max() / len(motif)}
