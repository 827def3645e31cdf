"""Whether an id that recurs in two groups is one individual, or each group numbers its own from 1."""

from itertools import pairwise
from math import comb, prod
from typing import Literal

import numpy as np
import pandas as pd

from nissl.study.hints import Hint, suggests_times, suggests_trait
from nissl.study.units import partitions
from nissl.study.units.candidates import PossibleUnit
from nissl.study.units.evidence import MANY, Evidence

Pairing = Literal["paired", "unpaired", "open"]
_FEWEST_RUNS = 20


def pairing_of(ids: PossibleUnit, factor: PossibleUnit, evidence: Evidence) -> Pairing:
    """Return whether the same id under two levels of the factor is the same individual, or "open" if in doubt."""
    if ids.is_known or _are_interleaved(ids, factor) or _share_a_recording(ids, factor, evidence):
        return "paired"
    names = [factor.name, *factor.labels]
    is_trait = suggests_trait(names) and ids.hint in (Hint.INDIVIDUAL, Hint.SOME_ID, Hint.NONE)
    split = partitions.crossed(ids.codes, factor.codes)
    if not ids.counts_from_one:
        return "open" if is_trait and ids.hint == Hint.INDIVIDUAL else "paired"
    if is_trait and ids.hint == Hint.INDIVIDUAL:
        return "unpaired"
    p = evidence.likeness.p(ids.codes, split)
    if (is_counted_off(ids, factor) or _has_two_traits(ids, split, factor, evidence)) and p > 0.001:
        return "unpaired"
    # Groups that are numbered alike may also be ordered alike, males first, so one property is weak evidence.
    shared = [each for each in evidence.properties(ids, split) if not _follows_numbers(ids, each)]
    if any(_are_ranks(ids, factor, each) for each in evidence.numbers):
        return "open"
    if shared or (p < 0.01 and not is_trait):
        return "paired"
    if is_trait:
        return "open"
    # Ids that run on through the groups of another factor were not counted group by group.
    are_occasions = suggests_times(names) or factor.hint in (Hint.SESSION, Hint.OCCASION, Hint.TRIAL)
    if are_occasions or ids.hint == Hint.SESSION or evidence.assigned(ids):
        return "paired"
    return "paired" if ids.style == "code" and p < 0.05 else "open"


def _share_a_recording(ids: PossibleUnit, factor: PossibleUnit, evidence: Evidence) -> bool:
    """Return whether the factor varies inside something that is known to be of one individual."""
    return any(
        each.is_known
        and partitions.determines(each.codes, ids.codes)
        and not partitions.determines(each.codes, factor.codes)
        for each in evidence.columns
    )


def _are_interleaved(ids: PossibleUnit, factor: PossibleUnit) -> bool:
    """Return whether each id's rows lie together and go back and forth between the levels, as trials do.

    Sorting two individuals of one number gives a few long runs or a strict alternation, and neither counts.
    """
    is_same_id, switches = np.diff(ids.codes) == 0, np.diff(factor.codes) != 0
    ends_of_runs = is_same_id[1:] & switches[1:] & ~switches[:-1]
    return bool(is_same_id.mean() > 0.95 and ends_of_runs.sum() >= _FEWEST_RUNS * ids.size)


def _are_ranks(ids: PossibleUnit, factor: PossibleUnit, values: np.ndarray) -> bool:
    """Return whether each group was sorted by these values and then numbered, which makes equal numbers look alike."""
    assert ids.serials is not None
    rows = pd.DataFrame({"level": factor.codes, "id": ids.serials[ids.codes], "value": values})
    rows = rows[(ids.codes >= 0) & (factor.codes >= 0)].dropna().drop_duplicates()
    if rows.duplicated(["level", "id"]).any() or rows.groupby("id")["value"].nunique().max() < 2:
        return False
    steps = [np.diff(own.sort_values("id")["value"]) for _, own in rows.groupby("level")]
    # Row numbers and days of a schedule rise with the ids too, but in equal steps.
    are_measured = all(np.count_nonzero(each) >= MANY and len(set(each.round(9))) > 1 for each in steps)
    return (
        bool(steps)
        and are_measured
        and any(all((sign * each >= 0).all() for each in steps) for sign in (1, -1))
    )


def is_counted_off(ids: PossibleUnit, groups: PossibleUnit) -> bool:
    """Return whether each group numbers its own members, which shows where groups differ in size."""
    if ids.serials is None or not ids.counts_from_one:
        return False
    rows = partitions.one_row_each(partitions.crossed(ids.codes, groups.codes))
    numbers = pd.Series(ids.serials[ids.codes[rows]]).groupby(groups.codes[rows])
    return _chance_of_counting([np.sort(own.to_numpy()) for _, own in numbers]) < 0.03


def _chance_of_counting(by_level: list[np.ndarray]) -> float:
    """Return the chance that individuals who dropped out were just those with the highest numbers, or 1 if not so."""
    everyone = np.unique(np.concatenate(by_level))
    if not all(np.array_equal(each, everyone[: len(each)]) for each in by_level):
        return 1
    # Who drops out stays out, so each different number of ids counts once.
    held = sorted({len(each) for each in by_level})
    return 1 / min(prod(comb(more, fewer) for fewer, more in pairwise(held)), 10**9)


def _follows_numbers(ids: PossibleUnit, other: PossibleUnit) -> bool:
    """Return whether a property comes in runs along the ids' numbers."""
    assert ids.serials is not None
    rows = partitions.one_row_each(ids.codes)
    in_order = other.codes[rows[np.argsort(ids.serials[ids.codes[rows]])]]
    return bool(np.count_nonzero(np.diff(in_order)) < other.size)


def _has_two_traits(
    ids: PossibleUnit, split: partitions.Codes, factor: PossibleUnit, evidence: Evidence
) -> bool:
    """Return whether an id would have two sexes or genotypes if it were one individual."""
    return any(
        suggests_trait([other.name])
        and partitions.determines(split, other.codes)
        and not partitions.determines(ids.codes, other.codes)
        for other in evidence.columns
        if other is not factor
    )
