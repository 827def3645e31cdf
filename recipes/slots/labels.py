"""What each parameter is called in front of a researcher. The words are in labels.toml."""

import re
import tomllib
from pathlib import Path

from pydantic import BaseModel

from nissl.recipes.catalog import Recipe

WORDS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_IF_EMPTY = re.compile(r"(?:\(|; )([^();]+) if (?:empty|0)\b|[(;] ?0(?::| lets| gives| is) ([^()]+)")


class Wording(BaseModel, frozen=True):
    """One slot of labels.toml, which explains the fields."""

    label: str
    empty: str = ""
    unit: str = ""
    offers: str = ""
    also: list[str] = []
    designs: list[str] = []
    rare: bool = False
    compares: bool = False
    several: bool = False


def wording(recipe: Recipe, name: str, design: str = "") -> Wording:
    """Return the words for a parameter. Its description supplies those that are not listed, and a lab's own label."""
    fields = recipe.parameters.model_fields
    description = fields[name].description or ""
    clause = re.split(r" \(|[;:,]|\. |\.$", re.sub(r"^(The|An?) ", "", description))[0] or name.replace(
        "_", " "
    )
    own = {"label": clause[0].upper() + clause[1:]}
    if said := _IF_EMPTY.search(description):
        own["empty"] = re.sub(r"^found$|.*\bchoose$", "found from the data", said[1] or said[2])
    listed = WORDS["slots"].get(name, {})
    if recipe.is_learned:
        return Wording(**own, offers=listed.get("offers", ""))
    if name == "target" and "groups" not in fields:
        # It is a behaviour, a map or an annotation here, and no groups are compared.
        return Wording(**own, offers="column")
    under = WORDS["under"].get(design, {}) | WORDS["under"].get(recipe.name, {})
    label = under.get(name) or listed.get("label", own["label"])
    return Wording.model_validate(listed | own | {"label": label})
