"""Reads a simple question about a table, such as "mean age of the women", into a Query."""

from functools import cache
from typing import Any

from nissl.errors import InputError
from nissl.parameters import Condition
from nissl.phrases import listed
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.harness.queries import INDIVIDUALS, Query
from nissl.recipes.reading import drafting, leftovers
from nissl.recipes.reading.designs import contrasts
from nissl.recipes.reading.grammar import levels, mentions, rows
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.language.vocabulary import VOCABULARY, Phrasebook, phrases
from nissl.recipes.reading.language.words import cleaned, keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.things import CONDITIONS, Thing, flag_of
from nissl.recipes.reading.request import TABLE
from nissl.recipes.reading.scope import DataColumn, Scope
from nissl.study.hints import Hint, hint_of

HARMLESS, PEOPLE, ROWS, GROUPS = (
    keys(VOCABULARY["simple"]["words"][name]) for name in ("harmless", "individuals", "rows", "groups")
)
HARMLESS -= PEOPLE  # "Participate" has the stem of "participant".
_OF_ANALYSES = (
    "COMPARE",
    "RELATE",
    "REGRESS",
    "PREDICT",
    "AFFECT",
    "EFFECT",
    "ADJUST",
    "CROSS",
    "OPTION",
    "METHOD",
)
_JOINING = {
    ",",
    ";",
    "AND",
    "is",
    "it",
    "of",
    "in",
    "on",
    "at",
    "for",
    "to",
    "from",
    "with",
    "as",
    "among",
    "where",
    "within",
}
_DIVIDING = ("by", "per", "EACH", "DEPEND")
_EXTREMES, _AVERAGES = ("minimum", "maximum"), ("mean", "median", "sd")


class Unread(InputError):
    """Some words of a simple question could change its answer, and were not understood."""


@cache
def statistics() -> Phrasebook[str]:
    named = VOCABULARY["simple"]["statistics"].items()
    return Phrasebook((each, name) for name, said in named for each in phrases(said))


def read_query(
    question: str, profile: Profile, earlier: Query | None = None
) -> tuple[Query, list[str]] | None:
    """Return what a question asks, or the `earlier` query as it patches that, and the words that had no effect.

    Returns None if it asks for an analysis. Raises Unread if a word that could change the answer was not placed.
    """
    recipe = catalog.shipped()[TABLE]
    fields, scope = recipe.parameters.model_fields, Scope(profile, recipe)
    sentence = drafting.sentence_in(cleaned(question), scope, fields)
    before = {"where": earlier.where} if earlier else {}
    draft = Draft(recipe, fields, scope, sentence, dict(before), before, {})
    for item in sentence.items:
        if item.symbol == "COMPARE" and sentence.beside(item, 1).symbol not in (
            "COL",
            "ROWS",
            KNOWN,
            UNKNOWN,
        ):
            return None  # "Different" is harmless only in "how many different doses".
        if set(item.keys) <= HARMLESS and item.plain != "ROWS" and (not item.links or item.links[0].missing):
            item.symbol, item.links = KNOWN, []
        elif (
            item.symbol in _JOINING and item.things("level") and sentence.beside(item, 1).symbol in (",", ";")
        ):
            item.take_as("level")  # As in "with the laser on".
    asked, first = _read_statistic(draft)
    depends = any(keys(each.text) & keys("depend vary differ") for each in sentence.free("DEPEND"))
    if sentence.free(*_OF_ANALYSES) or depends or "significan" in question.casefold():
        return None
    query: dict[str, Any] = earlier.model_dump() if earlier else {}
    if earlier and asked and {asked, earlier.statistic} - {*_AVERAGES, *_EXTREMES, "range"}:
        query = {"by": earlier.by}  # What was counted is not what is averaged.
    if asked in ("count", "share") or not (asked or earlier):
        query |= _read_counted(draft, asked)
    _settle_names(draft)
    rows.read_bounds(draft)
    levels.join_levels(draft)
    rows.read_ids(draft)
    by = _read_groups(draft, is_ranked=bool(first))
    named = contrasts.read_levels(draft)
    for each in named:
        each.keep(draft)
        by += [each.column.name] if len(each.sides) > 1 and asked != "share" else []
    for item in (each for each in sentence.items if each.symbol == "ROWS" and each.things("level")):
        # "Patients" may be everyone or all but the controls, so each group gets its own number.
        column = item.things("level")[0].column
        by += [column.name] if column and column not in [each.column for each in named] else []
    statistic = asked or (earlier.statistic if earlier else "")
    columns = _read_columns(draft, statistic, is_patch=bool(earlier))
    query |= {"where": draft.values.get("where", []), "first": first or query.get("first", "")}
    if statistic == "share" and len(columns) == 1 and (yes := flag_of(columns[0])[0]):
        query["having"] = str(Condition(columns[0].name, "=", yes))
    elif columns and statistic in ("count", "share"):
        # "How many are smokers" is answered for each level, since a code does not say which is meant.
        statistic, by = "count", [*by, *(each.name for each in columns)]
    elif columns:
        query["columns"] = [each.name for each in columns]
    if not statistic and query.get("columns"):
        is_measure = any(not each.is_grouping for each in columns)
        statistic = ("mean" if first else "range") if is_measure else "levels"
    if statistic == "share" and not query.get("having"):
        query["having"] = _take_share(draft, query["where"], named)
    if statistic in _AVERAGES and any(_needs_a_model(each, profile) for each in columns):
        return None
    ignored = _require_all_read(draft)
    if statistic in (*_AVERAGES, *_EXTREMES, "range") and not query.get("columns"):
        raise Unread(f"I could not tell of which column you want the {statistic}.")
    query |= {"by": list(dict.fromkeys(by)) or query.get("by", []), "statistic": statistic or "count"}
    return Query(**query), ignored


def _settle_names(draft: Draft) -> None:
    """Take a word that is a level's whole name for that level. Raises Unread if a name fits several columns."""
    for item in draft.sentence.free(KNOWN, UNKNOWN):
        if item.things("level") and not item.things("column") and not item.links[0].missing:
            item.take_as("level")
    for item in draft.sentence.free("COL", "LEVEL"):
        columns = list(dict.fromkeys(each.thing.column.shown for each in item.links if each.thing.column))
        if len(columns) > 1 and not item.is_several:
            raise Unread(f"{quoted(item)} could be in {listed(columns, 'or', 5)}.")


def _read_statistic(draft: Draft) -> tuple[str, str]:
    """Return the statistic that is named, and the end from which groups are ordered in "which is the highest"."""
    items, found = draft.sentence.items, list[tuple[str, list[Item]]]()
    for at, item in enumerate(items):
        words = [word for each in items[at : at + 2] for word in each.text.split()]
        length, name = statistics().longest(words)
        if name and not any(item in own for _, own in found):
            found.append(
                (name, items[at : at + 1] if length <= len(item.text.split()) else items[at : at + 2])
            )
    # The "max" of a column called "max speed" is the statistic only if no other word is.
    plain = [each for each in found if each[1][0].symbol not in ("COL", "LEVEL")]
    found = plain or [each for each in found if each[1][0].symbol == "COL"][:1]
    if found[1:] and found[0][1][-1].text == "old":
        use(found.pop(0)[1])  # In "how old is the youngest" the second word is the statistic.
    names = [name for name, _ in found]
    name = (
        "missing" if "missing" in names else "range" if set(names) == set(_EXTREMES) else "".join(names[:1])
    )
    is_ranked = name in _EXTREMES and any(draft.sentence.find("^ (?:w|W) (?:COL|ROWS) (?:w|W|is)"))
    first = name if is_ranked and items[0].text in ("which", "what") else ""
    name = "".join(names[1:2]) if first else name
    for own, said in found:
        if own in (name, first) or (name, own) in (
            ("missing", "count"),
            *(("range", end) for end in _EXTREMES),
        ):
            use(each for each in said if each.symbol not in ("COL", "LEVEL"))
            _name_the_age(draft, said)
    return name, first


def _name_the_age(draft: Draft, said: list[Item]) -> None:
    """Let "how old" and "the youngest" stand for the column of ages."""
    ages = [each for each in draft.scope.columns if each.is_numeric and keys(each.shown) & keys("age")]
    is_named = any(each.column in ages for each in draft.sentence.free("COL"))
    if len(ages) == 1 and not is_named and said[-1].text.removesuffix("est") in ("old", "young"):
        said[-1].become(Thing("column", ages[0].name, ages[0]))
        said[-1].is_used = False


def _read_counted(draft: Draft, asked: str) -> dict[str, Any]:
    """Return the part of a query that says what is counted or listed: the first noun, unless a preposition leads it."""
    for item in (each for each in draft.sentence.items if not each.is_used):
        said, whole = set(item.keys), [each for each in item.links if not each.missing]
        columns = [each.thing.column for each in whole or item.links if each.thing.kind == "column"]
        column = columns[0] if len(columns) == 1 and (whole or item.symbol == "COL") else None
        if item.symbol in (*_DIVIDING, *mentions.PLACES) or (item.symbol == "is" and asked):
            break
        if (
            item.symbol == KNOWN
            and asked == "count"
            and not column
            and item.text.endswith("s")
            and not said <= PEOPLE | ROWS | keys(f"does has {draft.scope.profile.name}")
        ):
            raise Unread(f"I could not tell how to count {quoted(item)} in this data.")
        if item.symbol == "LEVEL" or (said <= HARMLESS and item.symbol not in ("COL", "ROWS")):
            continue
        if not asked and column and item.symbol == "COL" and not column.is_id:
            break
        is_individual = hint_of(item.text.removesuffix("s")) == Hint.INDIVIDUAL
        if (
            said <= ROWS
            and not is_individual
            and not (column and hint_of(column.name).is_id and asked != "share")
        ):
            found: dict[str, Any] = {"noun": item.text.removesuffix("s")}
        elif (
            is_individual
            or said <= PEOPLE
            or (item.plain != "ROWS" and said <= keys(draft.scope.profile.name) and not column)
        ):
            found = {"noun": INDIVIDUALS}
        elif column and asked != "share" and (column.is_id or column.is_grouping) and not flag_of(column)[0]:
            found = {"columns": [column.name]}
        elif said <= GROUPS and _groupings(draft) and not draft.sentence.has("LEVEL") and asked != "share":
            if draft.sentence.beside(item, 1, ["of", "is", KNOWN]).symbol == "COL":
                continue
            found = {"columns": _groupings(draft)[:5]}
        else:
            continue
        use([item])
        return {"columns": [], **found}
    return {}


def _groupings(draft: Draft) -> list[str]:
    return [each.name for each in draft.scope.columns if each.levels and not (each.is_id or each.range)]


def _read_groups(draft: Draft, is_ranked: bool) -> list[str]:
    """Return the columns after "by", "per" and "each", or after the "which" of "which diet has the highest"."""
    # The linker may take all of "cells per mouse" for the name of a column of ids.
    spanning = [each for each in draft.sentence.items if each.symbol == "COL" and each.column.is_id]
    found = [INDIVIDUALS for each in spanning if "per" in each.keys and each.keys[-1] in PEOPLE]
    forms = [f"(?:{'|'.join(_DIVIDING)}) EACH? (?P<of>(?:COL|ROWS) (?:(?:AND|,) COL)*) (?!LEVEL)"]
    for form in [*forms, "^ (?:w|W) (?P<of>COL|ROWS)"] if is_ranked else forms:
        for match in draft.sentence.take(form):
            for item in match["of"]:
                if set(item.keys) <= PEOPLE:
                    found.append(INDIVIDUALS)
                elif len(columns := item.things("column")) == 1:
                    found.append(columns[0].name)
                elif set(item.keys) <= GROUPS and len(_groupings(draft)) == 1:
                    found += _groupings(draft)
                else:
                    raise Unread(f"I could not tell which column {quoted(item)} means.")
    return found


def _read_columns(draft: Draft, statistic: str, is_patch: bool) -> list[DataColumn]:
    """Return the named columns that the statistic can be of. Where none is named outright, one that a word fits."""

    def fits(column: DataColumn) -> bool:
        if statistic in ("count", "share"):
            return bool(flag_of(column)[0]) or (statistic == "share" and bool(column.levels))
        return column.is_numeric or statistic in ("", "levels", "missing")

    items = [each for each in draft.sentence.free("COL") if fits(each.column)]
    if not (items or is_patch) and statistic:
        weak = draft.sentence.free(KNOWN, UNKNOWN)
        items = [
            each for each in weak if len(each.links) == 1 and each.things("column") and fits(each.column)
        ]
        items = items if len(items) == 1 else []
    use(items)
    return [each.column for item in items for each in item.things("column") if each.column]


def _take_share(draft: Draft, where: list[str], named: list[contrasts.Contrast]) -> str:
    """Remove and return the condition whose share is asked. In "what share of A are B" the others say of whom."""
    sentence = draft.sentence
    among = [
        each.column.name
        for each in named
        if sentence.beside(each.items[0], -1).symbol in mentions.PLACES
        or any(own.symbol == "is" for own in sentence.onward(each.items[0], 1))
    ]
    having = (
        where if len(where) == 1 else [each for each in where if Condition.parse(each).column not in among]
    )
    if len(having) != 1:
        raise Unread(
            "I could not tell which share you mean. Ask as in “what share of the women are over 60?”"
        )
    return where.pop(where.index(having[0]))


def _needs_a_model(column: DataColumn, profile: Profile) -> bool:
    """Return whether a plain average would mislead, as that of angles or of censored durations does."""
    variables = (
        each for table in profile.study.tables for each in table.variables if each.name == column.name
    )
    return any(each.kind == "angle" or each.event for each in variables)


def _require_all_read(draft: Draft) -> list[str]:
    """Raise Unread for any word that could change the answer. Return those that only add to a name."""
    sentence, unread, ignored = draft.sentence, list[Item](), list[str]()
    if draft.open:
        choices = [each.label for each in draft.open[0].choices][:-1]
        raise Unread(f"{draft.open[0].question} It could be {listed(choices, 'or', 5)}.")
    for item in (each for each in sentence.items if not each.is_used):
        before, after, said = sentence.beside(item, -1), sentence.beside(item, 1), set(item.keys)
        is_beside_a_name = any(each.is_used and each.symbol in ("COL", "LEVEL") for each in (before, after))
        is_noun = said <= PEOPLE | ROWS | keys("column variable") or (
            said <= GROUPS and (sentence.has("LEVEL") or is_beside_a_name)
        )
        is_harmless = (
            item.symbol in _JOINING or keys(item.text) <= HARMLESS or (is_noun and before.symbol != "AND")
        )
        is_harmless |= said <= keys(draft.scope.profile.name) or (item.symbol == "ONLY" and is_beside_a_name)
        if item.symbol in ("COL", "LEVEL"):
            is_harmless = item.symbol == "COL" and (
                is_noun
                or any(
                    each.is_used and each.symbol == "LEVEL" and each.column == item.column
                    for each in sentence.items
                )
            )
        elif leftovers.matters(sentence, item) and item.symbol not in (KNOWN, UNKNOWN):
            is_harmless = False
        elif item.plain in (KNOWN, UNKNOWN) and after.plain == "ROWS" and before.symbol in _JOINING - {";"}:
            is_harmless = is_harmless and item.text in (
                "which",
                "what",
                "how many",
            )  # Not in "of test trials".
        is_modifier = item.symbol in (KNOWN, UNKNOWN) and not said & CONDITIONS and not item.things("level")
        is_of_a_name = after.is_used and (
            after.symbol == "COL" or (after.symbol == "LEVEL" and after.plain in _JOINING)
        )
        is_of_a_name |= before.symbol == "LEVEL" and bool(GROUPS.intersection(after.keys))
        if not is_harmless and is_modifier and is_of_a_name:
            ignored.append(item.typed)
        elif not is_harmless:
            unread.append(item)
    if unread:
        raise Unread(f"I could not match {listed(map(quoted, unread))} to this data.")
    return ignored
