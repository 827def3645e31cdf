"""Cutting recordings around their events, with a count of every trial that is lost."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.data.remembering import remembered
from nissl.data.signals import cleaning, parallel
from nissl.data.signals.artefacts import removal
from nissl.data.signals.recordings import HOW_TO_GET, Recording
from nissl.eeg import methods
from nissl.eeg.evoked.design import EventDesign
from nissl.eeg.removed import Removed, report_bad_channels, report_removed, warn_if_unequal
from nissl.eeg.spectra import SENSORS, digest_of, samples_of
from nissl.eeg.variants import MAIN, Treatment
from nissl.errors import InputError
from nissl.findings import Exclusion, added_up
from nissl.phrases import counted, listed
from nissl.stats.prediction.decoding import MIN_PER_CLASS

T = TypeVar("T")
MOST_VALUES = 500_000_000
# A file that was cut to the very window has its first sample on a gap's mark, and may lack the last.
_SLACK = 2
_FILTER_ORDER, _PADDING_CYCLES = 4, 3
EVERYWHERE = "everywhere"


@dataclass(frozen=True)
class Cut:
    """A window in seconds around each event, and the pass band in Hz."""

    start: float
    stop: float
    low: float
    high: float

    def within(self, rate: float) -> "Cut":
        """With its upper edge where a recording at `rate` still holds signal."""
        if self.low >= 0.45 * rate:
            raise InputError(f"Recordings at {rate:g} Hz hold nothing above {0.45 * rate:g} Hz.")
        return Cut(self.start, self.stop, self.low, min(self.high, 0.45 * rate))

    @property
    def band(self) -> str:
        return f"{self.low:g}–{self.high:g} Hz"

    @property
    def padding(self) -> float:
        """The seconds that are mirrored at each end before filtering."""
        return _PADDING_CYCLES / self.low if self.low else 1


@dataclass(frozen=True)
class Epochs:
    """One person's trials in the order run, by channels by times. A flat or bad channel is NaN."""

    subject: str
    values: Floats
    labels: Rows
    runs: Rows
    onsets: Floats
    times: Floats
    channels: list[str]
    unit: str
    removed: list[Removed] = field(default_factory=list)
    """For each kind of event. Its `blinks` and `seconds` are those within the trials' windows."""
    others: Mapping[Treatment | str, "Epochs"] = field(default_factory=dict)
    """The trials under each other treatment, and under `EVERYWHERE` each kind's mean at all shared channels."""


class _Piece(NamedTuple):
    """One recording's trials, a digest of its samples, how many trials were lost by reason, and notes."""

    epochs: Epochs
    digest: str
    lost: dict[str, int]
    notes: list[str]


class _Run(NamedTuple):
    recording: Recording
    onsets: Floats
    kinds: Rows


class _Cutting(NamedTuple):
    """How each recording is cleaned and cut. It says nothing of who is compared with whom."""

    cut: Cut
    times: Floats
    pool: list[str]
    picks: list[str]
    sensor: str
    kinds: int
    preprocessing: methods.Preprocessing
    ratio: float
    with_others: bool


class _Person(NamedTuple, Generic[T]):
    """What was measured of a person, if they are usable. `digests` has the recordings that were read."""

    values: list[T]
    removed: list[Removed]
    digests: dict[int, str]
    lost: list[Exclusion]
    notes: list[str]


@dataclass(frozen=True)
class People(Generic[T]):
    """What `each_person` measured. Nothing has been reported yet, so that it can be done again in another way."""

    design: EventDesign
    cutting: _Cutting
    everyone: dict[str, _Person[T]]

    @property
    def values(self) -> list[T]:
        return [value for person in self.everyone.values() for value in person.values]

    def reported(self) -> list[T]:
        """Report what was done and left out, and return the values."""
        design, cutting = self.design, self.cutting
        lost = [*design.exclusions, *(each for person in self.everyone.values() for each in person.lost)]
        removed = {who: person.removed for who, person in self.everyone.items() if person.values}
        if not removed:
            reasons = listed(each.reason for each in added_up(lost))
            raise InputError(f"Nobody has enough usable trials: {reasons}.")
        if cutting.picks != design.picks:
            output.note("Only the magnetometers were used, since gradiometers have another unit.")
        for note in (each for person in self.everyone.values() for each in person.notes):
            output.note(f"{note}.")
        output.record_exclusions(added_up(lost))
        by_event = {name: [own[kind] for own in removed.values()] for kind, name in enumerate(design.names)}
        report_removed(by_event, design.modality == "eeg", design.clean)
        report_bad_channels({who: own[0] for who, own in removed.items()})
        warn_if_unequal(by_event)
        for note in (*design.notes, f"The signals were filtered to {cutting.cut.band}."):
            output.note(note)
        for caveat in design.caveats:
            output.caveat(caveat)
        used = [design.people[who][at].recording for who in removed for at in self.everyone[who].digests]
        _record_methods(design, cutting.cut, cutting.times, used, removed, cutting.picks)
        return self.values


def times_of(design: EventDesign, cut: Cut) -> Floats:
    """Return the times of an epoch's samples. Refuses a window that is too short, or trials that are too many."""
    cut = cut.within(design.rate)
    design.require(cut.start, cut.stop)
    headers = [run.recording.header for run in design.runs if run.recording.header.rate]
    rate = min((each.rate / each.decimation_for(cut.high) for each in headers), default=4 * cut.high)
    rate /= max(1, rate // (4 * cut.high))
    times = np.arange(round(cut.start * rate), round(cut.stop * rate) + 1) / rate
    if len(times) < 4:
        raise InputError(f"The window from {cut.start:g} to {cut.stop:g} s holds too few samples.")
    require_room(design, len(times))
    return times


def each_person(
    design: EventDesign, cut: Cut, measure: Callable[[Epochs], T], with_others: bool = False
) -> People[T]:
    """Cut and `measure` each person's trials, on several cores. `with_others` fills `Epochs.others`.

    `measure` is a function of the library, or a partial of one, so that what it gives can be remembered.
    """
    if not any(run.recording.downloaded for run in design.runs):
        raise InputError(f"The recordings are not downloaded, so nothing can be measured. {HOW_TO_GET}")
    cutting = _Cutting(
        *(cut.within(design.rate), times_of(design, cut), *design.of_one_sensor()),
        *(len(design.names), design.preprocessing, design.ratio, with_others),
    )
    people = [
        [
            _Run(run.recording, run.events["onset"].to_numpy(float), run.events["kind"].to_numpy(int))
            for run in own
        ]
        for own in design.people.values()
    ]
    found = parallel.work_on_each(
        len(people),
        lambda at: _measure_person(people[at], cutting, measure, []),
        lambda at: sum(parallel.bytes_to_read(run.recording) for run in people[at]),
    )
    everyone: dict[str, _Person[T]] = {}
    seen: set[str] = set()
    for subject, runs, person in zip(design.people, people, found, strict=True):
        if isinstance(person, InputError):
            raise person
        if copies := seen.intersection(person.digests.values()):
            person = _measure_person(runs, cutting, measure, sorted(copies))
        everyone[subject] = person
        seen.update(person.digests.values())
        output.progress(
            0.9 * len(everyone) / len(people), f"Analysed {len(everyone)} of {len(people)} people"
        )
    return People(design, cutting, everyone)


@remembered
def _measure_person(
    runs: Sequence[_Run], cutting: _Cutting, measure: Callable[[Epochs], T], copies: Sequence[str]
) -> _Person[T]:
    """`copies` are the digests of recordings that an earlier person has too."""
    person: _Person[T] = _Person([], [], {}, [], [])
    parts, subject = [], runs[0].recording.subject
    pieces = parallel.read_each([run.recording for run in runs], lambda at: _cut_run(runs[at], cutting))
    for at, piece in enumerate(pieces):
        file = runs[at].recording.path.name
        if isinstance(piece, InputError):
            person.lost.append(Exclusion.of([file], "recording", str(piece).rstrip(".")))
        elif piece.digest in (*copies, *person.digests.values()):
            person.lost.append(Exclusion.of([file], "recording", "a copy of another recording"))
        else:
            parts.append(piece.epochs)
            person.digests[at] = piece.digest
            person.lost.extend(Exclusion(count=n, unit="trial", reason=why) for why, n in piece.lost.items())
            person.notes.extend(piece.notes)
    labels = np.concatenate([np.zeros(0, int), *(part.labels for part in parts)])
    if np.bincount(labels, minlength=cutting.kinds).min() < MIN_PER_CLASS:
        why = f"fewer than {MIN_PER_CLASS} usable trials of an event"
    elif np.isnan((epochs := _joined(parts)).values[0]).all():
        why = "the chosen channels are noisy, flat or marked bad"
    else:
        return person._replace(values=[measure(epochs)], removed=epochs.removed)
    return person._replace(lost=[*person.lost, Exclusion.of([subject], "person", why)])


def _joined(parts: Sequence[Epochs]) -> Epochs:
    """Return one person's recordings as one. A channel that is bad in any is NaN in all."""
    values = np.concatenate([part.values for part in parts]) if parts[1:] else parts[0].values
    values[:, np.isnan(values[..., 0]).any(axis=0)] = np.nan
    others = {key: _joined([part.others[key] for part in parts]) for key in parts[0].others}
    joined = replace(
        parts[0],
        values=values,
        labels=np.concatenate([part.labels for part in parts]),
        runs=np.repeat(np.arange(len(parts)), [len(part.labels) for part in parts]),
        onsets=np.concatenate([part.onsets for part in parts]),
        removed=[Removed.total(own) for own in zip(*(part.removed for part in parts), strict=True)],
    )
    if sums := others.get(EVERYWHERE):
        kinds = np.unique(joined.labels)
        means = [
            sums.values[sums.labels == kind].sum(axis=0) / np.sum(joined.labels == kind) for kind in kinds
        ]
        others[EVERYWHERE] = replace(sums, values=np.array(means), labels=kinds)
    return replace(joined, others=others)


def _record_methods(
    design: EventDesign,
    cut: Cut,
    times: Floats,
    used: Sequence[Recording],
    removed: Mapping[str, Sequence[Removed]],
    channels: Sequence[str],
) -> None:
    methods.record_recordings(used, counted(len(removed), "person"), design.channels, design.modality)
    events = [
        name if name in (label, f"event {label}") else f"{name} (marked {label.replace('|', ' or ')})"
        for name, label in zip(design.names, design.events, strict=True)
    ]
    methods.record_decimation(used, cut.high)
    methods.record_cleaning({who: Removed.total(own) for who, own in removed.items()}, design.preprocessing)
    if Removed.total([own[0] for own in removed.values()]).is_subtracted:
        output.method(
            "preprocessing", "Each event's mean response was set aside while that pattern was fitted."
        )
    rate = 1 / float(np.diff(times).mean())
    is_native = all(
        np.isclose(each.header.rate / each.header.decimation_for(cut.high), rate) for each in used
    )
    sampled = "" if is_native else f", at {rate:g} Hz by taking the nearest sample"
    where = "any channel" if list(channels) == design.channels else listed(channels, "or", len(channels))
    kept = []
    for kind, name in enumerate(design.names):
        counts = [own[kind].kept for own in removed.values()]
        each = f" ({methods.ranged(counts)} a person)" if len(counts) > 1 else ""
        kept.append(f"{counted(sum(counts), 'trial')} of {name}{each}")
    output.method(
        "preprocessing",
        f"Each {'stored epoch' if design.span else 'continuous recording'} was {'band' if cut.low else 'low'}-pass "
        f"filtered to {cut.band} (Butterworth of order {_FILTER_ORDER} at "
        f"each edge, run forwards and backwards for zero phase, with up to {cut.padding:.3g} s mirrored "
        f"at each end). Epochs were cut from {methods.milliseconds(cut.start, cut.stop)} around "
        f"{listed(events, most=12)}{sampled}. {cleaning.rejection_rule(where)} "
        f"That left {listed(kept, most=12)}"
        + (", pooled over each person's recordings." if len(used) > len(removed) else "."),
        software=["scipy"],
    )


def require_room(design: EventDesign, values_a_trial: int) -> None:
    """Refuse if one person's trials, with so many values at each channel, would not fit into memory."""
    trials = max(sum(len(run.events) for run in runs) for runs in design.people.values())
    if (values := trials * len(design.picks) * values_a_trial) > MOST_VALUES:
        raise InputError(
            f"One person's trials come to {values:,} values, and the limit is {MOST_VALUES:,}. "
            "Name fewer channels or runs, or a shorter window."
        )


def _cut_run(run: _Run, cutting: _Cutting) -> _Piece:
    cut, times, pool, picks, kind, count, asked, ratio, with_others = cutting
    raw, notes = run.recording.load_with_notes(cut.high)
    rate, samples = float(raw.info["sfreq"]), samples_of(raw, pool)
    digest, onsets, kinds = digest_of(samples), run.onsets, run.kinds
    # Events are told apart by the file's own samples.
    moments = np.rint(np.nan_to_num(onsets, nan=-1e6) * max(rate, run.recording.header.rate)).astype(int)
    centres = np.rint(np.nan_to_num(onsets, nan=-1e6) * rate).astype(int)
    at = centres[:, None] + np.rint(times * rate).astype(int)
    cleaned = removal.clean(
        raw,
        pool,
        samples,
        int(np.ptp(at[0])) + 1 - 2 * _SLACK,
        average=False,
        artefacts=asked.clean,
        events=[centres[(kinds == each) & (centres >= 0)] for each in np.unique(kinds)],
    )
    del raw
    rows = np.array([pool.index(name) for name in picks])
    usable = cleaned.good[rows]
    if not usable.any():
        raise InputError("the chosen channels are noisy, flat or marked bad")
    averaged = cleaning.in_average(pool) & cleaned.good & asked.can_average
    # A reference is linear, so this one more row turns the filtered trials into those under the other.
    shift = samples.mean(axis=0, where=averaged[:, None]) if with_others and averaged.any() else None
    if asked.average:
        cleaning.subtract_average(samples, averaged)
    # The chosen channels come first.
    held = [*rows[usable], *(np.setdiff1d(np.flatnonzero(cleaned.good), rows) if with_others else ())]
    samples = samples[held] if shift is None else np.vstack([samples[held], shift])

    single = _unrepeated(moments, kinds) | np.isnan(onsets)
    whole = np.zeros(len(at), bool)
    edges, form = ([cut.low, cut.high], "bandpass") if cut.low else (cut.high, "lowpass")
    passband = signal.butter(_FILTER_ORDER, edges, form, fs=rate, output="sos")
    for stretch in cleaned.stretches:
        inside = single & (at[:, 0] >= stretch.start - _SLACK) & (at[:, -1] < stretch.stop + _SLACK)
        if inside.any():
            at[inside] = at[inside].clip(stretch.start, stretch.stop - 1)
            padding = min(stretch.stop - stretch.start - 1, round(cut.padding * rate))
            cleaning.filter_in_place(passband, samples[:, stretch], padding)
            whole |= inside
    if not whole.any():
        raise InputError("no event has unbroken signal around it")
    unspoiled = np.flatnonzero(whole)[~cleaned.spoiled[at[whole]].any(axis=1)]
    if not len(unspoiled):
        raise InputError("every trial holds a blink")
    windows = np.array([samples[: usable.sum()].take(own, axis=1) for own in at[unspoiled]])
    clean = cleaning.free_of_artefacts(np.ptp(windows, axis=2), cut.stop - cut.start, ratio)
    lost = {
        "at the same moment as another event": int(np.sum(~single)),
        "across a gap or outside the recording": int(np.sum(single & ~whole)),
        "blink": int(whole.sum()) - len(unspoiled),
        "artefact": len(windows) - len(clean),
    }

    def trials(every: Floats, chosen: Rows) -> Epochs:
        values, own = every[chosen], unspoiled[chosen]
        if not usable.all():
            values = np.full((len(chosen), len(picks), len(times)), np.nan)
            values[:, usable] = every[chosen]
        who, unit = run.recording.subject, SENSORS[kind].unit
        return Epochs(who, values, kinds[own], np.zeros_like(own), onsets[own], times, picks, unit)

    epochs = trials(windows, clean)
    removed = [
        _removed_in(cleaned, at[whole & (kinds == each)], int(np.sum(epochs.labels == each)), rate)
        for each in range(count)
    ]
    others: dict[Treatment | str, Epochs] = {}
    if with_others:
        by_reference = {False: windows}
        if asked.can_average:
            signs = averaged[rows[usable], None] * (1 if asked.average else -1)
            by_reference[True] = windows + signs * samples[-1, at[unspoiled]][:, None]
        for is_other, own in by_reference.items():
            for treatment in {Treatment(is_other), Treatment(is_other, is_strict=True)} - {MAIN}:
                others[treatment] = trials(own, treatment.kept(np.ptp(own, axis=2), cut.stop - cut.start))
        # Sums, which `_joined` makes into means.
        sums = np.full((count, len(pool), len(times)), np.nan)
        sums[:, held] = 0
        for trial in unspoiled[clean]:
            sums[kinds[trial], held] += samples[: len(held)].take(at[trial], axis=1)
        others[EVERYWHERE] = replace(epochs, values=sums, labels=np.arange(len(sums)), channels=pool)
    return _Piece(replace(epochs, removed=removed, others=others), digest, lost, notes)


def _removed_in(cleaned: removal.Cleaned, trials: Rows, kept: int, rate: float) -> Removed:
    """Count what was removed within `trials`, each a row of samples. A blink in two windows counts once."""
    covered = np.zeros(len(cleaned.spoiled), bool)
    for first, last in trials[:, [0, -1]]:
        covered[first : last + 1] = True
    blinks = cleaned.blinks[covered[cleaned.blinks]]
    whole = Removed.of(cleaned, rate, kept, len(trials) - kept)
    return whole.model_copy(update={"seconds": covered.sum() / rate, "blinks": len(blinks)})


def _unrepeated(centres: Rows, kinds: Rows) -> NDArray[np.bool_]:
    """An event that is marked twice counts once. One that is marked as two kinds counts as neither."""
    first = np.isin(np.arange(len(centres)), np.unique(centres, return_index=True)[1])
    return np.asarray(first & ~np.isin(centres, centres[1:][(np.diff(centres) == 0) & (np.diff(kinds) != 0)]))
