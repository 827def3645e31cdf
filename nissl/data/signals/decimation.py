"""Reading a recording at no more than the rate that an analysis needs, without ever holding all its samples."""

import mne
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from nissl.data.signals import cleaning

# At this rate an event is off its sample by 2 ms at most.
_LOWEST_RATE = 240
# With these, the filter is flat within 0.1% up to a quarter of the new rate, and 60 dB down where aliases would fall.
_SAMPLES_A_CYCLE, _REACH, _BETA = 4, 4, 6
_VALUES_AT_ONCE = 2**19


def factor_for(rate: float, highest: float) -> int:
    """Return how many samples can become one, if nothing above `highest` Hz is measured.

    >>> factor_for(1000, 30), factor_for(1000, 100), factor_for(256, 30), factor_for(1000, np.inf)
    (4, 2, 1, 1)
    """
    return max(1, int(rate // max(_LOWEST_RATE, _SAMPLES_A_CYCLE * highest)))


def rule(rates: str) -> str:
    """Return what `decimated` did, for the methods."""
    return (
        f"The signals were first decimated to {rates} Hz, after a zero-phase FIR low-pass at half that rate (Kaiser "
        f"window with β = {_BETA}, {2 * _REACH} of the new samples long)."
    )


def decimated(raw: mne.io.BaseRaw, factor: int) -> mne.io.RawArray:
    """Return every `factor`th sample, after a low-pass. Of the annotations only gaps stay, and grow by its reach."""
    reach, length = _REACH * factor, int(raw.n_times)
    taps = signal.firwin(2 * reach + 1, 1 / factor, window=("kaiser", _BETA))
    samples = np.empty((len(raw.ch_names), -(-length // factor)))
    step = max(256, _VALUES_AT_ONCE // factor // len(samples))
    for first in range(0, samples.shape[1], step):
        kept = samples[:, first : first + step]
        start, stop = first * factor - reach, (first + kept.shape[1] - 1) * factor + reach + 1
        piece = raw.get_data(start=max(start, 0), stop=min(stop, length))
        if start < 0 or stop > length:
            piece = np.pad(piece, ((0, 0), (max(-start, 0), max(stop - length, 0))), "reflect")
        np.einsum("ijk,k", sliding_window_view(piece, len(taps), axis=1)[:, ::factor], taps, out=kept)
    rate = raw.info["sfreq"]
    slower = mne.io.RawArray(samples, mne.create_info(raw.ch_names, rate / factor, raw.get_channel_types()))
    slower.info["bads"] = raw.info["bads"]
    if len(gaps := (cleaning.gaps_in(raw) + np.array([-reach, reach])) / rate):
        slower.annotations.append(gaps[:, 0], gaps[:, 1] - gaps[:, 0], ["BAD_gap"] * len(gaps))
    return slower
