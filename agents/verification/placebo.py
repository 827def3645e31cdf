"""Puts a script through the placebo. Trusted jobs rewrite the data; the script sees the copies in its place."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.store import runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Placebo
from nissl.agents.values.plans import Step
from nissl.errors import InputError, NisslError
from nissl.findings import Reported
from nissl.output import read_result
from nissl.placebo import judging
from nissl.placebo.copies import StandIn
from nissl.placebo.outside import judging as claim_judging
from nissl.placebo.outside.claims import Claimed, read_claims
from nissl.placebo.reports import BATCH, IN_ORDER, Batch, Judgement, Outline
from nissl.placebo.rule import MOST_RUNS
from nissl.recipes.harness import data_jobs, preludes

_T = TypeVar("_T")
_BATCH_SIZE = 10
_LONGEST_MESSAGE = 400
_TAKEN_FOR_A_NAME = " If a word of the target is no person's name, list it in NISSL_NOT_NAMES."
_JUDGED, _DECOY = 0, 1


class _Unmade(NisslError):
    """The data could not be rewritten. That is no fault of the script."""


def examine(
    run: Run, script: str, real: Reported, view: DataView, target: str, unit: str, round: int
) -> Placebo:
    """Return the verdict on a script that reported `real` on `view`. Each `round` meets other placebos.

    Raises InputError if the target or the unit does not exist.
    """
    if not judging.can_be_judged(real):
        return Placebo(verdict="inconclusive", reason=judging.NOTHING_TO_JUDGE)
    attempt = partial(_attempt, run, script, read_result)

    def judge(outline: Outline, placebo: Callable[[int], DataView]) -> Judgement:
        bare = view._replace(mounts=(), overlays={})
        return judging.judge(real, outline, lambda number: attempt(placebo(number)), lambda: attempt(bare))

    return _judged(run, view, target, unit, round, judge)


def examine_claims(run: Run, step: Step, real: Claimed, view: DataView) -> Placebo:
    """Return the verdict on a script that records nothing, by what it was seen to claim."""
    if not real.claims:
        return Placebo(verdict="inconclusive", reason=claim_judging.NOTHING_TO_JUDGE)
    script = launching.calling(preludes.watch_script, step.script, step.target, is_placebo=True)
    attempt = partial(_attempt, run, script, read_claims)

    def judge(outline: Outline, placebo: Callable[[int], DataView]) -> Judgement:
        return claim_judging.judge(step.script, real, outline, lambda number: attempt(placebo(number)))

    return _judged(run, view, step.target, step.unit_column, 0, judge)


def _attempt(run: Run, script: str, read: Callable[[Path], _T], view: DataView) -> _T | str:
    with launching.landing(run) as output:
        prelude = launching.calling(preludes.skip_figures)
        outcome = launching.launch(run, view, script, output, trusted=False, analyses=True, prelude=prelude)
        if outcome.status != "ok":
            return deidentification.scrubber(run).text(outcome.message)[:_LONGEST_MESSAGE]
        try:
            return read(output)
        except ValidationError:
            return "Its findings are not in the form that nissl.record writes."


def _judged(
    run: Run,
    view: DataView,
    target: str,
    unit: str,
    round: int,
    judge: Callable[[Outline, Callable[[int], DataView]], Judgement],
) -> Placebo:
    def placebo(number: int) -> DataView:
        runs.report_progress(run.id, None, f"Placebo run {number + 1} of at most {MOST_RUNS}")
        return supply.view(number)

    with workspace.scratch(run) as folder:
        supply = _Supply(run, view, target, unit, [_JUDGED, round], folder)
        try:
            found = judge(supply.fetch(0, _BATCH_SIZE), placebo)
        except _Unmade as error:
            return Placebo(verdict="inconclusive", reason=str(error))
    scrub = deidentification.scrubber(run).text
    flaw = found.flaw and found.flaw.model_copy(update={"text": scrub(found.flaw.text)})
    return Placebo(verdict=found.verdict, reason=scrub(found.reason), runs=found.runs, flaw=flaw)


def decoy(run: Run, view: DataView, target: str, unit: str) -> DataView | None:
    """Return a view with the effect destroyed, which lasts as long as the run.

    None if no placebo is valid, or if code could still read the real target somewhere, as from the names of files.
    """
    supply = _Supply(run, view, target, unit, [_DECOY, 0], Path(tempfile.mkdtemp(dir=workspace.made(run))))
    try:
        outline = supply.fetch(0, 1)
        # Ids that are sorted by group are common, and tell nothing to code that does not set out to use them.
        is_blind = outline.valid and all(place.startswith(IN_ORDER) for place in outline.hideouts)
        return supply.view(0) if is_blind else None
    except _Unmade:
        return None


def validate(run: Run, view: DataView, target: str, unit: str) -> str:
    """Return what will be moved and how, or why nothing can be. Raises InputError for an unknown target or unit."""
    with workspace.scratch(run) as folder:
        try:
            outline = _Supply(run, view, target, unit, [], folder).fetch(0, 0)
        except _Unmade as error:
            return str(error)
    return deidentification.scrubber(run).text(f"Placebo: {outline.text}" if outline.valid else outline.text)


class _Supply:
    """Numbered placebos, made a batch at a time and shown through one set of overlay files."""

    def __init__(
        self, run: Run, base: DataView, target: str, unit: str, stream: list[int], folder: Path
    ) -> None:
        self._run, self._base, self._target, self._unit = run, base, target, unit
        self._seed, self._folder = [run.seed % 2**64, *stream], folder
        self._batch, self._first = Batch(), 0
        self._stand_ins: dict[Path, StandIn] = {}

    def fetch(self, first: int, count: int) -> Outline:
        seeds = [[*self._seed, number] for number in range(first, first + count)]
        mounts = [str(mount) for mount in self._base.mounts]
        script = launching.calling(data_jobs.placebos, mounts, self._target, self._unit, seeds)
        outcome = launching.launch(self._run, self._base, script, self._folder / "batch", trusted=True)
        if outcome.status != "ok":
            cause = deidentification.scrubber(self._run).text(outcome.message)[:_LONGEST_MESSAGE]
            raise _Unmade(f"No placebo could be made of this data. {cause}")
        self._batch = Batch.model_validate_json((self._folder / "batch" / BATCH).read_bytes())
        self._first = first
        if self._batch.refusal:
            scrubber = deidentification.scrubber(self._run)
            advice = _TAKEN_FOR_A_NAME if scrubber.spans(self._target) else ""
            raise InputError(scrubber.text(self._batch.refusal) + advice)
        return self._batch.outline

    def view(self, number: int) -> DataView:
        if number >= self._first + len(self._batch.placebos) and not self.fetch(number, _BATCH_SIZE).valid:
            raise _Unmade(deidentification.scrubber(self._run).text(self._batch.outline.text))
        for copy in self._batch.placebos[number - self._first]:
            real, whole = copy.original.resolve(), self._folder / "batch" / Path(copy.name).name
            # The path comes from a job that parsed untrusted files.
            source = copy.source.resolve() if copy.source else real
            if not self._base.holds(real) or not self._base.holds(source):
                raise _Unmade("No placebo could be made of this data: a file lies outside it.")
            if real not in self._stand_ins:
                path = self._folder / f"{len(self._stand_ins)}{real.suffix}"
                self._stand_ins[real] = StandIn(self._base.overlays.get(real, real), path)
            patches = [(offset, bytes.fromhex(text)) for offset, text in copy.patches]
            if not copy.source:
                self._stand_ins[real].become(whole.read_bytes() if whole.is_file() else patches)
            elif self._is_shown(source):
                self._stand_ins[real].become(self._base.overlays.get(source, source))
            else:
                raise _Unmade("No placebo could be made of this data: some of its files cannot be blanked.")
        overlays = {real: each.path for real, each in self._stand_ins.items()}
        return self._base._replace(overlays=self._base.overlays | overlays)

    def _is_shown(self, real: Path) -> bool:
        """Say whether code may see a file. One that is hidden must not turn up at another's path."""
        closer = [
            each for each in (*self._base.hidden, *self._base.mounts) if real.is_relative_to(each.resolve())
        ]
        return max(closer, key=lambda each: len(each.resolve().parts)) not in self._base.hidden
