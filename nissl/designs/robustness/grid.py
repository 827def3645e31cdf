"""Redoing an analysis with other options and without single units, as far as its budget goes."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations, islice, product

from scipy import special

from nissl import output
from nissl.designs.parameters import Extent
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.study.measured import Choice

Options = Mapping[str, str]
"""The choices that differ from the main analysis, each with its option."""

SWITCH = "NISSL_ROBUSTNESS"
# Near the threshold any small change crosses it. A verdict hangs on a change only if z moves by this much.
LEAST_SHIFT = 0.7
MOST_VARIANTS = 200
_FULL_REFITS, _FEW_UNITS, _LEAST_COST = 150, 5, 0.1


@dataclass(frozen=True)
class Headline:
    """The test that decides the answer. `neutral` is the value that means no effect."""

    value: float
    p: float
    interval: tuple[float, float] | None = None
    n: int | None = None
    neutral: float = 0.0
    uncorrected_p: float | None = None
    quantity: str = ""
    """What the value is, where that differs between variants."""
    has_direction: bool = True
    test: str = ""
    """The test's name, where each repeat chooses its own."""

    @property
    def passes(self) -> bool:
        return self.p < ALPHA

    def z(self, is_corrected: bool = True) -> float:
        """Return the normal score that has this two-sided p, with the sign of the effect."""
        p = self.p if is_corrected or self.uncorrected_p is None else self.uncorrected_p
        size = -float(special.ndtri(max(p, 1e-300) / 2))
        return -size if self.has_direction and self.value < self.neutral else size


@dataclass(frozen=True)
class Analysis:
    """An analysis that can be redone. `vary` and `without` return None, or raise InputError, where no test exists.

    `refits` is how many of their calls fit in half the run's time. It follows from sizes and never from a clock,
    so that a rerun checks the same things.
    """

    headline: Headline
    quantity: str
    refits: float
    choices: Sequence[Choice] = ()
    vary: Callable[[Options], Headline | None] = lambda options: None
    unit: str = ""
    units: Sequence[str] = ()
    """The units' ids, first those that are expected to matter most."""
    without: Callable[[str], Headline | None] = lambda name: None
    unit_in_words: Callable[[str], str] | None = None
    """Returns such as "mouse m7" for an id."""
    is_possible: Callable[[Options], bool] = lambda options: True
    cost: Callable[[Options], float] = lambda options: 1
    """Of a variant, in refits."""
    omission_cost: float = 1
    reserve: float = 0
    """Further refits, which are spent only if every unit can then be left out."""
    ranking: str = "an approximation"
    """What put the units in their order."""
    about: str = ""
    """Which test is checked, where the answer has several: such as "the genotype × day interaction"."""


@dataclass(frozen=True)
class Refit:
    """The analysis with other `options`, or without one `unit`. It has `found` nothing if no test was possible."""

    main: Headline
    found: Headline | None
    options: Options = field(default_factory=dict)
    unit: str = ""

    @property
    def turns(self) -> bool:
        """Whether it falls on the other side of the threshold, or passes in the other direction."""
        if not self.found:
            return False
        is_reversed = self.main.passes and self.main.z() * self.found.z() < 0
        return self.found.passes != self.main.passes or is_reversed

    @property
    def shift(self) -> float:
        """How far the evidence moved, before any correction."""
        if not self.found:
            return 0.0
        before, after = (each.z(is_corrected=False) for each in (self.main, self.found))
        return abs(before - after)

    @property
    def is_decisive(self) -> bool:
        return self.turns and self.shift >= LEAST_SHIFT


@dataclass(frozen=True)
class Checked:
    """What was redone, and how many variants the plan has in all."""

    analysis: Analysis
    variants: list[Refit]
    omissions: list[Refit]
    planned: int

    @property
    def is_picked(self) -> bool:
        """Whether only some units were left out. They are no random sample, so their count is no rate."""
        return 0 < len(self.omissions) < len(self.analysis.units)

    @property
    def is_fragile(self) -> bool:
        return any(each.is_decisive for each in (*self.variants, *self.omissions))


def is_wanted(extent: Extent) -> bool:
    """Return whether to check at all. Where nobody reads the answer, as in a placebo run, SWITCH is "none"."""
    return extent == "full" or (extent == "usual" and os.environ.get(SWITCH) != "none")


def run(analysis: Analysis, extent: Extent) -> Checked:
    """Redo the analysis as often as fits. Nothing that the refits report is kept."""
    grid = list(islice(filter(analysis.is_possible, _every_variant(analysis.choices)), MOST_VARIANTS))
    if extent == "full":
        chosen, count = (
            grid,
            max(_FEW_UNITS, int(_FULL_REFITS * analysis.refits / max(analysis.omission_cost, _LEAST_COST))),
        )
    else:
        chosen, count = _within_budget(analysis, grid)
    main, variants, omissions = analysis.headline, [], []
    with output.muted():
        for options in chosen:
            variants.append(Refit(main, _tried(analysis.vary, options), options=options))
        for name in analysis.units[:count]:
            omissions.append(Refit(main, _tried(analysis.without, name), unit=name))
    return Checked(analysis, variants, omissions, len(grid))


def _every_variant(choices: Sequence[Choice]) -> Iterator[Options]:
    """Yield those that change one choice, then two, and so on."""
    for size in range(1, len(choices) + 1):
        for changed in combinations(choices, size):
            for options in product(*(each.others for each in changed)):
                yield {each.name: option for each, option in zip(changed, options, strict=True)}


def _within_budget(analysis: Analysis, grid: Sequence[Options]) -> tuple[list[Options], int]:
    """Return the variants that fit, and how many units do.

    One unit comes first, then single changes, the other units, and combinations.
    """
    costly = {each.name for each in analysis.choices if each.is_costly}
    cheap = [each for each in grid if not costly & set(each)]
    each_unit = analysis.omission_cost
    count = int(bool(analysis.units) and analysis.refits >= each_unit)
    left, chosen = analysis.refits - count * each_unit, []
    for are_single in (True, False):
        for options in cheap:
            if (len(options) == 1) == are_single and analysis.cost(options) <= left:
                chosen.append(options)
                left -= analysis.cost(options)
        if are_single:
            rest = len(analysis.units) - count
            do_all_fit = rest * each_unit <= left + analysis.reserve
            more = rest if do_all_fit else min(int(left / each_unit), _FEW_UNITS - count)
            count, left = count + more, left - more * each_unit
    return chosen, count


def _tried(refit: Callable[..., Headline | None], change: Options | str) -> Headline | None:
    """Return None for a refit that fails, which must not cost the main analysis its answer."""
    try:
        found = refit(change)
    except (InputError, ArithmeticError, ValueError):
        return None
    return found if found and 0 <= found.p <= 1 else None
