"""Decode a behaviour, or one trace, from the other traces."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import nissl
from nissl.designs.parameters import Extent
from nissl.findings import Finding, Preview, Statement
from nissl.phrases import counted, evidence, listed, number
from nissl.traces.parameters import TargetChoice

if TYPE_CHECKING:
    from nissl.study.measured import Choice

TWIN = 0.9
# Reading and drawing take about as long as decoding so many frames times traces.
_WORK_OF_THE_REST = 600_000


class Parameters(TargetChoice):
    folds: int = Field(5, ge=3, le=20, description="Contiguous blocks of time, each held out in turn")
    robustness: Extent = "usual"


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs.robustness import plan_line
    from nissl.traces.activity import find_source, find_target, previewed, target_name

    source = find_source(data, parameters)
    target = find_target(source, parameters.target)
    others = counted(len(set(source.names) - set(target)), "trace")
    details = [f"Ridge regression on {others}; {parameters.folds} blocks of time, with gaps; shift test"]
    details += filter(None, [plan_line(_choices(parameters), "", parameters.robustness)])
    title = f"Decode {target_name(target)} from the traces"
    return previewed(source, title, details, target, **({} if parameters.target else {"target": target[0]}))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.imaging import decoding, figures
    from nissl.imaging.shifts import correlations
    from nissl.traces.activity import (
        as_numbers,
        find_source,
        find_target,
        read_activity,
        record_sources,
        save_traces,
        target_name,
    )
    from nissl.traces.fluorescence import normalised

    source = find_source(data, parameters)
    chosen = find_target(source, parameters.target)
    record_sources([source])
    activity, name = normalised(read_activity(source, chosen)), target_name(chosen)
    target = as_numbers(activity)
    nissl.method("measure", f"The target was {name}.")

    decoded = decoding.decode_series(activity.values, target, parameters.folds)
    r2 = nissl.record(
        "r2", decoded.r2, interval=decoded.interval, p=decoded.p, n=decoding.STRETCHES, chance=0
    )
    nissl.record("shifted_r2", np.median(decoded.null))
    nissl.note(
        f"{counted(decoded.gap, 'frame')} on each side of a held-out block were not trained on. "
        f"The interval is over {decoding.STRETCHES} stretches of time."
    )
    if len(activity.names) > decoding.MOST_COMPONENTS:
        nissl.note(f"The traces were reduced to {decoding.MOST_COMPONENTS} components within each fold.")
    alone = correlations(target, activity.values)
    if twins := [activity.names[at] for at in np.argsort(-np.abs(alone)) if abs(alone[at]) > TWIN]:
        closest = nissl.record("closest_trace_r", alone[np.abs(alone).argmax()])
        nissl.caveat(
            f"Single traces nearly copy the target ({listed(twins, most=3)}; r up to {number(closest.value)}), "
            "so the score need not reflect a population code."
        )

    nissl.save_figure(figures.decoding_figure(activity, target, listed(chosen), decoded), "decoding")
    time = f"time ({activity.time_unit})"
    nissl.save_table(
        {time: activity.times, "measured": target, "predicted": decoded.predictions}, "predictions"
    )
    nissl.save_table({"trace": activity.names, "r with the target": alone}, "cells")
    save_traces({source.name: activity})
    score = write_up.tabled("Held-out R²", r2, "shift test")
    write_up.results(
        f"From {counted(len(activity.names), 'trace')} over {counted(len(target), 'frame')}, {name} was "
        f"predicted with a held-out R² of {score}. With the target shifted in time, the median R² was "
        f"{number(float(np.median(decoded.null)))}."
    )
    _check_variants(activity.values, target, r2, parameters)
    return Statement(
        verdict=decoding.verdict_on(r2),
        text=f"Predicting {name} from {counted(len(activity.names), 'trace')} gives a held-out R² of "
        f"{evidence(r2, 'shift test')}. Whole blocks of time were held out, and the null shifts the target "
        "in time, which keeps slow drift. This holds for this one recording.",
    )


def _choices(parameters: Parameters) -> "list[Choice]":
    from nissl.study.measured import Choice

    return [
        Choice("trend", "trends left in", ("linear trends removed",)),
        Choice("blocks", f"{parameters.folds} blocks", (f"{_other_folds(parameters)} blocks",)),
    ]


def _other_folds(parameters: Parameters) -> int:
    return 3 if parameters.folds > 3 else 5


def _check_variants(traces: np.ndarray, target: np.ndarray, r2: Finding, parameters: Parameters) -> None:
    from nissl.designs import robustness
    from nissl.imaging.decoding import STRETCHES, decode_series, detrended

    def vary(options: Mapping[str, str]) -> robustness.Headline:
        x, y = (detrended(each) if "trend" in options else each for each in (traces, target))
        found = decode_series(x, y, _other_folds(parameters) if "blocks" in options else parameters.folds)
        return robustness.Headline(found.r2, found.p, found.interval, STRETCHES)

    headline = robustness.Headline(r2.value, r2.p or 1, r2.interval, r2.n)
    refits = (1 + _WORK_OF_THE_REST / traces.size) / 2
    analysis = robustness.Analysis(headline, "held-out R²", refits, _choices(parameters), vary)
    robustness.check(analysis, parameters.robustness)
