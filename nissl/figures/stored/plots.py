"""Stored plots of groups: drawn again from their rows, after a change or in parts."""

import re

import numpy as np
from matplotlib.figure import Figure

from nissl.figures.contents import Column, GroupPlot
from nissl.figures.grouped import colouring, hint, plot_groups
from nissl.figures.stored.capturing import key_of, panel_of
from nissl.figures.stored.model import Block, Key, Panel, Words, group_name
from nissl.figures.style import key_titles


def replot(block: Block, panel: Panel, plot: GroupPlot) -> None:
    """Replace a panel's plot, with its ticks and its key. What its caller added stays."""
    assert panel.plot
    old_names = _key_names(panel.plot)
    key = _redraw(panel, plot)
    panel.keys = [each for each in panel.keys if each.names != old_names]
    others = [
        _key_names(each.plot) if each.plot else _labels(each) for each in block.panels if each is not panel
    ]
    spent = [key.names if key else [], [] if old_names in others else old_names]
    block.keys = [each for each in block.keys if each.names not in spent] + ([key] if key else [])


def _labels(panel: Panel) -> list[str]:
    return list(dict.fromkeys(group_name(mark.name) for mark in panel.marks if mark.name))


def _key_names(plot: GroupPlot) -> list[str]:
    """Return the names that a plot's key has: the levels that occur, and one for rows without a level."""
    names = []
    for column in filter(None, (plot.within, colouring(plot))):
        names += [name for at, name in enumerate(column.levels) if (column.values == at).any()]
        names += ["not known"] if np.isnan(column.values).any() else []
    return list(map(group_name, names))


def _redraw(panel: Panel, plot: GroupPlot) -> Key | None:
    assert panel.plot
    old, axes = panel.plot, Figure(figsize=(4, 3.8)).add_subplot()
    plot_groups(axes, plot)
    fresh = panel_of(axes, panel.cell)
    panel.marks = [mark for mark in panel.marks if not mark.is_of_plot] + fresh.marks
    panel.plot = plot
    if plot.across.levels and not plot.places:
        panel.x.ticks, panel.x.tick_labels, panel.x.limits = (
            fresh.x.ticks,
            fresh.x.tick_labels,
            fresh.x.limits,
        )
    if plot.x_label != old.x_label:
        panel.x.label = fresh.x.label
    else:
        replace_hint(panel, hint(old), hint(plot))
    if plot.error_bars != "share":
        fit_limits(panel, "y", keeps_room=old.kind != "bars" or plot.kind == "bars")
    handles, names = axes.get_legend_handles_labels()
    if not handles:
        return None
    order = sorted(range(len(names)), key=lambda at: _key_names(plot).index(group_name(names[at])))
    handles, names = [handles[at] for at in order], [names[at] for at in order]
    legend = axes.legend(handles, names, title=key_titles.get(axes), frameon=False, ncols=len(names))
    return key_of(legend, None)


def replace_hint(panel: Panel, old: str, new: str) -> None:
    """Change the words on the marks under a panel, if they are still there."""
    if old and (found := re.search(r"\s+".join(map(re.escape, old.split())), text := panel.x.label.text)):
        new = new.replace("; ", ";\n") if "\n" in found[0] else new
        panel.x.label.text = (text[: found.start()] + new + text[found.end() :]).strip()


def fit_limits(panel: Panel, name: str, keeps_room: bool = False) -> None:
    """Set an axis's own limits to hold all marks. With `keeps_room` they only widen."""
    axis = panel.axis(name)
    values = np.concatenate([[], *(mark.along(name) for mark in panel.marks)])
    values = np.log10(values[values > 0]) if axis.is_log else values
    if not len(values):
        return
    margin = 0.05 * (np.ptp(values) or 1)
    ends = np.array([[values.min(), values.max()], [values.min() - margin, values.max() + margin]])
    (least, most), (low, high) = 10**ends if axis.is_log else ends
    if any(mark.kind == "bar" and mark.look["grows"] == name for mark in panel.marks):
        low, high = 0 if least == 0 else low, 0 if most == 0 else high
    if keeps_room:
        first, last = sorted(axis.limits)
        low, high = low if least < first else first, high if most > last else last
    axis.limits = (high, low) if axis.limits[0] > axis.limits[1] else (low, high)


def parts_of(panel: Panel) -> list[Panel]:
    """Return a panel for each level of the column that splits this one, on the same y axis, or else just this one."""
    plot = panel.plot
    column = next((each for each in plot.others if each.name == panel.split_by), None) if plot else None
    if plot is None or column is None:
        return [panel]
    levels = [(name, column.values == at) for at, name in enumerate(column.levels)]
    parts: list[Panel] = []
    for name, rows in [*levels, (f"{column.name} not known", np.isnan(column.values))]:
        if not rows.any():
            continue
        part = panel.model_copy(deep=True, update={"shows_letter": panel.shows_letter and not parts})
        _redraw(part, _subset(plot, rows).model_copy(update={"part": name}))
        # A p in the title belongs to the whole, and over a part it would be read as the part's.
        kept = "" if re.search(r"\bp [=<≤]", " ".join(panel.title.text.split())) else panel.title.text
        part.title = Words(text=f"{kept}\n{name}".strip(), look=panel.title.look | {"parse_math": False})
        parts.append(part)
    share_limits(parts)
    return parts


def share_limits(panels: list[Panel]) -> None:
    """Give these panels the same y limits."""
    ends = [end for panel in panels for end in panel.y.limits]
    for panel in panels:
        is_inverted = panel.y.limits[0] > panel.y.limits[1]
        panel.y.limits = (max(ends), min(ends)) if is_inverted else (min(ends), max(ends))


def _subset(plot: GroupPlot, rows: np.ndarray) -> GroupPlot:
    def of(column: Column) -> Column:
        return column.model_copy(update={"values": column.values[rows]})

    changes = {
        "outcome": of(plot.outcome),
        "across": of(plot.across),
        "within": plot.within and of(plot.within),
        "others": list(map(of, plot.others)),
        "units": plot.units[rows],
        "rows": None if plot.rows is None else plot.rows[np.isin(plot.rows[:, 2], plot.units[rows])],
    }
    return plot.model_copy(update=changes)


def reordered(plot: GroupPlot, names: list[str]) -> GroupPlot:
    """Return the plot with these levels first, in each column that has them. Each keeps its colour."""

    def order_of(column: Column) -> list[int]:
        places = {name.casefold(): at for at, name in enumerate(names)}
        spellings = [(each, each.removeprefix(f"{column.name} ")) for each in column.levels]
        ranks = [min(places.get(each.casefold(), len(names)) for each in own) for own in spellings]
        return sorted(range(len(ranks)), key=ranks.__getitem__)

    def moved(values: np.ndarray, order: list[int]) -> np.ndarray:
        return np.asarray(np.append(np.argsort(order), np.nan)[np.nan_to_num(values, nan=-1).astype(int)])

    def of(column: Column) -> Column:
        order = order_of(column)
        levels, colours = [column.levels[at] for at in order], [column.colours[at] for at in order]
        return Column(name=column.name, values=moved(column.values, order), levels=levels, colours=colours)

    changes: dict[str, object] = {
        "within": plot.within and of(plot.within),
        "others": list(map(of, plot.others)),
    }
    if plot.across.levels and not plot.places:
        changes["across"] = of(plot.across)
        if plot.rows is not None:
            changes["rows"] = np.c_[
                plot.rows[:, 0], moved(plot.rows[:, 1], order_of(plot.across)), plot.rows[:, 2]
            ]
    return plot.model_copy(update=changes)


def columns_of(plot: GroupPlot) -> list[Column]:
    """Return the columns whose levels the plot shows or can show."""
    across = [] if plot.places or not any(plot.across.levels) else [plot.across]
    return [*across, *filter(None, [plot.within]), *plot.others]
