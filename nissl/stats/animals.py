"""From scores of sessions to a claim about animals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nissl import output
from nissl.findings import Finding, Reported
from nissl.stats.intervals import mean_interval
from nissl.stats.prediction.decoding import Decoding
from nissl.stats.resampling.nulls import flips_in_words, generator, p_above, sign_flips

# With four, even a success in every animal has a chance of 1 in 16.
MIN_ANIMALS = 5
_FLIPS = 20_000


@dataclass(frozen=True)
class SessionScore:
    """One session's classifier. `baseline` is what its trials' metadata achieve alone."""

    session: str
    animal: str
    units: int
    decoding: Decoding
    baseline: float | None = None


@dataclass(frozen=True)
class AcrossAnimals:
    """A test across animals. `animals` holds each one's mean over its sessions, and `mean` the mean of those."""

    sessions: list[SessionScore]
    animals: dict[str, float]
    mean: float
    interval: tuple[float, float] | None
    p: float | None
    chance: float
    baseline: float | None

    def finding(self) -> Finding:
        n = len(self.animals)
        return Finding(
            name="balanced_accuracy",
            value=self.mean,
            interval=self.interval,
            p=self.p,
            n=n,
            chance=self.chance,
        )

    def table(self) -> dict[str, list[object]]:
        """Return one row per session."""
        return {
            "session": [each.session for each in self.sessions],
            "animal": [each.animal for each in self.sessions],
            "units": [each.units for each in self.sessions],
            "trials": [each.decoding.n for each in self.sessions],
            "balanced accuracy": [each.decoding.balanced_accuracy for each in self.sessions],
            "p (uncorrected)": [each.decoding.p for each in self.sessions],
        }


def across_animals(sessions: Sequence[SessionScore], seed: int | None = None) -> AcrossAnimals:
    """Average sessions within each animal, then give every animal the same weight.

    The test flips the sign of each animal's lead over its own null, which holds what drift alone achieves.
    """
    chance = sessions[0].decoding.chance
    if any(each.decoding.chance != chance or each.decoding.p is None for each in sessions):
        raise ValueError("sessions must share one chance level, and each must have a null")
    names, animal = np.unique([each.animal for each in sessions], return_inverse=True)

    def per_animal(values: Sequence[float | None]) -> np.ndarray:
        return np.asarray(np.bincount(animal, np.array(values, dtype=float)) / np.bincount(animal))

    scores = per_animal([each.decoding.balanced_accuracy for each in sessions])
    leads = scores - per_animal([max(chance, each.decoding.null_scores.mean()) for each in sessions])
    baseline = float(per_animal([each.baseline for each in sessions]).mean())
    mean, low, high = map(float, mean_interval(scores))
    sums = sign_flips(len(leads), _FLIPS, generator(3, seed)) @ leads
    p = p_above(sums[0], sums[1:]) if len(names) >= MIN_ANIMALS else None
    text = "Scores were averaged within each individual and then over individuals, with a 95% t interval."
    if p is not None:
        # With every pattern of signs tried, even the least p is exact.
        p = float(p) if len(sums) == 2 ** len(names) else p
        text += (
            " Each one's lead over chance, or over the mean of its own null if that was higher, was tested one-sided "
            f"by {flips_in_words(len(leads), _FLIPS, seed)}."
        )
    output.report(
        Reported(methods=list(dict.fromkeys(step for each in sessions for step in each.decoding.steps)))
    )
    output.method("statistics", text)
    return AcrossAnimals(
        sessions=list(sessions),
        animals=dict(zip(names.tolist(), scores.tolist(), strict=True)),
        mean=mean,
        interval=(max(low, 0), min(high, 1)) if len(names) > 1 else None,
        p=p,
        chance=chance,
        baseline=baseline if np.isfinite(baseline) else None,
    )
