"""Hubs, modules and the main gradient of a network, against degree-preserving nulls."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.output import record_exclusions
from nissl.parameters import Where
from nissl.phrases import counted, evidence, left_out, listed, number
from nissl.roles import Amount, Options

if TYPE_CHECKING:
    import pandas as pd

    from nissl.structure.wiring import Wiring

_MOST_REWIRED_EDGES = 500_000_000
_SECONDS_AN_EDGE = 6e-6
_TYPES = Options(
    {
        "chemical": ("chemical", "chem"),
        "electrical": ("electrical", "gap junction", "gap junctions", "gj"),
        "excitatory": ("excitatory",),
        "inhibitory": ("inhibitory",),
        "all": ("all edges", "all connections", "all synapses", "both types"),
    }
)
_ANNOTATED = Options({True: ("neurons only", "only neurons", "between neurons", "annotated", "no muscles")})


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    network: str = Field("", description="The network, if there are several")
    edge_type: Annotated[str, _TYPES] = Field("", description="The type of edge to use, or 'all'")
    annotated_only: Annotated[bool, _ANNOTATED] = Field(
        False, description="Keep only nodes that a table lists"
    )
    target: str = Field("", description="A column of node annotations to set beside degree and modules")
    where: Where = Field([], description="Nodes to keep, such as 'class = sensory'")
    density: Annotated[float, Amount(("density", "strongest", "threshold"), "share")] = Field(
        0,
        ge=0,
        le=1,
        description="Keep this share of pairs, the strongest (0: all, or 0.15 if most are linked)",
    )
    permutations: int = Field(100, ge=20, le=10_000, description="Rewired networks in the null")


def _select(data: "nissl.Dataset", parameters: Parameters) -> "Wiring":
    from nissl.structure.wiring import select_wiring

    network = data.network(parameters.network)
    wiring = select_wiring(
        network, parameters.edge_type, parameters.where, parameters.annotated_only, parameters.density
    )
    if parameters.target:
        wiring.nodes.column(parameters.target)
    if len(wiring.edges) * parameters.permutations > _MOST_REWIRED_EDGES:
        raise InputError(
            f"Rewiring {wiring.size} {parameters.permutations:,} times would take too long. Ask for fewer "
            f"shuffles or edges, so that edges times shuffles is under {_MOST_REWIRED_EDGES:,}."
        )
    return wiring


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    wiring = _select(data, parameters)
    details = [
        wiring.size + (f" (type: {parameters.edge_type})" if parameters.edge_type else ""),
        left_out(wiring.exclusions),
        f"Modularity, clustering and rich club against {parameters.permutations:,} rewired networks with the same "
        "degrees; weights and direction are set aside",
    ]
    return Preview(
        title="Hubs, modules and gradient of the network",
        unit="one network",
        details=list(filter(None, details)),
        settled={"density": wiring.density} if wiring.density else {},
        seconds=_SECONDS_AN_EDGE * len(wiring.edges) * parameters.permutations,
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.structure import figures, graphs

    wiring = _select(data, parameters)
    edges, n = wiring.edges, len(wiring.linked)
    kind = f", of type {parameters.edge_type}" if parameters.edge_type not in ("", "all") else ""
    nissl.method(
        "data",
        f"The network {data.network(parameters.network).name} had {wiring.size} with a positive weight{kind}.",
    )
    write_up.record_conditions("Nodes", parameters.where)
    if wiring.density:
        nissl.method(
            "preprocessing",
            f"Only the strongest {wiring.density:.0%} of pairs were kept, each by the larger weight of its "
            "two directions.",
        )
    found = graphs.topology(edges, n, parameters.permutations)
    axis = graphs.gradient(edges, n)
    nodes = pd.DataFrame(
        {"degree": wiring.degree, "module": found.modules + 1, "gradient": axis}, wiring.nodes.frame.index
    )

    modularity, clustering, club = (
        nissl.record(name, value, p=p, n=n, chance=chance)
        for name, value, p, chance in zip(
            graphs.MEASURES, found.values, found.p, found.null.mean(0), strict=True
        )
    )
    nissl.record("modules", nodes["module"].max(), n=n)
    if wiring.directed:
        nissl.record("reciprocity", wiring.reciprocity, n=n)
    hubs = nodes["degree"].nlargest(5)
    for name, degree in hubs.items():
        nissl.record(f"degree {name}", degree)
    steady = graphs.stability(edges, found.modules, axis)
    nissl.record("module_stability", steady[0], n=n)
    nissl.record("gradient_stability", steady[1], n=n)
    if parameters.target:
        _report_annotation(nodes, wiring.nodes.labels(parameters.target))
    record_exclusions(wiring.exclusions)
    nissl.caveat(
        "This is one network, and the null ignores space: short wires alone give clusters and modules."
    )

    nissl.save_figure(figures.network_figure(found, edges, nodes, wiring.directed), "connectome")
    nissl.save_table(
        pd.concat([nodes, wiring.nodes.frame], axis=1).reset_index(names="node", allow_duplicates=True),
        "nodes",
    )
    sizes = [
        f"{name} was {write_up.tabled(name.capitalize(), each, 'against rewired networks', correction='family-wise')}"
        for name, each in {
            "modularity": modularity,
            "clustering": clustering,
            "rich-club density": club,
        }.items()
    ]
    write_up.results(
        f"Among {wiring.size}, the degree was {write_up.median_and_spread(nodes['degree'], 'node')}, and "
        f"highest in {listed(f'{name} ({degree})' for name, degree in hubs.items())}.",
        f"With {counted(nodes['module'].max(), 'module')}, {listed(sizes)}.",
    )
    traits = zip(("modular", "clustered", "with a rich club"), found.p, strict=True)
    beyond = [trait for trait, p in traits if p < ALPHA]
    text = (
        f"Among {wiring.size}, the hubs are {listed(f'{name} ({degree})' for name, degree in hubs.items())}, by "
        f"{'in plus out ' if wiring.directed else ''}degree. Modularity is {evidence(modularity)}, clustering "
        f"{evidence(clustering)}, and the density among the {graphs.club_size(n)} best connected nodes "
        f"{evidence(club)}; chance is from rewired networks with the same degrees, and p is corrected for three tests. "
        f"With a tenth of the edges dropped, the {counted(nodes['module'].max(), 'module')} recur with an adjusted "
        f"Rand index of {number(steady[0])}, and the main gradient at r = {number(steady[1])}."
    )
    verdict = (
        f"{listed(beyond).capitalize()}, beyond its degrees."
        if beyond
        else "No evidence of structure beyond degree."
    )
    return Statement(verdict=verdict, text=text)


def _report_annotation(nodes: "pd.DataFrame", labels: "pd.Series") -> None:
    from sklearn.metrics import adjusted_mutual_info_score

    known = labels.notna()
    if labels.nunique() < 2:
        raise InputError(f"{labels.name} does not differ among the nodes kept.")
    agreement = adjusted_mutual_info_score(labels[known], nodes["module"][known])
    nissl.record("module_agreement", agreement, n=int(known.sum()), chance=0)
    for level in labels.value_counts().index[:12]:
        own = nodes["degree"][labels == level]
        nissl.record(f"mean_degree {level}", np.mean(own), n=len(own))
    nissl.method(
        "statistics",
        f"Modules were compared with {labels.name} by adjusted mutual information, without a test.",
        software=["scikit-learn"],
    )
    nissl.note(
        f"Modules agree with {labels.name} at an adjusted mutual information of {number(agreement)}, over the "
        f"{counted(known.sum(), 'node')} that have it. Nodes of one network are not independent, so it has no p."
    )
