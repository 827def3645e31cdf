"""Correlation and slope between measures."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import nissl
from nissl.designs.parameters import DesignParameters, NestedParameters
from nissl.findings import Preview, Statement
from nissl.roles import Names, Options

if TYPE_CHECKING:
    from nissl.designs.sources import Source

RANKS = Options({True: ("spearman", "rank", "ranks", "nonparametric", "non-parametric", "monotonic", "rho")})
ACROSS = Options(
    {
        True: tuple(
            phrase.format(who)
            for phrase in (
                "across {}",
                "between {}",
                "{} means",
                "{} averages",
                "averaged per {}",
                "averaged within {}",
                "averaged within each {}",
                "averaged by {}",
                "one point per {}",
            )
            for who in ("animal", "mouse", "mice", "rat", "subject")
        )
    }
)


class Parameters(NestedParameters):
    measures: Annotated[list[str], Names("column", "numbers")] = Field(
        [], description="Columns to relate: every pair, or one against all others (all numbers if empty)"
    )
    outcome: Annotated[
        str,
        Names(
            "column",
            "numbers",
            (
                "predict",
                "predicts",
                "explain",
                "explains",
                "slope of",
                "regress",
                "regressing",
                "regression of",
            ),
            True,
        ),
    ] = Field("", description="A column to relate each measure to, as the y of the slope")
    ranks: Annotated[bool, RANKS] = Field(False, description="Spearman's correlation instead of Pearson's")
    across: Annotated[bool, ACROSS] = Field(
        False, description="Relate the means of animals, not rows within each"
    )
    jointly: bool = Field(False, description="One multiple regression of the outcome on all the measures")


def preview(data: "nissl.Dataset", parameters: Parameters) -> Preview:
    from nissl.designs import analysing
    from nissl.designs.outcomes.comparing import has_no_mean
    from nissl.study.inference import variable_of
    from nissl.study.measured import Measured

    source, asked = _settle(data, parameters)
    plan = analysing.preview(Measured(source.table), asked)
    method = "Spearman's correlation" if parameters.ranks else "Pearson's correlation"
    if any(has_no_mean(variable_of(source.table, name)) for name in (*asked.measures, *asked.predictors)):
        method = "Angles and censored times get their own tests, and amounts a correlation"
    elif len(asked.predictors) > 1:
        method = "Multiple regression"
    elif not asked.predictors:
        method += ", corrected by Holm if there are several pairs"
    return source.preview(plan.title, plan.unit, [*plan.details, method])


def run(data: "nissl.Dataset", parameters: Parameters) -> Statement:
    source, asked = _settle(data, parameters)
    return source.analyse(asked)


def _settle(data: "nissl.Dataset", parameters: Parameters) -> "tuple[Source, DesignParameters]":
    """Return the table, and the question as the engine takes it."""
    from nissl.designs import analysing, sources

    unit = "" if parameters.unit == "rows" else parameters.unit
    named = [*parameters.measures, parameters.outcome, *parameters.covariates, unit]
    source = sources.source_for(data, parameters.table, parameters.session, named, parameters.where)
    table = source.table
    given = list(
        dict.fromkeys(table.column(name) for name in (*parameters.measures, parameters.outcome) if name)
    )
    shared = {"where", "covariates", "unit", "ranks", "across", "robustness"}
    asked = DesignParameters(analysis="relate", **parameters.model_dump(include=shared))
    if not given or (len(given) > 2 and not parameters.outcome and not parameters.jointly):
        return source, asked.model_copy(update={"measures": given})
    outcome = table.column(parameters.outcome) if parameters.outcome else given[-1]
    others = [name for name in given if name != outcome]
    others = others or analysing.measures_of(table, [outcome, *parameters.covariates, unit])
    if parameters.jointly or (len(others) == 1 and table.frame[others[0]].dtype.kind in "iuf"):
        return source, asked.model_copy(update={"measures": [outcome], "predictors": others})
    return source, asked.model_copy(update={"measures": [*others, outcome], "related_to": outcome})
