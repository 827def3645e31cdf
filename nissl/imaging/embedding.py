"""CEBRA embeddings, trained on the start of a recording and judged on its end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from scipy.linalg import orthogonal_procrustes
from scipy.spatial import KDTree

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.imaging.decoding import explained
from nissl.imaging.shifts import lone_shift_p, record_shift_test, shifted_correlations
from nissl.stats import MIN_ANIMALS
from nissl.stats.intervals import share_interval
from nissl.stats.resampling.nulls import generator, seed_of, sequence_null
from nissl.traces.activity import Activity, as_numbers
from nissl.traces.epochs import LabelRuns, epochs_of, is_labelled

TRAINED, HELD_OUT = 0.65, 0.3
FEWEST_FRAMES = 300
_BATCH, _HIDDEN, _OFFSET, _LEVELS, _NEIGHBOURS = 256, 32, 5, 8, 9


@dataclass(frozen=True)
class Guide:
    """What an embedding is trained on: labelled epochs, a series, or with neither, nearness in time."""

    frames: int
    epochs: LabelRuns | None = None
    series: Floats | None = None

    @property
    def metric(self) -> str:
        return "balanced_accuracy" if self.epochs else "time_consistency" if self.series is None else "r2"

    @property
    def values(self) -> Floats:
        """Return for each row: an epoch's label, a frame's value, or its number."""
        if self.epochs:
            return self.epochs.labels.astype(float)
        return np.arange(self.frames, dtype=float) if self.series is None else self.series

    def rows(self, embedding: Floats) -> Floats:
        return self.epochs.means(embedding) if self.epochs else embedding

    def split(self) -> tuple[Rows, Rows]:
        """Return the rows that are trained on, and those held out after a gap."""
        frames = np.arange(self.frames)
        starts, stops = (self.epochs.starts, self.epochs.stops) if self.epochs else (frames, frames + 1)
        train, test = stops <= TRAINED * self.frames, starts >= (1 - HELD_OUT) * self.frames
        if self.epochs and min(len(set(self.epochs.labels[each])) for each in (train, test)) < 2:
            raise InputError("The start and the end of the recording must each hold two labels or more.")
        if not (np.ptp(self.values[train]) and np.ptp(self.values[test])):
            raise InputError("The behaviour must vary in both the start and the end of the recording.")
        return np.flatnonzero(train), np.flatnonzero(test)


class EmbeddingScore(NamedTuple):
    """An embedding's held-out score. `lead` is over the mean of the null, in the units of its test."""

    value: float
    interval: tuple[float, float] | None
    p: float | None
    chance: float
    n: int
    lead: float


def embed(traces: Floats, guide: Guide, dimensions: int, steps: int, shuffled: bool = False) -> Floats:
    """Train CEBRA and return the embedding. Its own samplers cannot be seed_of, so the pairs are drawn here."""
    import torch

    models = _cebra_models()
    random, known = generator(65), traces[: int(TRAINED * len(traces))]
    spread = known.std(axis=0)
    scaled = torch.tensor((traces - known.mean(axis=0)) / np.where(spread > 0, spread, np.inf)).float()
    frames, partner = _pairs(guide, random)
    seen = scaled[random.permutation(frames) if shuffled else frames]
    torch.manual_seed(int(random.integers(2**31)))
    model = models.init("offset1-model", traces.shape[1], _HIDDEN, dimensions)
    criterion = models.FixedCosineInfoNCE(temperature=1.0)
    optimiser = torch.optim.Adam(model.parameters(), lr=3e-3)
    for _ in range(steps):
        anchors, others = random.integers(len(frames), size=(2, _BATCH))
        loss = criterion(*model(seen[np.r_[anchors, partner(anchors), others]]).split(_BATCH))[0]
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    alike = {
        "balanced_accuracy": "had the same label",
        "time_consistency": f"lay within {_OFFSET} frames",
        "r2": "lay within 0.1 SD in the target",
    }[guide.metric]
    text = (
        f"Each recording was embedded in {dimensions} dimensions by CEBRA's offset-1 network ({_HIDDEN} "
        f"hidden units), trained on the z-scored first {TRAINED:.0%} of its frames with the cosine InfoNCE "
        f"loss at a temperature of 1. Training took {steps:,} Adam steps at a rate of 0.003, with batches of "
        f"{_BATCH} (seed {seed_of()}), and positive pairs {alike}."
    )
    control = "A control was trained in the same way on shuffled frames."
    output.method(
        "measure",
        control if shuffled else text,
        cites=[] if shuffled else ["schneider2023"],
        software=["cebra", "torch"],
    )
    return np.asarray(model(scaled).detach().numpy(), dtype=float)


def _cebra_models() -> Any:
    """Import CEBRA's models. Version 0.6 marks its losses for TorchScript, which recent torch lacks."""
    import torch

    absent = [name for name in ("script", "export") if not hasattr(torch.jit, name)]
    for name in absent:
        setattr(torch.jit, name, lambda function: function)
    try:
        return import_module("cebra.models")
    finally:
        for name in absent:
            delattr(torch.jit, name)


def _pairs(guide: Guide, random: np.random.Generator) -> tuple[Rows, Callable[[Rows], Rows]]:
    """Return the training frames, sorted so that alike ones are neighbours, and a function that draws partners."""
    train = guide.split()[0]
    frames, values = train, guide.values[train]
    if epochs := guide.epochs:
        frames = np.concatenate([np.arange(epochs.starts[at], epochs.stops[at]) for at in train])
        values = np.repeat(values, (epochs.stops - epochs.starts)[train])
    order = np.argsort(values, kind="stable")
    reach = {"balanced_accuracy": 0, "time_consistency": _OFFSET, "r2": 0.1 * values.std()}[guide.metric]
    values = values[order]
    low, high = np.searchsorted(values, values - reach), np.searchsorted(values, values + reach, "right")
    return frames[order], lambda anchors: random.integers(low[anchors], high[anchors])


def judge(embedding: Floats, guide: Guide, seed: int | None = None) -> EmbeddingScore:
    """Score the embedding by predicting each held-out row from its nearest training rows."""
    train, test = guide.split()
    rows, truth = guide.rows(embedding), guide.values[test]
    if guide.metric == "time_consistency":
        own = rows[test]
        near = np.sum(own[_OFFSET:] * own[:-_OFFSET], axis=1)
        far = np.sum(own * generator(68, seed).permutation(own), axis=1)
        share = float(np.mean(np.searchsorted(np.sort(far), near)) / len(far))
        output.method(
            "measure",
            f"The score was the chance that, in the last {HELD_OUT:.0%}, frames {_OFFSET} apart were embedded "
            "closer than a random pair.",
        )
        return EmbeddingScore(share, None, None, 0.5, len(test), share - 0.5)
    predictions = _predicted(rows[train], guide.values[train], rows[test], guide)
    readout = (
        "label of each epoch was the commonest of its 3"
        if guide.epochs
        else f"target in each frame was the mean of its {_NEIGHBOURS}"
    )
    output.method(
        "measure",
        f"In the last {HELD_OUT:.0%}, the predicted {readout} nearest training neighbours in the embedding, "
        f"and was scored by {'balanced accuracy' if guide.epochs else 'R²'}.",
    )
    if guide.epochs:
        value, null = _recall(truth, predictions), sequence_null(truth, seed=seed)
        others = [_recall(truth[each], predictions) for each in null.orders]
        write_up.record_null(null)
        sizes = np.unique_counts(truth).counts
        interval = share_interval(value, len(sizes) ** 2 / np.sum(1 / sizes))
        lead = value - float(np.mean(others)) if others else np.nan
        return EmbeddingScore(value, interval, null.p(value, others), 1 / len(sizes), len(test), lead)
    value, interval = explained(truth, predictions)
    shifted = shifted_correlations(predictions[:, None], truth[:, None])[:, 0]
    record_shift_test("The prediction's r with the target in the middle half of that", len(shifted) // 2)
    p = lone_shift_p(shifted) if value > 0 else 1.0
    return EmbeddingScore(
        value, interval, p, 0, len(test), float(shifted[len(shifted) // 2] - shifted.mean())
    )


def across_animals(leads: Floats) -> float | None:
    """Return the p of a one-sided signed-rank test of each animal's lead over its own null, if there are enough."""
    if len(leads) < MIN_ANIMALS or not np.isfinite(leads).all():
        return None
    output.method(
        "statistics",
        "Each animal's lead over the mean of its own null was tested across animals by a one-sided Wilcoxon "
        "signed-rank test.",
        software=["scipy"],
    )
    return float(stats.wilcoxon(leads, alternative="greater").pvalue) if leads.any() else 1.0


def align(embeddings: Sequence[Floats], guides: Sequence[Guide]) -> list[Floats]:
    """Rotate each embedding so that its training centroids of the target meet the first one's."""
    centroids = []
    edges = np.quantile(
        np.concatenate([each.values[each.split()[0]] for each in guides]), np.linspace(0, 1, _LEVELS + 1)
    )
    for embedding, guide in zip(embeddings, guides, strict=True):
        train = guide.split()[0]
        rows, levels = guide.rows(embedding)[train], guide.values[train]
        levels = levels if guide.epochs else np.digitize(levels, edges[1:-1]).astype(float)
        centroids.append({level: rows[levels == level].mean(axis=0) for level in np.unique(levels)})
    aligned = []
    for embedding, guide, own in zip(embeddings, guides, centroids, strict=True):
        if len(shared := sorted(own.keys() & centroids[0].keys())) < 2:
            raise InputError(
                "The recordings share fewer than two levels of the behaviour, so cannot be aligned."
            )
        rotation = orthogonal_procrustes(*([each[key] for key in shared] for each in (own, centroids[0])))[0]
        aligned.append(guide.rows(embedding) @ rotation)
    levels_of = "label" if guides[0].epochs else f"of {_LEVELS} quantile ranges of the target"
    output.method(
        "measure",
        "Embeddings were aligned to the first by the orthogonal Procrustes rotation of their training "
        f"centroids for each {levels_of}. For transfer, the neighbours came from the other animals.",
    )
    return aligned


def transfer(aligned: Sequence[Floats], guides: Sequence[Guide], animals: Sequence[str]) -> Floats:
    """Return each recording's held-out score, read from the training rows of the other animals."""
    scores = []
    for own, guide, animal in zip(aligned, guides, animals, strict=True):
        others = [
            (rows, g, g.split()[0])
            for rows, g, a in zip(aligned, guides, animals, strict=True)
            if a != animal
        ]
        known = np.vstack([rows[train] for rows, _, train in others])
        values, test = np.concatenate([each.values[train] for _, each, train in others]), guide.split()[1]
        truth, predictions = guide.values[test], _predicted(known, values, own[test], guide)
        scores.append(_recall(truth, predictions) if guide.epochs else explained(truth, predictions)[0])
    return np.array(scores)


def guides_for(activities: Sequence[Activity]) -> list[Guide]:
    """Return a guide from the behaviour of each recording. A label has the same number in all of them."""
    if activities[0].behaviour.columns.empty:
        return [Guide(len(each.times)) for each in activities]
    if not all(map(is_labelled, activities)):
        return [Guide(len(each.times), series=as_numbers(each)) for each in activities]
    found = [epochs_of(each) for each in activities]
    names = sorted({name for each in found for name in each.names})
    renamed = (replace(e, labels=np.searchsorted(names, e.names)[e.labels], names=names) for e in found)
    return [Guide(len(each.times), epochs) for each, epochs in zip(activities, renamed, strict=True)]


def _predicted(known: Floats, values: Floats, new: Floats, guide: Guide) -> Floats:
    nearest = values[KDTree(known).query(new, min(3 if guide.epochs else _NEIGHBOURS, len(known)))[1]]
    return np.asarray(stats.mode(nearest, axis=1).mode if guide.epochs else nearest.mean(axis=1))


def _recall(truth: Floats, predictions: Floats) -> float:
    codes = truth.astype(int)
    sizes = np.bincount(codes)
    return float(np.mean(np.bincount(codes, predictions == truth)[sizes > 0] / sizes[sizes > 0]))
