"""The chosen channels and times of a stream: read in chunks, decimated, cleaned and filtered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import fft, signal

from nissl.arrays import Floats
from nissl.data.acquired.readers.lfp.stream import Stream
from nissl.data.stretches import merged
from nissl.errors import InputError
from nissl.lfp.parameters import edges
from nissl.phrases import listed

Mask = NDArray[np.bool_]
Band = tuple[float, float]
FILE_UNITS = "file units"
CLEANING = (
    "Seconds that were flat or marked invalid were left out, as were those whose range exceeded 6 times the usual "
    "one on half of the channels or 12 times on any. Mains was notched where it stood 6 dB above its neighbours. "
    "Bands were isolated with the squared gain of a fourth-order Butterworth filter, which shifts no phase, and the "
    "Hilbert transform."
)
_CHUNK_VALUES, _MOST_VALUES, _BLOCK = 2**21, 10**8, 16
_SHORTEST_S, _PLAUSIBLE_UV = 0.2, (0.1, 5000)


@dataclass(frozen=True)
class Reading:
    """What is read of a stream. `total` counts the channels that were asked for, of which `picks` may be a part."""

    stream: Stream
    picks: list[int]
    samples: slice
    factor: int
    reference: str
    total: int

    @property
    def rate(self) -> float:
        return self.stream.rate / self.factor

    def site(self, at: int) -> str:
        return self.stream.sites[at] if self.stream.sites else ""

    def references(self) -> dict[int, list[int]]:
        """Return for each channel those whose mean is taken from it. A site's last contact has no bipolar one."""
        if self.reference == "recorded":
            return {at: [] for at in self.picks}
        names, found = self.stream.channels, {}
        for at in self.picks:
            alike = [each for each in range(len(names)) if self.site(each) == self.site(at)]
            if self.reference == "average" and len(alike) > 1:
                found[at] = alike
            elif at + 1 in alike and names[at].rstrip("0123456789") == names[at + 1].rstrip("0123456789"):
                found[at] = [at + 1]
        if not found:
            raise InputError("Another reference needs several channels of one site.")
        return found

    def needed(self) -> list[int]:
        return sorted({each for at, own in self.references().items() for each in (at, *own)})


@dataclass(frozen=True)
class Signal:
    """A row of `values` for each channel. `times` jump over what is missing or was left out."""

    values: NDArray[np.float32]
    times: Floats
    rate: float
    names: Sequence[str]
    sites: Sequence[str] = ()
    unit: str = FILE_UNITS
    notes: Sequence[str] = ()
    seconds_left_out: int = 0
    mains: Sequence[int] = ()

    @cached_property
    def stretches(self) -> NDArray[np.intp]:
        """The first sample of each unbroken stretch, and the one after its last."""
        cuts = np.flatnonzero(abs(np.diff(self.times) * self.rate - 1) > 1.6) + 1
        return np.column_stack([np.r_[0, cuts], np.r_[cuts, len(self.times)]])

    def within(self, intervals: ArrayLike) -> Mask:
        return np.asarray(np.searchsorted(merged(intervals).ravel(), self.times, side="right") % 2 == 1)

    def keeping(self, kept: Mask) -> "Signal":
        return self if kept.all() else replace(self, values=self.values[:, kept], times=self.times[kept])

    def windows(self, length: int, step: int, kept: Mask | None = None) -> NDArray[np.intp]:
        """Return the first samples of the windows that have no break, and lie wholly in what is `kept`."""
        parts = self.stretches
        if kept is not None:
            cuts = np.union1d(parts, np.flatnonzero(np.diff(kept)) + 1)
            parts = np.c_[cuts[:-1], cuts[1:]][kept[cuts[:-1]]]
        own = [np.arange(first, last - length + 1, step) for first, last in parts]
        return np.concatenate([np.empty(0, np.intp), *own])

    def binned(self, values: NDArray[Any], seconds: float) -> Floats:
        """Return the mean of a series that has a value for each sample, in bins of so many seconds."""
        length = max(round(seconds * self.rate), 1)
        return np.asarray(values[self.windows(length, length)[:, None] + np.arange(length)].mean(1, float))

    def frequencies(self, length: int) -> Floats:
        return np.asarray(fft.rfftfreq(length, 1 / self.rate))

    def is_mains(self, hz: Floats) -> Mask:
        """Return which frequencies a notch has touched."""
        return np.asarray((abs(hz[:, None] - np.array(self.mains)) <= 3).any(axis=1))

    def band(self, name: str) -> Band:
        return limited(edges(name), self.rate)

    def analytic(self, channel: int, band: Band) -> NDArray[np.complex64]:
        """Return a channel's band as complex numbers, whose size is its amplitude. Their angle is 0 at its peaks."""
        (low, high), pieces = band, []
        for first, last in self.stretches:
            own = self.values[channel, first:last]
            pad = min(round(self.rate * 3 / min(low, high - low)), len(own) - 1)
            padded = np.pad(own - own.mean(), pad, "reflect", reflect_type="odd")
            size = fft.next_fast_len(len(padded), real=True)
            hz = fft.rfftfreq(size, 1 / self.rate).astype(np.float32).clip(low / 100)
            off = ((hz**2 - low * high) / (hz * (high - low))).clip(-1e4, 1e4)
            gain = 2 / (1 + ((off**2) ** 2) ** 2)
            pieces.append(fft.ifft(fft.rfft(padded, size) * gain, size)[pad : pad + len(own)])
        return np.concatenate(pieces).astype(np.complex64, copy=False)

    def transforms(
        self, starts: NDArray[np.intp], length: int, size: int | None = None
    ) -> Iterator[NDArray[np.complex64]]:
        """Yield each channel's Fourier transforms of Hann windows, scaled so that their square is a density."""
        taper = signal.get_window("hann", length).astype(np.float32)
        taper *= np.sqrt(2 / (self.rate * (taper**2).sum()))
        for values in self.values:
            pieces = np.lib.stride_tricks.sliding_window_view(values, length)[starts]
            yield fft.rfft((pieces - pieces.mean(axis=1, keepdims=True)) * taper, size)


def limited(band: Band, rate: float) -> Band:
    """Return the part of a band that a sampling rate can show. Raises InputError if that is under half of it."""
    low, high = band
    if (low + high) / 2 > 0.45 * rate:
        raise InputError(f"Sampled at {rate:g} Hz, the signal is too slow to show {low:g}–{high:g} Hz.")
    return low, min(high, round(0.45 * rate))


def named(band: str) -> str:
    """Return a band's name, or its range with the unit."""
    return band if band[0].isalpha() else f"{band.replace('-', '–')} Hz"


def in_words(name: str, band: Band) -> str:
    """Return a band as "theta (4–12 Hz)", or only its range if it has no name."""
    span = f"{band[0]:g}–{band[1]:g} Hz"
    return f"{name} ({span})" if name[0].isalpha() else span


def plan(
    stream: Stream,
    contacts: Sequence[str],
    span: tuple[float, float],
    highest: float,
    most: int,
    reference: str,
) -> Reading:
    """Return what to read for frequencies up to `highest`. Of over `most` channels, evenly spaced ones are taken."""
    wanted, sites = {each.casefold() for each in contacts}, stream.sites or [""] * len(stream.channels)
    picks = [
        at
        for at, own in enumerate(zip(stream.channels, sites, strict=True))
        if not wanted or wanted & {each.casefold() for each in own}
    ]
    if not picks:
        raise InputError(
            f"No channel is called {listed(contacts, 'or')}. There are {listed(stream.channels)}."
        )
    first, last = (round(each * stream.rate) for each in span)
    samples = slice(first, min(last or stream.samples, stream.samples))
    if samples.stop - first < stream.rate:
        raise InputError(
            f"The recording lasts {stream.samples / stream.rate:,.0f} s, so that leaves too little."
        )
    factor = 1 if stream.trials else max(int(stream.rate // (2.5 * highest)), 1)
    most = min(most, max(_MOST_VALUES * factor // (samples.stop - first), 2))
    spaced = np.unique(np.linspace(0, len(picks) - 1, min(most, len(picks))).round().astype(int))
    return Reading(stream, [picks[at] for at in spaced], samples, factor, reference, len(picks))


def load(reading: Reading, invalid: ArrayLike = ()) -> Signal:
    """Return the signal, without artefacts and mains, and without the `invalid` intervals."""
    stream, references = reading.stream, reading.references()
    values, times = _decimated(reading)
    names = [
        stream.channels[at] + (f"−{stream.channels[own[0]]}" if len(own) == 1 else "")
        for at, own in references.items()
    ]
    is_live = np.array([np.isfinite(row).mean() > 0.1 and np.nanmax(row) > np.nanmin(row) for row in values])
    if not is_live.any():
        raise InputError("The signal is flat or missing.")
    notes = [] if is_live.all() else [f"Left out as flat: {listed(np.array(names)[~is_live])}."]
    sites = [reading.site(at) for at, own in zip(references, is_live, strict=True) if own]
    whole = Signal(values[is_live], times, reading.rate, np.array(names)[is_live].tolist(), sites)
    whole = whole.keeping(np.isfinite(whole.values).all(axis=0) & np.isfinite(times))
    kept = whole.keeping(~_artefacts(whole) & ~whole.within(invalid))
    lengths = np.diff(kept.stretches).ravel()
    kept = kept.keeping(np.repeat(lengths >= _SHORTEST_S * kept.rate, lengths))
    if len(kept.times) < kept.rate:
        raise InputError("Less than a second of usable signal is left.")
    if (np.diff(kept.times) < 0).any():
        raise InputError("The recording's clock runs backwards in places.")
    size = float(np.median(kept.values[:, : round(10 * kept.rate)].std(axis=1))) * stream.microvolts
    is_scaled = _PLAUSIBLE_UV[0] < size < _PLAUSIBLE_UV[1]
    if stream.microvolts and not is_scaled:
        notes.append(
            f"As stated, the signal's SD would be {size:.2g} µV, so absolute power is in the file's units."
        )
    if is_scaled:
        kept.values[:] *= stream.microvolts
    if mains := _notch(kept):
        notes.append(f"Mains was notched at {listed(mains)} Hz.")
    lost = round((len(times) - len(kept.times)) / kept.rate)
    return replace(
        kept, unit="µV" if is_scaled else FILE_UNITS, notes=notes, seconds_left_out=lost, mains=mains
    )


def _decimated(reading: Reading) -> tuple[NDArray[np.float32], Floats]:
    stream, factor, (first, last) = (
        reading.stream,
        reading.factor,
        (reading.samples.start, reading.samples.stop),
    )
    references, needed = reading.references(), reading.needed()
    rows = {at: row for row, at in enumerate(needed)}
    step = max(_CHUNK_VALUES // len(stream.channels) // factor, 400) * factor
    pieces, times = [], []
    for start in range(first, last, step):
        # The filter reaches 10 of the new samples to each side.
        stop, lead = min(start + step, last), min(start - first, 10 * factor)
        raw = np.asarray(stream.read(needed, slice(start - lead, min(stop + 10 * factor, last))), np.float32)
        if factor > 1:
            level = np.nan_to_num(raw[:, :1])
            raw = thinned(raw - level, factor) + level
        raw = raw[:, lead // factor :][:, : len(range(start, stop, factor))]
        means = {
            own: raw[[rows[at] for at in own]].mean(0) for own in set(map(tuple, references.values())) if own
        }
        pieces.append(np.stack([raw[rows[at]] - means.get(tuple(own), 0) for at, own in references.items()]))
        own_times = stream.clock and stream.clock(slice(start, stop, 1))[::factor].copy()
        times.append(np.arange(start, stop, factor) / stream.rate if own_times is None else own_times)
    return np.hstack(pieces), np.concatenate(times)


def thinned(values: NDArray[np.float32], factor: int) -> NDArray[np.float32]:
    """Decimate each row as SciPy's `resample_poly` does with padding by its edges.

    A block of new samples is one product with a banded matrix, which is several times faster.
    """
    taps = signal.firwin(20 * factor + 1, 1 / factor, window=("kaiser", 5.0)).astype(np.float32)
    banded = np.array([np.pad(taps, (at * factor, (_BLOCK - 1 - at) * factor)) for at in range(_BLOCK)])
    padded = np.pad(values, ((0, 0), (10 * factor, (10 + _BLOCK) * factor)), "edge")
    blocks = np.lib.stride_tricks.sliding_window_view(padded, banded.shape[1], axis=1)[:, :: _BLOCK * factor]
    found = (banded @ blocks.transpose(1, 2, 0)).reshape(-1, len(values))
    return np.asarray(found[: -(-values.shape[1] // factor)].T)


def _artefacts(own: Signal) -> Mask:
    if not len(own.times):
        return np.zeros(0, bool)
    starts = np.arange(0, len(own.times), round(own.rate))
    ranges = np.maximum.reduceat(own.values, starts, axis=1) - np.minimum.reduceat(own.values, starts, axis=1)
    ratios = ranges / [[np.median(row[row > 0]) if row.any() else 1] for row in ranges]
    usual = np.median(ratios, axis=0)
    is_bad = (usual > 6) | (usual < 1e-3) | (ratios.max(axis=0) > 12)
    return np.repeat(is_bad, np.diff(np.r_[starts, len(own.times)]))


def _notch(own: Signal) -> list[int]:
    """Remove mains and its harmonics in place, where they stand out on any channel, and return them."""
    length = round(own.rate)
    if len(starts := own.windows(length, length)) < 5:
        return []
    power = np.array(
        [(abs(each) ** 2).mean(0) for each in own.transforms(starts[:: len(starts) // 200 + 1], length)]
    )
    found = []
    for hz in sorted({each for mains in (50, 60) for each in range(mains, power.shape[1] - 5, mains)}):
        beside = np.maximum(power[:, hz - 4 : hz - 1].mean(axis=1), power[:, hz + 2 : hz + 5].mean(axis=1))
        if (power[:, hz] > 4 * beside).any():
            found.append(hz)
            for first, last in own.stretches:
                piece = own.values[:, first:last]
                piece[:] = signal.filtfilt(
                    *signal.iirnotch(hz, hz / 2, own.rate), piece, method="gust", irlen=3 * length
                )
    return found
