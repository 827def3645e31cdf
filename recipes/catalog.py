"""Finding recipes, and reading what their folders say."""

import json
import re
import runpy
from collections.abc import Iterable
from functools import cache, cached_property
from pathlib import Path

import yaml
from pydantic import BaseModel

from nissl.errors import InputError
from nissl.phrases import listed
from nissl.recipes import lab
from nissl.recipes.declared import Declared, as_model
from nissl.recipes.imports.upgrading import upgraded

_LAYOUTS = {
    "traces": "A table of traces needs an evenly stepped column called time or frame, and a column for each of "
    "three or more cells.",
    "spikes": "I read spikes from NWB, from a Phy or Kilosort folder (spike_times.npy in samples, and "
    "spike_clusters.npy), or from a CSV file with just the columns unit and spike_time.",
}


class Recipe(BaseModel, frozen=True):
    """`asks` are phrases that name this analysis. The router learns from them and from the `examples`.

    `hints` count as more examples. Unlike `asks`, they name the recipe only on data that it takes.
    A recipe is asked `instead_of` those that would read its data as mere traces or tables.
    `pace` is the seconds that it takes for each gigabyte of files, unless its preview gives a time.
    Any one entry of `data` suffices, and an entry such as "traces+networks" needs both kinds.
    """

    name: str
    aim: str
    data: list[str]
    version: int
    origin: str
    asks: list[str]
    hints: list[str] = []
    examples: list[str]
    extra: str = ""
    pace: float = 0
    instead_of: list[str] = []
    manual: str
    folder: Path
    declared: list[Declared] | None = None

    @property
    def is_learned(self) -> bool:
        return self.declared is not None

    @property
    def source(self) -> str:
        """The code to run. A lab's own has its imports upgraded, which raises InputError if one is gone."""
        code = (self.folder / "analysis.py").read_text(encoding="utf-8")
        what = f"Version {self.version} of the lab's recipe {self.name}"
        return upgraded(code, what) if self.is_learned else code

    def passages(self, section: str) -> list[str]:
        """Return the manual's paragraphs and list items under a heading, as plain text."""
        found = re.search(rf"^## {re.escape(section)}\n(.*?)(?=^## |\Z)", self.manual, re.M | re.S)
        pieces = re.split(r"\n\s*\n|^- ", found[1], flags=re.M) if found else []
        return [" ".join(piece.replace("`", "").split()) for piece in pieces if piece.strip()]

    def fits(self, kinds: set[str]) -> bool:
        return any(set(entry.split("+")) <= kinds for entry in self.data)

    @cached_property
    def parameters(self) -> type[BaseModel]:
        """The recipe's Parameters model. Only a shipped recipe's module is run to get it."""
        if self.declared is not None:
            return as_model(self.declared)
        model: type[BaseModel] = runpy.run_path(str(self.folder / "analysis.py"))["Parameters"]
        return model


@cache
def shipped() -> dict[str, Recipe]:
    recipes = [_read(file) for file in sorted(Path(__file__).parent.glob("*/*/RECIPE.md"))]
    return {recipe.name: recipe for recipe in recipes}


def learned() -> dict[str, Recipe]:
    """The lab's own recipes, each in the version that is in use."""
    return {recipe.name: recipe for recipe in map(_learned, lab.in_use())}


def available() -> dict[str, Recipe]:
    # A lab's recipe stays in use if a later release ships one of the same name.
    return shipped() | learned()


def find(name: str, version: int = 0) -> Recipe:
    """Return the recipe of this name. `version` picks one of a learned recipe's."""
    if version:
        return _learned(lab.folder(name, version))
    try:
        return available()[name.strip().lower().replace("-", "_")]
    except KeyError:
        raise InputError(f"There is no recipe {name!r}. There are {listed(available(), most=60)}.") from None


def is_shipped_name(name: str, version: int) -> bool:
    """Return whether a step's name and version mean a shipped recipe. Only a lab's own are run by version."""
    return not version and name in shipped()


def code_for(name: str, version: int, script: str, is_stored: bool = True) -> str:
    """Return the code that a step runs: a shipped recipe's as it is today, else its `script`, else a lab's recipe's.

    A script that `is_stored` may be from an earlier release, and has its imports upgraded.
    """
    if is_shipped_name(name, version):
        return shipped()[name].source
    if not script:
        return find(name, version).source
    return upgraded(script) if is_stored else script


@cache
def _learned(folder: Path) -> Recipe:
    return _read(folder / "RECIPE.md", json.loads((folder / lab.DECLARED).read_bytes()))


def _read(file: Path, declared: object = None) -> Recipe:
    _, front, manual = file.read_text(encoding="utf-8").split("---\n", 2)
    fields = {"manual": manual.strip(), "folder": file.parent, "declared": declared}
    return Recipe.model_validate(yaml.safe_load(front) | fields)


def layouts_for(needs: Iterable[str], held: Iterable[str]) -> list[str]:
    """Return how to save each kind of data that a recipe needs and a data set lacks, where that is not plain."""
    lacking = {kind for entry in needs for kind in entry.split("+")} - set(held)
    return [layout for kind, layout in _LAYOUTS.items() if kind in lacking]
