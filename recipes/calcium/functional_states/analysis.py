"""Functional connectivity, modules and recurring states."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, number
from nissl.roles import Amount
from nissl.traces.parameters import SaveAll, TraceChoice

if TYPE_CHECKING:
    from nissl.traces.activity import Activity

FEWEST_TRACES, STABLE = 4, 0.5


class Parameters(TraceChoice):
    modules: Annotated[
        int, Amount(("modules", "communities", "ensembles", "assemblies", "groups", "networks"))
    ] = Field(0, ge=0, le=30, description="The number of modules; 0 lets the silhouette choose")
    states: Annotated[int, Amount(("states",))] = Field(
        0, ge=0, le=30, description="The number of states; 0 lets the silhouette choose"
    )
    neuropil: Annotated[float, Amount(("neuropil", "coefficient"))] = Field(
        0.7, ge=0, le=1.5, description="How much of the neuropil is subtracted, where there is one"
    )
    permutations: int = Field(200, ge=100, le=10_000, description="The number of surrogate recordings")
    save_all: SaveAll = False


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.traces.activity import find_source, previewed

    source = find_source(data, parameters)
    _check(len(source.names), parameters)
    details = [
        "Pearson correlations; Ward's clusters of traces (modules) and of frames (states)",
        f"Each against {parameters.permutations} surrogates that keep the autocorrelation; stability across halves",
    ]
    return previewed(source, "Functional connectivity, modules and states", details)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.imaging import connectivity, figures
    from nissl.imaging.shifts import correlations
    from nissl.stats.correction import adjusted
    from nissl.traces.activity import find_source, read_activity, record_sources, save_if_small, save_traces
    from nissl.traces.fluorescence import normalised

    source = find_source(data, parameters)
    record_sources([source])
    stored = read_activity(source)
    activity = normalised(stored, neuropil=parameters.neuropil)
    before = _raw_means(stored, parameters.neuropil) if activity is not stored else {}
    del stored
    traces, names, count = activity.values, np.array(activity.names), len(activity.names)
    _check(count, parameters)

    matrix, pairs = connectivity.pearson(traces), np.triu_indices(count, 1)
    coupling, pair_p = connectivity.coupling(traces, parameters.permutations), connectivity.pair_p(traces)
    modules = connectivity.modules(traces, parameters.modules, parameters.permutations, r=matrix)
    states = connectivity.states(traces, parameters.states, parameters.permutations)

    tests = {"mean_absolute_r": coupling, "module_contrast": modules.test, "state_silhouette": states.test}
    corrected = adjusted([each.p for each in tests.values()])
    coupled, modular, clustered = (
        nissl.record(name, test.value, p=p, chance=test.chance, n=count)
        for (name, test), p in zip(tests.items(), corrected, strict=True)
    )
    mean = nissl.record("mean_r", matrix[pairs].mean(), n=count)
    nissl.record("share_of_pairs_correlated", float(np.mean(pair_p < ALPHA)))
    sizes = {"modules": int(modules.labels.max()) + 1, "states": len(np.unique(states.labels))}
    for name, found in (("modules", modules), ("states", states)):
        nissl.record(name, sizes[name])
        nissl.record(f"stability_of_{name}", found.stability, chance=0)
        if found.stability < STABLE:
            nissl.caveat(
                f"The two halves of the recording disagree on the {name}, so their borders are loose."
            )
    nissl.note(
        "The three tests are corrected together (Holm). Stability is the adjusted Rand index of halves."
    )
    if count > connectivity.MOST_TESTED:
        nissl.note(f"Coupling and modules were tested on {connectivity.MOST_TESTED} traces drawn at random.")
    trends = correlations(activity.times, traces)
    if abs(np.median(trends)) > 0.3:
        nissl.caveat("Most traces drift the same way, as bleaching makes them do, which adds to every r.")

    nissl.save_figure(figures.states_figure(activity, matrix, modules, states, clustered.p), "connectivity")

    def edges() -> pd.DataFrame:
        first, second = (pd.Categorical(names).take(each) for each in pairs)
        return pd.DataFrame({"first": first, "second": second, "r": matrix[pairs], "corrected p": pair_p})

    save_if_small(edges, 4 * len(pair_p), "pairs", "pairs", parameters.save_all)
    nissl.save_table({"trace": names, "module": modules.labels + 1}, "modules")
    sequence = pd.Series(states.labels + 1)
    nissl.save_table({f"time ({activity.time_unit})": activity.times, "state": sequence}, "states")
    nissl.save_table(pd.crosstab(sequence.rename("from"), sequence.shift(-1)).reset_index(), "transitions")
    save_traces({source.name: activity})
    nissl.method(
        "statistics",
        "The tests of coupling, modules and states were corrected together by Holm's method. Stability was "
        "the adjusted Rand index between the clusters of the recording's two halves.",
        cites=["holm1979", "hubert1985"],
    )
    coupling_is, contrast_is, silhouette_is = (
        write_up.tabled(name, finding, "surrogate test", correction="Holm")
        for name, finding in {
            "Mean absolute r": coupled,
            "r within minus between modules": modular,
            "Silhouette of states": clustered,
        }.items()
    )
    write_up.results(
        f"Among {counted(count, 'trace')}, the correlation was "
        f"{write_up.mean_and_spread(matrix[pairs], 'pair')}, and the mean absolute correlation {coupling_is}.",
        f"The traces formed {counted(sizes['modules'], 'module')} (stability {number(modules.stability)}), "
        f"and on held-out time r within them exceeded r between them by {contrast_is}.",
        f"The frames were cut into {counted(sizes['states'], 'state')} (stability "
        f"{number(states.stability)}), with a silhouette of {silhouette_is}.",
    )
    raw = _before_normalising(before, count, parameters.neuropil)
    holds = [p < ALPHA for p in corrected]
    return Statement(
        verdict="The traces are correlated." if holds[0] else "No evidence of coupling.",
        text=f"In this one recording, pairs of the {counted(count, 'trace')} have a mean r of {number(mean.value)} "
        f"and a mean absolute r of {evidence(coupled)}.{raw} "
        f"The best split has {counted(sizes['modules'], 'module')} "
        f"(stability {number(modules.stability)}); on held-out time, r within modules minus r between them is "
        f"{evidence(modular)}. Frames fall into {counted(sizes['states'], 'state')} (stability "
        f"{number(states.stability)}), {'which are' if holds[2] else 'with no evidence that they are'} "
        f"distinct rather than parts of smooth activity: silhouette {evidence(clustered)}.",
    )


def _raw_means(stored: "Activity", neuropil: float) -> dict[str, float]:
    """Return the mean r of the raw traces with and without their neuropil, which shows how much of it that is."""
    from nissl.imaging.connectivity import pearson

    if stored.neuropil is None:
        return {}
    pairs = np.triu_indices(len(stored.names), 1)
    means = {"mean_r_raw": pearson(stored.values)[pairs].mean()}
    if neuropil:
        means["mean_r_raw_less_neuropil"] = pearson(stored.values - neuropil * stored.neuropil)[pairs].mean()
    return means


def _before_normalising(means: dict[str, float], count: int, neuropil: float) -> str:
    if not means:
        return ""
    raw, *cleaned = (number(nissl.record(name, mean, n=count).value) for name, mean in means.items())
    after = f", and {cleaned[0]} after subtracting {neuropil:g} times the neuropil" if cleaned else ""
    return f" That is in ΔF/F. In the raw fluorescence the mean r is {raw}{after}."


def _check(count: int, parameters: Parameters) -> None:
    from nissl.imaging.connectivity import MOST_TRACES

    if 1 in (parameters.modules, parameters.states):
        raise InputError("Ask for at least 2 modules or states, or let the data choose how many.")
    if not (fewest := max(FEWEST_TRACES, 2 * parameters.modules)) <= count <= MOST_TRACES:
        advice = (
            " Group them first: mapping their tuning saves the traces of supervoxels."
            if count > MOST_TRACES
            else ""
        )
        raise InputError(f"This takes {fewest} to {MOST_TRACES:,} traces, and there are {count:,}.{advice}")
