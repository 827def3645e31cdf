"""Figures of gene expression."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.figures import caption, colour, legend_below, panels, plot_dots, wrapped
from nissl.figures.style import clipped, grid
from nissl.findings import ALPHA
from nissl.molecules.association import Prediction
from nissl.molecules.pseudobulk import Pseudobulk
from nissl.phrases import counted, p_value

_MOST_TYPES = 40


def marker_figure(
    means: pd.DataFrame, shares: np.ndarray, scale: str, points: np.ndarray | None, types: np.ndarray
) -> Figure:
    """Plot a dot plot of types by genes, beside the first two components if the types are clusters."""
    means, shares = means.iloc[:_MOST_TYPES], shares[:_MOST_TYPES]
    rows, columns = means.shape
    figure, axes = panels(1 + (points is not None), height=max(3.5, 1.6 + 0.24 * rows))
    figure.set_figwidth(max(5.4, 3 + 0.2 * columns) + (0 if points is None else 3.8))
    y, x = np.indices(means.shape)
    dots = axes[-1].scatter(x, y, s=110 * shares, c=means.to_numpy(), cmap="viridis_r", linewidths=0)
    axes[-1].set_xticks(range(columns), [clipped(each, 18) for each in means], rotation=90, fontsize=9)
    axes[-1].set_yticks(range(rows), [clipped(each, 28) for each in means.index], fontsize=9)
    axes[-1].set(xlim=(-0.7, columns - 0.3), ylim=(rows - 0.4, -0.6), ylabel="Type (cells)")
    figure.colorbar(dots, ax=axes[-1], label=f"Mean expression,\n{scale}", pad=0.02)
    caption(figure, "Expression by cell type.")
    caption(
        axes[-1],
        "Each dot is a gene in a type. Its area is the share of the cells with any expression, and its "
        "colour the mean expression of all of them. Each type's number of cells is in brackets.",
    )
    for share in (0.1, 0.5, 1):
        axes[-1].scatter(
            [],
            [],
            s=110 * share,
            color="0.4",
            linewidths=0,
            label=f"{share:.0%}" + (" of cells" if share == 1 else ""),
        )
    if points is not None:
        axes[0].get_gridspec().set_width_ratios([3, figure.get_figwidth() - 5.6])  # type: ignore[union-attr]
        _plot_types(
            axes[0], points[:, 0], points[:, 1], types, [str(each + 1) for each in range(types.max() + 1)]
        )
        axes[0].set(xlabel="Component 1", ylabel="Component 2")
        caption(
            axes[0],
            f"Each dot is one of {counted(len(points), 'cell')} on the first two principal components, marked "
            "by its cluster.",
        )
        figure.legend(
            *axes[0].get_legend_handles_labels(),
            loc="outside left upper",
            markerscale=2,
            ncols=1 + rows // 14,
            handletextpad=0,
        )
    legend_below(figure, axes[-1])
    return figure


def contrast_figure(bulk: Pseudobulk, tests: pd.DataFrame, names: Sequence[str]) -> Figure:
    """Plot every gene tested, and each sample's value for the strongest two."""
    figure, (volcano, *others) = panels(1 + min(2, len(tests)))
    _plot_volcano(volcano, tests["change"], tests)
    volcano.set_xlabel(wrapped(f"{change_name(bulk).capitalize()}, {names[0]} vs {names[1]}", 32))
    caption(figure, f"Differential expression between {names[0]} and {names[1]}, over {bulk.who}.")
    for axes, place in zip(others, tests.index, strict=False):
        values = bulk.logged[:, place]
        plot_dots(axes, values, bulk.condition, names, unit="sample")
        if bulk.paired:
            caption(axes, "Grey lines join the two samples of one replicate.")
            axes.plot([0.3, 0.72], values.reshape(2, -1), color="0.8", linewidth=0.7, zorder=0)
        axes.set(title=clipped(bulk.cells.genes[place], 24), ylabel=f"Expression,\n{bulk.scale}")
        caption(
            axes,
            f"{bulk.cells.genes[place]}, one of the genes with the smallest p (FDR-corrected "
            f"{p_value(tests['q'][place])}).",
        )
    return figure


def change_name(bulk: Pseudobulk) -> str:
    return "difference" if bulk.cells.scale == "as stored" else "log2 fold change"


def course_figure(
    bulk: Pseudobulk, fitted: pd.DataFrame, shapes: dict[str, np.ndarray], target: str
) -> Figure:
    """Plot each sample's value for the strongest genes, then the fitted courses of each shape."""
    stages = list(fitted.columns)
    genes = fitted.index[: 3 if len(shapes) in (0, 3, 6) else 3 - len(shapes) % 3]
    total = len(genes) + len(shapes)
    figure, axes = grid(total, min(total, 3), 3.2)
    x = np.unique(bulk.condition, return_inverse=True)[1]
    for own, place in zip(axes, genes, strict=False):
        values = bulk.logged[:, place]
        own.scatter(x, values, s=14, color="0.5", alpha=0.7, linewidths=0)
        course = fitted.loc[place].to_numpy()
        own.plot(course + np.mean(values - course[x]), color="black")
        own.set(title=clipped(bulk.cells.genes[place], 24), ylabel=bulk.scale)
        caption(
            own,
            "One of the genes with the smallest p in a moderated F test of any change. Each dot is one of "
            f"{counted(len(x), 'sample')}, and the line is the fitted course.",
        )
    for index, (own, (name, courses)) in enumerate(zip(axes[len(genes) :], shapes.items(), strict=False)):
        own.plot(courses[:100].T, color=colour(index), alpha=0.25, linewidth=0.7)
        own.plot(courses.mean(axis=0), color="black")
        own.set(title=f"{name} (n = {len(courses):,})", ylabel="Fitted expression (z)")
        caption(
            own,
            f"Thin lines are the fitted courses of {'100 of ' if len(courses) > 100 else ''}the shape's genes, "
            "and the black line the mean of all.",
        )
    caption(figure, f"Expression over {target}, in {bulk.who}.")
    ticks = np.unique(np.linspace(0, len(stages) - 1, 8).round().astype(int))
    for own in axes:
        labels = [clipped(stages[each], 12) for each in ticks]
        own.set_xticks(ticks, labels, fontsize=9, rotation=45 if sum(map(len, labels)) > 26 else 0)
        own.set_xlabel(f"{clipped(target, 24)}, in order")
    return figure


def association_figure(
    values: pd.Series,
    measure: pd.Series,
    types: pd.Series | None,
    tests: dict[str, pd.DataFrame],
    genes: np.ndarray,
    prediction: Prediction | None,
    noun: str,
) -> Figure:
    """Plot the strongest gene in each row, every gene's correlation, and the held-out prediction."""
    figure, axes = panels(2 + (prediction is not None))
    coloured = types is not None and types.nunique() <= 14
    codes, names = pd.factorize(types, sort=True) if coloured else (np.zeros(len(values), int), [""])
    _plot_types(axes[0], values.to_numpy(), measure.to_numpy(), codes, names)
    axes[0].set(xlabel=wrapped(str(values.name), 32), ylabel=wrapped(str(measure.name), 32))
    caption(figure, f"Gene expression against {measure.name}.")
    caption(axes[0], f"The most strongly related gene. Each dot is one of {counted(len(values), noun)}.")
    across, *within = tests.values()
    if len(across) <= 12:
        _plot_intervals(axes[1], tests, genes)
    elif within:
        inside = within[0].loc[across.index]
        passes = inside["q"] < ALPHA if "q" in inside else np.zeros(len(inside), bool)
        _plot_genes(axes[1], across["r"], inside["r"], passes, "within")
        axes[1].axline((0, 0), slope=1, color="0.6", linewidth=0.8, linestyle="--")
        axes[1].axhline(0, color="0.6", linewidth=0.8)
        axes[1].set(xlabel="Spearman r across types", ylabel="Spearman r within types")
        axes[1].locator_params(axis="x", nbins=4)
        caption(axes[1], "On the dashed line, the two correlations are equal.")
    elif "q" in across:
        _plot_volcano(axes[1], across["r"], across)
        axes[1].set_xlabel("Spearman r")
    else:
        axes[1].hist(across["r"], 30, color="0.6")
        axes[1].set(xlabel="Spearman r", ylabel="Genes")
        caption(
            axes[1],
            f"Bars count the {counted(len(across), 'gene')} by their correlation, which was not tested.",
        )
    if prediction:
        _plot_types(axes[2], prediction.predicted, prediction.observed, codes)
        axes[2].axline((0, 0), slope=1, color="0.6", linewidth=0.8, linestyle="--")
        axes[2].set(title=f"Held out: R² = {prediction.r2:.2f}", xlabel="Predicted from genes")
        axes[2].set_ylabel(wrapped(f"{measure.name}, adjusted", 32))
        caption(
            axes[2],
            f"Each dot is a {noun} that was held out from the fit, and the dashed line marks a perfect prediction.",
        )
    if coloured:
        legend_below(figure, axes[0])
        for symbol in figure.legends[-1].get_lines():
            symbol.set(markersize=6, alpha=1)
    return figure


def _plot_intervals(axes: Axes, tests: dict[str, pd.DataFrame], genes: np.ndarray) -> None:
    order = tests[""].index
    for at, found in enumerate(each.loc[order] for each in tests.values()):
        y = np.arange(len(order)) + 0.25 * at - 0.125 * (len(tests) - 1)
        if "low" in found:
            axes.hlines(y, found["low"], found["high"], color="black", linewidth=1)
        axes.plot(found["r"], y, "o", color="black", markerfacecolor=("black", "white")[at])
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.set_yticks(range(len(order)), [clipped(each, 14) for each in genes[order]])
    axes.set(
        xlabel="Spearman r" + (", 95% interval" if "low" in tests[""] else ""), ylim=(len(order) - 0.5, -0.5)
    )
    axes.set_title("● across, ○ within types" if len(tests) > 1 else "", fontsize=9.5)
    kinds = ", filled across types and open within them" if len(tests) > 1 else ""
    caption(
        axes,
        f"Dots are each gene's partial Spearman r{kinds}."
        + (" Bars are 95% confidence intervals." if "low" in tests[""] else ""),
    )


def _plot_types(
    axes: Axes, x: np.ndarray, y: np.ndarray, types: np.ndarray, names: Sequence[str] = ()
) -> None:
    for each in range(types.max() + 1):
        own, name = types == each, names[each] if len(names) else None
        style = {"color": colour(each), "marker": "o^s"[each // 7 % 3], "label": name, "rasterized": True}
        axes.plot(x[own], y[own], linestyle="", markersize=3, markeredgewidth=0, alpha=0.7, **style)  # type: ignore[arg-type]


def _plot_volcano(axes: Axes, effect: pd.Series, tests: pd.DataFrame) -> None:
    _plot_genes(axes, effect, -np.log10(tests["p"].clip(lower=1e-300)), tests["q"] < ALPHA)
    axes.axvline(0, color="0.6", linewidth=0.8)
    axes.set_ylabel("−log10 p")


def _plot_genes(axes: Axes, x: pd.Series, y: pd.Series, passes: pd.Series, where: str = "") -> None:
    colours = np.where(passes, colour(1), "#999999")
    axes.scatter(x, y, s=8 if len(x) > 40 else 24, c=colours, linewidths=0, rasterized=True)
    passing = f"a false discovery rate of 5%{' within types' if where else ''}"
    axes.set_title(f"Genes; grey: FDR ≥ 5% {where}".strip() if passes.any() else "Genes", fontsize=9.5)
    caption(
        axes,
        f"Each dot is one of {counted(len(x), 'gene')}."
        + (f" The {passes.sum():,} that are not grey pass {passing}." if passes.any() else ""),
    )
