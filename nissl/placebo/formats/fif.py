"""The labels in a FIF file: a recording's annotations, or the events and metadata of epochs."""

import json
import struct
from pathlib import Path
from typing import NamedTuple

import numpy as np

from nissl.errors import NisslError
from nissl.placebo.finding.sheets import EVENTS, Cells, Changes, Content, Sheet
from nissl.placebo.formats.stored.vectors import as_cells

_TAG = struct.Struct(">iIii")  # kind, type, size, next
_DIRECTORY, _BLOCK_START, _BLOCK_END, _NOTHING, _COMMENT, _EVENT_LIST = 101, 104, 105, 108, 206, 3561
# Each is a tag's kind, after that of the block that it lies in.
_LABELS, _METADATA = (3810, _COMMENT), (3811, _COMMENT)
_EPOCH_EVENTS, _EPOCH_NAMES = (361, _EVENT_LIST), (361, _COMMENT)


class _Tag(NamedTuple):
    at: int
    content: bytes
    is_in_directory: bool


_Tags = dict[tuple[int, int], _Tag]


def sheets(file: Path, target: str) -> list[Sheet]:
    tags = _tags(file)
    # Epochs keep the annotations of their recording, but their labels are the event codes.
    if _EPOCH_NAMES in tags:
        names = {code: name for name, code in _codes(tags).items()}
        columns = {EVENTS: as_cells(names.get(code, str(code)) for code in _events(tags)[:, 2].tolist())}
        records = json.loads(tags[_METADATA].content) if _METADATA in tags else [{}]
        for name in (name for name in records[0] if name not in ("index", EVENTS)):
            columns[name] = as_cells(record[name] for record in records)
        return [Sheet(file, EVENTS, list(columns), lambda: columns, in_time=True, rows="epochs")]
    if _LABELS not in tags:
        return []
    labels = np.array(tags[_LABELS].content.split(b":"), object)
    return [Sheet(file, EVENTS, [EVENTS], lambda: {EVENTS: labels}, in_time=True)]


def rewrite(file: Path, changes: Changes) -> Content:
    tags, columns = _tags(file), dict(changes[EVENTS])
    if _EPOCH_NAMES not in tags:
        return _with_text(file, tags[_LABELS], b":".join(columns[EVENTS]))
    patches = [_with_events(file, tags, columns.pop(EVENTS))] if EVENTS in columns else []
    if columns:
        records = json.loads(tags[_METADATA].content)
        for name, cells in columns.items():
            for record, cell in zip(records, cells.tolist(), strict=True):
                record[name] = cell
        text = json.dumps(records, separators=(",", ":")).encode()
        patches += _with_text(file, tags[_METADATA], text.ljust(len(tags[_METADATA].content)))
    return patches


def _events(tags: _Tags) -> Cells:
    return np.frombuffer(tags[_EPOCH_EVENTS].content, ">i4").reshape(-1, 3).copy()


def _codes(tags: _Tags) -> dict[str, int]:
    pairs = (each.rpartition(":") for each in tags[_EPOCH_NAMES].content.decode("latin-1").split(";"))
    return {name: int(code) for name, _, code in pairs}


def _with_events(file: Path, tags: _Tags, labels: Cells) -> tuple[int, bytes]:
    events = _events(tags)
    codes = {str(code): code for code in events[:, 2].tolist()} | _codes(tags)
    if lacking := set(labels) - set(codes):
        raise NisslError(f"{file.name} has no event code for {min(lacking)}.")
    events[:, 2] = [codes[label] for label in labels]
    return tags[_EPOCH_EVENTS].at + _TAG.size, events.tobytes()


def _with_text(file: Path, tag: _Tag, new: bytes) -> list[tuple[int, bytes]]:
    if len(new) == len(tag.content):
        return [(tag.at + _TAG.size, new)]
    if tag.is_in_directory:
        raise NisslError(f"The labels of {file.name} do not fit it in another order.")
    # Tags form a chain, so one of another length goes to the end of the file and points back.
    end, text = file.stat().st_size, 10
    return [
        (tag.at, _TAG.pack(_NOTHING, 0, 0, end)),
        (end, _TAG.pack(_COMMENT, text, len(new), tag.at + _TAG.size + len(tag.content)) + new),
    ]


def _tags(file: Path) -> _Tags:
    """Return the first of each tag that holds labels."""
    found: _Tags = {}
    at, block, indexed, seen = 0, 0, False, set()
    with file.open("rb") as content:
        while at >= 0 and at not in seen:
            seen.add(content.seek(at))
            if len(head := content.read(_TAG.size)) < _TAG.size:
                break
            kind, _, size, following = _TAG.unpack(head)
            if (block, kind) in (_LABELS, _METADATA, _EPOCH_EVENTS, _EPOCH_NAMES):
                found.setdefault((block, kind), _Tag(at, content.read(size), indexed))
            elif kind in (_DIRECTORY, _BLOCK_START, _BLOCK_END):
                value = int.from_bytes(content.read(4), signed=True)
                indexed |= kind == _DIRECTORY and value > 0
                block = value if kind == _BLOCK_START else 0
            at = following or at + _TAG.size + size
    return found
