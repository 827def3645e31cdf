"""Runs a watched script on one placebo after another, until the verdict on its claims about the target is clear."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import accumulate, combinations
from statistics import NormalDist, fmean, pstdev

from nissl.findings import ALPHA
from nissl.phrases import counted, listed, number
from nissl.placebo.judging import GRAVEST_FIRST, beats_chance
from nissl.placebo.outside import flaws
from nissl.placebo.outside.claims import Claim, Claimed
from nissl.placebo.outside.notebooks import place
from nissl.placebo.reports import Judgement, Outline, Verdict
from nissl.placebo.rule import FAMILY, MOST_RUNS, SCORE, SIGNIFICANCE, Rule

# Gives what the script claimed on the placebo of that number, or why it failed.
Runner = Callable[[int], Claimed | str]
# One line's claim in each run, or None where it made none.
Series = list[Claim | None]

NOTHING_TO_JUDGE = (
    "The script shows no p-value or score from SciPy, statsmodels, scikit-learn, MNE or pingouin, "
    "so there is no claim that a placebo could test."
)
# It takes this many runs to tell a p that wobbles from one that varies widely.
_FEWEST_RUNS = 8
# The spread of |z| over its mean is 0.75 for a test whose effect is destroyed, however wrong its standard error.
_WOBBLE = 0.35
# So many tests from one line, or from one function on several lines, are a family.
_FAMILY_ON_A_LINE, _FAMILY = 4, 6


@dataclass(frozen=True)
class _Tally:
    """The hits of one test, score or family of tests, up to the run that decides."""

    series: list[Series]
    hits: list[bool]
    verdict: Verdict | None
    tests: int

    @property
    def claim(self) -> Claim:
        return next(each for series in self.series for each in series if each)


def judge(script: str, real: Claimed, outline: Outline, run: Runner) -> Judgement:
    """Return the verdict on a script that claimed `real` on the real data."""
    if not real.claims:
        return Judgement(verdict="inconclusive", reason=NOTHING_TO_JUDGE)
    if not outline.valid:
        return Judgement(verdict="inconclusive", reason=outline.text)
    results: list[Claimed] = []
    failures: list[str] = []
    tallies: list[_Tally] = []

    def ending(verdict: Verdict, reason: str) -> Judgement:
        runs = len(results) + len(failures)
        return Judgement(verdict=verdict, reason=f"{reason} Placebo: {outline.text}", runs=runs)

    while len(results) + len(failures) < MOST_RUNS:
        result = run(len(results) + len(failures))
        if isinstance(result, str):
            # Scripts often fail where nothing is significant, since their authors never saw that.
            failures.append(result)
            if len(failures) > len(results) + 3:
                break
            continue
        results.append(result)
        if len(results) >= _FEWEST_RUNS:
            tallies = _tallies(real, results)
            verdicts = [each.verdict for each in tallies]
            if "spurious" in verdicts or (all(verdicts) and (verdicts or len(results) >= 2 * _FEWEST_RUNS)):
                break
    if len(results) < _FEWEST_RUNS:
        share = f"{len(failures)} of {len(results) + len(failures)} placebo runs"
        return ending("inconclusive", f"The script failed in {share}: {failures[-1].rstrip('.')}.")
    if not tallies:
        return ending("inconclusive", _unmoved(script, real, outline, len(results)))

    verdict = next(v for v in GRAVEST_FIRST if any((each.verdict or "inconclusive") == v for each in tallies))
    deciding = [each for each in tallies if (each.verdict or "inconclusive") == verdict]
    reason = f"With the effect destroyed, {'; '.join(_sentence(script, each) for each in deciding[:3])}."
    if verdict == "inconclusive":
        reason += " That is too often to clear it and too seldom to reject it."
    if failures:
        reason += f" The script failed in {counted(len(failures), 'more run')}."
    judged = {each.claim.line for each in tallies} | {
        c.line for t in tallies for s in t.series for c in s if c
    }
    if others := sorted({each.line for each in real.claims if each.is_shown} - judged):
        reason += f" Not about the target, and so not judged: {listed(place(script, n) for n in others)}."
    if verdict != "spurious":
        return ending(verdict, reason)
    worst = deciding[0]
    flaw = flaws.likely(script, worst.claim, worst.tests, _is_steady(worst.series[0]), results, outline)
    return ending(verdict, f"{flaw.text} {reason}").model_copy(update={"flaw": flaw})


def _tallies(real: Claimed, results: list[Claimed]) -> list[_Tally]:
    by_key = [{each.key: each for each in result.claims} for result in results]
    every = [each for result in (real, *results) for each in result.claims]
    # Tests that are only thresholded, and then followed by another, choose what goes into that one.
    steps = {each.key for each in every if not each.is_last} - {each.key for each in every if each.is_shown}
    keys = dict.fromkeys(key for claims in by_key for key in claims)
    about = {key: each for key in keys if (each := _about_target([claims.get(key) for claims in by_key]))}
    moved = [each for key, each in about.items() if key not in steps] or list(about.values())
    groups = list(_groups(moved))
    return [_tally(series, tests, len(groups)) for series, tests in groups]


def _about_target(series: Series) -> Series | None:
    """Return the series without the values that no placebo moves, or None if it is about something else."""
    claims = [each for each in series if each]
    if len(claims) < len(series):
        return series
    first = claims[0]
    if len({each.inputs.digest for each in claims}) > 1 and _may_be_constant(first):
        return series if first.chance is None or not _is_other_outcome(claims) else None
    constant = set.intersection(*({_rounded(value) for value in each.values} for each in claims)) - {1}
    left = [[value for value in each.values if _rounded(value) not in constant] for each in claims]
    if all(min(values, default=1) == 1 for values in left) and (constant or first.inputs.digest == 0):
        return None
    series = [
        each.model_copy(update={"values": values or [1], "count": max(1, each.count - len(constant))})
        for each, values in zip(claims, left, strict=True)
    ]
    is_other = not first.names_target and (_has_same_outcome(claims) or _only_members_change(claims))
    return None if is_other and _is_steady(series) else series


def _may_be_constant(claim: Claim) -> bool:
    """A score can be perfect, and a p at its floor, on one placebo after another."""
    return (
        claim.chance is not None or claim.is_resampled or (claim.values[0] == 0 and not claim.inputs.outcome)
    )


def _rounded(value: float) -> float:
    return float(f"{value:.7g}")


def _has_same_outcome(claims: list[Claim]) -> bool:
    outcomes = {each.inputs.outcome for each in claims}
    return len(outcomes) == 1 and outcomes != {0}


def _is_other_outcome(scores: list[Claim]) -> bool:
    """Return whether the target is only one of the predictors, and the others make the score."""
    leads = [each.values[0] - (each.chance or 0) for each in scores]
    return _has_same_outcome(scores) and pstdev(leads) < 0.15 * fmean(leads)


def _only_members_change(claims: list[Claim]) -> bool:
    """Return whether the target only decides who is in the test, as in before against after in the patients."""
    shared = crossed = 0
    for one, other in combinations([each.inputs.samples for each in claims], 2):
        if one == other or len(one) != len(other) or any(a == b for a, b in zip(one, other, strict=True)):
            return False
        shared += bool(one) and all(set(a) & set(b) for a, b in zip(one, other, strict=True))
        crossed += len(one) > 1 and len(set(one[0]) & set(other[1])) * 3 > len(set(one[0]) & set(other[0]))
    pairs = len(claims) * (len(claims) - 1) / 2
    return shared > 0.8 * pairs and crossed < 0.2 * pairs


def _is_steady(series: Series) -> bool:
    sizes = [-NormalDist().inv_cdf(min(max(each.first, 1e-300), 1) / 2) for each in series if each]
    return pstdev(sizes) < _WOBBLE * max(fmean(sizes), 0.5)


def _groups(moved: list[Series]) -> Iterator[tuple[list[Series], int]]:
    """Yield what is judged together, with its number of tests."""

    def size(group: list[Series]) -> int:
        return max(sum(each.count for each in run if each) for run in zip(*group, strict=True))

    by_function: dict[str, dict[tuple[int, int], list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in moved:
        claim = next(each for each in series if each)
        if claim.chance is None:
            by_function[claim.function][claim.line, claim.route].append(series)
        else:
            yield [series], size([series])
    for lines in by_function.values():
        alone = [group for group in lines.values() if size(group) < _FAMILY_ON_A_LINE]
        yield from ((group, size(group)) for group in lines.values() if group not in alone)
        together = [series for group in alone for series in group]
        if len(alone) >= _FAMILY:
            yield together, size(together)
        else:
            yield from ((group, size(group)) for group in alone)


def _tally(group: list[Series], tests: int, among: int) -> _Tally:
    runs = [[each for each in run if each] for run in zip(*group, strict=True)]
    rule: Rule
    if next(each for run in runs for each in run).chance is not None:
        rule, hits = (
            SCORE,
            [any(beats_chance(each.values[0], each.chance or 0) for each in run) for run in runs],
        )
    else:
        # Two or three planned tests are each judged on their own merits.
        rule, limit = (FAMILY, ALPHA) if tests >= _FAMILY_ON_A_LINE else (SIGNIFICANCE, ALPHA / tests)
        hits = [any(min(each.values) < limit for each in run) for run in runs]
    for count, total in enumerate(accumulate(map(int, hits)), 1):
        if count >= _FEWEST_RUNS and (verdict := rule.among(among).decide(total, count)):
            return _Tally(group, hits[:count], verdict, tests)
    return _Tally(group, hits, None, tests)


def _sentence(script: str, tally: _Tally) -> str:
    claim, share = tally.claim, f"in {sum(tally.hits)} of {counted(len(tally.hits), 'run')}"
    where = f"{place(script, claim.line)} ({claim.function})"
    if claim.chance is None:
        return f"{where} gave a significant result {share}, where 1 in 20 is expected"
    scores = [each for each in tally.series[0][: len(tally.hits)] if each] or [claim]
    mean, chance = fmean(each.values[0] for each in scores), fmean(each.chance or 0 for each in scores)
    # Errors are held with their sign turned.
    mean, chance = (-mean, -chance) if chance < -1e-9 else (mean, chance)
    return (
        f"{where} beat chance ({number(chance)}) {share} and averaged {number(mean)}, "
        "where at most half are expected to"
    )


def _unmoved(script: str, real: Claimed, outline: Outline, runs: int) -> str:
    lines = listed(dict.fromkeys(place(script, each.line) for each in real.claims))
    ways = [f"read the target from {listed(outline.hideouts, 'or')}"] if outline.hideouts else []
    ways += ["use only the average of each person or session"] if outline.keeps_averages else []
    why = f"The script may {' or '.join(ways)}, which the placebo leaves as it is." if ways else ""
    return (
        f"What the script claims ({lines}) hardly changed in {runs} placebo runs, "
        f"so it does not seem to be about the target. {why}"
    ).strip()
