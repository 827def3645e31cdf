"""From a recording to a model's windows: read on the host, then cleaned and filtered on the device."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import mne
import numpy as np
import torch
from torch import Tensor

from nissl.data.signals import cleaning
from nissl.data.signals.recordings import Recording
from nissl.errors import InputError
from nissl.model_cache.devices import Batches, Deadline, Device
from nissl.model_cache.filtering import Filters, condition
from nissl.model_cache.inputs import Conditioning
from nissl.phrases import listed

# Samples filtered at once: what stays in a processor's cache, and what keeps a GPU busy.
_SAMPLES_AT_ONCE = {"cpu": 2**19, "cuda": 2**26}
_FEWEST_TO_INTERPOLATE = 8


@dataclass(frozen=True)
class Signals:
    """`volts` holds the good channels, and `mixing` makes all the wanted ones from them, referenced."""

    volts: Tensor
    rate: float
    stretches: list[slice]
    mixing: Tensor
    notes: list[str]


def read(
    recording: Recording, channels: Sequence[str], conditioning: Conditioning, device: Device
) -> Signals:
    """Read a recording on the host, which several threads can do at once."""
    raw, notes = recording.load_with_notes()
    rate = float(raw.info["sfreq"])
    samples = raw.get_data(picks=[raw.ch_names.index(each) for each in channels])
    good = cleaning.good_channels(raw, channels, samples)
    bad = tuple(name for name, usable in zip(channels, good, strict=True) if not usable)
    mixing = _interpolation(tuple(channels), bad)[:, good] if bad else np.eye(len(channels))
    if conditioning.average_reference and cleaning.can_average(channels):
        mixing = mixing - mixing.mean(axis=0)
    volts = torch.empty((good.sum(), raw.n_times), dtype=torch.float32, pin_memory=device.name == "cuda")
    for target, row in zip(volts.numpy(), np.flatnonzero(good), strict=True):
        target[:] = samples[row]
    stretches = cleaning.unbroken(raw, volts.numpy(), round(conditioning.window_seconds * rate))
    mended = ["Flat or bad channels were interpolated"] if bad else []
    return Signals(volts, rate, stretches, torch.from_numpy(mixing).float(), notes + mended)


def cut(
    signals: Signals, conditioning: Conditioning, ceiling: float | None, device: Device, deadline: Deadline
) -> tuple[Tensor, int]:
    """Return the windows free of artefacts, in volts on the device, and the number of those that were rejected."""
    filters = Filters.of(conditioning, signals.rate, ceiling)
    length = round(conditioning.window_seconds * conditioning.rate)
    mixing, volts = (each.to(device.name, non_blocking=True) for each in (signals.mixing, signals.volts))

    def windows_of(stretch: Tensor) -> Tensor:
        batches = Batches(max(1, _SAMPLES_AT_ONCE[device.name] // stretch.shape[1]), deadline)
        rows = batches.run(lambda some: condition(stretch[some], filters, conditioning.rate), len(stretch))
        mixed = mixing @ torch.cat(list(rows))
        count = mixed.shape[1] // length
        return mixed[:, : count * length].reshape(len(mixed), count, length).transpose(0, 1)

    windows = torch.cat([windows_of(volts[:, stretch]) for stretch in signals.stretches])
    swing = (windows.amax(dim=-1) - windows.amin(dim=-1)).cpu().numpy()
    clean = cleaning.free_of_artefacts(swing, conditioning.window_seconds)
    return windows[torch.from_numpy(clean).to(device.name)], len(windows) - len(clean)


@lru_cache(maxsize=64)
def _interpolation(channels: tuple[str, ...], bad: tuple[str, ...]) -> cleaning.Samples:
    """Return spherical splines as a matrix. Zeros in place of a channel would mark the recording for a classifier."""
    montage = mne.channels.make_standard_montage("colin27_1005")
    placed = set(channels) & set(montage.ch_names)
    if not placed.issuperset(bad) or len(placed) - len(bad) < _FEWEST_TO_INTERPOLATE:
        raise InputError(f"flat or bad channels cannot be interpolated from the others: {listed(bad)}")
    kinds = ["eeg" if name in placed else "misc" for name in channels]
    identity = mne.io.RawArray(np.eye(len(channels)), mne.create_info(list(channels), 1.0, kinds))
    identity.set_montage(montage).info["bads"] = list(bad)
    return np.asarray(identity.interpolate_bads(origin=(0, 0, 0.04)).get_data())
