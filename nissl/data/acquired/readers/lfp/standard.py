"""Field potentials in NWB files and in the recordings that MNE reads."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nissl import privacy
from nissl.arrays import Floats
from nissl.data.acquired import tracking
from nissl.data.acquired.acquisition import Acquisition
from nissl.data.acquired.readers.lfp import beside
from nissl.data.acquired.readers.lfp.plain import is_named
from nissl.data.acquired.readers.lfp.stream import (
    MICROVOLTS,
    SLOWEST_HZ,
    Behaviour,
    Marker,
    Stream,
    acquisition,
    by_label,
    episodes,
    unique,
)
from nissl.data.channels import site
from nissl.data.dataset import Dataset
from nissl.data.sessions.nwb.nodes import as_text, find, scalar
from nissl.data.sessions.nwb.session import INVALID, Session
from nissl.data.sessions.nwb.stores import opened
from nissl.data.sessions.series import Series
from nissl.data.sessions.trials import START, STOP, place_events
from nissl.data.signals import amplitude
from nissl.data.signals.events import listed_events
from nissl.data.signals.recordings import Recording
from nissl.errors import InputError

_SITES = {"dbs": "DBS", "ecog": "ECoG", "seeg": "sEEG"}
_ELECTRODES = "general/extracellular_ephys/electrodes"
_MOST_BEHAVIOURS = 16


def in_sessions(data: Dataset) -> Iterator[Acquisition[Stream]]:
    """Yield each session's LFP series, or its wideband ones if it has none."""
    for session in data.sessions:
        with suppress(InputError):  # The profile reports a damaged file.
            every = [
                each
                for each in session.series.values()
                if len(each.shape) < 3 and each.shape[0] >= 2 * (each.rate or 0) >= 0
            ]
            own = [each for each in every if each.kind == "lfp"]
            own = own or [each for each in every if each.kind == "extracellular"]
            markers = _markers(session, data) if own else {}
            for series in own:
                part = f":{series.name.rpartition('/')[2]}" if len(own) > 1 else ""
                yield acquisition(
                    session.name + part,
                    _of_series(session, series, markers),
                    subject=session.contents.subject,
                    columns=session.contents.subject_facts,
                    files=[session.path],
                    is_outline=not series.downloaded,
                    notes=series.doubts,
                    is_certain=series.kind == "lfp" or not session.contents.spike_count,
                )


def _of_series(session: Session, series: Series, markers: dict[str, Marker]) -> Stream:
    width = series.shape[1] if series.shape[1:] else 1
    names, sites = [str(at) for at in range(width)], []
    with opened(session.path, session.name) as root, suppress(InputError, IndexError):
        region, ids, places = (
            find(root, each)
            for each in (f"{series.name}/electrodes", f"{_ELECTRODES}/id", f"{_ELECTRODES}/location")
        )
        species = scalar(root, "general/subject/species").casefold()
        if region and ids and region.shape == (width,):
            rows, scrub = region.read(), privacy.Scrubber(privacy.known()).text
            names = [str(each) for each in ids.read()[rows]]
            sites = [scrub(as_text(each)).strip() for each in places.read()[rows]] if places else []
    sites = ["" if each.casefold() in ("unknown", "none", "nan", "n/a") else each for each in sites]

    def read(picks: Sequence[int], samples: slice) -> NDArray[Any]:
        if len(series.shape) == 1:
            return series.values(samples)[None]
        if not series.downloaded:
            return np.stack([series.values(samples, at) for at in picks])
        return series.values(samples, slice(min(picks), max(picks) + 1))[:, np.subtract(picks, min(picks))].T

    return Stream(
        unique(names),
        series.rate or _usual_rate(series),
        series.shape[0],
        read,
        series.times,
        sites,
        MICROVOLTS.get(series.unit.casefold(), 0),
        markers,
        is_human=species in ("homo sapiens", "human"),
        sorted_units=partial(getattr, session, "spikes") if session.contents.spike_count else None,
        series=series,
    )


def _usual_rate(series: Series) -> float:
    """Return the rate of timestamps that jitter or pause, and 0 if they cannot be read."""
    with suppress(InputError):
        if (step := np.median(np.diff(series.times(slice(10_000))))) > 0:
            return float(f"{1 / step:.5g}")
    return 0


def _markers(session: Session, data: Dataset) -> dict[str, Marker]:
    found: dict[str, Marker] = {}
    for name, table in session.contents.intervals.items():
        starts, stops = table.frame[START], table.frame.get(STOP, table.frame[START])
        found[name] = episodes(starts, stops, name)
        if name != INVALID:
            times = place_events(table).times.drop(columns=[START, STOP], errors="ignore")
            found |= {str(event): episodes(own, own, str(event)) for event, own in times.items()}
            for column in beside.labels_in(table.frame):
                found |= by_label(column, episodes(starts, stops, table.frame[column]))
                found[name] = found.get(column, found[name]) if name != "trials" else found[name]
    if (moved := tracking.in_session(session, data)) and moved.dimensions:
        found["speed"] = beside.speed_of(moved)
    others = [each for each in session.series.values() if each.kind == "behaviour" and each.shape[1:] <= (1,)]
    for each in others[:_MOST_BEHAVIOURS]:
        name = each.name.rpartition("/")[2]
        found[name] = Behaviour(partial(_sampled, each), beside.is_speed(name), [each.name])
    return found


def _sampled(series: Series) -> tuple[Floats, Floats]:
    return series.times(), series.values().ravel()


def in_recordings(data: Dataset) -> Iterator[Acquisition[Stream]]:
    """Yield the recordings that BIDS or their file's name calls intracranial, and those that could be."""
    for each in data.recordings:
        is_called = each.named_modality == "ieeg" or (not each.named_modality and is_named(each.path.name))
        with suppress(InputError):  # The profile reports a damaged file.
            if not (is_called or (_has_shafts(data.recordings[0]) and _has_shafts(each))):
                continue
            if (each.header.channels or not each.downloaded) and not 0 < each.header.rate < SLOWEST_HZ:
                parts = {"task": each.activity, "session": each.session, "run": each.run}
                yield acquisition(
                    each.path.relative_to(data.root).as_posix(),
                    _of_recording(each),
                    subject=each.subject,
                    columns={name: value for name, value in parts.items() if value},
                    files=each.files,
                    is_certain=is_called,
                )


def _has_shafts(recording: Recording) -> bool:
    """Return whether channels are numbered along electrodes, as LH1 to LH8 are, and few are sites on the scalp."""
    if recording.named_modality or not recording.downloaded:
        return False
    names = recording.header.channels
    shafts = Counter(own[1] for each in names if (own := re.fullmatch(r"([A-Za-z][A-Za-z']+)\d\d?", each)))
    long = [count for count in shafts.values() if 4 <= count <= 18]
    on_scalp = sum(bool(site(each)) for each in names)
    return len(long) > 1 and sum(long) > 0.7 * len(names) and on_scalp < 0.2 * len(names)


def _of_recording(recording: Recording) -> Stream:
    header, rows = recording.header, recording.sidecars.rows("channels")
    bad = {row.get("name") for row in rows if row.get("status", "").casefold() == "bad"}
    names = [each for each in header.channels if each not in bad]

    @cache
    def factors() -> dict[str, float]:
        with recording.opening() as (file, _):
            spreads = amplitude.spreads(amplitude.excerpts(file.raw, names))
            return recording.scaling(file, dict(zip(names, spreads, strict=True)))[0]

    def read(picks: Sequence[int], samples: slice) -> NDArray[Any]:
        scale = [[factors().get(names[at], 1.0)] for at in picks]
        with recording.opening() as (file, _):
            places = [file.raw.ch_names.index(names[at]) for at in picks]
            return np.asarray(file.raw.get_data(places, samples.start, samples.stop) * scale)

    def other(name: str) -> tuple[Floats, Floats]:
        with recording.opening() as (file, _):
            return file.raw.times, file.raw.get_data([file.raw.ch_names.index(name)])[0]

    rate = header.rate
    if recording.downloaded:
        with recording.opening() as (file, _):
            rate = float(file.raw.info["sfreq"])
    events = recording.events()
    labels = events["meaning"].where(events["meaning"] != "", events["label"])
    markers = by_label("events", episodes(events["onset"], events["onset"] + events["duration"], labels))
    markers |= {name: Behaviour(partial(other, name)) for name in header.others[:_MOST_BEHAVIOURS]}
    if spoilt := [row for row in listed_events(recording.sidecars) if row["label"].casefold()[:3] == "bad"]:
        starts = np.array([row["onset"] for row in spoilt])
        markers[INVALID] = episodes(starts, starts + [row["duration"] for row in spoilt], INVALID)
    sites = [_SITES.get(header.types.get(each, ""), "") for each in names]
    is_human = recording.named_modality == "ieeg" or _has_shafts(recording)
    return Stream(names, rate, round(header.seconds * rate), read, None, sites, 1e6, markers, 0, is_human)
