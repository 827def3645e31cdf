"""The statistical methods, from the steps that the results carry and from the design that they had."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from nissl import output
from nissl.designs.amounts.families import NAMES
from nissl.designs.contrasts import is_against_control, tukey_cells
from nissl.designs.parameters import DesignParameters
from nissl.designs.reporting.wording import counts, term_of
from nissl.designs.result import Estimate, Result, step
from nissl.findings import ALPHA, MethodStep, Reported
from nissl.parameters import Condition
from nissl.phrases import counted, listed
from nissl.stats.correction import FDR
from nissl.study.design import Design, Factor

_CITES = {NAMES["holm"]: ("holm1979",), NAMES["fdr"]: ("benjamini1995",), NAMES["sidak"]: ("sidak1967",)}
_RELATIONS = {
    "=": "was",
    "!=": "was not",
    "<": "was below",
    "<=": "was at most",
    ">": "was above",
    ">=": "was at least",
}
_MOST_NAMED = 12


def record_methods(results: Sequence[Result], parameters: DesignParameters) -> None:
    """Record how these results were found. A step that only some outcomes took names them."""
    if parameters.where:
        kept = [
            f"{column} {_RELATIONS[operator]} {listed(value.split('|'), 'or', 40)}"
            for column, operator, value in map(Condition.parse, parameters.where)
        ]
        output.method("data", f"Only rows in which {listed(kept, most=40)} were analysed.")
    ordered = sorted(results, key=lambda each: each.position)
    takers: dict[MethodStep, list[Result]] = defaultdict(list)
    for result in ordered:
        for each in dict.fromkeys(_steps(result)):
            takers[each].append(result)
    steps = [_question(ordered, parameters), _unit([each.design for each in results])]
    for each, own in takers.items():
        if len(own) < len(results):
            names = listed((_subject(one, parameters) for one in own), most=_MOST_NAMED)
            each = each.model_copy(update={"text": f"For {names}: {each.text}"})
        steps.append(each)
    output.report(Reported(methods=[*steps, *_corrections(results), *_conventions(results, parameters)]))


def _steps(result: Result) -> Iterator[MethodStep]:
    yield from result.steps
    for each in result.estimates:
        yield from each.steps if not each.correction else ()
        yield from each.test.steps if each.test else ()
    for each in result.estimates:
        yield from each.effect_size.steps if each.effect_size else ()
        yield from each.steps


def _subject(result: Result, parameters: DesignParameters) -> str:
    if parameters.analysis != "relate":
        return result.outcome.shown
    return f"{result.outcome.shown} with {listed(each.variable.shown for each in result.design.factors)}"


def _question(results: Sequence[Result], parameters: DesignParameters) -> MethodStep:
    """Return the sentence that names the outcomes, the factors with their levels, and the covariates."""
    design = results[0].design
    outcomes = listed(dict.fromkeys(each.outcome.shown for each in results), most=_MOST_NAMED)
    factors = listed((_factor(design, each) for each in design.factors), most=40)
    if parameters.analysis == "predict":
        text = f"The target of prediction was {factors}"
    elif parameters.analysis == "relate" and len(results) > 1:
        pairs = listed((_subject(each, parameters) for each in results), most=_MOST_NAMED)
        text = f"The pairs that were related were {pairs}"
    else:
        text = f"The outcome{'s were' if len(results) > 1 else ' was'} {outcomes}"
        role = "predictor" if parameters.analysis == "relate" else "factor"
        text += f", and the {role}{'s were' if design.factors[1:] else ' was'} {factors}" if factors else ""
        text += (
            "" if parameters.against is None else f", tested against the stated value {parameters.against:g}"
        )
    if design.covariates:
        kinds = {True: "linear", False: "an indicator for each level but one"}
        names = (
            f"{each.shown} ({kinds[design.frame[each.name].dtype.kind in 'iufb']})"
            for each in design.covariates
        )
        text += f", with adjustment for {listed(names, most=40)}"
    return step(f"{text}.")


def _factor(design: Design, factor: Factor) -> str:
    words = [factor.variable.level(each) for each in factor.levels]
    levels = (
        f"{len(words)} levels, from {words[0]} to {words[-1]}" if words[_MOST_NAMED:] else ", ".join(words)
    )
    scope = f"within each {design.unit}" if factor.is_within else "between units"
    return f"{factor.variable.shown} ({levels}; {scope})" if words else factor.variable.shown


def _unit(designs: Sequence[Design]) -> MethodStep:
    design, sizes = designs[0], [each.units.nunique() for each in designs]
    if min(sizes) < max(sizes) and all(each.unit == design.unit for each in designs):
        span = f"{min(sizes):,} to {max(sizes):,}"
        return step(f"The unit of analysis was the {design.unit} (n = {span}, depending on the outcome).")
    n = sizes[0]
    others = [
        counted(count, noun) for noun, count in counts(design).items() if noun != design.unit and count != n
    ]
    rows = f", with {listed(others)} in all" if others else ""
    return step(f"The unit of analysis was the {design.unit} (n = {n:,}{rows}).")


def _corrections(results: Sequence[Result]) -> Iterator[MethodStep]:
    """Yield each correction with its families of tests. One that resamples has a step of its own."""
    design, families = results[0].design, defaultdict[tuple[object, ...], list[Estimate]](list)
    for each in results[0].estimates:
        if each.family > 1:
            families[_family(each)].append(each)
    by_method: dict[str, list[str]] = defaultdict(list)
    for first, *others in families.values():
        members, size = _members(design, first, [first, *others]), f"{first.family:,} tests"
        if len(results) > 1:
            members = "all pairs" if first.role == "correlation" else f"{members} in all outcomes"
        elif first.correction in (NAMES["tukey"], NAMES["games howell"]) and tukey_cells(design, first):
            size = f"as part of all {first.family:,} pairs of cells"
        elif first.family <= len(others):
            size += " at each level of the other factors"
        by_method[first.correction].append(f"{members} ({size})")
    for method, own in by_method.items():
        name = FDR if method == NAMES["fdr"] else method
        over = f"in separate families: {'; '.join(own)}" if own[1:] else f"over {own[0]}"
        yield step(f"The p-values were corrected by {name}, {over}.", *_CITES.get(method, ()))


def _family(estimate: Estimate) -> tuple[object, ...]:
    return estimate.role, estimate.terms, estimate.quantity, estimate.correction


def _members(design: Design, first: Estimate, family: Sequence[Estimate]) -> str:
    term = term_of(design, first)
    if first.role not in ("contrast", "simple effect"):
        return f"the tests of {term}" if term else "the means"
    if not first.levels:
        return f"the slopes over {term}"
    is_limited = all(is_against_control(design, each) for each in family)
    pairs = f"each level of {term} against the control" if is_limited else f"all pairs of levels of {term}"
    return f"the simple effects of {pairs}" if first.at else pairs


def _conventions(results: Sequence[Result], parameters: DesignParameters) -> Iterator[MethodStep]:
    """Yield what holds for every test: its sides, its level and its intervals."""
    estimates = [each for result in results for each in result.estimates]
    if not any(each.test for each in estimates):
        if obstacle := results[0].obstacle:
            yield step(f"No test was made, since {obstacle}.")
        return
    sides = "Tests were two-sided, and p" if parameters.analysis in ("compare", "relate") else "A value of p"
    intervals = "Intervals were 95%"
    if any(each.test and each.test.symbol == "t" and each.error for each in estimates):
        intervals += ", those of differences and slopes from Student's t at the test's degrees of freedom"
    if any(each.correction for each in estimates):
        intervals += ", and were not corrected for multiple comparisons"
    yield step(f"{sides} < {ALPHA} counted as significant. {intervals}.")
