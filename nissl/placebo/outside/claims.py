"""What one run of a script claimed, as the sandbox hands it to the host. Nothing here needs the numerical stack."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat

CLAIMS = "claims.json"
OWN = "own formula"
"""Stands for the function where a script works out a p-value itself."""
_Name = Annotated[str, Field(max_length=200)]


class Inputs(BaseModel, frozen=True):
    """What a test or a score was computed from. Digests tell whether that differs between two runs."""

    rows: int = 0
    digest: int = 0
    outcome: int = 0
    """A digest of a model's dependent variable, or 0 where there is no model."""
    samples: list[list[int]] = []
    """A few digests of single values from each sample."""
    autocorrelation: FiniteFloat = 0
    duplicates: int = 0


class Claim(BaseModel, frozen=True):
    """The p-values or the score that one line gave, and that the script then used."""

    line: int
    route: int = 0
    """A digest of the lines through which `line` was reached."""
    function: _Name
    term: _Name = ""
    values: Annotated[list[FiniteFloat], Field(min_length=1)]
    """The smallest p-values, after the script's own correction; or the one score, where higher is better."""
    first: FiniteFloat = 1
    """The first test's own p. It shows how the placebo moves these tests, which the smallest of many does not."""
    chance: FiniteFloat | None = None
    """Only a score has one."""
    count: int = 1
    """How many tests these are, or of how many the score is the best. A corrected family is one test."""
    picked_at: int = 0
    """The line that takes the best of several scores."""
    is_shown: bool = True
    """If not, the p-values were only compared with a threshold."""
    is_last: bool = True
    """No other claim follows it."""
    names_target: bool = False
    is_resampled: bool = False
    is_on_training_rows: bool = False
    inputs: Inputs = Inputs()

    @property
    def key(self) -> tuple[int, int, str, str]:
        return self.line, self.route, self.function, self.term


class Event(BaseModel, frozen=True):
    """A step that may explain a flaw. To "select" is to fit to labels, or to run many tests that are no claim."""

    kind: Literal["split", "split by group", "select"]
    line: int
    function: _Name
    rows: int


class Claimed(BaseModel, frozen=True):
    claims: list[Claim] = []
    events: list[Event] = []
    """In the order in which each first happened."""
    choices: dict[int, int] = {}
    """For each line that ranks or thresholds an array, a digest of what it chose."""


def read_claims(folder: Path) -> Claimed:
    file = folder / CLAIMS
    return Claimed.model_validate_json(file.read_bytes()) if file.is_file() else Claimed()
