"""The house style."""

import math
import os
import textwrap
from string import ascii_lowercase
from typing import Any
from weakref import WeakKeyDictionary

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nissl.styles import COLOURS

FONT_SIZE = 10.5
SIMULATED = "Simulated data"
STYLE: dict[Any, Any] = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": mpl.cycler(color=COLOURS),  # type: ignore[attr-defined]
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "nissl",
    # Names from the data stay text: a dollar sign in one must not start a formula.
    "text.parse_math": False,
}
key_titles: WeakKeyDictionary[Axes, str] = WeakKeyDictionary()


def colour(group: int) -> str:
    """Return the colour of a `group`, counted from 0. All are safe for colour-blind readers.

    >>> nissl.figures.colour(0) != nissl.figures.colour(1)
    True
    """
    return COLOURS[group % len(COLOURS)]


def marker(group: int) -> str:
    return "o^sDv"[group % 5]


def panels(
    columns: int = 1, rows: int = 1, height: float = 3.5, width: float = 0
) -> tuple[Figure, list[Axes]]:
    """Return a figure in the house style, and its lettered panels row by row.

    There are `rows` of `columns` panels. `height` is per row, in inches. `width` is the whole figure's, and by
    default follows from the columns.

    >>> figure, axes = nissl.figures.panels(columns=2)
    >>> len(axes)
    2
    """
    mpl.rcParams.update(STYLE)
    figure = Figure(figsize=(width or max(4.8, min(3.4 * columns, 11)), height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False).flat)
    if len(axes) > 1:
        for text, each in zip(ascii_lowercase, axes, strict=False):
            letter(each, text)
    if os.environ.get("NISSL_SIMULATED"):
        figure.suptitle(SIMULATED, color="0.35", fontweight="bold", fontsize=FONT_SIZE)
    return figure, axes


def letter(axes: Axes, text: str) -> None:
    axes.set_title(text, loc="left", fontweight="bold", x=-0.12)


def grid(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    """Return just `count` panels, in as many rows as they need."""
    figure, axes = panels(columns, math.ceil(count / columns), height)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def name_key(axes: Axes, factor: str) -> None:
    """Say what the labelled groups of a panel are the levels of, which becomes the title of its key."""
    key_titles[axes] = factor


def legend_below(figure: Figure, axes: Axes, title: str = "") -> None:
    """Draw one panel's legend under the whole figure, where it covers no data.

    `axes` is that panel of `figure`, and `title` names the factor.

    >>> figure, axes = nissl.figures.panels()
    >>> lines = axes[0].plot([0, 1], label="control")
    >>> nissl.figures.legend_below(figure, axes[0])
    """
    handles, names = axes.get_legend_handles_labels()
    room = int(figure.get_figwidth() * 11)
    names = [clipped(name, room - 6) for name in names]
    columns = key_columns(names, figure.get_figwidth())
    lines = -(-len(names) // columns)
    # A tall legend gets room of its own instead of squeezing the panels.
    title = clipped(title or key_titles.get(axes, ""), room)
    figure.set_figheight(figure.get_figheight() + 0.22 * (lines - 1 + bool(title)))
    figure.legend(handles, names, loc="outside lower center", ncols=columns, title=title or None)


def key_columns(names: list[str], inches: float) -> int:
    """Return how many of a key's entries fit side by side."""
    return max(1, min(len(names), int(inches * 11) // (max(map(len, names)) + 6)))


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(text, width, max_lines=4, placeholder="…")


def clipped(text: str, width: int) -> str:
    """Shorten text by cutting its middle, since names that begin alike tend to differ at the end.

    >>> clipped("stimulus on the left side", 20)
    'stimulus… left side'
    """
    if len(text) <= width:
        return text
    head, tail = text[: width // 2 + 1], text[-(width // 2) :]
    whole_head, whole_tail = head.rpartition(" ")[0], tail.partition(" ")[2]
    return f"{whole_head or head[:-2]}… {whole_tail or tail[1:]}"
