"""Finds the stretches of a question that name things, and which things."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nissl.recipes.reading.language.words import SILENT, SMALL, Word, cleaned, is_english, keys, words_of
from nissl.recipes.reading.linking.likeness import SURE, likeness, parts_of, squeezed
from nissl.recipes.reading.linking.things import Name, Thing

_LONGEST, _LONGEST_ABBREVIATED = 10, 5
_TIED, _CLOSE = 0.04, 0.45
_INSIDE_A_NAME = SILENT | {"of", "in", "per", "to", "at", "on", "for", "(", ")"}


@dataclass(frozen=True)
class Link:
    """Words that may name a thing. `missing` are the keys of the name's words that were not said.

    A link that `is_weak` could be ordinary English or a chance likeness, and counts only where its place calls for it.
    """

    span: range
    thing: Thing
    score: float = 1.5
    is_weak: bool = False
    missing: frozenset[str] = frozenset()
    lacks_beginning: bool = False


def link(
    text: str, words: Sequence[Word], names: Sequence[Name], common: Collection[str]
) -> list[list[Link]]:
    """Return, for each stretch of words that names something, its best links. Longer and fuller matches win.

    `common` are the keys of the words that any question may have, which do not name a thing by half its name.
    """
    spelled, like = list(_spelled(text, words, names)), list[Link]()
    runs = [(start, words[start:stop]) for start in range(len(words)) for stop in _ends(words, start)]
    alike: dict[Word, list[tuple[int, int, float]]] = {}
    for name in (each for each in names if not each.is_spelled):
        for part, _ in parts_of(name.text, name.shared):
            if part not in alike:
                alike[part] = [
                    (start, len(said), own) for start, said in runs if (own := likeness(said, part))
                ]
        like += _word_by_word(words, name, alike, common)
    found = [*spelled, *(each for each in like if not _gives_way(each, spelled, like))]
    mentions: dict[range, list[Link]] = {}
    for each in sorted(
        found, key=lambda own: -own.score * (0.55 if own.is_weak and len(own.span) > 1 else 1)
    ):
        if kept := mentions.get(each.span):
            rival = next((other for other in kept if other.thing.kind == each.thing.kind), None)
            margin = _TIED if rival and not (rival.missing and each.missing) else _CLOSE
            # How a word is capitalised tells levels apart, but not the columns that have the same level.
            margin += (
                0.05
                if rival and each.thing.kind == "level" and rival.thing.column != each.thing.column
                else 0
            )
            if (rival or kept[0]).score - each.score < margin and all(
                other.thing != each.thing for other in kept
            ):
                kept.append(each)
        elif not any(set(each.span) & set(span) for span in mentions):
            mentions[each.span] = [each]
    return sorted(mentions.values(), key=lambda own: own[0].span.start)


def is_count(number: Word, noun: Word) -> bool:
    """Return whether words count things, as "3 cells" does. "Cell 3" and "7 days" may name one."""
    is_plural = noun.text.endswith("s") or noun.text in ("mice", "people", "children")
    return number.number is not None and noun.cue == "ROWS" and (is_plural or number.number == 1)


def _gives_way(link: Link, spelled: Sequence[Link], like: Sequence[Link]) -> bool:
    """Return whether several words are only like a name, and name other things as they stand."""
    if link.thing.kind == "level" and getattr(link.thing.column, "name", "") == "recording":
        # "The localizer task" is that task, and not those files whose names are most like it.
        tasks = [each for each in spelled if getattr(each.thing.column, "name", "") == "task"]
        if {at for each in tasks for at in each.span}.issuperset(link.span):
            return True
    if link.thing.kind == "level" and link.thing.column and link.thing.column.is_id:
        # "KO mice" is the group, and not each file such as KO_mouse07 whose name has its words.
        rivals = [each for each in like if each.span == link.span and each.thing.column == link.thing.column]
        groups = [each for each in spelled if each.thing.kind == "level" and set(each.span) <= set(link.span)]
        if len({each.thing for each in rivals}) > 1 and any(
            each.thing.column and not each.thing.column.is_id for each in groups
        ):
            return True
    if len(link.span) == 1 or link.score >= len(link.span) + 0.2:
        return False
    if len(link.thing.name) < 3:
        # "Recognition task" is no RT where a table has that name.
        return any(not each.is_weak and len(each.span) == 1 and each.span[0] in link.span for each in like)
    exact = {at for each in spelled if each.thing.column and not each.is_weak for at in each.span}
    return exact.issuperset(link.span)


def _ends(words: Sequence[Word], start: int) -> Iterator[int]:
    """Yield where the runs of words end that begin at one, and that a single word of a name could stand for."""
    yield start + 1
    for at in range(start + 1, min(start + _LONGEST_ABBREVIATED, len(words))):
        if words[at].is_content and words[at].text[0].isalpha():
            yield at + 1
        elif words[at].text not in ("of", "the"):
            return


@lru_cache(maxsize=16384)
def _forms(text: str, is_option: bool) -> set[str]:
    own = words_of(cleaned(text), has_cues=False)
    # "Related" must not ask for the option "relative".
    return set(squeezed(own)[: 1 if is_option and len(own) == 1 else 2]) if own else set()


def _spelled(text: str, words: Sequence[Word], names: Sequence[Name]) -> Iterator[Link]:
    """Yield the names that are said in full and in order."""
    index: dict[str, list[Name]] = {}
    for name in names:
        for form in _forms(name.text, name.thing.kind in ("option", "method")):
            index.setdefault(form, []).append(name)
    for start in range(len(words)):
        for stop in range(start + 1, min(start + _LONGEST, len(words)) + 1):
            said = words[start:stop]
            is_edged = {said[0].text, said[-1].text} & (SILENT - {"a"} | {"(", ")"})
            if len(said) > 1 and (is_edged or (said[-1].number is not None and said[-2].text.isdecimal())):
                continue
            typed, by_keys = squeezed(said)
            forms = (typed, by_keys, typed.removesuffix("s") if len(typed) > 3 else typed)
            for name in dict.fromkeys(name for form in forms for name in index.get(form, ())):
                is_verbatim = text[said[0].start : said[-1].end] == name.text
                if name.weight < SURE and typed.removesuffix("s") != name.text:
                    continue  # "Treatment" is not "treated".
                if (
                    typed == "a"
                    and not is_verbatim
                    and name.thing.column
                    and name.thing.column.levels.get(name.text)
                ):
                    continue  # It is the article.
                is_marked = (
                    is_verbatim
                    and not name.text.islower()
                    and (start > 0 or (len(typed) > 1 and name.text.isupper()))
                )
                is_plain = len(said) == 1 and bool(
                    said[0].cue or said[0].text in SMALL | SILENT or len(typed) == 1
                )
                # A gene called "Impact" is an English word unless it is typed as the data has it.
                is_word = name.thing.kind in ("gene", "node") and is_english(typed) and not is_verbatim
                is_weak = (
                    (is_plain and not is_marked and name.thing.kind != "option")
                    or is_word
                    or name.weight < SURE
                )
                score = (max(sum(each.text not in SILENT for each in said), 1) + 0.5) * name.weight
                yield Link(range(start, stop), name.thing, score + 0.05 * is_verbatim + 0.001, is_weak)


def _word_by_word(
    words: Sequence[Word],
    name: Name,
    alike: dict[Word, list[tuple[int, int, float]]],
    common: Collection[str],
) -> Iterator[Link]:
    """Yield each run of words that are in a name, in any order, and a word that is the name's initials."""
    parts = parts_of(name.text, name.shared)
    starting: dict[int, list[tuple[float, int, int]]] = {}
    for place, (part, _) in enumerate(parts):
        for start, length, own in alike[part]:
            starting.setdefault(start, []).append((own, length, -place))
    for start in starting:
        left, matched, at = dict(enumerate(parts)), list[tuple[Word, float]](), start
        while at < min(start + _LONGEST, len(words)):
            if fitting := [each for each in starting.get(at, ()) if -each[2] in left]:
                own, length, place = max(fitting, key=lambda each: (each[0] == 1, each[0] * each[1], each[2]))
                # A letter stands for a word only at the beginning of a name, as in "p_tau", or after a number.
                is_unit = bool(matched) and matched[-1][0].key.isdecimal()
                is_letter = own < 1 and len(parts[-place][0].text) == 1
                is_counting = not matched and words[at].number is not None and words[at].text.isalpha()
                is_counting |= bool(place) and at + 1 < len(words) and is_count(words[at], words[at + 1])
                if (
                    is_counting
                    or (not matched and not words[at].is_content and place)
                    or (is_letter and not is_unit and (matched or place or len(parts) < 2))
                ):
                    break
                del left[-place]
                matched += [(each, own) for each in words[at : at + length] if each.is_content or length == 1]
                at += length
                is_open = words[at - 1].text in SILENT | SMALL and any(
                    weight == 1 for _, weight in left.values()
                )
                is_telling = sum(weight == 1 for _, weight in left.values()) < sum(
                    weight == 1 for _, weight in parts
                )
                is_chance = _is_chance(name, words[start:at], matched, common)
                if (
                    not (is_open or is_chance)
                    and any(each.is_content for each, _ in matched)
                    and (is_telling or (len(words[start].text) > 3 and own == 1))
                ):
                    yield _partial(range(start, at), name, matched, left, common)
            elif words[at].text in _INSIDE_A_NAME:
                at += 1
            else:
                break
    initials = "".join(word[0] for each, _ in parts for word in each.text.split())
    # A letter stands for any word that begins with it, unless the data or the field says what it means.
    levels = name.thing.column.levels if name.thing.column and name.thing.kind == "level" else {}
    is_bare = (
        0 < len(levels) < 5 and not any(levels.values()) and not {"m", "f"} <= set(map(str.casefold, levels))
    )
    for at, word in enumerate(words if name.weight == 1 else ()):
        is_letter = is_bare and name.text.casefold() == word.text[0] and word.key not in common
        if (
            word.is_content
            and not word.cue
            and (is_letter or (word.text == initials and len(initials) > 1))
            and word.text.isalpha()
        ):
            yield Link(
                range(at, at + 1),
                name.thing,
                0.9 if is_letter else 1.2,
                len(initials) < 3 or is_english(initials),
            )


def _is_chance(
    name: Name, said: Sequence[Word], matched: list[tuple[Word, float]], common: Collection[str]
) -> bool:
    """Return whether several words are like a name only by chance."""
    if name.thing.kind == "level" and len(matched) > 1 and matched[0][0].number is not None:
        # After a number a word may be spelled out, as in "3 months" for 3m. "1 bigger" is not UM_1.
        initials = {part.text[0] for part, _ in parts_of(name.text, name.shared)}
        if all(own < SURE and word.text[0] not in initials for word, own in matched[1:]):
            return True
    if len(said) < 2 or not matched or matched[0][1] == 1:
        return False
    if name.thing.kind == "column" and said[0].key in keys("male female"):
        return True  # "Female mice" is a level, and not the column of the mice's sex.
    if name.thing.kind == "level" and not name.text.isupper() and matched[0][1] < SURE:
        return True
    if said[1].text in SMALL and len(parts_of(name.text, name.shared)[0][0].text) == 1:
        return True  # "Performed on tau" is not p_tau.
    is_ordinary = any(each.text in SILENT for each in said) or all(each.key in common for each in said)
    return len(name.text) < 3 and is_ordinary


def _partial(
    span: range,
    name: Name,
    matched: list[tuple[Word, float]],
    left: dict[int, tuple[Word, float]],
    common: Collection[str],
) -> Link:
    """Return the link of the `matched` words, of whose name the parts in `left` were not said."""
    parts = parts_of(name.text, name.shared)
    cover = 1 - sum(weight for _, weight in left.values()) / sum(weight for _, weight in parts)
    missing = frozenset(part.key for part, weight in left.values() if weight == 1)
    sure = [word for word, own in matched if own >= SURE and word.is_content and word.text[0].isalpha()]
    is_all_said = all(len(part.text) < 3 for part, _ in left.values()) and not missing
    is_telling = any(not word.cue and (is_all_said or word.key not in common) for word in sure)
    if len(sure) > 1:
        is_telling |= cover >= 0.5
    elif len(matched) > 1:
        is_telling |= not missing and len(parts) - len(left) > 1
    # One word of a description or of a level's long name is a hint, as are initials of a part of a name.
    is_loose = (name.weight < 0.9 and name.thing.kind == "column") or (
        name.thing.kind == "level" and cover < 0.45
    )
    is_hint = bool(missing) and (
        (is_loose and len(sure) < 2) or (len(matched) > 1 and all(own < 1 for _, own in matched))
    )
    score = (sum(own for _, own in matched) + 0.5 * cover) * name.weight
    lacks_beginning = 0 in left and left[0][1] == 1 and name.weight == 1
    return Link(span, name.thing, score, not is_telling or is_hint or cover < 0.09, missing, lacks_beginning)
