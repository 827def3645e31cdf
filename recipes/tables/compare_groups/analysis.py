"""Put the columns of a table through any design, with the animal or person as the unit."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.designs.named_tests import replacement
from nissl.designs.parameters import DesignParameters, TableParameters
from nissl.errors import Ambiguous, InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Condition
from nissl.phrases import listed
from nissl.roles import Names

if TYPE_CHECKING:
    from nissl.designs.sources import Source

_USUAL_TARGETS = "group|genotype|condition|treatment|diagnosis|dx"
_EACH_OTHER = "with each other"


class Parameters(DesignParameters, TableParameters):
    measures: Annotated[list[str], Names("column")] = Field(
        [],
        description="Numbers or yes/no columns (all numbers if empty); with no target, they are the groups",
    )
    named_test: str = Field(
        "", description="The test that was asked for; it is said if the design gets another"
    )


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing
    from nissl.study.measured import Measured

    source, settled = _settle(data, parameters)
    plan = analysing.preview(Measured(source.table), settled)
    target = "" if settled.target == "column" else settled.target
    if settled.groups == parameters.measures != settled.measures:
        target = ""
    return source.preview(
        plan.title,
        plan.unit,
        [*plan.details, _replacement(source, settled)],
        **{**plan.settled, "target": target},
    )


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    from nissl import output
    from nissl.designs import wide

    source, settled = _settle(data, parameters)
    if settled.measures == [wide.VALUE] and source.has(wide.GROUP):
        columns = listed(source.table.frame[wide.GROUP].unique(), most=40)
        output.method(
            "data", f"The table's columns {columns} held one measure, and became the levels of a factor."
        )
    if replaced := _replacement(source, settled):
        output.caveat(replaced)
    return source.analyse(settled)


def _replacement(source: "Source", parameters: Parameters) -> str:
    """Return which test takes the place of the one that was named, if any does. Only a fit can tell."""
    from nissl import output
    from nissl.designs import analysing
    from nissl.study.measured import Measured

    if not parameters.named_test or parameters.analysis != "compare":
        return ""
    measured = Measured(source.table)
    prepared = analysing.prepare(measured, parameters)
    for outcome in prepared.outcomes:
        with output.muted(), suppress(InputError):
            result, *_ = analysing.results_of(measured, replace(prepared, outcomes=[outcome]), parameters)
            methods = [each.test.method for each in result.estimates if each.test]
            return replacement(parameters.named_test, methods, result.design.unit)
    return ""


def _settle(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Source, Parameters]":
    """Return the table, with a row for each value, and the parameters with the column of its groups."""
    from nissl.designs import courses, sources, wide
    from nissl.selection.rows import with_column

    target, measures, groups = parameters.target, parameters.measures, parameters.groups
    further = [*parameters.factors, *parameters.predictors]
    if target == _EACH_OTHER or (wide.GROUP in parameters.factors and not target):
        target = wide.GROUP
    further = [name for name in further if name not in (target, wide.GROUP)]
    table = parameters.table
    if len(measures) > 1 and target in ("", wide.GROUP):
        found = sources.sources(data, parameters.session, table)
        if not any(each.has(measures[0]) for each in found) and (
            headed := [each for each in found if wide.are_headings(each.table, measures)]
        ):
            chosen = sources.pick(headed, "the table to use").table
            table, target, groups = chosen.name, "group", measures
            measures = list(chosen.frame.select_dtypes("number").columns[-1:])
    named = [*measures, *further, *parameters.covariates]
    # A question that sets two columns against each other has the target "column".
    named.insert(len(measures), "" if target == wide.GROUP else target)
    named.append("" if parameters.unit == "rows" else parameters.unit)
    source = sources.source_for(data, table, parameters.session, named, parameters.where)
    where = [str(with_column(source.table, each)) for each in parameters.where]
    parameters = parameters.model_copy(update={"where": where})
    by = [source.table.column(name) for name in (target, *further) if source.has(name)]
    if parameters.analysis == "describe" and (course := courses.as_course(source.table, measures, by)):
        factors = [*(name for name in by if name != course[1]), course[1]]
        target = target if source.has(target) else ""
        update = {"target": target, "measures": [wide.VALUE], "factors": factors, "predictors": []}
        return replace(source, table=course[0]), parameters.model_copy(update=update)
    needs_groups = parameters.analysis == "compare" and parameters.against is None and not further
    is_pair = needs_groups and not target and len(measures) == 2 and parameters.pairing == "paired"
    columns = (
        wide.group_columns(source.table, measures, _USUAL_TARGETS) if needs_groups and not target else []
    )
    are_repeats = parameters.analysis == "reliability" and len(measures) > 1 and not target and not further
    is_further = wide.GROUP in parameters.factors and target != wide.GROUP
    if is_pair or are_repeats or ((target == wide.GROUP or is_further) and not source.has(wide.GROUP)):
        columns = [source.table.column(name) for name in measures]
    pairing: str = "paired" if are_repeats else parameters.pairing
    if pairing == "paired" and not columns:
        source = replace(source, table=wide.paired_by_place(source.table, groups))
    if columns:
        about = [*further, *parameters.covariates, *([target] if is_further else [])]
        pairing = wide.pairing_of(source.table, columns, pairing, about)
        about += [Condition.parse(each).column for each in parameters.where]
        keep = [source.table.column(name) for name in [*about, parameters.unit] if source.has(name)]
        source = replace(source, table=wide.stacked(source.table, columns, pairing, keep))
        measures = [wide.VALUE]
        if not is_further:
            target, groups = wide.GROUP, groups or columns
    if target or needs_groups:
        target = _target(source, target, measures)
    settled = {"target": target, "measures": measures, "groups": groups, "pairing": pairing}
    return source, parameters.model_copy(update=settled)


def _target(source: "Source", target: str, measures: list[str]) -> str:
    """Return the column of the groups. Where that is in doubt, the measures' own columns are among the choices."""
    from nissl.designs import wide
    from nissl.selection.columns import column_for

    try:
        return column_for(source.table, "target", target, "the group", _USUAL_TARGETS, holds="groups")
    except Ambiguous as doubt:
        if len(measures) < 2 or source.has(wide.GROUP):
            raise
        question = f"{doubt.question} Or are {listed(measures)} to be compared with each other?"
        raise Ambiguous(question, "target", [*doubt.options, _EACH_OTHER]) from doubt
