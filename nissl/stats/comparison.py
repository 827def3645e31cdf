"""Differences between groups, tested as one family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special, stats

from nissl import output
from nissl.arrays import Floats
from nissl.errors import InputError
from nissl.findings import MethodStep, Reported, holm
from nissl.phrases import listed
from nissl.stats.correction import FEWEST_ARRANGEMENTS, stepped_down
from nissl.stats.design_matrix import as_codes, as_numbers, as_rows
from nissl.stats.resampling.nulls import Null, bounded, generator, null_for, seed_of


@dataclass(frozen=True)
class Difference:
    """Group `first` minus group `second` in one measure. `p` is corrected for the family; the interval is not."""

    measure: int
    first: int
    second: int
    value: float
    interval: tuple[float, float]
    t: float
    p: float | None
    n: int


def compare_groups(
    values: ArrayLike,
    labels: ArrayLike,
    *,
    null: Null | None = None,
    covariates: pd.DataFrame | None = None,
    seed: int | None = None,
) -> list[Difference]:
    """Compare every pair of groups in every column of `values`, which has one row per unit.

    `labels` has each unit's group, `covariates` are adjusted for, and `null` replaces the 1,000 shuffles. Groups
    are numbered in the sorted order of their labels. The statistic is Welch's t (with covariates, the HC2 t of the
    linear model), and a single comparison has that test's p. Several measures of two groups are corrected by
    resampling (Westfall and Young), and other families by Holm. A `sequence_null` also allows for drift.

    >>> (difference,) = compare_groups([5, 6, 7, 1, 2, 3], list("aaabbb"))
    >>> round(difference.value, 6)
    4.0
    """
    codes = as_codes(labels)
    rows, sizes = as_rows(values, len(codes), "values"), np.bincount(codes)
    if np.isnan(rows).any():
        raise ValueError("values must not be NaN: drop those units and report them with nissl.exclude")
    if len(sizes) < 2 or sizes.min() < 2:
        raise InputError(f"Comparing needs two or more groups of at least 2, and these have {listed(sizes)}.")
    null, nuisance = null_for(len(codes), null, seed), as_numbers(covariates, len(codes))
    # In standard units, so that a covariate's scale cannot decide the rank below.
    nuisance = nuisance[:, np.ptp(nuisance, axis=0) > 0]
    nuisance = (nuisance - nuisance.mean(axis=0)) / nuisance.std(axis=0)
    members = np.eye(len(sizes))[codes]
    design = np.hstack([members, nuisance])
    rank = np.linalg.matrix_rank(design)
    if (
        rank < len(sizes) + np.linalg.matrix_rank(np.c_[nuisance, np.zeros(len(codes))])
        or rank > len(codes) - 2
    ):
        raise InputError(
            "The covariates determine the groups, or are too many, so no difference can be estimated."
        )
    solver = np.linalg.pinv(design)
    pairs = list(combinations(range(len(sizes)), 2))
    weights = np.array([solver[first] - solver[second] for first, second in pairs])
    inflation = 1 / np.maximum(1 - np.einsum("ij,ji->i", design, solver), 1e-9)

    shares = (weights**2 * inflation)[:, None, :] * members.T  # pairs, groups, units
    floor = 1e-9 * np.abs(rows).max(axis=0) + 1e-50

    def fitted(outcome: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Difference, standard error, degrees of freedom and Welch's own p, each pairs by measures."""
        by_group = shares @ (outcome - design @ (solver @ outcome)) ** 2 + floor**2
        variance = by_group.sum(axis=1)
        degrees = 1 / ((by_group / variance[:, None]) ** 2 / (sizes[:, None] - 1)).sum(axis=1)
        degrees = np.minimum(degrees, len(codes) - rank)
        difference, error = weights @ outcome, np.sqrt(variance)
        return difference, error, degrees, 2 * special.stdtr(degrees, -np.abs(difference / error))

    centred = rows - rows.mean(axis=0)
    difference, error, degrees, alone = fitted(centred)
    unexplained, widened = centred - design @ (solver @ centred), error
    resampled = ""
    if null.drifting and len(null.orders):
        residuals = centred - nuisance @ (np.linalg.pinv(nuisance) @ centred)
        # Drifting trials stray further than Welch's error allows. Runs hide drift in the groups' means.
        drift = residuals if null.serial else unexplained
        strayed = sum((weights @ drift[order]) ** 2 for order in null.orders) / len(null.orders)
        widened = np.maximum(error, np.sqrt(strayed))
        # Ranked by p, not by t: a small group that varies much has a heavy-tailed t.
        least = np.array([fitted(residuals[order])[3].min() for order in null.orders])
        shares_of_null = (1 + (least <= alone[..., None] * (1 + 1e-6) + 1e-300).sum(axis=-1)) / (
            1 + len(least)
        )
        # No p is below the one that matches its interval, so a significant difference's interval excludes zero.
        corrected = np.maximum(shares_of_null, 2 * special.stdtr(degrees, -np.abs(difference / widened)))
    elif alone.size == 1 or len(sizes) > 2 or math.comb(len(codes), sizes[0]) < 2 * FEWEST_ARRANGEMENTS:
        corrected = np.reshape(holm(alone.ravel().tolist()), alone.shape)
    else:
        # Each group gets its own spread back. Residuals are drawn with replacement, since shuffled ones still sum
        # to zero, which makes the null too narrow where the spreads differ.
        spread = members @ np.sqrt(members.T @ unexplained**2 / (sizes[:, None] - 1)) + floor
        draws = generator(2, seed).integers(len(codes), size=null.orders.shape)
        resampled = f"{len(draws):,} resamples of the standardised residuals (seed {seed_of(seed)})"
        shuffled = [fitted((unexplained / spread)[each] * spread)[3] for each in draws]
        corrected = stepped_down(alone[0], np.reshape(shuffled, (-1, alone.size)))[None]
    halves = stats.t.ppf(0.975, degrees) * widened
    found = []
    for at, own in np.ndenumerate(corrected):
        (first, second), value, half = pairs[at[0]], float(difference[at]), float(halves[at])
        p = bounded(own, len(null.orders)) if len(null.orders) else None
        t, n = value / float(error[at]), int(sizes[first] + sizes[second])
        found.append(Difference(at[1], first, second, value, (value - half, value + half), t, p, n))
    steps = comparison_steps(null, [] if covariates is None else list(covariates), len(found), resampled)
    output.report(Reported(methods=list(steps)))
    return found


def comparison_steps(
    null: Null, covariates: Sequence[object], tests: int, resampled: str = ""
) -> tuple[MethodStep, ...]:
    """Return what `compare_groups` did. `resampled` are the draws of Westfall and Young's method, if it ran."""
    statistic = "Welch's t"
    if covariates:
        statistic = f"the t of a linear model that adjusted for {listed(covariates)}, with HC2 errors"
    texts: dict[str, tuple[str, ...]] = {
        f"Each difference between two groups was tested two-sided by {statistic}, on Satterthwaite's degrees of "
        "freedom, which also gave its 95% interval.": ("welch1947",)
    }
    if not len(null.orders):
        texts = {"Differences in means had no p, since the labels allowed no valid permutation.": ()}
    elif null.drifting:
        family = f"the least of the {tests} p-values" if tests > 1 else "the same test's p"
        texts[
            f"To allow for drift, its p was compared with {family} in each of {null.in_words()}; its error was "
            "widened to the spread of the permuted differences if that was larger, and the larger of the "
            "permutation's p and the p from that error was taken."
        ] = ("phipson2010",)
    elif resampled:
        texts[f"The {tests} p-values were corrected by the step-down least p over {resampled}."] = (
            "westfall1993",
        )
    elif tests > 1:
        texts[f"The {tests} p-values were corrected by Holm's method."] = ("holm1979",)
    return tuple(
        MethodStep(stage="statistics", text=text, cites=cites, software=("scipy",))
        for text, cites in texts.items()
    )
