"""Choosing maps from a table that has a row for each region."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nissl.errors import Ambiguous, InputError
from nissl.findings import Exclusion
from nissl.phrases import counted, left_out, listed
from nissl.roles import only
from nissl.selection.columns import columns_like, columns_of, coordinate_columns
from nissl.selection.rows import select
from nissl.structure.maps.space import Floats, is_coordinate
from nissl.study.units.naming import RowIds
from nissl.tables.matching import words
from nissl.tables.table import Table

REGION = ("acronyms?|abbrev(iation)?", "(?<!parent )(region|area|structure|parcel|roi)( name)?")
_BOOKKEEPING = r"column \d+|unnamed.*|(.* )?(id|index|label|order)|(n|num|number)( .*)?"
MOST_REGIONS = 5000


@dataclass(frozen=True)
class Maps:
    """Maps of regions. `values` is indexed by region. `blocks` numbers the parents that they are shuffled within."""

    values: pd.DataFrame
    positions: Floats | None
    blocks: Floats | None
    exclusions: list[Exclusion]
    details: list[str]


def measures(table: Table) -> list[str]:
    """Return numeric columns, without ids, coordinates and sample sizes."""
    return [
        name
        for name in columns_of(table, "numbers")
        if not (re.fullmatch(_BOOKKEEPING, words(name)) or name.startswith("#") or is_coordinate(name))
        and name not in coordinate_columns(table)
        and table.frame[name].nunique() > 2
    ]


def family_of(table: Table, family: str, target: str) -> list[str]:
    """Return the measures whose names end alike, as those of one method do. Asks if there are several such sets."""
    names, endings = measures(table), defaultdict(list)
    for name in names:
        if len(parts := words(name).split()) > 1 and not parts[-1].isdigit():
            endings[parts[-1]].append(name)
    families = {ending: own for ending, own in endings.items() if len(own) > 2}
    if family == "all" or (not family and len(families) < 2):
        return names
    fitting = [own for ending, own in families.items() if ending == family or (not family and target in own)]
    if not fitting:
        raise Ambiguous(
            "The maps come in sets, by the ending of their names. Which?", "family", [*families, "all"]
        )
    return fitting[0]


def region_column(table: Table, given: str) -> str:
    """Return the column that names the rows, or "" if none does."""
    if given:
        return table.column(given)
    texts = [name for name in table.frame if table.frame[name].dtype.kind == "O"]
    if distinct := [name for name in texts if table.frame[name].is_unique]:
        named = [name for name in columns_like(table, *REGION) if name in distinct]
        if named or not columns_like(table, *REGION) or len(distinct) > 1:
            return str((named or distinct)[0])
    likely = columns_like(table, *REGION, holds="ids")
    if likely and not all(re.search("parent|major", words(name)) for name in likely):
        return only("region", likely, "the region")
    return str(distinct[0]) if distinct else ""


def select_maps(table: Table, names: Sequence[str], region: str, within: str, where: Sequence[str]) -> Maps:
    if len(names) < 2:
        raise InputError(f"This needs two or more numeric maps, and {table.name} gives {len(names)}.")
    axes = coordinate_columns(table)
    frame = pd.DataFrame({name: table.numbers(name) for name in [*names, *axes]})
    regions = table.labels(region) if region else pd.Series(frame.index + 1, frame.index).map("row {}".format)
    parents = table.labels(within) if within else regions
    rows = select(table, "row", "", [], where)
    for missing, reason in (
        (~np.isfinite(frame[list(names)]).all(axis=1), "a map has no value there"),
        (~np.isfinite(frame[axes]).all(axis=1), "no position"),
        (regions.isna() | parents.isna(), f"no value for {listed(filter(None, [region, within]), 'or')}"),
    ):
        rows = rows.drop(missing[rows.group.index], reason)
    rows = rows.named(RowIds([("region", regions)])) if region else rows
    kept = rows.group.index
    frame = frame.loc[kept].groupby(regions[kept], sort=False).mean()
    fewest = max(10, len(names) + 3)
    if not fewest <= len(frame) <= MOST_REGIONS:
        raise InputError(
            f"{counted(len(names), 'map')} need from {fewest} to {MOST_REGIONS:,} regions with every value, and "
            f"there are {len(frame):,}. {left_out(rows.exclusions)}".strip()
        )
    if flat := [name for name in names if frame[name].nunique() < 2]:
        raise InputError(f"{listed(flat)} is the same in every region, so it is no map.")
    details = [f"{counted(len(frame), 'region')} of {table.name}; maps: {listed(sorted(names), most=12)}"]
    details += [f"The {len(kept):,} rows are averaged within each {region}"] if len(kept) > len(frame) else []
    details += [left_out(rows.exclusions)] if rows.exclusions else []
    blocks = pd.factorize(parents[kept].groupby(regions[kept], sort=False).first())[0] if within else None
    positions = frame[axes].to_numpy() if axes and not within else None
    return Maps(frame[list(names)], positions, blocks, rows.exclusions, details)
