"""From a measure of one field potential to a plan card and an answer, for one recording or for many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from nissl import output
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.ahead import measured_ahead
from nissl.data.acquired.readers.lfp.stream import KIND, MICROVOLTS, Behaviour, Stream
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.data.sessions.nwb.session import INVALID
from nissl.designs.acquired import Chosen, choose
from nissl.designs.measuring import MeasureParameters
from nissl.designs.verdicts import write_up
from nissl.errors import Ambiguous, InputError
from nissl.figures import saving
from nissl.findings import Finding, Preview, Statement
from nissl.lfp import signals
from nissl.lfp.parameters import FieldParameters, StretchParameters, edges
from nissl.lfp.signals import Mask, Reading, Signal
from nissl.lfp.states import States, in_period, states_of
from nissl.phrases import counted, listed
from nissl.study.facts import ASKED
from nissl.study.variables import Variable

STATE, UNIT = "state", "signal.unit"
_USUAL_HZ, _MOST_TOLD = (1000, 1250, 2000, 2500, 500, 250, 20000, 30000), 2
_REFERENCES = {
    "recorded": "",
    "average": ", less the mean of their site",
    "bipolar": ", each less the next contact",
}


@dataclass
class Found:
    """What one recording shows. `rows` has each state's outcomes, and `table` all the detail."""

    rows: dict[str, dict[str, float]]
    verdict: str
    text: str
    findings: list[Finding]
    table: pd.DataFrame
    draw: Callable[[], Figure]
    caveats: list[str] = field(default_factory=list)
    test: str = ""


@dataclass(frozen=True)
class Measure:
    """`of` measures one recording, with frequencies up to `highest` on at most `channels`.

    Outcomes that are `changes` are tested against 0 across recordings. `record` writes the measure's methods.
    """

    name: str
    title: str
    outcomes: list[Variable]
    of: Callable[[Signal, States, Stream], Found]
    record: Callable[[], None]
    highest: float
    channels: int
    changes: Callable[[States], list[Variable]] = lambda _: []
    check: Callable[[Reading], object] = lambda _: None
    """Raises InputError if a recording will not do."""
    parts: Sequence[str] = ()
    """What else is read of an NWB file."""
    is_absolute: bool = False


def masks(signal: Signal, states: States, least: float) -> dict[str, Mask]:
    """Return the samples of each state that has `least` seconds. Raises InputError if none that was named has."""
    found = {name: signal.within(own) for name, own in states.intervals.items()}
    kept = {name: own for name, own in found.items() if own.sum() >= least * signal.rate}
    if not kept.keys() & set(named := list(found)[: states.named]):
        of = f" of {listed(named, 'or')}" if any(named) else ""
        clock = f"{signal.times[0]:,.0f} to {signal.times[-1]:,.0f} s"
        raise InputError(f"This needs {least:g} s{of}, and the signal, from {clock}, has less.")
    return dict(sorted(kept.items(), key=lambda each: each[0] != states.leading))


def during(state: str) -> str:
    """Return a state as the end of a sentence."""
    has_lead = state.split(" ")[0] in ("before", "after", "outside")
    return f" {state}" if has_lead else " when still" if state == "still" else state and f" during {state}"


def suffixed(name: str, *parts: str) -> str:
    return "_".join([name, *filter(None, parts)]).replace(" ", "_")


def _checked(data: Dataset, stream: Stream, parameters: FieldParameters, measure: Measure) -> Reading:
    measure.check(reading := _reading(data, stream, parameters, measure.highest, measure.channels))
    return reading


def _reading(
    data: Dataset, stream: Stream, parameters: FieldParameters, highest: float, most: int
) -> Reading:
    if not stream.rate:
        question = "The files do not state the signal's sampling rate. What was it?"
        if not data.rate:
            raise Ambiguous(question, ASKED, [f"rate={each}" for each in _USUAL_HZ])
        stream = replace(stream, rate=data.rate, clock=None)
    if stated := data.stated(UNIT):
        if stated.casefold() not in MICROVOLTS:
            raise InputError(f"The signal's unit must be uV, mV or V, but it is {stated!r}.")
        stream = replace(stream, microvolts=MICROVOLTS[stated.casefold()])
    span = parameters.stretch
    reading = signals.plan(stream, parameters.contacts, span, highest, most, parameters.reference)
    for band in parameters.bands:
        signals.limited(edges(band), stream.rate)
    reading.references()
    return reading


def _states(stream: Stream, parameters: FieldParameters) -> States:
    """Return the states. Speed is taken as an amount only if none of its states was named."""
    states = states_of(stream, parameters.markers, parameters.level)
    period = getattr(parameters, "period", "")
    leading = next(
        (
            each
            for each in list(states.intervals)[states.named :]
            if period == "outside" or each.startswith(f"{period} ")
        ),
        "",
    )
    return replace(states, is_speed=False, leading=leading) if period else states


def _design(
    chosen: Chosen[Stream], parameters: FieldParameters, measure: Measure, states: Sequence[States]
) -> tuple[Any, list[Variable], list[str]] | None:
    """Return what is asked of the table of all recordings, its outcomes, and the states that it keeps."""
    if not parameters.asks_for_design and len(chosen.acquisitions) <= _MOST_TOLD:
        return None
    changes = measure.changes(states[0])
    every = list(dict.fromkeys(name for each in states for name in each.intervals))
    period = getattr(parameters, "period", "") if parameters.asks_for_design else ""
    named = list(dict.fromkeys(name for each in states for name in in_period(each, period)))
    kept, update = (named if parameters.asks_for_design or changes else every), dict[str, Any](measures=[])
    if len(kept) > 1:
        update |= {"factors": [*parameters.factors, STATE]} if parameters.target else {"target": STATE}
    elif not parameters.asks_for_design:
        update |= {"against": 0} if changes else {"analysis": "describe"}
    return chosen.asked(parameters).model_copy(update=update), changes or measure.outcomes, kept


def _rows(rows: dict[str, dict[str, float]], kept: list[str], outcomes: Sequence[Variable]) -> pd.DataFrame:
    frame = pd.DataFrame([{STATE: name} | own for name, own in rows.items() if name in kept])
    return frame.reindex(columns=([STATE] if len(kept) > 1 else []) + [each.name for each in outcomes])


def _read_in_words(reading: Reading) -> str:
    stream, picks = reading.stream, reading.picks
    sites = {at: own for at, own in enumerate(stream.sites) if own and own not in stream.channels[at]}
    names = (stream.channels[at] + (f" ({sites[at]})" if at in sites else "") for at in picks)
    which = listed(names) if len(picks) < 4 else counted(len(picks), "channel")
    spaced = f", evenly spaced among {reading.total}" if len(picks) < reading.total else ""
    times = f"{reading.samples.start / stream.rate:,.0f} to {reading.samples.stop / stream.rate:,.0f} s"
    return f"{which}{spaced}{_REFERENCES[reading.reference]}, from {times}, at {reading.rate:.4g} Hz"


def preview(data: Dataset, parameters: FieldParameters, measure: Measure) -> Preview:
    from nissl.designs import analysing

    chosen: Chosen[Stream] = choose(data, KIND, parameters.where)
    streams = [each.content for each in chosen.acquisitions.values()]
    if not chosen.is_downloaded and not all(each.rate and each.samples and each.channels for each in streams):
        # The header is in what has yet to be fetched, so no window can be worked out.
        whole = [Reading(each, [], slice(None), 1, "recorded", 0) for each in streams if each.series]
        parts = [part for each in whole for part in _parts(each, parameters, measure)]
        return chosen.card(measure.title, []).model_copy(update={"parts": list(dict.fromkeys(parts))})
    readings = chosen.each(lambda each: _checked(data, each.content, parameters, measure))
    details = [measure.title, f"Reads {_read_in_words(next(iter(readings.values())))}"]
    if not chosen.is_downloaded:
        for reading in readings.values():
            _ask_about_states(reading.stream, parameters)
        parts = [part for each in readings.values() for part in _parts(each, parameters, measure)]
        return chosen.card(measure.title, details).model_copy(update={"parts": list(dict.fromkeys(parts))})
    states = chosen.each(lambda each: _states(each.content, parameters))
    first, plan = next(iter(states.values())), None
    if parameters.markers and not measure.changes(first):
        details += [f"States: {listed(first.intervals)}. {first.rule}".strip()]
    if design := _design(chosen, parameters, measure, list(states.values())):
        asked, outcomes, kept = design
        if measure.is_absolute and len({bool(each.stream.microvolts) for each in readings.values()}) > 1:
            question = (
                "Only some recordings state their unit, so power cannot be compared. Which unit have all?"
            )
            raise Ambiguous(question, ASKED, [f"{UNIT}={each}" for each in ("uV", "mV", "V")])
        if len(kept) == 1 and kept[0] and not measure.changes(first):
            details.append(f"Measured{during(kept[0])}")
        rows = {
            name: _rows({each: {} for each in own.intervals}, kept, outcomes) for name, own in states.items()
        }
        plan = analysing.preview(chosen.measured(chosen.stand_in(rows, outcomes), outcomes), asked)
    return chosen.card(measure.title, details if plan else details[1:], plan)


def _ask_about_states(stream: Stream, parameters: FieldParameters) -> None:
    """Raise what the behaviour puts in doubt, once it is there. Of the signal, only a window ever is."""
    try:
        _states(stream, parameters)
    except Ambiguous:
        raise
    except InputError:
        return


def _parts(reading: Reading, parameters: FieldParameters, measure: Measure) -> list[str]:
    stream = reading.stream
    wanted = [each for name, each in stream.markers.items() if name in parameters.markers]
    beside = [part for each in wanted if isinstance(each, Behaviour) for part in each.parts]
    own = stream.series.parts(reading.samples, reading.needed()) if stream.series else []
    return [*own, *beside, *measure.parts]


@remembered
def _found_in(
    data: Dataset,
    stream: Stream,
    parameters: FieldParameters,
    of: Callable[[Signal, States, Stream], Found],
    highest: float,
    most: int,
) -> tuple[Found, States, str, str]:
    """Return what one recording shows, its states, its unit, and the rule of the states if a behaviour gave them."""
    reading = _reading(data, stream, parameters, highest, most)
    states, invalid = _states(reading.stream, parameters), reading.stream.markers.get(INVALID)
    signal = signals.load(reading, invalid[["start", "stop"]] if isinstance(invalid, pd.DataFrame) else ())
    found = of(signal, states, reading.stream)
    output.exclude(signal.seconds_left_out, "second", "missing, flat or an artefact")
    for note in signal.notes:
        output.note(note)
    return found, replace(states, series=None), signal.unit, states.rule if states.series else ""


def run(data: Dataset, parameters: FieldParameters, measure: Measure) -> Statement:
    from nissl.designs import analysing
    from nissl.designs.files import warn_if_no_animals

    chosen: Chosen[Stream] = choose(data, KIND, parameters.where)
    units, rules = set[str](), set[str]()

    kind = StretchParameters if isinstance(parameters, StretchParameters) else FieldParameters
    of_signal = kind.model_construct(**parameters.model_dump(exclude=set(MeasureParameters.model_fields)))

    def found_in(acquisition: Acquisition[Stream]) -> tuple[Found, States, str, str]:
        _checked(data, acquisition.content, parameters, measure)
        return _found_in(data, acquisition.content, of_signal, measure.of, measure.highest, measure.channels)

    ahead = measured_ahead(chosen.acquisitions, found_in)

    def measured(acquisition: Acquisition[Stream]) -> tuple[Found, States]:
        found, states, unit, of_behaviour = ahead(acquisition)
        reading = _checked(data, acquisition.content, parameters, measure)
        units.add(unit)
        rule = "" if measure.changes(states) and (states.is_speed or not of_behaviour) else states.rule
        rules.add(rule if of_behaviour else "")
        if rule and len(rules) == 1:
            output.note(rule)
        if len(reading.picks) < reading.total:
            output.caveat(f"Of {reading.total} channels, {len(reading.picks)} evenly spaced ones were read.")
        output.method("preprocessing", f"The signal was {_read_in_words(reading)}. {rule}".strip())
        return found, states

    every = chosen.each(measured)
    found = {name: own for name, (own, _) in every.items()}
    design = _design(chosen, parameters, measure, [states for _, states in every.values()])
    chosen.report(with_exclusions=not design)
    output.method("preprocessing", signals.CLEANING, software=["scipy"])
    measure.record()
    output.save_table(
        pd.concat([own.table.assign(recording=name) for name, own in found.items()]), measure.name
    )
    if not design:
        return _told(found, measure)
    if measure.is_absolute and len(units) > 1:
        raise InputError(
            "Some recordings' amplitudes are implausible in their stated unit, so power cannot be compared."
        )
    asked, outcomes, kept = design
    for caveat in dict.fromkeys(each for own in found.values() for each in own.caveats):
        count = sum(caveat in own.caveats for own in found.values())
        output.caveat(f"In {count} of {counted(len(found), 'recording')}: {caveat[0].lower()}{caveat[1:]}")
    if len(kept) == 1 and kept[0] and not measure.changes(next(iter(every.values()))[1]):
        output.method("measure", f"Each recording's value was that{during(kept[0])}.")
    if len(rules) > 1:
        output.caveat(
            "The level that divides the states differs between recordings. Name one, as in “faster than 5”."
        )
    rows = {name: _rows(own.rows, kept, outcomes) for name, own in found.items()}
    outcomes = [each for each in outcomes if any(np.isfinite(own[each.name]).any() for own in rows.values())]
    if not outcomes:
        raise InputError(f"No recording gives a value. {next(iter(found.values())).text}")
    statement = analysing.analyse(chosen.measured(rows, outcomes), asked, warn_if_no_animals)
    saving.save_figure(next(iter(found.values())).draw(), f"{measure.name}_first_recording")
    return statement


def _told(found: dict[str, Found], measure: Measure) -> Statement:
    """Record and word each recording by itself."""
    texts = []
    for at, (name, own) in enumerate(found.items()):
        part = name if at else ""
        for finding in own.findings:
            output.record_finding(finding.model_copy(update={"name": suffixed(finding.name, part)}))
            if finding.p is not None:
                write_up.tabled(finding.name.replace("_", " ").capitalize(), finding, own.test)
        for caveat in own.caveats:
            output.caveat(caveat)
        texts.append(f"In {name}: {own.text}" if len(found) > 1 else own.text)
        saving.save_figure(own.draw(), suffixed(measure.name, part))
    write_up.results(*texts)
    if any(each.p is not None for own in found.values() for each in own.findings):
        output.note("The test is within a recording, so it says nothing of other animals or people.")
    verdicts = {own.verdict for own in found.values()}
    return Statement(
        verdict=verdicts.pop() if len(verdicts) == 1 else "The recordings differ.", text=" ".join(texts)
    )
