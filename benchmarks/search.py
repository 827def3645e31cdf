"""What each kind of search reports where there is no effect, beside the best of all candidates on a test set.

"Said to beat the reference" counts 95% intervals of the gain that lie above zero, so 2.5% is expected.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nissl.arrays import Floats, Rows
from nissl.findings import ALPHA
from nissl.stats import Null, sequence_null, shuffled_null
from nissl.stats.prediction.held_out import Scored, arrange
from nissl.stats.prediction.metrics import measure
from nissl.stats.prediction.search import CandidateModel, Search, SearchDesign, fit, search

STUDIES, CANDIDATES, PER_GROUP, WIDTH, PERMUTATIONS = 400, 15, 36, 30, 199


class SearchSummary(NamedTuple):
    score: float
    significant: bool = False
    beats_reference: bool = False


def fixed(name: str, rows: Floats, radial: bool = False) -> CandidateModel:
    return CandidateModel(name, lambda train, labels: [[rows]], radial=radial)


def taught(name: str, rows: Floats) -> CandidateModel:
    """Return a stand-in for a supervised model: it keeps the features that best separate its training rows."""

    def views(train: Rows, labels: Rows) -> list[list[Floats]]:
        differences = np.abs(rows[train[labels == 0]].mean(axis=0) - rows[train[labels == 1]].mean(axis=0))
        return [[rows[:, np.argsort(differences)[-5:]]]]

    return CandidateModel(name, views, "supervised")


def _summary(found: Search, design: SearchDesign, null: Null) -> SearchSummary:
    held_out = Scored(found.scores, design, null)
    decoding, gain = held_out.decoding, held_out.gain("balanced_accuracy", found.reference_scores[0])
    return SearchSummary(decoding.balanced_accuracy, (decoding.p or 1) < ALPHA, gain.interval[0] > 0)


def _noise(seed: int, drift: bool = False) -> tuple[Rows, Floats, Null]:
    """Simulate labels, and features that candidates partly share, as embeddings of one recording do."""
    random = np.random.default_rng(seed)
    features = random.normal(size=(1 + CANDIDATES, 2 * PER_GROUP, WIDTH))
    features += 0.5 * random.normal(size=features.shape[1:])
    labels = random.permutation(np.arange(2 * PER_GROUP) % 2)
    if drift:
        features += 0.3 * random.normal(size=features.shape).cumsum(axis=1)
        return labels, features, sequence_null(labels, PERMUTATIONS, seed)
    return labels, features, shuffled_null(len(labels), PERMUTATIONS, seed)


def nested(
    seed: int, make: Callable[[str, Floats], CandidateModel] = fixed, drift: bool = False
) -> SearchSummary:
    labels, features, null = _noise(seed, drift)
    queue = [make(str(at), rows) for at, rows in enumerate(features[1:])]
    design = arrange(labels, null, sealed=False, seed=seed)
    return _summary(search(fixed("reference", features[0]), queue, design), design, null)


def steered(seed: int) -> SearchSummary:
    """Simulate a Controller that chases scores: in two rounds it varies and joins whatever leads the board."""
    labels, features, null = _noise(seed)
    design, reference = arrange(labels, null, sealed=True, seed=seed), fixed("reference", features[0])
    rows, per_round = list(features[1 : 1 + CANDIDATES // 3]), CANDIDATES // 3
    queue = [fixed(str(at), each) for at, each in enumerate(rows)]
    for round_ in (1, 2):
        board = search(reference, queue, design, threshold=1).entries[1:]
        leader = rows[int(np.argmax([each.score or 0 for each in board]))]
        for at, fresh in enumerate(features[1 + round_ * per_round :][:per_round]):
            rows.append(np.hstack([leader, fresh[:, : WIDTH // 3]]))
            queue.append(fixed(f"{round_}.{at}", rows[-1], radial=bool(at % 2)))
    return _summary(search(reference, queue, design, threshold=1), design, null)


def best_on_test(seed: int) -> SearchSummary:
    labels, features, null = _noise(seed)
    design = arrange(labels, null, sealed=True, seed=seed)
    truth = labels[design.tested]
    scores = (fit(fixed("", rows), design).held_out[0][0] for rows in features[1:])
    return SearchSummary(max(float(measure("balanced_accuracy", truth, each)) for each in scores))


KINDS: dict[str, Callable[[int], SearchSummary]] = {
    "Fixed queue, nested": nested,
    "Fixed queue, nested, candidates that learn from labels": lambda seed: nested(seed, taught),
    "Fixed queue, nested, drifting trials": lambda seed: nested(seed, drift=True),
    "Controller, sealed share": steered,
}


def main() -> None:
    print(
        f"{STUDIES} studies of {2 * PER_GROUP} units with no effect, {CANDIDATES} candidates; chance is 0.50.\n"
    )
    print(f"| Search | Mean reported score | p < {ALPHA} | Said to beat the reference |\n|---|---|---|---|")
    for name, kind in KINDS.items():
        score, significant, beats = np.mean([kind(seed) for seed in range(STUDIES)], axis=0)
        print(f"| {name} | {score:.3f} | {significant:.1%} | {beats:.1%} |", flush=True)
    naive = np.mean([best_on_test(seed).score for seed in range(STUDIES)])
    print(f"| For comparison: the best of {CANDIDATES} on the test set | {naive:.3f} | | |")
