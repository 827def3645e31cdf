"""Panels that compare groups. `labels` gives each row's position in `names`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullFormatter
from numpy.typing import ArrayLike

from nissl.figures.axes import whole_ticks
from nissl.figures.captions import caption
from nissl.figures.contents import Column, GroupPlot, categories
from nissl.figures.grouped import plot_groups
from nissl.figures.style import colour
from nissl.phrases import counted, listed
from nissl.stats.intervals import mean_interval
from nissl.styles import COLOURS


def plot_dots(
    axes: Axes,
    values: ArrayLike,
    labels: ArrayLike,
    names: Sequence[str],
    ticks: bool = True,
    error_bars: str = "interval",
    unit: str = "unit",
) -> None:
    """Plot one dot per unit, with each group's mean and its 95% interval.

    `values` are drawn in `axes`. `labels` count the groups from 0, and `names` go under them if `ticks`.
    `error_bars` may be "sem" or "sd" instead. `unit` says what a dot is, such as "mouse", for the legend.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.plot_dots(axes[0], [1, 2, 4, 5], [0, 0, 1, 1], ["control", "mutant"])
    """
    outcome, positions = Column(name="value", values=np.asarray(values)), np.asarray(labels, float)
    positions = np.where(np.isin(positions, range(len(names))), positions, np.nan)
    fields = {
        "outcome": outcome,
        "across": categories("group", np.broadcast_to(positions, outcome.values.shape), names),
        "units": np.arange(len(outcome.values)),
    }
    looks = {"noun": unit, "error_bars": error_bars, "has_ticks": ticks}
    plot_groups(axes, GroupPlot.model_validate(fields | looks))


def plot_curves(
    axes: Axes,
    x: ArrayLike,
    curves: ArrayLike,
    labels: ArrayLike,
    names: Sequence[str],
    unit: str = "unit",
    band: bool = True,
) -> None:
    """Plot each group's mean curve and its 95% band. `curves` has one row per unit; NaN is skipped.

    They are drawn in `axes` over `x`. `labels` count the groups from 0, and `names` are for the key.
    `unit` says what a row is, such as "trial", for the legend. Without `band`, only the means are drawn.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.plot_curves(axes[0], [0, 1], [[1, 2], [2, 4], [1, 3]], [0, 0, 0], ["control"])
    """
    for group, name in enumerate(names):
        own = np.asarray(curves)[np.equal(labels, group)]
        mean, low, high = mean_interval(own)
        dashes = ("-", "--", ":")[group // len(COLOURS) % 3]
        axes.plot(x, mean, color=colour(group), linestyle=dashes, label=f"{name} (n = {len(own)})")
        if band:
            axes.fill_between(x, low, high, color=colour(group), alpha=0.2, linewidth=0)
    axes.margins(x=0)
    sizes = [counted(int(np.equal(labels, group).sum()), unit) for group in range(len(names))]
    named = [f"{size} ({name})" for size, name in zip(sizes, names, strict=True)] if len(names) > 1 else sizes
    caption(axes, f"Lines show the mean{', and bands its 95% confidence interval' if band else ''}.")
    caption(axes, f"n = {listed(named, most=12)}.")


def plot_spectra(
    axes: Axes,
    frequencies: ArrayLike,
    power: ArrayLike,
    labels: ArrayLike,
    names: Sequence[str],
    unit: str = "person",
    band: bool = True,
) -> None:
    """Plot group spectra from 1 Hz up. `power` is people by channels by frequencies, in µV²/Hz."""
    shown = np.greater_equal(frequencies, 1)
    decibels = 10 * np.log10(np.nanmean(np.asarray(power)[..., shown], axis=1))
    plot_curves(axes, np.asarray(frequencies)[shown], decibels, labels, names, unit, band)
    caption(axes, "Power was averaged over the channels, and then taken in decibels.")
    axes.set(xscale="log", xlabel="Frequency (Hz)", ylabel="Power (dB re 1 µV²/Hz)")
    axes.set_xticks([each for each in (1, 2, 4, 8, 13, 30, 100) if each <= np.max(frequencies)])
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def plot_raster(axes: Axes, trains: Sequence[np.ndarray], labels: ArrayLike) -> None:
    """Plot one row of ticks per trial, group by group and in order within each."""
    groups = np.asarray(labels)
    rows = np.argsort(np.argsort(groups, kind="stable")) + 1
    # One line of markers per group stays quick for thousands of trials, and no tick shrinks out of sight.
    height = float(np.clip(150 / len(trains), 0.5, 12))
    for group in np.unique(groups):
        own = np.flatnonzero(groups == group).tolist()
        x = np.concatenate([trains[trial] for trial in own])
        y = np.repeat(rows[own], [len(trains[trial]) for trial in own])
        width = 0.7 if len(trains) <= 500 else 0.3
        axes.plot(x, y, "|", color=colour(group), markersize=height, markeredgewidth=width, rasterized=True)
    axes.set_ylim(len(trains) + 0.5, 0.5)
    whole_ticks(axes.yaxis)
    caption(
        axes, f"Each tick is a spike, and each row one of {counted(len(trains), 'trial')}, sorted by group."
    )


def peak_order(rates: ArrayLike) -> np.ndarray:
    """Return the units in the order of `plot_unit_map`'s rows."""
    return np.argsort(np.ma.masked_invalid(rates)[::2].mean(axis=0).argmax(axis=0), kind="stable")


def plot_unit_map(axes: Axes, edges: np.ndarray, rates: ArrayLike) -> None:
    """Plot every unit's time course. `rates` is trials by bins by units.

    Sorting by peak draws a sequence even in noise, so one half of the trials sorts and the other is shown.
    """
    observed = np.ma.masked_invalid(rates)
    order = peak_order(rates)
    means = observed[1::2].mean(axis=0).T[order]
    change = means - means.mean(axis=1, keepdims=True)
    reach = float(np.percentile(np.abs(change.filled(0)), 98)) or 1.0
    extent = (edges[0], edges[-1], len(order) + 0.5, 0.5)
    image = axes.imshow(
        change, cmap="PuOr_r", vmin=-reach, vmax=reach, aspect="auto", extent=extent, interpolation="none"
    )
    axes.figure.colorbar(image, ax=axes, label="Rate − mean (spikes/s)", pad=0.02, extend="both")
    axes.set(title="All units", ylabel="Unit, by peak in other trials")
    caption(
        axes,
        f"Each row is one of {counted(len(order), 'unit')}: its mean rate in every other trial, minus its own mean. "
        "The remaining trials sorted the rows, by the time of the peak.",
    )
