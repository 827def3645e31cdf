"""Genes measured in cells, and the tables that hold them."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import pandas as pd
from scipy import sparse

from nissl.data.plain.ids import words
from nissl.data.tables import Table, as_label
from nissl.errors import InputError

GENES = r"genes?( (ids?|names?|symbols?))?|symbols?|ensembl( gene)?( ids?)?"
_WELL_KNOWN = (
    r"ens[a-z]*g\d{6,}.*|actb|gapdh|malat1|snap25|gad[12]|gfap|mbp|pvalb|sst|vip|(slc|rp[ls]|kcn[a-z])\d\w*"
)
_STATISTICS = r"\b(p ?val(ue)?s?|p ?adj|fdr|fold|log ?2? ?fc)\b"


@dataclass(frozen=True)
class Layer:
    """Another matrix of the same cells. `counts` says that it holds the raw counts, and the main one does not."""

    name: str
    genes: list[str] = field(repr=False)
    load: Callable[[], Any] = field(repr=False)
    counts: bool = False


@dataclass(frozen=True)
class Expression:
    """`values` has a row for each of `cells` and a column for each of `genes`; sparse if the file is.

    `cells` is indexed by id, with the columns of `cell_table`, which lists `matched` of them.
    """

    name: str
    genes: list[str] = field(repr=False)
    cells: pd.DataFrame = field(repr=False)
    load: Callable[[], Any] = field(repr=False)
    cell_table: str = ""
    matched: int = 0
    layers: list[Layer] = field(default_factory=list, repr=False)

    @property
    def counts_layer(self) -> Layer | None:
        return next((each for each in self.layers if each.counts), None)

    def of_layer(self, layer: Layer) -> "Expression":
        return replace(self, name=layer.name, genes=layer.genes, load=layer.load, layers=[])

    @cached_property
    def values(self) -> Any:
        return self.load()

    def gene(self, name: str) -> pd.Series:
        """One gene's value in each cell."""
        places = places_of(name, self.genes)
        if len(places) != 1:
            raise InputError(f"{self.name} has {len(places) or 'no'} genes called {name!r}.")
        column = self.values[:, places]
        values = column.toarray() if sparse.issparse(column) else column
        return pd.Series(values.ravel(), index=self.cells.index, name=self.genes[places[0]])


def places_of(name: str, genes: Collection[str]) -> list[int]:
    """The columns of the genes spelled just so, or else in another case."""
    exact = [place for place, gene in enumerate(genes) if gene == name]
    return exact or [place for place, gene in enumerate(genes) if gene.casefold() == name.casefold()]


def expression_in(table: Table) -> Expression | None:
    frame = table.frame
    numeric = [name for name, kind in frame.dtypes.items() if kind.kind in "iuf"]
    labels = [name for name, kind in frame.dtypes.items() if kind.kind not in "iuf"]
    if len(numeric) < 5 or not 0 < len(labels) <= 3 or any(re.search(_STATISTICS, words(n)) for n in numeric):
        return None
    for name in labels:
        if re.fullmatch(GENES, words(name)) or _are_genes(frame[name].dropna().head(50_000)):
            if frame[name].nunique() < 0.9 * len(frame):
                return None
            cells = [each for each in numeric if not re.fullmatch(r"column 1|length|start|end", words(each))]
            genes = frame[name].fillna("").map(as_label).tolist()
            return Expression(table.name, genes, pd.DataFrame(index=cells), frame[cells].to_numpy().transpose)
    if _are_genes(numeric) and frame[labels[0]].is_unique:
        rows = frame[labels[1:]].set_axis(frame[labels[0]].map(as_label).tolist())
        return Expression(table.name, numeric, rows, lambda: frame[numeric].to_numpy())
    return None


def _are_genes(names: Iterable[str]) -> bool:
    return len({name for name in map(str, names) if re.fullmatch(_WELL_KNOWN, name, re.I)}) >= 3
