"""Genes whose expression changes with age or stage, grouped by the shape of the change."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import Ambiguous, InputError
from nissl.findings import ALPHA, Preview, Statement
from nissl.molecules.parameters import OfPseudobulk
from nissl.phrases import counted, evidence, listed, number
from nissl.roles import only

if TYPE_CHECKING:
    from nissl.molecules.pseudobulk import Pseudobulk

_USUAL = r"(.* )?(age|stage|time ?point|dpf|hpf|div|pcw)( .*)?", r"(.* )?(days?|weeks?|months?)|time( \w+)?"


class Parameters(OfPseudobulk):
    target: str = Field("", description="The column that holds the age or stage")
    groups: list[str] = Field(
        [], description="The stages to use (all if empty), in order if names do not say"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    bulk, target, stages = _select(data, parameters)
    genes = listed(bulk.cells.genes[bulk.cells.places(parameters.genes)]) or counted(
        len(bulk.testable), "gene"
    )
    order = (
        " < ".join(stages) if len(stages) <= 12 else f"{len(stages)} values from {stages[0]} to {stages[-1]}"
    )
    return Preview(
        title=f"Expression over {target}",
        unit=bulk.replicate or "sample",
        details=[*bulk.details(), f"Order: {order}", f"Moderated F test of any change; FDR over {genes}"],
        settled={"expression": bulk.cells.expression.name, "target": target, "replicate": bulk.replicate},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.verdicts import write_up
    from nissl.molecules.clusters import shapes
    from nissl.molecules.figures import course_figure
    from nissl.molecules.stages import courses, shape_of

    bulk, target, stages = _select(data, parameters)
    bulk.report(target)
    nissl.method("data", f"The levels of {target} were, in order, {listed(stages, most=30)}.")
    tests, fitted = courses(bulk)
    tests = bulk.among(tests, parameters.genes)
    fitted = fitted.loc[tests.index].set_axis(stages, axis=1)

    passed = tests["q"] < ALPHA
    if not parameters.genes:
        nissl.record("genes_changing", passed.sum(), p=tests["q"].min(), n=bulk.n)
    strongest, written = [], []
    for row, course in zip(
        tests.head(max(10, len(parameters.genes))).itertuples(), fitted.values, strict=False
    ):
        finding = nissl.record(f"fitted_range {row.gene}", np.ptp(course), p=row.q, n=bulk.n)
        does = shape_of(course) if row.q < ALPHA else "varies"
        strongest.append(f"{row.gene} {does} by {evidence(finding, 'FDR')}")
        size = write_up.tabled(
            f"Fitted range of {row.gene}", finding, f"F = {number(row.F)}", correction="FDR"
        )
        written.append(f"{size} for {row.gene}")
    nissl.record("genes_tested", len(tests))
    text = (
        f"{passed.sum():,} of {counted(len(tests), 'gene')} changed over {target} ({stages[0]} to {stages[-1]}) at "
        f"a false discovery rate of 5%, in {bulk.who}. In fitted expression, {bulk.scale}, "
        f"{listed(strongest[: np.clip(passed.sum(), 1, 3)])}."
    )

    by_shape = {}
    if passed.sum() >= 4 and len(stages) > 2:
        standard = fitted[passed].div(fitted[passed].std(axis=1), axis=0).to_numpy()
        labels, stability = shapes(standard)
        # One or two stray genes make no shape. The largest come first.
        for each in range(max(1, int(np.sum(np.bincount(labels) >= 3)))):
            own = standard[labels == each]
            by_shape[f"{each + 1}: {shape_of(own.mean(axis=0))}"] = own
            nissl.record(f"genes_in_shape {each + 1}", len(own))
        tests.loc[passed, "shape"] = np.array([*by_shape, "other"])[np.minimum(labels, len(by_shape))]
        nissl.record("shape_stability", stability, chance=0)
        sizes = listed(f"{name.partition(' ')[2]} ({len(own):,})" for name, own in by_shape.items())
        text += f" The main shapes are {sizes}; this grouping is descriptive, with a stability of {number(stability)}."
    write_up.results(
        f"Of {counted(len(tests), 'gene')} tested in {bulk.who}, {passed.sum():,} changed over {target} at a "
        "false discovery rate of 5%.",
        f"By ascending p, the range of fitted expression, {bulk.scale}, was "
        f"{listed(written[: len(parameters.genes) or 3], most=40)}.",
        f"The changing genes were grouped by shape as {sizes}, with a stability of {number(stability)}."
        if by_shape
        else "",
    )
    nissl.save_figure(course_figure(bulk, fitted, by_shape, target), "courses")
    nissl.save_table(tests.join(fitted.add_prefix("fitted at ")), "genes")
    return Statement(verdict="Expression changes." if passed.any() else "No evidence of change.", text=text)


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Pseudobulk", str, list[str]]:
    import pandas as pd

    from nissl.molecules.cells import read_cells
    from nissl.molecules.pseudobulk import pool
    from nissl.molecules.stages import curve_basis, in_order
    from nissl.selection.rows import select

    cells = read_cells(data.expression_matrix(parameters.expression, counts=True), parameters.where)
    table = cells.annotated()
    if not (likely := [parameters.target] if parameters.target else cells.named(*_USUAL)):
        raise Ambiguous("Which column is the age or stage?", "target", list(table.frame))
    target = table.column(only("target", likely, "the age or stage"))
    cells = cells.having(target)
    if parameters.groups:
        chosen = select(replace(table, frame=cells.kept.rows), cells.kept.unit, target, parameters.groups, [])
        cells = cells.drop(~np.isin(cells.rows, chosen.group.index), "another stage")
    labels = pd.Series(cells.labels(target), cells.rows)
    if stages := in_order(list(labels.unique())):
        condition = labels.map({stage: at for at, stage in enumerate(stages)})
    elif parameters.groups:
        stages, condition = chosen.names, chosen.group
    else:
        raise InputError(f"The order of {target} is not clear from its values. List them in order.")
    bulk = pool(cells, condition, parameters)
    bulk.design(curve_basis(bulk))
    return bulk, target, [stages[each] for each in np.unique(bulk.condition)]
