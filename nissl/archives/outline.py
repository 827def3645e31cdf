"""Lay out a data set for profiling, with no large download."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nissl import phrases
from nissl.archives.downloads import Transfer, file_key
from nissl.archives.listing import Listing, RemoteFile
from nissl.archives.partial.ranged import outside_data_note, skeleton_of
from nissl.files.atomic import write_atomically
from nissl.files.listing import is_placeholder
from nissl.phrases import counted

_SECONDARY = ("derivatives/", "sourcedata/", "code/", "stimuli/")
# Larger ones belong to reports and web pages, and take minutes to search for identifiers.
_LARGEST_SIDECAR = 200_000


@dataclass(frozen=True)
class Budget:
    """What an outline may download: metadata files, and the skeletons of HDF5 files."""

    file_bytes: int = 4 * 10**6
    total_bytes: int = 64 * 10**6
    files: int = 5000
    skeletons: int = 64


def outline(
    transfer: Transfer, listing: Listing, into: Path, prefer: Sequence[str], budget: Budget
) -> list[str]:
    words = {word for phrase in prefer for word in phrase.lower().split()}
    ranked = sorted(listing.files, key=lambda file: _rank(file, words))
    metadata, hdf5 = [f for f in ranked if f.is_metadata], [f for f in ranked if f.is_hdf5]
    images = [file for file in ranked if file.is_shared_image]
    wholes = {file: transfer.whole(file) for file in _affordable([*metadata, *images], budget)}
    skeletons = {file: skeleton_of(transfer, file) for file in hdf5[: budget.skeletons]}
    items = wholes | skeletons

    notes = []
    if listing.draft:
        notes.append(f"{listing.reference} is a draft: its files may change, and it has no fixed version.")
    if skipped := [file for file in metadata if file not in wholes]:
        notes.append(
            f"Left for later: {counted(len(skipped), 'metadata file')} "
            f"({phrases.size(sum(file.size for file in skipped))}), such as {skipped[0].path}."
        )
    if len(hdf5) > len(skeletons):
        notes.append(
            f"Only {len(skeletons):,} of {len(hdf5):,} NWB or HDF5 files were looked into. "
            "Name a subject or a folder to see others."
        )
    with transfer.holding(list(items.values()), lenient=True) as failures:
        items = {file: item for file, item in items.items() if item.key not in failures}
        if problems := sorted(failures.values()):
            more = f" Nor could {counted(len(problems) - 1, 'other file')} be read." if problems[1:] else ""
            notes.append(problems[0] + more)
        for file, item in skeletons.items():
            if file in items and (left_out := _left_out(transfer.cache.path(item.key))):
                notes.append(outside_data_note(file, left_out))
        for file in listing.files:
            target = into / file.path
            if target.exists() and not is_placeholder(target):
                continue  # Outlining again must not undo a fetch.
            if file in items:
                transfer.cache.place(items[file].key, target)
            else:
                write_atomically(target, _pointer(file))
    return notes


def _rank(file: RemoteFile, words: set[str]) -> tuple[bool, int, bool, str]:
    """Return a sort key: the whole set's metadata, then what was asked for, then raw data before derivatives."""
    describes_set = file.is_metadata and "/" not in file.path
    asked = sum(word in file.path.lower() for word in words)
    return not describes_set, -asked, file.path.startswith(_SECONDARY), file.path


def _affordable(files: Sequence[RemoteFile], budget: Budget) -> list[RemoteFile]:
    chosen, seen, left = [], set[str](), budget.total_bytes
    # Of derivatives the smallest come first, or else wide tables of confounds would use up the budget.
    for file in sorted(files, key=lambda file: file.size if file.path.startswith(_SECONDARY) else -1):
        key = file_key(file)
        if file.path.startswith(_SECONDARY) and file.path.endswith(".json") and file.size > _LARGEST_SIDECAR:
            continue
        if key not in seen and file.size <= min(budget.file_bytes, left) and len(seen) < budget.files:
            seen.add(key)
            left -= file.size
        if key in seen:  # Sidecars are often identical, and then cost nothing more.
            chosen.append(file)
    return chosen


def _left_out(skeleton: Path) -> list[str]:
    from nissl.archives.partial.skeleton import missing_from

    return missing_from(skeleton, ()).left_out


def _pointer(file: RemoteFile) -> bytes:
    oid = (
        file.checksum if file.checksum and file.checksum.startswith("sha256:") else f"sha256:{file_key(file)}"
    )
    return f"version https://git-lfs.github.com/spec/v1\noid {oid[:71]}\nsize {file.size}\n".encode()
