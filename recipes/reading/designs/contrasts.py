"""What the levels in a question do: they are set against each other, or they say which rows are kept."""

import re
from dataclasses import dataclass
from itertools import pairwise

from nissl.errors import InputError
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import PLACES
from nissl.recipes.reading.grammar.negation import is_left_out, negation
from nissl.recipes.reading.grammar.rows import keep, release
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import CONTROLS, Thing, control_of, flag_of
from nissl.recipes.reading.scope import DataColumn
from nissl.roles import Names
from nissl.study.hints import suggests_control

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_OF_GROUPS = CONTROLS - keys("baseline none")
_DIVIDING = {"VS", "from", "to", "COMPARE", "MORE", "with", "PREDICT", "INSTEAD"}


@dataclass
class Contrast:
    """Levels of one column as they were said. Each side holds the values that are pooled in it.

    They are `is_only` after or before "only". One that `acts` is said to have an effect.
    """

    column: DataColumn
    items: list[Item]
    sides: list[list[str]]
    is_compared: bool
    is_only: bool
    acts: bool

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
        is_unwanted = not is_replaced and is_left_out(sentence, item)
        if (
            not is_unwanted
            and not is_replaced
            and item.role == Role.DROPPED
            and not sentence.has("NO", "WITHOUT")
        ):
            options = {"Leave it out": True, "Use only that": False}
            is_unwanted = bool(draft.ask(f"What should I do with {quoted(item)}?", options))
        (unwanted if is_unwanted else wanted.setdefault(column, [])).append(item)
    _refuse_one_sided_filters(sentence)
    use(items)
    for item in unwanted:
        for each in wanted.get(item.column, ()):
            each.links = [link for link in each.links if link.thing.name not in item.values] or each.links
        if len(wanted.get(item.column, ())) < 2 and sentence.beside(item, -1).symbol != "INSTEAD":
            _leave_out(draft, item)
    return [_contrast(draft, column, own) for column, own in wanted.items()]


def _refuse_one_sided_filters(sentence: Sentence) -> None:
    """Refuse "AD vs male controls", in which a filter holds for one group or one comparison only."""
    narrowed = "LEVEL VS LEVEL (?:in|for|among) LEVEL"
    for match in sentence.find(f"{narrowed} ,? AND {narrowed}"):
        if match.items[4].values != match.items[-1].values:
            raise InputError("I cannot give each comparison a filter of its own. Ask for one at a time.")
    for match in sentence.find("LEVEL VS LEVEL LEVEL"):
        first, narrowing, second = match.of("LEVEL")
        if first.column == second.column != narrowing.column and sentence.beside(first, -1).symbol != "LEVEL":
            raise InputError(
                f"I cannot apply {quoted(narrowing)} to one group only. Add it after a comma to apply it to all."
            )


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
    lead = sentence.beside(
        items[0], -1, ["ROWS", "LEVEL", "to", "it", "of", KNOWN, *PLACES - {"ONLY"}]
    ).symbol
    after = sentence.beside(items[-1], 1, ["ROWS", "LEVEL", KNOWN, UNKNOWN]).symbol
    is_tagged = any(each.role in (Role.COMPARED, Role.OUTCOME, Role.FACTOR) for each in items)
    # In "impaired women and control women" the word that is said twice picks rows.
    is_only = "ONLY" in (lead, after) or (len(items) > 1 and len(sides) == 1)
    is_compared = (len(sides) > 1 and any(divides)) or (is_tagged and (len(sides) > 1 or not is_only))
    # In "is REM shorter in patients" the stage says what is measured.
    is_compared &= len(sides) > 1 or not column.is_sleep_stage
    return Contrast(
        column, items, sides, is_compared, is_only, bool({lead, after} & {"EFFECT", "AFFECT", "CROSS"})
    )


def compares(sentence: Sentence) -> bool:
    return sentence.has("COMPARE", "MORE", "AFFECT", "EFFECT", "PREDICT", "VS")


def is_predicted(sentence: Sentence) -> bool:
    """Return whether a column is the object of "predict"."""
    return any(sentence.find("PREDICT (?:of|w)? COL", with_used=True))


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
    if len(contrast.sides) > 1 or (
        "expression" in draft.recipe.data and (control not in others or "groups" in draft.marked(Names))
    ):
        return contrast.groups
    if len(others) < 2 or control in others:
        return [*contrast.groups, *([control] if control in others else others)]
    options = {column.level(each): each for each in others} | {"All others, pooled": "|".join(others)}
    return [*contrast.groups, draft.ask(f"Against what is {quoted(first)} compared?", options) or others[0]]


def names_controls(item: Item) -> bool:
    return bool(item.keys) and (set(item.keys) <= _OF_GROUPS or suggests_control(item.text))


def read_lone_side(draft: Draft, contrast: Contrast) -> None:
    """Make C the control in "A and B vs C", which does not ask about A against B."""
    gaps = [{each.symbol for each in draft.sentence.between(*pair)} for pair in pairwise(contrast.items)]
    divides = [at for at, gap in enumerate(gaps) if gap & {"VS", "with", "to", "from"}]
    if draft.has("control") and len(contrast.sides) == len(contrast.items) > 2:
        lone = contrast.items[0] if divides == [0] else contrast.items[-1]
        is_opposed = divides in ([0], [len(gaps) - 1]) and ("VS" in gaps[divides[0]] or names_controls(lone))
        if is_opposed and len(lone.values) == 1:
            draft.values["control"] = lone.values[0]


def forget_control(draft: Draft) -> None:
    """Drop the control of the last analysis once it is none of the groups."""
    values, column = draft.values, draft.scope.column(draft.before.get("target", ""))
    if column and (control := values.get("control", "")) in column.levels:
        is_target = column.name == values.get("target")
        groups = values.get("groups") or [control]
        if not (control in groups if is_target else column.name in values.get("factors", [])):
            values["control"] = ""


def read_control(draft: Draft, contrast: Contrast) -> bool:
    """Read "each dose against vehicle" and "CN are the controls", and return whether the words say that."""
    sentence = draft.sentence
    every = [each for each in sentence.onward(contrast.items[0], -1) if each.symbol in ("EACH", "ALL")]
    if not (draft.has("control") and len(contrast.values) == 1 < len(contrast.column.levels) - 1):
        return False
    for match in sentence.find("LEVEL ROWS? (?:is|as) w+|w ROWS? is LEVEL", with_used=True):
        if contrast.items[0] in match.items and any(map(names_controls, match.of(KNOWN))):
            draft.values["control"] = contrast.values[0]
            use([*match.items, *sentence.free("VS", "EACH")])
            return True
    if not every:
        return False
    gap = {each.symbol for each in sentence.between(every[0], contrast.items[0])}
    if is_control := bool(gap & {"VS", "to", "with", "from"}) and not gap & {"POOL", "OTHERS"}:
        draft.values["control"] = contrast.values[0]
        use([every[0], *sentence.free("VS")])
    return is_control


def pairs_in(draft: Draft, contrast: Contrast) -> list[list[str]]:
    """Return the comparisons in "A vs C and B vs C", or none if the words hold only one."""
    gaps = [{each.symbol for each in draft.sentence.between(*pair)} for pair in pairwise(contrast.items)]
    is_paired = len(gaps) > 2 and all(
        ("VS" in gap and "MORE" not in gap) != (at % 2 == 1) for at, gap in enumerate(gaps)
    )
    sides = ["|".join(each.values) for each in contrast.items]
    return [list(pair) for pair in zip(sides[::2], sides[1::2], strict=False)] if is_paired else []


def set_factors(draft: Draft, columns: list[DataColumn], compared: list[Contrast]) -> None:
    """Make the first factor the target, whose groups can be chosen. The others are narrowed by conditions."""
    for each in (own for own in compared[1:] if not read_control(draft, own)):
        each.sides = [side.split("|") for side in completed(draft, each)]
        each.keep(draft)
    if names := list(dict.fromkeys(each.name for each in (*(own.column for own in compared), *columns))):
        groups = completed(draft, compared[0]) if compared and not read_control(draft, compared[0]) else []
        draft.values |= {"target": names[0], "groups": groups, "factors": names[1:], "main_effect": ""}
    if compared and draft.before:
        release(draft, compared[0].column)
    if compared and (pairs := pairs_in(draft, compared[0])):
        draft.variants.append([{"groups": each} for each in pairs])
    elif compared:
        read_lone_side(draft, compared[0])


def keep_or_split(draft: Draft, contrast: Contrast) -> None:
    """Apply levels that are not compared: "in males and females" is one analysis in each."""
    is_each = (
        any(each.role == Role.SPLIT for each in contrast.items)
        or contrast.is_compared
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
    if column.is_numeric and groups == list(column.levels) and all(map(_NUMBER.fullmatch, groups)):
        groups = sorted(groups, key=float)
    draft.variants.append([{f"+{name}": f"{column.name} = {each}"} for each in groups])
    use(draft.sentence.free("EACH"))
