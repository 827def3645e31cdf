"""Measuring a cohort's recordings: one row per person."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import mne
import numpy as np

from nissl import output
from nissl.arrays import Floats
from nissl.data.signals import parallel
from nissl.data.signals.recordings import HOW_TO_GET, Recording
from nissl.eeg import methods, spectra
from nissl.eeg.cohort import Cohort, drop_named
from nissl.eeg.removed import Removed, report_bad_channels, report_removed, warn_if_unequal
from nissl.eeg.spectra import Averaged
from nissl.eeg.variants import MAIN, Treatment
from nissl.errors import InputError
from nissl.phrases import counted, listed


class Reading(NamedTuple):
    """What was measured in one recording, what cleaning removed, and a digest of its samples."""

    values: Floats
    removed: Removed
    digest: str
    treated: Mapping[Treatment, Averaged] = {}
    """The same at all shared channels, under each treatment."""
    recordings: Sequence[Recording] = ()


class Signals(NamedTuple):
    """What is read of each recording, and how it is cleaned. It says nothing of who is compared with whom."""

    channels: list[str]
    picks: list[str]
    highest: float
    average: bool
    clean: bool

    @classmethod
    def of(cls, cohort: Cohort) -> "Signals":
        return cls(cohort.channels, cohort.picks, cohort.highest, cohort.average, cohort.clean)


Measure = Callable[[Signals, mne.io.BaseRaw], Reading]
"""A function of the library, or a partial of one, so that what it gives can be remembered."""
Reader = Callable[[Recording], tuple[Reading, list[str]]]
"""Gives a recording's reading, and what was mended in reading it."""


@dataclass(frozen=True)
class CohortSpectra:
    """`power` is people by channels by frequencies, in µV²/Hz (for MEG, in the sensor's unit).

    Get one from `resting_spectra`. `band_power` gives people by channels by bands.

    >>> contrast = nissl.parameters.SubjectContrast(target="group", channels=["O1", "O2"], bands=["alpha"])
    >>> cohort = nissl.select_subjects(nissl.open("study"), contrast)
    >>> nissl.resting_spectra(cohort).band_power(relative=True).shape
    No blink or eye movement was found.
    (6, 2, 1)
    """

    cohort: Cohort
    frequencies: Floats
    power: Floats
    treated: Mapping[Treatment, Floats] = field(default_factory=dict, repr=False)

    def under(self, treatment: Treatment) -> "CohortSpectra":
        """Return the spectra as another cleaning would have left them."""
        return replace(self, power=self.treated[treatment][:, _picked_rows(self.cohort)])

    def everywhere(self) -> "CohortSpectra":
        """Return the spectra of all shared channels, and not only the chosen ones."""
        return replace(
            self, cohort=replace(self.cohort, picks=self.cohort.channels), power=self.treated[MAIN]
        )

    def band_power(self, relative: bool) -> Floats:
        """People by channels by bands: in µV², or as a share of the power from 1 to 45 Hz."""
        self._record(relative)
        bands = np.stack([self._within(*edges) for edges in self.cohort.bands.values()], axis=-1)
        return bands / self.broadband()[..., None] if relative else bands

    def broadband(self) -> Floats:
        return self._within(spectra.LOWEST_HZ, self.cohort.top)

    def _record(self, relative: bool) -> None:
        bands = [
            f"{name} ({low:g}–{high:g} Hz)" if name.isalpha() else f"{low:g}–{high:g} Hz"
            for name, (low, high) in self.cohort.bands.items()
        ]
        output.method(
            "measure",
            f"Power in {listed(bands, most=len(bands))} was the sum of the density times the frequency step, from a "
            "band's lower edge up to but not including its upper one.",
        )
        if relative:
            output.method(
                "measure",
                f"Relative power was a channel's power in the band divided by its own power from "
                f"{spectra.LOWEST_HZ:g} up to {self.cohort.top:g} Hz.",
            )

    def _within(self, low: float, high: float) -> Floats:
        inside = (self.frequencies >= low) & (self.frequencies < high)
        return np.asarray(self.power[..., inside].sum(axis=-1) / spectra.WINDOW_SECONDS)


def resting_spectra(cohort: Cohort) -> CohortSpectra:
    """Average each person's recordings, and report who was left out.

    `cohort` is what `select_subjects` gives.

    >>> contrast = nissl.parameters.SubjectContrast(target="group", channels=["O1", "O2"], bands=["alpha"])
    >>> cohort = nissl.select_subjects(nissl.open("study"), contrast)
    >>> nissl.resting_spectra(cohort).power.shape[:2]
    No blink or eye movement was found.
    (6, 2)
    """
    readings, problems = measure_people(cohort, cached_spectrum(cohort))
    cohort = reported(cohort, problems, {"": readings})
    return spectra_of(cohort, [readings[subject] for subject in cohort.people.group.index])


def spectra_of(cohort: Cohort, rows: Sequence[Reading]) -> CohortSpectra:
    """Stack the spectra that were read, and record how they were estimated."""
    spectra.record_welch()
    treated = {key: np.stack([each.treated[key].values for each in rows]) for key in rows[0].treated}
    power = np.stack([each.values for each in rows])
    return CohortSpectra(cohort, spectra.frequencies(cohort.highest), power, treated)


def spectrum(wanted: Signals, raw: mne.io.BaseRaw) -> Reading:
    """The spectra of the chosen channels."""
    found = spectra.resting_spectrum(raw, wanted.channels, wanted.highest, wanted.average, wanted.clean)
    return _picked(wanted, found)


def cached_spectrum(cohort: Cohort) -> Reader:
    """The same for whole recordings, of which each is loaded only the first time."""

    def read(recording: Recording) -> tuple[Reading, list[str]]:
        found, notes = spectra.remembered(
            recording, cohort.channels, cohort.highest, cohort.average, cohort.clean
        )
        return _picked(cohort, found), notes

    return read


def _picked(cohort: Cohort | Signals, found: spectra.Spectrum) -> Reading:
    return Reading(found.power[_picked_rows(cohort)], found.removed, found.digest, found.treated)


def _picked_rows(cohort: Cohort | Signals) -> list[int]:
    return [cohort.channels.index(name) for name in cohort.picks]


def _pooled(own: Sequence[Reading]) -> Reading:
    """Return the mean of one person's readings, weighted by their epochs."""

    def mean(parts: Sequence[Averaged]) -> Averaged:
        if len(parts) == 1:
            return parts[0]
        stack = np.ma.masked_invalid([each.values for each in parts])
        values = np.ma.average(stack, axis=0, weights=[max(each.epochs, 1) for each in parts])
        return Averaged(np.ma.filled(values, np.nan), sum(each.epochs for each in parts))

    main = mean([Averaged(each.values, each.removed.kept) for each in own])
    treated = {key: mean([each.treated[key] for each in own]) for key in own[0].treated}
    used = [recording for each in own for recording in each.recordings]
    return Reading(main.values, Removed.total([each.removed for each in own]), "", treated, used)


def measure_people(cohort: Cohort, read: Reader) -> tuple[dict[str, Reading], dict[str, str]]:
    """Return each person's mean over their recordings, and why others are unusable."""
    subjects = list(cohort.people.group.index)
    present = [each for subject in subjects for each in cohort.recordings[subject] if each.downloaded]
    if not present:
        raise InputError(f"The recordings are not downloaded, so nothing can be measured. {HOW_TO_GET}")
    mended: defaultdict[str, list[str]] = defaultdict(list)
    readings: dict[str, Reading] = {}
    problems: dict[str, str] = {}
    owners: defaultdict[str, set[str]] = defaultdict(set)
    results = parallel.read_each(present, lambda at: read(present[at]))
    for done, subject in enumerate(subjects):
        output.progress(0.9 * done / len(subjects), f"Reading recordings ({done} of {len(subjects)} people)")
        own = []
        for recording in cohort.recordings[subject]:
            result = next(results) if recording.downloaded else InputError("not downloaded")
            if isinstance(result, InputError):
                problems[subject] = str(result)
                continue
            reading, notes = result
            own.append(reading._replace(recordings=[recording]))
            for note in notes:
                mended[note].append(subject)
            owners[reading.digest].add(subject)
        if own and subject in problems:
            output.note(f"A recording of {subject} was not used: {problems.pop(subject)}.")
        if own:
            readings[subject] = _pooled(own)
            if np.isnan(readings[subject].values).all():
                problems[subject] = "the chosen channels are noisy, flat or marked bad"
    results.close()
    for twins in (sorted(each) for each in owners.values() if len(each) > 1):
        # Within a group one copy can stay; across groups nobody knows which label is right.
        one_group = cohort.people.group[twins].nunique() == 1
        problems |= dict.fromkeys(twins[one_group:], "the same recording as another person's")
    for note, whose in mended.items():
        output.note(f"{note}: {listed(dict.fromkeys(whose), most=3)}.")
    return readings, problems


def reported(
    cohort: Cohort, problems: dict[str, str], readings: dict[str, dict[str, Reading]], least: int = 2
) -> Cohort:
    """Report what was done and left out, and return the cohort without those who have `problems`.

    `readings` are by condition and person.
    """
    removed = {name: {who: each.removed for who, each in own.items()} for name, own in readings.items()}
    people = drop_named(cohort.people, problems).require(least)
    people.report()
    for note in cohort.notes:
        output.note(note)
    cells = defaultdict(list)
    for who, group in zip(people.group.index, people.labels, strict=True):
        for condition, own in removed.items():
            names = [people.names[group]] if len(people.names) > 1 else []
            cells[", ".join([*names, condition] if len(removed) > 1 else names)].append(own[who])
    report_removed(cells, cohort.sensors == "eeg", cohort.clean)
    totals = {who: Removed.total([own[who] for own in removed.values()]) for who in people.group.index}
    report_bad_channels(totals)
    warn_if_unequal({name: [own[who] for who in totals] for name, own in removed.items()})
    cohort = replace(cohort, people=people, removed=totals)
    _record_methods(cohort, [readings[name][who] for name in readings for who in totals])
    return cohort


def _record_methods(cohort: Cohort, rows: Sequence[Reading]) -> None:
    people = cohort.people
    who = counted(len(people.labels), "person")
    if len(people.names) > 1:
        who += (
            f" ({listed(f'{name}: {size}' for name, size in zip(people.names, people.sizes, strict=True))})"
        )
    used = list({each.path: each for row in rows for each in row.recordings}.values())
    methods.record_recordings(used, who, cohort.channels, cohort.sensors)
    methods.record_decimation(used, cohort.highest)
    methods.record_cleaning(cohort.removed, cohort.preprocessing)
    spectra.record_epochs([each.removed for each in rows])
    if any(len(each.recordings) > 1 for each in rows):
        output.method(
            "preprocessing",
            "Each recording was cleaned and measured alone. Where a person had several of one kind, their mean was "
            "taken, weighted by the epochs kept.",
        )
