"""Relate a wiring matrix to the correlations among traces."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.phrases import counted, evidence, listed
from nissl.roles import Options
from nissl.traces.parameters import TraceChoice

if TYPE_CHECKING:
    import pandas as pd

    from nissl.traces.sources import TraceSource

_FEWEST, _MOST, _MOST_LISTED = 10, 5000, 1000
_SECONDS_A_CELL = 2.5e-8
_TYPES = Options(
    {
        "chemical": ("chemical",),
        "electrical": ("electrical", "gap junction", "gap junctions"),
        "all": ("all edges", "all connections", "both types"),
    }
)


class Parameters(TraceChoice):
    network: str = Field("", description="The wiring, if there are several networks")
    edge_type: Annotated[str, _TYPES] = Field("", description="The type of edge to use, or 'all'")
    array: str = Field("", description="An array of the nodes' positions, if it is not found by its name")
    permutations: int = Field(1000, ge=100, le=10_000, description="Size of the null distribution")


def _select(
    data: "nissl.Dataset", parameters: Parameters
) -> tuple["TraceSource", "pd.DataFrame", dict[str, str], "pd.DataFrame | None", str]:
    """Return the traces, the weights, each trace's node, the nodes' positions and where those come from."""
    from nissl.structure.maps.nodes import node_positions
    from nissl.structure.wiring import weights_of
    from nissl.tables.matching import match
    from nissl.traces.activity import find_source

    source, network = find_source(data, parameters), data.network(parameters.network)
    weights = weights_of(network, parameters.edge_type)
    nodes = match(source.names, weights.index)
    if not _FEWEST <= len(nodes) <= _MOST:
        raise InputError(
            f"This needs {_FEWEST} to {_MOST:,} traces named as nodes of {network.name}, and there are {len(nodes):,}. "
            f"Traces: {listed(source.names, most=3)}. Nodes: {listed(weights.index, most=3)}."
        )
    return source, weights, nodes, *node_positions(data, network, parameters.array)


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.traces.activity import previewed

    source, weights, nodes, _, origin = _select(data, parameters)
    network = data.network(parameters.network)
    details = [
        f"{len(nodes):,} traces match one of the {len(weights):,} nodes of {network.name}",
        "Pearson r between wiring (both directions averaged) and functional connectivity; the null moves whole nodes",
        f"Distance is controlled for, from {origin}"
        if origin
        else "No positions: distance is not controlled for",
    ]
    card = previewed(source, "Structure-function coupling", details)
    # `origin` may end in a remark, and an array's name in its variable.
    held = [each.name for each in data.tables] + [each.name for each in data.arrays]
    places = filter(origin.startswith, held)
    files = [*card.files, *(name.partition(":")[0] for name in (network.name, *places))]
    seconds = _SECONDS_A_CELL * parameters.permutations * len(nodes) ** 2
    return card.model_copy(
        update={"unit": "node, within one recording", "files": list(dict.fromkeys(files)), "seconds": seconds}
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from scipy.spatial.distance import pdist

    from nissl.designs.verdicts import write_up
    from nissl.structure.maps.coupling import beyond, couple, rank_correlation
    from nissl.structure.maps.figures import coupling_figure
    from nissl.traces.activity import read_activity, record_sources

    source, weights, nodes, positions, origin = _select(data, parameters)
    record_sources([source])
    activity = read_activity(source)
    columns = {nodes[name]: at for at, name in enumerate(activity.names) if name in nodes}
    strays = [name for name in activity.names if name not in nodes]
    nissl.exclude(len(activity.names) - len(columns), "trace", "not a node of the network", strays)
    nissl.exclude(
        len(weights) - len(nodes), "node", "no trace", weights.index.difference(list(nodes.values()))
    )
    names = [name for name in columns if positions is None or np.isfinite(positions.loc[name]).all()]
    nissl.exclude(len(columns) - len(names), "node", "no position", sorted(set(columns) - set(names)))
    if (n := len(names)) < _FEWEST:
        raise InputError(f"Only {counted(n, 'node')} have all that is needed, and this needs {_FEWEST}.")
    pairs, matrix = np.triu_indices(n, 1), weights.loc[names, names].to_numpy()
    wiring = (matrix + matrix.T)[pairs] / 2
    if not np.isfinite(wiring).all():
        raise InputError(
            "Some weights of the network are missing. Write 0 for them if that means no connection."
        )
    function = 1 - pdist(activity.values[:, [columns[name] for name in names]].T, "correlation")

    kind = f" of type {parameters.edge_type}" if parameters.edge_type not in ("", "all") else ""
    nissl.method(
        "data",
        f"Of these, {n:,} were matched by name to nodes of "
        f"{data.network(parameters.network).name}{f', with positions from {origin}' if origin else ''}.",
    )
    nissl.method(
        "measure",
        f"A pair's wiring was the mean weight of its edges{kind} in the two directions, and its functional "
        "connectivity Pearson's r of its traces as stored.",
    )
    found = couple(wiring, function, parameters.permutations)
    overall = nissl.record("coupling", found.r, interval=found.interval, p=found.p, n=n)
    nissl.record("rank_coupling", rank_correlation(wiring, function), n=n)
    table = {"node": names, "coupling": found.nodes}
    text = f"Among {counted(n, 'node')}, wiring and functional connectivity correlate at r = {evidence(overall)}."
    size = write_up.tabled("Coupling (r)", overall, "permutation of nodes")
    written = [
        f"Over the {counted(len(wiring), 'pair')} of {counted(n, 'node')}, wiring and functional connectivity "
        f"correlated at r = {size}."
    ]
    if positions is None:
        nissl.caveat("No positions are given, and nearness alone makes nodes both wired and correlated.")
    else:
        places = positions.loc[names].to_numpy()
        found = couple(wiring, function, parameters.permutations, places)
        chance = found.null.mean()
        left = nissl.record(
            "coupling_beyond_distance", found.r, interval=found.interval, p=found.p, n=n, chance=chance
        )
        straight = [beyond(each, pdist(places)) for each in (wiring, function)]
        nissl.record("coupling_beyond_linear_distance", np.corrcoef(straight[0], straight[1])[0, 1], n=n)
        nissl.note(f"Positions are from {origin}.")
        table["coupling_beyond_distance"] = found.nodes
        text += f" With a curve of distance taken out of both, r = {evidence(left)}, against wiring as smooth in space."
        size = write_up.tabled("Coupling beyond distance (r)", left, "against spatially smooth wiring")
        written.append(f"Beyond distance, r was {size}.")
    write_up.results(*written)
    strongest = [at for at in np.argsort(-found.nodes)[:3] if np.isfinite(found.nodes[at])]
    for at in strongest:
        nissl.record(f"node_coupling {names[at]}", found.nodes[at])
    text += f" Coupling is highest at {listed(names[at] for at in strongest)}; nodes are ranked, not tested."
    nissl.caveat(
        "This is one recording and one network: it says nothing about other animals, or about cause."
    )

    label = "Coupling (r)" if positions is None else "Coupling beyond distance (r)"
    nissl.save_figure(coupling_figure(wiring, function, found, names, label), "structure_function")
    nissl.save_table(table, "nodes")
    if n <= _MOST_LISTED:
        ends = {"first": np.array(names)[pairs[0]], "second": np.array(names)[pairs[1]]}
        nissl.save_table({**ends, "wiring": wiring, "functional_connectivity": function}, "pairs")
    scope = " beyond distance" if positions is not None else ""
    verdict = f"Function follows wiring{scope}." if found.p < ALPHA else f"No evidence of coupling{scope}."
    return Statement(verdict=verdict, text=text)
