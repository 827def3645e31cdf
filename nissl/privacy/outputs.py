"""Moves what a job wrote to where people will see it, scrubbed."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from nissl.files.atomic import replacing
from nissl.files.formulas import guarded, unguarded
from nissl.privacy.text.scrubber import Scrubber
from nissl.styles import STORED, STRUCTURE

_BINARY = {".png", ".pdf", ".jpg", ".jpeg", ".npy", ".npz", ".parquet", ".pqt"}
_TABLES = {".csv", ".tsv"}


def deliver(source: Path, destination: Path, scrubber: Scrubber, ours: frozenset[str] = frozenset()) -> None:
    """Replace the content of `destination`. The keys in the JSON files named by `ours` are Nissl's own."""
    shutil.rmtree(destination, ignore_errors=True)
    destination.mkdir(parents=True)
    for file in sorted(path for path in source.rglob("*") if path.is_file()):
        name = file.relative_to(source).as_posix()
        target = destination / (name if name in ours else scrubber.text(name))
        target.parent.mkdir(parents=True, exist_ok=True)
        while target.exists():
            target = target.with_stem(f"{target.stem}_")
        if scrubber and file.suffix.lower() not in _BINARY:
            _scrub(file, scrubber, keys=name not in ours)
        if file.suffix.lower() in _TABLES:
            _rewrite(file, guarded)
        shutil.move(file, target)


def copy_unguarded(delivered: Path, destination: Path) -> None:
    """Copy what was delivered for a later step to read, with the tables' cells as they were written."""
    shutil.copytree(delivered, destination, dirs_exist_ok=True)
    for file in sorted(destination.rglob("*")):
        if file.suffix.lower() in _TABLES and file.is_file():
            _rewrite(file, unguarded)


def _rewrite(file: Path, change: Callable[[str], str]) -> None:
    with _rewriting(file) as (before, after):
        after.writelines(map(change, before))


def _scrub(file: Path, scrubber: Scrubber, keys: bool) -> None:
    with file.open("rb") as content:
        if b"\0" in content.read(4096):
            return
    with _rewriting(file) as (before, after):
        if file.name.endswith(STORED):
            after.write(_scrubbed_figure(before.read(), scrubber))
        elif file.suffix == ".json":
            after.write(scrubber.json(before.read(), keys))
        elif file.suffix == ".jsonl":
            after.writelines(scrubber.json(line.rstrip("\n"), keys) + "\n" for line in before)
        else:
            after.writelines(map(scrubber.text, before))


def _scrubbed_figure(text: str, scrubber: Scrubber) -> str:
    """Scrub a stored figure, but for its structure: someone called Line or Butt must not break it."""

    def scrubbed(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in STRUCTURE else scrubbed(each) for key, each in value.items()}
        if isinstance(value, str):
            # A label may have been broken over lines in the middle of a name or a number.
            joined = value.replace("-\n", "-").replace("\n", " ")
            return scrubber.text(value if scrubber.text(joined) == joined else joined)
        return list(map(scrubbed, value)) if isinstance(value, list) else value

    try:
        return json.dumps(scrubbed(json.loads(text)))
    except (ValueError, RecursionError):
        return scrubber.text(text)


@contextmanager
def _rewriting(file: Path) -> Iterator[tuple[TextIO, TextIO]]:
    with (
        replacing(file) as draft,
        file.open(encoding="utf-8", errors="surrogateescape", newline="") as before,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as after,
    ):
        yield before, after
