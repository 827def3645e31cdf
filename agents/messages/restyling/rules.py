"""The grammar of a figure's look: one rule for each property, which takes its terms from a clause in any order.

A rule returns the fields of a Style that it has read. What no rule takes stays in the clause, and is reported.
"""

import re
from collections.abc import Callable, Sequence
from itertools import groupby, pairwise
from typing import Any

from nissl.agents.messages.restyling.clauses import Clause
from nissl.agents.messages.restyling.terms import VOCABULARY, Term, is_topic
from nissl.recipes.reading.language.vocabulary import phrases
from nissl.styles import COLOURS, WIDTHS_MM, Outline

Fields = dict[str, Any]
_STEP, _LARGEST_STEP = 1.25, 5
_LIGHTEST_GREY = 176
_PLACES = ("ORDER", "FIRST", "LAST", "BEFORE", "AFTER", "SWAP", "ALPHABET", "ORDINAL", "MIDDLE")


def _alternatives(clause: Clause, figure: Outline) -> Fields:
    """Pass over what is no longer wanted, as in "violins instead of bars"."""
    for term in clause.having("INSTEAD"):
        others = [each for each in clause.unread if each.start > term.start][:1]
        earlier = [each for each in clause.unread if each.start < term.start]
        is_choice = any(each.meanings.keys() & other.meanings.keys() for each in earlier for other in others)
        if (
            others
            and not others[0].means("NAME")
            and (is_choice or not term.means("NO") or clause.having("LINEAR"))
        ):
            clause.used.update([term, *others])
    return {}


def _words(clause: Clause, figure: Outline) -> Fields:
    """Read a title, an axis's label or a group's new name."""
    quotes = clause.having("QUOTE")
    names = [each for each in clause.having("NAME") if each not in quotes[-1:]]
    is_removal = not quotes and clause.having("NO") and clause.having("TITLE", "LABEL")
    if not (is_removal or (quotes and not clause.having("HUE", "TYPEFACE", "FIRST", "LAST"))):
        return {}
    text = quotes[-1].meanings["QUOTE"].strip() if quotes else ""
    if quotes and not clause.having("XY", "AXIS", "TITLE") and len(names) == 1 and text:
        clause.used.update([*names, quotes[-1]])
        clause.take("RENAME", "REPLACE", "LABEL", "INSTEAD", "TEXT")
        return {"names": {names[0].meanings["NAME"]: text}}
    is_figure = clause.having("RENAME") and (
        clause.having("FIGURE", "WHICH") or "it" in [each.text for each in clause.terms]
    )
    clause.used.update(quotes[-1:])
    if is_figure and quotes:
        quotes[-1].meanings.pop("QUANTITY", None)  # A title may be the words of an axis's label.
    axes = _axes(clause) or ("xy" if is_removal and clause.take("AXIS") else "")
    if not (axes or clause.having("TITLE") or is_figure):
        clause.used.difference_update(quotes)
        return {}
    clause.take("TITLE", "LABEL", "RENAME", "REPLACE", "TEXT", *(["NO"] if is_removal else []))
    return {f"{axis}_label": text for axis in axes} or {"title": text}


def _own_names(clause: Clause, figure: Outline) -> Fields:
    """Read new names that tell which group each is for, as in "shorten to AD and HC"."""
    names, cues = clause.having("NAME"), clause.having("RENAME", "LABEL")
    new = {each.meanings["NAME"]: each.text for each in names if each.text != each.meanings["NAME"]}
    if not (cues and len(new) == len(names) > 1 and set(clause.unread) <= {*names, *cues}):
        return {}
    clause.used.update([*names, *cues])
    return {"names": new}


def _axes(clause: Clause) -> str:
    """Return the axes that the clause names, and use those terms up. Several rules may ask."""
    named = [each for each in clause.terms if each.means("XY") and not _is_times(clause, each)]
    said = [each.meanings["XY"] for each in named]
    found = "".join([each for each in said if each != "xy"] or said)
    quantities = [each for each in clause.terms if each.means("QUANTITY") and not each.means("NAME")]
    found = found or "".join(each.meanings["QUANTITY"] for each in quantities[:1])
    if found:
        clause.used.update([*named, *quantities])
        clause.take("AXIS")
    return "".join(dict.fromkeys(found))


def _is_times(clause: Clause, term: Term) -> bool:
    before, after = clause.beside(term, -1), clause.beside(term, 1)
    return before.means("NUMBER", "LENGTH") and after.means("NUMBER") and bool(clause.having("LENGTH"))


def _font(clause: Clause, figure: Outline) -> Fields:
    """Read a font that is known, or any unknown words beside "font"."""
    for is_name, run in groupby(clause.terms, lambda each: not each.meanings or each.means("FONT", "QUOTE")):
        if not is_name or not (terms := [each for each in run if each not in clause.used]):
            continue
        is_likely = terms[0].text[0].isupper() or not clause.having("MORE", "LESS", "NUMBER")
        if any(each.means("FONT") for each in terms) or (clause.having("TYPEFACE") and is_likely):
            clause.used.update(terms)
            clause.take("TEXT", "TYPEFACE")
            alone = terms[0].meanings.get("FONT") or terms[0].meanings.get("QUOTE")
            return {"font": alone if alone and len(terms) == 1 else " ".join(each.text for each in terms)}
    return {}


def _font_size(clause: Clause, figure: Outline) -> Fields:
    is_text = clause.having("TEXT", "TITLE") or any(each.means("FONT", "TYPEFACE") for each in clause.terms)
    numbers = [each for each in clause.having("NUMBER") if not clause.beside(each, 1).means("MEASURE")]
    is_text = is_text or (bool(numbers and clause.having("SIZE")) and len(clause.unread) == 2)
    if not is_text and any(not each.means("POINTS") for each in clause.having("KIND", "MARKS")):
        return {}  # As in "make the dots 8 pt".
    is_bare_size = is_text and len(numbers) == 1 and not clause.having("AXIS", "LIMITS")
    sizes = [each for each in numbers if is_bare_size or clause.beside(each, 1).means("POINTS")]
    sign = bool(clause.having("MORE")) - bool(clause.having("LESS"))
    if sizes:
        size, before = sizes[0].meanings["NUMBER"], clause.beside(sizes[0], -1).text
        sign = sign or bool(clause.having("UP")) - bool(clause.having("DOWN"))
        # "Bigger, 12 pt" gives the size, and "2 pt bigger" a step.
        is_step = before == "by" or (size <= _LARGEST_STEP and not before.endswith("to"))
        size = figure.font_size + sign * size if sign and is_step else size
    elif is_text and sign:
        size = round(figure.font_size * _STEP**sign * 2) / 2
    else:
        return {}
    # All text has one size, whichever part of it is named.
    parts = [
        each for each in clause.having("BEYOND") if each.meanings["BEYOND"] in ("the ticks", "the legend")
    ]
    clause.used.update([*sizes[:1], *parts])
    clause.take("MORE", "LESS", "SIZE", "POINTS", "TITLE", "TEXT", "TYPEFACE", "DOWN", "LOW", "HIGH")
    if not clause.having("LOG", "NUMBER"):
        clause.take("AXIS", "XY")
    return {"font_size": size}


def _size(clause: Clause, figure: Outline) -> Fields:
    """Read the figure's width and height: measured, by a journal's columns, or against what they are."""
    numbers = clause.having("NUMBER")
    units = [unit for each in numbers if (unit := clause.beside(each, 1)).means("LENGTH")]
    if (
        units
        and not clause.having("AXIS", "LIMITS")
        and not any(each.means("XY") and not _is_times(clause, each) for each in clause.terms)
    ):
        numbers = [each for each in numbers if each.start < units[-1].start][-2:]
        scales = [
            next(unit for unit in units if unit.start > each.start).meanings["LENGTH"] for each in numbers
        ]
        sides = [
            "height_mm" if each.means("HEIGHT") else "width_mm" for each in clause.having("WIDTH", "HEIGHT")
        ]
        sides = list(dict.fromkeys([*sides, "width_mm", "height_mm"]))
        clause.used.update([*numbers, *units])
        clause.take("WIDTH", "HEIGHT", "TIMES", "SIZE", "JOURNAL", "SPAN", "MORE", "LESS", "STRETCH")
        return {
            side: round(each.meanings["NUMBER"] * float(scale), 1)
            for side, each, scale in zip(sides, numbers, scales, strict=False)
        }
    journals = [each for each in clause.having("JOURNAL") if not each.means("NAME", "COLUMN", "QUANTITY")]
    is_journal = journals and (journals[0].text[0].isupper() or clause.having("STYLE", "WIDTH", "SIZE"))
    if clause.having("SPAN") or (is_journal and len(clause.unread) <= 2):
        span, journal = (clause.take("SPAN") or ["single"])[0], (clause.take("JOURNAL") or [""])[0]
        widths = VOCABULARY["journals"].get(journal, {}).get("widths", WIDTHS_MM.values())
        clause.take("WIDTH", "SIZE", "MORE", "LESS")
        return {"width_mm": dict(zip(WIDTHS_MM, widths, strict=True))[span]}
    if clause.having("KIND", "MARKS") and not clause.having("FIGURE"):
        return {}  # As in "make the bars wider".
    stretches = clause.take("STRETCH")
    if not stretches and (signs := clause.having("MORE", "LESS")):
        sides = [side for side, cue in (("width_mm", "WIDTH"), ("height_mm", "HEIGHT")) if clause.take(cue)]
        clause.take("SIZE")
        if len(clause.unread) == 1:
            stretches = [side + "-+"[signs[0].means("MORE")] for side in sides or ["width_mm", "height_mm"]]
            clause.used.add(signs[0])
    return {
        each[:-1]: round(getattr(figure, each[:-1]) * (_STEP if each[-1] == "+" else 1 / _STEP))
        for each in stretches
    }


def _limits(clause: Clause, figure: Outline) -> Fields:
    if not any(each.means("XY", "AXIS", "LIMITS") or _is_letter(each) for each in clause.terms):
        return {}
    if clause.take("AUTOMATIC"):
        clause.take("LIMITS")
        return {f"{axis}_limits": (None, None) for axis in _axes(clause) or "xy"}
    numbers = clause.having("NUMBER")
    if not numbers or (clause.having("HUE", "ORDER") and all(each.means("NAME") for each in numbers)):
        return {}
    units = [
        unit
        for each in numbers
        if (unit := clause.beside(each, 1)).means("TIME") and unit.start - each.end < 2
    ]
    units = [each for each in units if not clause.beside(each, 1).means("NUMBER") or not each.means("LOW")]
    if letters := [each.meanings["LETTER"] for each in clause.having("LETTER")]:
        figure = figure.model_copy(
            update={"panels": [each for each in figure.panels if each.letter in letters]}
        )
    if not (_axes(clause) or units) and any("(" in each.x_label for each in figure.panels):
        return {}  # The x axis has a unit too, so either could be meant.
    axes = _axes(clause) or ("x" if units and _seconds(figure, "x") else "y")
    values = [each.meanings["NUMBER"] for each in numbers]
    if units:
        if not (shown := _seconds(figure, axes[0])):
            return {}
        said = [next((unit for unit in units if unit.start > each.start), units[-1]) for each in numbers]
        values = [
            round(value * float(unit.meanings["TIME"]) / shown, 9)
            for value, unit in zip(values, said, strict=True)
        ]
    if len(values) == 1 and clause.take("EITHER_SIGN"):
        values = [-values[0], values[0]]
    if len(values) == 1:
        cues = [each for each in clause.having("LOW", "HIGH") if each.text != "to"] or clause.having("HIGH")
        values = [] if not cues else [values[0], None] if cues[0].means("LOW") else [None, values[0]]
    pairs = list(zip(values[::2], values[1::2], strict=False))
    if not pairs or len(values) not in (2, 2 * len(axes)):
        return {}
    clause.used.update([*numbers, *units])
    clause.take("LIMITS", "LOW", "HIGH", "AXIS", "ONLY", "SHARED")
    return {f"{axis}_limits": pairs[at % len(pairs)] for at, axis in enumerate(axes)}


def _is_letter(term: Term) -> bool:
    return term.means("LETTER") and not term.means("NAME", "PLOT")


def _seconds(figure: Outline, axis: str) -> float:
    """Return the seconds in one unit of an axis, or 0 unless its labels give one unit of time."""
    said = {
        word
        for panel in figure.panels
        for word in re.findall(r"[(\[](\w+)[)\]]", getattr(panel, f"{axis}_label"))
    }
    found = [float(scale) for scale, names in VOCABULARY["seconds"].items() if said & set(phrases(names))]
    return found[0] if len(found) == 1 else 0


def _scale(clause: Clause, figure: Outline) -> Fields:
    if not (scales := clause.having("LOG", "LINEAR")):
        return {}
    is_log = scales[-1].means("LOG") != bool(clause.take("NO"))
    clause.take("LOG", "LINEAR", "CHANGE", "AXIS")
    return {f"{axis}_log": is_log for axis in _axes(clause) or "y"}


def _by_column(clause: Clause, figure: Outline) -> Fields:
    """Read the column to colour or split by."""
    cues = clause.having("COLOUR", "SPLIT")
    columns = [each for each in clause.having("COLUMN") if each not in cues]
    if not cues or clause.having("HUE") or not (columns or (clause.having("NO") and cues[-1].means("SPLIT"))):
        return {}
    column = "" if clause.take("NO") else columns[-1].meanings["COLUMN"]
    clause.used.update([*cues, *columns[-1:]])
    clause.take(
        "MARKS",
        "PANEL",
        *(["KIND"] if len(clause.having("KIND")) == 1 and not clause.having("FIGURE") else []),
    )
    return {"colour_by" if any(each.means("COLOUR") for each in cues) else "split_by": column}


def _colours(clause: Clause, figure: Outline) -> Fields:
    groups = figure.groups or ["*"]
    if palette := clause.take("PALETTE"):
        clause.take("COLOUR")
        greys = [f"#{round(_LIGHTEST_GREY * at / max(1, len(groups) - 1)):02x}" for at in range(len(groups))]
        hues = COLOURS if palette[0] == "safe" else [each + each[1:] * 2 for each in greys]
        return {"colours": dict(zip(groups, hues, strict=False))}
    terms = [each for each in clause.having("NAME", "HUE") if each.means("HUE") or not _is_slight(each)]
    # A group may be called "red". Such a word is a colour only where it follows a name.
    is_hue: list[bool] = []
    for term in terms:
        is_hue.append(term.means("HUE") and (not term.means("NAME") or is_hue[-1:] == [False]))
    if not any(is_hue):
        return {}
    runs = [
        [term for term, _ in run] for _, run in groupby(zip(terms, is_hue, strict=True), lambda each: each[1])
    ]
    if len(runs) == 1:
        # With no group named, an unknown word may be the thing to colour, and "blue to green" is not two colours.
        is_change = any(each.text in ("to", "into") for each in clause.between(terms[0], terms[-1]))
        is_for_all = clause.having("KIND", "MARKS", "FIGURE", "EVERYTHING") or not groups[len(runs[0]) :]
        if is_change or not (is_for_all and clause.knows_all()):
            return {}
        paired = [(groups, runs[0])]
    else:
        pairs = [
            (one, other) if not is_hue[0] else (other, one)
            for one, other in zip(runs[::2], runs[1::2], strict=False)
        ]
        paired = [([each.meanings["NAME"] for each in names], hues) for names, hues in pairs]
    if (len(runs) > 1 and len(runs) % 2) or any(len(hues) not in (1, len(names)) for names, hues in paired):
        return {}
    clause.used.update(terms)
    clause.take("COLOUR", "MARKS", *([] if clause.having("FIGURE") else ["KIND"]))
    return {
        "colours": {
            name: hues[at % len(hues)].meanings["HUE"]
            for names, hues in paired
            for at, name in enumerate(names)
        }
    }


def _is_slight(term: Term) -> bool:
    """Return whether a word is likelier a small one than the group of the same name, as "on" in "put KO on top"."""
    return term.means("FILLER") and term.text != term.meanings.get("NAME")


def _panels(clause: Clause, figure: Outline) -> Fields:
    """Read which panels are kept, and in what order. A panel beside another request only says where that applies."""
    letters = [panel.letter for panel in figure.panels]
    is_called = bool(clause.having("PANEL"))
    # In "the alpha and theta panels", "alpha" stands for its panel too.
    topics = [
        each for each in clause.terms if is_called and is_topic(each) and len(each.meanings["TOPIC"]) == 1
    ]
    named = [each for each in clause.having("LETTER") if is_called or not each.means("NAME")]
    named = sorted([*named, *topics], key=lambda each: each.start)
    is_of_groups = clause.having("KIND") or [each for each in clause.having("NAME") if each not in named]
    if (
        clause.used - {each for each in clause.terms if each.means("WHICH")}
        or is_of_groups
        or not (named or clause.having("PANEL"))
    ):
        return {}
    said = [each.meanings.get("LETTER") or min(each.meanings["TOPIC"]) for each in named]
    if named and clause.take("NO"):
        kept = [each for each in letters if each not in said]
    elif (named and clause.take("ONLY")) or (
        any(map(_is_letter, named)) and not clause.having(*_PLACES) and clause.having("SHOW")
    ):
        kept = list(dict.fromkeys(said))
    elif not (kept := _arranged(clause, named, said, letters)):
        return {}
    clause.used.update(named)
    clause.take("PANEL", "ORDER")
    return {"panels": kept}


def _order(clause: Clause, figure: Outline) -> Fields:
    named = [each for each in clause.having("NAME") if not _is_slight(each)]
    clause.used.update(named)
    if not (order := _arranged(clause, named, [each.meanings["NAME"] for each in named], figure.groups)):
        clause.used.difference_update(named)
        return {}
    # "The order on the x axis" names the axis, but "flip the x axis" asks for something else.
    if named or any(each.text == "order" for each in clause.terms):
        clause.take("AXIS", "XY")
    clause.take("COLUMN", *([] if clause.having("FIGURE") else ["KIND"]))
    return {"order": order}


def _arranged(clause: Clause, named: Sequence[Term], said: list[str], present: Sequence[str]) -> list[str]:
    """Return groups or panels in the order that the clause gives, or none."""
    said, rest = list(dict.fromkeys(said)), [each for each in present if each not in said]
    is_reversal = any(each.text.casefold() != "switch" for each in clause.having("SWAP"))
    if clause.take("ALPHABET"):
        order = sorted(present, key=str.casefold, reverse=bool(clause.take("SWAP")))
    elif len(said) == 2 and clause.take("SWAP"):
        order = [{said[0]: said[1], said[1]: said[0]}.get(each, each) for each in present]
    elif not said and is_reversal and clause.knows_all():
        order = list(reversed(present)) if clause.take("SWAP") else []
    elif len(said) == 2 and (cues := clause.having("BEFORE", "AFTER")):
        order = [each for each in present if each != said[0]]
        order.insert(order.index(said[1]) + cues[0].means("AFTER"), said[0])
        clause.used.add(cues[0])
    elif len(said) == 1 and len(rest) == 2 and clause.take("MIDDLE"):
        order = [rest[0], *said, rest[1]]
    elif said and len(cues := clause.having("FIRST", "LAST", "ORDINAL")) == 1:
        at = len(rest) if cues[0].means("LAST") else int(cues[0].meanings.get("ORDINAL", 1)) - 1
        order = [*rest[:at], *said, *rest[at:]]
        clause.used.add(cues[0])
    else:
        # "Put b and c" begins many a request.
        is_listed = any(each.text.casefold() != "put" or not rest for each in clause.having("ORDER"))
        order = [*said, *rest] if len(said) > 1 and is_listed else []
    if order:
        clause.take("ORDER")
    return order


def _kind(clause: Clause, figure: Outline) -> Fields:
    # In "make the lines wiggly" the lines are what is changed, and not the new kind of plot.
    if not (kinds := clause.having("KIND")) or not clause.knows_all():
        return {}
    joins = [each.text for one, other in pairwise(kinds) for each in clause.between(one, other)]
    is_change = {"to", "into", "as", "for"} & set(joins) or any(
        each.text.casefold() == "replace" for each in clause.terms
    )
    chosen = kinds[-1 if is_change else 0].meanings["KIND"]
    # Every kind shows the dots, so "boxes with dots" asks for one thing.
    if is_change or {each.meanings["KIND"] for each in kinds} <= {chosen, "dots"}:
        clause.take("KIND", "REPLACE")
    return {"kind": chosen}


RULES: tuple[Callable[[Clause, Outline], Fields], ...] = (
    _alternatives, _words, _own_names, _font, _font_size, _size, _limits, _scale, _by_column, _colours, _panels, _order,
    _kind,
)  # fmt: skip
