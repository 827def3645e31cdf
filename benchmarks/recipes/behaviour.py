"""Simulated two-alternative choices, with blocks, drift, history and hidden states."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import signal, special

from nissl.behaviour.choices import Choices, select_choices
from nissl.behaviour.curves import fit_with_errors, shifts
from nissl.behaviour.history import fit_history
from nissl.behaviour.parameters import ChoiceParameters
from nissl.data.dataset import Dataset
from nissl.tables.table import Table


def trials(
    seed: int,
    *,
    rats: int = 1,
    sessions: int = 6,
    length: int = 400,
    shift: float = 0,
    repeat: float = 0,
    drift: float = 0,
    stay: float = 1,
) -> pd.DataFrame:
    """Simulate a logistic observer with a slope of 0.15 log-odds per degree.

    Blocks move it by ± `shift` log-odds and the last choice by `repeat`. Its bias wanders with an SD of `drift`
    and rises by as much in every session. With `stay` below 1 it has spells of ignoring the stimulus.
    """
    random, shape = np.random.default_rng(seed), (rats * sessions, length)
    block = np.cumsum(np.arange(length) % random.integers(15, 30, (shape[0], 1)) == 0, axis=1) % 2 * 2 - 1
    side = np.where(random.random(shape) < 0.5 + 0.2 * block, 1, -1)
    tilt = side * random.choice([2, 5, 10, 20, 40], shape)
    wander = signal.lfilter([np.sqrt(1 - 0.99**2)], [1, -0.99], random.standard_normal(shape))
    drive = 0.15 * tilt + shift * block + drift * (wander + np.linspace(-0.5, 0.5, length))
    drive = np.where(np.cumsum(random.random(shape) > stay, axis=1) % 2, -1, drive)
    choice = np.zeros(shape)
    for at in range(length):
        choice[:, at] = np.where(
            random.random(shape[0]) < special.expit(drive[:, at] + repeat * choice[:, at - 1]), 1, -1
        )
    day = np.repeat(np.arange(shape[0]), length)
    return pd.DataFrame(
        {
            "rat": [f"r{number}" for number in day // sessions],
            "day": day % sessions + 1,
            "prior": np.where(block > 0, "favour_right", "favour_left").ravel(),
            "tilt": tilt.ravel(),
            "resp": np.where(choice > 0, "A", "B").ravel(),
            "rewarded": (choice == side).ravel().astype(int),
            "rt_ms": (250 + random.gamma(3, 150 / np.sqrt(np.abs(tilt)))).round().ravel(),
        }
    )


def uneven_sessions(seed: int, sessions: int = 24, length: int = 500, flatter: float = 1) -> pd.DataFrame:
    """Simulate an observer whose blocks move its bias, by much in some sessions and little in others.

    Its threshold differs between sessions. Within one, it is `flatter` times as high in one kind of block.
    """
    frame, random = trials(seed, sessions=sessions, length=length), np.random.default_rng([seed, 1])
    day, is_left = frame.day - 1, frame.prior == "favour_left"
    threshold = random.uniform(8, 16, sessions)[day] * np.where(is_left, flatter, 1)
    bias = random.uniform(0, 30, sessions)[day] * is_left
    high = 0.03 + 0.94 * (1 + special.erf((frame.tilt - bias) / threshold)) / 2
    return frame.drop(columns="rewarded").assign(resp=np.where(random.random(len(frame)) < high, "A", "B"))


def _choices(frame: pd.DataFrame, target: str = "") -> Choices:
    data = Dataset(Path("simulated"), tables=[Table("simulated", frame)])
    return select_choices(data, ChoiceParameters(), target, rewards=True)


def _shift(frame: pd.DataFrame, terms: tuple[str, ...] = ("bias", "threshold")) -> float | None:
    choices = _choices(frame, "prior")
    fits = [fit_with_errors(choices, choices.selection.labels == group) for group in (0, 1)]
    found = [each.p for (term, *_), each in shifts(choices, fits, 200).items() if term in terms]
    return min((p for p in found if p is not None), default=None)


def _write(folder: Path) -> Path:
    trials(0, rats=4, sessions=2, shift=0.5, repeat=0.5, stay=0.98).to_csv(
        path := folder / "choices.csv", index=False
    )
    return path


PLANTED = {"choices_in_blocks": _write}
NULLS = {
    "psychometric: blocks and a drifting bias, five sessions": lambda seed: _shift(
        trials(seed, sessions=5, length=250, drift=1)
    ),
    "psychometric: blocks and a drifting bias, one session": lambda seed: _shift(
        trials(seed, sessions=1, length=600, drift=1)
    ),
    "psychometric: the threshold, where blocks move the bias unevenly": lambda seed: _shift(
        uneven_sessions(seed), ("threshold",)
    ),
    "history_glm: a drifting bias and blocks of stimuli": lambda seed: (
        fit_history(_choices(trials(seed, sessions=10, drift=1)), 3).gain.p
    ),
}
