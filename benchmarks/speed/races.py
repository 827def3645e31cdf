"""One contest: the plain script, then the same question from a terminal and in a Slack thread."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from nissl.benchmarks.faults import CHECKOUT
from nissl.benchmarks.speed import profiles
from nissl.benchmarks.speed.contests import Contest
from nissl.benchmarks.speed.processes import Spent, python
from nissl.errors import NisslError

TARGET = 2
HEADING = (
    "| Recipe | Data | Plain way | Plain, s | `nissl ask`, s | Ratio | Ratio of CPU time | Plain, MB | Nissl, MB "
    "| Card, s | Bot, s | Follow-up, s | Answers | If below target, where the time goes |\n"
    + "|---" * 14
    + "|"
)
_SCRIPT = (
    "import json, pathlib, runpy, sys; "
    "print('\\n' + json.dumps(runpy.run_path(sys.argv[1])[sys.argv[2]](pathlib.Path(sys.argv[3])), default=float))"
)


class Race(NamedTuple):
    contest: Contest
    size: str
    plain: Spent
    ours: Spent
    expected_seconds: float
    differences: list[str]
    in_thread: list[float]
    profile: str

    def row(self) -> str:
        plain, ours = self.plain, self.ours
        first, follow_up, *_ = [*(f"{each:.1f}" for each in self.in_thread), "", ""]
        cells = (
            *(self.contest.recipe, self.size, self.contest.library),
            *(f"{each.seconds:.1f}" for each in (plain, ours)),
            f"{plain.seconds / ours.seconds:.2f}",
            f"{plain.cpu_seconds / ours.cpu_seconds:.2f}",
            *(f"{each.megabytes:.0f}" for each in (plain, ours)),
            *(f"{self.expected_seconds:.0f}", first, follow_up),
            f"DIFFER: {'; '.join(self.differences)}" if self.differences else "agree",
            self.profile,
        )
        return f"| {' | '.join(cells)} |"


def race(contest: Contest, script: Path, data: Path, size: str, bot: bool, profile: bool) -> Race:
    with TemporaryDirectory(prefix="nissl-speed-") as folder:
        scratch = Path(folder).resolve()
        plain = python("-P", "-c", _SCRIPT, script, contest.recipe, data, folder=scratch, MPLBACKEND="agg")
        words = ("ask", contest.question, "--data", data, "--yes", "--json")
        ours = python("-m", "nissl.bot", *words, folder=scratch, NISSL_HOME=str(scratch / "terminal"))
        answer = json.loads(ours.printed)
        if answer["recipes"] != [contest.recipe]:
            raise NisslError(f"The question ran {answer['recipes']}: {answer['answer']}")
        run = Path(answer["folder"])
        found = {each["name"]: each["value"] for each in answer["findings"]}
        is_behind = plain.seconds < TARGET * ours.seconds
        return Race(
            *(contest, size, plain, ours),
            json.loads((run / "plan.json").read_bytes())["expected_seconds"],
            list(differences(json.loads(plain.printed.splitlines()[-1]), found, contest.tolerance)),
            _in_thread(contest, data, scratch) if bot else [],
            profiles.explain(run, data) if is_behind and profile else "",
        )


def differences(theirs: dict[str, float], ours: dict[str, float], tolerance: float) -> Iterator[str]:
    if not theirs:
        yield "the script gave no number"
    for name, value in theirs.items():
        if name not in ours:
            yield f"no finding {name!r} among {list(ours)[:12]}"
        elif not math.isclose(value, ours[name], rel_tol=tolerance):
            yield f"{name} is {ours[name]:.4g} against the script's {value:.4g}"


def _in_thread(contest: Contest, data: Path, scratch: Path) -> list[float]:
    """The Slack stand-in is in a checkout's tests, and is not installed."""
    if not (CHECKOUT / "tests" / "timed_thread.py").is_file():
        return []
    words = filter(None, (contest.question, contest.follow_up))
    return list(
        json.loads(python("-m", "tests.timed_thread", data, scratch, *words, folder=CHECKOUT).printed)
    )
