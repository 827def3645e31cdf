"""One tar file with all of a home that cannot be fetched or computed again.

Whatever vouches for something is copied before it: workflows, then rows, then files, and in a folder its files
(a step's result.json, a recipe's `current`) before its subfolders. So a backup of a working bot never claims
more than it holds, and at worst repeats some work.

PostgreSQL's rows are written as an SQLite file too, so any backup can be restored to either.
"""

import hashlib
import io
import os
import shutil
import sqlite3
import tarfile
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from nissl.agents.settings import settings
from nissl.agents.store import database, moving
from nissl.errors import InputError, NisslError, SetupError

# Workspaces first, as they go when their runs end.
_FOLDERS = ("work", "runs", "uploads", "recipes", "defaults", "studies", "styles", "rejected", "demo")
_LABEL = "backup.json"


class Label(BaseModel):
    """The last member, so that a backup that was cut short is known. `files` maps names to their SHA-256."""

    format: Literal[1] = 1
    home: Path
    files: dict[str, str] = {}
    links_left_out: list[str] = []


def write(target: Path) -> Label:
    home = _home()
    if not (home / database.RUNS).is_file() and not (home / moving.MARK).is_file():
        raise InputError(f"{home} holds no runs to back up. Check NISSL_HOME.")
    if target.exists():
        raise InputError(f"{target} exists, and a backup replaces nothing. Name a new file.")
    if not target.parent.is_dir() or target.resolve().is_relative_to(home):
        raise InputError(f"A backup needs an existing folder outside {home}, and {target.parent} is not one.")
    if database.is_shared() or (home / moving.MARK).is_file():
        database.engine()
    label = Label(home=home)
    with tempfile.TemporaryDirectory(prefix=".nissl-", dir=target.parent) as scratch:
        draft = Path(scratch, "backup")
        draft.touch(0o600)
        with (
            database.lock("retention"),
            tarfile.open(draft, "w:gz" if target.suffix == ".gz" else "w") as tar,
        ):
            for file in _databases(home, Path(scratch)):
                _add(tar, file, file.name, label, scratch)
            for file in (file for name in _FOLDERS for file in _files(home / name)):
                _add(tar, file, file.relative_to(home).as_posix(), label, scratch)
            member, content = tarfile.TarInfo(_LABEL), label.model_dump_json().encode()
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.rename(target)
    return label


def restore(source: Path) -> Label:
    """Fill an empty home, and an empty PostgreSQL database if one is set. A damaged backup leaves both empty."""
    home = _home()
    if any(path.name != "lost+found" for path in home.glob("*")):
        raise InputError(
            f"{home} is not empty, and a restore replaces nothing. Set NISSL_HOME to a new folder."
        )
    if database.is_shared():
        moving.require_unused(database.url())
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    home.chmod(0o700)
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=home) as scratch:
        try:
            label = _unpack(source, Path(scratch))
            _relocate(Path(scratch, database.RUNS), label.home, home)
        except (tarfile.TarError, EOFError, zlib.error, ValidationError, sqlite3.DatabaseError):
            raise InputError(f"{source} is not a whole backup made by this version of Nissl.") from None
        for entry in Path(scratch).iterdir():
            entry.rename(home / entry.name)
    if database.is_shared():
        database.engine()
    return label


def _home() -> Path:
    if settings().database_url and not database.is_shared():
        raise SetupError(
            "NISSL_DATABASE_URL names an SQLite file of your own. Use SQLite's tools on it, and then copy NISSL_HOME."
        )
    return settings().home


def _databases(home: Path, scratch: Path) -> Iterator[Path]:
    if database.is_shared():
        # Without DBOS's tables, an open run starts at its first stage, and finds its finished steps as files.
        with database.reading() as session:
            moving.export(session.connection(), scratch / database.RUNS)
        yield scratch / database.RUNS
        return
    for file in sorted(home.glob("*.sqlite3"), key=lambda each: each.name != database.WORKFLOWS):
        yield _snapshot(file, scratch / file.name)


def _snapshot(file: Path, copy: Path) -> Path:
    try:
        with closing(sqlite3.connect(file, timeout=30)) as live, closing(sqlite3.connect(copy)) as still:
            live.backup(still)
    except sqlite3.Error as error:
        raise NisslError(f"{file} could not be copied: {error}.") from None
    return copy


def _files(folder: Path) -> Iterator[Path]:
    with suppress(FileNotFoundError):
        yield from sorted(path for path in folder.iterdir() if path.is_symlink() or path.is_file())
        for inner in sorted(path for path in folder.iterdir() if path.is_dir() and not path.is_symlink()):
            yield from _files(inner)


def _add(tar: tarfile.TarFile, file: Path, name: str, label: Label, scratch: str) -> None:
    if file.is_symlink():
        label.links_left_out.append(name)
        return
    with suppress(FileNotFoundError), file.open("rb") as live, tempfile.TemporaryFile(dir=scratch) as still:
        # A run may rewrite the file at any moment, and its size, bytes and checksum must agree.
        shutil.copyfileobj(live, still)
        member = tarfile.TarInfo(name)
        member.size, member.mtime = still.tell(), os.fstat(live.fileno()).st_mtime
        still.seek(0)
        tar.addfile(member, still)
        label.files[name] = _digest(still)


def _digest(content: io.BufferedRandom) -> str:
    content.seek(0)
    return hashlib.file_digest(content, "sha256").hexdigest()


def _unpack(source: Path, folder: Path) -> Label:
    found = {}
    with tarfile.open(source) as tar:
        for member in tar:
            target = folder / member.name
            content = tar.extractfile(member) if member.isreg() else None
            if content is None or not target.resolve().is_relative_to(folder):
                raise tarfile.TarError(member.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("w+b") as copy:
                shutil.copyfileobj(content, copy)
                found[member.name] = _digest(copy)
            os.utime(target, (member.mtime, member.mtime))
    if not found.pop(_LABEL, None):
        raise tarfile.TarError(_LABEL)
    label = Label.model_validate_json((folder / _LABEL).read_bytes())
    if label.files != found:
        raise tarfile.TarError("checksums")
    (folder / _LABEL).unlink()
    return label


def _relocate(store: Path, old: Path, new: Path) -> None:
    """Runs name uploads by absolute path. In plain SQL, as the backup's schema may be an older one."""
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute(
            "UPDATE run SET source = :new || substr(source, length(:old) + 1) WHERE instr(source, :old) = 1",
            {"old": f"{old}/", "new": f"{new}/"},
        )
