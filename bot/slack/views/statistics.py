"""A step's tests as a table, where there are more of them than its answer's sentence holds."""

from collections.abc import Callable

from nissl.agents.values.answers import Answer, Part
from nissl.bot.slack.content import Message
from nissl.bot.slack.views.blocks import bold, clipped, escaped, pages, sections, small_print, table
from nissl.findings import Bound, StatisticsRow
from nissl.phrases import listed, number, p_value, span

MOST_TABLES, MOST_ROWS = 3, 15


def tables(found: Answer) -> list[Message]:
    """Return a message for each table. An unverified step gets none, since its numbers are not to be relied on."""
    sound = [part for part in found.parts if not (part.failure or part.objections)]
    return [_message(found, part) for part in sound if len(part.result.statistics) > 1][:MOST_TABLES]


def _message(found: Answer, part: Part) -> Message:
    rows = part.result.statistics[:MOST_ROWS]
    columns = {head: [cell(row) for row in rows] for head, cell in _COLUMNS.items()}
    shown = [[head, *cells] for head, cells in columns.items() if any(cells)]
    block = table(list(zip(*shown, strict=True)))
    kept, total = len(block["rows"]) - 1, len(part.result.statistics)
    notes = (
        [f"These are the first {kept} of {total:,} rows; “for the paper” has all."] if kept < total else []
    )
    if found.family or found.exploratory:
        notes.append("No p here is corrected for other steps or earlier tries.")
    if tests := dict.fromkeys(row.test for row in rows if row.test):
        notes.append(f"By {listed(tests)}.")
    if corrections := dict.fromkeys(row.correction for row in rows if row.correction):
        notes.append(f"Correction: {listed(corrections)}.")
    step = f"Step {part.number}: " if len(found.parts) > 1 else ""
    title = clipped(escaped(f"{step}{part.title or 'Statistics'}"), 200)
    blocks = [*sections(bold(title)), block, *small_print(clipped(escaped(" ".join(notes)), 600))]
    return pages(blocks, f"Table: {title}")[0]


def _interval(ends: tuple[float | None, float | None] | None) -> str:
    low, high = ends or (None, None)
    return "" if low is None or high is None else span(low, high)


def _statistic(row: StatisticsRow) -> str:
    if row.statistic is None:
        return ""
    degrees = ", ".join(f"{round(each, 1):.10g}" for each in row.degrees_of_freedom if each is not None)
    return f"{row.symbol}{degrees and f'({degrees})'} = {number(row.statistic)}".removeprefix(" = ")


def _p(p: float | None, is_bound: bool) -> str:
    return "" if p is None else p_value(Bound(p) if is_bound else p).removeprefix("p ").removeprefix("= ")


def _effect_size(row: StatisticsRow) -> str:
    return "" if row.effect_size is None else f"{row.effect_size_name} {number(row.effect_size)}".strip()


_COLUMNS: dict[str, Callable[[StatisticsRow], str]] = {
    "Result": lambda row: row.name or "–",
    "Estimate": lambda row: "" if row.value is None else number(row.value),
    "95% interval": lambda row: _interval(row.interval),
    "Statistic": _statistic,
    "p": lambda row: _p(row.p, row.p_is_bound),
    "Corrected p": lambda row: _p(row.corrected_p, row.p_is_bound),
    "Effect size": _effect_size,
    "n": lambda row: f"{row.n:,}" if row.n else "",
}
