"""Single-cell counts of eight types from twelve mice, of two genotypes and three ages."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from nissl.benchmarks.speed.contests import Contest, Inputs

_TYPES = np.array(["Astro", "Micro", "Oligo", "OPC", "Pvalb", "Sst", "Vip", "L5"])


def _atlas(folder: Path, cells: int, genes: int) -> None:
    import anndata

    random = np.random.default_rng(12)
    kind, mouse = random.integers(8, size=cells), random.integers(12, size=cells)
    of_kind = np.where(np.arange(genes) // 20 == np.arange(8)[:, None], 10, 1)
    of_mouse = random.lognormal(0, 0.1, (12, genes)) * random.lognormal(-3.3, 1.6, genes)
    of_mouse[1::2, 200:250] *= 3
    of_mouse[:, 300:400] *= 2.0 ** (np.arange(12)[:, None] // 4)
    bounds = (of_kind[:, None] * of_mouse).cumsum(axis=2)
    depths = random.poisson(of_mouse.sum(axis=1)[mouse] * random.lognormal(0, 0.3, cells))
    seen, counts = [], []
    for own, depth in zip((bounds[each] for each in zip(kind, mouse, strict=True)), depths, strict=True):
        places, reads = np.unique(
            own.searchsorted(np.sort(random.random(depth)) * own[-1]), return_counts=True
        )
        seen.append(places.astype(np.int32))
        counts.append(reads.astype(np.float32))
    starts = np.cumsum([0, *map(len, seen)])
    matrix = sparse.csr_matrix((np.concatenate(counts), np.concatenate(seen), starts), (cells, genes))
    about = {
        "cell_type": _TYPES[kind],
        "mouse": [f"m{each:02}" for each in mouse],
        "genotype": np.where(mouse % 2, "KO", "WT"),
        "age": np.array(["P7", "P14", "P28"])[mouse // 4],
    }
    obs = pd.DataFrame(about, pd.Index([f"c{each}" for each in range(cells)], dtype=object), dtype=object)
    var = pd.DataFrame(index=pd.Index([f"Gm{each}" for each in range(genes)], dtype=object))
    with pd.option_context("future.infer_string", False):
        anndata.AnnData(matrix, obs, var).write_h5ad(folder / "atlas.h5ad")


ATLAS = Inputs(
    _atlas,
    {
        "small": ("2,000 cells, 1,000 genes", (2000, 1000)),
        "lab": ("30,000 cells, 20,000 genes", (30_000, 20_000)),
    },
)
CONTESTS = [
    Contest("cell_markers", ATLAS, "marker genes for each cell type?", "AnnData, SciPy (not Scanpy)"),
    Contest("differential_expression", ATLAS, "DEGs KO vs WT", "AnnData, PyDESeq2"),
    Contest("expression_over_time", ATLAS, "which genes change with age?", "AnnData, SciPy"),
]
