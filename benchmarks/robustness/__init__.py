"""How often the sentence on robustness flags results that hang on one thing, and solid ones; and what it costs.

Only studies whose main test comes out as planted count. Times are of whole runs on a warm worker, the fastest of
seven.
"""

from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

import numpy as np
import pandas as pd

from nissl.benchmarks.robustness import timing
from nissl.benchmarks.robustness.studies import SCENARIOS, Scenario
from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.designs.robustness import grid, wording

STUDIES = 50
# The rule was adjusted on seed 0.
SEED = 2027
_TRUTHS = {"solid": "All solid", "unit": "All that hang on a unit", "choice": "All that hang on a choice"}


def checks(scenario: Scenario, seed: int) -> Iterator[grid.Checked]:
    """Yield the usual check of each study whose main test comes out as planted."""
    parameters = DesignParameters(measures=["response"], **scenario.asked)
    for number in count():
        measured = scenario.draw(
            np.random.default_rng([seed, list(SCENARIOS.values()).index(scenario), number])
        )
        prepared = analysing.prepare(measured, parameters)
        results = analysing.results_of(measured, prepared, parameters)
        analysis = analysing.repeatable(
            measured, prepared, parameters.model_copy(update={"robustness": "full"}), results
        )
        if analysis and analysis.headline.passes == scenario.passes:
            yield grid.run(analysis, "usual")


def measure(studies: int = STUDIES, seed: int = SEED) -> pd.DataFrame:
    """Return a row for each study, with what its sentence says."""
    rows = []
    for name, scenario in SCENARIOS.items():
        for checked in islice(checks(scenario, seed), studies):
            causes, _, _ = (sentence := wording.sentence(checked)).partition("; it holds")
            is_flagged = "angs on" in causes
            said = {"flagged": is_flagged, "named": is_flagged and scenario.cause in causes}
            rows.append({"scenario": name, "truth": scenario.truth, "close": "close call" in sentence} | said)
    return pd.DataFrame(rows)


def summary(rows: pd.DataFrame) -> str:
    lines = ["| Planted | Studies | Said to hang | Cause named | Called close |", "|---|---|---|---|---|"]
    for truth, of_truth in rows.groupby("truth", sort=False):
        for name, own in [
            *of_truth.groupby("scenario", sort=False),
            (f"**{_TRUTHS[str(truth)]}**", of_truth),
        ]:
            named = "" if truth == "solid" else f"{own['named'].mean():.0%}"
            lines.append(
                f"| {name} | {len(own)} | {own['flagged'].mean():.0%} | {named} | {own['close'].mean():.0%} |"
            )
    return "\n".join(lines)


def main(data: Path | None = None) -> None:
    print(summary(measure()), end="\n\n", flush=True)
    print(timing.table(data))
