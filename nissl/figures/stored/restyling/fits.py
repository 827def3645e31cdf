"""Straight lines and their bands, which bend when an axis changes its scale."""

import numpy as np
from matplotlib.path import Path

from nissl.arrays import Floats
from nissl.figures.stored.model import Mark, Panel

_PIECES, _FEWEST_PIECES = 200, 8


def keep_fits_true(panel: Panel) -> None:
    """Give each sloping straight line, and the bands beside it, enough points to hold on any scale.

    Call this before the scale changes. A line that only joins dots or means claims nothing between them, and stays.
    """
    is_log = np.array([panel.x.is_log, panel.y.is_log])
    own = [each for each in panel.marks if not each.is_of_plot and each.look.get("space") == "xy"]
    lines = [each for each in own if _is_straight(each, is_log)]
    for line in lines:
        points = line.arrays["points"]
        ends = points[[points[:, 0].argmin(), points[:, 0].argmax()]]
        line.arrays["points"] = _between(ends, is_log, _PIECES)
    for band in (each for each in own if lines and each.kind == "band"):
        _divide(band, is_log)


def _as_drawn(points: Floats, is_log: np.ndarray) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(is_log, np.log(points), points)


def _is_straight(mark: Mark, is_log: np.ndarray) -> bool:
    look = mark.look
    if mark.kind != "line" or look["marker"] not in ("None", "none", "", " ", None):
        return False
    points = _as_drawn(mark.arrays["points"], is_log)
    if look.get("drawstyle", "default") != "default" or len(points) < 2 or not np.isfinite(points).all():
        return False
    if not (spans := np.ptp(points, axis=0)).all():
        return False
    along, across = np.linalg.svd((points - points.mean(axis=0)) / spans, compute_uv=False)
    return bool(across < 1e-6 * along)


def _between(ends: Floats, is_log: np.ndarray, pieces: int) -> Floats:
    """Return points of the line that is drawn between two, close together on linear and on log axes."""
    start, stop = _as_drawn(ends, is_log)
    if not np.isfinite([start, stop]).all():
        return ends
    shares = [np.linspace(0, 1, pieces + 1)]
    for at in (0, 1):
        if not is_log[at] and ends[:, at].min() > 0 and start[at] != stop[at]:
            shares.append(
                (np.geomspace(start[at], stop[at], pieces + 1) - start[at]) / (stop[at] - start[at])
            )
    points = start + np.unique(np.concatenate(shares))[:, None] * (stop - start)
    points[:, is_log] = np.exp(points[:, is_log])
    points[[0, -1]] = ends
    return np.asarray(points)


def _divide(band: Mark, is_log: np.ndarray) -> None:
    """Divide the edges of a band's outlines. One that has many points is left as it is."""
    cuts, outlines = np.cumsum(band.arrays["lengths"]).astype(int), []
    if not 0 < len(band.arrays["points"]) <= 3 * _PIECES:
        return
    for points in np.split(band.arrays["points"], cuts)[:-1]:
        pieces = max(_FEWEST_PIECES, 2 * _PIECES // len(points))
        edges = [_between(points[at : at + 2], is_log, pieces)[:-1] for at in range(len(points) - 1)]
        outlines.append(np.vstack([*edges, points[-1:]]))
    codes = [np.r_[Path.MOVETO, np.full(len(each) - 2, Path.LINETO), Path.CLOSEPOLY] for each in outlines]
    band.arrays |= {
        "points": np.vstack(outlines),
        "codes": np.concatenate(codes).astype(float),
        "lengths": np.array([len(each) for each in outlines], float),
    }
