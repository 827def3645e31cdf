"""Finds the sheets that hold a target: a column, a time series, or the labels of events."""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from nissl.data.plain.formats.arrays import pickle_refusal
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.placebo import formats
from nissl.placebo.finding.sheets import EVENTS, Sheet, Stack, stacked
from nissl.placebo.formats import arrays
from nissl.study.hints import noun_of

_EVENT_WORDS = re.compile(
    r"annotations?|events?|markers?|labels?|description|type|trial.?type|event.?(label|type)s?"
)
_EVENT_COLUMNS = (EVENTS, "trial_type", "value", "event_type", "type", "stim_type")
_MARKERS = re.compile(r"(markers?|trig(ger)?s?|events?|stim|status|annotations?)[\W_]?(\d*|codes?|id)", re.I)
# Units that data can have with no column for them. The layout then decides, as if none were named.
_UNIT_WORDS = re.compile(r"(subject|participant|person|animal|session|recording|run|file|trial|event|row)s?")


class Holder(NamedTuple):
    stack: Stack
    column: str
    # If the target names event labels, such as "T1,T2", only these are moved.
    only: list[str]


def read_sheets(files: list[Path], target: str) -> list[Sheet]:
    sheets: list[Sheet] = []
    with warnings.catch_warnings(action="ignore"):
        for file in {file.resolve(): file for file in files if formats.is_known(file)}.values():
            # Any parser may fail in any way on a damaged file, and a script that needs it fails too.
            try:
                sheets += [sheet for sheet in formats.of(file).sheets(file, target) if sheet.columns]
            except Exception:
                continue
    return arrays.side_by_side(sheets, target)


def fixed_holders(files: list[Path], target: str, is_elsewhere: bool) -> list[str]:
    """Return the files in which Nissl reads the target, but cannot write it back.

    That is so in formats such as SPSS, and where the column is only made in reading, as from the names of sheets.
    """
    from nissl.data.plain.gather import tables_in

    names = []
    for file in files:
        # Sidecars and arrays can be many and large, and seldom repeat a table's column.
        if is_elsewhere and (
            formats.is_known(file) or file.suffix.lower() in (".json", ".npy", ".npz", ".mat")
        ):
            continue
        try:
            columns = {column.casefold() for table in tables_in(file) for column in table.frame.columns}
        except InputError:
            continue
        if target.strip().casefold() in columns:
            names.append(file.name)
    return names


def is_among(sheets: list[Sheet], target: str) -> bool:
    """Return whether the target is a column of any sheet, or names events."""
    return any(_has(sheet, target) for sheet in sheets) or bool(_events(sheets, target))


def locate(sheets: list[Sheet], target: str) -> tuple[list[Holder], list[Stack]]:
    """Return the stacks that hold the target, and the others."""
    holding = [sheet for sheet in sheets if _has(sheet, target)]
    holders = [Holder(each, name, []) for each in stacked(holding) if (name := each.find(target))]
    holders = holders or _events(sheets, target)
    taken = {id(sheet) for holder in holders for sheet in holder.stack.sheets}
    return holders, stacked([sheet for sheet in sheets if id(sheet) not in taken])


def require_unit(sheets: list[Sheet], target: str, unit: str) -> None:
    """Raise InputError unless the unit is a column, what its ids stand for, or a part of the layout."""
    said = unit.strip().casefold()
    if said == target.strip().casefold():
        raise InputError(f"{target!r} cannot be both the target and the unit.")
    names = {name for sheet in sheets for name in sheet.columns}
    is_known = any(said in (name.casefold(), noun_of(name).casefold()) for name in names)
    if said and not is_known and not _UNIT_WORDS.fullmatch(said):
        raise InputError(f"The data has no column {unit!r} to serve as the unit. {_choices(sheets)}")


def unknown(target: str, sheets: list[Sheet], files: list[Path], in_names: dict[str, list[str]]) -> str:
    """Return the refusal of a target that is nowhere, with all that could be named in its place."""
    if pickled := arrays.pickled(files, target):
        return pickle_refusal(pickled)
    sentences = [f"The data has no column, array, event label or part of a file's name {target!r}."]
    if sheets or not in_names:
        sentences.append(_choices(sheets))
    parts = defaultdict(list)
    for name, levels in in_names.items():
        parts[",".join(levels)].append(name)
    if parts:
        offers = (f"{' or '.join(names)} ({levels})" for levels, names in parts.items())
        sentences.append(f"The names of its files and folders give {listed(offers)}.")
    return " ".join(sentences)


def _events(sheets: list[Sheet], target: str) -> list[Holder]:
    found = []
    wanted = {word.strip().casefold() for word in re.split(r",| vs\.? ", target)}
    lists = [each for each in sheets if each.in_time and each.name in ("", EVENTS)]
    # A recording saved as a table has its events in a column beside the channels.
    marked = [each for each in sheets if not each.in_time and any(map(_MARKERS.fullmatch, each.columns))]
    for stack in (*stacked(lists), *stacked(marked)):
        markers = [name for name in stack.sheets[0].columns if _MARKERS.fullmatch(name)]
        for column in filter(None, map(stack.find, _EVENT_COLUMNS if stack.sheets[0].in_time else markers)):
            named = sorted(label for label in set(stack.labels(column)) if label.casefold() in wanted)
            if _EVENT_WORDS.fullmatch(target.casefold()) or len(named) >= len(wanted):
                found.append(Holder(stack, column, named if len(wanted) > 1 else []))
                break
    return found


def _has(sheet: Sheet, column: str) -> bool:
    return column.strip().casefold() in map(str.casefold, sheet.columns)


def _choices(sheets: list[Sheet]) -> str:
    # Tables about people come before the channel tables that are repeated for each of them.
    ordered = sorted(sheets, key=lambda sheet: len(sheet.file.parts))
    names = dict.fromkeys(name for sheet in ordered for name in sheet.columns)
    if not names:
        return "It has no table, array, NWB file or annotated recording in which a placebo could move one."
    return f"It has {listed(names, most=40)}."
