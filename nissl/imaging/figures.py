"""Figures of traces."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import Collection, PolyCollection
from matplotlib.figure import Figure

from nissl.arrays import Floats
from nissl.figures import caption, scale_bar, source_data, whole_ticks
from nissl.figures.axes import name_rows
from nissl.figures.style import clipped, colour, legend_below, marker, panels
from nissl.imaging.connectivity import CorrelationClusters
from nissl.imaging.decoding import DecodedSeries
from nissl.imaging.embedding import Guide
from nissl.imaging.event_rates import Overview
from nissl.imaging.shifts import standardised
from nissl.phrases import counted, p_if_tested
from nissl.traces.activity import Activity
from nissl.traces.rois import Rois

_GREY = "0.75"
_MOST_ROWS, _MOST_COLUMNS = 600, 2000


def events_figure(overview: Overview, rois: Rois | None, subject: str) -> Figure:
    figure, (examples, raster, spread, *place) = panels(2, 2, height=2.9) if rois else panels(3)
    activity, shown, events, rates = overview.examples, overview.shown, overview.events, overview.rates
    per = "minute" if activity.rate else "thousand frames"
    lines = activity.values - np.median(activity.values, axis=0)
    rests = np.r_[0, np.cumsum(lines.max(axis=0)[:-1] - lines.min(axis=0)[1:] + np.ptp(lines) / 8)]
    for trace, line in zip(shown, (lines + rests).T, strict=True):
        peaks = events.loc[events["trace"] == trace, "frame"]
        examples.plot(activity.times, line, color="0.25", linewidth=0.5)
        examples.plot(activity.times[peaks], line[peaks], ".", color=colour(1), markersize=4)
    examples.set_yticks(rests, [clipped(name, 12) for name in activity.names])
    examples.set_ylabel("Trace")
    source_data(examples, _with_events(activity, events, shown))
    examples.margins(x=0)
    scale_bar(examples, x=(None, activity.time_unit), y=(None, activity.unit))
    raster.plot(
        activity.times[events["frame"]], events["trace"] + 1, "|", color="0.2", markersize=2, rasterized=True
    )
    raster.set(
        xlabel=_time(activity),
        ylabel="Trace, in stored order",
        xlim=examples.get_xlim(),
        ylim=(0.3, len(rates) + 0.7),
    )
    spread.hist(rates, bins=15, color=colour(0))
    spread.set(xlabel=f"Events per {per}", ylabel="Traces")
    name_rows(raster.yaxis, overview.names)
    whole_ticks(spread.yaxis)
    caption(figure, subject)
    caption(
        examples,
        f"{counted(len(shown), 'trace')} on one scale, evenly spaced in rank from the lowest event rate "
        "(bottom) to the highest. Dots mark events.",
    )
    caption(raster, f"Each tick is one of {counted(len(events), 'event')}, and each row a trace.")
    caption(spread, f"Bars count the traces by their event rate (n = {len(rates):,}).")
    if rois:
        by_trace = pd.Series(rates, overview.names, name=f"Events per {per}")
        figure.colorbar(_plot_rois(place[0], rois, by_trace, "its event rate"), label=by_trace.name)
    return figure


def _with_events(activity: Activity, events: pd.DataFrame, shown: list[int]) -> pd.DataFrame:
    """Return a row for each frame of the traces shown, with its value as analysed and 1 at an event's peak."""
    frames = np.arange(len(activity.times))
    return pd.concat(
        pd.DataFrame(
            {
                "Trace": activity.names[at],
                _time(activity): activity.times,
                f"Activity ({activity.unit})": activity.values[:, at],
                "Event": np.isin(frames, events.loc[events["trace"] == trace, "frame"]),
            }
        )
        for at, trace in enumerate(shown)
    )


def _plot_rois(axes: Axes, rois: Rois, by_trace: pd.Series, meaning: str) -> Collection:
    """Draw each ROI in the field of view, coloured by its value."""
    marks: Collection
    values = by_trace.to_numpy()
    if rois.outlines:
        marks = axes.add_collection(
            PolyCollection(rois.outlines, array=values, edgecolors="face", linewidths=0.4)
        )
        axes.autoscale_view()
    else:
        size = float(np.clip(4000 / len(values), 3, 40))
        marks = axes.scatter(rois.centres[:, 0], rois.centres[:, 1], size, values, linewidths=0)
    axes.set(xlabel=f"x ({rois.unit})", ylabel=f"y ({rois.unit})", aspect="equal", adjustable="datalim")
    centres = {axes.get_xlabel(): rois.centres[:, 0], axes.get_ylabel(): rois.centres[:, 1]}
    source_data(axes, {"Trace": by_trace.index, **centres, str(by_trace.name): values})
    axes.yaxis.set_inverted(rois.unit == "pixels")
    mark = "shape is the convex outline" if rois.outlines else "dot is the position"
    caption(axes, f"Each {mark} of one of {counted(len(values), 'ROI')}, coloured by {meaning}.")
    return marks


def states_figure(
    activity: Activity,
    matrix: Floats,
    modules: CorrelationClusters,
    states: CorrelationClusters,
    p: float | None,
) -> Figure:
    figure, (pairs, frames, null, sequence) = panels(2, 2, height=3.1, width=9)
    order = _thinned(np.argsort(modules.labels, kind="stable"))
    last = len(order) + 0.5
    image = pairs.imshow(
        matrix[np.ix_(order, order)],
        cmap="RdBu_r",
        vmin=-1,
        vmax=1,
        aspect="auto",
        extent=(0.5, last, last, 0.5),
    )
    figure.colorbar(image, ax=pairs, label="Correlation (r)")
    pairs.set(xlabel="Trace, by module", ylabel="Trace, by module")
    _heat(frames, activity, order, "Trace, by module")
    for edge in np.cumsum(np.bincount(modules.labels[order]))[:-1] + 0.5:
        pairs.plot([0.5, last, np.nan, edge, edge], [edge, edge, np.nan, 0.5, last], "k", lw=0.7)
    for state in np.unique(states.labels):
        during = states.labels == state
        sequence.fill_between(
            activity.times, state + 0.6, state + 1.4, where=during, color=colour(state), lw=0.4
        )
    sequence.set(
        xlabel=_time(activity), ylabel="State", yticks=np.unique(states.labels) + 1, xlim=frames.get_xlim()
    )
    _against(null, states.test.null, states.test.value, "Silhouette of states", "Surrogates")
    caption(null, f"Surrogate test with Holm's correction, {p_if_tested(p)}.")
    name_rows(pairs.xaxis, np.take(activity.names, order), ticks=0)
    name_rows(pairs.yaxis, np.take(activity.names, order))
    source_data(sequence, {_time(activity): activity.times, "State": states.labels + 1})
    caption(figure, "Functional connectivity, modules and states of one recording.")
    caption(pairs, f"Pearson correlations of {counted(len(order), 'trace')}; black lines divide the modules.")
    caption(sequence, "Bars mark the frames that were assigned to each state.")
    return figure


def decoding_figure(activity: Activity, target: Floats, name: str, decoded: DecodedSeries) -> Figure:
    figure, (series, null) = panels(2, width=10)
    series.get_gridspec().set_width_ratios([2.5, 1])  # type: ignore[union-attr]
    series.plot(activity.times, target, color="0.3", linewidth=0.9, label="Measured")
    series.plot(
        activity.times, decoded.predictions, color=colour(1), linewidth=0.9, label="Predicted, held out"
    )
    series.set(xlabel=_time(activity), ylabel=f"{clipped(name, 24)} (as stored)")
    centre = len(decoded.null) // 2
    _against(null, np.delete(decoded.null, centre), decoded.null[centre], "R² of the middle half", "Shifts")
    caption(figure, f"Decoding of {name} from {counted(len(activity.names), 'trace')}.")
    caption(series, "The measured target (grey), and its prediction in blocks of time that were held out.")
    caption(null, f"Shift test, {p_if_tested(decoded.p)}.")
    legend_below(figure, series)
    return figure


def encoding_figure(
    activity: Activity, target: Floats, name: str, table: pd.DataFrame, rois: Rois | None
) -> Figure:
    figure, (series, strength, timing, *place) = panels(2, 2, height=2.9) if rois else panels(3)
    best, tuned = int(table["r"].abs().argmax()), table[table["significant"]]
    times, upper, lower = (
        each[:400] for each in (activity.times, standardised(target), standardised(activity.values[:, best]))
    )
    above = max(5, lower.max() - upper.min() + 1)
    series.plot(times, upper + above, color="0.3", linewidth=0.6)
    series.plot(times, lower, color=colour(2), linewidth=0.6)
    series.set_yticks(
        [0, above], [f"trace\n{clipped(activity.names[best], 12)}", clipped(name, 12)], fontsize=9
    )
    source_data(
        series,
        {_time(activity): times, f"{name} (z)": upper, f"Trace {activity.names[best]} (z)": lower},
    )
    series.margins(x=0, y=0.15)
    scale_bar(series, x=(None, activity.time_unit), y=(2, "SD"))
    bins = np.linspace(-1, 1, 31).tolist()
    strength.hist(table["r"], bins, color=_GREY, label="Not significant")
    for at, (label, own) in enumerate(
        {"Rises": tuned[tuned["r"] > 0], "Falls": tuned[tuned["r"] < 0]}.items()
    ):
        strength.hist(own["r"], bins, color=colour(1 - at), label=f"{label} with the target")
        timing.scatter(own["lag"], own["timescale"], 22, colour(1 - at), marker="^v"[at], alpha=0.5)
    strength.set(xlabel="r with the best filter", ylabel="Traces")
    correlations = pd.Series(table["r"].to_numpy(), activity.names, name="r with the best filter")
    # The grey bars count every trace, and only what shows of them is not significant.
    source_data(strength, table[["r", "significant"]].set_axis(activity.names).reset_index(names="Trace"))
    timing.set(
        xlabel=f"Lag behind the target ({activity.time_unit})", ylabel=f"Timescale ({activity.time_unit})"
    )
    reach = 1.1 * tuned[["lag", "timescale"]].abs().to_numpy().max(initial=1)
    timing.set(xlim=(-reach, reach), ylim=(-0.05 * reach, None))
    whole_ticks(strength.yaxis)
    caption(figure, f"Encoding of {name} in one recording.")
    caption(
        series,
        f"The target and the trace that follows it most closely, in the first {len(times)} frames.",
    )
    caption(
        strength,
        f"Bars count the {counted(len(table), 'trace')} by their correlation with the best filtered copy of "
        "the target. Those that pass the shift test at a false discovery rate of 5% are drawn over the grey.",
    )
    caption(
        timing,
        f"Each triangle is one of the {len(tuned):,} that pass, pointing up if it rises with the target. "
        "Equal values overlap.",
    )
    if rois:
        marks = _plot_rois(place[0], rois, correlations, "its r with the best filter")
        marks.set(cmap="coolwarm", clim=(-1, 1))
        figure.colorbar(marks, label="r with the best filter")
    legend_below(figure, strength)
    return figure


def tuning_figure(activity: Activity, units: pd.DataFrame, tuned: pd.DataFrame) -> Figure:
    """Plot the tuning. `units` has x, y and region if known, and `tuned` a column for each kind of tuning."""
    mapped, regional = "x" in units, "region" in units and not tuned.columns.empty
    figure, axes = panels(1 + mapped + regional)
    order = np.lexsort([np.arange(len(units)), *(~tuned.to_numpy(bool).T[::-1])])
    _heat(axes[0], activity, _thinned(order), "Supervoxel" if mapped else "Trace")
    if mapped:
        axes[1].scatter(units["x"], units["y"], 14, _GREY)
        axes[1].set(xlabel="x (as stored)", ylabel="y (as stored)", aspect="equal", adjustable="datalim")
        marked = (
            "" if tuned.columns.empty else " Larger symbols mark those that are tuned (corrected p < 0.05)."
        )
        caption(
            axes[1], f"Each dot is the mean position of one of {counted(len(units), 'supervoxel')}.{marked}"
        )
    caption(figure, "Supervoxels of one recording." if tuned.columns.empty else "Tuning in one recording.")
    if not tuned.columns.empty:
        caption(axes[0], "Tuned rows come first.")
    for at, name in enumerate(tuned.columns if mapped else []):
        own = units[tuned[name]]
        axes[1].scatter(own["x"], own["y"], 36, colour(at), marker=marker(at), alpha=0.8, label=name)
    if regional:
        shares = tuned.groupby(units["region"]).mean()
        shares = shares.loc[shares.max(axis=1).nlargest(12).index]
        height, rows = 0.8 / len(shares.columns), np.arange(len(shares))
        for at, name in enumerate(shares.columns):
            axes[-1].barh(
                rows - 0.4 + (at + 0.5) * height, shares[name], height, color=colour(at), label=name
            )
        axes[-1].set_yticks(rows, [clipped(str(each), 16) for each in shares.index])
        axes[-1].set(xlabel="Share tuned", xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5))
        caption(
            axes[-1],
            f"Bars are the share that is tuned in each of the {counted(len(rows), 'region')} with the highest "
            "shares. Regions were not tested against each other.",
        )
    if len(axes) > 1 and not tuned.columns.empty:
        legend_below(figure, axes[1])
    return figure


def embedding_figure(
    rows: Sequence[Floats], guides: Sequence[Guide], name: str, scores: pd.DataFrame
) -> Figure:
    """Plot the held-out rows on their two leading axes, and each recording's scores."""
    figure, (space, scored) = panels(2, width=9)
    points = np.vstack([own[guide.split()[1]] for own, guide in zip(rows, guides, strict=True)])
    values = np.concatenate([guide.values[guide.split()[1]] for guide in guides])
    points = points - points.mean(axis=0)
    x, y = (points @ np.linalg.svd(points, full_matrices=False)[2][:2].T).T
    if epochs := guides[0].epochs:
        for at, label in enumerate(epochs.names):
            space.scatter(
                x[values == at],
                y[values == at],
                14,
                colour(at),
                marker=marker(at),
                alpha=0.7,
                label=label,
            )
        legend_below(figure, space)
    else:
        dots = space.scatter(x, y, 6, values, cmap="viridis", rasterized=True)
        figure.colorbar(dots, ax=space, label=clipped(name, 24) or "Frame")
    space.set(xlabel="Held-out embedding, axis 1", ylabel="Axis 2")
    space.locator_params(nbins=5)
    columns = scores.drop(columns="chance")
    for at, own in enumerate(columns):
        spread = np.linspace(-0.15, 0.15, len(scores) + 2)[1:-1]
        scored.plot(at + spread, columns[own], "o", color="0.55" if "shuffled" in own else colour(0))
    scored.axhline(scores["chance"].mean(), color="0.4", linestyle=":")
    scored.set_xticks(range(columns.shape[1]), [each.replace(" ", "\n") for each in columns])
    metric = {"r2": "R²"}.get(guides[0].metric, guides[0].metric.replace("_", " "))
    scored.set(ylabel=f"Held-out {metric}", xlim=(-0.5, columns.shape[1] - 0.5))
    row = "epoch" if guides[0].epochs else "frame"
    caption(figure, f"CEBRA embedding, guided by {name or 'time alone'}.")
    caption(
        space,
        f"Each dot is one of {counted(len(x), f'held-out {row}')} of {counted(len(rows), 'recording')}, on "
        "the embedding's two leading principal axes.",
    )
    caption(
        scored,
        f"Each dot is the score of one recording (n = {len(scores)}), grey for controls that were trained on "
        "shuffled frames. The dotted line is chance.",
    )
    return figure


def _heat(axes: Axes, activity: Activity, order: np.ndarray, label: str) -> None:
    extent = (activity.times[0], activity.times[-1], len(order) + 0.5, 0.5)
    rows = _binned(standardised(activity.values[:, order])).T
    image = axes.imshow(rows, "magma", aspect="auto", vmin=-1, vmax=3, extent=extent)
    # Smoothing would blur a few rows into each other.
    image.set_interpolation("nearest" if len(order) <= 50 else "auto")
    axes.figure.colorbar(image, ax=axes, label="Activity (z)", extend="both")
    axes.set(xlabel=_time(activity), ylabel=label)
    name_rows(axes.yaxis, np.take(activity.names, order))
    caption(axes, f"Each row is one of {len(order):,} z-scored traces.")
    if len(order) < len(activity.names):
        caption(axes, f"They are evenly spaced among all {len(activity.names):,}.")
    if len(activity.times) > _MOST_COLUMNS:
        caption(axes, f"Frames are averaged in {_MOST_COLUMNS:,} bins.")


def _thinned(order: np.ndarray) -> np.ndarray:
    """Return no more traces than a panel has pixels."""
    return order[:: -(-len(order) // _MOST_ROWS)]


def _binned(values: Floats) -> Floats:
    """Average neighbouring frames, where there are far more than a panel has pixels."""
    if len(values) <= _MOST_COLUMNS:
        return values
    edges = np.linspace(0, len(values), _MOST_COLUMNS + 1).round().astype(int)
    return np.asarray(np.add.reduceat(values, edges[:-1]) / np.diff(edges)[:, None])


def _against(axes: Axes, null: Floats, observed: float, label: str, draws: str) -> None:
    axes.hist(null, bins=20, color=_GREY)
    axes.axvline(observed, color=colour(1))
    axes.locator_params(axis="x", nbins=5)
    axes.set(xlabel=f"{label}\n(line: observed)", ylabel=draws)
    whole_ticks(axes.yaxis)
    caption(
        axes, f"The line is the observed value, and the bars count those of {len(null):,} {draws.lower()}."
    )


def _time(activity: Activity) -> str:
    return f"Time ({activity.time_unit})"
