"""The time of whole runs on a warm worker, with the usual check and without any."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from nissl.agents import decisions, desk, worker
from nissl.agents.store import runs
from nissl.agents.store.records import ACTIVE, Audience, Run
from nissl.benchmarks.robustness import studies
from nissl.benchmarks.speed.processes import python
from nissl.errors import NisslError
from nissl.simulate import resting_cohort

REPEATS = 7
_ASKER = desk.Requester("bench", Audience.TERMINAL)


def table(data: Path | None) -> str:
    """Return the table. It is measured in a process with a home of its own."""
    script = f"import sys; from {__name__} import print_table; print_table(sys.argv[1])"
    with TemporaryDirectory(prefix="nissl-robustness-") as folder:
        return python(
            "-c", script, data.resolve() if data else "", folder=Path(folder), NISSL_HOME=f"{folder}/home"
        ).printed


def _questions(data: str) -> Iterator[tuple[str, Path, str]]:
    random = np.random.default_rng(0)
    tables = {
        "Two groups of 12": (studies.groups(random, 24, 1.5), "compare response by genotype"),
        "Two groups of 2,000": (studies.groups(random, 4000, 0.2), "compare response by genotype"),
        "16 mice with 3,000 rows each": (
            studies.groups(random, 16, 2, cells=3000),
            "compare response by genotype",
        ),
        "Two factors in 16 mice": (
            studies.multiplied(random),
            "two-way anova of response by genotype and condition",
        ),
    }
    for number, (name, (measured, question)) in enumerate(tables.items()):
        measured.table.frame.to_csv(path := Path(f"study{number}.csv").resolve(), index=False)
        yield name, path, question
    if data and (found := next(Path(data).glob("**/ds004504-excerpt"), None)):
        yield "Band power of 65 people, spectra cached", found, "compare band power between AD and controls"
    else:
        cohort = resting_cohort(Path("eeg").resolve(), per_group=20)
        yield (
            "Band power of 40 people, spectra cached",
            cohort,
            "compare band power between patients and controls",
        )


def _settled(run: Run) -> Run:
    while (run := runs.get(run.id)).status in ACTIVE:
        time.sleep(0.02)
    return run


def _seconds(source: Path, question: str) -> tuple[float, float]:
    """Return the time to the answer from the question, and from its approval, which is given at once."""
    asked = time.perf_counter()
    run = _settled(desk.ask(question, _ASKER, str(source)))
    approved = time.perf_counter()
    if run.status == "awaiting_approval":
        run = _settled(decisions.approve(run.id, run.version, run.asker))
    if not (run.answer and run.answer.findings):
        raise NisslError(f"“{question}” gave no result: {run.failure or run.clarification}")
    return time.perf_counter() - asked, time.perf_counter() - approved


def print_table(data: str) -> None:
    print("| Run | Without | With | Ratio | Ratio from approval on |\n|---|---|---|---|---|")
    with worker.working(shared=True):
        for name, source, question in _questions(data):
            _seconds(source, question)
            times = [
                [_seconds(source, question + end) for end in (", skip the variants", "")]
                for _ in range(REPEATS)
            ]
            # Other work only ever adds time.
            plain, checked = np.min(times, axis=0)
            ratios = " | ".join(f"{each:.2f}" for each in checked / plain)
            print(f"| {name} | {plain[0]:.2f} s | {checked[0]:.2f} s | {ratios} |", flush=True)
