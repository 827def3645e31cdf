"""All that is known of a run that has ended, in one place."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nissl.agents.inputs import run_folder, sources
from nissl.agents.store import runs
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Plan, Step
from nissl.errors import NisslError
from nissl.phrases import listed
from nissl.profile import Profile
from nissl.recipes import catalog


class Analysis(NamedTuple):
    """A step as it was planned, and how it ended. `labels` are what a text calls its run's steps, by number."""

    step: Step
    part: Part
    labels: Mapping[int, str]

    @property
    def label(self) -> str:
        return self.labels[self.part.number]

    @property
    def title(self) -> str:
        return self.part.title or self.step.title

    @property
    def heading(self) -> str:
        return f"{self.label}: {self.title}".removesuffix(": ")

    @property
    def is_shipped(self) -> bool:
        return catalog.is_shipped_name(self.part.recipe, self.step.version)

    @property
    def is_spurious(self) -> bool:
        return self.part.placebo is not None and self.part.placebo.verdict == "spurious"

    @property
    def doubt(self) -> str:
        """Return the word that must stand beside this result wherever it is given."""
        if self.part.failure:
            return "failed"
        return "spurious" if self.is_spurious else "unverified" if self.part.objections else ""


@dataclass(frozen=True)
class RunEvidence:
    """`earlier` are the runs that this one follows, oldest first."""

    run: Run
    answer: Answer
    plan: Plan
    profile: Profile
    manifest: run_folder.Manifest
    earlier: list[Run]
    cost_usd: float
    labels: Mapping[int, str]

    @property
    def data_name(self) -> str:
        if sources.is_message_folder(self.profile.name):
            return listed(self.manifest.inputs, most=3) or "Attached files"
        return self.profile.name

    @property
    def analyses(self) -> list[Analysis]:
        parts = [part for part in self.answer.parts if part.number in self.labels]
        return [Analysis(self.plan.steps[part.number - 1], part, self.labels) for part in parts]

    @property
    def finished(self) -> list[Analysis]:
        return [each for each in self.analyses if not each.part.failure]


def step_labels(plan: Plan) -> dict[int, str]:
    return {number: f"Step {number}" for number in range(1, len(plan.steps) + 1)}


def gather(run: Run, answer: Answer) -> RunEvidence:
    if not (run.plan and run.profile):
        raise NisslError(f"Run {run.id} has no plan, so there is nothing to report.")
    if not (run.folder / "run.json").is_file():
        raise NisslError(f"The report could not be written: run.json of run {run.id} is gone.")
    # The Interpreter has been paid for since the caller read the run.
    cost, earlier = max(run.cost_usd, runs.get(run.id).cost_usd), runs.lineage(run)[:-1]
    return RunEvidence(
        run,
        answer,
        run.plan,
        run.profile,
        run_folder.read_manifest(run.folder),
        earlier,
        cost,
        step_labels(run.plan),
    )
