"""Finds the stretches of a question that name things, and which things."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from nissl.recipes.reading.language.words import SILENT, SMALL, Word, cleaned, is_english, words_of
from nissl.recipes.reading.linking.likeness import SURE, abbreviates, likeness, parts_of, squeezed
from nissl.recipes.reading.linking.things import Name, Thing

_LONGEST = 10
_TIED, _CLOSE = 0.04, 0.45
_INSIDE_A_NAME = SILENT | {"of", "in", "per", "to", "at", "on", "for", "(", ")"}


@dataclass(frozen=True)
class Link:
    """Words that may name a thing. `missing` are the keys of the name's words that were not said.

    A link that `is_weak` could be ordinary English or a chance likeness, and counts only where its place calls for it.
    """

    span: range
    thing: Thing
    score: float
    is_weak: bool
    missing: frozenset[str] = frozenset()
    lacks_beginning: bool = False


def link(
    text: str, words: Sequence[Word], names: Sequence[Name], common: Collection[str]
) -> list[list[Link]]:
    """Return, for each stretch of words that names something, its best links. Longer and fuller matches win.

    `common` are the keys of the words that any question may have, which do not name a thing by half its name.
    """
    found = list(_spelled(text, words, names))
    for name in (each for each in names if not each.is_spelled):
        found += [*_word_by_word(words, name, common), *_abbreviated(words, name, common)]
    found.sort(key=lambda each: -each.score)
    mentions: dict[range, list[Link]] = {}
    for each in found:
        if own := mentions.get(each.span):
            rivals = [other for other in own if other.thing.kind == each.thing.kind]
            is_close = rivals[0].score - each.score < _TIED if rivals else own[0].score - each.score < _CLOSE
            is_rival = rivals and rivals[0].missing and each.missing and rivals[0].score - each.score < _CLOSE
            if (is_close or is_rival) and all(other.thing != each.thing for other in own):
                own.append(each)
        elif not any(set(each.span) & set(span) for span in mentions):
            mentions[each.span] = [each]
    return sorted(mentions.values(), key=lambda own: own[0].span.start)


def _spelled(text: str, words: Sequence[Word], names: Sequence[Name]) -> Iterator[Link]:
    """Yield the names that are said in full and in order."""
    index: dict[str, list[Name]] = {}
    for name in names:
        own = words_of(cleaned(name.text), has_cues=False)
        typed, by_keys = squeezed(own) if own else ("", "")
        # "Related" must not ask for the option "relative".
        is_inflected = name.thing.kind != "option" or len(own) > 1
        for form in {typed, by_keys if is_inflected else typed}:
            index.setdefault(form, []).append(name)
    for start in range(len(words)):
        for stop in range(start + 1, min(start + _LONGEST, len(words)) + 1):
            said = words[start:stop]
            is_edged = len(said) > 1 and {said[0].text, said[-1].text} & (SILENT | {"(", ")"})
            if is_edged or (len(said) > 1 and said[-1].number is not None and said[-2].text.isdecimal()):
                continue
            typed, by_keys = squeezed(said)
            forms = {typed, by_keys, typed.removesuffix("s") if len(typed) > 3 else typed}
            for name in {name for form in forms for name in index.get(form, ())}:
                is_verbatim = text[said[0].start : said[-1].end] == name.text
                is_plain = len(said) == 1 and bool(said[0].cue or said[0].text in SMALL | SILENT)
                is_marked = is_verbatim and start > 0 and not name.text.islower()
                # A gene called "Impact" or a trace called "run" is an English word unless it is typed as the data has it.
                is_word = name.thing.kind in ("gene", "node") and is_english(typed) and not is_verbatim
                is_weak = (
                    (is_plain and not is_marked and name.thing.kind != "option")
                    or is_word
                    or name.weight < SURE
                )
                length = sum(each.text not in SILENT for each in said) or 1
                score = (length + 0.5) * name.weight + 0.05 * is_verbatim + 0.001
                yield Link(
                    range(start, stop), name.thing, score, is_weak or len(typed) == 1 and not is_marked
                )


def _word_by_word(words: Sequence[Word], name: Name, common: Collection[str]) -> Iterator[Link]:
    """Yield each run of words that are in a name, in any order."""
    parts = parts_of(name.text)
    for start in range(len(words)):
        left, matched = dict(enumerate(parts)), list[tuple[Word, float]]()
        for at in range(start, min(start + _LONGEST, len(words))):
            word = words[at]
            alike, place = max(
                ((likeness(word, part), -place) for place, (part, _) in left.items()), default=(0, 0)
            )
            if not alike:
                if matched and word.text in _INSIDE_A_NAME:
                    continue
                break
            if not matched and (not word.is_content or word.number is not None) and place:
                break
            del left[-place]
            matched.append((word, alike))
            if any(each.is_content and each.text[0].isalpha() for each, _ in matched) and (
                word.text not in SILENT | SMALL or not any(weight == 1 for _, weight in left.values())
            ):
                yield _partial(range(start, at + 1), name, matched, left, common)


def _partial(
    span: range,
    name: Name,
    matched: list[tuple[Word, float]],
    left: dict[int, tuple[Word, float]],
    common: Collection[str],
) -> Link:
    cover = 1 - sum(weight for _, weight in left.values()) / sum(weight for _, weight in parts_of(name.text))
    missing = frozenset(part.key for part, weight in left.values() if weight == 1)
    sure = [word for word, alike in matched if alike >= SURE and word.is_content]
    telling = [word for word in sure if not word.cue and (not missing or word.key not in common)]
    is_weak = not telling and (len(sure) < 2 or cover < 0.5) and (len(matched) < 2 or bool(missing))
    if name.weight < 1 and len(sure) < 2 and name.thing.kind == "column" and missing:
        is_weak = True
    score = (sum(alike for _, alike in matched) + 0.5 * cover) * name.weight
    return Link(span, name.thing, score, is_weak, missing, 0 in left and left[0][1] == 1 and name.weight == 1)


def _abbreviated(words: Sequence[Word], name: Name, common: Collection[str]) -> Iterator[Link]:
    """Yield the runs of words of which a short name is an abbreviation, and a word that is a name's initials."""
    parts = [part for part, weight in parts_of(name.text) if weight == 1]
    short = "".join(each.text for each in parts)
    initials = "".join(word[0] for each in parts for word in each.text.split())
    for start, first in enumerate(words):
        if first.text == initials and len(initials) > 1 and first.is_content and not first.cue:
            yield Link(
                range(start, start + 1),
                name.thing,
                1.2 * name.weight,
                len(initials) < 3 or is_english(initials),
            )
        if name.weight < 1 or not 0 < len(short) < 9 or first.text[0] != short[0] or not first.is_content:
            continue
        for stop in range(start + 1, min(start + 7, len(words)) + 1):
            said = [each for each in words[start:stop] if each.is_content]
            if not words[stop - 1].key[0].isalnum():
                break
            is_telling = any(not each.cue and each.key not in common for each in said)
            is_cut = (
                len(said) > 1
                or (len(short) > 1 and first.text.startswith(short))
                or name.thing.kind == "level"
            )
            if words[stop - 1].is_content and is_telling and is_cut and abbreviates(short, said):
                is_plain = len(said) > 2 and len(said) == len(short)
                score = (0.9 if is_plain else 0.4) * len(said) + 0.5
                yield Link(range(start, stop), name.thing, score, not is_plain)
