"""Settles which kind of thing each mention names, and narrows it by the words around it."""

from collections.abc import Iterable
from dataclasses import replace

from nissl.recipes.reading.language.words import SMALL, keys
from nissl.recipes.reading.linking.linker import Link
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence
from nissl.recipes.reading.linking.things import OF_FILES, TRANSFORMS, Thing

OPERATORS = {"GT", "LT", "GE", "LE", "EQ", "NE"}
NUMBER = "(?:NUM|SEC|HZ)"
PLACES = {"in", "for", "among", "within", "at", "on", "with", "from", "DURING", "AFTER", "under", "ONLY"}
_BEFORE_AN_EVENT = {"AFTER", "BEFORE", "DURING", "AROUND", "UNTIL", "at"}
_SAID_IN_FULL = 1.4
_NEGATING = {"no", "non", "not", "without"}
_LEADING = {"by", "between", "over", "per", "DEPEND", "EACH", "FIRST", "LAST", "NTH"}


def settle_kinds(sentence: Sentence, earlier: Iterable[str] = ()) -> None:
    """Settle each mention's kind and narrow its things. `earlier` are names that the request before it used."""
    for item in [each for each in sentence.items if each.things("column")]:
        if item.things("column"):
            _complete(sentence, item, keys(" ".join(earlier)))
    for item in [each for each in sentence.items if each.links]:
        if kind := _kind(sentence, item):
            item.take_as(kind)
    sentence.items = [each for each in sentence.items if each.symbol]
    for item in sentence.free("LEVEL"):
        _narrow_levels(sentence, item)
    _doubt_adjectives(sentence)
    _read_parentheses(sentence)
    for match in sentence.find("FILE (?:w|W)"):
        sentence.absorb(match.items[0], [each for each in match.items[1:] if each.keys[0] in OF_FILES])
    # "Regress age out" is "regress out age". So is "covary age", which has an object and no "with".
    ordered = [each for each in sentence.find("RELATE (?:for|out)? COL") if each.items[0].text == "covary"]
    for match in [*sentence.find("(?:REGRESS|FACTOR|RELATE) (?:COL|AND|,)+ out"), *ordered]:
        verb = match.items[0]
        verb.symbol, verb.plain, verb.words = "ADJUST", "ADJUST", [replace(verb.words[0], cue="ADJUST")]
    for match in sentence.find("(?P<name>COL) (?:at|of|AFTER ONSET of) (?P<rest>COL)"):
        if match["rest"][0].links[0].missing and match["name"][0].column.is_numeric:
            # In "age at death" half of another name only says which age.
            sentence.absorb(match["name"][0], match.items)
    for match in sentence.find("COL COL+"):
        _join_phrase(sentence, match.items)


def _complete(sentence: Sentence, item: Item, earlier: frozenset[str]) -> None:
    """Prefer the columns whose other words are elsewhere in the question, as in "left and right hippocampus"."""
    links = [each for each in item.links if each.thing.kind == "column"]
    is_bounded = any(sentence.beside(item, step).symbol in {"COL", "ROWS", *OPERATORS} for step in (-1, 1))
    if not links[0].missing or (item.is_number and (is_bounded or not earlier)):
        return
    others = [each for each in sentence.items if each is not item and each.symbol in (each.plain, "COL")]
    # A number after the name of a factor is its level.
    others = [
        each
        for each in others
        if not (
            each.is_number
            and (lead := sentence.beside(each, -1)).symbol == "COL"
            and lead is not item
            and lead.column.levels
        )
    ]
    # A whole name before it is a thing of its own, as in "week and treatment".
    others = [
        each
        for each in others
        if not (
            each in sentence.onward(item, -1)
            and each.symbol == "COL"
            and not each.links[0].missing
            and each.column.is_grouping
        )
    ]
    said = {key for each in others for key in each.keys}

    def support(link: Link) -> tuple[int, int, bool]:
        return len(link.missing & said), len(link.missing & earlier), not link.missing - said - earlier

    best = max(map(support, links))
    kept = [each for each in links if support(each) == best]
    item.links = [each for each in item.links if each in kept or each not in links]
    is_noun = (
        (item.plain == UNKNOWN and not earlier)
        or (item.plain in (KNOWN, UNKNOWN) and links[0].score > 1.05 and item.words[0].cue != "ROWS")
        or (item.is_number and bool(earlier))
    )
    if (
        best[2]
        and item.symbol in (item.plain, "COL")
        and (is_noun or (len(kept) == 1 and links[0].score > 1.05))
    ):
        helping = [each for each in others if any(set(each.keys) & link.missing for link in kept)]
        whole = [each for each in helping if each.symbol == "COL" and not each.links[0].missing]
        own = [each for each in kept if all(each.thing != other.links[0].thing for other in whole)] or kept
        item.links = [Link(each.span, each.thing, each.score) for each in own]
        item.symbol, item.is_several = "COL", len(own) > 1
        for each in (other for other in helping if other not in whole):
            each.symbol, each.links, each.is_used = each.plain, [], True


def _kind(sentence: Sentence, item: Item) -> str:
    """Return the kind of thing that a mention names here. A weak one has none, unless its neighbours support it."""
    before, after = (sentence.beside(item, step, [""]) for step in (-1, 1))
    is_weak, is_cue = item.symbol == item.plain, item.plain not in (KNOWN, UNKNOWN)
    if item.symbol == "LEVEL" and any(each.name == "sides" for each in item.things("option")):
        # "Left" is the brain's side, unless a column such as handedness is named too.
        named = {thing.column for each in sentence.items for thing in each.things("column")}
        return "level" if item.column in named else "option"
    if (item.is_number and is_weak) or item.symbol in ("METHOD", "OPTION"):
        return ""
    is_timed = before.plain in _BEFORE_AN_EVENT or after.plain in ("PERIOD", "ONSET", "END")
    is_timed |= sentence.beside(item, -1, ["", "of"]).plain in ("ONSET", "END")
    if item.things("event") and is_timed and after.plain != "ROWS" and (not is_cue or item.plain == "AFFECT"):
        return "event"
    has_other_marker = any(each is not item and each.things("marker") for each in sentence.items)
    if item.things("marker") and (has_other_marker or not is_weak):
        return "marker"
    is_expressed = before.text.endswith(("express", "expresses")) or after.text.startswith(
        ("expression", "expressed")
    )
    partners = [sentence.beside(item, step, ["AND", ","]) for step in (-1, 1)]
    is_listed = any(each.symbol == "GENE" and not each.things("level") for each in partners)
    if item.things("gene") and (is_expressed or (is_listed and after.plain != "ROWS")) and not is_weak:
        return "gene"
    is_placed = before.plain == "in" or after.plain == "ONLY" or after.text in ("have", "show")
    own = {each.column for each in item.things("level")}
    is_alone = not any(each.symbol == "LEVEL" and each.column in own for each in sentence.items)
    is_group_of_people = item.keys == ["patient"] and (is_alone if before.symbol == "LEVEL" else is_placed)
    if item.keys == ["patient"] and is_weak and before.symbol == "LEVEL" and own == {before.column}:
        return ""  # "AD patients" names no second group.
    if item.things("level") and is_group_of_people and not item.links[0].missing:
        return "level"
    if item.things("column") and after.plain in ("EQ", "NE"):
        return "column"
    is_small = item.text in SMALL and after.plain not in (",", ";", "VS", "AND", "ROWS", "ONLY")
    if (
        item.things("level")
        and not is_small
        and (_has_support(sentence, item) or (after.plain == "ROWS" and not is_weak))
    ):
        return "level"
    if (
        before.plain in ("BEFORE", "AFTER")
        and item.symbol == "COL"
        and not item.column.is_numeric
        and len(item.words) == 1
    ):
        # "Weight after treatment" names no factor.
        item.symbol, item.links = KNOWN, []
        return ""
    if not is_weak:
        kinds = [each.thing.kind for each in item.links]
        return "column" if kinds[0] == "event" and "column" in kinds and before.plain != "to" else kinds[0]
    if item.things("task") and before.plain in PLACES | {"AND", "VS"}:
        return "task"
    is_whole = any(
        each.thing.kind == "column" and not each.missing and each.score > 1.2 for each in item.links
    )
    is_placed = before.plain in _LEADING and after.symbol not in ("COL", "LEVEL")
    is_valued = after.plain in OPERATORS or (after.plain == "NUM" and item.plain in (KNOWN, "ROWS", "PERIOD"))
    is_group = (
        item.plain == "ROWS" and "LEVEL" not in (before.symbol, after.symbol) and before.symbol != "COL"
    )
    is_group &= any(
        each.column and 0 < len(each.column.levels) <= 12 and not each.column.is_individual
        for each in item.things("column")
    )
    return "column" if is_whole and (is_placed or is_valued or is_group) else ""


def _has_support(sentence: Sentence, item: Item) -> bool:
    """Return whether another level of the same column is named nearby, or that column beside it."""

    def levels(one: Item) -> list[Thing]:
        is_telling = (
            one.symbol != one.plain or one.plain == UNKNOWN or not (one.links and one.links[0].missing)
        )
        return one.things("level") if is_telling and not one.is_number else []

    own, at = levels(item), sentence.items.index(item)
    columns = {each.column for each in own}
    near = sentence.items[max(at - 4, 0) : at + 5] if item.symbol == item.plain else sentence.items
    beside = [sentence.beside(item, -1, ["", "EQ", "NE", "is"]), sentence.beside(item, 1, [""])]
    has_sibling = any(thing.column in columns and thing not in own for each in near for thing in levels(each))
    return has_sibling or any(thing.column in columns for each in beside for thing in each.things("column"))


def _narrow_levels(sentence: Sentence, item: Item) -> None:
    """Keep the levels whose column is named beside them, or else elsewhere, or has a sibling in the question."""
    others = [each for each in sentence.free("COL", "LEVEL") if each is not item]
    beside = [
        sentence.beside(item, step, ["EQ", "NE", "is", ",", "of", "LEVEL", "VS", "AND"]) for step in (-1, 1)
    ]
    near = {thing.column for each in beside for thing in each.things("column")}
    named = {
        link.thing.column for each in others for link in each.links if link.thing not in item.things("level")
    }
    said = {key for each in sentence.items for key in each.keys}

    def support(link: Link) -> tuple[bool, bool, int]:
        return link.thing.column in near, link.thing.column in named, len(link.missing & said)

    best = max(map(support, item.links))
    item.links = [each for each in item.links if support(each) == best]
    # "Concussed" is not the level "no concussion", but "without concussion" is.
    negated = [
        each
        for each in item.links
        if (keys(each.thing.name) - keys(item.typed)) & _NEGATING and keys(each.thing.name) & set(item.keys)
    ]
    if 0 < len(negated) < len(item.links):
        before = sentence.beside(item, -1)
        is_negated = before.symbol == "NO" or before.text == "without"
        item.links = [each for each in item.links if (each in negated) == is_negated]
        sentence.absorb(item, [before] if is_negated else [])
    elif (
        negated and len(item.column.levels) == 2 and sentence.beside(item, -1).symbol not in ("NO", "WITHOUT")
    ):
        item.become(
            *(Thing("level", each, item.column) for each in item.column.levels if each not in item.values[:1])
        )
    if len(item.links) > 1 and item.values == list(item.column.levels):
        # A word that all levels have stands for their column, if for anything.
        item.links = [Link(range(0), Thing("column", item.column.name, item.column), 1.3, is_weak=True)]
        item.symbol = item.plain = KNOWN


def _doubt_adjectives(sentence: Sentence) -> None:
    """Take no word for a level where it describes something else: "mild AD", or "good trials" beside good units."""
    for item in sentence.free("LEVEL"):
        noun = sentence.beside(item, 1)
        if item.column.is_of_units and noun.keys == ["trial"]:
            own = [each for each in noun.things("column") if set(item.keys) <= keys(each.name)]
            item.links, item.symbol = [], UNKNOWN
            if len(own) == 1:
                item.become(*own)
        elif (
            noun.symbol == "LEVEL"
            and noun.column == item.column
            and noun.values != item.values
            and not item.links[0].is_weak
            and item.links[0].score < min(_SAID_IN_FULL, noun.links[0].score)
        ):
            item.links, item.symbol = [], UNKNOWN


def _read_parentheses(sentence: Sentence) -> None:
    """Let the data's own names in a parenthesis stand for the words before it, as in "girls (Male = 0)"."""
    for match in sentence.find(
        ", (?:COL|LEVEL) (?:COL|LEVEL|NUM|EQ|LE|GE|LT|GT|VS|AND|,)*? ,", with_used=True
    ):
        opening = match.items[0]
        closing = next((each for each in sentence.onward(opening, 1) if each.typed == ")"), None)
        if opening.typed != "(" or closing is None or match.items[1].links[0].missing:
            continue
        if any(each.text in TRANSFORMS for each in sentence.onward(opening, -1)[:1]):
            continue  # "Log(weight)" is not another name for weight.
        inside = sentence.between(opening, closing)
        is_list = any(each.symbol in ("VS", "AND", ",") for each in inside)
        passed = {"ONLY", "ROWS", "NUM", *(("VS", "AND", ",") if is_list else ())}
        glossed = []
        for each in sentence.onward(opening, -1)[: 8 if any(each.symbol == "," for each in inside) else 3]:
            is_loose = each.symbol in ("COL", "LEVEL") and (
                each.links[0].missing or each.links[0].score < 1.45
            )
            is_bound = not is_list and any(own.symbol in OPERATORS for own in inside)
            if each.symbol in (KNOWN, UNKNOWN, "CODE", *(("NUM", "FIRST", "LAST") if is_bound else ())) or (
                is_loose and match.items[1].symbol == "COL"
            ):
                glossed.append(each)
            elif each.symbol not in passed:
                break
        sentence.items = [each for each in sentence.items if each not in (*glossed, opening, closing)]


def _join_phrase(sentence: Sentence, items: list[Item]) -> None:
    """Take neighbouring names for one column, as in "hippocampus volume" and "Q22 genotype", unless they are a list."""
    whole = [each for each in items if not each.links[0].missing and not each.column.is_id]
    amounts = [each for each in whole if each.column.is_numeric]
    has_other = any(each not in items and each.column.is_numeric for each in sentence.free("COL"))
    has_other |= sentence.beside(items[0], -1).symbol in ("between", "by")
    is_list = amounts == items or (whole == items and bool(amounts) and not has_other)
    # In "does the treatment change the blood pressure" a verb begins the second name.
    has_verb = any(len(each.words) > 2 and each.words[0].cue == "AFFECT" for each in items[1:])
    if not (is_list or has_verb):
        named = whole or [each for each in items if not each.column.is_id] or items
        sentence.absorb(named[0], items)
