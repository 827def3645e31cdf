"""What is measured in one run. Nothing here depends on how people are compared."""

from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.fmri import Bold
from nissl.data.remembering import remembered
from nissl.errors import InputError
from nissl.mri.runs import Preparation, Run
from nissl.mri.task import decoding, fitting, quality, regions
from nissl.mri.task.design import design_of, nuisance_of
from nissl.mri.task.fitting import Effect
from nissl.mri.task.regions import Region
from nissl.mri.task.selection import Model

Motion = tuple[float, float] | None
"""How far the head's motion follows the task, and its p."""
_CARPET_VOXELS = 300


class Fitted(NamedTuple):
    """`plain` is the effect under AR(1) noise and without motion regressors, for one person."""

    mask: Any
    affine: Any
    mean: Any
    effect: Effect
    plain: Effect | None
    motion: Motion
    volumes: int


class Response(NamedTuple):
    """An effect and a time course for each side, and the difference of each pair of sides."""

    effects: list[Effect]
    differences: list[Effect]
    lags: Any
    courses: list[Any]
    displacement: float
    motion: Motion
    volumes: int


def voxelwise(
    model: Model, region: Region | None, noise: str, is_group: bool, acquisition: Acquisition[Bold], run: Run
) -> Fitted:
    run = run.within(region.voxels(acquisition, run)) if region else run
    (design, sides), series = model.design(acquisition, run), fitting.percent(run.values)
    effect = fitting.fit(design.matrix, series, design.weights(sides), run, noise)
    plain = None
    if not is_group and noise != "ar1":
        bare = replace(design, nuisance=nuisance_of(run, with_motion=False))
        plain = fitting.fit(bare.matrix, series, bare.weights(sides), run, "ar1")
    motion = quality.motion_with_task(run, design, [sides]) if run.has_motion else None
    return Fitted(run.mask, run.affine, run.values.mean(axis=0), effect, plain, motion, len(series))


def response(
    model: Model, region: Region, with_pairs: bool, acquisition: Acquisition[Bold], run: Run
) -> Response:
    series = fitting.percent(
        run.values[:, region.voxels(acquisition, run)].mean(axis=1, keepdims=True, dtype=float)
    )
    design, sides = model.design(acquisition, run)
    pairs = [list(each) for each in combinations(sides, 2)]
    contrasts = [*([each] for each in sides), *(pairs if with_pairs else ())]
    effects = fitting.fit_each(design.matrix, series, np.array([design.weights(each) for each in contrasts]))
    lags = regions.lags_for(design, run.tr)
    return Response(
        effects[: len(sides)],
        effects[len(sides) :],
        lags,
        [regions.time_course(design, series[:, 0], each, run.tr, lags) for each in sides],
        float(np.mean(run.displacement[1:])),
        quality.motion_with_task(run, design, pairs or [sides]) if run.has_motion else None,
        len(series),
    )


def patterns(
    model: Model, region: Region | None, acquisition: Acquisition[Bold], run: Run
) -> tuple[decoding.Patterns, Any, Motion]:
    """Return a run's patterns, their voxels, and how far motion follows the conditions."""
    run = run.within(region.voxels(acquisition, run)) if region else run
    design, sides = model.design(acquisition, run)
    motion = quality.motion_with_task(run, design, list(combinations(sides, 2))) if run.has_motion else None
    return decoding.patterns_of(design, run.values - run.values.mean(axis=0), sides), run.mask, motion


@remembered
def steadiness(preparation: Preparation, acquisition: Acquisition[Bold]) -> tuple[Run, Floats, Motion]:
    """Return the run with only a sample of its series to draw, each voxel's tSNR, and how motion follows the task."""
    run, motion = preparation.load(acquisition.content), None
    if run.has_motion and acquisition.factors:
        with suppress(InputError):  # Its events do not fit it, which leaves the other measures sound.
            design = design_of(run, acquisition.content.events(), next(iter(acquisition.factors)), False)
            motion = quality.motion_with_task(run, design, [[[each]] for each in design.responses])
    sample = run.values[:, :: -(-run.values.shape[1] // _CARPET_VOXELS)]
    return replace(run, values=sample.copy()), quality.tsnr(run), motion
