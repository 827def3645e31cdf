"""The batch script, made and submitted by submitit. It holds settings and the spool's path, nothing of the job."""

import math
import re
import shlex
import sys
from pathlib import Path

from submitit import SlurmExecutor
from submitit.core.utils import FailedJobError, FailedSubmissionError

from nissl.errors import SetupError
from nissl.sandbox.environment import THREAD_COUNTS
from nissl.sandbox.job import Cluster, Job
from nissl.sandbox.slurm import commands
from nissl.sandbox.slurm.spool import Spool

# Beyond the job's own limits, so that the sandbox stops it first and can say why.
_SPARE_MINUTES, _SPARE_MB = 5, 1024
_PASSING = re.compile(r"^$|contact slurm controller|timed out|zero bytes|temporarily|connect|standby", re.I)


class Batch(SlurmExecutor):
    """Submits a command instead of a function, so that nothing is pickled in either direction."""

    def __init__(self, job: Job, cpus: int, cluster: Cluster, spool: Spool, name: str) -> None:
        super().__init__(spool.folder)
        self._command = "exec " + shlex.join(
            [sys.executable, "-P", "-m", "nissl.sandbox.slurm.node", str(spool.folder)]
        )
        minutes, megabytes = (
            math.ceil(job.limits.seconds / 60) + _SPARE_MINUTES,
            job.limits.memory_mb + _SPARE_MB,
        )
        partition = cluster.gpu_partition if job.gpu else cluster.partition
        self._request = f"{minutes} min, {megabytes} MB and {cpus} CPU in the partition {partition}"
        # Nissl resubmits by itself, into a fresh spool: a node that was given up may still be writing.
        ours = {
            "output": str(spool.log).replace("%", "%%"),
            "chdir": "/",
            "export": "ALL",
            "no-requeue": True,
        }
        self.update_parameters(
            job_name=name,
            partition=partition,
            account=cluster.account or None,
            gres=cluster.gres if job.gpu else None,
            time=minutes,
            mem=f"{megabytes}M",
            cpus_per_task=cpus,
            wckey=None,
            use_srun=False,
            stderr_to_stdout=True,
            setup=["set -e", *(f"export {each}={cpus}" for each in THREAD_COUNTS), cluster.setup],
            additional_parameters=ours | cluster.directives,
        )

    def send(self) -> None:
        """After `Unanswered`, Slurm may have taken the job or not."""
        try:
            self._submit_command(self._command)
        except (FailedJobError, FailedSubmissionError) as error:
            raise self._fault(commands.one_line(str(error))) from None

    def rehearse(self) -> None:
        """Ask whether Slurm would take the job."""
        try:
            commands.call("sbatch", "--test-only", given=self._make_submission_file_text(self._command, ""))
            # A job that is too long passes that test, unless the cluster sets EnforcePartLimits.
            chosen = f"--partition={self.parameters['partition']}"
            longest = commands.call("sinfo", "--noheader", "--format=%l", chosen).split()
        except commands.Unanswered as error:
            raise self._fault(str(error)) from None
        if longest and max(map(_minutes, longest)) < self.parameters["time"]:
            raise self._fault(f"its time limit is {max(longest, key=_minutes)}")

    def _fault(self, complaint: str) -> Exception:
        if _PASSING.search(complaint):
            return commands.Unanswered(complaint or "sbatch timed out")
        return SetupError(
            f"Slurm refused a job of {self._request}: {complaint}. "
            "Whoever runs Nissl should check the NISSL_SLURM__ and NISSL_LIMITS__ settings."
        )

    def _make_submission_command(self, submission_file_path: Path) -> list[str]:
        # submitit would hand sbatch the whole environment, and wait for it without end.
        variables = (f"{name}={value}" for name, value in commands.environment().items())
        sbatch = super()._make_submission_command(submission_file_path)
        return ["env", "-i", *variables, "timeout", str(commands.PATIENCE_SECONDS), *sbatch]


def _minutes(limit: str) -> float:
    """From `[[days-]hours:]minutes:seconds`, or a word for no limit."""
    parts = [int(part) for part in re.findall(r"\d+", limit)][::-1]
    return (
        sum(part * unit for part, unit in zip(parts, (0, 1, 60, 1440), strict=False)) if parts else math.inf
    )
