"""Each cell's tuning to place, to a grid or to direction, against circular shifts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.spatial import grids, maps
from nissl.spatial.maps import SMOOTHING_BINS, Bins
from nissl.spatial.parameters import SpatialParameters
from nissl.spatial.sampling import Path, Sampled

LEAST_GRID_SCORE, LEAST_VECTOR, LEAST_GRID_FIELDS = 0.3, 0.2, 3
_MOST_BINS = 15_000


@dataclass(frozen=True)
class Kind:
    """A kind of tuning. A cell has it if its `score` beats the shifts and reaches `least`.

    `measures` maps the columns of its table to their labels and units, where "{}" is that of length. `bins` are the
    usual counts in one and two dimensions.
    """

    noun: str
    score: str
    scoring: Callable[[Bins, Floats], Floats]
    least: float
    bins: tuple[int, int]
    measures: dict[str, tuple[str, str]]
    method: str
    cites: tuple[str, ...]
    most_shifts: int = 100_000


_SHARED = {"stability": ("stability", ""), "peak_rate": ("peak rate", "Hz"), "mean_rate": ("mean rate", "Hz")}
PLACE = Kind(
    "place cell",
    "information",
    maps.information,
    0,
    (40, 20),
    {
        "information": ("spatial information", "bits a spike"),
        "information_above_chance": ("spatial information above chance", "bits a spike"),
        "information_rate": ("information rate", "bits/s"),
        "sparsity": ("sparsity", ""),
        "fields": ("number of fields", ""),
        "field_size": ("size of the main field", "{}"),
        "peak_x": ("position of the peak in x", "{}"),
        "directionality": ("directionality index", ""),
    }
    | _SHARED,
    "Spatial information was Skaggs's, on the unsmoothed map. A field was a patch of the smoothed map of a place cell "
    "above 30% of the way from its 10th percentile to its peak. In an open arena, a cell was no place cell if it was "
    "a grid cell, with three fields and a grid score of 0.3 that beat all shifts and all maps with shuffled fields.",
    ("skaggs1993",),
)
GRID = Kind(
    "grid cell",
    "grid_score",
    grids.grid_scores,
    LEAST_GRID_SCORE,
    (32, 32),
    {"grid_score": ("grid score", ""), "spacing": ("grid spacing", "{}")} | _SHARED,
    "The grid score was the least correlation of the smoothed map's autocorrelogram with itself turned by 60° and "
    "120°, less the greatest at 30°, 90° and 150°, in the annulus around the central peak that scored best. Spacing "
    "was the median distance to the six nearest peaks, in grid cells. A grid cell also had at least three fields, and "
    "beat 95% of as many maps in which each of its fields was moved to a random place. Of the two nulls' p values, for "
    "a cell or for the population, the larger was reported.",
    ("sargolini2006",),
    most_shifts=200,
)
DIRECTION = Kind(
    "direction cell",
    "vector_length",
    maps.vector_length,
    LEAST_VECTOR,
    (36, 36),
    {
        "vector_length": ("mean vector length", ""),
        "vector_length_above_chance": ("mean vector length above chance", ""),
        "tuning_width": ("tuning width", "degrees"),
    }
    | _SHARED,
    "The mean vector was that of the unsmoothed curve of rate against direction. Tuning width was the smoothed "
    "curve's width at half its height, in direction cells.",
    ("taube1990",),
)


@dataclass(frozen=True)
class Tuning:
    """One session. `cells` has a row for each, `sums` a column, and `scores` a column with a row for each shift.

    The first row of `scores` is not shifted. `shuffled` is the same for shuffles of the fields, in a test for grids.
    """

    bins: Bins
    cells: pd.DataFrame
    sums: Floats = field(repr=False)
    scores: Floats = field(repr=False)
    unit: str
    is_spikes: bool
    shuffled: Floats | None = field(default=None, repr=False)


def bins_for(path: Path, kind: Kind, asked: SpatialParameters) -> Bins:
    """Return the bins of a path. Raises InputError if it cannot show this kind of tuning."""
    width, dimensions = getattr(asked, "bin_cm", 0), path.place.shape[1]
    if width and path.unit != "cm":
        raise InputError(
            "The position has no scale, so bins cannot be in cm. Give their number, or state the scale."
        )
    if width and np.prod(np.ptp(path.place, axis=0) / width) > _MOST_BINS:
        raise InputError(f"Bins of {width:g} cm are too many for this arena.")
    bins = maps.bins_of(path, asked.bins or kind.bins[dimensions - 1], width, kind is GRID)
    if max(bins.shape) < 3:
        raise InputError("A map needs at least three bins.")
    visited = np.mean(bins.occupancy > 0)
    if kind is GRID and (dimensions < 2 or min(bins.shape) < 12 or visited < 0.5):
        raise InputError("A grid shows only in an open arena that is well covered, and this path is a track.")
    if kind is DIRECTION and visited < 0.9:
        raise InputError(
            f"The animal faced only {visited:.0%} of the directions, which would look like tuning."
        )
    return bins


def tuning_of(sampled: Sampled, kind: Kind, asked: SpatialParameters) -> Tuning:
    path, activity = sampled.path, sampled.activity
    bins = bins_for(path, kind, asked)
    shifts = maps.shifts_of(len(activity), min(asked.permutations, kind.most_shifts))
    scores, sums = maps.scores_under_shifts(bins, activity, shifts, kind.scoring), bins.sums(activity)
    rates, p = bins.rates(sums, SMOOTHING_BINS), (scores >= scores[0] - 1e-12).mean(axis=0)
    is_tuned, shuffled = scores[0] >= kind.least, None
    if kind is GRID:
        shuffled = np.vstack([scores[0], grids.scores_of_shuffled_fields(bins, sums, len(scores) - 1)])
        p = np.maximum(p, (shuffled >= scores[0] - 1e-12).mean(axis=0))
        is_tuned &= [len(maps.fields(bins, each)) >= LEAST_GRID_FIELDS for each in rates.T]
    is_tuned &= p < ALPHA
    is_grid = _grids_among(sampled, is_tuned, asked) if kind is PLACE else np.zeros_like(is_tuned)
    is_tuned &= ~is_grid
    columns = {
        kind.score: scores[0],
        f"{kind.score}_above_chance": scores[0] - scores[1:].mean(axis=0),
        "p": p,
        "share": is_tuned * 1.0,
        "stability": maps.stability(bins, activity, SMOOTHING_BINS),
        "peak_rate": np.nanmax(rates, axis=0),
        "mean_rate": sums.sum(axis=0) / len(activity),
    }
    peaks = bins.centres[np.nanargmax(rates, axis=0)]
    if kind is PLACE:
        found = [maps.fields(bins, each) for each in rates.T]
        time = bins.occupancy * np.isfinite(rates[:, 0])
        time = time / time.sum()
        columns["information_rate"] = scores[0] * columns["mean_rate"]
        columns["sparsity"] = (time @ np.nan_to_num(rates)) ** 2 / (time @ np.nan_to_num(rates) ** 2)
        columns["fields"] = np.where(is_tuned, [len(each) for each in found], np.nan)
        columns["field_size"] = np.where(is_tuned, [each[0] if each else np.nan for each in found], np.nan)
        columns["is_grid_cell"] = is_grid
        columns |= dict(zip(("peak_x", "peak_y"), peaks.T, strict=False))
        if "directionality" in asked.measures:
            columns |= _by_direction(sampled, bins)
    elif kind is GRID:
        pictures = grids.autocorrelograms(bins, sums)
        for name in (kind.score, f"{kind.score}_above_chance"):
            columns[name] = np.where(scores[0] > grids.NO_SCORE, columns[name], np.nan)
        columns["spacing"] = np.where(is_tuned, [grids.spacing(bins, each) for each in pictures], np.nan)
    else:
        half = (np.nanmax(rates, axis=0) + np.nanmin(rates, axis=0)) / 2
        columns["tuning_width"] = np.where(is_tuned, 360 * (rates > half).mean(axis=0), np.nan)
        columns["preferred_direction"] = np.degrees(np.angle(maps.mean_vector(bins, sums))) % 360
    cells = sampled.cells.assign(**columns).rename_axis("cell").reset_index()
    return Tuning(bins, cells, sums, scores, path.unit, sampled.is_spikes, shuffled)


def _grids_among(
    sampled: Sampled, is_tuned: NDArray[np.bool_], asked: SpatialParameters
) -> NDArray[np.bool_]:
    """Tell which of the spatially tuned cells are grid cells, by the test for those with its usual bins."""
    found, usual = np.zeros_like(is_tuned), asked.model_copy(update={"bins": 0, "bin_cm": 0})
    try:
        bins = bins_for(sampled.path, GRID, usual)
    except InputError:
        return found
    # Only a cell whose own score is high enough needs the nulls.
    could_be = is_tuned & (grids.grid_scores(bins, bins.sums(sampled.activity)) >= GRID.least)
    if could_be.any():
        own = replace(sampled, activity=sampled.activity[:, could_be], cells=sampled.cells[could_be])
        grid = tuning_of(own, GRID, usual)
        # It must beat every draw, or the noise around single fields would take away true place cells.
        found[could_be] = (grid.cells["share"] > 0) & (grid.cells["p"] < 1.5 / len(grid.scores))
    return found


def _by_direction(sampled: Sampled, bins: Bins) -> dict[str, Floats]:
    """Return the peak rates of the runs each way, and how the two maps' means differ where both were visited."""
    if bins.shape[1:]:
        raise InputError(
            "Running direction needs a track. Say “linearised”, or ask for head direction cells."
        )
    is_rightward = sampled.path.track.velocity()[sampled.path.used, 0] > 0
    if not 0.1 < is_rightward.mean() < 0.9:
        raise InputError("The runs go nearly all one way, so the directions cannot be compared.")
    right, left = (
        bins.part(own).rates(bins.part(own).sums(sampled.activity[own]), SMOOTHING_BINS)
        for own in (is_rightward, ~is_rightward)
    )
    seen = np.isfinite(right + left).all(axis=1)
    one, other = right[seen].sum(axis=0), left[seen].sum(axis=0)
    return {
        "directionality": abs(one - other) / np.where(one + other > 0, one + other, np.nan),
        "peak_rate_rightward": np.nanmax(right, axis=0),
        "peak_rate_leftward": np.nanmax(left, axis=0),
    }


def population_test(tunings: list[Tuning], least: float) -> tuple[float, float]:
    """Return the share of cells that shifts alone make pass, and p for there being more tuning than under shifts.

    The cells of a session are shifted together, so those that rise and fall together do not count as independent.
    The statistic adds up the passing cells' log p, so that strong cells weigh more. Grids must beat both nulls.
    """
    # A grid cell is no evidence of place cells, and with one score under every shift it never passes.
    scores = [np.where(each.cells.get("is_grid_cell", False), 0, each.scores) for each in tunings]
    chance, p = _against(np.hstack(scores), least)
    if shuffled := [each.shuffled for each in tunings if each.shuffled is not None]:
        p = max(p, _against(np.hstack(shuffled), least)[1])
    return chance, p


def _against(scores: Floats, least: float) -> tuple[float, float]:
    from scipy.stats import rankdata

    p = rankdata(-scores, "max", axis=0) / len(scores)
    passes = (p < ALPHA) & (scores >= least)
    totals = np.where(passes, -np.log(p), 0).sum(axis=1)
    return float(passes[1:].mean()), float(np.mean(totals >= totals[0]))
