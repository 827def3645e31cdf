"""Settles what each mention stands for, by the words around it. What stays in doubt is asked."""

from collections.abc import Iterable
from itertools import dropwhile

from rapidfuzz import fuzz

from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.linker import Link
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import Thing
from nissl.recipes.reading.scope import DataColumn
from nissl.study.facts import Fact

OPERATORS = {"GT", "LT", "GE", "LE", "EQ", "NE"}
NUMBER = "(?:NUM|SEC|HZ)"
PLACES = {"in", "for", "among", "within", "at", "on", "with", "from", "DURING", "AFTER", "under", "ONLY"}
"""After one of these, a level says which rows are meant."""
_BEFORE_A_COLUMN = {
    "by",
    "between",
    "over",
    "per",
    "DEPEND",
    "CROSS",
    "ADJUST",
    "EACH",
    "PREDICT",
    "REGRESS",
    "UNIT",
}
_BEFORE_A_COLUMN |= {"EFFECT", "MAIN", "FIRST", "LAST"}
_BEFORE_AN_EVENT = {"AFTER", "BEFORE", "DURING", "AROUND", "UNTIL", "at"}
_SUBJECT = "(?:^|;|,) (?:w|ALL|NUM|is)*? (?P<name>(?:W|w) (?:W|w)*?) (?=is w|is COMPARE|is RELATE|is REGRESS|RELATE|COMPARE|MORE)"
_NOUNS = (KNOWN, UNKNOWN, "ROWS", "PERIOD", "FACTOR")


def settle_kinds(sentence: Sentence, earlier: Iterable[str] = ()) -> None:
    """Settle each mention's kind and narrow its things. `earlier` are names that the request before it used."""
    for item in [each for each in sentence.items if each.things("column")]:
        _complete(sentence, item, keys(" ".join(earlier)))
    for _ in range(2):  # A column that is settled supports its neighbours in a list.
        for item in [each for each in sentence.items if each.links and not each.is_used]:
            if kind := _kind(sentence, item):
                item.take_as(kind)
    sentence.items = [each for each in sentence.items if each.symbol]
    for item in sentence.free("LEVEL"):
        _narrow_levels(sentence, item)
    for match in sentence.find("COL COL+"):
        # A noun phrase names one column: "left hippocampus volume", "Q22 genotype".
        best = max(
            match.items,
            key=lambda each: (not each.column.is_id, not each.links[0].missing, each.column.is_numeric),
        )
        has_other = any(each not in match.items and each.column.is_numeric for each in sentence.free("COL"))
        best = (
            match.items[0]
            if has_other and not match.items[0].column.is_id and not match.items[0].links[0].missing
            else best
        )
        is_list = all(each.column.is_numeric and not each.links[0].missing for each in match.items)
        if not is_list and (
            has_other
            or not best.column.is_numeric
            or any(each.links[0].missing or each.column.is_id for each in match.items)
        ):
            sentence.absorb(best, match.items)


def _complete(sentence: Sentence, item: Item, earlier: frozenset[str]) -> None:
    """Prefer the columns whose other words are elsewhere in the question, as in "left and right hippocampus"."""
    others = [
        each
        for each in sentence.items
        if each is not item and (each.symbol == each.plain or each.links[0].missing)
    ]
    said = {key for each in others for key in each.keys}
    links = [each for each in item.links if each.thing.kind == "column"]
    is_bounded = any(sentence.beside(item, step).symbol in {"COL", "ROWS", *OPERATORS} for step in (-1, 1))
    if item.is_used or not links[0].missing or (item.is_number and (is_bounded or not earlier)):
        return

    def support(link: Link) -> tuple[int, int, bool]:
        return len(link.missing & said), len(link.missing & earlier), not link.missing - said - earlier

    best = max(map(support, links))
    kept = [each for each in links if support(each) == best]
    item.links = [each for each in item.links if each in kept or each not in links]
    if best[2] and (item.plain in (KNOWN, UNKNOWN) or earlier) and item.symbol in (item.plain, "COL"):
        helping = [each for each in others if any(set(each.keys) & link.missing for link in kept)]
        is_own = [each for each in helping if each.symbol == "COL" and len(each.links) == 1]
        item.links = [
            Link(each.span, each.thing, each.score)
            for each in kept
            if all(each.thing != own.links[0].thing for own in is_own)
        ] or item.links
        item.symbol, item.is_several = "COL", len(item.links) > 1
        use(each for each in helping if each not in is_own)


def _kind(sentence: Sentence, item: Item) -> str:
    """Return the kind of thing that a mention names here, or nothing if it is only an English word."""
    before, after = (sentence.beside(item, step, [""]) for step in (-1, 1))
    is_weak, is_cue = item.symbol == item.plain, item.plain not in (KNOWN, UNKNOWN)
    if item.is_number and is_weak:
        return ""
    is_placed = before.plain in PLACES | {"WITHOUT", "VS", "NO", "between", "EFFECT"} or after.plain in (
        "ONLY",
        "ROWS",
        "VS",
    )
    is_timed = before.plain in _BEFORE_AN_EVENT or after.plain in ("PERIOD", "ONSET", "END")
    is_timed |= sentence.beside(item, -1, ["", "of"]).plain in ("ONSET", "END")
    if item.things("event") and is_timed and after.plain != "ROWS" and (not is_cue or item.plain == "AFFECT"):
        return "event"
    if item.things("marker") and not item.things("option"):
        if not is_weak or any(each is not item and each.things("marker") for each in sentence.items):
            return "marker"
    if item.symbol in ("METHOD", "OPTION"):
        return ""
    if item.things("level") and _is_supported(sentence, item, is_cue):
        return "level"
    if item.things("level") and is_placed and not is_cue and item.links[0].thing.kind in ("level", "gene"):
        is_sure = not is_weak or item.plain == UNKNOWN or not item.links[0].missing
        return "level" if is_sure and (item.links[0].thing.kind == "level" or after.plain == "ROWS") else ""
    if not is_weak:
        kinds = [each.thing.kind for each in item.links]
        return "column" if kinds[0] == "event" and "column" in kinds and before.plain != "to" else kinds[0]
    if item.things("task") and (is_placed or before.plain == "AND"):
        return "task"
    return "column" if item.things("column") and _stands_as_column(sentence, item) else ""


def _is_supported(sentence: Sentence, item: Item, is_cue: bool) -> bool:
    """Return whether another level of the same column is named, or that column beside it."""
    own, at = item.things("level"), sentence.items.index(item)
    columns = {each.column for each in own}
    near = sentence.items[max(at - 4, 0) : at + 5] if is_cue or item.symbol == item.plain else sentence.items
    siblings = [
        thing
        for each in near
        for thing in each.things("level")
        if not each.is_number
        and (each.plain == UNKNOWN or not each.links[0].missing or each.symbol != each.plain)
    ]
    beside = [sentence.beside(item, -1, ["", "EQ", "NE", "is"]), sentence.beside(item, 1, [""])]
    is_whole = not item.links[0].missing or item.plain == UNKNOWN or item.symbol != item.plain
    return is_whole and (
        any(each.column in columns and each not in own for each in siblings)
        or any(thing.column in columns for each in beside for thing in each.things("column"))
    )


def _stands_as_column(sentence: Sentence, item: Item) -> bool:
    links = [each for each in item.links if each.thing.kind == "column"]
    is_whole, is_noun = not links[0].missing and links[0].score > 1.2, item.plain in _NOUNS
    lead, after = sentence.beside(item, -1, ["", "of", "ALL", "NUM"]), sentence.beside(item, 1, [""])
    if not is_whole and (item.plain not in (KNOWN, UNKNOWN) or after.symbol == UNKNOWN):
        return False
    if after.symbol in ("COL", "LEVEL") or sentence.beside(item, -1).symbol in ("COL", "LEVEL"):
        return False
    partners = [
        sentence.beside(each, step, ["", "AND"])
        for each, step in ((lead, -1), (after, 1))
        if each.plain in ("AND", ",", "CROSS", "VS")
    ]
    is_listed = (
        is_noun and (is_whole or item.plain == UNKNOWN) and any(each.symbol == "COL" for each in partners)
    )
    is_followed = after.plain in OPERATORS or (
        is_noun and after.plain in ("CROSS", "EFFECT", "as", "COVARIATE", "MAIN", "NUM", "AFFECT")
    )
    return lead.plain in _BEFORE_A_COLUMN or is_listed or (is_whole and is_followed)


def _narrow_levels(sentence: Sentence, item: Item) -> None:
    """Keep the levels whose column is named beside them, or else elsewhere, or has a sibling in the question."""
    others = [each for each in sentence.free("COL", "LEVEL") if each is not item]
    skipped = ["EQ", "NE", "is", ",", "of", "LEVEL", "VS", "AND"]
    near = {
        thing.column for step in (-1, 1) for thing in sentence.beside(item, step, skipped).things("column")
    }
    named = {
        link.thing.column for each in others for link in each.links if link.thing not in item.things("level")
    }
    said = {key for each in sentence.items for key in each.keys}

    def support(link: Link) -> tuple[bool, bool, int, int]:
        return (
            link.thing.column in near,
            link.thing.column in named,
            len(link.missing & said),
            -len(link.missing),
        )

    best = max(map(support, item.links))
    item.links = [each for each in item.links if support(each)[:3] == best[:3]]
    if (
        len({each.thing.column for each in item.links}) == 1
        and len(item.links) == len(item.column.levels) > 1
    ):
        # A word that all levels have stands for their column, if for anything.
        item.links, item.symbol, item.plain = (
            [Link(range(0), Thing("column", item.column.name, item.column), 1.3, True)],
            KNOWN,
            KNOWN,
        )
        if _stands_as_column(sentence, item):
            item.take_as("column")


def ask_about_doubts(draft: Draft) -> None:
    """Ask which column is meant where several fit, where half a name fits, or where no name fits a column's place."""
    sentence = draft.sentence
    for item in sentence.free("COL", "LEVEL"):
        before = sentence.beside(item, -1)
        is_half = (
            item.symbol == "COL"
            and item.links[0].lacks_beginning
            and before.symbol == UNKNOWN
            and not before.links
        )
        columns = list(dict.fromkeys(each.thing.column for each in item.links))
        is_several = item.is_several or (item.symbol == "COL" and before.plain in ("ALL", "NUM"))
        if is_half or (len(columns) > 1 and not is_several):
            sentence.absorb(item, [before] if is_half else [])
            fitting = [
                [each.thing for each in item.links if each.thing.column == column] for column in columns
            ]
            options = {label(own[0]): own for own in fitting}
            if item.symbol == "COL":
                every = {"All of these": [own[0] for own in fitting]} if len(fitting) > 1 else {}
                options |= every | columns_like(draft, item)
            resolve(draft, item, f"Which do you mean by {quoted(item)}?", options)
    for match in sentence.find(_SUBJECT) if draft.is_table and not draft.before else ():
        said = list(
            dropwhile(
                lambda each: each.symbol != UNKNOWN and not (len(each.words) > 1 and each.links),
                match["name"],
            )
        )
        is_open = any(each.text in ("which", "what") for each in match.items)
        is_named = any(
            each.symbol == "COL" and not each.column.is_grouping
            for each in sentence.onward(match.items[0], -1)
        )
        if said and not (is_open or is_named):
            _resolve_column(draft, said[0], said[1:])
    for match in sentence.find(
        "(?:between|among|by|over) ALL? (?P<n>NUM) (?P<noun>W|w|ROWS|FACTOR) (?!COL|,? LEVEL|W)"
    ):
        # "The three networks" are the levels of the one column that has three.
        taken = {each.column for each in sentence.free("COL", "LEVEL")}
        fitting = [
            each
            for each in draft.scope.columns
            if len(each.levels) == match["n"][0].number and each not in taken and not each.is_id
        ]
        if (
            len(fitting) == 1
            and not draft.before
            and not any(
                each.is_grouping
                for each in taken
                if not any(own.column == each for own in sentence.free("LEVEL"))
            )
        ):
            match["noun"][0].become(Thing("column", fitting[0].name, fitting[0]))
    for match in (
        sentence.find("(?:W|CODE) (?:W|CODE|w)? ROWS?|(?:w|ROWS){1,2}") if draft.has("target") else ()
    ):
        first, last = match.items[0], match.items[-1]
        before, after = sentence.beside(first, -1, [KNOWN, "NUM"]), sentence.beside(last, 1)
        partners = [
            sentence.beside(each, step, ["AND", KNOWN])
            for each, step in ((before, -1), (after, 1))
            if each.symbol == "AND"
        ]
        is_listed = any(
            each.symbol == "COL" and not each.is_used for each in partners
        ) and after.symbol not in ("COL", "LEVEL")
        is_led = before.symbol == "DEPEND" and after.symbol not in ("COL", "LEVEL")
        if first.symbol in (KNOWN, "ROWS"):
            is_listed &= after.symbol == "AND" and sentence.beside(first, -1).symbol in (
                "by",
                "between",
                "CROSS",
            )
        if is_listed or (
            first.symbol not in (KNOWN, "ROWS") and (is_led or "CROSS" in (before.symbol, after.symbol))
        ):
            _resolve_column(draft, first, match.items[1:])


def _resolve_column(draft: Draft, item: Item, rest: list[Item]) -> None:
    """Take unknown words that stand where a column would for the one that they are like, or else ask."""
    links = [link for each in (item, *rest) for link in each.links if link.thing.kind == "column"]
    is_whole = (
        bool(item.links)
        and len(links) == 1
        and not (links[0].missing and any(each.symbol == UNKNOWN for each in rest))
    )
    draft.sentence.absorb(item, rest)
    item.links = links
    if is_whole:
        item.take_as("column")
    else:
        resolve(
            draft,
            item,
            f"I find no {quoted(item)} in this data. Which column is it?",
            columns_like(draft, item),
        )


def resolve(draft: Draft, item: Item, question: str, options: dict[str, list[Thing]]) -> None:
    """Make an item what the asker says that it is. Until then it holds its place, as an open slot."""
    chosen = draft.ask(question, dict(list(options.items())[:99]) | {IGNORE: []})
    if chosen:
        learn(draft, item.typed, chosen if item.symbol in (UNKNOWN, "CODE") else [])
        item.become(*chosen)
    else:
        item.symbol, item.is_used = "OPEN" if chosen is None else KNOWN, True
        draft.ignored += [] if chosen is None else [item.typed]


def learn(draft: Draft, words: str, things: list[Thing]) -> None:
    """Note the asker's words for a column or level that has none but its name, so that nobody is asked again."""
    if len(things) == 1 and (column := things[0].column) and len(words.split()) < 5:
        key, known = (
            ("label", column.label)
            if things[0].kind == "column"
            else (things[0].name, column.levels[things[0].name])
        )
        draft.learned += [] if known or "." in key else [Fact(key=f"{column.name}.{key}", value=words)]


def label(thing: Thing) -> str:
    if thing.column and thing.kind == "level":
        return f"{thing.column.shown}: {thing.column.level(thing.name)}"
    return thing.column.shown if thing.column else thing.name


def columns_like(
    draft: Draft, item: Item | None, among: Iterable[DataColumn] | None = None
) -> dict[str, list[Thing]]:
    """Return columns as choices, those most like an item's words first."""
    columns = list(draft.scope.columns if among is None else among)
    if item:
        linked = [each.thing.column for each in item.links]
        columns.sort(
            key=lambda each: (
                each not in linked,
                -fuzz.WRatio(item.typed.casefold(), each.shown.casefold()) // 60,
            )
        )
    return {each.shown: [Thing("column", each.name, each)] for each in columns}


def levels_like(draft: Draft, item: Item) -> dict[str, list[Thing]]:
    """Return every level as a choice: first those of columns that the words hint at, then of those with few."""
    hinted = {each.thing.column for each in item.links}
    columns = sorted(draft.scope.columns, key=lambda each: (each not in hinted, each.is_id, len(each.levels)))
    levels = [Thing("level", value, column) for column in columns for value in column.levels]
    return {label(each): [each] for each in levels}
