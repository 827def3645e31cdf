"""Whether groups of rows are individuals, litters and the like, or only share a property such as an age."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal

import numpy as np
from scipy.special import chdtr

from nissl.study.hints import Hint
from nissl.study.units import partitions
from nissl.study.units.candidates import PossibleUnit
from nissl.study.units.likeness import Likeness
from nissl.study.units.partitions import Codes

IsId = Literal["yes", "maybe", "no"]
# Fewer groups than this are as likely the levels of a category as a list of ids.
MANY = 5
_MOST_CATEGORIES = 12


@dataclass(frozen=True)
class Evidence:
    """All that the table says of its ids. `factors` have levels, `amounts` do not, and `columns` are the others."""

    factors: list[PossibleUnit]
    amounts: list[PossibleUnit]
    columns: list[PossibleUnit]
    likeness: Likeness
    outcomes: list[Codes]
    numbers: list[np.ndarray]
    """The table's first columns of numbers, by which its rows may have been sorted."""

    @cached_property
    def tries(self) -> float:
        """By how much a coincidence must be rarer to count, since many columns of numbers could each show one."""
        return max(1, sum(each.style == "number" for each in self.columns) / 4)

    def assigned(self, groups: PossibleUnit) -> list[PossibleUnit]:
        """Return the factors and amounts of which each of these groups has only one value."""
        varying = (each for each in (*self.factors, *self.amounts) if each.size > 1)
        return [each for each in varying if partitions.determines(groups.codes, each.codes)]

    def properties(self, groups: PossibleUnit, units: Codes | None = None) -> list[PossibleUnit]:
        """Return the other columns that are constant in each of these groups, beyond chance."""
        return [
            other
            for other in self.columns
            if other.size > 1
            and other.source != groups.source
            and groups.lies_in(other)
            and partitions.chance_of_determining(groups.codes, other.codes, units) < 0.005 / self.tries**2
        ]

    def is_alike(self, groups: PossibleUnit, below: float, parts: Codes | None = None) -> bool:
        """Return whether the outcome is alike within groups, apart from any smooth change with their numbers."""
        trend = groups.serials if groups.style == "number" or groups.counts_from_one else None
        return self.likeness.p(groups.codes, parts, trend) < below / self.tries

    def is_id(self, groups: PossibleUnit, finer: list[PossibleUnit]) -> IsId:
        """Return whether these groups, which have several rows, are ids. `finer` are the ids that lie in them."""
        parts = min(finer, key=lambda each: each.size).codes if finer else None
        if groups.is_known:
            return "yes"
        if self.tries > 1.5 and not groups.hint.is_id and _may_be_count(groups):
            return "no"
        assigned = self.assigned(groups)
        if self._ties_by_chance(groups, parts):
            is_alike = self.is_alike(groups, 0.02 if assigned else 0.001, parts)
            # An outcome that follows from the number's size is as alike in neighbours as in ties.
            return "maybe" if is_alike and self.likeness.p(_neighbours(groups)) > 0.001 else "no"
        if assigned:
            return self._is_assigned_id(groups, assigned, parts)
        return self._is_crossing_id(groups, parts)

    def _ties_by_chance(self, groups: PossibleUnit, parts: Codes | None) -> bool:
        """Return whether many numbers occur only once, and rows that share one have nothing else in common."""
        if groups.style != "number" or groups.hint.is_id or _is_numbered_through(groups):
            return False
        if np.mean(_sizes(groups, parts) == 1) <= 1 / 3:
            return False
        assigned = [
            each
            for each in self.assigned(groups)
            if partitions.chance_of_determining(groups.codes, each.codes, parts) < 0.02
        ]
        return all(_follows_size(groups, each) for each in (*assigned, *self.properties(groups, parts)))

    def _is_assigned_id(
        self, groups: PossibleUnit, assigned: list[PossibleUnit], parts: Codes | None
    ) -> IsId:
        cells = partitions.crossed(*(each.codes for each in assigned))
        has_levels = all(each in self.factors for each in assigned)
        if groups.hint == Hint.INDIVIDUAL and groups.style != "word" and set(groups.labels) != {"0", "1"}:
            return "yes"
        if has_levels and groups.size == partitions.count(cells):
            return "no"
        per_level = partitions.sizes(assigned[0].codes[partitions.one_row_each(groups.codes)])
        is_replicated = not has_levels or per_level.min() > 1
        if not is_replicated and parts is not None:
            # A batch that is a whole group cannot be told from it. That is a confound, and no unit.
            return "no"
        if groups.hint.is_id:
            return "yes"
        if self._names_cells(groups) and (parts is not None or groups.style != "code"):
            return "no"
        is_serial = groups.style == "code" or _is_numbered_through(groups)
        if partitions.chance_of_determining(groups.codes, cells, parts) > (0.3 if is_serial else 0.02) / (
            self.tries if groups.style == "number" else 1
        ):
            return "no"
        if groups.hint == Hint.PROPERTY or _is_setting(groups) or _is_measurement(groups, assigned[0], parts):
            return "maybe" if groups.size > MANY and self.is_alike(groups, 0.001, parts) else "no"
        if groups.style == "word":
            # Subtypes of a diagnosis are few, and each group need not have several.
            return "yes" if groups.size > MANY and per_level.min() > 2 else "maybe"
        if groups.style == "number" and (not is_replicated or (groups.size <= MANY and parts is not None)):
            return "maybe"
        return "yes"

    def _is_crossing_id(self, groups: PossibleUnit, parts: Codes | None) -> IsId:
        if groups.hint.is_id:
            is_yes_or_no = groups.size == 2 and groups.style == "word" and parts is not None
            # A litter that holds several levels is no unit, unless the outcome was measured once for each litter.
            is_measured = any(partitions.determines(groups.codes, each) for each in self.outcomes)
            return "no" if (groups.hint == Hint.GROUP and not is_measured) or is_yes_or_no else "yes"
        if groups.hint != Hint.NONE or groups.size < 3 or _is_setting(groups) or self._names_cells(groups):
            return "no"
        if groups.size < MANY:
            rows = partitions.sizes(groups.codes)
            is_code = groups.style == "number" and rows.max() > 4 * rows.min()
            is_possible = parts is None and groups.style != "word" and not is_code
            return "maybe" if is_possible and self.is_alike(groups, 0.01) else "no"
        if (
            parts is None
            and _may_be_count(groups)
            and not (_is_numbered_through(groups) and "0" not in groups.labels)
        ):
            return "no"
        if any(not _is_measurement(groups, each, parts) for each in self.properties(groups, parts)):
            return "yes"
        held = _sizes(groups, parts)
        if np.median(held) < 2:
            return "no"
        if parts is None and self._is_id_in_each_group(groups):
            return "yes"
        if groups.style == "code" or _is_sparse(groups):
            return "yes"
        is_even = _is_even(held)
        if groups.style == "word":
            if groups.size > _MOST_CATEGORIES and (is_even or self.is_alike(groups, 0.001, parts)):
                return "yes"
            if is_even and parts is None and held.max() <= partitions.count(self.likeness.cells):
                return "yes"
            return "maybe" if is_even or (parts is None and self.is_alike(groups, 0.001)) else "no"
        if is_even:
            return "yes"
        if self.is_alike(groups, 0.001, parts):
            return "yes" if held.min() >= held.mean() / 4 and parts is None else "maybe"
        return "no"

    def _is_id_in_each_group(self, groups: PossibleUnit) -> bool:
        """Return whether numbers that count from 1 are ids once each level of a factor has its own."""
        if not self.factors or groups.serials is None or not groups.counts_from_one:
            return False
        own = groups.within(self.factors[0])
        numbers = groups.serials[groups.codes[partitions.one_row_each(own.codes)]]
        has_properties = any(
            not any(partitions.determines(one.codes, each.codes) for one in (groups, self.factors[0]))
            for each in self.properties(own)
        )
        return has_properties or self.likeness.p(own.codes, trend=numbers) < 0.001 / self.tries

    def _names_cells(self, groups: PossibleUnit) -> bool:
        """Return whether the groups only spell out a full crossing of categories, as "KO-male-drug" does."""
        few = [*self.factors, *(each for each in self.columns if each.style == "word" or each.size == 2)]
        held: list[PossibleUnit] = []
        for each in sorted(few, key=lambda each: each.size):
            if 1 < each.size < MANY and groups.lies_in(each):
                together = partitions.count(partitions.crossed(each.codes, *(one.codes for one in held)))
                if together == each.size * prod(one.size for one in held):
                    held.append(each)
        return len(held) > 1 and prod(each.size for each in held) == groups.size


def _sizes(groups: PossibleUnit, parts: Codes | None) -> Codes:
    return partitions.sizes(groups.codes if parts is None else groups.codes[partitions.one_row_each(parts)])


def _neighbours(groups: PossibleUnit) -> Codes:
    """Return groups of two rows, whose numbers occur once and are next in size."""
    assert groups.serials is not None
    rows = partitions.one_row_each(groups.codes)
    rows = rows[partitions.sizes(groups.codes) == 1]
    rows = rows[np.argsort(groups.serials[groups.codes[rows]])]
    pairs = np.full(len(groups.codes), -1, np.intp)
    pairs[rows] = np.arange(len(rows)) // 2
    return pairs


def _is_even(held: Codes) -> bool:
    """Return whether groups are more alike in size than chance would deal them, as ids are and scores are not."""
    spread = len(held) * held.var() / max(held.mean() - 1, 1e-9)
    return bool(len(held) * (held.mean() - 1) >= MANY and chdtr(len(held) - 1, spread) < 0.002)


def _numbers(groups: PossibleUnit) -> np.ndarray | None:
    return np.sort(groups.serials) if groups.style == "number" and groups.serials is not None else None


def _is_numbered_through(groups: PossibleUnit) -> bool:
    """Return whether the ids count on without a gap, from 1 or from a number too large for a score."""
    numbers = _numbers(groups)
    return numbers is not None and bool((np.diff(numbers) == 1).all() and not 1 < numbers[0] <= 100)


def _may_be_count(groups: PossibleUnit) -> bool:
    """Return whether small numbers have the gaps, rare values or heaps that counts and scores have."""
    numbers, held = _numbers(groups), partitions.sizes(groups.codes)
    if numbers is None or numbers[0] > 100 or _is_even(held):
        return False
    return bool(np.mean(held == 1) > 0.15 or held.max() > 3 * np.median(held) or len(held) < MANY)


def _is_setting(groups: PossibleUnit) -> bool:
    """Return whether the numbers are such as an experimenter sets: 0, 45, 90, or -2 to 2."""
    numbers = _numbers(groups)
    if numbers is None:
        return False
    is_round = np.gcd.reduce(np.diff(numbers).astype(np.int64)) > 1 and numbers[0] <= 1000
    return bool(numbers[0] < 0 or (is_round and len(numbers) > 2))


def _is_sparse(groups: PossibleUnit) -> bool:
    """Return whether the numbers lie so far apart that a measurement would not hit the same ones again."""
    numbers = _numbers(groups)
    return numbers is not None and bool(numbers[0] > 100 and np.median(np.diff(numbers)) > 3)


def _is_measurement(groups: PossibleUnit, decided: PossibleUnit, parts: Codes | None) -> bool:
    """Return whether numbers determine a column only as a score determines a diagnosis, by their size."""
    numbers = _numbers(groups)
    if numbers is None or groups.serials is None or numbers[0] > 200 or _is_sparse(groups):
        return False
    held = _sizes(groups, parts)
    if _is_even(held) or (_is_numbered_through(groups) and numbers[0] > 0):
        return False
    if parts is not None and numbers[0] > 3 and np.mean(held == 1) > 0.2:
        return True
    is_uneven = np.mean(held == 1) > 0.1 or held.std() > 0.6 * held.mean()
    return bool(is_uneven and _follows_size(groups, decided))


def _follows_size(groups: PossibleUnit, decided: PossibleUnit) -> bool:
    """Return whether each value of a column belongs to one range of the groups' numbers."""
    assert groups.serials is not None
    rows = partitions.one_row_each(np.where(decided.codes >= 0, groups.codes, -1))
    in_order = decided.codes[rows[np.argsort(groups.serials[groups.codes[rows]])]]
    return bool(np.count_nonzero(np.diff(in_order)) < decided.size)
