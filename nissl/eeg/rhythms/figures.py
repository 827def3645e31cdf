"""The figures of quality, spectral fits and connectivity."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.arrays import Floats
from nissl.eeg.figures import FEWEST_FOR_INTERVAL
from nissl.eeg.rhythms.quality import Excerpt
from nissl.eeg.rhythms.screening import Checked
from nissl.eeg.rhythms.study import RestingStudy
from nissl.eeg.spectra import Sensor
from nissl.figures import caption, plot_curves, scale_bar, source_data
from nissl.figures.style import clipped, colour, grid, legend_below, wrapped
from nissl.phrases import counted, listed
from nissl.selection.rows import Selection


def quality_figure(found: Sequence[Checked], peers: Sequence[Checked], sensor: Sensor) -> Figure:
    """The recording with most faults, before and after cleaning, and its place among the others."""
    usable = [(each, each.quality) for each in found if each.quality]
    shown, own = max(usable, key=lambda pair: (len(pair[0].faults), len(pair[1].bad), pair[1].artefact_share))
    among = len(usable) + len(peers) > 1
    figure, (spectrum, traces, image, *rest) = grid(4, 2, 3.5) if among else grid(3, 3, 4)
    caption(
        figure, f"Quality of {shown.name}{', the recording with most faults' if len(usable) > 1 else ''}."
    )
    name, inside = clipped(shown.name, 24), (own.frequencies >= 0.5) & (own.frequencies <= 130)
    for power, label, shade in ((own.before, "As recorded", "0.55"), (own.after, "Cleaned", colour(0))):
        spectrum.plot(own.frequencies[inside], 10 * np.log10(power[inside]), color=shade, label=label)
    spectrum.set(title=name, xlabel="Frequency (Hz)", ylabel=f"Power (dB re 1 {sensor.squared}/Hz)")
    spectrum.legend(fontsize=9)
    caption(
        spectrum,
        "The mean spectrum of the good channels, as recorded (grey) and over the clean epochs after cleaning.",
    )
    _plot_traces(traces, own.excerpt, sensor)

    extent = (0.5, own.swing.shape[1] + 0.5, len(own.channels) - 0.5, -0.5)
    drawn = image.imshow(
        own.swing, cmap="cividis", vmin=0, vmax=5, aspect="auto", extent=extent, interpolation="none"
    )
    figure.colorbar(drawn, ax=image, label="Peak to peak / typical", extend="max", pad=0.02)
    _name_rows(
        image,
        [f"{each} ×" if each in own.bad else each for each in own.channels],
        np.flatnonzero(np.isin(own.channels, list(own.bad))).tolist(),
    )
    image.set(title="× bad channel" if own.bad else "No bad channel", xlabel="Epoch of 4 s")
    caption(
        image,
        "Each channel's peak-to-peak amplitude in each epoch after cleaning, over the median of the good ones.",
    )

    for axes in rest:
        kinds = (
            ("Others", "0.7", peers),
            ("Usable", colour(0), [each for each in found if not each.faults]),
            ("Flagged", colour(1), [each for each in found if each.faults]),
        )
        for label, shade, members in kinds:
            points = [
                (each.quality.amplitude, each.quality.usable / each.quality.seconds)
                for each in members
                if each.quality
            ]
            if points:
                x, y = np.transpose(points)
                axes.scatter(x, y, s=22, color=shade, label=label, alpha=0.8, linewidths=0)
        axes.set(title="One dot per recording", xlabel=f"RMS amplitude,\n1–45 Hz ({sensor.unit})")
        axes.set(ylabel="Usable share of the time", ylim=(0, 1.05), xlim=(0, 1.05 * axes.dataLim.x1))
        caption(
            axes,
            f"Each dot is one of {counted(len(usable) + sum(bool(each.quality) for each in peers), 'recording')}.",
        )
        legend_below(figure, axes)
    return figure


def _plot_traces(axes: Axes, excerpt: Excerpt, sensor: Sensor) -> None:
    step = max(2 * np.median(np.ptp(excerpt.after, axis=1)), np.nanmax(np.abs(excerpt.before)) / 2)
    levels = -step * np.arange(len(excerpt.channels))
    for rows, shade in ((excerpt.before, "0.65"), (excerpt.after, colour(0))):
        axes.plot(excerpt.times, rows.T + levels, color=shade, linewidth=0.6)
    axes.set_yticks(levels, excerpt.channels, fontsize=9)
    source_data(
        axes,
        {
            "Channel": np.repeat(excerpt.channels, len(excerpt.times)),
            "Time (s)": np.tile(excerpt.times, len(levels)),
            f"As recorded, less its offset ({sensor.unit})": excerpt.before.ravel(),
            f"Cleaned ({sensor.unit})": excerpt.after.ravel(),
        },
    )
    axes.margins(x=0)
    axes.set_title("Around the largest swing")
    scale_bar(axes, x=(1, "s"), y=(None, sensor.unit))
    caption(
        axes,
        f"{counted(len(levels), 'good channel')} from {excerpt.times[0]:.0f} to {excerpt.times[-1]:.0f} s, as recorded "
        "(grey) and after cleaning, before any epoch was rejected.",
    )


def plot_flattened(axes: Axes, rows: Selection, frequencies: Floats, above: Floats) -> None:
    """Draw what the aperiodic background leaves of each group's spectrum. `above` is in log10 power."""
    caption(axes, "Each spectrum minus its own fitted aperiodic component.")
    plot_curves(
        axes,
        frequencies,
        10 * above,
        rows.labels,
        rows.names,
        "person",
        min(rows.sizes) >= FEWEST_FOR_INTERVAL,
    )
    axes.axhline(0, color="0.5", linewidth=0.8)
    axes.set(title="Background removed", xlabel="Frequency (Hz)", ylabel="Above background (dB)")


def plot_links(axes: Axes, study: RestingStudy, links: Floats, what: str) -> None:
    """Draw the links of one band: the difference between the first two groups or conditions, or else the mean.

    `links` is the study's rows by bands by links. The band is the one where what is drawn is largest.
    """
    cohort, own = study.cohort, np.ma.masked_invalid(links)
    labels, names = study.rows.labels, study.rows.names
    if study.grouped and study.paired:
        first_state, second_state, *_ = study.by_state(own)
        own, labels, names = first_state - second_state, cohort.people.labels, cohort.people.names
    is_difference = len(names) > 1
    shown, title = own.mean(axis=0), "Mean"
    if is_difference:
        shown = own[labels == 0].mean(axis=0) - own[labels == 1].mean(axis=0)
        title = f"{clipped(names[0], 14)} − {clipped(names[1], 14)}"
    band = int(np.abs(shown).mean(axis=1).argmax())
    first, second = np.triu_indices(len(cohort.picks), 1)
    square = np.full((len(cohort.picks),) * 2, np.nan)
    square[first, second] = square[second, first] = shown[band].filled(np.nan)
    reach = float(np.nanmax(np.abs(square)))
    colours, lowest = ("RdBu_r", -reach) if is_difference else ("cividis", 0)
    axes.set_facecolor("0.8")
    drawn = axes.imshow(square, cmap=colours, vmin=lowest, vmax=reach, aspect="auto")
    label = "Difference" if is_difference else "Mean"
    axes.figure.colorbar(drawn, ax=axes, label=label, pad=0.02)
    _name_rows(axes, cohort.picks)
    axes.set_title(wrapped(f"{title}, {list(cohort.bands)[band]}", 26))
    axes.set_xticks(
        axes.get_yticks(), [each.get_text() for each in axes.get_yticklabels()], rotation=90, fontsize=8.5
    )
    drawn_as = (
        f"The difference in mean {what}, {names[0]} minus {names[1]},"
        if is_difference
        else f"The mean {what}"
    )
    change = (
        f" Each person gave the change {' minus '.join(study.conditions[:2])}."
        if study.grouped and study.paired
        else ""
    )
    strongest = ", the band in which it is largest" if len(cohort.bands) > 1 else ""
    sizes = listed(np.bincount(labels)[:2].tolist())
    caption(
        axes,
        f"{drawn_as} for each pair of channels in {list(cohort.bands)[band]}{strongest} (n = {sizes}). "
        f"Grey has no value.{change}",
    )


def _name_rows(axes: Axes, names: Sequence[str], first: Sequence[int] = ()) -> None:
    """Name as many rows as fit, beginning with those at `first`."""
    step, rows = -(-len(names) // 19), list[int]()
    for row in (*first, *range(len(names))):
        if all(abs(row - other) >= step for other in rows):
            rows.append(row)
    axes.set_yticks(sorted(rows), [names[row] for row in sorted(rows)], fontsize=8.5)
