"""What any panel's axes may need: whole numbers at the ticks, room for the error bars, and scale bars."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PathCollection, QuadMesh
from matplotlib.container import BarContainer, ErrorbarContainer
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox, AuxTransformBox, HPacker, TextArea, VPacker
from matplotlib.ticker import (
    AutoLocator,
    FixedLocator,
    Formatter,
    FuncFormatter,
    LogFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
)

from nissl.figures.style import clipped

Length = tuple[float | None, str]


def whole_ticks(axis: Axis) -> None:
    """Put the ticks of an `axis` that counts or numbers things at whole numbers only.

    `save_figure` does this by itself where all that is drawn along an axis is whole.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.whole_ticks(axes[0].yaxis)
    """
    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))


class RowNames(Formatter):
    """Labels the places 1, 2, … with the names of what is drawn there."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)

    def __call__(self, x: float, pos: int | None = None) -> str:
        return clipped(self.names[int(x) - 1], 12) if x in range(1, len(self.names) + 1) else ""


def name_rows(axis: Axis, names: Iterable[object], ticks: int = 8) -> None:
    """Name the rows that are drawn at 1, 2, …, since their places would be taken for their ids.

    At most `ticks` of them get a tick. The source data names them all.
    """
    formatter = RowNames(list(map(str, names)))
    count = len(formatter.names)
    axis.set_major_locator(FixedLocator(range(1, count + 1, -(-count // ticks)) if ticks else []))
    axis.set_major_formatter(formatter)


def log_ticks(axis: Axis) -> None:
    """Label a log axis in plain numbers, and between the powers of ten where it spans few."""
    decades = float(np.ptp(np.log10(axis.get_view_interval())))
    if decades < 0.8:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _plain_number(value)))
    axis.set_minor_formatter(NullFormatter())


def _plain_number(value: float) -> str:
    factor, _, power = f"{value:.5g}".partition("e")
    if not power:
        return factor
    return f"{factor}×10".removeprefix("1×") + str(int(power)).translate(
        str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
    )


def finish(figure: Figure) -> None:
    """Give whole ticks to the axes that have only whole numbers, and widen those that would cut an error bar."""
    for axes in figure.axes:
        if axes.name != "rectilinear" or hasattr(axes, "_colorbar"):
            continue
        _show_error_bars(axes)
        for along, axis in enumerate((axes.xaxis, axes.yaxis)):
            # Matplotlib writes these as formulas, which the house style would show as their source.
            if axis.get_scale() == "log" and isinstance(axis.get_major_formatter(), LogFormatter):
                if type(axis.get_major_locator()) is LogLocator:
                    log_ticks(axis)
            elif type(axis.get_major_locator()) is AutoLocator:
                values = np.concatenate([[], *_drawn_along(axes, along)])
                values = values[np.isfinite(values)]
                # Shares that happen to be all 0 or 1 are no counts.
                if values.max(initial=0) > 1 and np.abs(values - values.round()).max() < 1e-9:
                    whole_ticks(axis)


def _drawn_along(axes: Axes, along: int) -> Iterator[Any]:
    """Yield the coordinates of the data on x (0) or y (1). An image or a bar counts by its centres and ends."""
    for line in axes.lines:
        if line.get_transform() is axes.transData:
            yield np.asarray(line.get_xydata())[:, along]
    for each in axes.collections:
        if isinstance(each, PathCollection):
            yield np.asarray(each.get_offsets())[:, along]
        elif isinstance(each, QuadMesh):
            edges = np.asarray(each.get_coordinates())[..., along]
            yield ((edges[1:, 1:] + edges[:-1, :-1]) / 2).ravel()
        elif each.get_transform() is axes.transData:
            yield from (np.asarray(path.vertices)[:, along] for path in each.get_paths())
    for image in axes.images:
        ends, count = image.get_extent()[2 * along : 2 * along + 2], image.get_size()[1 - along]
        yield np.linspace(ends[0], ends[1], 2 * count + 1)[1::2]
    for bars in axes.containers:
        if isinstance(bars, BarContainer):
            is_length = (bars.orientation == "vertical") == bool(along)
            yield [bar.get_bbox().p1[along] if is_length else bar.get_center()[along] for bar in bars]


def _show_error_bars(axes: Axes) -> None:
    """Widen the limits for each error bar that is partly in view. One wholly outside was left out on purpose."""
    containers = [each for each in axes.containers if isinstance(each, ErrorbarContainer)]
    segments = [ends for each in containers for bars in each.lines[2] for ends in bars.get_segments()]
    if not (whole := [each for each in segments if len(each) == 2 and np.isfinite(each).all()]):
        return
    lows, highs = np.min(whole, axis=1), np.max(whole, axis=1)
    view = np.sort([axes.get_xlim(), axes.get_ylim()])
    is_seen = ((highs >= view[:, 0]) & (lows <= view[:, 1])).all(axis=1)
    for along, (axis, widen) in enumerate([(axes.xaxis, axes.set_xbound), (axes.yaxis, axes.set_ybound)]):
        (low, high), margin = view[along], 0.02 * np.ptp(view[along])
        least, most = lows[is_seen, along].min(initial=low), highs[is_seen, along].max(initial=high)
        if axis.get_scale() == "linear" and (least < low or most > high):
            widen(least - margin if least < low else low, most + margin if most > high else high)


class ScaleBar(AnchoredOffsetbox):
    """Bars of given lengths in the data's units, under a panel's right corner whatever its limits are."""

    def __init__(
        self, axes: Axes, lengths: tuple[float, float], labels: tuple[str, str], size: float = 9
    ) -> None:
        self.lengths, self.labels = lengths, labels
        width, height = lengths[0], -lengths[1] if axes.yaxis_inverted() else lengths[1]
        bars = AuxTransformBox(axes.transData)
        bars.add_artist(Line2D([0, width, width], [0, 0, height], color="black", linewidth=size / 6))
        below, beside = (TextArea(label, textprops={"fontsize": size}) for label in labels)
        # Centred over a long label, the upright bar would stand far from its own.
        column = VPacker(
            children=[bars, below] if width else [bars], align="right" if height else "center", sep=3
        )
        whole = HPacker(children=[column, beside] if height else [column], align="top", sep=3)
        super().__init__(
            "upper right",
            child=whole,
            frameon=False,
            pad=0,
            borderpad=0.3,
            bbox_to_anchor=(1, 0),
            bbox_transform=axes.transAxes,
        )
        self.set_clip_on(False)


def scale_bar(axes: Axes, x: Length | None = None, y: Length | None = None) -> None:
    """Replace the axes of a panel of traces by scale bars. Call it after drawing.

    `x` and `y` are each a length and its unit. A length of None picks a round one. An axis of `axes` that gets no
    bar stays, and so do ticks that you have placed, such as the names of the traces.

    >>> figure, axes = nissl.figures.panels()
    >>> lines = axes[0].plot([0, 60], [0, 200])
    >>> nissl.figures.scale_bar(axes[0], x=(10, "s"), y=(None, "µV"))
    """
    lengths, labels = [0.0, 0.0], ["", ""]
    sides = [(x, axes.xaxis, axes.get_xlim(), "bottom", 5), (y, axes.yaxis, axes.get_ylim(), "left", 8)]
    for along, (bar, axis, limits, spine, parts) in enumerate(sides):
        if bar is None:
            continue
        lengths[along] = float(bar[0] or _round_below(float(np.ptp(limits)) / parts))
        labels[along] = f"{lengths[along]:g} {bar[1]}".strip()
        axes.spines[spine].set_visible(False)
        axis.set_tick_params(length=0)
        if type(axis.get_major_locator()) is AutoLocator:
            axis.set_ticks([])
    axes.add_artist(ScaleBar(axes, (lengths[0], lengths[1]), (labels[0], labels[1])))


def _round_below(value: float) -> float:
    power = 10.0 ** float(np.floor(np.log10(value)))
    return float(max(step * power for step in (0.5, 1, 2, 5) if step * power <= value))
