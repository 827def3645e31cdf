import os
import subprocess
import sys
import uuid

import psutil
import pytest

from nissl.sandbox import isolation_problem
from tests.agents.conftest import wait_until
from tests.sandbox.conftest import running

pytestmark = [
    pytest.mark.usefixtures("either_mode"),
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to the fork server"),
]


def daemon(marker):
    return (
        "import os, subprocess, sys\n"
        "if os.fork() == 0:\n"
        f"    command = [sys.executable, '-c', 'import time; time.sleep(60)', '{marker}']\n"
        "    subprocess.Popen(command, start_new_session=True)\n"
        "    os._exit(0)\n"
        "print(os.wait()[1])\n"
    )


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_daemon_ends_with_its_attempt(run):
    marker = uuid.uuid4().hex
    assert run(daemon(marker), trusted=True).output == "0\n"
    assert running(marker) == []


def test_a_failing_callback_ends_the_attempt(run):
    marker = uuid.uuid4().hex
    script = daemon(marker) + "print('##progress 0'); import time; time.sleep(60)"
    with pytest.raises(ZeroDivisionError):
        run(script, on_progress=lambda fraction, text: 1 / fraction, trusted=True)
    assert running(marker) == []


def test_killing_the_host_leaves_nothing_running(tmp_path):
    marker = uuid.uuid4().hex
    script = daemon(marker) + "import time; time.sleep(60)"
    program = (
        "from nissl.sandbox import Job, interpreter, run\n"
        "interpreter.PRELOAD = ()\n"
        f"run(Job(script={script!r}, data=(), destination={str(tmp_path / 'results')!r}, trusted=True))"
    )
    env = {"TMPDIR": str(tmp_path), "PATH": str(tmp_path) if isolation_problem() else os.environ["PATH"]}
    with subprocess.Popen([sys.executable, "-c", program], env=env) as host:
        try:
            wait_until(lambda: running(marker))
            tree = psutil.Process(host.pid).children(recursive=True)
        finally:
            host.kill()
    assert len(tree) >= 3
    wait_until(lambda: all(map(has_ended, tree)))
