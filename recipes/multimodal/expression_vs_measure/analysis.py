"""Gene expression against a measure of anatomy or physiology, across and within cell types."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.molecules.parameters import OfExpression
from nissl.parameters import Folds
from nissl.phrases import counted, evidence, listed
from nissl.roles import Names, only

if TYPE_CHECKING:
    import pandas as pd

    from nissl.molecules.cells import Cells

_FEWEST_ROWS, _MOST_ROWS = 10, 100_000


class Parameters(OfExpression):
    target: str = Field(
        "", description="The measure: a numeric column of the annotations or of another table"
    )
    types: Annotated[
        str,
        Names(
            "column", cues=("within", "within each", "stratified by", "inside", "is it just"), cued_only=True
        ),
    ] = Field("", description="The column of cell types, to correlate within them too")
    covariates: list[str] = Field([], description="Columns to adjust for")
    folds: Folds = 5


@dataclass(frozen=True)
class _Study:
    """`units` names each row's unit of inference, and `doubt` says why there is no test."""

    cells: "Cells"
    target: str
    types: str
    replicate: str
    units: np.ndarray
    doubt: str

    @property
    def n(self) -> int:
        return len(set(self.units))


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    study = _select(data, parameters)
    cells = study.cells
    genes = listed(cells.genes[cells.places(parameters.genes)])
    adjusted = listed([*parameters.covariates, *(["sequencing depth"] if cells.are_counts else [])])
    method = "Spearman correlation" + (f", also within {study.types}" if study.types else "")
    test = (
        study.doubt or f"FDR; the unit of inference is {study.replicate or cells.kept.unit} (n = {study.n:,})"
    )
    return Preview(
        title=f"{genes or 'Gene expression'} against {study.target}",
        unit=study.replicate or cells.kept.unit,
        details=[*cells.details(), method + (f"; adjusted for {adjusted}" if adjusted else ""), test]
        + ([] if genes else [f"Ridge prediction from the most variable genes, in {parameters.folds} folds"]),
        settled={"expression": cells.expression.name}
        | {"target": study.target, "types": study.types, "replicate": study.replicate},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    import pandas as pd

    from nissl.designs.verdicts import write_up
    from nissl.molecules.association import correlations, nuisance, predict
    from nissl.molecules.cells import most_variable
    from nissl.molecules.figures import association_figure

    study = _select(data, parameters)
    cells, unit = study.cells, study.cells.kept.unit
    measure = cells.table.numbers(study.target)[cells.rows]
    genes = np.array(cells.places(parameters.genes), int)
    if not len(genes):
        genes = np.flatnonzero((cells.values != 0).sum(axis=0) >= max(5, 0.05 * len(measure)))
        nissl.exclude(len(cells.genes) - len(genes), "gene", f"detected in too few {unit}s")
        if not len(genes):
            raise InputError(f"No gene is detected in enough {unit}s for a screen.")
    cells.report()
    which = (
        "named genes"
        if parameters.genes
        else f"genes that were detected in 5% of the {unit}s (and in at least five)"
    )
    nissl.method(
        "measure",
        f"Each of the {len(genes):,} {which} was related to {study.target} by Spearman's correlation over {unit}s.",
    )
    if not study.doubt:
        nissl.method("statistics", f"The independent unit was {study.replicate or f'the {unit}'}.")
    if study.doubt or not study.replicate:
        nissl.caveat(
            study.doubt
            or f"No animals are named, so {unit}s count as independent: this is no claim about animals."
        )

    tests, predictions, sentences, written = {}, [], [], []
    for scope, types in {"": "", "_within_types": study.types}.items() if study.types else [("", "")]:
        design = nuisance(cells, parameters.covariates, types)
        found = correlations(cells, genes, measure.to_numpy(), design, None if study.doubt else study.units)
        found = found.iloc[np.argsort(-found["r"].abs().to_numpy(), kind="stable")]
        tests[scope] = (
            found.sort_values("q", key=lambda q: q >= ALPHA, kind="stable") if "q" in found else found
        )
        said, paragraph = _report(study, tests[scope], scope, bool(parameters.genes))
        if not parameters.genes and study.n > 1:
            held = predict(
                most_variable(cells, 1000), measure.to_numpy(), design, study.units, parameters.folds
            )
            interval = None if study.doubt else held.interval
            r2 = nissl.record(f"held_out_r2{scope}", held.r2, interval=interval, n=study.n)
            said += f"; together the genes predict it with a held-out R² of {evidence(r2)}"
            predictions.append(held)
            size = write_up.tabled(f"Held-out R²{scope.replace('_', ' ')}", r2)
            paragraph += f" Together the genes predicted it with a held-out R² of {size}."
        where = f"Within {study.types}" if types else f"Across {counted(len(measure), unit)}"
        sentences.append(f"{where}, {said}.")
        written.append(f"{where} (n = {study.n:,} independent units), {paragraph}")
    write_up.results(*written)

    best = tests[""].index[0]
    values = pd.Series(cells.logged[:, [best]].toarray().ravel(), name=f"{cells.genes[best]}, {cells.scale}")
    labels = pd.Series(cells.labels(study.types)) if study.types else None
    figure = association_figure(
        values, measure, labels, tests, cells.genes, predictions[0] if predictions else None, unit
    )
    nissl.save_figure(figure, "association")
    table = pd.concat([each.add_suffix(scope) for scope, each in tests.items()], axis=1)
    nissl.save_table(table.set_axis(pd.Index(cells.genes[table.index], name="gene")).reset_index(), "genes")
    if study.doubt:
        return Statement(verdict="Described, not tested.", text=" ".join(sentences))
    across, *within = (bool((each["q"] < ALPHA).any()) for each in tests.values())
    verdict = "They are related." if across else "No evidence of a relation."
    if within and (across or within[0]):
        both = (
            "Related, also within cell types."
            if within[0]
            else "Related across cell types; not shown within."
        )
        verdict = both if across else "Related within cell types only."
    units = f"The unit of inference is {study.replicate or unit} (n = {study.n:,})."
    return Statement(verdict=verdict, text=" ".join([*sentences, units]))


def _report(study: _Study, tests: "pd.DataFrame", scope: str, named: bool) -> tuple[str, str]:
    """Record the correlations, and return them in words: for the answer, and for a paper."""
    from nissl.designs.verdicts import write_up

    opening, parts, written = "", [], []
    if not named and not study.doubt:
        count = int((tests["q"] < ALPHA).sum())
        nissl.record(f"genes_related{scope}", count, p=tests["q"].min(), n=study.n)
        opening = f"{count:,} of {counted(len(tests), 'gene')} pass a false discovery rate of 5%, and "
    for row in (tests if named else tests.head(10)).itertuples():
        gene = study.cells.genes[row.Index]
        test = {} if study.doubt else {"interval": (row.low, row.high), "p": row.q}
        finding = nissl.record(f"correlation{scope} {gene}", row.r, n=study.n, **test)
        parts.append(f"{evidence(finding, 'FDR')} for {gene}")
        size = write_up.tabled(
            f"Spearman r of {gene}{scope.replace('_', ' ')}", finding, "two-sided t test", correction="FDR"
        )
        written.append(f"{size} for {gene}")
    which = "Spearman's r" if named else "the strongest Spearman's r"
    return (
        f"{opening}{which} with {study.target} is {listed(parts[: 3 if named else 1])}",
        f"{opening.replace(' pass ', ' passed ')}{which} with {study.target} was "
        f"{listed(written if named else written[:3], most=40)}.",
    )


def _select(data: "nissl.Dataset", parameters: Parameters) -> _Study:
    from nissl.molecules.association import MIN_ANIMALS
    from nissl.molecules.cells import annotations_of, read_cells
    from nissl.selection.columns import columns_of

    expression = data.expression_matrix(parameters.expression)
    cells = read_cells(expression, parameters.where, annotations_of(expression, data))
    replicate, table = cells.animal_column(parameters.replicate), cells.annotated()
    measures = [parameters.target] if parameters.target else columns_of(table, "numbers")
    target = table.column(only("target", [each for each in measures if each != replicate], "the measure"))
    likely = [parameters.types] if parameters.types else cells.type_columns()
    types = table.column(only("types", likely, "the cell type")) if likely else ""
    cells = (cells.typed(types) if types else cells).having(target, replicate, *parameters.covariates)
    rows, unit = len(cells.rows), cells.kept.unit
    if not _FEWEST_ROWS <= rows <= _MOST_ROWS or table.numbers(target)[cells.rows].nunique() < 2:
        raise InputError(
            f"This needs {_FEWEST_ROWS} to {_MOST_ROWS:,} {unit}s that vary in {target}, and has {rows:,}."
        )
    units, doubt = cells.labels(replicate) if replicate else cells.rows, ""
    if len(set(units)) < MIN_ANIMALS:
        doubt = f"A test needs {MIN_ANIMALS} or more of {replicate}, and there are {len(set(units))}, so there is no p."
    elif unit == "region":
        doubt = (
            "Neighbouring regions are alike, so there is no valid p, and held-out prediction is optimistic."
        )
    return _Study(cells, target, types, replicate, units, doubt)
