"""Resting EEG of two groups of people."""

from pathlib import Path

from nissl.benchmarks.speed.contests import Contest, Inputs
from nissl.simulate import resting_cohort


def _cohort(folder: Path, per_group: int, seconds: int) -> None:
    resting_cohort(folder, per_group, seconds=seconds)


COHORT = Inputs(
    _cohort,
    {
        "small": ("66 people, 12 channels at 128 Hz, 1 min", (33, 60)),
        "lab": ("88 people, 12 channels at 128 Hz, 13 min", (44, 780)),
    },
)
CONTESTS = [
    # The script deals its folds once, and Nissl ten times.
    Contest(
        "classify_subjects",
        COHORT,
        "classify patients vs controls",
        "MNE, scikit-learn",
        "control for age",
        0.1,
    )
]
