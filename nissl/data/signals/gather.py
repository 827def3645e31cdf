"""Finding a source's recordings, and who they are of."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd

from nissl.data.dataset import Dataset
from nissl.data.signals import recordings
from nissl.data.signals.formats import fif, meg
from nissl.data.signals.formats.averages import holds_averages
from nissl.data.signals.formats.fieldtrip import is_fieldtrip
from nissl.data.signals.formats.timestamped import is_timestamped_eeg
from nissl.data.signals.people.names import SITTING_MINUTES, Naming, bids_naming, plain_namings
from nissl.data.signals.people.subjects import count_listed, join_subjects
from nissl.data.signals.recordings import Recording
from nissl.data.signals.sidecars import SidecarIndex
from nissl.tables.table import Meaning, Table, as_label

SUFFIXES = recordings.SUFFIXES
FROM_NAMES = "Read from the names of files and folders"
_SIDECARS = (
    "_channels",
    "_electrodes",
    "_events",
    "_scans",
    "_sessions",
    "_coordsystem",
    "_eeg",
    "_ieeg",
    "_meg",
)
_CONDITION = re.compile(r"cond|task|sess|visit|drug|med|state|treat|stim|dose|eyes|phase|timepoint", re.I)
_GRAND = re.compile(r"grand|sub-average|(?<![a-z])(ga|all)(?![a-z])", re.I)
_WHO = re.compile(r"(sub(j(ect)?)?|participant|patient|person)?[\W_]*(id)?", re.I)


def find_recordings(files: list[Path]) -> tuple[list[Path], set[Path]]:
    """The files that are recordings, and all that belong to them, which no other reader should take."""
    signals = list(filter(_is_recording, files))
    folders = {file.parent for file in signals if file.suffix.lower() == ".meg4"}
    inside = [file for file in files if not folders.isdisjoint(file.parents)] if folders else []
    later = {part for file in signals for part in fif.later_parts(file)}
    found = [file for file in signals if file not in later and not fif.holds_no_signals(file)]
    # CTF keeps the head's position as a small recording within the real one.
    found = [file for file in found if folders.isdisjoint(file.parents[1:])]
    # BIDS files the noise of an empty room as a subject.
    found = [file for file in found if not file.name.startswith("sub-emptyroom")] or found
    # Beside the trials that they were made of, averages would count everyone twice. So would a grand average.
    found = [file for file in found if not holds_averages(file)] or found
    found = [file for file in found if not (holds_averages(file) and _GRAND.search(file.name))] or found
    sidecars = [file for file in files if file.suffix in (".tsv", ".json") and file.stem.endswith(_SIDECARS)]
    return found, {*signals, *inside, *(sidecars if found else ())}


def _is_recording(file: Path) -> bool:
    if file.suffix.lower() in (".con", ".sqd"):
        return meg.is_kit(file)
    return recordings.ending(file) in SUFFIXES or is_timestamped_eeg(file) or is_fieldtrip(file)


def _named(file: Path, root: Path) -> Path:
    """Return the path that names a recording, which for CTF is that of its folder."""
    if file.suffix.lower() == ".meg4" and file.parent != root and file.parent.suffix.lower() == ".ds":
        return file.parent
    return file.with_name(file.name.removesuffix(".gz"))


def _parts(file: Path) -> tuple[Path, ...]:
    if file.suffix.lower() == ".meg4":
        return tuple(sorted(each for each in file.parent.iterdir() if each != file and not each.is_dir()))
    return tuple(fif.later_parts(file))


def add_recordings(data: Dataset, found: list[Path], root: Path) -> None:
    """Name the recordings, and take the table of their subjects out of `data.tables`."""
    relative = [_named(file, root).relative_to(root) for file in found]
    bids = [bids_naming(file) for file in relative]
    plain = [file for file, naming in zip(relative, bids, strict=True) if not naming]
    read = iter(plain_namings(plain, count_listed(data.tables, len(found))) if plain else [])
    namings = [naming or next(read) for naming in bids]
    data.tables = [_per_person(table, relative, namings) for table in data.tables]
    index = SidecarIndex(root)
    data.recordings = _with_conditions(
        [
            Recording(
                file,
                each.subject,
                each.activity,
                each.condition,
                each.session,
                each.run,
                _parts(file),
                index.of(_named(file, root)),
            )
            for file, each in zip(found, namings, strict=True)
        ]
    )
    subjects = list(dict.fromkeys(recording.subject for recording in data.recordings))
    data.participants, data.unrecorded_ids, mismatches = join_subjects(data.tables, subjects)
    data.tables = [
        each for each in data.tables if not data.participants or each.name != data.participants.name
    ]
    data.warnings += mismatches
    if data.participants is None and any(each.is_timed for each in namings):
        data.warnings.append(
            f"The files are named only by their times, so those that start within {SITTING_MINUTES} minutes of the "
            "last are read as runs of one person. If they are not, add a table with the columns file and subject."
        )
    if groups := {each.subject: each.group for each in namings if each.group}:
        data.participants = _with_groups(data.participants, pd.Series(groups).reindex(subjects))


def _per_person(table: Table, files: list[Path], namings: list[Naming]) -> Table:
    """A table with a row for each file names their subjects and conditions. What is left describes people."""
    frame = table.frame
    if len(frame) > 100 * len(files) + 1000:
        return table
    spellings = defaultdict(set)
    for at, file in enumerate(files):
        for spelled in (file.as_posix(), file.with_suffix("").as_posix(), file.name, file.stem):
            spellings[spelled.casefold()].add(at)
    known = {spelled: min(found) for spelled, found in spellings.items() if len(found) == 1}
    for column in frame:
        positions = (
            frame[column].map(lambda cell: known.get(as_label(cell).replace("\\", "/").casefold())).dropna()
        )
        if not positions.is_unique or len(positions) <= len(files) / 2:
            continue
        rows, own = frame.loc[positions.index], [namings[int(at)] for at in positions]
        who = next(
            (name for name in frame if name != column and _WHO.fullmatch(name) and rows[name].notna().all()),
            None,
        )
        people = rows[who].map(as_label) if who else pd.Series([each.subject for each in own], rows.index)
        if people.is_unique and (not who or not re.search("file|path|record", column, re.I)):
            continue
        rest = rows.drop(columns=[column, *([who] if who else [])])
        varying = [name for name in rest if rest[name].groupby(people).nunique().max() > 1]
        kinds = [
            name
            for name in varying
            if _CONDITION.search(name) or rest[name].nunique() <= min(6, len(rest) / 2)
        ]
        kinds = [name for name in kinds if not re.match(r"run|block|age|date", name, re.I)]
        for naming, (row, subject) in zip(own, people.items(), strict=True):
            naming.subject, naming.group = subject, ""
            if kinds:
                naming.condition = " ".join(f"{name}-{as_label(rest.loc[row, name])}" for name in kinds)
        lasting = rest.drop(columns=varying).groupby(people.rename("subject"), sort=False).first()
        return replace(table, frame=lasting.reset_index(names="participant_id"))
    return table


def _with_conditions(found: list[Recording]) -> list[Recording]:
    """Keep as conditions those sessions and states of which some person has several."""
    by_person = defaultdict(list)
    for at, each in enumerate(found):
        by_person[each.subject, each.activity.casefold()].append(at)
    described = [
        (each.session, each.condition, _in_scans(each) if len(by_person) < len(found) else "")
        for each in found
    ]
    contrasted: set[tuple[str, int, str]] = set()
    for (_, activity), own in by_person.items():
        for part in range(3):
            if len(values := {described[at][part] for at in own}) > 1:
                contrasted |= {(activity, part, value) for value in values}
    return [
        replace(
            each,
            condition=" ".join(
                value or "unlabelled"
                for part, value in enumerate(own)
                if (each.activity.casefold(), part, value) in contrasted
            ),
        )
        for each, own in zip(found, described, strict=True)
    ]


def _in_scans(recording: Recording) -> str:
    rows = recording.sidecars.rows("scans")
    row = next((each for each in rows if each.get("filename", "").endswith(recording.path.name)), {})
    return " ".join(f"{name}-{value}" for name, value in row.items() if value and _CONDITION.search(name))


def _with_groups(table: Table | None, groups: pd.Series) -> Table:
    """Offer the groups that the names carry, unless the table has them already."""
    table = table or Table("the file names", pd.DataFrame(index=groups.index.rename("subject")))
    for name, values in table.frame.items():
        pairs = len(set(zip(values.astype(str), groups.str.casefold(), strict=True)))
        if name.casefold() == "group" or pairs == values.nunique() == groups.str.casefold().nunique():
            return table
    meanings = table.meanings | {"group": Meaning(FROM_NAMES)}
    return replace(table, frame=table.frame.assign(group=groups), meanings=meanings)
