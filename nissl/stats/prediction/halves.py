"""Choosing and sorting neurons on other trials than those that are tested or plotted."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from nissl import output
from nissl.errors import InputError
from nissl.stats.design_matrix import as_codes
from nissl.stats.resampling.nulls import generator, seed_of, sequence_null

Ranking = Literal["selectivity", "mean", "peak_time"] | Callable[[np.ndarray, np.ndarray], ArrayLike]


@dataclass(frozen=True)
class SplitHalf:
    """The held-out half. `responses` and `labels` hold only its `n` `trials`, and the chosen `neurons` in order.

    `preferred` is each chosen neuron's best label on the other half.
    """

    responses: np.ndarray
    labels: np.ndarray
    neurons: np.ndarray
    preferred: np.ndarray
    trials: np.ndarray
    n: int


def split_half(
    responses: ArrayLike,
    labels: ArrayLike | None = None,
    *,
    by: Ranking = "selectivity",
    keep: int | None = None,
    seed: int | None = None,
) -> SplitHalf:
    """Rank neurons on half of each label's trials, and return the best `keep` on the other half.

    `labels` has each trial's condition. `responses` is trials by neurons (by time), in the order run. `by` may be a
    function of one half's responses and labels that scores each neuron, highest first. Labels in runs are split by
    whole runs.

    >>> responses = np.random.default_rng(0).normal(size=(40, 5)) + [0, 0, 9, 0, 0]
    >>> nissl.stats.split_half(responses, by="mean", keep=1).neurons.tolist()
    [2]
    """
    values = np.asarray(responses, dtype=float)
    if values.ndim not in (2, 3) or not np.isfinite(values).all():
        raise ValueError(f"responses must be finite, and trials by neurons (by time), got {values.shape}")
    named = np.zeros(len(values), dtype=int) if labels is None else np.asarray(labels)
    if named.shape != values.shape[:1]:
        raise ValueError(
            f"labels must have one entry for each of the {len(values)} trials, got {named.shape}"
        )
    if keep is not None and not 1 <= keep <= values.shape[1]:
        raise ValueError(f"keep must be a number of neurons from 1 to {values.shape[1]}, got {keep}")
    codes = as_codes(named)
    chooses = _choosing_half(codes, generator(8, seed))
    half, kinds = values[chooses], codes[chooses]
    rates = half.mean(axis=2) if half.ndim == 3 else half
    means = np.array([rates[kinds == each].mean(axis=0) for each in range(codes.max() + 1)])
    if callable(by):
        scores = np.asarray(by(half, named[chooses]), dtype=float)
    elif by == "selectivity" and len(means) > 1:
        scores = means[kinds].var(axis=0) / np.maximum(rates.var(axis=0), 1e-300)
    elif by == "mean":
        scores = rates.mean(axis=0)
    elif by == "peak_time" and half.ndim == 3:
        scores = -half.mean(axis=0).argmax(axis=1)
    else:
        raise ValueError(
            f'by must be "selectivity" (needs labels), "mean", "peak_time" (needs time) or a function, got {by!r}'
        )
    if scores.shape != values.shape[1:2]:
        raise ValueError(
            f"by must return one score for each of {values.shape[1]} neurons, got {scores.shape}"
        )
    neurons, trials = np.argsort(-scores, kind="stable")[:keep], np.flatnonzero(~chooses)
    preferred = np.unique(named)[means.argmax(axis=0)[neurons]]
    output.method(
        "statistics",
        f"Neurons were ranked by {'a score' if callable(by) else by.replace('_', ' ')} on a random half of each "
        f"condition's trials, or of its runs if it came in runs (seed {seed_of(seed)}), and "
        f"{'all' if keep is None else f'the best {keep}'} were then shown or tested on the other half alone.",
    )
    return SplitHalf(values[trials][:, neurons], named[trials], neurons, preferred, trials, len(trials))


def _choosing_half(codes: np.ndarray, random: np.random.Generator) -> np.ndarray:
    pieces = np.arange(len(codes))
    if codes.any() and (null := sequence_null(codes, 1, 0)).serial:
        if not len(null.orders):
            raise InputError(
                "The conditions come in a few long blocks, so both halves would share the same drift. Give the "
                "trials in the order run; if they are, choose the neurons on something other than the labels."
            )
        pieces = np.r_[0, np.cumsum(np.diff(codes) != 0)]
    chosen = []
    for kind in range(codes.max() + 1):
        own = random.permutation(np.unique(pieces[codes == kind]))
        if len(own) < 2:
            raise InputError(
                "Each label needs at least two trials, or two runs, to split. Drop rarer labels."
            )
        chosen.append(own[: len(own) // 2])
    return np.isin(pieces, np.concatenate(chosen))
