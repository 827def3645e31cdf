"""Single-trial power over time and frequency."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from mne.time_frequency import tfr_array_morlet, tfr_array_multitaper
from numpy.typing import NDArray
from scipy import signal

from nissl import output
from nissl.arrays import Floats
from nissl.eeg.evoked import samples
from nissl.eeg.evoked.design import EventDesign
from nissl.eeg.evoked.epochs import Cut, Epochs, require_room, times_of
from nissl.eeg.evoked.samples import Sample, minus_baseline
from nissl.eeg.methods import milliseconds
from nissl.errors import InputError
from nissl.parameters import band_edges

_MOST_FREQUENCIES = 19
_STEP_SECONDS = 0.05
_ROWS_AT_ONCE = 256
_TIME_BANDWIDTH = 3


@dataclass(frozen=True)
class Transform:
    """Every frequency has the same length of window, so all are smeared alike in time."""

    method: str
    frequencies: Floats
    start: float
    stop: float

    @classmethod
    def of(cls, method: str, bands: Sequence[str], window: tuple[float, float], rate: float) -> Self:
        edges = [edge for band in bands for edge in band_edges(band)]
        low, high = min(edges), min(max(edges), 0.4 * rate)
        if high <= low:
            raise InputError(f"Recordings at {rate:g} Hz resolve nothing above {high:g} Hz.")
        return cls(method, np.linspace(low, high, min(_MOST_FREQUENCIES, 2 + int(high - low - 0.5))), *window)

    @property
    def seconds(self) -> float:
        """Long enough for two cycles of the lowest frequency."""
        return max(0.5, 2 / float(self.frequencies[0]))

    @property
    def baseline(self) -> tuple[float, float]:
        """It ends early, since power is smeared back in time."""
        first = min(self.start, 0)
        return first - self.seconds, first - 0.4 * self.seconds

    @property
    def cut(self) -> Cut:
        margin, (low, high) = 0.8 * self.seconds, self.frequencies[[0, -1]]
        return Cut(self.baseline[0] - margin, self.stop + margin, low / 4, 1.125 * high)

    def require_room(self, design: EventDesign) -> None:
        """Refuse trials whose power would not fit into memory."""
        times = times_of(design, self.cut)
        require_room(design, len(self.frequencies) * len(times[self._kept(times)]))

    def _kept(self, times: Floats) -> slice:
        first, last = np.searchsorted(times, [self.baseline[0], self.stop])
        return slice(int(first), int(last) + 1, max(1, round(_STEP_SECONDS / np.diff(times).mean())))

    def responses(self, design: EventDesign, enough: int) -> list[Sample]:
        """Return the power of people if there are `enough`, or else of each one's trials, and record the method."""
        found = samples.gather(design, self.cut, self.decibels, enough)
        hertz, (first, last) = self.frequencies, self.baseline
        kernel = (
            "Morlet wavelets"
            if self.method == "morlet"
            else f"DPSS tapers (time-bandwidth product {_TIME_BANDWIDTH})"
        )
        whose = (
            "each trial's own mean" if len(design.names) == 1 else "the mean over all of a recording's trials"
        )
        output.method(
            "measure",
            f"Each trial's power was computed with {kernel} at {len(hertz)} evenly spaced frequencies from "
            f"{hertz[0]:g} to {hertz[-1]:g} Hz, with {self.seconds:.3g} cycles for each Hz, and kept every "
            f"{1000 * np.diff(found[0].times).mean():.3g} ms. It was taken in dB (10 log10) before any averaging, and "
            f"{whose} from {milliseconds(first, last)} was subtracted at each channel and frequency.",
            software=["mne"],
        )
        samples.record_averaging(found)
        return found

    def decibels(self, epochs: Epochs) -> Epochs:
        """Each trial's log power minus the baseline's. Logs come first: a ratio of powers is biased upwards."""
        kept = self._kept(epochs.times)
        logs = replace(epochs, values=self._log_power(epochs, kept), times=epochs.times[kept], unit="dB")
        if not epochs.labels.any():
            return minus_baseline(logs, *self.baseline)
        # Between events, each trial's own baseline would only add its noise to every time. A run shares one.
        levels = logs.values[..., logs.times <= self.baseline[1]].mean(axis=-1, keepdims=True)
        for run in np.unique(epochs.runs):
            levels[epochs.runs == run] = levels[epochs.runs == run].mean(axis=0)
        logs.values[:] -= levels
        return logs

    def _log_power(self, epochs: Epochs, kept: slice) -> Floats:
        """Return 10 log10 of MNE's power at the kept times, in single precision.

        Few times are kept, and a product with the kernels at each is far quicker than a convolution.
        """
        length, centres = len(epochs.times), range(len(epochs.times))[kept]
        kernels = self._kernels(1 / float(np.diff(epochs.times).mean()), length)
        reach, rows = len(kernels) // 2, epochs.values.reshape(-1, length)
        power = np.empty((len(rows), len(self.frequencies), len(centres)), np.float32)
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            batch = np.pad(rows[first : first + _ROWS_AT_ONCE].astype(np.float32), ((0, 0), (reach, reach)))
            parts = np.array([kernels.T @ batch[:, at : at + len(kernels)].T for at in centres])
            squares = (
                np.square(parts).reshape(len(centres), -1, len(self.frequencies), len(batch)).sum(axis=1)
            )
            power[first : first + _ROWS_AT_ONCE] = 10 * np.log10(squares).T
        return power.reshape(*epochs.values.shape[:2], *power.shape[1:])  # type: ignore[return-value]

    def _kernels(self, rate: float, length: int) -> NDArray[np.float32]:
        """Return lags by the real and imaginary parts of each taper at each frequency: MNE's response to an impulse."""
        impulse = signal.unit_impulse(length | 1, "mid")[None, None]
        asked = (impulse, rate, self.frequencies, self.frequencies * self.seconds)
        if self.method == "morlet":
            waves = tfr_array_morlet(*asked, output="complex", verbose="error")[0]
        else:
            tapered, weights = tfr_array_multitaper(
                *asked, time_bandwidth=_TIME_BANDWIDTH, output="complex", return_weights=True, verbose="error"
            )
            waves = tapered[0, 0] * (weights * np.sqrt(2 / np.sum(weights**2, axis=0)))[..., None]
        parts = np.concatenate([waves.real, waves.imag]).reshape(-1, length | 1).T[::-1]
        heights = np.abs(parts).max(axis=1)
        inside = np.flatnonzero(heights > 1e-9 * heights.max())
        spare = min(inside[0], len(parts) - 1 - inside[-1])
        return parts[spare : len(parts) - spare].astype(np.float32)
