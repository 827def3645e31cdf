"""Record a result, and word it no more strongly than it supports."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from nissl import output
from nissl.errors import InputError
from nissl.findings import ALPHA, Finding, Reported, Statement, StatisticsRow
from nissl.phrases import counted, evidence, in_paper, listed, number, with_spread
from nissl.selection.rows import Selection
from nissl.stats import MIN_ANIMALS, AcrossAnimals, Decoding, Difference, mean_interval


def report_decoding(decoding: Decoding, groups: Selection, signal: str, method: str) -> Statement:
    """Record the balanced accuracy, and say whether `signal` tells the groups apart."""
    finding = output.record_finding(decoding.finding())
    names = groups.sized_names()
    who = f"{names[0]} from {names[1]}" if len(names) == 2 else listed(names)
    output.report(Reported(methods=list(decoding.steps)))
    test = f"{decoding.test} test"
    _write_up(
        f"{signal} was used to classify {listed(names)}. The held-out balanced accuracy was {in_paper(finding, test)}.",
        [finding],
        test,
    )
    score = evidence(finding, decoding.test)
    low, high = decoding.interval
    if decoding.p is None:
        text = f"{signal} gives a balanced accuracy of {score} for {listed(names)}, but no valid test exists."
        return Statement(verdict="Cannot tell.", text=f"{text} {method}")
    if decoding.p >= ALPHA and low > decoding.chance:
        text = (
            f"{signal} gives a balanced accuracy of {score} for {listed(names)}. The interval lies above chance, "
            "but shuffled labels score as high too often to rule chance out, and that test decides."
        )
        return Statement(verdict="Cannot tell.", text=f"{text} {method}")
    if decoding.p >= ALPHA or decoding.balanced_accuracy <= decoding.chance:
        text = f"{signal} separates {who} no better than chance: the balanced accuracy of {score} is at chance level"
        if high < decoding.chance:
            text += " or below, as happens in cross-validation when there is nothing to learn"
        elif high > (1 + decoding.chance) / 2:
            text += ", though the interval is too wide to rule out a sizeable effect"
        return Statement(verdict="No evidence of it.", text=f"{text}. {method}")
    text = f"{signal} separates {who} with a balanced accuracy of {score}."
    if low <= decoding.chance:
        text += " The test passes narrowly: the interval still reaches chance."
        return Statement(verdict="Yes, but only just.", text=f"{text} {method}")
    return Statement(verdict=_yes(decoding.balanced_accuracy, decoding.chance), text=f"{text} {method}")


def _write_up(paragraph: str, findings: Sequence[Finding], test: str) -> None:
    """Report a paper's paragraph, and a row of its statistics table for each finding."""
    rows = [
        StatisticsRow(
            name=each.name.replace("_", " "),
            value=each.value,
            interval=each.interval,
            n=each.n,
            test="" if each.p is None else test,
            p=each.p,
            p_is_bound=each.p_is_bound,
        )
        for each in findings
    ]
    output.report(Reported(results=[paragraph], statistics=rows))


def _yes(score: float, chance: float) -> str:
    gain = (score - chance) / (1 - chance)
    return f"Yes, {'clearly' if gain >= 0.7 else 'moderately' if gain >= 0.4 else 'weakly'}."


def report_animals(result: AcrossAnimals, groups: Sequence[str], window: str) -> Statement:
    """Record the mean over animals and then each session's score, and say what holds for animals."""
    animals, chance = len(result.animals), result.chance
    finding = output.record_finding(result.finding())
    for each in result.sessions:
        output.record_finding(each.decoding.finding(f"balanced_accuracy {each.session[-150:]}"))
    if result.baseline is not None:
        output.record("metadata_baseline", result.baseline, n=animals, chance=chance)
    deviation = float(np.std(list(result.animals.values()), ddof=1)) if animals > 1 else None
    spread = (
        ""
        if deviation is None
        else f" The mean (± SD) over animals was {with_spread(result.mean, deviation)}."
    )
    _write_up(
        f"Across {counted(animals, 'animal')} ({counted(len(result.sessions), 'session')}), {listed(groups)} were "
        f"decoded with a held-out balanced accuracy of {in_paper(finding, 'sign-flip test')}.{spread}",
        [finding],
        "sign-flip test",
    )
    output.note("The p of each single session is not corrected for the number of sessions.")
    fewest, most = (extreme(each.units for each in result.sessions) for extreme in (min, max))
    if most > 2 * fewest:
        output.caveat(
            f"Sessions have from {fewest} to {most} units, and accuracy depends on that number. "
            "The mean describes these recordings, not what the whole area encodes."
        )
    text = (
        f"Across {counted(animals, 'animal')} ({counted(len(result.sessions), 'session')}), decoding "
        f"{' vs '.join(groups)} gives a mean balanced accuracy of {evidence(finding, 'sign-flip')}."
    )
    if result.p is None or result.interval is None:
        verdict = "Too few animals to tell."
        text += f" A test across animals needs at least {MIN_ANIMALS}, so none was made."
    elif result.p >= ALPHA and result.interval[0] > chance:
        verdict = "Cannot tell."
        text += " The interval lies above chance, but the test, which allows for drift, does not pass."
    elif result.p >= ALPHA:
        verdict = "No evidence of it."
        text += " Across animals that is at chance level, which does not rule out an effect in some sessions."
    elif result.interval[0] <= chance:
        verdict = "Yes, but only just."
        text += " The test passes narrowly: the interval still reaches chance."
    else:
        verdict = _yes(result.mean, chance)
    method = f"Each session was decoded alone, then averaged within its animal. The window runs {window}."
    return Statement(verdict=verdict, text=f"{text} {method}")


def report_differences(
    differences: Sequence[Difference], groups: Selection, measures: Sequence[str], quantity: str, method: str
) -> Statement:
    """Record every difference, the strongest first, and say which hold.

    `quantity` words a measure, as in "relative {} power".
    """
    ranked = sorted(differences, key=lambda each: (each.p or 1, -abs(each.t)))
    found = [each for each in ranked if each.p is not None and each.p < ALPHA]
    sentences, recorded, full = [], [], []
    for each in ranked:
        first, second = groups.names[each.first], groups.names[each.second]
        name = f"{measures[each.measure]}_difference"
        if len(groups.names) > 2:
            name += f" {first} minus {second}"
        recorded.append(output.record(name, each.value, interval=each.interval, p=each.p, n=each.n))
        size = evidence(recorded[-1])
        what, side = quantity.format(measures[each.measure]), "lower" if each.value < 0 else "higher"
        full.append(
            f"In {what}, {first} minus {second} was {in_paper(recorded[-1], f't = {number(each.t)}')}."
        )
        sentences.append(
            f"{what[0].upper()}{what[1:]} is {side} in {first} than in {second}: a difference of {size}."
            if each in found
            else f"{what}, {first} minus {second} is {size}."
        )
    _write_up(" ".join(full[: max(len(found), 1)][:12]), recorded, "t test")
    if len(ranked) > 1:
        method += f" Each p is corrected for {len(ranked)} comparisons; the intervals are not."
    if found:
        text = sentences[: min(len(found), 3)]
        if further := dict.fromkeys(measures[each.measure] for each in found[3:]):
            text.append(f"There are further differences in {listed(further)}.")
        if quiet := [name for at, name in enumerate(measures) if all(each.measure != at for each in found)]:
            text.append(f"No reliable difference in {listed(quiet, 'or')}.")
        # Not "yes": the question may have asked about the opposite direction.
        return Statement(verdict="The groups differ.", text=" ".join([*text, method]))
    strongest = f"{'The strongest gap is in' if len(ranked) > 1 else 'For'} {sentences[0]}"
    sizes = groups.sizes
    # Of the ways to deal two groups, the real one and (at equal sizes) its mirror are always as extreme.
    if len(sizes) == 2 and (1 + (sizes[0] == sizes[1])) / math.comb(sum(sizes), sizes[0]) >= ALPHA:
        text = [strongest, "The groups are too small for this to count against a difference.", method]
        return Statement(verdict="Cannot tell.", text=" ".join(text))
    low, high = ranked[0].interval
    doubt = "Its interval excludes zero, but chance" if low > 0 or high < 0 else "Chance"
    text = [strongest, f"{doubt} alone often gives as large a gap.", method]
    return Statement(verdict="No evidence of a difference.", text=" ".join(text))


def report_means(name: str, values: ArrayLike, groups: Selection, lowest: float = -math.inf) -> list[Finding]:
    """Record each group's mean over its units, skipping NaN. No interval reaches below `lowest`."""
    findings = []
    for group, label in enumerate(groups.names):
        own = np.asarray(values, dtype=float)[groups.labels == group]
        own = own[np.isfinite(own)]
        if len(own) < 2:
            raise InputError(
                f"{label} has {counted(len(own), groups.unit)} with data, and this needs at least 2."
            )
        mean, low, high = map(float, mean_interval(own))
        findings.append(output.record(f"{name} {label}", mean, interval=(max(low, lowest), high), n=len(own)))
    return findings
