"""Channels that record their electrode rather than the brain."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from nissl.arrays import Floats

_MOST_WINDOWS = 40
_BROADBAND_RATIO = 4
_SLOW_RATIO = 5
_SLOW_HZ, _TOP_HZ = 4, 40
_SHARED_CORRELATION = 0.7
NOISY_RULE = (
    f"A channel counted as noisy if its median amplitude spectrum (up to {_MOST_WINDOWS} evenly spread windows of "
    f"1 s) was more than {_BROADBAND_RATIO} times the median channel's at most frequencies up to {_TOP_HZ} Hz, or "
    f"more than {_SLOW_RATIO} times up to {_SLOW_HZ} Hz with no correlation of {_SHARED_CORRELATION} with another."
)


def noisy_channels(
    samples: Floats, rows: NDArray[np.intp], rate: float, stretches: Sequence[slice], pool: NDArray[np.bool_]
) -> NDArray[np.intp]:
    """Return those of `rows` whose usual second is far larger than the typical channel's.

    A channel is noisy if that holds at most frequencies, which no rhythm does, or for slow waves that no other
    channel shares, which the eyes' are not. `pool` marks the channels that have one reference.
    """
    length = min(round(rate), max(each.stop - each.start for each in stretches))
    starts = [at for each in stretches for at in range(each.start, each.stop - length + 1, length)]
    spread_out = np.unique(np.linspace(0, len(starts) - 1, _MOST_WINDOWS).round().astype(int))
    windows = np.stack([samples[rows, starts[at] : starts[at] + length] for at in spread_out])
    windows = signal.detrend(windows)
    if (shared := pool[rows]).any():
        # Unlike the mean, the median takes the reference off without spreading a bad channel.
        windows[:, shared] -= np.median(windows[:, shared], axis=1, keepdims=True)
    hertz = np.fft.rfftfreq(length, 1 / rate)
    inside = (hertz > 0) & (hertz <= min(_TOP_HZ, 0.4 * rate))
    if not inside.any():
        return rows[:0]
    waves = np.fft.rfft(windows * signal.get_window("hann", length))[..., inside]
    amplitude = np.median(np.abs(waves), axis=0)
    # The upper median, since half of a headset's channels may lie next to its reference and be small.
    ratio = amplitude / np.maximum(np.quantile(amplitude, 0.5, axis=0, method="higher"), 1e-300)
    is_noisy = np.median(ratio, axis=1) > _BROADBAND_RATIO
    if (slow := hertz[inside] <= _SLOW_HZ).any():
        drifts = np.median(ratio[:, slow], axis=1) > _SLOW_RATIO
        is_noisy |= drifts & (_best_correlation(np.hstack(list(waves[..., slow]))) < _SHARED_CORRELATION)
    return np.asarray(rows[is_noisy])


def _best_correlation(waves: NDArray[np.complex128]) -> Floats:
    """Return each channel's largest absolute correlation with another."""
    scaled = waves / np.maximum(np.linalg.norm(waves, axis=1, keepdims=True), 1e-300)
    correlation = np.abs((scaled @ scaled.conj().T).real)
    np.fill_diagonal(correlation, 0)
    return np.asarray(correlation.max(axis=1))
