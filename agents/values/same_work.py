"""Whether two analyses are one piece of work, which differs only in how it is shown or checked."""

import math
from collections.abc import Sequence

from nissl.agents.values.plans import Step
from nissl.findings import Finding

DISPLAY = {"error_bars", "robustness"}
_PAIRS = {"groups", "events", "conditions"}


def is_same_work(ours: Sequence[Step], theirs: Sequence[Step], headlines: tuple[Finding, Finding]) -> bool:
    """Return whether steps differ at most in their error bars, their variants, or which of two groups is first.

    Where one names the groups or the control and the other does not, the two `headlines` show whether that is all.
    """
    if [(each.recipe, each.version, each.task) for each in ours] != [
        (each.recipe, each.version, each.task) for each in theirs
    ]:
        return False
    for at, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        if one.recipe and (one.needs, one.reads) != (other.needs, other.reads):
            return False
        for name in (one.parameters.keys() | other.parameters.keys()) - DISPLAY:
            a, b = (each.parameters.get(name) for each in (one, other))
            is_pair = name in _PAIRS and isinstance(named := a or b, list) and len(named) == 2
            if a == b or (is_pair and a and a[::-1] == b):
                continue
            is_named = is_pair and not (a and b) and _has_same_evidence(*headlines)
            if at or not (is_named or (name == "control" and is_reversed(*headlines))):
                return False
    return True


def _has_same_evidence(one: Finding, other: Finding) -> bool:
    """Return whether two findings are the same, or the same seen from the other group."""
    return (one.n == other.n and math.isclose(one.value, other.value, rel_tol=1e-6)) or is_reversed(
        one, other
    )


def is_reversed(one: Finding, other: Finding) -> bool:
    """Return whether one finding is the other's negative or its inverse, as when the groups change places."""
    is_inverse = math.isclose(one.value * other.value, 1, rel_tol=1e-6)
    return one.n == other.n and (is_inverse or math.isclose(one.value, -other.value, rel_tol=1e-6))
