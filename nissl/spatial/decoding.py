"""Bayesian decoding of position or heading, on blocks of time that the maps were not made from."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.spatial import maps, tuning
from nissl.spatial.maps import SMOOTHING_BINS, Bins
from nissl.spatial.parameters import SpatialParameters
from nissl.spatial.sampling import Sampled

GAP_S, SHIFTS, FLOOR = 5, 200, 0.02
_FEWEST_WINDOWS, _MOST_SCORED = 100, 2000


@dataclass(frozen=True)
class Decoded:
    """`true` and `decoded` have a row for each window. `medians` are the median error, then that under each shift."""

    times: Floats = field(repr=False)
    true: Floats = field(repr=False)
    decoded: Floats = field(repr=False)
    errors: Floats = field(repr=False)
    medians: Floats = field(repr=False)
    unit: str
    cells: int


def decode(sampled: Sampled, bins: Bins, window: float, folds: int, shifts: int = SHIFTS) -> Decoded:
    """Decode each window from the other blocks' maps. The null does it all again with the activity shifted."""
    path, step = sampled.path, sampled.path.track.step
    size = max(round(window / step), 1)
    _, firsts, lengths = np.unique(path.used // size, return_index=True, return_counts=True)
    is_whole = lengths >= 0.75 * size
    if is_whole.sum() < _FEWEST_WINDOWS:
        raise InputError(
            f"Only {is_whole.sum()} windows of {window:g} s are tracked, and this needs {_FEWEST_WINDOWS}."
        )
    activity = (np.add.reduceat(sampled.activity, firsts) / lengths[:, None])[is_whole].astype(np.float32)
    if not sampled.is_spikes:
        # A bright cell is no surer than a dim one.
        activity /= np.maximum(activity.std(axis=0), 1e-12)
    middles = (firsts + lengths // 2)[is_whole]
    times, true, bins = path.track.times[path.used[middles]], path.place[middles], bins.part(middles)
    blocks = np.array_split(np.arange(len(times)), folds)
    training = [(times < times[own[0]] - GAP_S) | (times > times[own[-1]] + GAP_S) for own in blocks]
    if min(each.sum() for each in training) < _FEWEST_WINDOWS / 2:
        raise InputError("Too little is left to make the maps from, once a block is held out.")
    every = -(-len(times) // _MOST_SCORED)
    scored, parts, centres = (
        [own[::every] for own in blocks],
        [bins.part(each) for each in training],
        bins.centres,
    )

    def guesses(shifted: NDArray[Any]) -> Floats:
        found = []
        for own, others, part in zip(scored, training, parts, strict=True):
            rates = part.rates(part.sums(shifted[others]), SMOOTHING_BINS)
            rates = rates[visited := np.isfinite(rates[:, 0])]
            rates = (rates + FLOOR * rates.mean(axis=0) + 1e-9).astype(np.float32)
            found.append(
                centres[visited][np.argmax(shifted[own] @ np.log(rates).T - rates.sum(axis=1), axis=1)]
            )
        return np.vstack(found)

    def errors(guessed: Floats) -> Floats:
        off = guessed - true[rows]
        return np.asarray(
            np.degrees(abs(np.angle(np.exp(1j * off[:, 0]))))
            if path.is_angle
            else np.linalg.norm(off, axis=1)
        )

    rows, decoded = np.concatenate(scored), guesses(activity)
    rolls = maps.shifts_of(len(times), shifts)
    medians = np.array([np.median(errors(guesses(np.roll(activity, each, axis=0)))) for each in rolls])
    shown = np.degrees if path.is_angle else np.asarray
    since = times[rows] - path.track.times[0]
    return Decoded(
        since, shown(true[rows]), shown(decoded), errors(decoded), medians, path.unit, activity.shape[1]
    )


def of_session(sampled: Sampled, asked: SpatialParameters, window: float, shifts: int) -> Decoded:
    return decode(sampled, tuning.bins_for(sampled.path, tuning.PLACE, asked), window, asked.folds, shifts)
