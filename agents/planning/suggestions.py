"""The answer to "what can you do with this data?" without a model: a menu of the analyses that fit."""

from nissl.errors import InputError
from nissl.profile import Profile
from nissl.recipes.reading.questions import MAX_CHOICES, Clarification, OfferedChoice, Unclear
from nissl.recipes.slots import asking


def offer(profile: Profile) -> InputError:
    """Return the question that offers every analysis that fits. The slots of the chosen one are asked next."""
    if not (offered := choices(profile)):
        return InputError("No recipe fits this data. With ANTHROPIC_API_KEY set, I look further.")
    question = "Here is what I can do with this data. Which shall it be?"
    return Unclear(Clarification(question=question, choices=offered))


def choices(profile: Profile) -> list[OfferedChoice]:
    """Return a choice for each analysis that fits, leaving room for one more."""
    found = []
    for label, (recipe, start) in asking.analyses(profile).items():
        values, pins = asking.stored(recipe, start)
        steps = [{"recipe": recipe.name, "parameters": values}]
        found.append(OfferedChoice(label=label, pins=pins | {"steps": steps}))
    return found[: MAX_CHOICES - 1]
