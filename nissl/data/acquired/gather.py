"""Offers a source to each reader of acquisitions."""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from nissl.data.acquired import readers
from nissl.data.acquired.cohorts import with_cohorts
from nissl.data.dataset import Dataset


def claim(data: Dataset, files: list[Path]) -> set[Path]:
    """Add the acquisitions that are files of their own to `data`, and return their files."""
    taken: set[Path] = set()
    for read in _of_readers("claim"):
        found = read([file for file in files if file not in taken], data.root)
        data.acquisitions += found.acquisitions
        data.warnings += found.warnings
        taken |= found.files
    return taken


def recognise(data: Dataset) -> None:
    """Add the acquisitions that lie in the tables, arrays, recordings and sessions of `data`."""
    for find in _of_readers("recognise"):
        data.acquisitions += find(data)
    data.acquisitions = with_cohorts(data)


def suffixes() -> list[str]:
    """Return the endings of the files that these readers claim."""
    return [suffix for own in _of_readers("SUFFIXES") for suffix in own]


def _of_readers(name: str) -> Iterator[Any]:
    for each in pkgutil.iter_modules(readers.__path__):
        if found := getattr(import_module(f"{readers.__name__}.{each.name}"), name, None):
            yield found
