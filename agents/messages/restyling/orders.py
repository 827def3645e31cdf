"""What a clause asks besides a change: to go back, to set figures as one, or something of the lab's style."""

from typing import Literal

from nissl.agents.messages.restyling.clauses import Clause

Order = Literal["undo", "reset", "combine", "save", "show", "forget", "apply"]
_MOST_COUNTED = 99


def order_in(clause: Clause, follows_change: bool) -> Order | None:
    """Return the clause's order, and use up its terms. `follows_change` says that "save it" has something to mean."""
    if clause.having("COMBINE") and not clause.having("NAME"):
        clause.take("COMBINE")
        return "combine"
    if order := _of_lab_style(clause, follows_change):
        clause.take("SAVE", "SHOW", "FORGET", "LATER", "LAB", "STYLE")
        # "Save the colours" names what is saved, but "always in Arial font" also sets it.
        clause.take(
            *([] if clause.having("COLUMN") else ["COLOUR"]), *([] if clause.having("FONT") else ["TYPEFACE"])
        )
        return order
    # To reset only the colours, or to undo only the title, is not on offer.
    if clause.having("RESET", "UNDO") and all(
        each.means("RESET", "UNDO", "CHANGE") for each in clause.unread
    ):
        return "reset" if "RESET" in clause.take("RESET", "UNDO", "CHANGE") else "undo"
    return None


def counted_figures(clause: Clause) -> list[int]:
    """Return the figures that a clause about combining names by their place, as "the last two" does."""
    numbers = [
        each for each in clause.having("NUMBER") if not clause.beside(each, 1).means("MEASURE", "POINTS")
    ]
    places = [int(each) for each in clause.take("ORDINAL")]
    for term in numbers:
        count, end = min(int(term.meanings["NUMBER"]), _MOST_COUNTED), clause.beside(term, -1)
        if end.means("FIRST", "LAST"):
            places = list(range(1, count + 1) if end.means("FIRST") else range(-count, 0))
        elif term.text.isdecimal() and not clause.beside(term, 1).means("FIGURE"):
            places.append(count)
    clause.used.update(numbers)
    clause.take("LETTERING", "PANEL", "LETTER")
    return places


def _of_lab_style(clause: Clause, follows_change: bool) -> Order | None:
    is_style, labs = bool(clause.having("STYLE", "COLOUR", "TYPEFACE")), clause.having("LAB")
    # What reaches the whole lab is not done on a guess.
    if not clause.knows_all():
        return None
    if is_style and labs and clause.having("FORGET"):
        return "forget"
    if clause.having("NO", "FORMAT", "RESET"):
        return None
    # "Keep the colours" and "the default font" ask for nothing to be saved, and "the saved style" only speaks of it.
    saving = [
        each
        for each in clause.having("SAVE")
        if each not in labs and (labs or clause.having("LATER") or not each.means("ONLY", "CHANGE"))
    ]
    if is_style and labs:
        is_this = any(each.start < labs[0].start for each in clause.having("THIS"))
        if clause.having("SHOW") and not is_this:
            return "show"
        if not saving:
            is_applied = clause.having("VERB") or clause.beside(labs[0], -1).text == "in"
            is_made = is_this and not any(each.text in ("in", "with") for each in clause.terms)
            return "save" if is_made else "apply" if is_applied else "show"
    return "save" if saving and (is_style or labs or follows_change or clause.having("HUE", "FONT")) else None
