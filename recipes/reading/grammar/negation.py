"""How far "without" and "no" reach."""

from nissl.recipes.reading.grammar.mentions import OPERATORS, PLACES
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use

_PASSED = {"AND", "ROWS", "ALL", KNOWN, UNKNOWN, "FIRST", "LAST", *OPERATORS}
_OF_A_NOUN = PLACES - {"ONLY"} | {"of", "is", "where"}


def is_left_out(sentence: Sentence, item: Item) -> bool:
    """Return whether an item is unwanted, and mark the words that say so as used."""
    use(words := negation(sentence, item))
    return (len(words) + item.is_negated) % 2 == 1


def negation(sentence: Sentence, item: Item) -> list[Item]:
    """Return the words that leave an item out, which are none, one or, as in "drop trials without opto", two."""
    found, is_listed, has_noun = list[Item](), False, False
    onward = sentence.onward(item, -1)
    for at, each in enumerate(onward):
        is_by_or = any(own.text in ("or", "nor") for own in onward[:at])
        if each.symbol in ("WITHOUT", "INSTEAD") or (each.symbol == "NO" and (is_by_or or not is_listed)):
            found.append(each)
            if is_listed or len(found) == 2 or sentence.beside(each, -1).symbol not in ("ROWS", KNOWN):
                break
        elif each.symbol != each.plain or each.symbol in ("NUM", "CODE"):
            is_own = each.symbol == "COL" and (each.column.is_id or not at)
            if found or (has_noun and not is_own):
                break
            is_listed = is_listed or not is_own
        elif each.symbol == ",":
            is_of_list = onward[at + 1 : at + 2] and onward[at + 1].symbol == item.symbol
            is_closed = sentence.beside(item, 1, [item.symbol, ",", "ROWS"]).symbol in ("AND", ";")
            if found or not (is_of_list and (is_closed or any(own.symbol == "AND" for own in onward[:at]))):
                break
        elif each.symbol in _OF_A_NOUN:
            has_noun = True
        elif each.symbol not in _PASSED:
            break
    if is_listed and sentence.beside(item, 1, ["ROWS"]).symbol == "ONLY":
        return []
    return found or _after(sentence, item)


def _after(sentence: Sentence, item: Item) -> list[Item]:
    """Return the verb in "errors were excluded" and in "sub-003 is noisy, drop him"."""
    verb = sentence.beside(
        item, 1, ["ROWS", "COL", KNOWN, UNKNOWN, "is", "AND", "NUM", "of", "VS", item.symbol, ","]
    )
    if verb.symbol != "WITHOUT" or verb.text == "without":
        return []
    has_object = sentence.beside(verb, 1, ["it", KNOWN]).symbol not in (",", ";", "from", "AND")
    is_near = not any(each.symbol == "," for each in sentence.between(item, verb)[:-1])
    return [verb] if is_near and not has_object else []
