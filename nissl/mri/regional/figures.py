"""Regional values on a glass brain, PET's curves, and profiles along tracts."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import norm

from nissl import extras
from nissl.data.acquired.readers.regional.curves import Curves
from nissl.data.acquired.readers.regional.names import bare
from nissl.designs.reporting.drawing import plot_result
from nissl.designs.reporting.wording import contrast_of, holds
from nissl.designs.result import Result
from nissl.figures import caption
from nissl.figures.groups import plot_dots
from nissl.figures.style import clipped, colour, legend_below, panels
from nissl.mri.regional.outcomes import Outcome
from nissl.phrases import counted, listed
from nissl.tables.table import as_label

_FEWEST_PLACED, _MOST_CURVES = 6, 7


@cache
def _centroids() -> dict[tuple[str, str], tuple[int, int, int]]:
    table = pd.read_csv(Path(__file__).with_name("centroids.csv"), comment="#", keep_default_na=False)
    return {(region, side): (x, y, z) for region, side, x, y, z in table.itertuples(index=False)}


def _places(outcomes: Sequence[Outcome]) -> pd.DataFrame:
    """Return the centroids of those outcomes whose regions are Desikan and Killiany's, by the outcomes' names."""
    rows = [
        (each.variable.name, *place)
        for each in outcomes
        for key in each.keys
        if key.atlas in ("", "DKTatlas") and (place := _centroids().get((bare(key.region), key.side)))
    ]
    return pd.DataFrame(rows, columns=["name", "x", "y", "z"]).set_index("name")


def can_map(outcomes: Sequence[Outcome]) -> bool:
    return _places(outcomes).index.nunique() >= _FEWEST_PLACED and not extras.missing("mri")


def means_figure(outcomes: Sequence[Outcome], label: str) -> Figure:
    figure, axes = panels(3, height=3.2)
    means = pd.Series({each.variable.name: each.values.mean() for each in outcomes})
    _plot_brain(figure, axes, outcomes, means, label, [], is_signed=False)
    caption(figure, f"{label}, by region.")
    return figure


def effects_figure(outcomes: Sequence[Outcome], results: Sequence[Result], is_compared: bool) -> Figure:
    """Return each region's statistic on the brain and, of a comparison, the strongest region's values."""
    figure, axes = panels(2, 2, height=3.2) if is_compared else panels(3, height=3.2)
    best, firsts = results[0], {each.outcome.name: each.estimates[0] for each in results}
    first = best.estimates[0]
    alike = {name: each for name, each in firsts.items() if each.test and each.quantity == first.quantity}
    # Signed z puts regions on one scale, whichever test each had.
    is_signed = len(first.levels) == 2 or first.role not in ("effect", "interaction", "score")
    values = pd.Series(
        {
            name: norm.isf(max(each.test.p, 1e-300) / 2)
            * (np.sign(each.value - each.neutral) if is_signed else 1)
            for name, each in alike.items()
            if each.test
        }
    )
    about = contrast_of(best.design, first) if len(first.levels) == 2 else " and ".join(first.terms)
    label = f"z, {about}" if about else "z"
    _plot_brain(
        figure, axes[:3], outcomes, values, label, [n for n, e in firsts.items() if holds(e)], is_signed
    )
    caption(figure, f"Each region's test as {label}. Ringed regions hold after correction.")
    if is_compared:
        own = plot_result(axes[3], best)
        if own.get_legend_handles_labels()[0]:
            legend_below(figure, own)
    return figure


def _plot_brain(
    figure: Figure,
    axes: Sequence[Axes],
    outcomes: Sequence[Outcome],
    values: pd.Series,
    label: str,
    ringed: Sequence[str],
    is_signed: bool,
) -> None:
    from nilearn.plotting.glass_brain import plot_brain_schematics

    dots = _places(outcomes).join(values.rename("value"), how="inner")
    dots = dots.sort_values("value", key=abs)
    reach = dots["value"].abs().max()
    low, high = (-reach, reach) if is_signed else (dots["value"].min(), dots["value"].max())
    views = {
        "Left": ("l", dots[dots["x"] <= 0], "y", "z"),
        "Right": ("r", dots[dots["x"] >= 0], "y", "z"),
        "From above": ("z", dots, "x", "y"),
    }
    for panel, (title, (direction, own, across, up)) in zip(axes, views.items(), strict=True):
        x0, x1, y0, y1 = plot_brain_schematics(panel, "x" if direction != "z" else "z", alpha=0.35)
        drawn = panel.scatter(
            own[across],
            own[up],
            c=own["value"],
            s=110,
            cmap="RdBu_r" if is_signed else "viridis",
            vmin=low,
            vmax=high,
            edgecolors=["black" if name in ringed else "0.7" for name in own.index],
            linewidths=[1.6 if name in ringed else 0.4 for name in own.index],
            zorder=3,
        )
        panel.set(xlim=(x1, x0) if direction == "l" else (x0, x1), ylim=(y0, y1), aspect="equal", title=title)
        panel.set_axis_off()
        caption(panel, "Dots are regions, at the centroids of the Desikan–Killiany atlas in MNI space.")
    figure.colorbar(drawn, ax=axes[-1], label=label, shrink=0.7)
    if unplaced := len(values) - dots.index.nunique():
        caption(figure, f"Not drawn, for lack of a known position: {counted(unplaced, 'region')}.")


def binding_figure(curves: Curves, reference: pd.Series | None, values: pd.DataFrame, label: str) -> Figure:
    """Return the first scan's curves, and each scan's value in each region."""
    figure, (over_time, by_region) = panels(2, height=3.8)
    regions = [each for each in values.mean().nlargest(_MOST_CURVES).index if each in curves.activity]
    for at, region in enumerate(regions):
        over_time.plot(
            curves.middles, curves.activity[region], ".-", color=colour(at), label=clipped(region, 18)
        )
    if reference is not None:
        over_time.plot(curves.middles, reference, "--", color="0.3", label="Reference")
    over_time.set(xlabel="Time after injection (min)", ylabel="Activity (the file's units)")
    long = values[regions].melt().dropna()
    plot_dots(
        by_region,
        long["value"],
        long["variable"].map(regions.index),
        [clipped(e, 12) for e in regions],
        unit="scan",
    )
    by_region.set(ylabel=label)
    legend_below(figure, over_time)
    caption(figure, f"{label} in the {counted(len(regions), 'region')} where it is highest.")
    dashed = "" if reference is None else ", and the dashed one is the reference region's"
    caption(over_time, f"Lines are the first scan's time-activity curves{dashed}.")
    return figure


def profile_figure(
    frame: pd.DataFrame,
    places: Mapping[str, tuple[str, float]],
    units: pd.Series,
    groups: pd.Series | None,
    quantity: str,
    holding: Sequence[str],
) -> Figure:
    """Return each group's mean along each tract. `places` has the tract and the node of each column."""
    tracts = list(dict.fromkeys(tract for tract, _ in places.values()))
    figure, axes = panels(len(tracts), height=3.6, width=3 + 3.4 * len(tracts))
    labels = pd.Series("All", frame.index) if groups is None else groups.map(as_label)
    people = frame[list(places)].groupby([labels, units], observed=True).mean()
    for panel, tract in zip(axes, tracts, strict=True):
        nodes = {name: node for name, (own, node) in places.items() if own == tract}
        along = list(nodes.values())
        for at, (label, own) in enumerate(people[list(nodes)].groupby(level=0, observed=True)):
            shown = f"{'' if groups is None else groups.name} {label} (n = {len(own)})".strip()
            panel.plot(along, own.mean(), color=colour(at), label=shown)
            panel.fill_between(
                along, own.mean() - own.sem(), own.mean() + own.sem(), color=colour(at), alpha=0.2, lw=0
            )
        marked = [node for name, node in nodes.items() if name in holding]
        panel.plot(marked, np.full(len(marked), panel.get_ylim()[0]), "s", color="black", ms=3)
        panel.set(xlabel="Node", ylabel=quantity, title=tract)
        caption(
            panel,
            "Lines are means, and bands their standard errors. Squares mark nodes that hold after correction.",
        )
    legend_below(figure, axes[0])
    caption(figure, f"{quantity} along {listed(tracts)}.")
    return figure
