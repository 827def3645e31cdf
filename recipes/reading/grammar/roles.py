"""Gives each column that a question names its role, from the words around it and from what it holds."""

from dataclasses import dataclass, field

from nissl.errors import InputError
from nissl.recipes.reading.grammar.contrasts import Contrast, read_levels
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.negation import is_left_out
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import flag_of
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import Hint, hint_of

OUTCOME, FACTOR, EACH = "outcome", "factor", "each"
_BEFORE_A_FACTOR = {
    "by",
    "between",
    "among",
    "over",
    "per",
    "DEPEND",
    "CROSS",
    "MAIN",
    "EFFECT",
    "from",
    "using",
    "FACTOR",
    "BOTH",
}
_INSIDE_A_PHRASE = ["of", "ALL", "NUM", KNOWN, UNKNOWN, "ROWS", "MORE", "OTHERS", "is", "LEVEL", "OPTION"]
_WORD = "(?:w|W|ROWS|of)"


@dataclass
class Said:
    """The levels and columns of a question. `lists` has, for each column, the items of the list that it stands in."""

    levels: list[Contrast]
    roles: dict[DataColumn, str] = field(default_factory=dict)
    items: dict[DataColumn, Item] = field(default_factory=dict)
    lists: dict[DataColumn, list[Item]] = field(default_factory=dict)

    def columns(self, role: str) -> list[DataColumn]:
        return [column for column, own in self.roles.items() if own == role]

    def contrast_of(self, column: DataColumn) -> Contrast | None:
        return next((each for each in self.levels if each.column == column), None)

    def drop(self, column: DataColumn) -> None:
        self.roles.pop(column, None)
        self.levels = [each for each in self.levels if each.column != column]


def read_roles(draft: Draft) -> Said:
    sentence, said = draft.sentence, Said(read_levels(draft))
    pattern = f"COL (?:{_WORD}{{0,2}} (?:(?:, {_WORD}{{0,2}} COL {_WORD}{{0,2}})* ,? (?:AND|PLUS|CROSS)) {_WORD}{{0,2}} COL|,? COL (?=COL|,|;|$|by|between))*"
    for match in sentence.find(pattern) if draft.has("target") else ():
        items = match.of("COL")
        role = FACTOR if match.of("CROSS") else _role(sentence, items[0], items[-1])
        for item, column in (
            (item, each.column) for item in items for each in item.things("column") if each.column
        ):
            use([item])
            if is_left_out(sentence, item):
                withdraw(draft, column, item)
            elif column.is_id and not said.contrast_of(column) and not _are_groups(draft, said, item, role):
                is_across = sentence.beside(item, -1).symbol in ("by", "between", "per")
                draft.values |= {"across": True} if is_across and draft.design == "relate" else {}
            elif column.is_of_units and not draft.has("factors"):
                item.is_used = False
            elif not said.roles.get(column):
                said.roles[column], said.items[column], said.lists[column] = role, item, items
    return said


def _are_groups(draft: Draft, said: Said, item: Item, role: str) -> bool:
    """Return whether ids are themselves what is compared. Sites and sessions may be, and animals if nothing else is."""
    others = [each for each in draft.sentence.items if each.symbol == "COL" and not each.column.is_id]
    is_alone = not said.levels and len(others) < 2 and not any(each.column.is_grouping for each in others)
    is_split = any(each.text == "separately" for each in draft.sentence.items)
    may_be = is_alone or hint_of(item.column.name) in (Hint.GROUP, Hint.SESSION)
    return 0 < len(item.column.levels) <= 12 and (is_split if role == EACH else role == FACTOR and may_be)


def _role(sentence: Sentence, first: Item, last: Item) -> str:
    """Return the role that the words around a column, or a list of columns, give it."""
    lead, after = (
        sentence.beside(first, -1, _INSIDE_A_PHRASE),
        sentence.beside(last, 1, ["as", "is", KNOWN, UNKNOWN, "ROWS", "ADD", "AND"]),
    )
    earlier = [each.symbol for each in sentence.onward(first, -1) if each.symbol not in _INSIDE_A_PHRASE]
    is_split = any(each.text in ("separately", "individually") for each in (after, sentence.beside(lead, -1)))
    if lead.symbol == "EACH" or (is_split and lead.symbol in ("by", "for", "in", "per")):
        return EACH
    if "OUTCOME" in (lead.symbol, after.symbol) or (
        lead.symbol == "on" and {"EFFECT", "MAIN", "CROSS"} & set(earlier)
    ):
        return OUTCOME
    if lead.symbol == "between" and "RELATE" in earlier[:2]:
        return ""
    if (
        lead.symbol in _BEFORE_A_FACTOR
        or after.symbol in ("FACTOR", "CROSS", "EFFECT", "MAIN")
        or lead.text == "~"
    ):
        return FACTOR
    if (
        lead.symbol in ("on", "with", "to", "VS")
        and "COL" in earlier
        and {"REGRESS", "RELATE", "AFFECT", "DEPEND", "VS"} & set(earlier)
    ):
        return FACTOR
    if lead.symbol in ("with", "ADD") and {"COL", "OPEN"} & set(earlier) and sentence.has("is"):
        return FACTOR
    if lead.symbol in ("REGRESS", "PREDICT", "AFFECT", "SHARE") or earlier[:2] in (
        ["in", "COMPARE"],
        ["in", "AFFECT"],
    ):
        return OUTCOME
    if after.symbol in ("PREDICT", "AFFECT"):
        acts = sentence.beside(after, 1, _INSIDE_A_PHRASE[:-2]).symbol in ("COL", "LEVEL")
        return FACTOR if acts else OUTCOME
    return OUTCOME if after.symbol in ("DEPEND", "REGRESS") else ""


def withdraw(draft: Draft, column: DataColumn, item: Item) -> None:
    """Take a column out of the request that a follow-up patches."""
    values = draft.values
    lists = [
        name
        for name in ("covariates", "factors", "predictors", "measures")
        if column.name in values.get(name, [])
    ]
    values |= {name: [each for each in values[name] if each != column.name] for name in lists}
    if values.get("target") == column.name:
        first, *others = values.get("factors") or [""]
        values |= {"target": first, "groups": [], "factors": others, "main_effect": ""}
    elif not lists and not draft.before and draft.sentence.beside(item, -1).symbol != "INSTEAD":
        raise InputError(
            f"I cannot leave {quoted(item)} out. Name the columns to use, or the values to leave out."
        )


def outcomes_of(draft: Draft, said: Said) -> list[DataColumn]:
    """Return the columns that are measured: the likeliest one, and those listed with it."""
    sentence = draft.sentence
    for match in sentence.find("SHARE (?:of|is|w|W|ROWS|to|with)* (?P<level>LEVEL)", with_used=True):
        # In "the proportion of men" a level stands for its column.
        if contrast := said.contrast_of(match["level"][0].column):
            said.drop(contrast.column)
            return [contrast.column]
    scores = {column: _as_outcome(draft, said, column) for column in said.roles}
    if draft.before:
        return [column for column, score in scores.items() if score > 1]
    if not scores or max(scores.values()) < 1:
        if weak := _weakly_named(draft, said):
            return weak
        unknown = any(
            sentence.beside(each, 1).symbol not in ("COL", "LEVEL", "ROWS") for each in sentence.free(UNKNOWN)
        )
        has_other = (
            len({*said.roles, *(each.column for each in said.levels)}) > 1 or draft.design == "describe"
        )
        if not has_other or (unknown and not sentence.has("SHARE")):
            return []
        if not scores or max(scores.values()) < -1:
            return _flag_as_outcome(draft, said)
    best = max(scores, key=lambda each: scores[each])
    is_even = [each for each in scores if scores[each] == scores[best] and draft.design == "describe"]
    found = [
        each
        for each in scores
        if each in is_even or (said.lists[each] is said.lists[best] and scores[each] > scores[best] - 2)
    ]
    return (
        found[-1:]
        if len(found) == 2 and sentence.has("RELATE") and any(each.strength == 2 for each in said.levels)
        else found
    )


def _as_outcome(draft: Draft, said: Said, column: DataColumn) -> float:
    cue = {OUTCOME: 2.0, FACTOR: -3.0, EACH: -9.0}.get(said.roles[column], 0)
    if not column.is_grouping:
        kind = 1.5 if column.kind == "time" else 2
    elif flag_of(column)[0]:
        kind = 1.5 if draft.sentence.has("SHARE") else 0.5
    else:
        kind = (
            1.2
            if column.is_numeric and column.kind not in ("time", "category") and not column.is_scheduled
            else -1
        )
    return cue + kind - (9 if said.contrast_of(column) else 0)


def _flag_as_outcome(draft: Draft, said: Said) -> list[DataColumn]:
    """Return the column of "bursty" in "are more cells bursty in KO"."""
    single = [
        each
        for each in said.levels
        if len(each.sides) == 1 and not each.is_placed and len(each.column.levels) < 4
    ]
    if single and (draft.sentence.has("SHARE", "MORE") or flag_of(single[0].column)[0]):
        said.drop(single[0].column)
        return [single[0].column]
    return []


def _weakly_named(draft: Draft, said: Said) -> list[DataColumn]:
    """Return the column of numbers that fits a word best, where none is named outright."""
    taken = {*(each.name for each in said.roles), *draft.values.get("covariates", [])}
    links = [
        (link.score, column, item)
        for item in draft.sentence.items
        for link in item.links
        if not item.is_used
        and not item.is_number
        and link.thing.kind == "column"
        and (column := link.thing.column)
        if column.is_numeric and not column.is_scheduled and column.name not in taken
    ]
    best = [each for each in links if each[0] > max(own[0] for own in links) - 0.2]
    if len({column for _, column, _ in best}) != 1:
        return []
    _, column, item = best[0]
    if item.links[0].missing and UNKNOWN in (draft.sentence.beside(item, step).symbol for step in (-1, 1)):
        return []
    use([item])
    return [column]
