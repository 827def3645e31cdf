"""BrainVision's marker file. A marker's type and description move together."""

import re
from pathlib import Path

import numpy as np

from nissl.placebo.finding.sheets import EVENTS, Changes, Content, Sheet

_MARKER = re.compile(rb"^(Mk\d+=)([^,\r\n]*),([^,\r\n]*)", re.M)
_NAMED = re.compile(rb"^(DataFile=|MarkerFile=)([^\r\n]*)", re.M)


def sheets(file: Path, target: str) -> list[Sheet]:
    # Spelled as MNE spells them.
    labels = [kind + b"/" + text for _, kind, text in _MARKER.findall(file.read_bytes())]
    return [Sheet(file, EVENTS, [EVENTS], lambda: {EVENTS: np.array(labels, object)}, in_time=True)]


def rewrite(file: Path, changes: Changes) -> Content:
    labels = iter(changes[EVENTS][EVENTS])
    return _MARKER.sub(lambda found: found[1] + next(labels).replace(b"/", b",", 1), file.read_bytes())


def renamed(file: Path, place: Path) -> Content:
    """Return a header or marker file as it must read at `place`: naming the files that the one there names."""
    names = dict(_NAMED.findall(place.read_bytes()))
    return _NAMED.sub(lambda found: found[1] + (names.get(found[1]) or found[2]), file.read_bytes())
