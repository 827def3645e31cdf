"""Applies a Style to a stored figure, and says what could not be applied."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Any

from matplotlib.colors import is_color_like, to_rgb
from matplotlib.font_manager import fontManager

from nissl.figures.contents import Rgb
from nissl.figures.stored import colours
from nissl.figures.stored.capturing import letters
from nissl.figures.stored.layout import regrid
from nissl.figures.stored.model import Block, Drawing, Panel, Words
from nissl.figures.stored.plots import columns_of, share_limits
from nissl.figures.stored.rendering import FALLBACK_FONT
from nissl.figures.stored.restyling.changes import CHANGES, Irrelevant, Unfit, has_axes
from nissl.figures.stored.restyling.naming import Renaming
from nissl.figures.style import FONT_SIZE, SIMULATED
from nissl.phrases import listed
from nissl.styles import PanelStyle, Style

Placed = tuple[Block, Panel]
_FAMILIES = ("serif", "sans-serif", "monospace")
# Fonts with the same letter widths as those that journals ask for.
_ALIKE = {"arial": "Liberation Sans", "helvetica": "Liberation Sans", "times new roman": "Liberation Serif"}


def restyle(drawing: Drawing, style: Style) -> tuple[Style, list[str]]:
    """Change the drawing. Return the part of the style that was applied, and a sentence for each part that was not."""
    notes: list[str] = []
    applied: dict[str, Any] = {"panels": _keep(drawing, style.panels, notes)}
    alike: dict[object, list[Panel]] = {}
    for panel in drawing.panels:
        alike.setdefault((panel.y.limits, panel.y.label.text), []).append(panel)
    applied |= _change_panels(drawing, style, notes)
    for panels in alike.values():
        if len({panel.y.is_log for panel in panels}) == 1:
            share_limits(panels)
    _uncover_ticks(drawing, applied)
    applied["colours"] = _colour(drawing, style, notes)
    applied["names"] = _rename(drawing, style.names, notes)
    applied["font"] = _font(style.font, notes)
    applied |= style.model_dump(include={"font_size", "width_mm", "height_mm"})
    for name in ("font", "font_size", "width_mm", "height_mm"):
        setattr(drawing, name, applied[name] or getattr(drawing, name))
    if applied["panels"]:
        _reletter(drawing)
    return Style.model_validate(applied), notes


def joined(drawings: Sequence[Drawing]) -> Drawing:
    """Return several figures as one, in the first one's font and width. A group gets the colour that it had first."""
    blocks: list[Block] = []
    inks: dict[str, Rgb] = {}
    for at, drawing in enumerate(drawings):
        for block in drawing.blocks:
            own = {name.casefold(): ink for name, ink in colours.palette_of(block).items()}
            if any(inks.get(name, ink) != ink for name, ink in own.items()):
                colours.recolour(block, inks)
            inks = {name.casefold(): ink for name, ink in colours.palette_of(block).items()} | inks
            for panel in block.panels:
                panel.letter = f"{at} {panel.letter}"
            # A lone panel is drawn wide, and among several others needs only a panel's usual room.
            if len(block.panels) == 1 and block.width <= 4.8 and len(drawings) > 2:
                block.width = 3.6
            if drawing.title and block is drawing.blocks[0]:
                block.title = Words(
                    text=f"{drawing.title}\n{block.title.text}".strip(), look={"fontsize": FONT_SIZE}
                )
            blocks.append(block)
    whole = drawings[0].model_copy(update={"blocks": blocks, "title": "", "height_mm": None})
    _reletter(whole)
    return whole


def groups_in(drawing: Drawing) -> list[str]:
    """Return the names of all groups, also of those that have no colour of their own."""
    coloured = [name for block in drawing.blocks for name in colours.palette_of(block)]
    plots = [(panel.plot, panel.split_by) for panel in drawing.panels if panel.plot]
    shown = [
        column
        for plot, split_by in plots
        for column in columns_of(plot)
        if column.name not in {each.name for each in plot.others} - {plot.colour_by, split_by}
    ]
    return list(dict.fromkeys([*coloured, *(name for column in shown for name in column.levels)]))


def _placed(drawing: Drawing, letter: str | None = None) -> list[Placed]:
    pairs = [(block, panel) for block in drawing.blocks for panel in block.panels]
    return [pair for pair in pairs if letter is None or pair[1].letter.casefold() == letter.casefold()]


def _no_panel(drawing: Drawing, letter: str) -> str:
    return (
        f"There is no panel {letter}, only {listed(dict.fromkeys(each.letter for each in drawing.panels))}."
    )


def _keep(drawing: Drawing, wanted: list[str] | None, notes: list[str]) -> list[str] | None:
    wanted = list(dict.fromkeys(each.casefold() for each in wanted or []))
    notes += [_no_panel(drawing, letter) for letter in wanted if not _placed(drawing, letter)]
    if not (kept := [letter for letter in wanted if _placed(drawing, letter)]):
        return None
    chosen, blocks = [pair for letter in kept for pair in _placed(drawing, letter)], []
    for _, pairs in groupby(chosen, lambda pair: id(pair[0])):
        (old, *_), panels = zip(*pairs, strict=True)
        block = old.model_copy(update={"panels": []}).model_copy(deep=True)
        block.panels = list(panels)
        if list(map(id, panels)) != list(map(id, old.panels)):
            inks = {ink for panel in panels for ink in colours.inks_of(panel)}
            elsewhere = {name for panel in old.panels for name in colours.groups_of(panel)}
            elsewhere -= {name for panel in panels for name in colours.groups_of(panel)}
            palette = colours.palette_of(old)
            for key in block.keys:
                # A group that only the other panels name stays if several of the key's colours show here.
                is_followed = len({palette.get(name) for name in key.names} & inks - {(0, 0, 0)}) > 1
                key.entries = [
                    entry
                    for entry, name in zip(key.entries, key.names, strict=True)
                    if name not in palette
                    or (palette[name] in inks and (is_followed or name not in elsewhere))
                ]
            block.keys, block.marks = [key for key in block.keys if key.entries], []
            regrid(block)
        blocks.append(block)
    drawing.blocks = blocks
    return kept


def _reletter(drawing: Drawing) -> None:
    fresh = dict(zip(dict.fromkeys(panel.letter for panel in drawing.panels), letters(), strict=False))
    seen = set()
    for panel in drawing.panels:
        panel.letter = fresh[panel.letter]
        panel.shows_letter = len(fresh) > 1 and panel.letter not in seen
        seen.add(panel.letter)


def _uncover_ticks(drawing: Drawing, applied: dict[str, Any]) -> None:
    """Show the ticks' labels of panels that relied on a neighbour's, once they may differ or stand apart."""
    for name, side in (("x", "labelbottom"), ("y", "labelleft")):
        if applied["panels"] or applied["each"] or applied.keys() & {f"{name}_log", f"{name}_limits"}:
            for panel in drawing.panels:
                if panel.axis(name).look.get("is_shared"):
                    panel.axis(name).look[side] = True


def _change_panels(drawing: Drawing, style: Style, notes: list[str]) -> dict[str, Any]:
    notes += [_no_panel(drawing, letter) for letter in style.each if not _placed(drawing, letter)]
    applied: dict[str, Any] = {}
    each: dict[str, dict[str, Any]] = {}
    for field in CHANGES:
        own = {
            letter: getattr(one, field)
            for letter, one in style.each.items()
            if getattr(one, field) is not None
        }
        rest = [pair for pair in _placed(drawing) if pair[1].letter.casefold() not in map(str.casefold, own)]
        if (value := getattr(style, field)) is not None and _change_all(drawing, rest, field, value, notes):
            applied[field] = value
        for letter, value in own.items():
            if _change(drawing, _placed(drawing, letter), field, value, notes):
                each.setdefault(letter, {})[field] = value
    known = {name.casefold() for name in groups_in(drawing)}
    bare = {name.rpartition(" ")[2] for name in known}
    if strangers := [name for name in applied.get("order", []) if name.casefold() not in known | bare]:
        notes.append(f"The order names {listed(strangers)}, which the figure does not show.")
        applied["order"] = [name for name in applied["order"] if name not in strangers]
    return applied | {"each": {letter: PanelStyle(**fields) for letter, fields in each.items()}}


def _change_all(drawing: Drawing, pairs: list[Placed], field: str, value: Any, notes: list[str]) -> bool:
    """Apply what was said of the whole figure. One label or range is not put on axes that show different things."""
    first = drawing.panels[0]
    # The figure's title stands above the panels' own, so a lone panel's p stays under it.
    if field == "title" and (
        len(drawing.panels) > 1 or first.split_by or drawing.title or _result_over(first)
    ):
        drawing.title = value
        for block in drawing.blocks:
            block.title.text = SIMULATED if SIMULATED in block.title.text else ""
        if value:
            return True
    plots = [pair for pair in pairs if pair[1].plot]
    if field == "y_limits" and value == (0, None):
        return _change(drawing, plots or pairs, field, value, notes)
    if field.endswith(("_label", "_limits")) and any(value):
        for some in ([pair for pair in pairs if has_axes(pair[1])] or pairs, plots):
            axes = [panel.axis(field[0]) for _, panel in some]
            labels = {
                " ".join(each.label.text.split())
                for each in axes
                if each.label.text or not each.look["is_shared"]
            }
            if some and len(labels) <= 1:
                return _change(drawing, some, field, value, notes)
        notes.append(
            f"I did not {CHANGES[field][0]}, since the panels show different things there. Name the panel."
        )
        return False
    return _change(drawing, pairs, field, value, notes)


def _result_over(panel: Panel) -> str:
    """Return a panel's title if it states a number, such as a p and what that was adjusted for."""
    text = " ".join(panel.title.text.split())
    return text if re.search(r"[=<≤] [−-]?\d", text) else ""


def _change(drawing: Drawing, pairs: list[Placed], field: str, value: Any, notes: list[str]) -> bool:
    (doing, change), refusals = CHANGES[field], []
    for block, panel in pairs:
        if field == "title" and (result := _result_over(panel)) and result not in value:
            notes.append(f"“{result}” stood in the title's place, and is no longer shown.")
        try:
            change(block, panel, value)
        except Unfit as refusal:
            refusals.append((panel, refusal))
    is_done = len(refusals) < len(pairs)
    told = [each for each in refusals if not isinstance(each[1], Irrelevant)]
    if not (told or is_done):
        told = sorted(refusals, key=lambda each: each[0].plot is None)[:1]
    for panel, reason in told:
        place = f" in panel {panel.letter}" if len(drawing.panels) > 1 else ""
        notes.append(f"I could not {doing}{place}: {reason}.")
    return is_done


def _as_ink(said: str) -> Rgb | None:
    name = said.strip().lower()
    spellings = (name.replace(" ", ""), f"xkcd:{name}")
    return next((to_rgb(each) for each in spellings if is_color_like(each) and each != "none"), None)


def _colour(drawing: Drawing, style: Style, notes: list[str]) -> dict[str, str]:
    known = {name.casefold(): name for block in drawing.blocks for name in colours.palette_of(block)}
    stuck = {name.casefold() for block in drawing.blocks for name in colours.inseparable(block)}
    former = {new.casefold(): old.casefold() for old, new in style.names.items() if old.casefold() in known}
    wanted, applied = {}, {}
    for name, said in style.colours.items():
        group = former.get(name.casefold(), name.casefold())
        if (ink := _as_ink(said)) is None:
            notes.append(
                f"I do not know the colour “{said}”. A name such as teal works, and so does #1B9E77."
            )
        elif name == "*":
            if any(block.keys for block in drawing.blocks) or any(panel.keys for panel in drawing.panels):
                notes.append("In one colour the groups could not be told apart. Name a colour for each.")
                continue
            for panel in drawing.panels:
                colours.paint_all(panel, ink)
            applied[name] = said
        elif group in stuck:
            notes.append(f"I could not colour {name}: its marks cannot be told from those of another group.")
        else:
            wanted[group] = ink
            if group in known:
                applied[name] = said
            else:
                others = f" Those that have are {listed(known.values())}." if known else ""
                notes.append(f"No group “{name}” has a colour of its own in this figure.{others}")
    for block in drawing.blocks if wanted else []:
        colours.recolour(block, wanted)
    return applied


def _rename(drawing: Drawing, names: dict[str, str], notes: list[str]) -> dict[str, str]:
    groups = groups_in(drawing)
    folded = {old.casefold(): new for old, new in names.items()}
    after = [folded.get(name.casefold(), name) for name in groups]
    if merged := [name for name in dict.fromkeys(after) if after.count(name) > 1 or not name.strip()]:
        notes.append("I did not rename the groups, since each needs a name of its own.")
        names = {old: new for old, new in names.items() if new not in merged}
    if not names:
        return {}
    renaming = Renaming(names, groups)
    for block in drawing.blocks:
        renaming.block(block)
    drawing.title = renaming.text(drawing.title)
    notes += [f"Nothing in the figure is called “{old}”." for old in names if old not in renaming.found]
    return {old: new for old, new in names.items() if old in renaming.found}


def _font(name: str | None, notes: list[str]) -> str | None:
    if not name:
        return None
    installed = {each.name.casefold(): each.name for each in fontManager.ttflist}
    if found := (installed | {each: each for each in _FAMILIES}).get(name.strip().casefold()):
        return found
    alike = installed.get(_ALIKE.get(name.strip().casefold(), "").casefold())
    advice = f"{alike} looks much the same" if alike else f"{FALLBACK_FONT} and DejaVu Serif always are"
    notes.append(f"The font {name} is not installed where I run, so it was not used. {advice}.")
    return None
