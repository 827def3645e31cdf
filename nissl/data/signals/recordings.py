"""Continuous recordings, read with MNE."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import mne
import numpy as np
import pandas as pd

from nissl import privacy
from nissl.data import channels
from nissl.data.signals import amplitude, decimation, sensors
from nissl.data.signals.events import all_events, listed_events
from nissl.data.signals.formats import timestamped
from nissl.data.signals.formats.brainvision import open_brainvision
from nissl.data.signals.formats.edf import open_edf
from nissl.data.signals.formats.eeglab import open_eeglab
from nissl.data.signals.formats.fieldtrip import open_fieldtrip
from nissl.data.signals.formats.fif import open_fif
from nissl.data.signals.formats.meg import open_ctf, open_kit
from nissl.data.signals.formats.opened import TRUNCATED, Opened
from nissl.data.signals.formats.xdf import open_xdf
from nissl.data.signals.people.identifiers import blank_identifiers
from nissl.data.signals.sidecars import MODALITIES, Sidecars
from nissl.errors import InputError
from nissl.files.listing import COMPANIONS, is_placeholder, require_content
from nissl.phrases import listed
from nissl.privacy import Identifiers

_READERS: dict[str, Callable[[Path], Opened]] = {
    ".edf": open_edf,
    ".bdf": open_edf,
    ".vhdr": open_brainvision,
    ".set": open_eeglab,
    ".fif": open_fif,
    ".meg4": open_ctf,
    ".con": open_kit,
    ".sqd": open_kit,
    ".xdf": open_xdf,
    ".gdf": lambda path: Opened(mne.io.read_raw_gdf(path)),
    ".mat": open_fieldtrip,
}
# Only its content tells whether a MATLAB file is a recording.
SUFFIXES = tuple(each for each in _READERS if each != ".mat")
HOW_TO_GET = "Get them with `datalad get`, `git annex get` or `git lfs pull`, or name the archive's data set."
_SLOWEST_HZ = 30


@dataclass(frozen=True)
class Header:
    """`channels` record the brain, and `rate` is the native one of the slowest of them.

    What is unknown of a recording that is not downloaded is empty or 0. `span` and `averaged` are as in `Opened`.
    """

    channels: list[str]
    rate: float
    seconds: float
    modality: str = "eeg"
    others: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    types: dict[str, str] = field(default_factory=dict, repr=False)
    span: tuple[float, float] | None = field(default=None, repr=False)
    averaged: dict[str, int] = field(default_factory=dict, repr=False)

    def decimation_for(self, highest: float) -> int:
        """Return how many samples become one, if nothing above `highest` Hz is measured. Stored epochs stay whole."""
        return 1 if self.span else decimation.factor_for(self.rate, highest)


@dataclass(frozen=True)
class Recording:
    """One recording. `task` is the `activity` and, where a person has several, the `condition` or session."""

    path: Path
    subject: str
    activity: str = ""
    condition: str = ""
    session: str = ""
    run: str = ""
    parts: tuple[Path, ...] = ()
    sidecars: Sidecars = field(default_factory=Sidecars, repr=False)
    identifiers: Identifiers = field(default_factory=privacy.known, repr=False, compare=False)

    @property
    def task(self) -> str:
        return f"{self.activity} {self.condition}".strip()

    @property
    def named_modality(self) -> str:
        """What the file's suffix or folder says that it holds, as BIDS names do, or ""."""
        hints = (self.path.stem.rpartition("_")[2].lower(), self.path.parent.name.lower())
        return next((each for each in hints if each in MODALITIES), "")

    @property
    def files(self) -> list[Path]:
        """All that its signals and markers come from."""
        beside = [self.path.with_suffix(each[0]) for each in COMPANIONS.get(self.path.suffix.lower(), [])]
        return [self.path, *self.parts, *(each for each in beside if each.exists() or each.is_symlink())]

    @cached_property
    def downloaded(self) -> bool:
        return not any(map(is_placeholder, self.files))

    @cached_property
    def header(self) -> Header:
        """From the file, or from its sidecars if it is not downloaded."""
        if not self.downloaded:
            return self._header_from_sidecars()
        with self.opening() as (_, header):
            return header

    def load(self) -> mne.io.BaseRaw:
        """The signals in SI units, with plain channel names, true channel types and no personal details."""
        return self.load_with_notes()[0]

    def load_with_notes(self, highest: float = np.inf) -> tuple[mne.io.BaseRaw, list[str]]:
        """The signals, and what was mended or is in doubt. They are decimated as far as `highest` Hz allows."""
        with self.opening() as (opened, header):
            raw, brain, step = opened.raw, header.channels, header.decimation_for(highest)
            # In pieces, MNE would resample each piece by itself, or unzip the file anew.
            if step == 1 or len(set(opened.rates.values())) > 1 or self.path.suffix.lower() == ".gz":
                raw.load_data()
            spreads = list(amplitude.spreads(amplitude.excerpts(raw, brain))) if brain else []
            factors, notes = self.scaling(opened, dict(zip(brain, spreads, strict=True)))
            for row in listed_events(self.sidecars):
                if re.match(r"bad([\W_]|$)", row["label"], re.I) and np.isfinite(row["onset"]):
                    onset = float(opened.without_pauses(row["onset"])) + raw.first_time
                    raw.annotations.append(onset, row["duration"], row["label"])
            if step > 1:
                raw = decimation.decimated(raw, step)
            for factor in set(factors.values()) - {1.0}:
                picks = [raw.ch_names.index(name) for name, own in factors.items() if own == factor]
                raw.apply_function(lambda values, by=factor: values * by, picks, channel_wise=False)
            return raw, [*header.notes, *notes]

    def events(self, *labels: object) -> pd.DataFrame:
        """`onset` and `duration` in seconds of the loaded signal, `label` and `meaning`: all, or those named."""
        if self.downloaded:
            with self.opening() as (opened, _):
                events = all_events(self.sidecars, opened)
        else:
            events = all_events(self.sidecars, None)
        chosen = pd.Series(not labels, events.index)
        for label in (" ".join(str(each).split()) for each in labels):
            fitting = (events["label"] == label) | (events["meaning"] == label)
            if "trial_type" in events:
                fitting |= events["trial_type"] == label
            if not fitting.any():
                known = listed(events["label"].unique(), most=20) or "none"
                raise InputError(f"{self.path.name} has no event {label!r}. It has {known}.")
            chosen |= fitting
        return events[chosen].reset_index(drop=True)

    @contextmanager
    def opening(self) -> Iterator[tuple[Opened, Header]]:
        """The file, typed and named but not yet scaled. Damage that shows inside becomes an `InputError`."""
        if not self.downloaded:
            raise InputError(f"The signals of {self.path.name} are not downloaded. {HOW_TO_GET}")
        require_content(self.path)
        try:
            with mne.use_log_level("error"):
                opened = _READERS.get(ending(self.path), timestamped.open_timestamped)(self.path)
                blank_identifiers(opened, self.identifiers)
                yield opened, self._prepare(opened)
        except (InputError, MemoryError):
            raise
        except Exception as error:  # MNE's readers fail on damaged files with every kind of exception.
            cause = str(error).replace(f"{self.path.parent}/", "").strip().split("\n")[0]
            # Only these kinds come with a message that is meant for people.
            told = cause and isinstance(error, ValueError | OSError | RuntimeError)
            why = f"it is damaged or cut short{f' ({cause})' if told else ''}"
            raise InputError(f"{self.path.name} cannot be read: {why}") from error

    def scaling(self, opened: Opened, spreads: dict[str, float]) -> tuple[dict[str, float], list[str]]:
        """Each voltage's factor to volts. Channels with one stated unit share it, and the brain's decide."""
        alike = defaultdict(list)
        for name, kind in zip(opened.raw.ch_names, opened.raw.get_channel_types(), strict=True):
            if kind in sensors.VOLTAGES:
                alike[opened.units.get(name, ("V", 1.0))].append(name)
        factors: dict[str, float] = {}
        notes = []
        for (unit, applied), names in alike.items():
            judges = [name for name in names if spreads.get(name)]
            spread = float(np.median([spreads[name] for name in judges])) if judges else 0.0
            stated = self._stated("units", (judges or names)[0]) if opened.units else ""
            factor, note = amplitude.reconcile(unit, applied, stated, spread)
            factors |= dict.fromkeys(names, factor)
            notes += [note] if note and judges else []
        return factors, notes

    @cached_property
    def _listed(self) -> dict[str, dict[str, str]]:
        """channels.tsv by channel, under both its spelled and its plain name."""
        rows = {row["name"]: row for row in self.sidecars.rows("channels") if "name" in row}
        kept = ("name", "type", "units", "status")
        rows = {name: {key: row.get(key, "") for key in kept} for name, row in rows.items()}
        return {channels.plain_name(name): row for name, row in rows.items()} | rows

    def _stated(self, column: str, name: str) -> str:
        return (self._listed.get(name) or self._listed.get(channels.plain_name(name), {})).get(column, "")

    def _types(self, in_file: dict[str, str]) -> tuple[dict[str, str], str]:
        named = self.named_modality
        types = sensors.true_types(in_file, {name: self._stated("type", name) for name in in_file}, named)
        return types, sensors.modality_of(types, named)

    def _prepare(self, opened: Opened) -> Header:
        raw = opened.raw
        in_file = dict(zip(raw.ch_names, raw.get_channel_types(), strict=True))
        types, modality = self._types(in_file)
        if opened.averaged:  # The mean of a trigger channel holds no codes.
            types |= {name: "misc" for name, kind in types.items() if kind == "stim"}
        slow = [name for name, rate in opened.rates.items() if rate < _SLOWEST_HZ and types[name] == "eeg"]
        types |= dict.fromkeys(slow, "misc")
        changed = {name: kind for name, kind in types.items() if kind != in_file[name]}
        raw.set_channel_types(changed, on_unit_change="ignore")
        bads = [name for name in raw.ch_names if self._stated("status", name).casefold() == "bad"]
        raw.info["bads"] = sorted({*raw.info["bads"], *bads})
        brain = [name for name, kind in types.items() if kind in sensors.BRAIN[modality]]
        names = dict(zip(raw.ch_names, sensors.true_names(raw.ch_names, modality), strict=True))
        raw.rename_channels(names)
        opened.units = {names[name]: unit for name, unit in opened.units.items()}

        fastest, notes = float(raw.info["sfreq"]), list(opened.notes)
        rate = min((opened.rates.get(name, fastest) for name in brain), default=fastest)
        if rate < fastest * 0.999:
            notes.append(
                f"Stored at several rates, so nothing above {rate / 2:g} Hz is real in the slowest EEG"
            )
        promised = self.sidecars.number("RecordingDuration") - sum(length for _, length in opened.skips)
        if raw.duration < 0.98 * promised - 1 and TRUNCATED not in notes:
            notes.append("Shorter than its sidecar says, so perhaps truncated")
        if abs((self.sidecars.number("SamplingFrequency") or rate) / rate - 1) > 0.01 and rate == fastest:
            notes.append("The sidecar states another sampling rate than the file, whose own is used")
        others = [new for old, new in names.items() if old not in brain]
        own = {names[name]: types[name] for name in brain}
        return Header(
            list(own), rate, float(raw.duration), modality, others, notes, own, opened.span, opened.averaged
        )

    def _header_from_sidecars(self) -> Header:
        types, modality = self._types({row["name"]: "eeg" for row in self._listed.values()})
        named = list(zip(sensors.true_names(list(types), modality), types.values(), strict=True))
        return Header(
            [name for name, kind in named if kind in sensors.BRAIN[modality]],
            self.sidecars.number("SamplingFrequency"),
            self.sidecars.number("RecordingDuration"),
            modality,
            [name for name, kind in named if kind not in sensors.BRAIN[modality]],
            types={name: kind for name, kind in named if kind in sensors.BRAIN[modality]},
        )


def ending(file: Path) -> str:
    """Return the suffix that tells a file's format. FIF may be gzipped."""
    return ".fif" if file.name.lower().endswith(".fif.gz") else file.suffix.lower()


def by_task(recordings: list[Recording]) -> dict[str, list[Recording]]:
    """The recordings to choose between. Controls recorded once go with each condition of the patients."""
    divided = {each.activity.casefold() for each in recordings if each.condition}
    tasks = {
        each.task.casefold(): each
        for each in recordings
        if each.condition or each.task.casefold() not in divided
    }
    return {
        first.task: [each for each in recordings if each.task.casefold() in (task, first.activity.casefold())]
        for task, first in sorted(tasks.items())
    }
