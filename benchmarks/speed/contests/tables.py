"""A long table of synaptic events, a hundred to a cell, in twenty mice."""

from pathlib import Path

import numpy as np
import pandas as pd

from nissl.benchmarks.speed.contests import Contest, Inputs


def _events(folder: Path, rows: int) -> None:
    random, cells = np.random.default_rng(13), rows // 100
    cell = np.sort(random.integers(cells, size=rows))
    mouse = cell % 20

    def noise() -> np.ndarray:
        return random.normal(0, 1, 20)[mouse] + random.normal(0, 2, cells)[cell] + random.normal(0, 4, rows)

    amplitude = 30 + 3 * (mouse >= 10) + noise()
    columns = {
        "mouse": [f"m{each}" for each in mouse],
        "cell": [f"c{each}" for each in cell],
        "genotype": np.where(mouse >= 10, "KO", "WT"),
        "amplitude_pA": amplitude,
        "decay_ms": 5 + 0.1 * amplitude + 0.2 * noise(),
    }
    pd.DataFrame(columns).round(2).to_csv(folder / "events.csv", index=False)


EVENTS = Inputs(
    _events,
    {"small": ("10,000 rows, 20 mice", (10_000,)), "lab": ("1,000,000 rows, 20 mice", (1_000_000,))},
)
FEWER = EVENTS._replace(
    sizes=EVENTS.sizes | {"lab": ("50,000 rows, 20 mice (a million take minutes either way)", (50_000,))}
)
CONTESTS = [
    Contest("compare_groups", EVENTS, "is amplitude_pA higher in KO than WT?", "pandas, SciPy"),
    Contest("association", EVENTS, "does decay_ms correlate with amplitude_pA?", "pandas, SciPy"),
    Contest("classify_rows", FEWER, "classify genotype from amplitude_pA and decay_ms", "scikit-learn"),
]
