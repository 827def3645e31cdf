"""ΔF/F and calcium events."""

from typing import TYPE_CHECKING, Annotated, Literal

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.measuring import RecordingsParameters
from nissl.findings import Preview, Statement
from nissl.phrases import counted, number
from nissl.roles import Amount, Options
from nissl.traces.parameters import TraceChoice

if TYPE_CHECKING:
    import pandas as pd

    from nissl.study.measured import Measured
    from nissl.traces.activity import Activity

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
    from nissl.imaging import event_rates
    from nissl.traces.activity import read_activity
    from nissl.traces.fluorescence import find_events

    sources, cells, events_found, dips = event_rates.recordings_of(data, parameters), [], 0, 0
    for source in sources:
        activity, events = _detect(read_activity(source), parameters)
        cells.append(event_rates.cells_of(activity, events))
        events_found += len(events)
        dips += len(find_events(-activity.values, parameters.threshold))
    if dips > _MOST_DIPS * events_found:
        nissl.caveat(_DOUBTFUL)
    return event_rates.measured_cells(data, sources, cells)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    if not parameters.asks_for_design:
        return _describe(data, parameters)
    from nissl.designs.analysing import analyse
    from nissl.designs.files import warn_if_no_animals

    measured = measure(data, parameters)
    statement = analyse(measured, _asked(parameters), warn_if_no_animals)
    nissl.save_table(
        measured.table.frame[[*measured.ids, "event_rate", "event_amplitude", "noise"]], "traces"
    )
    _draw_example(data, parameters)
    return statement


def _draw_example(data: "nissl.Dataset", parameters: Parameters) -> None:
    """Save the first recording's traces and events, so that the detection can be judged."""
    from nissl.imaging import event_rates, figures
    from nissl.traces.activity import read_activity

    source = event_rates.recordings_of(data, parameters)[0]
    activity, events = _detect(read_activity(source), parameters)
    per = "minute" if activity.rate else "thousand frames"
    figure = figures.events_figure(activity, events, event_rates.rates_of(activity, events), per)
    figure.suptitle(f"One recording: {source.name}")
    nissl.save_figure(figure, "events")


def _asked(parameters: Parameters) -> Parameters:
    is_open = not parameters.measures and parameters.analysis != "predict"
    return parameters.model_copy(update={"measures": ["event_rate"]}) if is_open else parameters


def _plan(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing
    from nissl.imaging import event_rates
    from nissl.traces.activity import previewed

    sources = event_rates.recordings_of(data, parameters)
    cells = [event_rates.unread_cells(each) for each in sources]
    measured = event_rates.measured_cells(data, sources, cells)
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


def _detect(stored: "Activity", parameters: Parameters) -> "tuple[Activity, pd.DataFrame]":
    """Return the normalised traces and their events."""
    from nissl.traces import fluorescence

    raw = None if parameters.scale == "auto" else parameters.scale == "raw"
    activity = fluorescence.normalised(stored, raw, parameters.baseline, parameters.neuropil)
    return activity, fluorescence.find_events(activity.values, parameters.threshold)


def _describe(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    """Describe the events of one recording."""
    import pandas as pd

    from nissl.imaging import figures
    from nissl.imaging.event_rates import rates_of
    from nissl.traces import fluorescence
    from nissl.traces.activity import find_source, read_activity

    stored = read_activity(find_source(data, parameters))
    activity, events = _detect(stored, parameters)
    # Calcium only rises, so dips that pass the same rule show what noise and motion contribute.
    dips = len(fluorescence.find_events(-activity.values, parameters.threshold))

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

    nissl.save_figure(figures.events_figure(activity, events, rates, per), "events")
    time, names = f"time ({activity.time_unit})", np.array(activity.names)
    timed = events.assign(trace=names[events["trace"]], **{time: activity.times[events["frame"]]})
    nissl.save_table(timed.drop(columns="frame"), "events")
    noise = fluorescence.noise_of(activity.values)
    nissl.save_table({"trace": names, f"events per {per}": rates, "noise": noise}, "traces")
    if activity is not stored:
        table = pd.DataFrame(activity.values.round(4), pd.Index(activity.times, name=time), activity.names)
        nissl.save_table(table.reset_index(), "dff")
    total = counted(len(events), "event") if len(events) else "No events"
    deflections = counted(dips, "downward deflection") if dips else "no downward deflection"
    return Statement(
        verdict=f"{total}{', but doubtful ones' if doubtful else ''}.",
        text=f"{first} Of {counted(count, 'trace')}, {np.count_nonzero(rates):,} have events, and the median "
        f"trace has {number(median.value)} per {per}. The same rule finds {deflections}, "
        "an estimate of the false events. This describes one recording, and tests nothing.",
    )
