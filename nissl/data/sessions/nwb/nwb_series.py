"""Finding an NWB file's time series, of the core types and of extensions."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any

import numpy as np

from nissl.arrays import Floats
from nissl.data.sessions.nwb.nodes import Node, NotDownloaded, UnsafeContent, attribute, find, scalar
from nissl.data.sessions.nwb.nwb_rois import imaging_rate, is_transposed, with_verdicts
from nissl.data.sessions.nwb.untyped import with_likely_kinds
from nissl.data.sessions.series import Series, refusing, regular_clock
from nissl.errors import InputError
from nissl.phrases import listed

Opener = Callable[[], AbstractContextManager[Node]]
_MAX_GROUPS, _MAX_DEPTH, _PROBED_TIMES = 100_000, 12, 1000
_KINDS = {
    "ElectricalSeries": "extracellular",
    "SpikeEventSeries": "waveform",
    "FiberPhotometryResponseSeries": "photometry",
    "RoiResponseSeries": "fluorescence",
    "PoseEstimationSeries": "pose",
    "SpatialSeries": "position",
    "IntervalSeries": "episode",
    **dict.fromkeys(["ImageSeries", "OnePhotonSeries", "TwoPhotonSeries", "OpticalSeries"], "image"),
    **dict.fromkeys(["CurrentClampSeries", "VoltageClampSeries", "IZeroClampSeries"], "sweep"),
    **dict.fromkeys(["CurrentClampStimulusSeries", "VoltageClampStimulusSeries"], "stimulus"),
}


def find_series(opener: Opener, frame_rate: float | None) -> tuple[list[Series], list[str]]:
    """Return every series, and notes. `frame_rate` is for those whose timestamps are frame numbers."""
    found: list[Series] = []
    notes: list[str] = []
    numbered: list[str] = []
    with opener() as root:
        parents = _extension_types(root)
        for group, holder in _series_groups(root, notes):
            try:
                kind = _kind(group, holder, parents)
                found += _series(opener, group, kind, frame_rate, notes, numbered)
            except InputError as error:
                notes.append(str(error))
        found = with_likely_kinds(found, has_units="units" in root.names())
    # A series and its neuropil share one verdict.
    notes += dict.fromkeys(note for each in found if each.curation for note in each.curation.notes)
    notes += dict.fromkeys(doubt for each in found for doubt in each.doubts)
    if numbered:
        reading = (
            f"They are read at {frame_rate:g} Hz."
            if frame_rate
            else "They are given as stored; stating the sampling rate converts them."
        )
        names = listed((name.rpartition("/")[2] for name in numbered), most=3)
        notes.append(f"The timestamps of {names} look like frame numbers, not seconds. {reading}")
    return found, notes


def _series_groups(root: Node, notes: list[str]) -> Iterator[tuple[Node, str]]:
    """Yield each group that is laid out as a series, whatever its type, with the type of what holds it."""
    waiting, seen = [root], {"", "specifications", "general", "units", "intervals"}
    for parent in waiting:
        for name in parent.names():
            try:
                node = parent.child(name)
            except UnsafeContent as error:
                notes.append(str(error))
                continue
            if not node or node.shape is not None or node.path in seen:
                continue
            seen.add(node.path)
            if len(seen) > _MAX_GROUPS or node.path.count("/") > _MAX_DEPTH:
                notes.append(
                    "The file has too many groups, or nests them too deeply: not all series are listed."
                )
                return
            if {"timestamps", "starting_time"} & set(node.names()) and "colnames" not in node.attrs:
                yield node, attribute(parent, "neurodata_type")
            elif "colnames" not in node.attrs:
                waiting.append(node)


def _extension_types(root: Node) -> dict[str, str]:
    """Return the type that each type of a cached extension extends."""
    parents: dict[str, str] = {}

    def note(entry: dict[str, Any]) -> dict[str, Any]:
        if "neurodata_type_def" in entry and "neurodata_type_inc" in entry:
            parents[entry["neurodata_type_def"]] = entry["neurodata_type_inc"]
        return entry

    with suppress(InputError, ValueError):
        cached = find(root, "specifications")
        for namespace in cached.names() if cached else ():
            versions = None if namespace.startswith(("core", "hdmf-")) else find(cached, namespace)
            sources = find(versions, max(versions.names(), default="")) if versions else None
            for source in sources.names() if sources else ():
                json.loads(scalar(sources, source), object_hook=note)
    return parents


def _kind(group: Node, holder: str, parents: dict[str, str]) -> str:
    name = attribute(group, "neurodata_type")
    for _ in range(_MAX_DEPTH):
        name = name if name in _KINDS else parents.get(name, name)
    kind, path = _KINDS.get(name), group.path.casefold()
    if kind == "extracellular" and (holder == "LFP" or "lfp" in path):
        return "lfp"
    behavioural = holder.startswith(("Behavioral", "Pupil", "Eye")) or "behavio" in path
    return kind or ("stimulus" if path.startswith("stimulus/") else "behaviour" if behavioural else "other")


def _series(
    opener: Opener, group: Node, kind: str, frame_rate: float | None, notes: list[str], numbered: list[str]
) -> Iterator[Series]:
    data, stamps, start = (group.child(name) for name in ("data", "timestamps", "starting_time"))
    if not data or not data.shape or not data.shape[0]:
        if "external_file" in group.names():
            notes.append(f"{group.path} refers to a movie or image outside the file, which is not read.")
        return
    turned = kind == "fluorescence" and is_transposed(group, data.shape)
    shape = data.shape[::-1] if turned else data.shape
    stated = imaging_rate(group) if kind == "fluorescence" else None
    rate: float | None = None
    clock = refusing(f"{group.path} has neither timestamps nor a rate.")
    if stamps and stamps.shape and stamps.shape[0] != shape[0]:
        notes.append(
            f"{group.path} has {shape[0]:,} samples but {stamps.shape[0]:,} timestamps, so it has no times."
        )
        clock = refusing(notes[-1])
    elif stamps and stamps.shape:
        rate, frames = _rate_of(stamps)
        if frames and (frame_rate or not stated):
            numbered.append(group.path)
        rate = (frame_rate or stated) if frames else rate
        clock = partial(_timestamps, opener, stamps.path, (frames and rate) or 1)
    elif start and (rate := max(_number(start, "rate", 0), 0) or stated):
        clock = regular_clock(float(scalar(start, "")), rate)
    doubts = []
    if rate and stated and not np.isclose(rate, stated, rtol=0.05):
        doubts.append(f"The imaging plane states {stated:g} Hz, and the traces {rate:g} Hz, which is used.")
    electrode = group.child("electrode")
    series = Series(
        name=group.path,
        kind=kind,
        unit=attribute(data, "unit")[:40],
        shape=shape,
        rate=rate,
        read=partial(_turned if turned else _values, opener, group.path),
        clock=clock,
        sweep=int(group.attrs["sweep_number"]) if "sweep_number" in group.attrs else None,
        electrode=electrode.path if electrode else "",
        downloaded=data.downloaded,
        doubts=tuple(doubts),
        is_stamped=bool(stamps),
    )
    yield with_verdicts(series, group) if kind == "fluorescence" else series


def _rate_of(stamps: Node) -> tuple[float | None, bool]:
    """Return the rate at which the timestamps begin, if it is steady, and whether they just count frames."""
    try:
        first = stamps.read(slice(_PROBED_TIMES)).astype(float)
    except NotDownloaded:
        return None, False
    steps = np.diff(first)
    if len(steps) < 4 or not (steps > 0).all() or np.ptp(steps) > 0.5 * np.median(steps):
        return None, False
    return float(f"{1 / steps.mean():.5g}"), bool(first[0] in (0, 1) and (steps == 1).all())


def _number(node: Node, name: str, default: float) -> float:
    # By way of text, so that a single-precision 1e-6 stays 1e-6.
    number = float(str(node.attrs.get(name, default)))
    return number if np.isfinite(number) else default


def _array(root: Node, path: str) -> Node:
    if not (node := find(root, path)):
        raise InputError(f"{path} is no longer in the file.")
    return node


def _timestamps(opener: Opener, path: str, per_second: float, samples: slice) -> Floats:
    with opener() as root:
        return np.asarray(_array(root, path).read(samples).astype(float) / per_second, dtype=float)


def _turned(opener: Opener, path: str, index: tuple[Any, ...]) -> Floats:
    return _values(opener, path, (index[1] if index[1:] else slice(None), index[0])).T


def _values(opener: Opener, path: str, index: tuple[Any, ...]) -> Floats:
    with opener() as root:
        data = _array(root, f"{path}/data")
        stored = data.read(index)
        if stored.dtype.kind not in "biuf":
            raise InputError(f"{path} does not hold numbers.")
        values: Floats = stored.astype(float)
        values *= _number(data, "conversion", 1)
        if per_channel := find(root, f"{path}/channel_conversion"):
            gains, shape = per_channel.read().astype(float), data.shape or ()
            if gains.shape != (shape[1:2] or (1,)):
                raise InputError(f"The channel_conversion of {path} does not have one gain per channel.")
            values *= gains.reshape(-1, *[1] * (len(shape) - 2))[index[1:]]
        values += _number(data, "offset", 0)
        return values
