"""Settings, from the environment or a `.env` file in the working folder. Their docstrings make docs/settings.md."""

import os
import re
import threading
from datetime import time
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import BaseModel, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from nissl.errors import SetupError
from nissl.recipes import lab
from nissl.sandbox.job import Limits, SlurmSettings

ANTHROPIC_URL = "https://api.anthropic.com"


def is_claude(model: str) -> bool:
    """Gateways put their own prefixes before Claude's names."""
    return "claude" in model.casefold()


class Models(BaseModel):
    planner: str = "claude-sonnet-5-6"
    surveyor: str = "claude-sonnet-5-6"
    orchestrator: str = "claude-opus-5-6"
    reviewer: str = "claude-sonnet-5-6"
    formulator: str = "claude-sonnet-5-6"
    validator: str = "claude-sonnet-5-6"
    coder: str = "claude-opus-5-6"
    distiller: str = "claude-opus-5-6"
    crystallizer: str = "claude-opus-5-6"
    controller: str = "claude-sonnet-5-6"
    interpreter: str = "claude-sonnet-5-6"
    judge: str = "claude-opus-5-6"


class DigestTime(BaseModel, frozen=True):
    channel: str
    at: time
    zone: ZoneInfo

    @classmethod
    def parse(cls, text: str) -> "DigestTime":
        if not (parts := re.fullmatch(r"\s*([CG][A-Z0-9]+)\s+([01]?\d|2[0-3]):([0-5]\d)\s+(\S+)\s*", text)):
            raise ValueError(
                f"{text.strip()!r} is not a channel's id, a time and a zone, like 'C0123ABCD 09:00 Europe/London'"
            )
        try:
            zone = ZoneInfo(parts[4])
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{parts[4]!r} is not the name of a time zone, like Europe/London") from None
        return cls(channel=parts[1], at=time(int(parts[2]), int(parts[3])), zone=zone)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NISSL_", env_file=".env", env_nested_delimiter="__", env_ignore_empty=True, extra="ignore"
    )

    home: Path = Path("~/.nissl")
    """The folder for the database, runs and uploads."""
    database_url: SecretStr | None = None
    """PostgreSQL in place of SQLite, for several hosts."""
    data_roots: Annotated[list[Path], NoDecode] = []
    """Folders that Slack users may name. The command line may name any."""
    not_names: Annotated[list[str], NoDecode] = []
    """Words in file names that look like people's names and are not."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The seed of new runs."""
    limits: Limits = Limits()
    slurm: SlurmSettings | None = None
    parallel_runs: int = Field(2, ge=1)
    """Approved runs that a worker runs at once, besides two quick ones."""
    parallel_steps: int = Field(3, ge=1)
    """Steps of one run that run at once, each with its own limits."""
    gpu: bool = True
    """Whether analyses get the GPU, where there is one."""
    queues: Annotated[list[Literal["cpu", "gpu"]], NoDecode] = []
    """The queues that this worker serves. Unset, `cpu`, and `gpu` where there is one."""
    embeddings_gb: float = Field(20, gt=0)
    """The cap on cached embeddings and spectra."""

    keep_runs_days: float | None = Field(None, gt=0)
    """When the folder of an ended run is deleted. Unset, never."""
    keep_uploads_days: float | None = Field(None, gt=0)
    """When an idle thread's attachments are deleted. Unset, never."""
    keep_caches_days: float = Field(90, gt=0)
    """When unused downloads, embeddings and profiles are deleted."""
    keep_waiting_days: float = Field(60, gt=0)
    """When a run that waits for a person is ended."""

    dandi_url: str | None = None
    """A mirror of DANDI."""
    openneuro_url: str | None = None
    """A mirror of OpenNeuro."""
    atlas_url: str = ""
    """A server with the standard atlases' files. Offline, put them in `NISSL_HOME/atlases`. Each is checked,
    and pinned by a `.sha256` file at its first use."""
    cache_gb: float = Field(200, gt=0)
    """The cap on downloads that are kept."""
    range_above_mb: float = Field(1000, ge=0)
    """Of a larger NWB file, a recipe fetches only the parts that it needs."""

    europepmc_url: str = "https://www.ebi.ac.uk/europepmc/webservices/rest"
    """Where the survey searches Europe PMC."""
    openalex_url: str = "https://api.openalex.org"
    """Where it searches OpenAlex."""
    openalex_api_key: SecretStr | None = None
    """OpenAlex allows few searches a day without one."""
    github_url: str = "https://api.github.com"
    """Where a paper's repository is fetched."""
    arxiv_url: str = "https://export.arxiv.org/api"
    """Where the survey searches arXiv."""

    slack_bot_token: SecretStr | None = Field(None, validation_alias="SLACK_BOT_TOKEN")
    """The token that begins with `xoxb-`."""
    slack_app_token: SecretStr | None = Field(None, validation_alias="SLACK_APP_TOKEN")
    """The token that begins with `xapp-`."""
    slack_api_url: str = "https://slack.com/api/"
    """Slack's Web API. If you change it, attachments may also come from that host."""
    approvers: Annotated[list[str], NoDecode] = []
    """Member ids of people who may decide on anyone's plan."""
    allow_guests: bool = False
    """Whether guest accounts are served."""
    allow_outsiders: bool = False
    """Whether people of other workspaces are served, also within an Enterprise Grid."""
    digests: Annotated[list[DigestTime], NoDecode] = []
    """Where and when the daily digest is posted."""
    upload_mb: int = Field(1024, ge=1)
    """The most that one message may attach."""

    anthropic_api_key: SecretStr | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    """The key for language models."""
    anthropic_base_url: str | None = Field(None, validation_alias="ANTHROPIC_BASE_URL")
    """Another server that speaks the Messages API."""
    anthropic_workspace_id: str = Field(
        "", pattern=r"^[A-Za-z0-9_-]*$", validation_alias="ANTHROPIC_WORKSPACE_ID"
    )
    """The workspace to act in, for a key that is not tied to one."""
    model: str | None = None
    """The model of every agent that is given none of its own."""
    models: Models = Models()
    trust_model: bool = False
    """Whether the plans of a model of your own are treated as Claude's."""
    prices: dict[str, tuple[float, float]] = {}
    """Dollars per million tokens in and out, as `{"model": [2, 10]}`."""
    run_budget_usd: float = Field(5, ge=0)
    """A run pauses before it could spend more."""
    person_budget_usd: float = Field(25, ge=0)
    """The same for one person, from local midnight."""
    day_budget_usd: float = Field(100, ge=0)
    """The same for the lab."""
    step_minutes: float = Field(120, gt=0)
    """After this long, the Coder starts no further script for a step."""
    code_attempts: int = Field(4, ge=1)
    """Scripts that the Coder may write for one step."""
    hide_recipes: bool = False
    """Whether recipes are kept from the agents, to measure what they add."""

    @field_validator("data_roots", "not_names", "approvers", "queues", mode="before")
    @classmethod
    def _split(cls, value: object) -> object:
        if isinstance(value, str):
            return [part.strip() for part in re.split(f"[,{os.pathsep}]", value) if part.strip()]
        return value

    @field_validator("anthropic_workspace_id", mode="before")
    @classmethod
    def _trimmed(cls, value: str) -> str:
        return value.strip()

    @field_validator("digests", mode="before")
    @classmethod
    def _one_per_channel(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        times = [DigestTime.parse(part) for part in value.split(",") if part.strip()]
        if len({each.channel for each in times}) < len(times):
            raise ValueError("a channel is named twice, and can have only one digest a day")
        return times

    @field_validator("home")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().resolve()

    @field_validator("data_roots")
    @classmethod
    def _all_absolute(cls, paths: list[Path]) -> list[Path]:
        return [path.expanduser().resolve() for path in paths]

    @field_validator("anthropic_base_url")
    @classmethod
    def _web_address(cls, url: str | None) -> str | None:
        if url and not (urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname):
            raise ValueError("it must be an address like http://localhost:8080")
        return url

    @model_validator(mode="after")
    def _model_for_other_roles(self) -> Self:
        if self.model:
            own = self.models.model_dump(exclude_unset=True)
            self.models = Models(**dict.fromkeys(Models.model_fields, self.model) | own)
        return self

    @property
    def other_server(self) -> str:
        """The language model's address, if it is not Anthropic's."""
        url = self.anthropic_base_url or ANTHROPIC_URL
        return "" if urlsplit(url).hostname == urlsplit(ANTHROPIC_URL).hostname else url.rstrip("/")

    @property
    def has_model(self) -> bool:
        """An address alone does not end recipe mode, since other programs read ANTHROPIC_BASE_URL too."""
        return self.anthropic_api_key is not None or bool(self.other_server and self.model)

    def is_local(self, model: str) -> bool:
        """Return whether this is some other model than Claude, on some other server than Anthropic's."""
        return bool(self.other_server) and not is_claude(model)

    @property
    def secret_paths(self) -> tuple[Path, ...]:
        """Return what analysis code must not see, even if it lies inside the data."""
        return self.home, Path(".env").resolve()


_reading = threading.Lock()


def settings() -> Settings:
    with _reading:
        return _read()


lab.locate = lambda: settings().home


def forget() -> None:
    """Read the environment again at the next use. A thread that is reading it now cannot undo that."""
    with _reading:
        _read.cache_clear()


@cache
def _read() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"{_variable(each['loc'])}: {each['msg']}." for each in error.errors())
        raise SetupError(f"A setting is not valid. {' '.join(problems)}") from None
    except SettingsError as error:
        raise SetupError(f"A setting is not valid JSON: {error}.") from None


def _variable(location: tuple[int | str, ...]) -> str:
    """Return the name of the variable. A field with a name of its own is located by it, in capitals."""
    name = "__".join(map(str, location))
    return name if name.isupper() else f"NISSL_{name.upper()}"
