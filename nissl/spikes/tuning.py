"""Which units tell conditions apart, and what they prefer."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats
from nissl.data.dataset import Dataset
from nissl.errors import InputError
from nissl.findings import ALPHA
from nissl.selection.rows import MAX_GROUPS, Selection
from nissl.spikes.parameters import Window
from nissl.spikes.relabelled import Labels, discoveries, explained, refined_p_values
from nissl.spikes.windows import Chosen, choose, trials_of, without
from nissl.stats import MIN_PER_CLASS, Null
from nissl.stats.correction import adjusted
from nissl.stats.resampling.nulls import enough_permutations
from nissl.tables.matching import words
from nissl.tables.table import Table

_RANGES = 8
# Further relabellings stop at this many multiplications, which take some tens of seconds.
_MOST_PRODUCTS = 400_000_000_000
EXPLAINED = "variance explained (square-rooted rate)"


@dataclass(frozen=True)
class Scale:
    """Where each condition lies. Categories have no `values`, and only a circle has a `period`."""

    values: Floats | None = None
    period: float = 0

    def __str__(self) -> str:
        if self.period:
            return f"circular, with a period of {self.period:.4g}"
        return "categories" if self.values is None else "ordered values"


@dataclass(frozen=True)
class Selectivity:
    """Per unit, η² and its p. The shares have one entry per labelling, the real one first.

    `share_p` is the p of the real share. `can_pass` says whether a lone unit could pass the correction.
    """

    explained: Floats
    p: Floats
    shares: Floats
    uncorrected: Floats
    share_p: float | None
    can_pass: bool


def selectivity(rates: Floats, labels: Labels, null: Null) -> Selectivity:
    """Test each unit's selectivity. All are relabelled together, so the null keeps their correlations.

    `null` is the trials' `sequence_null`. More of its kind are drawn until a lone unit could pass the correction.
    """
    units = rates.shape[1]
    # The last column is a perfectly selective unit, whose p is the smallest that these trials allow.
    values = np.column_stack([np.sqrt(rates), labels])
    scores = explained(values, labels, null)
    wanted = min(enough_permutations(0, units), _MOST_PRODUCTS // (values.size * (labels.max() + 1)))
    more = wanted - len(null.orders) if len(null.orders) else 0
    refined = refined_p_values(scores, values, labels, int(more))
    p, floor = refined[:, :-1], refined[0, -1]
    output.method(
        "measure",
        "A unit's selectivity was the share of the variance of its square-rooted rate over trials that lay "
        "between the conditions (η²).",
    )
    if len(null.orders):
        output.method(
            "statistics",
            f"Each unit's η² was ranked among {len(null.orders) + max(0, int(more)):,} relabellings of the "
            "trials and itself. Units whose p passed a false discovery rate of 5% were called selective.",
            cites=["benjamini1995"],
        )
        output.method(
            "statistics",
            "Their share, with Wilson's 95% interval, was tested against the shares found in the same way in "
            f"the first {len(null.orders):,} relabellings, which were common to all units; equal shares were "
            "ordered by their smallest p.",
            cites=["wilson1927"],
        )
    passing = discoveries(p).sum(axis=1)
    # One unit passes in up to 5% of relabellings, so equal counts are ordered by their smallest p.
    strength = np.where(passing > 0, passing + 1 - p.min(axis=1), 0)
    return Selectivity(
        explained=scores[0, :-1],
        p=p[0],
        shares=passing / units,
        uncorrected=(p < ALPHA).mean(axis=1),
        share_p=null.p(strength[0], strength[1:]),
        can_pass=bool(floor * units < ALPHA),
    )


def period_of(table: Table, column: str) -> float:
    """Return the period of a column that is named as an angle and spans most of a circle, or else 0."""
    about = words(f"{column} {table.meaning(column).description}")
    values = table.numbers(column).dropna()
    if values.nunique() < 4 or not re.search(
        r"\b(ori|dir|orientation|direction|angle|heading|phase)s?\b", about
    ):
        return 0
    halved = bool(re.search(r"\bori(entations?)?\b", about))
    circle = 2 * np.pi if (values % 1).any() and values.abs().max() < 6.3 else 360.0
    fitting = [circle / 2, circle] if halved else [circle]
    return next((each for each in fitting if 0.7 * each <= np.ptp(values) <= 1.001 * each), 0)


def choose_conditions(
    data: Dataset, parameters: Window, kind: str, period: float, planning: bool = False
) -> tuple[Chosen, Scale]:
    """Return trials by condition. A variable with too many values to be conditions is cut into ranges."""
    table = trials_of(data, parameters).table
    target = table.column(parameters.target)
    if kind == "categories" or (
        kind == "auto" and not period and table.frame[target].dtype.kind not in "iuf"
    ):
        return choose(data, parameters, planning), Scale()
    numbers = table.numbers(target)
    period = 0 if kind == "ordered" else period or period_of(table, target)
    if kind == "circular" and not period:
        raise InputError(
            f"The period of {target} cannot be read from its values. Say what a full turn is, such as 360."
        )
    if numbers.nunique() <= MAX_GROUPS or parameters.groups:
        chosen = choose(data, parameters, planning)
    else:
        chosen = _in_ranges(choose(data, parameters.model_copy(update={"target": ""}), planning), target)
    trials = chosen.aligned.trials
    values = numbers[trials.group.index].groupby(trials.labels).mean().to_numpy()
    return chosen, Scale(values, period) if len(values) > 2 else Scale()


def _in_ranges(chosen: Chosen, target: str) -> Chosen:
    numbers = chosen.aligned.source.table.numbers(target).replace([np.inf, -np.inf], np.nan)
    aligned = without(
        chosen.aligned, numbers[chosen.aligned.trials.group.index].isna(), f"no value for {target}"
    )
    numbers = numbers[aligned.trials.group.index]
    count = int(np.clip(len(numbers) // (2 * MIN_PER_CLASS), 2, _RANGES))
    group = (
        pd.qcut(numbers, count, labels=False, duplicates="drop").rank(method="dense").fillna(1).astype(int)
        - 1
    )
    names = [f"{own.min():.3g} to {own.max():.3g}" for _, own in numbers.groupby(group)]
    trials = replace(aligned.trials, target=target, names=names, group=group).require(2, groups=2)
    output.method("data", f"{target} was cut at its quantiles into {len(names)} ranges.")
    return replace(chosen, aligned=replace(aligned, trials=trials))


def condition_means(values: Floats, labels: Labels) -> Floats:
    return np.array([values[labels == each].mean(axis=0) for each in range(labels.max() + 1)])


def tuning_table(rates: Floats, trials: Selection, scale: Scale, found: Selectivity) -> pd.DataFrame:
    """Return one row per unit: its test, its preference and its mean rate in each condition."""
    curves = condition_means(rates, trials.labels)
    table = {EXPLAINED: found.explained}
    if len(found.shares) > 1:
        table |= {"p": found.p, "q": np.array(adjusted(found.p.tolist(), "fdr"))}
    table["preferred"] = np.where(
        np.ptp(curves, axis=0) > 0, np.array(trials.names)[curves.argmax(axis=0)], ""
    )
    table["selectivity index"] = np.ptp(curves, axis=0) / np.maximum(
        curves.max(axis=0) + curves.min(axis=0), 1e-12
    )
    if scale.period and scale.values is not None:
        # Each condition stands for the arc around it, so uneven sampling gives a flat curve little direction.
        angles = 2 * np.pi * scale.values / scale.period % (2 * np.pi)
        order = np.argsort(angles)
        steps = np.diff(angles[order], append=angles.min() + 2 * np.pi)
        arcs = (steps + np.roll(steps, 1))[np.argsort(order)]
        vector = (arcs * np.exp(1j * angles)) @ curves / np.maximum(arcs @ curves, 1e-12)
        table["preferred angle"] = np.angle(vector) / (2 * np.pi) % 1 * scale.period
        table["vector strength"] = np.abs(vector)
        output.method(
            "measure",
            f"With a period of {scale.period:.4g}, a unit's preferred angle and vector strength were the "
            "direction and length of the mean of the conditions' unit vectors, weighted by its mean rate in "
            "each and by the arc that each covered.",
        )
    return pd.DataFrame(
        table | {f"{name} (spikes/s)": own for name, own in zip(trials.names, curves, strict=True)}
    )
