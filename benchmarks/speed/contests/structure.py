"""Networks, traced neurons, atlases, regional maps, and genes against physiology."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import io, sparse

from nissl.benchmarks.recipes.structure import smooth_maps, wired
from nissl.benchmarks.speed.contests import Contest, Inputs


def _network(folder: Path, nodes: int) -> None:
    """Simulate eight modules, with a tenth of all pairs linked."""
    random, module = np.random.default_rng(0), np.arange(nodes) % 8
    linked = random.random((nodes, nodes)) < np.where(module[:, None] == module, 0.45, 0.05)
    weights, names = (
        np.triu(linked * random.lognormal(0, 1, linked.shape), 1),
        [f"R{at}" for at in range(nodes)],
    )
    pd.DataFrame(weights + weights.T, names, names).to_csv(folder / "connectome.csv", float_format="%.3g")


def _neurons(folder: Path, count: int, nodes: int) -> None:
    """Simulate arbors of unbranched runs of 50 nodes, from 12 mice. Those of mutants are longer."""
    random, rows = np.random.default_rng(0), []
    for neuron in range(count):
        mouse, runs = neuron % 12, round(nodes / 50 * random.lognormal(0, 0.2))
        steps = random.normal(random.normal(0, 0.5, (runs, 1, 3)), 0.3, (runs, 50, 3)) * (1 + mouse // 6 / 4)
        points, parents = np.zeros((1 + 50 * runs, 3)), np.arange(1 + 50 * runs)
        for run, own in enumerate(steps.cumsum(axis=1)):
            parents[1 + 50 * run] = 1 + (origin := random.integers(1 + 50 * run))
            points[1 + 50 * run : 51 + 50 * run] = points[origin] + own
        parents[0], ids = -1, np.arange(len(points)) + 1
        table = np.c_[ids, np.where(ids > 1, 3, 1), points, parents].ravel()
        text = "%d %d %.2f %.2f %.2f 0.5 %d\n" * len(ids) % tuple(table.tolist())
        (folder / f"cell{neuron:03}.swc").write_text(f"# units: microns\n{text}", encoding="utf-8")
        rows.append([f"cell{neuron:03}", f"m{mouse}", "mutant" if mouse > 5 else "control"])
    pd.DataFrame(rows, columns=["tracing", "mouse", "genotype"]).to_csv(folder / "tracings.csv", index=False)


def _atlas(folder: Path, voxel_um: int, cells: int) -> None:
    """Simulate a mouse's brain of 512 regions, and the cells of 8 mice, of which 2% crowd into one region."""
    random, shape = np.random.default_rng(0), np.array([13_200, 8000, 11_400]) // voxel_um
    x, y, z = (8 * axis // len(axis.ravel()) for axis in np.indices(tuple(shape), np.int32, sparse=True))
    np.save(folder / "annotation.npy", 1 + 64 * x + 8 * y + z)
    ids = np.arange(1, 513)
    regions = {
        "id": ids,
        "acronym": [f"R{each}" for each in ids],
        "parent": [f"P{each // 64}" for each in ids],
    }
    pd.DataFrame(regions).to_csv(folder / "ontology.csv", index=False)
    places = random.random((cells, 3))
    places[: cells // 50] = (3 + places[: cells // 50]) / 8
    table = pd.DataFrame((places * shape).astype(int), columns=["pos_x", "pos_y", "pos_z"])
    table.assign(mouse=np.resize([f"m{at}" for at in range(8)], cells)).to_csv(
        folder / "cells.csv", index=False
    )


def _wired_areas(folder: Path, nodes: int, frames: int) -> None:
    places, wiring, traces = wired(np.random.default_rng(0), nodes, 0.6, frames)
    names = pd.Index([f"area{node}" for node in range(nodes)], name="area")
    pd.DataFrame(wiring, names, names).to_csv(folder / "tracts.csv", float_format="%.5g")
    pd.DataFrame(places, names, ["x_mm", "y_mm", "z_mm"]).to_csv(folder / "areas.csv")
    clock = pd.Index(np.arange(frames) / 2, name="time_s")
    pd.DataFrame(traces, clock, names).to_csv(folder / "signals.csv", float_format="%.5g")


def _maps(folder: Path, regions: int, maps: int) -> None:
    random = np.random.default_rng(0)
    places = random.random((regions, 3))
    own = smooth_maps(random, places, maps + 1)
    frame = pd.DataFrame(own[:, :1] * random.normal(0, 1, maps) + own[:, 1:]).add_prefix("receptor")
    frame[["x", "y", "z"]] = places
    frame.assign(parcel=[f"P{each}" for each in range(regions)]).to_csv(folder / "parcels.csv", index=False)


def _patched_cells(folder: Path, cells: int, genes: int) -> None:
    """Simulate Patch-seq in 20 mice, in which the first gene rises with the rheobase."""
    random = np.random.default_rng(0)
    rheobase, means = random.normal(0, 1, cells), random.lognormal(-3, 2, genes).clip(max=200)
    counts = sparse.vstack(
        [sparse.csr_array(random.poisson(means, (100, genes))) for _ in range(cells // 100)]
    )
    counts = sparse.csr_array(
        sparse.hstack([random.poisson(8 * np.exp(rheobase / 2))[:, None], counts[:, 1:]])
    )
    about = {"mouse": [f"m{at % 20}" for at in range(cells)], "rheobase": 150 + 30 * rheobase}
    table = pd.DataFrame(about, pd.Index([f"c{at}" for at in range(cells)], name="cell"))
    table.to_csv(folder / "cells.csv")
    io.mmwrite(folder / "matrix.mtx", counts.T)
    (folder / "barcodes.tsv").write_text("\n".join(table.index), encoding="utf-8")
    (folder / "genes.tsv").write_text("\n".join(f"G{at}\tGm{at}" for at in range(genes)), encoding="utf-8")


CONTESTS = [
    Contest(
        "connectome",
        Inputs(_network, {"small": ("200 nodes", (200,)), "lab": ("1,000 nodes, 50,000 edges", (1000,))}),
        "find the hubs and modules of this network",
        "igraph",
    ),
    Contest(
        "morphometry",
        Inputs(
            _neurons,
            {
                "small": ("24 neurons of 1,000 nodes", (24, 1000)),
                "lab": ("240 neurons of 10,000 nodes", (240, 10_000)),
            },
        ),
        "compare the morphology of mutant vs control neurons",
        "NumPy, SciPy",
    ),
    Contest(
        "atlas_map",
        Inputs(
            _atlas,
            {
                "small": ("10,000 cells, atlas at 200 µm", (200, 10_000)),
                "lab": ("a million cells, atlas at 25 µm", (25, 1_000_000)),
            },
        ),
        "count the cells in each region of the atlas",
        "NumPy, pandas",
    ),
    Contest(
        "structure_function",
        Inputs(
            _wired_areas,
            {"small": ("68 areas, 400 frames", (68, 400)), "lab": ("400 areas, 4,800 frames", (400, 4800))},
        ),
        "does functional connectivity follow the structural wiring?",
        "NumPy",
    ),
    Contest(
        "shared_axes",
        Inputs(
            _maps, {"small": ("100 regions, 6 maps", (100, 6)), "lab": ("1,000 regions, 20 maps", (1000, 20))}
        ),
        "do these maps share an axis?",
        "NumPy",
    ),
    Contest(
        "expression_vs_measure",
        Inputs(
            _patched_cells,
            {
                "small": ("300 cells, 2,000 genes", (300, 2000)),
                "lab": ("4,000 cells, 20,000 genes", (4000, 20_000)),
            },
        ),
        "which genes correlate with rheobase?",
        "SciPy, scikit-learn",
    ),
]
