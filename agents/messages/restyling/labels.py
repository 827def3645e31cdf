"""Finds the words of a title, label or new name typed without quotes, so that they are not read as requests."""

from collections.abc import Sequence

from nissl.agents.messages.restyling.terms import SLIGHT, Term, telling

_HEADS = ("TITLE", "LABEL", "RENAME")
_TARGETS = ("TITLE", "XY", "QUANTITY", "NAME")
_OF_LETTERING = (
    "MORE",
    "LESS",
    "NO",
    "HUE",
    "SIZE",
    "TEXT",
    "BEYOND",
    "FONT",
    "POINTS",
    "FIRST",
    "LAST",
    "MIDDLE",
    "SIDE",
)
_ARROWS = ("->", "=>", "→")
_OPERANDS = {
    "NAME",
    "COLUMN",
    "QUANTITY",
    "NUMBER",
    "LETTER",
    "TIME",
    "LENGTH",
    "JOURNAL",
    "LETTERING",
    "TOPIC",
    "SIDE",
    "PLOT",
}


def with_texts(text: str, pieces: list[list[Term]]) -> list[list[Term]]:
    """Turn such words into one quoted term. They run on, past commas, until something else is asked."""
    found: list[list[Term]] = []
    is_renaming = False
    while pieces:
        piece, *pieces = pieces
        if start := _start(piece, is_renaming):
            is_renaming = _any(piece[:start], "NAME")
            while pieces and not (_asks(pieces[0]) or _start(pieces[0], is_renaming)):
                piece, pieces = piece + pieces[0], pieces[1:]
            piece = _quoted(text, piece, start)
        found.append(piece)
    return found


def _start(piece: list[Term], is_renaming: bool) -> int:
    """Return where the words begin, or 0 if the piece has none."""
    heads = [at for at, each in enumerate(piece) if each.means(*_HEADS)]
    places = heads or [at for at, each in enumerate(piece) if each.means("NAME", "AXIS", "XY")]
    is_quoted = any(
        each.means("QUOTE") and (not each.means("NAME") or _any(piece[:at], "NAME"))
        for at, each in enumerate(piece)
    )
    if not places or is_quoted or _any(piece[: places[0]], "NO", "MORE", "LESS"):
        return 0
    start = end_of_head = _past_head(piece, places[0])
    for term in piece[start : start + 2]:
        if not term.means("LINK") or term.text.istitle():
            break
        start += 1
    head, rest = piece[:start], piece[start:]
    if all(each.means(*SLIGHT) and each.text.islower() for each in rest):
        return 0
    is_capital = rest[0].text[0].isupper()
    if all(each.meanings for each in rest) and _any(telling(rest)[:2], *_OF_LETTERING):
        is_text = bool(heads) and is_capital and not rest[0].means("FONT")  # Not "title bigger".
    elif heads:
        is_text = _any(head, *_TARGETS) or (_any(head, "RENAME") and (is_capital or _any(head, "FIGURE")))
        is_text = is_text and (
            _is_announced(head) or not rest[0].text.islower() or any(each.text == "(" for each in rest)
        )
    elif name := piece[places[0]].meanings.get("NAME"):
        # "Change KO to HET" asks for another group. Under that name, KO's data would be a lie.
        is_synonym = [each.meanings.get("NAME") for each in rest] == [name]
        is_text = start > end_of_head and not rest[0].means("FIRST", "LAST") and (is_renaming or is_synonym)
    else:
        is_text = is_capital and (not rest[0].meanings or rest[0].means("QUANTITY", "COLUMN"))
    return start if is_text else 0


def _is_announced(head: list[Term]) -> bool:
    """Return whether even words in lower case are a text after these. They are none in "the title is too long"."""
    is_linked = head[-1].means("LINK") and not head[-1].text.endswith(("is", "be"))
    is_verb = head[0].means("LABEL") and len(head) > 1
    return is_linked or is_verb or _any(head, "RENAME")


def _past_head(piece: list[Term], at: int) -> int:
    """Return the place after the words that say what is named, as "the label of the y axis in panel b" does."""
    end = at + 1
    for place, term in enumerate(piece[end:], end):
        if place == at + 1 and piece[at].means("RENAME") and term.text == "it":
            break  # What follows "call it" is the name, even if a label has the same words.
        has_target = _any(piece[:end], "TITLE", "XY", "NAME") or _any(piece[at + 1 : end], "QUANTITY")
        if has_target and term.text[0].isupper() and not _any(piece[place : place + 2], "AXIS"):
            break
        parts = [*_HEADS, "AXIS", "XY", "FIGURE", "PANEL", "LETTER", "WHICH" if place > end else "APPOSITION"]
        parts = [each for each in parts if not _any(piece[:end], each)]
        if term.means(*parts) or term.text in _ARROWS or (not has_target and term.means("NAME", "QUANTITY")):
            end = place + 1
        elif not term.means("FILLER") or (term.means("LINK") and has_target):
            break
    return end


def _asks(piece: list[Term]) -> bool:
    """Return whether a piece asks for something, rather than going on with a title's words."""
    own = telling(piece)
    asking = [each for each in own if each.meanings.keys() - _OPERANDS and not each.means("NAME")]
    if _any(piece[1:2], "VERB", "COURTESY") or _any(asking, "HUE"):
        return True
    return bool(asking) and (asking[0] is own[0] or all(each.meanings for each in own))


def _quoted(text: str, piece: list[Term], start: int) -> list[Term]:
    end = len(piece)
    # A closing "in panel b" or "on both" says where the words go.
    for at in range(max(start + 1, end - 3), end - 1):
        places = piece[at + 1 :]
        is_place = all(each.means("PANEL", "WHICH", "LETTER", "EVERYTHING") for each in places)
        if piece[at].text in ("in", "on", "for", "of") and is_place and places[0].text[0].islower():
            end = at
    while end - start > 1 and (piece[end - 1].means("AND") or piece[end - 1].text in ("thanks", "instead")):
        end -= 1
    # The words may begin or end with a sign that is no term, as in "-log p" and "Cre+/-".
    first, last = piece[start - 1].end, piece[end - 1].end
    said = (
        (text[first:last] + text[last:].removesuffix(text[last:].lstrip("+-/]"))).strip().removeprefix("- ")
    )
    return [*piece[:start], Term(said, first, last, {"QUOTE": said}), *piece[end:]]


def _any(terms: Sequence[Term], *symbols: str) -> bool:
    return any(each.means(*symbols) for each in terms)
