"""What other programs measured in each brain region: BOLD series, PET curves, and volumes, thicknesses and the like."""

from pathlib import Path
from typing import Any

from nissl.data.acquired.acquisition import Acquisition, Claimed
from nissl.data.acquired.readers.regional import curves, freesurfer, measures, series, tracts
from nissl.data.acquired.readers.regional.located import tables_of, unread
from nissl.data.dataset import Dataset

SUFFIXES = (".stats", ".1D", ".tac")


def claim(files: list[Path], root: Path) -> Claimed:
    found = Claimed()
    freesurfer.add_people(found, files, root)
    series.add_afni(found, files, root)
    curves.add_pmod(found, files, root)
    found.acquisitions = series.with_lengths(found.acquisitions)
    return found


def recognise(data: Dataset) -> list[Acquisition[Any]]:
    tables = tables_of(data)
    found: list[Acquisition[Any]] = [*curves.curves_in(tables), *tracts.profiles_in(tables)]
    found += series.with_lengths(series.series_in(data, unread(tables, found)))
    return [*found, *measures.people_in(unread(tables, found))]
