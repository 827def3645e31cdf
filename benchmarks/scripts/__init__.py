"""Does `nissl check` tell flawed scripts from their sound twins, when neither knows of Nissl?

A set is a folder with a folder for each pair, which holds `flawed` and `sound`, each a .py or an .ipynb. The set's
`studies.py` has `PAIRS`, from each pair's name to its target and a function that writes a seed's data into a folder.

The `tuning` set was used in making the check, and gives no figure. The `blind` set was not opened until the check was
finished. The check is given only the target, in the words of the model that wrote the script.
"""

import os
import runpy
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

from nissl.agents.verification.outside_scripts import step_for
from nissl.placebo.local import placebos
from nissl.placebo.outside import watching
from nissl.placebo.outside.claims import Claimed, read_claims
from nissl.placebo.outside.judging import judge
from nissl.placebo.reports import Judgement

Study = Callable[[Path, int], None]
SEEDS = (1, 2)
_VERDICTS = ("sound", "spurious", "inconclusive")
_LOADED_ONCE = (
    "matplotlib.pyplot",
    "mne.stats",
    "pingouin",
    "sklearn.svm",
    "statsmodels.formula.api",
    "statsmodels.api",
)


def main() -> None:
    for folder in sets():
        report(folder)
    print("Targets: at least 90% of flawed runs spurious, and at most 5% of sound runs.")
    print("A flaw that its case.json says is not visible to a placebo does not count.")


def sets() -> list[Path]:
    return sorted(file.parent for file in Path(__file__).parent.glob("*/studies.py"))


def pairs(folder: Path) -> dict[str, tuple[str, Study]]:
    return dict(runpy.run_path(str(folder / "studies.py"))["PAIRS"])


def report(folder: Path) -> None:
    print(
        f"## {folder.name}: {' / '.join(_VERDICTS)}\n\n| Pair | Flawed | Sound twin | Flaw named |\n|---|---|---|---|"
    )
    found: dict[str, list[Judgement]] = {"flawed": [], "sound": []}
    for name in pairs(folder):
        for twin, judgements in found.items():
            judgements += [judged(folder, name, twin, seed) for seed in SEEDS]
        cells = " | ".join(_counts(judgements[-len(SEEDS) :]) for judgements in found.values())
        named = Counter(each.flaw.kind for each in found["flawed"][-len(SEEDS) :] if each.flaw)
        print(f"| {name} | {cells} | {', '.join(f'{kind} {n}' for kind, n in named.items())} |", flush=True)
    print(f"| All | {' | '.join(map(_counts, found.values()))} | |\n", flush=True)


def judged(folder: Path, name: str, twin: str, seed: int) -> Judgement:
    """Judge one script on data of its own. Odd seeds have a true effect."""
    target, write = pairs(folder)[name]
    script = step_for(next((folder / name).glob(f"{twin}.*")), target, "").script
    with tempfile.TemporaryDirectory() as scratch:
        (data := Path(scratch, "data")).mkdir()
        write(data, seed)
        return check(script, data, target, seed=1000 + seed)


def check(script: str, data: Path, target: str, unit: str = "", seed: int = 0) -> Judgement:
    with placebos(data, target, unit, seed) as (copy, outline, become):

        def run(number: int) -> Claimed | str:
            become(number)
            return execute(script, copy, target)

        if isinstance(real := execute(script, copy, target), str):
            return Judgement(verdict="inconclusive", reason=real)
        return judge(script, real, outline, run)


def execute(script: str, data: Path, target: str) -> Claimed | str:
    """Run a script in a fork of this process. Nothing isolates it, so use only scripts that you have read."""
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as output:
        for name in _LOADED_ONCE:
            if find_spec(name):
                import_module(name)
        child = get_context("fork").Process(target=_watch, args=(script, data, target, output))
        child.start()
        child.join()
        failure = Path(output, "failure")
        return read_claims(Path(output)) if child.exitcode == 0 else failure.read_text(encoding="utf-8")


def _watch(script: str, data: Path, target: str, output: str) -> None:
    os.chdir(output)
    os.environ.update(NISSL_DATA=str(data), NISSL_OUTPUT=output)
    tempfile.tempdir = output
    sys.stdout = sys.stderr = Path("log").open("w", encoding="utf-8")  # noqa: SIM115 (the process ends)
    sys.modules["matplotlib"].use("agg")
    try:
        watching.run(script, target, is_placebo=True)
    except BaseException as error:
        Path(output, "failure").write_text(f"{type(error).__name__}: {error}", encoding="utf-8")
        raise


def _counts(judgements: list[Judgement]) -> str:
    counts = Counter[str](each.verdict for each in judgements)
    return " / ".join(str(counts[verdict]) for verdict in _VERDICTS)
