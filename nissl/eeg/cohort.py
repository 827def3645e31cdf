"""Choosing groups of subjects, and the channels and bands that they share, from tables and headers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from nissl.data.channels import plain_name
from nissl.data.dataset import Dataset
from nissl.data.signals.cleaning import describe_reference, in_average
from nissl.data.signals.people.group_cues import recording_facts
from nissl.data.signals.recordings import Recording
from nissl.eeg import spectra
from nissl.eeg.choosing import Choice, channels_of, of_task, subject_table, with_sensors
from nissl.eeg.methods import Preprocessing
from nissl.eeg.removed import Removed, describe_cleaning, removed_table
from nissl.errors import InputError
from nissl.findings import Exclusion
from nissl.parameters import BANDS, SubjectContrast, band_edges
from nissl.phrases import counted, left_out, listed
from nissl.selection.rows import Selection, select
from nissl.stats.prediction.confounds import screen_confounds
from nissl.stats.prediction.decoding import MIN_PER_CLASS

AVERAGED = "several recordings were averaged"
_BROADBAND_TOP = 45.0


@dataclass(frozen=True)
class Cohort:
    """The people to compare, their recordings, and what all of those have in common."""

    people: Selection
    recordings: dict[str, list[Recording]]
    channels: list[str]
    picks: list[str]
    bands: dict[str, tuple[float, float]]
    highest: float
    covariates: list[str]
    notes: list[str]
    sensors: str = "eeg"
    average: bool = True
    clean: bool = True
    removed: dict[str, Removed] = field(default_factory=dict)
    """What cleaning took out of each person's recordings, once they are measured."""

    @property
    def sensor(self) -> spectra.Sensor:
        return spectra.SENSORS[self.sensors]

    @property
    def modality(self) -> str:
        return "EEG" if self.sensors == "eeg" else "MEG"

    @property
    def preprocessing(self) -> Preprocessing:
        return Preprocessing(self.channels, self.sensors, self.average, self.clean)

    @property
    def top(self) -> float:
        """The upper edge of the range that relative power is a share of."""
        return min(_BROADBAND_TOP, self.highest)

    @property
    def sites(self) -> str:
        """The chosen channels in words."""
        return counted(len(self.picks), "channel") if self.picks == self.channels else listed(self.picks)

    def adjustment(self) -> pd.DataFrame:
        return self.people.rows[self.covariates]

    def details(self) -> list[str]:
        """Lines for the plan card."""
        everywhere = f"all {len(self.picks)} shared channels" if self.picks else "all shared channels"
        where = everywhere if self.picks == self.channels else listed(self.picks)
        grouped = len(self.people.names) > 1
        screened = screen_confounds(self.metadata(), self.people.labels).confounds if grouped else []
        confounds = [each.name for each in screened]
        lines = [
            " vs ".join(self.people.sized_names()),
            f"Bands: {listed(self.bands)}, at {where}",
            self.covariates and f"Adjusted for {listed(self.covariates)}",
            left_out(self.people.exclusions),
            confounds and f"The groups also differ in {listed(confounds)}",
            describe_cleaning(self.sensors == "eeg", self.clean),
            *self.notes,
        ]
        return [line for line in lines if line and isinstance(line, str)]

    def metadata(self) -> pd.DataFrame:
        """Return what may confound a comparison: the table's columns, the headers, and what cleaning removed."""
        headers = [[each.header for each in self.recordings[subject]] for subject in self.people.group.index]
        known = self.people.rows.drop(columns=self.people.target).assign(**recording_facts(headers))
        if not self.removed:
            return known
        return known.assign(
            **removed_table([self.removed[who] for who in known.index]).set_index(known.index)
        )

    def files(self, data: Dataset) -> list[str]:
        """The recordings that will be loaded, relative to the data's folder."""
        return files_of(data, [each for who in self.people.group.index for each in self.recordings[who]])


def files_of(data: Dataset, recordings: Sequence[Recording]) -> list[str]:
    return [
        file.relative_to(data.root).as_posix() for each in recordings for file in (each.path, *each.parts)
    ]


def select_subjects(
    data: Dataset, contrast: SubjectContrast, sensors: str = "eeg", clean: bool = True
) -> Cohort:
    """Choose people, channels and bands from the subject table and the recordings' headers.

    `contrast` says whom and what to take of `data`. Returns the `people` and the channels in `picks`. `sensors` is
    "eeg", "mag", "grad", "meg" for either of those, or "auto" for the first that there is.
    Without `clean`, noisy channels and blinks stay in the signal.

    >>> contrast = nissl.parameters.SubjectContrast(target="group", channels=["O1", "O2"], bands=["alpha"])
    >>> cohort = nissl.select_subjects(nissl.open("study"), contrast)
    >>> list(cohort.picks)
    ['O1', 'O2']
    """
    subject_table(data, needed=True)
    cohort = cohort_of(data, contrast, of_task(with_sensors(data, sensors), contrast.task))
    cohort = replace(cohort, clean=clean)
    pool = in_average(cohort.channels)
    if cohort.sensors == "eeg" and pool.any() and not pool.all():
        return replace(cohort, notes=[*cohort.notes, describe_reference(cohort.channels, average=True)])
    return cohort


def cohort_of(data: Dataset, contrast: SubjectContrast, choice: Choice, least: int = 2) -> Cohort:
    """The people with recordings in `choice`, at `least` so many in each group."""
    table = subject_table(data, needed=bool(contrast.target or contrast.covariates))
    people = select(table, "person", contrast.target, contrast.groups, contrast.where)
    if data.unrecorded:
        reason = f"in {table.name}, but with no recording"
        absent_people = Exclusion.of(data.unrecorded_ids, "person", reason)
        people = replace(people, exclusions=[absent_people, *people.exclusions])
    covariates = list(dict.fromkeys(table.column(name) for name in contrast.covariates))
    if people.require(0, groups=2 if contrast.target else 1).target in covariates:
        raise InputError(f"{people.target} cannot be both what is compared and what is adjusted for.")
    for covariate in covariates:
        people = people.drop(people.rows[covariate].isna(), f"no value for {covariate}")
        if pd.to_numeric(people.rows[covariate], errors="coerce").count() > len(people.rows) / 2:
            # One "90+" must not turn ages into categories.
            numbers = replace(people.table, frame=people.rows).numbers(covariate)
            frame = people.table.frame.assign(**{covariate: numbers})
            people = replace(people, table=replace(people.table, frame=frame))
    recordings, problems, notes = _readable(choice, people)
    people = drop_named(people, problems)
    shared, strays = _shared_channels(recordings, choice.sensors)
    people = drop_named(people, dict.fromkeys(strays, "another channel layout"))
    people = (people if contrast.groups else people.without_small(MIN_PER_CLASS)).require(least)
    headers = [each.header for subject in people.group.index for each in recordings[subject]]
    recorded = {name for header in headers for name in channels_of(header, choice.sensors)}
    if partial := sorted(recorded - set(shared)):
        notes.append(f"Channels that not everyone has were not used: {listed(partial)}.")
    picks = list(dict.fromkeys(name if name in shared else plain_name(name) for name in contrast.channels))
    if absent := [name for name in picks if shared and name not in shared]:
        raise InputError(
            f"Not everyone has {listed(absent)}. The shared channels are {listed(shared, most=64)}."
        )
    rates = {header.rate for header in headers if header.rate} or {np.inf}
    # Near its Nyquist limit a slower recording is already filtered, which would give its rate away.
    highest = min(rates) / 2 * (1 if len(rates) == 1 else 0.8)
    if len(rates) > 1:
        notes.append(f"The recordings are sampled at {listed(f'{rate:g}' for rate in sorted(rates))} Hz.")
    bands = _within_limit(contrast.bands, highest, notes)
    highest = min(highest, max(_BROADBAND_TOP, *(high for _, high in bands.values())))
    return Cohort(
        people, recordings, shared, picks or shared, bands, highest, covariates, notes, choice.sensors
    )


def _readable(
    choice: Choice, people: Selection
) -> tuple[dict[str, list[Recording]], dict[str, str], list[str]]:
    recordings: defaultdict[str, list[Recording]] = defaultdict(list)
    failures: dict[str, str] = {}
    for recording in choice.recordings:
        if recording.subject in people.group.index:
            try:
                if not recording.header.channels and recording.downloaded:
                    raise InputError(f"{recording.path.name} has no EEG channels")
                recordings[recording.subject].append(recording)
            except InputError as error:
                failures[recording.subject] = str(error).rstrip(".")
    notes = [
        f"A recording was not used: {why}." for subject, why in failures.items() if subject in recordings
    ]
    notes += choice.notes
    if repeated := [own for own in recordings.values() if len(own) > 1]:
        example = listed((each.path.name for each in repeated[0]), most=2)
        notes.append(f"For {counted(len(repeated), 'person')} {AVERAGED}, such as {example}.")
    absent = [subject for subject in people.group.index if subject not in recordings]
    return (
        dict(recordings),
        {each: failures.get(each, f"no {choice.name} recording") for each in absent},
        notes,
    )


def _shared_channels(recordings: dict[str, list[Recording]], sensors: str) -> tuple[list[str], list[str]]:
    """The channels that everyone has, after setting aside people who lack most of the usual ones."""
    layouts = {
        subject: set.intersection(*known)
        for subject, own in recordings.items()
        if (known := [set(channels_of(each.header, sensors)) for each in own if each.header.channels])
    }
    counts = Counter(name for layout in layouts.values() for name in sorted(layout))
    usual = {name for name, count in counts.items() if count > len(layouts) / 2}
    strays = [subject for subject, layout in layouts.items() if len(layout & usual) < len(usual) / 2]
    shared = usual.intersection(*(layout for subject, layout in layouts.items() if subject not in strays))
    if layouts and not shared:
        raise InputError("The recordings have no channel name in common, so they cannot be compared.")
    return sorted(shared), strays


def _within_limit(bands: Sequence[str], highest: float, notes: list[str]) -> dict[str, tuple[float, float]]:
    usable = {}
    for band in bands:
        low, high = band_edges(band)
        top = min(high, highest)
        if top - low >= 1 / spectra.WINDOW_SECONDS:
            usable[band if band in BANDS else f"{band} Hz"] = (low, top)
            if top < high:
                notes.append(
                    f"The sampling rate resolves nothing above {highest:g} Hz, so {band} is cut there."
                )
        else:
            notes.append(
                f"{band} is left out: these recordings resolve steps of 0.5 Hz up to {highest:g} Hz."
            )
    if not usable:
        raise InputError(
            f"{listed(bands)} cannot be measured: these recordings resolve steps of 0.5 Hz up to {highest:g} Hz."
        )
    return usable


def drop_named(people: Selection, reasons: dict[str, str]) -> Selection:
    for reason in dict.fromkeys(reasons.values()):
        subjects = [subject for subject in people.group.index if reasons.get(subject) == reason]
        people = people.drop(people.group.index.isin(subjects), f"{listed(subjects)}: {reason}")
    return people
