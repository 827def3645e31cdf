"""ΔF/F and calcium events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl import output
from nissl.designs.measuring import RecordingsParameters
from nissl.findings import Preview, Statement
from nissl.phrases import counted, number
from nissl.roles import Amount, Options
from nissl.traces.parameters import SaveAll, TraceChoice

if TYPE_CHECKING:
    from nissl.imaging.event_rates import Detection, Overview
    from nissl.study.measured import Choice, Measured
    from nissl.traces.sources import TraceSource

_MOST_DIPS = 0.2
_DOUBTFUL = "Many dips pass the same rule, so these events are fluctuations, not clean transients."
_SCALES = Options(
    {
        "raw": ("raw",),
        "normalised": (
            "already normalised",
            "already normalized",
            "already dff",
            "are dff",
            "dff already",
            "already z-scored",
        ),
    }
)
_MEASURES = Options(
    {
        "event_rate": ("event rate", "transient rate", "event frequency", "frequency", "how often"),
        "event_amplitude": ("amplitude", "amplitudes", "height", "larger", "bigger", "smaller"),
    }
)


class Parameters(RecordingsParameters, TraceChoice):
    measures: Annotated[list[str], _MEASURES] = Field(
        [], description="event_rate (if empty), event_amplitude, or both"
    )
    scale: Annotated[Literal["auto", "raw", "normalised"], _SCALES] = Field(
        "auto", description="Whether the traces are raw fluorescence; auto reads it from their values"
    )
    baseline: Annotated[float, Amount(("baseline", "window"), "s")] = Field(
        60, gt=0, le=86_400, description="Length of the running baseline, in seconds"
    )
    neuropil: Annotated[float, Amount(("neuropil", "coefficient"))] = Field(
        0.7, ge=0, le=1.5, description="How much of the neuropil is subtracted, where there is one"
    )
    threshold: Annotated[float, Amount(("threshold", "sd", "sigma", "standard deviations"))] = Field(
        3.5, gt=0, le=100, description="Height of an event, in standard deviations of the noise"
    )
    save_all: SaveAll = False


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.traces.activity import find_source, previewed

    if parameters.asks_for_design:
        return _plan(data, parameters)
    source = find_source(data, parameters)
    around = f"minus {parameters.neuropil:g} of the neuropil" if source.neuropil else "no neuropil found"
    details = [
        f"ΔF/F against a running baseline, unless the traces are normalised already; {around}",
        f"Events are peaks of {parameters.threshold:g} times the noise; descriptive, no test",
    ]
    return previewed(source, "ΔF/F and calcium events", details)


def measure(data: "nissl.Dataset", parameters: Parameters) -> "Measured":
    """Return the rate and the median amplitude of the events of each cell, in every recording."""
    return _measure(data, parameters)[0]


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    if not parameters.asks_for_design:
        return _describe(data, parameters)
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals
    from nissl.imaging.event_rates import recordings_of
    from nissl.traces.activity import save_traces

    measured, found = _measure(data, parameters)
    statement = analyse(measured, _asked(parameters), warn_if_no_animals)
    cells = measured.table.frame.assign(trace=found.names)
    nissl.save_table(cells[[*measured.ids, "trace", "event_rate", "event_amplitude", "noise"]], "cells")
    if found.traces:
        save_traces(found.traces)
    first = recordings_of(data, parameters)[0]
    _save_figure(first, found.first, f"Event detection in the first recording, {first.name}.")
    return statement


def _measure(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Measured, Detection]":
    from nissl.imaging import event_rates
    from nissl.traces.activity import record_sources

    sources, thresholds = event_rates.recordings_of(data, parameters), _thresholds(parameters)
    record_sources(sources)
    # Nothing of the design goes in, so that a follow-up finds the events again.
    choice = TraceChoice(**parameters.model_dump(include=set(TraceChoice.model_fields)))
    found = event_rates.detect(data, choice, *_scaling(parameters), list(thresholds.values()))
    if found.dips > _MOST_DIPS * found.events:
        nissl.caveat(_DOUBTFUL)

    def remeasure(options: Mapping[str, str]) -> "Measured":
        threshold = thresholds[options["threshold"]] if "threshold" in options else parameters.threshold
        if "baseline" in options:
            update = {"threshold": threshold, "baseline": _baselines(parameters)[options["baseline"]]}
            return measure(data, parameters.model_copy(update=update))
        return event_rates.measured_cells(data, sources, found.cells[threshold])

    return replace(remeasure({}), choices=_choices(parameters), remeasure=remeasure), found


def _thresholds(parameters: Parameters) -> dict[str, float]:
    """Return each option of the threshold, the main one first."""
    values = (parameters.threshold, *(parameters.threshold + step for step in (-0.5, 1)))
    return {f"a threshold of {each:g} SD": each for each in values if each > 0}


def _baselines(parameters: Parameters) -> dict[str, float]:
    values = (parameters.baseline * factor for factor in (1, 0.5, 2))
    return {f"a baseline of {each:g} s": each for each in values}


def _choices(parameters: Parameters) -> "list[Choice]":
    from nissl.study.measured import Choice

    (threshold, *thresholds), (baseline, *baselines) = _thresholds(parameters), _baselines(parameters)
    choices = [Choice("threshold", threshold, tuple(thresholds))]
    if parameters.scale != "normalised":
        choices.append(Choice("baseline", baseline, tuple(baselines), is_costly=True))
    return choices


def _save_figure(source: "TraceSource", overview: "Overview", subject: str) -> None:
    from nissl.imaging.figures import events_figure
    from nissl.traces.rois import rois_of

    rois = rois_of(source.masks, overview.names, overview.positions)
    nissl.save_figure(events_figure(overview, rois, subject), "events")


def _asked(parameters: Parameters) -> Parameters:
    is_open = not parameters.measures and parameters.analysis != "predict"
    return parameters.model_copy(update={"measures": ["event_rate"]}) if is_open else parameters


def _plan(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing
    from nissl.imaging import event_rates
    from nissl.traces.activity import previewed

    sources = event_rates.recordings_of(data, parameters)
    cells = [event_rates.unread_cells(each) for each in sources]
    with output.muted():
        measured = replace(event_rates.measured_cells(data, sources, cells), choices=_choices(parameters))
    plan = analysing.preview(measured, _asked(parameters))
    reads = [previewed(each, "", []) for each in sources]
    method = (
        f"{counted(len(measured.table.frame), 'cell')} in {counted(len(sources), 'recording')}; events are "
        f"peaks of {parameters.threshold:g} times the noise"
    )
    return Preview(
        title=plan.title,
        unit=plan.unit,
        details=[method, *plan.details],
        files=list(dict.fromkeys(file for each in reads for file in each.files)),
        parts=list(dict.fromkeys(part for each in reads for part in each.parts)),
    )


def _scaling(parameters: Parameters) -> tuple[bool | None, float, float]:
    raw = None if parameters.scale == "auto" else parameters.scale == "raw"
    return raw, parameters.baseline, parameters.neuropil


def _describe(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    """Describe the events of one recording."""
    from nissl.designs.verdicts import write_up
    from nissl.imaging.event_rates import Overview, rates_of
    from nissl.traces import fluorescence
    from nissl.traces.activity import (
        find_source,
        read_activity,
        record_sources,
        save_if_small,
        save_traces,
        traces_table,
    )

    source = find_source(data, parameters)
    record_sources([source])
    stored = read_activity(source)
    activity = fluorescence.normalised(stored, *_scaling(parameters))
    [events], dips, noise = fluorescence.find_events(activity.values, parameters.threshold)

    count = len(activity.names)
    per, rates = "minute" if activity.rate else "thousand frames", rates_of(activity, events)
    median = nissl.record(f"events_per_{per.replace(' ', '_')}", np.median(rates), n=count)
    nissl.record("events", len(events))
    nissl.record("dips", dips)
    nissl.record("share_active", float(np.mean(rates > 0)), n=count)
    doubtful = dips > _MOST_DIPS * len(events)
    if doubtful:
        nissl.caveat(_DOUBTFUL)

    scale = fluorescence.scale_of(stored.values)
    if activity is not stored:
        first = "ΔF/F was computed from the raw fluorescence."
    elif scale == "z-scored":
        first = "The traces are z-scored already, so ΔF/F cannot be recovered and was not computed."
        nissl.caveat("Amplitudes of z-scored traces cannot be compared between cells.")
    else:
        first = "The traces were taken as normalised already, so ΔF/F was not computed again."

    _save_figure(source, Overview.of(activity, events), "Calcium events of one recording.")
    time, names = f"time ({activity.time_unit})", np.array(activity.names)
    timed = events.assign(trace=names[events["trace"]], **{time: activity.times[events["frame"]]})
    nissl.save_table(timed.drop(columns="frame"), "events")
    nissl.save_table({"trace": names, f"events per {per}": rates, "noise": noise}, "cells")
    if activity is stored:
        save_traces({source.name: activity})
    else:
        save_if_small(
            lambda: traces_table(activity).reset_index(),
            activity.values.size,
            "dff_traces",
            "ΔF/F",
            parameters.save_all,
        )
    write_up.results(
        f"Of {counted(count, 'trace')}, {np.count_nonzero(rates):,} had events, {len(events):,} in all.",
        f"The event rate was {write_up.median_and_spread(rates, 'trace', f'per {per}')}.",
        f"Events had an amplitude of {write_up.median_and_spread(events['amplitude'], 'event', activity.unit)}."
        if len(events)
        else "",
        f"The same rule found {counted(dips, 'downward deflection') if dips else 'no downward deflection'}.",
    )
    total = counted(len(events), "event") if len(events) else "No events"
    deflections = counted(dips, "downward deflection") if dips else "no downward deflection"
    return Statement(
        verdict=f"{total}{', but doubtful ones' if doubtful else ''}.",
        text=f"{first} Of {counted(count, 'trace')}, {np.count_nonzero(rates):,} have events, and the median "
        f"trace has {number(median.value)} per {per}. The same rule finds {deflections}, "
        "an estimate of the false events. This describes one recording, and tests nothing.",
    )
