"""A step's slots: each with its label, its value in the lab's words, and a menu filled from the data."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from nissl.parameters import BANDS, Condition
from nissl.profile import Profile
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading.scope import DataColumn, Scope
from nissl.recipes.settings import Values, as_text
from nissl.recipes.slots.labels import WORDS, Wording, wording
from nissl.roles import Amount, Names

_WINDOW = ("event", "start", "until", "stop")
_COMPARED = ("target", "factors", "predictors", "conditions", "events")
_COMPARISONS = {"=": "is", "!=": "is not", ">=": "≥", "<=": "≤"}


@dataclass(frozen=True)
class Slot:
    """`chosen` holds the value's items as texts, and `menu` maps such texts to the lab's words.

    A slot that `takes_text` has values beyond its menu. The menu of one that `follows` another depends on that one.
    `none` is the words for no choice, where that is allowed.
    """

    name: str
    label: str
    words: str
    chosen: list[str]
    menu: dict[str, str]
    is_list: bool = False
    is_default: bool = False
    is_on_card: bool = True
    takes_text: bool = False
    follows: str = ""
    none: str = ""


def slots_of(recipe: Recipe, values: Mapping[str, Any], profile: Profile) -> list[Slot]:
    """Return the slots that bear on this design and this data, and any that is set."""
    fields = {name: field for name, field in recipe.parameters.model_fields.items() if not field.exclude}
    whole = {name: None if each.is_required() else each.default for name, each in fields.items()} | {**values}
    scope = Scope(profile, recipe, intervals=str(whole.get("intervals") or ""))
    names = sorted(fields, key=[*WORDS["slots"], *fields].index)
    return [slot for name in names if (slot := _slot(scope, recipe, name, whole))]


def _slot(scope: Scope, recipe: Recipe, name: str, values: Values) -> Slot | None:
    field = recipe.parameters.model_fields[name]
    design = design_of(recipe, values)
    chosen = _items(values[name])
    said = wording(recipe, name, design)
    is_default = not field.is_required() and chosen == _items(field.default)
    offered, follows = _menu(scope, name, field, said, values)
    has_no_choice = (said.several and len(offered) < 2) or (follows and not values.get(follows))
    if is_default and (has_no_choice or (design and said.designs and design not in said.designs)):
        return None
    texts = [*offered, *said.also, *chosen]
    words = {each: offered.get(each) or _in_words(scope, each, said, values.get(follows)) for each in texts}
    shown = ", ".join(_with_unit(words[each], field, said) for each in chosen)
    if not chosen or (chosen == ["0"] and is_default):
        shown = said.empty or shown
    is_idle = said.rare or not shown or not (offered or chosen) or _is_for_several(name, design, values)
    is_idle |= _has_nothing_to_test(scope, name, said, values)
    return Slot(
        name,
        said.label,
        shown or "not set",
        chosen,
        menu=words if offered else {},
        is_list=get_origin(field.annotation) is list,
        is_default=is_default,
        is_on_card=not (is_default and is_idle),
        takes_text=not offered or said.offers in ("level", "band", "condition", "unit condition"),
        follows=follows,
        none=(said.empty or "not set") if field.default == "" else "",
    )


def design_of(recipe: Recipe, values: Mapping[str, Any]) -> str:
    """Return the kind of question, in a recipe that offers a choice of them."""
    field = None if recipe.is_learned else recipe.parameters.model_fields.get("analysis")
    return str(values.get("analysis") or field.default) if field else ""


def card_lines(recipe: Recipe, values: Mapping[str, Any], profile: Profile) -> tuple[list[str], list[str]]:
    """Return "Label: value" for the slots that are set, and for those at their defaults."""
    rows = _rows(recipe, values, profile).values()
    shown = [(f"{slot.label}: {slot.words}", slot.is_default) for slot in rows if slot.is_on_card]
    chosen = [text for text, is_default in shown if not is_default]
    return chosen, [text for text, is_default in shown if is_default]


def changes(recipe: Recipe, old: Mapping[str, Any], new: Mapping[str, Any], profile: Profile) -> list[str]:
    """Return "Label: before → after" for each slot whose value differs."""
    before, after = _rows(recipe, old, profile), _rows(recipe, new, profile)
    found = []
    for name, slot in (before | after).items():
        was, now = before.get(name), after.get(name)
        if was.chosen != now.chosen if was and now else not slot.is_default:
            found.append(
                f"{slot.label}: {was.words if was else 'not set'} → {now.words if now else 'not set'}"
            )
    return found


def _columns(scope: Scope, holds: str) -> list[DataColumn]:
    """Return the columns that hold "groups", "numbers" or "ids", or else all that are no ids."""
    if holds == "ids":
        ids = [each for each in scope.columns if each.is_id]
        return [*ids, *(each for each in _columns(scope, "groups") if each not in ids)]
    columns = [each for each in scope.columns if not each.is_id]
    if scope.recipe and "spikes" in scope.kinds:
        # Trials can be compared where there is a window, and sorted units where there is a design.
        fields = scope.recipe.parameters.model_fields
        columns = [each for each in columns if ("analysis" if each.is_of_units else "event") in fields]
    if holds == "groups":
        return sorted(
            (each for each in columns if len(each.levels) > 1), key=lambda each: each.kind == "amount"
        )
    fitting = [each for each in columns if holds != "numbers" or each.is_numeric]
    return sorted(fitting, key=lambda each: (not each.is_numeric, each.kind in ("time", "ordered")))


def _rows(recipe: Recipe, values: Mapping[str, Any], profile: Profile) -> dict[str, Slot]:
    """Return the slots by name, with the parts of a window as one."""
    rows = {slot.name: slot for slot in slots_of(recipe, values, profile)}
    if recipe.is_learned or not {"start", "stop"} <= rows.keys():
        return rows
    parts = {name: rows[name] for name in _WINDOW if name in rows}
    event, until = (parts[name].words if values.get(name) else "" for name in ("event", "until"))
    start, stop = parts["start"].words, parts["stop"].words
    if until:
        words = f"{_offset(start, event or 'the first event')} to {_offset(stop, until)}"
    elif start == stop:
        words = f"the usual one, from {event}" if event else "the usual one"
    else:
        words = f"{start} to {stop} from {event or 'the event'}"
    chosen = [str(each.chosen) for each in parts.values()]
    is_default = all(e.is_default for e in parts.values())
    is_whole = is_default and (start, stop) == ("0 s", "the end")
    rows["start"] = Slot("start", "Window", words, chosen, {}, is_default=is_default, is_on_card=not is_whole)
    return {name: slot for name, slot in rows.items() if name == "start" or name not in parts}


def _offset(seconds: str, event: str) -> str:
    if seconds == "0 s":
        return event
    return f"{seconds[1:]} before {event}" if seconds.startswith("-") else f"{seconds} after {event}"


def _is_for_several(name: str, design: str, values: Values) -> bool:
    """Return whether the slot serves only to correct for several outcomes, and there is one."""
    return (
        design == "compare"
        and name in ("correction", "permutations")
        and len(values.get("measures") or []) == 1
    )


def _has_nothing_to_test(scope: Scope, name: str, said: Wording, values: Values) -> bool:
    """Return whether the slot serves a comparison, or one of several pairs, that the question does not make."""
    if (
        name == "post_hoc"
        and not values.get("factors")
        and (target := scope.column(values.get("target") or ""))
    ):
        return len(values.get("groups") or target.levels) == 2
    is_compared = any(map(values.get, _COMPARED)) or values.get("against") is not None
    return said.compares and values.get("analysis") == "compare" and bool(scope.acquired) and not is_compared


def _menu(
    scope: Scope, name: str, field: FieldInfo, said: Wording, values: Values
) -> tuple[dict[str, str], str]:
    """Return a slot's choices, some with their words, and the slot that they depend on."""
    assert scope.recipe
    mark = next((each for each in field.metadata if isinstance(each, Names)), None)
    kind = mark.kind if mark and name != "runs" else said.offers
    set_values = _set_values(field.annotation)
    if name == "measures" and not mark:
        set_values = WORDS["measures"].get(scope.recipe.name, [])
    if set_values:
        return {each: WORDS["values"].get(each) or each.replace("_", " ") for each in set_values if each}, ""
    if field.annotation is not str and get_origin(field.annotation) is not list:
        return {}, ""
    if kind == "level":
        follows = mark.of if mark and mark.of else "target"
        column = scope.column(str(values.get(follows) or ""))
        levels = list(column.levels) if column else []
        rests = ["|".join(each for each in levels if each != one) for one in levels if 2 < len(levels) < 6]
        return dict.fromkeys([*levels, *rests], ""), follows
    if kind in ("column", "groups", "numbers"):
        holds = mark.holds if mark else kind
        columns = _columns(scope, holds)
        if name == "measures":
            columns = [each for each in columns if each.is_numeric or len(each.levels) == 2]
        if name == "target" and holds == "groups" and design_of(scope.recipe, values) in ("", "predict"):
            columns += [each for each in _columns(scope, "numbers") if each not in columns]
        return {each.name: each.shown for each in columns}, ""
    return dict.fromkeys(_names(scope, kind), ""), ""


def _names(scope: Scope, kind: str) -> Iterable[str]:
    if kind == "model":
        from nissl.model_cache.cards import CARDS

        return CARDS
    if not kind.endswith("condition"):
        return BANDS if kind == "band" else scope.names(kind)
    columns = [each for each in scope.columns if each.is_of_units == (kind != "condition")]
    columns.sort(key=lambda each: len(each.levels))
    kept = [f"{each.name} = {level}" for each in columns if len(each.levels) > 1 for level in each.levels]
    return [
        *kept,
        *(f"{each.name} != {level}" for each in columns if len(each.levels) > 2 for level in each.levels),
    ]


def _set_values(annotation: Any) -> list[str]:
    if annotation is bool:
        return ["True", "False"]
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [each for inner in get_args(annotation) for each in _set_values(inner)]


def _items(value: object) -> list[str]:
    return [
        as_text(each) for each in (value if isinstance(value, list) else [value]) if each not in ("", None)
    ]


def _in_words(scope: Scope, text: str, said: Wording, parent: object) -> str:
    """Return a level, a condition or a column as the lab says it."""
    if parent:
        return (scope.column(str(parent)) or DataColumn("")).level(text)
    if said.offers.endswith("condition"):
        with suppress(ValueError):
            name, operator, value = Condition.parse(text)
            column = scope.column(name) or DataColumn(name)
            is_level = operator in ("=", "!=")
            words = (
                " or ".join(map(column.level, value.split("|"))) if is_level else f"{value} {column.units}"
            )
            return f"{column.shown} {_COMPARISONS.get(operator, operator)} {words}".strip()
    if said.offers == "band" and text[:1].isdigit():
        return f"{text.replace('-', '–')} Hz"
    return text.replace("|", " + ")


def _with_unit(words: str, field: FieldInfo, said: Wording) -> str:
    unit = said.unit or next((each.unit for each in field.metadata if isinstance(each, Amount)), "")
    return f"{float(words) * 100:g}%" if unit == "share" else f"{words} {unit}".strip()
