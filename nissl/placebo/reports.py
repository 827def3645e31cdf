"""What is said about a placebo. Nothing here needs the numerical stack."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from nissl.privacy.reports import Copy

Verdict = Literal["sound", "spurious", "inconclusive"]
FlawKind = Literal[
    "pseudoreplication", "shared units", "shared rows", "selection", "many tests", "best of many",
    "training score", "autocorrelation", "unknown",
]  # fmt: skip
BATCH = "batch.json"
IN_ORDER = "the order of"
IN_NAMES = "the names of files or folders"


class Outline(BaseModel, frozen=True):
    """What is moved and how or, if not `valid`, why nothing can be."""

    valid: bool = False
    text: str = ""
    hideouts: list[str] = []
    """Where the target stays as it is."""
    keeps_averages: bool = False
    """Values move only within people or sessions, so that the average of each stays."""
    unit: str = ""
    """What was sampled as a whole, as the data spells it: a column such as "mouse", or "file". Empty for rows."""
    units: int = 0
    rows: int = 0
    """How many rows, events or files hold the target. With more of them than `units`, they are not independent."""
    is_within: bool = False
    """The target varies inside a unit, and moves only there."""
    is_slow: bool = False
    """Neighbours in time have similar targets, so these move as series or as whole runs."""


class Replacement(Copy):
    """What stands at `original` in one placebo. With a `source`, it is that other file of the data."""

    source: Path | None = None


class Batch(BaseModel):
    """Placebos as the sandbox hands them to the host, or the `refusal` of a target or unit."""

    outline: Outline = Outline()
    placebos: list[list[Replacement]] = []
    refusal: str = ""


class Flaw(BaseModel, frozen=True):
    """What is most likely wrong with a spurious script, in a sentence that names the `line`."""

    kind: FlawKind
    line: int
    text: str
    unit: str = ""
    is_score: bool = False
    """The claim that failed is a model's score, and no p-value."""


class Judgement(BaseModel, frozen=True):
    verdict: Verdict
    reason: str
    runs: int = 0
    flaw: Flaw | None = None
