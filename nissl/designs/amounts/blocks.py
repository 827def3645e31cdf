"""How each analysis allows for blocks, such as litters that hold several treatments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np
import pandas as pd

from nissl.designs.parameters import DesignParameters
from nissl.phrases import counted, listed
from nissl.study.design import Design, Grouping
from nissl.study.inference import with_block_as_unit
from nissl.study.units import partitions
from nissl.study.units.likeness import Likeness
from nissl.study.units.partitions import Codes
from nissl.study.variables import Variable

# Lenient, since ignoring a block that matters is the worse mistake.
_MATTERS = 0.1
_MOST_PAIRS = 10


def models_blocks(outcome: Variable, parameters: DesignParameters) -> bool:
    """Return whether this outcome gets the mixed model where its design has blocks."""
    is_amount = outcome.kind not in ("binary", "ordered", "angle") and not outcome.event
    is_comparison = parameters.analysis == "compare" and parameters.against is None
    return is_amount and is_comparison and not parameters.ranks


def with_blocks_settled(
    design: Design,
    outcomes: Sequence[Variable],
    parameters: DesignParameters,
    *,
    is_unit_stated: bool,
    are_values_known: bool,
) -> Design:
    """Return the design with only the blocks that are modelled, and with what is to be said of all.

    For an outcome that has no mixed model, a block that matters becomes the unit.
    """
    if not design.blocks:
        return design
    if parameters.analysis not in ("compare", "relate", "equivalence"):
        return replace(design, blocks=[])
    nouns = listed(each.noun for each in design.blocks)
    sizes = listed(counted(design.frame[each.column].nunique(), each.noun) for each in design.blocks)
    others = [each for each in outcomes if not models_blocks(each, parameters)]
    names, notes = listed((each.shown for each in others), most=3), list(design.notes)
    if others and not are_values_known:
        if not is_unit_stated:
            notes.append(f"If {names} or the effect differs by {nouns}, that becomes the unit.")
    elif block := _block_that_matters(design, others, parameters.analysis == "relate"):
        reason = f"{names} or the effect may differ by {block.noun}"
        if not is_unit_stated:
            notes.append(
                f"The unit is the {block.noun}, since {reason}. "
                f"To ignore that, say “{block.column} is a category”."
            )
            return with_block_as_unit(replace(design, notes=notes), block)
        doubt = (
            f"The test does not allow for the {sizes}, although {reason}, so its p is not to be relied on. "
            f"To allow for that, say “the unit is {block.column}”."
        )
        design = replace(design, doubts=[*design.doubts, doubt])
    elif others:
        notes.append(f"The {sizes} show no sign of mattering to {names}, so each {design.unit} counts.")
    if len(others) == len(outcomes):
        return replace(design, blocks=[], notes=notes)
    notes.append(f"The {sizes} are blocks: a mixed model lets the outcome and the effect differ by {nouns}.")
    return replace(design, notes=notes)


def _block_that_matters(design: Design, outcomes: Sequence[Variable], is_relation: bool) -> Grouping | None:
    """Return the block by which the outcomes or the effects differ most clearly, if any does."""
    if not outcomes:
        return None
    frame, units = design.frame, partitions.codes_of(design.units)
    levels = [partitions.codes_of(frame[each.name]) for each in design.factors if each.levels]
    cells = partitions.crossed(np.zeros(len(frame), np.intp), *levels)
    values = pd.concat([_as_numbers(frame, each) for each in outcomes], axis=1)
    amounts = frame[[each.name for each in design.factors if not each.levels]]
    if is_relation and not design.factors:
        pairs = islice(combinations(values, 2), _MOST_PAIRS)
        questions = [(values[[y]], values[[x]]) for x, y in pairs]
    else:
        questions = [(values, amounts)]
    found = {}
    for block in design.blocks:
        codes = partitions.codes_of(frame[block.column])
        chances = [p for y, x in questions for p in _chances(y, x, cells, codes, units)]
        found[block] = min(chances, default=1) * len(questions)
    block = min(found, key=found.__getitem__)
    return block if found[block] < _MATTERS else None


def _chances(
    outcomes: pd.DataFrame, amounts: pd.DataFrame, cells: Codes, blocks: Codes, units: Codes
) -> Iterator[float]:
    """Yield a p for each way in which the blocks could make a test of independent units pass too often."""
    likeness = Likeness.of(outcomes, cells, amounts)
    parts = partitions.crossed(units, cells)
    if partitions.count(cells) > 1 or amounts.empty:
        yield likeness.p(blocks, parts)
        yield likeness.p(partitions.crossed(blocks, cells), parts)
    for name in amounts:
        # A slope is at risk where both columns differ by block, or where the slope itself does.
        own = Likeness.of(amounts[[name]], cells, amounts[[]])
        yield max(each.p(blocks, parts) for each in (own, Likeness.of(outcomes, cells, amounts[[]])))
        products = [y * x for y in likeness.residuals for x in own.residuals]
        yield replace(likeness, residuals=products).p(blocks, parts)


def _as_numbers(frame: pd.DataFrame, outcome: Variable) -> pd.DataFrame:
    """Return an outcome as columns whose ranks can be compared."""
    values = frame[outcome.name].astype(float)
    if outcome.kind == "angle":
        radians = values * 2 * np.pi / (outcome.period or 360)
        return pd.DataFrame({f"cos {outcome.name}": np.cos(radians), f"sin {outcome.name}": np.sin(radians)})
    if outcome.event:
        # The log-rank test's scores: whether it ended, minus the hazard up to then.
        ended = (frame[outcome.event].str.casefold() == (outcome.ended or "1").casefold()).astype(float)
        hazard = (ended / values.rank(ascending=False, method="max")).groupby(values).sum().cumsum()
        values = ended - values.map(hazard)
    return values.to_frame(outcome.name)
