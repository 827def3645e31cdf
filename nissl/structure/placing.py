"""Finding each row's region in an atlas, and summing up by region."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import t

from nissl import output
from nissl.data.plain.formats.arrays import Array
from nissl.errors import Ambiguous, InputError
from nissl.phrases import listed
from nissl.roles import only
from nissl.selection.columns import column_for, columns_like, coordinate_columns
from nissl.stats import MIN_ANIMALS
from nissl.stats.correction import adjusted
from nissl.structure.atlases import EXACT_IN_FLOAT32, Atlas, name_column
from nissl.structure.maps.regional import REGION
from nissl.structure.maps.space import Floats
from nissl.study.hints import Hint
from nissl.study.units.structure import ids_of
from nissl.tables.matching import match
from nissl.tables.table import Table, as_label


@dataclass(frozen=True)
class Placed:
    """Each row's region, NaN if it has none; how that was found; and the space of the coordinates, if used.

    `unlisted` has the labels that rows give themselves, where the atlas has no such region.
    """

    regions: pd.Series
    how: str
    space: str = ""
    unlisted: pd.Series = field(default_factory=pd.Series)

    @property
    def why_unlisted(self) -> str:
        """Name the labels that the atlas lacks, and their rounding if they all look rounded."""
        large = pd.to_numeric(self.unlisted, errors="coerce").loc[lambda own: own > EXACT_IN_FLOAT32]
        rounded = len(large) and (large == large.astype("float32").astype(float)).all()
        cause = f"; ids above {EXACT_IN_FLOAT32:,} seem rounded by saving as float32" if rounded else ""
        return f"a label that the atlas does not list: {listed(self.unlisted.unique(), 'or', 5)}{cause}"


def place(table: Table, atlas: Atlas, region: str, coordinates: Sequence[str], space: str) -> Placed:
    names = atlas.regions.index
    if table is atlas.table:
        return Placed(
            table.labels(name_column(table)).where(lambda own: own.isin(names)), "one row per region"
        )
    axes = [] if region else [table.column(name) for name in coordinates] or coordinate_columns(table)
    points = np.array([table.numbers(name) for name in axes]).T
    if axes and atlas.volume:
        labels, space = _look_up(points, atlas.volume, atlas.voxel_um, space)
        found = pd.Series(labels, table.frame.index).map(
            dict(zip(atlas.regions["label"], names, strict=True))
        )
        return Placed(found, f"{listed(axes)}, read as {space} in {atlas.volume.name}", space)
    if names.empty:
        column = column_for(table, "region", region, "the region", *REGION, holds="ids")
        return Placed(table.labels(column), f"the column {column}")
    usual = columns_like(table, *REGION)
    tried = [name for name in table.frame if table.frame[name].dtype.kind == "O" or name in usual]
    named = {
        name: _by_name(table.labels(name), atlas) for name in ([table.column(region)] if region else tried)
    }
    if most := max((each.count() for each in named.values()), default=0):
        column = only("region", [name for name in named if named[name].count() == most], "the region")
        given = table.labels(column)
        unlisted = given[named[column].isna() & given.notna() & given.ne("0")]
        return Placed(named[column], f"the column {column}", unlisted=unlisted)
    centroids = atlas.regions.filter(list("xyz")).dropna()
    if axes and len(axes) == centroids.shape[1]:
        known = np.isfinite(points).all(axis=1)
        nearest = pd.Series(
            centroids.index[KDTree(centroids).query(points[known])[1]], table.frame.index[known]
        )
        return Placed(
            nearest.reindex(table.frame.index), f"the centroid nearest to {listed(axes)}", "centroids"
        )
    raise InputError(
        f"{table.name} has neither coordinates that the atlas can place, nor a column of its regions "
        f"({listed(names, most=3)})."
    )


def _by_name(given: pd.Series, atlas: Atlas) -> pd.Series:
    """Match each value to a region by its name, its id, or any other name that the atlas's table has for it."""
    regions = atlas.regions
    spellings: dict[str, str] = {}
    if table := atlas.table:
        for name, own in table.frame.items():
            if own.dtype.kind == "O" and own.is_unique:
                spellings |= dict(zip(table.labels(name), table.labels(name_column(table)), strict=True))
    if "label" in regions:
        spellings |= dict(zip(regions["label"].map(as_label), regions.index, strict=True))
    spellings = {key: name for key, name in spellings.items() if name in regions.index}
    spellings |= {name: name for name in regions.index}
    return given.map(match(given.dropna(), spellings)).map(spellings)


def _look_up(points: Floats, volume: Array, voxel_um: float, space: str) -> tuple[Floats, str]:
    """Return each point's label, and the one space that puts most points inside the atlas. Ask if several do."""
    if points.shape[1] != len(volume.shape):
        raise InputError(f"{volume.name} has {len(volume.shape)} axes, and the cells have {points.shape[1]}.")

    def labels(ordered: Floats) -> dict[str, Floats]:
        spaces = _spaces(ordered, volume, voxel_um)
        if space and space not in spaces:
            raise InputError(
                f"{volume.name} does not state the size of its voxels. Say how many µm a voxel is."
            )
        return {name: _at(volume.values, each) for name, each in spaces.items() if name == (space or name)}

    found = labels(points)
    inside = {name: np.mean(each != 0) for name, each in found.items()}
    best = max(inside, key=lambda name: inside[name])
    for order in permutations(range(points.shape[1])):
        if max(np.mean(each != 0) for each in labels(points[:, order]).values()) > inside[best] + 0.2:
            raise InputError(
                f"Many more cells fall inside {volume.name} with their axes in another order. "
                "Name their columns in the order of the volume's axes."
            )
    if inside[best] < 0.5:
        raise InputError(
            f"Only {inside[best]:.0%} of the cells fall inside {volume.name}. They must be registered to it; "
            "if they are in µm or mm and the file states no voxel size, say how many µm a voxel is."
        )
    rivals = [name for name in found if inside[name] >= 0.5 and np.mean(found[name] != found[best]) > 0.01]
    if rivals:
        raise Ambiguous("What are the cells' coordinates in?", "space", [best, *rivals])
    return found[best], best


def _spaces(points: Floats, volume: Array, voxel_um: float) -> dict[str, Floats]:
    """Return voxel indices in each space. A header places voxel centres; a bare array starts at its corner."""
    if volume.affine is None or points.shape[1] < 3 or (voxel_um and not volume.units):
        sized = {"um": points / voxel_um, "mm": points * 1000 / voxel_um} if voxel_um else {}
        return {"voxels": points, **sized}
    factors = {"mm": {"mm": 1, "um": 1e-3}, "µm": {"um": 1, "mm": 1e3}}.get(volume.units, {"header units": 1})
    inverse = np.linalg.pinv(volume.affine)
    placed = {name: points * by @ inverse[:3, :3].T + inverse[:3, 3] + 0.5 for name, by in factors.items()}
    return {**placed, "voxels": points + 0.5}


def _at(volume: Floats, indices: Floats) -> Floats:
    inside = ((indices >= 0) & (indices < volume.shape)).all(axis=1)
    labels = np.zeros(len(indices))
    labels[inside] = volume[tuple(indices[inside].astype(int).T)]
    return labels


def enrichment(counts: pd.DataFrame, sizes: pd.Series) -> pd.DataFrame:
    """Return each region's share of an animal's cells over its share of the atlas, averaged over the rows (animals).

    With enough animals it gets an interval and a one-sided t test, corrected by Holm over all regions.
    """
    ratios = counts.div(counts.sum(axis=1), axis=0) / (sizes / sizes.sum())
    found, animals = pd.DataFrame({"enrichment": ratios.mean()}), len(counts)
    output.method(
        "measure",
        "A region's density was its mean count per animal over its size. Its enrichment was its share of an "
        "animal's cells over its share of the atlas, averaged over animals.",
    )
    if animals < MIN_ANIMALS:
        return found
    # Shares that happen to agree across animals are still no surer than counting allows.
    counting = (1 / counts.sum(axis=1)).mean() * (sizes.sum() / sizes - 1)
    error = np.sqrt(np.maximum(ratios.var(), counting).clip(lower=1e-12) / animals)
    mean, half = found["enrichment"], t.ppf(0.975, animals - 1) * error
    p = adjusted(t.sf((mean - 1) / error, animals - 1).tolist())
    output.method(
        "statistics",
        f"Enrichment was tested against 1 by a one-sided t test over {animals} animals, whose variance was "
        f"taken as no less than that of binomial counting, and corrected by Holm's method for {len(found):,} "
        "regions.",
        cites=["holm1979"],
    )
    return found.assign(low=(mean - half).clip(lower=0), high=mean + half, p=p)


def animal_column(table: Table, regions: pd.Series) -> str:
    """Return the column of the Study's individuals, or "". Ids that each lie in one region are that region's."""
    ids = [each for each in ids_of(table) if each.hint in (Hint.INDIVIDUAL, Hint.SOME_ID, Hint.NONE)]
    across = [
        each
        for each in ids
        if each.hint == Hint.INDIVIDUAL or regions.groupby(table.frame[each.source]).nunique().min() > 1
    ]
    return min(across, key=lambda each: each.hint).source if across else ""
