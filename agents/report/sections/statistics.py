"""The statistics table of a paper: a row for each estimate."""

from collections.abc import Sequence

from nissl.agents.report.evidence import RunEvidence
from nissl.agents.report.figures import Numbered, labels_of
from nissl.findings import Finding, StatisticsRow

Row = dict[str, str | int | float | None]


def rows(results: Sequence[RunEvidence], figures: Sequence[Numbered]) -> list[Row]:
    table: list[Row] = []
    for found in results:
        family = {test.step: test for test in found.answer.family}
        for each in found.finished:
            is_late = found.answer.is_exploratory(each.part.number)
            flags = {"simulated data": found.answer.simulated, "exploratory": is_late}
            result, test = each.part.result, family.get(each.part.number)
            about: Row = {"Analysis": each.heading, "Figure": labels_of(each, figures) or None}
            note = ", ".join(filter(None, [each.doubt, *(name for name, holds in flags.items() if holds)]))
            for row in result.statistics or map(_from_finding, result.findings):
                across = None
                if test and test.p in (row.p, row.corrected_p):
                    across, test = test.corrected, None
                table.append(about | _cells(row) | {"p across analyses (Holm)": across, "Note": note or None})
    return table


def _from_finding(finding: Finding) -> StatisticsRow:
    chance = "" if finding.chance is None else f" (chance {finding.chance:.3g})"
    return StatisticsRow.of(finding, finding.name.replace("_", " ") + chance)


def _cells(row: StatisticsRow) -> Row:
    low, high = row.interval or (None, None)
    size_low, size_high = row.effect_size_interval or (None, None)
    degrees = (*row.degrees_of_freedom, None, None)
    return {
        "Quantity": row.name,
        "Estimate": row.value,
        "95% CI, low": low,
        "95% CI, high": high,
        "n": row.n,
        "Test": row.test or None,
        "Statistic": row.symbol or None,
        "Its value": row.statistic,
        "df": degrees[0],
        "df of the error": degrees[1],
        "p": row.p,
        "p is an upper bound": "yes" if row.p_is_bound else None,
        "Corrected p": row.corrected_p,
        "Correction": row.correction or None,
        "Effect size": row.effect_size_name or None,
        "Effect size, value": row.effect_size,
        "Effect size, low": size_low,
        "Effect size, high": size_high,
    }
