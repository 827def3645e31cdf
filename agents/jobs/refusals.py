"""What a job refused to do, or failed at, as an error that people may read."""

from pathlib import Path

from pydantic import ValidationError

from nissl import sandbox
from nissl.agents.jobs import misfits
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step
from nissl.errors import Ambiguous, InputError, NisslError, SetupError
from nissl.findings import Refusal
from nissl.privacy import Scrubber
from nissl.recipes import harness


def raise_if_failed(
    run: Run,
    outcome: sandbox.Outcome,
    output: Path,
    scrubber: Scrubber,
    lead: str = "Reading the data failed.",
    step: Step | None = None,
) -> None:
    """Raise the job's refusal or failure. If it ran a `step` with a lab's recipe, that is put in plain words."""
    if refusal := refusal_in(output):
        if refusal.parameter:
            raise Ambiguous(
                scrubber.text(refusal.question), refusal.parameter, list(map(scrubber.text, refusal.options))
            )
        refusal = refusal.model_copy(update={"text": scrubber.text(refusal.text)})
    elif outcome.status == "ok":
        if step:
            misfits.forget(run, step)
        return
    texts = {"message": scrubber.text(outcome.message), "output": scrubber.text(outcome.output)}
    misfit = misfits.noted(run, step, outcome.model_copy(update=texts), refusal) if step else ""
    if refusal:
        raise (InputError if refusal.is_input else SetupError)(misfit or refusal.text)
    workspace.write(run.folder / "log.txt", texts["output"])
    raise NisslError(misfit or f"{lead} {texts['message']}")


def refusal_in(output: Path) -> Refusal | None:
    try:
        return Refusal.model_validate_json((output / harness.REFUSAL).read_bytes())
    except (FileNotFoundError, ValidationError):
        return None
