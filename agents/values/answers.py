"""What a run tells the researcher."""

import math
from pathlib import Path
from typing import Literal

from pydantic import AliasChoices, BaseModel, Field

from nissl.agents.settings import settings
from nissl.agents.values.lessons import Offer
from nissl.agents.values.plans import Step, steps_named
from nissl.errors import InputError
from nissl.findings import Finding, Reported
from nissl.phrases import left_out, summed_up
from nissl.placebo.reports import Flaw
from nissl.recipes.harness.queries import Query
from nissl.styles import Style

Fault = Literal["input", "other"]


def fault_of(error: Exception) -> Fault:
    return "input" if isinstance(error, InputError) else "other"


def agree(one: Finding, other: Finding, tolerance: float) -> bool:
    """Return whether two findings have the same numbers, within a relative `tolerance`. Names are not compared."""
    numbers = ([each.value, *(each.interval or (0, 0)), each.p or 0, each.n or 0] for each in (one, other))
    return all(math.isclose(a, b, rel_tol=tolerance, abs_tol=1e-12) for a, b in zip(*numbers, strict=True))


class Placebo(BaseModel, frozen=True):
    """What became of a script on data with the effect destroyed. `runs` is 0 where no placebo is valid."""

    verdict: Literal["sound", "spurious", "inconclusive"]
    reason: str
    runs: int = 0
    # Of someone's own script that is spurious: what is wrong, and a recipe that answers its question.
    flaw: Flaw | None = None
    sound_analysis: Step | None = None


class CodeAttempt(BaseModel, frozen=True):
    """One script that the Coder wrote, and what became of it. A rehearsal never met the real data."""

    folder: Path
    # Older runs stored it under the second name.
    is_rehearsal: bool = Field(default=False, validation_alias=AliasChoices("is_rehearsal", "is_probe"))
    outcome: str
    findings: list[Finding] = []


class CorrectedTest(BaseModel, frozen=True):
    """A step's main test, corrected for all that were approved with it (Holm)."""

    step: int
    name: str
    p: float
    corrected: float
    # How many tests it was corrected with, failed ones included; 0 in older runs.
    among: int = 0
    # The run in which it was corrected, if this one only repeats it.
    run: str = ""


class Part(BaseModel):
    """How one step ended. `folder` holds its code and, under `output`, its files.

    The folder is relative to NISSL_HOME, so that the home can be moved or restored elsewhere.
    """

    number: int
    title: str
    recipe: str
    folder: Path
    result: Reported = Reported()
    failure: str = ""
    fault: Fault = "other"
    # Its code recorded its steps. Runs from before there was such a record have none.
    has_methods: bool = False
    # The id of the run whose result this is a copy of. Nothing was computed, so it is no new try.
    copied_from: str = ""
    # The rest is for code that is not a recipe. A result with open `objections` is unverified.
    # `method` is the plan that the code was written to, which is not what it did.
    method: str = ""
    tries: list[CodeAttempt] = []
    placebo: Placebo | None = None
    objections: list[str] = []

    @property
    def location(self) -> Path:
        return settings().home / self.folder

    @property
    def is_worded(self) -> bool:
        """Whether it states its own answer: it is a recipe, or a measure that the engine tested."""
        return bool(self.recipe or self.result.statement)

    @property
    def figures(self) -> list[Path]:
        return [self.location / "output" / name for name in self.result.figures]


class Drawn(BaseModel, frozen=True):
    """A figure as it now looks, and the results' figures, its `sources`, that it was made from.

    `style` sums up what replies have changed. There are several sources where figures were set as one, and
    `is_new` marks the first drawing of those. All paths are of PNGs, relative to NISSL_HOME.
    """

    path: Path
    title: str
    legend: str = ""
    sources: list[Path]
    style: Style = Style()
    is_new: bool = False

    @property
    def location(self) -> Path:
        return settings().home / self.path


class Rating(BaseModel, frozen=True):
    """A person's mark on an answer. A "wrong" `is_explained` once they have replied to it."""

    by: str
    is_right: bool
    at: float
    is_explained: bool = False


class Answer(BaseModel):
    """`reading` is the Interpreter's prose, and `template` is the same before numbers were filled in."""

    parts: list[Part]
    reading: str = ""
    template: str = ""
    # One conclusion for each of the plan's branches, or none at all; and their templates.
    conclusions: list[str] = []
    conclusion_templates: list[str] = []
    family: list[CorrectedTest] = []
    # Asked after an earlier result of the same thread had been seen.
    exploratory: bool = False
    # The steps of which that holds. Older runs name none, and mean all.
    exploratory_steps: list[int] = []
    # How the data differs from that of the thread's result before it.
    data_change: str = ""
    # A file changed while the steps ran, so their results belong to no known version of the data.
    is_of_changing_data: bool = False
    remarks: list[str] = []
    # The numbers of a direct answer, which test nothing, and the query that a follow-up patches.
    looked_up: list[Finding] = []
    query: Query | None = None
    warnings: list[str] = []
    notes_on_data: list[str] = []
    # What an errand hands over, relative to NISSL_HOME; and the runs that it has deleted.
    files: list[Path] = []
    deleted: list[str] = []
    # The figures that an errand has drawn anew or brought back, and the errand that it has taken back.
    drawn: list[Drawn] = []
    undone: str = ""
    offers: list[Offer] = []
    simulated: bool = False
    seconds: float = 0
    ratings: list[Rating] = []

    def is_exploratory(self, step: int) -> bool:
        return self.exploratory and step in (self.exploratory_steps or [step])

    @property
    def standing_ratings(self) -> dict[str, Rating]:
        """Return each person's last mark."""
        return {each.by: each for each in self.ratings}

    @property
    def sound_analysis(self) -> Step | None:
        return next((part.placebo.sound_analysis for part in self.parts if part.placebo), None)

    @property
    def is_disputed(self) -> bool:
        return not all(each.is_right for each in self.standing_ratings.values())

    @property
    def findings(self) -> list[Finding]:
        return [finding for part in self.parts for finding in part.result.findings]

    def reported(self) -> list[dict[str, object]]:
        """Return the findings for programs, each with what qualifies it beyond its own step."""
        corrected = {(test.step, test.name): {"p_corrected": test.corrected} for test in self.family}
        looked_up = [each.model_dump(mode="json", exclude_defaults=True) for each in self.looked_up]
        return looked_up or [
            finding.model_dump(mode="json", exclude_defaults=True)
            | corrected.get((part.number, finding.name), {})
            | ({"unverified": True} if part.objections else {})
            for part in self.parts
            for finding in part.result.findings
        ]

    @property
    def figures(self) -> list[Path]:
        return [figure for part in self.parts for figure in part.figures]

    @property
    def caveats(self) -> list[str]:
        """Return the reasons to doubt the result, the gravest first."""
        return summed_up(self._every_caveat())

    def _every_caveat(self) -> list[str]:
        return [*self.warnings, *(text for part in self.parts for text in part.result.caveats)]

    @property
    def notes(self) -> list[str]:
        """Return notes on how the data was read and treated."""
        own = (text for part in self.parts for text in part.result.notes)
        caveats = set(self._every_caveat())
        return summed_up(note for note in (*self.notes_on_data, *own) if note not in caveats)

    def paragraphs(self) -> list[tuple[str, str]]:
        """Return the answer as (lead, text) pairs. A front door shows the lead in bold."""
        shown = (
            [("Simulated data.", "The effect was planted; nobody was recorded.")] if self.simulated else []
        )
        for part in self.parts:
            if part.objections and not part.failure:
                which = f"Step {part.number} is unverified." if len(self.parts) > 1 else "Unverified."
                shown.append((which, f"Do not rely on its numbers. {' '.join(part.objections)}"))
        # Code that a model wrote states no verdict of its own, so the reading of it comes first.
        reading_first = bool(self.conclusions) or not all(part.is_worded for part in self.parts)
        if self.reading and reading_first:
            shown.append(("", self.reading))
        shown += [(f"{number}.", text) for number, text in enumerate(self.conclusions, 1)]
        excluded_in: dict[str, list[int]] = {}
        for part in self.parts:
            step = f"Step {part.number}: " if len(self.parts) > 1 else ""
            statement, excluded = part.result.statement, left_out(part.result.exclusions)
            if part.failure:
                shown.append((f"{step}Failed.", part.failure))
            elif statement:
                shown.append((step + statement.verdict, f"{statement.text} {excluded}".strip()))
            elif excluded:
                excluded_in.setdefault(excluded, []).append(part.number)
            if (checked := part.result.robustness) and not part.failure:
                shown.append(("", f"{'' if statement else step}{checked.sentence} {checked.offer}".strip()))
        for excluded, numbers in excluded_in.items():
            shown.append((f"{steps_named(numbers).capitalize()}:" if len(self.parts) > 1 else "", excluded))
        if self.reading and not reading_first:
            shown.append(("", self.reading))
        return shown + [("", remark) for remark in self.remarks]

    def text(self) -> str:
        return "\n\n".join(f"{lead} {text}".strip() for lead, text in self.paragraphs())
