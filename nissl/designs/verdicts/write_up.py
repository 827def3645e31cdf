"""Methods and results as a journal has them, for recipes that make their own test."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from nissl import output
from nissl.findings import Finding, Reported, StatisticsRow
from nissl.parameters import Condition
from nissl.phrases import counted, in_paper, listed, number, span
from nissl.stats.resampling.nulls import Null

_COMPARISONS = {"=": "", "!=": "not ", "<": "under ", "<=": "at most ", ">": "over ", ">=": "at least "}


def results(*sentences: str) -> None:
    """Report a paragraph of results. Empty sentences are skipped."""
    output.report(Reported(results=[" ".join(filter(None, sentences))]))


def tabled(
    name: str, finding: Finding, test: str = "", *, correction: str = "", t: tuple[float, float] | None = None
) -> str:
    """Add a finding to the table of statistics, and return its value with all that qualifies it.

    `correction` names what its p is corrected by, and `t` is Student's statistic with its degrees of freedom.
    """
    test, correction = ("", "") if finding.p is None else (test, correction)
    row = StatisticsRow.of(
        finding,
        name,
        test=test,
        symbol="t" if t else "",
        statistic=t[0] if t else None,
        degrees_of_freedom=t[1:] if t else (),
        p=None if correction else finding.p,
        corrected_p=finding.p if correction else None,
        correction=correction,
    )
    output.report(Reported(statistics=[row]))
    parts = [test, f"t({t[1]:.4g}) = {number(t[0])}" if t else "", correction and f"{correction} correction"]
    return in_paper(finding, ", ".join(filter(None, parts)))


def mean_and_spread(values: ArrayLike, noun: str, unit: str = "") -> str:
    """Return the mean of the finite values, with their SD and count.

    >>> mean_and_spread([1, 2, 3], "trial", "s")
    '2.00 ± 1.00 s (mean ± SD, n = 3 trials)'
    """
    own, unit = _finite(values), unit and f" {unit}"
    if len(own) < 2:
        return f"{number(own[0])}{unit} (n = 1 {noun})" if len(own) else "undefined"
    return (
        f"{number(own.mean())} ± {number(own.std(ddof=1))}{unit} (mean ± SD, n = {counted(len(own), noun)})"
    )


def median_and_spread(values: ArrayLike, noun: str, unit: str = "") -> str:
    """Return the median of the finite values, with their quartiles and count.

    >>> median_and_spread([1, 2, 3], "cell")
    '2.00 (median; IQR 1.50–2.50; n = 3 cells)'
    """
    own, unit = _finite(values), unit and f" {unit}"
    if not len(own):
        return "undefined"
    low, middle, high = np.percentile(own, [25, 50, 75])
    return f"{number(middle)}{unit} (median; IQR {span(low, high)}; n = {counted(len(own), noun)})"


def record_conditions(rows: str, conditions: Iterable[str]) -> None:
    """Record which of the `rows`, such as "Trials", were kept, by the names that the files have."""
    said = [
        f"{column} was {_COMPARISONS[operator]}{listed(value.split('|'), 'or', most=40)}"
        for column, operator, value in map(Condition.parse, conditions)
    ]
    if said:
        output.method("data", f"{rows} were kept if {listed(said, most=40)}.")


def record_null(null: Null) -> None:
    """Record the relabellings of a test that is not one of `nissl.stats`."""
    if len(null.orders):
        output.method("statistics", f"The null was {null.in_words()}.", cites=["harris2020nonsense"])
    else:
        output.method(
            "statistics",
            "The labels came in a few long blocks, which cannot be told from drift, so no test was made.",
        )


def record_valleys(clusters: str) -> None:
    """Record the test of `nissl.stats.valleys`, as applied to these `clusters`."""
    output.method(
        "statistics",
        f"Two {clusters} counted as distinct only if a binomial test, with Bonferroni's correction, showed "
        "the stretch between them to be under two thirds as dense as either, along the graph of 15 nearest "
        "neighbours. Neighbours that failed were joined and tested again.",
    )


def _finite(values: ArrayLike) -> np.ndarray:
    given = np.asarray(values, dtype=float)
    return np.asarray(given[np.isfinite(given)])
