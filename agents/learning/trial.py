"""Trying a candidate recipe out in the sandbox."""

import ast
import copy
import json
import math
import shutil
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nissl.agents.inputs import deidentification
from nissl.agents.jobs import launching, refusals
from nissl.agents.jobs.launching import DataView
from nissl.agents.learning import placebo_seeds
from nissl.agents.learning.candidates import Candidate
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.values.answers import Placebo, agree
from nissl.agents.verification import placebo
from nissl.agents.verification.step_forms import Setting
from nissl.errors import InputError
from nissl.findings import Reported
from nissl.output import read_result
from nissl.phrases import counted, listed, number
from nissl.recipes import admitting, catalog, harness, lab
from nissl.recipes.declared import Declared
from nissl.recipes.harness import preludes
from nissl.recipes.settings import Values, checked, from_text

# Relative. A recipe may add up in another order than the code that it came from.
TOLERANCE = 1e-6
_DECLARED = TypeAdapter(list[Declared])
_LOG_TAIL = 1500
_NO_TARGET = Placebo(verdict="inconclusive", reason="it has no single target to shuffle.")


class Trial:
    """A candidate's code in the sandbox, where it is never trusted."""

    def __init__(self, run: Run, candidate: Candidate, attempt: int) -> None:
        self.run, self.candidate, self.attempt = run, candidate, attempt
        with launching.landing(run) as output:
            self._launch(
                launching.handing(candidate.code, admitting.describe),
                view_of(),
                output,
                "analysis.py does not load",
            )
            try:
                self.declared = _DECLARED.validate_json((output / lab.DECLARED).read_bytes())
            except (OSError, ValidationError):
                raise InputError("Its parameters could not be read.") from None

    def within(self, run: Run) -> "Trial":
        """Return the same trial with another run's seed, facts and workspace."""
        other = copy.copy(self)
        other.run = run
        return other

    def declaration(self) -> str:
        return _DECLARED.dump_json(self.declared, indent=2).decode()

    def arguments(self, given: list[Setting]) -> Values:
        recipe = catalog.Recipe(
            **self.candidate.model_dump(), version=0, folder=Path(), declared=self.declared
        )
        return checked(recipe, from_text(recipe, {each.name: each.value for each in given}), by_name=True)

    def simulate(self, as_the_data: bool) -> tuple[Path, Path]:
        """Folders with and without the effect. With no other data, the first becomes the run's."""
        home = workspace.folder(self.run)
        places = home / ("data" if as_the_data else "simulated") / "study", home / "simulated-null" / "study"
        with launching.landing(self.run) as output:
            self._launch(
                launching.handing(self.candidate.simulation, admitting.simulate),
                view_of(),
                output,
                "simulation.py fails",
            )
            for name, place in zip((admitting.PLANTED, admitting.NULL), places, strict=True):
                if not any((output / name).glob("*")):
                    raise InputError("simulate(folder, effect) wrote no file.")
                shutil.rmtree(place.parent, ignore_errors=True)
                place.parent.mkdir()
                (output / name).rename(place)
        return places

    def recovers(self, planted: Path, null: Path) -> str:
        check, estimates = self.candidate.check, []
        for place in (planted, null):
            found = self.analyse(view_of(place), self.arguments(check.settings), "its simulation").findings
            estimates.append(next((each.value for each in found if each.name == check.finding), math.nan))
        is_near = [abs(each - check.value) <= check.tolerance for each in estimates]
        told = f"{check.finding} is {estimates[0]:.3g} where {number(check.value)} was planted"
        told += f", and {estimates[1]:.3g} with no effect"
        if is_near != [True, False]:
            raise InputError(
                f"It does not tell its planted effect from none, within {check.tolerance:g}: {told}."
            )
        return f"In its own simulation, {told}"

    def renamed(self, view: DataView, arguments: Values, result: Reported) -> str:
        nodes = list(ast.walk(ast.parse(self.candidate.code)))
        mentioned = [
            node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)
        ]
        mentioned += [node.attr for node in nodes if isinstance(node, ast.Attribute)]
        prelude = launching.calling(admitting.rename, mentioned)
        data = "data whose columns are renamed, so a name is built into it"
        if not agree(self.analyse(view, arguments, data, prelude).findings[0], result.findings[0], TOLERANCE):
            raise InputError(f"It gives another result on {data}.")
        return "It gives the same result when the columns that it uses are renamed"

    def placebo(self, view: DataView, arguments: Values, result: Reported, target: str, unit: str) -> str:
        """Return what the card says of the placebo. Raises InputError unless it passes every test that is due."""
        this_try = placebo_seeds.Try(self.run, self.attempt, self.candidate)
        failures, seeds = this_try.failures(), this_try.seeds()
        history = f"It or its like failed the placebo {counted(failures, 'time')} before"
        given = launching.calling(preludes.set_parameters, json.dumps(arguments))
        script = launching.handing(self.candidate.code + given, harness.run)
        for seed in seeds:
            found = (
                placebo.examine(self.run, script, result, view, target, unit, seed) if target else _NO_TARGET
            )
            if not found.runs and failures:
                raise InputError(
                    f"{history}, so it cannot be admitted without one, and none was run: {found.reason} "
                    "Give it a target that can be shuffled."
                )
            if not found.runs:
                return f"No placebo was run: {found.reason.rstrip('.')}"
            if found.verdict != "sound":
                this_try.record_failure(seed)
                raise InputError(
                    f"It did not pass the placebo (seed {seed}). {found.reason} "
                    "Another try meets fresh placebos, and must pass more of them."
                )
        told = f"It passes the placebo (seed {listed(seeds)}): {found.reason.rstrip('.')}"
        return f"{told}. {history}, so it had to pass {len(seeds)} times" if failures else told

    def analyse(self, view: DataView, arguments: Values, data: str, prelude: str = "") -> Reported:
        script = launching.handing(self.candidate.code, harness.preview, harness.run)
        with launching.landing(self.run) as output:
            self._launch(script, view, output, f"It fails on {data}", arguments, prelude)
            try:
                result = read_result(output)
            except ValidationError:
                result = Reported()
        if not (result.findings and result.figures and result.statement):
            raise InputError(f"On {data} it must record a finding, save a figure and return a Statement.")
        return result

    def _launch(
        self,
        script: str,
        view: DataView,
        output: Path,
        failing: str,
        arguments: Values | None = None,
        prelude: str = "",
    ) -> None:
        outcome = launching.launch(
            self.run,
            view,
            script,
            output,
            trusted=False,
            analyses=arguments is not None,
            parameters=arguments,
            prelude=prelude,
        )
        if outcome.status != "ok":
            refusal = refusals.refusal_in(output)
            problem = (
                f"{failing}: {refusal.text if refusal else outcome.message}\n{outcome.output[-_LOG_TAIL:]}"
            )
            has_data = view.mounts and not view.is_extract
            raise InputError(
                (deidentification.scrubber(self.run).text(problem) if has_data else problem).strip()
            )


def view_of(*folder: Path) -> DataView:
    """Return a view of simulated data, or of none."""
    return DataView(folder[0] if folder else Path("/"), folder, {}, (), is_extract=True)
