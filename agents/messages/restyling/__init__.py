"""Reads what a reply asks of a figure's look, with no language model.

`terms` gives each word its possible meanings, from vocabulary.toml and the figure's own names. `clauses` cuts them into
requests, and `rules` and `orders` read each. A clause is applied only if no word that has a meaning is left over.
`context` carries what one clause leaves for the next, and `topics` tells what a clause that is not read is about.
"""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import ValidationError

from nissl.agents.messages.restyling.clauses import Clause, clauses_of
from nissl.agents.messages.restyling.context import Context
from nissl.agents.messages.restyling.orders import Order, counted_figures, order_in
from nissl.agents.messages.restyling.rules import RULES, Fields
from nissl.agents.messages.restyling.terms import OF_FIGURES, OF_LOOKS, is_topic, telling, terms_of
from nissl.agents.messages.restyling.topics import topic
from nissl.phrases import listed
from nissl.styles import Outline, PanelStyle, Style

LONGEST_MESSAGE, LONGEST_LABEL = 1000, 200
_BARS = "the error bars"


@dataclass
class Reading:
    """What a message asks for. `unread` has a sentence for each part of it that will not be acted on."""

    style: Style = field(default_factory=Style)
    orders: list[Order] = field(default_factory=list)
    figures: list[int] = field(default_factory=list)
    """The figures that it names, from 1, or from the end if negative."""
    reach: Literal["", "every", "previous"] = ""
    formats: list[str] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    """The clauses that asked nothing of the look, as they were typed."""
    doubtful: list[str] = field(default_factory=list)
    """The clauses that were not read whole, less the reasons and remarks."""
    taken: list[str] = field(default_factory=list)
    """The clauses that were read whole."""
    of_looks: list[str] = field(default_factory=list)
    """Those of them that can only be about a figure's look."""

    @property
    def is_whole(self) -> bool:
        return not self.unread and self.asks_something

    @property
    def asks_something(self) -> bool:
        return bool(self.orders) or self.style != Style()

    def doubt(self, clause: str, sentence: str) -> None:
        self.doubtful.append(clause)
        self.unread.append(sentence)


def read(text: str, figure: Outline, number: int = 0) -> Reading:
    """Return what the text asks of a figure. With its `number`, the clauses about other figures are passed over."""
    reading, context, about = Reading(), Context(), list[int]()
    of_bars = []
    if len(text) > LONGEST_MESSAGE:
        reading.unread.append(f"A message about a figure's look can have {LONGEST_MESSAGE:,} characters.")
        return reading
    for clause in clauses_of(text, terms_of(text, figure)):
        said = _said(text, clause)
        about = _figures(clause, reading) or about
        if number and about and number not in about:
            continue
        context.lend_subject(clause)
        order, fields = _asked(clause, reading, figure)
        letters = context.panels(clause, fields, _letters(clause, fields, figure))
        if not (fields or order) or any(each.meanings for each in clause.unread):
            context.complaint = clause
            reading.passed_over.append(said)
            of_bars += [said] if _is_of_bars(clause) else []
            if not _is_aside(said, clause):
                reading.doubt(said, _why_not(said, clause, figure))
            continue
        if context.announces(fields) and reading.passed_over[-1] in reading.doubtful[-1:]:
            del reading.doubtful[-1], reading.unread[-1]
        context.complaint = clause if any(each.means("MORE", "LESS") for each in clause.terms) else None
        if "order" in fields:
            fields["order"] = context.ordered(clause, fields["order"])
        if problem := _add(reading, fields, letters, figure):
            reading.doubt(said, f"I did not apply “{said}”: {problem}.")
            continue
        reading.orders += [order] if order and order not in reading.orders else []
        if unused := [f"“{each.text}”" for each in clause.unread]:
            reading.doubt(said, f"I did not use {listed(unused)} in “{said}”.")
        else:
            reading.taken.append(said)
            reading.of_looks += [said] if _is_of_looks(clause, fields, order) else []
    # Beside other looks, a wish for other error bars is answered and does not make the message an analysis.
    reading.doubtful = [each for each in reading.doubtful if not (reading.of_looks and each in of_bars)]
    return reading


def is_about_data(text: str, figure: Outline) -> bool:
    """Return whether the text asks for a figure or names data, and nothing of a look: "change KO to HET"."""
    terms = terms_of(text[:LONGEST_MESSAGE], figure)
    meanings = {symbol for each in terms for symbol in (["NAME"] if each.means("NAME") else each.meanings)}
    is_of_looks = not meanings.isdisjoint(OF_LOOKS)
    is_for_one = "FIGURE" in meanings and "STYLE" not in meanings and not telling(terms)
    return is_for_one or (bool(meanings & {"NAME", "COLUMN"}) and not is_of_looks)


def _asked(clause: Clause, reading: Reading, figure: Outline) -> tuple[Order | None, Fields]:
    if not clause.is_request():
        return None, {}
    order, fields = order_in(clause, reading.style != Style()), Fields()
    if order == "combine":
        reading.figures[:0] = [each for each in counted_figures(clause) if each not in reading.figures]
    for rule in RULES:
        fields |= rule(clause, _after(figure, reading.style))
    reading.formats += clause.take("FORMAT") if fields or order else []
    return order, fields


def _is_aside(said: str, clause: Clause) -> bool:
    """Return whether a clause that was not read asks for nothing, so that it need not be quoted back."""
    if not clause.unread and (clause.used or clause.having("COURTESY")):
        return True
    may_ask = clause.used or any(each.means("BEYOND", "HUE", "NAME", "COLUMN") for each in clause.unread)
    if clause.having("BECAUSE", "PURPOSE", "REMARK") and topic(said) in ("aside", "unsure"):
        return True
    return topic(said) == "aside" and not may_ask


def _said(text: str, clause: Clause) -> str:
    terms = clause.terms[1:] if clause.terms[0].means("AND") else clause.terms
    return text[terms[0].start : terms[-1].end].strip()


def _figures(clause: Clause, reading: Reading) -> list[int]:
    named = [number for numbers in clause.take("WHICH") for number in numbers]
    reading.figures += [each for each in named if each not in reading.figures]
    reading.reach = (
        "every" if clause.take("EVERY_FIGURE") else "previous" if clause.take("PREVIOUS") else reading.reach
    )
    return named


def _letters(clause: Clause, fields: Fields, figure: Outline) -> list[str]:
    """Return the panels to which a clause's fields are confined, by their letters or by the words on them."""
    if not fields or not fields.keys() <= PanelStyle.model_fields.keys():
        return []
    topics = [each for each in clause.terms if is_topic(each)]
    named = sorted({letter for each in topics for letter in each.meanings["TOPIC"]})
    letters = clause.take("LETTER")
    clause.take("PANEL")
    # "Panel b from 8 to 10 Hz" is no limit if only panel a has hertz on it.
    clause.used.difference_update(topics)
    clause.used.update(
        each for each in topics if each.meanings["TOPIC"].issuperset(letters) or each.means("QUOTE")
    )
    return letters or (named if len(named) < len(figure.panels) else [])


def _is_of_looks(clause: Clause, fields: Fields, order: Order | None) -> bool:
    meanings = {symbol for each in clause.terms for symbol in each.meanings}
    is_plain = order in ("show", "forget", "apply") or "width_mm" in fields
    is_of_groups = "NAME" in meanings and bool(fields.keys() & {"colours", "order", "names"})
    return is_plain or is_of_groups or not meanings.isdisjoint(OF_FIGURES)


def _after(figure: Outline, style: Style) -> Outline:
    """Return the figure with its groups in the order that the clauses so far have given them."""
    return figure.model_copy(update={"groups": style.order}) if style.order else figure


def _add(reading: Reading, fields: Fields, letters: list[str], figure: Outline) -> str:
    """Add a clause's fields to the style, or return what is wrong with them."""
    style = reading.style.model_dump(exclude_defaults=True)
    texts = [fields.get(name) or "" for name in ("title", "x_label", "y_label", "font")]
    if any(len(each) > LONGEST_LABEL for each in (*texts, *fields.get("names", {}).values())):
        return f"a title, label or name can have {LONGEST_LABEL} characters"
    if fields.get("panels") == []:
        return "no panel would be left"
    for name, value in fields.items():
        is_of_panel = letters and name in PanelStyle.model_fields
        for place in (
            [style.setdefault("each", {}).setdefault(each, {}) for each in letters]
            if is_of_panel
            else [style]
        ):
            if name.endswith("_limits") and value != (None, None):
                value = tuple(
                    old if new is None else new
                    for old, new in zip(place.get(name, (None, None)), value, strict=True)
                )
                if value[0] == value[1]:
                    return "an axis needs two different limits"
            if name == "panels" and name in place:
                value = [each for each in value if each in place[name]] or value
            place[name] = place.get(name, {}) | value if isinstance(value, dict) else value
    shown = [style.get("names", {}).get(each, each) for each in figure.groups]
    if len(set(shown)) < len(set(figure.groups)):
        return "two groups would have one name"
    try:
        reading.style = Style.model_validate(style)
    except ValidationError as error:
        fault = error.errors()[0]
        return str(fault["msg"]).replace(
            "Input", f"the {str(fault['loc'][0]).replace('_mm', ' in mm').replace('_', ' ')}"
        )
    return ""


def _is_of_bars(clause: Clause) -> bool:
    return any(each.meanings["BEYOND"] == _BARS for each in clause.having("BEYOND"))


def _why_not(said: str, clause: Clause, figure: Outline) -> str:
    """Return a sentence that names a clause which was not read, with what may help."""
    columns = list(dict.fromkeys(each for panel in figure.panels for each in panel.columns))
    if _is_of_bars(clause):
        return (
            f"I did not apply “{said}”. For other error bars, say “error bars as SEM” or “as SD” in a message of "
            "its own. To change their look, ask for the SVG."
        )
    if beyond := clause.having("BEYOND"):
        return f"I cannot change {beyond[0].meanings['BEYOND']} (“{said}”). Ask for the SVG to edit that by hand."
    hint = ""
    if clause.having("NO_SUCH_PANEL"):
        hint = f"The figure's panels are {listed(each.letter for each in figure.panels)}."
    elif clause.having("NAME") and clause.having("NO", "ONLY"):
        hint = "Leaving a group out changes the analysis, so ask for that in a message of its own."
    elif clause.having("SPLIT") or (clause.having("COLOUR") and clause.having("TIMES")):
        hint = (
            f"It can be coloured or split by {listed(columns, 'or')}."
            if columns
            else "It has no column for that."
        )
    elif clause.having("LETTER"):
        hint = "Colours, names, font and size hold for the whole figure."
    elif (
        clause.having("HUE", "RENAME", "FIRST", "LAST") and figure.groups and not clause.having("XY", "AXIS")
    ):
        hint = f"The figure's groups are {listed(figure.groups)}."
    return f"I did not understand “{said}”. {hint}".strip()
