"""A recipe's parameters as people type them: on the command line, in a form, in a model's plan."""

import json
from collections.abc import Mapping
from typing import Any, get_origin

from pydantic import ValidationError

from nissl.errors import InputError
from nissl.phrases import listed
from nissl.recipes.catalog import Recipe
from nissl.recipes.slots.labels import wording

Values = dict[str, Any]


def checked(
    recipe: Recipe, values: Mapping[str, Any], by_name: bool = False, is_whole: bool = True
) -> Values:
    """Return all parameters, defaults included, or an error with the labels of those at fault.

    `by_name` gives their names instead, for whoever typed the names. Unless `is_whole`, the values may lack
    required ones, and then come back as they are.
    """
    try:
        return recipe.parameters.model_validate(values).model_dump(mode="json")
    except ValidationError as error:
        if faults := [each for each in error.errors() if is_whole or each["type"] != "missing"]:
            raise InputError(" ".join(_problem(recipe, each, by_name) for each in faults)) from None
        return dict(values)


def from_text(recipe: Recipe, texts: Mapping[str, str]) -> Values:
    """Return values for the named parameters. A list is written `a, b`, or as JSON if an item has a comma."""
    values: Values = {}
    for name, text in texts.items():
        field, text = recipe.parameters.model_fields.get(name), text.strip()
        if field is None or get_origin(field.annotation) is not list:
            values[name] = text
        elif text.startswith("["):
            try:
                values[name] = json.loads(text)
            except json.JSONDecodeError:
                raise InputError(f'A list must be written like a, b or ["a", "b"], got {text!r}.') from None
        else:
            values[name] = [item.strip() for item in text.split(",") if item.strip()]
    return values


def as_text(value: object) -> str:
    """Return one value as the text that `from_text` reads."""
    if isinstance(value, list):
        awkward = any("," in str(item) or str(item).startswith("[") for item in value)
        return json.dumps(value, ensure_ascii=False) if awkward else ", ".join(map(str, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def explain(recipe: Recipe) -> dict[str, str]:
    """Return each parameter's description with its default."""
    return {
        name: f"{field.description} "
        + ("(required)" if field.is_required() else f"(default: {as_text(field.default) or 'empty'})")
        for name, field in recipe.parameters.model_fields.items()
        if not field.exclude
    }


def _problem(recipe: Recipe, error: Any, by_name: bool) -> str:
    name, fields = str(error["loc"][0]), explain(recipe)
    if name not in fields:
        return f"{recipe.name} has no parameter {name!r}. It has {listed(fields, most=30)}."
    label = name if by_name else wording(recipe, name).label
    if error["type"] == "missing":
        description = recipe.parameters.model_fields[name].description
        return f"{recipe.name} needs {name} ({description})." if by_name else f"{label}: nothing is chosen."
    if error["type"] == "value_error":
        return f"{label}: {error['ctx']['error']}."
    return f"{label}: {error['msg'].lower()}, got {error['input']!r}."
