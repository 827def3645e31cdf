"""The unit of inference: people where there are enough, and otherwise each person's trials."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd

from nissl import output
from nissl.arrays import Floats, Rows
from nissl.eeg.evoked.design import EventDesign
from nissl.eeg.evoked.epochs import EVERYWHERE, Cut, Epochs, each_person
from nissl.eeg.removed import Removed
from nissl.eeg.variants import MAIN, Treatment
from nissl.phrases import counted
from nissl.stats.prediction.decoding import MIN_PER_CLASS
from nissl.stats.resampling.nulls import sequence_null

# With five, the smallest two-sided p that flipping signs can give is 1 in 16.
PEOPLE_FOR_CLUSTERS = 6
PEOPLE_FOR_MEANS = 5


@dataclass(frozen=True)
class Sample:
    """Rows by channels (by frequencies) by times: one `subject`'s trials, or else each person's mean of each kind."""

    subject: str
    values: Floats
    labels: Rows
    times: Floats
    channels: list[str]
    unit: str
    people: list[str] = field(default_factory=list)
    removed: list[list[Removed]] = field(default_factory=list)
    """Of a sample of people: what cleaning took out, by person and kind of event."""
    is_between_people: bool = False
    """Whether each row is a different person, and `labels` are their groups."""
    others: Mapping[Treatment | str, "Sample"] = field(default_factory=dict)
    """As in `Epochs`."""

    def under(self, treatment: Treatment) -> "Sample":
        other = self if treatment == MAIN else self.others[treatment]
        return replace(self, values=other.values, labels=other.labels)

    @property
    def unit_of_inference(self) -> str:
        return "trial" if self.subject else "person"

    @property
    def paired(self) -> bool:
        """Whether each unit holds its own comparison."""
        return not self.is_between_people and (not self.subject or not self.labels.any())

    @property
    def n(self) -> int:
        return len(self.labels) if self.subject or self.is_between_people else int(np.sum(self.labels == 0))

    def within_units(self) -> Floats:
        """Of a paired sample: each unit's first kind minus its second, if there is one."""
        first = self.values[self.labels == 0]
        return np.asarray(first - self.values[self.labels == 1]) if self.labels.any() else first

    def difference(self) -> Floats:
        if self.paired:
            return known_mean(self.within_units(), 0)
        return known_mean(self.values[self.labels == 0], 0) - known_mean(self.values[self.labels == 1], 0)

    def by_kind(self, values: Floats) -> Floats:
        """Return values of a sample of people, one for each row, as kinds of event by people by the rest."""
        return np.stack([values[self.labels == kind] for kind in np.unique(self.labels)])

    def during(self, start: float, stop: float) -> "Sample":
        inside = (self.times >= start - 1e-9) & (self.times <= stop + 1e-9)
        inside[np.argmin(np.abs(self.times - (start + stop) / 2))] = True
        return replace(self, values=self.values[..., inside], times=self.times[inside])


def known_mean(values: Floats, axis: int) -> Floats:
    """The mean of what is not NaN, and NaN where that is nothing."""
    return np.asarray(np.ma.filled(np.ma.masked_invalid(values).mean(axis=axis), np.nan))


def minus_baseline(epochs: Epochs, start: float, stop: float) -> Epochs:
    before = epochs.values[..., (epochs.times >= start) & (epochs.times <= stop)]
    return replace(epochs, values=epochs.values - before.mean(axis=-1, keepdims=True))


def gather(
    design: EventDesign, cut: Cut, measure: Callable[[Epochs], Epochs], enough: int, with_others: bool = False
) -> list[Sample]:
    """One sample of people if there are `enough`, or else one of trials for each person."""
    is_group = len(design.people) >= enough
    people = each_person(design, cut, partial(_of_person, measure, is_group), with_others)
    if is_group and 0 < len(people.values) < enough:
        is_group, people = False, each_person(design, cut, partial(_of_person, measure, False), with_others)
    samples = [sample for sample, _ in people.reported()]
    if blocked := sum(is_blocked for _, is_blocked in people.values):
        output.caveat(
            f"In {counted(blocked, 'person')} the events come in a few long blocks, so their effect cannot be "
            "told from drift over time"
            + (", unless the order was balanced across people." if is_group else ".")
        )
    return [_stacked(samples)] if is_group else samples


def _of_person(measure: Callable[[Epochs], Epochs], is_averaged: bool, epochs: Epochs) -> tuple[Sample, bool]:
    """Return a person's trials or their means, and whether the events come in a few long blocks."""
    kinds, own = np.unique(epochs.labels), _of_trials(epochs, measure)
    is_blocked = len(kinds) > 1 and not len(sequence_null(epochs.labels, 1).orders)
    if is_averaged:
        return replace(_by_kind(own, kinds, 1), people=[epochs.subject], removed=[epochs.removed]), is_blocked
    return replace(own, values=own.values.astype(float, copy=False)), is_blocked


def _of_trials(epochs: Epochs, measure: Callable[[Epochs], Epochs]) -> Sample:
    own = measure(epochs)
    others = {key: _of_trials(each, measure) for key, each in epochs.others.items()}
    return Sample(
        own.subject or "the person", own.values, own.labels, own.times, own.channels, own.unit, others=others
    )


def _by_kind(trials: Sample, kinds: Rows, fewest: int) -> Sample:
    """Return each kind's mean, or NaN if any has under `fewest` trials."""
    means = np.full((len(kinds), *trials.values.shape[1:]), np.nan)
    if all(np.sum(trials.labels == kind) >= fewest for kind in kinds):
        shares = (trials.labels == kinds[:, None]) / np.bincount(trials.labels)[kinds, None]
        means[:] = np.tensordot(shares.astype(trials.values.dtype), trials.values, 1)
    others = {
        key: _by_kind(each, kinds, 1 if key == EVERYWHERE else MIN_PER_CLASS)
        for key, each in trials.others.items()
    }
    return replace(trials, subject="", values=means, labels=kinds, others=others)


def _stacked(people: Sequence[Sample]) -> Sample:
    return replace(
        people[0],
        values=np.concatenate([each.values for each in people]),
        labels=np.concatenate([each.labels for each in people]),
        people=[who for each in people for who in each.people],
        removed=[own for each in people for own in each.removed],
        others={key: _stacked([each.others[key] for each in people]) for key in people[0].others},
    )


def record_averaging(samples: Sequence[Sample]) -> None:
    """Record what the unit of inference was."""
    if samples[0].people:
        output.method("measure", "Trials were averaged for each person and event.")
    elif len(samples) > 1:
        output.method(
            "statistics", "Each person was analysed alone, with the trial as the unit of inference."
        )
    else:
        output.method(
            "statistics", "The unit of inference was the trial, so the result holds for this one person."
        )


def mean_table(
    samples: Iterable[Sample], names: Sequence[str], frequencies: Floats | None = None
) -> pd.DataFrame:
    """The mean of each kind of event at every channel, frequency and time."""
    parts = []
    for each in samples:
        axes = {"channel": each.channels, "frequency (Hz)": frequencies, "time (s)": each.times}
        axes = {name: values for name, values in axes.items() if values is not None}
        cells = pd.MultiIndex.from_product(
            [[each.subject or "everyone"], *axes.values()], names=["who", *axes]
        )
        means = {
            f"{name} ({each.unit})": known_mean(each.values[each.labels == kind], 0).ravel()
            for kind, name in enumerate(names)
        }
        parts.append(pd.DataFrame(means, cells).reset_index())
    return pd.concat(parts)
