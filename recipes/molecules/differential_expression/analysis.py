"""Differential expression between two conditions, with animals as the replicates."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

import nissl
from nissl.errors import InputError
from nissl.extras import missing, require
from nissl.findings import ALPHA, Preview, Statement
from nissl.molecules.parameters import OfPseudobulk
from nissl.phrases import counted, evidence, listed

if TYPE_CHECKING:
    from nissl.molecules.pseudobulk import Pseudobulk

_USUAL = "condition|genotype|treatment|group|diagnosis|disease|status|stim|stimulation|drug"
_BASELINE = r"control|ctrl?|wt|wild.?type|vehicle|veh|saline|sham|healthy|untreated|naive|baseline|pre|before"


class Parameters(OfPseudobulk):
    target: str = Field("", description="The column that holds the conditions")
    groups: list[str] = Field(
        [], max_length=2, description="Two of its values, or one to set against the rest; A|B pools two"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    bulk, target, names = _select(data, parameters)
    sizes = [
        f"{name}: {counted(int(np.sum(bulk.condition == at)), 'sample')}" for at, name in enumerate(names)
    ]
    genes = listed(bulk.cells.genes[bulk.cells.places(parameters.genes)]) or counted(
        len(bulk.testable), "gene"
    )
    differing = [each.column for each in bulk.confounds(target, names)]
    warnings = [f"The groups also differ in {listed(differing)}"] if differing else []
    return Preview(
        title=f"Differential expression, {names[0]} vs {names[1]}",
        unit=bulk.replicate or "sample",
        details=[*bulk.details(), "; ".join(sizes), f"{_method(bulk)}; FDR over {genes}", *warnings],
        settled={"expression": bulk.cells.expression.name, "target": target, "replicate": bulk.replicate},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl.designs.relations.confounds import worded
    from nissl.designs.reporting.wording import cannot_tell
    from nissl.designs.verdicts import write_up
    from nissl.molecules.figures import change_name, contrast_figure
    from nissl.molecules.models import contrast

    bulk, target, names = _select(data, parameters)
    bulk.report(target)
    tests = bulk.among(contrast(bulk), parameters.genes)
    obstacle, caveats = worded(bulk.confounds(target, names))
    for caveat in caveats:
        nissl.caveat(caveat)
    nissl.exclude(int(tests["change"].isna().sum()), "gene", "the fit did not converge")
    nissl.exclude(
        int((tests["p"].isna() & tests["change"].notna()).sum()), "gene", "one sample is an outlier"
    )
    if (tests := tests.dropna(subset="p")).empty:
        raise InputError(
            "In every gene asked for, one sample is an outlier or the fit did not converge, so there is no valid test."
        )

    passed = tests[tests["q"] < ALPHA]
    if not parameters.genes:
        nissl.record("genes_differing", len(passed), p=tests["q"].min(), n=bulk.n)
    strongest, written = [], []
    for row in tests.head(max(10, len(parameters.genes))).itertuples():
        name = f"{change_name(bulk).replace(' ', '_')} {row.gene}"
        finding = nissl.record(name, row.change, interval=(row.low, row.high), p=row.q, n=bulk.n)
        strongest.append(f"{row.gene} {evidence(finding, 'FDR')}")
        size = write_up.tabled(
            f"{change_name(bulk).capitalize()} of {row.gene}", finding, "two-sided t test", correction="FDR"
        )
        written.append(f"{size} for {row.gene}")
    higher = int(nissl.record("genes_higher", (passed["change"] > 0).sum(), n=bulk.n).value)
    nissl.record("genes_lower", len(passed) - higher, n=bulk.n)
    nissl.record("genes_tested", len(tests))
    nissl.save_figure(contrast_figure(bulk, tests, names), "differential_expression")
    nissl.save_table(tests, "genes")

    sides = [
        f"{name} ({counted(int(np.sum(bulk.condition == at)), 'sample')})" for at, name in enumerate(names)
    ]
    nissl.method("measure", f"The contrast was {sides[0]} minus {sides[1]}.")
    write_up.results(
        f"Of {counted(len(tests), 'gene')} tested over {bulk.who}, {higher:,} were higher and "
        f"{len(passed) - higher:,} lower in {sides[0]} than in {sides[1]}, at a false discovery rate of 5%.",
        f"By ascending p, the {change_name(bulk)} was {listed(written[: len(parameters.genes) or 3], most=40)}.",
    )
    text = (
        f"Of {counted(len(tests), 'gene')} tested, {higher or 'none'} came out higher and "
        f"{len(passed) - higher or 'none'} lower in {names[0]} than in {names[1]}, at a false discovery rate of 5%. "
        f"The strongest, by p, with the "
        f"{change_name(bulk)}: {listed(strongest[: np.clip(len(passed), 1, 3)])}. "
        f"{_method(bulk)}, over {bulk.who}{', paired' if bulk.paired else ''}; intervals are not corrected."
    )
    if obstacle:
        return cannot_tell(obstacle, text)
    return Statement(
        verdict="Expression differs." if len(passed) else "No evidence of a difference.", text=text
    )


def _select(data: "nissl.Dataset", parameters: Parameters) -> tuple["Pseudobulk", str, list[str]]:
    from nissl.molecules.cells import read_cells
    from nissl.molecules.pseudobulk import MIN_REPLICATES, pool
    from nissl.selection.columns import column_for
    from nissl.selection.rows import select

    expression = data.expression_matrix(parameters.expression, counts=not missing("genes"))
    cells = read_cells(expression, parameters.where)
    table, groups = cells.annotated(), parameters.groups
    holding = cells.holding(groups) if groups else []
    given = parameters.target or (holding[0] if len(holding) == 1 else "")
    target = column_for(table, "target", given, "the condition", _USUAL, holds="groups")
    cells = cells.typed(target) if target in cells.type_columns() else cells.having(target)
    chosen = select(replace(table, frame=cells.kept.rows), cells.kept.unit, target, groups, [])
    names, condition = chosen.names, chosen.group.reindex(cells.rows)
    if len(groups) == 1:
        others = sorted(set(cells.labels(target)[condition.isna()]))
        names, condition = [*names, others[0] if len(others) == 1 else "the rest"], condition.fillna(1)
    if len(names) != 2:
        raise InputError(f"This compares two groups, and {target} has {listed(names)}. Name two of them.")
    if not groups and re.fullmatch(_BASELINE, names[0], re.I):
        names, condition = names[::-1], 1 - condition
    bulk = pool(cells.drop(condition.isna(), f"neither {names[0]} nor {names[1]}"), condition, parameters)
    for at, name in enumerate(names):
        if (count := int(np.sum(bulk.condition == at))) < MIN_REPLICATES:
            raise InputError(
                f"{name} has {counted(count, 'replicate')} ({bulk.replicate or 'sample'}), and this needs "
                f"{MIN_REPLICATES} in each group. Cells of one animal are not replicates."
            )
    bulk.design(bulk.condition)
    if bulk.cells.are_counts:
        require("genes", "Differential expression of counts")
    return bulk, target, names


def _method(bulk: "Pseudobulk") -> str:
    return "PyDESeq2 on summed counts" if bulk.cells.are_counts else "Moderated t test on mean expression"
