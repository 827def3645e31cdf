"""What is wanted, as the reader, the form and the Planner all hand it on."""

from typing import NamedTuple

from nissl.recipes.settings import Values

TABLE, RELATING, CLASSIFYING = "compare_groups", "association", "classify_rows"


class Request(NamedTuple):
    """The measure, as its recipe, with the design, contrast, filters, window and options as its parameters."""

    recipe: str
    parameters: Values


def as_design(request: Request) -> Request:
    """Return a request on a table in the parameters that all measures share, whichever of three recipes it has."""
    values = dict(request.parameters)
    if request.recipe == CLASSIFYING:
        values.pop("permutations", None)
        return Request(TABLE, values | {"analysis": "predict", "measures": values.pop("features", [])})
    if request.recipe != RELATING:
        return request
    columns, outcome = values.get("measures", []), values.pop("outcome", "")
    measures, predictors = ([outcome], columns) if outcome else (columns[:1], columns[1:])
    if not outcome and len(columns) > 2:
        measures, predictors = columns, []
    return Request(TABLE, values | {"analysis": "relate", "measures": measures, "predictors": predictors})


def as_recipe(request: Request, has_classes: bool) -> Request:
    """Return a request on a table under the recipe for its design. It may have parameters that this one lacks."""
    values = request.parameters
    analysis, measures, predictors = (
        values.get("analysis"),
        values.get("measures", []),
        values.get("predictors", []),
    )
    if request.recipe == TABLE and analysis == "predict" and has_classes:
        return Request(CLASSIFYING, values | {"features": measures or predictors})
    if request.recipe != TABLE or analysis != "relate" or values.get("target"):
        return request
    if len(measures) == 1 and (predictors or not values.get("jointly")):
        return Request(RELATING, values | {"measures": predictors, "outcome": measures[0]})
    if len(predictors) == 1:
        return Request(RELATING, values | {"outcome": predictors[0], "jointly": False})
    return Request(RELATING, values | {"measures": [*measures, *predictors], "jointly": False})
