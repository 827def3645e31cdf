"""What the lab asks Nissl to learn, and what Nissl proposes to keep."""

from typing import Literal

from pydantic import BaseModel

from nissl.recipes.lab import Default

Offer = Literal["data_default", "lab_default", "recipe", "repair"]
OFFERS: dict[Offer, str] = {
    "data_default": "Save as default for this data",
    "lab_default": "Save as default for the lab",
    "recipe": "Save as recipe",
    "repair": "Repair the recipe",
}


class Teaching(BaseModel, frozen=True):
    """`place` is a repository or a folder to import, and `name` what to roll back, to `version`."""

    kind: Offer | Literal["paper", "import", "rollback"]
    paper: str = ""
    place: str = ""
    name: str = ""
    version: int | None = None


class Lesson(BaseModel, frozen=True):
    """A change that waits for approval: `defaults`, the withdrawal of one, or which version of a recipe is used.

    With `files` that version is new. `base` is the version that the `difference` was taken from.
    """

    done: str
    checks: list[str] = []
    difference: str = ""
    defaults: list[Default] = []
    withdraws: str = ""
    name: str = ""
    base: int = 0
    version: int = 0
    files: dict[str, str] = {}
