"""One NWB file as a session: its units, trials and series."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any, Self

import numpy as np

from nissl import privacy
from nissl.arrays import Floats
from nissl.data.sessions.curation import Mask, noise_units
from nissl.data.sessions.nwb.nodes import Node, UnsafeContent, attribute, find, scalar
from nissl.data.sessions.nwb.nwb_facts import subject_facts, unit_locations
from nissl.data.sessions.nwb.nwb_series import find_series
from nissl.data.sessions.nwb.nwb_tables import column_names, read_ragged, read_table
from nissl.data.sessions.nwb.stores import opened
from nissl.data.sessions.series import Series, Sweep, pair_sweeps
from nissl.data.sessions.spike_clock import build_spikes
from nissl.data.sessions.spikes import Spikes
from nissl.data.sessions.trials import START, STOP, Trials, place_events
from nissl.data.stretches import merged
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.tables.table import Table

INVALID = "invalid_times"
_BIRTH = re.compile(
    r"\b(d\.?o\.?b|born|birth\w*)\b[^\d\n;]{0,20}\d[\w/.-]*(,? \w+)?(,? \d{4})?", re.IGNORECASE
)


@dataclass(frozen=True)
class Contents:
    """What is known without reading a spike or a sample. `spike_count` is None without spike times.

    `noise_clusters` are the ids of the units labelled noise, which `units` may list and `Session.units` never does.
    """

    subject: str
    description: str
    units: Table | None
    intervals: dict[str, Table]
    format: str = ""
    identifier: str = ""
    spike_count: int | None = None
    spikes_downloaded: bool = True
    needs_rate: bool = False
    noise_clusters: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    subject_facts: dict[str, str | float] = field(default_factory=dict)
    unit_locations: list[str] = field(default_factory=list)
    """For each row of `units`, where its electrodes lie."""


@dataclass(frozen=True)
class Session:
    """What was recorded together. Units of different sessions are never pooled."""

    path: Path
    name: str
    intervals: str = ""
    rate: float | None = None
    identifiers: privacy.Identifiers = field(
        default_factory=privacy.known, repr=False, compare=False, kw_only=True
    )

    def using(self, intervals: str = "", rate: float | None = None) -> Self:
        """Return this session with another interval table as its trials, or with a rate in Hz that its files lack."""
        if rate is not None and not 0 < rate < np.inf:
            raise InputError(f"rate must be a positive number of Hz, got {rate}.")
        if not intervals and not rate:
            return self
        return self.unread(intervals=intervals or self.intervals, rate=rate or self.rate)

    def unread(self, **changes: Any) -> Self:
        """Return a copy that holds no spikes or samples. It keeps its contents, with what was stated of them."""
        other = replace(self, **changes)
        if "contents" in vars(self):
            needs_rate = self.contents.needs_rate and not other.rate
            vars(other)["contents"] = replace(self.contents, needs_rate=needs_rate)
        return other

    @property
    def files(self) -> list[str]:
        """Return what it is read from, relative to the data's folder."""
        return [self.name]

    @cached_property
    def contents(self) -> Contents:
        with opened(self.path, self.name) as root, privacy.knowing(self.identifiers):
            return _contents(root, self.name)

    @cached_property
    def trials(self) -> Trials:
        """Return the chosen table of intervals, or else the trials table, or else the only other one."""
        if self._trial_table:
            return place_events(self._trial_table)
        if tables := [name for name in self.contents.intervals if name != INVALID]:
            raise InputError(
                f"{self.name} has no trials table, only the interval tables {listed(tables, most=12)}. "
                "Say which holds the trials."
            )
        raise InputError(f"{self.name} has no trials table.")

    @property
    def _trial_table(self) -> Table | None:
        tables = {name: table for name, table in self.contents.intervals.items() if name != INVALID}
        if self.intervals:
            alike = (table for name, table in tables.items() if name.casefold() == self.intervals.casefold())
            if chosen := tables.get(self.intervals) or next(alike, None):
                return chosen
            raise InputError(
                f"{self.name} has no interval table {self.intervals!r}. It has {listed(tables) or 'none'}."
            )
        # Epochs are the coarse parts of a session, so they yield to any other table.
        named = [table for name, table in tables.items() if name != "epochs"] or list(tables.values())
        return tables.get("trials") or (named[0] if len(named) == 1 else None)

    @property
    def units(self) -> Table:
        """Return the sorted units, without those that are labelled noise."""
        units = self.contents.units
        if units is None or self.contents.spike_count is None or not len(units.frame):
            raise InputError(f"{self.name} has no sorted units with spike times.")
        if self._noise.all():
            raise InputError(f"All units of {self.name} are labelled noise.")
        return replace(units, frame=units.frame[~self._noise]) if self._noise.any() else units

    @cached_property
    def _noise(self) -> Mask:
        return noise_units(self.contents.units.frame) if self.contents.units else np.zeros(0, dtype=bool)

    @cached_property
    def spikes(self) -> Spikes:
        units = self.units
        stored, observed, notes = self._spike_times()
        # Another table may cover a part of the session, so the trials stay the measure of its clock.
        trials = self.contents.intervals.get("trials") or self._trial_table
        spikes = build_spikes(units, stored, observed, self._invalid, _bounds(trials))
        return replace(spikes, notes=[*notes, *spikes.notes])

    @property
    def _invalid(self) -> Floats:
        return merged(_bounds(self.contents.intervals.get(INVALID)))

    def _spike_times(self) -> tuple[list[Floats], list[Floats] | None, list[str]]:
        """Return each unit's spikes, when each was observed, and notes on how they were read."""
        with opened(self.path, self.name) as root:
            units = find(root, "units") or root

            def read(name: str) -> list[Floats]:
                return list(compress(read_ragged(units, name, len(self._noise)), ~self._noise))

            return (
                read("spike_times"),
                read("obs_intervals") if "obs_intervals" in column_names(units) else None,
                [],
            )

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        return find_series(partial(opened, self.path, self.name), self.rate)

    @cached_property
    def series(self) -> dict[str, Series]:
        """Return every trace, by its path in the file."""
        return {each.name: each for each in self._surveyed[0]}

    @property
    def sweeps(self) -> list[Sweep]:
        return pair_sweeps(self._surveyed[0])

    @property
    def notes(self) -> list[str]:
        """Return what is odd about the file and its series."""
        return [*self.contents.notes, *self._surveyed[1]]


def _bounds(intervals: Table | None) -> Floats:
    if not intervals:
        return np.empty((0, 2))
    return np.asarray(intervals.frame.reindex(columns=[START, STOP]), dtype=float)


def _contents(root: Node, name: str) -> Contents:
    version = attribute(root, "nwb_version") or scalar(root, "nwb_version")
    if not version and attribute(root, "neurodata_type") != "NWBFile":
        raise InputError(f"{name} cannot be read as an NWB file: it states no NWB version.")
    version = version.removeprefix("NWB-")[:20]
    notes = []
    if version.startswith("1."):
        notes.append(f"The file is in the old format NWB {version}, of which only time series are read.")
    elif version.startswith("2.0b"):
        notes.append(f"The file is in an old, pre-release format (NWB {version}).")

    def text(path: str) -> str:
        try:
            return scalar(root, path)
        except UnsafeContent as error:
            notes.append(str(error))
            return ""

    units = find(root, "units")
    spiking = [find(units, each) for each in ("spike_times", "obs_intervals")]
    scrub = privacy.Scrubber(privacy.known()).text
    description = f"{text('session_description')} {text('general/experiment_description')}"
    table = read_table(units, notes) if units else None
    noise = tuple(map(str, table.frame.index[noise_units(table.frame)])) if table else ()
    if table and noise:
        notes.append(f"Left out as noise: {len(noise)} of {counted(len(table.frame), 'cluster')}.")
    return Contents(
        subject=scrub(text("general/subject/subject_id")).strip(),
        description=_BIRTH.sub("[birth date]", scrub(description)).strip(),
        units=table,
        noise_clusters=noise,
        intervals=_intervals(find(root, "intervals"), notes),
        format=f"NWB {version}".strip(),
        identifier=f"{text('identifier')} {text('session_start_time')}".strip(),
        spike_count=spiking[0].shape[0] if spiking[0] and spiking[0].shape else None,
        spikes_downloaded=all(each.downloaded for each in spiking if each),
        subject_facts=subject_facts(lambda path: scrub(text(path))),
        unit_locations=[scrub(each) for each in unit_locations(root)] if table else [],
        notes=notes,
    )


def _intervals(group: Node | None, notes: list[str]) -> dict[str, Table]:
    tables = {}
    for name in group.names() if group else ():
        node = find(group, name)
        if not node or "colnames" not in node.attrs:
            continue
        table = read_table(node, notes)
        if len(table.frame) and not {START, STOP if name == INVALID else START} <= set(table.frame):
            raise InputError(f"The times of {node.path} cannot be read. {' '.join(notes[-1:])}".strip())
        if len(table.frame):
            tables[name] = table
    return tables
