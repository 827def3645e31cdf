"""EEG at 64 channels, in an oddball task and at rest."""

from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy import signal

from nissl.benchmarks.speed.contests import Contest, Inputs

_HEADER = """Brain Vision Data Exchange Header File Version 1.0
[Common Infos]
DataFile={stem}.eeg
DataFormat=BINARY
DataOrientation=MULTIPLEXED
NumberOfChannels=64
SamplingInterval={interval}
[Binary Infos]
BinaryFormat=INT_16
[Channel Infos]
{channels}
"""


def _study(folder: Path, task: str, people: int, minutes: int, rate: int) -> None:
    """Simulate a posterior alpha wave that is weaker in patients. A target damps it, and evokes a parietal wave."""
    random, count = np.random.default_rng(0), 60 * minutes * rate
    names = mne.channels.make_standard_montage("biosemi64").ch_names
    channels = "\n".join(f"Ch{at}={name},,0.1,uV" for at, name in enumerate(names, 1))
    parietal, posterior = (
        np.strings.startswith(names, "P") | np.strings.startswith(names, x) for x in ("CP", "O")
    )
    noise = random.standard_normal((64, count), "f4")
    background = signal.lfilter([2], [1, -0.97], noise).T.astype("f4", order="C")
    resonance = np.exp(2 * np.pi * (10j - 0.7) / rate)
    evoked = np.exp(-0.5 * ((np.arange(rate) / rate - 0.35) / 0.06) ** 2)
    for person in range(people):
        alpha = signal.lfilter([1], [1, -resonance], random.standard_normal(count))
        alpha *= random.lognormal(1.6 if person % 2 else 2.3, 0.15) / alpha.std()
        onsets = np.arange(2, 60 * minutes - 4, 1.5)
        onsets = np.round(rate * (onsets + random.uniform(0, 0.2, len(onsets)))).astype(int)
        is_target, wave, height = random.random(len(onsets)) < 0.2, np.zeros(count), random.normal(5, 1)
        for onset in onsets[is_target] if task == "oddball" else ():
            wave[onset : onset + rate] = height * evoked
            alpha[onset : onset + rate] *= 1 - 0.6 * np.hanning(rate)
        gains = posterior * np.exp(1j * np.linspace(0, 8, 64))
        mixing = np.eye(64) + random.normal(0, 0.1, (64, 64))
        tenths = np.roll(background, 7919 * person, axis=0) @ (10 * mixing).astype("f4")
        tenths += np.c_[alpha.real, alpha.imag, wave].astype("f4") @ (
            10 * np.array([gains.real, gains.imag, parietal], "f4")
        )
        home, stem = folder / f"sub-{person + 1:02}" / "eeg", f"sub-{person + 1:02}_task-{task}"
        home.mkdir(parents=True, exist_ok=True)
        tenths.astype("<i2").tofile(home / f"{stem}_eeg.eeg")
        header = _HEADER.format(stem=f"{stem}_eeg", interval=10**6 // rate, channels=channels)
        (home / f"{stem}_eeg.vhdr").write_text(header, encoding="utf-8")
        if task == "oddball":
            events = {
                "onset": onsets / rate,
                "duration": 0,
                "trial_type": np.where(is_target, "target", "standard"),
            }
            pd.DataFrame(events).to_csv(home / f"{stem}_events.tsv", sep="\t", index=False)
    table = {
        "participant_id": [f"sub-{person + 1:02}" for person in range(people)],
        "group": np.resize(["control", "patient"], people),
        "age": random.integers(20, 70, people),
    }
    pd.DataFrame(table).to_csv(folder / "participants.tsv", sep="\t", index=False)


_SHORT = ("6 people, 64 channels at 250 Hz, 2 min", ("oddball", 6, 2, 250))
ODDBALL = Inputs(
    _study, {"small": _SHORT, "lab": ("12 people, 64 channels at 1 kHz, 15 min", ("oddball", 12, 15, 1000))}
)
FEWER = Inputs(
    _study,
    {
        "small": _SHORT,
        "lab": ("only 6 people, 64 channels at 1 kHz, 15 min", ("oddball", 6, 15, 1000)),
    },
)
REST = Inputs(
    _study,
    {
        "small": ("12 people, 64 channels at 250 Hz, 1 min", ("rest", 12, 1, 250)),
        "lab": ("24 people, 64 channels at 500 Hz, 5 min", ("rest", 24, 5, 500)),
    },
)
CONTESTS = [
    Contest("erp_contrast", ODDBALL, "compare the P300 of target vs standard", "MNE", "use a rank test"),
    Contest("time_frequency", FEWER, "time-frequency power of target vs standard", "MNE"),
    # The script's tangent space is not Nissl's log-Cholesky coordinates, and it permutes no labels.
    Contest(
        "decode_eeg_trials", FEWER, "decode target vs standard from single trials", "MNE, pyRiemann", "", 0.05
    ),
    Contest("eeg_quality", ODDBALL, "check the quality of the EEG and save cleaned copies", "MNE"),
    Contest("band_power", REST, "compare alpha power in patients vs controls", "MNE", "control for age"),
    Contest(
        "aperiodic_peaks",
        REST,
        "compare the aperiodic exponent and alpha peak in patients vs controls",
        "MNE, specparam",
        "control for age",
    ),
    Contest(
        "eeg_connectivity",
        REST,
        "compare wPLI connectivity in patients vs controls",
        "MNE-Connectivity",
        "control for age",
    ),
]
