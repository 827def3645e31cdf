"""The one way to traces, from CSV, NumPy, NWB or Suite2p, with behaviour on their clock.

`find_source` works from headers and suits a preview. `read_activity` reads the samples, and reports what it mends.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.data.plain.traces import precision_for
from nissl.errors import Ambiguous, InputError
from nissl.findings import Exclusion, Preview
from nissl.phrases import counted, left_out, listed, number
from nissl.roles import only
from nissl.tables.matching import words
from nissl.traces.parameters import TraceChoice
from nissl.traces.signals import Signal, is_behavioural, on_clock, resampling
from nissl.traces.sources import TraceSource, all_sources

MOST_MISSING = 0.2
MOST_VALUES = 700_000_000
FEWEST_SAMPLES = 100
DFF = "ΔF/F"
# Writing so many numbers as text takes about half a second.
MOST_SAVED, _MOST_UNASKED = 500_000, 5_000_000


@dataclass(frozen=True)
class Activity:
    """Traces ready for analysis. `values` is samples by traces, finite, and no trace is flat.

    A large recording that was stored in single precision stays in it.

    `times` is in seconds, or in frames where `rate` is None. `behaviour` has a row for each sample,
    and `cells` one for each trace.
    """

    values: Floats = field(repr=False)
    names: list[str] = field(repr=False)
    times: Floats = field(repr=False)
    rate: float | None
    behaviour: pd.DataFrame = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    neuropil: Floats | None = field(default=None, repr=False)
    raw: bool | None = None
    unit: str = "a.u."
    recording: str = ""
    """The name of its source, where that is one of several."""

    @property
    def positions(self) -> Floats | None:
        """Return traces by two or three axes, if every trace has a position."""
        known = self.cells[[axis for axis in "xyz" if axis in self.cells]].to_numpy(float)
        return known if known.shape[1] > 1 and np.isfinite(known).all() else None

    @property
    def time_unit(self) -> str:
        return "s" if self.rate else "frames"


def find_sources(data: Dataset, choice: TraceChoice) -> list[TraceSource]:
    """Return all sets of traces that fit the choice. Of a session that stores ΔF/F, only that."""
    every = all_sources(data, choice.rate, choice.transposed)
    if not every:
        raise InputError(f"{data.path.name} holds no traces: no table with a clock, matrix or fluorescence.")
    found = every
    for wanted in filter(None, (choice.session, choice.traces)):
        exact = [each for each in found if wanted in (each.name, each.session)]
        found = exact or [each for each in found if wanted.casefold() in each.name.casefold()]
        if not found:
            names = listed((each.name for each in every), "or", 20)
            raise InputError(f"No set of traces is called {wanted!r}. Name one of {names}.")
    found = _without_controls(found, every)
    ready = [each for each in found if any(key in each.name.casefold() for key in ("dfoverf", "dff"))]
    covered = {each.session for each in ready} - {""}
    return [each for each in found if each in ready or each.session not in covered]


def _without_controls(found: list[TraceSource], every: list[TraceSource]) -> list[TraceSource]:
    """Drop the frames of an isosbestic LED, unless only they were asked for. Each other LED says what it is."""
    lit = {each.table for each in found if each.led and not each.led.control}
    kept = []
    for source in found:
        if not source.led:
            kept.append(source)
        elif not (source.led.control and source.table in lit):
            others = [each.led.name for each in every if each.led and each.table == source.table]
            others.remove(source.led.name)
            warning = (
                f"The frames of {source.table} alternate between {len(others) + 1} LEDs. Only those of "
                f"{source.led.name} are analysed, with no correction for movement from {listed(others, 'or')}."
            )
            kept.append(replace(source, caveats=[warning, *source.caveats]))
    return kept


def find_source(data: Dataset, choice: TraceChoice, among: Sequence[TraceSource] = ()) -> TraceSource:
    """Return the one set of traces that fits the choice, or that is `among` those given, if it can be analysed."""
    found = {each.name: each for each in among or find_sources(data, choice)}
    if len(found) > 1 and all(each.led for each in found.values()):
        question = (
            "The frames alternate between LEDs, each of which gives a signal of its own. Which is meant?"
        )
        raise Ambiguous(question, "traces", list(found))
    source = found[only("traces", list(found), "the set of traces to analyse")]
    if not source.names:
        raise InputError(
            f"No trace of {source.name} is accepted as a cell. {left_out(_rejected(source))}".strip()
        )
    if source.samples < FEWEST_SAMPLES:
        raise InputError(f"{source.name} has {source.samples} samples, and this needs {FEWEST_SAMPLES}.")
    if source.samples * len(source.names) > MOST_VALUES:
        raise InputError(f"{source.name} has over {MOST_VALUES:,} values. Save a part of it, or bin it.")
    return source


def first_source(data: Dataset, choice: TraceChoice) -> tuple[TraceSource, list[str]]:
    """Return the recording; of several that differ only in their folder, the first, with a line that says so."""
    names = [each.name for each in find_sources(data, choice)]
    if len(names) < 2 or len({name.rpartition("/")[2] for name in names}) > 1:
        return find_source(data, choice), []
    warning = f"Only {names[0]}, the first of {len(names)} recordings, is used. Name another to see that one"
    return find_source(data, choice.model_copy(update={"traces": names[0]})), [warning]


def find_target(source: TraceSource, given: str, parameter: str = "target") -> list[str]:
    """Return the behaviour or trace that is meant. "A|B", or the stem of a left-right pair, is the mean of two."""
    signals = [each.name for each in source.signals]
    if not given and not signals:
        raise Ambiguous("No behaviour lies beside the traces. Which trace is meant?", parameter, source.names)
    if not given:
        return [only(parameter, signals, "the behaviour or stimulus")]
    names, found = [*signals, *source.names], []
    for part in [given] if given in names else given.split("|"):
        wanted = words(part)
        exact = [name for name in names if name == part] or [name for name in names if words(name) == wanted]
        pair = [name for name in source.names if words(name).replace(" ", "") in (f"{wanted}l", f"{wanted}r")]
        within = [name for name in signals if f" {wanted} " in f" {words(name)} "]
        if not (exact or pair or within):
            has = f"Behaviour: {listed(signals, most=20) or 'none'}. Traces: {listed(source.names)}."
            raise InputError(f"{source.name} has no behaviour or trace called {part!r}. {has}")
        found += pair if pair and not exact else [only(parameter, exact or within, repr(part))]
    return found


def previewed(
    source: TraceSource, title: str, details: Sequence[str], using: Sequence[str] = (), **settled: Any
) -> Preview:
    """Return the plan card of an analysis of one recording, which also reads the signals named in `using`."""
    signals = [each for each in source.signals if each.name in using]
    pace = f"at {number(source.rate)} Hz" if source.rate else "at an unstated rate, so times are in frames"
    size = f"{source.name}: {counted(len(source.names), 'trace')}, {counted(source.samples, 'frame')} {pace}"
    if source.axis_assumed:
        size += ". The file does not say which axis is time: say so if these are swapped"
    aside = [each.name for each in source.signals if each.file == source.name and is_behavioural(each.name)]
    if aside:
        details = [f"Read as behaviour, not as neurons: {listed(aside)}", *details]
    reading = [left_out(_rejected(source)), *source.caveats, *source.notes]
    return Preview(
        title=title,
        unit="time, within one recording",
        details=[size, *filter(None, reading), *details],
        files=list(dict.fromkeys([*source.files, *(each.file.partition(":")[0] for each in signals)])),
        parts=list(dict.fromkeys([*source.parts, *(each.part for each in signals if each.part)])),
        settled=settled,
    )


def _rejected(source: TraceSource) -> list[Exclusion]:
    count = sum(each.rejected for each in source.verdicts)
    where = listed(dict.fromkeys(each.source for each in source.verdicts if each.rejected))
    reason = f"not accepted as cells by {where}"
    return [Exclusion(count=count, unit="ROI", reason=reason, who=tuple(source.rejected))] if count else []


def _report_reading(source: TraceSource) -> None:
    # With several recordings, equal counts would be taken for one report made twice.
    for each in _rejected(source):
        where = source.session or source.name
        output.exclude(
            each.count,
            each.unit,
            each.reason if where in each.reason else f"{each.reason}, in {where}",
            each.who,
        )
    if undecided := sum(each.undecided for each in source.verdicts):
        output.caveat(f"Neither accepted nor rejected, and kept: {counted(undecided, 'trace')}.")
    for caveat in source.caveats:
        output.caveat(caveat)
    for note in source.notes:
        output.note(note)


def record_sources(sources: Sequence[TraceSource]) -> None:
    """Record, once for all recordings, what was read."""

    def extent(values: Sequence[float]) -> str:
        return " to ".join(dict.fromkeys(f"{end(values):,.6g}" for end in (min, max)))

    rates = [round(each.rate, 3) for each in sources if each.rate]
    pace = f"at {extent(rates)} Hz" if rates else "at an unstated rate"
    where = (
        f"{counted(len(sources), 'recording')}, each" if sources[1:] else f"one recording ({sources[0].name})"
    )
    traces = counted(sum(len(each.names) for each in sources), "trace")
    output.method(
        "data",
        f"The data were {traces} from {where} of {extent([each.samples for each in sources])} frames {pace}.",
    )
    if curators := dict.fromkeys(one.source for each in sources for one in each.verdicts):
        output.method("data", f"ROIs were kept unless they were rejected in {listed(curators, most=3)}.")


def save_traces(activities: Mapping[str, Activity]) -> None:
    """Save the traces as analysed: a column for each, or a row for each value if there are several recordings."""
    if sum(each.values.size for each in activities.values()) > MOST_SAVED:
        output.note(f"The traces were not saved as a table, since they have over {MOST_SAVED:,} values.")
        return
    tables = {name: traces_table(each) for name, each in activities.items()}
    first, *others = tables.values()
    if others:
        stacked = {name: each.rename_axis(columns="trace").stack() for name, each in tables.items()}
        first = pd.concat(stacked, names=["recording"]).to_frame("value")
    output.save_table(first.reset_index(allow_duplicates=True), "traces")


def save_if_small(table: Callable[[], pd.DataFrame], size: int, name: str, what: str, anyway: bool) -> None:
    """Save a table of `size` values, or say how to get one that is too large to be wanted by default."""
    if anyway or size <= _MOST_UNASKED:
        output.save_table(table(), name)
    else:
        output.note(f"The table of {what} has {size:,} values. To get it, reply “save the full table”.")


def traces_table(activity: Activity) -> pd.DataFrame:
    """Return the traces by time. ΔF/F is rounded, and what was stored keeps its digits."""
    values = activity.values.round(4) if activity.unit == DFF else activity.values
    return pd.DataFrame(values, pd.Index(activity.times, name=f"time ({activity.time_unit})"), activity.names)


def read_activity(source: TraceSource, using: Sequence[str | Signal] = ()) -> Activity:
    """Return the traces, over the stretch in which all of `using` were recorded.

    A trace named in `using` becomes a column of `behaviour`, and is no longer among the traces.
    """
    _report_reading(source)
    frame, times = pd.DataFrame(_by_trace(source.values()), columns=source.names, copy=False), source.times()
    clock = np.arange(source.samples, dtype=float) if times is None else np.asarray(times, dtype=float)
    behaviour, signals = pd.DataFrame(index=frame.index), {each.name: each for each in source.signals}
    for each in using:
        signal = signals.get(each) if isinstance(each, str) else each
        if signal is None:
            behaviour[each] = frame[each].astype(float)
            output.method(
                "preprocessing", f"The trace {each} was set apart from the others as a target, as stored."
            )
        else:
            own, values = signal.read()
            behaviour[signal.name] = values if own is None else on_clock(clock, own, values)
            if own is not None:
                output.method(
                    "preprocessing", f"The series {signal.name} was {resampling(clock, own, values)}."
                )
    behaviour = behaviour.replace([np.inf, -np.inf], np.nan)
    if not (is_whole := np.isfinite(frame.to_numpy()).all()):
        frame = frame.replace([np.inf, -np.inf], np.nan)
    covered = np.flatnonzero(behaviour.notna().all(axis=1) & (is_whole or frame.notna().any(axis=1)))
    if len(covered) < FEWEST_SAMPLES:
        what = listed(["the traces", *behaviour.columns])
        raise InputError(f"Only {counted(len(covered), 'frame')} hold {what}. Do they share a clock?")
    span = slice(covered[0], covered[-1] + 1)
    frame, behaviour, clock = frame.iloc[span], behaviour.iloc[span], clock[span]
    output.exclude(source.samples - len(frame), "frame", "at either end, where not everything was recorded")
    if holed := list(behaviour.columns[behaviour.isna().mean() > MOST_MISSING]):
        raise InputError(f"Over {MOST_MISSING:.0%} of {listed(holed)} is missing, too much to interpolate.")

    wanted = ~frame.columns.isin(behaviour.columns)
    stored = frame.to_numpy()
    holes = np.zeros(len(wanted), bool) if is_whole else np.isnan(stored).mean(axis=0) > MOST_MISSING
    flat = np.fmax.reduce(stored) == np.fmin.reduce(stored)
    recording = source.name if source.is_one_of_several else ""
    for mask, reason in ((holes, f"over {MOST_MISSING:.0%} missing"), (flat & ~holes, "constant")):
        lost = [source.names[at] for at in np.flatnonzero(wanted & mask)]
        output.record_exclusions([Exclusion.of(lost, "trace", reason).within(recording)])
    kept = np.flatnonzero(wanted & ~holes & ~flat).tolist()
    if not kept:
        raise InputError(f"No trace of {source.name} is left: all are constant or mostly missing.")
    steps = np.diff(clock)
    if gaps := int(np.sum(steps > 3 * np.median(steps))):
        output.caveat(f"The clock has {counted(gaps, 'gap')}; frames on either side count as neighbours.")
    around = source.neuropil and pd.DataFrame(_by_trace(source.neuropil()[span][:, kept]), copy=False)
    traces = frame if len(kept) == len(wanted) else frame.iloc[:, kept]
    return Activity(
        (traces if is_whole else _filled(traces, "the traces")).to_numpy(),
        [source.names[at] for at in kept],
        clock,
        source.rate,
        _filled(behaviour, listed(behaviour.columns)).reset_index(drop=True),
        source.cells.iloc[kept],
        None if around is None else _filled(around, "the neuropil").to_numpy(),
        # What a camera measured under one LED is raw however dim it is, unless it has been shifted below zero.
        bool(frame.min(axis=None) > 0) if source.led else source.raw,
        recording=recording,
    )


def _by_trace(values: Floats) -> Floats:
    """Return floats with each trace in one piece of memory, which keeps its sums fast and exact."""
    return np.asarray(values, precision_for(values.dtype, values.size), order="F")


def _filled(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    if not (missing := int(frame.isna().to_numpy().sum())):
        return frame
    output.note(
        f"{counted(missing, 'missing value')} of {what} were filled in from their neighbours in time."
    )
    output.method(
        "preprocessing",
        f"Missing values of {what} were filled from their neighbours in time, numbers by linear interpolation.",
    )
    return frame.apply(lambda each: (each.interpolate() if each.dtype.kind == "f" else each).ffill().bfill())


def as_numbers(activity: Activity) -> Floats:
    """Return the mean of the behaviour's columns. Two labels become 0 and 1."""
    if all(kind.kind == "f" for kind in activity.behaviour.dtypes):
        values = activity.behaviour.mean(axis=1).to_numpy(float)
    else:
        codes, levels = pd.factorize(activity.behaviour.iloc[:, 0], sort=True)
        if len(levels) > 2 or activity.behaviour.shape[1] > 1:
            raise InputError(
                f"{listed(activity.behaviour.columns)} must hold numbers or two labels for this."
            )
        output.note(f"{levels[-1]} is coded as 1, and {levels[0]} as 0.")
        output.method("preprocessing", f"{levels[-1]} was coded as 1, and {levels[0]} as 0.")
        values = codes.astype(float)
    if not np.ptp(values):
        raise InputError(f"{listed(activity.behaviour.columns)} has one value throughout.")
    return np.asarray(values)


def target_name(target: Sequence[str]) -> str:
    return f"the mean of {listed(target)}" if len(target) > 1 else listed(target)
