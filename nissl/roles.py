"""What a recipe's parameters mean, so that a question can be bound to any recipe without code of its own.

A parameter is marked with `Annotated[str, Names(...)]`, `Amount(...)` or `Options(...)`. Those in
`nissl.parameters` are known by their names and need no mark.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from nissl.errors import Ambiguous, InputError

FIRST_OCCASIONS = "pre|before|baseline"
OCCASIONS = (
    rf"\b({FIRST_OCCASIONS}|post|(pre|post)test|after|washout|follow ?up|off|day|week|visit|session|trial|time|t|d"
    r"|left|right|ipsi(lateral)?|contra(lateral)?)\b"
)
"""The words of a factor or its levels that speak of occasions or sides, of which one individual has several."""

Kind = Literal[
    "column",
    "level",
    "trace",
    "gene",
    "node",
    "event",
    "task",
    "table",
    "traces",
    "network",
    "expression",
    "array",
]
Holding = Literal["anything", "numbers", "groups", "ids"]


@dataclass(frozen=True)
class Names:
    """The value, or each item of a list, names something in the data. Left empty, the recipe finds it or asks.

    `kind` is what it names, and `holds` what such a column must hold. A name after one of the `cues` ("from",
    "against") takes this role. Other names fill the parameters that can hold them, in order, unless those are
    `cued_only`. A level is a value of the column that the parameter `of` names.

    >>> from typing import Annotated
    >>> Measure = Annotated[str, nissl.roles.Names("column", "numbers", cues=("of",))]
    """

    kind: Kind
    holds: Holding = "anything"
    cues: tuple[str, ...] = ()
    cued_only: bool = False
    of: str = ""


@dataclass(frozen=True)
class Amount:
    """A number beside one of the `cues`, as in "3 states". "200 ms" and "5%" arrive as 0.2 and 0.05.

    `unit` is what the number is converted to.

    >>> from typing import Annotated
    >>> Limit = Annotated[float, nissl.roles.Amount(("cutoff", "limit"), "s")]
    """

    cues: tuple[str, ...]
    unit: Literal["", "s", "min", "Hz", "share"] = ""


@dataclass(frozen=True, eq=False)
class Options:
    """Each value, with the phrases that ask for it.

    `said` maps the one to the other.

    >>> from typing import Annotated
    >>> Ranks = Annotated[bool, nissl.roles.Options({True: ("spearman", "by rank")})]
    """

    said: Mapping[str | bool, tuple[str, ...]]


def only(parameter: str, fitting: Sequence[str], what: str) -> str:
    """The one thing that fits a parameter which was left empty. `what` is a phrase such as "the choice"."""
    if len(fitting) > 1:
        raise Ambiguous(f"Which is {what}?", parameter, fitting)
    if not fitting:
        raise InputError(f"Nothing in the data can serve as {what}.")
    return fitting[0]
