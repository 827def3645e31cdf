"""Sleep: EEG with a hypnogram, or either alone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from nissl.data.acquired.acquisition import Acquisition, Claimed
from nissl.data.acquired.readers.sleep import scorings
from nissl.data.acquired.readers.sleep.night import Night, stated_stages
from nissl.data.acquired.readers.sleep.pairing import recording_of
from nissl.data.acquired.readers.sleep.scorings import Scoring
from nissl.data.acquired.readers.sleep.stages import NREM, STAGES
from nissl.data.dataset import Dataset
from nissl.data.signals.people.names import bids_naming, plain_namings
from nissl.data.signals.people.subjects import count_listed
from nissl.data.signals.recordings import Recording
from nissl.errors import InputError
from nissl.files.listing import is_placeholder, parsing, pointed_size
from nissl.files.text import entry, read_text
from nissl.study.hints import Hint, hint_of
from nissl.tables.spreadsheets import read_tables
from nissl.tables.table import Meaning, Table, as_label

KIND = "sleep"
SUFFIXES = (".hyp", ".eannot")
_TEXT = (*SUFFIXES, ".txt", ".csv", ".tsv")
_STAGE_WORD = re.compile(rb"(?im)hypno|stage|wake|(?<![a-z])(n?rem|N2)(?![a-z\d])|(^|[\t,; ])W\r?$")
_OF_SLEEP = re.compile(r"sleep|psg|night|(?<![a-z])nap", re.I)
_SHORTEST, _LONG = 15 * 60, 45 * 60
_FEWEST_BYTES, _MOST_BYTES, _FEWEST_CODES = 100_000, 20_000_000, 100

Sleep = Acquisition[Night]


def claim(files: list[Path], root: Path) -> Claimed:
    """Take the files that hold a hypnogram and nothing else."""
    found = Claimed()
    for file in files:
        name = file.relative_to(root).as_posix()
        # Damage is reported by the reader that takes the file instead.
        with suppress(InputError), parsing(name):
            if scoring := _scoring_in(file, name):
                found.acquisitions.append(Acquisition(KIND, name, Night(scoring, None, name), files=[file]))
                found.files.add(file)
            elif scoring := _bare_codes(file):
                # These could be any states, so a table's reader gets the file too.
                night, is_named = Night(scoring, None, name), bool(scorings.HINT.search(name))
                found.acquisitions.append(Acquisition(KIND, name, night, files=[file], is_certain=is_named))
                found.files |= {file} if file.suffix.lower() == ".json" else set()
    return found


def _bare_codes(file: Path) -> Scoring | None:
    """Return the stages of a file that is nothing but a long list of a few small numbers, which come in runs."""
    if file.suffix.lower() not in (".txt", ".json") or not file.is_file():
        return None
    if not _FEWEST_CODES < file.stat().st_size < 200_000:
        return None
    content = file.read_bytes()
    is_list = re.fullmatch(rb"\s*\[(\s*-?\d\s*,)+\s*-?\d\s*\]\s*|(-?\d\r?\n)+-?\d?\s*", content)
    codes = re.findall(r"-?\d", content.decode()) if is_list else []
    return (
        scorings.in_list(codes, "hypnogram") if len(codes) > _FEWEST_CODES and len(set(codes)) > 2 else None
    )


def _scoring_in(file: Path, name: str) -> Scoring | None:
    suffix = file.suffix.lower()
    if suffix not in (*_TEXT, ".edf", ".xml") or not file.is_file() or file.stat().st_size > _MOST_BYTES:
        return None
    if suffix == ".edf":
        return scorings.in_edf(file)
    with file.open("rb") as content:
        head = content.read(20_000).replace(b"\0", b"")
    if suffix == ".xml":
        return scorings.in_xml(read_text(file)) if re.search(b"PSGAnnotation|CMPStudyConfig", head) else None
    name += " hypnogram" if suffix in SUFFIXES else ""
    is_narrow = len(re.findall(rb"[,;\t]", head.partition(b"\n")[0])) < 5
    if (
        file.stem.endswith("_events")
        or not is_narrow
        or not (scorings.HINT.search(name) or _STAGE_WORD.search(head))
    ):
        return None
    lines = [line.strip('" \t') for line in read_text(file).splitlines() if line.strip() and line[0] != "#"]
    if not re.search(r"[,;\t]|\d +\w", "\n".join(lines[1:50])):
        return scorings.in_list(lines, name)
    table, *others = read_tables(file)
    scoring = _in_table(table, table.frame, name)
    return scoring if scoring and not others and len(scoring.columns) == table.frame.shape[1] else None


def _in_table(table: Table, rows: pd.DataFrame, name: str) -> Scoring | None:
    return scorings.in_table(rows, name, {each: table.meaning(each).levels for each in rows})


def recognise(data: Dataset) -> list[Sleep]:
    """Return each recording with its hypnogram, in the place of the hypnograms that were claimed."""
    hypnograms = [each for each in data.acquisitions if each.kind == KIND]
    data.acquisitions[:] = [each for each in data.acquisitions if each.kind != KIND]
    if data.recordings or data.sessions or data.acquisitions or any(each.is_certain for each in hypnograms):
        hypnograms = [each for each in hypnograms if each.is_certain]
    lists = [each.name for each in data.tables if sum(not each.is_origin(name) for name in each.frame) == 1]
    hypnograms = [each if each.is_certain else replace(each, tables=lists) for each in hypnograms]
    hypnograms += [each for table in data.tables for each in _of_table(table)]
    recordings = data.recordings if hypnograms or _could_be_sleep(data.recordings) else []
    names = [each.path.relative_to(data.root).as_posix() for each in recordings]
    paired: dict[int | None, list[Sleep]] = {}
    for each in hypnograms:
        paired.setdefault(recording_of(each.name, [one.name for one in hypnograms], names), []).append(each)
    found = _with_subjects(paired.get(None, []), data)
    for at, recording in enumerate(recordings):
        try:
            found += _of_recording(recording, names[at], paired.get(at, []))
        except InputError:  # The profile reports a damaged recording.
            found += paired.get(at, [])
    is_scored = any(each.is_certain for each in found)
    people = {each.subject for each in found}
    has_eeg = any(each.is_certain and each.content.recording for each in found)
    found += [
        _unscored(recording, name)
        for recording, name in zip(recordings, names, strict=True)
        if has_eeg and recording.subject not in people
    ]
    stated = stated_stages(data.facts)
    return [
        replace(
            each,
            factors={"stage": _stages(each.content, stated)},
            summary=_summary(each.content),
            # Among scored nights, one that is not is left out by name.
            is_certain=each.is_certain or (is_scored and bool(each.content.recording)),
        )
        for each in found
    ]


def _could_be_sleep(recordings: list[Recording]) -> bool:
    """Judge by the largest recording, so that no other is opened for nothing."""
    if not recordings:
        return False
    sizes = [
        sum(pointed_size(file) or file.stat().st_size for file in each.files if file.is_file())
        for each in recordings
    ]
    largest = recordings[sizes.index(max(sizes))]
    with suppress(InputError):
        return (max(sizes) > _FEWEST_BYTES or not largest.downloaded) and _could_be_long(largest)
    return False


def _could_be_long(recording: Recording) -> bool:
    """Sidecars need not state how long a recording is."""
    seconds = recording.header.seconds
    return seconds >= _SHORTEST or not (seconds or recording.downloaded)


def _of_table(table: Table) -> Iterator[Sleep]:
    """Yield the hypnogram of a table, or of each individual in it. A table that holds more only could be one."""
    frame = table.frame
    if (
        len(frame) < scorings.FEWEST_EPOCHS
        or frame.shape[1] > 30
        or not scorings.has_stages(frame, table.name)
    ):
        return
    ids = [
        each for each in frame if hint_of(each) in (Hint.INDIVIDUAL, Hint.SESSION) or table.is_origin(each)
    ]
    ids += [each for each in frame if each.casefold() == "night" and each not in ids]
    if ids and frame.groupby(ids).ngroups > len(frame) / 5:
        return
    for key, rows in frame.groupby(ids, sort=False) if ids else [((), frame)]:
        if scoring := _in_table(table, rows.drop(columns=ids), table.name):
            fixed = [each for each in rows if each not in scoring.columns and rows[each].nunique() == 1]
            who = next((each for each in ids if hint_of(each) == Hint.INDIVIDUAL), "")
            yield Acquisition(
                KIND,
                ":".join([table.name, " ".join(map(as_label, key))]) if ids else table.name,
                Night(scoring, None, table.name),
                subject=as_label(rows[who].iloc[0]) if who else "",
                columns={each: rows[each].dropna().tolist()[0] for each in fixed if each != who},
                tables=[table.name],
                is_certain=len({*scoring.columns, *fixed}) == frame.shape[1],
            )


def _with_subjects(alone: list[Sleep], data: Dataset) -> list[Sleep]:
    """Return hypnograms that have files of their own with the subjects that their names give."""
    paths = [Path(each.name) for each in alone if each.files]
    if len(paths) < 2:
        return alone
    namings = plain_namings(
        paths, count_listed([*data.tables, *filter(None, [data.participants])], len(paths))
    )
    subjects = {path: (bids_naming(path) or own).subject for path, own in zip(paths, namings, strict=True)}
    return [replace(each, subject=subjects.get(Path(each.name), each.subject)) for each in alone]


def _unscored(recording: Recording, name: str) -> Sleep:
    return Acquisition(KIND, name, Night(None, recording), subject=recording.subject, files=recording.files)


def _of_recording(recording: Recording, name: str, hypnograms: list[Sleep]) -> list[Sleep]:
    header = recording.header
    if header.modality != "eeg" or not (hypnograms or _could_be_long(recording)):
        return hypnograms
    own = _unscored(recording, name)
    if hypnograms:
        first = hypnograms[0]
        night, notes = replace(first.content, recording=recording), []
        if night.scoring and first.files and (lag := _lag(first.files[0], recording.path)):
            night = replace(night, scoring=replace(night.scoring, onsets=night.scoring.onsets + lag))
            notes.append("The hypnogram starts at another time than the recording, and was moved to fit.")
        if hypnograms[1:]:
            notes.append("Several hypnograms are named like it, of which the first by name is used.")
        tables = [table for each in hypnograms for table in each.tables]
        files = [*own.files, *first.files]
        return [replace(own, content=night, columns=first.columns, files=files, tables=tables, notes=notes)]
    if scoring := _among_events(recording, name):
        return [replace(own, content=Night(scoring, recording))]
    return [replace(own, is_certain=False)] if header.seconds >= _LONG or _OF_SLEEP.search(name) else []


def _among_events(recording: Recording, name: str) -> Scoring | None:
    events = recording.events()
    labels = events["meaning"].where(events["meaning"] != "", events["label"])
    for each in (events["label"], labels):
        found = scorings.in_events(events["onset"], events["duration"], list(each))
        if found and found.durations.sum() >= _SHORTEST / 3 and found.durations.mean() >= 4:
            return found
    about = recording.sidecars.merged("events.json")
    meanings = {each: Meaning.from_sidecar(entry(about, each, {})).levels for each in events}
    columns = [each for each in events if re.search("stag|hypno", each)]
    if not columns:
        return None
    return scorings.in_table(events[["onset", "duration", *columns]], name, meanings)


def _lag(hypnogram: Path, recording: Path) -> float:
    """Return the seconds by which one EDF file starts after another, if both state a real start."""
    starts = []
    for file in (hypnogram, recording):
        if file.suffix.lower() == ".edf" and not is_placeholder(file):
            with file.open("rb") as content, suppress(ValueError):
                starts.append(datetime.strptime(content.read(184)[168:].decode(), "%d.%m.%y%H.%M.%S"))
    if len(starts) < 2 or not all(each.hour or each.minute or each.second for each in starts):
        return 0
    lag = (starts[0] - starts[1]).total_seconds()
    return lag if abs(lag) < 86_400 else 0


def _stages(night: Night, stated: dict[int, str]) -> list[str]:
    """Return the stages that a question may name. NREM is always one."""
    held = set(night.scoring.stages.values()) if night.scoring else set()
    held = held or {stated.get(code, "") for code in night.codes}
    return [each for each in STAGES if each in held or each == NREM or not held or "" in held]


def _summary(night: Night) -> str:
    if not night.recording:
        return "a hypnogram with no EEG"
    return "EEG with a hypnogram" if night.scoring else "EEG with no hypnogram"
