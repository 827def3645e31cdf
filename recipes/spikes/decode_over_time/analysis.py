"""Decode a trial variable from spikes in sliding windows."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field, FiniteFloat

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.parameters import Folds
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount
from nissl.spikes.parameters import Course

if TYPE_CHECKING:
    from nissl.spikes.windows import Binned


class Parameters(Course):
    width: Annotated[FiniteFloat, Amount(("wide", "width", "sliding", "window"), "s")] = Field(
        0,
        ge=0,
        description="Length of the sliding window in seconds (two bins if 0); it moves one bin at a time",
    )
    folds: Folds = 5


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spikes.windows import choose_bins

    binned = choose_bins(data, parameters, planning=True)
    bins = _bins_per_window(binned, parameters)
    return binned.preview(
        f"Decode {parameters.target} over time",
        f"{len(binned.times) - bins + 1} sliding windows of {1000 * bins * binned.width:g} ms",
        f"Ridge classifier; {parameters.folds} folds of whole trials; permutation test on the best window",
        pace=1.1 * len(binned.times),
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import sliding_figure
    from nissl.spikes.population.sliding import decode_windows, slide
    from nissl.spikes.windows import choose_bins
    from nissl.stats.resampling.nulls import p_above

    binned = choose_bins(data, parameters)
    aligned, bins = binned.aligned, _bins_per_window(binned, parameters)
    trials, times = aligned.trials, slide(binned.times, bins).round(9)
    aligned.report()
    nissl.method(
        "measure",
        f"Rates were averaged in sliding windows of {counted(bins, 'bin')}, moved by one bin at a time. Their "
        "square roots were decoded in each window.",
    )
    null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
    result = decode_windows(slide(binned.rates(), bins, axis=1), trials.labels, null, parameters.folds)

    best, n, chance = int(result.accuracy.argmax()), len(trials.labels), 1 / len(trials.names)
    p = None if result.p is None else p_above(result.accuracy[best], result.null_peaks)
    peak = nissl.record("balanced_accuracy", result.accuracy[best], p=p, n=n, chance=chance)
    nissl.record("peak_time", times[best])
    nissl.record("mean_balanced_accuracy", result.accuracy.mean(), n=n, chance=chance)
    nissl.verdicts.report_null(null, trials.target)
    nissl.verdicts.report_confounds(aligned.metadata(), trials)
    nissl.save_figure(sliding_figure(binned, times, result), "decoding_over_time")
    low, high = result.intervals.T
    table = {"centre (s)": times, "balanced accuracy": result.accuracy, "low": low, "high": high}
    nissl.save_table(table | {"family-wise p": result.p}, "windows")

    text = (
        f"From {counted(len(aligned.spikes.times), 'unit')}, decoding {listed(trials.sized_names())} peaks at "
        f"a balanced accuracy of {evidence(peak, 'family-wise')}, "
        f"in the {1000 * bins * binned.width:g} ms around {number(times[best])} s."
    )
    method = f"Windows run {aligned.window}, in this one session."
    score = write_up.tabled("Peak balanced accuracy", peak, f"{null.name} test", correction="family-wise")
    write_up.results(
        f"Decoding of {listed(trials.sized_names())} from {counted(len(aligned.spikes.times), 'unit')} peaked "
        f"in the window centred {number(times[best])} s from {aligned.event}, at a balanced accuracy of "
        f"{score}.",
        f"Over the {len(times)} windows it averaged {number(result.accuracy.mean())}.",
        "No valid test existed."
        if result.p is None
        else f"In all, {np.sum((result.p < ALPHA) & (result.accuracy > chance))} windows passed the family-wise test.",
    )
    if result.p is None:
        return Statement(verdict="Cannot tell.", text=f"{text} No valid test exists. {method}")
    flattered = nissl.record("peak_when_relabelled", result.null_peaks.mean(), n=n)
    text += f" The best of many windows flatters: with shuffled labels it averages {number(flattered.value)}."
    passing = np.flatnonzero((result.p < ALPHA) & (result.accuracy > chance))
    nissl.record("windows_passing", len(passing), n=len(times))
    if not len(passing):
        return Statement(verdict="No evidence of it.", text=f"{text} {method}")
    text += f" {len(passing)} of {len(times)} windows pass, as marked in the figure; the first of them is not an onset."
    return Statement(verdict="Yes, it can be decoded.", text=f"{text} {method}")


def _bins_per_window(binned: "Binned", parameters: Parameters) -> int:
    bins = (
        max(1, round(parameters.width / binned.width)) if parameters.width else min(2, len(binned.times) - 1)
    )
    if bins >= len(binned.times):
        raise InputError(f"A window of {parameters.width:g} s has no room to slide {binned.aligned.window}.")
    return bins
