"""Events under the labels that their authors gave them."""

import re
from itertools import pairwise
from typing import Any

import mne
import numpy as np
import pandas as pd

from nissl.data.signals.formats.opened import Opened
from nissl.data.signals.sidecars import Sidecars
from nissl.data.signals.triggers import Mended, read_triggers
from nissl.files.text import entry
from nissl.tables.table import Meaning, as_label

_COLUMNS = ("onset", "duration", "label", "meaning")
_LABELS = ("trial_type", "value", "event_type", "type", "stim_type")
# EEGLAB exports only these trial types, and the names of its events as their values.
_OF_EEGLAB = ("stimulus", "response")
_NOT_EVENTS = r"(?i)(?:bad|edge)(?:[\W_]|$)|boundary$|new segment"


def listed_events(sidecars: Sidecars) -> list[dict[str, Any]]:
    """The rows of events.tsv, with its further columns. A row without a telling trial type goes by its value."""
    rows = [row for row in sidecars.rows("events") if "onset" in row]
    about = sidecars.merged("events.json") if rows else {}
    levels = {column: Meaning.from_sidecar(entry(about, column, {})).levels for column in _LABELS}
    events = []
    for row in rows:
        column = next((each for each in _LABELS if row.get(each)), _LABELS[0])
        if row.get(column) in _OF_EEGLAB and re.search("[A-Za-z]{2}", row.get("value") or ""):
            column = "value"
        label = _code(row.get(column) or "n/a")
        onset, duration = _seconds(row["onset"], np.nan), _seconds(row.get("duration", ""), 0.0)
        events.append(
            row
            | {"onset": onset, "duration": duration, "label": label, "meaning": levels[column].get(label, "")}
        )
    return events


def all_events(sidecars: Sidecars, opened: Opened | None) -> pd.DataFrame:
    """events.tsv if there is one, else the file's annotations and trigger channels."""
    rows, mended = listed_events(sidecars), Mended()
    if opened and rows:
        onsets = opened.without_pauses([row["onset"] for row in rows])
        rows = [row | {"onset": onset} for row, onset in zip(rows, onsets, strict=True)]
    elif opened:
        stored, mended = _stored(opened.raw, opened.mended)
        rows = [dict(zip(_COLUMNS, (*each, ""), strict=True)) for each in stored]
    columns = list(dict.fromkeys([*_COLUMNS, *(rows[0] if rows else ())]))
    rows = [row for row in rows if not re.match(_NOT_EVENTS, row["label"])]
    events = pd.DataFrame(
        sorted(rows, key=lambda row: (np.isnan(row["onset"]), row["onset"])), columns=columns
    )
    events.attrs["mended"] = mended
    return events


def mended_in(events: pd.DataFrame) -> Mended:
    """Return what was mended in the trigger channels that these events were read from."""
    mended: Mended = events.attrs.get("mended", Mended())
    return mended


def _seconds(cell: str, otherwise: float) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return otherwise


def _code(label: str) -> str:
    return label.removesuffix(".0") if label.removesuffix(".0").isdigit() else as_label(label)


def _settled(
    markers: list[tuple[float, float, str]], rate: float
) -> tuple[list[tuple[float, float, str]], int]:
    """Return the markers without the passing codes that a recorder wrote down, and their number.

    Such a code is a part of the one that comes a sample later, which in other trials comes by itself.
    """
    parts = [re.fullmatch(r"(\D*?)\s*(\d+)", label) for _, _, label in markers]
    passing = [
        at
        for at, (own, following) in enumerate(pairwise(parts))
        if own and following and own[1] == following[1] and int(own[2]) != int(following[2])
        if 0.5 < (markers[at + 1][0] - markers[at][0]) * rate < 1.5 and not int(own[2]) & ~int(following[2])
    ]
    after = {at + 1 for at in passing}
    alone = {label for at, (_, _, label) in enumerate(markers) if at not in after}
    dropped = {at for at in passing if markers[at + 1][2] in alone}
    return [each for at, each in enumerate(markers) if at not in dropped], len(dropped)


def _stored(raw: mne.io.BaseRaw, mended: Mended) -> tuple[list[tuple[float, float, str]], Mended]:
    rows = [
        (each["onset"] - raw.first_time, float(np.nan_to_num(each["duration"])), _code(each["description"]))
        for each in raw.annotations
    ]
    rows, steps = _settled(rows, raw.info["sfreq"])
    mended += Mended(steps)
    triggers = [
        name for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True) if kind == "stim"
    ]
    # Neuromag systems store each line of the port beside their sum.
    for name in [each for each in triggers if each in ("STI101", "STI 014")][:1] or triggers:
        values = np.nan_to_num(raw.get_data([raw.ch_names.index(name)])[0])
        # BioSemi keeps the amplifier's state above the 16 bits of the code.
        port = np.rint(values).astype(np.int64) & (0xFFFF if name.casefold() == "status" else -1)
        onsets, codes, own = read_triggers(port, raw.info["sfreq"])
        rows += [(at / raw.info["sfreq"], 0.0, str(code)) for at, code in zip(onsets, codes, strict=True)]
        mended += own
    return rows, mended
