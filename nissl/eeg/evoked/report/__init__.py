"""Results of comparing events, in words no stronger than they support."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.designs import verdicts
from nissl.eeg.evoked.clusters import Cluster
from nissl.eeg.evoked.decoding import Decoded
from nissl.eeg.evoked.report import results
from nissl.eeg.evoked.report.results import Written, minus
from nissl.eeg.evoked.samples import Sample, known_mean
from nissl.findings import ALPHA, Finding, Statement
from nissl.phrases import counted, evidence, listed, number, p_value
from nissl.selection.rows import Selection
from nissl.stats import MIN_ANIMALS, SessionScore, across_animals
from nissl.stats.correction import adjusted
from nissl.tables.table import Table

_ALONE = "That is too few for a claim about people in general, so each was analysed alone"


@dataclass(frozen=True)
class TestedSample:
    """One sample's test. `details` describe it, and `text` words both."""

    test: Finding
    details: list[Finding]
    text: str
    written: Written


def amplitude_outcome(sample: Sample, test: Finding, names: Sequence[str], window: str) -> TestedSample:
    size = evidence(test, "" if sample.paired else "permutation").replace(" (", f" {sample.unit} (", 1)
    text = f"Mean amplitude {window} at {listed(sample.channels)}, {minus(names)}, is {size}."
    return TestedSample(test, [], text, results.of_amplitude(sample, test, names, window))


def cluster_outcome(
    sample: Sample, clusters: Sequence[Cluster], names: Sequence[str], frequencies: Floats | None = None
) -> TestedSample:
    """The largest cluster is described only if it is significant."""
    largest = clusters[0]
    test = Finding(name="cluster_mass", value=largest.mass, p=largest.p, n=sample.n)
    text = f"For {minus(names)}, the largest cluster has a summed t of {evidence(test, 'corrected')}."
    if not largest.significant:
        return TestedSample(test, [], text, results.of_cluster(sample, test, largest, names, ""))
    extent = largest.mask[largest.main].any(axis=0)
    difference = known_mean(sample.difference()[largest.main], 0)
    peak = np.unravel_index(
        np.argmax(np.where(extent, difference * np.sign(largest.mass), -np.inf)), extent.shape
    )
    cells = np.nonzero(largest.mask)
    first, last, latency = 1000 * sample.times[[cells[-1].min(), cells[-1].max(), peak[-1]]]
    facts = {
        "peak_difference": difference[peak],
        "peak_ms": latency,
        "cluster_from_ms": first,
        "cluster_to_ms": last,
    }
    span, at = f"{first:.0f} to {last:.0f} ms", f"{latency:.0f} ms"
    if frequencies is not None:
        low, high, top = frequencies[[cells[1].min(), cells[1].max(), peak[0]]]
        facts |= {"peak_hz": top, "cluster_from_hz": low, "cluster_to_hz": high}
        span, at = f"{span} and {low:.0f} to {high:.0f} Hz", f"{at} and {top:.0f} Hz"
    span += f", mainly at {listed((sample.channels[each] for each in largest.main), most=4)}"
    text += f" It spans about {span}, where the difference peaks at {number(difference[peak])} {sample.unit} ({at})."
    if len(clusters) > 1:
        text = f"{text[:-1]}; the table lists {counted(len(clusters) - 1, 'further cluster')}."
    output.caveat(
        "The test shows that there is a difference, not when or where it begins: a cluster's edges move with "
        "noise and sample size, and its peak overstates the effect."
    )
    details = [Finding(name=name, value=float(value)) for name, value in facts.items()]
    return TestedSample(test, details, text, results.of_cluster(sample, test, largest, names, span))


def cluster_table(
    samples: Sequence[Sample], found: Sequence[Sequence[Cluster]], frequencies: Floats | None = None
) -> pd.DataFrame:
    rows = []
    for sample, clusters in zip(samples, found, strict=True):
        for cluster in clusters:
            row = {"who": sample.subject or "everyone", "summed t": cluster.mass, "p": cluster.p}
            if cluster.mask.any():
                cells = np.nonzero(cluster.mask)
                row["channels"] = " ".join(sample.channels[at] for at in np.unique(cells[0]))
                row["from (s)"], row["to (s)"] = sample.times[[cells[-1].min(), cells[-1].max()]]
                if frequencies is not None:
                    row["from (Hz)"], row["to (Hz)"] = frequencies[[cells[1].min(), cells[1].max()]]
            rows.append(row)
    return pd.DataFrame(rows)


def report_outcomes(
    samples: Sequence[Sample], outcomes: Sequence[TestedSample], names: Sequence[str], found: str
) -> Statement:
    """Record the findings. `found` is the verdict if the test passes."""
    if len(samples) > 1:
        tests = {sample.subject: each.test for sample, each in zip(samples, outcomes, strict=True)}
        output.note("The figure and tables show each person's test before the correction for their number.")
        return _each_alone(tests, [each.written for each in outcomes], minus(names), "A difference")
    sample, outcome = samples[0], outcomes[0]
    results.report([outcome.written])
    for finding in (outcome.test, *outcome.details):
        output.record_finding(finding)
    sizes = listed(f"{size:,}" for size in np.bincount(sample.labels))
    scope = (
        f"The unit is the trial ({sizes}), so this holds for this one person."
        if sample.subject
        else f"The unit is the person ({sample.n})."
    )
    if outcome.test.p is None:
        scope = "The events come in a few long blocks, so no valid test exists."
        return Statement(verdict="Cannot tell.", text=f"{outcome.text} {scope}")
    if outcome.test.p >= ALPHA:
        text = (
            f"{outcome.text} That is at chance level, which does not prove that there is no effect. {scope}"
        )
        return Statement(verdict="No evidence of a difference.", text=text)
    return Statement(verdict=found, text=f"{outcome.text} {scope}")


def _each_alone(tests: dict[str, Finding], written: Sequence[Written], contrast: str, what: str) -> Statement:
    tested = {who: each.p for who, each in tests.items() if each.p is not None}
    corrected = dict(zip(tested, adjusted(list(tested.values())), strict=True)) if tested else {}
    if tested:
        output.method(
            "statistics",
            "The people's p-values were corrected for their number by Holm's method.",
            cites=["holm1979"],
        )
    results.report(
        [
            results.of_one_among_few(each, who, corrected.get(who))
            for each, who in zip(written, tests, strict=True)
        ]
    )
    passing = sum(p < ALPHA for p in corrected.values())
    output.record("people_with_effect", passing, n=len(tests))
    parts = []
    for who, each in tests.items():
        own = each.model_copy(update={"name": f"{each.name} {who}", "p": corrected.get(who)})
        output.record_finding(own)
        parts.append(
            f"{who} {number(each.value)} ({p_value(corrected[who]) if who in tested else 'no valid test'})"
        )
    name = next(iter(tests.values())).name.replace("_", " ")
    text = f"The {name} for {contrast} in {counted(len(tests), 'person')}: {listed(parts)}."
    if not tested:
        return Statement(verdict="Cannot tell.", text=f"{text} The events come in a few long blocks.")
    verdict = f"{what} in {passing} of {len(tests)} people." if passing else "No evidence of it in anyone."
    return Statement(verdict=verdict, text=f"{text} {_ALONE}, with p corrected for their number.")


def report_decoded(people: Sequence[Decoded], names: list[str], signal: str) -> Statement:
    """One person's score, each of a few people's, or the mean of enough people."""
    if any(each.decoding.p is None for each in people):
        output.caveat(
            "The events come in a few long blocks, so their effect cannot be told from drift over time."
        )
    tested = [each for each in people if each.decoding.p is not None]
    if len(tested) >= MIN_ANIMALS:
        blocked = [each.subject for each in people if each.decoding.p is None]
        output.exclude(len(blocked), "person", "events in a few long blocks", blocked)
        people = tested
    held = "Whole runs" if all(each.by_run for each in people) else "Stretches of consecutive trials"
    if len({each.by_run for each in people}) > 1:
        held = "Whole runs, or else stretches of trials,"
    auroc = float(np.mean([each.auroc for each in people]))
    method = f"{held} were held out, and the AUROC is {number(auroc)}."
    if len(people) == 1:
        labels = pd.Series(people[0].labels)
        trials = Selection(Table("trials", labels.to_frame("event")), "trial", "event", names, labels)
        statement = verdicts.report_decoding(
            people[0].decoding, trials, signal, f"{method} This is one person."
        )
    elif len(tested) >= MIN_ANIMALS:
        statement = _across_people(people, names, signal, method)
    else:
        mean = float(np.mean([each.decoding.balanced_accuracy for each in people]))
        output.record("balanced_accuracy", mean, n=len(people), chance=1 / len(names))
        output.note(f"On average over people: {method[0].lower()}{method[1:]}")
        tests = {each.subject: each.decoding.finding() for each in people}
        written = [results.of_decoder(each, names, "permutation test") for each in tests.values()]
        statement = _each_alone(tests, written, listed(names), "Above chance")
    output.record("auroc", auroc, n=len(people) if len(people) > 1 else len(people[0].labels), chance=0.5)
    return statement


def _across_people(people: Sequence[Decoded], names: Sequence[str], signal: str, method: str) -> Statement:
    with output.muted():
        result = across_animals(
            [SessionScore(each.subject, each.subject, 0, each.decoding) for each in people]
        )
    output.method(
        "statistics",
        "The people's accuracies were averaged, with Student's interval. Each person's lead over chance, or over "
        "the mean of their own null where that was higher, was tested by flipping its sign (one-sided).",
    )
    finding = output.record_finding(result.finding())
    results.report([results.of_decoders(people, finding, names)])
    text = (
        f"{signal} separates {listed(names)} with a mean balanced accuracy of {evidence(finding, 'sign-flip')} over "
        f"{counted(len(people), 'person')}, each with a decoder of their own."
    )
    if result.p is None or result.p >= ALPHA:
        return Statement(verdict="No evidence of it.", text=f"{text} That is at chance level. {method}")
    return Statement(verdict="Yes, in at least some people.", text=f"{text} {method}")
