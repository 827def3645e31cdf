"""The few channels of a night that are analysed, in µV and at a rate that sleep needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import signal

from nissl.arrays import Floats
from nissl.data.acquired.readers.sleep.night import Night
from nissl.data.channels import plain_name, site
from nissl.data.signals import amplitude
from nissl.data.signals.formats.opened import Opened
from nissl.data.signals.recordings import Header, Recording
from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.study.facts import ASKED

UNIT_FACT = "signal.unit"
_PREFERRED = ("C3", "C4", "Cz", "F3", "F4", "Fz", "Fpz")
_SLOWEST_HZ, _FASTEST_HZ = 100, 128
_MICROVOLTS = {"uv": 1.0, "µv": 1.0, "mv": 1e3, "v": 1e6}


@dataclass(frozen=True)
class Signal:
    """`values` are channels by samples. `usable` marks what is neither missing, flat nor marked bad."""

    values: Floats
    rate: float
    usable: NDArray[np.bool_]
    skips: Sequence[tuple[float, float]] = ()

    def during(self, bouts: pd.DataFrame, stages: Sequence[str]) -> NDArray[np.bool_]:
        """Mark the usable samples of these stages."""
        inside = np.zeros(len(self.usable), bool)
        times = bouts.loc[bouts["stage"].isin(stages), ["start", "stop"]].to_numpy()
        times = times - sum(np.clip(times - start, 0, length) for start, length in self.skips)
        for first, last in np.rint(times.clip(0) * self.rate).astype(int):
            inside[first:last] = True
        return inside & self.usable


class Source(NamedTuple):
    """A night's channels, which are read only if what is wanted of them is not remembered."""

    night: Night
    channels: list[str]
    unit: str
    is_on_clock: bool = False

    def read(self) -> Signal:
        assert self.night.recording
        return read(self.night.recording, self.channels, self.unit, self.is_on_clock)


def channels_of(header: Header, named: Sequence[str]) -> list[str]:
    """Return the channels that were named, or else the one nearest to where sleep is scored."""
    electrodes = {name: name.partition("-")[0] for name in header.channels}
    if not electrodes:
        raise InputError("It has no EEG channel.")
    if not named:
        ranks = {name: _PREFERRED.index(own) for name, own in electrodes.items() if own in _PREFERRED}
        placed = [name for name, own in electrodes.items() if site(own) or "eeg" in name.casefold()]
        return [min(ranks, key=ranks.__getitem__) if ranks else (placed or header.channels)[0]]
    found = []
    for name in (each if each in electrodes else plain_name(each) for each in named):
        if not (
            fitting := [name]
            if name in electrodes
            else [own for own in electrodes if electrodes[own] == name]
        ):
            raise InputError(f"It has no channel {name}, only {listed(header.channels, most=20)}.")
        found.append(fitting[0])
    return found


def factors_of(recording: Recording, opened: Opened, channels: list[str], stated: str) -> list[float]:
    """Return what turns these channels into µV. Raises Ambiguous if their amplitude is implausible."""
    spreads = amplitude.spreads(amplitude.excerpts(opened.raw, channels))
    if not spreads.all():
        raise InputError(f"{listed(np.compress(spreads == 0, channels).tolist())} is flat.")
    factors, notes = recording.scaling(opened, dict(zip(channels, spreads, strict=True)))
    if amplitude.IMPLAUSIBLE not in notes:
        return [1e6 * factors[name] for name in channels]
    if stated.casefold() not in _MICROVOLTS:
        raise Ambiguous(
            f"The amplitude of {channels[0]} is implausible in the unit that its file gives. What are its values in?",
            ASKED,
            [f"{UNIT_FACT}={unit}" for unit in ("uV", "mV", "V")],
        )
    return [_MICROVOLTS[stated.casefold()] / opened.units.get(name, ("", 1.0))[1] for name in channels]


def read(recording: Recording, channels: list[str], unit: str, is_on_clock: bool = False) -> Signal:
    """Read these channels. `is_on_clock` says that the hypnogram's times count the recording's pauses."""
    with recording.opening() as (opened, _):
        raw, native = opened.raw, float(opened.raw.info["sfreq"])
        ratio = Fraction(np.clip(native, _SLOWEST_HZ, _FASTEST_HZ) / native).limit_denominator(2000)
        rate, rows, usable = native * ratio, [], []
        for name, factor in zip(channels, factors_of(recording, opened, channels, unit), strict=True):
            row = raw.get_data([raw.ch_names.index(name)])[0] * factor
            seconds = np.ptp(
                row[: len(row) // round(native) * round(native)].reshape(-1, round(native)), axis=1
            )
            row = np.nan_to_num(row - np.nanmedian(row[:: round(native)]), copy=False)
            rows.append(signal.resample_poly(row, ratio.numerator, ratio.denominator) if ratio != 1 else row)
            places = (np.arange(len(rows[-1])) / ratio.numerator * ratio.denominator / round(native)).astype(
                int
            )
            usable.append((seconds > 0)[places.clip(max=len(seconds) - 1)])
        good = np.all(usable, axis=0)
        for each in raw.annotations:
            if each["description"].casefold().startswith("bad"):
                first = max(0, round((each["onset"] - raw.first_time) * rate))
                good[first : first + 1 + round(each["duration"] * rate)] = False
        return Signal(np.array(rows), rate, good, opened.skips if is_on_clock else ())
