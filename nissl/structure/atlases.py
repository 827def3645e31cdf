"""A supplied atlas: a volume of labels, a table of regions, or both."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from nissl.data.dataset import Dataset
from nissl.data.plain.formats.arrays import Array
from nissl.errors import InputError
from nissl.phrases import counted, listed
from nissl.roles import only
from nissl.selection.columns import columns_like, coordinate_columns
from nissl.structure.maps.regional import REGION
from nissl.tables.matching import words
from nissl.tables.table import Table

_LABEL = (
    "(region|structure|label|atlas|area) (id|index|value|number)",
    "label",
    "^id$",
    "^index$",
    "^value$",
)
_PARENT = "parent( \\w+)*|(major )?division|lobe|system"
_SIZE = "volume|vol|voxels|size"
# Above this, single precision no longer holds every whole number.
EXACT_IN_FLOAT32 = 2**24


@dataclass(frozen=True)
class Atlas:
    """An atlas. `regions` is indexed by name, and has label, parent, size, x, y and z as far as they are given."""

    volume: Array | None
    table: Table | None
    parent: str = ""
    voxel_um: float = 0

    @cached_property
    def _listed(self) -> pd.DataFrame:
        if not (table := self.table):
            return pd.DataFrame(index=pd.Index([], dtype=object), columns=["label"])
        names, ids = name_column(table), columns_like(table, *_LABEL, holds="numbers")
        ids = [name for name in ids if "parent" not in words(name)]
        if not names:
            raise InputError(f"{table.name} has no column that names each region once.")
        frame = pd.DataFrame(dict(zip("xyz", map(table.numbers, coordinate_columns(table)), strict=False)))
        frame = frame.reindex(table.frame.index)
        if ids:
            frame["label"] = table.frame[ids[0]]
        if parents := [self.parent] if self.parent else columns_like(table, _PARENT):
            given = table.labels(parents[0])
            by_id = dict(zip(table.labels(ids[0]), table.labels(names), strict=True)) if ids else {}
            frame["parent"] = given.map(lambda each: by_id.get(each, each))
        if self._size_column:
            frame["size"] = table.numbers(self._size_column).where(lambda size: size > 0)
        return frame.set_axis(table.labels(names)).loc[lambda own: own.index.notna()]

    @property
    def _size_column(self) -> str:
        sizes = columns_like(self.table, _SIZE, holds="numbers") if self.table else []
        return sizes[0] if len(sizes) == 1 else ""

    @cached_property
    def regions(self) -> pd.DataFrame:
        if not self.volume:
            return self._listed
        voxels = pd.Series(self.volume.values.ravel("K"), copy=False).value_counts().drop(0, errors="ignore")
        if voxels.empty or (voxels.index % 1 != 0).any():
            raise InputError(
                f"{self.volume.name} is no atlas: it must hold whole-numbered labels, 0 outside."
            )
        known = self._listed
        if "label" not in known or known["label"].dropna().duplicated().any():
            raise InputError(
                f"The table of regions needs a column called id, with each label of {self.volume.name} once."
            )
        labels = voxels.sort_index().index.astype(int)
        meant = self._meant(labels)
        names = [" or ".join(own) or f"label {label}" for label, own in zip(labels, meant, strict=True)]
        frame = known.filter(["parent"]).reindex(names)
        return frame.assign(label=labels, size=voxels.sort_index().to_numpy() * (self._voxel_mm3 or 1))

    def _meant(self, labels: pd.Index) -> list[list[str]]:
        """Return the listed regions that each label may stand for: several, where rounding has merged them."""
        ids = self._listed["label"].dropna().astype("int64")
        stored = ids.astype("float32").astype("int64") if self._is_rounded(labels) else ids
        names = ids.index.groupby(stored.to_numpy())
        return [list(names.get(label, ())) for label in labels]

    def _is_rounded(self, labels: pd.Index) -> bool:
        """Tell whether the labels passed through single precision, whatever type they are stored in now."""
        large = labels[labels >= EXACT_IN_FLOAT32]
        if large.empty or (large != large.astype("float32").astype("int64")).any():
            return False
        ids = self._listed["label"].dropna()
        single = self.volume is not None and self.volume.values.dtype.name == "float32"
        return single or bool((~large.isin(ids) & large.isin(ids.astype("float32").astype("int64"))).any())

    def doubts(self, regions: pd.Series, unit: str) -> list[str]:
        """Say which of the rows in these regions have a label that was rounded, or that the table lacks."""
        if not self.volume:
            return []
        labels = pd.Index(self.regions["label"])
        found = self.regions.assign(
            rows=regions.value_counts().reindex(self.regions.index, fill_value=0),
            meant=[len(each) for each in self._meant(labels)],
            rounded=(labels >= EXACT_IN_FLOAT32) & self._is_rounded(labels),
            listed=labels.isin(self._listed["label"]),
        ).query("rows > 0")
        changed = found[found["rounded"] & (~found["listed"] | (found["meant"] > 1))]
        doubts = [self._rounding(changed, unit)] if len(changed) else []
        if self.table and len(absent := found[~found["rounded"] & ~found["listed"]]):
            doubts.append(
                f"{self.table.name} lacks {counted(len(absent), 'label')} of {self.volume.name} "
                f"({listed(absent['label'].astype(str), most=5)}), with {counted(absent['rows'].sum(), unit)} "
                "in all. They are shown by number. Are the two files of the same atlas?"
            )
        return doubts

    def _rounding(self, changed: pd.DataFrame, unit: str) -> str:
        absent = changed["rows"][~changed["listed"]].sum()
        parts = [
            f"The atlas was saved as float32, which rounds labels above {EXACT_IN_FLOAT32:,} and can merge "
            f"regions. This concerns {counted(changed['rows'].sum(), unit)}"
            + (
                f", {absent:,} with a label that is not in {self.table.name}."
                if self.table and absent
                else "."
            )
        ]
        for own, fate in (
            (changed[changed["meant"] > 1], "the regions cannot be told apart"),
            (changed[changed["meant"] == 1], "only one region fits, and is used"),
        ):
            if len(own):
                parts.append(f"For {own['rows'].sum():,} {fate} ({'; '.join(own.index[:3])}).")
        return " ".join([*parts, "Use the atlas's original volume of integers."])

    @property
    def _voxel_mm3(self) -> float:
        if not self.volume or len(self.volume.shape) < 3:
            return 0
        if self.volume.affine is not None and self.volume.units:
            return float(abs(np.linalg.det(self.volume.affine[:3, :3]))) / (
                1 if self.volume.units == "mm" else 1e9
            )
        return (self.voxel_um / 1000) ** 3

    @property
    def size_unit(self) -> str:
        return ("mm³" if self._voxel_mm3 else "voxel") if self.volume else f"unit of {self._size_column}"


def name_column(table: Table) -> str:
    """Return the column that names each region once, or ""."""
    texts = [name for name, own in table.frame.items() if own.dtype.kind == "O" and own.dropna().is_unique]
    named = [
        name for usual in (*REGION, "name|label") for name in columns_like(table, usual) if name in texts
    ]
    return str(next(iter([*named, *texts]), ""))


def _lists_regions(table: Table, volume: Array | None) -> bool:
    """Tell whether a table lists regions. A table of cells repeats its regions, or has positions in the volume."""
    column, usual = name_column(table), columns_like(table, *REGION)
    if not column or column in usual:
        return bool(column)
    of_cells = re.search(r"\b(cell|neuron|unit|spot)\b|^id$", words(column))
    repeated = any(table.frame[name].dropna().duplicated().any() for name in usual)
    return not (of_cells or repeated or (volume and coordinate_columns(table)))


def _points(array: Array) -> Table:
    return Table(array.name, pd.DataFrame(array.values, columns=list("xyz"[: array.shape[1]])))


def find_atlas(
    data: Dataset, array: str, regions: str, table: str
) -> tuple[Array | None, Table | None, Table]:
    """Return the volume, the table of regions and the table to map. The last two may be one."""
    volumes = [each.name for each in data.arrays if len(each.shape) in (2, 3) and min(each.shape) > 3]
    labelled = [name for name in volumes if data.array(name).dtype.kind in "iu"] or volumes
    volume = data.array(array or only("array", labelled, "the atlas")) if array or labelled else None
    if volume and not (len(volume.shape) in (2, 3) and volume.is_numeric):
        raise InputError(f"{volume.name} is no atlas: it must be a 2D or 3D array of labels.")
    points = [_points(each) for each in data.arrays if each.is_numeric and each.shape[1:] in ((2,), (3,))]
    data = replace(data, tables=[*data.tables, *points])
    rows = data.table(table) if table else None
    listings = [each for each in data.tables if _lists_regions(each, volume) and each is not rows]
    described = [
        each for each in listings if columns_like(each, *_LABEL, _PARENT) or coordinate_columns(each)
    ]
    names = [each.name for each in described or listings]
    listing = None
    if regions or names:
        listing = data.table(regions or only("regions", names, "the table of regions"), "regions")
    others = [each.name for each in data.tables if each is not listing]
    rows = rows or (data.table(only("table", others, "the table to map")) if others else data.table())
    return volume, listing or (rows if _lists_regions(rows, volume) else None), rows
