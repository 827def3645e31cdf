"""Automatic staging by YASA, and how far it agrees with a scorer."""

import warnings

import mne
import numpy as np
import pandas as pd

from nissl import extras
from nissl.data.acquired.readers.sleep.night import as_bouts
from nissl.data.acquired.readers.sleep.stages import UNSCORED, stage_of
from nissl.data.remembering import remembered
from nissl.data.signals.recordings import Recording
from nissl.errors import InputError
from nissl.sleep import signals

EPOCH_SECONDS = 30
_SLOWEST_HZ, _FEWEST_EPOCHS = 80, 10


def require_stageable(recording: Recording) -> None:
    extras.require("sleep", "Automatic staging")
    header = recording.header
    if header.rate <= _SLOWEST_HZ:
        raise InputError(f"Automatic staging needs EEG that is sampled faster than {_SLOWEST_HZ} Hz.")
    if header.seconds < _FEWEST_EPOCHS * EPOCH_SECONDS:
        raise InputError("It is too short to be staged.")


@remembered
def staged(source: signals.Source) -> pd.DataFrame:
    """Return the bouts that YASA's classifier finds in one channel. It is the one inside the installed package."""
    import yasa

    eeg = source.read()
    with mne.use_log_level("error"), warnings.catch_warnings(action="ignore"):
        raw = mne.io.RawArray(eeg.values * 1e-6, mne.create_info(["EEG"], eeg.rate, "eeg"))
        labels = list(yasa.SleepStaging(raw, "EEG").predict().hypno)
    starts = EPOCH_SECONDS * np.arange(len(labels), dtype=float)
    shares = [
        eeg.usable[round(each * eeg.rate) :][: round(EPOCH_SECONDS * eeg.rate)].mean() for each in starts
    ]
    stages = [stage_of(each) if share > 0.5 else UNSCORED for each, share in zip(labels, shares, strict=True)]
    return as_bouts(starts, starts + EPOCH_SECONDS, stages)


def stage_at(bouts: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    at = (np.searchsorted(bouts["start"], times, side="right") - 1).clip(0)
    inside = (times >= bouts["start"].to_numpy()[at]) & (times < bouts["stop"].to_numpy()[at])
    return np.where(inside, bouts["stage"].to_numpy()[at], UNSCORED)


def agreement(automatic: pd.DataFrame, scored: pd.DataFrame) -> tuple[float, float] | None:
    """Return the share of epochs with the same stage, and Cohen's kappa, if both have several stages."""
    middles = np.arange(EPOCH_SECONDS / 2, automatic["stop"].max(), EPOCH_SECONDS)
    ours, theirs = stage_at(automatic, middles), stage_at(scored, middles)
    both = (ours != UNSCORED) & (theirs != UNSCORED)
    if len(set(theirs[both])) < 2:
        return None
    same = float(np.mean(ours[both] == theirs[both]))
    chance = float(sum(np.mean(ours[both] == each) * np.mean(theirs[both] == each) for each in set(ours)))
    return same, (same - chance) / (1 - chance)
