"""The figures of the spike recipes."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.figures import COLOURS, caption, colour, legend_below, panels, plot_dots, whole_ticks
from nissl.figures.axes import name_rows
from nissl.figures.groups import peak_order, plot_curves, plot_raster, plot_unit_map
from nissl.figures.style import clipped, wrapped
from nissl.findings import ALPHA, Finding
from nissl.phrases import counted, listed, p_if_tested
from nissl.selection.rows import Selection
from nissl.spikes import quality
from nissl.spikes.aligned import Aligned
from nissl.spikes.population.sliding import Sliding
from nissl.spikes.population.tensors import Decomposition
from nissl.spikes.population.trajectories import Paths
from nissl.spikes.relabelled import Labels, family_wise
from nissl.spikes.tuning import Scale, Selectivity, condition_means
from nissl.spikes.windows import Binned
from nissl.stats import mean_interval, split_half


def quality_figure(units: pd.DataFrame, limits: Mapping[str, Sequence[float]]) -> Figure:
    figure, axes = panels(2, 2, height=2.5)
    labels = {
        quality.RATE: "Rate (spikes/s)",
        quality.CONTAMINATION: "Refractory violation ratio",
        quality.PRESENCE: "Presence (share of the session)",
        quality.DRIFT: "Drift, (late − early) / (late + early)",
    }
    for panel, (column, label) in zip(axes, labels.items(), strict=True):
        values, bounds = units[column], limits[column]
        if column == quality.CONTAMINATION and values.max() > (most := 4 * bounds[0]):
            values, label = values.clip(upper=most), f"{label} (capped at {most:g})"
        reach = np.r_[values.dropna(), bounds]
        edges = np.histogram_bin_edges(reach, 24)
        panel.locator_params(axis="x", nbins=5)
        if column == quality.RATE and (reach > 0).all() and np.ptp(reach):
            edges = np.geomspace(reach.min() / 1.1, reach.max() * 1.1, 25)
            panel.set_xscale("log")
            panel.xaxis.set_major_formatter("{x:g}")
            panel.tick_params(which="minor", labelbottom=False)
        stacks = [values[units["passes"] == passes].dropna() for passes in (True, False)]
        panel.hist(
            stacks, edges.tolist(), stacked=True, color=COLOURS[:2], label=["Passes all", "Fails one or more"]
        )
        for bound in bounds:
            panel.axvline(bound, color="0.3", linestyle="--", linewidth=1, label="Limit")
        panel.set(xlabel=label, ylabel="Units")
        caption(panel, f"{label}; n = {counted(int(values.count()), 'unit')}.")
        whole_ticks(panel.yaxis)
    caption(
        figure,
        "Quality of the sorted units. Bars count units, stacked by whether they pass all criteria, and "
        "dashed lines are the limits.",
    )
    legend_below(figure, axes[0])
    return figure


def tuning_figure(
    rates: Floats, trials: Selection, ids: pd.Index, scale: Scale, found: Selectivity, p: float | None
) -> Figure:
    tested = len(found.shares) > 1
    figure, (example, every, *share) = panels(2 + tested)
    labels, units, order, how = trials.labels, np.arange(len(ids)), np.arange(len(ids)), "unsorted"
    try:
        with output.muted():
            half = split_half(np.sqrt(rates), labels)
        rates, labels, units, how = rates[half.trials], half.labels, half.neurons, "sorted on other trials"
        order = units[np.argsort(half.preferred, kind="stable")]
    except InputError:
        pass  # Conditions in a few blocks have no independent halves, so nothing is chosen or sorted.
    own = rates[:, units[0]]
    if scale.values is None:
        plot_dots(example, own, labels, trials.names, unit="trial")
        example.set_ylabel("Rate (spikes/s)")
    else:
        example = _plot_tuning_curve(example, own, labels, scale.values, scale.period, trials.target)
    is_held_out = how != "unsorted"
    example.set_title(f"Unit {ids[units[0]]}" + (", held-out trials" if is_held_out else ""))
    caption(figure, f"Selectivity for {trials.target}.")
    caption(
        example,
        "This unit was the most selective in the other half of the trials."
        if is_held_out
        else "This is the first unit.",
    )
    caption(
        every,
        f"Each row is one of {counted(len(order), 'unit')}, {how}: its mean rate in each condition, in SD of "
        f"its rate over {counted(len(rates), 'trial')}.",
    )
    change = (condition_means(rates, labels) - rates.mean(axis=0)) / np.maximum(rates.std(axis=0), 1e-12)
    reach = float(np.abs(change).max()) or 1.0
    image = every.imshow(
        change.T[order],
        cmap="PuOr_r",
        vmin=-reach,
        vmax=reach,
        aspect="auto",
        interpolation="none",
        extent=(-0.5, len(change) - 0.5, len(order) + 0.5, 0.5),
    )
    figure.colorbar(image, ax=every, label="Rate (SD from the unit's mean)")
    names = [clipped(name.removeprefix(f"{trials.target} "), 16) for name in trials.names]
    every.set_xticks(range(len(names)), names, fontsize=9)
    if len(names) * max(map(len, names)) > 24:
        for label in every.get_xticklabels():
            label.set(rotation=40, ha="right", rotation_mode="anchor")
    every.set(title="All units", ylabel=f"Unit, {how}")
    name_rows(every.yaxis, ids[order], ticks=0)
    for panel in share:
        panel.hist(
            found.uncorrected[1:],
            np.linspace(0, 1, min(len(ids), 40) + 2).tolist(),
            color="0.7",
            label="Relabelled",
        )
        panel.axvline(found.uncorrected[0], color=colour(1), label="Observed")
        panel.set(xlabel="Share of units with p < 0.05", ylabel="Relabellings")
        legend_below(figure, panel)
        caption(
            panel,
            "The line is the observed share of units with an uncorrected permutation p < 0.05, and the bars "
            f"count that share in {counted(len(found.uncorrected) - 1, 'relabelling')} of the trials "
            f"({p_if_tested(p)}).",
        )
    return figure


def _plot_tuning_curve(
    panel: Axes, rates: Floats, labels: Labels, values: Floats, period: float, name: str
) -> Axes:
    """Plot one unit's mean rate at each value, and return the panel, which is a polar one for a circle."""
    rising = np.argsort(values % period if period else values)
    mean, low, high = np.array([mean_interval(rates[labels == each]) for each in rising]).T
    places, sizes = values[rising], np.bincount(labels)
    if period:
        figure, place, letter = panel.figure, panel.get_subplotspec(), panel.get_title(loc="left")
        assert place
        panel.remove()
        panel = figure.add_subplot(place, projection="polar")
        panel.set_title(letter, loc="left", fontweight="bold", x=-0.2)
        places, quarters = 2 * np.pi * (places % period) / period, np.arange(4) / 4
        panel.set_xticks(
            2 * np.pi * quarters,
            [f"{period * each:.3g}{'°' if period in (180, 360) else ''}" for each in quarters],
        )
        panel.plot(np.r_[places, places[0] + 2 * np.pi], np.r_[mean, mean[0]], color=colour(0))
        panel.set_xlabel(f"{clipped(name, 30)}\nRadius: rate (spikes/s)")
        panel.yaxis.set_major_locator(MaxNLocator(3))
        panel.tick_params(axis="y", labelsize=8)
        panel.spines["polar"].set_color("0.7")
    else:
        panel.plot(places, mean, color=colour(0))
        panel.set(xlabel=clipped(name, 30), ylabel="Rate (spikes/s)")
    panel.vlines(places, np.maximum(low, 0), high, color=colour(0), linewidth=1)
    panel.plot(places, mean, "o", color=colour(0), markersize=4)
    panel.set_ylim(0, 1.15 * max(np.nanmax(np.r_[mean, high]), 1e-9))
    count = listed(dict.fromkeys([sizes.min(), sizes.max()]), "to")
    caption(
        panel,
        f"Dots are the mean rate at each value of {name}, and bars its 95% confidence interval (n = {count} "
        "trials each).",
    )
    return panel


def sliding_figure(binned: Binned, times: Floats, result: Sliding) -> Figure:
    figure, (panel,) = panels(width=6.5)
    panel.plot(times, result.accuracy, label="Held out, with 95% interval")
    panel.fill_between(times, result.intervals[:, 0], result.intervals[:, 1], alpha=0.2, linewidth=0)
    panel.axhline(1 / len(binned.aligned.trials.names), color="0.3", linestyle=":", label="Chance")
    caption(figure, f"Decoding of {binned.aligned.trials.target} over time.")
    caption(
        panel,
        "The line is the held-out balanced accuracy at each window's centre, the band its 95% interval, and "
        f"the dotted line chance ({_sizes(binned)}).",
    )
    _mark_significant(panel, times, result.null_peaks, result.p, result.accuracy)
    _time_axis(panel, binned)
    panel.set(ylabel="Balanced accuracy", ylim=(None, 1.02))
    legend_below(figure, panel)
    return figure


def paths_figure(binned: Binned, paths: Paths, distances: Floats) -> Figure:
    figure, (plane, variance, apart) = panels(3)
    names, times = binned.aligned.trials.names, binned.times
    for name, path, shade in zip(names, paths.scores, _shades(len(names)), strict=True):
        plane.plot(path[:, 0], path[:, 1], color=shade, label=name)
        plane.plot(*path[0, :2], "o", color=shade, markerfacecolor="white")
        if times[0] < 0 < times[-1]:
            plane.plot(*path[np.abs(times).argmin(), :2], "o", color=shade)
    plane.set(title="○ start   ● event", xlabel="PC 1 (normalised rate)", ylabel="PC 2 (normalised rate)")
    caption(figure, "Population trajectories.")
    caption(
        plane,
        f"Each line is a condition's mean activity on the first two principal components ({_sizes(binned)}). "
        "An open circle marks the window's start, and a filled one the event, where the window holds it.",
    )
    caption(
        variance,
        "Cumulative share of the variance of the means that the components fit (grey), and that they predict "
        "from one half of the trials in the other (black).",
    )
    caption(
        apart,
        "The line is the cross-validated squared distance "
        f"{'between the conditions' if len(names) > 1 else 'of the path from its centre'} in each bin.",
    )
    counts = np.arange(1, len(paths.fitted) + 1)
    variance.plot(counts, paths.fitted, "o-", color="0.6", markersize=3, label="Fitted")
    variance.plot(counts, paths.held_out, "o-", color="black", markersize=3, label="Held out")
    variance.set(xlabel="Components", ylabel="Share of variance of the means")
    whole_ticks(variance.xaxis)
    variance.legend()
    apart.plot(times, distances[0], color="black")
    _mark_significant(apart, times, distances[1:].max(axis=1), family_wise(distances), distances[0])
    _time_axis(apart, binned)
    apart.set(title="Between conditions" if len(names) > 1 else "From the path's centre")
    apart.set_ylabel("Squared distance per unit")
    if len(distances) > 1:
        apart.margins(y=0.25)
        apart.legend(fontsize=8, loc="upper left")
    legend_below(figure, plane)
    return figure


def tensor_figure(binned: Binned, result: Decomposition) -> Figure:
    trials, factors = binned.aligned.trials, result.factors
    rank = factors.time.shape[1]
    figure, axes = panels(3, rank, height=1.15)
    figure.set_figheight(1.15 * rank + 1.2)
    order = np.lexsort((-factors.units.max(axis=1), factors.units.argmax(axis=1)))
    caption(axes[1], "In the middle, the line is the component's time course.")
    for each in range(rank):
        units, time, across = axes[3 * each : 3 * each + 3]
        # One outline, since a bar for each unit takes seconds to draw.
        places = (np.arange(1, len(order) + 1)[:, None] + [-0.5, 0, 0.5]).ravel()
        units.fill_between(places, np.repeat(factors.units[order, each], 3), color="0.35", linewidth=0)
        units.set_ylim(bottom=0)
        units.set_ylabel(f"Weight in {each + 1}\nstability {result.stability[each]:.2f}", fontsize=9)
        name_rows(units.xaxis, binned.aligned.spikes.units.frame.index[order], ticks=0)
        time.plot(binned.times, factors.time[:, each], color="black")
        time.set_ylim(bottom=0)
        _time_axis(time, binned)
        for group, shade in enumerate(_shades(len(trials.names))):
            own = np.flatnonzero(trials.labels == group)
            across.plot(
                own + 1, factors.trials[own, each], ".", color=shade, markersize=4, label=trials.names[group]
            )
        for panel in (units, time, across):
            panel.set_title("", loc="left")
            panel.tick_params(labelbottom=each == rank - 1)
        if each < rank - 1:
            time.set_xlabel("")
    for panel, title in zip(axes, ("Unit factors", "Time factors", "Trial factors"), strict=False):
        panel.set_title(title)
    axes[-3].set_xlabel("Unit, by strongest component")
    axes[-1].set_xlabel("Trial, in the order run")
    caption(figure, f"Non-negative tensor components, one in each row ({_sizes(binned)}).")
    caption(
        axes[0],
        "On the left, each bar is a unit's weight; stability is the component's correlation with its match "
        "in halves of the trials.",
    )
    caption(axes[2], "On the right, each dot is its weight in one trial.")
    legend_below(figure, axes[-1])
    return figure


def encoding_figure(whole: Floats, unique: Mapping[str, Floats], findings: Sequence[Finding]) -> Figure:
    figure, (model, parts) = panels(2, height=max(3.5, 0.4 * len(unique)), width=8.5)
    model.hist(whole, 20, color="0.5")
    model.set(title="Whole model", xlabel="Held-out share of deviance, beyond drift", ylabel="Units")
    whole_ticks(model.yaxis)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.1, len(whole))
    for row, (values, finding) in enumerate(zip(unique.values(), findings, strict=True)):
        parts.plot(values, row + jitter, ".", color=colour(row), alpha=0.6, markeredgewidth=0)
        parts.plot(finding.interval or [], [row + 0.28] * 2, color="black")
        parts.plot(finding.value, row + 0.28, "o", color="black", markersize=4)
    parts.set_yticks(range(len(unique)), [clipped(name, 22) for name in unique])
    parts.set(
        title="Units, and their mean", xlabel="Unique share of deviance", ylim=(len(unique) - 0.4, -0.6)
    )
    caption(figure, "Poisson encoding models of single units.")
    caption(
        model,
        f"Bars count the {counted(len(whole), 'unit')} by the share of held-out deviance that their model "
        "explains beyond drift.",
    )
    tests = listed(
        (f"{name} {p_if_tested(each.p)}" for name, each in zip(unique, findings, strict=True)), most=30
    )
    caption(
        parts,
        "Each small dot is what one unit's model loses without that predictor. Black dots are means over "
        "units, with 95% confidence intervals over stretches of trials (sign-flip score tests, corrected by "
        f"Holm: {tests}).",
    )
    for panel in (model, parts):
        panel.axvline(0, color="0.3", linestyle=":")
    return figure


def _mark_significant(
    panel: Axes, times: Floats, null_peaks: Floats, p: Floats | None, values: Floats
) -> None:
    if p is not None:
        limit = float(np.quantile(null_peaks, 1 - ALPHA))
        panel.axhline(limit, color="0.3", linestyle="--", linewidth=1, label="Family-wise 5% limit")
        panel.plot(
            times[p < ALPHA],
            values[p < ALPHA],
            "o",
            color=colour(2),
            markersize=4 if len(p) <= 30 else 2,
            label="Passes",
        )
        caption(
            panel,
            f"The dashed line is the 95th percentile of the maxima over time in {len(null_peaks):,} draws of "
            "the null, and dots mark where the family-wise p < 0.05.",
        )


def _sizes(binned: Binned) -> str:
    return f"n = {counted(len(binned.aligned.spikes.times), 'unit')} and {counted(len(binned.aligned.starts), 'trial')}"


def _time_axis(panel: Axes, binned: Binned) -> None:
    panel.set_xlabel(f"Time from {clipped(binned.aligned.event.replace('_', ' '), 22)} (s)")
    if binned.edges[0] < 0 < binned.edges[-1]:
        panel.axvline(0, color="0.8", linewidth=1, zorder=0)
        caption(panel, f"The pale vertical line marks {binned.aligned.event}.")


def _shades(count: int) -> list[str] | list[tuple[float, float, float, float]]:
    """Return `count` distinct colours: the house palette, or a ramp if that is too short."""
    return (
        COLOURS[:count]
        if count <= len(COLOURS)
        else [colormaps["viridis"](at / count) for at in range(count)]
    )


def psth_figure(aligned: Aligned, edges: np.ndarray, rates: np.ndarray, shown: Sequence[int]) -> Figure:
    """Plot a raster above a PSTH for each unit shown and, if there are several, for the population."""
    trials, centres, units = aligned.trials, (edges[:-1] + edges[1:]) / 2, rates.shape[2]
    columns = len(shown) + (units > 1)
    figure, axes = panels(columns, 2, height=2.9)
    above, below = axes[:columns], axes[columns:]
    for unit, raster, histogram in zip(shown, above, below, strict=False):
        plot_raster(raster, aligned.trains(unit), trials.labels)
        title = f"Unit {aligned.spikes.units.frame.index[unit]}"
        # Blank would read as silence.
        unseen = np.isnan(rates[np.argsort(trials.labels, kind="stable"), :, unit])
        if unseen.any():
            extent = (edges[0], edges[-1], len(unseen) + 0.5, 0.5)
            raster.imshow(unseen, cmap="Greys", vmin=0, vmax=4, aspect="auto", extent=extent)
            caption(raster, "Grey marks time that was not observed.")
        raster.set(title=title + ("\ngrey: no data" if unseen.any() else ""), ylabel="Trial")
        plot_curves(histogram, centres, rates[..., unit], trials.labels, trials.names, unit="trial")
        caption(histogram, "The rate of the unit above.")
    if units > 1:
        plot_unit_map(above[-1], edges, rates)
        name_rows(above[-1].yaxis, aligned.spikes.units.frame.index[peak_order(rates)])
        population = np.ma.masked_invalid(rates, copy=False).mean(axis=2).filled(np.nan)
        plot_curves(below[-1], centres, population, trials.labels, trials.names, unit="trial")
        caption(below[-1], f"Each trial's rate is the mean of {counted(units, 'unit')}.")
        below[-1].set_title(f"Mean of {counted(units, 'unit')}")
    for each in axes:
        each.axvline(0, color="0.3", linestyle="--", linewidth=1)
        each.set_xlim(edges[0], edges[-1])
    for each in below:
        label = wrapped(f"Time from {aligned.event.replace('_', ' ')} (s)", 32 if columns <= 3 else 22)
        each.set(xlabel=label, ylabel="Rate (spikes/s)")
        each.set_ylim(bottom=max(0, each.get_ylim()[0]))
    caption(
        figure,
        f"Rasters and peri-event time histograms in {1000 * (edges[1] - edges[0]):.4g} ms bins. The dashed "
        f"line marks {aligned.event}.",
    )
    legend_below(figure, below[-1])
    return figure
