"""Points at which the tracker, however sure, follows something else: a reflection, a hand, or the animal in one."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter
from scipy.spatial import ConvexHull

from nissl.arrays import Floats
from nissl.data.acquired import tracking

Mask = NDArray[np.bool_]
_SUDDEN, _MOST_MISSED = 5, 3


def leaps(path: Floats, fastest: float) -> Mask:
    """Tell which frames are reached by a step over `fastest` a frame, and far longer than the steps around it."""
    known, found = np.flatnonzero(np.isfinite(path[:, 0])), np.zeros(len(path), dtype=bool)
    speeds = np.linalg.norm(np.diff(path[known], axis=0), axis=1) / np.diff(known)
    if len(speeds):
        found[known[1:]] = speeds > np.maximum(fastest, _SUDDEN * median_filter(speeds, 7, mode="mirror"))
    return found


def off_arena(points: Floats, landmarks: list[Floats], length: float, fastest: float) -> Mask:
    """Tell which of one animal's points, frames by parts, lie far outside the arena.

    The arena is what the landmarks enclose. They may be mere objects, so an animal that walks out and back stays in,
    and if it does so for most of its time outside, or is mostly outside, they are no walls. Without walls, the arena
    is what the path covers between its leaps.
    """
    paths = points.transpose(1, 0, 2)
    jumps = [leaps(path, fastest) for path in paths]
    if len(landmarks) > 3:
        is_out = _outside(paths, np.array(landmarks), length)
        found = np.array([_not_walked(*each) for each in zip(paths, is_out, jumps, strict=True)])
        if is_out.sum() <= min(2 * found.sum(), np.isfinite(paths[..., 0]).sum() / 2):
            return np.asarray(found.T)
    return np.column_stack([_cut_off(*each, length) for each in zip(paths, jumps, strict=True)])


def _outside(places: Floats, inner: Floats, length: float) -> Mask:
    walls = ConvexHull(inner, qhull_options="QJ").equations
    margin = max(length / 2, 0.05 * np.ptp(inner, axis=0).max())
    return np.asarray((places @ walls[:, :2].T + walls[:, 2]).max(axis=-1) > margin)


def _not_walked(path: Floats, is_out: Mask, jumps: Mask) -> Mask:
    """Return the stretches outside, but for those that were seen to be both entered and left on foot."""
    known, found = np.flatnonzero(np.isfinite(path[:, 0])), np.zeros_like(is_out)
    is_step = np.r_[False, (np.diff(known) <= _MOST_MISSED) & ~jumps[known[1:]], False]
    for first, last in tracking.runs(is_out[known]):
        found[known[first:last]] = not (is_step[first] and is_step[last])
    return found


def _cut_off(path: Floats, jumps: Mask, length: float) -> Mask:
    """Return the pieces between leaps that lie wholly outside the longest ones, which hold most of the path."""
    known, found = np.flatnonzero(np.isfinite(path[:, 0])), np.zeros_like(jumps)
    pieces = sorted(np.split(known, np.flatnonzero(jumps[known])), key=len, reverse=True)
    count = 1 + np.searchsorted(np.cumsum([len(each) for each in pieces]), len(known) / 2, side="right")
    inner = path[np.concatenate(pieces[:count])]
    if pieces[count:] and len(inner) > 3:
        is_out = _outside(path, inner, length)
        for piece in pieces[count:]:
            found[piece] = is_out[piece].all()
    return found
