"""Where the ROIs lie, for drawing only. Masks that are absent, unreadable or too large give no map."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from nissl.arrays import Floats
from nissl.data.sessions.exports.caiman import CaimanSession
from nissl.data.sessions.exports.folders import FolderSession
from nissl.data.sessions.exports.pickled import pickled_arrays
from nissl.data.sessions.exports.suite2p import Plane, Suite2pSession
from nissl.data.sessions.nwb.nodes import Node, find
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.nwb.stores import opened
from nissl.errors import InputError

Masks = Mapping[str, Floats]
"""The x and y of each ROI's pixels, by the name of its trace."""

# A pixel belongs to a weighted mask if it has this share of the largest weight.
_FAINTEST = 0.2
_MOST_PIXELS = 100_000_000
_CORNERS = np.array([(-0.5, -0.5), (-0.5, 0.5), (0.5, -0.5), (0.5, 0.5)])


@dataclass(frozen=True)
class Rois:
    """The place of each trace. `outlines` is empty where only the `centres` are known."""

    centres: Floats
    outlines: list[Floats]
    unit: str


def rois_of(read_masks: Callable[[], Masks], names: Sequence[str], positions: Floats | None) -> Rois | None:
    """Return the ROIs of the traces with these names: their masks if each has one, or else their positions."""
    with suppress(InputError, LookupError, TypeError, ValueError):
        masks = read_masks()
        if all(len(masks.get(name, ())) for name in names):
            corners = [(masks[name][:, None] + _CORNERS).reshape(-1, 2) for name in names]
            outlines = [each[ConvexHull(each).vertices] for each in corners]
            return Rois(np.array([each.mean(axis=0) for each in corners]), outlines, "pixels")
    return None if positions is None else Rois(positions, [], "as stored")


def masks_of(session: Session, series: Sequence[str]) -> Masks:
    """Return the masks of these series, named as their traces are."""
    return {
        f"{name.partition('/')[0]} {roi}" if len(series) > 1 else str(roi): pixels.astype(float)
        for name in series
        for roi, pixels in enumerate(_of_series(session, name))
    }


def _of_series(session: Session, name: str) -> list[np.ndarray]:
    if isinstance(session, Suite2pSession):
        return _of_plane({each.name: each for each in session.planes}[name.partition("/")[0]])
    if isinstance(session, FolderSession) and not isinstance(session, CaimanSession):
        return []
    with opened(session.path, session.name) as root:
        return (
            _footprints(root)
            if isinstance(session, CaimanSession)
            else _segmented(find(root, f"{name}/rois"))
        )


def _of_plane(plane: Plane) -> list[np.ndarray]:
    if not plane.alone and (file := plane.folder / "stat.npy").is_file():
        stat = pickled_arrays(file, ("xpix", "ypix"))
    elif plane.export:
        from pymatreader import read_mat

        stat = read_mat(plane.export, variable_names=["stat"])["stat"]
        if isinstance(stat, list):
            stat = {key: [each[key] for each in stat] for key in ("xpix", "ypix")}
    else:
        return []
    masks = [
        np.column_stack([np.ravel(x), np.ravel(y)]) for x, y in zip(stat["xpix"], stat["ypix"], strict=True)
    ]
    return masks if len(masks) == len(plane.array("F")) else []


def _footprints(root: Node) -> list[np.ndarray]:
    """Return the columns of CaImAn's sparse matrix A, whose rows run down the image's columns."""
    parts = [find(root, f"estimates/A/{name}") for name in ("data", "indices", "indptr")]
    weights, pixels, starts = (each.read() for each in parts if each)
    sizes = [
        each.read()
        for name in ("dims", "estimates/dims")
        if (each := find(root, name)) and each.shape == (2,)
    ]
    return [
        np.column_stack(np.divmod(own[weight >= _FAINTEST * weight.max(initial=0)], sizes[0][0]))
        for own, weight in zip(np.split(pixels, starts[1:-1]), np.split(weights, starts[1:-1]), strict=True)
    ]


def _segmented(rois: Node | None) -> list[np.ndarray]:
    if not rois or not (table := rois.referred("table")):
        return []
    rows = rois.read().astype(int).tolist()
    if (listed := table.child("pixel_mask")) and (ends := table.child("pixel_mask_index")):
        every = np.split(listed.read(), ends.read()[:-1].astype(int))
        return [np.column_stack([every[row]["x"], every[row]["y"]]) for row in rows]
    images = table.child("image_mask")
    if (
        not images
        or len(images.shape or ()) != 3
        or len(rows) * np.prod((images.shape or ())[1:]) > _MOST_PIXELS
    ):
        return []
    return [np.argwhere(each > _FAINTEST * each.max()) for each in map(images.read, rows)]
