"""A table with a row for each spike, and just the columns of its unit and its time, as a session."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from nissl.arrays import Floats
from nissl.data.sessions.exports.folders import FolderSession
from nissl.data.sessions.nwb.session import Contents
from nissl.data.sessions.series import Series
from nissl.errors import InputError
from nissl.tables import spreadsheets
from nissl.tables.table import Table

_UNIT = re.compile(r"(unit|cluster|neuron|cell)(id)?")
_TIME = re.compile(r"spiketimes?(?P<unit>s|secs?|seconds|ms)?")
_HEAD_BYTES = 256
# No neuron keeps up this rate in Hz, and a table that gives all its units less than the other is not in seconds.
_FASTEST, _SLOWEST = 1000, 0.1


def is_export(file: Path) -> bool:
    """Tell by the header. A table with further columns may say more than a session could hold, and stays a table."""
    if file.suffix.lower() not in (".csv", ".tsv") or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            names = [*map(_bare, re.split(r"[,;\t]", stream.readline(_HEAD_BYTES).decode(errors="replace")))]
    except OSError:
        return False
    return len(names) == 2 and all(any(map(each.fullmatch, names)) for each in (_UNIT, _TIME))


def _bare(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class SpikeTableSession(FolderSession):
    @cached_property
    def contents(self) -> Contents:
        trains, note = self._trains()
        frame = pd.DataFrame({"n_spikes": [len(each) for each in trains.values()]}, index=list(trains))
        is_numbered = pd.api.types.is_integer_dtype(frame.index)
        frame = frame if is_numbered else frame.rename_axis("neuron").reset_index()
        return Contents(
            self._subject,
            "",
            Table("units", frame),
            self._intervals,
            format="spike table",
            spike_count=int(frame["n_spikes"].sum()),
            notes=[note],
        )

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        return [], []

    def _spike_times(self) -> tuple[list[Floats], None, list[str]]:
        return list(self._trains()[0].values()), None, []

    def _trains(self) -> tuple[dict[object, Floats], str]:
        """Return each unit's spikes in seconds, and a note on how they were read."""
        frame = spreadsheets.read_table(self.path).frame
        unit, time = sorted(frame.columns, key=lambda name: _bare(name).startswith("spike"))[:2]
        times = pd.to_numeric(frame[time], errors="coerce")
        if frame.empty or frame[unit].isna().any() or not np.isfinite(times).all():
            raise InputError(f"Each row of {self.name} needs a unit, and a number as its spike time.")
        named = _TIME.fullmatch(_bare(time))
        stated = named["unit"] if named else None
        times = times / 1000 if stated == "ms" else times
        trains = {name: own.to_numpy(dtype=float) for name, own in times.groupby(frame[unit])}
        busiest = max(map(len, trains.values())) / max(times.max() - times.min(), 1e-9)
        if not stated and (not (times % 1).any() or not _SLOWEST < busiest < _FASTEST):
            raise InputError(
                f"The spike times of {self.name} may not be in seconds. Call their column spike_time_s or "
                "spike_time_ms, and convert samples first."
            )
        return trains, f"Spike times were read as {'milliseconds' if stated == 'ms' else 'seconds'}."
