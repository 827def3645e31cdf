"""Which words in the paths a target means, and which files have each."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from nissl.data.signals.gather import SUFFIXES as RECORDINGS
from nissl.data.signals.people.names import bids_naming, plain_namings
from nissl.files.listing import is_visible
from nissl.privacy.mirror import ENDING
from nissl.study.facts import FILE, Fact
from nissl.tables.sheets.origins import names_individuals, origin_columns
from nissl.tables.table import Table

FOLDER = "folder"
_MOST_LEVELS = 12
# Up to this many files may each be a level, as wt.csv and ko.csv are.
_MOST_WHOLE_GROUPS = 4
_OF_RECORDINGS = ("group", "condition", "activity", "session", "run")


class Labelled(NamedTuple):
    """A file, its level, and the `rest` of its path, without the level and the `ending`."""

    file: Path
    level: str
    rest: str
    ending: str


def meant_by(target: str, files: list[Path], facts: Sequence[Fact]) -> list[str]:
    """Return the parts of paths that are the target's levels, or none if it is not in the paths."""
    said = [word.strip() for word in re.split(r",| vs\.? ", target) if word.strip()]
    if len(said) == 1:
        parts = offered(files, facts)
        # What the Study calls an activity, such as eyes closed, is a condition or a task to most people.
        also = parts.get("activity", []) if said[0].casefold() in ("condition", "task") else []
        return parts.get(said[0].casefold(), also)
    stated = {meaning.casefold(): part for part, meaning in _stated(facts).items()}
    levels = list(dict.fromkeys(stated.get(word.casefold(), word) for word in said))
    return levels if _all_occur(levels, files) else []


def offered(files: list[Path], facts: Sequence[Fact]) -> dict[str, list[str]]:
    """Return what varies in the paths of the commonest kind of file, by the Study's name for it, with its levels."""
    paths = _commonest(files)
    if len(paths) < 2:
        return {}
    namings = zip(paths, plain_namings(paths, lambda _: 0), strict=True)
    read = [bids_naming(path) or naming for path, naming in namings]
    of_recordings = {
        part: [_without_numbered(getattr(each, part)) for each in read] for part in _OF_RECORDINGS
    }
    places = [[*path.parent.parts, ENDING.sub("", path.name, count=1)] for path in paths]
    origins = origin_columns(places, [Table("", pd.DataFrame())], "file")
    of_tables = {name: list(origins[name]) for name in origins.columns if not names_individuals(name)}
    readings = [of_tables, of_recordings]
    folders = [set(level) for level in zip(*(path.parent.parts for path in paths), strict=True)]
    # Of the folders sub01/pre and sub01/post, the conditions are meant.
    folder = min((each for each in folders if len(each) > 1), key=len, default=set())
    found: dict[str, list[str]] = {}
    for name, values in (
        ("condition", _stated(facts)),
        *(
            each
            for own in readings[:: -1 if paths[0].suffix.lower() in RECORDINGS else 1]
            for each in own.items()
        ),
        (FOLDER, folder),
    ):
        levels = sorted({value.casefold(): value for value in sorted(values) if value}.values())
        is_few = len(levels) <= (_MOST_LEVELS if len(levels) < len(paths) else _MOST_WHOLE_GROUPS)
        if name not in found and is_few and _all_occur(levels, files):
            found[name] = levels
    return found


def labelled(files: list[Path], levels: list[str]) -> list[Labelled]:
    """Return the files that have one of the levels in their path. Of several, that nearest to the end counts."""
    longest_first = sorted(levels, key=len, reverse=True)
    pattern = re.compile("|".join(f"({_whole(level)})" for level in longest_first), re.I)
    # The folder that holds them all may be called like a level too.
    holding = [file for file, path in _relative(files).items() if pattern.search(path.as_posix())]
    found = []
    for file, path in _relative(holding).items():
        stem = ENDING.sub("", path.as_posix(), count=1)
        if matches := list(pattern.finditer(stem)):
            last = matches[-1].lastindex
            assert last
            rest = stem
            for match in reversed(matches):
                if match.lastindex == last:
                    rest = f"{rest[: match.start()]}~{rest[match.end() :]}"
            found.append(Labelled(file, longest_first[last - 1], rest, path.as_posix()[len(stem) :].lower()))
    return found


def _all_occur(levels: list[str], files: list[Path]) -> bool:
    return len(levels) > 1 and {each.level for each in labelled(files, levels)} == set(levels)


def _whole(level: str) -> str:
    """Return the pattern of a level as a whole part: "_1" is in "s4_1" but not in "s4_12", and "wt" is in "wt3"."""
    letter = r"[^\W\d_]"
    start = r"(?<!\d)" if level[0].isdigit() else f"(?<!{letter})" if level[0].isalpha() else ""
    end = r"(?!\d)" if level[-1].isdigit() else f"(?!{letter})" if level[-1].isalpha() else ""
    return start + r"[\W_]*".join(map(re.escape, level.split())) + end


def _without_numbered(text: str) -> str:
    """Return a condition without the cell or the like that the Study counts into it, as in "drug cell3"."""
    return " ".join(word for word in text.split() if not re.search(r"\d", word)) or text


def _stated(facts: Sequence[Fact]) -> dict[str, str]:
    return {fact.key[len(FILE) + 1 :]: fact.value for fact in facts if fact.key.startswith(f"{FILE}.")}


def _relative(files: list[Path]) -> dict[Path, Path]:
    """Return the path of each visible file from the folder that holds them all."""
    if not files:
        return {}
    root = os.path.commonpath([file.parent for file in files])
    paths = {file: file.relative_to(root) for file in files}
    return {file: path for file, path in paths.items() if all(map(is_visible, path.parts))}


def _commonest(files: list[Path]) -> list[Path]:
    """Return the paths of the recordings or, if there are none, of the files of the commonest ending and depth."""
    paths = list(_relative(files).values())
    paths = [path for path in paths if path.suffix.lower() in RECORDINGS] or paths
    kinds = Counter((path.suffix.lower(), len(path.parts)) for path in paths)
    commonest = max(kinds, key=lambda kind: kinds[kind], default=None)
    return [path for path in paths if (path.suffix.lower(), len(path.parts)) == commonest]
