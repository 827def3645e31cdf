"""Field potentials with h5py and SciPy, on as many evenly spaced channels as Nissl takes. The data have no mains."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

import h5py
import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage, optimize, signal, stats

Array = NDArray[Any]
random = np.random.default_rng(0)


def each(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(cpu_count()) as pool:
        return list(pool.map(work, items))


def stored(data: Path, name: str) -> Array:
    with h5py.File(data / "probe.nwb") as file:
        return np.asarray(file[name])


def load(data: Path, most: int, rate: int) -> Array:
    """Return channels in µV at a rate that divides 1 kHz, without the seconds that hold an artefact."""
    raw = stored(data, "acquisition/LFP/data").T
    picks = np.unique(np.linspace(0, len(raw) - 1, most).round().astype(int))
    values = np.array(each(lambda at: signal.resample_poly(raw[at].astype("f4"), rate, 1000), picks))
    seconds = values.reshape(len(values), -1, rate)
    ratios = (swing := np.ptp(seconds, axis=2)) / np.median(swing, axis=1, keepdims=True)
    return np.asarray(seconds[:, (np.median(ratios, 0) < 6) & (ratios.max(0) < 12)].reshape(len(values), -1))


def analytic(values: Array, rate: int, low: float, high: float) -> Array:
    band = signal.sosfiltfilt(signal.butter(4, (low, high), "band", fs=rate, output="sos"), values)
    return np.asarray(signal.hilbert(band.astype("f4"), fft.next_fast_len(len(band)))[: len(band)])


def draw(*values: Any) -> None:
    plt.plot(*values)
    plt.savefig("figure.png")


def lfp_spectrum(data: Path) -> dict[str, float]:
    values = load(data, 128, 250)
    seconds = 10 if values.shape[1] >= 200 * 250 else 4
    hz = np.arange(seconds, 100 * seconds + 1) / seconds
    power = np.array(each(lambda row: signal.welch(row, 250, nperseg=250 * seconds)[1], values))
    power, theta = power[:, seconds : 100 * seconds + 1], (hz >= 4) & (hz <= 12)

    def peak(decibels: Array) -> float:
        def above(fit: Array) -> Array:
            return np.asarray(decibels - fit[0] + 10 * np.log10(np.exp(fit[1]) + hz ** fit[2]))

        fit = optimize.least_squares(above, [decibels[0], 0, 2], loss="cauchy").x
        top = np.flatnonzero(theta & (above(fit) > 1.5))
        near = top[decibels[top].argmax()] + np.arange(-1, 2)
        return float(np.roots(np.polyder(np.polyfit(hz[near], decibels[near], 2)))[0])

    draw(hz, 10 * np.log10(power.T))
    return {
        "theta_peak_frequency": np.median([peak(row) for row in 10 * np.log10(power)]),
        "theta_power_db": np.median(10 * np.log10(power[:, theta].sum(axis=1) / seconds)),
    }


def lfp_coherence(data: Path) -> dict[str, float]:
    values = load(data, 24, 250)
    waves = signal.spectrogram(values, 250, "hann", 250, 125, mode="complex")[2][:, 1:101]
    along = fft.fft(waves / np.linalg.norm(waves, axis=2, keepdims=True), workers=-1)
    pairs = np.transpose(np.triu_indices(len(along), 1))
    shifted = np.sum(
        each(
            lambda part: sum(abs(fft.ifft(along[one] * along[other].conj())) for one, other in part),
            np.array_split(pairs, min(len(pairs), 8)),
        ),
        axis=0,
    ) / len(pairs)
    curve, null = shifted[:, 0], shifted[:, 1:].max(axis=0)
    print("p", np.mean(null >= curve.max()))
    draw(curve)
    return {"coherence": curve.max(), "peak_frequency": curve.argmax() + 1}


def lfp_coupling(data: Path) -> dict[str, float]:
    def comodulogram(row: Array) -> tuple[Array, Array]:
        angles = np.array([np.angle(analytic(row, 500, hz - 1, hz + 1)[::6]) for hz in range(4, 13)])
        sizes = np.array([abs(analytic(row, 500, hz - 12, hz + 12)[::6]) for hz in range(30, 151, 10)])
        bins = ((angles + np.pi) / (2 * np.pi) * 18).astype(int) % 18
        means = np.array([[np.bincount(own, size) / np.bincount(own) for size in sizes] for own in bins])
        spectra = fft.fft(sizes - sizes.mean(axis=1, keepdims=True)).conj()
        lengths = np.array([abs(fft.ifft(own * spectra)[:, shifts]) for own in fft.fft(np.exp(1j * angles))])
        return 1 - stats.entropy(means, axis=2) / np.log(18), stats.zscore(lengths, axis=2)

    values = load(data, 8, 500)
    shifts = np.r_[0, random.integers(0, values.shape[1] // 6, 400)]
    index, z = map(np.array, zip(*each(comodulogram, values), strict=True))
    is_sure = z[..., 0] > np.quantile(z[..., 1:].max(axis=(0, 1, 2)), 0.95)
    draw(index.max(axis=0).T)
    return {"modulation_index": index[is_sure].max()}


def lfp_response(data: Path) -> dict[str, float]:
    onsets = np.ceil(stored(data, "intervals/tone/start_time") * 500).astype(int)[:, None]

    def change(row: Array) -> Array:
        power = 20 * np.log10(abs(analytic(row, 500, 70, 150))[onsets + np.arange(-375, 250)])
        return np.asarray(power[:, 375:].mean(axis=1) - power[:, :250].mean(axis=1))

    changes = np.array(each(change, load(data, 256, 500)))
    scaled = changes / np.linalg.norm(changes, axis=1, keepdims=True)
    null = abs(random.choice([-1, 1], (2000, len(onsets))) @ scaled.T).max(axis=1)
    print("p", np.mean(null[:, None] >= abs(scaled.sum(axis=1)), axis=0))
    draw(changes.mean(axis=1))
    return {"power_change_db_high_gamma": changes.mean(axis=1).max()}


def ripples(data: Path) -> dict[str, float]:
    def detect(row: Array) -> list[int]:
        bands = (150, 250), (75, 112.5), (300, 400)
        sizes = ndimage.gaussian_filter1d([abs(analytic(row, 1000, *band)) for band in bands], 4)
        sizes /= np.median(sizes[:, ::7], axis=1, keepdims=True)
        z = (sizes[0] - 1) / stats.median_abs_deviation(sizes[0, ::7], scale="normal")
        return [
            span.start
            for (span,) in ndimage.find_objects(ndimage.label(z > 2)[0])
            if 20 <= span.stop - span.start <= 300
            and z[span].max() >= 5
            and sizes[0, span].mean() > 1.5 * sizes[1:, span].mean(axis=1).max()
        ]

    values = load(data, 16, 1000)
    found = each(detect, values)
    best = int(np.argmax([len(own) for own in found]))
    spectrum, count = fft.rfft(values[best]), len(found[best])
    chance = len(detect(fft.irfft(spectrum * np.exp(2j * np.pi * random.random(len(spectrum))))))
    print("p", stats.binom.sf(count - 1, count + chance, 0.5) * len(values))
    draw(found[best], range(count))
    return {"ripples": count}


def spike_phase(data: Path) -> dict[str, float]:
    values = load(data, 16, 250)
    best = np.argmax(each(lambda row: abs(analytic(row, 250, 4, 12)).mean(), values))
    circle = np.exp(1j * np.angle(analytic(values[best], 250, 4, 12)))
    circle, shifts = circle - circle.mean(), random.integers(0, len(circle), 200)

    def locking(train: Array) -> tuple[float, float]:
        at = np.rint(train * 250).astype(int) % len(circle)
        total = abs(circle[at].sum()) ** 2
        chance = np.mean([abs(circle.take(at + shift, mode="wrap").sum()) ** 2 for shift in shifts])
        return (total - len(at)) / len(at) / (len(at) - 1), np.exp(-total / chance)

    trains = np.split(stored(data, "units/spike_times"), stored(data, "units/spike_times_index")[:-1])
    consistency, p = np.transpose(each(locking, trains))
    print("locked", np.sum(stats.false_discovery_control(p) < 0.05))
    draw(np.sort(consistency))
    return {"consistency": consistency.mean()}
