"""Parameters that a question left empty: the recipe's preview finds them in the data, or the person is asked."""

from collections.abc import Callable

from nissl.errors import Ambiguous
from nissl.findings import Preview
from nissl.parameters import with_answer
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading.questions import Unclear, choose, one_turn
from nissl.recipes.settings import Values, checked


def settle(
    recipe: Recipe, values: Values, pinned: Values, preview: Callable[[Values], Preview]
) -> tuple[Preview, Values]:
    """The preview, and the parameters that it stands for. Raises Unclear until each open choice is `pinned`."""
    while True:
        try:
            found = preview(values)
        except Ambiguous as open_choice:
            name = open_choice.parameter
            # Else it is a filter whose value the data lacks.
            is_parameter = name in recipe.parameters.model_fields
            if not is_parameter and with_answer(values, name, "") == values:
                raise
            try:
                chosen = choose(open_choice.question, {each: each for each in open_choice.options}, pinned)
            except Unclear as unclear:
                raise Unclear(one_turn([unclear.clarification])) from None
            answer = [chosen] if isinstance(values.get(name), list) else chosen
            mended = values | {name: answer} if is_parameter else with_answer(values, name, chosen)
            if (answered := checked(recipe, mended)) == values:
                raise
            values = answered
        else:
            return found, checked(recipe, values | found.settled)
