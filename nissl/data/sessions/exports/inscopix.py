"""The table of cell traces that Inscopix exports, as a session. Its second row has the status of each cell."""

import csv
import io
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from nissl.data.sessions.curation import curation_in
from nissl.data.sessions.exports.folders import FolderSession
from nissl.data.sessions.exports.imaging import cell_series
from nissl.data.sessions.nwb.session import Contents
from nissl.data.sessions.series import Series
from nissl.errors import InputError
from nissl.files.text import read_text

_STATUSES = {"accepted", "rejected", "undecided"}
_HEAD_BYTES = 2**18


def is_export(file: Path) -> bool:
    """Tell by the second row, in which every cell but the first is a status."""
    if file.suffix.lower() not in (".csv", ".tsv") or not file.is_file():
        return False
    try:
        with file.open("rb") as stream:
            lines = [stream.readline(_HEAD_BYTES).decode(errors="replace") for _ in range(3)]
        _, statuses, first = csv.reader(lines, delimiter=_separator(lines[1]), skipinitialspace=True)
        float(first[0].replace(",", "."))
    except (OSError, ValueError, IndexError, csv.Error):
        return False
    return bool(statuses[1:]) and all(
        (status.strip().casefold() in _STATUSES) and (value.strip().casefold() not in _STATUSES)
        for status, value in zip(statuses[1:], first[1:], strict=False)
    )


def _separator(line: str) -> str:
    return max(",;\t", key=line.count)


@dataclass(frozen=True)
class InscopixSession(FolderSession):
    @cached_property
    def contents(self) -> Contents:
        return Contents(self._subject, "", None, self._intervals, format="Inscopix")

    @cached_property
    def _surveyed(self) -> tuple[list[Series], list[str]]:
        names, statuses, body = read_text(self.path).split("\n", 2)
        separator = _separator(statuses)
        names_row, status_row = csv.reader([names, statuses], delimiter=separator, skipinitialspace=True)
        body = body if separator == "," else body.replace(",", ".")
        try:
            table = pd.read_csv(
                io.StringIO(body), sep=separator, header=None, skipinitialspace=True, dtype=float
            )
        except ValueError:
            raise InputError(f"Below its row of statuses, {self.name} must hold only numbers.") from None
        times, values = table[0].to_numpy(), table.to_numpy().T[1:]
        if not len(names_row) == len(status_row) == table.shape[1] or len(times) < 2:
            raise InputError(f"{self.name} does not have a name, a status and a trace for each cell.")
        if not (np.diff(times) > 0).all():
            raise InputError(f"The times in {self.name} are missing or run backwards.")
        curation = curation_in({"the row of cell statuses": status_row[1:]})
        rate = float(f"{1 / np.median(np.diff(times)):.5g}")
        series = cell_series("traces", "fluorescence", values, curation, None, rate)
        cells = tuple(names_row[1 + int(at)].strip() for at in series.cells or range(len(values)))
        rejected = tuple(names_row[1 + int(at)].strip() for at in series.rejected)
        series = replace(series, clock=times.__getitem__, cells=cells, rejected=rejected)
        return [series], curation.notes if curation else []
