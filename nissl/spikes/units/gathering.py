"""The units of many sessions as one table, with their own columns and what is known of their animals."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from nissl import output
from nissl.data.dataset import Dataset
from nissl.data.remembering import remembered
from nissl.data.sessions.notes import gathered
from nissl.data.sessions.nwb.session import Session
from nissl.data.signals.parallel import work_on_each
from nissl.designs import analysing
from nissl.designs.files import table_about
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.files.listing import is_placeholder
from nissl.findings import Exclusion, Preview, Reported, added_up, id_within
from nissl.parameters import TrialContrast
from nissl.phrases import counted
from nissl.selection.rows import keeping, meets
from nissl.spikes import quality
from nissl.spikes.across_sessions import select_sessions
from nissl.spikes.aligned import NWB_PARTS, noise_of, reading_seconds
from nissl.spikes.parameters import UnitParameters
from nissl.study.measured import Measured
from nissl.study.variables import Variable
from nissl.tables.cells.spellings import folded
from nissl.tables.table import Meaning, Table, as_label

T = TypeVar("T")
NEURON = "neuron"
_BYTES_FOR_A_SPIKE = 40


class Reading(NamedTuple):
    """A hash of a session's spikes, and notes on how they were read."""

    digest: bytes
    notes: list[str]


@dataclass(frozen=True)
class SessionRows:
    """What was measured in one session. `frame` is indexed by the unit's id, and may have many rows for each."""

    frame: pd.DataFrame
    reading: Reading
    meanings: dict[str, Meaning] = field(default_factory=dict)
    exclusions: Sequence[Exclusion] = ()
    notes: Sequence[str] = ()


def sessions_named(data: Dataset, name: str) -> list[Session]:
    """Return the session or the subject's sessions of this name, or else all."""
    several = select_sessions(data, TrialContrast(target="", event="", session=name or "all"))
    return several.sessions if several else [data.session(name)]


def with_units(sessions: list[Session], rate: float, unusable: dict[str, str]) -> Iterator[Session]:
    """Yield copies of the sessions that have units, so that their spikes are let go. The others go in `unusable`."""
    for each in sessions:
        session = each.unread().using(rate=rate or None)
        try:
            _ = session.units
        except InputError as error:
            unusable[session.name] = str(error)
        else:
            yield session


@remembered
def from_spikes(measure: Callable[..., T], session: Session, *arguments: object) -> tuple[T, Reading]:
    """Apply a function of the library to a session, whose spikes are then let go."""
    own, content = session.unread(), hashlib.sha256()
    value = measure(own, *arguments)
    for times in own.spikes.times:
        content.update(times.tobytes())
    return value, Reading(content.digest(), own.spikes.notes)


def quality_of(session: Session, refractory: float = quality.REFRACTORY) -> pd.DataFrame:
    return quality.measure(session.spikes, refractory)


def measure_units(
    data: Dataset,
    parameters: UnitParameters,
    outcomes: list[Variable],
    measure: Callable[[Session], SessionRows],
) -> Measured:
    """Return what `measure` gives in each session, by way of `from_spikes`. It may run in a forked process."""
    unusable, seen = dict[str, str](), dict[bytes, str]()
    found: dict[str, SessionRows] = {}
    sessions = sessions_named(data, parameters.session)
    usable = list(with_units(sessions, parameters.sample_rate, unusable))

    def work(at: int) -> tuple[SessionRows, list[Reported]]:
        with output.muted(), output.overheard() as reported:
            return measure(usable[at]), reported

    results = work_on_each(
        len(usable), work, lambda at: _BYTES_FOR_A_SPIKE * (usable[at].contents.spike_count or 0)
    )
    for session, result in zip(usable, results, strict=True):
        if isinstance(result, InputError):
            unusable[session.name] = str(result)
            continue
        rows, reported = result
        for part in reported:
            output.report(part)
        if (first := seen.setdefault(rows.reading.digest, session.name)) == session.name:
            found[session.name] = _with_own_columns(session, rows)
        else:
            unusable[session.name] = f"It is a duplicate of {first}."
    if not found:
        raise InputError(" ".join(list(dict.fromkeys(unusable.values()))[:3]))
    about, ids = _about_sessions(data, [each for each in sessions if each.name in found])
    frames = [
        rows.frame.assign(**{name: value for name, value in facts.items() if name not in rows.frame})
        for rows, facts in zip(
            found.values(), about.frame.rename(columns=str).to_dict("records"), strict=True
        )
    ]
    meanings = about.meanings | {
        name: each for rows in found.values() for name, each in rows.meanings.items()
    }
    table = Table("units", pd.concat(frames).rename_axis("unit").infer_objects(), meanings)
    # The noise that is left out anyway comes last, so that a condition may name it.
    stored = [each.contents.units.frame for each in sessions if each.name in found and each.contents.units]
    listing = replace(table, frame=pd.concat([table.frame, *stored], ignore_index=True))
    kept = np.ones(len(table.frame), dtype=bool)
    for condition in parameters.unit_where:
        kept &= meets(listing, condition).to_numpy()[: len(kept)]
    if not kept.any():
        raise InputError(f"No unit is left after {keeping(listing, *parameters.unit_where)}.")

    lost = [
        Exclusion.of(unusable, "session", "no usable units"),
        *(each.within(name) for name, rows in found.items() for each in rows.exclusions),
        Exclusion.of(table.frame[NEURON][~kept].unique(), "unit", keeping(listing, *parameters.unit_where)),
    ]
    notes = {name: list(rows.notes) for name, rows in found.items()}
    lines = [*about.notes, *gathered(notes | {name: [f"Left out. {why}"] for name, why in unusable.items()})]
    frame = table.frame[kept].reset_index(drop=True)
    sizes = [counted(frame[name].nunique(), noun) for name, noun in reversed(ids.items())]
    output.method(
        "data",
        f"The data were the spike times of {counted(frame[NEURON].nunique(), 'sorted unit')} in {' of '.join(sizes)}.",
    )
    write_up.record_conditions("Units", parameters.unit_where)
    for line in about.notes:
        output.method("data", line)
    for line in lines:
        output.note(line)
    return Measured(
        replace(table, frame=frame, notes=tuple(lines)),
        outcomes,
        ids | {NEURON: NEURON},
        exclusions=added_up(lost),
    )


def with_unit_ids(frame: pd.DataFrame) -> pd.DataFrame:
    """Return the rows with each unit's id as its own session has it, and as other recipes take it."""
    return frame.assign(unit=frame[NEURON].str.rpartition("#")[2]) if NEURON in frame else frame


def preview_of(
    data: Dataset, parameters: UnitParameters, title: str, plan: Callable[[], tuple[Measured, UnitParameters]]
) -> Preview:
    """Return the plan card of a design. Until all spikes are downloaded it has only this `title`."""
    named = sessions_named(data, parameters.session)
    pending = [each for each in named if is_placeholder(each.path)]
    usable = list(with_units([each for each in named if each not in pending], parameters.sample_rate, {}))
    files = [file for each in usable + pending for file in each.files]
    if pending or not all(each.contents.spikes_downloaded for each in usable):
        details = [f"{counted(len(usable + pending), 'session')}; the design is found after download"]
        return Preview(title=title, unit="animal", details=details, files=files, parts=NWB_PARTS)
    with output.muted():
        measured, settled = plan()
    card = analysing.preview(measured, settled)
    definition = measured.table.meaning(measured.outcomes[0].name).description
    details = list(filter(None, [*card.details, definition, *measured.table.notes[:2]]))
    return card.model_copy(
        update={"details": details, "files": files, "parts": NWB_PARTS, "seconds": reading_seconds(usable)}
    )


def _with_own_columns(session: Session, rows: SessionRows) -> SessionRows:
    """Return the rows with their units' own columns and locations, and an id that no other session has."""
    contents, units = session.contents, session.units
    own = units.frame
    if (
        contents.units
        and any(contents.unit_locations)
        and len(contents.unit_locations) == len(contents.units.frame)
    ):
        locations = pd.Series(contents.unit_locations, contents.units.frame.index)
        own = own.assign(location=own.get("location", locations.where(locations != "")))
    own = own.assign(**{NEURON: [id_within(session.name, each) for each in own.index]})
    return SessionRows(
        rows.frame.join(own.drop(columns=rows.frame.columns, errors="ignore")),
        rows.reading,
        units.meanings | rows.meanings,
        [*noise_of(session), *rows.exclusions],
        [*rows.notes, *rows.reading.notes],
    )


def _about_sessions(data: Dataset, sessions: list[Session]) -> tuple[Table, dict[str, str]]:
    """Return a row for each session, and its columns of ids. A table beside the files overrules their facts."""
    names, subjects = [each.name for each in sessions], [each.contents.subject for each in sessions]
    source = table_about(data, names, subjects)
    frame, meanings = source.table.frame.copy(), dict(source.table.meanings)
    for name, stated in pd.DataFrame([each.contents.subject_facts for each in sessions]).items():
        if not source.has(str(name)):
            frame[name], meanings[str(name)] = stated, Meaning(units="days" if name == "age" else "")
            continue
        column = source.table.column(str(name))
        pairs = pd.concat([frame[column], stated], axis=1).dropna().map(lambda each: folded(as_label(each)))
        # The two may spell the levels differently, so only a different grouping is a conflict.
        if name != "age" and len(pairs.drop_duplicates()) > pairs.nunique().min():
            doubt = f"The files and the table beside them disagree on {column}. The table was used."
            meanings[column] = source.table.meaning(column).joined(Meaning(caveats=(doubt,)))
    session = "recording" if source.has("session") else "session"
    ids = {"subject": "animal"} if any(subjects) else {}
    notes = tuple(f"{each}." for each in source.notes)
    return Table("sessions", frame.assign(**{session: names}), meanings, notes), ids | {session: "session"}
