"""The genes that set each type of cell apart. Types are made from the same genes, so nothing here has a p."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from nissl import output
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.findings import Statement
from nissl.molecules.cells import Cells, pooled
from nissl.phrases import counted, listed, number
from nissl.stats.design_matrix import as_codes
from nissl.stats.resampling.nulls import generator, seed_of

_MOST_RECORDED = 20


@dataclass(frozen=True)
class CellTypes:
    """Cells by type: `codes` index `names`. `means` (log) and `shares` (above zero) are types by genes."""

    cells: Cells
    names: list[str]
    codes: np.ndarray
    animals: np.ndarray | None
    means: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, cells: Cells, labels: np.ndarray, animals: np.ndarray | None) -> Self:
        names, codes = np.unique(labels, return_inverse=True)
        return cls(
            cells, list(names), codes, animals, pooled(cells.logged, codes), pooled(cells.values > 0, codes)
        )

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes)

    @property
    def by_size(self) -> list[int]:
        return list(np.argsort(-self.sizes, kind="stable"))

    def called(self, text: str) -> list[int]:
        found = [at for at, name in enumerate(self.names) if name.casefold() in text.casefold().split("|")]
        if not found:
            raise InputError(f"No type with enough cells is called {text!r}. There are {listed(self.names)}.")
        return found

    def markers(self, wanted: Sequence[int], count: int) -> pd.DataFrame:
        """Return the `count` genes with the largest lead over all other cells, indexed by their columns."""
        leads, share_leads = _leads(self.means, self.sizes), _leads(self.shares, self.sizes)
        held_out, parts = self._held_out_auroc(), []
        output.method(
            "measure",
            "A type's markers were the genes whose mean expression in it most exceeded that in all other cells.",
        )
        output.method(
            "statistics",
            "Markers were not tested, since genes also define types. Each type's top marker was chosen again "
            f"in a random half of the {'cells' if self.animals is None else 'animals'} (seed {seed_of()}) and "
            "scored by its AUROC in the other, both ways round.",
            software=["scikit-learn"],
        )
        for each in wanted:
            best = np.argsort(-leads[each], kind="stable")[:count]
            columns = {
                "type": self.names[each],
                "cells": self.sizes[each],
                "rank": np.arange(len(best)) + 1,
                "gene": self.cells.genes[best],
                "lead": leads[each, best],
                "share": self.shares[each, best],
                "share_elsewhere": (self.shares - share_leads)[each, best],
                "held_out_auroc_of_type": held_out[each],
            }
            parts.append(pd.DataFrame(columns, best))
        return pd.concat(parts)

    def shown(self, genes: list[int]) -> tuple[pd.DataFrame, np.ndarray]:
        """Return means and shares for a figure. Of many types, those that express these genes most come first."""
        order = (
            np.argsort(-self.means[:, genes].max(axis=1)) if len(self.names) > 20 else range(len(self.names))
        )
        rows = [f"{self.names[each]} ({self.sizes[each]:,})" for each in order]
        return pd.DataFrame(self.means[order][:, genes], rows, self.cells.genes[genes]), self.shares[order][
            :, genes
        ]

    def table(self, genes: list[int]) -> pd.DataFrame:
        index = pd.MultiIndex.from_product([self.names, self.cells.genes[genes]], names=["type", "gene"])
        values = {"mean": self.means[:, genes].ravel(), "share": self.shares[:, genes].ravel()}
        return pd.DataFrame(values, index).reset_index()

    def _held_out_auroc(self) -> np.ndarray:
        """Return how well the top marker in one half of the animals picks out each type in the other, both ways round.

        It is NaN for a type that one half lacks.
        """
        units = np.arange(len(self.codes)) if self.animals is None else as_codes(self.animals)
        half = generator(60).permutation(units.max() + 1)[units] % 2 == 0
        scores, logged = np.full((2, len(self.names)), np.nan), self.cells.logged
        for way, train in enumerate((half, ~half)):
            present, own = np.unique(self.codes[train], return_inverse=True)
            if len(present) < 2:
                continue
            groups = np.full(len(train), -1)
            groups[train] = own
            best = _leads(pooled(logged, groups), np.bincount(own)).argmax(axis=1)
            for each, values in zip(present, logged[:, best][~train].toarray().T, strict=True):
                if 0 < (inside := self.codes[~train] == each).sum() < len(inside):
                    scores[way, each] = roc_auc_score(inside, values)
        return np.asarray(scores.mean(axis=0))


def report_markers(types: CellTypes, markers: pd.DataFrame) -> Statement:
    sentences = []
    for name, own in list(markers.groupby("type", sort=False))[:_MOST_RECORDED]:
        for row in own.itertuples():
            output.record(f"marker_lead {name} {row.gene}", row.lead, n=row.cells)
        genes = [f"{own['gene'].iloc[0]} ({number(own['lead'].iloc[0])})", *own["gene"].iloc[1:]]
        sentences.append(f"{name}: {listed(genes, most=10)}")
    more = f"; the table has all {markers['type'].nunique()} types" if len(sentences) > 4 else ""
    text = f"Top markers, with the lead over the other cells in expression, {types.cells.scale}. "
    text += f"{'; '.join(sentences[:4])}{more}."
    output.caveat(
        "Types that were defined from these genes are bound to differ in them, so markers have no p, and "
        "their held-out score is optimistic."
    )
    scores = markers.loc[markers["rank"] == 1, "held_out_auroc_of_type"].dropna()
    write_up.results(
        f"Among {counted(len(types.codes), types.cells.kept.unit)} of {counted(len(types.names), 'type')}, "
        f"the top markers, with their lead in expression ({types.cells.scale}), were as follows. "
        f"{'; '.join(sentences)}.",
        f"The top marker's held-out AUROC was {write_up.median_and_spread(scores, 'type')}."
        if len(scores)
        else "",
    )
    if not len(scores):
        return Statement(
            verdict="Candidate markers only.", text=f"{text} None could be checked on other animals."
        )
    score = output.record("held_out_auroc", scores.median(), n=len(scores), chance=0.5).value
    text += (
        f" A top marker chosen in half of the {'cells' if types.animals is None else 'animals'} picks out its "
        f"type in the rest with an AUROC of {number(score)}"
        + (f" (median of {counted(len(scores), 'type')})" if len(scores) > 1 else "")
    )
    return Statement(verdict="Markers found." if score >= 0.7 else "No reliable markers.", text=f"{text}.")


def report_expressing(types: CellTypes, genes: list[int]) -> Statement:
    if types.cells.matrix.data.min() < 0:
        output.caveat(
            "These values are centred, so a share above zero is not a share that expresses the gene."
        )
    sentences, leaders = [], []
    for place in genes:
        gene, means, shares = types.cells.genes[place], types.means[:, place], types.shares[:, place]
        order, parts = np.argsort(-means, kind="stable")[:_MOST_RECORDED], []
        for each in order:
            name, size = types.names[each], int(types.sizes[each])
            output.record(f"share_expressing {gene} {name}", shares[each], n=size)
            output.record(f"mean_expression {gene} {name}", means[each], n=size)
            parts.append(f"{name} (mean {number(means[each])}; detected in {shares[each]:.0%} of {size:,})")
        leaders += [types.names[order[0]]] if shares.any() else []
        ranking = (
            f"is highest in {parts[0]}, then {listed(parts[1:3])}" if shares.any() else "is not detected"
        )
        sentences.append(f"{gene} {ranking}.")
    output.method(
        "measure",
        "Each type was described by its mean expression and by the share of its cells with a value above "
        "zero. No test was made.",
    )
    write_up.results(
        f"Means are of expression, {types.cells.scale}.",
        *(each.replace(" is ", " was ", 1) for each in sentences),
    )
    verdict = f"Highest in {leaders[0]}." if len(genes) == len(leaders) == 1 else "Expression by type."
    method = f"Means are of expression, {types.cells.scale}; they describe these cells, and no test was made."
    return Statement(verdict=verdict, text=" ".join([*sentences[:3], method]))


def _leads(means: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    sums = means * sizes[:, None]
    return np.asarray(means - (sums.sum(axis=0) - sums) / (sizes.sum() - sizes)[:, None])
