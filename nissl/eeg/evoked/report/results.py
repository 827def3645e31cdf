"""Tests of events as a paper's results give them: a paragraph, and a row of the table of statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from nissl import output
from nissl.arrays import Floats
from nissl.designs.effect_sizes import cohens_d
from nissl.designs.result import EffectSize
from nissl.eeg.evoked import clusters
from nissl.eeg.evoked.amplitude import AGAINST_ZERO, against_zero, amplitudes
from nissl.eeg.evoked.clusters import Cluster
from nissl.eeg.evoked.decoding import Decoded
from nissl.eeg.evoked.samples import Sample, known_mean
from nissl.findings import Finding, Reported, StatisticsRow
from nissl.phrases import counted, in_paper, listed, number, p_value, with_interval, with_spread


class Written(NamedTuple):
    paragraph: str
    row: StatisticsRow


def minus(names: Sequence[str]) -> str:
    return " minus ".join(names if len(names) > 1 else [*names, "its baseline"])


def of_amplitude(sample: Sample, test: Finding, names: Sequence[str], window: str) -> Written:
    if sample.paired:
        return _of_one_amplitude(sample, test, names, window)
    values = amplitudes(sample)
    welch = stats.ttest_ind(values[sample.labels == 0], values[sample.labels == 1], equal_var=False)
    size = _size(sample, values, test.interval)
    paragraph = (
        f"Mean amplitude {window} at {listed(sample.channels)} was {_means(sample, values, names)}. The difference "
        f"was {with_interval(test.value, test.interval, sample.unit)} (Welch's t({welch.df:.1f}) = "
        f"{number(welch.statistic)}, {_p(test.p, 'permutation')}; {_worded(size)})."
    )
    row = _row(f"Amplitude, {minus(names)} ({sample.unit})", test, "Welch's t, permuted", size)
    facts = {"symbol": "t", "statistic": float(welch.statistic), "degrees_of_freedom": (float(welch.df),)}
    return Written(paragraph, row.model_copy(update=facts))


def _of_one_amplitude(sample: Sample, test: Finding, names: Sequence[str], window: str) -> Written:
    values = amplitudes(sample)
    found, spread = against_zero(values), float(np.nanstd(values, ddof=1))
    degrees = found.degrees_of_freedom
    size = cohens_d("d", found.mean, _error(found.interval, degrees), degrees, spread, "the trials' SD")
    paragraph = (
        f"Mean amplitude {window} at {listed(sample.channels)} was {_means(sample, values, names)}. Against its "
        f"baseline, that is {with_interval(test.value, test.interval, sample.unit)} (t({found.degrees_of_freedom}) = "
        f"{number(found.t)}, {p_value(found.p, is_exact=True)}; {_worded(size)})."
    )
    row = _row(f"Amplitude, {minus(names)} ({sample.unit})", test, AGAINST_ZERO, size)
    facts = {"symbol": "t", "statistic": found.t, "degrees_of_freedom": (float(found.degrees_of_freedom),)}
    return Written(paragraph, row.model_copy(update=facts))


def of_cluster(sample: Sample, test: Finding, largest: Cluster, names: Sequence[str], extent: str) -> Written:
    """`extent` says where a significant cluster lies."""
    paragraph = (
        f"For {minus(names)}, the largest cluster had a summed t of {number(test.value)} (cells beyond the threshold "
        f"of t({clusters.degrees_of_freedom(sample)}); {_p(test.p, 'cluster-mass permutation')}; "
        f"n = {counted(sample.n, sample.unit_of_inference)})."
    )
    size = None
    if largest.significant:
        values = known_mean(sample.values[:, largest.mask], 1)
        size = _size(sample, values)
        paragraph += (
            f" It spanned about {extent}. Its mean was {_means(sample, values, names)}, {_worded(size)}. "
            "These figures overstate the effect, since the cluster was chosen for its "
            "size, and its edges were not tested."
        )
    row = _row(f"Largest cluster, {minus(names)}", test, "cluster-mass permutation", size)
    facts = {
        "symbol": "summed t",
        "statistic": test.value,
        "effect_size_name": size and f"Cohen's {size.name} in the cluster",
    }
    return Written(paragraph, row.model_copy(update={name: each for name, each in facts.items() if each}))


def of_decoder(finding: Finding, names: Sequence[str], test: str) -> Written:
    paragraph = f"The balanced accuracy for {listed(names)} was {in_paper(finding, test)}."
    return Written(paragraph, _row("Balanced accuracy", finding, test, None))


def of_decoders(people: Sequence[Decoded], finding: Finding, names: Sequence[str]) -> Written:
    scores = np.array([each.decoding.balanced_accuracy for each in people])
    size = _one_sample("d", scores - (finding.chance or 0)) if scores.std() else None
    paragraph = (
        f"Over {counted(len(people), 'person')}, the balanced accuracy for {listed(names)} was "
        f"{with_spread(scores.mean(), scores.std(ddof=1))} (mean ± SD). The mean was "
        f"{in_paper(finding, 'sign-flip test')}" + (f", {_worded(size)}." if size else ".")
    )
    return Written(paragraph, _row("Mean balanced accuracy", finding, "sign-flip test", size))


def report(written: Sequence[Written]) -> None:
    output.report(
        Reported(results=[each.paragraph for each in written], statistics=[each.row for each in written])
    )


def of_one_among_few(written: Written, who: str, corrected: float | None) -> Written:
    """Return a person's result with their name, and their p as corrected for the number of people."""
    after = (
        ""
        if corrected is None
        else f" Corrected for the number of people, {p_value(corrected, is_exact=True)}."
    )
    facts = {
        "name": f"{written.row.name}: {who}",
        "corrected_p": corrected,
        "correction": "Holm" if after else "",
    }
    return Written(f"{who}: {written.paragraph}{after}", written.row.model_copy(update=facts))


def _p(p: float | None, test: str) -> str:
    return "no valid test" if p is None else f"{test} {p_value(p, is_exact=True)}"


def _means(sample: Sample, values: Floats, names: Sequence[str]) -> str:
    parts = []
    for kind, name in enumerate(names):
        own = values[(sample.labels == kind) & np.isfinite(values)]
        count = counted(len(own), sample.unit_of_inference)
        parts.append(f"{with_spread(own.mean(), own.std(ddof=1), sample.unit)} for {name} (n = {count})")
    return f"{listed(parts)}, as mean ± SD"


def _size(sample: Sample, values: Floats, interval: tuple[float, float] | None = None) -> EffectSize:
    """Return Cohen's d. Its error is Welch's, or that behind the `interval` of the difference if one is given."""
    first, second = (values[sample.labels == kind] for kind in (0, 1))
    if sample.paired:
        return _one_sample("dz", first - second) if len(second) else _one_sample("d", first)
    first, second = first[np.isfinite(first)], second[np.isfinite(second)]
    spread = np.sqrt((len(first) * first.var() + len(second) * second.var()) / (len(first) + len(second) - 2))
    welch = stats.ttest_ind(first, second, equal_var=False)
    error = _error(interval or welch.confidence_interval(), welch.df)
    return cohens_d("d", first.mean() - second.mean(), error, welch.df, spread, "the pooled SD")


def _one_sample(name: str, values: Floats) -> EffectSize:
    known = values[np.isfinite(values)]
    return cohens_d(name, known.mean(), stats.sem(known), len(known) - 1, known.std(ddof=1), "its SD")


def _error(interval: tuple[float, float], degrees: float) -> float:
    return float(np.ptp(interval) / 2 / stats.t.ppf(0.975, degrees))


def _worded(size: EffectSize) -> str:
    return f"Cohen's {size.name} = {with_interval(size.value, size.interval)}"


def _row(name: str, finding: Finding, test: str, size: EffectSize | None) -> StatisticsRow:
    return StatisticsRow.of(
        finding,
        name,
        test=test,
        effect_size_name=f"Cohen's {size.name}" if size else "",
        effect_size=size.value if size else None,
        effect_size_interval=size.interval if size else None,
    )
