"""Rasters and peri-event time histograms by condition."""

import numpy as np
from pydantic import Field, FiniteFloat

import nissl
from nissl.findings import Preview, Statement
from nissl.parameters import TrialContrast
from nissl.phrases import counted, evidence, listed


class Parameters(TrialContrast):
    target: str = Field("", description="The column that holds the conditions (all trials together if empty)")
    start: FiniteFloat = Field(-1, description="Start of the window, in seconds after the event")
    stop: FiniteFloat = Field(2, description="End of the window, in seconds after `until` or else the event")
    bin: FiniteFloat = Field(0.1, ge=0.001, description="Bin width in seconds")
    units: list[str] = Field(
        [], max_length=4, description="Ids of the units to draw (the two most active if empty)"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    aligned = nissl.select_trials(data, parameters, whole_windows=False, planning=True)
    aligned.bin_edges(parameters.bin)
    aligned.spikes.positions(parameters.units)
    by = f" of {_named(parameters)}" if parameters.units else ""
    by += f" by {aligned.trials.target}" if parameters.target else ""
    method = f"{1000 * parameters.bin:g} ms bins, 95% bands over trials; descriptive, with no test"
    return aligned.preview(f"Raster and PSTH{by}", method, pace=5)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import psth_figure

    aligned = nissl.select_trials(data, parameters, whole_windows=False)
    trials, edges = aligned.trials, aligned.bin_edges(parameters.bin)
    rates = aligned.binned(edges)  # trials, bins, units; NaN where not observed
    observed = np.ma.masked_invalid(rates, copy=False)

    # The numbers are about the units that were asked for; the figure also sets them among the others.
    asked = observed[..., aligned.spikes.positions(parameters.units)] if parameters.units else observed
    per_trial = asked.mean(axis=1).mean(axis=1).filled(np.nan)
    means = nissl.verdicts.report_means("mean_rate", per_trial, trials, lowest=0)
    aligned.report()
    who = _named(parameters) or counted(rates.shape[2], "unit")
    nissl.method(
        "measure",
        f"Histograms had {len(edges) - 1} unsmoothed bins of {1000 * parameters.bin:g} ms from the window's "
        "start. Bins that were unobserved, or ended after a trial's window, were skipped.",
        cites=["gerstein1960"],
    )
    nissl.method(
        "statistics",
        f"A trial's mean rate was the mean over the bins and then over {who}. Means over trials had Student's "
        "95% intervals, and no test was made.",
    )
    spreads = [
        f"{write_up.mean_and_spread(per_trial[trials.labels == group], 'trial', 'spikes/s')} in {name}"
        for group, name in enumerate(trials.names)
    ]
    write_up.results(f"The mean rate of {who} was {listed(spreads, most=20)}.")

    # Examples are chosen by rate alone: choosing by selectivity would draw differences in noise.
    most_active = np.argsort(-observed.mean(axis=(0, 1)).filled(0), kind="stable")[:2].tolist()
    shown = aligned.spikes.positions(parameters.units) or most_active
    nissl.save_figure(psth_figure(aligned, edges, rates, shown), "psth")
    curves = {
        name: asked[trials.labels == group].mean(axis=2).mean(axis=0).filled(np.nan)
        for group, name in enumerate(trials.names)
    }
    nissl.save_table({"time (s)": (edges[:-1] + edges[1:]) / 2, **curves}, "psth")

    each = listed(f"{evidence(mean)} in {name}" for mean, name in zip(means, trials.names, strict=True))
    text = (
        f"They show {listed(trials.sized_names())}, {aligned.window}. The mean rate of "
        f"{who} in spikes/s is {each}. "
        "This is descriptive: nothing was tested."
    )
    return Statement(verdict="Here are the rasters and PSTHs.", text=text)


def _named(parameters: Parameters) -> str:
    noun = "units" if len(parameters.units) > 1 else "unit"
    return f"{noun} {listed(parameters.units)}" if parameters.units else ""
