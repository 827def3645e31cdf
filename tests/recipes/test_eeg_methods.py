"""MNE scripts that follow the methods sentence by sentence, with nothing of Nissl's, get the same headline.

Each check of the text names the words that the script's next lines follow.
"""

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import signal

pytestmark = pytest.mark.slow


def follows(result):
    text = " ".join(each.text for each in result.methods)

    def said(*phrases):
        assert [each for each in phrases if each not in text] == []

    return said


def butterworth(values, rate, low, high, order=4):
    design = {"order": order, "ftype": "butter", "output": "sos"}
    return mne.filter.filter_data(values, rate, low, high, method="iir", iir_params=design, verbose="error")


def eye_peaks(raw, above, beside, said):
    """Yield the filtered copy, a trace and its peaks: for blinks, then for sideways movements."""
    said("filtered to 1–10 Hz", f"mean of {' and '.join(above)} (at least 30 µV)", "(at least 20 µV)")
    said(
        "7 times the lower quartile",
        "0.45 s or more apart",
        "0.4 of its height",
        "1.5 times every far channel",
    )
    rate, names = raw.info["sfreq"], raw.ch_names
    for pair, signs, least in ((above, [1, 1], 30), (beside, [1, -1], 20)):
        slow = butterworth(raw.get_data(units="uV"), rate, 1, 10, order=2)
        far = [at for at, name in enumerate(names) if not name.startswith(("F", "AF"))]
        level = slow - np.median(slow[far], axis=0)
        parts = level[[names.index(name) for name in pair]] * np.c_[signs]
        trace, half = parts.mean(axis=0), round(rate / 2)
        rms = np.sqrt((trace[: len(trace) // half * half].reshape(-1, half) ** 2).mean(axis=1))
        height = max(least, 7 * np.quantile(rms, 0.25))
        peaks = signal.find_peaks(np.abs(trace), height, distance=0.45 * rate)[0]
        is_shared = (parts[:, peaks] / trace[peaks] > 0.4).all(axis=0)
        is_frontal = np.abs(trace[peaks]) > 1.5 * np.abs(level[far][:, peaks]).max(axis=0)
        yield slow, trace, peaks[is_shared & is_frontal]


def near(raw, peaks, before, after):
    lags = raw.times[:, None] - raw.times[peaks]
    return ((lags >= -before) & (lags <= after)).any(axis=1)


def without_artefacts(epochs, said):
    said("reached 5 times that channel's median")
    swing = np.ptp(epochs.get_data(verbose="error"), axis=2)
    return epochs[(swing < 5 * np.median(swing, axis=0)).all(axis=1)]


def assert_reproduced(value, result):
    headline = result.findings[0]
    assert value == pytest.approx(headline.value, abs=np.ptp(headline.interval) / 10)


def test_relative_theta_in_dementia(run_recipe, shared_data):
    folder, sites = shared_data / "eeg/ds004504-excerpt", ["F3", "Fz", "F4"]
    result = run_recipe(
        "band_power", folder, target="Group", groups=["A", "C"], bands=["theta"], channels=sites
    )
    said, shares = follows(result), {"A": [], "C": []}
    people = pd.read_csv(folder / "participants.tsv", sep="\t").query("Group != 'F'")
    for who, group in zip(people["participant_id"], people["Group"], strict=True):
        raw = mne.io.read_raw(next(folder.glob(f"{who}/eeg/*.set")), preload=True, verbose="error")
        said("1 channel in sub-043 (T7 noisy)")
        raw.drop_channels(["T3"] if who == "sub-043" else [])
        for slow, trace, peaks in eye_peaks(raw, ["Fp1", "Fp2"], ["F7", "F8"], said):
            said("within 0.15 s of its peaks", "covariance at 1–40 Hz", "raised by 2%", "fewer than 3 peaks")
            if len(peaks):
                during, around = near(raw, peaks, 0.15, 0.15), near(raw, peaks, 0.45, 0.45)
                pattern = np.polyfit(trace[during], slow[:, during].T, 1)[0]
                covariance = np.cov(butterworth(raw.get_data(), 95, 1, 40, order=2)[:, ~around])
                weights = np.linalg.solve(covariance + 0.02 * np.diag(np.diag(covariance)), pattern)
                course = weights @ raw.get_data() / (weights @ pattern)
                if len(peaks) < 3:
                    course -= np.interp(raw.times, raw.times[~around], course[~around])
                raw[:] = raw.get_data() - np.outer(pattern, course)
        said(
            "re-referenced to the average",
            "high-pass filtered at 0.5 Hz (Butterworth of order 4",
            "epochs of 4 s",
        )
        raw.set_eeg_reference(verbose="error")
        raw[:] = butterworth(raw.get_data(), 95, 0.5, None)
        epochs = without_artefacts(mne.make_fixed_length_epochs(raw, 4, preload=True, verbose="error"), said)
        said(
            "Hann windows of 2 s", "50% overlap", "(4–8 Hz)", "not including its upper", "from 1 up to 45 Hz"
        )
        found = epochs.compute_psd(
            "welch", picks=sites, n_fft=190, n_overlap=95, window="hann", verbose="error"
        )
        power, hertz = found.get_data().mean(axis=0), found.freqs.round(3)
        theta, whole = (
            power[:, (hertz >= low) & (hertz < high)].sum(axis=1) for low, high in ((4, 8), (1, 45))
        )
        said("Relative power was averaged over F3, Fz and F4")
        shares[group].append(np.mean(theta / whole))
    assert_reproduced(np.mean(shares["A"]) - np.mean(shares["C"]), result)


def test_the_oddball_response_on_a_headset(run_recipe, shared_data):
    folder, names = shared_data / "eeg/muse-p300", ["TP9", "AF7", "AF8", "TP10"]
    result = run_recipe("erp_contrast", folder, channels=["TP9", "TP10"], start=0.28, stop=0.38)
    said, amplitudes, codes = follows(result), [], []
    said(
        "5 recordings", "sampled at 256 Hz", "No channel had to be left out", "reference was left as recorded"
    )
    for file in folder.rglob("*.csv"):
        table = pd.read_csv(file)
        raw = mne.io.RawArray(
            np.array(table[names]).T * 1e-6, mne.create_info(names, 256, "eeg"), verbose="error"
        )
        peaks = np.concatenate([each[2] for each in eye_peaks(raw, ["AF7", "AF8"], ["AF7", "AF8"], said)])
        said(
            "from 0.3 s before to 0.4 s after",
            "straight line",
            "filtered to 0.1–30 Hz (Butterworth of order 4",
        )
        cut = near(raw, peaks, 0.3, 0.4)
        bridged = [np.interp(raw.times, raw.times[~cut], row[~cut]) for row in raw.get_data()]
        raw[:] = butterworth(np.array(bridged), 256, 0.1, 30)
        raw.set_annotations(mne.Annotations(raw.times[peaks] - 0.3, 0.7, "BAD_blink"))
        said("from −200 to 800 ms", "at 128 Hz", "in TP9 or TP10", "mean from −200 to 0 ms was subtracted")
        at = np.flatnonzero(table["Marker"])
        events = np.c_[at, 0 * at, table["Marker"][at]].astype(int)
        epochs = mne.Epochs(
            raw, events, None, -0.2, 0.8, picks=["TP9", "TP10"], preload=True, verbose="error"
        )
        epochs = without_artefacts(epochs.decimate(2, verbose="error"), said)
        said("mean from 280 to 380 ms, both ends included, of the signal averaged over TP9 and TP10")
        inside = (epochs.times >= 0.28) & (epochs.times <= 0.38)
        amplitudes += list(epochs.get_data(units="uV")[..., inside].mean(axis=(1, 2)))
        codes += list(epochs.events[:, 2])
    means = pd.Series(amplitudes).groupby(codes).mean()
    assert_reproduced(means[2] - means[1], result)
