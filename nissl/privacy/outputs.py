"""Moves what a job wrote to where people will see it, scrubbed."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from nissl.drafts import replacing
from nissl.privacy.scrubber import Scrubber

_BINARY = {".png", ".pdf", ".jpg", ".jpeg", ".npy", ".npz", ".parquet"}
_FORMULA = re.compile(
    r'((?:^|[,;\t])"?)(?= *(?:[=@]|[+-](?!(?:[\d.]+(?:[eE][+-]?\d+)?|inf)?"?(?:[,;\t]|\s*$))))'
)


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
        if file.suffix.lower() == ".csv":
            _disarm(file)
        shutil.move(file, target)


def _disarm(file: Path) -> None:
    """Code may write a table in any way, and a cell that starts like a formula must still stay text."""
    with _rewriting(file) as (before, after):
        after.writelines(_FORMULA.sub(r"\1'", line) for line in before)


def _scrub(file: Path, scrubber: Scrubber, keys: bool) -> None:
    with file.open("rb") as content:
        if b"\0" in content.read(4096):
            return
    with _rewriting(file) as (before, after):
        if file.suffix == ".json":
            after.write(scrubber.json(before.read(), keys))
        elif file.suffix == ".jsonl":
            after.writelines(scrubber.json(line.rstrip("\n"), keys) + "\n" for line in before)
        else:
            after.writelines(map(scrubber.text, before))


@contextmanager
def _rewriting(file: Path) -> Iterator[tuple[TextIO, TextIO]]:
    with (
        replacing(file) as draft,
        file.open(encoding="utf-8", errors="surrogateescape", newline="") as before,
        draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as after,
    ):
        yield before, after
