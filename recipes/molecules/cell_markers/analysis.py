"""Markers of cell types or of clusters, and which cells express a gene."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.molecules.parameters import OfExpression
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import Amount, Names, Options, only

if TYPE_CHECKING:
    from nissl.molecules.cells import Cells

_ANEW = (
    "cluster the",
    "recluster",
    "re-cluster",
    "cluster cells",
    "unsupervised",
    "de novo",
    "ignore the labels",
    "ignore the types",
    "ignore our labels",
    "ignore my labels",
    "ignore the annotation",
    "from scratch",
    "find clusters",
    "without labels",
    "without my labels",
    "without using my labels",
    "without using the labels",
)
_FEWEST, _FEWEST_TO_CLUSTER = 3, 30


class Parameters(OfExpression):
    replicate: Annotated[str, Names("column", "ids", ("replicates are", "nested in"), cued_only=True)] = (
        Field("", description="The column that names each row's animal, donor or sample")
    )
    target: str = Field("", description="The column of cell types (clusters are found if there is none)")
    groups: Annotated[list[str], Names("level", of="target")] = Field(
        [], description="One type to set against the rest, or several to compare"
    )
    recluster: Annotated[bool, Options({True: _ANEW})] = Field(False, description="Ignore the given types")
    clusters: Annotated[int, Amount(("clusters", "recluster", "k"))] = Field(
        0, ge=0, le=40, description="Find this many clusters (0: given types, or else the best of 2 to 12)"
    )
    top: Annotated[int, Amount(("top", "markers", "best"))] = Field(
        5, ge=1, le=50, description="Markers per type"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    cells, target, replicate = _select(data, parameters)
    genes = listed(cells.genes[cells.places(parameters.genes)])
    types = f"{counted(len(set(cells.labels(target))), 'type')} of {target}" if target else "k-means clusters"
    method = (
        "Share of cells with any expression" if genes else "Each type's mean minus that of the other cells"
    )
    return Preview(
        title=f"Expression of {genes} in {types}" if genes else f"Markers of {types}",
        unit=f"{cells.kept.unit}; descriptive",
        details=[*cells.details(), f"{method}, {cells.scale}; no p for genes, which also define the types"],
        settled={"expression": cells.expression.name, "target": target, "replicate": replicate},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.molecules.figures import marker_figure
    from nissl.molecules.markers import CellTypes, report_expressing, report_markers

    cells, target, replicate = _select(data, parameters)
    cells.report()
    points, found = None, None
    if target:
        labels = cells.labels(target)
        nissl.method("data", f"Cell types were those of the column {target}.")
    else:
        points, labels, found = _cluster(cells, parameters.clusters, replicate)
    types = CellTypes.of(cells, labels, cells.labels(replicate) if replicate else None)
    if parameters.genes:
        shown = cells.places(parameters.genes)
        said = report_expressing(types, shown)
    else:
        wanted = types.called(parameters.groups[0]) if len(parameters.groups) == 1 else types.by_size
        table = types.markers(wanted, max(parameters.top, 25))
        nissl.save_table(table, "markers")
        each = min(max(parameters.top, 10) if len(wanted) == 1 else parameters.top, max(1, 30 // len(wanted)))
        shown = list(dict.fromkeys(table[table["rank"] <= each].sort_values(["type", "rank"]).index))[:40]
        said = report_markers(types, table[table["rank"] <= parameters.top])
    means, shares = types.shown(shown)
    nissl.save_figure(marker_figure(means, shares, cells.scale, points, types.codes), "markers")
    nissl.save_table(types.table(shown), "expression_by_type")
    return Statement(verdict=found.verdict, text=f"{found.text} {said.text}") if found else said


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Cells", str, str]:
    from nissl.molecules.cells import read_cells
    from nissl.selection.rows import meets

    cells = read_cells(data.expression_matrix(parameters.expression), parameters.where)
    # The animals only steady the check of the markers, so a doubt about them is not worth a question.
    replicate = cells.animal_column(parameters.replicate, ask=False)
    cells = cells.having(replicate)
    given = [parameters.target] if parameters.target else cells.type_columns(parameters.groups)
    if parameters.groups and not given:
        raise InputError(f"No column of cell types has {listed(parameters.groups)}.")
    if parameters.recluster or parameters.clusters or not given:
        if parameters.groups or parameters.clusters == 1:
            raise InputError(
                "Clustering needs two or more clusters, and no groups. To use labels, say which column has them."
            )
        if (
            len(cells.rows) < (least := max(_FEWEST_TO_CLUSTER, 5 * parameters.clusters))
            or len(cells.genes) < 2
        ):
            raise InputError(f"Clustering needs at least {least} cells and two genes: {cells.details()[0]}.")
        return cells, "", replicate
    target = cells.table.column(only("target", given, "the cell type"))
    cells = cells.typed(target)
    if parameters.groups:
        chosen = meets(cells.table, f"{target} = {'|'.join(parameters.groups)}")[cells.rows]
        cells = cells.drop(~chosen & (len(parameters.groups) > 1), f"not {listed(parameters.groups, 'or')}")
    _, codes, sizes = np.unique(cells.labels(target), return_inverse=True, return_counts=True)
    if (sizes >= _FEWEST).sum() < 2:
        raise InputError(f"This needs two or more values of {target} with at least {_FEWEST} cells each.")
    return cells.drop(sizes[codes] < _FEWEST, f"its type has under {_FEWEST} cells"), target, replicate


def _cluster(cells: "Cells", count: int, replicate: str) -> tuple[np.ndarray, np.ndarray, Statement]:
    from sklearn.metrics import adjusted_mutual_info_score

    from nissl.designs.verdicts import write_up
    from nissl.molecules.clusters import cluster, components, valley_components

    points = components(cells)
    counts = range(count, count + 1) if count else range(2, min(12, len(points) // 10) + 1)
    found = cluster(points, counts, valley_components(cells, points))
    distinct = int(found.distinct.max()) + 1
    nissl.record("clusters", count or distinct, n=len(points))
    silhouette = nissl.record("silhouette", found.silhouette, p=found.p, chance=found.chance, n=len(points))
    nissl.record("stability", found.stability, chance=0)
    if replicate and adjusted_mutual_info_score(cells.labels(replicate), found.labels) > 0.3:
        nissl.caveat(f"The clusters follow {replicate}, so they may be batches rather than cell types.")
    labels = np.array([f"cluster {each + 1:0{len(str(found.count))}}" for each in found.labels], object)
    names = cells.expression.cells.index[cells.rows]
    nissl.save_table({"cell": names, "cluster": labels, "distinct cluster": found.distinct + 1}, "clusters")
    size, stable = counted(len(points), cells.kept.unit), number(found.stability)
    score = write_up.tabled("Silhouette of clusters", silhouette, "against uniform clouds")
    apart = (
        f"Valleys of density set {distinct} groups of them apart."
        if found.p < ALPHA
        else "They were not shown to be distinct."
    )
    write_up.results(
        f"K-means cut the {size} into {found.count} clusters, with a silhouette of {score} and a stability of "
        f"{stable}. {apart}"
    )
    if found.p >= ALPHA:
        nissl.caveat("The groups are only cuts through a continuum, so their markers mark no cell types.")
        text = (
            f"The {size} may lie on one continuum. K-means cuts them into {found.count} groups all the same, "
            f"with a silhouette of {evidence(silhouette)}, where p also asks for a valley of density."
        )
        return points, labels, Statement(verdict="No evidence of distinct clusters.", text=text)
    text = f"Valleys of density set {distinct} clusters apart among the {size}"
    if distinct < found.count:
        text += f". K-means divides them further, into {found.count}"
        joined = (sorted(set(labels[found.distinct == each])) for each in range(distinct))
        runs = "; ".join(listed(each, most=12) for each in joined if len(each) > 1)
        nissl.caveat(f"No clear valley divides these, so they may be parts of one gradient: {runs}.")
    text += (
        f", with a silhouette of {evidence(silhouette)} and a stability of {stable} (adjusted Rand index)."
    )
    return points, labels, Statement(verdict="The cells form clusters.", text=text)
