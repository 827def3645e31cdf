"""One task in one mode: through `nissl ask` in a home of its own, and then marked."""

import json
import os
import shutil
import subprocess
import sys
import time
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import BaseModel
from pydantic_settings import DotEnvSettingsSource

from nissl.agents.settings import Settings, settings
from nissl.benchmarks.arena import matching
from nissl.benchmarks.arena.rubrics import OWN, ArenaTask, Mark, Marking
from nissl.findings import Finding

# These hold the answers, and model-written code could read them.
_WITHHELD = ("SOURCE.md", OWN)
_KEY = "ANTHROPIC_API_KEY"


class Mode(StrEnum):
    RECIPES = "recipes"
    AGENTS = "agents"
    AGENTS_ALONE = "agents-alone"


class Attempt(BaseModel):
    """One that is not answered has a `failure`, and no marks. `answer` then says what happened."""

    task: ArenaTask
    answer: str
    failure: str = ""
    recipes: list[str] = []
    numbers: list[Mark] = []
    judgement: Marking = Marking()
    seconds: float = 0
    cost_usd: float = 0

    @property
    def marks(self) -> list[Mark]:
        return [*self.numbers, *self.judgement.marks]


def attempt(task: ArenaTask, data: Path, mode: Mode, keep: Path | None = None) -> Attempt:
    with TemporaryDirectory(prefix="nissl-arena-") as folder:
        place = Path(folder)
        made = _attempt(task, _staged((data / task.data).resolve(), place), mode, place)
        if keep:
            kept = keep / mode / task.name
            kept.mkdir(parents=True, exist_ok=True)
            (kept / "marks.json").write_text(made.model_dump_json(indent=2), encoding="utf-8")
            for run in (place / "home" / "runs").glob("*"):
                shutil.copytree(run, kept / run.name, symlinks=True)
    return made


def _attempt(task: ArenaTask, source: Path, mode: Mode, place: Path) -> Attempt:
    started = time.monotonic()
    words = ["nissl.bot", "ask", "--data", str(source), "--yes", "--json", "--", task.question]
    asked = _python(words, place, mode)
    if not asked.stdout:
        return Attempt(task=task, answer=_last_words(asked), failure="failed")
    result = json.loads(asked.stdout)
    made = Attempt(
        task=task,
        answer=result["answer"],
        failure={"finished": "", "needs_input": "asked back", "failed": "failed"}[result["status"]],
        recipes=result.get("recipes", []),
        seconds=time.monotonic() - started,
        cost_usd=result.get("cost_usd", 0),
    )
    if not made.failure:
        # The answer itself says not to rely on an unverified finding.
        findings = [Finding.model_validate(each) for each in result["findings"] if not each.get("unverified")]
        made.numbers = matching.marks(task.numbers, findings)
        made.judgement = _judgement(task, result["run"], place)
    return made


def _judgement(task: ArenaTask, run: str, place: Path) -> Marking:
    if not settings().has_model:
        return Marking(problem=f"{_KEY} is not set.")
    ended = _python([f"{__package__}.judge", run], place, Mode.AGENTS, task.model_dump_json())
    if ended.returncode:
        return Marking(problem=_last_words(ended))
    return Marking.model_validate_json(ended.stdout)


def _staged(source: Path, place: Path) -> Path:
    if not (source.is_dir() and any(file for name in _WITHHELD for file in source.rglob(name))):
        return source
    copy = place / "data" / source.name
    return shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns(*_WITHHELD))


def environment(place: Path, mode: Mode) -> dict[str, str]:
    """Return the user's settings without the lab's store and, in recipe mode, without the key.

    No variable can unset what `.env` sets, so its values are passed on and the command runs in another folder.
    """
    stated = {name.upper(): value for name, value in DotEnvSettingsSource(Settings).env_vars.items()}
    own = {"NISSL_HOME": str(place / "home"), "NISSL_HIDE_RECIPES": str(mode == Mode.AGENTS_ALONE)}
    dropped = {"NISSL_DATABASE_URL", *own, *([_KEY, "NISSL_MODEL"] if mode == Mode.RECIPES else [])}
    given = [*stated.items(), *os.environ.items()]
    return {name: value for name, value in given if value and name.upper() not in dropped} | own


def _python(words: list[str], place: Path, mode: Mode, given: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, "-m", *words],
        input=given,
        cwd=place,
        env=environment(place, mode),
        capture_output=True,
        text=True,
    )


def _last_words(ended: subprocess.CompletedProcess[str]) -> str:
    return ended.stderr.strip().rpartition("\n")[2] or f"It ended with status {ended.returncode}."
