"""Simulated networks, traced neurons, atlases and regional maps."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.random import Generator, default_rng
from scipy.spatial.distance import pdist, squareform
from scipy.stats import zscore

from nissl.designs import analysing
from nissl.designs.parameters import DesignParameters
from nissl.structure import graphs, morphotypes, placing
from nissl.structure.maps import axes
from nissl.structure.maps.coupling import couple
from nissl.structure.maps.space import Floats
from nissl.study.measured import Measured
from nissl.tables.table import Table


def smooth_maps(random: Generator, places: Floats, count: int, reach: float = 0.3) -> Floats:
    """Simulate independent maps (places x count), in each of which neighbours are alike."""
    alike = np.exp(-squareform(pdist(places)) / reach)
    return np.linalg.cholesky(alike) @ random.standard_normal((len(places), count))


def links(random: Generator, nodes: int, together: float) -> graphs.Edges:
    """Simulate edges with uneven degrees, whose odds are `together` times higher inside each third of the nodes."""
    first, second = np.triu_indices(nodes, 1)
    pull = random.lognormal(0, 0.7, nodes)
    odds = (
        3
        / nodes
        * pull[first]
        * pull[second]
        * np.where(3 * first // nodes == 3 * second // nodes, together, 1)
    )
    return np.asarray(np.c_[first, second][random.random(len(odds)) < odds / (1 + odds)])


def modular_network(folder: Path) -> Path:
    """Simulate three modules, one for each ganglion, and a hub, c00."""
    random = default_rng(0)
    edges = np.r_[links(random, 48, 25), [[0, other] for other in range(1, 48)]]
    names = np.array([f"c{node:02}" for node in range(48)])
    frame = pd.DataFrame({"pre_cell": names[edges[:, 0]], "post_cell": names[edges[:, 1]]})
    frame.assign(synapses=random.integers(1, 9, len(edges))).to_csv(folder / "contacts.csv", index=False)
    ganglia = np.repeat(["head", "trunk", "tail"], 16)
    pd.DataFrame({"cell": names, "ganglion": ganglia}).to_csv(folder / "cells.csv", index=False)
    return folder


def traced_neurons(folder: Path) -> Path:
    """Simulate two neurons from each of 10 mice, in µm. Mutants fork five times and controls three."""
    random, rows = default_rng(0), []
    for neuron in range(20):
        mutant = neuron >= 10
        points, parents, growing = [np.zeros(3)], [-1], [0]
        for depth in range(6 if mutant else 4):
            sprouting = [each for each in growing for _ in range(2) if depth < 2 or random.random() < 0.93]
            growing = list(range(len(points), len(points) + len(sprouting)))
            points += [points[each] + random.normal([0, 15, 0], [14, 6, 4]) for each in sprouting]
            parents += [each + 1 for each in sprouting]
        nodes = np.c_[
            np.arange(len(points)) + 1, [1] + [3] * len(parents[1:]), points, np.ones(len(points)), parents
        ]
        np.savetxt(folder / f"cell{neuron:02}.swc", nodes, "%g", header="units: microns")
        rows.append([f"cell{neuron:02}", f"m{neuron // 2}", "mutant" if mutant else "control"])
    pd.DataFrame(rows, columns=["tracing", "mouse", "genotype"]).to_csv(folder / "tracings.csv", index=False)
    return folder


def cells_in_atlas(folder: Path) -> Path:
    """Simulate cells of 6 mice in an ellipsoid of 8 regions, three times as dense in R3 as elsewhere."""
    random, shape = default_rng(0), np.array([40, 30, 20])
    grid = np.moveaxis(np.indices(tuple(shape)), 0, -1) / (shape - 1) - 0.5
    labels = (1 + (grid > [0.1, -0.05, 0]) @ [4, 2, 1]) * (np.linalg.norm(grid, axis=-1) < 0.48)
    np.save(folder / "annotation.npy", labels)
    ids = np.arange(1, 9)
    regions = {"id": ids, "acronym": [f"R{each}" for each in ids], "parent": np.repeat(["front", "back"], 4)}
    pd.DataFrame(regions).to_csv(folder / "ontology.csv", index=False)
    odds = np.where(labels[labels > 0] == 3, 3, 1)
    points = random.choice(np.argwhere(labels), 2400, p=odds / odds.sum())
    cells = pd.DataFrame(points, columns=["pos_x", "pos_y", "pos_z"])
    cells = cells.assign(mouse=np.repeat(list("abcdef"), 400), brightness=random.normal(points[:, 0], 5))
    cells.to_csv(folder / "detections.csv", index=False)
    return folder


def wired(random: Generator, nodes: int, coupling: float, frames: int = 400) -> tuple[Floats, Floats, Floats]:
    """Simulate positions, wiring and drifting traces. Both fall off with distance and have smooth hubs."""
    places = random.random((nodes, 3))
    pull, gain = smooth_maps(random, places, 2).T
    strength = np.exp(-pdist(places) / 0.25 + random.normal(0, 0.7, nodes * (nodes - 1) // 2))
    wiring = squareform(strength) * np.exp(np.add.outer(pull, pull) / 2)
    drift = np.outer(np.exp(gain / 2), zscore(random.standard_normal(frames).cumsum()))
    drive = smooth_maps(random, places, frames) + drift / 2 + random.standard_normal((nodes, frames))
    root = np.sqrt(wiring.sum(axis=1))
    return places, wiring, np.linalg.solve(np.eye(nodes) - coupling * wiring / np.outer(root, root), drive).T


def wired_traces(folder: Path) -> Path:
    """Simulate 30 areas whose activity spreads along their wiring."""
    places, wiring, traces = wired(default_rng(0), 30, 0.6)
    names = pd.Index([f"area{node}" for node in range(30)], name="area")
    pd.DataFrame(wiring, names, names).to_csv(folder / "tracts.csv")
    pd.DataFrame(places, names, ["x_mm", "y_mm", "z_mm"]).to_csv(folder / "areas.csv")
    pd.DataFrame(traces, pd.Index(np.arange(400) / 2, name="time_s"), names).to_csv(folder / "signals.csv")
    return folder


def regional_maps(folder: Path) -> Path:
    """Simulate four maps, of which three follow one axis, spines against it. Myelin is far too high in P7."""
    random = default_rng(0)
    places = random.random((80, 3))
    own = smooth_maps(random, places, 5)
    maps = np.outer(own[:, 0], [1, 1, -1, 0]) + own[:, 1:] / 3
    maps[7, 0] += 3
    frame = pd.DataFrame(np.c_[maps, places], columns=["myelin", "thickness", "spines", "iron", *"xyz"])
    frame.assign(parcel=[f"P{each}" for each in range(80)]).to_csv(folder / "parcels.csv", index=False)
    return folder


def _uneven_degrees(seed: int) -> float:
    names, edges = np.unique(links(default_rng(seed), 30, 1), return_inverse=True)
    return min(graphs.topology(edges, len(names), 40, seed).p)


def _nested_neurons(seed: int) -> float:
    random, mice = default_rng(seed), pd.Series(np.repeat(np.arange(10), 8))
    measures = pd.DataFrame(np.exp(random.normal(0, 0.3, (10, 6))[mice] + random.normal(0, 0.3, (80, 6))))
    frame = measures.add_prefix("size ").assign(mouse=mice.map("m{}".format), line=mice // 5)
    measured = Measured(Table("neurons", frame), row="neuron")
    asked = DesignParameters(target="line", permutations=200)
    return analysing.results_of(measured, analysing.prepare(measured, asked), asked)[0].estimates[0].p or 1


def _one_continuum(seed: int) -> float:
    random = default_rng(seed)
    measures = np.exp(random.normal(0, 0.4, (30, 1)) + random.normal(0, 0.2, (30, 6)))
    return morphotypes.find_types(random.poisson(60 * measures).astype(float), 60, seed).p


def _patchy_animals(seed: int) -> float:
    random = default_rng(seed)
    sizes = random.lognormal(0, 1, 30)
    counts = [random.multinomial(random.integers(300, 3000), random.dirichlet(5 * sizes)) for _ in range(6)]
    return float(placing.enrichment(pd.DataFrame(counts), pd.Series(sizes))["p"].min())


def _distance_alone(seed: int) -> float:
    places, wiring, traces = wired(default_rng(seed), 50, 0)
    return couple(wiring[np.triu_indices(50, 1)], 1 - pdist(traces.T, "correlation"), 200, places).p


def _unrelated_maps(seed: int, target: bool) -> float:
    random = default_rng(seed)
    places = random.random((100, 3))
    maps, scramble = smooth_maps(random, places, 4), axes.scrambler(places, seed=seed)
    if target:
        return axes.explain(maps[:, 0], maps[:, 1:], scramble, 200, resamples=2).p
    return axes.shared_axes(maps, scramble, 200, resamples=2).p


PLANTED = {
    "modular_network": modular_network,
    "traced_neurons": traced_neurons,
    "cells_in_atlas": cells_in_atlas,
    "wired_traces": wired_traces,
    "regional_maps": regional_maps,
}
NULLS = {
    "connectome: uneven degrees and nothing else": _uneven_degrees,
    "morphometry: neurons nested in animals": _nested_neurons,
    "morphometry: one continuum of sizes": _one_continuum,
    "atlas_map: cells in patches that differ by animal": _patchy_animals,
    "structure_function: distance, smooth hubs and drift": _distance_alone,
    "shared_axes: unrelated smooth maps": partial(_unrelated_maps, target=False),
    "shared_axes: an unrelated smooth target": partial(_unrelated_maps, target=True),
}
