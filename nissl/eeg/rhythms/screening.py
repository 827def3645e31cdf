"""The quality of many recordings: choosing them, reading them, and saving cleaned copies."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import mne
import numpy as np
import pandas as pd

from nissl import output
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.data.signals import parallel
from nissl.data.signals.recordings import HOW_TO_GET, Recording
from nissl.eeg import choosing, methods, spectra
from nissl.eeg.rhythms import conditions, quality
from nissl.eeg.rhythms.quality import Quality
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.phrases import counted, left_out, listed
from nissl.selection.rows import select

_MOST_PEERS = 20


@dataclass(frozen=True)
class QualityScreen:
    """The recordings asked about, and `peers` of other people that only show what is usual."""

    recordings: list[Recording]
    peers: list[Recording]
    sensors: str
    exclusions: list[Exclusion]
    notes: list[str]


@dataclass(frozen=True)
class Checked:
    """One recording. Without a `quality` it is unusable, and `faults` says why."""

    name: str
    quality: Quality | None
    faults: list[str]
    notes: list[str] = field(default_factory=list)


def select_screen(data: Dataset, where: Sequence[str], task: str, sensors: str) -> QualityScreen:
    choice = choosing.with_sensors(data, sensors)
    recordings = conditions.require_named(choice.recordings, task) if task else choice.recordings
    people = select(choosing.subject_table(data, needed=False), "person", "", [], where)
    chosen = [each for each in recordings if each.subject in people.group.index]
    if not chosen:
        raise InputError(
            f"No recording{f' of {task}' if task else ''} is left. {left_out(people.exclusions)}"
        )
    tasks = {each.task for each in chosen}
    others = [
        each
        for each in recordings
        if each.subject not in people.group.index and each.task in tasks and each.downloaded
    ]
    wanted = len(chosen) < quality.MIN_PEERS <= len(chosen) + len(others)
    peers = others[:: -(-len(others) // _MOST_PEERS)] if wanted else []
    return QualityScreen(chosen, peers, choice.sensors, people.exclusions, choice.notes)


def check(screen: QualityScreen, save: bool) -> tuple[list[Checked], list[Checked]]:
    """The recordings asked about and their peers. Only the former are saved, and only among the outputs."""
    if not any(each.downloaded for each in screen.recordings):
        raise InputError(f"The recordings are not downloaded, so nothing can be measured. {HOW_TO_GET}")
    every, asked = [*screen.recordings, *screen.peers], len(screen.recordings)
    names, found = _names(every), []
    results = parallel.read_each(
        every,
        lambda at: (_saved if save and at < asked else _looked_at)(every[at], names[at], screen.sensors),
    )
    for done, (name, result) in enumerate(zip(names, results, strict=True), 1):
        output.progress(0.9 * done / len(every), f"Checking recordings ({done} of {len(every)})")
        found.append(
            Checked(name, None, [str(result).rstrip(".")]) if isinstance(result, InputError) else result
        )
    by_task, by_digest = defaultdict(list), defaultdict(list)
    for recording, each in zip(every, found, strict=True):
        if each.quality:
            by_task[recording.task].append((each, each.quality))
            by_digest[each.quality.digest].append(each)
    for alike in by_task.values():
        for (each, _), ways in zip(alike, quality.outliers([own for _, own in alike]), strict=True):
            each.faults.extend(ways)
    if min(map(len, by_task.values()), default=0) < quality.MIN_PEERS:
        output.note(f"Outliers were sought only where a task has {quality.MIN_PEERS} or more recordings.")
    for twins in (each for each in by_digest.values() if len(each) > 1):
        for each in twins:
            each.faults.append(f"the same signal as {listed(one.name for one in twins if one is not each)}")
    _record_methods(screen, found[:asked])
    return found[:asked], found[asked:]


def _record_methods(screen: QualityScreen, found: Sequence[Checked]) -> None:
    measured = {each.name: each.quality for each in found if each.quality}
    if not measured:
        return
    used = [recording for recording, each in zip(screen.recordings, found, strict=True) if each.quality]
    methods.record_recordings(
        used, counted(len({each.subject for each in used}), "person"), [], screen.sensors
    )
    asked = methods.Preprocessing(
        next(iter(measured.values())).channels, screen.sensors, average=True, clean=True
    )
    methods.record_cleaning({name: each.removed for name, each in measured.items()}, asked)
    quality.record_checks(list(measured.values()), screen.sensors == "eeg")


def table_of(found: Sequence[Checked], unit: str) -> pd.DataFrame:
    rows = []
    for each in found:
        status = "unusable" if not each.quality else "look at it" if each.faults else "usable"
        row: dict[str, object] = {"recording": each.name, "status": status, "why": "; ".join(each.faults)}
        if own := each.quality:
            row |= {
                "seconds": own.seconds,
                "usable seconds": own.usable,
                "artefact share": own.artefact_share,
                "blinks a minute": 60 * own.blinks / own.seconds if own.are_eyes_watched else np.nan,
                "channels": len(own.channels),
                "bad channels": "; ".join(f"{name} ({why})" for name, why in own.bad.items()),
                f"amplitude ({unit})": own.amplitude,
                "share above 25 Hz": own.fast_share,
                "mains (Hz)": own.mains if own.line_before > quality.LINE_DB else np.nan,
                "line before (dB)": own.line_before,
                "line after (dB)": own.line_after,
                "cleaning": listed(own.steps),
            }
        rows.append(row | {"notes": "; ".join(each.notes)})
    return pd.DataFrame(rows)


@remembered
def _looked_at(recording: Recording, name: str, sensors: str) -> Checked:
    return _cleaned(recording, name, sensors)[1]


def _cleaned(recording: Recording, name: str, sensors: str) -> tuple[mne.io.BaseRaw, Checked]:
    raw, notes = recording.load_with_notes()
    if not (channels := choosing.channels_of(recording.header, sensors)):
        raise InputError(f"no channels of {spectra.SENSORS[sensors].name}")
    found = quality.clean(raw, channels)
    return raw, Checked(name, found, found.faults(), notes)


def _saved(recording: Recording, name: str, sensors: str) -> Checked:
    raw, checked = _cleaned(recording, name, sensors)
    # A note that someone typed may hold a name, and nothing scrubs a binary file.
    labels = Counter(map(str, raw.annotations.description))
    typed = [label for label, count in labels.items() if count == 1 and re.search(r"[^\W\d_]{3}", label)]
    is_break = re.compile("bad|edge|boundary|new segment", re.I).match
    raw.annotations.rename({label: "BAD" if is_break(label) else "note" for label in typed})
    raw.save(output.path_for(f"{name}_cleaned_raw", ".fif"), verbose="error")
    return checked


def _names(recordings: Sequence[Recording]) -> list[str]:
    """The subject, with as much more as tells their recordings apart."""
    names = pd.Series([each.subject for each in recordings])
    longer = pd.Series([" ".join(filter(None, (each.subject, each.task, each.run))) for each in recordings])
    names = names.mask(names.duplicated(keep=False), longer)
    numbered = names + " " + (names.groupby(names).cumcount() + 1).astype(str)
    return list(names.mask(names.duplicated(keep=False), numbered))


def stored_bytes(screen: QualityScreen) -> int:
    """About how much room the cleaned copies take."""
    total = 0.0
    for recording in screen.recordings:
        with suppress(InputError):
            header = recording.header
            total += 4 * header.seconds * header.rate * (len(header.channels) + len(header.others))
    return round(total)
