"""A run's folder: all that is needed to check it or repeat it."""

import hashlib
import json
import os
import platform
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from pydantic import BaseModel
from sqlmodel import col, delete, select

from nissl.agents.inputs import deidentification
from nissl.agents.inputs.sources import LocalSource
from nissl.agents.store import workspace
from nissl.agents.store.database import reading, writing
from nissl.agents.store.records import FileHash, Run
from nissl.agents.values.answers import Answer, Part
from nissl.agents.values.plans import Step
from nissl.errors import InputError
from nissl.recipes import catalog
from nissl.recipes.imports import method_changes
from nissl.recipes.imports.upgrading import upgraded

FORMAT = 1
_HASHERS = 4
_FILES_AT_ONCE = 500
_PACKAGES = ("nissl", "numpy", "scipy", "pandas", "scikit-learn", "statsmodels", "mne", "pynwb", "matplotlib")


class Manifest(BaseModel):
    """run.json. `inputs` maps each file, relative to the data's folder, to its checksum."""

    format: int = FORMAT
    run: str
    parent: str | None
    question: str
    source: str
    seed: int
    approved_by: str
    approved_steps: list[int]
    versions: dict[str, str]
    inputs: dict[str, str]
    notes: list[str] = []
    methods_revision: int = 0


def begin(run: Run, inputs: dict[str, str], notes: list[str]) -> None:
    """Write down what is about to run, and on what."""
    manifest = Manifest(
        run=run.id,
        parent=run.parent_id,
        question=run.question,
        source=deidentification.scrubber(run).text(run.source),
        seed=run.seed,
        approved_by=run.decided_by,
        approved_steps=sorted(number for number, approved in run.decisions.items() if approved),
        versions={"python": platform.python_version(), **{name: version(name) for name in _PACKAGES}},
        inputs=with_shown_names(run, inputs),
        notes=notes,
        methods_revision=method_changes.REVISION,
    )
    workspace.write(run.folder / "question.txt", run.question + "\n")
    for name, content in (("plan", run.plan), ("profile", run.profile), ("run", manifest)):
        if content:
            workspace.write(run.folder / f"{name}.json", content)


def has_begun(run: Run) -> bool:
    return (run.folder / "run.json").is_file()


def with_shown_names(run: Run, inputs: dict[str, str]) -> dict[str, str]:
    """Return the checksums under names that identify nobody. The digest keeps two hidden names apart."""
    scrub = deidentification.scrubber(run).text
    return {
        name if (shown := scrub(name)) == name else f"{shown} ({digest[-8:]})": digest
        for name, digest in inputs.items()
    }


def end(run: Run, answer: Answer) -> None:
    workspace.write(run.folder / "findings.json", json.dumps(answer.reported(), indent=2, ensure_ascii=False))
    caveats = [f"Caveat: {text}" for text in answer.caveats]
    workspace.write(run.folder / "answer.txt", "\n\n".join([answer.text(), *caveats, *answer.notes]) + "\n")


def read_manifest(run_folder: Path) -> Manifest:
    return Manifest.model_validate_json(stored(run_folder / "run.json"))


def stored_steps(run: Run) -> list[Step]:
    """Return the plan's steps, those that ran with the parameters and code that the run's folder holds.

    A shipped recipe takes today's code, and is previewed again. A steered search is not: that would drop its rounds.
    """
    steps = list(run.plan.steps) if run.plan else []
    for part in run.answer.parts if run.answer else []:
        step, parameters = steps[part.number - 1], json.loads(stored(part.location / "parameters.json"))
        if not catalog.is_shipped_name(step.recipe, step.version):
            script = stored_script(part, run.id)
        else:
            script = catalog.code_for(step.recipe, 0, "") if parameters.get("rounds") else ""
        steps[part.number - 1] = step.model_copy(
            update={"script": script, "parameters": parameters, "keeps": None, "edits": None}
        )
    return steps


def stored_script(part: Part, run_id: str) -> str:
    """Return the code that a step ran, with today's imports."""
    return upgraded(stored(part.location / "analysis.py"), f"Step {part.number} of run {run_id}")


def input_hashes(source: LocalSource) -> dict[str, str]:
    base = source.path if source.path.is_dir() else source.path.parent
    hashes: dict[Path, str] = {}
    for first in range(0, len(source.files), _FILES_AT_ONCE):
        hashes |= _hashes(source.files[first : first + _FILES_AT_ONCE])
    return {file.relative_to(base).as_posix(): digest for file, digest in hashes.items()}


def _hashes(files: list[Path]) -> dict[Path, str]:
    """A file is read again only if it has been touched."""
    keys = {file: hashlib.sha256(bytes(file)).hexdigest() for file in files}
    with reading() as session:
        known = {
            each.path: each
            for each in session.exec(select(FileHash).where(col(FileHash.path).in_(keys.values())))
        }
    stamps, fresh, own = {}, {}, _own_output()
    for file in files:
        # One that has gone since the folder was listed counts as removed.
        with suppress(FileNotFoundError):
            stat = file.stat()
            if not any(os.path.samestat(stat, each) for each in own):
                stamps[file] = f"{stat.st_size}/{stat.st_mtime_ns}/{stat.st_ctime_ns}/{stat.st_ino}"
    touched = [file for file in stamps if getattr(known.get(keys[file]), "stamp", "") != stamps[file]]
    with ThreadPoolExecutor(_HASHERS) as pool:
        for file, digest in zip(touched, pool.map(_digest, touched), strict=True):
            if digest:
                fresh[keys[file]] = FileHash(path=keys[file], stamp=stamps[file], sha256=digest)
            else:
                del stamps[file]
    known |= fresh
    found = {file: known[keys[file]].sha256 for file in stamps}
    if fresh:
        with writing() as session:
            session.exec(delete(FileHash).where(col(FileHash.path).in_(fresh)))
            session.add_all(fresh.values())
    return found


def _own_output() -> list[os.stat_result]:
    """What this process prints is no data, even if it is redirected into the data's folder."""
    try:
        return [os.fstat(1), os.fstat(2)]
    except OSError:
        return []


def _digest(file: Path) -> str:
    """Return a file's checksum, or "" if it has gone."""
    try:
        with file.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    except PermissionError:
        return "unreadable"
    except FileNotFoundError:
        return ""


def stored(file: Path) -> str:
    """Return the text of a run's file. Raises InputError, with the reason, if it is gone."""
    if not file.is_file():
        workspace.explain_expired(file)
        raise InputError(f"{file} is gone, so the run cannot be repeated or built on.")
    return file.read_text(encoding="utf-8")
