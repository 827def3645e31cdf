"""Recording results as findings and tables."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from nissl import output
from nissl.designs.amounts.means import UNIT
from nissl.designs.reporting.drawing import figure_of
from nissl.designs.reporting.wording import contrast_of, counts, holds, place_of, statement_of, term_of
from nissl.designs.result import Estimate, Result
from nissl.figures import saving
from nissl.findings import Statement

# The tables hold every estimate, also those that are too many to be findings.
_MOST_FINDINGS = 600


def report(results: Sequence[Result], figure: Figure | None = None) -> Statement:
    """Record these results, save their figure and tables, and return the answer. The first result leads it."""
    best, is_alone = results[0], len(results) == 1
    pairs = [(result, result.estimates[0]) for result in results]
    pairs += [(result, estimate) for result in results for estimate in result.estimates[1:]]
    kept = [
        (result, each) for result, each in pairs if each.role != "summary" or result is best or not each.terms
    ]
    names: set[str] = set()
    for result, estimate in kept[:_MOST_FINDINGS]:
        name = _name(result, estimate, is_alone)[:200]
        if name not in names:
            chance = None if estimate.terms else estimate.neutral or None
            output.record(
                name, estimate.value, interval=estimate.interval, p=estimate.p, n=estimate.n, chance=chance
            )
        names.add(name)
    first = best.estimates[0]
    if first.test and first.test.symbol:
        output.record(f"statistic {first.test.symbol}", first.test.statistic, n=first.n)
    if first.effect_size:
        output.record(f"effect size {first.effect_size.name}", first.effect_size.value, n=first.n)
    if not is_alone and first.test:
        output.record(
            "differences_that_hold", sum(holds(each.estimates[0]) for each in results), n=len(results)
        )
    record_context(results)
    saving.save_figure(figure or figure_of(results), "groups")
    output.save_table(
        pd.DataFrame([_line(*each) for each in pairs if each[1].role != "summary"] or [{}]), "differences"
    )
    output.save_table(
        pd.DataFrame([_line(*each) for each in pairs if each[1].role == "summary"]).dropna(axis=1, how="all"),
        "means",
    )
    output.save_table(_units(best), "units")
    return statement_of(results)


def record_estimate(name: str, estimate: Estimate) -> None:
    """Record an estimate as a finding."""
    output.record(name[:200], estimate.value, interval=estimate.interval, p=estimate.p, n=estimate.n)


def record_context(results: Sequence[Result]) -> None:
    """Record the design's counts, the first result's notes, and its caveats with those of the others that hold."""
    best = results[0]
    for noun, count in counts(best.design).items():
        output.record(f"count {noun}", count)
    for result in results:
        if result is best or holds(result.estimates[0]):
            for caveat in result.caveats:
                output.caveat(caveat)
    for note in best.notes:
        output.note(note)


def _name(result: Result, estimate: Estimate, is_alone: bool) -> str:
    """Return a finding's name. That of the only contrast is just its quantity, such as "difference"."""
    outcome, design = result.outcome.name, result.design
    if estimate.role == "summary":
        return f"{estimate.quantity} {outcome}: {place_of(design, estimate)}".removesuffix(": ")
    is_first = is_alone and estimate is result.estimates[0]
    place = f" in {place_of(design, estimate)}" if estimate.at else ""
    if estimate.role == "interaction" and "slope" not in estimate.quantity:
        return "interaction" if is_first else f"interaction {outcome}: {term_of(design, estimate)}"
    if estimate.role == "effect" and estimate.terms and (len(design.factors) > 1 or not estimate.levels):
        return f"effect {outcome}: {term_of(design, estimate)}"
    kinds = [(each.role, each.quantity) for each in result.estimates]
    if is_first and kinds.count(kinds[0]) == 1:
        return estimate.quantity
    about = contrast_of(design, estimate) or term_of(design, estimate)
    return f"{estimate.quantity} {outcome}{f': {about}' if about else ''}{place}"


def _line(result: Result, estimate: Estimate) -> dict[str, object]:
    return table_line(estimate, _name(result, estimate, is_alone=False))


def table_line(estimate: Estimate, name: str) -> dict[str, object]:
    """Return an estimate and its test as a row of a table."""
    test, size = estimate.test, estimate.effect_size
    low, high = estimate.interval or (None, None)
    return {
        "name": name,
        "quantity": estimate.quantity,
        "value": estimate.value,
        "low": low,
        "high": high,
        "p": estimate.p,
        "n": estimate.n,
        **({} if estimate.sem is None else {"sem": estimate.sem}),
        "test": test and test.method,
        "symbol": test and test.symbol,
        "statistic": test and test.statistic,
        "degrees of freedom": test and ", ".join(f"{each:.6g}" for each in test.degrees_of_freedom),
        "uncorrected p": test and test.p,
        "corrected by": estimate.correction or None,
        "effect size": size and size.value,
        "effect size as": size and size.name,
    }


def _units(result: Result) -> pd.DataFrame:
    """Return the figure's points. Units are numbered, since an id may be a person's name."""
    points, factors = result.points, result.design.factors
    table = points[
        [name for name in (*(each.name for each in factors), result.outcome.name) if name in points]
    ].copy()
    for factor in factors:
        if factor.levels and factor.name in table:
            table[factor.name] = table[factor.name].map(factor.variable.level)
    table.insert(
        0,
        "unit number",
        pd.factorize(points.get(UNIT, points.index))[0],
        allow_duplicates=True,
    )
    return table
