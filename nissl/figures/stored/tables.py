"""The source data of a stored panel, as one tidy table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from nissl.figures.contents import Column, GroupPlot
from nissl.figures.grouped import hint
from nissl.figures.stored.colours import groups_of, main_ink
from nissl.figures.stored.model import Axis, Mark, Panel, group_name
from nissl.figures.stored.plots import replace_hint

_NOUNS = {"line": "line", "dots": "dot", "band": "band", "segments": "segment", "bar": "bar"}
_AS_DRAWN = "as drawn, with any stacking offset"
_FEWEST_HEIGHTS, _MOST_ASIDE = 10, 0.45


def table_of(panel: Panel) -> pd.DataFrame:
    """Return the table that was given for the panel, or the rows of its plot, or else the coordinates of its marks."""
    if panel.table:
        return _frame(panel.table)
    if panel.plot:
        return _rows(panel, panel.plot)
    parts = [part for each in panel.with_insets() for part in _of_marks(each)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _frame(columns: list[Column]) -> pd.DataFrame:
    return pd.concat([pd.Series(each.cells(), name=each.name) for each in columns], axis=1)


def _label(axis: Axis, otherwise: str) -> str:
    return " ".join(axis.label.text.split()) or otherwise


def _rows(panel: Panel, plot: GroupPlot) -> pd.DataFrame:
    replace_hint(panel, hint(plot), "")
    across = plot.across
    if plot.places:
        across = Column(
            name=_label(panel.x, across.name), values=np.take(plot.places, across.values.astype(int))
        )
    elif not across.levels:
        across = across.model_copy(update={"name": _label(panel.x, across.name)})
    columns = [
        Column(name="unit number", values=plot.units + 1),
        *([across] if across.levels != [""] else []),
    ]
    columns += filter(None, [plot.within])
    columns += [each for each in plot.others if each.name in (plot.colour_by, panel.split_by)]
    outcome = plot.outcome.model_copy(update={"name": _label(panel.y, plot.outcome.name)})
    table = _frame([*columns, outcome])[np.isfinite(plot.outcome.values + plot.across.values)]
    if plot.rows is None:
        return table
    values, places, units = plot.rows.T
    single = [Column(name="unit number", values=units + 1), outcome.model_copy(update={"values": values})]
    single += [across.model_copy(update={"values": places})] if across.levels != [""] else []
    parts = [table.assign(**{"value of": plot.noun}), _frame(single).assign(**{"value of": plot.row_noun})]
    return pd.concat(parts, ignore_index=True)


def _of_marks(panel: Panel) -> Iterator[pd.DataFrame]:
    x, y = _label(panel.x, "x"), _label(panel.y, "y")
    headings = {"x": x, "y": f"{y} (y)" if y == x else y}
    if is_stacked := _may_be_stacked(panel):
        headings |= {name: f"{name} {_AS_DRAWN}" for name in ("y", "low", "high")}
    groups = groups_of(panel)
    names = {ink: name for name, ink in groups.items() if list(groups.values()).count(ink) == 1}
    for number, mark in enumerate(panel.marks, 1):
        if mark.look.get("space") != "xy" or not (columns := _coordinates(mark)):
            continue
        table = pd.DataFrame(columns).dropna(subset=[name for name in ("x", "y") if name in columns])
        for name in (each for each in ("x", "y") if each in columns):
            axis = panel.axis(name)
            if axis.row_names:
                # What lies between the rows only divides them.
                rows = table[name].round(6).map(dict(enumerate(axis.row_names, 1)))
                table = table.assign(**{name: rows}).dropna(subset=name)
            elif _has_names(panel, axis) and not (is_stacked and name == "y"):
                ticks = _ticks_at(table[name], axis, mark)
                if ticks.notna().any():
                    table[f"{name} tick"] = ticks
        ink = main_ink([mark])
        table.insert(0, "series", group_name(mark.name) or (names.get(ink, "") if ink else ""))
        table.insert(1, "mark", f"{_NOUNS.get(mark.kind, 'map')} {number}")
        if len(table):
            yield table.rename(columns=headings)


def _has_names(panel: Panel, axis: Axis) -> bool:
    return bool(axis.ticks) and not (axis.is_numeric or axis.row_names or "polar" in panel.look)


def _may_be_stacked(panel: Panel) -> bool:
    """Return whether several traces are drawn against names or a scale bar, so that their heights may be shifted."""
    lines = [each.along("y") for each in panel.marks if each.kind == "line"]
    traces = [each for each in lines if len(np.unique(each)) > _FEWEST_HEIGHTS]
    has_bar = any(each.kind == "scale bar" and each.look["lengths"][1] for each in panel.marks)
    return len(traces) > 1 and not panel.y.row_names and (has_bar or _has_names(panel, panel.y))


def _ticks_at(places: pd.Series, axis: Axis, mark: Mark) -> pd.Series:
    """Return the name of the tick that each place belongs to, and none where that would be a guess."""
    ticks = np.round(axis.ticks or [], 6)
    texts = {at: group_name(each.text) for at, each in zip(ticks, axis.tick_labels, strict=True)}
    if mark.kind in ("image", "mesh"):
        return places.round(6).map(texts)
    # Groups stand at neighbouring whole numbers, and their marks may be set a little aside.
    are_groups = (ticks == ticks.round()).all() and (np.diff(np.sort(ticks)) == 1).all()
    is_near = are_groups and ((places - places.round()).abs() < _MOST_ASIDE).all()
    found = places.round(0 if is_near else 6).map(texts)
    return found if found.notna().all() else found.iloc[:0]


def _coordinates(mark: Mark) -> dict[str, Any]:
    arrays = mark.arrays
    points = arrays.get("offsets", arrays.get("points", np.empty((0, 2))))
    x, y = points[..., 0], points[..., 1]
    if mark.kind in ("line", "dots"):
        return {"x": x, "y": y} | ({"value": arrays["values"]} if "values" in arrays else {})
    if mark.kind == "band":
        ends = pd.Series(y).groupby(x).agg(["min", "max"])
        return {"x": ends.index, "low": ends["min"].to_numpy(), "high": ends["max"].to_numpy()}
    if mark.kind == "segments":
        return {
            "x": x,
            "y": y,
            "segment": np.repeat(np.arange(len(arrays["lengths"])), arrays["lengths"].astype(int)),
        }
    if mark.kind == "bar":
        is_upright = mark.look["grows"] == "y"
        return {
            "x": [x[:4].mean() if is_upright else x[2] - x[0]],
            "y": [y[2] - y[0] if is_upright else y[:4].mean()],
        }
    if mark.kind not in ("image", "mesh") or arrays["values"].ndim != 2:
        return {}
    values = arrays["values"]
    if mark.kind == "image":
        down = y[::-1] if mark.look["origin"] == "upper" else y
        centres = [
            np.linspace(ends[0], ends[1], 2 * size + 1)[1::2]
            for ends, size in ((x, values.shape[1]), (down, len(values)))
        ]
        x, y = np.meshgrid(*centres)
    elif x.shape != values.shape:
        x, y = ((each[1:, 1:] + each[:-1, :-1]) / 2 for each in (x, y))
    is_known = np.isfinite(values)
    return {"x": x[is_known], "y": y[is_known], "value": values[is_known]}
