"""Draws saved figures again, from what was stored beside them. A figure is named by the path of its PNG."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import pandas as pd

from nissl import output
from nissl.errors import InputError
from nissl.figures.saving import FORMATS, save_drawing
from nissl.figures.stored import describing, files
from nissl.figures.stored.capturing import MOST_PANELS, SURPRISES
from nissl.figures.stored.model import Drawing
from nissl.figures.stored.restyling import joined, restyle
from nissl.figures.stored.tables import table_of
from nissl.styles import Redrawn, Style


def redraw(png: Path, style: Style, name: str) -> Redrawn:
    """Draw a saved figure again in another style, without its recordings. No number changes.

    `png` is what `save_figure` returned. The new figure is saved under `name`, and can itself be redrawn. Returns
    its `files`, its `legend`, and in `unapplied` a sentence for each part of the `style` that did not fit.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.plot_dots(axes[0], [1, 2, 4, 5], [0, 0, 1, 1], ["control", "mutant"], unit="mouse")
    >>> png = nissl.save_figure(figure, "grip")
    Saved grip.png
    >>> nissl.figures.redraw(png, nissl.figures.Style(kind="bars", width_mm=89), "grip_bars").unapplied
    Saved grip_bars.png
    []
    """
    with _reading():
        return _save(files.read(png), style, name)


def combine(pngs: Sequence[Path], style: Style, name: str) -> Redrawn:
    """Set saved figures as one, with fresh panel letters and a joint legend.

    The letters run through `pngs` in order, and are those that `style` goes by. Groups of one name get one colour.
    The figure is saved under `name`, and what comes back is as for `redraw`.

    >>> pngs = [nissl.save_figure(nissl.figures.panels()[0], name) for name in ("first", "second")]
    Saved first.png
    Saved second.png
    >>> nissl.figures.combine(pngs, nissl.figures.Style(), "both").files
    Saved both.png
    ['both.png', 'both.svg', 'both.pdf']
    """
    if not pngs:
        raise InputError("There is no figure to combine.")
    with _reading():
        return _save(joined([files.read(png) for png in pngs]), style, name)


def source_tables(png: Path) -> dict[str, pd.DataFrame]:
    """Return each panel's data as a tidy table, by its letter.

    `png` is what `save_figure` returned. A panel whose data was not stored has no table.

    >>> figure, axes = nissl.figures.panels()
    >>> nissl.figures.plot_dots(axes[0], [1, 2, 4, 5], [0, 0, 1, 1], ["control", "mutant"])
    >>> list(nissl.figures.source_tables(nissl.save_figure(figure, "grip"))["a"])
    Saved grip.png
    ['unit number', 'group', 'value']
    """
    try:
        with _reading():
            panels = [each for each in files.read(png).panels if each.table or not each.obstacle]
            parts = [
                (letter, list(map(table_of, own)))
                for letter, own in groupby(panels, lambda each: each.letter)
            ]
            tables = {letter: pd.concat(own, ignore_index=True) for letter, own in parts}
    except InputError:
        return {}
    return {letter: table for letter, table in tables.items() if len(table)}


@contextmanager
def _reading() -> Iterator[None]:
    """Turn what a file with the right form and the wrong content leads to into a plain refusal."""
    try:
        yield
    except InputError:
        raise
    except SURPRISES as error:
        raise files.damaged() from error


def _save(drawing: Drawing, style: Style, name: str) -> Redrawn:
    kept = [letter.casefold() for letter in style.panels or []]
    panels = [each for each in drawing.panels if each.letter.casefold() in kept] or drawing.panels
    obstacles = [each.obstacle for each in drawing.blocks] + [each.obstacle for each in panels]
    if obstacle := next(filter(None, obstacles), ""):
        raise InputError(describing.why_not(obstacle))
    if not 0 < len(panels) <= MOST_PANELS:
        raise InputError(f"A figure can have 1 to {MOST_PANELS} panels, and this one has {len(panels)}.")
    applied, notes = restyle(drawing, style)
    path = output.path_for(name, ".png")
    legend, faults = save_drawing(drawing, path)
    notes += [sentence for panel in drawing.panels for sentence in describing.cut_off(panel)]
    names = [path.with_suffix(each).name for each in FORMATS]
    return Redrawn(
        files=names, legend=legend, applied=applied, unapplied=list(dict.fromkeys([*notes, *faults]))
    )
