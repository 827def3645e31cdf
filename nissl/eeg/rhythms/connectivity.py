"""Coupling between sensors. The spectral measures are MNE-Connectivity's, taken over all windows at once."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import fft, signal
from scipy.spatial.distance import squareform

from nissl import output
from nissl.arrays import Floats
from nissl.eeg import spectra
from nissl.eeg.cohort import Cohort
from nissl.eeg.measuring import Reading, Signals
from nissl.eeg.rhythms.study import RestingStudy
from nissl.eeg.variants import MAIN, Treatment
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.stats import compare_groups, shuffled_null
from nissl.stats.clusters import MIN_PAIRS, flipped_t

MIN_EPOCHS = 5
MOST_LINKS_TESTED = 25_000
# These are higher in shorter recordings.
_BIASED = ("coherence", "imaginary_coherence", "plv")
_SPECTRAL = {
    "wpli": ("The debiased squared weighted phase lag index", ["vinck2011"]),
    "coherence": ("The magnitude of coherency", []),
    "imaginary_coherence": ("The absolute imaginary part of coherency", ["nolte2004"]),
    "plv": ("The phase-locking value", ["lachaux1999"]),
}


def coupling(
    epochs: Sequence[Floats], rate: float, bands: Sequence[tuple[float, float]], method: str
) -> Floats:
    """Bands by channels by channels, from epochs by channels by samples. The diagonal is zero."""
    if method == "envelope":
        return np.stack([_envelopes(epochs, rate, band) for band in bands])
    half = epochs[0].shape[1] // 2
    hertz = fft.rfftfreq(half, 1 / rate).round(1)
    inside = np.array([(hertz >= low) & (hertz < high) for low, high in bands])
    used, waves = inside.any(axis=0), []
    for batch in spectra.batches(epochs):
        # Windows that overlapped would not be independent, which the debiasing assumes.
        windows = np.concatenate([batch[..., :half], batch[..., half : 2 * half]])
        windows -= windows.mean(axis=-1, keepdims=True)
        waves.append(fft.rfft(windows * np.hanning(half))[..., used])
    links = np.array([_at_frequency(each.copy(), method) for each in np.concatenate(waves).T])
    return np.stack([links[own].mean(axis=0) for own in inside[:, used]])


def _at_frequency(waves: NDArray[np.complex128], method: str) -> Floats:
    """Return channels by channels, from their Fourier coefficients in each window."""
    if method == "wpli":
        real, imaginary, sums = waves.real.copy(), waves.imag.copy(), []
        for at in range(len(waves) - 1):
            lags = imaginary[at] * real[at + 1 :] - real[at] * imaginary[at + 1 :]
            sums.append([lags.sum(axis=1), np.abs(lags).sum(axis=1), np.vecdot(lags, lags)])
        signed, absolute, squares = np.hstack(sums)
        below = absolute**2 - squares
        return np.asarray(squareform((signed**2 - squares) / np.where(below, below, np.inf)))
    phases = waves / np.abs(waves) if method == "plv" else waves
    phases = phases / np.linalg.norm(phases, axis=1, keepdims=True)
    coherency = phases @ phases.conj().T
    np.fill_diagonal(coherency, 0)
    # The sign of imaginary coherence only says which of the two channels leads.
    return np.asarray(np.abs(coherency.imag if method == "imaginary_coherence" else coherency))


def _envelopes(epochs: Sequence[Floats], rate: float, band: tuple[float, float]) -> Floats:
    from mne_connectivity import envelope_correlation

    bandpass = signal.butter(4, (band[0], min(band[1], 0.49 * rate)), "bandpass", fs=rate, output="sos")
    edge = round(rate / 4)  # Every channel shares the filter's swing at the ends.
    analytic = (signal.hilbert(signal.sosfiltfilt(bandpass, each))[:, edge:-edge] for each in epochs)
    found = envelope_correlation(analytic, orthogonalize="pairwise", absolute=False, verbose="error")
    return np.asarray(found.get_data("dense")[..., 0].mean(axis=0) * (1 - np.eye(len(epochs[0]))))


def measure_links(
    study: RestingStudy, method: str, treatment: Treatment = MAIN
) -> tuple[RestingStudy, Floats]:
    """Rows by bands by links, which are in the order of `np.triu_indices`. A bad channel's links are NaN."""
    most = None
    if method in _BIASED and (study.asked.between or study.paired):
        most = study.fewest_epochs(partial(_tally, treatment))
    if most:
        output.note(
            f"This measure grows as data shrink, so every recording gave {most} evenly spread epochs."
        )
    found = study.measured(partial(_links, list(study.cohort.bands.values()), method, most, treatment))
    if most:
        output.method(
            "measure", f"Each recording gave {most} evenly spread epochs, as many as the shortest had."
        )
    _record(study.cohort, method)
    return found


def _record(cohort: Cohort, method: str) -> None:
    bands = listed((f"{low:g}–{high:g} Hz" for low, high in cohort.bands.values()), most=len(cohort.bands))
    if method == "envelope":
        text = (
            f"Each epoch was filtered to {bands} (Butterworth of order 4, zero phase) and Hilbert-transformed, and "
            "0.25 s was dropped at each end. For each pair of channels, the signed correlation of their pairwise "
            "orthogonalised envelopes was averaged over epochs."
        )
        cites = ["hipp2012"]
    else:
        name, cites = _SPECTRAL[method]
        text = (
            f"Each epoch was halved into windows of {spectra.EPOCH_SECONDS / 2:g} s, without overlap, which were "
            f"Hann-tapered and Fourier-transformed. {name} was computed across the windows for each pair of channels, "
            f"and averaged over the frequencies of {bands}, from the lower edge up to but not including the upper."
        )
    output.method(
        "measure", text, cites=cites, software=["mne-connectivity" if method == "envelope" else "scipy"]
    )


def _clean(
    wanted: Signals, raw: mne.io.BaseRaw, treatment: Treatment
) -> tuple[NDArray[np.bool_], list[Floats], Reading]:
    """Which of the chosen channels are good, their clean epochs, and a reading that has no values yet."""
    samples = spectra.samples_of(raw, wanted.channels)
    digest = spectra.digest_of(samples)
    good, epochs, removed = spectra.cut(
        raw, wanted.channels, samples, wanted.average, wanted.clean, treatment
    )
    if len(epochs) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * spectra.EPOCH_SECONDS} s free of artefacts")
    picks = np.array([wanted.channels.index(name) for name in wanted.picks])
    if good[picks].sum() < 2:
        raise InputError("fewer than two of the chosen channels are good")
    rows = (np.cumsum(good) - 1)[picks[good[picks]]]
    return good[picks], [each[rows] for each in epochs], Reading(np.empty(0), removed, digest)


def _tally(treatment: Treatment, wanted: Signals, raw: mne.io.BaseRaw) -> Reading:
    return _clean(wanted, raw, treatment)[2]


def _links(
    bands: Sequence[tuple[float, float]],
    method: str,
    most: int | None,
    treatment: Treatment,
    wanted: Signals,
    raw: mne.io.BaseRaw,
) -> Reading:
    good, epochs, tally = _clean(wanted, raw, treatment)
    kept = [epochs[at] for at in np.linspace(0, len(epochs) - 1, most or len(epochs)).round().astype(int)]
    full = np.full((len(bands), len(good), len(good)), np.nan)
    full[np.ix_(np.arange(len(bands)), good, good)] = coupling(kept, raw.info["sfreq"], bands, method)
    first, second = np.triu_indices(len(good), 1)
    return tally._replace(values=full[:, first, second])


def by_channel(links: Floats, channels: int) -> Floats:
    """Return each channel's mean link to the others, on the last axis."""
    first, second = np.triu_indices(channels, 1)
    known = np.ma.masked_invalid(links)
    means = [known[..., (first == at) | (second == at)].mean(axis=-1) for at in range(channels)]
    return np.stack([np.ma.filled(each, np.nan) for each in means], axis=-1)


def compare_links(
    links: Floats,
    labels: NDArray[np.int64],
    permutations: int,
    covariates: pd.DataFrame | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Test each link that everyone has, corrected for all by the maximum statistic. Empty where that cannot be.

    `links` is conditions by people by links. Each row has a `link`, the `first` and `second` group (or else
    condition), their `difference`, `t` and `p`. With groups and two conditions, the changes are compared.
    """
    shared = np.flatnonzero(np.isfinite(links).all(axis=(0, 1)))
    values, is_grouped = links[..., shared], labels.max() > 0
    rows: list[tuple[object, ...]] = []
    is_testable = 0 < len(shared) <= MOST_LINKS_TESTED and len(labels) >= MIN_PAIRS
    if is_testable and is_grouped and len(values) <= 2:
        own = values[0] - values[1] if len(values) == 2 else values[0]
        null = shuffled_null(len(own), permutations, seed)
        found = compare_groups(own, labels, null=null, covariates=covariates)
        rows = [(shared[each.measure], each.first, each.second, each.value, each.t, each.p) for each in found]
    elif is_testable and not is_grouped and len(values) > 1:
        pairs = list(combinations(range(len(values)), 2))
        changes = np.hstack([values[first] - values[second] for first, second in pairs])
        maps = flipped_t(changes, permutations, seed)
        t = next(maps)
        largest = np.sort([np.abs(each).max() for each in maps])
        p = (1 + len(largest) - np.searchsorted(largest, np.abs(t) * (1 - 1e-9))) / (1 + len(largest))
        places = [(link, *pair) for pair in pairs for link in shared]
        rows = [(*place, *own) for place, *own in zip(places, changes.mean(axis=0), t, p, strict=True)]
    if rows:
        paired = f"by the paired t, corrected by its maximum over all links under up to {permutations:,} sign flips"
        how = "between the groups, with p corrected for all of them" if is_grouped else paired
        output.method(
            "statistics",
            f"As a second family, the {len(shared):,} single links that everyone had were compared {how}.",
            cites=["nichols2002"],
        )
    return pd.DataFrame(rows, columns=["link", "first", "second", "difference", "t", "p"]).dropna()
