"""Types of bout: dynamic time warping, an Isomap embedding, and Ward's clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.sparse.csgraph import shortest_path

from nissl import output
from nissl.arrays import Floats
from nissl.behaviour.bouts import Movement, find_bouts, posture
from nissl.data.dataset import Dataset
from nissl.designs.files import table_about
from nissl.errors import InputError
from nissl.phrases import counted
from nissl.stats.resampling.nulls import generator
from nissl.stats.valleys import neighbour_graph, separate
from nissl.stats.ward import Partition, ward
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

FEWEST_BOUTS, MOST_BOUTS = 30, 4000
_COMPONENTS, _DIMENSIONS, _MOST_MOTIFS = 4, 3, 8
_TYPICAL_SAMPLES, _MOST_SAMPLES, _WINDOW_FRAMES, _REPEATS = 20, 100, 20, 20


@dataclass(frozen=True)
class Motifs:
    """Types of bout. `bouts` has recording, start, duration (s, or frames unless `timed`) and motif (1: commonest).

    `shapes` are the bouts' leading components of posture, and `windowed` says that there were no pauses to cut at.
    `distinct` counts the groups that valleys of density set apart, and `p` is for there being more than one.
    """

    bouts: pd.DataFrame
    shapes: list[Floats]
    embedding: Floats
    partition: Partition
    timed: bool
    windowed: bool
    mirrored: bool
    distinct: int
    p: float


def find_motifs(
    movements: Sequence[Movement], count: int = 0, window: float = 0, mirror: bool = True
) -> Motifs:
    """Cluster the bouts of all recordings together, so that a motif means the same in each."""
    series = [posture(each) for each in movements]
    timed = all(times is not None for times, _, _ in series)
    clocks = [np.arange(len(v), dtype=float) if t is None or not timed else t for t, v, _ in series]
    rates = [1 / float(np.median(np.diff(clock))) for clock in clocks]
    is_speed = movements[0].kind == "speed" or (movements[0].kind == "pose" and len(movements[0].columns) < 6)
    cuts = [
        find_bouts(v, is_speed, rate if timed else None)
        for (_, v, _), rate in zip(series, rates, strict=True)
    ]
    windowed = bool(window) or any(each is None for each in cuts)

    rows, pieces, untracked = [], [], 0
    for movement, (_, values, lost), clock, rate, cut in zip(
        movements, series, clocks, rates, cuts, strict=True
    ):
        if windowed or cut is None:
            length = max(4, round((window or (1 if timed else _WINDOW_FRAMES)) * rate))
            cut = np.arange(0, len(values) - length + 1, length)[:, None] + np.array([0, length])
        for start, stop in cut:
            if lost[start:stop].mean() > 0.2:
                untracked += 1
                continue
            rows.append((movement.name, clock[start], (stop - start) / rate))
            pieces.append(values[start:stop])
    output.exclude(untracked, "bout", "over a fifth of it was not tracked")
    if not max(FEWEST_BOUTS, 2 * count) <= len(rows) <= MOST_BOUTS:
        raise InputError(
            f"There are {counted(len(rows), 'window' if windowed else 'bout')}, and this takes "
            f"{max(FEWEST_BOUTS, 2 * count)} to {MOST_BOUTS:,}. Choose other recordings, or another length of window."
        )
    bouts = pd.DataFrame(rows, columns=["recording", "start", "duration"])
    stacked = np.vstack(pieces)
    if not np.ptp(stacked, axis=0).any():
        raise InputError(f"Nothing moves in {movements[0].name}: its values are constant.")
    axes = np.linalg.eigh(stacked.T @ stacked)[1][:, ::-1][:, :_COMPONENTS]
    shapes = [piece @ (axes * np.where(axes.sum(axis=0) < 0, -1, 1)) for piece in pieces]

    mirrored = mirror and movements[0].kind == "angles"
    embedding = _isomap(_warped_distances(shapes, bouts["duration"].to_numpy(), mirrored))
    partition = ward(embedding, [count] if count else range(2, _MOST_MOTIFS + 1))
    apart = separate(embedding, partition.labels)
    if apart.clusters > 1 and not count:
        partition = partition._replace(labels=apart.labels)
    bouts = bouts.assign(motif=partition.labels + 1)
    return Motifs(bouts, shapes, embedding, partition, timed, windowed, mirrored, apart.clusters, apart.p)


def measured_shares(data: Dataset, names: Sequence[str], bouts: pd.DataFrame) -> Measured:
    """Return each motif's share of the bouts of each recording, with what the data says of the recording."""
    about = table_about(data, names)
    recording = "recording name" if about.has("recording") else "recording"
    counts = pd.crosstab(bouts["recording"], bouts["motif"]).reindex(names).reset_index(drop=True)
    shares = counts.div(counts.sum(axis=1), axis=0).add_prefix("share motif ")
    frame = about.table.frame.assign(**{recording: names}).join(shares)
    return Measured(
        Table("the recordings", frame, about.table.meanings),
        [Variable(name=name, kind="amount", label=name.replace("share", "share of")) for name in shares],
        ids={recording: "recording"},
        row="recording",
        steps=[
            *(f"{each}." for each in about.notes),
            "Motifs were found in all recordings, without their labels.",
        ],
    )


def stability(motifs: Motifs) -> float:
    """Return the mean adjusted Rand index with the clusters of random four fifths of the embedded bouts."""
    from sklearn.metrics import adjusted_rand_score

    random, found = generator(66), motifs.partition
    parts = (random.permutation(len(found.labels))[: int(0.8 * len(found.labels))] for _ in range(_REPEATS))
    again = ((found.labels[part], ward(motifs.embedding[part], found.tried).labels) for part in parts)
    return float(np.mean([adjusted_rand_score(*pair) for pair in again]))


def continuum_silhouettes(motifs: Motifs) -> Floats:
    """Return what the same clustering finds in one even cloud with the embedding's spread along each axis."""
    random, (count, width) = generator(67), motifs.embedding.shape
    clouds = random.random((_REPEATS, min(count, 1000), width)) * motifs.embedding.std(axis=0)
    return np.array([ward(cloud, motifs.partition.tried).silhouette for cloud in clouds])


def _warped_distances(shapes: list[Floats], durations: Floats, mirrored: bool) -> Floats:
    from dtaidistance import dtw_ndim

    # One time step for all recordings, coarse enough that a typical bout is short: the cost is quadratic in it.
    lengths = np.clip(np.round(_TYPICAL_SAMPLES * durations / np.median(durations)), 4, _MOST_SAMPLES)
    series = [
        np.column_stack(
            [np.interp(np.linspace(0, len(each) - 1, int(n)), range(len(each)), c) for c in each.T]
        )
        for each, n in zip(shapes, lengths, strict=True)
    ]
    distances = np.asarray(dtw_ndim.distance_matrix_fast(series, parallel=False))
    if mirrored:
        count = len(series)
        both, block = [*series, *(-each for each in series)], ((0, count), (count, 2 * count))
        across = dtw_ndim.distance_matrix_fast(both, block=block, compact=True, parallel=False)
        distances = np.minimum(distances, np.reshape(across, (count, count)))
    return distances


def turned(shape: Floats) -> float:
    """Return the sign that makes a bout's largest bend positive."""
    return -1.0 if shape[np.abs(shape[:, 0]).argmax(), 0] < 0 else 1.0


def _isomap(distances: Floats) -> Floats:
    """Return the Isomap embedding."""
    squares = shortest_path(neighbour_graph(distances), "D", directed=False) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    variances, axes = eigh(-centred / 2, subset_by_index=(len(squares) - _DIMENSIONS, len(squares) - 1))
    return np.asarray(axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1]
