"""Groups of trials of one session, each with a window of spikes."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.sessions.flags import bad_trials
from nissl.data.sessions.nwb.session import Session
from nissl.data.sessions.spikes import Spikes
from nissl.data.sessions.trials import START, Trials
from nissl.data.stretches import overlaps
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.findings import Exclusion, Preview
from nissl.parameters import Condition, TrialContrast
from nissl.phrases import counted, left_out, listed
from nissl.selection.rows import Selection, keeping, meets, select
from nissl.stats.prediction.decoding import MIN_PER_CLASS
from nissl.tables.table import Table

MAX_BINS = 2000
NWB_PARTS = ["units", "intervals"]
AFTER_DOWNLOAD = (
    "Spike times are not downloaded yet: exclusions that depend on them are counted after download."
)
_MAX_CELLS = 200_000_000
_DRAWING_SECONDS, _SECONDS_FOR_A_SPIKE = 2, 6e-8
_CORRECT = {"correct", "hit", "success", "correct rejection", "correct reject", "correct_rejection", "cr"}
_PARTLY_SEEN = "not observed throughout"
# The rules behind those faults of `spike_clock` whose names do not say them.
_RULES = {
    "a seam in the spike clock": (
        "Stretches in which a unit's stored spike times stepped back by over 1 ms counted as unobserved in "
        "all units, as did, in such a session, gaps in the pooled spikes of over 20 times their mean "
        "interval."
    ),
    "time before or after the recording": (
        "Time before a session's first spike or after its last counted as unobserved, beyond a margin of 1 s "
        "or, if longer, 20 mean intervals between its pooled spikes."
    ),
    "a long stretch in which no unit fired": (
        "Gaps in the pooled spikes of over 10 s and 100 times their mean interval counted as unobserved."
    ),
}


@dataclass(frozen=True)
class Aligned:
    """The trials to compare, in the order in which they were run, and the units to use.

    Get one from `select_trials`. `rates` gives trials by units, in spikes/s.

    >>> contrast = nissl.parameters.TrialContrast(target="odour", event="cue_time", stop=0.5)
    >>> aligned = nissl.select_trials(nissl.open("sessions"), contrast)
    >>> aligned.rates().shape[1]
    16
    """

    trials: Selection
    spikes: Spikes
    source: Trials
    event: str
    starts: Floats
    stops: Floats
    window: str
    lost_units: list[Exclusion]
    files: list[str]
    contrast: TrialContrast
    downloaded: bool = True

    @property
    def parts(self) -> list[str]:
        """Return the groups of an NWB file that this reads."""
        return list(NWB_PARTS)

    @property
    def zero(self) -> Floats:
        """Return when the event happened in each trial."""
        return np.asarray(self.source.times.loc[self.trials.group.index, self.event], dtype=float)

    def rates(self) -> Floats:
        """Return spikes per second in the window, trials by units."""
        return self.spikes.rates(self.starts, self.stops)

    def bin_edges(self, width: float) -> Floats:
        """Return whole bins across the typical window, in seconds from the event."""
        length = float(np.median(self.stops - self.starts))
        return self.edges(width, self.count_bins(width, length, MAX_BINS))

    def count_bins(self, width: float, length: float, most_bins: int) -> int:
        """Return how many whole bins fit into `length` seconds. Refuses too few, and more than there is room for."""
        bins = int(length / width + 1e-6)
        most = min(most_bins, _MAX_CELLS // (len(self.starts) * len(self.spikes.times)))
        if not 2 <= bins <= most:
            raise InputError(
                f"Bins of {width:g} s cut this {length:.3g} s window into {bins}; 2 to {most} are allowed here."
            )
        return bins

    def edges(self, width: float, bins: int) -> Floats:
        return round(float(self.starts[0] - self.zero[0]), 9) + width * np.arange(bins + 1.0)

    def binned(self, edges: Floats) -> Floats:
        """Return spikes per second, trials by bins by units. NaN where unobserved, or past a trial's own window."""
        clock = self.zero[:, None] + edges
        rates = self.spikes.binned(clock)
        rates[clock[:, 1:] > self.stops[:, None] + 1e-6] = np.nan
        return rates

    def trains(self, unit: int) -> list[Floats]:
        """Return one unit's spikes in each trial's window, in seconds from the event."""
        trains = self.spikes.trains(unit, self.starts, self.stops)
        return [train - zero for train, zero in zip(trains, self.zero, strict=True)]

    def metadata(self) -> pd.DataFrame:
        """Return all that is known of each trial without looking at a spike."""
        known = self.trials.rows.drop(
            columns=[self.trials.target, *self.source.times.columns], errors="ignore"
        )
        lengths = (self.stops - self.starts).round(2)
        return known.assign(**{"window length": lengths, "time in the session": self.starts})

    def details(self) -> list[str]:
        """Return lines for the plan card."""
        lines = [
            f"{' vs '.join(self.trials.sized_names())}; {counted(len(self.spikes.times), 'unit')}",
            f"Window: {self.window}",
            left_out([*self.trials.exclusions, *self.lost_units]),
            "" if self.downloaded else AFTER_DOWNLOAD,
        ]
        return [line for line in lines if line]

    def preview(self, title: str, *method: str, pace: float = 0, **settled: object) -> Preview:
        """Return the plan card. `pace` is the analysis's seconds for a million pairs of a trial and a unit."""
        details = [*self.details(), *filter(None, method)]
        return Preview(
            title=title,
            unit="trial, within one session",
            details=details,
            files=self.files,
            parts=self.parts,
            settled=settled,
            seconds=round(_DRAWING_SECONDS + self.seconds(pace)) if pace else 0,
        )

    def seconds(self, pace: float) -> float:
        """Return how long reading and analysing take. A file's size says little, since it may hold raw traces."""
        spikes = sum(map(len, self.spikes.times))
        return _SECONDS_FOR_A_SPIKE * spikes + pace * len(self.starts) * len(self.spikes.times) / 1e6

    def report(self) -> None:
        self.trials.report()
        output.record_exclusions(self.lost_units)
        trials = listed(self.trials.sized_names(), most=20)
        groups = (
            f"with trials grouped by {self.trials.target} into {trials}"
            if self.trials.names[1:]
            else f"in {counted(len(self.starts), 'trial')}"
        )
        output.method(
            "data",
            f"One session ({listed(self.files, most=1)}) was analysed: "
            f"{counted(len(self.spikes.times), 'sorted unit')}, {groups}.",
        )
        record_choice(self.contrast, self.window)
        for note in (*self.source.notes, *self.spikes.notes):
            output.note(note)
        for caveat in self.caveats():
            output.caveat(caveat)

    def caveats(self, as_shares: bool = False) -> list[str]:
        """Return the caveats. With `as_shares`, trials are counted as "3 of 40", which adds up over sessions."""
        caveats = []
        for column in self.trials.rows.columns.drop(self.trials.target):
            values = self.trials.table.labels(column).dropna().str.casefold()
            correct = values.isin(_CORRECT)
            kept = values.index.isin(self.trials.group.index)
            if (
                correct.any()
                and (others := int((~correct[kept]).sum()))
                and self.trials.target in self.source.table.frame
            ):
                some = f"{others} of {len(self.starts)} trials" if as_shares else counted(others, "trial")
                caveats.append(
                    f"In {some} {column} is not {listed(values[correct].unique(), 'or')}, so "
                    f"{self.trials.target} may not be what the animal did."
                    + (" Say “correct trials only” to drop them." if correct[kept].any() else "")
                )
        return caveats


def record_choice(contrast: TrialContrast, window: str) -> None:
    """Record which trials and units were kept, and the window."""
    if contrast.intervals:
        output.method("data", f"The trials were the rows of the table {contrast.intervals}.")
    write_up.record_conditions("Trials", contrast.where)
    write_up.record_conditions("Units", contrast.unit_where)
    output.method(
        "measure",
        f"In each trial, each unit's spikes were counted {window}. Rates were counts over duration.",
    )


def _record_events(source: Trials, events: Iterable[str]) -> None:
    """Record which of these columns were not read as seconds on the session's clock."""
    for unit, factor in (("seconds", 1), ("milliseconds", 1000)):
        delays = {name: factor * (source.times[name] - source.times[START]).dropna() for name in events}
        names = [
            name
            for name, own in delays.items()
            if name != START and np.allclose(own, source.table.frame.loc[own.index, name]) and own.any()
        ]
        if names:
            output.method(
                "preprocessing", f"Times in {listed(names)} were read as {unit} after each trial's {START}."
            )


def record_faults(spikes: Spikes, starts: Floats, stops: Floats) -> None:
    """Record the rule for each kind of unsound stretch that touches these windows."""
    for reason, stretches in spikes.faults.items():
        if overlaps(stretches, starts, stops).any():
            output.method(
                "preprocessing",
                _RULES.get(reason, f"{reason.capitalize()} counted as unobserved."),
            )


def select_trials(
    data: Dataset, contrast: TrialContrast, whole_windows: bool = True, planning: bool = False
) -> Aligned:
    """Choose trials and units, and place the window in each trial.

    `contrast` says which trials and window to take of `data`. With `whole_windows`, a trial or unit stays only if
    all of its window was observed. Without it, `Spikes.rates` gives NaN for the parts that were not. `planning`
    accepts an archive's outline that lacks the spike times; the result then only serves a preview.

    >>> contrast = nissl.parameters.TrialContrast(target="odour", event="cue_time", stop=0.5)
    >>> aligned = nissl.select_trials(nissl.open("sessions"), contrast)
    >>> aligned.trials.names
    ['cold', 'warm']
    """
    return align(data.session(contrast.session), contrast, whole_windows, planning)


def align(
    session: Session, contrast: TrialContrast, whole_windows: bool = True, planning: bool = False
) -> Aligned:
    """Do what `select_trials` does, for a session that is already chosen."""
    session = session.using(contrast.intervals, contrast.sample_rate or None)
    source, downloaded = session.trials, session.contents.spikes_downloaded
    spikes = session.spikes if downloaded or not planning else _unknown_spikes(session.units)
    trials = select(source.table, "trial", contrast.target, contrast.groups, contrast.where)
    asked = {Condition.parse(each).column.casefold() for each in contrast.where} | {trials.target.casefold()}
    for column, bad in bad_trials(source.table).items():
        if column.casefold() not in asked:
            trials = trials.drop(bad[trials.group.index], f"marked bad in {column}")
            if bad.any():
                marks = listed(source.table.labels(column)[bad].unique(), "or")
                output.method("preprocessing", f"Trials whose {column} was {marks} were left out.")
    event = source.event(contrast.event)
    until = source.event(contrast.until) if contrast.until else event
    if until == event and contrast.stop <= contrast.start:
        raise InputError(
            f"The window must end after it starts, not run from {contrast.start:g} to {contrast.stop:g} s."
        )
    windows = pd.DataFrame(
        {"start": source.times[event] + contrast.start, "stop": source.times[until] + contrast.stop}
    )

    def edges() -> tuple[Floats, Floats]:
        kept = windows.loc[trials.group.index]
        return kept["start"].to_numpy(), kept["stop"].to_numpy()

    for name in (event, until):
        trials = trials.drop(source.times.loc[trials.group.index, name].isna(), f"no {name}")
    trials = trials.drop(np.greater_equal(*edges()), f"{until} does not come after {event}")
    lost = noise_of(session)
    for condition in contrast.unit_where:
        # Among all that the file lists, so that a condition may name the noise that is left out anyway.
        met = meets(session.contents.units or spikes.units, condition)[spikes.units.frame.index]
        spikes = _keep_units(spikes, met.to_numpy(), keeping(spikes.units, condition), lost)
    _record_events(source, (event, until))
    record_faults(spikes, *edges())
    if whole_windows:
        for reason, stretches in spikes.faults.items():
            trials = trials.drop(overlaps(stretches, *edges()), f"the window touches {reason}")
    else:
        tenths = np.linspace(*edges(), 11, axis=1)
        trials = trials.drop(
            np.isnan(spikes.binned(tenths)).all(axis=(1, 2)),
            "the window was not observed",
        )
    if whole_windows and (unseen := np.isnan(spikes.rates(*edges()))).any():
        spikes = _keep_units(spikes, _best_observed(unseen), _PARTLY_SEEN, lost)
        trials = trials.drop(np.isnan(spikes.rates(*edges())).any(axis=1), "units not observed in the window")
    trials = (trials if contrast.groups else trials.without_small(MIN_PER_CLASS)).require(2)
    starts, stops = edges()
    window = _in_words(source, event, until, contrast, float(np.median(stops - starts)))
    if lost and lost[-1].reason == _PARTLY_SEEN:
        output.method(
            "preprocessing",
            "Units were dropped, the least observed first, until the block of trials by units that were all "
            "observed was largest.",
        )
    if downloaded and not any(
        (np.searchsorted(times, stops) > np.searchsorted(times, starts)).any() for times in spikes.times
    ):
        raise InputError(f"No spike falls in the window ({window}) in any trial.")
    return Aligned(
        trials, spikes, source, event, starts, stops, window, lost, session.files, contrast, downloaded
    )


def reading_seconds(sessions: Iterable[Session]) -> int:
    """Return how long it takes to measure every unit of these sessions, and to draw that."""
    return round(
        _DRAWING_SECONDS + _SECONDS_FOR_A_SPIKE * sum(each.contents.spike_count or 0 for each in sessions)
    )


def noise_of(session: Session) -> list[Exclusion]:
    """Return the exclusion of the clusters that are labelled noise, if there are any."""
    ids = session.contents.noise_clusters
    return [Exclusion.of(ids, "cluster", "labelled noise")] if ids else []


def _unknown_spikes(units: Table) -> Spikes:
    count = len(units.frame)
    return Spikes(units, [np.empty(0)] * count, [np.empty((0, 2))] * count)


def _best_observed(unseen: np.ndarray) -> np.ndarray:
    """Return the units that leave the largest complete block of trials by units."""
    order = np.argsort(unseen.sum(axis=0), kind="stable")
    complete = (~np.logical_or.accumulate(unseen[:, order], axis=1)).sum(axis=0)
    count = int(np.argmax(complete * np.arange(1, len(order) + 1))) + 1
    return np.isin(np.arange(len(order)), order[:count])


def _keep_units(spikes: Spikes, keep: np.ndarray, reason: str, lost: list[Exclusion]) -> Spikes:
    if not keep.any():
        raise InputError(f"No unit is left after {reason}.")
    if not keep.all():
        lost.append(Exclusion.of(spikes.units.frame.index[~keep], "unit", reason))
    return spikes.take(keep)


def _in_words(source: Trials, event: str, until: str, contrast: TrialContrast, seconds: float) -> str:
    def named(name: str, offset: float = 0) -> str:
        description = source.table.meaning(name).description
        text = (
            "trial start"
            if name == START
            else f"{name} ({description})"
            if 0 < len(description) <= 50 and description != "no description"
            else name
        )
        return f"{abs(offset):g} s {'after' if offset > 0 else 'before'} {text}" if offset else text

    if until == event:
        limits = f"{contrast.start:g} to {contrast.stop:g}".replace("-", "−")
        return f"from {limits} s relative to {named(event)}"
    return f"from {named(event, contrast.start)} to {named(until, contrast.stop)}, typically {seconds:.3g} s"
