"""The specification curve: the evidence in each variant, above the options that make it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import special

from nissl.designs.robustness.grid import Checked, Headline, Refit
from nissl.figures.captions import caption
from nissl.figures.contents import source_data
from nissl.figures.style import clipped, colour, panels
from nissl.findings import ALPHA
from nissl.phrases import counted

_THRESHOLD = -float(special.ndtri(ALPHA / 2))
# In inches.
_WIDTH, _TOP, _ROW, _GAP, _HEAD, _FOOT, _LETTER = 6.0, 2.0, 0.19, 0.15, 0.35, 0.5, 0.068
_LONGEST, _MOST_DOTS = 42, 100


def specification_curve(checked: Checked, table: pd.DataFrame) -> Figure:
    """Return the figure, with the `table` of all repeats as its source data.

    Variants differ in scale and in test, so they are set side by side as z.
    """
    analysis, main = checked.analysis, Refit(checked.analysis.headline, checked.analysis.headline)
    variants = sorted(
        (each for each in (main, *checked.variants) if each.found),
        key=lambda each: (each.found or main.main).z(),
    )
    omissions = sorted((each.found for each in checked.omissions if each.found), key=Headline.z)
    if len(omissions) > _MOST_DOTS:
        omissions = [omissions[round(at)] for at in np.linspace(0, len(omissions) - 1, _MOST_DOTS)]
    options = [
        (choice.name, option)
        for choice in analysis.choices
        for option in choice.others
        if any(each.options.get(choice.name) == option for each in variants)
    ]
    figure, axes = _laid_out([option for _, option in options])
    top, count = axes[0], len(variants)
    _plot_scores(top, np.arange(count), [each.found for each in variants if each.found], 30)
    top.scatter(variants.index(main), main.main.z(), s=130, facecolors="none", edgecolors="black")
    width = max(1.0, count / 4)
    if omissions:
        _plot_scores(top, count + width * (np.arange(len(omissions)) + 0.5) / len(omissions), omissions, 12)
        top.axvline(count - 0.5, color="0.8", linewidth=0.8)
    scores = [each.z() for each in (*(one.found for one in variants if one.found), *omissions)]
    for side in {1 if each >= 0 else -1 for each in scores}:
        top.axhline(side * _THRESHOLD, color="0.4", linestyle="--", linewidth=1, zorder=0)
    top.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    ticks = {(count - 1) / 2: "Variants" if options else "Main analysis"}
    if omissions:
        ticks[count + width / 2] = f"Without one\n{clipped(analysis.unit, 16)}"
    for each in axes:
        each.set(xlim=(-0.6, count + width + 0.3 if omissions else count - 0.4), xticks=[])
    axes[-1].set_xticks(list(ticks), list(ticks.values()))
    axes[-1].tick_params(axis="x", length=0)
    top.set_ylabel("Evidence (signed z)")
    top.margins(y=0.12)
    top.locator_params(axis="y", nbins=4)
    caption(figure, f"Specification curve for the {analysis.quantity}.")
    caption(top, _legend(checked, count - 1, len(omissions)))
    source_data(top, table)
    if options:
        _plot_options(axes[1], variants, options)
        choices = table.filter(regex="^(analysis$|choice of )")
        source_data(axes[1], choices[: 1 + len(checked.variants)])
    return figure


def _laid_out(options: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Return the two parts of the one plot, in fixed places: an automatic layout takes as long as the refits."""
    below = _ROW * (len(options) + 0.5) if options else 0
    spans = [(_FOOT + below + _GAP, _TOP), (_FOOT, below)] if options else [(_FOOT, _TOP)]
    height = spans[0][0] + _TOP + _HEAD
    left = max([0.8, *(0.3 + _LETTER * min(len(each), _LONGEST) for each in options)]) / _WIDTH
    figure, axes = panels(rows=len(spans), height=height / len(spans), width=_WIDTH)
    figure.set_layout_engine("none")
    for each, (bottom, size) in zip(axes, spans, strict=True):
        each.set_title("", loc="left")
        each.set_position((left, bottom / height, 0.97 - left, size / height))
    return figure, axes


def _plot_scores(axes: Axes, places: np.ndarray, found: Sequence[Headline], size: float) -> None:
    faces = [colour(0) if each.passes else "white" for each in found]
    axes.scatter(places, [each.z() for each in found], s=size, facecolors=faces, edgecolors=colour(0))


def _plot_options(axes: Axes, variants: Sequence[Refit], options: Sequence[tuple[str, str]]) -> None:
    marks = [
        (column, row)
        for row, (name, option) in enumerate(options)
        for column, each in enumerate(variants)
        if each.options.get(name) == option
    ]
    axes.hlines(range(len(options)), -0.4, len(variants) - 0.6, color="0.9", zorder=0)
    columns, rows = zip(*marks, strict=True)
    axes.scatter(columns, rows, s=16, marker="s", color="black")
    axes.set_yticks(range(len(options)), [clipped(option, _LONGEST) for _, option in options], fontsize=8.5)
    axes.set_ylim(len(options) - 0.4, -0.6)
    caption(axes, "Below, a square marks each option in which the variant differs from the main analysis.")


def _legend(checked: Checked, variants: int, omissions: int) -> str:
    analysis = checked.analysis
    text = (
        "Each dot is one analysis, at the normal score that has its two-sided p and the sign of its effect. "
        f"Dots are filled, and beyond a dashed line, where p < {ALPHA}. The ringed dot is the main analysis"
    )
    text += f"; it and {counted(variants, 'variant')} stand in order of that score." if variants else "."
    if omissions:
        units = counted(len(analysis.units), analysis.unit)
        text += f" The small dots ({omissions:,}) each leave out one of the {units}, and stand in order of their score."
        if checked.is_picked:
            text += f" Only {len(checked.omissions):,} were left out, picked by {analysis.ranking}."
        if omissions < (tested := sum(bool(each.found) for each in checked.omissions)):
            text += f" They are evenly spaced among {tested:,} repeats, and include the extremes."
    return text
