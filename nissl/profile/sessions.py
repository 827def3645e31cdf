"""Sessions: what was recorded together."""

from collections.abc import Sequence

from pydantic import BaseModel

from nissl.phrases import counted, listed
from nissl.profile.tables import TableProfile

_SERIES_LINES = 8


class Event(BaseModel, frozen=True):
    """Something that happens once in each trial, `typical` seconds after the trial starts."""

    name: str
    description: str = ""
    typical: float


class IntervalsProfile(BaseModel, frozen=True):
    """A table of intervals that could serve as the trials."""

    name: str
    table: TableProfile
    events: list[Event] = []


class SeriesProfile(BaseModel, frozen=True):
    """`count` series that are alike. `names` are the first few, and `samples` the fewest and the most."""

    kind: str
    count: int
    names: list[str]
    unit: str = ""
    rate: float | None = None
    samples: tuple[int, int]
    channels: int = 1


class SessionProfile(BaseModel, frozen=True):
    """Units recorded together, with their trials. Events are in the order in which they happen.

    Among many sessions, one with the columns and events of an earlier one only names that in `like`.
    """

    name: str
    subject: str = ""
    description: str = ""
    format: str = ""
    units: TableProfile | None = None
    trials: TableProfile | None = None
    events: list[Event] = []
    intervals: list[IntervalsProfile] = []
    series: list[SeriesProfile] = []
    needs_rate: bool = False
    like: str = ""
    # What is odd in this session. The profile's warnings sum up those of all.
    notes: list[str] = []


def summarise_sessions(sessions: Sequence[SessionProfile], subjects: int) -> list[str]:
    units = sum(session.units.rows for session in sessions if session.units)
    trials = sum(session.trials.rows for session in sessions if session.trials)
    # Files that name no subject may all be of one animal.
    whose = f" of {counted(subjects, 'subject')}" if all(session.subject for session in sessions) else ""
    held = ", ".join(counted(count, noun) for count, noun in ((units, "unit"), (trials, "trial")) if count)
    lines = [f"{counted(len(sessions), 'session')}{whose}: {held}".removesuffix(": ")]
    if tables := dict.fromkeys(each.name for session in sessions for each in session.intervals):
        lines.append(f"Interval tables: {listed(tables)}")
    alike: dict[tuple[str, str, float | None], list[SeriesProfile]] = {}
    for each in (each for session in sessions for each in session.series):
        alike.setdefault((each.kind, each.unit, each.rate and float(f"{each.rate:.4g}")), []).append(each)
    lines += [_series_line(own) for own in alike.values()][:_SERIES_LINES]
    return lines + (
        [f"And {len(alike) - _SERIES_LINES} more kinds of series"] if len(alike) > _SERIES_LINES else []
    )


def _series_line(alike: list[SeriesProfile]) -> str:
    def extent(numbers: list[int]) -> str:
        return "–".join(f"{each:,}" for each in sorted({min(numbers), max(numbers)}))

    first, channels = alike[0], [each.channels for each in alike]
    rate = first.rate and (f"{first.rate / 1000:g} kHz" if first.rate >= 1000 else f"{first.rate:g} Hz")
    return (
        f"{sum(each.count for each in alike):,} {first.kind} series: "
        f"{extent([count for each in alike for count in each.samples])} samples"
        + (f" × {extent(channels)}" if max(channels) > 1 else "")
        + (f" at {rate}" if rate else "")
        + (f", in {first.unit}" if first.unit else "")
    )
