"""EEG with MNE. These data have no blinks or bad channels, so the scripts skip the search for them that Nissl makes."""

from collections.abc import Callable
from itertools import combinations
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy import sparse, stats

Array = NDArray[Any]
BANDS = ((1, 4), (4, 8), (8, 13), (13, 30), (30, 45))


def each_person(data: Path, measure: Callable[[Path], Any]) -> Array:
    return np.array(Parallel(-1)(map(delayed(measure), sorted(data.glob("*/eeg/*.vhdr")))))


def read(file: Path) -> mne.io.BaseRaw:
    mne.set_log_level("error")
    return mne.io.read_raw(file, preload=True)


def filtered(file: Path, low: float, high: float | None) -> mne.io.BaseRaw:
    return read(file).set_eeg_reference().filter(low, high, method="iir")


def without_artefacts(epochs: mne.Epochs) -> mne.Epochs:
    swing = np.ptp(epochs.get_data(copy=False), axis=2)
    return epochs.drop((swing > 5 * np.median(swing, axis=0)).any(axis=1))


def trials(file: Path, band: tuple[float, float], window: tuple[float, float], rate: float) -> mne.Epochs:
    raw = filtered(file, *band)
    table = pd.read_csv(next(file.parent.glob("*events.tsv")), sep="\t")
    at = raw.time_as_index(table["onset"], use_rounding=True)
    events, step = np.c_[at, 0 * at, table["trial_type"] == "target"], int(raw.info["sfreq"] // rate)
    names = {"standard": 0, "target": 1}
    return without_artefacts(mne.Epochs(raw, events, names, *window, baseline=None, decim=step, preload=True))


def resting(file: Path) -> mne.Epochs:
    return without_artefacts(mne.make_fixed_length_epochs(filtered(file, 0.5, None), 4, preload=True))


def welch(epochs: mne.Epochs, highest: float) -> tuple[Array, Array]:
    window = round(2 * epochs.info["sfreq"])
    spectrum = epochs.compute_psd("welch", fmax=highest, n_fft=window, n_overlap=window // 2, window="hann")
    return 1e12 * spectrum.get_data(exclude=[]).mean(axis=0), spectrum.freqs


def between_groups(data: Path, values: Array) -> Array:
    """Test and draw each column, and return the patients' mean minus the controls'."""
    is_patient = (pd.read_csv(data / "participants.tsv", sep="\t")["group"] == "patient").to_numpy()
    print(stats.ttest_ind(values[is_patient], values[~is_patient], equal_var=False))
    plt.plot(is_patient, values[:, :5], "o")
    plt.savefig("groups.png")
    return np.asarray(values[is_patient].mean(axis=0) - values[~is_patient].mean(axis=0))


def erp_contrast(data: Path) -> dict[str, float]:
    def difference(file: Path) -> Array:
        epochs = trials(file, (0.1, 30), (-0.2, 0.8), 125).apply_baseline((None, 0))
        target, standard = (epochs[name].average(["Pz", "CPz"]).data for name in ("target", "standard"))
        return np.asarray(1e6 * (target - standard))

    waves, times = each_person(data, difference).mean(axis=1), np.arange(-25, 101) / 125
    amplitudes = waves[:, (times >= 0.25) & (times <= 0.5)].mean(axis=1)
    print(stats.ttest_1samp(amplitudes, 0))
    plt.plot(times, waves.T)
    plt.savefig("erp.png")
    return {"amplitude_difference": amplitudes.mean()}


def time_frequency(data: Path) -> dict[str, float]:
    hertz = np.linspace(4, 40, 19)

    def difference(file: Path) -> Array:
        epochs = trials(file, (1, 45), (-0.9, 1.4), 250)
        power = epochs.compute_tfr(
            "morlet", hertz, n_cycles=hertz / 2, decim=slice(100, 476, 12), use_fft=True
        )
        decibels, is_target = 10 * np.log10(power.data[..., power.times >= 0]), epochs.events[:, 2] == 1
        return np.asarray(decibels[is_target].mean(axis=0) - decibels[~is_target].mean(axis=0))

    changes = each_person(data, difference)
    sites = mne.channels.make_standard_montage("colin27_1005").get_positions()["ch_pos"]
    places = np.array([sites[name] for name in mne.io.read_raw(next(data.glob("*/eeg/*.vhdr"))).ch_names])
    distances = np.linalg.norm(places[:, None] - places, axis=2)
    near = sparse.coo_array(distances < 1.6 * np.median(np.sort(distances)[:, 1]))
    adjacency = mne.stats.combine_adjacency(near, *changes.shape[2:])
    t, clusters, _, _ = mne.stats.permutation_cluster_1samp_test(
        changes, adjacency=adjacency, n_permutations=1000, seed=0
    )
    plt.imshow(changes.mean(axis=(0, 1)), origin="lower")
    plt.savefig("power.png")
    return {"cluster_mass": max((t[each].sum() for each in clusters), key=abs)}


def decode_eeg_trials(data: Path) -> dict[str, float]:
    def accuracy(file: Path) -> float:
        from pyriemann.estimation import XdawnCovariances
        from pyriemann.tangentspace import TangentSpace
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.metrics import balanced_accuracy_score
        from sklearn.model_selection import KFold, cross_val_predict
        from sklearn.pipeline import make_pipeline

        epochs = trials(file, (1, 20), (0, 0.8), 80)
        # The average reference makes one channel redundant.
        values, labels = epochs.get_data(units="uV")[:, 1:], epochs.events[:, 2]
        discriminant = LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto", priors=[0.5, 0.5])
        model = make_pipeline(XdawnCovariances(2), TangentSpace(), discriminant)
        return float(balanced_accuracy_score(labels, cross_val_predict(model, values, labels, cv=KFold(5))))

    scores = each_person(data, accuracy)
    print(stats.ttest_1samp(scores, 0.5, alternative="greater"))
    plt.plot(scores, "o")
    plt.savefig("scores.png")
    return {"balanced_accuracy": scores.mean()}


def eeg_quality(data: Path) -> dict[str, float]:
    def check(file: Path) -> tuple[float, float]:
        raw = read(file)
        power, hertz = welch(mne.make_fixed_length_epochs(raw, 4), 70)
        mean = power.mean(axis=0)
        if mean[hertz == 50] > 2 * np.median(mean[abs(abs(hertz - 50) - 3.5) <= 1.5]):
            raw.notch_filter(50, method="iir")
        raw.filter(0.5, None, method="iir").set_eeg_reference()
        epochs = without_artefacts(mne.make_fixed_length_epochs(raw, 4, preload=True))
        lost = np.flatnonzero(list(map(len, epochs.drop_log)))
        raw.set_annotations(mne.Annotations(4 * lost, 4, "BAD_artefact")).save(f"{file.stem}_raw.fif")
        return 4 * len(epochs), np.sqrt(welch(epochs, 45)[0].mean(axis=0)[2:-1].sum() / 2)

    usable, amplitude = each_person(data, check).T
    plt.plot(usable, amplitude, "o")
    plt.savefig("quality.png")
    return {"usable_seconds": usable.sum()}


def band_power(data: Path) -> dict[str, float]:
    def share(file: Path) -> list[float]:
        power, hertz = welch(resting(file), 44.5)
        return [np.mean(power[:, (hertz >= 8) & (hertz < 13)].sum(axis=1) / power[:, hertz >= 1].sum(axis=1))]

    return {"alpha_difference": between_groups(data, each_person(data, share))[0]}


def aperiodic_peaks(data: Path) -> dict[str, float]:
    def fitted(file: Path) -> list[float]:
        from specparam import SpectralModel

        power, hertz = welch(resting(file), 40)
        model = SpectralModel(peak_width_limits=(1, 8), max_n_peaks=6, min_peak_height=0.15, verbose=False)
        model.fit(hertz, power.mean(axis=0), [2, 40])
        peaks = [each for each in np.reshape(model.get_params("periodic"), (-1, 3)) if 6 <= each[0] <= 14]
        centre, height, _ = max(peaks, key=lambda each: each[1], default=[np.nan] * 3)
        return [10 * height, centre, *model.get_params("aperiodic")]

    return {"peak_power_difference": between_groups(data, each_person(data, fitted))[0]}


def eeg_connectivity(data: Path) -> dict[str, float]:
    def links(file: Path) -> Array:
        from mne_connectivity import spectral_connectivity_epochs

        epochs, (lows, highs) = resting(file), np.transpose(BANDS)
        found = spectral_connectivity_epochs(
            np.concatenate(np.split(epochs.get_data(copy=False), 2, axis=2)),
            method="wpli2_debiased",
            indices=tuple(np.transpose(list(combinations(range(len(epochs.ch_names)), 2)))),
            sfreq=epochs.info["sfreq"],
            mode="fourier",
            fmin=tuple(lows),
            fmax=tuple(highs - 0.25),
            faverage=True,
        )
        return np.asarray(found.get_data())

    values = each_person(data, links)
    is_patient = (pd.read_csv(data / "participants.tsv", sep="\t")["group"] == "patient").to_numpy()
    random = np.random.default_rng(0)
    groups = [is_patient, *(random.permutation(is_patient) for _ in range(1000))]
    # With equal groups, t rises with the correlation between a link and the group.
    largest = abs(stats.zscore(groups, axis=1) @ stats.zscore(values.reshape(len(values), -1))).max(axis=1)
    print(np.mean(largest >= largest[0]))
    return {"alpha_difference": between_groups(data, values.mean(axis=1))[2]}
