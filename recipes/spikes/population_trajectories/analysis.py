"""Principal components of the condition means, and the distance between their paths."""

from typing import Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount
from nissl.spikes.parameters import OpenCourse

_LEAST_UNITS = 3


class Parameters(OpenCourse):
    smoothing: Annotated[float, Amount(("smoothing", "smooth", "smoothed", "sigma", "kernel"), "s")] = Field(
        0.05, ge=0, le=5, description="SD of the Gaussian that smooths the rates, in seconds"
    )
    components: Annotated[int, Amount(("components", "pcs", "dimensions", "dims"))] = Field(
        3, ge=1, le=12, description="The number of components whose variance is reported"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spikes.windows import choose_bins

    binned = choose_bins(data, parameters, planning=True, least_units=_LEAST_UNITS)
    return binned.preview(
        "Population trajectories" + (f" by {parameters.target}" if parameters.target else ""),
        f"PCA of mean rates, softly normalised and smoothed by {1000 * parameters.smoothing:g} ms",
        "Variance explained in held-out trials",
        "Distance between conditions against a permutation null"
        if parameters.target
        else "Movement of the mean against a sign-flip null",
        pace=0.25 * len(binned.times),
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import paths_figure
    from nissl.spikes.population import trajectories
    from nissl.spikes.relabelled import family_wise
    from nissl.spikes.windows import choose_bins
    from nissl.stats.resampling.nulls import p_above

    binned = choose_bins(data, parameters, least_units=_LEAST_UNITS)
    aligned, trials = binned.aligned, binned.aligned.trials
    aligned.report()
    activity = trajectories.normalised(binned.rates(), parameters.smoothing / binned.width)
    paths, n = trajectories.principal_paths(activity, trials.labels), len(activity)
    if parameters.target:
        null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
        nissl.verdicts.report_null(null, trials.target)
        distances = trajectories.separation(activity, trials.labels, null)
        write_up.record_null(null)
        name, what = "squared_distance", f"between {listed(trials.sized_names())}"
        verdicts = "The trajectories differ.", "No evidence that the trajectories differ."
    else:
        distances = trajectories.excursion(activity, parameters.permutations)
        name, what = "squared_excursion", "of the mean path from its own centre"
        verdicts = "The population follows a path.", "No evidence of a common path."

    overall = distances.mean(axis=1)
    p = p_above(overall[0], overall[1:]) if len(overall) > 1 else None
    distance = nissl.record(name, overall[0], p=p, n=n, chance=0)
    if p is not None:
        nissl.method(
            "statistics",
            "The mean of the squared distance over the bins was the statistic of a one-sided test. Single "
            "bins were tested against the largest value of any bin in each draw of the null.",
            cites=["nichols2002"],
        )
    kept = min(parameters.components, len(paths.fitted))
    held_out = nissl.record("held_out_variance", paths.held_out[kept - 1], n=n)
    fitted = nissl.record("fitted_variance", paths.fitted[kept - 1], n=n)
    best = nissl.record("components_predicting_best", np.r_[0, paths.held_out].argmax(), n=n)
    if best.value == len(paths.held_out):
        nissl.note("Prediction still improved at the last component tried, so there may be more dimensions.")
    nissl.record("plane_stability", paths.stability, n=n, chance=2 / activity.shape[2])
    if held_out.value <= 0:
        nissl.caveat("The components do not predict other trials, so the shapes drawn are mostly noise.")
    if parameters.target:
        nissl.verdicts.report_confounds(aligned.metadata(), trials, baseline=False)

    nissl.save_figure(paths_figure(binned, paths, distances), "trajectories")
    scores = {
        f"PC {at + 1} {group}": path[:, at]
        for group, path in zip(trials.names, paths.scores, strict=True)
        for at in range(kept)
    }
    nissl.save_table(
        {"time (s)": binned.times, name: distances[0], "family-wise p": family_wise(distances), **scores},
        "trajectories",
    )
    test = "permutation test" if parameters.target else "sign-flip test"
    size = write_up.tabled(f"Squared distance {what}", distance, test)
    write_up.results(
        f"Over {counted(activity.shape[2], 'unit')} and {counted(n, 'trial')}, the squared distance per unit "
        f"{what} averaged {size}{', for which no valid test existed' if p is None else ''}.",
        f"With {counted(kept, 'principal component')}, {number(fitted.value)} of the variance of the means "
        f"was fitted, and {write_up.tabled('Held-out share of variance', held_out)} predicted in held-out "
        "trials.",
    )
    text = (
        f"Over {counted(activity.shape[2], 'unit')}, the cross-validated squared distance {what} averages "
        f"{evidence(distance)} per unit{', but no valid test exists' if p is None else ''}. "
        f"With {counted(kept, 'component')}, "
        f"PCA fits {number(fitted.value)} of the variance of the means and predicts {number(held_out.value)} of it in "
        f"other trials; the planes of two halves overlap by {number(paths.stability)}. "
        f"The window runs {aligned.window}, in this one session."
    )
    return Statement(
        verdict="Cannot tell." if p is None else verdicts[p >= ALPHA or distance.value <= 0], text=text
    )
