"""Decoding one person's trials. The spatial filters learn from the labels, so each permutation refits them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.eeg.evoked.epochs import Epochs
from nissl.errors import InputError
from nissl.stats.prediction.decoding import MIN_PER_CLASS, Decoding
from nissl.stats.prediction.metrics import confusion, measure
from nissl.stats.resampling.folds import fold_numbers, splits
from nissl.stats.resampling.nulls import sequence_null

_FILTERS = 2
_SHRINKAGE = 0.01
_MOST_RUN_FOLDS = 10

# From the training trials' classes (one row of weights each) to the features of all trials.
Features = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Decoded:
    subject: str
    labels: Rows
    decoding: Decoding
    auroc: float
    by_run: bool
    null: str
    """How the labels were permuted, or nothing if they could not be."""


def decode_epochs(
    epochs: Epochs, signal: str, folds: int = 5, permutations: int = 200, seed: int | None = None
) -> Decoded:
    """CSP for `signal` "power" and xDAWN covariances for "evoked", then linear discriminant analysis."""
    trials = epochs.values[:, np.isfinite(epochs.values[0, :, 0])]
    trials = (trials - trials.mean(axis=2, keepdims=True)) / np.sqrt(trials.shape[2])
    covariances = trials @ trials.swapaxes(1, 2)
    null, sizes = sequence_null(epochs.labels, permutations, seed), np.bincount(epochs.labels)
    labellings = np.vstack([epochs.labels, epochs.labels[null.orders]])
    scores = np.zeros((*labellings.shape, len(sizes)))
    by_run = all(len(set(epochs.runs[epochs.labels == kind])) > 1 for kind in range(len(sizes)))
    for train, test in _folds(epochs, folds, by_run):
        features = _csp(covariances, train) if signal == "power" else _xdawn(trials, covariances, train)
        for at, labels in enumerate(labellings):
            members = labels[train] == np.arange(len(sizes))[:, None]
            weights = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
            rows = features(weights)
            scores[at, test] = _discriminant(rows[train], labels[train], weights, rows[test])
    accuracies = measure("balanced_accuracy", labellings, scores)
    decoding = Decoding.of(accuracies, null, scores[0], confusion(epochs.labels, scores[0]), sizes)
    auroc = float(measure("auroc", epochs.labels, scores[0]))
    return Decoded(
        epochs.subject, epochs.labels, decoding, auroc, by_run, null.in_words() if len(null.orders) else ""
    )


def record_decoding(people: Sequence[Decoded], signal: str, folds: int) -> None:
    """Record how these people's trials were decoded."""
    whitened = (
        "Each trial had its channels' means removed and was whitened by the training trials' mean covariance "
        f"({_SHRINKAGE:.0%} of the mean eigenvalue added to each)."
    )
    if signal == "power":
        cites = ["blankertz2008"]
        features = (
            f"The features were the log variances through {_FILTERS} common spatial patterns for each class, those "
            "in which its covariance most exceeded the mean of the classes"
        )
    else:
        cites = ["rivet2009", "lin2019"]
        features = (
            f"The first {_FILTERS} singular vectors of each class's mean response gave xDAWN filters and templates, "
            "and the features were the filtered trial's covariance with itself and the templates, in log-Cholesky "
            "coordinates"
        )
    output.method("measure", f"{whitened} {features}.", cites=cites)
    by_run = f"whole recordings (in up to {max(folds, _MOST_RUN_FOLDS)} folds)"
    held = dict.fromkeys(
        by_run if each.by_run else f"{folds} consecutive stretches of trials" for each in people
    )
    nulls = " or ".join(dict.fromkeys(each.null for each in people if each.null))
    output.method(
        "statistics",
        "A linear discriminant with equal priors, its covariance shrunk towards the diagonal by features / (features "
        f"+ trials), classified each person's trials. It was cross-validated by holding out {' or else '.join(held)}, "
        "without training trials that overlapped a test trial, and filters were fitted within each fold. The score was "
        "the balanced accuracy of all held-out trials, with Wilson's interval on an effective number of trials."
        + (f" Everything was refitted under {nulls}." if nulls else ""),
    )


def _folds(epochs: Epochs, folds: int, by_run: bool) -> Iterator[tuple[Rows, Rows]]:
    """Whole runs, or else stretches of trials. No training trial shares a sample with a test trial."""
    everything, runs = np.arange(len(epochs.labels)), np.unique(epochs.runs)
    if by_run:
        fold = fold_numbers(np.arange(len(runs)), max(folds, _MOST_RUN_FOLDS))[
            np.searchsorted(runs, epochs.runs)
        ]
    else:
        fold = fold_numbers(everything, folds)
    for _, test in splits(fold):
        near = np.abs(epochs.onsets[:, None] - epochs.onsets[test]) <= np.ptp(epochs.times)
        train = everything[~(near & (epochs.runs[:, None] == epochs.runs[test])).any(axis=1)]
        if len(train) < MIN_PER_CLASS:
            raise InputError("The trials overlap so much that none can be held out. Name a shorter window.")
        yield train, test


def _whitener(covariance: Floats) -> Floats:
    """Shrunk, since an average reference leaves the covariance singular."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray((axes / np.sqrt(variances + _SHRINKAGE * variances.mean())).T)


def _csp(covariances: Floats, train: Rows) -> Features:
    """Log power through the filters in which a class has the most power for that of the others."""
    whitener = _whitener(covariances[train].mean(axis=0))
    white = whitener @ covariances @ whitener.T
    known, flat = white[train].reshape(len(train), -1), white.reshape(len(white), -1)

    def features(weights: Floats) -> Floats:
        means = (weights @ known).reshape(-1, *whitener.shape)
        axes = np.linalg.eigh(means - means.mean(axis=0))[1]
        filters = np.hstack(list(axes[..., -_FILTERS:]))
        power = flat @ (filters[:, None] * filters).reshape(flat.shape[1], -1)
        return np.asarray(np.log(power + 1e-12))

    return features


def _xdawn(trials: Floats, covariances: Floats, train: Rows) -> Features:
    """Each filtered trial's covariance with itself and the classes' mean responses, in log-Cholesky coordinates.

    Those flatten the space of covariances as the tangent space does, for a fraction of its cost.
    """
    white = _whitener(covariances[train].mean(axis=0)) @ trials
    known = white[train].reshape(len(train), -1)

    def features(weights: Floats) -> Floats:
        responses = (weights @ known).reshape(-1, *white.shape[1:])
        axes, _, shapes = np.linalg.svd(responses, full_matrices=False)
        filtered = linalg.orth(np.hstack(list(axes[..., :_FILTERS]))).T @ white
        templates = np.linalg.qr(np.vstack(list(shapes[:, :_FILTERS])).T)[0]
        # The templates are orthonormal, so their rows of the Cholesky factor are the same in every trial.
        shared = filtered @ templates
        rest = filtered @ filtered.swapaxes(1, 2) - shared @ shared.swapaxes(1, 2)
        size = rest.shape[1]
        factor = np.linalg.cholesky(rest + 1e-9 * np.eye(size))
        diagonal = np.log(np.diagonal(factor, axis1=1, axis2=2))
        return np.hstack([shared.reshape(len(white), -1), diagonal, factor[:, *np.tril_indices(size, -1)]])

    return features


def _discriminant(known: Floats, labels: Rows, weights: Floats, unknown: Floats) -> Floats:
    """Test trials by classes, with equal priors. The fewer trials a feature, the more shrinkage."""
    means = weights @ known
    centre, residuals = means.mean(axis=0), known - means[labels]
    scatter = residuals.T @ residuals / len(known)
    shrinkage = known.shape[1] / (known.shape[1] + len(known))
    scatter = (1 - shrinkage) * scatter + np.diag(shrinkage * np.diag(scatter) + 1e-12)
    directions = np.linalg.solve(scatter, (means - centre).T)
    return np.asarray((unknown - centre) @ directions - np.diag((means - centre) @ directions) / 2)
