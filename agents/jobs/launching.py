"""A run's data as the sandbox sees it, and one job on it. What comes back here is not yet scrubbed."""

import json
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec

from nissl import privacy, sandbox, styles
from nissl.agents.jobs import embeddings, gpu_slots
from nissl.agents.settings import settings
from nissl.agents.store import gallery, runs, workspace
from nissl.agents.store.records import Run
from nissl.agents.store.waiting import Stopped, wait
from nissl.agents.values.plans import Step
from nissl.archives import atlases
from nissl.model_cache import cards, weights
from nissl.privacy.reports import Survey
from nissl.recipes.harness import preludes
from nissl.sandbox.transcript import OnProgress
from nissl.study import facts

_P = ParamSpec("_P")
_WEIGHTS = "NISSL_WEIGHTS"
# By thread, and so by step.
_queued_seconds: ContextVar[float] = ContextVar("queued_seconds", default=0)
_is_vouched_for: ContextVar[bool] = ContextVar("is_vouched_for", default=False)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)


class DataView(NamedTuple):
    """`path` is what code is given, and `mounts` all that it may see. Overlays are keyed by real path."""

    path: Path
    mounts: tuple[Path, ...]
    overlays: dict[Path, Path]
    hidden: tuple[Path, ...]
    # Further variables for the code, such as where earlier steps' outputs are mounted.
    env: tuple[tuple[str, str], ...] = ()
    # Whether this is only an extract of the data, such as signals without their labels.
    is_extract: bool = False
    # What `nissl.open` must take out of originals. A view that is blanked already has none.
    survey: Survey | None = None
    # Whether the job shares the caches of embeddings and spectra, which hold what was computed on the real data.
    has_caches: bool = True

    def holds(self, real: Path) -> bool:
        return any(real.is_relative_to(mount.resolve()) for mount in self.mounts)


def clock() -> float:
    """Return the seconds on a clock that stands still while this thread's job waits for the cluster."""
    return time.monotonic() - _queued_seconds.get()


@contextmanager
def vouching(is_vouched_for: bool) -> Iterator[None]:
    """Let this thread's jobs run on a machine without isolation, because a person has read their code."""
    token = _is_vouched_for.set(is_vouched_for)
    try:
        yield
    finally:
        _is_vouched_for.reset(token)


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """End this thread's jobs at a time on `clock`, if their own limit does not come first."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def calling(function: Callable[_P, None], /, *args: _P.args, **kwargs: _P.kwargs) -> str:
    """Return the lines of a script that call one of Nissl's functions. Its arguments must be JSON values."""
    values, named = json.loads(json.dumps([args, kwargs], allow_nan=False))
    return _call(function, f"*{values!r}, **{named!r}")


def handing(code: str, *functions: Callable[[dict[str, Any]], None]) -> str:
    """Return a script that runs `code`, and then hands its namespace to each of the functions."""
    return code + "".join(_call(function, "globals()") for function in functions)


def _call(function: Callable[..., None], arguments: str) -> str:
    package, _, module = function.__module__.rpartition(".")
    return f"\nfrom {package} import {module}\n{module}.{function.__name__}({arguments})\n"


@contextmanager
def landing(run: Run) -> Iterator[Path]:
    """Yield a folder for unscrubbed output. It lies in the workspace, so even a kill leaves nothing for good."""
    with workspace.scratch(run) as folder:
        yield folder / "output"


def launch(
    run: Run,
    view: DataView,
    script: str,
    output: Path,
    *,
    trusted: bool,
    analyses: bool = False,
    step: Step | None = None,
    parameters: dict[str, object] | None = None,
    prelude: str = "",
    on_progress: OnProgress | None = None,
) -> sandbox.Outcome:
    """Run a script in the sandbox and return its outcome. One that `analyses` may get a GPU or go to Slurm."""
    env = {
        "NISSL_DATA": str(view.path),
        "NISSL_SEED": str(run.seed),
        "NISSL_PARAMETERS": json.dumps(parameters or {}),
        **dict(view.env),
    }
    if run.brief.facts and not view.is_extract:
        env[facts.VARIABLE] = facts.as_variable(run.brief.facts)
    if run.profile and run.profile.simulated:
        env["NISSL_SIMULATED"] = "1"
    if analyses and (style := gallery.style_for(run)) != styles.Style():
        env[styles.VARIABLE] = style.model_dump_json()
    if atlas := atlases.standard(str((parameters or {}).get("atlas", ""))):
        atlases.fetch(atlas, atlases.folder(settings().home), settings().atlas_url)
    resources = _resources(run, view, trusted)
    caches, fetched = resources[embeddings.VARIABLE], _WEIGHTS in resources
    # Shipped code needs a GPU only for a pretrained model.
    gpu = settings().gpu and analyses and (fetched or not trusted) and gpu_slots.is_wanted(script)
    job = sandbox.Job(
        script=script,
        prelude=calling(preludes.add_cache, embeddings.VARIABLE, embeddings.FRESH)
        + _giving(view, trusted)
        + prelude,
        resources=resources,
        gpu=gpu,
        data=view.mounts,
        overlays=view.overlays,
        hidden=view.hidden,
        destination=output,
        env=env,
        seed=run.seed,
        trusted=trusted or _is_vouched_for.get(),
        owner=run.id,
        tries=2,
        limits=_limits(),
    )
    # Feature code is as much work as an analysis, though it sees only an extract.
    is_heavy = analyses or (view.is_extract and bool(view.mounts) and not trusted)
    outcome = (_on_cluster(run, job, step, on_progress) if is_heavy else None) or _here(run, job, on_progress)
    embeddings.take_out(output, caches[-1] if caches else None, *resources.get(embeddings.MEASURES, ()))
    if outcome.status == "cancelled":
        raise Stopped(outcome.message)
    return outcome


def prepare(run: Run, view: DataView) -> None:
    """Start the interpreter in which shipped code will read the run's data."""
    job = sandbox.Job(
        script="",
        data=view.mounts,
        hidden=view.hidden,
        resources=_resources(run, view, trusted=True),
        destination=workspace.folder(run),
        trusted=True,
    )
    sandbox.prepare(job)


def cancel_abandoned() -> None:
    """Cancel what ended runs still have in Slurm's queue. It waits for the controller's answer."""
    if settings().slurm:
        from nissl.agents.jobs import slurm_jobs

        slurm_jobs.cancel_abandoned()


def _limits() -> sandbox.Limits:
    limits, left = settings().limits, _deadline.get() - clock()
    return (
        limits if left >= limits.seconds else limits.model_copy(update={"seconds": max(1, math.ceil(left))})
    )


def _giving(view: DataView, trusted: bool) -> str:
    """Return the lines that hand a job the survey of its data. Only shipped code may hold the identifiers."""
    survey = view.survey if trusted and view.survey else Survey()
    # In order, since equal work must be an equal job.
    text = json.dumps(
        survey.model_dump(), default=lambda each: sorted(each) if isinstance(each, set) else str(each)
    )
    return calling(privacy.give, text)


def _resources(run: Run, view: DataView, trusted: bool) -> dict[str, tuple[Path, ...]]:
    """Return the caches, weights and atlases to mount. Every job gets them, so that interpreters can be reused."""
    shelf = weights.folder(settings().home)
    fetched = any(weights.fetched(name, shelf) for name in cards.CARDS)
    # A job that is denied the data is denied its embeddings too.
    has_caches = view.has_caches and view.mounts and not view.is_extract
    caches = embeddings.readable(run, trusted=trusted) if has_caches else ()
    resources = {embeddings.VARIABLE: caches} | ({_WEIGHTS: (shelf,)} if fetched else {})
    if caches and trusted:
        embeddings.measures(run).mkdir(exist_ok=True)
        embeddings.measures(run).touch()
        resources[embeddings.MEASURES] = (embeddings.measures(run),)
    kept = atlases.folder(settings().home)
    return resources | ({atlases.VARIABLE: (kept,)} if kept.is_dir() else {})


def _here(run: Run, job: sandbox.Job, on_progress: OnProgress | None) -> sandbox.Outcome:
    with gpu_slots.claimed(partial(wait, run, "for the GPU")) if job.gpu else nullcontext("") as device:
        job = job.model_copy(update={"device": device})
        return sandbox.run(job, on_progress=on_progress, cancelled=lambda: runs.is_outdated(run))


def _on_cluster(
    run: Run, job: sandbox.Job, step: Step | None, on_progress: OnProgress | None
) -> sandbox.Outcome | None:
    if not (cluster := settings().slurm):
        return None
    from nissl.agents.jobs import slurm_jobs

    if not slurm_jobs.takes(run, job, step, cluster):
        return None
    began = time.monotonic()
    outcome = slurm_jobs.submit(run, job, step, cluster, on_progress)
    _queued_seconds.set(_queued_seconds.get() + max(0, time.monotonic() - began - outcome.seconds))
    return outcome
