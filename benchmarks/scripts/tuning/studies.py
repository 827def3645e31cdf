"""The data of the model-written scripts that were seen while the watching was being made."""

import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator

from nissl.benchmarks.trust import studies


def training(random: Generator, effect: float) -> studies.Tables:
    """Simulate 24 rats on 4 days. They learn, and the older and the males are slower, whatever their treatment."""
    rat, day = np.arange(96) // 4, np.arange(96) % 4
    age, is_male, is_treated = random.uniform(3, 18, 24)[rat], rat // 2 % 2, rat % 2
    latency = 40 - 4 * day + age + 8 * is_male - 5 * effect * is_treated
    latency = latency + 4 * random.normal(size=24)[rat] + 2 * random.normal(size=96)
    columns = {"rat": rat, "treatment": np.array(["saline", "drug"])[is_treated], "day": day + 1}
    columns |= {"sex": np.array(["F", "M"])[is_male], "age": age.round(1), "latency": latency.round(2)}
    return {"maze": pd.DataFrame(columns)}


def _as_files(pair: str, study: Callable[[Generator, float], studies.Tables]) -> Callable[[Path, int], None]:
    def write(folder: Path, seed: int) -> None:
        random = np.random.default_rng(zlib.crc32(f"{pair} {seed}".encode()))
        for name, table in study(random, seed % 2).items():
            table.to_csv(folder / f"{name}.csv", index=False)

    return write


PAIRS = {
    name: (target, _as_files(name, study))
    for name, target, study in [
        ("cells_as_mice", "genotype", studies.cells),
        ("days_as_rats", "treatment", training),
        ("pingouin_anova", "treatment", training),
        ("every_channel", "condition", studies.channels),
        ("bonferroni_by_hand", "patient", studies.features),
        ("clusters", "condition", studies.channels),
        ("epochs_split", "group", studies.epochs),
        ("selected_features", "patient", studies.features),
        ("training_score", "patient", studies.features),
        ("best_neuron", "choice", studies.choices),
        ("preferred_side", "choice", studies.choices),
        ("pupil", "pupil", studies.trace),
    ]
}
