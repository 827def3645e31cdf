"""What a run needs only while it lasts: an archive's files, an unpacked zip, blanked copies.

What is kept for longer expires here too.
"""

import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel
from sqlmodel import col, select

from nissl.agents.settings import settings
from nissl.agents.store.database import rows
from nissl.agents.store.records import ENDED, Run
from nissl.errors import InputError, NisslError
from nissl.files.atomic import write_atomically

Model = TypeVar("Model", bound=BaseModel)


def folder(run: Run) -> Path:
    return settings().home / "work" / run.id


def made(run: Run) -> Path:
    (place := folder(run)).mkdir(parents=True, exist_ok=True)
    return place


@contextmanager
def scratch(run: Run) -> Iterator[Path]:
    """Yield a temporary folder. A script can list its mounts, so the path does not say what it is for."""
    with tempfile.TemporaryDirectory(dir=made(run), ignore_cleanup_errors=True) as name:
        yield Path(name)


@contextmanager
def staging(run: Run) -> Iterator[Path]:
    """Yield a temporary folder whose parent is shared by all errands about one run.

    A sandbox that mounts the parent stays warm from one reply to the next.
    """
    assert run.parent_id
    (place := stage(run.parent_id)).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place, ignore_cleanup_errors=True) as name:
        yield Path(name)


def stage(run_id: str) -> Path:
    return settings().home / "work" / f"{run_id}-stage"


def once(run: Run, name: str, kind: type[Model], make: Callable[[], Model]) -> Model:
    """Return what `make` gives, kept so that the same is found after a crash."""
    if not (folder(run) / f"{name}.json").is_file():
        keep(run, name, make())
    return recall(run, name, kind)


def keep(run: Run, name: str, value: BaseModel) -> None:
    write(folder(run) / f"{name}.json", value)


def recall(run: Run, name: str, kind: type[Model]) -> Model:
    try:
        return kind.model_validate_json((folder(run) / f"{name}.json").read_bytes())
    except FileNotFoundError:
        raise NisslError("The run's working files have been deleted. Ask again.") from None


def write(file: Path, content: str | BaseModel) -> None:
    """Write a file whole or not at all."""
    text = content if isinstance(content, str) else content.model_dump_json(indent=2)
    write_atomically(file, text.encode())


def unlock(run: Run) -> None:
    """Delete the file locks of a run that is taken over, which a frozen process or a dead host may keep."""
    for file in folder(run).glob("*.lock"):
        file.unlink(missing_ok=True)


def clear(run: Run) -> None:
    shutil.rmtree(folder(run), ignore_errors=True)


def clear_ended() -> None:
    """Delete the workspaces of runs that have ended, which also frees their files in the cache."""
    present = [path.name for path in (settings().home / "work").glob("*")]
    ended = rows(select(Run).where(col(Run.id).in_(present), col(Run.status).in_(ENDED)))
    for run in ended:
        clear(run)


@contextmanager
def looking_at(source: str) -> Iterator[Run]:
    """Yield a run that is never stored. Its workspace holds the identifiers, so it is cleared afterwards."""
    run = Run.for_a_look(source)
    try:
        yield run
    finally:
        clear(run)


def expire(folder: Path, what: str, days: float) -> None:
    """Delete a run's folder or a thread's uploads, and leave a note for whoever asks for them."""
    note = f"{what} expired on {time.strftime('%Y-%m-%d')}: this lab keeps them for {days:g} days. Ask again."
    write(folder.with_suffix(".expired"), note)
    shutil.rmtree(folder)


def explain_expired(missing: Path) -> None:
    """Raise InputError if this path went with an expired folder."""
    if missing.is_relative_to(home := settings().home):
        note = home.joinpath(*missing.relative_to(home).parts[:2]).with_suffix(".expired")
        if note.is_relative_to(home) and note.is_file():
            raise InputError(note.read_text(encoding="utf-8"))
