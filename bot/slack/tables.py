"""The Slack front door's tables. A change here needs a migration."""

import secrets
import time

from sqlalchemy import Column, UniqueConstraint
from sqlmodel import Field, SQLModel

from nissl.agents.store.records import Stored
from nissl.bot.slack.content import Content
from nissl.bot.slack.events import Payload


class Incoming(SQLModel, table=True):
    """Something that a person did. Once it is handled only its key matters, to know it again."""

    __tablename__ = "slack_inbox"

    id: int | None = Field(default=None, primary_key=True)
    key: str = Field(unique=True)
    channel: str
    thread: str = Field(index=True)
    # Parsed when it is handled, so that one unreadable entry does not stop the others from loading.
    event: Payload | None = Field(sa_column=Column(Stored(Payload)))
    pending: bool = Field(default=True, index=True)
    attempts: int = 0
    due: float = 0


class Outgoing(SQLModel, table=True):
    """What one place in a thread should show. `subject` is a run's id, the key of an act, or the thread."""

    __tablename__ = "slack_outbox"
    __table_args__ = (UniqueConstraint("subject", "slot"),)

    id: int | None = Field(default=None, primary_key=True)
    subject: str
    slot: str
    channel: str
    thread: str
    content: Content = Field(sa_column=Column(Stored(Content), nullable=False))
    pending: bool = Field(default=True, index=True)
    # Travels in the message's metadata, to find it by if Slack's reply is lost.
    mark: str = Field(default_factory=lambda: secrets.token_hex(8))
    # The message's ts, or the file's id.
    slack_id: str = ""
    in_doubt: bool = False
    attempts: int = 0
    due: float = 0
    failure: str = ""


class Listening(SQLModel, table=True):
    """When Nissl first started in a workspace, and the time up to which it has missed nothing."""

    __tablename__ = "slack_listening"

    team: str = Field(primary_key=True)
    began: float = Field(default_factory=time.time)
    heard_until: float = Field(default_factory=time.time)


class Watch(SQLModel, table=True):
    """A Slack run whose end has not been shown yet, and its last revision that has."""

    __tablename__ = "slack_watch"

    run_id: str = Field(primary_key=True, foreign_key="run.id")
    shown: int = 0
