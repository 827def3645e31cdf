"""Photometry and events in NWB files: ndx-fiber-photometry, ndx-events, trials and plain series."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from nissl.data.acquired.readers.photometry.content import (
    EVENT,
    SENSORS,
    TIME,
    Channel,
    Events,
    Samples,
    events_at,
    named,
    role_of,
)
from nissl.data.acquired.readers.photometry.events import in_table
from nissl.data.sessions.nwb.nodes import Node, NotDownloaded, as_text, attribute, find
from nissl.data.sessions.nwb.nwb_tables import read_ragged, read_table
from nissl.data.sessions.nwb.session import INVALID, Session
from nissl.data.sessions.nwb.stores import opened
from nissl.data.sessions.series import Series
from nissl.errors import InputError

_MOST_FIBRES, _DEEPEST = 64, 3
_OF_LIGHT = ("photometry", "other", "fluorescence")


def channels_in(session: Session) -> list[Channel]:
    """Return the series of photometry: those that were acquired, or else those that were processed."""
    every = [each for each in session.series.values() if each.kind in _OF_LIGHT and len(each.shape) <= 2]
    every = [
        each
        for each in every
        if np.prod(each.shape[1:]) <= _MOST_FIBRES and "command" not in each.name.casefold()
    ]
    found = [each for each in every if each.kind == "photometry" or "photometry" in each.name.casefold()]
    if not found:
        found = [each for each in every if (each.kind == "other" or each.is_guessed) and role_of(_own(each))]
        roles = {role_of(_own(each)) for each in found}
        if not {"signal", "control"} <= roles and not any(
            re.search(f"(?i){SENSORS}", each.name) for each in found
        ):
            return []
    found = [each for each in found if each.name.startswith("acquisition/")] or found
    with opened(session.path, session.name) as root:
        channels = [channel for each in found for channel in _channels(each, root)]
    names = [each.name for each in channels]
    return [
        replace(each, name=f"{each.name} ({at + 1})") if names.count(each.name) > 1 else each
        for at, each in enumerate(channels)
    ]


def _own(series: Series) -> str:
    return series.name.rpartition("/")[2]


def _channels(series: Series, root: Node) -> Iterator[Channel]:
    def read(column: int | None) -> Samples:
        return series.times(), series.values(channels=column)

    width, fibres = int(np.prod(series.shape[1:])), _fibres(root, series.name)
    for at in range(width):
        # The extension's own name is in that of most series, and says nothing of one.
        name = re.sub(r"(?i)fib(er|re)_?photometry|response|series", "", _own(series)).strip("_ ") or "fibre"
        name = f"{name} {at + 1}" if width > 1 else name
        channel = named(name, partial(read, at if series.shape[1:] else None), series)
        if len(fibres) == width and (role := role_of(light := f"{fibres[at][1]:.0f} nm")):
            site = fibres[at][0]
            name = site if role == "signal" and site else f"{site} {light}".strip()
            channel = replace(channel, name=name, role=role, site=site, light=light)
        yield channel


def _fibres(root: Node, path: str) -> list[tuple[str, float]]:
    """Return the location and the excitation in nm of each column, if the file's table of fibres gives them."""
    try:
        region = find(root, f"{path}/fiber_photometry_table_region")
        table = region.referred("table") if region else None
        places, lights = (find(table, name) for name in ("location", "excitation_wavelength_in_nm"))
        if not (region and places and lights):
            return []
        return [(as_text(places.read()[row])[:40], float(lights.read()[row])) for row in region.read()]
    except InputError:
        return []


def events_in(session: Session) -> list[Events]:
    found = [
        each
        for name, table in session.contents.intervals.items()
        if name not in (INVALID, "epochs")
        for each in in_table(table, is_in_seconds=True)
    ]
    if session.contents.format.startswith("NWB"):
        with opened(session.path, session.name) as root:
            for name in ("acquisition", "processing", "events"):
                found += _events_under(find(root, name), session.name)
    return found


def _events_under(group: Node | None, source: str) -> Iterator[Events]:
    for name in group.names() if group else ():
        try:
            node = find(group, name)
            if not group or not node or node.shape is not None:
                continue
            kind, held = attribute(node, "neurodata_type"), set(node.names())
            stamps = next((each for each in ("timestamps", "timestamp", "event_times") if each in held), "")
            if stamps and re.search("Events|TTLs|IntervalSeries", kind + attribute(group, "neurodata_type")):
                yield from _events_of(node, name, stamps, source)
            elif not stamps and "data" not in held and node.path.count("/") < _DEEPEST:
                yield from _events_under(node, source)
        except InputError:
            continue  # The session's notes name what cannot be read.


def _events_of(node: Node, name: str, stamps: str, source: str) -> list[Events]:
    times, codes = node.child(stamps), node.child("data")
    if not times:
        return []
    try:
        if stamps == "event_times":
            labels = read_table(node, []).labels("label")
            found = dict(zip(labels, read_ragged(node, stamps, len(labels)), strict=True))
        elif codes and "labels" in codes.attrs:
            own, which = times.read(), codes.read()
            found = {as_text(each): own[which == at] for at, each in enumerate(codes.attrs["labels"])}
        elif codes and attribute(node, "neurodata_type") == "IntervalSeries":
            found = {name: times.read()[codes.read() > 0]}  # A negative code marks an episode's end.
        elif "colnames" in node.attrs and times.downloaded:
            return list(in_table(read_table(node, []), is_in_seconds=True))
        else:
            found = {name: times.read()}
    except NotDownloaded:
        return [Events(source, pd.DataFrame({TIME: [np.nan], EVENT: name}), missing=node.path)]
    return events_at(source, found)
