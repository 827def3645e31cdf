"""How each trace encodes a behaviour or stimulus, and over what time."""

from typing import Annotated

from pydantic import Field

import nissl
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount
from nissl.traces.parameters import TargetChoice

FRAMES_WITHOUT_RATE = 30


class Parameters(TargetChoice):
    longest: Annotated[
        float, Amount(("up to", "out to", "max lag", "longest", "lags", "timescales"), "s")
    ] = Field(20, gt=0, le=3600, description="The longest lag and timescale to try, in seconds")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.traces.activity import find_source, find_target, previewed, target_name

    source = find_source(data, parameters)
    target = find_target(source, parameters.target)
    longest = f"{parameters.longest:g} s" if source.rate else f"{FRAMES_WITHOUT_RATE} frames"
    details = [
        f"Each trace against delayed, exponentially smoothed copies of the target, up to {longest}",
        "Filters are chosen on the outer quarters and tested on the middle half; shift test; FDR over traces",
    ]
    title = f"How the traces encode {target_name(target)}"
    return previewed(source, title, details, target, **({} if parameters.target else {"target": target[0]}))


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.imaging import figures
    from nissl.imaging.encoding import encode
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
    from nissl.traces.rois import rois_of

    source = find_source(data, parameters)
    chosen = find_target(source, parameters.target)
    record_sources([source])
    activity, name = normalised(read_activity(source, chosen)), target_name(chosen)
    target, rate, unit = as_numbers(activity), activity.rate, activity.time_unit

    nissl.method("measure", f"The target was {name}.")
    found = encode(activity.values, target, round(parameters.longest * rate) if rate else FRAMES_WITHOUT_RATE)
    table = found.traces.assign(**{key: found.traces[key] / (rate or 1) for key in ("lag", "timescale")})
    table.insert(0, "trace", activity.names)
    tuned = table[table["significant"]].sort_values("r", key=abs, ascending=False)

    share = nissl.record("share_encoding", len(tuned) / len(table), p=found.p, n=len(table))
    nissl.note("The p is for all traces together. Each trace's own is corrected for false discoveries.")
    text = (
        f"In this one recording, {len(tuned):,} of {counted(len(table), 'trace')} follow {name}, "
        f"a share of {evidence(share, 'shift test of all traces')}."
    )
    if len(tuned):
        timescale = nissl.record("median_timescale", tuned["timescale"].median(), n=len(tuned))
        lag = nissl.record("median_lag", tuned["lag"].median(), n=len(tuned))
        text += (
            f" Of those, {(tuned['r'] > 0).sum():,} rise with it and {(tuned['r'] < 0).sum():,} fall; the closest "
            f"are {listed(tuned['trace'].head(3))}, and encoding.csv lists all. "
            f"Their median timescale is {number(timescale.value)} {unit}, "
            f"and their median lag behind it {number(lag.value)} {unit}."
        )
        nissl.caveat("Timescales include the indicator's own decay, and trade off against lags.")
        if at_limit := int((found.traces.loc[tuned.index, "timescale"] >= found.longest - 1e-6).sum()):
            nissl.caveat(
                f"For {counted(at_limit, 'trace')} the timescale is the longest tried: a lower bound."
            )
    elif found.p < ALPHA:
        text += " Together the traces follow it, but no single one passes the correction."
    if found.unresolved:
        nissl.caveat(
            f"The recording is too short for so many traces: {counted(found.unresolved, 'trace')} beat every shift, "
            "and still could not pass the correction."
        )

    rois = rois_of(source.masks, activity.names, activity.positions)
    nissl.save_figure(figures.encoding_figure(activity, target, listed(chosen), table, rois), "encoding")
    units = {"lag": f"lag ({unit})", "timescale": f"timescale ({unit})", "p": "corrected p"}
    nissl.save_table(table.rename(columns=units), "encoding")
    save_traces({source.name: activity})
    size = write_up.tabled("Share of encoding traces", share, "shift test of all traces")
    write_up.results(
        f"Of {counted(len(table), 'trace')}, {len(tuned):,} followed {name} at a false discovery rate of 5%, "
        f"a share of {size}.",
        f"Of these, {(tuned['r'] > 0).sum():,} rose with it and {(tuned['r'] < 0).sum():,} fell. Their "
        f"absolute r was {write_up.median_and_spread(tuned['r'].abs(), 'trace')}, their timescale "
        f"{write_up.median_and_spread(tuned['timescale'], 'trace', unit)} and their lag "
        f"{write_up.median_and_spread(tuned['lag'], 'trace', unit)}."
        if len(tuned)
        else "",
    )
    verdict = "Cannot tell." if len(tuned) or found.unresolved else "No evidence of it."
    return Statement(verdict="The traces encode it." if found.p < ALPHA else verdict, text=text)
