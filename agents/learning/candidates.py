"""A recipe that is not admitted yet: as a model writes it, and as the files of its folder."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import yaml
from pydantic import BaseModel, Field, ValidationError

from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.recipes.lab import SHARED_FILES

KINDS = [
    "eeg",
    "meg",
    "ieeg",
    "events",
    "spikes",
    "fluorescence",
    "traces",
    "tables",
    "trials",
    "networks",
    "morphologies",
    "expression",
    "arrays",
    "movement",
]
_LONGEST_FILE = 100_000


class Check(BaseModel):
    """What the recipe must find in its own simulation."""

    settings: list[Setting] = Field(description="The parameters to run it with on the simulated data")
    finding: str = Field(description="The name of the finding that measures the planted effect")
    value: float = Field(description="Its true value in the simulation")
    tolerance: float = Field(
        description="How far the estimate may stray; without the effect it must lie outside"
    )
    target: str = Field(
        "", description="The simulated column or trace for the placebo to shuffle, if it tests one"
    )
    unit_column: str = Field("", description="The simulated column of the units, if rows are nested in them")


class Taught(BaseModel):
    """The step that a recipe was learned from, and the settings that repeat it. It is kept with each version."""

    FILE: ClassVar[str] = "taught.json"

    run: str
    step: int
    settings: list[Setting]


class Front(BaseModel):
    name: str = Field(description="Two or three lower-case words joined by underscores")
    aim: str = Field(description="One line, with no full stop")
    data: list[str] = Field(description="The kinds of data that it takes")
    asks: list[str] = Field(
        description="Five to twenty lower-case phrases that by themselves name this analysis"
    )
    examples: list[str] = Field(description="Three questions that it answers, in your own words")
    check: Check


class Written(Front):
    manual: str = Field(description="Markdown with the sections Method, Pitfalls and Reading the result")
    code: str = Field(description="analysis.py")
    simulation: str = Field(description="simulation.py")


class Candidate(Written):
    origin: str
    source: str = ""
    licence: str = ""

    @classmethod
    def read(cls, files: Mapping[str, str]) -> Self:
        try:
            _, front, manual = files["RECIPE.md"].split("---\n", 2)
            parts = {
                "manual": manual.strip(),
                "code": files["analysis.py"],
                "simulation": files["simulation.py"],
            }
            return cls.model_validate(dict(yaml.safe_load(front)) | parts)
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"In RECIPE.md, {'.'.join(map(str, first['loc']))}: {first['msg'].lower()}."
            ) from None
        except (ValueError, TypeError, yaml.YAMLError):
            raise InputError("RECIPE.md must begin with YAML between two lines of ---.") from None

    def files(self, version: int) -> dict[str, str]:
        front: dict[str, Any] = self.model_dump(
            exclude={"manual", "code", "simulation"}, exclude_defaults=True
        )
        head = yaml.safe_dump(front | {"version": version}, sort_keys=False, allow_unicode=True, width=110)
        texts = (f"---\n{head}---\n\n{self.manual}", self.code, self.simulation)
        if max(map(len, texts)) > _LONGEST_FILE:
            raise InputError(f"A recipe's file may have at most {_LONGEST_FILE:,} characters.")
        return {name: text.strip() + "\n" for name, text in zip(SHARED_FILES, texts, strict=True)}
