"""Does the placebo tell flawed scripts from their sound twins?

All are model-written. Each meets simulated CSV files, half of them with a true effect. The pairs in held_out.toml
were written after the rule was fixed.
"""

import tempfile
import zlib
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np

from nissl.benchmarks.trust.scripts import Pair, execute, pairs
from nissl.benchmarks.trust.studies import STUDIES
from nissl.placebo.local import check
from nissl.placebo.reports import Judgement

SEEDS = 20
_VERDICTS = ("sound", "spurious", "inconclusive")


def main() -> None:
    for name in ("tuning", "held_out"):
        report(name)
    print(
        "Targets: at least 90% of flawed runs spurious; of sound runs at least 90% sound, at most 5% spurious."
    )


def report(name: str) -> None:
    print(f"## {name}: {' / '.join(_VERDICTS)}\n\n| Trap | Script | Flawed | Sound twin |\n|---|---|---|---|")
    found: dict[bool, list[Judgement]] = {True: [], False: []}
    for pair in pairs(name):
        for flawed, judgements in found.items():
            judgements += [judged(pair, flawed, seed) for seed in range(SEEDS)]
        cells = " | ".join(_counts(judgements[-SEEDS:]) for judgements in found.values())
        print(f"| {pair.trap} | {pair.name} | {cells} |", flush=True)
    print(f"| All | | {' | '.join(map(_counts, found.values()))} |")
    runs = " | ".join(f"{np.mean([each.runs for each in judgements]):.1f}" for judgements in found.values())
    print(f"| Mean placebo runs | | {runs} |\n", flush=True)


def judged(pair: Pair, flawed: bool, seed: int) -> Judgement:
    """Judge one script by the placebo, on data of its own. Odd seeds have a true effect."""
    own = zlib.crc32(f"{pair.name} {seed}".encode())
    with tempfile.TemporaryDirectory() as folder:
        for name, table in STUDIES[pair.study](np.random.default_rng(own), seed % 2).items():
            table.to_csv(Path(folder, f"{name}.csv"), index=False)
        return check(partial(execute, pair.script(flawed)), Path(folder), pair.target, seed=own + 1)


def _counts(judgements: list[Judgement]) -> str:
    counts = Counter[str](each.verdict for each in judgements)
    return " / ".join(str(counts[verdict]) for verdict in _VERDICTS)
