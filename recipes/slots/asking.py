"""The analyses that fit a data set, and the questions for the slots that a step leaves open.

A slot is open if it is required and has no value, or if its value is None where the recipe has a default.
A stored step holds no such None: `stored` moves it into the brief's answers.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from nissl.errors import InputError
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading.questions import MAX_CHOICES, Unclear, choose, choose_several
from nissl.recipes.reading.scope import Scope, kinds_of
from nissl.recipes.settings import Values, checked
from nissl.recipes.slots.labels import WORDS
from nissl.recipes.slots.menus import Slot, design_of, slots_of

_ROUND_NUMBERS = (0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 3, 5, 10, 20, 50, 100, 1000)
Options = dict[str, Values]


def fitting(profile: Profile) -> list[Recipe]:
    """Return the recipes that can take this data, those made for its kind first and the unlikely last."""
    kinds = kinds_of(profile)

    def rank(recipe: Recipe) -> tuple[bool, ...]:
        is_general = not recipe.fits(kinds - {"tables"})
        is_unlikely = _is_unlikely(recipe, kinds)
        return (
            is_unlikely,
            is_general,
            recipe.data != ["tables"],
            "tables" in recipe.data,
            not design_of(recipe, {}),
        )

    return sorted((each for each in catalog.available().values() if each.fits(kinds)), key=rank)


def _is_unlikely(recipe: Recipe, kinds: set[str]) -> bool:
    """Return whether a recipe for one field's data fits only because such data may come as a table."""
    is_for_any_table = recipe.is_learned or recipe.folder.parent.name == "tables"
    return not (is_for_any_table or recipe.fits(kinds - {"tables"}))


def analyses(profile: Profile) -> dict[str, tuple[Recipe, Values]]:
    """Return what can be done with this data, by label: each recipe, and each design for a table's columns."""
    found: dict[str, tuple[Recipe, Values]] = {}
    for recipe in fitting(profile):
        start: Values = {"analysis": None} if design_of(recipe, {}) else {}
        if not all(_questions(recipe, start, profile).values()):
            continue
        if start and recipe.data == ["tables"]:
            (designs,) = _questions(recipe, start, profile).values()
            found |= {f"Columns of a table: {label}": (recipe, values) for label, values in designs.items()}
        else:
            label = recipe.aim
            if _is_unlikely(recipe, kinds_of(profile)):
                label = f"Only if a table holds such data: {label}"
            found[label if label not in found else f"{label} ({recipe.name})"] = recipe, start
    return found


def stored(recipe: Recipe, values: Values) -> tuple[Values, Values]:
    """Return the values with defaults in the open slots, and the pin by which `completed` still asks for those."""
    fields = recipe.parameters.model_fields
    defaults = {
        name: each.default for name, each in fields.items() if not (each.is_required() or each.exclude)
    }
    names = [name for name, value in values.items() if value is None and defaults.get(name) is not None]
    given = {name: value for name, value in values.items() if value is not None}
    return defaults | given, {f"open slots of {recipe.name}": names} if names else {}


def completed(recipe: Recipe, values: Values, profile: Profile, pinned: Mapping[str, Any]) -> Values:
    """Return all parameters, with the answers in `pinned`. Raises Unclear with every question that is still open."""
    for name in pinned.get(f"open slots of {recipe.name}", []):
        if (
            values.get(name) == recipe.parameters.model_fields[name].default
        ):  # Else words have filled it since.
            values = values | {name: None}
    while questions := _questions(recipe, values, profile):
        answers, unanswered = [], []
        for question, options in questions.items():
            if not options:
                raise InputError(f"{question} This data has nothing that could serve.")
            try:
                answers.append(_answer(question, options, pinned, design_of(recipe, values)))
            except Unclear as unclear:
                unanswered.append(unclear.clarification)
        if not answers:
            raise Unclear(unanswered[0].model_copy(update={"further": unanswered[1:]}))
        # One at a time, since an answer takes its column out of the other menus.
        values = values | answers[0]
    return checked(recipe, {name: value for name, value in values.items() if value is not None})


def _answer(question: str, options: Options, pinned: Mapping[str, Any], design: str) -> Values:
    """Return the values that the answer sets. Of several columns to compare by, the later ones are further factors."""
    (name, value), *others = next(iter(options.values())).items()
    if others or not (isinstance(value, list) or (name, design) == ("target", "compare")):
        return choose(question, options, pinned)
    chosen: list[Any] = [each[name] for each in choose_several(question, options, pinned)]
    if isinstance(value, list):
        # An empty list stands for all that fit.
        return {name: [item for each in chosen for item in each] if all(chosen) else []}
    target, *factors = [each for each in chosen if each] or [""]
    return {name: target, "factors": factors} if factors else {name: target}


def _questions(recipe: Recipe, values: Values, profile: Profile) -> dict[str, Options]:
    """Return a question for each open slot, with the values that each of its choices sets."""
    fields, design = recipe.parameters.model_fields, design_of(recipe, values)
    if design == "equivalence" and not values.get("margin"):
        values = values | {"margin": None}
    questions, slots = {}, slots_of(recipe, values, profile)
    taken = {
        text for slot in slots if slot.name in ("measures", "target", "predictors") for text in slot.chosen
    }
    for slot in slots:
        field = fields[slot.name]
        is_open = (
            values.get(slot.name, None if field.is_required() else "") is None and field.default is not None
        )
        if (
            slot.name == "event"
            and field.is_required()
            and not recipe.is_learned
            and _has_no_window(recipe, values)
        ):
            questions["Which window of each trial?"] = _windows(Scope(profile, recipe), values.get("event"))
        elif is_open and slot.name == "analysis" and design:
            questions["What do you want to know?"] = _designs(recipe, values, profile)
        elif is_open and ((options := _options(recipe, slot, design, taken)) or field.is_required()):
            questions[WORDS["questions"].get(slot.label, f"{slot.label}: which?")] = options
    return questions


def _designs(recipe: Recipe, values: Values, profile: Profile) -> Options:
    (slot,) = (each for each in slots_of(recipe, values, profile) if each.name == "analysis")
    return {
        words: {"analysis": design}
        | {name: None for name in WORDS["asks"].get(design, []) if not values.get(name)}
        for design, words in slot.menu.items()
    }


def _options(recipe: Recipe, slot: Slot, design: str, taken: set[str]) -> Options:
    field = recipe.parameters.model_fields[slot.name]
    if field.annotation in (int, float):
        fitting = [each for each in _ROUND_NUMBERS if field.annotation is float or each >= 1]
        return {f"{'±' if slot.name == 'margin' else ''}{each:g}": {slot.name: each} for each in fitting}
    options: Options = {}
    for text, words in [each for each in slot.menu.items() if each[0] not in taken][: MAX_CHOICES - 1]:
        options[f"{words} ({text})" if words in options else words] = {
            slot.name: [text] if slot.is_list else text
        }
    if options and design == "compare":
        options["All that fit" if slot.is_list else "None of these"] = {slot.name: field.default}
    return options


def _has_no_window(recipe: Recipe, values: Values) -> bool:
    start, stop = (
        values.get(name, recipe.parameters.model_fields[name].default) for name in ("start", "stop")
    )
    return not values.get("until") and start == stop == 0


def _windows(scope: Scope, event: object) -> Options:
    """Return the stretches between events, and a few after and before each. With an `event`, only its own."""
    names = [each.name for each in scope.events]
    options: Options = {
        f"{a} to {b}": {"event": a, "until": b} for a, b in pairwise(names) if event in (None, a)
    }
    for name in [event] if event else names:
        options |= {f"the {each:g} s after {name}": {"event": name, "stop": each} for each in (0.5, 1)}
        options[f"the 0.5 s before {name}"] = {"event": name, "start": -0.5}
    return options
