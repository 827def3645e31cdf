"""One value for each channel, drawn on a head."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patches import Polygon
from scipy.interpolate import RBFInterpolator
from scipy.spatial import ConvexHull

from nissl import figures
from nissl.arrays import Floats
from nissl.eeg.scalp.layout import Layout
from nissl.phrases import counted, listed

# Between fewer channels, a surface would be invention.
_FEWEST_TO_INTERPOLATE = 8
_PIXELS = 64
_REACH = 0.3


class Head(NamedTuple):
    """The `channels` that values are given for, where they lie, and those that the analysis used."""

    channels: Sequence[str]
    layout: Layout
    marked: Sequence[str] = ()


def plot_scalp(axes: Axes, head: Head, values: Floats, label: str, title: str, is_signed: bool) -> None:
    """Draw `values`, one for each of the head's channels, with a colour bar that is centred on 0 if `is_signed`."""
    known = np.isfinite(values[head.layout.rows])
    rows, points = head.layout.rows[known], head.layout.points[known]
    names, shown = [head.channels[row] for row in rows], values[rows]
    _outline(axes)
    axes.set_title(figures.wrapped(title, 28))
    if not len(rows):
        axes.text(0, 0, "No value", ha="center", va="center")
        figures.caption(axes, "No channel with a position has a value.")
        return
    reach = float(np.abs(shown).max()) or 1.0
    colours, scale = ("RdBu_r", Normalize(-reach, reach)) if is_signed else ("viridis", Normalize())
    scale.autoscale_None(shown)
    x, y = points.T
    drawn: ScalarMappable
    if len(np.unique(points.round(3), axis=0)) >= _FEWEST_TO_INTERPOLATE:
        drawn = image = axes.imshow(
            _surface(points, shown),
            colours,
            scale,
            interpolation="bilinear",
            origin="lower",
            extent=(-1, 1, -1, 1),
        )
        image.set_clip_path(Polygon(_covered(points), transform=axes.transData))
        # The rim keeps a dot visible on the scale's dark ends.
        axes.scatter(x, y, s=7 if len(rows) <= 70 else 3, color="black", edgecolors="white", linewidths=0.3)
        marked = np.isin(names, head.marked) & (len(head.marked) < len(head.channels))
        marks = f"Dots are {counted(len(rows), 'channel')}, with a thin-plate spline between them"
        if marked.any():
            for ink, width in (("white", 2.2), ("black", 0.9)):
                axes.scatter(x[marked], y[marked], s=46, facecolors="none", edgecolors=ink, linewidths=width)
            marks += f"; rings mark {listed(np.compress(marked, names).tolist())}"
    else:
        drawn = axes.scatter(x, y, s=260, c=shown, cmap=colours, norm=scale, edgecolors="black", zorder=3)
        for name, across, up in zip(names, x, y, strict=True):
            axes.text(
                0.8 * across,
                up + (0.15 if up < -0.2 else -0.15),
                name,
                ha="center",
                va="bottom" if up < -0.2 else "top",
                fontsize=9,
            )
        marks = "Each disc is a channel, and they are too few to interpolate"
    # As an inset, it shares the room of the neighbouring panels' labels.
    bar = axes.figure.colorbar(
        drawn, cax=axes.inset_axes((0.12, -0.06, 0.76, 0.05)), orientation="horizontal"
    )
    bar.set_label(figures.wrapped(label, 32))
    if is_signed:
        step = 10.0 ** np.floor(np.log10(reach))
        bar.set_ticks([side * step * (reach // step) for side in (-1, 0, 1)])
    else:
        bar.ax.locator_params(nbins=3)
    absent = [name for name in head.channels if name not in names]
    lacking = f" Not shown, for lack of a position or a value: {listed(absent, most=4)}." if absent else ""
    figures.caption(
        axes, f"The head is seen from above, nose up. {marks}. Channels lie at {head.layout.source}.{lacking}"
    )
    figures.source_data(
        axes, pd.DataFrame({"Channel": names, "x (head radii)": x, "y (head radii)": y, label: shown})
    )


def _outline(axes: Axes) -> None:
    turn = np.linspace(0, 2 * np.pi, 121)
    lines = [(np.cos(turn), np.sin(turn)), (np.array([-0.14, 0, 0.14]), np.array([0.99, 1.13, 0.99]))]
    lines += [(side * (0.99 + 0.09 * np.sin(turn[:61])), 0.17 * np.cos(turn[:61])) for side in (-1, 1)]
    for x, y in lines:
        axes.plot(x, y, color="black", linewidth=1)
    axes.set(xticks=[], yticks=[], xlim=(-1.12, 1.12), ylim=(-1.05, 1.16), aspect="equal", anchor="N")
    axes.spines[:].set_visible(False)


def _surface(points: Floats, values: Floats) -> Floats:
    """Return an image that stays within the values' range."""
    # Gradiometers come in pairs at one place.
    places, which = np.unique(points.round(3), axis=0, return_inverse=True)
    means = np.bincount(which, values) / np.bincount(which)
    steps = (np.arange(_PIXELS) + 0.5) * 2 / _PIXELS - 1
    pixels = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    # The jitter keeps channels on one line, such as the midline, from making the spline singular.
    spread = places + np.random.default_rng(0).normal(0, 1e-4, places.shape)
    surface = RBFInterpolator(spread, means)(pixels).clip(means.min(), means.max())
    return np.asarray(surface.reshape(_PIXELS, _PIXELS))


def _covered(points: Floats) -> Floats:
    """Return the outline of the part of the head that lies among the channels, or close to them."""
    turn = np.linspace(0, 2 * np.pi, 48)
    around = (points[:, None] + _REACH * np.c_[np.cos(turn), np.sin(turn)]).reshape(-1, 2)
    corners = around[ConvexHull(around).vertices]
    edge = np.linspace(corners, np.roll(corners, -1, axis=0), 8, endpoint=False, axis=1).reshape(-1, 2)
    return np.asarray(edge / np.maximum(1, np.linalg.norm(edge, axis=1, keepdims=True)))
