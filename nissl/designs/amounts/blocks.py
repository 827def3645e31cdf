"""Which analyses allow for blocks, such as litters that hold several treatments, and what is said of the others."""

from collections.abc import Sequence
from dataclasses import replace

from nissl.designs.parameters import DesignParameters
from nissl.phrases import counted, listed
from nissl.study.design import Design
from nissl.study.variables import Variable


def models_blocks(outcome: Variable, parameters: DesignParameters) -> bool:
    """Return whether this outcome gets the mixed model where its design has blocks."""
    is_amount = outcome.kind not in ("binary", "ordered", "angle") and not outcome.event
    return is_amount and parameters.analysis == "compare" and not parameters.ranks


def with_blocks_settled(design: Design, outcomes: Sequence[Variable], parameters: DesignParameters) -> Design:
    """Return the design with only the blocks that are modelled, and with what is to be said of all."""
    if not design.blocks:
        return design
    if parameters.analysis not in ("compare", "relate", "equivalence") or parameters.against is not None:
        return replace(design, blocks=[])
    nouns = listed(each.noun for each in design.blocks)
    sizes = listed(counted(design.frame[each.column].nunique(), each.noun) for each in design.blocks)
    others = [each.shown for each in outcomes if not models_blocks(each, parameters)]
    if others:
        doubt = (
            f"The test of {listed(others, most=3)} does not allow for the {sizes}. If the outcome or the effect "
            f"differs by {nouns}, its p is not to be relied on. To allow for that, say "
            f"“the unit is {design.blocks[-1].column}”."
        )
        design = replace(design, doubts=[*design.doubts, doubt])
    if len(others) == len(outcomes):
        return replace(design, blocks=[])
    note = f"The {sizes} are blocks: a mixed model lets the outcome and the effect differ by {nouns}."
    return replace(design, notes=[*design.notes, note])
