"""Asks what a phrase names, with the likeliest columns and levels first."""

from collections.abc import Iterable
from itertools import takewhile

from rapidfuzz import fuzz

from nissl.recipes.reading.designs.casting import OF_LEVELS
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.scans import ANATOMY, QUALIFYING
from nissl.recipes.reading.language.vocabulary import plain
from nissl.recipes.reading.language.words import keys, synonyms
from nissl.recipes.reading.linking.linker import Link
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import CONTROLS, Thing, control_of
from nissl.recipes.reading.scope import DataColumn
from nissl.tables import OF_FILES

_SHORT_MENU = 20


def ask_for_change(draft: Draft) -> None:
    """Ask what a follow-up names, in which nothing was read."""
    sentence = draft.sentence
    said = sentence.free(UNKNOWN, "CODE") or [each for each in sentence.items if each.links]
    if (
        said
        and draft.has("where")
        and not sentence.has("ALL", "POOL", "OPEN", "CROSS", "MAIN")
        and draft.design == draft.before.get("analysis", draft.design)
    ):
        item = said[-1]
        if len(item.links) == 1 and not item.links[0].missing and item.links[0].thing.column:
            item.take_as(item.links[0].thing.kind)
            return
        columns = draft.scope.columns
        levels = [
            Thing("level", value, column)
            for column in columns
            if not column.is_numeric or len(column.levels) < 4
            for value in column.levels
        ]
        options = dict(list(columns_like(draft, item, columns).items())[:50]) | {
            label_of(each): [each] for each in levels
        }
        resolve(draft, item, f"I find no {quoted(item)} in this data. Which do you mean?", options)


def ask_for_name(draft: Draft, item: Item, role: Role) -> None:
    sentence, lead = draft.sentence, f"I find no {quoted(item)} in this data."
    if role == Role.OUTCOME and {"regional_curves", "regional_series"} & set(draft.recipe.data):
        _ask_for_region(draft, item)
        return
    if role not in OF_LEVELS:
        columns = sorted(
            draft.scope.columns, key=lambda each: (each.is_id, each.is_grouping == (role == Role.OUTCOME))
        )
        resolve(draft, item, f"{lead} Which column is it?", columns_like(draft, item, columns))
        return
    sides = [each for each in sentence.items if each is not item and each.role == Role.COMPARED == role]
    others = [
        Thing("level", value, each.column)
        for each in sides
        if each.symbol == "LEVEL" and len(sides) == 1
        for value in each.column.levels
        if value not in each.values
    ]
    is_other = (
        len(others) == 1 and others[0].column and control_of(others[0].column) not in ("", others[0].name)
    )
    # In "patients (Dx=1) than controls" the controls have the only other code.
    is_other_code = (
        len(others) == 1
        and others[0].column
        and others[0].column.is_numeric
        and not any(others[0].column.levels.values())
        and control_of(others[0].column) in ("", others[0].name)
        and set(item.keys) <= CONTROLS
    )
    if is_other_code or (is_other and item.text not in synonyms().words):
        # What is set against the control of two groups is the other one, unless the word means something else.
        item.become(*others)
        draft.taken.append(f"{quoted(item)} as {label_of(others[0])}")
    elif sides and not any(each.symbol in ("LEVEL", "COL") for each in sides) and not item.is_used:
        # Neither side is known, so one choice of a column settles both.
        use([*sides, *sentence.free("VS")])
        item.typed, item.role = f"{item.typed}” or “{sides[-1].typed}", Role.FACTOR
        groupings = [each for each in draft.scope.columns if each.levels and not each.is_individual]
        question = f"I find no {quoted(item)} in this data. Which column holds these groups?"
        resolve(draft, item, question, columns_like(draft, item, groupings))
    elif not item.is_used:
        hinted = {
            each.thing.column for each in (*item.links, *(link for side in sides for link in side.links))
        }
        columns = sorted(
            draft.scope.columns,
            key=lambda each: (each not in hinted, each.is_id or len(each.levels) < 2, len(each.levels)),
        )
        levels = [Thing("level", value, column) for column in columns for value in column.levels]
        resolve(draft, item, f"{lead} Which rows do you mean?", {label_of(each): [each] for each in levels})


def ask_about_anatomy(draft: Draft) -> None:
    """Take an unread part of the brain as the region with its initials, or ask which it is."""
    if not ({"regional_curves", "regional_series"} & set(draft.recipe.data)) or draft.values.get("networks"):
        return
    for match in draft.sentence.find("(?:in|of|for|AND) (?P<place>(?:w|W){1,3})"):
        said = list(takewhile(lambda each: set(each.keys) <= ANATOMY | QUALIFYING, match["place"]))
        if not any(set(each.keys) & ANATOMY for each in said):
            continue
        initials, item = "".join(each.text[0] for each in said), said[-1]
        draft.sentence.absorb(item, said)
        if fitting := [
            each for each in draft.scope.names("trace") if said[1:] and each.casefold() == initials
        ]:
            item.is_used = True
            _add_region(draft, fitting[0])
            draft.taken.append(f"{quoted(item)} as {fitting[0]}")
        else:
            _ask_for_region(draft, item)


def ask_about_partner(draft: Draft) -> None:
    """Ask about the unread end of a connection whose other end is a region."""
    if "regional_series" not in draft.recipe.data or len(draft.values.get("regions", [])) != 1:
        return
    other = "(?P<other>(?:w|W|CODE){1,3})"
    for pattern in (
        f"between TRACE AND {other}",
        f"between {other} AND TRACE",
        f"TRACE is? (?:w|RELATE) (?:to|with) {other}",
        f"{other} is? (?:w|RELATE) (?:to|with) TRACE",
    ):
        for match in draft.sentence.find(pattern, with_used=True):
            said = [each for each in match["other"] if each.symbol != KNOWN or set(each.keys) <= ANATOMY]
            is_unread = said and not any(each.is_used for each in said)
            if is_unread and not any(each.text.endswith("ly") or each.text == "else" for each in said):
                draft.sentence.absorb(said[-1], said)
                _ask_for_region(draft, said[-1])


def _add_region(draft: Draft, region: str) -> None:
    earlier = draft.values.get("regions", [])
    kept = earlier if earlier != draft.before.get("regions") else []
    draft.values["regions"] = list(dict.fromkeys([*kept, region]))


def _ask_for_region(draft: Draft, item: Item) -> None:
    """Ask about the outcome of a recipe that measures regions. It is a region or a tracer, and never a column."""
    item.is_used, item.role = True, Role.NONE
    options = {each: each for each in draft.scope.names("trace")[:50]} | {IGNORE: ""}
    if region := draft.ask(f"I find no region like {quoted(item)} in this data. Which do you mean?", options):
        _add_region(draft, region)
    else:
        draft.ignored.append(item.typed)


def has_rival(draft: Draft, item: Item) -> bool:
    """Return whether another column of numbers has all the words of this one's name, and more."""
    others = [each for each in draft.scope.columns if each.is_numeric and item.column.is_numeric]
    return any(keys(item.column.name) < keys(each.name) for each in others)


def ask_which(draft: Draft, item: Item) -> None:
    """Ask which column is meant where several fit, or where half a name follows a word that does not fit."""
    if (item.symbol == "COL" and item.role in (Role.COVARIATE, Role.OUTCOME)) or draft.design == "relate":
        # Of age and its bins, the amount is meant.
        item.links = [
            each for each in item.links if each.thing.column and not each.thing.column.is_grouping
        ] or item.links
    for other in draft.sentence.onward(item, -1) if item.symbol == "LEVEL" else ():
        # One answer says which column both "left" and "right" are of.
        shared = [
            each for each in item.links if each.thing.column in [own.column for own in other.things("level")]
        ]
        if other.symbol == "OPEN" and len({each.thing.column for each in shared}) > 1:
            item.symbol, item.is_used = "OPEN", True
            return
        item.links = shared if shared and other.symbol == "LEVEL" else item.links
    if item.symbol == "LEVEL":
        item.links = _without_twins(draft, item.links)
    columns = list(dict.fromkeys(each.thing.column for each in item.links))
    if (
        item.symbol == "COL"
        and (after := draft.sentence.beside(item, 1, ["at", "of", "in"])).symbol == UNKNOWN
    ):
        # "Age at entry" may be the longer name of two.
        item.is_doubtful |= has_rival(draft, item) and not after.text.endswith(("ed", "s"))
    if item.symbol == "COL" and (noun := draft.sentence.beside(item, 1)).text.startswith(("type", "categor")):
        # "Headache type" may be a column of its own.
        item.is_doubtful |= any(
            noun.text[:3] in each.name.casefold() for each in draft.scope.columns if each != item.column
        )
    is_several = item.is_several or (
        item.symbol == "COL" and draft.sentence.beside(item, -1).plain in ("ALL", "NUM")
    )
    # "Lick direction" is not the column of early licks.
    is_half = item.symbol == "COL" and item.links[0].lacks_beginning and not draft.is_table
    item.is_doubtful |= (
        is_half
        and draft.sentence.beside(item, 1).symbol in (KNOWN, UNKNOWN)
        and bool(draft.sentence.beside(item, 1).things("column"))
    )
    # Nor is "dementia" surely the frontotemporal kind, where there are others.
    is_kind = (
        item.symbol == "LEVEL"
        and len(item.links) == 1
        and (
            item.links[0].lacks_beginning
            or (item.links[0].is_weak and item.text in plain(item.column.levels.get(item.values[0], ""))[1:])
        )
        and not draft.is_table
    )
    if is_kind and len(item.column.levels) > 2 and (control := control_of(item.column)) not in item.values:
        others = [Thing("level", each, item.column) for each in item.column.levels if each != control]
        options = {label_of(item.links[0].thing): [item.links[0].thing]} | (
            {"All but the controls": others} if control else {}
        )
        resolve(draft, item, f"Which do you mean by {quoted(item)}?", options)
    elif item.is_doubtful or (len(columns) > 1 and not is_several and item.role != Role.NONE):
        fitting = [[each.thing for each in item.links if each.thing.column == column] for column in columns]
        options = {label_of(own[0]): own for own in fitting}
        if item.symbol == "COL":
            options |= {"All of these": [own[0] for own in fitting]} if len(fitting) > 1 else {}
            if item.is_doubtful or len(draft.scope.columns) <= _SHORT_MENU:
                options |= columns_like(draft, item, draft.scope.columns)
        resolve(draft, item, f"Which do you mean by {quoted(item)}?", options)


def _without_twins(draft: Draft, links: list[Link]) -> list[Link]:
    """Of columns with the same levels, keep the one that was compared before, or else a table's over the paths'."""
    columns = {each.thing.column for each in links if each.thing.column}
    if len({frozenset(map(str.casefold, each.levels)) for each in columns}) > 1:
        return links
    compared = {each for each in columns if each.name == draft.before.get("target")}
    stated = {each for each in columns if each.description != OF_FILES}
    return [each for each in links if each.thing.column in (compared or stated)] or links


def resolve(draft: Draft, item: Item, question: str, options: dict[str, list[Thing]]) -> None:
    """Make an item what the asker says that it is. Until then it holds its place, as an open slot."""
    chosen = draft.ask(question, dict(list(options.items())[:99]) | {IGNORE: []})
    if not chosen:
        item.symbol, item.is_used = "OPEN" if chosen is None else KNOWN, True
        draft.ignored += [] if chosen is None else [item.typed]
        return
    item.become(*chosen)
    item.is_several = len(chosen) > 1


def columns_like(draft: Draft, item: Item | None, columns: Iterable[DataColumn]) -> dict[str, list[Thing]]:
    """Return columns as choices, those most like an item's words first."""
    linked = [each.thing.column for each in item.links] if item else []

    def rank(column: DataColumn) -> tuple[bool, bool]:
        return column not in linked, not item or fuzz.WRatio(
            item.typed.casefold(), column.shown.casefold()
        ) < 60

    return {each.shown: [Thing("column", each.name, each)] for each in sorted(columns, key=rank)}


def label_of(thing: Thing) -> str:
    assert thing.column
    return (
        f"{thing.column.shown}: {thing.column.level(thing.name)}"
        if thing.kind == "level"
        else thing.column.shown
    )
