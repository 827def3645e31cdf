"""Types of bout: dynamic time warping, an Isomap embedding, and Ward's clusters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import eigh
from scipy.sparse.csgraph import shortest_path

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.behaviour.bouts import Movement, find_bouts, posture
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.designs.files import table_about
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.stats.resampling.nulls import generator, seed_of
from nissl.stats.valleys import neighbour_graph, separate
from nissl.stats.ward import Partition, ward
from nissl.study.measured import Choice, Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

FEWEST_BOUTS = 30
# Comparing all pairs costs the square of their number. Of more bouts than this, a sample is clustered.
_MOST_COMPARED, _SAMPLE = 4000, 2000
_CANDIDATES, _ROWS_AT_ONCE = 8, 100
_COMPONENTS, _DIMENSIONS, _MOST_MOTIFS = 4, 3, 8
_TYPICAL_SAMPLES, _MOST_SAMPLES, _WINDOW_FRAMES, _REPEATS = 20, 100, 20, 20


@dataclass(frozen=True)
class Motifs:
    """Types of bout. `bouts` has recording, start, duration (s, or frames unless `timed`) and motif (1: commonest).

    `shapes` are the bouts' leading components of posture, and `windowed` says that there were no pauses to cut at.
    `distinct` counts the groups that valleys of density set apart, and `p` is for there being more than one.
    `embedding` and `partition` hold the `mapped` bouts, which are all unless there are very many.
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
    mapped: Rows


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
    if len(rows) < (fewest := max(FEWEST_BOUTS, 2 * count)):
        raise InputError(
            f"There are {counted(len(rows), 'window' if windowed else 'bout')}, and this takes at least "
            f"{fewest}. Choose other recordings, or another length of window."
        )
    bouts = pd.DataFrame(rows, columns=["recording", "start", "duration"])
    stacked = np.vstack(pieces)
    if not np.ptp(stacked, axis=0).any():
        raise InputError(f"Nothing moves in {movements[0].name}: its values are constant.")
    axes = np.linalg.eigh(stacked.T @ stacked)[1][:, ::-1][:, :_COMPONENTS]
    shapes = [piece @ (axes * np.where(axes.sum(axis=0) < 0, -1, 1)) for piece in pieces]

    mirrored = mirror and movements[0].kind == "angles"
    embedding, mapped, nearest = _mapped(shapes, bouts["duration"].to_numpy(), mirrored)
    partition = ward(embedding, [count] if count else range(2, _MOST_MOTIFS + 1))
    apart = separate(embedding, partition.labels)
    if apart.clusters > 1 and not count:
        partition = partition._replace(labels=apart.labels)
    bouts = bouts.assign(motif=partition.labels[nearest] + 1)
    output.method(
        "data",
        f"Movement was read from {listed(movements[0].columns, most=20)} in {counted(len(movements), 'recording')}.",
    )
    if windowed:
        cutting = (
            f"The series were cut into {len(bouts):,} consecutive windows of {bouts['duration'].median():.3g} "
            f"{'s' if timed else 'frames'}."
        )
    else:
        cutting = (
            f"Bouts ({len(bouts):,} in all) were stretches in which the logarithm of the summed squared "
            f"{'speed' if is_speed else 'change between frames'}, averaged over "
            f"{'50 ms or at least ' if timed else ''}3 frames, exceeded Otsu's threshold. Gaps shorter than "
            "that span were closed, and bouts had to outlast it."
        )
    output.method("measure", cutting)
    output.method(
        "measure",
        f"They were projected on {axes.shape[1]} uncentred principal axes, resampled so that one of median "
        f"duration had {_TYPICAL_SAMPLES} samples, and compared by dynamic time "
        f"warping{', taking the nearer of each and its mirror image' if mirrored else ''}. The distances were "
        f"embedded in {_DIMENSIONS} dimensions by Isomap, with 15 neighbours.",
        cites=["mearns2020", "tenenbaum2000"],
        software=["dtaidistance"],
    )
    if len(mapped) < len(bouts):
        output.method(
            "measure",
            f"Only a random {len(mapped):,} of them (seed {seed_of()}) were embedded, clustered and scored. Each "
            f"other one took the motif of its nearest by that warping, among the {_CANDIDATES} that were "
            "nearest when all were stretched to one length.",
        )
    how_many = f"cut into {count}" if count else f"with the best silhouette among 2 to {_MOST_MOTIFS}"
    output.method(
        "measure",
        f"Motifs were Ward's clusters of all recordings together, without their labels, {how_many}.",
        cites=["ward1963", "rousseeuw1987"],
    )
    write_up.record_valleys("motifs")
    if apart.clusters > 1 and not count:
        output.method("statistics", f"The {apart.clusters} that remained were the final motifs.")
    return Motifs(
        bouts, shapes, embedding, partition, timed, windowed, mirrored, apart.clusters, apart.p, mapped
    )


def measured_shares(data: Dataset, names: Sequence[str], bouts: pd.DataFrame) -> Measured:
    """Return each motif's share of the bouts of each recording, with what the data says of the recording."""
    about = table_about(data, names)
    recording = "recording name" if about.has("recording") else "recording"
    for note in about.notes:
        output.note(f"{note}.")
        output.method("data", f"{note}.")
    output.note("Motifs were found in all recordings, without their labels.")
    output.method("measure", "Each recording gave the share of its bouts that belonged to each motif.")

    def remeasure(options: Mapping[str, str]) -> Measured:
        weights = bouts["duration"] if options else np.ones(len(bouts))
        sums = pd.crosstab(bouts["recording"], bouts["motif"], weights, aggfunc="sum").fillna(0)
        sums = sums.reindex(names).reset_index(drop=True)
        shares = sums.div(sums.sum(axis=1), axis=0).add_prefix("share motif ")
        frame = about.table.frame.assign(**{recording: names}).join(shares)
        return Measured(
            Table("the recordings", frame, about.table.meanings),
            [Variable(name=name, kind="amount", label=name.replace("share", "share of")) for name in shares],
            ids={recording: "recording"},
            row="recording",
        )

    choice = Choice("share", "shares of the bouts", ("shares of the time in bouts",))
    return replace(remeasure({}), choices=[choice], remeasure=remeasure)


@remembered
def stability(embedding: Floats, found: Partition) -> float:
    """Return the mean adjusted Rand index with the clusters of random four fifths of the embedded bouts."""
    from sklearn.metrics import adjusted_rand_score

    random = generator(66)
    parts = (random.permutation(len(found.labels))[: int(0.8 * len(found.labels))] for _ in range(_REPEATS))
    again = ((found.labels[part], ward(embedding[part], found.tried).labels) for part in parts)
    output.method(
        "statistics",
        f"Stability was the mean adjusted Rand index with the clusters of {_REPEATS} random subsamples of 80%.",
        cites=["hubert1985"],
    )
    return float(np.mean([adjusted_rand_score(*pair) for pair in again]))


@remembered
def continuum_silhouettes(embedding: Floats, found: Partition) -> Floats:
    """Return what the same clustering finds in one even cloud with the embedding's spread along each axis."""
    random, (count, width) = generator(67), embedding.shape
    clouds = random.random((_REPEATS, min(count, 1000), width)) * embedding.std(axis=0)
    output.method(
        "statistics",
        f"The silhouette's chance level was that of {_REPEATS} uniform clouds with the embedding's "
        f"proportions, clustered in the same way (seed {seed_of()}).",
    )
    return np.array([ward(cloud, found.tried).silhouette for cloud in clouds])


@remembered
def _mapped(shapes: list[Floats], durations: Floats, mirrored: bool) -> tuple[Floats, Rows, Rows]:
    """Return an embedding, the bouts in it, and for every bout its own place there or that of its nearest."""
    # One time step for all recordings, coarse enough that a typical bout is short: the cost is quadratic in it.
    lengths = np.clip(np.round(_TYPICAL_SAMPLES * durations / np.median(durations)), 4, _MOST_SAMPLES)
    series = list(map(_resampled, shapes, lengths.astype(int)))
    if len(series) <= _MOST_COMPARED:
        return _isomap(_warped_distances(series, mirrored)), np.arange(len(series)), np.arange(len(series))
    mapped = np.sort(generator(68).permutation(len(series))[:_SAMPLE])
    known = [series[at] for at in mapped]
    nearest = _nearest(series, [*known, *(-each for each in known)] if mirrored else known) % len(known)
    nearest[mapped] = np.arange(len(mapped))
    return _isomap(_warped_distances(known, mirrored)), mapped, nearest


def _resampled(shape: Floats, length: int) -> Floats:
    places = np.linspace(0, len(shape) - 1, length)
    return np.column_stack([np.interp(places, np.arange(len(shape)), each) for each in shape.T])


def _nearest(series: list[Floats], known: list[Floats]) -> Rows:
    from dtaidistance import dtw_ndim
    from sklearn.neighbors import NearestNeighbors

    asked, among = ([_resampled(each, _TYPICAL_SAMPLES).ravel() for each in own] for own in (series, known))
    near = NearestNeighbors(n_neighbors=_CANDIDATES).fit(among).kneighbors(asked, return_distance=False)
    return np.array(
        [
            min(own, key=lambda at: dtw_ndim.distance_fast(each, known[at]))
            for each, own in zip(series, near, strict=True)
        ]
    )


def _warped_distances(series: list[Floats], mirrored: bool) -> Floats:
    from dtaidistance import dtw_ndim

    distances = np.asarray(dtw_ndim.distance_matrix_fast(series, parallel=False))
    # One is as far from the mirror image of another as the reverse, so each is compared with the later ones only.
    for first in range(0, len(series), _ROWS_AT_ONCE) if mirrored else ():
        own = series[first : first + _ROWS_AT_ONCE]
        both = [*own, *(-each for each in series[first:])]
        block, part = ((0, len(own)), (len(own), len(both))), distances[first : first + len(own), first:]
        across = dtw_ndim.distance_matrix_fast(both, block=block, compact=True, parallel=False)
        np.minimum(part, np.reshape(across, part.shape), out=part)
    return np.asarray(np.minimum(distances, distances.T))


def turned(shape: Floats) -> float:
    """Return the sign that makes a bout's largest bend positive."""
    return -1.0 if shape[np.abs(shape[:, 0]).argmax(), 0] < 0 else 1.0


def _isomap(distances: Floats) -> Floats:
    """Return the Isomap embedding."""
    squares = shortest_path(neighbour_graph(distances), "D", directed=False) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    variances, axes = eigh(-centred / 2, subset_by_index=(len(squares) - _DIMENSIONS, len(squares) - 1))
    return np.asarray(axes * np.sqrt(np.maximum(variances, 0)))[:, ::-1]
