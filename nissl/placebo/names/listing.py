"""The files that have a target in their path, as a table in which the Study can find the unit."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nissl.data.signals.people.names import plain_namings
from nissl.placebo.finding.nesting import is_numbering
from nissl.placebo.finding.sheets import Sheet, Stack
from nissl.placebo.finding.twins import bare
from nissl.placebo.names.levels import Labelled, labelled
from nissl.study.facts import Fact
from nissl.study.hints import Hint, hint_of
from nissl.tables.sheets.origins import INDIVIDUAL

_NUMBERED = re.compile(r"([^\W\d_]+)[-_ ]?(\d+)|\d+")
_LARGEST_TABLE = 5_000_000


@dataclass(frozen=True)
class Listing:
    """Each row of `stack` is one of `recordings`: the files of one level that have the same id and numbers."""

    stack: Stack
    target: str
    recordings: list[list[Labelled]]
    hideouts: list[str]

    def level_of(self) -> dict[Path, str]:
        return {each.file: each.level for own in self.recordings for each in own}


def listing_of(files: list[Path], levels: list[str], sheets: list[Sheet], facts: Sequence[Fact]) -> Listing:
    """Return the files with these levels. `sheets` are searched for ids that the paths lack, such as litters."""
    found = [each for each in labelled(files, levels) if each.file.is_file()]
    numbered = [each for each in found if _NUMBERED.search(each.rest)]
    # A summary beside the animals' own files is no animal.
    found = numbered if 3 * len(numbered) >= 2 * len(found) else found
    rows: dict[tuple[object, ...], list[Labelled]] = defaultdict(list)
    ids_of = {}
    for each, ids in sorted(zip(found, _ids(found), strict=True), key=lambda pair: _natural(pair[0].rest)):
        key = (each.level, ids.get(INDIVIDUAL), *numbers_in(each))
        rows[key].append(each)
        ids_of[key] = ids
    recordings, described = list(rows.values()), list(ids_of.values())
    units = {fact.value.casefold() for fact in facts if fact.key == "unit"}
    tables = [each for each in sheets if not each.in_time and each.file.stat().st_size <= _LARGEST_TABLE]
    _add_from_inside(recordings, described, tables, units)
    _add_from_beside(recordings, described, tables, units)
    target = f"the label in the paths ({', '.join(levels)})"
    names = dict.fromkeys(name for ids in described for name in ids)
    columns = {name: np.array([ids.get(name, "") for ids in described], object) for name in names}
    columns[target] = np.array([own[0].level for own in recordings], object)
    sheet = Sheet(Path("the data"), "", list(columns), lambda: columns, rows="files")
    return Listing(Stack([sheet]), target, recordings, _hideouts(recordings, tables))


def numbers_in(file: Labelled) -> list[str]:
    """Return the numbered parts of a path, such as m01 and day2, each once."""
    return list(dict.fromkeys(match[0].casefold() for match in _NUMBERED.finditer(file.rest)))


def _ids(files: list[Labelled]) -> list[dict[str, str]]:
    """Return each file's ids: those that say what they number, as litter2 does, and whose file it is."""
    found, others = [], []
    for each in files:
        named = [match for match in _NUMBERED.finditer(each.rest) if match[1] and is_numbering(match[1])]
        found.append({match[1].casefold(): str(int(match[2])) for match in named})
        rest = each.rest
        for match in reversed(named):
            rest = f"{rest[: match.start()]}~{rest[match.end() :]}"
        parts = [part.strip("~_-. ").replace(".", "~") for part in rest.split("/")]
        others.append("/".join(filter(None, parts)) or "file")
    if not files or any(hint_of(name) == Hint.INDIVIDUAL for ids in found for name in ids):
        return found
    paths = sorted(set(others))
    namings = plain_namings([Path(f"{path}.file") for path in paths], lambda _: 0)
    subjects = {path: naming.subject.casefold() for path, naming in zip(paths, namings, strict=True)}
    if len(set(subjects.values())) <= 2 and all(found):
        return found  # What is left are kinds of file, such as spikes and times.
    return [ids | {INDIVIDUAL: subjects[path]} for ids, path in zip(found, others, strict=True)]


def _add_from_inside(
    recordings: list[list[Labelled]], described: list[dict[str, str]], tables: list[Sheet], units: set[str]
) -> None:
    """Add the ids that have one value throughout a file, such as the mouse in the table of a cell."""
    row_of = {each.file: ids for own, ids in zip(recordings, described, strict=True) for each in own}
    for sheet in (each for each in tables if each.file in row_of):
        for name in _wanted(sheet, units):
            if len(values := set(Stack([sheet]).labels(name)) - {""}) == 1:
                row_of[sheet.file].setdefault(name.casefold(), values.pop())


def _add_from_beside(
    recordings: list[list[Labelled]], described: list[dict[str, str]], tables: list[Sheet], units: set[str]
) -> None:
    """Add the ids in a table that has one row for each individual or file."""
    listed_files = {each.file for own in recordings for each in own}
    spellings = [
        {bare(text) for text in (*numbers_in(own[0]), own[0].file.name, own[0].file.stem, *individual)}
        for own, ids in zip(recordings, described, strict=True)
        for individual in [[value for name, value in ids.items() if hint_of(name) == Hint.INDIVIDUAL]]
    ]
    for sheet in (each for each in tables if each.file not in listed_files and _wanted(each, units)):
        table = Stack([sheet])
        for key in sheet.columns:
            rows = {bare(label): at for at, label in enumerate(table.labels(key))}
            matches = [own & rows.keys() for own in spellings]
            if len(rows) == len(table) and all(len(each) == 1 for each in matches):
                at = [rows[each.pop()] for each in matches]
                for name in _wanted(sheet, units):
                    for ids, label in zip(described, table.labels(name)[at], strict=True):
                        ids.setdefault(name.casefold(), label)
                break


def _wanted(sheet: Sheet, units: set[str]) -> list[str]:
    return [name for name in sheet.columns if hint_of(name) <= Hint.GROUP or name.casefold() in units]


def _hideouts(recordings: list[list[Labelled]], tables: list[Sheet]) -> list[str]:
    """Return the columns that repeat the level inside the files, where it travels with the measurements."""
    first = {own[0].level.casefold(): {each.file for each in own} for own in reversed(recordings)}
    holding = [
        {
            name
            for table in (Stack([sheet]) for sheet in tables if sheet.file in files)
            for name in table.columns
            if {label.casefold() for label in set(table.labels(name))} == {level}
        }
        for level, files in first.items()
    ]
    return [f"the column {name}" for name in sorted(set.intersection(*holding))] if holding else []


def _natural(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), text.replace("~", ""))
