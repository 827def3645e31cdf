"""A Suite2p output folder as a session. `ops.npy` and `stat.npy` are pickles, and are never read."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from nissl.arrays import Floats
from nissl.data.sessions.folders import FolderSession, load_array
from nissl.data.sessions.nwb import Contents
from nissl.data.sessions.series import Series, refusing, regular_clock
from nissl.errors import InputError

_KINDS = {"F": "fluorescence", "Fneu": "neuropil", "spks": "deconvolved", "F_chan2": "second channel"}
_NO_RATE = (
    "Suite2p keeps the frame rate in ops.npy, a pickle that is never read. "
    "Give the rate per plane in Hz with session.using(rate=...)."
)


@dataclass(frozen=True)
class Suite2pSession(FolderSession):
    planes: tuple[Path, ...] = ()

    @cached_property
    def contents(self) -> Contents:
        return Contents(self._subject, "", None, self._intervals, format="Suite2p", needs_rate=not self.rate)

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        # `combined` repeats the planes' ROIs.
        planes = [plane for plane in self.planes if plane.name != "combined"] or list(self.planes)
        notes = [_NO_RATE] * (not self.rate)
        if len(planes) < len(self.planes):
            notes.append("The planes are used, with their own iscell.npy, and not their copy in combined.")
        clock = regular_clock(0, self.rate) if self.rate else refusing(_NO_RATE)
        series, rejected, total = [], 0, 0
        for plane in planes:
            is_cell = _is_cell(plane, notes)
            rejected, total = rejected + int((~is_cell).sum()), total + len(is_cell)
            for name, kind in _KINDS.items():
                if (file := plane / f"{name}.npy").exists():
                    shape = load_array(file).shape
                    if len(shape) != 2 or shape[0] != len(is_cell):
                        raise InputError(f"{plane.name}/{file.name} does not have one row per ROI.")
                    cells = np.flatnonzero(is_cell)
                    read = partial(_values, file, cells)
                    series.append(
                        Series(
                            f"{plane.name}/{name}",
                            kind,
                            "a.u.",
                            (shape[1], len(cells)),
                            self.rate,
                            read,
                            clock,
                        )
                    )
        if rejected:
            notes.append(f"Left out by iscell.npy: {rejected} of {total} ROIs.")
        return series, notes


def _is_cell(plane: Path, notes: list[str]) -> Any:
    if not (plane / "iscell.npy").exists():
        notes.append(f"{plane.name} has no iscell.npy, so all its ROIs are kept, cells or not.")
        return np.ones(load_array(plane / "F.npy").shape[:1], dtype=bool)
    verdicts = np.array(load_array(plane / "iscell.npy"))
    return (verdicts[:, 0] if verdicts.ndim == 2 else verdicts.ravel()) == 1


def _values(file: Path, cells: Any, index: tuple[Any, ...]) -> Floats:
    return np.array(load_array(file)[cells[index[1:]], index[0]].T, dtype=float)
