"""Long measurements, run by `nissl bench`. Each suite is a module with a `main` that prints its table."""

from collections.abc import Sequence
from importlib import import_module
from inspect import signature
from pathlib import Path

from nissl.errors import InputError
from nissl.phrases import listed

SUITES = (
    "arena",
    "calibration",
    "designs",
    "embedding",
    "faults",
    "profiling",
    "recipes",
    "retrieval",
    "robustness",
    "scripts",
    "search",
    "speed",
    "tasks",
    "trust",
)


def run(names: Sequence[str], data: Path | None = None) -> None:
    """Run the named suites, or all. `data` holds local copies of public data sets, for those that take it."""
    if unknown := [name for name in names if name not in SUITES]:
        raise InputError(f"There is no suite {unknown[0]!r}. There are {listed(SUITES)}.")
    for name in names or SUITES:
        print(f"\n# {name}\n", flush=True)
        main = import_module(f"{__name__}.{name}").main
        main(data) if "data" in signature(main).parameters else main()
