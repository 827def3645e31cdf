"""From the groups that a table's columns make to the unit of inference and the levels below it."""

import re
from dataclasses import dataclass, field, replace

import numpy as np

from nissl.errors import Ambiguous
from nissl.phrases import listed
from nissl.study.hints import Hint, suggests_blocks, suggests_clock, suggests_trait
from nissl.study.stated import ROWS
from nissl.study.units import partitions
from nissl.study.units.candidates import PossibleUnit, first_parts
from nissl.study.units.evidence import MANY, Evidence
from nissl.study.units.pairing import is_counted_off, pairing_of

_MOST_IN_BLOCK = 8


@dataclass(frozen=True)
class Ids:
    """The columns that are `sure` to be ids and those that `may_be`, each from the coarsest to the finest."""

    sure: list[PossibleUnit]
    may_be: list[PossibleUnit]
    blocks: list[PossibleUnit] = field(default_factory=list)
    """Complete blocks, which are the unit only where no id has several rows."""
    groups: list[PossibleUnit] = field(default_factory=list)
    """Those that are called like litters or cages, whether or not they could be the unit."""


@dataclass(frozen=True)
class ChosenUnits:
    """`nested` runs from the unit of inference down, and is empty if each row is a unit."""

    nested: list[PossibleUnit] = field(default_factory=list)
    crossed: list[PossibleUnit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    undecided: list[PossibleUnit] = field(default_factory=list)
    """Columns that cross the unit, and may be items or only finer classes of a factor."""


def find_ids(candidates: list[PossibleUnit], evidence: Evidence) -> Ids:
    """Return the candidates that are ids, with the beginnings of ids that have a repeat's number inside them."""
    complete = [each for each in candidates if each.hint.is_id or (each.codes >= 0).mean() >= 0.8]
    complete = [each for each in complete if not each.is_free_text]
    # Before it is known whether ids start again in each group, what is constant within them may be a property.
    restarted = [
        each.within(factor)
        for each in complete
        for factor in evidence.factors
        if each.counts_from_one and each.size >= MANY
    ]
    # What is constant in each litter, such as its size, is judged over litters even where they are no unit.
    litters = [each for each in complete if each.hint == Hint.GROUP]
    sure: list[PossibleUnit] = []
    may_be: list[PossibleUnit] = []
    for each in reversed(_distinct([part for whole in complete for part in _with_parts(whole, evidence)])):
        if not each.repeats:
            is_id = "yes" if each.hint.is_id or each.style != "number" else "no"
        else:
            finer = [one for one in (*sure, *restarted, *litters) if one.name != each.name]
            is_id = evidence.is_id(each, [one for one in finer if one.lies_in(each)])
        if is_id != "no":
            (sure if is_id == "yes" else may_be).insert(0, each)
    return Ids(sure, may_be, [each for each in complete if _are_complete_blocks(each, evidence)], litters)


def choose_unit(ids: Ids, evidence: Evidence) -> PossibleUnit | None:
    """Return the unit of inference, or None for the rows. Raises Ambiguous where the values allow two readings."""
    if ids.blocks and not any(each.repeats for each in (*ids.sure, *ids.may_be)):
        return replace(ids.blocks[0], is_known=True)
    assigned = [each for each in ids.sure if evidence.assigned(each)]
    coarsest = [each for each in assigned if not any(each.lies_in(other) for other in assigned)]
    crossing = [each for each in ids.sure if each not in assigned]
    if any(each.repeats for each in coarsest) or not crossing:
        readings = _best_named(coarsest)
        if len(readings) == 1:
            readings = _with_rivals(readings[0], assigned, crossing, evidence)
    else:
        readings = _among_crossing(crossing, evidence)
        if coarsest and readings[0].repeats:
            readings = _inner_or_outer(coarsest[0], assigned, readings, evidence)
    doubts = [each for each in ids.may_be if _would_change(each, readings, evidence)]
    are_blocks = not assigned and len(readings) == 1 and may_be_blocks(readings[0], evidence)
    if len(readings) > 1 or doubts or are_blocks:
        raise _question([*doubts, *readings], has_rows=not readings or are_blocks)
    return readings[0] if readings else None


def hierarchy_under(unit: PossibleUnit, ids: Ids, evidence: Evidence, pairing: str) -> ChosenUnits:
    """Return the unit with ids that are unique in the table, the ids inside it, and the items that cross it."""
    notes = []
    if unit.name != unit.source:
        notes.append(f"Ids in {unit.source} that differ only in their ending are taken as one {unit.noun}.")
    others = [each for each in ids.sure if each.name != unit.name]
    for column in _restarts_in(unit, evidence, pairing):
        unit = unit.within(column)
        notes.append(f"The ids in {unit.source} start again in each {column.name}, so they are not paired.")
    nested = [unit]
    crossed: list[PossibleUnit] = []
    undecided: list[PossibleUnit] = []
    for each in sorted(others, key=lambda each: (not each.lies_in(unit), each.size)):
        if each.lies_in(nested[-1]):
            nested.append(each)
        elif each.lies_in(unit) or unit.lies_in(each):
            continue
        elif evidence.assigned(each) and each.repeats and each.hint != Hint.PART:
            is_new = not any(one.lies_in(each) or each.lies_in(one) for one in crossed)
            if each.size >= MANY and is_new and (each.hint.is_id or _is_dealt_out(each, unit)):
                crossed.append(each)
            elif each.size >= MANY and is_new and each.name == each.source and _is_shared(each):
                undecided.append(each)
    numbered = [each for each in others if each.hint in (Hint.INDIVIDUAL, Hint.SESSION, Hint.PART)]
    for each in sorted(numbered, key=lambda each: (each.hint, each.size)):
        # Sessions and cells are often numbered from 1 in each animal.
        is_factor = any(partitions.determines(one.codes, each.codes) for one in evidence.factors)
        if each not in (*nested, *crossed) and not is_factor:
            above = [one for one in nested if one is unit or one.hint <= each.hint][-1]
            inner, below = each.within(above), nested[nested.index(above) + 1 :]
            if inner.size > above.size and all(one.lies_in(inner) for one in below):
                nested.insert(nested.index(above) + 1, inner)
    return ChosenUnits(nested, crossed, notes, undecided)


def _is_dealt_out(groups: PossibleUnit, unit: PossibleUnit) -> bool:
    """Return whether units meet these groups about equally often, and many each, as they do items and not classes."""
    met = partitions.one_row_each(partitions.crossed(groups.codes, unit.codes))
    units, items = partitions.sizes(groups.codes[met]), partitions.sizes(unit.codes[met])
    rows = partitions.sizes(groups.codes)
    # Chance alone gives a variance as large as the mean.
    is_even = rows.var() <= max(1.5 * rows.mean(), (rows.mean() / 3) ** 2)
    return bool(is_even and np.median(units) >= 2 and np.median(items) >= MANY)


def _is_shared(groups: PossibleUnit) -> bool:
    """Return whether most rows share their group with another."""
    held = partitions.sizes(groups.codes)
    return bool(2 * len(held) <= held.sum())


def _are_complete_blocks(groups: PossibleUnit, evidence: Evidence) -> bool:
    """Return whether blocks, runs or replicates each hold about every cell of the design, a few times at most."""
    is_counter = groups.hint in (Hint.TRIAL, Hint.OCCASION) and not suggests_clock(groups.name)
    if not evidence.factors or groups.size < 3 or not (is_counter or suggests_blocks(groups.name)):
        return False
    # Blocks of trials divide a session, and were not sampled.
    if any(each.source != groups.source and suggests_clock(each.name) for each in evidence.columns):
        return False
    held = partitions.sizes(partitions.crossed(groups.codes, evidence.likeness.cells))
    if len(held) < 0.9 * groups.size * partitions.count(evidence.likeness.cells):
        return False
    if np.mean(held == held.max()) < 0.7 or held.max() > _MOST_IN_BLOCK:
        return False
    return suggests_blocks(groups.name) or evidence.is_alike(groups, 0.01)


def _is_spelled_from_columns(whole: PossibleUnit, parts: list[PossibleUnit], evidence: Evidence) -> bool:
    """Return whether ids begin with another column's id and end in a word, as m3_left-ear does, not in a count."""
    if not parts or not all(re.search(r"[^\W\d_]{2}$", label) for label in whole.labels):
        return False
    return any(
        other.source != whole.source
        and other.size == part.size >= MANY
        and partitions.determines(part.codes, other.codes)
        for part in parts
        for other in evidence.columns
    )


def _with_parts(whole: PossibleUnit, evidence: Evidence) -> list[PossibleUnit]:
    """Return a column's groups and those of its ids' beginnings. If these are the individuals, they take its noun."""
    parts = [each for each in first_parts(whole) if each.style != "word" or evidence.assigned(each)]
    if _is_spelled_from_columns(whole, parts, evidence):
        return [whole]
    # A number that begins an id is no measurement.
    parts = [
        replace(each, labels=[f"{label}_" for label in each.labels]) if each.style == "number" else each
        for each in parts
    ]
    if parts and whole.hint in (Hint.INDIVIDUAL, Hint.SOME_ID) and parts[0].size >= 4:
        first = parts[0]
        ends_in_factor = any(
            partitions.count(partitions.crossed(first.codes, each.codes)) == whole.size
            for each in evidence.factors
        )
        has_properties = evidence.assigned(first) or evidence.properties(first, whole.codes)
        is_alike = evidence.likeness.p(first.codes, whole.codes) < (0.01 if has_properties else 1e-6)
        # Pups L01-1 and L01-2 are alike as littermates are, and are no repeats of one animal.
        is_litter = any(
            each.hint == Hint.GROUP
            and each.size == first.size
            and partitions.determines(first.codes, each.codes)
            for each in evidence.columns
        )
        if first.style != "word" and not is_litter and (ends_in_factor or is_alike):
            repeat = replace(whole, hint=Hint.PART, noun="repeat")
            return [repeat, replace(first, hint=whole.hint, noun=whole.noun), *parts[1:]]
    return [whole, *parts]


def _distinct(candidates: list[PossibleUnit]) -> list[PossibleUnit]:
    """Return one of each set of candidates that divide the rows alike, from the coarsest to the finest."""
    kept: list[PossibleUnit] = []
    for each in sorted(candidates, key=_most_like_id):
        same = (one for one in kept if one.size == each.size)
        if each.size > 1 and not any(partitions.determines(one.codes, each.codes) for one in same):
            kept.append(each)
    return kept


def _most_like_id(each: PossibleUnit) -> tuple[object, ...]:
    """Return a key that sorts by size, and puts an ear tag before an age that divides the rows alike."""
    is_small = each.serials is not None and each.serials.min() <= 100 and not each.counts_from_one
    return each.size, each.hint, each.name != each.source, each.style != "code", is_small, each.name


def _best_named(candidates: list[PossibleUnit]) -> list[PossibleUnit]:
    """Return the candidates whose names most suggest a unit: only the coarsest, if they are all called like one."""
    if not candidates:
        return []
    # An id of unknown name may be the animal, so only an animal or its group goes before it.
    best = min(each.hint for each in candidates)
    if best <= Hint.GROUP:
        return [next(each for each in candidates if each.hint == best)]
    unknown = [each for each in candidates if each.hint == Hint.SOME_ID]
    unknown = unknown or [each for each in candidates if each.hint == Hint.NONE]
    return unknown or [next(each for each in candidates if each.hint == best)]


def _with_rivals(
    unit: PossibleUnit, assigned: list[PossibleUnit], crossing: list[PossibleUnit], evidence: Evidence
) -> list[PossibleUnit]:
    """Return the readings left when ids that were assigned whole stand beside ids that see several levels."""
    if around := [each for each in crossing if unit.lies_in(each)]:
        return _inner_or_outer(unit, assigned, _among_crossing(around, evidence), evidence)
    if unit.hint in (Hint.INDIVIDUAL, Hint.GROUP) or any(
        each.hint == Hint.INDIVIDUAL and each.lies_in(unit) for each in assigned
    ):
        return [unit]
    # People who each see every item look, in a table, just like items that are each seen by every person.
    rivals = [each for each in crossing if each.hint in (Hint.INDIVIDUAL, Hint.SOME_ID, Hint.NONE)]
    rivals = [each for each in rivals if not is_counted_off(each, unit)]
    for each in rivals:
        is_shared = evidence.likeness.p(each.codes, partitions.crossed(each.codes, unit.codes)) < 0.01
        if each.hint == Hint.INDIVIDUAL:
            # Pups 1 to 6 of each litter are not six animals.
            is_open = each.counts_from_one and not is_shared and unit.hint in (Hint.NONE, Hint.SOME_ID)
            return [unit, each] if is_open else [each]
        if unit.hint in (Hint.ITEM, Hint.OCCASION, Hint.TRIAL, Hint.SESSION) and each.size >= MANY:
            return [each] if is_shared or unit.hint != Hint.SESSION else [unit]
    unnamed = [
        each
        for each in rivals
        if each.size >= MANY
        and (not each.counts_from_one or evidence.properties(each) or evidence.is_alike(each, 0.02))
    ]
    return [unit] if unit.hint == Hint.SOME_ID else [unit, *unnamed]


def _inner_or_outer(
    inner: PossibleUnit, assigned: list[PossibleUnit], outer: list[PossibleUnit], evidence: Evidence
) -> list[PossibleUnit]:
    """Return the readings of a factor that varies inside `outer`: mice of mixed litters, or sessions of a mouse."""
    if outer[0].hint == Hint.INDIVIDUAL:
        return outer
    is_trait = any(suggests_trait([each.name, *each.labels]) for each in evidence.assigned(inner))
    if is_trait or inner.hint == Hint.GROUP or any(each.hint == Hint.INDIVIDUAL for each in assigned):
        return [inner]
    if inner.hint in (Hint.SESSION, Hint.PART, Hint.OCCASION, Hint.TRIAL) or outer[0].hint.is_id:
        return outer
    return [*outer, inner]


def _among_crossing(crossing: list[PossibleUnit], evidence: Evidence) -> list[PossibleUnit]:
    """Return the likeliest units among ids of which none was assigned a level as a whole."""
    if individuals := [each for each in crossing if each.hint == Hint.INDIVIDUAL]:
        return individuals[:1]
    repeating = [each for each in crossing if each.repeats] or crossing
    if any(each.hint in (Hint.INDIVIDUAL, Hint.SOME_ID) for each in evidence.factors):
        # Where individuals are compared, numbers of unknown name are no other individuals.
        repeating = [each for each in repeating if each.hint == Hint.SESSION] or repeating
    outermost = [each for each in repeating if not any(each.lies_in(other) for other in repeating)]
    readings = _best_named(outermost)
    if len(readings) > 1:
        # Trials and sessions are counted from 1, have no properties of their own, and differ smoothly if at all.
        described = [each for each in readings if evidence.properties(each)]
        alike = [each for each in readings if evidence.is_alike(each, 0.01) or not each.counts_from_one]
        readings = described or alike or readings
    if len(readings) == 1 and readings[0].hint == Hint.NONE:
        inside = [each for each in repeating if each.lies_in(readings[0])]
        return [*readings, *(each for each in inside[:1] if each.hint in (Hint.NONE, Hint.SOME_ID))]
    return readings


def may_be_blocks(groups: PossibleUnit, evidence: Evidence) -> bool:
    """Return whether groups of unknown name hold a few rows of each level, as litters of mixed genotypes do."""
    held = partitions.sizes(partitions.crossed(groups.codes, evidence.likeness.cells))
    is_ragged = bool(evidence.factors) and np.median(held) <= MANY and held.min() < held.max() > 1
    is_uneven = np.mean(held == np.median(held)) < 0.7 or np.median(held) == 1
    if groups.hint != Hint.NONE or not is_ragged or not is_uneven:
        return False
    return not evidence.properties(groups) and not _is_balanced(groups, evidence.likeness.cells)


def _is_balanced(groups: PossibleUnit, cells: partitions.Codes) -> bool:
    """Return whether nearly every group has each cell equally often, which no litter's genotypes would."""
    known = (groups.codes >= 0) & (cells >= 0)
    held = np.zeros((groups.codes.max() + 1, cells.max() + 1), int)
    np.add.at(held, (groups.codes[known], cells[known]), 1)
    return bool(np.mean(held.min(axis=1) == held.max(axis=1)) >= 0.9)


def _would_change(doubt: PossibleUnit, readings: list[PossibleUnit], evidence: Evidence) -> bool:
    """Return whether the unit would be another if these groups were ids."""
    if not readings:
        return True
    unit = readings[0]
    if doubt.hint == Hint.TRIAL and unit.repeats and not unit.lies_in(doubt):
        return False
    if evidence.assigned(doubt):
        return unit.lies_in(doubt) or (not evidence.assigned(unit) and unit.hint > Hint.INDIVIDUAL)
    if unit.hint in (Hint.INDIVIDUAL, Hint.GROUP, Hint.SOME_ID):
        return False
    if doubt.size > MANY + 2 or unit.hint == Hint.ITEM:
        return evidence.is_alike(doubt, 0.01) or not unit.repeats or unit.lies_in(doubt)
    return not unit.repeats or not evidence.assigned(unit) or unit.lies_in(doubt)


def _question(options: list[PossibleUnit], has_rows: bool) -> Ambiguous:
    repeating = [each for each in options if each.repeats]
    names = [each.name for each in repeating]
    if has_rows or len(repeating) < len(options):
        names.append(ROWS)
    shared = listed((f"{each.name} ({each.size:,} different)" for each in repeating), "or")
    question = (
        f"Several rows share a value of {shared}. Rows from one animal, person, litter or culture are not "
        "independent. What was sampled or treated as a whole?"
    )
    return Ambiguous(question, "unit", names)


def _restarts_in(unit: PossibleUnit, evidence: Evidence, pairing: str) -> list[PossibleUnit]:
    """Return the columns in each of whose groups the unit's ids start again."""
    categories = [each for each in evidence.columns if each.style == "word" and each.size < MANY]
    readings = {
        column: pairing_of(unit, column, evidence)
        for column in (*evidence.factors, *categories)
        if partitions.count(partitions.crossed(unit.codes, column.codes)) >= 1.2 * unit.size
    }
    found = [column for column, reading in readings.items() if reading == "unpaired"]
    factors = [column for column in readings if column in evidence.factors]
    doubts = [column for column in factors if readings[column] == "open"]
    if pairing == "paired":
        return [column for column in found if column not in factors or len(factors) > 1]
    if pairing == "unpaired":
        return [*found, *doubts[:1]] if doubts or set(found) & set(factors) else [*found, *factors[:1]]
    if doubts:
        question = (
            f"The groups of {doubts[0].name} have the same ids in {unit.source}. Are they the same individuals "
            "(paired), or does each group number its own (unpaired)?"
        )
        raise Ambiguous(question, "pairing", ["paired", "unpaired"])
    return found
