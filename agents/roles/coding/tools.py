"""The Coder's tools. Each runs in the sandbox, and none of them shows the real effect."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from pydantic import BaseModel, Field

from nissl.agents.analyses import step_code
from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.llm.tools import Shown, Tool
from nissl.agents.roles.coding import rehearsal
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Part
from nissl.agents.values.plans import Step
from nissl.agents.verification import static_checks
from nissl.errors import InputError, NisslError
from nissl.phrases import evidence
from nissl.recipes.harness import looking, signatures

LONGEST_SCRIPT = 100_000
_MOST_FINDINGS = 30


class Listing(BaseModel):
    """List the files of the data and of earlier steps, with their sizes."""

    pattern: str = Field("*", max_length=300, description="A shell pattern, such as *events*.tsv")


class Peeking(BaseModel):
    """Show how a file is laid out: a table's columns, the arrays in NWB, HDF5, NumPy or MATLAB, a recording's header.

    Where there is a placebo, it also shows how a table or a text begins.
    """

    file: str = Field(max_length=1000, description="As list_files spells it: NISSL_DATA/participants.tsv")


class LookingUp(BaseModel):
    """Give the signatures and documentation of functions and classes, as installed. A module gives its names."""

    names: list[str] = Field(
        min_length=1, max_length=6, description="Whole paths: nissl.stats.decode, scipy.signal.welch"
    )


class Snippet(BaseModel):
    """Run Python on the rehearsal data, and give what it prints and the PNGs that it saves. No variable is kept."""

    code: str = Field(max_length=LONGEST_SCRIPT)


class Writing(BaseModel):
    """Set the whole script. It is not run."""

    code: str = Field(min_length=1, max_length=LONGEST_SCRIPT)


class Edit(BaseModel):
    """Replace a piece of the script, which must occur in it exactly once. It is not run."""

    old: str = Field(min_length=1)
    new: str = Field(max_length=LONGEST_SCRIPT)


class Trying(BaseModel):
    """Run the script on the rehearsal data. Gives its output, its figure, and what the checks in code object to."""


def edited(script: str, edit: Edit) -> str:
    """Return the script after the edit. Raises InputError unless its old text occurs exactly once."""
    if (count := script.count(edit.old)) != 1:
        raise InputError(f"The old text must occur in the script exactly once, and it occurs {count} times.")
    return script.replace(edit.old, edit.new)


@dataclass
class Toolbox:
    """One step's tools. `script` gives the script as it stands, and `deadline` is on `launching.clock`.

    What a tool's result keeps is the script after it, or the code that it ran.
    """

    run: Run
    number: int
    step: Step
    real: DataView
    script: Callable[[], str]
    deadline: float
    own_null: str = ""

    def tools(self) -> list[Tool]:
        offered: list[tuple[str, type[BaseModel], Callable[[Any], Shown]]] = [
            ("list_files", Listing, self._list_files),
            ("peek", Peeking, self._peek),
            ("look_up", LookingUp, self._look_up),
            ("run_snippet", Snippet, self._run_snippet),
            ("write_script", Writing, lambda given: Shown(text="Written.", kept=given.code)),
            ("edit_script", Edit, lambda given: Shown(text="Edited.", kept=edited(self.script(), given))),
            ("try_script", Trying, lambda _: self.rehearse(self.script())),
        ]
        return [Tool(name, arguments, partial(self.in_time, use)) for name, arguments, use in offered]

    def in_time(self, use: Callable[[Any], Shown], arguments: object) -> Shown:
        """Return what a tool shows. Raises NisslError if the step's time is up, before it or while it runs."""
        self.check_time()
        try:
            with launching.until(self.deadline):
                shown = use(arguments)
        except InputError as error:
            shown = Shown(text=deidentification.scrubber(self.run).text(str(error)), is_error=True)
        self.check_time()
        return shown

    def check_time(self) -> None:
        if launching.clock() > self.deadline:
            raise NisslError(f"The step passed its limit of {settings().step_minutes:g} minutes.")

    @cached_property
    def rehearsal(self) -> rehearsal.Rehearsal:
        """It is made on first use, so a Coder that needs no tool does not pay for it."""
        return rehearsal.prepare(self.run, self.step, self.real)

    def rehearse(self, code: str) -> Shown:
        if not code.strip():
            raise InputError("There is no script yet. Use write_script first.")
        return self._perform(code, is_script=True)

    def _run_snippet(self, given: Snippet) -> Shown:
        return self._perform(given.code, is_script=False)

    def _list_files(self, given: Listing) -> Shown:
        view, variables = self._for_looking()
        mounts = list(map(str, view.mounts))
        return self._printed(view, launching.calling(looking.show_files, variables, mounts, given.pattern))

    def _peek(self, given: Peeking) -> Shown:
        view, variables = self._for_looking()
        mounts, with_values = list(map(str, view.mounts)), self.rehearsal.has_placebo
        return self._printed(
            view, launching.calling(looking.peek, variables, mounts, given.file, with_values)
        )

    def _look_up(self, given: LookingUp) -> Shown:
        no_data = DataView(self.real.path, (), {}, self.real.hidden)
        return self._printed(no_data, launching.calling(signatures.show, given.names))

    def _for_looking(self) -> tuple[DataView, list[str]]:
        """Return the view and its variables. With no placebo, Nissl's own code describes the real data's layout."""
        view, earlier = self.rehearsal.view, rehearsal.outputs(self.rehearsal.view)
        if not self.rehearsal.has_placebo:
            results = rehearsal.outputs(self.real).values()
            mounts = (*(each for each in self.real.mounts if each not in results), *earlier.values())
            view = self.real._replace(mounts=mounts, env=view.env, has_caches=False)
        return view, [rehearsal.DATA, *earlier]

    def _printed(self, view: DataView, script: str) -> Shown:
        with launching.landing(self.run) as output:
            outcome = launching.launch(self.run, view, script, output, trusted=False)
        text = outcome.output if outcome.status == "ok" else outcome.message
        return Shown(text=deidentification.scrubber(self.run).text(text), is_error=outcome.status != "ok")

    def _perform(self, code: str, is_script: bool) -> Shown:
        # A snippet has no design, so the engine does not run after it.
        step = (
            self.step.model_copy(update={"script": code})
            if is_script
            else Step(title=self.step.title, script=code)
        )
        with workspace.scratch(self.run) as folder:
            part = step_code.perform(self.run, self.number, step, folder, self.rehearsal.view)
            has_failed = bool(part.failure) and (
                is_script or not part.failure.startswith(step_code.NO_FINDING)
            )
            lines = [
                "It ran on the placebo." if self.rehearsal.has_placebo else "It ran on stand-in tables.",
                (folder / "log.txt").read_text(encoding="utf-8").strip(),
                *(
                    f"{each.name}: {evidence(each, with_n=True)}"
                    for each in part.result.findings[:_MOST_FINDINGS]
                ),
                *([f"It failed. {part.failure}"] if has_failed else []),
                *(self._checked(code, part) if is_script and not has_failed else []),
            ]
            images = static_checks.for_a_model(part.figures)
        return Shown(text="\n".join(filter(None, lines)), images=images, kept=code, is_error=has_failed)

    def _checked(self, code: str, part: Part) -> list[str]:
        assert self.run.profile
        found = static_checks.objections(self.run.profile, self.step, code, part, self.own_null)
        return [f"Fault: {each}" for each in found] or ["The checks in code find no fault."]
