"""A real Slurm of one node in a temporary folder, with its own key and ports, and no accounting."""

import getpass
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.agents.conftest import wait_until

# The node claims more than the machine has, so that no test depends on the machine's size.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=100000 Gres=gpu:1
PartitionName=DEFAULT Nodes=node State=UP
PartitionName=main Default=YES
PartitionName=gpus
PartitionName=brief MaxTime=1
PartitionName=urgent PriorityTier=9
"""
_PATH = f"{os.environ['PATH']}:/usr/sbin"


class Slurm:
    def __init__(self, folder):
        self.folder, self.daemons = folder, {}
        self.conf = folder / "slurm.conf"
        self.variables = {"PATH": _PATH, "SLURM_CONF": str(self.conf)}
        with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
            self.ports = [each.getsockname()[1] for each in (one, other)]
        host = socket.gethostname().partition(".")[0]
        self.conf.write_text(
            CONFIGURATION.format(host=host, ports=self.ports, user=getpass.getuser(), folder=folder)
        )
        # Slurm only counts its GPUs, so any device file will do.
        (folder / "gres.conf").write_text("Name=gpu File=/dev/zero\n")
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(secrets.token_bytes(128))
        for name in ("state", "spool"):
            (folder / name).mkdir()

    def __call__(self, *command, check=True):
        done = subprocess.run(command, env=self.variables, capture_output=True, text=True, timeout=120)
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def start(self, daemon):
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = {
            "munged": ["-F", "-f", *(f"--{name}={self.folder}/munge.{end}" for name, end in files.items())],
            "slurmctld": ["-D"],
            "slurmd": ["-D", "-N", "node"],
        }[daemon]
        with (self.folder / f"{daemon}.log").open("a") as log:
            self.daemons[daemon] = subprocess.Popen(
                [daemon, *options], env=self.variables, cwd=self.folder, stdout=log, stderr=log
            )
        is_up = {
            "munged": (self.folder / "munge.socket").exists,
            "slurmctld": lambda: "UP" in self("scontrol", "ping", check=False),
            "slurmd": self.is_idle,
        }[daemon]
        wait_until(lambda: self.daemons[daemon].poll() is not None or is_up())
        assert self.daemons[daemon].poll() is None, (self.folder / f"{daemon}.log").read_text()

    def stop(self, daemon):
        if process := self.daemons.pop(daemon, None):
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()
            process.wait()

    def is_idle(self):
        return self("sinfo", "-h", "-p", "main", "-o", "%t") == "idle"

    def jobs(self, part="", fields="%T"):
        """The `fields` of each job that has `part` in its name, oldest first."""
        lines = self("squeue", "-h", "-t", "all", "-S", "i", "-o", f"%j {fields}").splitlines()
        return [rest for name, _, rest in (line.partition(" ") for line in lines) if part in name]

    def shows(self, part, *states):
        with suppress(AssertionError):
            wait_until(lambda: self.jobs(part) == list(states), 90)
        assert self.jobs(part) == list(states)

    def set(self, *words):
        self("scontrol", "update", *words)

    @contextmanager
    def full(self):
        """Jobs wait in the queue while this lasts."""
        self.set("PartitionName=main", "State=DOWN")
        try:
            yield
        finally:
            self.set("PartitionName=main", "State=UP")

    def drain(self):
        self("scancel", f"--user={os.getuid()}")
        wait_until(lambda: not self("squeue", "-h"))

    def kill_strays(self):
        """Job steps leave their daemon's process tree, but carry its configuration file's name."""
        strays = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                is_step = process.name() == "slurmstepd" or "SLURM_JOB_ID" in process.environ()
                if is_step and process.environ().get("SLURM_CONF") == str(self.conf):
                    strays += [process, *process.children(recursive=True)]
        for process in strays:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def one_node():
    absent = [
        name for name in ("munged", "slurmctld", "slurmd", "sbatch") if not shutil.which(name, path=_PATH)
    ]
    if absent:
        pytest.fail(f"These tests need {', '.join(absent)}. Run: apt install slurm-wlm munge")
    with ExitStack() as stack:
        # Not pytest's folder: the path of a Unix socket must be short.
        slurm = Slurm(Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-"))))
        stack.callback(slurm.kill_strays)
        for daemon in ("munged", "slurmctld", "slurmd"):
            stack.callback(slurm.stop, daemon)
            slurm.start(daemon)
        stack.callback(slurm.drain)
        yield slurm
