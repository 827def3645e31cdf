"""The Coder: probes the data, writes a step's script, and repairs it until it passes validation.

Only a fault leads to another attempt, never a result. The Coder is not shown findings, and its probes
see data with the effect destroyed, so it has nothing to fish for.
"""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field

from nissl.agents.analyses import step_code
from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.llm import language_model
from nissl.agents.roles import formulator, validator
from nissl.agents.settings import settings
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import CodeAttempt, Part, fault_of
from nissl.agents.values.plans import Step
from nissl.agents.verification import placebo, step_forms
from nissl.errors import InputError, NisslError
from nissl.phrases import counted

PROBES = 2
_LOG_TAIL = 4000


class Script(BaseModel):
    code: str = Field(description="The whole Python script, or empty if the task is impossible")
    is_probe: bool = Field(False, description="Whether the script only looks at the data and prints")
    impossible: str = Field("", description="Why this data cannot support the task, or empty")


@dataclass
class _Work:
    """One step's attempts so far. After a crash it is rebuilt from stored replies and results."""

    run: Run
    number: int
    step: Step
    view: DataView
    inputs: dict[int, list[str]]
    method: str = ""
    history: list[dict[str, object]] = field(default_factory=list)
    tries: list[CodeAttempt] = field(default_factory=list)
    # The last attempt that gave findings, and the last of any kind.
    best: Part | None = None
    last: Part | None = None

    @property
    def probes(self) -> int:
        return sum(each.is_probe for each in self.tries)

    @property
    def attempts(self) -> int:
        return len(self.tries) - self.probes


def solve(run: Run, number: int, step: Step, view: DataView, inputs: dict[int, list[str]]) -> Part:
    """Write and run a step's code, and return its part. `inputs` lists the earlier steps' files that it reads."""
    work = _Work(run, number, step, view, inputs)
    deadline = launching.clock() + 60 * settings().step_minutes
    try:
        step_code.show_progress(run, number, 0, "Writing the method")
        work.method = formulator.formulate(run, number, step, inputs)
        while work.attempts < settings().code_attempts and not (work.best and not work.best.objections):
            if launching.clock() > deadline:
                raise NisslError(f"The step passed its limit of {settings().step_minutes:g} minutes.")
            script = _write(work)
            if script.is_probe and work.probes < PROBES:
                _probe(work, script.code)
            else:
                _attempt(work, script.code)
    except Stopped:
        raise
    except NisslError as error:
        return _settle(work, error)
    problem = work.last.failure if work.last else ""
    return _settle(
        work, NisslError(f"The code still failed after {counted(work.attempts, 'attempt')}. {problem}")
    )


def _write(work: _Work) -> Script:
    step_code.show_progress(
        work.run, work.number, 0.1, "Repairing the code" if work.attempts else "Writing code"
    )
    script = language_model.call(
        work.run,
        "coder",
        f"{work.number}/{len(work.tries) + 1}",
        Script,
        question=work.run.request,
        step=work.step,
        method=work.method,
        inputs=work.inputs,
        pretrained=step_forms.pretrained(work.run),
        limits=settings().limits,
        history=work.history,
        probes_left=PROBES - work.probes,
    )
    if script.impossible or not script.code.strip():
        raise InputError(script.impossible or "The Coder wrote no script.")
    return script


def _probe(work: _Work, code: str) -> None:
    step = work.step
    decoy = placebo.decoy(work.run, work.view, step.target, step.unit_column) if step.target else None
    part = _perform(work, code, f"probe-{work.probes + 1}", decoy or work.view)
    problem = "" if part.failure.startswith(step_code.NO_FINDING) else part.failure
    work.history.append(
        {"kind": "probe", "code": code, "log": _log(part.location), "problems": [problem] if problem else []}
    )
    work.tries.append(
        CodeAttempt(folder=part.folder, is_probe=True, outcome=problem or "Looked at the data.")
    )


def _attempt(work: _Work, code: str) -> None:
    count = work.attempts + 1
    part = work.last = _perform(work, code, f"attempt-{count}", work.view)
    if not part.failure:
        validator.validate(work.run, work.step, work.method, code, part, work.view, count)
        work.best = part
    problems = [part.failure] if part.failure else part.objections
    # A script that ran to its end may have printed its results.
    log = _log(part.location) if part.failure else ""
    work.history.append({"kind": "attempt", "code": code, "log": log, "problems": problems})
    outcome = " ".join(problems) or "Passed validation."
    work.tries.append(
        CodeAttempt(folder=part.folder, is_probe=False, outcome=outcome, findings=part.result.findings)
    )


def _perform(work: _Work, code: str, name: str, view: DataView) -> Part:
    step = work.step.model_copy(update={"script": code})
    return step_code.perform(
        work.run, work.number, step, work.run.folder / f"step-{work.number}" / name, view
    )


def _settle(work: _Work, ending: NisslError) -> Part:
    """Return the step's result. `ending` is its failure only if no attempt gave findings."""
    part = work.best or work.last or step_code.unrun(work.run, work.number, work.step)
    part.method, part.tries = work.method, work.tries
    if not work.best:
        part.failure, part.fault = str(ending), fault_of(ending)
    elif part.placebo and part.placebo.verdict == "spurious":
        # Numbers known to be wrong are not told at all. The report lists them among what was tried.
        part.failure = f"The result is withheld, since the code finds effects in noise. {part.placebo.reason}"
        part.result = part.result.model_copy(update={"findings": [], "figures": [], "legends": {}})
    return part


def _log(where: Path) -> str:
    return (where / "log.txt").read_text(encoding="utf-8")[-_LOG_TAIL:]
