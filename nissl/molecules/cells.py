"""The rows of an expression matrix that an analysis uses, and what is known about them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from nissl import output
from nissl.data.dataset import Dataset
from nissl.data.plain.traces import precision_for
from nissl.data.plain.transcripts.expression import Expression
from nissl.data.plain.transcripts.genes import place_of
from nissl.designs.verdicts import write_up
from nissl.errors import InputError
from nissl.phrases import counted, left_out
from nissl.roles import only
from nissl.selection.rows import Selection, select
from nissl.tables.matching import annotations, words
from nissl.tables.table import Table, as_label

_ID = r"( (id|name|number|no|code|label))?"
ANIMAL = (
    rf"(\w+ )?(animal|mouse|rat|fish|fly|monkey|embryo|donor|subject|patient|participant|individual){_ID}"
)
_SAMPLE = rf"((bio|biological) ?)?(sample|replicate|rep|specimen|library|organoid){_ID}|orig ident"
_TYPES = (
    r"(\w+ )?(cell ?(type|class)|subclass|family)( (label|name|annotation))?",
    r"((rna|t|transcriptomic|neuron) )?(type|subtype|class|annotation|identity|population)( (label|name))?",
    rf"(\w+ )?(clusters?|leiden|louvain){_ID}",
)
_NO_TYPE = r"low ?quality|lowq|unassigned|unknown|unclassified|unlabell?ed|doublets?|outliers?"
_MOST_BULK_SAMPLES, _VALUES_AT_ONCE = 300, 100_000
# No logarithm of a count comes near this.
_LARGEST_LOG = 30


@dataclass(frozen=True)
class Cells:
    """The rows of a matrix in use. `kept` is indexed by row, and its unit says what one is: cell, sample or region."""

    expression: Expression
    kept: Selection
    matrix: Any
    genes: np.ndarray
    ids: Sequence[str] = ()
    where: Sequence[str] = ()

    @property
    def table(self) -> Table:
        return self.kept.table

    @property
    def rows(self) -> np.ndarray:
        return np.asarray(self.kept.group.index)

    @cached_property
    def values(self) -> Any:
        return (
            self.matrix if np.array_equal(self.rows, range(self.matrix.shape[0])) else self.matrix[self.rows]
        )

    @cached_property
    def are_counts(self) -> bool:
        parts = np.array_split(self.matrix.data, 1 + self.matrix.nnz // _VALUES_AT_ONCE)
        return all(np.array_equal(each, np.abs(np.rint(each))) for each in parts)

    @cached_property
    def depth(self) -> np.ndarray:
        return np.asarray(self.values.sum(axis=1), dtype=float)

    @property
    def _per(self) -> int:
        """Return the total that counts are scaled to. A million would inflate one molecule in a shallow cell."""
        return 1_000_000 if np.median(self.depth) >= 50_000 else 10_000

    @property
    def _needs_log(self) -> bool:
        return self.are_counts or bool(self.matrix.data.min() >= 0 and self.matrix.data.max() > _LARGEST_LOG)

    @property
    def scale(self) -> str:
        if self.are_counts:
            return f"log2(1 + {'CPM' if self._per > 10_000 else 'CP10k'})"
        return "log2(1 + value)" if self._needs_log else "as stored"

    @cached_property
    def logged(self) -> Any:
        values = self.values
        if not self._needs_log:
            return values
        scales = self._per / self.depth if self.are_counts else np.ones(len(self.rows))
        logs = np.repeat(scales.astype(precision_for(values.dtype, values.nnz)), np.diff(values.indptr))
        logs *= values.data
        np.log1p(logs, out=logs)
        logs /= math.log(2)
        return sparse.csr_array((logs, values.indices, values.indptr), values.shape)

    def annotated(self) -> Table:
        if self.table.frame.columns.empty:
            raise InputError(
                f"This needs a table that describes the cells or samples of {self.expression.name} by id."
            )
        return self.table

    def labels(self, column: str) -> np.ndarray:
        return np.asarray(self.table.labels(column).loc[self.rows], dtype=object)

    def drop(self, where: ArrayLike, reason: str) -> Self:
        kept = self.kept.drop(where, reason)
        if not len(kept.group):
            raise InputError(f"No {kept.unit} is left. {left_out(kept.exclusions)}")
        return self if kept is self.kept else replace(self, kept=kept)

    def having(self, *columns: str) -> Self:
        cells = self
        for column in map(self.table.column, filter(None, columns)):
            absent = cells.kept.rows[column].replace([np.inf, -np.inf], np.nan).isna()
            cells = cells.drop(absent, f"no value for {column}")
        return cells

    def typed(self, column: str) -> Self:
        """Drop the cells whose label is missing or names no type."""
        cells = self.having(column)
        for label in sorted(set(cells.labels(column))):
            if re.fullmatch(_NO_TYPE, words(label)):
                cells = cells.drop(cells.labels(column) == label, f"{label}: not a cell type")
        return cells

    def places(self, genes: Sequence[str]) -> list[int]:
        """Return the columns of the genes with these symbols or ids."""
        known = self.genes.tolist()
        return list(dict.fromkeys(place_of(each, known, self.ids, self.expression.name) for each in genes))

    def named(self, *patterns: str) -> list[str]:
        """Return the columns whose whole name fits the first pattern that any fits, so "mouse age" is no mouse."""
        for pattern in patterns:
            if found := [name for name in self.table.frame if re.fullmatch(pattern, words(name))]:
                return found
        return []

    def animal_column(self, given: str, ask: bool = True) -> str:
        """Return the column that says which animal or sample a row came from, or "" if none does."""
        if given:
            return self.table.column(given)
        found = self.named(ANIMAL) or [each for each in self.named(_SAMPLE) if self.repeats(each)]
        return (
            only("replicate", found, "the animal, donor or sample")
            if len(found) == 1 or (found and ask)
            else ""
        )

    def type_columns(self, holding: Sequence[str] = ()) -> list[str]:
        """Return the columns of cell types: those that hold the given labels, or else those with a usual name."""
        if holding:
            return self.holding(holding)
        found = (self.named(pattern) for pattern in _TYPES)
        varied = ([each for each in some if self.repeats(each) and self._varies(each)] for some in found)
        return next(filter(None, varied), [])

    def holding(self, labels: Sequence[str]) -> list[str]:
        wanted = {part.casefold() for label in labels for part in label.split("|")}
        frame = self.table.frame
        return [
            name for name in frame if wanted <= {as_label(each).casefold() for each in frame[name].unique()}
        ]

    def repeats(self, column: str) -> bool:
        return not self.table.frame[column].dropna().is_unique

    def _varies(self, column: str) -> bool:
        return bool(self.kept.rows[column].nunique() > 1)

    def details(self) -> list[str]:
        kind = "counts" if self.are_counts else "values taken as already normalised"
        if layer := self.expression.counts_layer:
            kind += f", and not the counts in {layer.name}"
        size = f"{counted(len(self.rows), self.kept.unit)} and {counted(len(self.genes), 'gene')}"
        return [f"{size} of {self.expression.name}: {kind}", *filter(None, [left_out(self.kept.exclusions)])]

    def report(self, is_scaled: bool = True) -> None:
        """Report the rows in use. `is_scaled` says whether each row's counts were scaled and logged."""
        self.kept.report()
        output.exclude(len(self.expression.genes) - len(self.genes), "gene", "has missing values")
        output.note(f"{self.details()[0]}.")
        kind = "counts" if self.are_counts else "normalised values"
        output.method(
            "data",
            f"The data were the {kind} of {counted(len(self.genes), 'gene')} in "
            f"{counted(len(self.rows), self.kept.unit)}, from {self.expression.name}.",
        )
        write_up.record_conditions(f"{self.kept.unit.capitalize()}s", self.where)
        if self.are_counts and is_scaled:
            output.method(
                "preprocessing",
                f"Each {self.kept.unit}'s counts were scaled to a total of {self._per:,}, and taken as log2(1 + x).",
            )
        elif not self.are_counts:
            output.method("preprocessing", f"Values were taken as {self.scale.removeprefix('as ')}.")


def read_cells(expression: Expression, where: Sequence[str], table: Table | None = None) -> Cells:
    """Return the rows that meet `where`. `table` replaces the annotations, row for row."""
    matrix = sparse.csr_array(expression.values, dtype=np.float32)
    whole = np.setdiff1d(np.arange(matrix.shape[1]), matrix.indices[~np.isfinite(matrix.data)])
    if len(whole) < matrix.shape[1] or not (matrix.has_canonical_format and matrix.data.all()):
        # A copy, since the file's own matrix may be read again.
        matrix = matrix[:, whole]
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    if not matrix.nnz:
        raise InputError(f"Every gene of {expression.name} is zero throughout or has missing values.")
    table = table or annotations_of(expression)
    kept = select(table, _row_noun(expression, matrix), "", [], where)
    genes = np.array(expression.genes, object)[whole]
    ids = [expression.ids[at] for at in whole] if expression.ids else []
    cells = Cells(expression, replace(kept, table=table), matrix, genes, ids, where)
    empty = np.diff(matrix.indptr)[cells.rows] == 0
    return cells.drop(empty & cells.are_counts, "no counts")


def annotations_of(expression: Expression, data: Dataset | None = None) -> Table:
    """Return the table that describes the cells. With `data`, join its other tables' numeric columns by id."""
    frame = expression.cells.reset_index(drop=True)
    for table in data.tables if data and expression.cells.index.is_unique else ():
        if table.name not in (expression.name, expression.cell_table):
            more = annotations(list(expression.cells.index), [table])[0].reset_index(drop=True)
            clashes = {name: f"{name} ({table.name})" for name in more if name in frame}
            frame = frame.join(more.rename(columns=clashes).select_dtypes("number"))
    return Table(f"the annotations of {expression.name}", frame)


def pooled(values: Any, groups: np.ndarray, mean: bool = True) -> np.ndarray:
    """Return the mean or the sum of each group's rows. `groups` counts from 0, and -1 is no group."""
    sizes = np.bincount(groups[groups >= 0])
    sums = np.zeros((len(sizes), values.shape[1]))
    step = max(1, 10 * _VALUES_AT_ONCE * len(groups) // max(1, values.nnz))
    for group, total in enumerate(sums):
        rows = np.flatnonzero(groups == group)
        for own in (values[rows[at : at + step]] for at in range(0, len(rows), step)):
            total += np.bincount(own.indices, own.data, len(total))
    return sums / np.maximum(sizes, 1)[:, None] if mean else sums


def most_variable(cells: Cells, count: int) -> np.ndarray:
    """Return the log expression of the genes that vary most, as a dense matrix."""
    every = np.zeros(len(cells.rows), int)
    variance = pooled(cells.logged.power(2), every)[0] - pooled(cells.logged, every)[0] ** 2
    return np.asarray(
        cells.logged[:, np.argsort(-variance, kind="stable")[:count]].astype(np.float32).toarray()
    )


def _row_noun(expression: Expression, matrix: Any) -> str:
    frame = expression.cells
    # The reader itself calls the ids of an AnnData file "cell".
    frame = frame.iloc[:, 1:] if expression.cell_table.endswith(":obs") else frame
    ids = [words(name) for name, values in frame.items() if values.dropna().is_unique]
    if any(re.fullmatch(rf"(cell|neuron|nucleus|(cell )?barcode){_ID}", name) for name in ids):
        return "cell"
    if any(re.fullmatch(rf"(brain )?(region|area|parcel|structure|roi|acronym){_ID}", name) for name in ids):
        return "region"
    if all(re.search(r"[ACGT]{12}", str(each)) for each in frame.index[:20]):
        return "cell"
    if len(frame) > _MOST_BULK_SAMPLES:
        return "cell"
    filled = matrix.nnz / (matrix.shape[0] * np.count_nonzero(np.bincount(matrix.indices)))
    return "sample" if filled > 0.6 else "cell"
