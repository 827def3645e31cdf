"""Whether a test of events that does not go through the statistics engine holds up."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from nissl.designs import robustness
from nissl.designs.parameters import Extent
from nissl.eeg.evoked import clusters
from nissl.eeg.evoked.amplitude import compare_amplitudes
from nissl.eeg.evoked.clusters import Cluster
from nissl.eeg.evoked.design import EventDesign
from nissl.eeg.evoked.samples import Sample
from nissl.findings import Finding
from nissl.stats.clusters import MIN_PAIRS, MIN_PER_GROUP
from nissl.stats.prediction.decoding import MIN_PER_CLASS
from nissl.study.measured import Choice

Options = Mapping[str, str]
# An amplitude's test takes about a tenth of the time of reading and drawing. A cluster's takes a fifth,
# and over frequencies too, a half.
_AMPLITUDE_REFITS, _CLUSTER_REFITS, _POWER_REFITS = 5, 2, 1


def plan_line(design: EventDesign, choices: Sequence[Choice], enough: int, extent: Extent) -> str:
    """Return the plan card's line. A few people, each analysed alone, have no one headline to check."""
    if 1 < len(design.people) < enough:
        return ""
    return robustness.plan_line(choices, "person" if len(design.people) > 1 else "", extent)


def check_amplitude(
    test: Finding,
    choices: Sequence[Choice],
    tested: Callable[[Options], Sample],
    permutations: int,
    extent: Extent,
) -> None:
    """Check one person's difference in amplitude. `tested` gives their trials in the window, under some options."""
    kinds = 1 if tested({}).paired else 2

    def headline(found: Finding) -> robustness.Headline | None:
        return None if found.p is None else robustness.Headline(found.value, found.p, found.interval, found.n)

    def vary(options: Options) -> robustness.Headline | None:
        sample = tested(options)
        is_enough = np.bincount(sample.labels, minlength=kinds).min() >= MIN_PER_CLASS
        return headline(compare_amplitudes(sample, permutations)) if is_enough else None

    if main := headline(test):
        quantity = "amplitude" if kinds == 1 else "difference in amplitude"
        analysis = robustness.Analysis(main, quantity, _AMPLITUDE_REFITS, choices, vary)
        robustness.check(analysis, extent)


def check_cluster(
    design: EventDesign,
    sample: Sample,
    largest: Cluster,
    choices: Sequence[Choice],
    tested: Callable[[Options], Sequence[Sample]],
    permutations: int,
    extent: Extent,
) -> None:
    """Check a sample's largest cluster. `tested` gives the samples under some options."""

    def headline(found: Cluster, n: int) -> robustness.Headline | None:
        # Another cluster, of either sign, may be the largest in a variant.
        return None if found.p is None else robustness.Headline(found.mass, found.p, n=n, has_direction=False)

    def searched(other: Sample) -> robustness.Headline | None:
        if (
            other.subject
            and np.bincount(other.labels, minlength=sample.labels.max() + 1).min() < MIN_PER_CLASS
        ):
            return None
        if other.people and (
            other.n < MIN_PAIRS if other.paired else np.bincount(other.labels).min() < MIN_PER_GROUP
        ):
            return None
        return headline(clusters.search_each([other], design.modality == "eeg", permutations)[0][0], other.n)

    def vary(options: Options) -> robustness.Headline | None:
        first, *more = tested(options)
        return None if more or first.subject != sample.subject else searched(first)

    def without(who: str) -> robustness.Headline | None:
        kept = np.repeat(np.not_equal(sample.people, who), len(sample.labels) // len(sample.people))
        return searched(replace(sample, values=sample.values[kept], labels=sample.labels[kept]))

    if main := headline(largest, sample.n):
        people = _by_influence(sample, largest) if sample.people else []
        unit, refits = (
            "person" if people else "",
            _CLUSTER_REFITS if sample.values.ndim == 3 else _POWER_REFITS,
        )
        analysis = robustness.Analysis(main, "summed t", refits, choices, vary, unit, people, without)
        robustness.check(analysis, extent)


def _by_influence(sample: Sample, largest: Cluster) -> list[str]:
    """Return the people by how much they add to a significant cluster, or take from one that is not."""
    if not largest.mask.any():
        return sample.people
    values = sample.within_units() if sample.paired else sample.values
    shares = np.nan_to_num(values[:, largest.mask]).mean(axis=1)
    if not sample.paired:
        shares = (shares - shares.mean()) * np.where(sample.labels, -1, 1)
    support = shares * np.sign(largest.mass)
    return [sample.people[at] for at in np.argsort(-support if largest.significant else support)]
