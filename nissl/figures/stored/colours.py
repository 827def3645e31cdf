"""Which colour stands for which group in a stored figure, and changing it everywhere that it does."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.colors import rgb_to_hsv, to_rgb

from nissl.figures.contents import Column, Rgb
from nissl.figures.grouped import coloured_columns
from nissl.figures.stored import model
from nissl.figures.stored.model import Block, Key, Mark, Panel, group_name
from nissl.figures.stored.plots import replot
from nissl.styles import COLOURS

Palette = dict[str, Rgb]
HOUSE = [to_rgb(each) for each in COLOURS]
_COLOURED = (*model.LINE_COLOURS, *model.PATCH_COLOURS)
_NEAR_HUES = 40 / 360


def _inks(mark: Mark) -> list[Rgb]:
    """Return a mark's visible colours. Those that stand for a value belong to no group."""
    if "values" in mark.arrays:
        return []
    found = [mark.look[name] for name in _COLOURED if name in mark.look]
    found += [each for name in model.PATCH_COLOURS for each in np.unique(mark.arrays.get(name, []), axis=0)]
    return list(dict.fromkeys((float(r), float(g), float(b)) for r, g, b, alpha in found if alpha))


def is_grey(ink: Rgb) -> bool:
    return max(ink) - min(ink) < 0.02


def main_ink(marks: list[Mark]) -> Rgb | None:
    inks = list(dict.fromkeys(ink for mark in marks for ink in _inks(mark)))
    hues = [ink for ink in inks if not is_grey(ink)]
    return None if len(hues) > 1 else next(iter(hues or inks), None)


def _of_keys(keys: list[Key]) -> Palette:
    entries = [(group_name(each.text), main_ink(each.swatches)) for key in keys for each in key.entries]
    return {name: ink for name, ink in entries if ink}


def groups_of(panel: Panel) -> Palette:
    """Return the groups that a panel itself names, with their colours."""
    labelled = [(group_name(mark.name), main_ink([mark])) for mark in panel.marks if mark.name]
    found = {name: ink for name, ink in labelled if ink} | _of_keys(panel.keys)
    for column in coloured_columns(panel.plot) if panel.plot else []:
        found |= dict(zip(map(group_name, column.levels), column.colours, strict=True))
    return found


def palette_of(block: Block) -> Palette:
    own = [groups_of(each) for panel in block.panels for each in panel.with_insets()]
    return {name: ink for groups in (*own, _of_keys(block.keys)) for name, ink in groups.items()}


def inks_of(panel: Panel) -> set[Rgb]:
    return {ink for each in panel.with_insets() for mark in each.marks for ink in _inks(mark)}


def inseparable(block: Block) -> set[str]:
    """Return the groups whose marks cannot be told from another group's by their colour."""
    palettes = [groups_of(panel) for panel in block.panels if not panel.plot]
    palettes += [_of_keys([key]) for key in block.keys if not all(panel.plot for panel in block.panels)]
    return {name for each in palettes for name, ink in each.items() if list(each.values()).count(ink) > 1}


def _is_alike(ink: Rgb, chosen: Rgb) -> bool:
    if chosen in HOUSE or is_grey(ink) or is_grey(chosen):
        return bool(np.allclose(ink, chosen, atol=0.05))
    apart = abs(rgb_to_hsv(ink)[0] - rgb_to_hsv(chosen)[0])
    return bool(min(apart, 1 - apart) < _NEAR_HUES)


def free_inks(taken: list[Rgb]) -> Iterator[Rgb]:
    """Yield the house colours that look like none of these."""
    return (ink for ink in HOUSE if not any(_is_alike(ink, each) for each in taken))


def recolour(block: Block, wanted: Mapping[str, Rgb]) -> None:
    """Give groups the colours wanted, by their folded names. Another group that looked like one of them moves on."""
    palette, stuck = palette_of(block), inseparable(block)
    new = {
        name: wanted[name.casefold()] for name in palette if name.casefold() in wanted and name not in stuck
    }
    chosen = list(new.values())
    clashing = [
        name
        for name, ink in palette.items()
        if name not in {*new, *stuck} and not is_grey(ink) and any(_is_alike(ink, each) for each in chosen)
    ]
    new |= dict(zip(clashing, free_inks([*chosen, *palette.values()]), strict=False))
    keyed = _of_keys(block.keys)
    for panel in block.panels:
        # A panel that names no group still follows the key, or its neighbours if it uses several of their colours.
        follows = palette if len({*palette.values()} & inks_of(panel) - {(0, 0, 0)}) > 1 else {}
        for each in panel.with_insets():
            meanings = {
                ink: name for groups in (follows, keyed, groups_of(each)) for name, ink in groups.items()
            }
            swaps = {ink: new[name] for ink, name in meanings.items() if name in new}
            for mark in each.marks:
                _swap(mark, swaps)
    for key in (
        *block.keys,
        *(key for panel in block.panels for each in panel.with_insets() for key in each.keys),
    ):
        for entry, name in zip(key.entries, key.names, strict=True):
            if name in new and (old := main_ink(entry.swatches)):
                for swatch in entry.swatches:
                    _swap(swatch, {old: new[name]})
    by_name = {**wanted, **{name.casefold(): ink for name, ink in new.items()}}
    for panel in block.panels:
        if plot := panel.plot:
            changes = {
                "across": painted(plot.across, by_name),
                "within": plot.within and painted(plot.within, by_name),
                "others": [painted(each, by_name) for each in plot.others],
            }
            if any(group_name(name) in new for column in coloured_columns(plot) for name in column.levels):
                replot(block, panel, plot.model_copy(update=changes))
            else:
                panel.plot = plot.model_copy(update=changes)


def painted(column: Column, inks: Mapping[str, Rgb]) -> Column:
    pairs = zip(column.levels, column.colours, strict=True)
    return column.model_copy(
        update={"colours": [inks.get(group_name(name).casefold(), ink) for name, ink in pairs]}
    )


def paint_all(panel: Panel, ink: Rgb) -> None:
    """Give one colour to all that has a hue."""
    for each in panel.with_insets():
        for mark in each.marks:
            _swap(mark, {old: ink for old in _inks(mark) if not is_grey(old)})
    if plot := panel.plot:
        across = plot.across.model_copy(update={"colours": [ink] * len(plot.across.levels)})
        panel.plot = plot.model_copy(update={"across": across, "ink": ink})


def _swap(mark: Mark, swaps: Mapping[Rgb, Rgb]) -> None:
    if "values" in mark.arrays or not swaps:
        return
    for name in mark.look.keys() & _COLOURED:
        *ink, alpha = mark.look[name]
        if tuple(ink) in swaps and not (mark.kind == "text" and is_grey(tuple(ink))):
            mark.look[name] = [*swaps[tuple(ink)], alpha]
    for name in mark.arrays.keys() & model.PATCH_COLOURS:
        before = mark.arrays[name].reshape(-1, 4)
        mark.arrays[name] = after = before.copy()
        for old, new in swaps.items():
            after[(before[:, :3] == old).all(axis=1), :3] = new
