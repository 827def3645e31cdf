"""What Neuralynx, Blackrock, Open Ephys and SpikeGLX write beside the samples: folders, computers, notes, the patient.

The folder that a recording was saved to is often named after the operator or the patient.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from nissl.data.deidentify.formats import Patches, others, prose
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.text.scrubber import Scrubber

_NEURALYNX_HEADER, _NEV_HEADER, _NEV_ENTRY, _COMMENT = 16_384, 336, 32, 256
_PATH = re.compile(rb"(?:\b[A-Za-z]:[\\/]|\\\\|(?<=[=\"])/)[^\"<>\r\n\0]+")
_STREAM = re.compile(rb"(_g\d+_t\w+)?\.(imec|nidq|obx)[\w.]*bin\s*$")
# Blanking copies the whole recording, so the makers' own names, with dates, are left.
_PLAIN = re.compile(
    rb"(?i)\w:|cheetah|pegasus|neuralynx|data|csc|events|\.n\w\w|(?<!\d)\d{1,4}(?!\d)|[\\/_ -]"
)
_NOTE = re.compile(rb'(?m)^userNotes=([^\r\n]*)|<MACHINE>([^<]*)|<MACHINE name="([^"]*)')
_PATIENT = re.compile(rb"(?is)<patient\b.*?</patient>")
_NAME = re.compile(r"(?is)<name>(.*?)</name>")


def find(file: Path, known: Identifiers) -> bool:
    head = _head(file)
    spans = list(_fields(head))
    for start, stop in spans:
        prose.learn(prose.decoded(head[start:stop].replace(b"\\n", b"\n"))[0], known)
    for patient in _PATIENT.findall(head) if _is_text(head) else ():
        known.of_people = True
        names = (
            " ".join(re.sub("<.*?>", " ", each).split()) for each in _NAME.findall(prose.decoded(patient)[0])
        )
        known.add(("name", name) for name in names if prose.is_name(name))
    return (file.suffix.lower() == ".xml" and prose.find(file, known)) or bool(spans)


def blank(file: Path, scrubber: Scrubber) -> bytes | Patches | None:
    head = _head(file)
    is_text = _is_text(head)
    original = file.read_bytes() if is_text else head
    content = bytearray(original)
    for start, stop in _fields(original):
        content[start:stop] = re.sub(rb"[^\0\\/:]", b"X", original[start:stop])
    if is_text:
        text, encoding = prose.decoded(bytes(content))
        clean = scrubber.text(text).encode(encoding)
        return None if clean == original else clean
    if head.startswith(b"########"):
        header = bytes(content[:_NEURALYNX_HEADER])
        content[:_NEURALYNX_HEADER] = prose.overwritten(header, scrubber.spans)
    if scrubber.spans(others.strings(bytes(content))):
        raise ValueError("An event names someone.")
    last = max(
        (at for at in range(0, len(head), 512) if content[at : at + 512] != head[at : at + 512]), default=-1
    )
    return [(0, bytes(content[: last + 512]))] if last >= 0 else None


def _head(file: Path) -> bytes:
    with file.open("rb") as content:
        return content.read(others.LOOKED_AT)


def _is_text(head: bytes) -> bool:
    return b"\0" not in head


def _fields(head: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and the end of each field that says something."""
    if head.startswith((b"NEURALCD", b"BRSMPGRP")):
        spans = [(30, 30 + _COMMENT)]
    elif head.startswith((b"NEURALEV", b"BREVENTS")):
        entries = range(_NEV_HEADER, min(int.from_bytes(head[12:16], "little"), len(head)), _NEV_ENTRY)
        texts = (b"ECOMMENT", b"CCOMMENT", b"MAPFILE", b"ARRAYNME")
        spans = [
            (76, 76 + _COMMENT),
            *((at + 8, at + _NEV_ENTRY) for at in entries if head.startswith(texts, at)),
        ]
    elif head.startswith(b"########"):
        spans = [each for each in _paths(head[:_NEURALYNX_HEADER]) if _PLAIN.sub(b"", head[slice(*each)])]
    elif _is_text(head):
        spans = [*_paths(head), *(note.span(note.lastindex or 0) for note in _NOTE.finditer(head))]
        for patient in _PATIENT.finditer(head):
            values = re.compile(rb">\s*([^<>\s][^<>]*)<|=\"([^\"]*)\"").finditer(head, *patient.span())
            spans += [each.span(each.lastindex or 0) for each in values]
    else:
        spans = []
    return ((start, stop) for start, stop in spans if head[start:stop].strip(b"\0X "))


def _paths(text: bytes) -> Iterator[tuple[int, int]]:
    """Yield where paths lie, without the ending by which SpikeGLX tells its streams apart."""
    for path in _PATH.finditer(text):
        name = _STREAM.search(path[0])
        yield path.start(), path.start() + name.start() if name else path.end()
