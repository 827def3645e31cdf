"""Animals in an open field: a foraging rat's units, and mice that DeepLabCut tracked."""

from pathlib import Path

import numpy as np
import pandas as pd

from nissl.benchmarks.recipes.acquired import pose, spatial
from nissl.benchmarks.speed.contests import Contest, Inputs


def _rat(folder: Path, units: int, minutes: int) -> None:
    """A third of the units have a field, a third a grid, and a third a direction."""
    random, count = np.random.default_rng(0), units // 3
    track = spatial.foraging(random, 60 * minutes)
    facing = np.exp(4 * (np.cos(np.asarray(track.heading)[:, None] - random.uniform(0, 6.3, count)) - 1))
    fields = spatial.place_rates(track, random.uniform(20, 80, (count, 2)))
    tuned = np.hstack([fields, spatial.grid_rates(track, random, count), facing])
    spatial.write_session(folder, track, random.poisson((0.5 + 15 * tuned) / spatial.RATE), random)


def _videos(folder: Path, mice: int, minutes: int) -> None:
    random, names = np.random.default_rng(0), [f"m{at:02}" for at in range(mice)]
    for at, name in enumerate(names):
        points = pose.walking(random, 60 * minutes, random.normal(1 - 0.3 * (at % 2), 0.05), 0.1)
        pose.write_tracking(folder / f"{name}{pose.SCORER}.csv", points, random)
    table = {"mouse": names, "genotype": ["control", "mutant"] * (mice // 2)}
    pd.DataFrame(table | {"age": random.integers(60, 120, mice)}).to_csv(folder / "mice.csv", index=False)


RAT = Inputs(_rat, {"small": ("12 units, 15 min", (12, 15)), "lab": ("120 units, 30 min", (120, 30))})
VIDEOS = Inputs(
    _videos, {"small": ("6 videos of 1 min", (6, 1)), "lab": ("24 videos of 30 min, 3 points", (24, 30))}
)
CONTESTS = [
    Contest("place_cells", RAT, "are there place cells?", "NumPy, SciPy"),
    Contest("grid_cells", RAT, "are there grid cells?", "NumPy, SciPy"),
    Contest("head_direction", RAT, "are there head direction cells?", "NumPy, SciPy"),
    Contest("decode_position", RAT, "can you decode position from the population?", "NumPy, SciPy"),
    Contest(
        "locomotion",
        VIDEOS,
        "does the distance travelled differ by genotype, at 20 fps?",
        "pandas, SciPy",
        "control for age",
    ),
]
