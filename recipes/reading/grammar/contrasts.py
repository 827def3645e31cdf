"""What the levels in a question do: they are set against each other, or they say which rows are kept."""

from dataclasses import dataclass
from itertools import pairwise

from nissl.errors import InputError
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import PLACES
from nissl.recipes.reading.grammar.negation import is_left_out, negation
from nissl.recipes.reading.grammar.rows import keep, release
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import Thing, control_of, flag_of
from nissl.recipes.reading.scope import DataColumn
from nissl.roles import Names

_DIVIDING = {"VS", "from", "to", "COMPARE", "MORE", "with", "PREDICT", "INSTEAD"}


@dataclass
class Contrast:
    """Levels of one column as they were said. Each side holds the values that are pooled in it.

    `strength` is 2 where the words set them against each other, 1 where they may, and 0 where they pick rows.
    They are `is_placed` after a word such as "in" or "among".
    """

    column: DataColumn
    items: list[Item]
    sides: list[list[str]]
    strength: int
    is_only: bool
    is_placed: bool

    @property
    def groups(self) -> list[str]:
        return list(dict.fromkeys("|".join(side) for side in self.sides))

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(value for side in self.sides for value in side))

    def keep(self, draft: Draft) -> None:
        """Keep only the rows with these values."""
        if set(self.values) == set(self.column.levels):
            release(draft, self.column)
        else:
            keep(draft, self.column, "=", "|".join(self.values))


def read_levels(draft: Draft) -> list[Contrast]:
    """Apply what is left out, and return the rest by column, in the order in which it was said."""
    sentence, wanted, unwanted = draft.sentence, dict[DataColumn, list[Item]](), list[Item]()
    items = [
        each
        for each in sentence.free("LEVEL")
        if draft.has("unit_where" if each.column.is_of_units else "where")
    ]
    for item in items:
        before, column = sentence.beside(item, -1), item.column
        others = [Thing("level", value, column) for value in column.levels if value not in item.values]
        is_other_side = any(each is not item and each.values == item.values for each in items)
        if before.symbol == "NO" and others and (flag_of(column)[0] or is_other_side):
            item.become(*others)
            sentence.absorb(item, [before])
        if before in unwanted and before.column != column:
            raise InputError(
                f"I cannot leave out only those that are both {quoted(before)} and {quoted(item)}. Name one."
            )
        is_replaced = draft.before.get("target") == column.name and [
            each.symbol for each in negation(sentence, item)
        ] == ["INSTEAD"]
        (
            unwanted if not is_replaced and is_left_out(sentence, item) else wanted.setdefault(column, [])
        ).append(item)
    use(items)
    for item in unwanted:
        for each in wanted.get(item.column, ()):
            each.links = [link for link in each.links if link.thing.name not in item.values] or each.links
        if len(wanted.get(item.column, ())) < 2 and sentence.beside(item, -1).symbol != "INSTEAD":
            _leave_out(draft, item)
    return [_contrast(draft, column, own) for column, own in wanted.items()]


def _leave_out(draft: Draft, item: Item) -> None:
    column, values = item.column, draft.values
    if values.get("target") == column.name and values.get("groups"):
        sides = [[each for each in side.split("|") if each not in item.values] for side in values["groups"]]
        values["groups"] = ["|".join(side) for side in sides if side]
    elif flag_of(column)[0] and len(column.levels) == 2:
        keep(draft, column, "=", next(each for each in column.levels if each not in item.values))
    else:
        keep(draft, column, "!=", "|".join(item.values))


def _contrast(draft: Draft, column: DataColumn, items: list[Item]) -> Contrast:
    sentence = draft.sentence
    gaps = [sentence.between(*pair) for pair in pairwise(items)]
    divides = [any(each.symbol in _DIVIDING for each in gap) for gap in gaps]
    # Unless told to, a design takes "A and B vs C" as three groups. A classifier takes it as two.
    pools = sentence.has("POOL") or not draft.has("factors") or draft.design == "predict"
    sides = [items[0].values]
    for item, gap, is_divided in zip(items[1:], gaps, divides, strict=True):
        if any(each.symbol == "PLUS" for each in gap) or (not is_divided and pools and any(divides)):
            sides[-1] = list(dict.fromkeys([*sides[-1], *item.values]))
        elif item.values not in sides:
            sides.append(item.values)
    use(each for gap in gaps for each in gap if each.symbol == "VS")
    for match in sentence.find("(?:VS|from) ALL? OTHERS"):
        if len(sides) == 1 and match.items[0] in sentence.onward(items[0], 1):
            sides, divides = [*sides, [each for each in column.levels if each not in sides[0]]], [True]
            match.use()
    lead = sentence.beside(items[0], -1, ["ROWS", "ALL", "of", "NUM", KNOWN, UNKNOWN, "LEVEL"]).symbol
    after = sentence.beside(items[-1], 1, ["ROWS", "LEVEL", KNOWN, UNKNOWN]).symbol
    is_only = "ONLY" in (
        after,
        sentence.beside(items[0], -1, ["ROWS", "LEVEL", "to", "it", KNOWN, *PLACES - {"ONLY"}]).symbol,
    )
    if len(sides) > 1:
        strength = (
            2
            if any(divides) or (lead in ("between", "COMPARE", "PREDICT", "by", "over") and not is_only)
            else int(not is_only)
        )
    else:
        is_subject = (
            sentence.beside(items[0], 1, [KNOWN, UNKNOWN]).symbol in ("EFFECT", "AFFECT", "CROSS")
            and lead not in PLACES
        )
        strength = int((is_subject or lead in ("EFFECT", "CROSS", "DEPEND")) and not is_only)
    return Contrast(column, items, sides, strength, is_only, lead in PLACES or is_only)


def compares(sentence: Sentence) -> bool:
    return sentence.has("COMPARE", "MORE", "AFFECT", "EFFECT", "PREDICT", "VS")


def likeliest(draft: Draft, named: list[Contrast]) -> list[Contrast]:
    """Return the levels that are compared although no word says so, if the recipe or the wording calls for some."""
    sentence = draft.sentence
    wants = draft.needs("target") or draft.is_table or compares(sentence) or "groups" in draft.marked(Names)
    free = [each for each in named if not each.is_only and (wants or len(each.sides) > 1)]

    def rank(each: Contrast) -> tuple[int, bool, bool]:
        follows = sentence.beside(each.items[0], -1, ["ROWS", "in", "with", "COL", "LEVEL"]).symbol in (
            "MORE",
            "COMPARE",
            "AFFECT",
        )
        return each.strength, follows or not each.is_placed, bool(control_of(each.column))

    best = [each for each in free if rank(each) == max(map(rank, free))]
    if len(best) > 1:
        return [
            draft.ask("Which groups are compared?", {each.column.shown: each for each in best}) or best[0]
        ]
    return best


def completed(draft: Draft, contrast: Contrast) -> list[str]:
    """Return the groups of a contrast. One level alone is set against the controls, or the only other one."""
    column, first = contrast.column, contrast.items[0]
    others, control = [each for each in column.levels if each not in contrast.values], control_of(column)
    pooled = next((each for each in contrast.items if len(each.values) > 1 and each.links[0].is_weak), None)
    if pooled and not draft.sentence.has("ALL", "POOL"):
        # "Patients" may be any of several diagnoses.
        options = {column.level(each): each for each in (*pooled.values, "|".join(pooled.values))}
        chosen = draft.ask(f"Which do you mean by {quoted(pooled)}?", options) or pooled.values[0]
        contrast.sides = [chosen.split("|") if each == pooled.values else each for each in contrast.sides]
    if (
        len(contrast.sides) > 1
        or "expression" in draft.recipe.data
        and (control not in others or "groups" in draft.marked(Names))
    ):
        return contrast.groups
    if len(others) < 2 or control in others:
        return [*contrast.groups, *([control] if control in others else others)]
    options = {column.level(each): each for each in others} | {"All others, pooled": "|".join(others)}
    return [*contrast.groups, draft.ask(f"Against what is {quoted(first)} compared?", options) or others[0]]


def pairs_in(draft: Draft, contrast: Contrast) -> list[list[str]]:
    """Return the comparisons in "A vs C and B vs C", or none if the words hold only one."""
    gaps = [{each.symbol for each in draft.sentence.between(*pair)} for pair in pairwise(contrast.items)]
    is_paired = len(gaps) > 2 and all(("VS" in gap) != (at % 2 == 1) for at, gap in enumerate(gaps))
    sides = ["|".join(each.values) for each in contrast.items]
    return [list(pair) for pair in zip(sides[::2], sides[1::2], strict=False)] if is_paired else []


def set_factors(draft: Draft, columns: list[DataColumn], compared: list[Contrast]) -> None:
    """Make the first factor the target, whose groups can be chosen. The others are narrowed by conditions."""
    for each in compared[1:]:
        each.sides = [side.split("|") for side in completed(draft, each)]
        each.keep(draft)
    if names := list(dict.fromkeys(each.name for each in (*(own.column for own in compared), *columns))):
        groups = completed(draft, compared[0]) if compared else []
        draft.values |= {"target": names[0], "groups": groups, "factors": names[1:], "main_effect": ""}
    if compared and draft.before:
        release(draft, compared[0].column)
    if compared and (pairs := pairs_in(draft, compared[0])):
        draft.variants.append([{"groups": each} for each in pairs])


def keep_or_split(draft: Draft, contrast: Contrast) -> None:
    """Apply levels that are not compared: "in males and females" is one analysis in each."""
    is_each = (
        draft.sentence.has("EACH")
        or contrast.strength == 2
        or set(contrast.values) == set(contrast.column.levels)
    )
    if len(contrast.sides) > 1 and is_each and not draft.sentence.has("POOL"):
        split(draft, contrast.column, contrast.groups)
    else:
        contrast.keep(draft)
    if len(contrast.values) == 1 and contrast.column.name in draft.values.get("factors", []):
        draft.values["factors"] = [each for each in draft.values["factors"] if each != contrast.column.name]


def split(draft: Draft, column: DataColumn, groups: list[str]) -> None:
    """Run the analysis once in each group."""
    release(draft, column)
    name = "unit_where" if column.is_of_units else "where"
    draft.variants.append([{f"+{name}": f"{column.name} = {each}"} for each in groups])
    use(draft.sentence.free("EACH"))
