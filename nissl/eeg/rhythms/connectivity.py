"""Coupling between sensors, by MNE-Connectivity."""

from collections.abc import Sequence
from itertools import combinations

import mne
import numpy as np
import pandas as pd
from mne_connectivity import envelope_correlation, spectral_connectivity_epochs
from numpy.typing import NDArray
from scipy import signal

from nissl import output
from nissl.arrays import Floats
from nissl.data.signals.recordings import Recording
from nissl.eeg import spectra
from nissl.eeg.cohort import Cohort
from nissl.eeg.measuring import Measure, Reading
from nissl.eeg.rhythms.study import RestingStudy
from nissl.eeg.variants import MAIN, Treatment
from nissl.errors import InputError
from nissl.phrases import listed
from nissl.stats import compare_groups, shuffled_null
from nissl.stats.clusters import MIN_PAIRS, flipped_t

MIN_EPOCHS = 5
MOST_LINKS_TESTED = 25_000
# These are higher in shorter recordings.
_BIASED = {"coherence": "coh", "imaginary_coherence": "imcoh", "plv": "plv"}
_SPECTRAL = {
    "wpli": ("The debiased squared weighted phase lag index", ["vinck2011"]),
    "coherence": ("The magnitude of coherency", []),
    "imaginary_coherence": ("The absolute imaginary part of coherency", ["nolte2004"]),
    "plv": ("The phase-locking value", ["lachaux1999"]),
}


def coupling(epochs: Floats, rate: float, bands: Sequence[tuple[float, float]], method: str) -> Floats:
    """Bands by channels by channels, from epochs by channels by samples. The diagonal is zero."""
    if method == "envelope":
        return np.stack([_envelopes(epochs, rate, band) for band in bands])
    half = epochs.shape[2] // 2
    # Windows that overlapped would not be independent, which the debiasing assumes.
    windows = np.concatenate([epochs[..., :half], epochs[..., half : 2 * half]])
    found = spectral_connectivity_epochs(
        windows,
        method=_BIASED.get(method, "wpli2_debiased"),
        sfreq=rate,
        mode="fourier",
        fmin=min(low for low, _ in bands) - 0.1,
        fmax=max(high for _, high in bands),
        verbose="error",
    )
    lower, hertz = found.get_data("dense"), np.round(found.freqs, 1)
    # The sign of imaginary coherence only says which of the two channels leads.
    lower = np.abs(lower) if method == "imaginary_coherence" else lower
    means = np.stack([lower[..., (hertz >= low) & (hertz < high)].mean(axis=-1) for low, high in bands])
    return np.asarray(means + means.transpose(0, 2, 1))


def _envelopes(epochs: Floats, rate: float, band: tuple[float, float]) -> Floats:
    bandpass = signal.butter(4, (band[0], min(band[1], 0.49 * rate)), "bandpass", fs=rate, output="sos")
    edge = round(rate / 4)  # Every channel shares the filter's swing at the ends.
    analytic = (signal.hilbert(signal.sosfiltfilt(bandpass, each))[:, edge:-edge] for each in epochs)
    found = envelope_correlation(analytic, orthogonalize="pairwise", absolute=False, verbose="error")
    return np.asarray(found.get_data("dense")[..., 0].mean(axis=0) * (1 - np.eye(epochs.shape[1])))


def measure_links(
    study: RestingStudy, method: str, treatment: Treatment = MAIN
) -> tuple[RestingStudy, Floats]:
    """Rows by bands by links, which are in the order of `np.triu_indices`. A bad channel's links are NaN."""
    most = None
    if method in _BIASED and (study.asked.between or study.paired):
        most = study.fewest_epochs(lambda _, raw: _clean(study.cohort, raw, treatment)[2])
    if most:
        output.note(
            f"This measure grows as data shrink, so every recording gave {most} evenly spread epochs."
        )
    found = study.measured(_links(study.cohort, method, most, treatment))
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
    output.method("measure", text, cites=cites, software=["mne-connectivity"])


def _clean(
    cohort: Cohort, raw: mne.io.BaseRaw, treatment: Treatment
) -> tuple[NDArray[np.bool_], list[Floats], Reading]:
    """Which of the chosen channels are good, their clean epochs, and a reading that has no values yet."""
    samples = spectra.samples_of(raw, cohort.channels)
    digest = spectra.digest_of(samples)
    good, epochs, removed = spectra.cut(
        raw, cohort.channels, samples, cohort.average, cohort.clean, treatment
    )
    if len(epochs) < MIN_EPOCHS:
        raise InputError(f"less than {MIN_EPOCHS * spectra.EPOCH_SECONDS} s free of artefacts")
    picks = np.array([cohort.channels.index(name) for name in cohort.picks])
    if good[picks].sum() < 2:
        raise InputError("fewer than two of the chosen channels are good")
    rows = (np.cumsum(good) - 1)[picks[good[picks]]]
    return good[picks], [each[rows] for each in epochs], Reading(np.empty(0), removed, digest)


def _links(cohort: Cohort, method: str, most: int | None, treatment: Treatment) -> Measure:
    def measure(_: Recording, raw: mne.io.BaseRaw) -> Reading:
        good, epochs, tally = _clean(cohort, raw, treatment)
        kept = np.stack(
            [epochs[at] for at in np.linspace(0, len(epochs) - 1, most or len(epochs)).round().astype(int)]
        )
        bands = list(cohort.bands.values())
        full = np.full((len(bands), len(good), len(good)), np.nan)
        full[np.ix_(np.arange(len(bands)), good, good)] = coupling(kept, raw.info["sfreq"], bands, method)
        first, second = np.triu_indices(len(good), 1)
        return tally._replace(values=full[:, first, second])

    return measure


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
