"""The column that says which times ended is part of the outcome, and never something to compare by."""

from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.negation import negation
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import Item, use
from nissl.recipes.reading.linking.tagger import Role
from nissl.recipes.reading.linking.things import SURVIVAL
from nissl.recipes.reading.scope import DataColumn
from nissl.study.hints import suggests_event

_COMPARING = (Role.FACTOR, Role.COMPARED)


def is_of_survival(draft: Draft) -> bool:
    return any(SURVIVAL & keys(each.typed) for each in draft.sentence.items)


def pass_over_events(draft: Draft) -> None:
    """Use up the mentions of the outcome's event, as in "time to tumour".

    One that keeps or drops rows stays. So does one that is all there is to compare by, which the engine refuses.
    """
    sentence = draft.sentence
    for time in _times(draft) if draft.is_table and draft.design != "predict" else ():
        named = sentence.free("COL", "LEVEL")
        events = [each for each in named if each.column.name == time.event]
        has_cause = bool(draft.before) or any(each.role in _COMPARING for each in named if each not in events)
        for item in events:
            if _names_the_time(draft, item, time):
                use([item])
            elif has_cause and not _picks_rows(draft, item):
                use([item, *(sentence.free("ADJUST", "COVARIATE") if item.role == Role.COVARIATE else ())])
                draft.taken.append(f"{quoted(item)} as the mark of which times ended, and not as a factor")
            if item.is_used:
                item.role = Role.NONE


def _times(draft: Draft) -> list[DataColumn]:
    """Return the censored times that are the outcome."""
    times = [each for each in draft.scope.columns if has_sure_event(draft, each)]
    outcomes = {each.column.name for each in draft.sentence.free("COL", "LEVEL") if each.role == Role.OUTCOME}
    if is_of_survival(draft) and outcomes <= {each.event for each in times}:
        return times
    return [each for each in times if each.name in (outcomes or draft.before.get("measures", []))]


def has_sure_event(draft: Draft, time: DataColumn) -> bool:
    """Return whether a time's event was stated or is called one. By its values alone it may be a group."""
    event = draft.scope.column(time.event) if time.event else None
    is_stated = any(each.key.endswith(f"{time.name}.event") for each in draft.scope.profile.study.facts)
    return bool(event and (is_stated or suggests_event(event.name, event.levels)))


def _names_the_time(draft: Draft, item: Item, time: DataColumn) -> bool:
    lead, after = draft.sentence.beside(item, -1), draft.sentence.beside(item, 1)
    head = draft.sentence.beside(lead, -1)
    is_time = head.keys == ["time"] or time.name in head.values
    return (is_time and lead.symbol in ("to", "UNTIL")) or after.text.startswith("surviv")


def _picks_rows(draft: Draft, item: Item) -> bool:
    is_only = any(draft.sentence.beside(item, step, ["ROWS"]).symbol == "ONLY" for step in (-1, 1))
    is_placed = item.role == Role.KEPT and draft.sentence.beside(item, -1).symbol in (
        "in",
        "with",
        "where",
        "among",
    )
    return is_placed or is_only or bool(negation(draft.sentence, item))
