"""Simulated studies whose result is solid, or hangs on one unit or one choice, by the way that they are made."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.random import Generator

from nissl.study.measured import Choice, Measured
from nissl.study.variables import Variable
from nissl.tables.table import Table

ODD = "m3"
BY_GROUP, BY_CONDITION = {"target": "genotype"}, {"target": "condition"}
RELATED = {"analysis": "relate", "predictors": ["dose"]}
CROSSED = {"target": "genotype", "factors": ["condition"]}
_CHOICES = [
    Choice("scale of power", "absolute power", ("relative power",)),
    Choice("window", "the whole window", ("its first half", "its second half")),
]


@dataclass(frozen=True)
class Scenario:
    """A study counts only if its main test `passes` as planted: an artefact that misleads nobody hangs on nothing.

    `cause` is a word of what the sentence should name.
    """

    truth: Literal["solid", "unit", "choice"]
    draw: Callable[[Generator], Measured]
    passes: bool
    asked: dict[str, Any] = field(default_factory=lambda: BY_GROUP)
    cause: str = ODD


def _mice(count: int, repeats: int = 1) -> pd.DataFrame:
    """Return rows of mice in two genotypes, of which the odd ones are KO, and in two conditions if repeated."""
    number = np.repeat(np.arange(count), repeats)
    frame = pd.DataFrame(
        {"mouse": [f"m{each}" for each in number], "genotype": np.where(number % 2, "KO", "WT")}
    )
    return frame.assign(condition=np.tile(["rest", "task"], count)) if repeats == 2 else frame


def _table(frame: pd.DataFrame, y: Any) -> Measured:
    return Measured(Table("study.csv", frame.assign(response=y)))


def groups(random: Generator, count: int, effect: float, slip: float = 0, cells: int = 1) -> Measured:
    frame = _mice(count, cells)
    noise = np.repeat(random.normal(size=count), cells) + (random.normal(size=len(frame)) if cells > 1 else 0)
    return _table(frame, 20 + effect * frame["genotype"].eq("KO") + noise + slip * frame["mouse"].eq(ODD))


def repeated(random: Generator, count: int, effect: float, slip: float = 0, only: str = "KO|WT") -> Measured:
    frame = _mice(count, 2)
    changes = np.repeat(random.normal(size=count), 2) + slip * frame["mouse"].eq(ODD)
    changes += effect * frame["genotype"].str.fullmatch(only)
    frame = frame if only == "KO" else frame.drop(columns="genotype")
    return _table(frame, np.repeat(random.normal(20, 1, count), 2) + changes * frame["condition"].eq("task"))


def related(random: Generator, count: int, r: float, far: float = 0) -> Measured:
    frame = _mice(count).drop(columns="genotype")
    x, y = (
        random.multivariate_normal([20, 20], [[1, r], [r, 1]], count).T
        + far * frame["mouse"].eq(ODD).to_numpy()
    )
    return _table(frame.assign(dose=x), y)


def confounded(random: Generator, through_age: float, effect: float) -> Measured:
    frame = _mice(40)
    is_ko = frame["genotype"].eq("KO")
    age = 1.2 * is_ko + random.normal(size=40)
    return _table(
        frame.assign(age=12 + age), 20 + through_age * age + effect * is_ko + random.normal(size=40)
    )


def multiplied(random: Generator) -> Measured:
    """Both factors multiply the response, so they interact only on its own scale."""
    frame = _mice(16, 2)
    logs = 0.8 * frame["genotype"].eq("KO") + 0.8 * frame["condition"].eq("task")
    return _table(frame, np.exp(logs + np.repeat(random.normal(0, 0.15, 16), 2) + random.normal(0, 0.15, 32)))


def powers(random: Generator, absolute: float, relative: float) -> Measured:
    """A measure with choices. Its variants share most of their noise, and the two scales have effects of their own."""
    frame, shared = _mice(14, 2).drop(columns="genotype"), random.normal(size=28)
    own = {option: random.normal(0, 0.35, 28) for each in _CHOICES for option in (each.main, *each.others)}

    def measure(options: Mapping[str, str]) -> Measured:
        noise = shared + sum(own[options.get(each.name, each.main)] for each in _CHOICES)
        effect = relative if "scale of power" in options else absolute
        table = Table("powers", frame.assign(response=noise / 1.58 + effect * frame["condition"].eq("task")))
        outcomes = [Variable(name="response", kind="amount")]
        return Measured(table, outcomes, {"mouse": "mouse"}, choices=_CHOICES, remeasure=measure)

    return measure({})


SCENARIOS = {
    "Two groups of 10, d = 1.5": Scenario("solid", partial(groups, count=20, effect=1.5), True),
    "Two groups of 5, d = 2, 8 cells a mouse": Scenario(
        "solid", partial(groups, count=10, effect=2, cells=8), True
    ),
    "8 pairs, dz = 1 (power 0.68)": Scenario(
        "solid", partial(repeated, count=8, effect=1), True, BY_CONDITION
    ),
    "An interaction in 16 mice": Scenario(
        "solid", partial(repeated, count=16, effect=2, only="KO"), True, CROSSED
    ),
    "r = 0.5 in 40 mice": Scenario("solid", partial(related, count=40, r=0.5), True, RELATED),
    "An effect, and an idle difference in age": Scenario(
        "solid", partial(confounded, through_age=0, effect=1.3), True
    ),
    "An effect in every variant of a measure": Scenario(
        "solid", partial(powers, absolute=1, relative=1), True, BY_CONDITION
    ),
    "No effect in two groups of 8": Scenario("solid", partial(groups, count=16, effect=0), False),
    "No correlation in 40 mice": Scenario("solid", partial(related, count=40, r=0), False, RELATED),
    "No effect in any variant of a measure": Scenario(
        "solid", partial(powers, absolute=0, relative=0), False, BY_CONDITION
    ),
    "One far mouse of 15 makes a correlation": Scenario(
        "unit", partial(related, count=15, r=0, far=6), True, RELATED
    ),
    "One slip hides d = 2 in two groups of 8": Scenario(
        "unit", partial(groups, count=16, effect=2, slip=-10), False
    ),
    "One slip hides dz = 1.3 in 12 pairs": Scenario(
        "unit", partial(repeated, count=12, effect=1.3, slip=-10), False, BY_CONDITION
    ),
    "One slip hides d = 0.2 in 2,000 mice": Scenario(
        "unit", partial(groups, count=2000, effect=0.2, slip=-200), False
    ),
    "Age accounts for the whole difference": Scenario(
        "choice", partial(confounded, through_age=1, effect=0), True, cause="age"
    ),
    "An interaction that logarithms remove": Scenario("choice", multiplied, True, CROSSED, "logarithm"),
    "An effect in absolute power only": Scenario(
        "choice", partial(powers, absolute=1, relative=0), True, BY_CONDITION, "relative"
    ),
    "An effect in relative power only": Scenario(
        "choice", partial(powers, absolute=0, relative=1.2), False, BY_CONDITION, "relative"
    ),
}
