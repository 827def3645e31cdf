"""Unread words that narrow or vary an analysis by where they stand, whatever they mean.

They are harmless only where the recipe speaks of itself in the same words.
"""

from itertools import pairwise, takewhile

from nissl.recipes.reading import router
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.settings import amounts_of
from nissl.recipes.reading.language.vocabulary import VOCABULARY, stems
from nissl.recipes.reading.language.words import SMALL
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item

_PARTS = stems(VOCABULARY["data"]["parts"])
_HARMLESS = stems(VOCABULARY["simple"]["words"]["harmless"])
_OF_EXTENT, _OF_MEANS = ("within", "over", "AFTER", "BEFORE", "DURING"), ("with", "using", "from")
_SPEAKERS = ("i", "we", "you", "u")
_METHODS = stems("model method algorithm approach")
_PICKING = ("MORE", "OTHERS", "NUM", "EACH")


def qualifies(draft: Draft, item: Item) -> bool:
    """Return whether an unread item begins words that ask for a part of the data, or for another way to analyse it."""
    if draft.is_table or not item.words:
        return False
    sentence = draft.sentence
    following = list(
        takewhile(lambda each: not each.is_used and each.symbol not in (",", ";"), sentence.onward(item, 1))
    )
    if item.symbol in ("when", "where") and item is sentence.items[0]:
        # Only some recipes say when or where.
        is_question = any(each.text in ("is", "are", "do", "does") for each in following[:1])
        return is_question and not router.has_words(draft.recipe, item.text, at_start=True)
    if item.symbol == "COURSE" and item.text.startswith(("over", "across")):
        return not router.has_words(draft.recipe, "time")
    return (
        _picks_a_part(draft, item, following)
        or _is_adjunct(draft, item, following)
        or _names_a_method(draft, item, following)
    )


def _names_a_method(draft: Draft, item: Item, following: list[Item]) -> bool:
    """Return whether words name a way to measure that the recipe does not know, as in "with the Patlak model"."""
    said = [item, *takewhile(lambda each: each.symbol in (KNOWN, UNKNOWN, "REGRESS"), following[:3])]
    end = next((at for at, each in enumerate(said) if at and stems(each.text) <= _METHODS), 0)
    is_led = draft.sentence.beside(item, -1).symbol in (*_OF_MEANS, "by")
    is_unknown = any(each.symbol == UNKNOWN for each in said[:end])
    return is_led and is_unknown and _is_foreign(draft, said[: end + 1])


def _is_adjunct(draft: Draft, item: Item, following: list[Item]) -> bool:
    """Return whether a preposition adds an extent, as "within subjects" does, or a choice, as "with the rest" does."""
    said = list(takewhile(lambda each: each.symbol not in SMALL - {"of"} | {"AND"}, following))
    while said and said[-1].symbol in ("of", "ADJUST", "WITHOUT", "ONLY", "ALL"):
        said.pop()
    is_lead_in = bool(said) and draft.sentence.beside(said[-1], 1).is_used and said[-1].symbol != "ROWS"
    if not said or said[0].text in _SPEAKERS or (is_lead_in and said[-1].symbol not in ("MORE", UNKNOWN)):
        return False
    if item.symbol in _OF_EXTENT:
        return _is_foreign(draft, [item, *said])
    if item.symbol == "of":
        return said[0].symbol == "COMPARE" and not draft.has("factors") and _is_foreign(draft, [item, *said])
    # In "with the neurons that fire" a clause says which.
    has_clause = said[0].symbol == "ROWS" and any(each.symbol in (KNOWN, UNKNOWN) for each in said[1:2])
    is_choice = said[0].symbol == "OTHERS" or has_clause
    return (
        item.symbol in _OF_MEANS and is_choice and _is_foreign(draft, said if has_clause else [item, said[0]])
    )


def _picks_a_part(draft: Draft, item: Item, following: list[Item]) -> bool:
    """Return whether a word says which of what was recorded, as in "one channel", "slow trials" and "more folds"."""
    noun = next((each for each in following if each.symbol not in ("of", "FIRST", "LAST")), None)
    if item.text == "which" and noun and noun.text == "best":
        noun = draft.sentence.beside(noun, 1)
    amounts = stems(" ".join(["data", *(mark.cues[0] for mark in amounts_of(draft).values() if mark.cues)]))
    if not noun or not stems(noun.text) <= _PARTS | (amounts if item.symbol == "MORE" else frozenset()):
        return False
    before = draft.sentence.beside(item, -1)
    if item.symbol == "EACH" or item.text == "which":
        return draft.needs("target") and noun.keys[0] in ("band", "channel")
    if item.is_number:
        return before.symbol in _OF_MEANS or (item.text == "one" and _is_foreign(draft, [item, noun]))
    # A word that follows no other, or that an article follows, is a verb.
    is_adjective = before.symbol not in (";", ",", "AND", "to") and before.text not in _SPEAKERS
    is_adjective &= noun.words[0].start - item.words[-1].end < 2
    is_telling = item.symbol in (KNOWN, UNKNOWN, "AFFECT", "COMPARE") and not stems(item.text) <= _HARMLESS
    is_picking = item.symbol in _PICKING or (is_adjective and is_telling and len(item.words) == 1)
    return is_picking and _is_foreign(draft, [item, noun])


def _is_foreign(draft: Draft, items: list[Item]) -> bool:
    """Return whether two neighbours among some words are not in what the recipe says of itself."""
    texts = ["other" if each.symbol == "OTHERS" else each.text for each in items]
    return not all(router.has_words(draft.recipe, " ".join(each)) for each in pairwise(texts))
