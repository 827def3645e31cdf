"""Which cached embeddings and spectra a job may read, and where those that it makes are kept.

Shipped code fills a cache that runs on the same source share. All other code fills one that ends with its run.
"""

import contextlib
import hashlib
import logging
import os
import re
import shutil
import stat
from pathlib import Path

from nissl.agents.settings import settings
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.archives import parse
from nissl.files.atomic import replacing
from nissl.sandbox.scratch import remove

VARIABLE, MEASURES = "NISSL_EMBEDDINGS", "NISSL_MEASURES"
# Where a job writes new entries, in its working folder.
FRESH = ".embeddings"
_ENTRY = re.compile(r"[0-9a-f]{64}\.(npz|pickle)")


def shared(run: Run) -> Path:
    source = Path(run.source).resolve() if Path(run.source).is_absolute() else parse(run.source)
    return settings().home / "embeddings" / hashlib.sha256(os.fsencode(str(source))).hexdigest()[:32]


def measures(run: Run) -> Path:
    """Return the folder of what shipped recipes have measured. It may hold identifiers, so no other code sees it."""
    return shared(run).with_suffix(".measures")


def readable(run: Run, *, trusted: bool) -> tuple[Path, ...]:
    """Return the job's caches, of which the last takes its new entries. The shared one counts as used from now."""
    folders = (shared(run),) if trusted else (shared(run), workspace.folder(run) / "embeddings" / "own")
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
    os.utime(folders[0])
    return folders


def take_out(output: Path, cache: Path | None, pickles: Path | None = None) -> None:
    """Move a job's new entries from its output to `cache` and `pickles`, and delete whatever else lies with them."""
    try:
        entries = [path for path in (output / FRESH).glob("*") if _is_entry(path)]
        if cache and entries:
            for entry in entries:
                if folder := cache if entry.suffix == ".npz" else pickles:
                    # The cache may be on another disk, where a move is a copy that a reader could find half done.
                    with replacing(folder / entry.name) as draft:
                        shutil.move(entry, draft)
            _evict(cache.parent)
    except OSError as error:
        logging.getLogger(__name__).warning("Embeddings could not be cached: %s", error)
    finally:
        remove(output / FRESH)


def _cap() -> float:
    return settings().embeddings_gb * 1e9


def _is_entry(path: Path) -> bool:
    status = path.lstat()
    return bool(_ENTRY.fullmatch(path.name)) and stat.S_ISREG(status.st_mode) and 0 < status.st_size <= _cap()


def _evict(root: Path) -> None:
    """Trim the cache by each source's last use. Jobs read through read-only mounts, which record no access.

    The folders stay, as running jobs have them mounted. A job that loses an entry computes it again.
    """
    found = []
    for folder in root.glob("*/"):
        for path in folder.glob("*"):
            with contextlib.suppress(FileNotFoundError):
                status = path.stat()
                found.append((folder, status.st_mtime, status.st_size, path))
    used = {folder: folder.stat().st_mtime_ns for folder in {each[0] for each in found}}
    excess = sum(size for _, _, size, _ in found) - _cap()
    for folder, _, size, path in sorted(found, key=lambda each: (used[each[0]], each[1])):
        if excess <= 0:
            break
        path.unlink(missing_ok=True)
        # Deleting would otherwise count as a use.
        os.utime(folder, ns=(used[folder], used[folder]))
        excess -= size
