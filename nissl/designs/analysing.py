"""The one way into the statistics: any measure, under any design."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from matplotlib.figure import Figure

from nissl import output
from nissl.designs import robustness
from nissl.designs.amounts import comparing, families, means
from nissl.designs.amounts.blocks import models_blocks
from nissl.designs.contrasts import with_post_hoc
from nissl.designs.outcomes import comparing as other_outcomes
from nissl.designs.outcomes.counts import is_skewed
from nissl.designs.parameters import DesignParameters
from nissl.designs.planning.equivalence import equivalence
from nissl.designs.planning.reliability import reliability
from nissl.designs.planning.sample_size import sample_size
from nissl.designs.preparing import (
    Prepared,
    column_names,
    measures_of,
    prepare,
    with_own_covariates,
    with_roles,
)
from nissl.designs.relations import confounds, pairs, predicting
from nissl.designs.reporting import plans, relations, report, write_up
from nissl.designs.reporting.wording import level_name
from nissl.designs.result import Result
from nissl.designs.robustness import alternatives
from nissl.designs.robustness.grid import is_wanted
from nissl.designs.robustness.refitting import Question, analysis_of
from nissl.errors import InputError
from nissl.findings import Exclusion, Preview, Statement
from nissl.phrases import counted, left_out, listed
from nissl.study.design import Design, Factor
from nissl.study.measured import Choice, Measured
from nissl.study.stated import stated_for
from nissl.study.variables import Variable

__all__ = ["analyse", "measures_of", "prepare", "preview", "report_rows", "results_of"]


def preview(measured: Measured, parameters: DesignParameters) -> Preview:
    """Return what `analyse` would do, for the plan card. Raises Ambiguous where the design is in doubt."""
    parameters = with_own_covariates(measured, parameters)
    whole = prepare(measured, parameters, is_plan=True)
    prepared = _as_analysed(measured, whole, parameters)
    design = prepared.design
    details = [f"Design: {design.line()}", *(_sizes(design, each) for each in design.factors if each.levels)]
    details.append(_other_groupings(design))
    if design.covariates:
        details.append(f"Adjusted for {listed(each.shown for each in design.covariates)}")
    if len(prepared.outcomes) > 1 and parameters.analysis == "compare":
        details.append(
            f"The {len(prepared.outcomes) + measured.untested:,} outcomes are corrected as one family"
        )
    details += _foreseen(measured, prepared, parameters)
    details += [
        _plan_of_checks(measured, whole, parameters),
        *design.notes,
        *design.doubts,
        left_out(prepared.exclusions),
    ]
    return Preview(title=_title(prepared, parameters), unit=design.unit, details=list(filter(None, details)))


def _as_analysed(measured: Measured, prepared: Prepared, parameters: DesignParameters) -> Prepared:
    """Return a comparison with just the rows that it will use, where those are the same for all its outcomes."""
    design, outcomes = prepared.design, prepared.outcomes
    if parameters.analysis != "compare" or families.members(design, outcomes, parameters)[0][0] is not design:
        return prepared
    exclusions = list(prepared.exclusions)
    # A recipe's values are not known when its plan is made.
    if not measured.outcomes:
        is_empty = design.frame[[each.name for each in outcomes]].isna()
        if is_empty.all(axis=None) or (is_empty.any(axis=1) != is_empty.all(axis=1)).any():
            return prepared
        exclusions += [each for outcome in outcomes for each in _without_value(design, outcome)]
        design = replace(design, frame=design.frame[~is_empty.any(axis=1)])
    with suppress(InputError):
        present = comparing.with_present_levels(design, outcomes[0], parameters.against is None)
        used = comparing.comparable(present, parameters.against, parameters.trend)[0]
        if len(used.frame) < len(design.frame) and not measured.outcomes:
            # Only a fit tells whether this kind of outcome is compared as an amount.
            used = _compare(measured, design, outcomes[0], parameters, is_brief=True).design
        if dropped := used.exclusions[len(design.exclusions) :]:
            design, exclusions = used, [*exclusions, *dropped]
    return replace(prepared, design=design, exclusions=exclusions)


def _other_groupings(design: Design) -> str:
    """Return the card's line on the groupings beside the unit, such as "Also grouped by 40 slices (nested)"."""
    parts = [
        f"{counted(design.frame[each.column].nunique(), each.noun)} "
        f"({'crossed with' if each.is_crossed else 'nested in'} the {design.unit})"
        for each in design.groupings[1:]
    ]
    line = f"Also grouped by {listed(parts, most=len(parts))}" if parts else ""
    crossed = [each.column for each in design.groupings if each.is_crossed]
    return f"{line}. If those are no sample, say “{crossed[-1]} is a category”" if crossed else line


def analyse(
    measured: Measured,
    parameters: DesignParameters,
    present: Callable[[Sequence[Result]], Figure | None] | None = None,
) -> Statement:
    """Run the analysis that the parameters ask for, record its findings and figure, and return the answer.

    `present` sees the results before anything is recorded. It may return a comparison's figure, with the
    measure's own panel.
    """
    parameters = with_own_covariates(measured, parameters)
    prepared = prepare(measured, parameters)
    results = [
        replace(each, error_bars=parameters.error_bars) for each in results_of(measured, prepared, parameters)
    ]
    figure = present(results) if present else None
    match parameters.analysis:
        case "relate":
            statement = relations.report_relations(results)
        case "predict":
            statement = relations.report_prediction(results[0], [each.shown for each in prepared.outcomes])
        case "equivalence":
            statement = plans.report_equivalence(results[0])
        case "reliability":
            statement = plans.report_reliability(results[0])
        case "power":
            statement = plans.report_sample_size(results[0])
        case _:
            statement = report(results, figure, measured.is_told_in_full)
    report_rows(measured, prepared)
    known = len(prepared.design.exclusions)
    output.record_exclusions(dict.fromkeys(one for each in results for one in each.design.exclusions[known:]))
    write_up(results, parameters)
    if analysis := repeatable(measured, prepared, parameters, results):
        robustness.check(analysis, parameters.robustness)
    return statement


def repeatable(
    measured: Measured, prepared: Prepared, parameters: DesignParameters, results: Sequence[Result]
) -> robustness.Analysis | None:
    """Return the analysis with its defensible alternatives, or None if it has no verdict that is to be checked."""
    if not _is_checked(parameters):
        return None
    is_brief = results[0].estimates[0].role not in ("contrast", "simple effect")
    question = Question(measured, prepared, parameters, results, partial(results_of, is_brief=is_brief))
    return analysis_of(question, _alternatives(measured, prepared, parameters))


def _is_checked(parameters: DesignParameters) -> bool:
    return is_wanted(parameters.robustness) and parameters.analysis in alternatives.TESTED


def _alternatives(
    measured: Measured, prepared: Prepared, parameters: DesignParameters
) -> list[alternatives.Alternative]:
    has_groups = parameters.analysis != "relate" and any(each.levels for each in prepared.design.factors)
    found = confounds.screen(_with_outcomes(measured, prepared), prepared.design) if has_groups else []
    return alternatives.of_design(measured, prepared, parameters, found)


def _plan_of_checks(measured: Measured, prepared: Prepared, parameters: DesignParameters) -> str:
    """Return the plan card's line on the variants."""
    if not _is_checked(parameters):
        return ""
    choices = [*measured.choices, *alternatives.as_choices(_alternatives(measured, prepared, parameters))]
    if measured.outcomes and parameters.analysis == "compare" and prepared.design.factors:
        # Measuring brings confounds of its own, such as how much of each recording was rejected.
        choices.append(Choice("confound", "", ("adjustment for any confound found in measuring",)))
    unit = "" if parameters.analysis == "predict" else prepared.design.unit
    return robustness.plan_line(choices, unit, parameters.robustness)


def _foreseen(measured: Measured, prepared: Prepared, parameters: DesignParameters) -> list[str]:
    """Return what the plan card can already say of confounds and features."""
    design, outcomes = prepared.design, prepared.outcomes
    details = []
    if parameters.analysis == "predict":
        details.append(f"{counted(len(outcomes), 'feature')}: {listed(each.shown for each in outcomes)}")
        if prepared.giveaways:
            details.append(f"These give the answer away: {listed(prepared.giveaways)}")
        details.append(f"Linear model; {parameters.folds} folds that keep each {design.unit} whole")
    if parameters.analysis in ("compare", "predict", "equivalence"):
        found = confounds.screen(_with_outcomes(measured, prepared), design)
        if names := [each.column for each in found if each.is_of_groups]:
            details.append(f"The groups also differ in {listed(names)}")
    return details


def _with_outcomes(measured: Measured, prepared: Prepared) -> Measured:
    """Return the measure with all that is analysed among its outcomes, which are no confounds."""
    giveaways = [Variable(name=name, kind="amount") for name in prepared.giveaways]
    return replace(measured, outcomes=[*measured.outcomes, *prepared.outcomes, *giveaways])


def results_of(
    measured: Measured, prepared: Prepared, parameters: DesignParameters, is_brief: bool = False
) -> list[Result]:
    """Return a result for each outcome, corrected as one family, the strongest first.

    A comparison that `is_brief` has the same effects, and may lack their contrasts, means and caveats.
    """
    design = prepared.design
    parameters = with_roles(measured.table, parameters)
    measured = _with_outcomes(measured, prepared)
    if parameters.analysis == "describe":
        return [
            other_outcomes.describe(design, each) or means.describe(design, each)
            for each in prepared.outcomes
        ]
    if parameters.analysis == "relate":
        names = column_names(measured.table, parameters.predictors)
        design, asked = pairs.relations_asked(
            design,
            prepared.outcomes,
            names,
            parameters.related_to and measured.table.column(parameters.related_to),
        )
        return pairs.relate_each(measured, design, asked, ranks=parameters.ranks, across=parameters.across)
    if parameters.analysis == "predict":
        problem = predicting.Predictable(
            design, [each.name for each in prepared.outcomes], list(prepared.giveaways), []
        )
        return [
            confounds.screened(
                measured, predicting.predict(problem, parameters.folds, parameters.permutations)
            )
        ]
    if parameters.analysis != "compare":
        return [_plan(measured, prepared, parameters)]
    results, refusals = [], {}
    for own, outcome in families.members(design, prepared.outcomes, parameters):
        try:
            result = _compare(measured, own, outcome, parameters, is_brief)
            results.append(result if is_brief else with_post_hoc(result, parameters))
        except InputError as error:
            refusals[outcome.shown] = error
    if not results:
        raise next(iter(refusals.values()))
    for name, refusal in refusals.items():
        output.exclude(1, "outcome", f"{name}: {str(refusal).rstrip('.')}")
    best, *others = families.as_family(
        results, parameters.correction, parameters.permutations, measured.untested
    )
    return [confounds.screened(measured, best) if parameters.against is None else best, *others]


def _plan(measured: Measured, prepared: Prepared, parameters: DesignParameters) -> Result:
    design, (outcome, *others) = prepared.design, prepared.outcomes
    if others:
        raise InputError(
            f"This takes one measure. Name one of {listed((each.name for each in prepared.outcomes), 'or')}."
        )
    if parameters.analysis == "reliability":
        return reliability(design, outcome)
    if parameters.analysis == "power":
        return sample_size(design, outcome, parameters.margin, parameters.against)
    return confounds.screened(measured, equivalence(design, outcome, parameters.margin, parameters.against))


def _compare(
    measured: Measured, design: Design, outcome: Variable, parameters: DesignParameters, is_brief: bool
) -> Result:
    main_effect = parameters.main_effect and measured.table.column(parameters.main_effect)
    if not models_blocks(outcome, parameters):
        design = replace(design, blocks=[])
    if not design.blocks and (not parameters.ranks or other_outcomes.has_no_mean(outcome)):
        is_stated = "kind" in stated_for(measured.table, outcome.name).fields
        found = other_outcomes.compare(
            design,
            outcome,
            parameters.against,
            trend=parameters.trend,
            main_effect=main_effect,
            is_kind_stated=is_stated,
        )
        if found:
            return found
    result = comparing.compare(
        design,
        outcome,
        against=parameters.against,
        ranks=parameters.ranks,
        trend=parameters.trend,
        main_effect=main_effect,
        permutations=parameters.permutations,
        is_brief=is_brief,
    )
    if (
        outcome.kind == "count"
        and not parameters.ranks
        and not design.time
        and is_skewed(result.design, outcome)
    ):
        result.caveats.append(
            f"The counts in {outcome.shown} are skewed, but this design has no model of counts. "
            "Their means are compared as amounts, in which a few high counts weigh much."
        )
    return result


def report_rows(measured: Measured, prepared: Prepared) -> None:
    """Report what was left out, how the measure was made, and the doubts about its columns."""
    design = prepared.design
    output.record_exclusions(prepared.exclusions)
    for outcome in () if prepared.is_imputed else prepared.outcomes:
        output.record_exclusions(_without_value(design, outcome))
    for variable in (*prepared.outcomes, *(each.variable for each in design.factors), *design.covariates):
        for doubt in measured.table.meaning(variable.name).caveats:
            output.caveat(doubt)
    for doubt in design.doubts:
        output.caveat(doubt)
    for note in design.notes:
        output.note(note)
    if design.single:
        output.caveat(f"All rows come from one {design.single[0]}, so the result need not hold for others.")


def _without_value(design: Design, outcome: Variable) -> list[Exclusion]:
    rows, is_empty = design.frame.index, design.frame[outcome.name].isna().to_numpy()
    lacking = (f"no value for {outcome.shown}", rows[is_empty])
    return design.ids.exclusions([lacking], rows[~is_empty], design.row)


def _sizes(design: Design, factor: Factor) -> str:
    """Return such as "KO (8 mice) and WT (7)"."""
    sizes = (
        design.units.groupby(design.frame[factor.name])
        .nunique()
        .reindex(factor.levels, fill_value=0)
        .tolist()
    )
    texts = [counted(sizes[0], design.unit), *(f"{each:,}" for each in sizes[1:])]
    return listed(
        f"{level_name(factor, level)} ({text})" for level, text in zip(factor.levels, texts, strict=True)
    )


def _title(prepared: Prepared, parameters: DesignParameters) -> str:
    outcomes, factors = listed((each.shown for each in prepared.outcomes), most=3), prepared.design.factors
    by = f" by {listed(each.variable.shown for each in factors)}" if factors else ""
    if parameters.analysis == "describe":
        return f"Describe {outcomes}{by}"
    if parameters.analysis == "predict":
        return f"Predict {factors[0].variable.shown} from {outcomes}"
    if parameters.related_to:
        return f"Relate {parameters.related_to} to {counted(len(prepared.outcomes) - 1, 'other measure')}"
    if parameters.analysis == "relate":
        return f"Relate {outcomes}{by.replace(' by ', ' to ', 1)}"
    if parameters.analysis != "compare":
        return f"{parameters.analysis.capitalize()}: {outcomes}{by}"
    if parameters.against is not None:
        return f"Test {outcomes} against {parameters.against:g}{by}"
    if parameters.trend:
        return f"Fit the trend of {outcomes}{by}"
    if len(factors) == 1 and factors[0].levels:
        return (
            f"Compare {outcomes} between {listed(level_name(factors[0], each) for each in factors[0].levels)}"
        )
    return f"Compare {outcomes}{by}"
