"""The power spectrum of one resting recording."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, signal

from nissl import cache, output
from nissl.arrays import Floats
from nissl.data.signals import cleaning
from nissl.data.signals.artefacts import removal
from nissl.data.signals.caching import fingerprints
from nissl.data.signals.recordings import Recording
from nissl.eeg import methods
from nissl.eeg.removed import Removed
from nissl.eeg.variants import MAIN, Treatment
from nissl.errors import InputError

EPOCH_SECONDS = 4
WINDOW_SECONDS = 2
LOWEST_HZ = 1.0
_FILTER_ORDER = 4
_VALUES_AT_ONCE = 2**19
HIGH_PASS = (
    f"The signals were high-pass filtered at {LOWEST_HZ / 2:g} Hz (Butterworth of order {_FILTER_ORDER}, run forwards "
    f"and backwards for zero phase, with {EPOCH_SECONDS} s mirrored at each end)"
)


class Sensor(NamedTuple):
    """`scale` takes SI values to `unit`."""

    name: str
    scale: float
    unit: str
    squared: str


SENSORS = {
    "eeg": Sensor("scalp EEG", 1e6, "µV", "µV²"),
    "mag": Sensor("MEG magnetometers", 1e15, "fT", "fT²"),
    "grad": Sensor("MEG gradiometers", 1e13, "fT/cm", "(fT/cm)²"),
}


class Averaged(NamedTuple):
    """The mean over so many `epochs`."""

    values: Floats
    epochs: int


@dataclass(frozen=True)
class Spectrum:
    """Power per Hz in the sensor's unit squared, channels by frequencies. A flat or bad channel's row is NaN."""

    treated: Mapping[Treatment, Averaged]
    removed: Removed
    digest: str

    @property
    def power(self) -> Floats:
        return self.treated[MAIN].values


class Epoched(NamedTuple):
    """Which channels are good, their clean epochs, and what was removed on the way."""

    good: NDArray[np.bool_]
    epochs: list[Floats]
    removed: Removed


def frequencies(highest: float) -> Floats:
    return np.arange(0, highest + 1e-9, 1 / WINDOW_SECONDS)


def samples_of(raw: mne.io.BaseRaw, channels: Sequence[str]) -> Floats:
    """Channels of one type, in that sensor's unit."""
    kind = raw.get_channel_types(list(channels))[0]
    samples: Floats = raw.get_data(picks=list(channels))
    samples *= SENSORS.get(kind, SENSORS["eeg"]).scale
    return samples


def digest_of(samples: Floats) -> str:
    """Return what tells a copy from another recording. Part of a long one's samples is enough for that."""
    return hashlib.sha256(samples[:, :: 1 + samples.size // 2**21].astype(np.float32).tobytes()).hexdigest()


def in_average(raw: mne.io.BaseRaw, channels: Sequence[str]) -> NDArray[np.bool_]:
    """Mark the channels that take the average reference. MEG has no reference to replace."""
    return cleaning.in_average(channels) & (raw.get_channel_types(list(channels))[0] not in ("mag", "grad"))


def resting_spectrum(
    raw: mne.io.BaseRaw, channels: Sequence[str], highest: float, average: bool = True, clean: bool = True
) -> Spectrum:
    """Return the spectrum of a recording's clean epochs by Welch's method, also under each other treatment."""
    rate = float(raw.info["sfreq"])
    samples = samples_of(raw, channels)
    digest = digest_of(samples)
    cleaned, epochs, seconds = _epochs(raw, channels, samples, False, clean, WINDOW_SECONDS)
    pool, grid = in_average(raw, channels)[cleaned.good], frequencies(highest)
    hertz, by_reference = _per_epoch(epochs, pool, rate, highest)
    treated = {}
    for is_other in (False, True) if pool.any() else (False,):
        swing, densities = by_reference[average != is_other and True in by_reference]
        for treatment in (Treatment(is_other), Treatment(is_other, is_strict=True)):
            kept = treatment.kept(swing, seconds)
            power = np.full((len(channels), len(grid)), np.nan)
            if len(kept):
                power[cleaned.good] = [np.interp(grid, hertz, row) for row in densities[kept].mean(axis=0)]
            treated[treatment] = Averaged(power, len(kept) * seconds // EPOCH_SECONDS)
    return Spectrum(treated, _removed(cleaned, rate, treated[MAIN].epochs), digest)


def _per_epoch(
    epochs: Sequence[Floats], pool: NDArray[np.bool_], rate: float, highest: float
) -> tuple[Floats, dict[bool, tuple[Floats, Floats]]]:
    """Return the frequencies, and each epoch's swing and density without and with the average reference.

    A reference is linear, so one Fourier transform serves both.
    """
    hertz = window_frequencies(rate)
    hertz = hertz[hertz <= highest + 1]
    found: dict[bool, list[tuple[Floats, Floats]]] = {False: [], True: []} if pool.any() else {False: []}
    for batch in batches(epochs):
        waves = welch_waves(batch, rate, len(hertz))
        for is_averaged, own in found.items():
            for each in (batch, waves) if is_averaged else ():
                cleaning.subtract_average(each.swapaxes(0, 1), pool)
            own.append((np.ptp(batch, axis=2), (waves.real**2 + waves.imag**2).mean(axis=2)))
    return hertz, {
        key: (np.vstack([swing for swing, _ in own]), np.vstack([density for _, density in own]))
        for key, own in found.items()
    }


def batches(epochs: Sequence[Floats]) -> Iterator[Floats]:
    """Yield copies of the epochs, stacked so few at a time that they stay in the processor's cache."""
    count = 1 + _VALUES_AT_ONCE // epochs[0].size
    return (np.stack(epochs[first : first + count]) for first in range(0, len(epochs), count))


def window_frequencies(rate: float) -> Floats:
    return np.asarray(fft.rfftfreq(round(WINDOW_SECONDS * rate), 1 / rate))


def welch_waves(epochs: Floats, rate: float, count: int) -> Any:
    """Return windows by the first `count` frequencies in the place of samples. Their mean square is Welch's density."""
    length, hertz = round(WINDOW_SECONDS * rate), window_frequencies(rate)[:count]
    taper = signal.get_window("hann", length)
    windows = sliding_window_view(epochs, length, axis=-1)[..., :: length - length // 2, :]
    windows = windows - windows.mean(axis=-1, keepdims=True)
    windows *= taper.astype(epochs.dtype)
    sides = np.where((hertz > 0) & ~np.isclose(hertz, rate / 2), 2, 1)
    return fft.rfft(windows)[..., :count] * np.sqrt(sides / rate / (taper @ taper), dtype=epochs.dtype)


def record_epochs(removed: Sequence[Removed]) -> None:
    """Record the filter, the epochs and their rejection. `removed` has an entry for each person and condition."""
    total = Removed.total(removed)
    short = (
        f" Where blinks were cut out, epochs followed each other from the end of each cut, and for spectra lasted "
        f"{WINDOW_SECONDS} s."
    )
    output.method(
        "preprocessing",
        f"{HIGH_PASS}, and cut from their start into consecutive epochs of {EPOCH_SECONDS} s."
        f"{short if total.is_bridged else ''} "
        f"{cleaning.rejection_rule('any good channel')} Of {total.kept + total.rejected:,} epochs, "
        f"{total.rejected:,} were lost, which left {methods.ranged(each.kept for each in removed)} for each person.",
        software=["scipy"],
    )


def record_welch() -> None:
    output.method(
        "measure",
        f"Each channel's power spectral density was estimated within each epoch by Welch's method (Hann windows of "
        f"{WINDOW_SECONDS} s with their mean removed, 50% overlap, steps of {1 / WINDOW_SECONDS:g} Hz), and averaged "
        "over epochs.",
        cites=["welch1967"],
        software=["scipy"],
    )


def remembered(
    recording: Recording, channels: Sequence[str], highest: float, average: bool, clean: bool = True
) -> tuple[Spectrum, list[str]]:
    """Return a recording's spectrum and what was mended in reading it. With a cache, it is computed once."""
    sources = [Path(__file__).with_stem(name) for name in ("spectra", "removed", "variants")]
    key = os.environ.get(cache.VARIABLE) and cache.key(
        fingerprints.of_recording(recording),
        fingerprints.of_code(*sources),
        channels,
        highest,
        average,
        clean,
    )
    if key and (kept := cache.recall(key)):
        removed = Removed.model_validate_json(str(kept["removed"]))
        parts = zip(kept["treatments"].tolist(), kept["power"], kept["epochs"].tolist(), strict=True)
        treated = {Treatment(*flags): Averaged(power, epochs) for flags, power, epochs in parts}
        return Spectrum(treated, removed, str(kept["digest"])), kept["notes"].tolist()
    raw, notes = recording.load_with_notes(highest)
    found = resting_spectrum(raw, channels, highest, average, clean)
    if key:
        cache.keep(
            key,
            notes=np.array(notes, dtype=str),
            treatments=list(found.treated),
            power=[each.values for each in found.treated.values()],
            epochs=[each.epochs for each in found.treated.values()],
            removed=found.removed.model_dump_json(),
            digest=found.digest,
        )
    return found, notes


def clean_epochs(raw: mne.io.BaseRaw, channels: Sequence[str], clean: bool = True) -> Floats:
    """Return the clean epochs by channels by samples, in µV. A bad channel is NaN."""
    good, epochs, _ = cut(raw, channels, samples_of(raw, channels), clean=clean)
    kept = np.full((len(epochs), len(channels), epochs[0].shape[1]), np.nan)
    kept[:, good] = epochs
    return kept


def cut(
    raw: mne.io.BaseRaw,
    channels: Sequence[str],
    samples: Floats,
    average: bool = True,
    clean: bool = True,
    treatment: Treatment = MAIN,
) -> Epoched:
    """Clean `samples` in place, high-pass them at 0.5 Hz, and return their 4 s epochs without gaps or artefacts."""
    average = average != treatment.has_other_reference
    cleaned, epochs, _ = _epochs(raw, channels, samples, average, clean, EPOCH_SECONDS)
    swing = np.array([np.ptp(epoch, axis=1) for epoch in epochs])
    kept = cleaning.free_of_artefacts(swing, EPOCH_SECONDS, treatment.ratio)
    return Epoched(cleaned.good, [epochs[at] for at in kept], _removed(cleaned, raw.info["sfreq"], len(kept)))


def _epochs(
    raw: mne.io.BaseRaw, channels: Sequence[str], samples: Floats, average: bool, clean: bool, shortest: int
) -> tuple[removal.Cleaned, list[Floats], int]:
    """Return what cleaning found, the good channels' filtered epochs, and their length in seconds.

    A headset's blinks cannot be subtracted. Its epochs lie between them, and last only `shortest` seconds.
    """
    rate = float(raw.info["sfreq"])
    cleaned = removal.clean(
        raw, channels, samples, round(EPOCH_SECONDS * rate), average=average, artefacts=clean
    )
    seconds = shortest if cleaned.spoiled.any() else EPOCH_SECONDS
    length, epochs = round(seconds * rate), []
    good = samples if cleaned.good.all() else samples[cleaned.good]
    for stretch in cleaned.stretches:
        high_pass(filtered := good[:, stretch], rate)
        epochs += [filtered[:, at : at + length] for at in epoch_starts(cleaned.spoiled[stretch], length)]
    if len(epochs) * seconds < cleaning.MIN_EPOCHS * EPOCH_SECONDS:
        raise InputError(f"less than {cleaning.MIN_EPOCHS * EPOCH_SECONDS} s free of blinks")
    return cleaned, epochs, seconds


def _removed(cleaned: removal.Cleaned, rate: float, kept: int) -> Removed:
    possible = sum((each.stop - each.start) // round(EPOCH_SECONDS * rate) for each in cleaned.stretches)
    return Removed.of(cleaned, rate, kept, max(0, possible - kept))


def epoch_starts(spoiled: NDArray[np.bool_], length: int) -> list[int]:
    """Return the first sample of each epoch that fits between the spoiled samples."""
    edges = np.flatnonzero(np.diff(spoiled, prepend=True, append=True)).reshape(-1, 2)
    return [at for first, last in edges.tolist() for at in range(first, last - length + 1, length)]


def high_pass(piece: Floats, rate: float) -> None:
    """Take the drift off an unbroken stretch of at least one epoch, in place."""
    # The corner lies below the lowest band, which a zero-phase filter would otherwise cut into.
    highpass = signal.butter(_FILTER_ORDER, LOWEST_HZ / 2, "highpass", fs=rate, output="sos")
    # SciPy pads by a few samples, which leaves a slow swing at each end that depends on the rate.
    cleaning.filter_in_place(highpass, piece, round(EPOCH_SECONDS * rate) - 1)
