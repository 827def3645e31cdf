"""From sessions to their profiles."""

import math
from collections import defaultdict

from nissl.data.columns import describe_table
from nissl.data.dataset import Dataset
from nissl.data.sessions.notes import gathered
from nissl.data.sessions.nwb.session import INVALID, Session
from nissl.data.sessions.series import Series
from nissl.data.sessions.trials import START, place_events
from nissl.errors import InputError
from nissl.files.listing import is_placeholder
from nissl.phrases import counted, listed
from nissl.profile import SessionProfile, TableProfile
from nissl.profile.sessions import IntervalsProfile, SeriesProfile

MAX_DETAILED, _MAX_KINDS, _MAX_DESCRIPTION = 20, 16, 2000
_SPIKES_CHECKED = 5_000_000


def describe_sessions(data: Dataset, unreadable: list[str], warnings: list[str]) -> list[SessionProfile]:
    profiles, pointers, allowance = [], [], _SPIKES_CHECKED
    notes: dict[str, list[str]] = {}
    namesakes = defaultdict(list)
    for shared in data.sessions:
        if is_placeholder(shared.path):
            pointers.append(shared.name)
            continue
        session = shared.unread()  # A copy, so that its spikes are let go afterwards.
        try:
            spikes, own = session.contents.spike_count or 0, list(session.notes)
            profiles.append(_session(session, own))
        except InputError as error:
            unreadable.append(str(error) if session.name in str(error) else f"{session.name}: {error}")
            continue
        notes[session.name] = own + _spike_notes(session, affordable=spikes <= allowance)
        profiles[-1] = profiles[-1].model_copy(update={"notes": notes[session.name]})
        if spikes <= allowance:
            allowance -= spikes
        namesakes[session.contents.identifier, session.contents.subject, spikes].append(session.name)
    if pointers:
        (warnings if profiles else unreadable).append(
            f"Not downloaded, and so not counted here: {counted(len(pointers), 'NWB file')} "
            f"({listed(pointers, most=3)}). Get files of your own with `datalad get` or `git lfs pull`."
        )
    if copies := [" and ".join(names[:3]) for key, names in namesakes.items() if key[0] and len(names) > 1]:
        warnings.append(
            f"Files with one identifier and start time may be duplicates: {listed(copies, most=3)}."
        )
    warnings += gathered(notes)
    return _abridged(profiles)


def _session(session: Session, notes: list[str]) -> SessionProfile:
    contents, series = session.contents, list(session.series.values())
    tables = {name: table for name, table in contents.intervals.items() if name != INVALID}
    try:
        trials = session.trials
        notes += trials.notes
        if repeated := int(trials.table.frame.dropna(subset=START).duplicated().sum()):
            notes.append(f"{repeated} of {len(trials.times)} trials repeat another row exactly.")
    except InputError as error:
        trials = None
        if contents.units or tables:
            notes.append(str(error))
    if not (contents.units or tables or series):
        notes.append("The file is empty: it holds no units, intervals or series.")
    if absent := sum(not each.downloaded for each in series):
        notes.append(f"The samples of {absent} of {len(series)} series are not downloaded.")
    others = [name for name, table in tables.items() if not trials or table.name != trials.table.name]
    kinds = _series(series)
    if max(len(others), len(kinds)) > _MAX_KINDS:
        notes.append(f"Only the first {_MAX_KINDS} interval tables and kinds of series are listed.")
    return SessionProfile(
        name=session.name,
        subject=contents.subject,
        description=contents.description[:_MAX_DESCRIPTION],
        format=contents.format,
        units=contents.units and describe_table(contents.units),
        trials=trials and describe_table(trials.table),
        events=trials.events if trials else [],
        intervals=[
            IntervalsProfile(
                name=name, table=describe_table(tables[name]), events=place_events(tables[name]).events
            )
            for name in others[:_MAX_KINDS]
        ],
        series=kinds[:_MAX_KINDS],
        needs_rate=contents.needs_rate,
    )


def _spike_notes(session: Session, affordable: bool) -> list[str]:
    contents = session.contents
    if not contents.spike_count:
        return []
    if not contents.spikes_downloaded:
        return ["Spike times are not downloaded, so they are not checked yet."]
    if contents.needs_rate:
        return ["The folder states no sampling rate, so spike times rest on the one that you state."]
    if not affordable:
        return ["Spike times are too many to check here; an analysis checks them."]
    try:
        return session.spikes.notes
    except InputError as error:
        return [str(error)]


def _series(series: list[Series]) -> list[SeriesProfile]:
    alike = defaultdict(list)
    for each in series:
        alike[each.kind, each.unit, each.rate, math.prod(each.shape[1:])].append(each)
    return [
        SeriesProfile(
            kind=kind,
            count=len(own),
            names=[each.name for each in own[:4]],
            unit=unit,
            rate=rate,
            samples=(min(each.shape[0] for each in own), max(each.shape[0] for each in own)),
            channels=channels,
        )
        for (kind, unit, rate, channels), own in alike.items()
    ]


def _abridged(profiles: list[SessionProfile]) -> list[SessionProfile]:
    """Shorten the list: past the first few, a session laid out like an earlier one keeps only its counts."""

    def layout(table: TableProfile | None) -> object:
        columns = table.columns if table else []
        return tuple(
            (each.name, *(level.value for level in each.levels if not each.range)) for each in columns
        )

    def bare(table: TableProfile | None) -> TableProfile | None:
        return table and table.model_copy(update={"columns": []})

    first: dict[object, str] = {}
    abridged = []
    for position, each in enumerate(profiles):
        names = tuple(part.name for part in each.events), tuple(part.name for part in each.intervals)
        like = first.setdefault((layout(each.trials), layout(each.units), names), each.name)
        short = {
            "like": like,
            "description": "",
            "units": bare(each.units),
            "trials": bare(each.trials),
            "events": [],
            "intervals": [],
            "series": [kind.model_copy(update={"names": []}) for kind in each.series],
        }
        abridged.append(
            each if position < MAX_DETAILED or like == each.name else each.model_copy(update=short)
        )
    return abridged
