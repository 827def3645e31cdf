"""The light pipeline: realignment and an affine registration. No slice timing, and no correction of distortion."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from nissl.mri.images import grids, motion, registration
from nissl.mri.images.template import template

_SECONDS_A_MILLION_VOXELS, _SECONDS_A_VOLUME, _SECONDS_A_SCAN = 0.4, 0.01, 2


def realigned(image: grids.Image) -> tuple[grids.Image, pd.DataFrame]:
    """Return a series aligned to its middle volume, and the head's motion from there.

    The table has a row for each volume: `trans_x` to `trans_z` in mm, and `rot_x` to `rot_z` in radians.
    """
    series = grids.values_of(image).copy("K")
    count, middle = series.shape[3], series.shape[3] // 2
    fit = motion.RigidFit(series[..., middle], image.affine)
    rows = np.zeros((count, 6))
    for outwards in (range(middle + 1, count), range(middle - 1, -1, -1)):
        matrix = np.eye(4)
        for index in outwards:
            matrix = fit.find(series[..., index], matrix)
            rows[index] = fit.motion_of(matrix)
            voxels = fit.inverse @ matrix @ image.affine
            series[..., index] = grids.resampled(series[..., index], voxels, series.shape[:3], 3, "nearest")
    return grids.image_of(series, image.affine, image), pd.DataFrame(rows, columns=motion.COLUMNS)


def to_template(
    image: grids.Image, reference: grids.Image | registration.Placement | None = None, mm: int = 3
) -> grids.Image:
    """Return a map or a series on the voxels of `template(mm)`, with zero outside the brain and the field of view.

    `reference` is what gets registered: a scan that lies as `image` does, such as the mean of its run, or what
    `registration.place` gave for one. It is the image itself if left out. Raises InputError for a poor fit, or for a
    scan of only part of the brain.
    """
    if not isinstance(reference, registration.Placement):
        reference = registration.place(image if reference is None else reference)
    own, values = template(mm), grids.values_of(image)
    brain = np.argwhere(own.brain > 0.5)
    indices = grids.moved(np.linalg.inv(image.affine) @ reference.matrix @ own.affine, brain)
    seen = grids.is_inside(indices, image.shape)
    series = values.reshape(*values.shape[:3], -1)
    result = np.zeros((*own.brain.shape, series.shape[3]), np.float32, order="F")
    for index in range(series.shape[3]):
        result[..., index][tuple(brain[seen].T)] = grids.sampled(series[..., index], indices[seen])
    return grids.image_of(result if values.ndim > 3 else result[..., 0], own.affine, image)


def minutes_for(shapes: Iterable[Sequence[int]]) -> int:
    """Return roughly how long one core takes to realign and register scans of these shapes. At least 1."""
    seconds = sum(
        _SECONDS_A_SCAN
        + _SECONDS_A_VOLUME * math.prod(shape[3:])
        + _SECONDS_A_MILLION_VOXELS * math.prod(shape) / 1e6
        for shape in shapes
    )
    return max(1, round(seconds / 60))
