"""A step's values after a person has picked from its menus, or typed into them."""

from collections.abc import Mapping

from nissl.parameters import Condition
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.settings import Values, checked, from_text
from nissl.recipes.slots.asking import fitting
from nissl.recipes.slots.labels import WORDS
from nissl.recipes.slots.menus import Slot, design_of, slots_of

# No parameter can have this name.
RECIPE = "@recipe"
# These mean the same in every recipe whose menu has their value.
_CARRIED = (
    "target",
    "groups",
    "where",
    "unit_where",
    "covariates",
    "unit",
    "table",
    "session",
    "task",
    "channels",
)


def editable(recipe: Recipe, values: Values, profile: Profile) -> list[Slot]:
    """Return the choice of analysis, and then the recipe's own slots."""
    menu = {each.name: each.aim for each in fitting(profile)}
    menu[recipe.name] = recipe.aim
    return [Slot(RECIPE, "Analysis", recipe.aim, [recipe.name], menu), *slots_of(recipe, values, profile)]


def edited(
    recipe: Recipe, values: Values, typed: Mapping[str, str], profile: Profile
) -> tuple[Recipe, Values]:
    """Return the recipe and its values with texts applied by slot. Raises InputError if one does not fit.

    An empty text restores the default. What another analysis needs and was not given stays open, to be asked.
    """
    if (typed.get(RECIPE) or recipe.name) != recipe.name:
        recipe, values = _switched(catalog.find(typed[RECIPE]), values, profile)
    before, texts = design_of(recipe, values), {name: text for name, text in typed.items() if name != RECIPE}
    outdated = {slot.name for slot in slots_of(recipe, values, profile) if slot.follows in texts}
    values = {name: value for name, value in values.items() if name not in {*texts, *outdated}}
    values |= from_text(recipe, {name: text for name, text in texts.items() if text.strip()})
    if (design := design_of(recipe, values)) != before:
        unused = [
            name for name, said in WORDS["slots"].items() if design not in said.get("designs", [design])
        ]
        values = {name: value for name, value in values.items() if name not in unused}
    values = checked(recipe, values, is_whole=False)
    if design != before:
        values |= {name: None for name in WORDS["asks"].get(design, []) if not values.get(name)}
    filters = [] if recipe.is_learned else [name for name in ("where", "unit_where") if texts.get(name)]
    return recipe, values | {name: _pooled(values[name]) for name in filters}


def _switched(recipe: Recipe, values: Values, profile: Profile) -> tuple[Recipe, Values]:
    """Return another recipe with those of the values that it can use."""
    kept = {
        name: values[name] for name in _CARRIED if values.get(name) and name in recipe.parameters.model_fields
    }
    offered = {slot.name: set(slot.menu) for slot in slots_of(recipe, {}, profile)}
    for slot in slots_of(recipe, kept, profile):
        is_unknown = not slot.takes_text and not set(slot.chosen) <= offered.get(slot.name, set())
        if slot.name in kept and (is_unknown or (slot.follows and slot.follows not in kept)):
            del kept[slot.name]
    return recipe, kept


def _pooled(conditions: list[str]) -> list[str]:
    """Return the conditions with several values of one column as alternatives, since no row has both."""
    values: dict[str, list[str]] = {}
    others = []
    for each in map(Condition.parse, conditions):
        if each.operator == "=":
            values.setdefault(each.column, []).append(each.value)
        else:
            others.append(str(each))
    return [*(f"{column} = {'|'.join(each)}" for column, each in values.items()), *others]
