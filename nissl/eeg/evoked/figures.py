"""Figures of responses to events: one row for each sample."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl import figures
from nissl.arrays import Floats
from nissl.eeg.evoked.amplitude import AGAINST_ZERO, amplitudes
from nissl.eeg.evoked.clusters import Cluster
from nissl.eeg.evoked.decoding import Decoded
from nissl.eeg.evoked.epochs import EVERYWHERE
from nissl.eeg.evoked.report.results import minus
from nissl.eeg.evoked.samples import Sample, known_mean
from nissl.eeg.methods import milliseconds
from nissl.eeg.scalp.drawing import Head, plot_scalp
from nissl.findings import Finding
from nissl.phrases import counted, listed, p_if_tested

_TIME = "Time from event (ms)"
_MOST_TICKS = 16
Window = tuple[float, float]


def amplitude_figure(
    samples: Sequence[Sample],
    tests: Sequence[Finding],
    names: Sequence[str],
    window: Window,
    head: Head | None,
) -> Figure:
    figure, rows = _rows(samples, head)
    figures.caption(figure, f"Responses to {listed(names)}.")
    for sample, test, (waves, dots, *maps) in zip(samples, tests, rows, strict=True):
        plot_window(waves, sample, names, window, "Amplitude")
        figures.plot_dots(dots, amplitudes(sample.during(*window)), sample.labels, names, unit="trial")
        dots.set(ylabel=f"Mean amplitude ({sample.unit})", title=p_if_tested(test.p))
        if test.p is not None:
            how = "Welch's t with permutations among neighbouring trials"
            how = f"A {AGAINST_ZERO}, against zero" if sample.paired else how
            figures.caption(dots, f"{how}, {p_if_tested(test.p)}.")
        if head:
            inside = sample.others[EVERYWHERE].during(*window)
            _plot_head(maps[0], head, inside, inside.difference().mean(axis=-1), _contrast(names), window)
    _legend(figure, rows[0][0], names, len(samples))
    return figure


def plot_window(axes: Axes, sample: Sample, names: Sequence[str], window: Window, quantity: str) -> None:
    """Draw the mean over channels for each label, and shade the window that was measured."""
    _plot_time_course(axes, sample, sample.values, np.arange(len(sample.channels)), names, quantity)
    axes.axvspan(*np.multiply(1000, window), color="0.9", zorder=0)
    figures.caption(axes, f"Grey marks the window that was measured, {milliseconds(*window)}.")


def erp_figure(
    samples: Sequence[Sample],
    found: Sequence[Sequence[Cluster]],
    names: Sequence[str],
    window: Window,
    head: Head | None,
) -> Figure:
    figure, panels = _rows(samples, head)
    figures.caption(figure, f"Evoked responses: {' against '.join(names)}.")
    for sample, clusters, (waves, image, *maps) in zip(samples, found, panels, strict=True):
        _plot_time_course(waves, sample, sample.values, clusters[0].main, names, "Amplitude")
        figures.caption(
            waves, "The channels were chosen for their large difference, which they therefore overstate."
        )
        tested, rows = sample.during(*window), np.arange(len(sample.channels))
        span = _span(tested, clusters[0])
        if clusters[0].significant:
            waves.axvspan(*np.multiply(1000, span), color="0.9", zorder=0)
            figures.caption(waves, "Grey spans the largest cluster.")
        marked = np.any([each.mask & each.significant for each in clusters], axis=0)
        figures.caption(image, f"The difference, {minus(names)}, at each channel and time.")
        _plot_map(
            image, tested, rows.astype(float), tested.difference(), marked, _contrast(names), clusters[0]
        )
        step = -(-len(rows) // _MOST_TICKS)
        image.set_yticks(rows[::step], sample.channels[::step], fontsize=9)
        image.set_ylabel("Channel")
        image.invert_yaxis()
        if head:
            inside = tested.during(*span)
            _plot_head(maps[0], head, inside, inside.difference().mean(axis=-1), _contrast(names), span)
    _legend(figure, panels[0][0], names, len(samples))
    return figure


def power_figure(
    samples: Sequence[Sample],
    found: Sequence[Sequence[Cluster]],
    names: Sequence[str],
    window: Window,
    frequencies: Floats,
    head: Head | None,
) -> Figure:
    figure, panels = _rows(samples, head)
    contrast = _contrast(names)
    figures.caption(figure, f"Power over time and frequency: {contrast}.")
    for sample, clusters, (image, course, *maps) in zip(samples, found, panels, strict=True):
        tested, main = sample.during(*window), clusters[0].main
        marked = np.any([each.mask[main] & each.significant for each in clusters], axis=(0, 1))
        figures.caption(
            image,
            f"The difference in dB, averaged over {listed((sample.channels[at] for at in main), most=12)}. These were "
            "chosen for their large difference, which they therefore overstate.",
        )
        difference = known_mean(tested.difference()[main], 0)
        _plot_map(image, tested, frequencies, difference, marked, contrast, clusters[0])
        image.set_ylabel("Frequency (Hz)")
        # As for channels: the frequencies that hold at least half as much of the cluster as the fullest.
        cells = clusters[0].mask[main].sum(axis=(0, 2))
        low, high = np.flatnonzero(cells >= cells.max() / 2)[[0, -1]]
        band = "–".join(dict.fromkeys(f"{each:.0f}" for each in frequencies[[low, high]])) + " Hz"
        values = sample.values[:, :, low : high + 1].mean(axis=2)
        _plot_time_course(course, sample, values, main, names, f"{band} power re baseline")
        if head:
            span = _span(tested, clusters[0])
            inside = tested.during(*span)
            means = inside.difference()[:, low : high + 1].mean(axis=(1, 2))
            _plot_head(maps[0], head, inside, means, contrast, span, band)
    _legend(figure, panels[0][1], names, len(samples))
    return figure


def _contrast(names: Sequence[str]) -> str:
    return " − ".join(names if len(names) > 1 else [*names, "baseline"])


def _rows(samples: Sequence[Sample], head: Head | None) -> tuple[Figure, list[list[Axes]]]:
    """Return two panels for each sample, and a third if there is a head to draw on."""
    columns = 3 if head else 2
    figure, axes = figures.panels(columns, len(samples), height=3.6, width=10.2 if head else 7.6)
    return figure, [axes[at : at + columns] for at in range(0, len(axes), columns)]


def _span(tested: Sample, cluster: Cluster) -> Window:
    """Return the times of a significant cluster, or else all that were tested."""
    times = tested.times[np.nonzero(cluster.mask)[-1]] if cluster.significant else tested.times
    return float(times.min()), float(times.max())


def _plot_head(
    axes: Axes, head: Head, inside: Sample, values: Floats, contrast: str, window: Window, band: str = ""
) -> None:
    when = ", ".join(filter(None, [milliseconds(*window), band]))
    figures.caption(
        axes, f"The mean difference, {contrast}, over {when} at each channel. No channel is tested alone."
    )
    plot_scalp(axes, head, values, f"Difference ({inside.unit})", when, is_signed=True)


def decoding_figure(people: Sequence[Decoded], names: Sequence[str]) -> Figure:
    figure, (left, right) = figures.panels(2)
    figures.caption(figure, f"Decoding {listed(names)} from single trials.")
    if len(people) == 1:
        figures.plot_held_out(left, people[0].decoding, people[0].labels, names, unit="trial")
        figures.plot_null(right, people[0].decoding)
        return figure
    for at, each in enumerate(people):
        left.plot([at, at], each.decoding.interval, color=figures.colour(0), linewidth=1)
        left.plot(at, each.decoding.balanced_accuracy, "o", color=figures.colour(0), markersize=4)
    left.axhline(1 / len(names), color="0.3", linestyle="--", linewidth=1)
    step = -(-len(people) // _MOST_TICKS)
    left.set_xticks(
        range(0, len(people), step), [each.subject for each in people[::step]], rotation=90, fontsize=9
    )
    left.set(ylim=(0, 1.02), ylabel="Balanced accuracy", title="Each person; dashed: chance")
    figures.caption(
        left,
        f"Each dot is the balanced accuracy of one of {counted(len(people), 'person')} on held-out trials, and its bar "
        "the 95% confidence interval. The dashed line is chance.",
    )
    figures.plot_confusion(right, np.mean([each.decoding.confusion for each in people], axis=0), names)
    figures.caption(right, "The shares are means over people.")
    return figure


def _plot_time_course(
    axes: Axes, sample: Sample, values: Floats, channels: np.ndarray, names: Sequence[str], quantity: str
) -> None:
    axes.axhline(0, color="0.6", linewidth=0.8)
    axes.axvline(0, color="0.6", linewidth=0.8)
    chosen = [sample.channels[at] for at in channels]
    whose = f" of {sample.subject}" if sample.subject else ""
    figures.caption(
        axes,
        f"{quantity}{whose} over time, at {'the mean of ' if len(chosen) > 1 else ''}{listed(chosen, most=12)}.",
    )
    curves = known_mean(values[:, channels], 1)
    figures.plot_curves(
        axes, 1000 * sample.times, curves, sample.labels, names, unit=sample.unit_of_inference
    )
    title = figures.wrapped(f"{sample.subject or 'All people'}: {listed(chosen, most=2)}", 26)
    axes.set(xlabel=_TIME, ylabel=figures.wrapped(f"{quantity} ({sample.unit})", 32), title=title)


def _plot_map(
    axes: Axes, sample: Sample, rows: Floats, values: Floats, marked: np.ndarray, title: str, largest: Cluster
) -> None:
    across, down = _edges(1000 * sample.times), _edges(rows)
    limit = np.nanmax(np.abs(values))
    mesh = axes.pcolormesh(across, down, values, cmap="RdBu_r", vmin=-limit, vmax=limit, rasterized=True)
    axes.figure.colorbar(mesh, ax=axes, label=f"Difference ({sample.unit})", pad=0.02)
    row, column = np.nonzero(np.diff(np.pad(marked, ((0, 0), (1, 1))), axis=1))
    axes.vlines(across[column], down[row], down[row + 1], color="black", linewidth=0.8)
    row, column = np.nonzero(np.diff(np.pad(marked, ((1, 1), (0, 0))), axis=0))
    axes.hlines(down[row], across[column], across[column + 1], color="black", linewidth=0.8)
    axes.set(xlabel=_TIME, title=figures.wrapped(title, 26))
    outline = "Outlines enclose the significant clusters" if marked.any() else "No cluster is significant"
    figures.caption(
        axes,
        f"{outline} (cluster-mass permutation test, n = {counted(sample.n, sample.unit_of_inference)}; the largest: "
        f"{p_if_tested(largest.p)}).",
    )


def _edges(centres: Floats) -> Floats:
    half = (centres[1] - centres[0]) / 2 if len(centres) > 1 else 0.5
    return np.append(centres - half, centres[-1] + half)


def _legend(figure: Figure, axes: Axes, names: Sequence[str], rows: int) -> None:
    if rows > 1:  # The first row's counts do not hold for the others.
        for line, name in zip(axes.get_legend_handles_labels()[0], names, strict=True):
            line.set_label(name)
    figures.legend_below(figure, axes)
