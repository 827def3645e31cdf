"""Runs a script on one placebo after another until the verdict is clear."""

import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from nissl.findings import ALPHA, Finding, Reported
from nissl.phrases import counted, listed, number
from nissl.placebo.reports import IN_NAMES, Judgement, Outline, Verdict
from nissl.placebo.rule import SCORE, SIGNIFICANCE, Rule

# Gives what the script reported on the placebo of that number, or why it failed.
Runner = Callable[[int], Reported | str]

# Cross-validation is a little biased. For an accuracy with a chance of 0.5, this allows 0.02.
_ALLOWANCE = 0.04
GRAVEST_FIRST: tuple[Verdict, ...] = ("spurious", "inconclusive", "sound")
_LOWER_IS_BETTER = re.compile(r"(?i)(?<![a-z])(errors?|mae|mape|r?mse|(log)?loss|brier|deviance)(?![a-z])")
NOTHING_TO_JUDGE = (
    "No finding has a p-value or a chance level, so there is no claim that a placebo could test."
)


@dataclass
class _Tally:
    """Hits in one test: of all p-values together, or of the `score` that is at `place` among the scores."""

    rule: Rule
    score: Finding | None = None
    place: int = 0
    hits: int = 0
    runs: int = 0
    verdict: Verdict | None = None
    values: list[float] = field(default_factory=list)
    names: Counter[str] = field(default_factory=Counter)

    def add(self, result: Reported) -> None:
        if self.verdict:
            return
        self.runs += 1
        self.hits += self._beats_chance(self.score, result) if self.score else self._is_significant(result)
        self.verdict = self.rule.decide(self.hits, self.runs)

    def sentence(self) -> str:
        share = f"in {self.hits} of {counted(self.runs, 'run')}"
        if not self.score:
            names = listed((name for name, _ in self.names.most_common()), most=3)
            which = f" ({names})" if self.verdict != "sound" and bool(names) else ""
            return f"the script found a significant result {share}{which}, where 1 in 20 is expected"
        mean = f" and averaged {number(sum(self.values) / len(self.values))}" if self.values else ""
        chance = number(self.score.chance or 0)
        return f"{self.score.name} beat chance ({chance}) {share}{mean}, where at most half are expected to"

    def _is_significant(self, result: Reported) -> bool:
        names = [each.name for each in result.findings if each.p is not None and each.p < ALPHA]
        self.names.update(names)
        return bool(names)

    def _beats_chance(self, real: Finding, result: Reported) -> bool:
        # A name may hold a result, such as the best channel, and so differ from run to run.
        scores = _scores(result)
        found = [each for each in scores if each.name == real.name] or scores[self.place : self.place + 1]
        if not found:
            return False
        value, chance = found[0].value, found[0].chance or 0
        self.values.append(value)
        lead = chance - value if _LOWER_IS_BETTER.search(real.name) else value - chance
        return lead > _ALLOWANCE * max(abs(chance), abs(real.value - (real.chance or 0)))


def beats_chance(score: float, chance: float) -> bool:
    """Return whether a score, of which more is better, leads chance by more than cross-validation's bias."""
    return score - chance > _ALLOWANCE * (abs(chance) if abs(chance) > 1e-9 else 0.5)


def can_be_judged(result: Reported) -> bool:
    return bool(_claims(result))


def judge(
    real: Reported, outline: Outline, run: Runner, without_data: Callable[[], Reported | str] | None = None
) -> Judgement:
    """`without_data` runs the script with no data at all. It is called only if no placebo changed anything."""
    if not can_be_judged(real):
        return Judgement(verdict="inconclusive", reason=NOTHING_TO_JUDGE)
    if not outline.valid:
        return Judgement(verdict="inconclusive", reason=outline.text)
    scores = _scores(real)
    tallies = [_Tally(SCORE.among(len(scores)), score, place) for place, score in enumerate(scores)]
    tallies += [_Tally(SIGNIFICANCE)] if any(each.p is not None for each in real.findings) else []
    results: list[Reported] = []
    failures: list[str] = []

    def ending(verdict: Verdict, reason: str) -> Judgement:
        runs = len(results) + len(failures)
        return Judgement(verdict=verdict, reason=f"{reason} Placebo: {outline.text}", runs=runs)

    while not all(each.verdict for each in tallies) and all(each.verdict != "spurious" for each in tallies):
        result = run(len(results) + len(failures))
        if isinstance(result, Reported):
            results.append(result)
            for tally in tallies:
                tally.add(result)
            continue
        # One placebo may be odd, with a fold that lacks a class. Two are the script's doing.
        failures.append(result)
        if len(failures) > 1:
            share = f"2 of {len(results) + 2} placebo runs"
            return ending("inconclusive", f"The script failed in {share}: {result.rstrip('.')}.")

    verdict = next(each for each in GRAVEST_FIRST if any(tally.verdict == each for tally in tallies))
    deciding = [each for each in tallies if each.verdict == verdict]
    reason = f"With the effect destroyed, {'; '.join(each.sentence() for each in deciding[-3:])}."
    reason += (
        " That is too often to clear it and too seldom to reject it." if verdict == "inconclusive" else ""
    )
    reason += " One more run failed and is not counted." * len(failures)
    if not any(map(can_be_judged, results)):
        return ending("inconclusive", f"The script reported nothing to judge in {len(results)} placebo runs.")
    if all(_same(real, result) for result in results):
        return ending(*_unmoved(real, len(results), verdict == "spurious", outline, without_data))
    return ending(verdict, reason)


def _unmoved(
    real: Reported,
    runs: int,
    claims: bool,
    outline: Outline,
    without_data: Callable[[], Reported | str] | None,
) -> tuple[Verdict, str]:
    same = f"The findings were the same on the real data and in all {runs} placebo runs"
    if not claims:
        return "inconclusive", f"{same}, so they do not depend on the target."
    ways = [f"read the target from {listed(outline.hideouts, 'or')}"] if outline.hideouts else []
    ways += ["use only the average of each person or session"] if outline.keeps_averages else []
    # A leak can make a score perfect whatever the labels are.
    perfect = any(each.value == 1 for each in _claims(real)) and IN_NAMES not in outline.hideouts
    if ways and not perfect and not (without_data and _same(real, without_data())):
        return (
            "inconclusive",
            f"{same}. The script may {' or '.join(ways)}, which the placebo leaves as it is.",
        )
    return "spurious", f"{same}, so the script claims an effect whatever the target is."


def _claims(result: Reported) -> list[Finding]:
    return [each for each in result.findings if each.p is not None or each.chance is not None]


def _scores(result: Reported) -> list[Finding]:
    return [each for each in _claims(result) if each.p is None]


def _same(real: Reported, other: Reported | str) -> bool:
    if isinstance(other, str) or len(_claims(real)) != len(_claims(other)):
        return False
    return all(
        math.isclose(one.value, two.value) and math.isclose(one.p or 0, two.p or 0)
        for one, two in zip(_claims(real), _claims(other), strict=True)
    )
