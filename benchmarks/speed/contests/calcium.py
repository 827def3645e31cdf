"""Raw fluorescence of many cells at 30 Hz, a fifth of which follow the running speed."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from nissl.benchmarks.speed.contests import Contest, Inputs


def _running(folder: Path, cells: int, frames: int) -> None:
    random = np.random.default_rng(11)
    speed = np.abs(lfilter([1], [1, -0.98], random.standard_normal(frames)))
    columns = {"time_s": np.arange(frames) / 30, "speed": speed}
    for cell in range(cells):
        spikes = random.random(frames) < (0.002 + 0.003 * speed if cell % 5 == 0 else 0.006)
        trace = 200 + 70 * lfilter([1], [1, -0.9], spikes) + 8 * random.standard_normal(frames)
        columns[f"cell_{cell}"] = trace.astype(np.float32)
    pd.DataFrame(columns).to_parquet(folder / "traces.parquet", use_dictionary=False)


RUNNING = Inputs(
    _running,
    {
        "small": ("100 cells, 5,000 frames", (100, 5000)),
        "lab": ("3,000 cells, 20,000 frames", (3000, 20_000)),
    },
)
CONTESTS = [
    Contest("calcium_events", RUNNING, "detect calcium transients", "NumPy, SciPy"),
    Contest("decode_behaviour", RUNNING, "decode speed from the cells", "scikit-learn"),
    Contest("functional_states", RUNNING, "functional connectivity of these cells?", "SciPy, scikit-learn"),
    Contest("encoding_timescales", RUNNING, "which cells encode speed", "NumPy, SciPy"),
    Contest("tuning_maps", RUNNING, "tuning map for speed", "NumPy, SciPy"),
    Contest("trace_components", RUNNING, "pca of the traces", "NumPy, SciPy"),
    Contest("draw_traces", RUNNING, "plot cell_0, cell_5 and speed", "pandas"),
]
