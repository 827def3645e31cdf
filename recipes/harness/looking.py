"""What the Coder's tools do inside the sandbox to show files. Each prints its answer."""

import json
import os
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

from nissl.files.mounts import list_files

_MOST_FILES, _MOST_LINES, _ROWS, _HEAD_BYTES = 200, 150, 5, 20_000
_HDF5 = b"\x89HDF"


def named_files(variables: list[str], mounts: list[str]) -> dict[str, Path]:
    """Return the mounted files under names such as NISSL_DATA/sub-01/events.tsv. Links that lead out are left out."""
    places = [Path(mount).resolve() for mount in mounts]
    found = {}
    for variable in variables:
        root = Path(os.environ[variable])
        # A single file comes with its companions, each mounted by itself.
        folder = root if root.is_dir() else root.parent
        for file in list_files([root] if root.is_dir() else map(Path, mounts)).files:
            is_mounted = file.is_file() and any(map(file.resolve().is_relative_to, places))
            if is_mounted and file.is_relative_to(folder):
                found[f"{variable}/{file.relative_to(folder).as_posix()}"] = file
    return found


def show_files(variables: list[str], mounts: list[str], pattern: str) -> None:
    files = named_files(variables, mounts)
    names = [name for name in files if fnmatchcase(name, pattern)]
    print(f"{len(names):,} of {len(files):,} files match.")
    # The shallowest first, so that the tables at the top are not crowded out by recordings.
    for name in sorted(names, key=lambda each: each.count("/"))[:_MOST_FILES]:
        print(f"{name}  {files[name].stat().st_size:,} bytes")


def peek(variables: list[str], mounts: list[str], name: str, with_values: bool) -> None:
    """Print how a file is laid out and, `with_values`, how it begins."""
    file = named_files(variables, mounts).get(name)
    if file is None:
        raise SystemExit("There is no such file. Spell it as list_files does.")
    try:
        lines = list(islice(_layout(file, with_values), _MOST_LINES + 1))
    except Exception as error:
        # Any parser may fail in any way, and its message may quote the file.
        lines = [f"It could not be parsed: {type(error).__name__}."]
    print(*lines[:_MOST_LINES], *(["There is more."] if lines[_MOST_LINES:] else []), sep="\n")
    with file.open("rb") as content:
        head = content.read(_HEAD_BYTES)
    if with_values and b"\0" not in head:
        text = head.decode(errors="replace").splitlines()
        # A line that was cut could hold half of a name, which the scrubber would not know.
        whole = text[:-1] if len(head) == _HEAD_BYTES else text
        print("It begins:", *whole[: _ROWS + 1 if lines[1:] else _MOST_LINES], sep="\n")


def _layout(file: Path, with_values: bool) -> Iterator[str]:
    from nissl.data.plain.gather import tables_in

    yield f"{file.stat().st_size:,} bytes"
    with file.open("rb") as content:
        is_hdf5 = content.read(len(_HDF5)) == _HDF5
    if is_hdf5:
        yield from _datasets(file)
    elif file.suffix.lower() in (".npy", ".npz", ".mat"):
        yield from _arrays(file)
    elif file.suffix.lower() in (".edf", ".bdf", ".vhdr", ".set", ".fif"):
        yield from _recording(file)
    elif file.suffix.lower() == ".json":
        if not with_values:
            yield from _keys(json.loads(file.read_bytes()), "")
    else:
        for table in tables_in(file):
            yield f"Table {table.name}: {len(table.frame):,} rows"
            for column, cells in table.frame.items():
                yield f"  {column!r}: {cells.dtype}, {cells.nunique():,} distinct, {cells.isna().sum():,} missing"
            if with_values:
                yield table.frame.head(_ROWS).to_csv(index=False)


def _datasets(file: Path) -> list[str]:
    import h5py

    lines: list[str] = []

    def visit(path: str, node: Any) -> None:
        # NWB keeps a copy of its own schema in every file.
        if isinstance(node, h5py.Dataset) and not path.startswith("specifications/"):
            lines.append(f"{path}: {node.dtype} {node.shape}")

    with h5py.File(file, "r") as root:
        root.visititems(visit)
    return lines


def _arrays(file: Path) -> list[str]:
    import numpy as np
    from scipy.io import whosmat

    if file.suffix.lower() == ".mat":
        return [f"{name}: {kind} {shape}" for name, shape, kind in whosmat(file)]
    loaded = np.load(file, mmap_mode="r", allow_pickle=False)
    arrays = [(file.stem, loaded)] if isinstance(loaded, np.ndarray) else loaded.items()
    return [f"{name}: {array.dtype} {array.shape}" for name, array in arrays]


def _recording(file: Path) -> list[str]:
    import mne

    raw = mne.io.read_raw(file, verbose="error")
    return [
        f"{raw.n_times:,} samples at {raw.info['sfreq']:g} Hz",
        f"Channels: {', '.join(raw.ch_names)}",
        f"Annotations: {raw.annotations.count()}",
    ]


def _keys(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _keys(inner, f"{path}[{key!r}]")
    elif isinstance(value, list) and value:
        yield from _keys(value[0], f"{path}[0 of {len(value):,}]")
    else:
        yield f"{path}: {type(value).__name__}"
