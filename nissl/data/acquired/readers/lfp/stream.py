"""One interface to field potentials, whatever their format."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import pandas as pd
from numpy.typing import NDArray

from nissl.arrays import Floats
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.sessions.series import Series
from nissl.data.sessions.spikes import Spikes
from nissl.phrases import counted, listed

KIND = "lfp"
SLOWEST_HZ = 100
MICROVOLTS = {"v": 1e6, "volt": 1e6, "volts": 1e6, "mv": 1e3, "millivolts": 1e3, "microvolts": 1.0}
MICROVOLTS |= dict.fromkeys(["uv", "µv", "μv"], 1.0)


@dataclass(frozen=True)
class Behaviour:
    """Something else that was sampled, such as speed or force. `read` gives its times and values."""

    read: Callable[[], tuple[Floats, Floats]]
    is_speed: bool = False
    parts: Sequence[str] = ()
    unit: str = "file units"


Marker: TypeAlias = Behaviour | pd.DataFrame
"""What the signal can be set against. Events and intervals are a table of `start`, `stop` and `label`."""


@dataclass(frozen=True)
class Stream:
    """Channels on one clock. `read` takes channels by their place, and samples, and gives a row for each channel.

    `clock` gives the samples' times in seconds, and jumps where recording paused. Without it they count from 0 at
    `rate`, which is 0 if unknown. `sites` say where each channel lies, or what it is. `microvolts` is the size of one
    step of the values, and 0 if unknown.
    """

    channels: Sequence[str]
    rate: float
    samples: int
    read: Callable[[Sequence[int], slice], NDArray[Any]] = field(repr=False)
    clock: Callable[[slice], Floats] | None = field(default=None, repr=False)
    sites: Sequence[str] = ()
    microvolts: float = 0
    markers: Mapping[str, Marker] = field(default_factory=dict, repr=False)
    trials: int = 0
    is_human: bool = False
    sorted_units: Callable[[], Spikes] | None = field(default=None, repr=False)
    series: Series | None = field(default=None, repr=False)

    def summary(self) -> str:
        what = counted(len(self.channels), "channel")
        if not self.rate:
            return f"{what} of {self.samples:,} samples, rate unknown"
        length = f"{self.samples / self.rate:,.0f} s" + (f" in {self.trials} trials" if self.trials else "")
        beside = f", with {listed(self.markers, most=5)}" if self.markers else ""
        return f"{what}, {length} at {self.rate:g} Hz{beside}"


def acquisition(name: str, stream: Stream, **more: Any) -> Acquisition[Stream]:
    stems = [re.sub(r"[\W_]*(?<=[\W_a-z])\d+$", "", each) for each in stream.channels]
    if not any(stream.sites) and 1 < len(set(stems)) < len(stems):
        # CA1_1, CA1_2 and PFC_1 lie in two sites.
        stream = replace(stream, sites=stems)
    names = list(dict.fromkeys([*filter(None, stream.sites), *stream.channels]))
    return Acquisition(KIND, name, stream, stream.summary(), names=names, events=list(stream.markers), **more)


def episodes(starts: Any, stops: Any, labels: Any) -> pd.DataFrame:
    """Return events or intervals in order of time. An event stops where it starts."""
    table = pd.DataFrame({"start": list(starts), "stop": list(stops)}, dtype=float)
    table["label"] = labels if isinstance(labels, str) else [str(each) for each in labels]
    table["stop"] = table[["start", "stop"]].max(axis=1)
    return table.dropna(subset="start").sort_values("start", ignore_index=True)


def by_label(name: str, table: pd.DataFrame, most: int = 24) -> dict[str, Marker]:
    """Return labelled episodes under their common `name`, if they have one, and those of each label under it."""
    labels = [each for each in table["label"].value_counts().index[:most] if each.strip() and each != "nan"]
    whole: dict[str, Marker] = {name: table[table["label"].isin(labels)]} if name and len(labels) > 1 else {}
    return whole | {label: table[table["label"] == label] for label in labels}


def unique(names: Iterable[str]) -> list[str]:
    """Return names that a question can use: a bare number gets a prefix, and a repeated name its place."""
    said = [f"ch{each}" if each.isdecimal() else each for each in names]
    return [each if said.count(each) == 1 else f"{each}_{at}" for at, each in enumerate(said)]
