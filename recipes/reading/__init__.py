"""Recipe mode: from a question's words to recipes and parameters, with no language model.

Words are bound through what recipes declare, the data's own descriptions and the field's general vocabulary.
What could change the analysis and is not understood becomes a question.

Start at `binder.bind`. It drops `asides`, cuts the `sentence` into `steps`, each with the recipe that `retrieval`
ranks first, and stops at `refusals`. The readers listed in `filling` claim words for the recipe's parameters, and
the words that nobody claimed go to `leftovers`, which asks about the `telling` ones.
"""

from collections.abc import Sequence

from nissl.profile import Profile
from nissl.recipes.reading.binder import Call
from nissl.recipes.reading.questions import Clarification, OfferedChoice, Unclear
from nissl.recipes.reading.routing.instructions import is_instruction
from nissl.recipes.reading.routing.participants import bind
from nissl.recipes.reading.routing.retrieval import names_analysis
from nissl.recipes.reading.settling import settle

__all__ = [
    "Call",
    "Clarification",
    "OfferedChoice",
    "Unclear",
    "bind",
    "is_instruction",
    "is_whole",
    "names_analysis",
    "settle",
]


def is_whole(text: str, profile: Profile, earlier: Sequence[Call]) -> bool:
    """Return whether the text is a question by itself, rather than a change to the earlier ones."""
    return names_analysis(text)
