"""Non-negative tensor components of trials by time by units."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount
from nissl.spikes.parameters import OpenCourse

if TYPE_CHECKING:
    from nissl.spikes.windows import Binned

_STABLE = 0.8


class Parameters(OpenCourse):
    rank: Annotated[int, Amount(("rank", "components", "component", "factors"))] = Field(
        0, ge=0, le=15, description="The number of components (chosen by held-out error if 0)"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.spikes.population.tensors import MAX_RANK

    rank = f"rank {parameters.rank}" if parameters.rank else f"rank up to {MAX_RANK}, by held-out error"
    test = f"Trial factors against {parameters.target}: family-wise permutation test"
    binned = _binned(data, parameters, planning=True)
    return binned.preview(
        "Tensor components of trials × time × units",
        f"Non-negative CP decomposition; {rank}; stability over halves of the trials",
        test if parameters.target else "Descriptive, with no test",
        pace=0.9 * len(binned.times),
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.spikes.figures import tensor_figure
    from nissl.spikes.population import tensors
    from nissl.spikes.relabelled import explained

    binned = _binned(data, parameters)
    aligned, trials = binned.aligned, binned.aligned.trials
    aligned.report()
    result = tensors.decompose(tensors.scaled(binned.rates()), parameters.rank)
    factors, rank, n = result.factors, len(result.stability), len(trials.labels)

    share, low, high = result.held_out[rank]
    held_out = nissl.record("held_out_variance", share, interval=(low, high), n=n // 2, chance=0)
    nissl.record("rank", rank)
    stable = int((result.stability >= _STABLE).sum())
    nissl.record("stable_components", stable, n=rank)
    verdict = (
        f"{counted(rank, 'component')}, {stable} stable." if low > 0 else "No evidence of shared structure."
    )
    text = (
        f"Rank {rank} predicts {evidence(held_out)} of the single-trial variance around each unit's mean, in "
        f"held-out data of {counted(len(factors.units), 'unit')}. Of the components, {stable} recur in both halves."
    )
    sentences = [
        f"In {counted(len(factors.units), 'unit')} and {counted(n, 'trial')}, a decomposition of rank {rank} "
        f"predicted a share of {write_up.tabled('Held-out share of variance', held_out)} of the single-trial "
        "variance in held-out trials.",
        f"Of its components, {stable} had a stability of at least {_STABLE}.",
    ]
    if not parameters.rank:
        nissl.note("The held-out trials also chose the rank, so their score is slightly optimistic.")
        if rank == max(result.held_out):
            nissl.caveat("The highest rank tried was the best, so there may be more components.")
    if parameters.target:
        # The decomposition never saw the labels, so relabelling needs no new fit.
        null = nissl.stats.sequence_null(trials.labels, parameters.permutations)
        scores = explained(factors.trials, trials.labels, null)
        best = int(scores[0].argmax())
        p = [null.p(value, scores[1:].max(axis=1)) for value in scores[0]]
        linked = [
            nissl.record(f"condition_variance component {at + 1}", value, p=p[at], n=n)
            for at, value in enumerate(scores[0])
        ][best]
        nissl.verdicts.report_null(null, trials.target)
        nissl.verdicts.report_confounds(aligned.metadata(), trials, baseline=False)
        judged = (
            "which cannot be tested"
            if linked.p is None
            else "more than chance"
            if linked.p < ALPHA
            else "at chance level"
        )
        text += (
            f" Component {best + 1} (stability {number(result.stability[best])}) follows {trials.target} most: "
            f"that explains {evidence(linked, 'family-wise')} of its variance over trials, {judged}."
        )
        nissl.record(f"stability component {best + 1}", result.stability[best])
        nissl.method(
            "statistics",
            "The share of each trial factor's variance that lay between the conditions (η²) was "
            + (
                "not tested."
                if linked.p is None
                else "tested against the largest share of any component in each relabelling."
            ),
        )
        write_up.record_null(null)
        size = write_up.tabled(
            f"η² of component {best + 1}", linked, f"{null.name} test", correction="family-wise"
        )
        sentences.append(
            f"The trial factor of component {best + 1} differed most between {listed(trials.sized_names())}, "
            f"with an η² of {size}."
        )
    write_up.results(*sentences)

    nissl.save_figure(tensor_figure(binned, result), "tensor_components")
    names = [f"component {at + 1}" for at in range(rank)]
    nissl.save_table(trials.table_of(factors.trials, names), "trial_factors")
    nissl.save_table(
        {"time (s)": binned.times, **dict(zip(names, factors.time.T, strict=True))}, "time_factors"
    )
    ids = aligned.spikes.units.frame.index
    nissl.save_table({"unit": ids, **dict(zip(names, factors.units.T, strict=True))}, "unit_factors")
    tried = dict(
        zip(("held-out variance", "low", "high"), zip(*result.held_out.values(), strict=True), strict=True)
    )
    nissl.save_table({"rank": list(result.held_out), **tried}, "ranks")
    return Statement(verdict=verdict, text=f"{text} The window runs {aligned.window}, in this one session.")


def _binned(data: "nissl.Dataset", parameters: Parameters, planning: bool = False) -> "Binned":
    from nissl.spikes.windows import choose_bins

    binned = choose_bins(data, parameters, planning, least_units=max(4, parameters.rank))
    if (trials := len(binned.aligned.starts)) < 10:
        raise InputError(f"This needs at least 10 trials, and has {trials}.")
    return binned
