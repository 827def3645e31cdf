"""The Coder: looks at the data, writes or edits a step's script, and repairs it until it passes validation.

Only a fault leads to another attempt, never a result. Its tools work on data with the effect destroyed, and of a run
on the real data it is told only the faults, so it has nothing to fish for.
"""

from functools import reduce
from pathlib import Path

from pydantic import BaseModel, Field

from nissl.agents import memory
from nissl.agents.analyses import earlier_steps, step_code
from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.llm.conversation import Conversation
from nissl.agents.llm.tools import Shown, as_data
from nissl.agents.roles import formulator, validator
from nissl.agents.roles.coding import faults
from nissl.agents.roles.coding.tools import Edit, Toolbox, edited
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped
from nissl.agents.values.answers import CodeAttempt, Part, fault_of
from nissl.agents.values.plans import Step
from nissl.agents.verification import step_forms
from nissl.errors import InputError, NisslError
from nissl.phrases import counted

MOST_CALLS = 10
_LOG_TAIL = 4000


class Script(BaseModel):
    code: str = Field("", description="The whole Python script, or empty to keep the script as it stands")
    edits: list[Edit] = Field([], description="Last changes to the script as it stands")
    impossible: str = Field("", description="Why this data cannot support the task, or empty")


def solve(run: Run, number: int, step: Step, view: DataView, inputs: dict[str, list[str]]) -> Part:
    """Write and run a step's code, and return its part. `inputs` lists the earlier steps' files that it reads."""
    work = _Work(run, number, step, view)
    try:
        work.begin(inputs)
        objection = ""
        while work.attempts < settings().code_attempts and not (work.best and not work.best.objections):
            objection = work.attempt(objection)
    except Stopped:
        raise
    except NisslError as error:
        return work.settle(error)
    return work.settle(
        NisslError(f"The code still failed after {counted(work.attempts, 'attempt')}. {work.problem}")
    )


class _Work:
    """One step's attempts so far. After a crash it is rebuilt from stored replies and results."""

    def __init__(self, run: Run, number: int, step: Step, view: DataView) -> None:
        self.run, self.number, self.step, self.view = run, number, step, view
        deadline = launching.clock() + 60 * settings().step_minutes
        self.toolbox = Toolbox(run, number, step, view, self.script, deadline)
        self.method = formulator.Fixed("", "")
        self.tries: list[CodeAttempt] = []
        self.attempts, self.problem = 0, ""
        # The last attempt that gave findings, and the last of any kind.
        self.best: Part | None = None
        self.last: Part | None = None
        # The script as of the last reply, and the number of tool calls before that.
        self._code, self._used = "", 0
        self._talk: Conversation[Script] | None = None

    def begin(self, inputs: dict[str, list[str]]) -> None:
        step_code.show_progress(self.run, self.number, 0, "Writing the method")
        start = earlier_steps.starting_text(self.step)
        self.method = formulator.formulate(self.run, self.number, self.step, inputs, start)
        self._code, self.toolbox.own_null = start.script if start else "", self.method.own_null
        variables = {
            "question": self.run.request,
            "step": self.step,
            "method": self.method.text,
            "start": start,
            "inputs": inputs,
            "pretrained": step_forms.pretrained(self.run),
            "limits": settings().limits,
            "most_calls": MOST_CALLS,
            **memory.variables(self.run),
        }
        tools = self.toolbox.tools()
        self._talk = Conversation(self.run, "coder", str(self.number), Script, tools, MOST_CALLS, variables)

    def script(self) -> str:
        """Return the script as it stands. It follows from stored results, since a replay runs no tool again."""
        uses = self._talk.uses[self._used :] if self._talk else []
        changes = [
            use for use in uses if use.name in ("write_script", "edit_script") and not use.shown.is_error
        ]
        return changes[-1].shown.kept if changes else self._code

    def attempt(self, objection: str) -> str:
        """Have the Coder fix its script, and put that through the gates. Return what it is told of any fault."""
        reply = self._reply(objection)
        if reply.impossible:
            raise InputError(reply.impossible)
        self.attempts += 1
        try:
            self._code = reduce(edited, reply.edits, reply.code if reply.code.strip() else self._code)
        except InputError as error:
            self.problem = "Its edits did not fit its script."
            return f"Your reply was not taken, and the script stands as it was before it. {error}"
        if not self._code.strip():
            raise InputError("The Coder wrote no script.")
        step = self.step.model_copy(update={"script": self._code})
        where = self._folder(f"attempt-{self.attempts}")
        part = self.last = step_code.perform(self.run, self.number, step, where, self.view)
        if not part.failure:
            validator.validate(self.run, self.step, self.method, self._code, part, self.view, self.attempts)
            self.best = part
        self.problem = part.failure
        outcome = part.failure or " ".join(part.objections) or "Passed validation."
        self.tries.append(CodeAttempt(folder=part.folder, outcome=outcome, findings=part.result.findings))
        return self._objection(part) if self.attempts < settings().code_attempts else ""

    def settle(self, ending: NisslError) -> Part:
        """Return the step's result. `ending` is its failure only if no attempt gave findings."""
        part = self.best or self.last or step_code.unrun(self.run, self.number, self.step)
        part.method, part.tries = self.method.text, self.tries
        if not self.best:
            part.failure, part.fault = str(ending), fault_of(ending)
        elif part.placebo and part.placebo.verdict == "spurious":
            # Numbers known to be wrong are not told at all. The report lists them among what was tried.
            part.failure = (
                f"The result is withheld, since the code finds effects in noise. {part.placebo.reason}"
            )
            part.result = part.result.model_copy(update={"findings": [], "figures": [], "legends": {}})
        return part

    def _reply(self, objection: str) -> Script:
        assert self._talk
        self.toolbox.check_time()
        doing = "Repairing the code" if self.attempts else "Writing code"
        step_code.show_progress(self.run, self.number, 0.1, doing)
        try:
            return self._talk.reply(objection)
        finally:
            for use in self._talk.uses[self._used :]:
                if use.name in ("run_snippet", "try_script") and use.shown.kept:
                    self._list_rehearsal(use.name == "try_script", use.shown)
            self._code, self._used = self.script(), len(self._talk.uses)

    def _list_rehearsal(self, is_script: bool, shown: Shown) -> None:
        """Keep the code and what the Coder saw of it, so that a reader can tell what it looked for."""
        where = self._folder(f"rehearsal-{sum(each.is_rehearsal for each in self.tries) + 1}")
        workspace.write(where / "analysis.py", shown.kept)
        workspace.write(where / "log.txt", shown.text)
        outcome = f"{'The script' if is_script else 'A snippet'} {'failed' if shown.is_error else 'ran'}"
        folder = where.relative_to(settings().home)
        self.tries.append(
            CodeAttempt(folder=folder, is_rehearsal=True, outcome=f"{outcome}, not on the real data.")
        )

    def _objection(self, part: Part) -> str:
        if part.failure:
            found = self._failure(part)
        elif part.objections:
            found = "\n".join(faults.objections(part, f"{self._code}\n{self.method.text}\n{self.step.task}"))
        else:
            return ""
        return f"Your script was sent back:\n<output>\n{as_data(found)}\n</output>\nMend that, and change nothing else."

    def _failure(self, part: Part) -> str:
        """Return the error, in full only as it comes about on the placebo: the real log may hold results."""
        log = (part.location / "log.txt").read_text(encoding="utf-8")
        found = f"On the real data, with values shown as #:\n{faults.failure(self._code, part.failure, log)}"
        # A script that broke a limit has no traceback, and would only break it again.
        if self.step.target and "Traceback" in log:
            again = workspace.once(
                self.run, f"coder/{self.number}/failure-{self.attempts}", Shown, self._again
            )
            found += f"\n\nOn the placebo:\n{again.text[-_LOG_TAIL:]}" if again.is_error else ""
        return found

    def _again(self) -> Shown:
        def on_placebo(code: str) -> Shown:
            return self.toolbox.rehearse(code) if self.toolbox.rehearsal.has_placebo else Shown(text="")

        return self.toolbox.in_time(on_placebo, self._code).model_copy(update={"images": []})

    def _folder(self, name: str) -> Path:
        return self.run.folder / f"step-{self.number}" / name
