"""Times that a question names in its own words, as "before and after ECT", where a column or the trials have them."""

from nissl.recipes.reading.designs.changes import DESCRIBE, is_response
from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.levels import in_order
from nissl.recipes.reading.linking.sentence import KNOWN, Item, use
from nissl.recipes.reading.linking.things import Thing
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import Hint, hint_of

_SIDE = "(?:BEFORE|AFTER) (?:w|W)?"
_EARLY, _LATE = ("first", "early", "initial", "earliest"), ("last", "late", "final", "later", "second")
_OCCASIONS = (Hint.OCCASION, Hint.SESSION)


def read_occasions(draft: Draft) -> str:
    """Offer the columns of visits, days or sessions for "before and after" and for "over time".

    Returns the column of which all values are to be compared, if one was chosen.
    """
    if draft.is_table or not (draft.scope.acquired and draft.has("factors")):
        return ""
    sentence = draft.sentence
    columns = [each for each in draft.scope.columns if _is_occasion(each)]
    if not columns or any(each.column in columns for each in sentence.free("COL", "LEVEL")):
        return ""
    for match in () if is_response(draft) else sentence.find(f"{_SIDE} (?:AND|VS|to|with) {_SIDE}"):
        if match.of("BEFORE") and match.of("AFTER"):
            ends = {f"{each.shown}: {_ends(each)}": (each, True) for each in columns if in_order(each)[1:]}
            others = [each for each in columns if len(each.levels) != 2 or not in_order(each)]
            return _offer(draft, match.items, ends | _whole(others))
    for item in sentence.free("COURSE") if sentence.has("AFFECT", "COMPARE", "MORE") else ():
        if item.text.startswith(("over", "across")):
            return _offer(draft, [item], _whole(columns))
    return ""


def compare_over(draft: Draft, column: str) -> None:
    """Add the column of times to the design that the other words gave."""
    values = draft.values
    if column and values.get("target") in (None, "", column):
        values |= {"analysis": "compare", "target": column, "groups": []}
    elif column:
        values["factors"] = list(dict.fromkeys([*values.get("factors", []), column]))


def read_ends_of_trials(draft: Draft) -> None:
    """Offer a line over all trials for "the first 30 cues against the last 30", which no recipe sets apart."""
    sentence = draft.sentence
    for first in [each for each in sentence.items if draft.has("over_trials") and _end(each)]:
        said = [first, *sentence.onward(first, 1)[:7]]
        last = next((each for each in said if _end(each) not in ("", _end(first))), None)
        if first.is_used or not last:
            continue
        said = said[: said.index(last) + 1]
        said += [each for each in [sentence.beside(last, 1)] if each.symbol == "NUM"]
        noun = sentence.beside(said[-1], 1)
        is_other = any(
            each.symbol in (";", "SEC") or hint_of(each.text.removesuffix("s")) in _OCCASIONS
            for each in (*said, *([noun] if noun.symbol != ";" else ()))
        )
        if is_other or not any(each.symbol in ("VS", "AND", "with", "to") for each in said):
            continue
        said += [noun] if noun.symbol in ("ROWS", "PERIOD") else []
        question = f"I cannot set {quoted(*said)} apart as two sets of trials. Choose."
        if draft.ask(question, {"Fit a line over all trials": True, DESCRIBE: False}):
            draft.values["over_trials"] = True
        else:
            draft.ignored.append(" ".join(each.typed for each in said))
        # The name of an event still says which trials.
        _drop([each for each in said if each.symbol not in ("LEVEL", "MARKER")])
        _drop([each for each in sentence.clause(first) if each.symbol in ("COMPARE", "MORE", "AFFECT")])


def _end(item: Item) -> str:
    if item.is_used or item.symbol != item.plain:
        return ""
    return "early" if item.text in _EARLY else "late" if item.text in _LATE else ""


def _is_occasion(column: DataColumn) -> bool:
    is_named = hint_of(column.name) in _OCCASIONS and column.name not in ("recording", "file")
    return is_named and (len(column.levels) > 1 or bool(column.range and column.range[0] < column.range[1]))


def _ends(column: DataColumn) -> str:
    values = in_order(column)
    return f"{column.level(values[0])} is before, {column.level(values[-1])} is after"


def _whole(columns: list[DataColumn]) -> dict[str, tuple[DataColumn, bool]]:
    return {f"Compare all values of {each.shown}": (each, False) for each in columns}


def _offer(draft: Draft, said: list[Item], options: dict[str, tuple[DataColumn, bool]]) -> str:
    """Put a column's first and last value in the place of the words, or return the column that is taken whole."""
    question = f"Which times are meant by {quoted(*said)}? Name them, or choose."
    choices: dict[str, tuple[DataColumn | None, bool]] = {**options, DESCRIBE: (None, False)}
    chosen = draft.ask(question, choices)
    column, is_of_ends = chosen or (None, False)
    if column and is_of_ends:
        for item in said:
            if item.symbol in ("BEFORE", "AFTER"):
                item.become(Thing("level", in_order(column)[0 if item.symbol == "BEFORE" else -1], column))
            elif item.symbol in ("w", "W"):
                draft.sentence.absorb(draft.sentence.beside(item, -1), [item])
        return ""
    _drop([*said, *draft.sentence.free("AFFECT", "MORE")])
    if not chosen:
        said[0].symbol = "OPEN"
    elif not column:
        draft.ignored.append(" ".join(each.typed for each in said))
    return column.name if column else ""


def _drop(items: list[Item]) -> None:
    for each in items:
        each.symbol, each.plain, each.links = KNOWN, KNOWN, []
    use(items)
