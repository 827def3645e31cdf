"""Slots that a recipe describes by its marks: options, amounts, and names of things in the data."""

import re
from collections.abc import Iterator
from typing import get_origin

from nissl.model_cache.cards import CARDS
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.mentions import OPERATORS
from nissl.recipes.reading.grammar.negation import is_left_out, negation
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases
from nissl.recipes.reading.language.words import keys, name_words
from nissl.recipes.reading.linking.likeness import SURE, likeness
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, listing, symbol_of, use
from nissl.recipes.reading.linking.things import CASES, FILES, LISTED
from nissl.recipes.reading.scope import DataColumn
from nissl.roles import Amount, Names, Options

LINKING = {"of", "is", "at", "to", "as", "with", "for", KNOWN, *OPERATORS, "over", "under", "ONLY"}
# These have rules of their own.
_OF_THE_DESIGN = ("measures", "unit", "groups", "conditions", "runs", "events")
_MOST_UNITS = 12
_CAN_BE_OFF = ("neuropil", "smoothing")
_TRIAL_COLUMNS = {name: keys(words) for name, words in VOCABULARY["trial_columns"].items()}
_OF_LENGTH, _OF_NUMBER = (VOCABULARY["quantities"][name].split() for name in ("of_length", "of_number"))
_BEHAVIOURS = keys(VOCABULARY["data"]["behaviours"])


def read_options(draft: Draft) -> None:
    sentence, said = draft.sentence, dict[str, list[str | bool]]()
    for item in sentence.free("OPTION"):
        words = negation(sentence, item)
        for option in [] if _only_describes(draft, item) else item.things("option"):
            if not words:
                said.setdefault(option.name, []).append(option.value)
            elif isinstance(option.value, bool):
                said.setdefault(option.name, []).append(not option.value)
            elif draft.values.get(option.name) == option.value:
                del draft.values[option.name]
            elif option.name not in said and draft.default(option.name) in ("all", "both", "", option.value):
                # Nothing says what to use in its place, so the negation stays unread.
                words = []
                break
        use([item, *words])
    if said.get("analysis"):
        draft.design = str(said.pop("analysis")[0])
    # "Basal dendrites" is the more particular of two options, not both.
    for match in sentence.find("OPTION OPTION", with_used=True):
        first, second = (each.things("option")[0] for each in match.items)
        is_single = get_origin(draft.fields[first.name].annotation) is not list
        if is_single and first.name == second.name and len(set(own := said.get(first.name, []))) > 1:
            said[first.name] = [each for each in own if each != second.value]
    if (
        len(set(said.get("measures", []))) > 1
        and sentence.has("RELATE", "VS")
        and not sentence.has("COL", "LEVEL")
    ):
        draft.design = "relate"
    marks = draft.marked(Options)
    if "measures" in said and "measures" in marks:
        said["measures"] = _with_lengths(draft, said["measures"], marks["measures"])
    for name, values in said.items():
        distinct = list(dict.fromkeys(values))
        if get_origin(draft.fields[name].annotation) is list:
            draft.set_items(name, list(map(str, distinct)), [], sentence.has("ADD"), [])
        elif name == "ranks":
            draft.values[name] = any(distinct)
        elif (
            len(distinct) > 1 and sentence.has("POOL", "PLUS") and name in marks and "all" in marks[name].said
        ):
            draft.values[name] = "all"
        elif len(distinct) == 1 or "both" in str(draft.fields[name].annotation):
            draft.values[name] = distinct[0] if len(distinct) == 1 else "both"
        elif name != "pairing":
            draft.variants.append([{name: value} for value in distinct])
    if said.get("pairing") and sentence.has("FACTOR", "WAYS", "CROSS"):
        # Of several factors, the values show which are within.
        draft.values.pop("pairing", None)
    _read_models_and_units(draft)


def _with_lengths(draft: Draft, measures: list[str | bool], mark: Options) -> list[str | bool]:
    """Return the measures with the length of what is counted, if that is asked about, as in "shorter bouts"."""
    sentence = draft.sentence
    words = [each for each in sentence.items if not each.is_used and each.text in _OF_LENGTH]
    for item in (each for each in sentence.items if each.symbol == "OPTION" and words):
        count, noun = item.things("option")[0].value, item.words[-1].text
        length = next((name for name, own in mark.said.items() if f"length of {noun}" in own), "")
        if not length or count == length or count not in measures:
            continue
        for word in words:
            ahead = sentence.beside(word, 1, ["LEVEL", "AND", "MORE", "of", "is", KNOWN])
            behind = sentence.beside(word, -1, ["LEVEL", "AND", "MORE", "is", "in", ",", ";", KNOWN])
            if ahead is item or (behind is item and ahead.symbol not in ("OPTION", "COL")):
                is_counted = any(own.text in _OF_NUMBER for each in sentence.items for own in each.words)
                measures = [*(each for each in measures if is_counted or each != count), length]
    return measures


def _only_describes(draft: Draft, item: Item) -> bool:
    """Return whether an option's words say what the data are: "test-retest data", or "left TLE patients"."""
    noun, name = draft.sentence.beside(item, 1), item.things("option")[0].name
    if name == "sides":
        return noun.symbol == "ROWS" and bool(set(noun.keys) & CASES)
    return name == "analysis" and noun.text in ("data", "dataset", "study") and draft.sentence.has("VS")


def _read_models_and_units(draft: Draft) -> None:
    sentence = draft.sentence
    if models := sentence.free("MODEL"):
        unwanted = [each.values[0] for each in models if is_left_out(sentence, each)]
        wanted = [each.values[0] for each in models if each.values[0] not in unwanted]
        every = [name for name, card in CARDS.items() if card.modality in draft.recipe.data]
        draft.set_items("models", wanted, unwanted, sentence.has("ADD"), every)
        use(models)
    for match in (
        sentence.find(f"(?P<noun>ROWS) (?P<ids>NUM to NUM|{listing('NUM')}) (?!to)")
        if draft.has("units")
        else ()
    ):
        if match["noun"][0].keys[0] in ("unit", "neuron", "cell") and not negation(sentence, match.items[0]):
            ids = [int(each.number) for each in match.of("NUM")]
            ids = list(range(ids[0], ids[1] + 1)[:_MOST_UNITS]) if match.of("to") else ids
            draft.set_items("units", list(map(str, ids)), [], sentence.has("ADD"), [])
            match.use()


def read_amounts(draft: Draft, reach: int) -> None:
    """Give numbers to the parameters whose cues stand beside them, with at most `reach` words between."""
    sentence, marks = draft.sentence, amounts_of(draft)
    found = [
        (distance, -len(cue), at, name, number, cue)
        for name, mark in marks.items()
        if draft.values.get(name) == draft.before.get(name) or name in draft.pinned.get(draft.recipe.name, {})
        # The ends of a range have one mark, and a lone number is neither.
        if not (name.endswith(("_from", "_to")) and list(marks.values()).count(mark) > 1)
        for cue in cued(draft, mark.cues)
        for at, number in enumerate(sentence.free("NUM", "SEC", "HZ"))
        if fits(number, mark) and (distance := _distance(draft, number, cue)) <= reach
        # "One" is more often a pronoun than a count.
        if number.text != "one" or (distance <= 0 and not mark.unit and not sentence.has("EQ"))
    ]
    given: set[str] = set()
    for _, _, _, name, number, cue in sorted(found, key=lambda each: each[:3]):
        is_range = sentence.beside(number, 1).symbol == "to" and sentence.beside(number, 1, ["to"]).is_number
        is_end = sentence.beside(number, -1).symbol == "to" and sentence.beside(number, -1, ["to"]).is_number
        if not (number.is_used or name in given or is_range or is_end):
            given.add(name)
            draft.give({name: converted(number, marks[name])}, [number])
            ends = sorted([number, cue[0]], key=sentence.items.index)
            near = (
                [sentence.beside(number, -1)]
                if sentence.beside(number, -1).symbol in LINKING - {KNOWN}
                else []
            )
            if name == "components" and sentence.beside(number, -1).symbol == "FIRST":
                # Components come in order, so any three are the first three.
                near = [sentence.beside(number, -1)]
            # "3 bout types" also asks for bout types.
            cue = [each for each in cue if not any(own.value is True for own in each.things("option"))]
            use([number, *cue, *near, *(sentence.between(*ends) if ends[0] is not ends[1] else ())])
    for name in (each for each in marks if each not in given and each in _CAN_BE_OFF):
        for cue in cued(draft, marks[name].cues):
            if (
                not cue[0].is_used
                and sentence.beside(cue[0], -1).text != "remove"
                and is_left_out(sentence, cue[0])
            ):
                draft.values[name] = 0


def is_second_value(draft: Draft, item: Item) -> bool:
    """Return whether an unread number stands at the cue of a parameter that the question has given another value."""
    return item.is_number and any(
        _distance(draft, item, cue) < 1
        for name, mark in amounts_of(draft).items()
        if name in draft.given and fits(item, mark) and converted(item, mark) != draft.values.get(name)
        for cue in cued(draft, mark.cues)
        if item.text != "one"
    )


def takes_list(draft: Draft, name: str) -> bool:
    return get_origin(draft.fields[name].annotation) is list


def read_bare_amounts(draft: Draft) -> None:
    """Give a number to the one parameter that has its unit, or in a follow-up to the one count that was set."""
    sentence, marks = draft.sentence, amounts_of(draft)
    for number in sentence.free("NUM", "SEC", "HZ"):
        fitting = [name for name, mark in marks.items() if number.unit and mark.unit and fits(number, mark)]
        if not number.unit and draft.before and not sentence.has("COL", "LEVEL", "ROWS"):
            fitting = [
                name for name in marks if draft.before.get(name, draft.default(name)) != draft.default(name)
            ]
        if (
            len(fitting) == 1
            and draft.values.get(fitting[0]) == draft.before.get(fitting[0])
            and fitting != ["margin"]
        ):
            draft.give({fitting[0]: converted(number, marks[fitting[0]])}, [number])
            use([number])


def amounts_of(draft: Draft) -> dict[str, Amount]:
    """Return the parameters that take a number, with how they are spoken of."""
    usual = {
        name: Amount(tuple(phrases(own["cues"])), own.get("unit", ""))
        for name, own in VOCABULARY["amounts"].items()
        if draft.has(name) and (name != "margin" or draft.design in ("equivalence", "power"))
    }
    return usual | {name: mark for name, mark in draft.marked(Amount).items() if not takes_list(draft, name)}


def fits(number: Item, mark: Amount) -> bool:
    if mark.unit == "share":
        return number.unit == "share" or (not number.unit and 0 <= number.number <= 1)
    if mark.unit:
        return number.unit in ("", "s" if mark.unit == "min" else mark.unit)
    return number.unit in ("", "other") or "margin" in mark.cues


def converted(number: Item, mark: Amount) -> float:
    if mark.unit == "min":
        return number.amount / 60 if number.unit else number.number
    return number.amount if mark.unit else number.number


def _distance(draft: Draft, number: Item, cue: list[Item]) -> float:
    """Return how many words stand between a number and a cue. One that follows its number is the nearer."""
    if number in cue:
        return 0
    sentence = draft.sentence
    follows = sentence.items.index(cue[0]) > sentence.items.index(number)
    between = sentence.between(number, cue[0]) if follows else sentence.between(cue[-1], number)
    costs = {",": 2, ";": 9, "NUM": 9, "COL": 9, "AND": 3} | dict.fromkeys(LINKING - {KNOWN}, 0.3)
    # "Up to 6 states" is a limit, and not a number of states.
    side = -0.1 if cue[-1].symbol == "LE" and not follows else 0 if follows else 0.2
    return sum(1 if each.text == "one" else costs.get(each.symbol, 1) for each in between) + side


def cued(draft: Draft, cues: tuple[str, ...]) -> Iterator[list[Item]]:
    """Yield the runs of items that say one of a mark's cues. A number's unit may be one, as in "8 nm"."""
    items = draft.sentence.items
    for cue in cues:
        wanted = name_words(cue)
        for start, first in enumerate(items):
            for stop in range(start + 1, min(start + len(wanted), len(items)) + 1):
                said = [word for each in items[start:stop] for word in name_words(each.typed)]
                # A negative number is no word to begin with.
                said = said[1:] if first.unit and first.is_number and first.number >= 0 else said
                # The phrase that names the analysis may end in a cue, as "4 brain states" does.
                said = (
                    said[-len(wanted) :]
                    if stop == start + 1 and not first.is_number and first.symbol in (first.plain, "OPTION")
                    else said
                )
                if len(said) == len(wanted) and all(
                    likeness([one], other) >= SURE for one, other in zip(said, wanted, strict=True)
                ):
                    yield items[start:stop]


def _rest_of_range(draft: Draft, item: Item) -> list[str]:
    """Return the other names of such as "ROI1-3", if the data has them all."""
    last, first = (
        draft.sentence.beside(item, 1),
        re.fullmatch(r"(.*\D)(\d+)", item.values[0] if item.values else ""),
    )
    if not first or last.symbol != "NUM" or last.is_used or last.words[0].start - item.words[-1].end > 1:
        return []
    held = draft.scope.names("trace")
    numbers = range(int(first[2]) + 1, int(abs(last.number)) + 1)[: len(held)]
    names = [f"{first[1]}{each}" for each in numbers]
    if not (names and set(names) <= set(held)):
        return []
    use([last])
    return names


def read_names(draft: Draft, only_cued: bool) -> None:
    """Give named things to the parameters that are marked for them: first those after a cue, later the rest."""
    sentence = draft.sentence
    marks = {kind: Names(kind) for kind in FILES if draft.has(kind)} | draft.marked(Names)  # type: ignore[arg-type]
    for name, mark in marks.items():
        if name in _OF_THE_DESIGN or (mark.cued_only and not only_cued):
            continue
        is_list = get_origin(draft.fields[name].annotation) is list
        items = [each for each in sentence.items if not each.is_used and _names(draft, each, mark)]
        if only_cued:
            leads = {cue[-1]: cue for cue in cued(draft, mark.cues)}
            first = next(
                (each for each in items if sentence.beside(each, -1, ["is", "EQ", "of", "EACH"]) in leads),
                None,
            )
            first = first or next((each for each in items if sentence.beside(each, -1) in leads), None)
            # The cue may follow, as in "use X as the control".
            trailing = [each for each in items if sentence.beside(each, 1).text in ("as", "is")]
            first = first or next(
                (each for each in trailing if sentence.beside(each, 1, ["as", "is"]) in leads), None
            )
            # A cue that is the parameter's own noun may follow at once, as in "cerebellum reference".
            nouns = [cue[0] for cue in leads.values() if cue[0].text == name.partition("_")[0]]
            if draft.scope.acquired and not first:
                first = next((each for each in items if sentence.beside(each, 1) in nouns), None)
            items = [
                each for each in items if first and (each is first or _is_listed_after(draft, first, each))
            ]
            use(item for cue in leads.values() for item in cue if items and item not in items)
        if name == "regions" and draft.scope.acquired and not (only_cued or items):
            for match in sentence.find("(?:EACH|ALL) (?:w|W|ROWS)"):
                if set(match.items[1].keys) == keys(name):
                    draft.values[name] = []
                    match.use()
        if not items or (name in draft.values and draft.values[name] != draft.before.get(name)):
            continue
        if mark.kind == "level" and draft.has(mark.of):
            draft.values[mark.of] = items[0].column.name
        unwanted = [
            value for each in items if is_left_out(sentence, each) for value in _names(draft, each, mark)
        ]
        found = [[value for value in _names(draft, each, mark) if value not in unwanted] for each in items]
        if is_list and mark.kind == "trace":
            found = [
                [*own, *_rest_of_range(draft, item)] if own else own
                for item, own in zip(items, found, strict=True)
            ]
        if is_list:
            every = [] if mark.kind == "gene" else draft.scope.names(mark.kind)
            draft.set_items(
                name, [value for own in found for value in own], unwanted, draft.is_added(items[0]), every
            )
        elif wanted := [(item, own) for item, own in zip(items, found, strict=True) if own]:
            # A recipe that reads several files takes the part of their names that was said.
            takes_part = mark.kind == "table" and "movement" in draft.recipe.data
            chosen = [
                item.typed if takes_part and len(own) > 1 else _one(draft, item, own) for item, own in wanted
            ]
            draft.values[name] = chosen[0]
            if mark.kind == "column" or not _is_listed_after(draft, items[0], items[-1]):
                items = [
                    each
                    for each in items
                    if each is wanted[0][0] or not _names(draft, each, mark)[0] not in unwanted
                ]
            elif mark.kind == "trace" and (sentence.has("POOL", "PLUS") or _says(draft, "average")):
                draft.values[name] = "|".join(chosen)
            elif len(set(chosen)) > 1:
                draft.variants.append([{name: each} for each in dict.fromkeys(chosen)])
        use(items)
    if only_cued:
        return
    if draft.has("choice") and draft.has("stimulus"):
        _read_trial_columns(draft)
    for name, mark in marks.items():
        is_set = draft.values.get(name) != draft.before.get(name) or any(
            name in own[0] for own in draft.variants
        )
        if name == "target" and mark.kind == "trace" and not (is_set or draft.values.get("bouts")):
            _ask_for_behaviour(draft)
        elif name != "target" and draft.needs(name) and not (is_set or draft.values.get(name)):
            _ask_for_required(draft, name, mark)


def _says(draft: Draft, word: str) -> bool:
    return any(keys(word) & set(each.keys) for each in draft.sentence.items)


def _read_trial_columns(draft: Draft) -> None:
    """Read the columns of the choice, the stimulus, the outcome and the reaction time, which are no conditions."""
    sentence = draft.sentence
    for item in sentence.free("LEVEL") if draft.has("lags") else ():
        # What happened on an earlier trial is a regressor, and picks no trials.
        following = {key for each in sentence.onward(item, 1)[:3] for key in each.keys}
        item.is_used = bool(following & keys("previous last earlier past"))
    for item in sentence.free("COL"):
        column, before = item.column, sentence.beside(item, -1)
        said = keys(f"{item.typed} {column.name} {before.typed}")
        roles = [
            name
            for name, words in _TRIAL_COLUMNS.items()
            if words & keys(item.typed) or words & keys(column.name)
        ]
        is_signed = (
            column.range and column.range[0] < 0 < column.range[1] and len(column.levels) not in (2, 3)
        )
        if is_signed:
            roles = ["stimulus"]
        elif not roles and sentence.beside(item, 1).symbol == "VS" and len(column.levels) == 2:
            roles = ["choice"]
        is_past = bool(said & keys("previous last past")) or column.name.casefold().startswith("prev")
        is_condition = is_past or roles == ["outcome"] or (before.symbol in ("by", "per") and not is_signed)
        if not roles or (is_condition and draft.has("target")):
            continue
        use([item])
        # A word that is only part of a column's name leaves the recipe to find it.
        if len(item.links) == 1 and not item.links[0].missing and not is_past and draft.has(roles[0]):
            draft.values[roles[0]] = column.name


def _ask_for_required(draft: Draft, name: str, mark: Names) -> None:
    """Ask for a name that the recipe requires and that no word gave."""
    columns = [each.name for each in draft.scope.columns if _holds(each, mark.holds)]
    names = columns if mark.kind == "column" else draft.scope.names(mark.kind)
    if names and (
        chosen := draft.ask(f"Which is the {name.replace('_', ' ')}?", {each: each for each in names})
    ):
        draft.values[name] = [chosen] if get_origin(draft.fields[name].annotation) is list else chosen


def _ask_for_behaviour(draft: Draft) -> None:
    """Take loose words for the behaviour that they are like, or ask which one they mean."""
    sentence = draft.sentence
    columns = [each.name for each in draft.scope.columns if each.is_numeric]
    said, hinted = [], set[str]()
    for item in sentence.free(UNKNOWN, KNOWN):
        is_object = sentence.beside(item, -1, ["ROWS"]).symbol in ("PREDICT", "to", "with")
        linked = set(item.values) & set(columns)
        if linked or set(item.keys) & _BEHAVIOURS or (is_object and item.symbol == UNKNOWN):
            said.append(item)
            hinted |= linked
    use(said)
    if len(hinted) == 1:
        draft.values["target"] = hinted.pop()
    elif said:
        options = {each: each for each in (*columns, *draft.scope.names("trace"))}
        draft.values["target"] = (
            draft.ask(f"I find no {quoted(*said)} in this data. Which do you mean?", options) or ""
        )


def _one(draft: Draft, item: Item, fitting: list[str]) -> str:
    if len(fitting) == 1:
        return fitting[0]
    return draft.ask(f"Which do you mean by {quoted(item)}?", {each: each for each in fitting}) or fitting[0]


def _is_listed_after(draft: Draft, first: Item, item: Item) -> bool:
    items = draft.sentence.items
    between = draft.sentence.between(first, item)
    return items.index(item) > items.index(first) and all(
        each.symbol in (",", "AND", "PLUS", first.symbol) for each in between
    )


def _names(draft: Draft, item: Item, mark: Names) -> list[str]:
    """Return the names under which an item can fill a marked parameter."""
    # The columns beside acquisitions describe them, and are none of their channels or regions.
    is_trace = mark.kind == "trace" and not draft.scope.acquired
    if item.symbol == "COL" and (mark.kind == "column" or is_trace):
        holds = "numbers" if mark.kind == "trace" else mark.holds
        return [each.name for each in item.things("column") if each.column and _holds(each.column, holds)]
    if item.symbol == "MARKER" and mark.kind == "event":
        return item.values
    if item.symbol == symbol_of(mark.kind):
        return [each.name for each in item.things(mark.kind)]
    if (
        mark.kind in LISTED
        and item.symbol in ("CODE", "W")
        and not item.links
        and item.typed != item.typed.lower()
    ):
        # A profile lists only the first names, and a pair of neurons goes by what their names share.
        names, profile = draft.scope.names(mark.kind), draft.scope.profile
        pair = [each for each in names if each[:-1] == item.typed and each[-1] in "LR"]
        is_cut_short = mark.kind == "gene" and any(
            each.genes > len(each.names) for each in profile.expression
        )
        is_symbol = item.symbol == "CODE" or item is not draft.sentence.items[0]
        return [item.typed] if pair else [item.typed] if is_cut_short and is_symbol else []
    return []


def _holds(column: DataColumn, holding: str) -> bool:
    if holding == "numbers":
        return column.is_numeric
    return (
        holding == "anything"
        or bool(column.levels)
        or (holding == "ids" and (column.is_id or not column.range))
    )
