"""The GLM-HMM: hidden states, each with its own logistic model of choice, fitted by EM."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from nissl import output
from nissl.behaviour.choices import Choices
from nissl.behaviour.effects import Effect, mean_effect
from nissl.behaviour.history import earlier, evidence_of, fit_logistic, log_likelihood, step_logistic
from nissl.stats.resampling.nulls import generator, seed_of

INPUTS = ("stimulus", "bias", "previous choice")
# While fitting, sessions are cut into pieces of this many trials, which the recursions step through together.
_PIECE, _LONGEST = 100, 100_000
_STARTS, _MOST_STEPS, _TOLERANCE = 2, 100, 1e-5


@dataclass(frozen=True)
class Model:
    weights: np.ndarray
    transitions: np.ndarray
    initial: np.ndarray


@dataclass(frozen=True)
class Sequences:
    """Trials in order, with the number of the unbroken sequence that each is in."""

    design: np.ndarray
    high: np.ndarray
    sequence: np.ndarray

    def take(self, kept: np.ndarray) -> "Sequences":
        return Sequences(self.design[kept], self.high[kept], self.sequence[kept])

    def pieces(self, longest: int = _LONGEST) -> "Pieces":
        step = pd.Series(self.sequence).groupby(self.sequence).cumcount().to_numpy() % longest
        piece = np.cumsum(step == 0) - 1
        kind = pd.Series(self.high).groupby([self.high, *self.design.T], sort=False).ngroup().to_numpy()
        first = np.unique(kind, return_index=True)[1]
        kinds = np.full((step.max() + 1, piece.max() + 1), len(first))
        kinds[step, piece] = kind
        return Pieces(self.design[first], self.high[first], kinds, (step, piece))


@dataclass(frozen=True)
class Pieces:
    """Sequences side by side. Trials that are alike share a row of `design` and `high`, so there are few.

    `kinds` has those rows as steps by pieces, and one further number beyond a piece's end. `places` finds the trials.
    """

    design: np.ndarray
    high: np.ndarray
    kinds: np.ndarray
    places: tuple[np.ndarray, np.ndarray]

    def totals(self, shares: np.ndarray) -> np.ndarray:
        """Return the sum over each kind of trial."""
        return np.bincount(self.kinds.ravel(), shares.ravel())[: len(self.high)]


def infer(model: Model, data: Sequences) -> tuple[np.ndarray, ...]:
    """Return each trial's state probabilities and log-likelihood given the past, and the expected transitions."""
    pieces = data.pieces()
    posterior, scores, moves = _forward_backward(model, pieces)
    return posterior[:, *pieces.places].T, scores[pieces.places], moves


def _forward_backward(model: Model, pieces: Pieces) -> tuple[np.ndarray, ...]:
    """Do what `infer` does, with trials as steps by pieces, and states first."""
    chances = np.exp(log_likelihood(model.weights @ pieces.design.T, pieces.high))
    emitted = np.pad(chances, ((0, 0), (0, 1)), constant_values=1).take(pieces.kinds, axis=1)
    forward, backward, scale = np.empty_like(emitted), np.ones_like(emitted), np.empty(pieces.kinds.shape)
    expected = model.initial[:, None]
    for step in range(len(scale)):
        joint = expected * emitted[:, step]
        np.divide(joint, joint.sum(axis=0, out=scale[step]), out=forward[:, step])
        expected = model.transitions.T @ forward[:, step]
    emitted /= scale
    for step in range(len(scale) - 1, 0, -1):
        emitted[:, step] *= backward[:, step]
        np.matmul(model.transitions, emitted[:, step], out=backward[:, step - 1])
    emitted[:, pieces.kinds == len(pieces.high)] = 0
    leaving, arriving = forward[:, :-1].reshape(len(forward), -1), emitted[:, 1:].reshape(len(forward), -1)
    return forward * backward, np.log(scale), leaving @ arriving.T * model.transitions


def fit_states(data: Sequences, states: int, random: np.random.Generator, starts: int = _STARTS) -> Model:
    """Fit by EM from several starts, and return the best model, its states in falling order of stimulus weight."""
    pieces, trials = data.pieces(_PIECE), len(data.high)
    design, high = pieces.design, pieces.high
    plain = fit_logistic(design, high, pieces.totals(np.ones(pieces.kinds.shape)), np.zeros(design.shape[1]))
    if states == 1:
        return Model(plain[None], np.ones((1, 1)), np.ones(1))
    sticky, fits = 0.95 * np.eye(states) + 0.05 / states, []
    for _ in range(starts):
        model = Model(
            plain + random.normal(0, 0.7, (states, len(plain))), sticky, np.full(states, 1 / states)
        )
        before = -np.inf
        for _ in range(_MOST_STEPS):
            posterior, scores, moves = _forward_backward(model, pieces)
            if (score := scores.sum() / trials) - before < _TOLERANCE:
                break
            before, moves, shares = score, moves + 0.5, np.array([pieces.totals(each) for each in posterior])
            weights = [
                step_logistic(design, high, share, own)
                for share, own in zip(shares, model.weights, strict=True)
            ]
            model = Model(
                np.array(weights), moves / moves.sum(axis=1, keepdims=True), shares.sum(axis=1) / trials
            )
        fits.append((score, model))
    model = max(fits, key=lambda each: each[0])[1]
    order = np.argsort(-model.weights[:, 0])
    return Model(model.weights[order], model.transitions[np.ix_(order, order)], model.initial[order])


@dataclass(frozen=True)
class Strategies:
    """A fitted GLM-HMM. `gains` are held-out bits per trial over one state, by the number of states.

    `stability` is the share of trials that the folds' models put in the same state as the final model does.
    """

    model: Model
    posterior: np.ndarray
    gains: dict[int, Effect]
    stability: float

    @property
    def dwell(self) -> np.ndarray:
        """Return the expected stay in each state, in trials; for two or more states."""
        return np.asarray(1 / (1 - np.diag(self.model.transitions)))


def find_strategies(choices: Choices, states: int, most: int, folds: int) -> Strategies:
    """Fit the GLM-HMM. Without `states`, add a state only if it reliably predicts held-out units better."""
    trials, parts, random = choices.trials, choices.parts, generator(32)
    design = np.c_[evidence_of(trials), np.ones(len(trials)), earlier(choices, choices.every.choice, 1)]
    data = Sequences(design, trials.choice.to_numpy() > 0, trials.session.to_numpy())
    split = replace(data, sequence=data.sequence * (parts.max() + 1) + parts)
    fold, bits, models = parts % folds, {}, {}
    for count in sorted({1, states}) if states else range(1, most + 1):
        models[count] = [fit_states(split.take(fold != each), count, random) for each in np.unique(fold)]
        scores = np.empty(len(trials))
        for each, model in enumerate(models[count]):
            scores[fold == each] = infer(model, split.take(fold == each))[1]
        bits[count] = np.bincount(parts, scores) / np.bincount(parts) / np.log(2)
    chosen = states or 1
    for count in () if states else list(bits)[1:]:
        step = mean_effect(bits[count] - bits[chosen])
        chosen = count if step.holds and step.value > 0 else chosen
    model = fit_states(data, chosen, random, 2 * _STARTS)
    posterior = infer(model, data)[0]
    agreement = [_agreement(posterior, infer(each, data)[0]) for each in models[chosen]]
    gains = {count: replace(mean_effect(own - bits[1]), p=None, n=choices.n) for count, own in bits.items()}
    output.method(
        "measure",
        "Choices were modelled by a GLM-HMM whose states each had logistic weights (Gaussian prior, SD 3) on "
        f"the stimulus, a bias and the previous choice (±1). It was fitted by EM on pieces of up to {_PIECE} "
        f"trials of a session, with a pseudocount of 0.5 on transitions, for at most {_MOST_STEPS} steps or "
        f"until a step gained under {_TOLERANCE:.5f} per trial. The final model was the best of {2 * _STARTS} "
        f"random starts, and each fold's of {_STARTS} (seed {seed_of()}).",
        cites=["ashwood2022"],
    )
    rule = (
        f"The number of states was set to {states}."
        if states
        else f"Of 1 to {most} states, a larger number was taken only if it beat the last one taken in a "
        "paired t test (p < 0.05)."
    )
    output.method(
        "statistics",
        f"The {choices.parts_in_words} were dealt into {len(np.unique(fold))} folds. Gains were held-out "
        f"log-likelihood over that of one state, in bits per trial, with t intervals over those parts. {rule}",
    )
    return Strategies(model, posterior, gains, float(np.mean(agreement)))


def _agreement(first: np.ndarray, second: np.ndarray) -> float:
    states = np.eye(first.shape[1])
    shared = states[first.argmax(axis=1)].T @ states[second.argmax(axis=1)]
    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / len(first))
