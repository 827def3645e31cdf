"""Figure-level tasks on real data, each scored on a rubric of 100 points that was written beforehand.

Each task runs in a temporary NISSL_HOME, so what a lab has taught plays no part. One that asks back or fails earns
nothing, and one whose data is missing is left out of the totals.

Code marks the numbers, all or nothing: a verified finding of any name must lie `within` the tolerance and have the
stated `n`. Findings are tried in order, only until one could match by luck. So a right value late in a long list
earns nothing, and neither does a sound analysis that leaves out other trials than the reference did. A language model
marks the method, figure and interpretation, without a reference figure. Without a key they are not judged.
"""

from collections.abc import Sequence
from pathlib import Path

from nissl.agents.settings import settings
from nissl.benchmarks.arena import rubrics, tables
from nissl.benchmarks.arena.attempts import Mode, attempt
from nissl.errors import InputError, SetupError
from nissl.phrases import listed


def main(
    data: Path | None = None,
    modes: Sequence[Mode] = (Mode.RECIPES,),
    only: Sequence[str] = (),
    keep: Path | None = None,
) -> None:
    """Run the tasks and print their scores. The agents' modes cost dollars, so they run only when asked for."""
    if data is None:
        print("Not run: this suite needs --data, a folder with the tasks' data sets.")
        return
    if set(modes) - {Mode.RECIPES} and not settings().has_model:
        raise SetupError("The agents need ANTHROPIC_API_KEY. Only the mode `recipes` runs without it.")
    tasks = _chosen(data, only)
    present = [task for task in tasks if (data / task.data).exists()]
    if absent := [f"{task.name} ({task.data})" for task in tasks if task not in present]:
        print(f"Not run, as {data} lacks their data: {listed(absent, most=len(absent))}.\n")
    for mode in dict.fromkeys(modes if present else ()):
        print(f"## {mode}\n\n{tables.HEADER}", flush=True)
        attempts = []
        for task in present:
            attempts.append(attempt(task, data, mode, keep))
            print(tables.row(attempts[-1]), flush=True)
        lost = [line for each in attempts for line in tables.losses(each)]
        print("", tables.summary(attempts), "", *lost, "", sep="\n")


def _chosen(data: Path, only: Sequence[str]) -> list[rubrics.ArenaTask]:
    if not data.is_dir():
        raise InputError(f"{data} is not a folder.")
    tasks = rubrics.load(data / rubrics.OWN if (data / rubrics.OWN).exists() else rubrics.SHIPPED)
    names = [task.name for task in tasks]
    if unknown := [name for name in only if name not in names]:
        raise InputError(f"There is no task {unknown[0]!r}. There are {listed(names, most=len(names))}.")
    return [task for task in tasks if task.name in (only or names)]
