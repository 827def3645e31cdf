"""The data that the Coder's tools work on. No code of its own meets the real data before its script is fixed."""

import tempfile
from pathlib import Path
from typing import NamedTuple

from nissl.agents.jobs import launching
from nissl.agents.jobs.launching import DataView
from nissl.agents.store import workspace
from nissl.agents.store.records import Run
from nissl.agents.values.plans import Step
from nissl.agents.verification import placebo
from nissl.errors import InputError
from nissl.recipes.harness import data_jobs

DATA = "NISSL_DATA"


class Rehearsal(NamedTuple):
    """`view` has the placebo of the data or, where there is none, only stand-ins for its tables.

    The outputs of earlier steps are results, so they are stand-ins in either case.
    """

    view: DataView
    has_placebo: bool


def outputs(view: DataView) -> dict[str, Path]:
    """Return the mounted outputs of earlier steps, by their variables."""
    return {name: Path(value) for name, value in view.env if Path(value) in view.mounts}


def prepare(run: Run, step: Step, real: DataView) -> Rehearsal:
    earlier = outputs(real)
    data = real._replace(mounts=tuple(each for each in real.mounts if each not in earlier.values()))
    decoy = _decoy(run, step, data)
    variables = list(earlier) if decoy else [DATA, *earlier]
    folders = _stand_ins(run, real, variables) if variables else {}
    if decoy:
        view = decoy
    else:
        path = folders[DATA] if real.path.is_dir() else folders[DATA] / real.path.name
        view = DataView(path, (), {}, real.hidden)
    env = dict(real.env) | {name: str(folders[name]) for name in earlier}
    mounts = (*view.mounts, *folders.values())
    return Rehearsal(view._replace(mounts=mounts, env=tuple(env.items()), has_caches=False), bool(decoy))


def _decoy(run: Run, step: Step, data: DataView) -> DataView | None:
    try:
        return placebo.decoy(run, data, step.target, step.unit_column) if step.target else None
    except InputError:
        # The target is only in what an earlier step wrote.
        return None


def _stand_ins(run: Run, real: DataView, variables: list[str]) -> dict[str, Path]:
    """Return a folder for each variable. Those of a job that fails hold fewer tables, and never a real one."""
    into = Path(tempfile.mkdtemp(dir=workspace.made(run)))
    script = launching.calling(data_jobs.stand_ins, variables, list(map(str, real.mounts)))
    launching.launch(run, real, script, into, trusted=True)
    for name in variables:
        (into / name).mkdir(exist_ok=True)
    return {name: into / name for name in variables}
