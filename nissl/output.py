"""How an analysis reports: findings, caveats, figures and tables go to the folder in NISSL_OUTPUT.

Without that variable, as in a notebook, reports are printed and files go to the working folder.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from nissl import phrases
from nissl.files.formulas import guarded
from nissl.findings import Exclusion, Finding, MethodStep, Reported, Stage, Statement

if TYPE_CHECKING:
    import pandas as pd

JOURNAL = "reported.jsonl"
_SEARCHED_BYTES = 200_000
_is_muted = ContextVar("is_muted", default=False)
_listeners: ContextVar[tuple[list[Reported], ...]] = ContextVar("listeners", default=())


def record(
    name: str,
    value: float,
    *,
    interval: Iterable[float] | None = None,
    p: float | None = None,
    n: int | None = None,
    chance: float | None = None,
    unit: str = "",
) -> Finding:
    """Report a finding. The first one recorded is the headline. Give a count as an integer.

    `value` is kept under `name`, with its 95% `interval`, its `p`, the `n` units of inference and the `chance`
    level. The value's `unit` shows when a later run is on another scale.

    >>> finding = record("slope", 1.5, interval=(1.1, 1.9), p=0.002, n=40)
    slope: 1.50 (95% interval 1.10–1.90; p = 0.002; n = 40)
    """
    bounds = None if interval is None else tuple(interval)
    fields = {"name": name, "value": value, "interval": bounds, "p": p, "n": n, "chance": chance}
    return record_finding(Finding.model_validate(fields | {"unit": unit}))


def record_finding(finding: Finding) -> Finding:
    report(Reported(findings=[finding]), f"{finding.name}: {phrases.evidence(finding, with_n=True)}")
    return finding


def exclude(count: int, unit: str, reason: str, who: Iterable[object] = ()) -> None:
    """Report that `count` units ("trial", "person") were left out. A count of zero reports nothing.

    `unit` is in the singular, and `reason` is a few words. `who` has the ids of the people, animals, sessions,
    cells or channels, for whoever asks later. One that could be a person's name is not kept.

    >>> nissl.exclude(2, "mouse", "never learned", who=["m3", "m8"])
    Left out: 2 mice (never learned).
    """
    ids = (who,) if isinstance(who, str) else tuple(map(str, who))
    record_exclusions([Exclusion(count=count, unit=unit, reason=reason, who=ids)])


def record_exclusions(exclusions: Iterable[Exclusion]) -> None:
    for each in exclusions:
        if each.count:
            report(Reported(exclusions=[each]), phrases.left_out([each]))


def caveat(text: str) -> None:
    """Report a reason to doubt the result. Caveats are shown with the answer.

    `text` is one sentence.

    >>> nissl.caveat("The groups differ in age.")
    Caveat: The groups differ in age.
    """
    report(Reported(caveats=[text]), f"Caveat: {text}")


def note(text: str) -> None:
    """Report how the data was read or treated.

    `text` is one sentence.

    >>> nissl.note("Rates were smoothed.")
    Rates were smoothed.
    """
    report(Reported(notes=[text]), text)


def method(stage: Stage, text: str, *, cites: Iterable[str] = (), software: Iterable[str] = ()) -> None:
    """Record a step that has just been taken. The methods are written from these records alone.

    `stage` is "data", "preprocessing", "measure", "statistics" or "robustness". `text` is in the past tense, with
    the values that were used. `cites` are keys of Nissl's own BibTeX files, and `software` names the packages that
    did the work, whose versions are looked up. Nothing is printed.

    >>> nissl.method("measure", "Rates were averaged over 0.5 s after the cue.", software=["numpy"])
    """
    report(
        Reported(methods=[MethodStep(stage=stage, text=text, cites=tuple(cites), software=tuple(software))])
    )


@cache
def _version(distribution: str) -> str:
    try:
        return metadata.version(distribution)
    except (metadata.PackageNotFoundError, ValueError):
        return ""


@contextmanager
def muted() -> Iterator[None]:
    """Drop what is reported, as while a variant of the analysis runs."""
    token, listeners = _is_muted.set(True), _listeners.set(())
    try:
        yield
    finally:
        _is_muted.reset(token)
        _listeners.reset(listeners)


@contextmanager
def overheard() -> Iterator[list[Reported]]:
    """Collect what is reported inside, even if it is muted from outside."""
    heard: list[Reported] = []
    token = _listeners.set((*_listeners.get(), heard))
    try:
        yield heard
    finally:
        _listeners.reset(token)


def state(statement: Statement) -> None:
    report(Reported(statement=statement), f"{statement.verdict} {statement.text}")


def progress(done: float, text: str) -> None:
    """Move the progress bar; `done` runs from 0 to 1.

    `text` is shown beside it.

    >>> nissl.progress(0.5, "Fitting")
    """
    if "NISSL_OUTPUT" in os.environ:
        print(f"##progress {done:.3f} {text}", flush=True)


def save_table(table: "pd.DataFrame | Mapping[str, object]", name: str) -> Path:
    """Save a table as CSV, without its index, and return its path.

    `table` is a DataFrame or a dict of columns, and `name` has no ending. In a run its cells are written as they
    are, and guarded against spreadsheets when they are delivered. Outside a run nothing comes between the file and
    a person, so they are guarded here.

    >>> nissl.save_table({"rate": [1, 2]}, "rates").name
    'rates.csv'
    """
    import pandas as pd

    path, text = path_for(name, ".csv"), pd.DataFrame(table).to_csv(index=False)
    path.write_text(text if "NISSL_OUTPUT" in os.environ else guarded(text), encoding="utf-8", newline="")
    return path


def read_result(folder: Path) -> Reported:
    """Gather what was reported into `folder`. A finding recorded twice keeps its last value."""
    journal = folder / JOURNAL
    lines = journal.read_bytes().splitlines() if journal.is_file() else []
    parts = [Reported.model_validate_json(line) for line in lines]
    robustness = next((part.robustness for part in reversed(parts) if part.robustness), None)
    saved = {path.name for path in folder.glob("*.png")} - {robustness.figure if robustness else ""}
    named = [name for part in parts for name in part.figures if name in saved]
    return Reported(
        statement=next((part.statement for part in reversed(parts) if part.statement), None),
        findings=list({each.name: each for part in parts for each in part.findings}.values()),
        exclusions=list(dict.fromkeys(each for part in parts for each in part.exclusions)),
        caveats=list(dict.fromkeys(text for part in parts for text in part.caveats)),
        notes=list(dict.fromkeys(text for part in parts for text in part.notes)),
        figures=list(dict.fromkeys([*named, *sorted(saved)])),
        legends={name: text for part in parts for name, text in part.legends.items()},
        methods=list(dict.fromkeys(each for part in parts for each in part.methods)),
        results=list(dict.fromkeys(text for part in parts for text in part.results)),
        versions={name: text for part in parts for name, text in part.versions.items()},
        statistics=list(dict.fromkeys(each for part in parts for each in part.statistics)),
        robustness=robustness,
    )


def path_for(name: str, suffix: str) -> Path:
    """Return where a file of this name goes among the outputs."""
    stem = re.sub(r"[^\w-]+", "_", name.removesuffix(suffix))
    return Path(os.environ.get("NISSL_OUTPUT", ".")) / f"{stem}{suffix}"


def report(part: Reported, line: str = "") -> None:
    """Add a part to the run's journal. Outside a run, print the line."""
    for heard in _listeners.get():
        heard.append(part)
    if _is_muted.get():
        return
    if folder := os.environ.get("NISSL_OUTPUT"):
        used = {
            name: version for step in part.methods for name in step.software if (version := _version(name))
        }
        part = part.model_copy(update={"versions": used | part.versions})
        entry = part.model_dump_json(exclude_defaults=True).encode() + b"\n"
        with (Path(folder) / JOURNAL).open("a+b") as journal:
            journal.seek(0)
            # A loop records the same step each time round.
            if not (part.methods and entry in journal.read(_SEARCHED_BYTES)):
                journal.write(entry)
    elif line:
        print(line)
