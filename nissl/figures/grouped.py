"""Draws a GroupPlot as any of its kinds, and says in words what was drawn."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nissl.arrays import Floats
from nissl.figures import contents
from nissl.figures.contents import Column, GroupPlot, Rgb
from nissl.figures.style import clipped, marker, name_key, wrapped
from nissl.phrases import counted, listed
from nissl.stats.intervals import mean_with_bars, share_interval
from nissl.styles import PlotKind

MOST_TICKS, _MOST_UNIT_LINES, _MOST_COUNTS = 12, 80, 8
_BARS = {"interval": "95% interval", "sem": "SEM", "sd": "SD", "share": "95% interval"}
_BARS_IN_FULL = {
    "interval": "95% confidence interval",
    "sem": "standard error",
    "sd": "standard deviation",
    "share": "95% confidence interval (Wilson)",
}
_UNKNOWN: Rgb = (0.6, 0.6, 0.6)


def plot_groups(axes: Axes, plot: GroupPlot) -> None:
    """Draw the plot, and remember it with its panel."""
    before = set(axes.get_children())
    if plot.across.levels:
        _draw_single_rows(axes, plot)
        for group in range(len(plot.within.levels) if plot.within else 1):
            _draw_group(axes, plot, group)
        _label_levels(axes, plot)
    else:
        size = 18 if len(plot.units) < 200 else 6
        _draw_dots(axes, plot, np.ones(len(plot.units), bool), plot.across.values, size, 0.6)
    if column := colouring(plot):
        present = [(column.levels[at], column.colours[at]) for at in _present(column)]
        unknown = [("not known", _UNKNOWN)] if np.isnan(column.values).any() else []
        for name, ink in present + unknown:
            axes.scatter([], [], s=20, color=ink, linewidths=0, label=name)
    name_key(axes, ", ".join(each.name for each in (plot.within, column) if each))
    if plot.x_label is not None:
        is_narrow = axes.bbox.width / axes.figure.dpi < 3.2
        words = hint(plot).replace("; ", ";\n") if is_narrow else hint(plot)
        axes.set_xlabel(f"{plot.x_label}\n{words}".strip(), fontsize=9.5 if plot.x_label else 8.5)
    drawn = contents.Drawn(plot, set(axes.get_children()) - before, level_ticks(axes, plot))
    contents.plots.setdefault(axes, []).append(drawn)


def level_ticks(axes: Axes, plot: GroupPlot) -> list[str]:
    """Return what stands under the levels, if x shows levels."""
    if plot.places or not plot.across.levels:
        return []
    return axes.xaxis.get_major_formatter().format_ticks(list(axes.get_xticks()))


def kinds_of(plot: GroupPlot) -> list[PlotKind]:
    """Return the kinds of plot that suit these rows."""
    if not plot.across.levels:
        return []
    if _is_dense(plot):
        return ["lines"]
    return ["dots", "bars", "lines"] if _is_share(plot) else ["dots", "bars", "boxes", "violins", "lines"]


def colouring(plot: GroupPlot) -> Column | None:
    """Return the further column that colours the dots, if any does."""
    return next((each for each in plot.others if each.name == plot.colour_by), None)


def coloured_columns(plot: GroupPlot) -> list[Column]:
    """Return the column whose levels the colours stand for, or none."""
    column = colouring(plot) or plot.within or (None if _is_one_line(plot) else plot.across)
    return [column] if column and any(column.levels) else []


def _is_one_line(plot: GroupPlot) -> bool:
    return plot.kind == "lines" or bool(plot.places) or not plot.across.levels


def _is_dense(plot: GroupPlot) -> bool:
    return len(plot.places) > MOST_TICKS


def _is_share(plot: GroupPlot) -> bool:
    return plot.error_bars == "share"


def _has_unit_lines(plot: GroupPlot) -> bool:
    is_clear = plot.kind == "lines" or not plot.within
    return (
        plot.is_paired and is_clear and not _is_share(plot) and len(np.unique(plot.units)) <= _MOST_UNIT_LINES
    )


def _has_dots(plot: GroupPlot) -> bool:
    if plot.kind == "lines" and plot.is_paired and not colouring(plot):
        return not (_has_unit_lines(plot) or _is_dense(plot) or _is_share(plot))
    return not _is_share(plot)


def _has_single_rows(plot: GroupPlot) -> bool:
    return plot.rows is not None and plot.kind == "dots" and not plot.within


def _present(column: Column) -> list[int]:
    return [int(each) for each in np.unique(column.values[np.isfinite(column.values)])]


def _rows_of(plot: GroupPlot, group: int) -> Any:
    is_known = np.isfinite(plot.outcome.values) & np.isfinite(plot.across.values)
    return is_known & (plot.within.values == group) if plot.within else is_known


def _cells(plot: GroupPlot, group: int) -> Iterator[tuple[int, Floats]]:
    """Yield the position and the values of each level across that a group has."""
    own = _rows_of(plot, group)
    positions, values = plot.across.values[own], plot.outcome.values[own]
    for at in np.unique(positions):
        yield int(at), values[positions == at]


def _ink(plot: GroupPlot, group: int, at: int) -> Rgb:
    """Return the colour of a cell's summary, which is grey where the dots' colours mean something else."""
    if colouring(plot):
        shade = 0.6 * group / len(plot.within.levels) if plot.within else 0.3
        return shade, shade, shade
    if plot.within:
        return plot.within.colours[group]
    return plot.ink if _is_one_line(plot) else plot.across.colours[at]


def _summary(plot: GroupPlot, values: Floats) -> tuple[float, float, float]:
    if _is_share(plot):
        return float(values.mean()), *share_interval(float(values.mean()), len(values))
    return mean_with_bars(values, plot.error_bars)


def _draw_single_rows(axes: Axes, plot: GroupPlot) -> None:
    if plot.rows is not None and _has_single_rows(plot):
        values, places, _ = plot.rows.T
        spots = places - 0.07 + np.random.default_rng(0).uniform(-0.22, 0.22, len(places))
        axes.scatter(spots, values, s=4, color="0.85", linewidths=0, rasterized=True, zorder=0)


def _draw_dots(axes: Axes, plot: GroupPlot, own: Any, spots: Floats, size: float, alpha: float) -> None:
    column = next(iter(coloured_columns(plot)), None)
    inks = np.array([*column.colours, _UNKNOWN] if column else [plot.ink])
    inks = inks[np.nan_to_num(column.values[own], nan=-1).astype(int)] if column else inks
    values = plot.outcome.values[own]
    axes.scatter(
        spots, values, s=size, c=inks, alpha=alpha, linewidths=0, rasterized=len(values) > 2000, zorder=1.5
    )


def _draw_group(axes: Axes, plot: GroupPlot, group: int) -> None:
    own, count = _rows_of(plot, group), len(plot.within.levels) if plot.within else 1
    if not own.any():
        return
    places = np.array(plot.places or range(len(plot.across.levels)), float)
    is_line = plot.kind == "lines"
    gaps = np.diff(np.sort(places)) if len(places) > 1 else np.ones(1)
    width = 0 if _is_dense(plot) else (0.4 * gaps.mean() if is_line else 0.8 * gaps.min()) / count
    centres = places + (group - (count - 1) / 2) * width
    # Among dots the mean stands to one side, so that it hides none.
    aside = 0.3 * width if plot.kind == "dots" and not _is_share(plot) else 0
    jitter = np.random.default_rng(group).uniform(-0.21, 0.21, own.sum()) * width * _has_dots(plot)
    spots = centres[plot.across.values[own].astype(int)] - 0.3 * aside + jitter
    if _has_unit_lines(plot):
        ink, alpha = (_ink(plot, group, 0), 0.2) if is_line else ("0.6", 1)
        units, values = plot.units[own], plot.outcome.values[own]
        for unit in np.unique(units):
            rows = np.flatnonzero(units == unit)
            rows = rows[np.argsort(spots[rows])]
            axes.plot(spots[rows], values[rows], color=ink, alpha=alpha, linewidth=0.6, zorder=1.2)
    if _has_dots(plot):
        size = 9 if own.sum() >= 80 * len(places) else 12 if is_line or count > 1 else 16
        _draw_dots(axes, plot, own, spots, size, 0.9 if colouring(plot) else 0.45 if is_line else 0.75)
    label = plot.within.levels[group] if plot.within else None
    cells = list(_cells(plot, group))
    if plot.kind not in ("dots", "lines"):
        for at, values in cells:
            _draw_body(axes, plot, centres[at], 0.8 * width, values, _ink(plot, group, at))
        if label:
            edge = _ink(plot, group, 0)
            axes.fill([], [], facecolor=_fill(plot, edge), edgecolor=edge, linewidth=0.8, label=label)
    if plot.kind != "boxes":
        _draw_means(axes, plot, group, centres[[at for at, _ in cells]] + aside, [each for _, each in cells])


def _fill(plot: GroupPlot, ink: Rgb) -> tuple[float, float, float, float]:
    return (*ink, 0.8 if _is_share(plot) else 0.2 if colouring(plot) else 0.3)


def _draw_body(axes: Axes, plot: GroupPlot, x: float, width: float, values: Floats, ink: Rgb) -> None:
    fill = _fill(plot, ink)
    if plot.kind == "bars":
        axes.bar(x, values.mean(), width, color=fill, edgecolor=ink, linewidth=0.8)
    elif plot.kind == "boxes":
        axes.boxplot(
            values,
            positions=[x],
            widths=width,
            showfliers=False,
            manage_ticks=False,
            patch_artist=True,
            boxprops={"facecolor": fill, "edgecolor": ink, "zorder": 1},
            medianprops={"color": "black", "linewidth": 1.5},
        )
    elif np.ptp(values) > 0:
        bodies: Any = axes.violinplot(values, [x], widths=width, showextrema=False)["bodies"]
        bodies[0].set(alpha=None, facecolor=fill, edgecolor=ink, linewidth=0.8)


def _draw_means(axes: Axes, plot: GroupPlot, group: int, x: Floats, cells: list[Floats]) -> None:
    mean, low, high = np.array([_summary(plot, each) for each in cells]).T
    is_line = plot.kind == "lines"
    is_inked = is_line or (plot.kind == "dots" and plot.within is not None)
    ink = _ink(plot, group, 0) if is_inked else "black"
    label = plot.within.levels[group] if plot.within and is_inked else None
    if _is_dense(plot):
        axes.plot(x, mean, color=ink, label=label)
        axes.fill_between(x, low, high, color=ink, alpha=0.2, linewidth=0)
        return
    symbol = "none" if plot.kind == "bars" else marker(group if is_inked else 0)
    spread = [mean - low, high - mean]
    shape = f"-{symbol}" if is_line else symbol
    axes.errorbar(x, mean, spread, fmt=shape, color=ink, markersize=5 if is_inked else 4, label=label)


def _label_levels(axes: Axes, plot: GroupPlot) -> None:
    names, count = plot.across.levels, len(plot.across.levels)
    if plot.places:
        gaps = np.diff(np.sort(plot.places))
        if not _is_dense(plot) and len(gaps) and gaps.min() > gaps.mean() / 3:
            axes.set_xticks(plot.places, [f"{each:g}" for each in plot.places])
        return
    axes.set_xlim(-0.55, count - 0.45)
    if not plot.has_ticks:
        axes.set_xticks([])
        return
    if plot.x_label:
        names = [name.removeprefix(f"{plot.across.name} ") for name in names]
    sizes = [""] * count
    if not plot.within:
        for at, values in _cells(plot, 0):
            sizes[at] = f"{values.sum():g}/{len(values)}" if _is_share(plot) else f"n = {len(values)}"
    width = 28 // count
    if count <= 3 or max(map(len, [*names, *sizes])) <= width + 1:
        # A long name is better broken after an underscore than inside a word.
        texts = [clipped(name, 3 * width + 3).replace("_", "_ ") for name in names]
        texts = [wrapped(text, width + 4).replace("_ ", "_") for text in texts]
        texts = [f"{text}\n{size}".strip() for text, size in zip(texts, sizes, strict=True)]
        axes.set_xticks(range(count), texts, fontsize=9.5 if count <= 2 else 8.5)
    else:
        sizes = [size and f" ({size.removeprefix('n = ')})" for size in sizes]
        texts = [clipped(name, 14) + size for name, size in zip(names, sizes, strict=True)]
        size = 9 if count <= 10 else 6
        axes.set_xticks(range(count), texts, rotation=40, ha="right", rotation_mode="anchor", fontsize=size)


def hint(plot: GroupPlot) -> str:
    """Return a few words on the marks, for a reader who sees the figure without its legend."""
    if not plot.across.levels:
        return ""
    if _is_share(plot):
        return "Share and 95% interval"
    summary = "median and quartiles" if plot.kind == "boxes" else f"mean and {_BARS[plot.error_bars]}"
    if _has_dots(plot) or _has_unit_lines(plot):
        return f"One {'dot' if _has_dots(plot) else 'line'} per {plot.noun}; {summary}"
    return f"M{summary[1:]}"


def described(plot: GroupPlot) -> list[str]:
    """Return the legend's sentences: what the marks are, n, and the test."""
    marks = []
    if _has_dots(plot):
        column = colouring(plot)
        marks.append(f"each dot is one {plot.noun}" + (f", coloured by {column.name}" if column else ""))
    if _has_single_rows(plot):
        marks.append(
            f"each small grey dot is one {plot.row_noun}, and these were averaged for each {plot.noun}"
        )
    if _has_unit_lines(plot):
        is_crossed = plot.within and len({*zip(plot.units, plot.within.values, strict=True)}) > len(
            {*plot.units}
        )
        place = f" at one level of {plot.within.name}" if plot.within and is_crossed else ""
        marks.append(f"each thin line joins the values of one {plot.noun}{place}")
    sentences = ["; ".join(marks), _summaries_in_words(plot) if plot.across.levels else ""]
    sentences = [f"{each[0].upper()}{each[1:]}." for each in sentences if each]
    sentences.append(f"{plot.part}: {_sizes(plot)}." if plot.part else f"{_sizes(plot)}.")
    if plot.test:
        is_pooled = "The parts were not tested alone. Of all together: " if plot.part else ""
        sentences.append(is_pooled + plot.test)
    return sentences


def _summaries_in_words(plot: GroupPlot) -> str:
    mean = "the share" if _is_share(plot) else "the mean"
    spread = f"its {_BARS_IN_FULL[plot.error_bars]}".replace(
        "its standard deviation", "the standard deviation"
    )
    if plot.kind == "boxes":
        return (
            "boxes show the median and the quartiles, and whiskers the furthest values within 1.5 interquartile "
            "ranges of them"
        )
    if _is_dense(plot):
        return f"thick lines show {mean}, and bands {spread}"
    if plot.kind == "bars":
        return f"bars show {mean}, and error bars {spread}"
    start = "violins show the kernel density, " if plot.kind == "violins" else ""
    symbols = "joined symbols" if plot.kind == "lines" else "symbols" if plot.within else "black symbols"
    symbols = "black symbols" if plot.kind == "violins" else symbols
    return f"{start}{symbols} {'' if start else 'show '}{mean}, and error bars {spread}"


def _sizes(plot: GroupPlot) -> str:
    if not plot.across.levels:
        return f"n = {counted(int(np.isfinite(plot.outcome.values).sum()), plot.noun)}"
    groups = plot.within.levels if plot.within else [""]
    sizes = [
        (len(values), ", ".join(filter(None, [name, plot.across.levels[at]])))
        for group, name in enumerate(groups)
        for at, values in _cells(plot, group)
    ]
    least, most = min((n for n, _ in sizes), default=0), max((n for n, _ in sizes), default=0)
    count = len(np.unique(plot.units[np.isfinite(plot.outcome.values + plot.across.values)]))
    total = counted(count, plot.noun)
    if len(sizes) <= 1 or least == count:
        return f"n = {total}"
    if least == most or len(sizes) > _MOST_COUNTS:
        each = f"{least:,}" if least == most else f"{least:,} to {most:,}"
        return f"n = {total}, {each} {'at each point' if _is_one_line(plot) else 'in each group'}"
    return f"n = {total}: {listed((f'{n:,} ({name})' for n, name in sizes), most=_MOST_COUNTS)}"
