"""The statistics engine's analysis as one that can be redone, with what each repeat costs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from nissl.designs.parameters import DesignParameters
from nissl.designs.preparing import Prepared, prepare
from nissl.designs.reporting.wording import place_of, term_of
from nissl.designs.result import Estimate, Result
from nissl.designs.robustness import alternatives, closed_forms
from nissl.designs.robustness.alternatives import Alternative
from nissl.designs.robustness.grid import Analysis, Headline, Options
from nissl.designs.robustness.influence import most_influential
from nissl.designs.robustness.naming import namer
from nissl.findings import ALPHA
from nissl.study.measured import Measured

Tests = Callable[[Measured, Prepared, DesignParameters], list[Result]]

# Costs count plain t tests of a small table. What a run spends beside its test is worth about twice the allowances.
_ALLOWED, _ALLOWED_FOR_A_PANEL, _ALLOWED_FOR_MEASURING = 36, 5, 30
# A claim about every unit is worth a further second, in a study of up to so many.
_ALLOWED_FOR_EVERY_UNIT, _SMALL_STUDY = 120, 50
_MOST_PANELS, _REMEASURING, _BY_FORMULA = 6, 3, 1 / 150
_ESTIMATES = 25  # In the time of one t test.


@dataclass(frozen=True)
class Question:
    """A question that has been answered. `tests` gave its `results`, and gives those of its variants."""

    measured: Measured
    prepared: Prepared
    parameters: DesignParameters
    results: Sequence[Result]
    tests: Tests

    def redone(self, measured: Measured, prepared: Prepared, parameters: DesignParameters) -> Headline | None:
        """Return the same test of the same outcome. After a null result, any outcome that passes takes its place."""
        if prepared.design.unit != self.prepared.design.unit:
            return None
        # With no other columns, no time goes into screening them for confounds.
        table = measured.table
        bare = replace(
            table, frame=table.frame[table.frame.columns.intersection(prepared.design.frame.columns)]
        )
        results = self.tests(replace(measured, table=bare), prepared, parameters)
        main, first = self.results[0], self.results[0].estimates[0]
        if not _passes(first) and _passes(results[0].estimates[0]):
            return self.headline(results[0], results[0].estimates[0])
        for result in (each for each in results if each.outcome.name == main.outcome.name):
            for estimate in result.estimates:
                if estimate.role != "summary" and _subject(estimate) == _subject(first):
                    return self.headline(result, estimate)
        return None

    def headline(self, result: Result, estimate: Estimate) -> Headline | None:
        """Return None if the estimate has no test, or one that could not have passed."""
        test, p = estimate.test, estimate.p
        if result.obstacle or not test or p is None or (p >= ALPHA <= test.least_p * estimate.family):
            return None
        quantity = estimate.quantity.replace("_", " ").replace("r2", "R²")
        if estimate.role == "correlation" and len(self.results) > 1:
            quantity += f" of {_outcome_of(result)}"
        elif len(self.results) > 1:
            quantity += f" in {_outcome_of(result)}"
        if estimate.at and not estimate.terms:
            quantity += f" in {place_of(result.design, estimate)}"
        has_direction = self.parameters.analysis != "equivalence" and result.outcome.kind != "angle"
        value, interval = float(estimate.value), estimate.interval
        return Headline(
            value, p, interval, estimate.n, estimate.neutral, test.p, quantity, has_direction, test.method
        )


def analysis_of(question: Question, own: list[Alternative]) -> Analysis | None:
    """Return the question with the measure's choices and the design's `own`. None if it has no verdict to check."""
    measured, prepared, parameters = question.measured, question.prepared, question.parameters
    main, design = question.results[0], prepared.design
    if not (headline := question.headline(main, main.estimates[0])):
        return None
    of_measure = measured.choices if measured.remeasure else []
    fit = sum(_cost(each, parameters) for each in question.results)
    preparing = 2 + len(design.frame) / 1500

    def measuring(options: Options) -> tuple[tuple[str, str], ...]:
        return tuple((each.name, options[each.name]) for each in of_measure if each.name in options)

    @cache
    def remeasured(options: tuple[tuple[str, str], ...]) -> Measured:
        return measured.remeasure(dict(options)) if options and measured.remeasure else measured

    def vary(options: Options) -> Headline | None:
        chosen = alternatives.picked(own, options)
        other, asked, ready = (
            remeasured(measuring(options)),
            alternatives.applied(parameters, chosen),
            prepared,
        )
        if other is not measured or asked.covariates != parameters.covariates:
            ready = prepare(other, asked)
        for transform in (each.transform for each in chosen if each.transform):
            ready, asked = alternatives.transformed(ready, asked, transform)
        return question.redone(other, ready, asked)

    def cost(options: Options) -> float:
        testing = alternatives.applied(parameters, alternatives.picked(own, options)).folds / parameters.folds
        if measuring(options):
            return testing + (_REMEASURING + preparing) / fit
        return testing + preparing / fit if alternatives.ADJUSTMENT in options else testing

    allowed = (
        _ALLOWED
        + (fit + preparing) / 2
        + _ALLOWED_FOR_A_PANEL * (min(len(question.results), _MOST_PANELS) - 1)
    )
    analysis = Analysis(
        headline,
        headline.quantity,
        (allowed + (_ALLOWED_FOR_MEASURING if measured.outcomes else 0)) / fit,
        [*of_measure, *alternatives.as_choices(own)],
        vary,
        is_possible=lambda options: alternatives.is_testable(
            alternatives.applied(parameters, alternatives.picked(own, options))
        ),
        cost=cost,
        about=_about(question.results),
    )
    # A prediction is already scored on units that were held out.
    return analysis if parameters.analysis == "predict" else _with_units(analysis, question, fit)


def _with_units(analysis: Analysis, question: Question, fit: float) -> Analysis:
    """Return the analysis with its units, and the way to leave one out: by a formula if there is one."""
    main, parameters, design = question.results[0], question.parameters, question.prepared.design
    solved = closed_forms.without_each(main) if len(question.results) == 1 else None
    is_small = main.design.units.nunique() <= _SMALL_STUDY
    if solved is not None:
        order = list(solved["p"].sort_values(ascending=not analysis.headline.passes, kind="stable").index)
    elif analysis.refits >= 1 or is_small or parameters.robustness == "full":
        order = most_influential(main, parameters.ranks, parameters.across)
    else:
        order = list(main.design.units.unique())
    units, name_of = {str(each): each for each in order}, namer(question.measured, main)

    def without(name: str) -> Headline | None:
        if solved is None:
            fewer = replace(design, frame=design.frame[design.units != units[name]])
            return question.redone(question.measured, replace(question.prepared, design=fewer), parameters)
        value, low, high, p = map(float, solved.to_numpy()[solved.index.get_loc(units[name])])
        return replace(
            analysis.headline, value=value, interval=(low, high), p=p, uncorrected_p=p, n=len(units) - 1
        )

    each_unit = sum(_cost_without_one(each, parameters) for each in question.results)
    return replace(
        analysis,
        unit=design.unit,
        units=list(units),
        without=without,
        unit_in_words=lambda name: name_of(units[name]),
        ranking="a least-squares approximation" if solved is None else "a formula",
        omission_cost=(each_unit if solved is None else _BY_FORMULA) / fit,
        reserve=_ALLOWED_FOR_EVERY_UNIT / fit if is_small else 0,
    )


def _outcome_of(result: Result) -> str:
    """Return what tells a result from the others of its family."""
    first, shown = result.estimates[0], result.outcome.shown
    return f"{term_of(result.design, first)} with {shown}" if first.role == "correlation" else shown


def _about(results: Sequence[Result]) -> str:
    """Return which of the answer's tests is checked. A null result is checked in its whole family."""
    main, first, parts = results[0], results[0].estimates[0], []
    if first.role == "interaction":
        parts.append(f"the {term_of(main.design, first)} interaction")
    elif len(first.terms) == 1 < len(main.design.factors):
        parts.append(f"the effect of {term_of(main.design, first)}")
    elif first.quantity == "r2" and first.role == "effect":
        parts.append("the whole regression")
    elif not first.levels and len(main.design.factors) == 1 and first.role == "effect" and first.terms:
        parts.append(f"the overall effect of {term_of(main.design, first)}")
    if _passes(first) and len(results) > 1:
        parts.append(_outcome_of(main))
    if _passes(first) and first.at and not first.terms:
        parts.append(place_of(main.design, first))
    return " in ".join(parts)


def _passes(estimate: Estimate) -> bool:
    return estimate.p is not None and estimate.p < ALPHA


def _subject(estimate: Estimate) -> tuple[object, ...]:
    """Return what an estimate is about, whichever test made it."""
    return estimate.terms, estimate.levels, {name: at for name, at in estimate.at.items() if name != "scale"}


def _cost_without_one(result: Result, parameters: DesignParameters) -> float:
    """Return the cost of a refit without one unit, in which only the effects of an amount are tested."""
    design, cost = result.design, _cost(result, parameters)
    if parameters.analysis == "compare" and not parameters.ranks and result.outcome.kind == "amount":
        cost -= sum(each.role not in ("effect", "interaction") for each in result.estimates) / _ESTIMATES
    test = result.estimates[0].test
    if test and "mixed model" in test.method and not any(each.is_crossed for each in design.groupings):
        # Its simple effects take further fits, which are spared.
        cost -= 3
    return cost + bool(design.groupings) + bool(design.covariates)


def _cost(result: Result, parameters: DesignParameters) -> float:
    """Return about how many plain t tests one could run in the time of this result."""
    design, test = result.design, result.estimates[0].test
    rows, points = len(design.frame), len(result.points)
    cost = 1 + rows / 20_000 + len(result.estimates) / _ESTIMATES + (points / 1000 if design.groupings else 0)
    if parameters.analysis == "predict":
        is_closed_form = design.factors[0].levels and not design.groupings
        fits = parameters.permutations * (0.01 if is_closed_form else 0.4 * parameters.folds)
        return fits * (1 + int(design.frame.size) / 10_000)
    if design.time and not design.groupings:
        return cost + rows * (
            parameters.permutations / 80_000 if parameters.analysis == "compare" else 1 / 1000
        )
    if test and "mixed model" in test.method:
        return cost + 4 + (rows if any(each.is_crossed for each in design.groupings) else points) / 30
    return cost if result.outcome.kind in ("amount", "proportion") else cost * 2 + rows / 500
