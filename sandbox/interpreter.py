"""The host's handle on one fork server."""

import contextlib
import json
import os
import selectors
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import cast

import psutil

from nissl.errors import SetupError
from nissl.sandbox import environment
from nissl.sandbox.isolation import bubblewrap
from nissl.sandbox.isolation.installation import import_paths
from nissl.sandbox.isolation.view import View, with_writable
from nissl.sandbox.job import Job
from nissl.sandbox.scratch import Scratch
from nissl.sandbox.server import ForkRequest, Reply, Setup

PRELOAD: tuple[str, ...] = (
    *("numpy", "numpy.random", "scipy.signal", "scipy.stats", "pandas", "matplotlib.pyplot"),
    *("mne.io", "mne.epochs", "nissl.data.describe", "nissl.data.opening", "nissl.figures"),
    *("sklearn.linear_model", "sklearn.model_selection", "sklearn.pipeline"),
    *("nissl.recipes.harness.data_jobs", "nissl.recipes.harness.preludes", "nissl.data.deidentify.blanking"),
    *("nissl.eeg.measuring", "nissl.designs.verdicts", "nissl.designs.analysing", "nissl.designs.acquired"),
    "nissl.recipes.harness.warmed",
    # The libraries load these on first use, which would be in every attempt.
    *(f"matplotlib.backends.backend_{name}" for name in ("agg", "svg", "pdf")),
    *("fontTools.subset", "mne.channels.channels", "pyarrow.pandas_compat"),
)
"""Imported before the first fork. Empty it where scripts are small and start-up matters.

Nothing here may import torch: once started, CUDA does not work in a forked process.
"""

_WARM_UP_SECONDS = 600
_KILL_SECONDS = 30
_SERVER = Path(__file__).with_name("server.py")

# Matplotlib's font list, by whether it was made in isolation. Only a warm-up writes it, never a script.
_font_lists: dict[bool, dict[str, bytes]] = {}


class Interpreter:
    """Runs one attempt at a time: isolated in `view`, or as a plain subprocess if that is None."""

    def __init__(self, view: View | None) -> None:
        self.isolated = view is not None
        self._plumbing: set[int] | None = None
        self._mount_points: set[Path] = set()
        self._links: dict[Path, Path] = {}
        with contextlib.ExitStack() as stack, contextlib.ExitStack() as handed_over:
            self.scratch = stack.enter_context(contextlib.closing(Scratch()))
            self._restore_font_list()
            self._control, their_control = socket.socketpair()
            stack.enter_context(self._control)
            handed_over.enter_context(their_control)
            self._output, their_output = os.pipe()
            stack.callback(os.close, self._output)
            handed_over.callback(os.close, their_output)
            os.set_blocking(self._output, False)
            self._events = stack.enter_context(selectors.DefaultSelector())
            self._events.register(self._control, selectors.EVENT_READ)
            self._events.register(self._output, selectors.EVENT_READ)
            self._process = _spawn(self.scratch, view, their_control.fileno(), their_output)
            stack.callback(self.kill)
            self._resources = stack.pop_all()

    def is_alive(self) -> bool:
        return self._process.returncode is None

    def warm_up(self, cancelled: Callable[[], bool]) -> bool:
        """Wait until the server is ready. False if the wait was cancelled, or the server was killed."""
        deadline = time.monotonic() + _WARM_UP_SECONDS
        printed = b""
        while self._plumbing is None:
            if cancelled():
                return False
            if time.monotonic() > deadline:
                raise SetupError(f"The sandbox did not start within {_WARM_UP_SECONDS} s.")
            replied = self.wait(0.1)
            printed = (printed + self.read_output())[-2000:]
            if replied and self.read_reply() is None:
                if not printed:  # One that fails by itself says why.
                    return False
                raise SetupError(f"The sandbox did not start: {printed.decode(errors='replace').strip()}")
            if replied:
                self._remember_clean_state()
        return True

    def start(self, job: Job) -> None:
        request = ForkRequest(
            script=job.script,
            folder=str(self.scratch.output),
            prelude=job.prelude,
            env=environment.room(job.limits) | job.env,
            seed=job.seed,
            rlimits=environment.rlimits(job.limits, isolated=self.isolated),
        )
        # If the server has died, the missing reply says so.
        with contextlib.suppress(ConnectionError):
            self._control.sendall(json.dumps(request).encode() + b"\n")

    def wait(self, seconds: float) -> bool:
        """Wait for output or a reply. True if there is a reply to read."""
        return any(key.fileobj is self._control for key, _ in self._events.select(seconds))

    def read_output(self) -> bytes:
        try:
            # No pipe holds more than this, so one read empties it.
            return os.read(self._output, 1 << 20)
        except BlockingIOError:
            return b""

    def read_reply(self) -> Reply | None:
        """Return the server's reply, or None if it died."""
        try:
            with self._control.makefile("rb") as stream:
                return cast(Reply, json.loads(stream.readline(1 << 16)))
        except (ConnectionError, ValueError):
            return None

    def processes(self) -> list[psutil.Process]:
        """Return the processes of the running attempt."""
        return [one for one in self._descendants() if one.pid not in (self._plumbing or ())]

    def reset(self) -> None:
        """Remove all that the last attempt wrote."""
        self.scratch.wipe(keep=self._mount_points)
        for link, target in self._links.items():
            link.symlink_to(target)
        self._restore_font_list()

    def kill(self) -> None:
        """End the server and all below it, and return when they are gone."""
        deadline = time.monotonic() + _KILL_SECONDS
        if self.isolated:
            # The kernel ends the whole namespace with its process 1, before bubblewrap sees it exit.
            # Repeated, because a bubblewrap that has only just started has no child yet.
            while self.is_alive() and time.monotonic() < deadline:
                for process in self._descendants(recursive=False):
                    with contextlib.suppress(psutil.Error):
                        process.kill()
                time.sleep(0.01)
        elif self._plumbing is not None:
            # Here the server must do the killing, since only it inherits the orphans.
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                self._control.shutdown(socket.SHUT_RDWR)
                self._process.wait(_KILL_SECONDS)
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self._resources.close()

    def _descendants(self, *, recursive: bool = True) -> list[psutil.Process]:
        try:
            return psutil.Process(self._process.pid).children(recursive) if self.is_alive() else []
        except psutil.NoSuchProcess:
            return []

    def _remember_clean_state(self) -> None:
        self._plumbing = {process.pid for process in self._descendants()}
        # bubblewrap made these for data under /tmp and /dev/shm.
        made = {*self.scratch.tmp.iterdir(), *self.scratch.shm.iterdir()}
        self._links = {path: path.readlink() for path in made if path.is_symlink()}
        self._mount_points = made - self._links.keys()
        lists = self.scratch.home.glob(".matplotlib/fontlist-*.json")
        _font_lists[self.isolated] = {path.name: path.read_bytes() for path in lists}

    def _restore_font_list(self) -> None:
        folder = self.scratch.home / ".matplotlib"
        folder.mkdir()
        for name, content in _font_lists.get(self.isolated, {}).items():
            (folder / name).write_bytes(content)


def _spawn(scratch: Scratch, view: View | None, control: int, output: int) -> subprocess.Popen[bytes]:
    # On macOS the system frameworks behind these libraries do not survive a fork.
    preload = [] if sys.platform == "darwin" else list(PRELOAD)
    setup = Setup(import_paths=[str(path) for path in import_paths()], preload=preload)
    command = [sys.executable, "-I", "-B", "-u", "-Xutf8", str(_SERVER), str(control), json.dumps(setup)]
    if view is not None:
        command = bubblewrap.command(with_writable(view, scratch.writable()), scratch.empty_file) + command
    started: Future[subprocess.Popen[bytes]] = Future()

    # --die-with-parent fires when the spawning *thread* ends, so that thread must outlive the caller's.
    def parent() -> None:
        try:
            process = subprocess.Popen(
                command,
                env=environment.variables(scratch),
                cwd=scratch.output,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[control],
                start_new_session=True,
            )
        except Exception as error:
            started.set_exception(SetupError(f"The sandbox did not start: {error}"))
        else:
            started.set_result(process)
            process.wait()

    threading.Thread(target=parent, name="sandbox-parent", daemon=True).start()
    return started.result()
