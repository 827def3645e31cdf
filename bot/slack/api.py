"""Slack's Web API, and what its failures mean."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPException
from typing import TypeVar

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError

from nissl.retries import GIVE_UP, retry

_SLACKS_OWN = {"internal_error", "fatal_error", "service_unavailable", "request_timeout"}
_LONGEST_THROTTLE = 60
PAUSES = (0.25, 1.0, 4.0, 15.0)
T = TypeVar("T")


@dataclass(frozen=True)
class Bot:
    """The app as it is installed in one workspace. Only one that `is_agent` can show a status."""

    client: WebClient
    user: str
    name: str
    team: str
    workspace: str
    is_agent: bool = False


class SlackFailure(Exception):
    """The message is a short code, safe to log and to show."""


class Rejected(SlackFailure):
    """Slack did nothing, and would say the same again."""


class Unreachable(SlackFailure):
    """Slack may or may not have done it."""


class Throttled(SlackFailure):
    def __init__(self, seconds: float) -> None:
        super().__init__("ratelimited")
        self.seconds = seconds


@contextmanager
def calling() -> Iterator[None]:
    """Turn whatever a call raises into one of the three failures."""
    try:
        yield
    except SlackApiError as error:
        response = error.response
        # The SDK gives a plain dict where the body is not JSON, as with a gateway's error page.
        status = response["status"] if isinstance(response, dict) else response.status_code
        headers = response["headers"] if isinstance(response, dict) else response.headers
        code = str(response.get("error") or "")
        if status == 429 or code == "ratelimited":
            wait = header(headers, "retry-after")
            raise Throttled(int(wait) if wait.isdecimal() else 30) from None
        if status >= 500 or code in _SLACKS_OWN or not code.isidentifier():
            raise Unreachable(code if code.isidentifier() else f"HTTP {status}") from None
        raise Rejected(code) from None
    except (OSError, HTTPException) as error:
        raise Unreachable(type(getattr(error, "reason", error)).__name__) from None


def with_retries(read: Callable[[], T]) -> T:
    """Make a call that is safe to repeat, sitting out a rate limit or a short outage."""
    return retry(calling()(read), SlackFailure, _pause)


def _pause(failure: SlackFailure, failures: int) -> float:
    if failures > len(PAUSES) or isinstance(failure, Rejected):
        return GIVE_UP
    if isinstance(failure, Throttled):
        return failure.seconds if failure.seconds <= _LONGEST_THROTTLE else GIVE_UP
    return PAUSES[failures - 1]


def header(headers: Mapping[str, object], name: str) -> str:
    return next((str(value) for key, value in headers.items() if key.lower() == name), "")
