"""What a continuous signal is set against: events, states or a behaviour."""

from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.negation import is_left_out
from nissl.recipes.reading.language.vocabulary import VOCABULARY
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use

_BEHAVIOURS = keys(VOCABULARY["data"]["behaviours"])
_MOVING = keys("speed velocity running locomotion movement moving walking")
_LEFT_OVER = keys("rest immobile immobility stationary") | {"still"}
_OPPOSING = ("VS", "RELATE", "COMPARE")
_RELATIONS = ("DURING", "AROUND", "AFTER", "BEFORE", "ONSET", "PERIOD")


def read_markers(draft: Draft) -> None:
    """Fill `markers`. What a marker leaves over is a state too, so "before", "after" and "vs rest" ask for no more."""
    if not draft.has("markers"):
        return
    sentence, known = draft.sentence, draft.scope.names("event")
    named = [each for each in sentence.free("MARKER") if not is_left_out(sentence, each)]
    # Of the names that a word fits, it means the one that it spells. "Left trials" names only the left.
    found = [
        next((own for own in each.values if keys(own) == set(each.keys)), each.values[0])
        for each in named
        if len(named) == 1 or each.plain != "ROWS"
    ]
    loose = [each for each in sentence.free(KNOWN, UNKNOWN) if _is_in_place(draft, each)]
    if loose and not found:
        word = next((each for each in loose if not _is_rest(each)), loose[0])
        if found := _meant(draft, word, known):
            draft.taken.append(f"{quoted(word)} as told by {found[0]}")
        else:
            options: dict[str, list[str]] = {each: [each] for each in known} | {IGNORE: []}
            found = (
                draft.ask(f"I find no {quoted(word)} beside this signal. Which do you mean?", options) or []
            )
        use([word])
    if found:
        draft.set_items("markers", found, [], sentence.has("ADD"), [])
        if draft.has("period"):
            draft.values["period"] = _period(draft, [*named, *loose])
        use(
            [
                *named,
                *(each for each in loose if set(each.keys) & (_LEFT_OVER | _MOVING) and found == ["speed"]),
            ]
        )
        use(sentence.free(*_RELATIONS))
        if not sentence.free("COL", "LEVEL"):
            use(
                [
                    *sentence.free(*_OPPOSING),
                    *(each for each in sentence.free(KNOWN, UNKNOWN) if _is_rest(each)),
                ]
            )
            draft.design = draft.before.get("analysis", "compare")


def _meant(draft: Draft, word: Item, known: list[str]) -> list[str]:
    """Return speed for a word of moving or resting, or the only marker if it or the task is called by the word."""
    key, signals = word.keys[0], draft.scope.profile.signals
    if "speed" in known and key in _MOVING | _LEFT_OVER:
        return ["speed"]
    is_task = len(key) > 3 and key in " ".join(signals.tasks if signals else ()).casefold()
    return known if len(known) == 1 and (is_task or known[0].casefold().startswith(key[:3])) else []


def _period(draft: Draft, items: list[Item]) -> str:
    """Return which of a marker's states the words name, or "" if they name only the marker."""
    sentence = draft.sentence
    said = {each.symbol.casefold() for each in sentence.free("BEFORE", "DURING", "AFTER")}
    if any(each.text in ("while", "when") for each in sentence.items):
        said.add("during")
    if any(map(_is_rest, sentence.items)):
        return "outside" if all(map(_is_rest, items)) else "all"
    return "all" if len(said) > 1 else next(iter(said), "")


def _is_rest(item: Item) -> bool:
    return bool(set(item.keys) & _LEFT_OVER) or item.text == "baseline"


def _is_in_place(draft: Draft, item: Item) -> bool:
    """Return whether a word stands where a state or an event would."""
    before, after = (draft.sentence.beside(item, step) for step in (-1, 1))
    is_timed = before.symbol in _RELATIONS[:4] or before.text in ("while", "when") or after.symbol == "ONSET"
    is_opposed = "VS" in (before.symbol, after.symbol) and not draft.sentence.has("LEVEL", "COL", "TRACE")
    is_timed |= bool(set(item.keys) & _LEFT_OVER) and "speed" in draft.scope.names("event")
    is_own = set(item.keys) <= keys("recording session time signal peak baseline lfp ecog rhythm oscillation")
    return not is_own and (
        is_timed or is_opposed or bool(set(item.keys) & (_BEHAVIOURS - keys("angle direction")))
    )
