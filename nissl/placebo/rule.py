"""Wald's sequential test on a count of runs, cut off at MOST_RUNS, with its exact error rates."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from nissl.findings import ALPHA
from nissl.placebo.reports import Verdict

MOST_RUNS = 40


class Rates(NamedTuple):
    sound: float
    spurious: float
    inconclusive: float
    mean_runs: float


@dataclass(frozen=True)
class Rule:
    """Weighs a sound method's rate of hits against a flawed one's, until the odds reach either bound.

    >>> SIGNIFICANCE.decide(hits=0, runs=10), SIGNIFICANCE.decide(hits=3, runs=3), SIGNIFICANCE.decide(1, 10)
    ('sound', 'spurious', None)
    """

    sound_rate: float
    flawed_rate: float
    odds_to_clear: float
    odds_to_convict: float = 100

    def among(self, tests: int) -> Self:
        """The rule for one of several tests, any of which can convict."""
        return replace(self, odds_to_convict=self.odds_to_convict * tests)

    def decide(self, hits: int, runs: int) -> Verdict | None:
        evidence = hits * math.log(self.flawed_rate / self.sound_rate)
        evidence += (runs - hits) * math.log((1 - self.flawed_rate) / (1 - self.sound_rate))
        if evidence >= math.log(self.odds_to_convict):
            return "spurious"
        if evidence <= -math.log(self.odds_to_clear):
            return "sound"
        return "inconclusive" if runs >= MOST_RUNS else None

    def rates(self, rate: float) -> Rates:
        """The probability of each verdict if every run is a hit with probability `rate`, over all paths."""
        ended = {"sound": 0.0, "spurious": 0.0, "inconclusive": 0.0}
        going, mean_runs = {0: 1.0}, 0.0
        for runs in range(1, MOST_RUNS + 1):
            mean_runs += sum(going.values())
            before, going = going, defaultdict(float)
            for hits, share in before.items():
                for now, step in ((hits, 1 - rate), (hits + 1, rate)):
                    if verdict := self.decide(now, runs):
                        ended[verdict] += share * step
                    else:
                        going[now] += share * step
        return Rates(**ended, mean_runs=mean_runs)


# A hit is a run with any p below ALPHA.
SIGNIFICANCE = Rule(sound_rate=ALPHA, flawed_rate=0.3, odds_to_clear=20)
# The same for four or more tests together. Uncorrected, they hit in 19% of runs or more.
FAMILY = Rule(sound_rate=ALPHA, flawed_rate=0.22, odds_to_clear=30, odds_to_convict=50)
# A hit is a score that beats chance.
SCORE = Rule(sound_rate=0.5, flawed_rate=0.85, odds_to_clear=50)
