"""The mean amplitude in a window and at channels that were chosen beforehand."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from nissl import output
from nissl.arrays import Floats
from nissl.eeg.evoked.clusters import STRETCHES
from nissl.eeg.evoked.samples import Sample, known_mean
from nissl.findings import Finding
from nissl.stats import compare_groups, sequence_null

AGAINST_ZERO = "t test over stretches of trials"


class MeanTest(NamedTuple):
    mean: float
    interval: tuple[float, float]
    t: float
    degrees_of_freedom: int
    p: float
    n: int


def against_zero(values: Floats) -> MeanTest:
    """Test the mean of trials, in their order. Neighbours may be alike, so its error comes from whole stretches."""
    known = values[np.isfinite(values)]
    mean = float(known.mean())
    sums = np.array([each.sum() for each in np.array_split(known - mean, min(len(known), STRETCHES))])
    degrees = len(sums) - 1
    error = float(np.sqrt(len(sums) / degrees * np.sum(sums**2)) / len(known))
    t, half = mean / error, float(stats.t.ppf(0.975, degrees)) * error
    return MeanTest(
        mean, (mean - half, mean + half), t, degrees, float(2 * stats.t.sf(abs(t), degrees)), len(known)
    )


def record_baseline_test() -> None:
    output.method(
        "statistics",
        "The trials' mean amplitude was tested against zero by a two-sided t test. Since neighbouring trials may be "
        "alike, its standard error was cluster-robust (CR1) over k consecutive stretches of trials, with k − 1 "
        f"degrees of freedom, where k was {STRETCHES} or the number of trials if that was less.",
        software=["scipy"],
    )


def amplitudes(sample: Sample) -> Floats:
    return known_mean(sample.values.mean(axis=-1), 1)


def compare_amplitudes(sample: Sample, permutations: int = 1000, seed: int | None = None) -> Finding:
    """Return one person's first kind of event minus the second, tested by permuting neighbouring trials.

    One kind alone is tested against its baseline.
    """
    values = amplitudes(sample)
    if sample.paired:
        test = against_zero(values)
        return Finding(name="amplitude", value=test.mean, interval=test.interval, p=test.p, n=test.n)
    (found,) = compare_groups(values, sample.labels, null=sequence_null(sample.labels, permutations, seed))
    return Finding(
        name="amplitude_difference", value=found.value, interval=found.interval, p=found.p, n=found.n
    )
