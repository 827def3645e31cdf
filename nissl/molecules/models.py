"""A test for each gene, on one profile per sample. Results are indexed by the gene's column."""

import warnings

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from nissl import output
from nissl.molecules.pseudobulk import Pseudobulk

# However alike the genes' variances look, some gene is noisier than the rest, so the prior's weight is capped.
_MOST_PRIOR_DOF = 4.0


def contrast(bulk: Pseudobulk) -> pd.DataFrame:
    """Test condition 0 minus condition 1. Return `change`, its interval from `low` to `high`, and `p`."""
    design = bulk.design((bulk.condition == 0).astype(float))
    if bulk.cells.are_counts:
        change, error, dof = _deseq2(bulk, design)
    else:
        slopes, variance, dof = _moderated(bulk.logged[:, bulk.testable], design)
        change, error = slopes[-1], np.sqrt(variance * np.linalg.inv(design.T @ design)[-1, -1])
    half, p = stats.t.ppf(0.975, dof) * error, 2 * stats.t.sf(np.abs(change / error), dof)
    output.method(
        "statistics",
        "The difference between the conditions, over its standard error, was referred to Student's t with "
        f"{dof:.4g} degrees of freedom (the residual ones plus any of the variance prior, up to "
        f"{_MOST_PRIOR_DOF:g}), two-sided.",
    )
    return pd.DataFrame(
        {"change": change, "low": change - half, "high": change + half, "p": p}, bulk.testable
    )


def any_effect(bulk: Pseudobulk, effect: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Return a moderated F test of the columns of `effect`, and their slopes (columns by testable genes)."""
    design, width = bulk.design(effect), effect.shape[1]
    slopes, variance, dof = _moderated(bulk.logged[:, bulk.testable], design)
    slopes = slopes[-width:]
    precision = np.linalg.inv(np.linalg.inv(design.T @ design)[-width:, -width:])
    f = (slopes * (precision @ slopes)).sum(axis=0) / width / variance
    if bulk.cells.are_counts:
        output.method(
            "preprocessing",
            "Counts were divided by median-of-ratios size factors, and taken as log2(1 + x).",
            cites=["love2014"],
        )
    output.method("statistics", f"Any change was tested by F, with {width} and {dof:.4g} degrees of freedom.")
    return pd.DataFrame({"F": f, "p": stats.f.sf(f, width, dof)}, bulk.testable), slopes


def _moderated(values: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return slopes, variances shrunk to their trend over expression (Smyth 2004), and degrees of freedom."""
    slopes = np.linalg.lstsq(design, values, rcond=None)[0]
    dof = len(design) - design.shape[1]
    variance = np.maximum(((values - design @ slopes) ** 2).sum(axis=0) / dof, 1e-12)
    output.method("statistics", "Each gene was fitted by least squares.")
    if len(variance) < 20:
        return slopes, variance, dof
    logs = np.log(variance) - special.digamma(dof / 2) + np.log(dof / 2)
    basis = np.vander(stats.rankdata(values.mean(axis=0)) / len(logs), 4)
    trend = basis @ np.linalg.lstsq(basis, logs, rcond=None)[0]
    prior = _prior_dof(np.var(logs - trend, ddof=4) - special.polygamma(1, dof / 2))
    typical = np.exp(trend + special.digamma(prior / 2) - np.log(prior / 2))
    output.method(
        "statistics",
        f"Its variance was moderated, with {prior:.3g} prior degrees of freedom, towards a cubic trend of log "
        "variance on the rank of mean expression.",
        cites=["smyth2004"],
    )
    return slopes, (prior * typical + dof * variance) / (prior + dof), prior + dof


def _prior_dof(spread: float) -> float:
    """Return the degrees of freedom of a variance whose logarithm has the variance `spread`."""
    if spread <= special.polygamma(1, _MOST_PRIOR_DOF / 2):
        return _MOST_PRIOR_DOF
    return float(optimize.brentq(lambda d: special.polygamma(1, d / 2) - spread, 1e-3, _MOST_PRIOR_DOF))


def _deseq2(bulk: Pseudobulk, design: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the last column's log2 fold change, its standard error, and the degrees of freedom of their ratio.

    DESeq2 refers that ratio to a normal distribution, which finds too much with a handful of animals.
    """
    ids = [str(each) for each in range(len(design))]
    counts = pd.DataFrame(bulk.counts[:, bulk.testable].round().astype(int), ids, bulk.testable.astype(str))
    columns = pd.DataFrame(design, ids).add_prefix("x")
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        from pydeseq2.dds import DeseqDataSet
        from pydeseq2.default_inference import DefaultInference
        from pydeseq2.ds import DeseqStats

        shared = {"quiet": True, "inference": DefaultInference(n_cpus=1)}
        # With a zero in every gene, its default falls back on a search that takes many minutes.
        sizes = "ratio" if (counts > 0).all().sum() >= 20 else "poscounts"
        fit = DeseqDataSet(
            counts=counts, metadata=columns, design=columns, size_factors_fit_type=sizes, **shared
        )
        fit.deseq2()
        test = DeseqStats(fit, contrast=np.eye(design.shape[1])[-1], independent_filter=False, **shared)
        test.summary()
    for each in raised:
        if each.category is UserWarning:
            output.note(f"PyDESeq2: {' '.join(str(each.message).split())}")
    factors = "median-of-ratios" if sizes == "ratio" else "positive-count"
    output.method(
        "statistics",
        f"Counts were fitted by DESeq2's negative binomial model, with {factors} size factors, Cook's filter "
        "of outliers, no independent filtering and no shrinkage of fold changes.",
        cites=["love2014", "muzellec2023"],
        software=["pydeseq2"],
    )
    found = test.results_df
    # It withholds the p of a gene that one sample dominates.
    error = found["lfcSE"].where(found["pvalue"].notna()).to_numpy()
    if (failed := fit.var["_LFC_converged"].eq(False).to_numpy(bool, na_value=False)).any():
        found.loc[failed, "log2FoldChange"], error = np.nan, np.where(failed, np.nan, error)
    dof = len(design) - design.shape[1] + _prior_dof(fit.uns["prior_disp_var"])
    return found["log2FoldChange"].to_numpy(), error, dof
