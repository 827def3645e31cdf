"""Psychometric curves with lapses, and how they differ between conditions."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from nissl import output
from nissl.behaviour.choices import FEWEST_TRIALS, Choices
from nissl.behaviour.effects import FEWEST_UNITS, Effect, guarded, mean_effect, t_effect
from nissl.data.remembering import remembered
from nissl.phrases import number
from nissl.stats import sequence_null
from nissl.stats.correction import corrected
from nissl.stats.fitting.convergence import minimise
from nissl.stats.intervals import jackknife_error
from nissl.stats.resampling.nulls import generator, seed_of

TERMS = ("bias", "threshold", "lapse_low", "lapse_high")
FEWEST_LEVELS = 4
OF_SESSIONS = "of the sessions' own curves"
_LIMITS = ((-np.inf, np.inf), (0, np.inf), (0, 0.5), (0, 0.5))
# How much later in time one condition may come than another, as a share of the whole, before it is an order effect.
_LATER = 0.25
_MOST_LAPSE = 0.49


def curve(terms: np.ndarray, stimulus: np.ndarray) -> np.ndarray:
    """Return the chance of the high choice.

    >>> curve(np.array([5, 10, 0.1, 0.1]), np.array([-500, 5])).round(2).tolist()
    [0.1, 0.5]
    """
    bias, threshold, low, high = terms
    return np.asarray(low + (1 - low - high) * (1 + special.erf((stimulus - bias) / threshold)) / 2)


def fit_curve(
    trials: pd.DataFrame, start: np.ndarray | None = None, most_lapse: float = _MOST_LAPSE
) -> np.ndarray:
    """Fit the four `TERMS` by maximum likelihood, from `start` or else the best of three starts."""
    if "is_accuracy" in trials and trials.is_accuracy.any():
        # With each trial on both sides, the curve passes through one half at zero and has one lapse rate.
        trials = pd.concat([trials, -trials[["stimulus", "choice"]]])
    levels, at = np.unique(trials.stimulus, return_inverse=True)
    total, highs = np.bincount(at), np.bincount(at, trials.choice > 0)
    scale = np.array([np.ptp(levels) / 2 or 1.0] * 2 + [1, 1])
    x = levels / scale[0]

    def cost(terms: np.ndarray) -> tuple[float, np.ndarray]:
        p, z = np.clip(curve(terms, x), 1e-9, 1 - 1e-9), (x - terms[0]) / terms[1]
        steep = (1 - terms[2:].sum()) * np.exp(-(z**2)) / np.sqrt(np.pi) / terms[1]
        rise = (1 + special.erf(z)) / 2
        slopes = np.array([-steep, -steep * z, 1 - rise, -rise]) @ ((total - highs) / (1 - p) - highs / p)
        return float(-(highs @ np.log(p) + (total - highs) @ np.log1p(-p))), slopes

    starts = (
        [[np.median(x[at]), width, 0.05, 0.05] for width in (0.1, 0.3, 1)]
        if start is None
        else [start / scale]
    )
    bounds = [(x[0], x[-1]), (0.005, 10), (1e-4, most_lapse), (1e-4, most_lapse)]
    fits = [minimise(cost, each, "psychometric fit", jac=True, bounds=bounds) for each in starts]
    return np.asarray(min(fits, key=lambda each: each.fun).x * scale)


@remembered
def fit_each(trials: pd.DataFrame, curves: pd.Series, most_lapse: float = _MOST_LAPSE) -> list[np.ndarray]:
    """Fit a curve for each of the numbers in `curves`."""
    return [fit_curve(own, most_lapse=most_lapse) for _, own in trials.groupby(curves)]


def record_model(choices: Choices) -> None:
    output.method(
        "measure",
        "The chance of the high choice at stimulus x was modelled as a + (1 − a − b)(1 + erf((x − "
        "bias)/threshold))/2, with the low and high lapse rates a and b between 0.0001 and 0.49, and the "
        "bias within the range of x. It was fitted by maximum likelihood, as the best of three starts of "
        "L-BFGS-B.",
        cites=["wichmann2001"],
        software=["scipy"],
    )
    if choices.is_accuracy:
        output.method(
            "measure",
            "Each trial was entered on both sides of zero, so that the bias was 0 and the lapse rates were equal.",
        )


@dataclass(frozen=True)
class PsychometricFit:
    """A fitted curve. `without` has the terms with each part left out in turn; `parts` counts those with trials."""

    terms: np.ndarray
    without: np.ndarray
    parts: int
    n: int
    is_accuracy: bool = False

    def effects(self) -> dict[str, Effect]:
        found = {}
        for name, value, without, (least, most) in zip(
            TERMS, self.terms, self.without.T, _LIMITS, strict=True
        ):
            span = t_effect(value, jackknife_error(without), max(self.parts - 1, 1), self.n, "").interval
            bounded = (
                (max(span[0], least), min(span[1], most)) if span and self.parts >= FEWEST_UNITS else None
            )
            found[name] = Effect(float(value), self.n, "jackknife", bounded)
        return (
            {"threshold": found["threshold"], "lapse_high": found["lapse_high"]}
            if self.is_accuracy
            else found
        )


def fit_with_errors(choices: Choices, kept: np.ndarray) -> PsychometricFit:
    trials, own = choices.trials[kept], choices.parts[kept]
    terms, without = _jackknife(trials[["stimulus", "choice", "is_accuracy"]], own, np.unique(choices.parts))
    parts = len(np.unique(own))
    n = parts if choices.unit == "stretch" else trials[choices.unit].nunique()
    return PsychometricFit(terms, without, parts, n, choices.is_accuracy)


@remembered
def _jackknife(trials: pd.DataFrame, own: np.ndarray, parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    terms, alone = fit_curve(trials), not np.ptp(own)
    without = [terms if alone or each not in own else fit_curve(trials[own != each], terms) for each in parts]
    return terms, np.array(without)


def shifts(
    choices: Choices, fits: list[PsychometricFit], permutations: int
) -> dict[tuple[str, int, int], Effect]:
    """Return the change in bias and in threshold from one condition to a later one, corrected by Holm.

    This is for one or two animals, whose sessions or trials must bear the test. Of graded conditions,
    such as probabilities, only the first and the last are compared. The bias is that of the pooled trials.
    The threshold is that of each session, where they are long enough: pooling sessions whose biases differ
    flattens a curve, and may do so more in one condition.
    """
    selection = choices.selection
    graded = selection.rows[selection.target].dtype.kind == "f"
    pairs = [(0, len(fits) - 1)] if graded else list(combinations(range(len(fits)), 2))
    found = {}
    for first, second in pairs:
        a, b, kept = fits[first], fits[second], np.isin(selection.labels, (first, second))
        trials = choices.trials[kept].assign(later=selection.labels[kept] == second)
        obstacle = _obstacle(trials, min(a.parts, b.parts))
        drift = _drift_p(trials, permutations)
        if choices.unit == "stretch" and drift[0] is None:
            obstacle = obstacle or "the conditions come in a few long blocks, which cannot be told from drift"
        n = choices.n if choices.unit == "stretch" else trials[choices.unit].nunique()
        for at, term in enumerate(TERMS[:2]):
            if term == "bias" and choices.is_accuracy:
                continue
            value, error = b.terms[at] - a.terms[at], jackknife_error(b.without[:, at] - a.without[:, at])
            effect = t_effect(
                value, error, max(min(a.parts, b.parts) - 1, 1), n, f"jackknife over {choices.over}"
            )
            if term == "threshold" and choices.unit == "session" and not choices.is_accuracy:
                effect = _threshold_shift(trials, effect)
            if obstacle:
                effect = Effect(effect.value, effect.n, obstacle)
            elif effect.p is not None:
                effect = replace(effect, p=guarded(effect.p, drift[at], permutations))
            found[term, first, second] = effect
    if any(each.p is not None for each in found.values()):
        output.method(
            "statistics",
            "Changes between pooled curves had t tests on the jackknife error of the difference. Each p was "
            f"raised to that of a score test against {permutations:,} shuffles of the conditions among "
            f"neighbouring trials or runs of a session (seed {seed_of()}), where that was larger and above "
            f"its floor, and then corrected by Holm's method for {len(found)} tests.",
            cites=["holm1979"],
        )
    return dict(zip(found, corrected(list(found.values())), strict=True))


def _threshold_shift(trials: pd.DataFrame, pooled: Effect) -> Effect:
    """Return the mean change in the sessions' own thresholds, or the `pooled` one if too few can be fitted.

    A curve that is shifted to where stimuli are sparse is fitted too steep, so the pooled change must agree.
    """
    before, after = (
        pd.Series(
            {
                session: fit_curve(own)[1]
                for session, own in trials[trials.later == later].groupby("session")
                if len(own) >= FEWEST_TRIALS and own.stimulus.nunique() >= FEWEST_LEVELS
            },
            dtype=float,
        )
        for later in (False, True)
    )
    paired, fewer = (after - before).dropna(), min(len(before), len(after))
    if len(paired) >= FEWEST_UNITS:
        effect = mean_effect(paired, f"paired t test {OF_SESSIONS}")
    elif fewer >= FEWEST_UNITS:
        error, n = np.hypot(before.sem(), after.sem()), len(before.index.union(after.index))
        effect = t_effect(after.mean() - before.mean(), error, fewer - 1, n, f"t test {OF_SESSIONS}")
    else:
        output.caveat(
            "The sessions are too short for curves of their own. The threshold is that of their pooled trials, "
            "which also rises where the bias varies more between sessions."
        )
        return pooled
    output.method(
        "statistics",
        f"Thresholds were compared by a {effect.method}, fitted in each condition to the {effect.n} sessions "
        f"with at least {FEWEST_TRIALS} trials and {FEWEST_LEVELS} levels of the stimulus there. Its p was "
        "raised to that of the pooled curves where that was larger, and to 1 where they changed the other way.",
    )
    if effect.p is None or pooled.p is None:
        return effect
    agree = effect.value * pooled.value > 0
    if (effect.holds or pooled.holds) and not (agree and effect.holds and pooled.holds):
        output.caveat(
            f"The threshold changes by {number(pooled.value)} between the pooled curves and by "
            f"{number(effect.value)} between the sessions' own. A change counts only if both show it, since a "
            "shifted bias can mimic one."
        )
    return replace(effect, p=max(effect.p, pooled.p) if agree else 1.0)


def _obstacle(trials: pd.DataFrame, parts: int) -> str:
    """Return why no test is valid, if none is."""
    if parts < FEWEST_UNITS:
        return f"a condition is in fewer than {FEWEST_UNITS} of the units"
    if trials.groupby("animal").later.nunique().max() == 1:
        return "the conditions are in different animals, and there are too few of those"
    return order_effect(trials)


def order_effect(trials: pd.DataFrame) -> str:
    """Return a warning if the trials marked `later` mostly come before or after the others, or else ""."""
    for level in ("session", "animal"):
        when = trials.groupby(level).cumcount() / trials.groupby(level).later.transform("size")
        means = when.groupby([trials[level], trials.later]).mean().unstack().dropna()
        if 2 * len(means) >= trials[level].nunique() and abs(means.diff(axis=1).iloc[:, 1].mean()) > _LATER:
            return "one condition mostly comes after the other, which cannot be told from drift or learning"
    return ""


def _drift_p(trials: pd.DataFrame, permutations: int) -> list[float | None]:
    """Return the score tests' p for bias and threshold, shuffling blocks or trials among their neighbours."""
    terms, stimulus = fit_curve(trials), trials.stimulus.to_numpy()
    p, z = np.clip(curve(terms, stimulus), 1e-4, 1 - 1e-4), (stimulus - terms[0]) / terms[1]
    score = ((trials.choice.to_numpy() > 0) - p) / (p * (1 - p)) * np.exp(-(z**2))
    scores, totals, tested = np.c_[score, score * z], np.zeros((permutations + 1, 2)), 0
    random = generator(31)
    for rows in trials.groupby("session").indices.values():
        later, seed = trials.later.to_numpy()[rows], int(random.integers(2**31))
        if later.any() and not later.all() and len(orders := sequence_null(later, permutations, seed).orders):
            totals += (np.vstack([later, later[orders]]) - later.mean()) @ scores[rows]
            tested += len(rows)
    if 2 * tested < len(trials):
        return [None, None]
    away = np.abs(totals - totals[1:].mean(axis=0))
    return [float(each) for each in (away >= away[0] - 1e-12).mean(axis=0)]
