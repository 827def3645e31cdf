"""What is exchangeable in a table: the units that stay whole, and how their values are moved."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.errors import NisslError
from nissl.placebo import schemes
from nissl.placebo.finding.nesting import clock, is_timed, nesting_of, spoken
from nissl.placebo.finding.sheets import EVENTS, Ints, Stack, count, determines
from nissl.study.facts import Fact
from nissl.tables.sheets.origins import INDIVIDUAL

# Three against three. With fewer, most placebos would be the real data again.
FEWEST_ARRANGEMENTS = 20
_MOST_CATEGORIES = 10
_SHORTEST_SERIES = 30
_NOT_AN_EVENT = re.compile(r"(?i)(bad|edge)([\W_]|$)|boundary$|-99$|new segment")


class NoPlacebo(NisslError):
    """The target exists, but it cannot be moved in a way that tests anything."""


@dataclass(frozen=True)
class Exchangeable:
    """`units` gives each row's unit, or -1 where it stays. `levels` gives each unit's value, as a code."""

    units: Ints
    levels: Ints
    strata: list[Ints]
    scheme: schemes.Scheme
    text: str
    # The columns that find a unit in another table, and all those that never move.
    keys: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    # The coarsest id that stays whole or that values never leave, and whether they change slowly in time.
    sampled: str = ""
    is_slow: bool = False

    def draw(self, random: np.random.Generator) -> Ints:
        """For each unit, the one whose value it gets. Never the real grouping, under whatever names."""
        sources = np.arange(len(self.levels))
        for _ in range(100):
            sources[np.concatenate(self.strata)] = np.concatenate(self.scheme(self.strata, random))
            drawn = self.levels[sources]
            renamed = 2 * count(self.levels) <= len(self.levels) and determines(self.levels, drawn)
            if not renamed and (drawn != self.levels).any():
                break
        return sources


def design(stack: Stack, target: str, facts: Sequence[Fact], only: list[str]) -> Exchangeable:
    """`only` limits the placebo to rows with these values. Raises NoPlacebo."""
    levels, markers = _levels(stack, target, only)
    kept = levels >= 0
    if count(levels[kept]) < 2:
        raise NoPlacebo(f"{target} has the same value throughout {stack.title}")
    nesting = nesting_of(stack, target, levels, facts)
    keys, within, whole = nesting.keys, nesting.within, not nesting.is_in_time
    units = np.full(len(stack), -1)
    if keys:
        units[kept] = pd.factorize(stack.groups(keys)[kept])[0]
    elif markers:
        units[kept] = (
            np.cumsum(np.diff(levels, prepend=-2) | np.diff(stack.groups(within), prepend=-1) != 0)
        )[kept]
        units[kept] = pd.factorize(units[kept])[0]
    else:
        units[kept] = np.arange(kept.sum())
    first = np.flatnonzero(kept)[np.unique(units[kept], return_index=True)[1]]
    strata = _strata(stack, stack.groups(within)[first], first, timed=not whole)
    numbers = stack.numbers(target)
    categorical = numbers is None or count(levels[kept]) <= _MOST_CATEGORIES
    values = levels[first].astype(float) if numbers is None or categorical else np.nan_to_num(numbers[first])
    noun = "events" if markers or target == EVENTS else stack.sheets[0].rows
    if keys:
        noun = "individuals" if keys[-1] == INDIVIDUAL else f"values of {spoken(keys[-1])}"
    among = f"{len(first):,} {noun}"
    inside = f" within each {spoken(within[-1])}" if len(strata) > 1 else ""
    timed = bool(within) or is_timed(stack) or not _is_sorted(values, categorical)
    slow = not whole and timed and schemes.persists(strata, values, categorical)
    levels = levels[first]

    scheme: schemes.Scheme = schemes.permute
    text = f"permuted among {among}{inside}"
    if not categorical and schemes.can_swap(strata, values):
        scheme = schemes.swap if slow else schemes.swap_and_permute
        text = f"swapped as a whole between {len(strata)} values of {spoken(within[-1])}"
        text += "" if slow else ", and permuted within each"
    elif slow and categorical and len(levels) >= 5 * count(blocks := _blocks(strata, levels)):
        units = np.where(kept, blocks[units], -1)
        levels = levels[np.unique(blocks, return_index=True)[1]]
        strata = [pd.unique(blocks[s]) for s in strata]
        among = f"{len(levels):,} blocks of equal values"
        text = f"permuted among {among}{inside}"
    elif slow and len(levels) >= _SHORTEST_SERIES:
        scheme, text = schemes.shift, f"shifted in a circle along {among}{inside}"
    if scheme is schemes.permute and (ways := schemes.arrangements(strata, levels)) < FEWEST_ARRANGEMENTS:
        raise NoPlacebo(
            f"{target} can be arranged among {among}{inside} in only {ways} ways, "
            f"and a placebo needs {FEWEST_ARRANGEMENTS}"
        )
    fixed, sampled = [*nesting.ids, clock(stack) or ""], next(iter([*within, *keys]), "")
    return Exchangeable(units, levels, strata, scheme, text, keys or nesting.ids, fixed, sampled, bool(slow))


def _levels(stack: Stack, target: str, only: list[str]) -> tuple[Ints, bool]:
    """The target as codes, with -1 in the rows that stay; and whether it marks events in a recording."""
    labels, levels = stack.labels(target), stack.codes(target).copy()
    in_time = stack.sheets[0].in_time
    if only:
        return np.where(np.isin(labels, only), levels, -1), False
    if in_time and (target == EVENTS or not stack.sheets[0].name):
        levels[[bool(_NOT_AN_EVENT.match(label)) for label in labels]] = -1
        return levels, False
    quiet = np.isin(labels, ["", "0", "0.0"])
    if len(labels) >= 500 and quiet.mean() >= 0.8 and 2 <= count(levels[~quiet]) <= (~quiet).sum() / 5:
        return np.where(quiet, -1, levels), True
    if (levels < 0).mean() >= 0.25 and is_timed(stack):
        return levels + 1, False  # An empty cell says something too, such as "no stimulus on this side".
    if (numbers := stack.numbers(target)) is not None:
        levels[np.isnan(numbers)] = -1
    return levels, False


def _strata(stack: Stack, groups: Ints, first: Ints, timed: bool) -> list[Ints]:
    order = np.argsort(groups, kind="stable")
    strata = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    times = stack.numbers(name) if timed and (name := clock(stack)) else None
    if times is None:
        return strata
    when = times[first]
    return [s[np.argsort(when[s])] if len(np.unique(when[s])) == len(s) else s for s in strata]


def _is_sorted(values: Floats, categorical: bool) -> bool:
    """Rows in order of the target are a sorted list, and no course in time."""
    steps = np.diff(values)
    if categorical:
        return bool(np.count_nonzero(steps) < 3 * len(np.unique(values)))
    return bool((steps >= 0).all() or (steps <= 0).all())


def _blocks(strata: list[Ints], levels: Ints) -> Ints:
    """For each unit, the number of its run of equal values."""
    begins = np.concatenate([np.diff(levels[units], prepend=-1) != 0 for units in strata])
    blocks = np.empty(len(levels), np.intp)
    blocks[np.concatenate(strata)] = np.cumsum(begins) - 1
    return blocks
