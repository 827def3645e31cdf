"""Figures of shared axes and of structure-function coupling."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes as Panel
from matplotlib.figure import Figure

from nissl.figures import caption, whole_ticks
from nissl.figures.style import clipped, colour, panels, wrapped
from nissl.phrases import counted, listed, p_value
from nissl.structure.maps.axes import Axes, AxisFit
from nissl.structure.maps.coupling import Coupling
from nissl.structure.maps.space import Floats


def plot_ranked(
    panel: Panel, values: pd.Series, label: str, most: int = 14, ends: bool = True, noun: str = "region"
) -> None:
    """Plot named bars: the highest and lowest values, or without `ends` the highest alone."""
    ranked = values.dropna().sort_values(kind="stable")
    which = f"the {most} {'most extreme' if ends else 'highest'} of " if len(ranked) > most else ""
    caption(panel, f"Each bar is one of {which}{counted(len(ranked), noun)}, ranked and not tested.")
    if len(ranked) > most:
        ranked = (
            pd.concat([ranked.iloc[: most // 2], ranked.iloc[-most // 2 :]]) if ends else ranked.iloc[-most:]
        )
        panel.set_title("Highest and lowest" if ends else "Highest")
    panel.barh(range(len(ranked)), ranked, color=[colour(int(value < 0)) for value in ranked])
    panel.set_yticks(range(len(ranked)), [clipped(str(name), 20) for name in ranked.index], fontsize=9)
    panel.set_xlabel(wrapped(label, 28))


def axes_figure(found: Axes, maps: pd.DataFrame, null: str) -> Figure:
    """Plot the components. `null` says what they were tested against, and is empty if no null is valid."""
    figure, (scree, loadings, scores) = panels(3)
    places = np.arange(min(len(found.shares), 10)) + 1
    caption(scree, "Dots are each component's share of the variance.")
    if null:
        low, high = np.quantile(found.null[:, places - 1], [0.025, 0.975], axis=0)
        scree.fill_between(places, low, high, color="0.8", label="Null (95%)")
        caption(scree, f"The band is the central 95% of {len(found.null):,} draws of {null}.")
    scree.plot(places, found.shares[places - 1], "o-", label="Observed")
    scree.set(xlabel="Component", ylabel="Share of variance", xticks=places, ylim=(0, None))
    if null:
        scree.legend()
    shown = np.sort(np.argsort(-abs(found.loadings[:, 0]))[:16])[::-1]
    rows = np.arange(len(shown))
    loadings.hlines(rows, *found.loading_intervals[shown].T)
    loadings.plot(found.loadings[shown, 0], rows, "o")
    loadings.axvline(0, color="0.5", linewidth=0.8)
    loadings.set_yticks(rows, [clipped(name, 20) for name in maps.columns[shown]], fontsize=9)
    loadings.set_xlabel("PC1 loading (95% interval)")
    plot_ranked(scores, pd.Series(found.scores[:, 0], maps.index), "PC1 score")
    caption(
        figure,
        f"Principal components of {counted(maps.shape[1], 'map')} over {counted(len(maps), 'region')}.",
    )
    caption(
        loadings,
        "Dots are the maps' loadings on the first component, and bars their 95% bootstrap intervals over regions.",
    )
    return figure


def fit_figure(fit: AxisFit, target: pd.Series, by: Sequence[str]) -> Figure:
    figure, (scatter, residuals) = panels(2)
    scatter.scatter(fit.fitted, target, s=14, alpha=0.7, linewidths=0)
    scatter.axline((target.mean(), target.mean()), slope=1, color="0.4", linewidth=0.8)
    scatter.set(xlabel=wrapped(f"Fitted from {listed(by, most=3)}", 34), ylabel=wrapped(str(target.name), 30))
    plot_ranked(residuals, pd.Series(fit.residuals, target.index), "Residual (SD)")
    caption(figure, f"The map of {target.name}, fitted from {listed(by)}.")
    caption(
        scatter, f"Each dot is one of {counted(len(target), 'region')}, and the line marks a perfect fit."
    )
    return figure


def coupling_figure(
    wiring: Floats, function: Floats, found: Coupling, names: Sequence[str], label: str
) -> Figure:
    figure, (pairs, null, nodes) = panels(3)
    pairs.scatter(wiring, function, s=5, alpha=0.35, linewidths=0, rasterized=True)
    pairs.set(xlabel="Wiring (weight of a pair)", ylabel="Functional connectivity (r)")
    null.hist(found.null, bins=30, color="0.75", label="Null")
    null.axvline(found.r, color=colour(1), label="Observed")
    null.set(xlabel=label, ylabel="Null draws")
    null.margins(y=0.3)
    null.legend(loc="upper left", frameon=True, edgecolor="none", framealpha=1)
    plot_ranked(nodes, pd.Series(found.nodes, names), f"{label} of each node", noun="node")
    whole_ticks(null.yaxis)
    caption(figure, "Coupling of wiring and functional connectivity.")
    caption(pairs, f"Each dot is one of {counted(len(wiring), 'pair')} of {counted(len(names), 'node')}.")
    caption(
        null,
        f"The line is the observed coupling, and the bars count that of {len(found.null):,} draws of the null "
        f"(one-sided {p_value(found.p)}).",
    )
    return figure
