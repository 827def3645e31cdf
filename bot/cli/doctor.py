"""Checks of the set-up. Each raises SetupError with the fix, or says what it found."""

import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from nissl import sandbox
from nissl.agents.operations import health, model_check, queueing, slurm_check
from nissl.agents.settings import settings
from nissl.agents.store import database
from nissl.bot.cli.printing import harmless, results
from nissl.bot.slack import check_setup, installation
from nissl.errors import NisslError, SetupError
from nissl.model_cache import cards, weights
from nissl.phrases import listed
from nissl.sandbox.isolation import gpu

_LEAST_FREE_GB = 2
_GPU_TRIAL = """
import json, torch
from nissl.model_cache import devices
if not (problem := devices.gpu_problem()):
    torch.ones(1, device="cuda").item()
print(json.dumps([problem, torch.cuda.get_device_name()]))
"""


class Absent(SetupError):
    """An optional part is not set up."""


def examine() -> int:
    """Print one line per check, in the order of docs/setup.md, and return the exit status."""
    if _mark("Settings", _settings) == "FAIL":
        return 1
    machine = {
        "Run store": _store,
        "Isolation": _isolation,
        "Analysis libraries": _libraries,
        "Data roots": _roots,
    }
    extras = {
        "Language model": _model,
        "Pretrained models": _pretrained,
        "GPU": _gpu,
        "Queues": _queues,
        "Slurm": _slurm,
    }
    marks = [*_marks(machine), *_slack(), *_marks(extras)]
    return int("FAIL" in marks)


def _marks(checks: dict[str, Callable[[], str]]) -> Iterator[str]:
    return (_mark(name, check) for name, check in checks.items())


def _mark(name: str, check: Callable[[], str]) -> str:
    try:
        mark, text = "ok", check()
    except Absent as note:
        mark, text = "off", str(note)
    except NisslError as error:
        mark, text = "FAIL", str(error)
    results.print(harmless(f"{mark:<6}{name}: {text}"))
    return mark


def _settings() -> str:
    file = Path(".env").resolve()
    read = f"read from {file} and the environment" if file.is_file() else f"there is no {file}"
    return f"NISSL_HOME is {settings().home}; {read}"


def _store() -> str:
    kind = database.engine().dialect.name
    free = shutil.disk_usage(settings().home).free / 1e9
    if free < _LEAST_FREE_GB:
        raise SetupError(f"Only {free:.1f} GB is free. Make room, or point NISSL_HOME at a larger disk.")
    return f"{kind}, {free:,.0f} GB free"


def _isolation() -> str:
    if problem := sandbox.isolation_problem():
        raise SetupError(f"{problem} Until then only the shipped recipes run.")
    return "bubblewrap works"


def _try(script: str, on_gpu: bool = False) -> sandbox.Outcome:
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "out"
        return sandbox.run(sandbox.Job(script=script, data=(), destination=output, trusted=True, gpu=on_gpu))


def _libraries() -> str:
    outcome = _try("import nissl; nissl.open, nissl.stats, nissl.figures.panels()")
    if outcome.status != "ok":
        raise SetupError(f"{outcome.message} Install Nissl again.")
    return "they load in the sandbox"


def _roots() -> str:
    roots = settings().data_roots
    if not roots:
        raise Absent(
            "Slack users can only attach files. Set NISSL_DATA_ROOTS to the folders that they may name."
        )
    for root in roots:
        if not root.is_dir() or not os.access(root, os.R_OK | os.X_OK):
            raise SetupError(
                f"{root} is not a readable folder. Correct NISSL_DATA_ROOTS, or its permissions."
            )
    return ", ".join(map(str, roots))


def _model() -> str:
    if not settings().has_model:
        raise Absent(
            "Nissl works in recipe mode. To let it write code for other questions, set ANTHROPIC_API_KEY, or "
            "ANTHROPIC_BASE_URL and NISSL_MODEL for a server of your own."
        )
    return f"{model_check.check_setup()}; at most ${settings().run_budget_usd:.2f} a run"


def _pretrained() -> str:
    try:
        weights.require_extra()
        folder = weights.folder(settings().home)
        here = [card.title for card in cards.CARDS.values() if weights.fetched(card.name, folder)]
    except (SetupError, OSError) as error:
        raise Absent(str(error)) from None
    if not here:
        raise Absent("None is fetched. See `nissl models list`, then run `nissl models fetch NAME`.")
    return f"{listed(here)} fetched, of {len(cards.CARDS)}, in {folder}"


def _gpu() -> str:
    if not gpu.is_present():
        raise Absent("There is no NVIDIA GPU, so pretrained models run on the CPU.")
    outcome = _try(_GPU_TRIAL, on_gpu=True)
    if outcome.status != "ok":
        raise Absent(f"There is one, but torch cannot use it in the sandbox. {outcome.message}")
    problem, name = json.loads(outcome.output.splitlines()[-1])
    if problem:
        raise Absent(f"{problem} Or set NISSL_GPU=false, so that no work waits for it.")
    return f"{name} works in the sandbox"


def _queues() -> str:
    own, cluster = queueing.own_queues(), settings().slurm
    has_gpu = gpu.is_present() or (cluster and cluster.gpu_partition)
    if queueing.GPU in own and not (settings().gpu and has_gpu):
        raise SetupError(
            "NISSL_QUEUES sends GPU work to this host, which has no GPU to use. Correct it, or NISSL_GPU."
        )
    return f"a worker here serves {listed(own)}"


def _slurm() -> str:
    if (cluster := settings().slurm) is None:
        raise Absent("Analyses run on this machine. Set NISSL_SLURM__PARTITION to submit them to a cluster.")
    return slurm_check.check_setup(cluster)


def _slack() -> Iterator[str]:
    if not settings().slack_bot_token and not settings().slack_app_token:
        yield _mark("Slack", _no_slack)
        return
    for mark in _marks(check_setup()):
        yield mark
        if mark == "FAIL":  # Every later step would fail for the same cause.
            return
    yield from _marks({"Channels": _channels, "Approvers": _approvers, "Bot": _running})


def _no_slack() -> str:
    raise Absent(
        "To run the bot, create the app from `nissl manifest`, and set SLACK_BOT_TOKEN and SLACK_APP_TOKEN."
    )


def _channels() -> str:
    joined = installation.channels()
    if outside := [each.channel for each in settings().digests if each.channel not in joined]:
        raise SetupError(
            f"Nissl is not in {listed(outside)}. Write `/invite @Nissl` there, or correct NISSL_DIGESTS."
        )
    if not joined:
        raise Absent(
            "Nissl is in none, so it hears only direct messages. In a channel, write `/invite @Nissl`."
        )
    return listed([f"#{name}" for name in joined.values()])


def _approvers() -> str:
    names = {user: installation.member(user) for user in settings().approvers}
    if unknown := [user for user, name in names.items() if name is None]:
        raise SetupError(
            f"Slack knows no active person as {listed(unknown)}. NISSL_APPROVERS takes member ids, which "
            "begin with U or W: choose Copy member ID in a person's profile."
        )
    if not names:
        raise Absent("Everyone decides only on their own plans. NISSL_APPROVERS names those who may on all.")
    return listed([f"@{name}" for name in names.values()])


def _running() -> str:
    with suppress(SetupError):  # The run store's own line says what is wrong with it.
        if not health.problems(needs_slack=True):
            return "`nissl serve` is connected"
    raise Absent("It is not answering. Start `nissl serve`; if that is running, see `nissl health`.")
