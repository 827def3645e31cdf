"""Logistic models of choice on the stimulus and on earlier trials."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from nissl import output
from nissl.behaviour.choices import Choices
from nissl.behaviour.effects import Effect, mean_effect, t_effect
from nissl.phrases import counted, listed
from nissl.stats.correction import corrected
from nissl.stats.fitting.convergence import Likelihood, maximise
from nissl.stats.intervals import jackknife_error

MODELS = ("stimulus", "+ slow drift", "+ past choices", "+ past outcomes")
# A drifting bias makes all recent trials equally telling. Sums over this many beyond the last lag absorb it.
_SLOW = (8, 25, 80)
_GAINS = (0.1, 1.5, 3, 5, 10)


def _logistic(design: np.ndarray, high: np.ndarray, share: np.ndarray) -> Likelihood:
    prior = np.eye(design.shape[1]) / 9

    def likelihood(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        drive = design @ weights
        p = (1 + np.tanh(drive / 2)) / 2
        return (
            float(share @ log_likelihood(drive, high) - weights @ prior @ weights / 2),
            design.T @ (share * (high - p)) - prior @ weights,
            (design.T * (share * p * (1 - p))) @ design + prior,
        )

    return likelihood


def fit_logistic(design: np.ndarray, high: np.ndarray, share: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Fit logistic weights, weighting trials by `share`, with a Gaussian prior (SD 3)."""
    return maximise(_logistic(design, high, share), start, "logistic regression")


def step_logistic(design: np.ndarray, high: np.ndarray, share: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Return the weights after one bounded Newton step towards that fit."""
    _, score, information = _logistic(design, high, share)(start)
    step = np.linalg.solve(information, score)
    return np.asarray(start + step / max(1, np.abs(step).max() / 2))


def log_likelihood(drive: np.ndarray, high: np.ndarray) -> np.ndarray:
    # Several times as fast as `logaddexp`.
    return np.asarray(np.minimum(drive * (2.0 * high - 1), 0) - np.log1p(np.exp(-np.abs(drive))))


def evidence_of(trials: pd.DataFrame) -> np.ndarray:
    """Return the stimulus from -1 to 1, saturating as fits best: a line would leave some of it to the history."""
    stimulus, high = trials.stimulus.to_numpy(), trials.choice.to_numpy() > 0
    stimulus = stimulus if stimulus.min() < 0 < stimulus.max() else stimulus - np.median(np.unique(stimulus))
    levels, at = np.unique(stimulus / np.abs(stimulus).max(), return_inverse=True)
    sides, counts = (
        np.repeat([False, True], len(levels)),
        np.bincount(at + len(levels) * high, None, 2 * len(levels)),
    )

    def fit(shaped: np.ndarray) -> float:
        design = np.c_[np.ones(len(sides)), np.tile(shaped, 2)]
        return float(
            counts @ log_likelihood(design @ fit_logistic(design, sides, counts, np.zeros(2)), sides)
        )

    shapes: dict[float, np.ndarray] = {gain: np.tanh(gain * levels) / np.tanh(gain) for gain in _GAINS}
    best = max(shapes, key=lambda gain: fit(shapes[gain]))
    centred = "" if trials.stimulus.min() < 0 < trials.stimulus.max() else "less its median level and "
    output.method(
        "preprocessing",
        f"The stimulus x, {centred}divided by its largest absolute value, entered as tanh(gx)/tanh(g). Of g = "
        f"{listed(_GAINS)}, {best} fitted the choices best.",
    )
    return shapes[best][at]


def earlier(choices: Choices, values: pd.Series, lag: int, span: int = 1) -> np.ndarray:
    """Return the sum over `span` trials from `lag` back in the session, counting trials that were not kept."""
    sessions = choices.every.session
    totals = values.fillna(0).groupby(sessions).cumsum().groupby(sessions)
    return np.asarray(
        (totals.shift(lag, fill_value=0) - totals.shift(lag + span, fill_value=0))[choices.trials.index]
    )


@dataclass(frozen=True)
class HistoryFit:
    """Models of history. `bits` is held-out log-likelihood per trial over a coin's, as parts by `MODELS`."""

    gain: Effect
    steps: dict[str, Effect]
    weights: dict[str, Effect]
    bits: np.ndarray


def fit_history(choices: Choices, lags: int) -> HistoryFit:
    trials, parts, every = choices.trials, choices.parts, choices.every
    high, ones = trials.choice.to_numpy() > 0, np.ones(len(trials))
    past = {"choice": every.choice, "outcome": every.choice * every.reward}
    columns = {"bias": ones, "stimulus": evidence_of(trials)} if trials.stimulus.any() else {"bias": ones}
    fewest = len(columns)
    columns |= {
        f"slow {name} {span}": earlier(choices, values, 1, lags + span) / np.sqrt(span)
        for name, values in past.items()
        for span in _SLOW
    }
    widths = [fewest, len(columns), len(columns) + lags, len(columns) + 2 * lags]
    columns |= {
        f"{name} {lag} back": earlier(choices, past[name], lag) for name in past for lag in range(1, lags + 1)
    }
    design, count = np.array(list(columns.values())).T, parts.max() + 1
    bits = np.zeros((count, len(MODELS)))
    for model, width in enumerate(widths):
        own = design[:, :width]
        weights = fit_logistic(own, high, ones, np.zeros(width))
        without = np.array(
            [fit_logistic(own, high, ones * (parts != each), weights) for each in range(count)]
        )
        held_out = log_likelihood((own * without[parts]).sum(axis=1), high)
        bits[:, model] = 1 + np.bincount(parts, held_out) / np.bincount(parts) / np.log(2)
    shown = {
        name: t_effect(weights[at], jackknife_error(without[:, at]), count - 1, choices.n, "jackknife")
        for at, name in enumerate(columns)
        if not name.startswith("slow")
    }
    steps = corrected([gain_of(each, choices.n) for each in np.diff(bits).T])
    output.method(
        "measure",
        "Choices were fitted by four nested logistic regressions, with a Gaussian prior of SD 3 on each "
        f"weight. The first had a bias{' and the stimulus' if fewest > 1 else ''}. The second added slow "
        "drift: sums of the choices, and of the outcomes, over the last "
        f"{listed(lags + span for span in _SLOW)} trials, divided by the square roots of {listed(_SLOW)}. The "
        f"third added each choice of the last {counted(lags, 'trial')}, and the fourth each outcome.",
        cites=["busse2011", "lak2020"],
    )
    output.method(
        "measure",
        "A choice was ±1, and an outcome was the choice if rewarded and its opposite if not. Both were 0 "
        "where missing or before the session's start, and trials that were left out still counted as history.",
    )
    output.method(
        "statistics",
        f"Each of the {choices.parts_in_words} was held out in turn. The gain from history was the held-out "
        "log-likelihood of the fourth model minus that of the second, in bits per trial, with a t test over "
        "those parts (p was set to 1 for a loss). Weights had t tests on their jackknife errors. The "
        "weights, and the steps between models, were each corrected by Holm's method.",
        cites=["holm1979"],
    )
    return HistoryFit(
        gain_of(bits[:, -1] - bits[:, 1], choices.n),
        dict(zip(MODELS[1:], steps, strict=True)),
        dict(zip(shown, corrected(list(shown.values())), strict=True)),
        bits,
    )


def gain_of(bits: np.ndarray, n: int) -> Effect:
    """Return the mean held-out gain as an effect. Its p is 1 if the model predicts worse."""
    effect = mean_effect(bits)
    return replace(effect, n=n, p=effect.p if effect.value > 0 else 1.0)
