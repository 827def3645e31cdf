"""What a lab's recipe has given so far, which a repair of it must give again."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import String, cast
from sqlmodel import col, select

from nissl.agents.inputs import deidentification, remote
from nissl.agents.learning.candidates import Candidate, Taught
from nissl.agents.learning.trial import TOLERANCE, Trial, view_of
from nissl.agents.store import runs, workspace
from nissl.agents.store.database import rows
from nissl.agents.store.records import Audience, Run, Status
from nissl.agents.values.answers import agree
from nissl.agents.values.plans import Brief
from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.phrases import counted
from nissl.recipes import lab
from nissl.recipes.settings import as_text

MOST_RUNS = 4


class Result(NamedTuple):
    run: Run
    settings: list[Setting]
    findings: list[Finding]


def require_same(run: Run, old: Candidate, version: int, trial: Trial, planted: Path) -> list[str]:
    """Return the card's lines on what the `trial` has reproduced. Raises InputError if it gives other numbers."""
    runs.report_progress(run.id, None, "Repeating the recipe's earlier results")
    before = Trial(run, old, trial.attempt)
    then, now = (
        each.analyse(view_of(planted), each.arguments(old.check.settings), "its simulation").findings
        for each in (before, trial)
    )
    if not _are_among(then, now):
        raise InputError(f"On its simulation it does not give the numbers of version {version} again.")
    repeated, lost = 0, 0
    for result in islice(of(old.name, version), MOST_RUNS):
        if _gives(trial, result):
            repeated += 1
        elif _gives(before, result):
            # That is other data than this thread's, so nothing of it is passed on.
            raise InputError(f"It does not reproduce an earlier result of version {version} on other data.")
        else:
            lost += 1
    lines = [f"It gives the numbers of version {version} on its simulation"]
    if repeated:
        lines.append(f"It reproduces {counted(repeated, 'earlier result')} on the lab's data")
    if lost:
        lines.append(
            f"Not repeated: {counted(lost, 'earlier result')} whose data has changed or is not on this machine"
        )
    return lines


def of(name: str, version: int) -> Iterator[Result]:
    """Yield the run that the recipe was learned from, and then those that used this version, the latest first.

    What was asked in private stays there.
    """
    with suppress(FileNotFoundError, InputError):
        taught = Taught.model_validate_json((lab.folder(name, version) / Taught.FILE).read_bytes())
        run = runs.get(taught.run)
        for part in run.answer.parts if run.answer else []:
            if part.number == taught.step:
                yield Result(run, taught.settings, part.result.findings)
    query = select(Run).where(
        Run.status == Status.FINISHED,
        Run.audience != Audience.CONVERSATION,
        cast(Run.plan, String).contains(f'"{name}"', autoescape=True),
    )
    for run in rows(query.order_by(col(Run.created_at).desc())):
        for part in run.answer.parts if run.answer and not run.is_rerun else []:
            step = run.unskipped[part.number]
            if (step.recipe, step.version) == (name, version) and not part.copied_from:
                settings = [Setting(name=key, value=as_text(value)) for key, value in step.parameters.items()]
                yield Result(run, settings, part.result.findings)


def _gives(trial: Trial, result: Result) -> bool:
    earlier = result.run
    if remote.reference(earlier.source):
        return False
    # The earlier run has ended, so its data is opened by a run of its own, with the same rights.
    where = {
        name: getattr(earlier, name) for name in ("source", "asker", "audience", "channel", "thread", "seed")
    }
    look = Run(question="", brief=Brief(facts=earlier.brief.facts), **where)
    try:
        view = deidentification.blanked_view(look)
        found = trial.within(look).analyse(view, trial.arguments(result.settings), "earlier data")
    except InputError:
        return False
    finally:
        workspace.clear(look)
    return _are_among(result.findings, found.findings)


def _are_among(wanted: list[Finding], found: list[Finding]) -> bool:
    has_all = all(any(agree(one, each, TOLERANCE) for each in found) for one in wanted)
    return has_all and agree(wanted[0], found[0], TOLERANCE)
