"""Slices of maps, head motion and time courses. Every volume here is zero outside the brain."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.figures.captions import caption
from nissl.figures.groups import plot_curves
from nissl.figures.style import colour, legend_below, panels, wrapped
from nissl.mri.images import grids
from nissl.mri.runs import MOTION, Run
from nissl.mri.task.maps import UNCORRECTED_Z, Map
from nissl.mri.task.quality import MOVED_MM
from nissl.phrases import number

_COLD_HOT = LinearSegmentedColormap.from_list(
    "cold to hot",
    [
        (0, "#c8ffff"),
        (0.3, "#1e78ff"),
        (0.499, "#0030c0"),
        (0.501, "#b00000"),
        (0.7, "#ff5000"),
        (1, "#ffff50"),
    ],
)
_SLICES = 6


def map_figure(
    found: Map, background: NDArray[Any], voxel: int, title: str, space: str, threshold: str
) -> Figure:
    """Return three cuts through a voxel, and axial slices below them. `background` has a value for each voxel."""
    is_shown = found.passing(1) | found.passing(-1)
    if not is_shown.any():
        is_shown, threshold = np.abs(found.z) > UNCORRECTED_Z, "nothing survives; p < 0.002, uncorrected"
    marked = np.arange(len(found.z)) == voxel
    (under, over, mark), sizes = _upright(
        found.mask, found.affine, background, np.where(is_shown, found.z, np.nan), marked
    )
    at, place = np.argwhere(mark == 1)[0], found.place(voxel)
    cuts = [axis for axis in range(3) if min(np.delete(under.shape, axis)) > 1] or [2]
    has_slices = len(cuts) == 3
    figure, axes = panels(
        len(cuts), 1 + has_slices, height=2.3 if has_slices else 3.5, width=8 if has_slices else 6
    )
    limits = np.nanpercentile(under, 99) * 1.25, max(np.abs(found.z).max(), 4)
    for panel, axis in zip(axes, cuts, strict=False):
        across, up = np.delete(np.arange(3), axis)
        cut = under.take(at[axis], axis), over.take(at[axis], axis)
        image = _show(panel, *cut, sizes[up] / sizes[across], *limits)
        panel.plot(at[across], at[up], "+", color="#00e070", markersize=9)
        panel.set_title(f"{'xyz'[axis]} = {number(round(place[axis]))} mm")
        caption(panel, "Cuts through the peak, which the cross marks.")
    if has_slices:
        cell = axes[3].get_subplotspec().get_gridspec()[1, :]  # type: ignore[union-attr]
        axes[3].set_subplotspec(cell)
        for spare in axes[4:]:
            spare.remove()
        axes[3].set_title("d", loc="left", fontweight="bold", x=-0.04)
        _show(axes[3], _mosaic(under), _mosaic(over), sizes[1] / sizes[0], *limits)
        axes[3].set_title("Axial slices; the brain's left is on the left")
        caption(axes[3], "Evenly spaced axial slices, from the bottom up.")
    figure.colorbar(image, ax=figure.axes, label="z", shrink=0.7, pad=0.02)
    figure.supxlabel(wrapped(f"{title} ({threshold})", int(12 * figure.get_figwidth())), fontsize=10.5)
    caption(figure, f"{title}, over the mean functional image, in {space} ({threshold}).")
    return figure


def quality_figure(run: Run, tsnr: Floats, name: str) -> Figure:
    """Return one run's motion over time, a sample of its voxels as a carpet, and its map of tSNR."""
    figure, axes = panels(1, 2 + 2 * run.has_motion, height=1.7, width=8)
    times = np.arange(len(run.values)) * run.tr
    if run.has_motion:
        moves = run.confounds[MOTION].to_numpy() * np.repeat([1, 180 / np.pi], 3)
        for index, label in enumerate(("x", "y", "z", "pitch", "roll", "yaw")):
            dashes = "-" if index < 3 else "--"
            axes[0].plot(
                times, moves[:, index] - moves[0, index], dashes, color=colour(index % 3), lw=1, label=label
            )
        axes[0].set(ylabel="Position\n(mm or °)", xlim=times[[0, -1]])
        caption(axes[0], "Translations (solid) and rotations (dashed) from the first volume.")
        axes[1].plot(times, run.displacement, color="0.2", lw=1)
        axes[1].axhline(MOVED_MM, color="0.5", linestyle=":")
        axes[1].set(ylabel="Framewise\ndisplacement (mm)", xlim=times[[0, -1]], ylim=(0, None))
        caption(axes[1], f"Framewise displacement; the dotted line is at {MOVED_MM} mm.")
        legend_below(figure, axes[0])
    carpet = ((run.values - run.values.mean(axis=0)) / run.values.std(axis=0)).T
    axes[-2].imshow(
        carpet, cmap="gray", vmin=-2, vmax=2, aspect="auto", extent=(0, times[-1], 0, len(carpet))
    )
    axes[-2].set(xlabel="Time (s)", ylabel="Voxels", yticks=[])
    caption(axes[-2], "A sample of the brain's voxels, each as a z-score from −2 to 2.")
    (volume,), sizes = _upright(run.mask, run.affine, tsnr)
    image = axes[-1].imshow(
        _mosaic(volume).T, origin="lower", aspect=sizes[1] / sizes[0], vmin=0, vmax=np.percentile(tsnr, 99)
    )
    axes[-1].set_axis_off()
    figure.colorbar(image, ax=axes[-1], label="tSNR", pad=0.01)
    caption(axes[-1], "Temporal signal-to-noise ratio in axial slices.")
    axes[0].set_title(wrapped(name, 70))
    caption(figure, f"Quality of the run {name}.")
    return figure


def plot_courses(
    axes: Axes, lags: Floats, courses: Floats, labels: Sequence[int], names: Sequence[str], unit: str
) -> None:
    """Plot the mean signal around the onsets. `courses` has a row for each unit in each condition."""
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.axvline(0, color="0.6", linewidth=0.8)
    plot_curves(axes, lags, courses, labels, names, unit, band=len(courses) > 2 * len(names))
    axes.set(xlabel="Time from onset (s)", ylabel="Signal change (%)")
    caption(axes, "Drift, motion and the modelled responses to other conditions are removed.")


def _upright(
    mask: NDArray[Any], affine: NDArray[Any], *maps: NDArray[Any]
) -> tuple[list[NDArray[Any]], Floats]:
    """Return volumes that run to the right, the front and the top, cut to the brain, and their voxels' size."""
    from nibabel import orientations

    turn = orientations.io_orientation(affine)
    box = tuple(slice(each.min(), each.max() + 1) for each in np.nonzero(mask))
    volumes = np.full((len(maps), *mask.shape), np.nan, np.float32)
    volumes[:, mask] = maps
    sizes = grids.voxel_mm(affine)[np.argsort(turn[:, 0])]
    return [orientations.apply_orientation(each[box], turn) for each in volumes], sizes


def _mosaic(volume: NDArray[Any]) -> NDArray[Any]:
    slices = np.unique(np.linspace(0, volume.shape[2] - 1, _SLICES + 2)[1:-1].round().astype(int))
    return np.concatenate([np.pad(volume[..., each], 1, constant_values=np.nan) for each in slices])


def _show(
    axes: Axes, under: NDArray[Any], over: NDArray[Any], aspect: float, white: float, top: float
) -> Any:
    looks: dict[str, Any] = {"origin": "lower", "aspect": aspect, "interpolation": "nearest"}
    axes.imshow(under.T, cmap="gray", vmin=0, vmax=white, **looks)
    axes.set_axis_off()
    return axes.imshow(over.T, cmap=_COLD_HOT, vmin=-top, vmax=top, **looks)
