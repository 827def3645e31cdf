"""What no card, answer or refusal may show. The `run_recipe` fixture checks every recipe's text with it."""

import re
from functools import cache

from nissl.recipes import catalog

CODE = re.compile(
    r"`(?!nissl |datalad |git )[a-z]\w*`|[!=<>]=|\w=\w|\w\|\w|\w\.\w+\(|\b[Ss]et \w+ to\b|\bparameters?\b"
    r"|\b(nan|NaN|inf|None\b(?! ))\b|\(\s*\)|\['"
    r"|(?<![\w.,−-])(?<!to )(?<!from )0 (?!ms\b|is\b|as\b|vs\b|minus\b)[a-z]+s\b"
)


@cache
def _names():
    recipes = catalog.shipped().values()
    names = {name for each in recipes for name in (each.name, *each.parameters.model_fields)}
    return {name for name in names if "_" in name}


def internals(text, of_data=""):
    """Return the code, zero counts, and names of recipes or parameters in a text. `of_data` has the data's names."""
    named = [word for word in re.findall(r"\w+", text) if word in _names() and word not in of_data]
    return [*(each[0] for each in CODE.finditer(text)), *named]
