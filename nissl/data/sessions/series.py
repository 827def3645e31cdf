"""Anything sampled over time: voltages, fluorescence, positions."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nissl.arrays import Floats
from nissl.data.sessions.curation import Curation
from nissl.errors import InputError

OF_CELLS = ("fluorescence", "activity")
"""The kinds of series that hold a trace for each cell or electrode."""
_ALL = slice(None)
_BLOCK_VALUES = 20_000_000


@dataclass(frozen=True)
class Series:
    """A trace that is read only when asked for. Time is the first axis.

    `rate` is in Hz, and None where samples are irregular or their rate is unknown.

    ROIs that a curator rejected are not among its channels: `curation` has the verdict, `rejected` names them,
    and `cells` the others. `raw` says whether fluorescence still has its baseline, where the format tells.
    `needs` are further parts of the file that it is read with, and `doubts` should be told with any result.
    """

    name: str
    kind: str
    unit: str
    shape: tuple[int, ...]
    rate: float | None
    read: Callable[[tuple[Any, ...]], Floats] = field(repr=False)
    clock: Callable[[slice], Floats] = field(repr=False)
    sweep: int | None = None
    electrode: str = ""
    downloaded: bool = True
    curation: Curation | None = field(default=None, repr=False)
    cells: tuple[str, ...] = field(default=(), repr=False)
    rejected: tuple[str, ...] = field(default=(), repr=False)
    raw: bool | None = None
    needs: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()
    is_stamped: bool = field(default=False, repr=False)
    is_guessed: bool = field(default=False, repr=False)
    """Whether only its name or its place gives its `kind`."""

    def times(self, samples: slice = _ALL) -> Floats:
        """Return when each sample was taken, in seconds on the session's clock."""
        return self.clock(self._forward(samples))

    def values(self, samples: slice = _ALL, channels: int | slice | None = None) -> Floats:
        """Return the samples in `unit`, with every gain and offset applied."""
        if channels is not None and len(self.shape) < 2:
            raise InputError(f"{self.name} has a single channel, so leave out `channels`.")
        samples = self._forward(samples)
        return self.read((samples,) if channels is None else (samples, channels))

    def parts(self, samples: slice = _ALL, channels: Sequence[int] = ()) -> list[str]:
        """Return what to fetch of an archive's NWB file to read these samples and channels, as a card's `parts`."""
        samples = self._forward(samples)
        if not channels and samples.stop - samples.start == self.shape[0]:
            return [self.name, *self.needs]
        window = f"{self.name}/data[{samples.start}:{samples.stop};{','.join(map(str, channels))}]"
        return [window, *([f"{self.name}/timestamps"] if self.is_stamped else []), *self.needs]

    def _forward(self, samples: slice) -> slice:
        start, stop, step = samples.indices(self.shape[0])
        if step < 0:
            raise InputError(f"samples must run forward in time, got a step of {step}.")
        return slice(start, max(start, stop), step)


class Sweep(NamedTuple):
    """An intracellular response, and what was injected meanwhile if the file says so."""

    response: Series
    stimulus: Series | None


def curated(series: Series, curation: Curation | None) -> Series:
    """Return a series of ROIs without the rejected ones. The others keep their numbers as names."""
    if not curation:
        return series
    kept = np.flatnonzero(curation.kept)

    def read(index: tuple[Any, ...]) -> Floats:
        wanted = kept[index[1:]]
        if not wanted.ndim:
            return series.read((index[0], int(wanted)))
        # In blocks, since most ROIs may be rejected ones.
        samples, size = range(series.shape[0])[index[0]], max(_BLOCK_VALUES // len(curation.kept), 1)
        blocks = (samples[at : at + size] for at in range(0, max(len(samples), 1), size))
        return np.vstack([series.read((slice(own.start, own.stop, own.step),))[:, wanted] for own in blocks])

    shape = (series.shape[0], len(kept))
    cells, rejected = (tuple(map(str, each)) for each in (kept, np.flatnonzero(~curation.kept)))
    return replace(series, shape=shape, read=read, curation=curation, cells=cells, rejected=rejected)


def regular_clock(start: float, rate: float) -> Callable[[slice], Floats]:
    return lambda samples: start + np.arange(samples.start, samples.stop, samples.step, dtype=float) / rate


def refusing(reason: str) -> Callable[[slice], Floats]:
    """Return the clock of a series whose times cannot be known."""

    def clock(_: slice) -> Floats:
        raise InputError(reason)

    return clock


def pair_sweeps(series: Sequence[Series]) -> list[Sweep]:
    """Return responses in the order of their numbers, each with the one stimulus of its number and electrode."""
    stimuli = defaultdict(list)
    for each in series:
        if each.kind == "stimulus" and each.sweep is not None:
            stimuli[each.sweep, each.electrode].append(each)
    only: dict[tuple[int | None, str], Series] = {
        key: own[0] for key, own in stimuli.items() if len(own) == 1
    }
    responses = sorted((each for each in series if each.kind == "sweep"), key=lambda each: each.sweep or 0)
    return [Sweep(each, only.get((each.sweep, each.electrode))) for each in responses]
