"""Voxels and where they lie. Matrices are 4 x 4 and in mm, unless their name says voxels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

Image = Any
"""A nibabel image."""

_FWHM = 2.355


def image_of(values: NDArray[Any], affine: NDArray[Any], like: Image = None) -> Image:
    """Return a NIfTI image with no text in its header. A series keeps the time step of `like`."""
    import nibabel

    image = nibabel.Nifti1Image(values.astype(np.uint8) if values.dtype == bool else values, affine)
    image.header.set_xyzt_units("mm")
    if values.ndim == 4 and isinstance(like, nibabel.Nifti1Image) and like.ndim == 4:
        image.header.set_zooms((*image.header.get_zooms()[:3], like.header.get_zooms()[3]))
        image.header.set_xyzt_units("mm", like.header.get_xyzt_units()[1])
    return image


def values_of(image: Image) -> NDArray[np.float32]:
    """Return the voxels, with zero for those that are not finite. They may be the image's own: copy to change them."""
    values = np.asarray(image.dataobj, dtype=np.float32)
    return values if np.isfinite(values).all() else np.nan_to_num(values, posinf=0, neginf=0)


def mean_volume(image: Image) -> NDArray[np.float32]:
    values = values_of(image)
    return np.asarray(values.reshape(*values.shape[:3], -1).mean(axis=3)) if values.ndim > 3 else values


def voxel_mm(affine: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.linalg.norm(affine[:3, :3], axis=0))


def voxel_ml(affine: NDArray[Any]) -> float:
    return abs(float(np.linalg.det(affine[:3, :3]))) / 1000


def moved(matrix: NDArray[Any], points: NDArray[Any]) -> NDArray[np.float64]:
    """Return points, one a row, after the matrix."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])


def smoothed(values: NDArray[Any], affine: NDArray[Any], fwhm_mm: float) -> NDArray[np.float32]:
    sigmas = fwhm_mm / _FWHM / voxel_mm(affine)
    return np.asarray(ndimage.gaussian_filter(values, sigmas, output=np.float32, mode="nearest"))


def smoothed_inside(
    series: NDArray[Any], mask: NDArray[np.bool_], affine: NDArray[Any], fwhm_mm: float
) -> NDArray[np.float32]:
    """Return volumes by a mask's voxels, smoothed only with each other. Matrix products beat a filter here."""
    box = tuple(slice(each.min(), each.max() + 1) for each in np.nonzero(mask))
    x, y, z = (
        ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, 0, mode="nearest")[own, own].copy()
        for size, sigma, own in zip(mask.shape, fwhm_mm / _FWHM / voxel_mm(affine), box, strict=True)
    )
    # A file has x running fastest, so volumes are handled as z by y by x.
    inside = np.ascontiguousarray(mask[box].T, np.float32)
    voxels = np.ravel_multi_index(np.nonzero(mask[box])[::-1], inside.shape)

    def spread(volume: NDArray[Any]) -> NDArray[Any]:
        return np.asarray((z @ (y @ (volume @ x.T)).reshape(len(z), -1)).take(voxels))

    return np.asarray(np.stack([spread(each * inside) for each in series[box].T]) / spread(inside))


def coarser(values: NDArray[Any], affine: NDArray[Any], mm: float) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the means of blocks of voxels that are about `mm` wide, and their affine."""
    steps = np.clip(np.round(mm / voxel_mm(affine)).astype(int), 1, values.shape)
    x, y, z = np.array(values.shape) // steps
    whole = values[: x * steps[0], : y * steps[1], : z * steps[2]]
    blocks = whole.reshape(x, steps[0], y, steps[1], z, steps[2]).mean(axis=(1, 3, 5), dtype=np.float32)
    return blocks, affine @ np.r_[np.c_[np.diag(steps), (steps - 1) / 2], [[0, 0, 0, 1]]]


def resampled(
    values: NDArray[Any], voxels: NDArray[Any], shape: tuple[int, ...], order: int = 1, mode: str = "constant"
) -> NDArray[Any]:
    """Return the values on another grid. `voxels` takes that grid's indices to those of `values`."""
    return np.asarray(ndimage.affine_transform(values, voxels, output_shape=shape, order=order, mode=mode))


def is_inside(indices: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return which voxel positions, one a row, lie in the field of view."""
    return np.asarray(((indices >= -0.5) & (indices <= np.array(shape[:3]) - 0.5)).all(axis=1))


def sampled(values: NDArray[Any], indices: NDArray[Any], order: int = 1) -> NDArray[Any]:
    return np.asarray(ndimage.map_coordinates(values, indices.T, order=order, mode="nearest"))


def bright(values: NDArray[Any]) -> NDArray[np.bool_]:
    """Return the voxels that are not background: those above a quarter of the typical bright one."""
    above = values[values > values.mean()]
    return np.asarray(values > 0.25 * np.median(above) if above.size else values > 0)
