"""Single-cell counts with AnnData, PyDESeq2 and SciPy's sparse matrices, which stand in for Scanpy and limma."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import optimize, sparse, special, stats

Array = NDArray[Any]


def summed(matrix: Any, members: pd.DataFrame) -> Array:
    return np.asarray((sparse.csr_array(members.to_numpy(np.float32).T) @ matrix).toarray(), float)


def pseudobulk(data: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the counts of each mouse, and what is known of it."""
    import anndata

    cells = anndata.read_h5ad(data / "atlas.h5ad")
    mice = pd.get_dummies(cells.obs["mouse"])
    counts = pd.DataFrame(summed(cells.X, mice), list(mice.columns), cells.var_names)
    return counts, cells.obs.groupby("mouse").first().set_axis(counts.index)


def prior_dof(spread: float) -> float:
    if spread <= special.polygamma(1, 2):
        return 4
    return float(optimize.brentq(lambda dof: special.polygamma(1, dof / 2) - spread, 1e-3, 4))


def cell_markers(data: Path) -> dict[str, float]:
    import anndata
    from sklearn.metrics import roc_auc_score

    cells = anndata.read_h5ad(data / "atlas.h5ad")
    logged, types = cells.X, pd.get_dummies(cells.obs["cell_type"])
    scales = np.repeat(1e4 / logged.sum(axis=1).A1, np.diff(logged.indptr))
    logged.data = np.log2(1 + logged.data * scales)

    def leads(members: pd.DataFrame) -> Array:
        sums, sizes = summed(logged, members), members.sum().to_numpy()[:, None]
        return np.asarray(sums / sizes - (sums.sum(axis=0) - sums) / (sizes.sum() - sizes))

    lead, half, scores = leads(types), cells.obs["mouse"].cat.codes.to_numpy() % 4 < 2, []
    for train in (half, ~half):
        best = leads(types.mul(train, axis=0)).argmax(axis=1)
        scores.append(roc_auc_score(types[~train], logged[:, best][~train].toarray(), average=None))
    top = np.argsort(-lead)[:, :5]
    plt.matshow(summed(logged[:, top.ravel()] > 0, types) / types.sum().to_numpy()[:, None])
    plt.savefig("markers.png")
    first = f"marker_lead {types.columns[0]} {cells.var_names[top[0, 0]]}"
    return {first: lead[0].max(), "held_out_auroc": float(np.median(np.mean(scores, axis=0)))}


def differential_expression(data: Path) -> dict[str, float]:
    from pydeseq2.dds import DeseqDataSet
    from pydeseq2.ds import DeseqStats

    counts, mice = pseudobulk(data)
    counts = counts.loc[:, (counts >= 5).sum() >= 3].astype(int)
    fit = DeseqDataSet(counts=counts, metadata=mice, design="~genotype", quiet=True)
    fit.deseq2()
    test = DeseqStats(fit, contrast=["genotype", "KO", "WT"], independent_filter=False, quiet=True)
    test.summary()
    genes = test.results_df.dropna(subset="pvalue")
    p = 2 * stats.t.sf(genes["stat"].abs(), len(mice) - 2 + prior_dof(fit.uns["prior_disp_var"]))
    plt.scatter(genes["log2FoldChange"], -np.log10(p), 4)
    plt.savefig("volcano.png")
    return {"genes_differing": np.sum(stats.false_discovery_control(p) < 0.05), "genes_tested": len(p)}


def expression_over_time(data: Path) -> dict[str, float]:
    from scipy.cluster.hierarchy import fcluster, linkage

    counts, mice = pseudobulk(data)
    logs = np.log(counts.loc[:, (counts > 0).all()])
    sizes = np.exp((logs - logs.mean()).median(axis=1))
    logged = np.log2(1 + counts.loc[:, (counts >= 5).sum() >= 3].div(sizes, axis=0))
    fitted, ages = logged.groupby(mice["age"]).transform("mean"), mice["age"].nunique()
    dof = len(mice) - ages
    variance = ((logged - fitted) ** 2).sum() / dof
    own, ranks = np.log(variance) - special.digamma(dof / 2) + np.log(dof / 2), logged.mean().rank()
    trend = np.polynomial.Polynomial.fit(ranks, own, 3)(ranks)
    prior = prior_dof(np.var(own - trend, ddof=4) - special.polygamma(1, dof / 2))
    typical = np.exp(trend + special.digamma(prior / 2) - np.log(prior / 2))
    f = fitted.var() * (len(mice) - 1) / (ages - 1) * (prior + dof) / (prior * typical + dof * variance)
    passed = stats.false_discovery_control(stats.f.sf(f, ages - 1, prior + dof)) < 0.05
    courses = stats.zscore(logged.groupby(mice["age"]).mean().T[passed], axis=1)
    shapes = fcluster(linkage(courses, "average", "correlation"), 0.3, "distance")
    pd.DataFrame(courses).groupby(shapes).mean().T.plot()
    plt.savefig("shapes.png")
    return {"genes_changing": passed.sum(), "genes_tested": len(passed)}
