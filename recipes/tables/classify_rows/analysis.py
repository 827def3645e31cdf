"""Classify a column of a table from its columns of numbers."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.designs.parameters import DesignParameters, NestedParameters
from nissl.errors import InputError
from nissl.findings import Preview, Statement
from nissl.parameters import Folds
from nissl.roles import Names

if TYPE_CHECKING:
    from nissl.designs.sources import Source
    from nissl.study.measured import Measured


class Parameters(NestedParameters):
    target: str = Field(description="The column that holds the classes")
    groups: list[str] = Field([], description="Its values to tell apart (all if empty); A|B pools two")
    features: Annotated[list[str], Names("column", "numbers", ("from", "using", "based on", "with"))] = Field(
        [],
        description="Columns to classify from (if empty, the numbers of `table` that are no ids or giveaways)",
    )
    folds: Folds = 5
    permutations: int = Field(100, ge=20, le=100_000, description="Size of the null distribution")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing

    source, measured, asked = _settle(data, parameters)
    plan = analysing.preview(measured, asked)
    return source.preview(f"Classify {asked.target} from {source.table.name}", plan.unit, plan.details)


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    source, measured, asked = _settle(data, parameters)
    return source.analyse(asked, measured)


def _settle(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Source, Measured, DesignParameters]":
    """Return the table of features with the classes joined to it, its own measures, and the engine's question."""
    from nissl.designs import analysing, sources
    from nissl.study.inference import variable_of
    from nissl.study.measured import Measured

    name, target = parameters.table, parameters.target
    if not name and not parameters.features:
        every = sources.sources(data, parameters.session)
        labelled = [each for each in every if each.has(target)]
        fitting = [
            each
            for each in every
            if analysing.measures_of(each.table, [target])
            and (each.has(target) or any(sources.joined(each, other) for other in labelled))
        ]
        name = sources.pick(fitting, "the table to classify from").table.name if fitting else ""
    used = [target, *parameters.covariates, "" if parameters.unit == "rows" else parameters.unit]
    source = sources.source_for(
        data, name, parameters.session, [*parameters.features, *used], parameters.where
    )
    table, own = source.table, sources.sources(data, parameters.session, source.table.name)[0]
    features = parameters.features or [name for name in analysing.measures_of(table, used) if own.has(name)]
    if not features:
        raise InputError(f"{table.name} has no columns of numbers to classify from.")
    shared = parameters.model_dump(include={"where", "covariates", "unit", "groups", "folds", "robustness"})
    asked = DesignParameters(
        analysis="predict", target=table.column(target), measures=parameters.features, **shared
    )
    measured = Measured(table, [variable_of(table, name) for name in features])
    return source, measured, asked.model_copy(update={"permutations": parameters.permutations})
