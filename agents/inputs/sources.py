"""The paths of a run's data, and whether its asker may read them."""

import hashlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nissl.agents.jobs.launching import DataView
from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Audience, Run
from nissl.archives import parse
from nissl.errors import InputError
from nissl.files.listing import companions, files_under, is_placeholder

# Attachments with these endings are read by Nissl, and are not data.
SCRIPTS = (".py", ".ipynb")
DOCUMENTS = (*SCRIPTS, ".pdf", ".md", ".txt")


@dataclass(frozen=True)
class LocalSource:
    """`mounts` are all that an analysis of `path` needs to see, and `files` all that it may read."""

    path: Path
    mounts: tuple[Path, ...]
    files: list[Path]

    @property
    def is_zip(self) -> bool:
        return self.path.suffix.lower() == ".zip" and self.path.is_file()


def uploads_folder(channel: str, thread: str) -> Path:
    """Return the folder of a thread's attachments. No other thread can name them."""
    return settings().home / "uploads" / hashlib.sha256(f"{channel}/{thread}".encode()).hexdigest()[:16]


def is_message_folder(name: str) -> bool:
    """Return whether this names a folder of attachments, which is called after its message's timestamp."""
    return bool(re.fullmatch(r"\d{10}(\.\d{6})?", name))


def named_source(data: str) -> str:
    """Return an absolute path or, if there is nothing at it, an archive's data set."""
    if not data.strip():
        raise InputError("Name the data with --data: a file, a folder, or a data set in an archive.")
    path = Path(data).expanduser().absolute()
    if os.path.lexists(path):
        return str(path)
    if reference := parse(data):
        return str(reference)
    raise InputError(f"There is no file or folder at {data}.")


def resolve(run: Run) -> LocalSource:
    """Return the run's data. A Slack user reaches the data roots and the thread's uploads, by any route."""
    is_permitted = _permission(run)
    real = Path(os.path.realpath(Path(run.source).expanduser()))
    # Permission comes before existence, so that a refusal says nothing about the rest of the disk.
    if not is_permitted(real):
        raise InputError(
            f"{run.source} is outside the folders that Nissl may read for Slack (NISSL_DATA_ROOTS)."
        )
    named = Path(run.source).expanduser()
    # A linked file keeps its own name and neighbours: an annexed file's target has neither.
    path = named.parent.resolve() / named.name if named.is_symlink() and not real.is_dir() else real
    if not is_permitted(path):
        path = real
    if not os.path.lexists(path):
        workspace.explain_expired(path)
        raise InputError(f"There is no file or folder at {run.source}.")
    if not os.access(path, os.R_OK) and path.exists():
        raise InputError(f"Nissl has no permission to read {run.source}.")
    visible = [path] if path.is_dir() else companions(path)
    reals = _real_paths([file for each in visible for file in files_under(each) if file.is_file()])
    secret = () if _within(path, settings().secret_paths) else settings().secret_paths
    files = [file for file, real in reals.items() if is_permitted(real) and not _within(file, secret)]
    if not path.is_dir() and path not in files:
        problem = (
            "is not downloaded: it is only a pointer" if is_placeholder(path) else "is not a readable file"
        )
        raise InputError(f"{path.name} {problem}.")
    mounts = [path] if path.is_dir() else files
    outside = [file for file in files if not _within(reals[file], [path])] if path.is_dir() else []
    linked = {
        step
        for file in outside
        for step in (file, *file.parents)
        if path in step.parents and step.is_symlink()
    }
    return LocalSource(
        path, (*mounts, *sorted(link for link in linked if is_permitted(link.resolve()))), files
    )


def _permission(run: Run) -> Callable[[Path], bool]:
    """Return a test of whether the run may read a real path."""
    if run.audience == Audience.TERMINAL:
        return lambda _: True
    own = uploads_folder(run.channel, run.thread)
    roots, secret = settings().data_roots, settings().secret_paths
    return lambda real: _within(real, [own]) or (_within(real, roots) and not _within(real, secret))


def _real_paths(files: Sequence[Path]) -> dict[Path, Path]:
    """Return the real paths, resolving each folder once: that takes a call to the disk for every level."""
    folders = {folder: folder.resolve() for folder in {file.parent for file in files}}
    return {file: file.resolve() if file.is_symlink() else folders[file.parent] / file.name for file in files}


def _within(path: Path, folders: Sequence[Path]) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def originals(run: Run) -> DataView:
    """Return the data as it is, to be surveyed. An archive's files and a zip's lie in the workspace."""
    if laid_out := next((workspace.folder(run) / "data").glob("*"), None):
        return DataView(laid_out, (laid_out,), {}, settings().secret_paths)
    source = resolve(run)
    return DataView(source.path, source.mounts, {}, settings().secret_paths)
