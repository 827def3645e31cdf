"""Count cells, or show values, by the regions of a supplied atlas."""

from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

import nissl
from nissl.findings import ALPHA, Preview, Statement
from nissl.parameters import Where
from nissl.phrases import counted, evidence, left_out, listed, number
from nissl.roles import Amount, Names, Options, only

if TYPE_CHECKING:
    import pandas as pd

    from nissl.selection.rows import Selection
    from nissl.structure.atlases import Atlas
    from nissl.structure.placing import Placed

_SPACES = Options(
    {
        "voxels": ("voxel indices", "voxel coordinates", "are voxels", "in voxels"),
        "um": ("in microns", "in um"),
        "mm": ("in mm",),
    }
)


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    table: str = Field("", description="The table of cells, or of regional values")
    array: str = Field("", description="The atlas's volume of labels, if there is one")
    regions: Annotated[str, Names("table", cues=("names from", "names in", "ontology"), cued_only=True)] = (
        Field("", description="The atlas's table of regions, if there is one")
    )
    target: str = Field("", description="A numeric column to map; if empty, the rows are counted as cells")
    where: Where = Field([], description="Rows to keep, such as 'marker = positive'")
    region: Annotated[str, Names("column", "ids", ("region column",), cued_only=True)] = Field(
        "", description="The column that gives each row's region, if coordinates are not to be used"
    )
    parent: Annotated[str, Names("column", "ids", ("parent",), cued_only=True)] = Field(
        "", description="The column of the table of regions that gives each one's parent"
    )
    animal: Annotated[str, Names("column", "ids", ("nested in",), cued_only=True)] = Field(
        "", description="The column that says which animal a cell is from"
    )
    coordinates: list[str] = Field(
        [], max_length=3, description="The position columns, in the volume's order"
    )
    space: Annotated[Literal["", "voxels", "um", "mm", "header units"], _SPACES] = Field(
        "", description="What the coordinates are in"
    )
    voxel_um: Annotated[float, Amount(("um", "µm", "micron", "voxel"))] = Field(
        0, ge=0, allow_inf_nan=False, description="The edge of a voxel in µm, if the volume states none"
    )


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Atlas", "Selection", "Placed", str, str]:
    """Return the atlas, the rows, their regions, and the columns of values and of animals."""
    from nissl.selection.rows import select
    from nissl.structure import atlases, placing
    from nissl.structure.maps.regional import measures

    volume, listing, table = atlases.find_atlas(data, parameters.array, parameters.regions, parameters.table)
    atlas = atlases.Atlas(volume, listing, parameters.parent, parameters.voxel_um)
    placed = placing.place(table, atlas, parameters.region, parameters.coordinates, parameters.space)
    animal = (
        table.column(parameters.animal) if parameters.animal else placing.animal_column(table, placed.regions)
    )
    owners = table.labels(animal) if animal else ""
    regional = not placed.space and not placed.regions.to_frame().assign(_=owners).dropna().duplicated().any()
    target = parameters.target or (only("target", measures(table), "the value to map") if regional else "")
    target = target and table.column(target)
    rows = select(table, "row" if target else "cell", "", [], parameters.where)
    rows = rows.drop(rows.group.index.isin(placed.unlisted.index), placed.why_unlisted)
    rows = rows.drop(placed.regions[rows.group.index].isna(), "in no region of the atlas")
    if target:
        rows = rows.drop(
            ~(table.numbers(target)[rows.group.index].abs() < float("inf")), f"no value for {target}"
        )
    if animal:
        rows = rows.drop(rows.rows[animal].isna(), f"no value for {animal}")
    return atlas, rows.require(1), placed, target, animal


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    atlas, rows, placed, target, animal = _select(data, parameters)
    occupied = counted(placed.regions[rows.group.index].nunique(), "region")
    found = (
        f"{counted(len(rows.group), rows.unit)} of {rows.table.name} in {occupied}, placed by {placed.how}"
    )
    doubts = atlas.doubts(placed.regions[rows.group.index], rows.unit)
    space = placed.space.replace("centroids", "")
    return Preview(
        title=f"Map {target or 'cells'} onto the atlas",
        unit=f"animal ({animal})" if animal else "one map",
        details=list(filter(None, [found, left_out(rows.exclusions), *doubts])),
        settled={
            key: value for key, value in {"target": target, "animal": animal, "space": space}.items() if value
        },
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.structure.figures import atlas_figure

    atlas, rows, placed, target, animal = _select(data, parameters)
    kept = rows.group.index
    regions = placed.regions[kept].rename("region")
    animals = (rows.table.labels(animal)[kept] if animal else pd.Series("", kept)).rename("animal")
    rows.report()
    nissl.note(f"Rows were placed by {placed.how}.")
    owners = f", from {counted(animals.nunique(), 'animal')} ({animal})," if animal else ""
    nissl.method(
        "data",
        f"The {counted(len(kept), rows.unit)} of {rows.table.name}{owners} were placed in the atlas's regions "
        f"by {placed.how}.",
    )
    write_up.record_conditions("Rows", parameters.where)
    doubts = atlas.doubts(regions, rows.unit)
    for doubt in doubts:
        nissl.caveat(doubt)
    if placed.space == "centroids":
        nissl.caveat("With no volume, cells go to the nearest centroid, which only approximates the borders.")
    if target:
        means = rows.table.numbers(target)[kept].groupby([regions, animals]).mean().groupby("region").mean()
        nissl.method(
            "measure",
            "A region's value was the mean of "
            f"{target}{' within each animal, and then over animals' if animal else ''}.",
        )
        write_up.results(
            f"Over the regions, {target} was {write_up.mean_and_spread(means, 'region')}. It was highest in "
            f"{means.idxmax()} ({number(means.max())}) and lowest in {means.idxmin()} ({number(means.min())})."
        )
        table = atlas.regions.join(means.rename("mean"), how="outer")
        statement, shown, label = _report_values(table, target), "mean", target
    else:
        counts = pd.crosstab(animals, regions)
        nissl.method("measure", "Cells were counted in each region.")
        table = atlas.regions.join(counts.sum().rename("cells"), how="outer").fillna({"cells": 0})
        statement, table = _report_cells(table, counts, atlas.size_unit)
        shown, label = ("density", f"Cells per {atlas.size_unit}") if "size" in table else ("cells", "Cells")
        nissl.save_table(pd.concat([regions, animals], axis=1).reset_index(names="row"), "cells")
    nissl.save_figure(atlas_figure(atlas, table[shown].dropna(), label), "atlas_map")
    nissl.save_table(table.reset_index(names="region"), "regions")
    if doubts:
        return statement.model_copy(
            update={"verdict": f"{statement.verdict[:-1]}, but some labels are in doubt."}
        )
    return statement


def _report_values(table: "pd.DataFrame", target: str) -> Statement:
    values = table["mean"].dropna().sort_values(ascending=False, kind="stable")
    ends = [
        listed(f"{name} ({number(nissl.record(f'mean {name}', value).value)})" for name, value in end.items())
        for end in (values[:3], values[::-1][:3])
    ]
    text = (
        f"Across {counted(len(values), 'region')}, {target} is highest in {ends[0]}, and lowest in {ends[1]}."
    )
    if "parent" in table and len(parents := table.groupby("parent")["mean"].mean().dropna()):
        top = nissl.record(f"mean_of_regions {parents.idxmax()}", parents.max())
        text += f" Of the parent regions, {parents.idxmax()} has the highest mean ({number(top.value)})."
    return Statement(verdict="Mapped.", text=f"{text} This describes the map; no difference was tested.")


def _report_cells(
    table: "pd.DataFrame", counts: "pd.DataFrame", unit: str
) -> tuple[Statement, "pd.DataFrame"]:
    from nissl.designs.verdicts import write_up
    from nissl.structure.placing import enrichment

    total, n, fullest = int(table["cells"].sum()), len(counts), table["cells"].nlargest(3)
    text = (
        f"{counted(total, 'cell')} lie in {counted(counts.shape[1], 'region')}, most in "
        f"{listed(f'{name} ({count:,.0f})' for name, count in fullest.items() if count)}."
    )
    written = [text.replace(" lie in ", " lay in ", 1)]
    verdict, sizes = "Mapped.", table.filter(["size"]).dropna()
    if "size" in table and counts.columns.isin(sizes.index).any():
        nissl.exclude(
            len(table) - len(sizes), "region", "no size, so no density", table.index.difference(sizes.index)
        )
        found = enrichment(counts.reindex(columns=sizes.index, fill_value=0), sizes["size"])
        table = table.assign(density=table["cells"] / n / table["size"]).join(found)
        tested = "p" in found
        ranked = found.sort_values(
            ["p", "enrichment"] if tested else "enrichment", ascending=[True, False][-1 - tested :]
        )
        name, top = next(ranked.iterrows())
        interval = (top["low"], top["high"]) if tested else None
        best = nissl.record("enrichment", top["enrichment"], interval=interval, p=top.get("p"), n=n, chance=1)
        density = nissl.record(f"density {name}", table["density"][name], n=n)
        text += (
            f" For its size, {name} stands out most, with {number(density.value)} cells per {unit}"
            f"{' in the average animal' if n > 1 else ''} and an enrichment of {evidence(best)}."
        )
        size = write_up.tabled(
            f"Enrichment of {name}", best, f"one-sided t test over {counted(n, 'animal')}", correction="Holm"
        )
        written.append(
            f"For its size, {name} stood out most, with {number(density.value)} cells per "
            f"{unit}{' in the mean animal' if n > 1 else ''} and an enrichment of {size}."
        )
        if tested:
            enriched = ranked.index[ranked["p"] < ALPHA]
            verdict = (
                f"Enriched in {listed(enriched, most=3)}." if len(enriched) else "No evidence of enrichment."
            )
            text += (
                f" The test is over {counted(n, 'animal')}, corrected for {counted(len(found), 'region')}."
            )
        else:
            text += f" Cells are not independent, and a test needs {nissl.stats.MIN_ANIMALS} animals, so none was made."
        nissl.caveat("Density and enrichment take the whole atlas as sampled, evenly and in every animal.")
    else:
        table = table.drop(columns="size", errors="ignore")
        text += " The atlas gives no sizes, so there is no density, enrichment or test."
    write_up.results(*written)
    nissl.record("cells", total, n=n)
    for name, count in fullest.items():
        nissl.record(f"cells {name}", int(count), n=n)
    return Statement(verdict=verdict, text=text), table
