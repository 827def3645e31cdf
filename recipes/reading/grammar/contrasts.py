"""What the levels in a question do: they are set against each other, or they say which rows are kept."""

from dataclasses import dataclass
from itertools import pairwise

from nissl.errors import InputError
from nissl.parameters import Condition
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import PLACES, is_left_out, negation
from nissl.recipes.reading.grammar.rows import keep, release
from nissl.recipes.reading.linking.sentence import KNOWN, Item, Sentence, use
from nissl.recipes.reading.linking.things import control_of, flag_of
from nissl.recipes.reading.scope import DataColumn

_DIVIDING = {"VS", "from", "to", "COMPARE", "MORE", "with", "PREDICT", "INSTEAD"}
_COMPARING = ("COMPARE", "MORE", "AFFECT", "EFFECT", "PREDICT", "VS")


@dataclass
class Contrast:
    """Levels of one column as they were said. Each side holds the values that are pooled in it.

    `strength` is 2 where the words set them against each other, 1 where they may, and 0 where they pick rows.
    """

    column: DataColumn
    items: list[Item]
    sides: list[list[str]]
    strength: int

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
    sentence, wanted = draft.sentence, dict[DataColumn, list[Item]]()
    items = [
        each
        for each in sentence.free("LEVEL")
        if draft.has("unit_where" if each.column.is_of_units else "where")
    ]
    unwanted = []
    for item in items:
        before = sentence.beside(item, -1)
        if before.symbol == "NO" and (_is_opposed(sentence, before, item) or flag_of(item.column)[0]):
            others = [value for value in item.column.levels if value not in item.values]
            item.links = [
                type(each)(each.span, type(each.thing)("level", value, item.column), 1, False)
                for each in item.links[:1]
                for value in others
            ]
            sentence.absorb(item, [before])
        if before.symbol in ("LEVEL", "_") and before in unwanted and before.column != item.column:
            raise InputError(
                f"I cannot leave out only those that are both {quoted(before)} and {quoted(item)}. Name one."
            )
        if (
            item.links
            and (words := negation(sentence, item))
            and words[0].symbol == "INSTEAD"
            and draft.before
        ):
            wanted.setdefault(item.column, []).append(item)
        elif is_left_out(sentence, item):
            unwanted.append(item)
        elif item.links:
            wanted.setdefault(item.column, []).append(item)
    use(items)
    for item in unwanted:
        if item.column in wanted:
            for each in wanted[item.column]:
                each.links = [link for link in each.links if link.thing.name not in item.values] or each.links
        else:
            _leave_out(draft, item)
    return [_contrast(draft, column, own) for column, own in wanted.items()]


def _is_opposed(sentence: Sentence, no: Item, item: Item) -> bool:
    """Return whether "no" makes the other side of a contrast, as in "AD vs non-AD"."""
    others = [each for each in sentence.free("LEVEL") if each is not item and each.values == item.values]
    return bool(others) and sentence.beside(no, -1).symbol in ("VS", "AND", "from")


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
    gaps = [[each.symbol for each in sentence.between(*pair)] for pair in pairwise(items)]
    divides = [bool(_DIVIDING & set(gap)) for gap in gaps]
    # Unless told to, a design takes "A and B vs C" as three groups. A classifier takes it as two.
    pools = sentence.has("POOL") or not draft.has("factors")
    sides = [items[0].values]
    for item, gap, is_divided in zip(items[1:], gaps, divides, strict=True):
        if "PLUS" in gap or (not is_divided and pools and any(divides)):
            sides[-1] = list(dict.fromkeys([*sides[-1], *item.values]))
        elif item.values not in sides or any(divides):
            sides.append(item.values)
    if any(divides):
        use(each for pair in pairwise(items) for each in sentence.between(*pair) if each.symbol == "VS")
    for match in sentence.find("(?:VS|from) ALL? OTHERS"):
        if len(sides) == 1 and match.items[0] in sentence.onward(items[0], 1):
            sides, divides = [*sides, [each for each in column.levels if each not in sides[0]]], [True]
            match.use()
    lead = sentence.beside(items[0], -1, ["ROWS", "ALL", "of", "NUM", KNOWN, ","])
    after = sentence.beside(items[-1], 1, ["ROWS"])
    is_only = (
        "ONLY" in (lead.symbol, after.symbol)
        or sentence.beside(items[0], -1, ["ROWS", "LEVEL", *PLACES - {"ONLY"}]).symbol == "ONLY"
    )
    if len(sides) > 1:
        is_compared = any(divides) or (lead.symbol in ("between", "COMPARE", "PREDICT", "by") and not is_only)
        return Contrast(column, items, sides, 2 if is_compared else int(not is_only))
    acts = (
        lead.symbol == "EFFECT"
        or after.symbol in ("EFFECT", "AFFECT", "CROSS")
        or lead.symbol in ("CROSS", "VS", "DEPEND")
    )
    return Contrast(column, items, sides, int(acts and not is_only and lead.symbol not in PLACES))


def completed(draft: Draft, contrast: Contrast) -> list[str]:
    """Return the groups of a contrast. One level alone is set against the controls, or the only other one."""
    column = contrast.column
    if (
        len(contrast.sides) > 1
        or "level" in str(draft.fields.get("groups"))
        or "against the rest" in str(draft.fields.get("groups"))
    ):
        return contrast.groups
    others = [each for each in column.levels if each not in contrast.values]
    control = control_of(column)
    if (
        len(contrast.values) > 1
        and others == [control]
        and not draft.sentence.has("ALL", "POOL")
        and contrast.items[0].links[0].is_weak
    ):
        options = {column.level(each): [each, control] for each in contrast.values}
        return (
            draft.ask(
                f"Which do you mean by {quoted(contrast.items[0])}?",
                options | {"All of them, pooled": [*contrast.groups, control]},
            )
            or []
        )
    if len(others) < 2 or control in others:
        return [*contrast.groups, *([control] if control in others else others)]
    options = {column.level(each): each for each in others} | {"All others, pooled": "|".join(others)}
    return [
        *contrast.groups,
        draft.ask(f"Against what is {quoted(contrast.items[0])} compared?", options) or others[0],
    ]


def pairs_in(draft: Draft, contrast: Contrast) -> list[list[str]]:
    """Return the comparisons in "A vs C and B vs C", or none if the words hold only one."""
    gaps = [{each.symbol for each in draft.sentence.between(*pair)} for pair in pairwise(contrast.items)]
    is_paired = len(gaps) > 2 and all(("VS" in gap) != (at % 2 == 1) for at, gap in enumerate(gaps))
    sides = ["|".join(each.values) for each in contrast.items]
    return [list(pair) for pair in zip(sides[::2], sides[1::2], strict=False)] if is_paired else []


def compares(sentence: Sentence) -> bool:
    return sentence.has(*_COMPARING)


def patch_groups(draft: Draft, contrast: Contrast) -> None:
    """Apply a follow-up's levels to the groups that were compared."""
    sentence, column, first = draft.sentence, contrast.column, contrast.items[0]
    earlier = draft.values.get("groups") or []
    replaced = [each for each in contrast.items if sentence.beside(each, -1).symbol == "INSTEAD"]
    use(sentence.free("INSTEAD", "VS"))
    if replaced and earlier:
        groups = ["|".join(first.values) if side in replaced[0].values else side for side in earlier]
    elif draft.is_added(first):
        groups = list(dict.fromkeys([*earlier, *contrast.groups])) if earlier else []
    elif len(contrast.sides) > 1 or sentence.has("ONLY"):
        groups = contrast.groups
    elif len(earlier) == 2 and contrast.groups[0] not in earlier:
        is_second = sentence.beside(first, -1).symbol in ("VS", "with", "to") or earlier[0] == control_of(
            column
        )
        groups = [earlier[0], *contrast.groups] if is_second else [*contrast.groups, earlier[1]]
    else:
        groups = completed(draft, contrast)
    release(draft, column)
    draft.values["groups"] = groups


def widen(draft: Draft, contrast: Contrast) -> None:
    """Let rows with these levels back in."""
    for name in filter(draft.has, ("where", "unit_where")):
        kept = []
        for each in map(Condition.parse, draft.values.get(name, [])):
            values = each.value.split("|")
            if each.column == contrast.column.name and each.operator in ("=", "!="):
                values = (
                    [*values, *contrast.values]
                    if each.operator == "="
                    else [own for own in values if own not in contrast.values]
                )
                values = [] if set(values) == set(contrast.column.levels) else values
            kept += [str(each._replace(value="|".join(dict.fromkeys(values))))] if values else []
        draft.values[name] = kept
