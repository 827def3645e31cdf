"""A new interpreter, with the time and the memory that it and all of its children take."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from nissl.errors import NisslError

_LOOK_SECONDS = 0.2


class Spent(NamedTuple):
    """Memory is the largest sum of the processes' proportional shares, so pages that forks share count once."""

    printed: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def python(*arguments: object, folder: Path | None = None, **variables: str) -> Spent:
    """Run Python with no lab settings, so that it touches no real home or service."""
    kept = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("NISSL_", "ANTHROPIC_", "SLACK_"))
    }
    command, cpu, memory = [sys.executable, *map(str, arguments)], 0.0, 0
    with tempfile.TemporaryFile("w+") as printed, tempfile.TemporaryFile("w+") as errors:
        started, before = time.perf_counter(), _children_seconds()
        process = psutil.Popen(command, cwd=folder, env=kept | variables, stdout=printed, stderr=errors)
        while process.poll() is None:
            cpu, memory = map(max, (cpu, memory), _in_use(process))  # type: ignore[assignment]
            with suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
                process.wait(_LOOK_SECONDS)
        seconds = time.perf_counter() - started
        printed.seek(0)
        errors.seek(0)
        if process.returncode:
            raise NisslError(f"A benchmark's process failed:\n{(errors.read() + printed.read())[-2000:]}")
        # A sandbox is killed, so the system never adds its time to its parent's.
        return Spent(printed.read(), seconds, max(cpu, _children_seconds() - before), memory / 2**20)


def _children_seconds() -> float:
    return sum(os.times()[2:4])


def _in_use(process: psutil.Process) -> tuple[float, int]:
    cpu, memory = 0.0, 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            with suppress(psutil.Error):
                cpu += sum(each.cpu_times()[:4])
                held = each.memory_full_info()
                memory += getattr(held, "pss", held.uss)
    return cpu, memory
