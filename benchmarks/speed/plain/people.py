"""Telling two groups of people apart by their resting EEG, with MNE and scikit-learn."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import mne
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import KFold, permutation_test_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

Array = NDArray[Any]
BANDS = ((1, 4), (4, 8), (8, 13), (13, 30), (30, 45))
FOLDS, PERMUTATIONS = 5, 1000


class BalancedRidge(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Ridge weights for each class's indicator, with a threshold half-way to the class's mean."""

    def fit(self, rows: Array, labels: Array) -> Self:
        self.classes_, sizes = np.unique(labels, return_counts=True)
        members = labels[:, None] == self.classes_
        # The smaller of the two equivalent systems.
        if rows.shape[1] > len(rows):
            hat = np.linalg.solve(rows @ rows.T + rows.shape[1] * np.eye(len(rows)), rows).T
        else:
            hat = np.linalg.solve(rows.T @ rows + rows.shape[1] * np.eye(rows.shape[1]), rows.T)
        self.coef_ = hat @ members / sizes
        own = (rows * hat.T).sum(axis=1) @ members
        self.intercept_ = -((rows @ hat @ members * members).sum(axis=0) - own) / (sizes * (sizes - 1)) / 2
        return self

    def predict(self, rows: Array) -> Array:
        return np.asarray(self.classes_[(rows @ self.coef_ + self.intercept_).argmax(axis=1)])


def pooled_balanced_accuracy(labels: Array) -> Callable[[Any, Array, Array], float]:
    """Return a scorer whose mean over the folds is the balanced accuracy of all held-out predictions."""
    weights = FOLDS / np.bincount(labels) / len(np.unique(labels))
    return lambda model, rows, truth: float(weights[truth] @ (model.predict(rows) == truth))


def tested(features: Array, labels: Array, folds: object, seed: int = 0) -> tuple[float, Array, float]:
    """Return the score, the scores of the permutations, and p."""
    score, null, p = permutation_test_score(
        make_pipeline(StandardScaler(), BalancedRidge()),
        features,
        labels,
        cv=folds,
        scoring=pooled_balanced_accuracy(labels),
        n_permutations=PERMUTATIONS,
        random_state=seed,
    )
    return score, null, p


def band_power(file: Path) -> Array:
    raw = mne.io.read_raw(file, preload=True).pick("eeg").set_eeg_reference("average")
    raw.filter(0.5, None, method="iir")
    epochs = mne.make_fixed_length_epochs(raw, 4, preload=True)
    swing = np.ptp(epochs.get_data(), axis=2)
    epochs.drop((swing > 5 * np.median(swing, axis=0)).any(axis=1))
    window = round(2 * raw.info["sfreq"])
    spectrum = epochs.compute_psd("welch", fmax=45, n_fft=window, n_overlap=window // 2, window="hann")
    power, hertz = spectrum.average().get_data(return_freqs=True)
    bands = np.stack([power[:, (hertz >= low) & (hertz < high)].sum(axis=1) for low, high in BANDS], axis=1)
    return np.asarray(np.log(bands / bands.sum(axis=1, keepdims=True)).ravel())


def classify_subjects(data: Path) -> dict[str, float]:
    import matplotlib.pyplot as plt
    from joblib import Parallel, delayed

    mne.set_log_level("error")
    people = pd.read_csv(data / "participants.tsv", sep="\t")
    files = [next((data / who / "eeg").glob("*.fif")) for who in people["participant_id"]]
    features = Parallel(-1, prefer="threads")(map(delayed(band_power), files))
    labels = (people["group"] == "patient").to_numpy(int)
    score, null, _ = tested(np.stack(features), labels, KFold(FOLDS, shuffle=True, random_state=0))
    plt.hist(null)
    plt.axvline(score)
    plt.savefig("null.png")
    return {"balanced_accuracy": score}
