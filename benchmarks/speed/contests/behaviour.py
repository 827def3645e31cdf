"""Rats' choices between two sides, and the swim bouts of larval fish."""

from pathlib import Path

import numpy as np
import pandas as pd

from nissl.benchmarks.recipes.behaviour import trials
from nissl.benchmarks.speed.contests import Contest, Inputs

_HERTZ, _SEGMENTS = 100, 8


def _choices(folder: Path, rats: int, sessions: int) -> None:
    frame = trials(0, rats=rats, sessions=sessions, length=500, shift=0.3, repeat=0.3, stay=0.98)
    frame.to_csv(folder / "choices.csv", index=False)


def _tails(folder: Path, larvae: int, seconds: int) -> None:
    """Write a bout a second: a scoot, a turn or a struggle. Mutants turn more often."""
    phase, along = np.linspace(0, 1, 25)[:, None], np.linspace(0.3, 1, _SEGMENTS)
    beat = np.sin(6 * np.pi * phase - 2 * along)
    kinds = np.sin(np.pi * phase) * along * np.array([0.4 * beat, 0.9 + 0.3 * beat, 1.3 * beat])
    for larva in range(larvae):
        random, turns = np.random.default_rng(larva), 0.25 + 0.1 * (larva % 2)
        angles = random.normal(0, 0.01, (seconds * _HERTZ, _SEGMENTS))
        for second, kind in enumerate(random.choice(3, seconds, p=[0.85 - turns, turns, 0.15])):
            start, size = second * _HERTZ + random.integers(10, 50), random.normal(1, 0.06)
            angles[start : start + len(phase)] += random.choice([-size, size]) * kinds[kind]
        frame = pd.DataFrame(angles.round(4)).add_prefix("tail_angle_")
        frame.insert(0, "time_s", np.arange(len(angles)) / _HERTZ)
        frame.to_csv(folder / f"larva{larva:02}.csv", index=False)
    about = {"larva": [f"larva{at:02}" for at in range(larvae)], "genotype": np.resize(["WT", "KO"], larvae)}
    pd.DataFrame(about).to_csv(folder / "larvae.csv", index=False)


CHOICES = Inputs(
    _choices, {"small": ("4 rats, 6,000 trials", (4, 3)), "lab": ("20 rats, 100,000 trials", (20, 10))}
)
TAILS = Inputs(
    _tails, {"small": ("6 larvae, 360 bouts", (6, 60)), "lab": ("12 larvae, 7,200 bouts", (12, 600))}
)
CONTESTS = [
    Contest("psychometric", CHOICES, "psychometric curves by prior", "pandas, SciPy", "use a rank test"),
    Contest("history_glm", CHOICES, "does the previous trial affect the choice?", "scikit-learn"),
    Contest("latent_strategies", CHOICES, "fit a glm-hmm", "numba, NumPy"),
    Contest(
        "behaviour_motifs",
        TAILS,
        "how many swim types are there?",
        "dtaidistance, scikit-learn",
        "compare the genotypes",
    ),
]
