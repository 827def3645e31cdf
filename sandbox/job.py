"""What goes into the sandbox and what comes out."""

from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, field_validator

Status = Literal["ok", "error", "time", "memory", "processes", "disk", "output", "cancelled", "killed"]

MB = 1024 * 1024
# bubblewrap takes 9,000 arguments, and each mount needs three.
MAX_OVERLAYS = 2500
# Sizing a job, finding it again and keeping secrets from it depend on these.
_OUR_DIRECTIVES = (
    *("partition", "time", "mem", "mem-per-cpu", "cpus-per-task", "nodes", "ntasks", "array", "requeue"),
    *("job-name", "clusters", "output", "error", "export", "export-file", "get-user-env", "wait", "wrap"),
)


class Limits(BaseModel, frozen=True):
    """What one attempt may use. The defaults stop a runaway, not a large analysis."""

    seconds: float = Field(default=3600, gt=0)
    """Wall time, without the warm-up."""
    memory_mb: int = Field(default=16384, gt=0)
    """Resident memory of all its processes, with shared pages counted once."""
    processes: int = Field(default=256, gt=0)
    """Processes at one time."""
    disk_mb: int = Field(default=10240, gt=0)
    """All writable folders together, with files that are deleted but still open."""
    output_kb: int = Field(default=1024, gt=0)
    """Standard output and standard error together."""


class SlurmSettings(BaseModel, frozen=True, extra="forbid"):
    """Where and how jobs are submitted to Slurm."""

    partition: str = Field(pattern=r"^[\w.,+-]+$")
    """Turns Slurm on. Several are separated by commas."""
    gpu_partition: str = Field(default="", pattern=r"^[\w.,+-]*$")
    """For code that wants a GPU. Without it, such code uses the worker's GPU, or else CPUs."""
    gres: str = Field(default="gpu:1", pattern=r"^\S+$")
    """What such a job asks for."""
    account: str = Field(default="", pattern=r"^\S*$")
    """The account to charge."""
    directives: dict[str, Literal[True] | int | str] = {}
    """Further long options of `sbatch`, as JSON. A flag has the value `true`."""
    setup: str = ""
    """Shell commands that run first on the node, such as loading a module."""
    cpus: int = Field(default=4, ge=1)
    """For a step that is expected to take over a minute. Others get one."""
    least_seconds: float = Field(default=600, gt=0)
    """The least time that a job is given."""
    least_memory_mb: int = Field(default=2048, gt=0)
    """Its memory before the data is counted."""
    local_seconds: float = Field(default=30, ge=0)
    """Placebo runs of code that took no longer stay on the worker."""
    resubmissions: int = Field(default=2, ge=0)
    """After preemption or a node's failure."""
    queue_hours: float = Field(default=48, gt=0)
    """The longest wait in the queue."""
    outage_minutes: float = Field(default=15, gt=0)
    """The longest wait for a controller that does not answer."""
    poll_seconds: float = Field(default=10, gt=0)
    """The time between calls of `squeue` for each job."""

    @field_validator("directives")
    @classmethod
    def _leave_ours_alone(cls, given: dict[str, object]) -> dict[str, object]:
        directives = {name.lstrip("-").replace("_", "-"): value for name, value in given.items()}
        for name, value in directives.items():
            if name in _OUR_DIRECTIVES:
                raise ValueError(f"--{name} is Nissl's to set")
            if len(name) < 2 or not name.replace("-", "").isalnum() or not str(value).isprintable():
                raise ValueError(f"{name!r} must be a long option of sbatch, with a value of one line")
        return directives


class Job(BaseModel, frozen=True):
    """A script to run."""

    script: str
    """Python source, run as `__main__`."""
    prelude: str = ""
    """Runs first, in a namespace of its own, so that the script keeps its line numbers."""
    data: tuple[Path, ...]
    """Files or folders, visible read-only at their own absolute paths."""
    hidden: tuple[Path, ...] = ()
    """Files or folders that appear empty even inside `data`. Data inside a hidden folder stays visible."""
    overlays: dict[Path, Path] = {}
    """A file of the data, and the file that is seen in its place, read-only. Needs isolation."""
    resources: dict[str, tuple[Path, ...]] = {}
    """A variable, and the read-only folders that it lists. They appear apart from the data, never inside it."""
    gpu: bool = False
    """Asks for the machine's NVIDIA GPUs. Where there are none, the job runs without."""
    device: str = ""
    """With `gpu`, the one of `gpu.devices()` that CUDA is to use. Without it, CUDA sees them all."""
    destination: Path
    """Receives the files that the script wrote, also after a failure. Earlier content is replaced."""
    env: dict[str, str] = {}
    """Set after the warm imports, so it cannot change what they read on import, such as thread counts."""
    """The only variables added to a fixed environment."""
    seed: int | None = None
    """Seeds Python's and NumPy's global generators. Without it they start at random."""
    trusted: bool = False
    """True only for code shipped with Nissl."""
    owner: str = ""
    """The run's id. Untrusted jobs share an interpreter only if they name the same owner."""
    tries: int = Field(default=1, ge=1)
    """How often the script is started if a signal ends it. One that broke a limit is never started again."""
    limits: Limits = Limits()


class Outcome(BaseModel, frozen=True):
    """How an attempt ended."""

    status: Status
    message: str
    """One sentence for a researcher, empty when all went well."""
    output: str
    """Standard output and standard error, interleaved."""
    seconds: float
    isolated: bool


class Ending(NamedTuple):
    status: Status
    message: str
