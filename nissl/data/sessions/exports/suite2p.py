"""Suite2p's output as a session, from its .npy files or its MATLAB export. No pickle is ever loaded."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from nissl.data.sessions.curation import Curation
from nissl.data.sessions.exports.folders import FolderSession, load_array
from nissl.data.sessions.exports.imaging import cell_series, rate_notes
from nissl.data.sessions.exports.pickled import pickled_number
from nissl.data.sessions.nwb.session import Contents
from nissl.data.sessions.series import Series
from nissl.errors import InputError
from nissl.files.hdf5 import self_contained
from nissl.files.listing import is_placeholder

_KINDS = {"F": "fluorescence", "Fneu": "neuropil", "spks": "deconvolved", "F_chan2": "second channel"}
_SETTINGS = ("ops.npy", "settings.npy")
_NO_RATE = "Suite2p's files here state no frame rate. Say what it was per plane, as in “imaged at 30 Hz”."


def is_export(file: Path) -> bool:
    """Tell whether a MATLAB file is Suite2p's Fall.mat, under whatever name."""
    if file.suffix.lower() != ".mat" or is_placeholder(file):
        return False
    import h5py
    from scipy.io import whosmat

    with suppress(Exception):  # The reader of MATLAB files says what is wrong with a damaged one.
        if h5py.is_hdf5(file):
            with self_contained(file) as root:
                names = set(root)
        else:
            names = {name for name, _, _ in whosmat(file)}
        return {"F", "iscell"} <= names and bool({"ops", "stat"} & names)
    return False


@dataclass(frozen=True)
class Plane:
    """One plane's folder. Its arrays come from `export`, a MATLAB file, where they are not there as .npy."""

    folder: Path
    export: Path | None = None
    alone: bool = False

    @property
    def name(self) -> str:
        return self.export.stem if self.export and self.alone else self.folder.name

    @cached_property
    def _exported(self) -> dict[str, Any]:
        from pymatreader import read_mat

        if not self.export:
            return {}
        try:
            return dict(read_mat(self.export, variable_names=[*_KINDS, "iscell", "ops"]))
        except Exception:  # The parser raises whatever a damaged file leads it to.
            raise InputError(f"{self.export.name} is damaged or cut short. Export it again.") from None

    def _file(self, name: str) -> Path | None:
        return file if not self.alone and (file := self.folder / name).exists() else None

    def array(self, name: str) -> Any:
        """Return one of Suite2p's arrays, with a row for each ROI, or None if it is not there."""
        if file := self._file(f"{name}.npy"):
            return load_array(file)
        # Beside F.npy the export is only a copy, and is read for a verdict that is missing.
        if name != "iscell" and self._file("F.npy"):
            return None
        values = np.asarray(self._exported.get(name, []))
        # MATLAB's reader drops the axis of a single ROI.
        rows = np.atleast_2d(self._exported["F"]).shape[0] if values.size else 0
        return None if not rows else np.atleast_2d(values) if rows == 1 else values

    @cached_property
    def rate(self) -> float | None:
        """Return frames a second in this plane, as Suite2p's settings state them."""
        stated = (pickled_number(file, "fs") for name in _SETTINGS if (file := self._file(name)))
        rate = next(filter(None, stated), None)
        if not rate and isinstance(ops := self._exported.get("ops"), dict):
            with suppress(TypeError, ValueError):
                rate = float(ops.get("fs", 0))
        return rate if rate and 0 < rate < np.inf else None

    @property
    def curation(self) -> Curation | None:
        if (verdicts := self.array("iscell")) is None:
            return None
        kept = np.array(verdicts[:, 0] if verdicts.ndim == 2 else verdicts.ravel()) == 1
        exported = self.export and not self._file("iscell.npy")
        return Curation(kept, f"iscell in {self.export.name}" if self.export and exported else "iscell.npy")


@dataclass(frozen=True)
class Suite2pSession(FolderSession):
    planes: tuple[Plane, ...] = ()

    @property
    def _used(self) -> list[Plane]:
        """Return the planes without `combined`, which repeats their ROIs."""
        return [plane for plane in self.planes if plane.name != "combined"] or list(self.planes)

    @property
    def _stated_rate(self) -> float | None:
        rates = {plane.rate for plane in self._used} - {None}
        return rates.pop() if len(rates) == 1 else None

    @cached_property
    def contents(self) -> Contents:
        unknown = not (self.rate or self._stated_rate)
        return Contents(self._subject, "", None, self._intervals, format="Suite2p", needs_rate=unknown)

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        notes = [_NO_RATE] if self.contents.needs_rate else rate_notes(self.rate, self._stated_rate)
        if len(self._used) < len(self.planes):
            notes.append("The planes are used, with their own iscell.npy, and not their copy in combined.")
        series, verdicts = [], []
        for plane in self._used:
            if curation := plane.curation:
                verdicts.append(curation)
            else:
                notes.append(f"{plane.name} has no iscell.npy, so all its ROIs are kept, cells or not.")
            rois = len(curation.kept) if curation else len(plane.array("F"))
            for name, kind in _KINDS.items():
                if (values := plane.array(name)) is None:
                    continue
                if values.ndim != 2 or len(values) != rois:
                    raise InputError(f"{name} of {plane.name} does not have one row per ROI.")
                path = f"{plane.name}/{name}"
                series.append(cell_series(path, kind, values, curation, self.rate, self._stated_rate))
        if verdicts:
            notes += Curation(np.concatenate([each.kept for each in verdicts]), verdicts[0].source).notes
        return series, notes
