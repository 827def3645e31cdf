"""Files that Nissl cannot rewrite. One that names someone, or that cannot be looked through, is kept from code."""

import gzip
import mimetypes
import re
import zipfile
from pathlib import Path

from nissl.data.plain.gather import tables_in
from nissl.files.listing import SAMPLE_SUFFIXES
from nissl.privacy import columns, tables
from nissl.privacy.identifiers import Identifiers
from nissl.privacy.text import remarks
from nissl.privacy.text.scrubber import Scrubber
from nissl.tables.table import Table

_SAMPLES_ONLY = (*SAMPLE_SUFFIXES, ".bin", ".meg4")
_OPAQUE = re.compile(
    r"(image|video|audio|message)/|application/(pdf|msword|rtf|.*(office|opendoc|zip|tar|compress))"
)
_TEXT = re.compile(rb"[\x20-\x7e\xc2-\xdf\x80-\xbf]{5,}|(?:[\x20-\x7e]\0){5,}")
LOOKED_AT = 2_000_000


def find(file: Path, known: Identifiers) -> bool:
    """Note the identifiers in whatever tables and text Nissl's own readers take from the file."""
    holds = False
    for table in tables_in(file):
        reading = columns.read(table)
        tables.collect(table, reading, known)
        holds |= bool(reading.kinds) or tables.blanked(table.frame, reading, Scrubber()) is not table.frame
    return holds


def is_clear(file: Path, scrubber: Scrubber) -> bool:
    """Say whether a file could be looked through, and mentions nobody."""
    if file.suffix.lower() in _SAMPLES_ONLY:
        return True
    try:
        if held := tables_in(file):
            texts = [*(table.name.partition(":")[2] for table in held), *map(_text_of, held)]
            if any(scrubber.spans(text) for text in texts):
                return False
        elif _OPAQUE.match(mimetypes.guess_type(file.name)[0] or "") or _is_packed(file):
            return False
        head = _head(file)
        if (
            not held
            and b"\0" not in head
            and remarks.spans(head.decode(errors="ignore"), remarks.CAPITALISED)
        ):
            return False
        return not scrubber.spans(strings(head))
    except Exception:  # What cannot be read cannot be cleared.
        return False


def _text_of(table: Table) -> str:
    cells = table.frame.select_dtypes(exclude=["number", "bool"]).astype(str)
    return "\n".join([*map(str, table.frame.columns), *map(str, set(cells.to_numpy().ravel()))])


def _is_packed(file: Path) -> bool:
    return file.suffix.lower() != ".npz" and zipfile.is_zipfile(file)


def _head(file: Path) -> bytes:
    """Read the first 2 MB, where formats keep their headers."""
    with gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb") as content:
        return content.read(LOOKED_AT)


def strings(head: bytes) -> str:
    runs = (run.replace(b"\0", b"").decode(errors="ignore") for run in _TEXT.findall(head))
    # Numbers in binary form spell a few letters by chance, but no more.
    return "\n".join(run for run in runs if len(run) > 11 or re.search("[A-Za-z]{5}", run))
