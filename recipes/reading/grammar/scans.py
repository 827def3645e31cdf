"""What a question asks of task fMRI: a contrast of conditions, and a place in the brain."""

import re
from itertools import pairwise, takewhile

from nissl.recipes.reading import router
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.negation import is_left_out
from nissl.recipes.reading.language.vocabulary import VOCABULARY
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use

ANATOMY, QUALIFYING, _BASELINES, _PREFERRING, _OF_A_REGION = (
    keys(VOCABULARY["scans"][name])
    for name in ("anatomy", "qualifying", "baselines", "preferring", "of_a_region")
)
_OF_A_GROUP = keys(VOCABULARY["scans"]["of_a_group"])
# Decoding does this by itself, and leaves no run out for good.
_HELD_OUT = re.compile(
    r"(?i)(leav|hold)\w*\W+((one|a|each|whole)\W+)?(runs?\W+out|out\W+runs\b(?!\W+\d))|runs?\W+held\W+out"
)
_AXES = ("x", "y", "z")
_OPPOSING = {"VS", "GT", "LT", "over", "from"}
_COMPARING = ("COMPARE", "MORE", "PREDICT", "between")


def read_contrast(draft: Draft, text: str) -> None:
    """Read the conditions that are set against each other, which leaves the design's slots to the people."""
    if "fmri" not in draft.recipe.data or not draft.has("contrast"):
        return
    sentence, factors = draft.sentence, {name for each in draft.scope.acquired for name in each.factors}
    for held in _HELD_OUT.finditer(text):
        use(each for each in sentence.items if held.start() <= each.words[0].start < held.end())
    # A "group map" is one over people, and no comparison by a column of that name.
    use(
        each
        for each in sentence.free("COL")
        if each.text == "group" and set(sentence.beside(each, 1).keys[:1]) & _OF_A_GROUP
    )
    named = [
        each
        for each in sentence.free("LEVEL")
        if each.column.name in factors and not is_left_out(sentence, each)
    ]
    if not named:
        return
    column = max((each.column for each in named), key=[each.column for each in named].count)
    items = [each for each in named if each.column == column]
    sides = _sides(draft, text, items)
    if len(sides) == 1:
        others = [each for each in column.levels if each not in sides[0]]
        following = sentence.onward(items[-1], 1)
        after = following[:1] + list(takewhile(lambda each: each.symbol not in (",", ";"), following[1:]))
        baseline = [each for each in after if set(each.keys) & _BASELINES]
        rest = [each for each in after if each.symbol in ("OTHERS", "ALL") and each not in baseline]
        is_preferred = any(set(each.keys) & _PREFERRING for each in sentence.items)
        sides += [others] if others and not baseline and (rest or is_preferred) else []
        for last in (baseline or rest)[-1:]:
            use([last, *(each for each in sentence.between(items[-1], last) if not each.links)])
    use(items)
    use(each for each in sentence.free("COL") if each.column == column)
    # Beside a contrast, one task only says where to look for it.
    tasks = [each for each in sentence.free("LEVEL") if each.column.name == "task"]
    if len(tasks) == len(tasks[0].values if tasks else ()) == 1 and not is_left_out(sentence, tasks[0]):
        draft.values["task"] = tasks[0].values[0]
        use([*tasks, *(each for each in sentence.free("COL") if each.column.name == "task")])
    contrasts = [["|".join(side) for side in sides]]
    if len(sides) == 2 and draft.before.get("contrast") and sentence.has("ADD"):
        contrasts.insert(0, draft.before["contrast"])
    draft.values |= {"conditions_in": column.name, "contrast": contrasts[-1]}
    if contrasts[1:]:
        draft.variants.append([{"contrast": each} for each in contrasts])


def _sides(draft: Draft, text: str, items: list[Item]) -> list[list[str]]:
    """Return the values on each side. "A and B vs C and D" has two, and so has "A + B - C - D"."""
    sentence, kinds = draft.sentence, []
    for one, other in pairwise(items):
        gap = sentence.between(one, other)
        symbols, typed = {each.symbol for each in gap}, text[one.words[-1].end : other.words[0].start]
        if re.fullmatch(r"[\s()]*([-−–]|minus)[\s()]*", typed):
            kinds.append("plus" if "minus" in kinds else "minus")
        elif symbols & _OPPOSING or (
            symbols & {"to", "with"} and sentence.has("COMPARE") and "AND" not in symbols
        ):
            kinds.append("vs")
        else:
            kinds.append("plus" if "PLUS" in symbols else "and")
        use(each for each in gap if each.symbol in (*_OPPOSING, "PLUS", "AND"))
    # A map has one contrast, so there a bare list is pooled.
    is_listed = not {"vs", "minus"} & set(kinds) and not sentence.has("POOL")
    is_apart = is_listed and (sentence.has(*_COMPARING) or not draft.has("thresholding"))
    sides = [list(items[0].values)]
    for item, kind in zip(items[1:], kinds, strict=True):
        if kind in ("vs", "minus") or (kind == "and" and is_apart):
            sides.append([])
        sides[-1] += [each for each in item.values if each not in sides[-1]]
    return [side for at, side in enumerate(sides) if side not in sides[:at]]


def read_place(draft: Draft) -> None:
    """Read three numbers in a row, as in "x = 40, y = -52, z = -18", or the words of an anatomical name."""
    if not _has_region(draft):
        return
    sentence = draft.sentence
    row = [each for each in sentence.items if each.symbol not in (",", "EQ") and each.text not in _AXES]
    for three in zip(row, row[1:], row[2:], strict=False):
        is_bare = all(each.symbol == "NUM" and not each.is_used for each in three) and not three[0].unit
        if is_bare and sentence.beside(three[0], -1).symbol not in ("COL", "ROWS", "RUN"):
            lead = takewhile(
                lambda each: each.symbol == "EQ" or each.text in _AXES, sentence.onward(three[0], -1)
            )
            use([*lead, *three, *sentence.between(three[0], three[2])])
            draft.values["region"] = " ".join(f"{each.number:g}" for each in three)
            return

    def is_part(item: Item) -> bool:
        is_area = (
            item.symbol == "LEVEL" and sentence.beside(item, 1).text == "area"
        )  # The fusiform face area.
        return not item.is_used and (is_area or (bool(item.keys) and set(item.keys) <= ANATOMY | QUALIFYING))

    found = []
    for item in sentence.items:
        if is_part(item) and not is_part(sentence.beside(item, -1)):
            said = [item, *takewhile(is_part, sentence.onward(item, 1))]
            found += (
                [said] if any(set(each.keys) & ANATOMY and each.symbol != "LEVEL" for each in said) else []
            )
    names = list(dict.fromkeys(" ".join(each.typed for each in said) for said in found))
    use(each for said in found for each in said)
    if names:
        draft.values["region"] = names[0]
    elif re.search(r"whole\W*brain", " ".join(each.text for each in sentence.items)):
        draft.values.pop("region", None)
    if names[1:]:
        draft.variants.append([{"region": each} for each in names])


def read_mask(draft: Draft) -> None:
    """Read words that stand where a region would, as in "the vt mask". Only the data's masks can confirm them."""
    if not _has_region(draft) or draft.values.get("region") != draft.before.get("region"):
        return
    sentence, own = draft.sentence, router.words_for(draft.recipe) | router.common_words()
    for match in sentence.find(f"(?:{UNKNOWN}|{KNOWN}|CODE|FILE)+"):
        said = [each for each in match.items if each.symbol != KNOWN or not set(each.keys) <= own]
        if not said:
            continue
        is_unknown = all(each.symbol != KNOWN for each in said)
        is_inside = is_unknown and sentence.beside(said[0], -1).text in ("in", "within", "inside")
        if is_inside or set(sentence.beside(said[-1], 1).keys) & _OF_A_REGION:
            use(said)
            draft.values["region"] = " ".join(each.typed for each in said)
            return


def _has_region(draft: Draft) -> bool:
    return "fmri" in draft.recipe.data and draft.has("region")
