"""From resting BOLD images to an atlas's series, or to a seed's map."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, stats

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.describe import RECORDING
from nissl.data.acquired.readers.fmri import Bold
from nissl.data.acquired.readers.regional.series import MOTION, Series
from nissl.data.dataset import Dataset
from nissl.designs.acquired import Chosen
from nissl.errors import InputError
from nissl.mri.images import grids
from nissl.mri.images.atlases import Atlas
from nissl.mri.rest.cleaning import Cleaning
from nissl.mri.rest.edges import degrees_of, memory_of, within_person
from nissl.mri.rest.parameters import ImageParameters
from nissl.mri.runs import Run, prepare
from nissl.mri.task import maps
from nissl.mri.task.regions import Region
from nissl.mri.task.selection import Task, runs_of
from nissl.phrases import listed
from nissl.roles import only

NEAR_SEED_MM = 12
_LEAST_COVERED, _VOXELS_AT_ONCE = 0.5, 10_000


def resting_runs(data: Dataset, parameters: ImageParameters, between: list[str]) -> Task:
    """Return the runs of one task, which is rest unless another is named or compared."""
    chosen = runs_of(data, parameters)
    tasks = list(map(str, chosen.about.frame.get("task", pd.Series()).dropna().unique()))
    if tasks[1:] and "task" not in between:
        task = only("task", [each for each in tasks if "rest" in each.casefold()] or tasks, "the task to use")
        chosen = runs_of(data, parameters.model_copy(update={"task": task}))
    return Task(chosen, "", [], [chosen.about.column(each) for each in between], True, prepare(chosen))


def doubts(task: Task) -> list[str]:
    has_events = any(each.factors for each in task.chosen.acquisitions.values())
    return ["The runs have events, whose responses stay in the series and add to connectivity"] * has_events


def series_of(run: Run, values: pd.DataFrame) -> Series:
    """Return series of a run with its confounds. Its own mean is the global signal where none came with it."""
    confounds = run.confounds.reset_index(drop=True)
    if "global_signal" not in confounds:
        confounds = confounds.assign(global_signal=run.values.mean(axis=1, dtype=float))
    return Series(partial(pd.DataFrame, values), list(values), confounds, run.tr)


def motion_of(run: Run) -> float:
    return float(np.nanmean(run.displacement)) if run.has_motion else np.nan


def with_motion(chosen: Chosen[Any], motion: dict[str, float]) -> None:
    """Add each run's mean displacement to what is known of it, if that is known of any."""
    frame = chosen.about.frame
    if np.isfinite(list(motion.values())).any():
        chosen.about = replace(chosen.about, frame=frame.assign(**{MOTION: frame[RECORDING].map(motion)}))


def atlas_series(task: Task, atlas: Atlas) -> Chosen[Series]:
    """Return the runs as series of the atlas's regions. A region that is mostly outside the scan has none."""
    found = {name: each for own in task.each_person(partial(_averaged, atlas)) for name, each in own.items()}
    chosen: Chosen[Any] = replace(task.chosen, acquisitions=found)
    with_motion(chosen, {name: float(each.columns[MOTION]) for name, each in found.items()})
    return chosen


def _averaged(atlas: Atlas, acquisition: Acquisition[Bold], run: Run) -> Acquisition[Any]:
    if not run.space.startswith("MNI"):
        raise InputError(f"It is in {run.space} space, and the atlas in MNI space.")
    labels = atlas.on(run.image())
    inside, means = labels[run.mask], {}
    for label, name in atlas.names.items():
        is_own = inside == label
        is_covered = is_own.sum() >= max(_LEAST_COVERED * (labels == label).sum(), 1)
        name = f"{name} {label}" if name in means else name
        means[name] = run.values[:, is_own].mean(axis=1, dtype=float) if is_covered else np.nan
    values = pd.DataFrame(means, range(len(run.values)))
    lost = int(values.iloc[0].isna().sum())
    notes = ["Regions of the atlas that lie mostly outside the scanned brain have no series."] if lost else []
    content: Any = series_of(run, values)
    columns = {**acquisition.columns, MOTION: motion_of(run)}
    return replace(acquisition, content=content, columns=columns, notes=[*acquisition.notes, *notes])


@dataclass(frozen=True)
class SeedMap:
    """One run's Fisher's z with the seed, its degrees of freedom, and the mean image, at each voxel of `mask`."""

    z: Floats
    degrees: Floats
    mean: Floats
    mask: NDArray[np.bool_]
    affine: NDArray[Any]
    motion: float
    cleaned: str


def seeded(region: Region, cleaning: Cleaning, acquisition: Acquisition[Bold], run: Run) -> SeedMap:
    return seed_map(run, region.voxels(acquisition, run), cleaning)


def seed_map(run: Run, seed: NDArray[np.bool_], cleaning: Cleaning) -> SeedMap:
    """Correlate the seed's mean with each voxel. Those beside it are left out, since they share its noise."""
    series = series_of(run, pd.DataFrame())
    own, count = cleaning.apply(run.values[:, seed].mean(axis=1, keepdims=True, dtype=float), series)
    if not np.isfinite(own).all():
        raise InputError("Nothing is left of the seed's signal once it is cleaned.")
    z, degrees = np.empty((2, len(seed)), np.float32)
    for start in range(0, len(seed), _VOXELS_AT_ONCE):
        part = slice(start, start + _VOXELS_AT_ONCE)
        cleaned = cleaning.apply(run.values[:, part].astype(float), series)[0]
        z[part] = np.arctanh(np.clip(own[:, 0] @ cleaned, -0.999999, 0.999999))
        degrees[part] = degrees_of(memory_of(own), memory_of(cleaned), len(own), count)[0]
    outside = np.ones(run.mask.shape, bool)
    outside[run.mask] = ~seed
    distance: Any = ndimage.distance_transform_edt(outside, grids.voxel_mm(run.affine))
    kept = (distance[run.mask] > NEAR_SEED_MM) & np.isfinite(z)
    mask = run.mask.copy()
    mask[run.mask] = kept
    mean = run.values.mean(axis=0)[kept]
    return SeedMap(z[kept], degrees[kept], mean, mask, run.affine, motion_of(run), cleaning.in_words(series))


def shared_mask(runs: Sequence[SeedMap]) -> NDArray[np.bool_]:
    mask = np.asarray(np.all([each.mask for each in runs], axis=0))
    if not mask.any():
        raise InputError("The runs have no voxel of brain in common, apart from the seed.")
    return mask


def of_person(runs: Sequence[SeedMap]) -> maps.Map:
    """Return one person's map, corrected by Bonferroni. Its effect is Fisher's z."""
    mask = shared_mask(runs)
    z, degrees = (
        np.array([getattr(each, name)[mask[each.mask]] for each in runs]) for name in ("z", "degrees")
    )
    tests = within_person(z.astype(float), degrees.astype(float))
    p, effect = np.maximum(tests["p"].to_numpy(), 1e-300), np.arctanh(tests["r"].to_numpy())
    return maps.Map(
        effect, np.sign(effect) * stats.norm.isf(p / 2), np.minimum(p * len(p), 1), mask, runs[0].affine
    )


def plan_lines(task: Task, parameters: ImageParameters, cleaning: Cleaning) -> list[str]:
    """Return what the card says of the cleaning, before any image is read."""
    steps = [f"filtered to {cleaning.band[0]:g}–{cleaning.band[1]:g} Hz"] if cleaning.band else []
    steps += [
        "cleared of motion, and of white matter and CSF where a pipeline gives them"
    ] * cleaning.removes_confounds
    steps += ["cleared of the global signal"] if cleaning.global_signal else []
    adjusted = ["Adjusted for each person's mean displacement"] * parameters.adjust_motion
    return [f"Series are {listed(steps) or 'used as they came'}", *adjusted, *doubts(task)]
