"""A real PostgreSQL on loopback, and real processes that each take themselves for a host."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from nissl.agents.store import database
from tests.agents.conftest import wait_until
from tests.conftest import forget_settings

# The secret is what must never be seen. The password also has characters that a URL must escape.
SECRET = secrets.token_hex(8)
PASSWORD = f"p@ss/{SECRET}%"
ROOT = Path(__file__).resolve().parents[2]


def free_port():
    with closing(socket.create_server(("127.0.0.1", 0))) as listener:
        return listener.getsockname()[1]


class Server:
    def __init__(self, folder):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = debian[-1] if debian else shutil.which("initdb")
        assert initdb, "These tests need PostgreSQL: apt-get install postgresql"
        self.folder, self.programs, self.port = folder, Path(initdb).resolve().parent, free_port()
        self.process, self.options = None, {"cwd": folder, "stderr": subprocess.STDOUT}
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.options |= {"user": "postgres", "group": "postgres", "extra_groups": []}
            for path in (folder, folder / "password"):
                shutil.chown(path, "postgres")
        how = "-D data -U admin --pwfile password -A scram-sha-256 -E UTF8 --locale C --no-sync"
        made = subprocess.run([initdb, *how.split()], stdout=subprocess.PIPE, text=True, **self.options)
        assert made.returncode == 0, made.stdout

    def start(self):
        how = f"-D data -h 127.0.0.1 -p {self.port} -c unix_socket_directories= -c fsync=off"
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", *how.split()], stdout=log, **self.options
            )
        wait_until(self._answers)

    def stop(self):
        """As in a crash: connections are cut, and the next start recovers from the log."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def execute(self, statement):
        where = {"host": "127.0.0.1", "port": self.port, "dbname": "postgres"}
        with psycopg.connect(**where, user="admin", password=PASSWORD, autocommit=True) as connection:
            connection.execute(statement)

    def new_url(self, options=""):
        """An empty database, owned by a user who has no other rights."""
        name = f"lab_{secrets.token_hex(4)}"
        self.execute(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
        self.execute(f"CREATE DATABASE {name} OWNER {name} {options}")
        return f"postgresql://{name}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True


@contextmanager
def running():
    # Not under pytest's folder, which the user postgres cannot enter.
    with tempfile.TemporaryDirectory(prefix="nissl-postgresql-", dir="/tmp") as folder:
        started = Server(Path(folder))
        try:
            started.start()
            yield started
        finally:
            started.stop()


@pytest.fixture(scope="module", name="server")
def server_fixture():
    with running() as started:
        yield started


@pytest.fixture(name="url")
def url_fixture(server, home, configure):
    """A new home and a new database, both named in the settings."""
    configure(NISSL_DATABASE_URL=(made := server.new_url()))
    return made


@pytest.fixture(name="switch")
def switch_fixture(home, configure):
    """Change settings as between two commands. An empty value unsets one."""

    def switch(**variables):
        forget_settings()
        configure(**{f"NISSL_{name.upper()}": value for name, value in variables.items()})

    return switch


class Hosts:
    def __init__(self, folder, stack):
        self.folder, self.stack, self.logs = folder, stack, {}

    def start(self, host, command="scripted", lease=30, wait=True, **variables):
        """Run `nissl COMMAND`, or a worker with scripted stages. Only a host that is to be lost needs a short lease."""
        (scratch := self.folder / host).mkdir(exist_ok=True)
        env = os.environ | {"TMPDIR": str(scratch), "PYTHONPATH": str(ROOT)}
        env |= {f"NISSL_{name.upper()}": value for name, value in variables.items()}
        arguments = [
            sys.executable,
            "-m",
            "tests.cluster.postgresql_host",
            host,
            str(lease),
            *command.split(),
        ]
        with (file := self.folder / f"{host}-{len(self.logs)}.log").open("w") as log:
            process = subprocess.Popen(arguments, env=env, stdout=log, stderr=subprocess.STDOUT)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        self.logs[process] = file
        if wait:
            self.await_log(process, "Ready")
        return process

    def run(self, host, command):
        process = self.start(host, command, wait=False)
        return process.wait(120), self.log(process)

    def log(self, process):
        return self.logs[process].read_text()

    def await_log(self, process, words):
        wait_until(lambda: process.poll() is not None or words in self.log(process))
        assert words in self.log(process), self.log(process)


@pytest.fixture(name="hosts")
def hosts_fixture(url, tmp_path):
    with ExitStack() as stack:
        yield (hosts := Hosts(tmp_path, stack))
    for process in hosts.logs:
        print(hosts.log(process))
        assert SECRET not in hosts.log(process)


def workers():
    return len(database.held_locks("worker-"))
