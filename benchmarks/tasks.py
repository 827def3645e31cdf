"""The three tasks of the NS-Copilot paper, each over eight seeds, through the command line.

It fetches ds004504, ds004584 and DANDI 000006, or with `--data` uses the folders that are named after them.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from nissl.model_cache import cards, weights

SEEDS = range(8)
_COLUMNS = ("balanced_accuracy", "macro_f1", "auroc")


class Task(NamedTuple):
    title: str
    source: str
    recipe: str
    settings: tuple[str, ...]


TASKS = (
    Task("ds004504, three classes", "ds004504", "search_eeg_models", ("target=Group",)),
    Task("ds004584, Parkinson's disease", "ds004584", "search_eeg_models", ("target=GROUP",)),
    Task(
        "DANDI 000006, lick direction in the delay",
        "dandi:000006",
        "search_spike_models",
        ("target=type", "session=sub-anm372904_ses-20170619", "event=pole_out_time", "until=cue_start_time"),
    ),
)


def main(data: Path | None = None) -> None:
    fetched = [manifest.label for name in cards.CARDS if (manifest := weights.fetched(name))]
    print(f"Models: {'; '.join(fetched) or 'none is fetched, so only the reference runs'}.")
    print(f"Nested, with a fixed queue. Mean and standard deviation over {len(SEEDS)} seeds.\n")
    print("| Task | Data | n | Balanced accuracy | Macro F1 | AUROC | Seconds, first and later |")
    print("|---|---|---|---|---|---|---|")
    for task in TASKS:
        copies = sorted(path for path in data.glob(_pattern(task)) if path.is_dir()) if data else []
        for source in map(str, copies) if data else [task.source]:
            print(f"| {task.title} | {Path(source).name} | {_outcome(task, source)} |", flush=True)
        if data and not copies:
            print(f"| {task.title} | | No folder under {data.name} is named after it |")


def _pattern(task: Task) -> str:
    return f"**/*{task.source.rpartition(':')[2]}*"


def _outcome(task: Task, source: str) -> str:
    findings: list[dict[str, Any]] = []
    seconds = []
    for seed in SEEDS:
        started = time.monotonic()
        result = _run(task, source, seed)
        if result["status"] != "finished":
            return f"Not run: {result['answer']}"
        seconds.append(time.monotonic() - started)
        findings += result["findings"]
    scores = [[each["value"] for each in findings if each["name"] == name] for name in _COLUMNS]
    summaries = [f"{statistics.mean(values):.3f} ± {statistics.stdev(values):.3f}" for values in scores]
    return " | ".join(
        [str(findings[0]["n"]), *summaries, f"{seconds[0]:.0f}, {statistics.median(seconds[1:]):.0f}"]
    )


def _run(task: Task, source: str, seed: int) -> dict[str, Any]:
    settings = [word for setting in task.settings for word in ("--set", setting)]
    command = [sys.executable, "-m", "nissl.bot", "recipes", "run", task.recipe, "--data", source, "--json"]
    ended = subprocess.run(
        [*command, *settings], env=os.environ | {"NISSL_SEED": str(seed)}, capture_output=True
    )
    return dict(json.loads(ended.stdout))
