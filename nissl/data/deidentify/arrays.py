"""Heads in NumPy, MATLAB and HDF5 files, which do not say that an array is an image, or how large its voxels are."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nissl.data.plain.formats import heads
from nissl.data.plain.formats.arrays import read_numpy
from nissl.errors import InputError
from nissl.files.listing import is_placeholder

_NUMPY, _MATLAB, _HDF5 = b"\x93NUMPY", b"MATLAB", b"\x89HDF"
_FEWEST_VOXELS, _MOST_VOXELS, _SAMPLED = 16, 1024, 64
"""Along one axis."""


def may_hold_a_head(file: Path) -> bool:
    """Return whether a file is of arrays. Only `may_show_face` reads them."""
    if is_placeholder(file):
        return False
    return file.suffix.lower() == ".npz" or _start(file).startswith((_NUMPY, _MATLAB, _HDF5))


def may_show_face(file: Path) -> bool:
    try:
        return may_hold_a_head(file) and any(
            is_body(volume) and heads.may_show_face(volume, None)
            for array in _arrays(file)
            for volume in _volumes(array)
        )
    except Exception:  # What cannot be read cannot be cleared.
        return True


def is_body(volume: NDArray[Any]) -> bool:
    """Return whether a volume is one solid body in a dark box.

    A movie's outline stays the same along time, and trials, channels and cells are not in one piece.
    """
    from scipy import ndimage

    # Noise, and the dark skull between scalp and brain, would break it up.
    smooth = ndimage.uniform_filter(volume, 3)
    low, high = np.percentile(smooth, [2, 98])
    parts, count = ndimage.label(smooth > low + 0.2 * (high - low))
    if not count:
        return False
    sizes = np.bincount(parts.ravel())[1:]
    body = ndimage.binary_fill_holes(parts == 1 + sizes.argmax())
    if sizes.max() < 0.8 * sizes.sum() or not 0.03 < body.mean() < 0.85:
        return False
    if body[np.ix_(*[[0, -1]] * 3)].sum() > 3 or ndimage.binary_erosion(body).sum() < 0.5 * body.sum():
        return False
    sections = (np.percentile(body.sum(axis=others), [5, 95]) for others in ((0, 1), (0, 2), (1, 2)))
    return all(small < 0.9 * large for small, large in sections)


def _start(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(8)


def _arrays(file: Path) -> Iterator[Any]:
    import h5py

    if h5py.is_hdf5(file):
        with h5py.File(file, "r") as root:
            paths = list[str]()
            root.visit(paths.append)
            held = (root[path] for path in paths)
            yield from (
                each
                for each in held
                if isinstance(each, h5py.Dataset) and each.shape and not (each.is_virtual or each.external)
            )
    elif _start(file).startswith(_MATLAB):
        from scipy.io import loadmat, whosmat

        for name, shape, kind in whosmat(file):
            if kind in ("cell", "struct") or _spaces(shape):
                yield from _within(loadmat(file, variable_names=[name])[name])
    else:
        try:
            found = read_numpy(file, file.name, [])
        except InputError:  # A pickle, such as suite2p's, is never loaded.
            return
        yield from (each.load() for each in found if _spaces(each.shape))


def _within(held: Any) -> Iterator[NDArray[Any]]:
    """Yield the arrays in MATLAB's cells and structs, at any depth."""
    if isinstance(held, list | tuple):
        for each in held:
            yield from _within(each)
    elif isinstance(held, np.ndarray):
        yield from _within(held.ravel().tolist()) if held.dtype.hasobject else [held]


def _spaces(shape: tuple[int, ...]) -> list[range]:
    """Return each three axes in a row that could be those of space."""
    fits = [_FEWEST_VOXELS <= each <= _MOST_VOXELS for each in shape]
    return [range(at, at + 3) for at in range(len(shape) - 2) if all(fits[at : at + 3])]


def _volumes(array: Any) -> Iterator[NDArray[Any]]:
    """Yield coarse copies of an array's volumes, at the start and in the middle of any further axes."""
    for space in _spaces(array.shape) if array.dtype.kind in "biufc" else ():
        for share in (0, 0.5) if array.ndim > 3 else (0,):
            picks = (
                slice(None, None, -(-length // _SAMPLED)) if at in space else int(share * length)
                for at, length in enumerate(array.shape)
            )
            values = np.asarray(array[tuple(picks)])
            values = np.abs(values) if values.dtype.kind == "c" else values
            yield np.nan_to_num(values.astype(float), posinf=0, neginf=0)
