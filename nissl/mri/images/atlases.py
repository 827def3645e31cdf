"""An atlas in MNI space: the lab's own, which lies with the data, or a standard one by name.

A recipe's parameter for it is called `atlas`. A standard one that it names is fetched before the step runs.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nissl import output
from nissl.archives.atlases import STANDARD, standard
from nissl.data.dataset import Dataset
from nissl.data.plain.formats.arrays import Array
from nissl.data.plain.formats.heads import is_labels
from nissl.errors import Ambiguous, InputError
from nissl.mri.images import grids, standard_atlases
from nissl.mri.images.template import template
from nissl.selection.columns import columns_like
from nissl.structure.atlases import name_column
from nissl.tables.table import Table

_MOST_REGIONS, _LEAST_IN_BRAIN = 1200, 0.8


@dataclass(frozen=True)
class Atlas:
    """Labels with names. A preview may use only `name` and `credit`, since the rest may not be fetched yet."""

    name: str
    credit: str
    load: Callable[[], standard_atlases.Labelled] = field(repr=False)
    cites: tuple[str, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        """It is the same argument to a remembered measure, whether or not it has been loaded."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @cached_property
    def _loaded(self) -> standard_atlases.Labelled:
        return self.load()

    @property
    def image(self) -> grids.Image:
        return grids.image_of(self._loaded[0].astype(np.int32), self._loaded[1])

    @cached_property
    def names(self) -> dict[int, str]:
        """The name of each label that the image holds, in the labels' order."""
        labels, _, names = self._loaded
        return {int(each): names.get(int(each), f"region {each}") for each in np.unique(labels) if each}

    def on(self, image: grids.Image, matrix: NDArray[Any] | None = None) -> NDArray[np.int32]:
        """Return the labels on an image's voxels. It is in MNI space, unless `matrix` takes MNI's mm to its own."""
        labels, affine, _ = self._loaded
        voxels = np.linalg.inv(affine if matrix is None else matrix @ affine) @ image.affine
        return grids.resampled(labels.astype(np.int32), voxels, image.shape[:3], order=0)

    def report(self) -> None:
        """Record the atlas for the methods."""
        text = f"Regions were those of the atlas {self.name} ({len(self.names)} regions; {self.credit})."
        output.method("measure", text, cites=self.cites)


def find(data: Dataset, name: str = "") -> Atlas:
    """Return the atlas of this name, or the data's only one. Otherwise raises Ambiguous, for the parameter `atlas`."""
    if known := standard(name):
        return Atlas(known.name, known.credit, partial(standard_atlases.read, known), (known.cite,))
    own = supplied(data)
    named = [each for each in own if name == each.name] or [
        each for each in own if name.casefold() in each.name.casefold()
    ]
    if len(named) != 1:
        question = (
            f"There is no one atlas called {name}. Which is it?" if name else "Which atlas is to be used?"
        )
        raise Ambiguous(question, "atlas", [each.name for each in own] + [each.name for each in STANDARD])
    return Atlas(named[0].name, "supplied with the data", partial(_read, data, named[0]))


def supplied(data: Dataset) -> list[Array]:
    """Return the data's images of labels, other than masks and those of single subjects."""
    return [
        each
        for each in data.arrays
        if each.affine is not None
        and len(each.shape) == 3
        and not PurePosixPath(each.name).name.startswith("sub-")
        and _holds_labels(each)
    ]


def _holds_labels(array: Array) -> bool:
    try:
        return is_labels(array.values) and 2 < len(np.unique(array.values)) <= _MOST_REGIONS
    except InputError:
        return False


def _read(data: Dataset, array: Array) -> standard_atlases.Labelled:
    labels, affine, own = array.values.astype(np.int32), np.asarray(array.affine), template(3)
    inside = grids.resampled(own.brain, np.linalg.inv(own.affine) @ affine, labels.shape, order=0)
    if (inside[labels > 0] > 0).mean() < _LEAST_IN_BRAIN:
        raise InputError(f"{array.name} is not in MNI space: many of its regions lie outside that brain.")
    held = set(np.unique(labels).tolist()) - {0}
    stem = array.name.removesuffix(".gz").rpartition(".")[0]
    beside = [each for each in data.tables if each.name.rpartition(".")[0] == stem]
    # Any table of people has numbers and names too, so one of another name must say that it lists labels.
    tables = beside or [
        each for each in data.tables if columns_like(each, "region|structure|area|label|roi|index")
    ]
    lists = [found for each in tables if (found := _names(each, held))]
    return labels, affine, lists[0] if len(lists) == 1 else {}


def _names(table: Table, labels: set[int]) -> dict[int, str]:
    """Return the labels' names, if the table has a column of names and one that holds each label once."""
    if column := name_column(table):
        for _, numbers in table.frame.select_dtypes("number").items():
            if numbers.is_unique and labels <= set(numbers):
                return dict(zip(numbers, table.labels(column), strict=True))
    return {}
