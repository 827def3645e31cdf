"""One value for each person or mouse, then Welch's test: sleep, patch clamp, photometry and fNIRS."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import ndimage, optimize, signal, stats

Array = NDArray[Any]


def compared(data: Path, pattern: str, measure: Callable[[Path], float]) -> dict[str, float]:
    """Measure each individual's files, whose `pattern` has a place for its id, and compare the genotypes."""
    from joblib import Parallel, delayed

    table = pd.read_csv(next(data.glob("*.tsv")), sep="\t", index_col=0)
    files = {file: who for who in table.index for file in data.glob(pattern.format(who))}
    found = Parallel(-1, prefer="threads")(map(delayed(measure), files))
    values = pd.Series(found, list(files.values())).groupby(level=0).mean()[table.index]
    mutants, controls = (values[table["genotype"] == each] for each in ("mutant", "control"))
    print(stats.ttest_ind(mutants, controls, equal_var=False))
    plt.plot(table["genotype"], values, "o")
    plt.savefig("groups.png")
    return {"difference": controls.mean() - mutants.mean()}


def night(hypnogram: Path) -> tuple[Array, Array]:
    """Return C3 in µV at 128 Hz, and each epoch's stage."""
    import mne

    file = hypnogram.with_name(hypnogram.name.replace("hypnogram.txt", "eeg.edf"))
    values = mne.io.read_raw_edf(file, include=["C3"], verbose="error").get_data(units="uV")[0]
    return signal.resample_poly(values, 1, 2), np.loadtxt(hypnogram, str)


def sleep_architecture(data: Path) -> dict[str, float]:
    return compared(data, "{}_hypnogram.txt", lambda file: 100 * np.mean(np.loadtxt(file, str) != "W"))


def sleep_spectra(data: Path) -> dict[str, float]:
    def sigma(file: Path) -> float:
        values, stages = night(file)
        bouts = np.flatnonzero(np.diff(np.r_[False, stages == "N2", False])).reshape(-1, 2) * 30 * 128
        windows = np.array(
            [values[at : at + 512] for first, last in bouts for at in range(first, last - 511, 512)]
        )
        swing = np.ptp(windows, axis=1)
        hz, power = signal.periodogram(windows[swing < 5 * np.median(swing)], 128, "hann")
        return float(10 * np.log10(power.mean(axis=0)[(hz >= 12) & (hz < 16)].sum() / 4))

    return compared(data, "{}_hypnogram.txt", sigma)


def sleep_waves(data: Path) -> dict[str, float]:
    import yasa

    def density(file: Path) -> float:
        values, stages = night(file)
        is_nrem = np.repeat(np.isin(stages, ["N2", "N3"]), 30 * 128)
        found = yasa.spindles_detect(values, 128, hypno=2 * is_nrem, include=2, verbose="critical")
        return float(len(found.summary()) / is_nrem.sum() * 128 * 60)

    return compared(data, "{}_hypnogram.txt", density)


def sweeps(file: Path) -> tuple[Array, Array]:
    """Return the responses and the commands, in mV and pA."""
    import h5py

    with h5py.File(file) as stored:
        names = list(stored["acquisition"])
        responses, commands = (
            np.array([stored[f"{group}/{name}/data"][()] for name in names])
            for group in ("acquisition", "stimulus/presentation")
        )
    return responses, commands


def intrinsic_properties(data: Path) -> dict[str, float]:
    def rheobase(file: Path) -> float:
        voltages, commands = sweeps(file)
        step = np.ptp(commands, axis=0) > 0
        fires = [
            len(signal.find_peaks(own, -20, prominence=15, wlen=1000)[0]) > 0 for own in voltages[:, step]
        ]
        return float(commands[:, step][fires, 0].min())

    return compared(data, "{}/*.nwb", rheobase)


def iv_curve(data: Path) -> dict[str, float]:
    def conductance(file: Path) -> float:
        currents, commands = sweeps(file)
        step = np.flatnonzero(np.ptp(commands, axis=0))
        levels, steady = (own[:, step[-len(step) // 10 :]].mean(axis=1) for own in (commands, currents))
        near = abs(levels - commands[0, 0]) <= 20
        return float(np.polyfit(levels[near], steady[near], 1)[0])

    return compared(data, "{}/*.nwb", conductance)


def synaptic_events(data: Path) -> dict[str, float]:
    def frequency(file: Path) -> float:
        trace = -sweeps(file)[0].reshape(-1, 2).mean(axis=1)
        hz, power = signal.welch(trace, 5000, nperseg=2500, detrend="linear", average="median")
        template = 1 / (1 + 2j * np.pi * hz * 0.0005) / (1 + 2j * np.pi * hz * 0.004)
        kernel = np.fft.fftshift(np.fft.irfft(template.conj() / power * np.exp(-((hz / 700) ** 2))))
        score = signal.oaconvolve(signal.detrend(trace), kernel - kernel.mean(), "same")
        score = (score - np.median(score)) / stats.median_abs_deviation(score, scale="normal")
        onsets = signal.find_peaks(score[25:-160], 5, distance=10, prominence=5, wlen=250)[0][:, None] + 25
        smooth = ndimage.gaussian_filter1d(trace, 1)
        sizes = smooth[onsets + np.arange(20)].max(axis=1) - smooth[onsets + np.arange(-12, -2)].mean(axis=1)
        return float(np.sum(sizes >= 5) / (len(trace) - 185) * 5000)

    return compared(data, "{}/*.nwb", frequency)


def dff(file: Path) -> tuple[Array, Array]:
    """Return times at 40 Hz, and ΔF/F in per cent without bleaching and without what the control shares."""
    times, *lights = pd.read_csv(file).to_numpy().reshape(-1, 3, 3).mean(axis=1).T
    basis = np.exp(-times[:, None] / np.r_[np.geomspace(20, 5 * times[-1], 10), np.inf])
    rests = [
        basis @ optimize.nnls(basis[100::200], np.median(own.reshape(-1, 200), axis=1))[0] for own in lights
    ]
    changes = 100 * (np.array(lights) / rests - 1)
    smooth = ndimage.gaussian_filter1d(changes, 6)
    y, x = smooth - ndimage.uniform_filter1d(smooth, 161)
    slope = optimize.least_squares(lambda fit: y - fit[0] * x, [1], loss="cauchy", f_scale=x.std()).x[0]
    return times, changes[0] - slope * changes[1]


def photometry_dff(data: Path) -> dict[str, float]:
    def rate(file: Path) -> float:
        smooth = ndimage.gaussian_filter1d(dff(file)[1], 4)
        smooth -= ndimage.median_filter(smooth, 1201)
        least = 3 * stats.median_abs_deviation(smooth, scale="normal")
        return len(signal.find_peaks(smooth, least, prominence=least)[0]) / len(smooth) * 40 * 60

    return compared(data, "{}/fibre.csv", rate)


def event_responses(data: Path) -> dict[str, float]:
    def response(file: Path) -> float:
        times, values = dff(file)
        onsets = np.searchsorted(times, pd.read_csv(file.with_name("events.csv"))["time_s"])
        trials = values[onsets[:, None] + np.arange(-40, 40)]
        return float(trials[:, 40:].mean() - trials[:, :40].mean())

    return compared(data, "{}/fibre.csv", response)


def haemoglobin_response(data: Path) -> dict[str, float]:
    import mne
    from mne.preprocessing import nirs

    def response(file: Path) -> float:
        density = nirs.optical_density(mne.io.read_raw_snirf(file, preload=True))
        is_good = nirs.scalp_coupling_index(density)[::2] >= 0.3
        is_short = nirs.source_detector_distances(density.info)[::2] < 0.012
        raw = nirs.beer_lambert_law(density, 6).pick("hbo").filter(0.01, 0.5, method="iir")
        values = 1e6 * raw.get_data()
        scalp, brain = values[is_good & is_short].mean(axis=0), values[is_good & ~is_short].mean(axis=0)
        brain -= scalp * (brain @ scalp) / (scalp @ scalp)
        onsets = raw.time_as_index(raw.annotations.onset, use_rounding=True)[:, None]
        return float(brain[onsets + np.arange(20, 51)].mean() - brain[onsets + np.arange(-10, 1)].mean())

    mne.set_log_level("error")
    return compared(data, "{}/nirs/*.snirf", response)
