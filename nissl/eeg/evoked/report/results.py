"""Tests of events as a paper's results give them: a paragraph, and a row of the table of statistics."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from nissl import output
from nissl.arrays import Floats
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


class _Size(NamedTuple):
    name: str
    value: float
    interval: tuple[float, float]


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
        f"{number(welch.statistic)}, {_p(test.p, 'permutation')}; {size.name} = {with_interval(*size[1:])})."
    )
    row = _row(f"Amplitude, {minus(names)} ({sample.unit})", test, "Welch's t, permuted", size)
    facts = {"symbol": "t", "statistic": float(welch.statistic), "degrees_of_freedom": (float(welch.df),)}
    return Written(paragraph, row.model_copy(update=facts))


def _of_one_amplitude(sample: Sample, test: Finding, names: Sequence[str], window: str) -> Written:
    values = amplitudes(sample)
    found, spread = against_zero(values), float(np.nanstd(values, ddof=1))
    size = _around("Cohen's d", found.mean / spread, np.ptp(found.interval) / 2 / spread, found.n - 1)
    paragraph = (
        f"Mean amplitude {window} at {listed(sample.channels)} was {_means(sample, values, names)}. Against its "
        f"baseline, that is {with_interval(test.value, test.interval, sample.unit)} (t({found.degrees_of_freedom}) = "
        f"{number(found.t)}, {p_value(found.p, is_exact=True)}; {size.name} = {with_interval(*size[1:])})."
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
            f" It spanned about {extent}. Its mean was {_means(sample, values, names)}, {size.name} = "
            f"{with_interval(*size[1:])}. These figures overstate the effect, since the cluster was chosen for its "
            "size, and its edges were not tested."
        )
    row = _row(f"Largest cluster, {minus(names)}", test, "cluster-mass permutation", size)
    facts = {
        "symbol": "summed t",
        "statistic": test.value,
        "effect_size_name": size and f"{size.name} in the cluster",
    }
    return Written(paragraph, row.model_copy(update={name: each for name, each in facts.items() if each}))


def of_decoder(finding: Finding, names: Sequence[str], test: str) -> Written:
    paragraph = f"The balanced accuracy for {listed(names)} was {in_paper(finding, test)}."
    return Written(paragraph, _row("Balanced accuracy", finding, test, None))


def of_decoders(people: Sequence[Decoded], finding: Finding, names: Sequence[str]) -> Written:
    scores = np.array([each.decoding.balanced_accuracy for each in people])
    size = _one_sample("Cohen's d", scores - (finding.chance or 0)) if scores.std() else None
    paragraph = (
        f"Over {counted(len(people), 'person')}, the balanced accuracy for {listed(names)} was "
        f"{with_spread(scores.mean(), scores.std(ddof=1))} (mean ± SD). The mean was "
        f"{in_paper(finding, 'sign-flip test')}"
        + (f", {size.name} = {with_interval(*size[1:])}." if size else ".")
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


def _size(sample: Sample, values: Floats, interval: tuple[float, float] | None = None) -> _Size:
    """Return Cohen's d with its large-sample interval, which is as wide as that of the difference, if given."""
    first, second = (values[sample.labels == kind] for kind in (0, 1))
    if sample.paired:
        return _one_sample(
            "Cohen's dz" if len(second) else "Cohen's d", first - second if len(second) else first
        )
    first, second = first[np.isfinite(first)], second[np.isfinite(second)]
    degrees = len(first) + len(second) - 2
    spread = np.sqrt((len(first) * first.var() + len(second) * second.var()) / degrees)
    half = (
        np.ptp(interval) / 2 / spread
        if interval
        else stats.t.ppf(0.975, degrees) * np.sqrt(1 / len(first) + 1 / len(second))
    )
    return _around("Cohen's d", (first.mean() - second.mean()) / spread, half, degrees)


def _one_sample(name: str, values: Floats) -> _Size:
    known = values[np.isfinite(values)]
    half = stats.t.ppf(0.975, len(known) - 1) / np.sqrt(len(known))
    return _around(name, known.mean() / known.std(ddof=1), half, len(known) - 1)


def _around(name: str, d: float, half: float, degrees: int) -> _Size:
    """Widen the interval for the error of the SD."""
    half = np.hypot(half, stats.norm.ppf(0.975) * d / np.sqrt(2 * degrees))
    return _Size(name, float(d), (float(d - half), float(d + half)))


def _row(name: str, finding: Finding, test: str, size: _Size | None) -> StatisticsRow:
    return StatisticsRow.of(
        finding,
        name,
        test=test,
        effect_size_name=size.name if size else "",
        effect_size=size.value if size else None,
        effect_size_interval=size.interval if size else None,
    )
