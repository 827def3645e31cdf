"""The data behind a panel, as tidy columns. It is stored with the figure."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from numpy.typing import ArrayLike
from pydantic import BaseModel, PlainSerializer, PlainValidator, SerializationInfo, ValidationInfo

from nissl.arrays import Floats
from nissl.figures.style import colour
from nissl.styles import PlotKind

Rgb = tuple[float, float, float]


def _as_array(value: Any, info: ValidationInfo) -> Floats:
    if info.context is None:
        return np.asarray(np.ma.filled(np.ma.asarray(value, dtype=float), np.nan))
    start, *shape = value
    return np.asarray(info.context[start : start + int(np.prod(shape))]).reshape(shape)


def _as_place(array: Floats, info: SerializationInfo) -> list[int]:
    parts: Any = info.context
    start = parts[-1][0] + parts[-1][1].size if parts else 0
    parts.append((start, array.ravel()))
    return [start, *array.shape]


Array = Annotated[Floats, PlainValidator(_as_array), PlainSerializer(_as_place)]
"""In a stored figure, this is its start and shape in one long array of numbers, which is pydantic's context."""


class Column(BaseModel, frozen=True):
    """Numbers, or with `levels` the positions among those. NaN is missing."""

    name: str
    values: Array
    levels: list[str] = []
    colours: list[Rgb] = []

    def cells(self) -> Any:
        if not self.levels:
            is_whole = np.isfinite(self.values).all() and (self.values == self.values.round()).all()
            return (
                self.values.astype(int)
                if is_whole and np.abs(self.values).max(initial=0) < 2**53
                else self.values
            )
        return np.array([*self.levels, None], object)[np.nan_to_num(self.values, nan=-1).astype(int)]


def categories(name: str, positions: ArrayLike, levels: Sequence[str]) -> Column:
    """Return a column of groups, each with the house colour of its position."""
    colours = [to_rgb(colour(at)) for at in range(len(levels))]
    return Column(
        name=name, values=np.asarray(positions, float), levels=list(map(str, levels)), colours=colours
    )


class GroupPlot(BaseModel, frozen=True):
    """The rows of a plot of groups, from which it can be drawn as another kind, in another order or in parts."""

    outcome: Column
    across: Column
    """What x shows. Without levels it is an amount, and the plot is a scatter."""
    within: Column | None = None
    """The groups that stand side by side at each place, and that the key names."""
    units: Array
    noun: str
    others: list[Column] = []
    """Further columns of the units, which can colour or split the plot."""
    kind: PlotKind = "dots"
    error_bars: Literal["interval", "sem", "sd", "share"] = "interval"
    places: list[float] = []
    """Where the levels lie, if x is to scale."""
    is_paired: bool = False
    """Whether a line joins each unit's values."""
    colour_by: str = ""
    ink: Rgb = to_rgb(colour(0))
    """The colour of what belongs to no group."""
    rows: Array | None = None
    """What was averaged into the dots: each row's value, its place across, and its unit."""
    row_noun: str = ""
    has_ticks: bool = True
    x_label: str | None = None
    """None leaves the axis to the caller."""
    test: str = ""
    part: str = ""
    """The level that this is, of a plot that was split after the test."""


class Drawn:
    """A plot as it was put in a panel: its artists, and the names under it."""

    def __init__(self, plot: GroupPlot, artists: set[Artist], ticks: list[str]) -> None:
        self.plot, self.artists, self._count, self._ticks = plot, WeakSet(artists), len(artists), ticks

    def is_intact(self, children: Sequence[Artist], ticks: list[str]) -> bool:
        return sum(each in self.artists for each in children) == self._count and ticks == self._ticks


plots: WeakKeyDictionary[Axes, list[Drawn]] = WeakKeyDictionary()
tables: WeakKeyDictionary[Axes, list[Column]] = WeakKeyDictionary()


def source_data(axes: Axes, table: pd.DataFrame | Mapping[str, object]) -> None:
    """Give a panel's source data, where the coordinates of what is drawn would not be it.

    `table` is a DataFrame or a dict of columns. It is stored with the figure of `axes`.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.source_data(axes[0], {"strain": ["control", "mutant"], "grip": [41.5, 38.2]})
    """
    tables[axes] = [_column(str(name), values) for name, values in pd.DataFrame(table).items()]


def _column(name: str, values: pd.Series) -> Column:
    if values.dtype.kind in "biuf":
        return Column(name=name, values=values.to_numpy(float, na_value=np.nan))
    positions, levels = pd.factorize(values)
    return Column(name=name, values=np.where(positions < 0, np.nan, positions), levels=list(map(str, levels)))
