"""Where a run's time went."""

import pstats
from collections import Counter
from pathlib import Path

import nissl
from nissl.benchmarks.speed.processes import python

_STEP = """
import cProfile, runpy, sys
from importlib import import_module
from nissl.recipes import harness
from nissl.sandbox.interpreter import PRELOAD
list(map(import_module, PRELOAD))
recipe = runpy.run_path(sys.argv[1])
cProfile.run("harness.run(recipe)", "profile")
"""
_SHOWN = 3
Function = tuple[str, int, str]


def explain(run: Path, data: Path) -> str:
    """Repeat a run's analysis under a profiler. The rest of its time is start-up, plan and report."""
    step, output = run / "step-1", run / "profiled"
    output.mkdir()
    parameters = (step / "parameters.json").read_text(encoding="utf-8")
    variables = {"NISSL_DATA": str(data), "NISSL_OUTPUT": str(output), "NISSL_PARAMETERS": parameters}
    python("-c", _STEP, step / "analysis.py", folder=output, **variables)
    return heaviest(output / "profile")


def heaviest(profile: Path) -> str:
    """Name Nissl's costliest functions, each with the time of the library calls that it makes itself."""
    stats = pstats.Stats(str(profile)).stats  # type: ignore[attr-defined]
    spent: Counter[str] = Counter()
    for function, (_, _, own, _, callers) in stats.items():
        if _is_ours(function):
            spent[_name(function)] += own
            continue
        for caller in filter(_is_ours, callers):
            spent[_name(caller)] += callers[caller][3]
    total = sum(each[2] for each in stats.values())
    shares = (f"`{name}` {seconds / total:.0%}" for name, seconds in spent.most_common(_SHOWN))
    return f"analysis {total:.1f} s: {', '.join(shares)}"


def _is_ours(function: Function) -> bool:
    file = Path(function[0])
    return file.is_relative_to(Path(nissl.__file__).parent) or file.parent.name == "step-1"


def _name(function: Function) -> str:
    return f"{Path(function[0]).stem}.{function[2]}"
