"""One family of tests."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Protocol, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nissl import output
from nissl.arrays import Floats
from nissl.findings import ALPHA, Bound, holm

# With fewer ways to deal the groups, a permutation p is coarser than Holm's.
FEWEST_ARRANGEMENTS = 1000
FDR = "the Benjamini–Hochberg procedure for the false discovery rate"


class _Tested(Protocol):
    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def p(self) -> float | None: ...


_Test = TypeVar("_Test", bound=_Tested)


@dataclass(frozen=True)
class Corrected:
    """`p` and `significant` have the shape of the family, and `n` is its size."""

    p: NDArray[np.float64]
    significant: NDArray[np.bool_]
    n: int


def correct(p: ArrayLike, method: Literal["holm", "fdr"] = "holm") -> Corrected:
    """Correct every p of a family: by Holm, or for the false discovery rate (Benjamini and Hochberg).

    `p` holds them all, and `method` is "holm" or "fdr". A test that gave no p (None or NaN) still counts towards
    the family, and its corrected p is 1.

    >>> correct([0.01, 0.04, None]).p.round(2).tolist()
    [0.03, 0.08, 1.0]
    """
    from scipy.stats import false_discovery_control

    if method not in ("holm", "fdr"):
        raise ValueError(f'method must be "holm" or "fdr", got {method!r}')
    given = np.asarray(p, dtype=float)
    if not given.size or (given < 0).any() or (given > 1).any():
        raise ValueError("p must hold the p-value, from 0 to 1, of every test that was run")
    flat = np.nan_to_num(given.ravel(), nan=1.0)
    found = false_discovery_control(flat) if method == "fdr" else np.array(holm(flat.tolist()))
    if given.size > 1:
        name, cite = ("Holm's method", "holm1979") if method == "holm" else (FDR, "benjamini1995")
        output.method(
            "statistics", f"A family of {given.size:,} p-values was corrected by {name}.", cites=[cite]
        )
    return Corrected(found.reshape(given.shape), found.reshape(given.shape) < ALPHA, given.size)


def adjusted(p: Sequence[float | None], method: Literal["holm", "fdr"] = "holm") -> list[float]:
    """Return the corrected p-values as a list in which a Bound stays one. No method is recorded.

    >>> [type(each).__name__ for each in adjusted([Bound(0.001), 0.04])]
    ['Bound', 'float']
    """
    with output.muted():
        family = correct([np.nan if each is None else each for each in p], method).p
    return [Bound(new) if isinstance(old, Bound) else float(new) for old, new in zip(p, family, strict=True)]


def corrected(tests: Sequence[_Test]) -> list[_Test]:
    """Dataclasses with a `p`, as one family corrected by Holm. One that had no p still has none."""
    if not tests:
        return []
    family = adjusted([each.p for each in tests])
    return [each if each.p is None else replace(each, p=p) for each, p in zip(tests, family, strict=True)]


def stepped_down(own: Floats, null: Floats) -> Floats:
    """Return Westfall and Young's corrected p-values. `null` has each permutation's p for each outcome."""
    order = np.argsort(own)
    least = np.minimum.accumulate(null[:, order[::-1]], axis=1)[:, ::-1]
    beaten = (least <= own[order] * (1 + 1e-6)).sum(axis=0)
    shares = (1 + beaten) / (1 + len(null))
    # Beyond what the permutations resolve, Holm's bound says how small a p is.
    bounds = np.minimum(shares, own[order] * np.arange(len(own), 0, -1))
    ranked = np.maximum(np.where(beaten == 0, bounds, shares), own[order])
    return np.asarray(np.maximum.accumulate(ranked)[np.argsort(order)])
