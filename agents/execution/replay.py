"""Repeats a run's steps from a notebook, in the sandbox and on blanked data as Nissl ran them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nissl import sandbox
from nissl.agents.analyses import earlier_steps, step_code
from nissl.agents.execution import model_search
from nissl.agents.inputs import deidentification, run_folder, stated_facts
from nissl.agents.jobs import launching
from nissl.agents.store import runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Brief, Step
from nissl.errors import InputError, NisslError, SetupError
from nissl.findings import Finding, Reported
from nissl.output import read_result
from nissl.phrases import evidence
from nissl.profile import Profile
from nissl.recipes import catalog
from nissl.recipes.imports import method_changes
from nissl.recipes.imports.upgrading import once_shipped


class Replay:
    """Runs shipped recipes, or the scripts `step-N.py` in `folder`, on `data`, and leaves their output in `folder`.

    `seed` is the run's, `simulated` marks its figures as such, `facts` are KEY=VALUE as for `nissl study`,
    and `trust` is off unless you set it. Code that is not a shipped recipe needs isolation. On a machine without it,
    `trust=True` runs such code with your own rights, on a blanked copy of the data.

    >>> from pathlib import Path
    >>> replay = nissl.Replay("mice.csv", 0, Path("replayed"))
    >>> figures = replay.run(1, {"target": "strain", "measures": ["grip"]}, recipe="compare_groups")
    The groups differ...
    """

    def __init__(
        self,
        data: str | Path,
        seed: int,
        folder: Path,
        simulated: bool = False,
        trust: bool = False,
        facts: Sequence[str] = (),
    ) -> None:
        self.folder = folder.absolute()
        self.folder.mkdir(exist_ok=True)
        self.results: dict[int, Reported] = {}
        self._source, self._seed, self._simulated = str(Path(data).absolute()), seed, simulated
        self._own_code: dict[int, str] = {}
        self._facts = stated_facts.parse(facts, by="")
        self._trust = trust and bool(sandbox.isolation_problem())

    @staticmethod
    def source_of(run: str) -> str:
        """Look up where a run's data lies. Its notebook does not say, if that path names someone."""
        return runs.get(run).source

    @staticmethod
    def tables_of(run: str, step: int) -> Path:
        """Look up the folder with the tables of an earlier run's step."""
        part = earlier_steps.result(run, step)
        run_folder.stored(part.location / "analysis.py")
        return part.location / "output"

    def run(
        self,
        step: int,
        parameters: dict[str, Any],
        recipe: str | bool = False,
        inputs: Mapping[str, int | Path] | None = None,
    ) -> list[Path]:
        """Run a step, print its findings, and return its figures.

        `recipe` is the name of a shipped recipe. Otherwise `step-N.py` is run: a lab's recipe if True, else a script.
        A script with `parameters` hands on a measure, which is tested by that design. `inputs` are the steps or the
        folders whose tables it reads, by the ends of their variables. A recipe takes its `table` from them.
        """
        self.results.pop(step, None)
        output = self.folder / f"step-{step}"
        stored = "" if isinstance(recipe, str) else output.with_suffix(".py").read_text(encoding="utf-8")
        shipped = recipe if isinstance(recipe, str) else once_shipped(stored)
        if shipped and shipped not in catalog.shipped():
            raise InputError(
                f"Nissl ships no recipe {shipped!r}. `nissl recipes list` shows those that it does."
            )
        code = catalog.code_for(shipped, 0, stored)
        planned = Step(recipe=shipped or ("recipe" if recipe else ""), parameters=parameters)
        with self._working() as run:
            if inputs or not shipped:
                read = inputs or {str(each): each for each in self.results if each < step}
                outputs = {name: self._output(each) for name, each in read.items()}
                table = parameters["table"] if shipped else ""
                view = deidentification.blanked_view(run, as_files=self._trust)
                view, _ = earlier_steps.with_outputs(view, outputs, workspace.made(run), table)
            elif model_search.is_steered(planned):
                view = model_search.with_stored_features(run, step, planned)
            else:
                view = deidentification.shipped_view(run)
            outcome = step_code.run_code(run, planned, code, view, output, trusted=bool(shipped))
        if outcome.status != "ok":
            raise NisslError(f"Step {step} failed. {outcome.message}\n{outcome.output[-4000:]}")
        self._own_code[step] = "" if shipped else code
        self.results[step] = result = read_result(output)
        if result.statement and (recipe or planned.is_measure):
            print(result.statement.verdict, result.statement.text)
        for finding in result.findings:
            print(f"{finding.name}: {evidence(finding, with_n=True)}")
        return [output / name for name in result.figures]

    def compare(self, recorded: dict[int, list[dict[str, Any]]]) -> None:
        """Raise unless every recorded finding was found again."""
        differences, reasons = [], []
        for step, findings in recorded.items():
            again = {each.name: each for each in self.results.get(step, Reported()).findings}
            for before in map(Finding.model_validate, findings):
                now = again.get(before.name)
                if now is None or not all(map(_close, _numbers(before), _numbers(now))):
                    differences.append(f"Step {step}: recorded {before}; now {now or 'missing'}")
                    reasons += method_changes.since(0, self._own_code.get(step, ""))
        if differences:
            differences += [f"Since the first release, {reason}" for reason in dict.fromkeys(reasons)]
            raise AssertionError("\n".join(["The numbers differ from the recorded ones.", *differences]))
        print(f"Every number is the same as recorded. Findings compared: {sum(map(len, recorded.values()))}.")

    def _output(self, source: int | Path) -> Path:
        if isinstance(source, int) and source not in self.results:
            raise InputError(f"Run step {source} first.")
        return self.folder / f"step-{source}" if isinstance(source, int) else Path(source)

    @contextmanager
    def _working(self) -> Iterator[Run]:
        """Lend a run for one step."""
        try:
            with workspace.looking_at(self._source) as run, launching.vouching(self._trust):
                run.decisions, run.brief = {1: True}, Brief(facts=self._facts)
                run.seed, run.profile = self._seed, Profile(kind="", name="", simulated=self._simulated)
                yield run
        except SetupError as error:
            advice = (
                " Or read the code, and pass trust=True to Replay." if sandbox.isolation_problem() else ""
            )
            raise SetupError(f"{error}{advice}") from None


def _numbers(finding: Finding) -> list[float | None]:
    return [finding.value, *(finding.interval or (None, None)), finding.p, finding.n, finding.chance]


def _close(one: float | None, other: float | None) -> bool:
    """Another processor, or another number of threads, changes the last digits."""
    return one == other if one is None or other is None else math.isclose(one, other, rel_tol=1e-6)
