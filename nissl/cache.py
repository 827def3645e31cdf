"""Embeddings and spectra on disk, under a hash of everything that went into them."""

import hashlib
import json
import os
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nissl.files.atomic import replacing

VARIABLE = "NISSL_EMBEDDINGS"
# The folder of `nissl.data.remembering`.
MEASURES = "NISSL_MEASURES"


def folders() -> list[Path]:
    """Return the cache folders. All are read, in order, and only the last is written."""
    named = [Path(each) for each in os.environ.get(VARIABLE, "").split(os.pathsep) if each]
    return named or [Path(os.environ.get("NISSL_HOME") or "~/.nissl").expanduser() / "embeddings" / "local"]


def key(*parts: object) -> str:
    """Return a hash of plain values, bytes and arrays, and of lists of them."""
    return hashlib.sha256(json.dumps(parts, default=_plain, sort_keys=True).encode()).hexdigest()


def recall(key: str) -> dict[str, NDArray[Any]] | None:
    """Return the arrays kept under `key`. A damaged entry counts as absent."""
    for folder in folders():
        with (
            suppress(OSError, ValueError, EOFError, zipfile.BadZipFile),
            (folder / f"{key}.npz").open("rb") as file,
            np.lib.npyio.NpzFile(file, allow_pickle=False) as entry,
        ):
            return dict(entry)
    return None


def keep(key: str, **arrays: ArrayLike) -> None:
    """Store arrays under `key`, atomically. Nothing is stored if the disk is full or read-only."""
    with suppress(OSError), replacing(folders()[-1] / f"{key}.npz") as draft, draft.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def _plain(part: object) -> object:
    if isinstance(part, bytes):
        return {"bytes": hashlib.sha256(part).hexdigest()}
    if isinstance(part, np.generic):
        return part.item()
    if isinstance(part, np.ndarray) and not part.dtype.hasobject:
        return {"array": [part.dtype.str, part.shape, part.tobytes()]}
    raise TypeError(f"A cache key cannot hold a {type(part).__name__}.")
