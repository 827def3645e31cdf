"""Computes the reply to a Query, and says what was counted or averaged. Nothing here tests anything."""

from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from nissl.data.columns import describe_column
from nissl.data.dataset import Dataset
from nissl.designs.sources import source_for
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.phrases import counted, level_in_words, listed
from nissl.privacy.columns import is_unlisted, names_things
from nissl.recipes.harness.queries import INDIVIDUALS, Query, Reply
from nissl.selection.rows import meets, with_column
from nissl.study.hints import Hint, hint_of, noun_of, suggests_trait
from nissl.study.units.structure import ids_of
from nissl.tables.table import Table

_MOST_GROUPS, _MOST_RANKED = 24, 5
_TABLES_OF_NWB = {"trial": "trials", "unit": "units", "neuron": "units", "cell": "units"}
_METHODS = {"sd": "std", "minimum": "min", "maximum": "max", "range": "min", "share": "mean"}


@dataclass(frozen=True)
class _Rows:
    """The rows at `index`. `ids` tell whose each row of the table is, and are all missing if no column does."""

    table: Table
    index: pd.Index
    ids: pd.Series
    noun: str = ""
    id_column: str = ""


def reply_to(data: Dataset, query: Query) -> Reply:
    """Return the answer in words and numbers. Raises InputError if the data cannot give it."""
    name = _TABLES_OF_NWB.get(query.noun, "") if data.sessions and not data.tables else ""
    named = [*query.columns, *(each for each in query.by if each != INDIVIDUALS)]
    conditions = [*query.where, query.having] if query.having else query.where
    source = source_for(data, query.table or name, "", named, conditions)
    table, rows = source.table, _with_individuals(source.table)
    for each in query.where:
        rows = replace(rows, index=rows.index[_meets(table, each)[rows.index].eq(1)])
    among = f" where {listed(_in_words(table, each) for each in query.where)}" if query.where else ""
    if query.statistic == "missing":
        replies = [_missing(rows, query.columns, among)]
    elif query.statistic == "levels":
        replies = [_levels(rows, query, each, among) for each in query.columns]
    else:
        answer = _by_group if query.by else _of_rows
        replies = [answer(rows, query, each, among) for each in query.columns or [""]]
    text = " ".join([*(each.text for each in replies), *(f"{note}." for note in source.notes)])
    findings = [finding for each in replies for finding in each.findings]
    return Reply(
        text=text, findings=findings, refusal=" ".join(filter(None, (each.refusal for each in replies)))
    )


def _with_individuals(table: Table) -> _Rows:
    found = [
        each
        for each in ids_of(table)
        if each.hint == Hint.INDIVIDUAL or (each.hint == Hint.SOME_ID and each.name == each.source)
    ]
    if not found:
        return _Rows(table, table.frame.index, pd.Series(index=table.frame.index, dtype=float))
    best = min(found, key=lambda each: (hint_of(each.source), each.hint))
    noun = "subject" if "subject".startswith(best.noun) else best.noun
    ids = pd.Series(best.codes, table.frame.index).where(best.codes >= 0)
    return _Rows(table, table.frame.index, ids, noun, best.name)


def _meets(table: Table, condition: str) -> pd.Series:
    """Return 1 for the rows that meet a condition, 0 for those that do not, and NaN where the value is missing."""
    met = meets(table, condition).astype(float)
    column = with_column(table, condition).column
    return met.where(table.frame[column].notna()) if column in table.frame else met


def _in_words(table: Table, condition: str) -> str:
    column, operator, value = with_column(table, condition)
    values = listed((table.level_meaning(column, each) or each for each in value.split("|")), "or")
    return f"{column} {({'=': 'is', '!=': 'is not', '>=': '≥', '<=': '≤'}).get(operator, operator)} {values}"


def _of_rows(rows: _Rows, query: Query, column: str, among: str) -> Reply:
    if query.statistic == "count":
        count, what, remark = _count(rows, query.noun, column)
        text = f"{counted(count, what)}{among}{remark}."
        return Reply(text=text, findings=[Finding(name="count", value=count)])
    value, n, how = _statistic(rows, query, column)
    if not n:
        raise InputError(f"There are too few values{among} for that.")
    shown = f"{_shown(value, query)} {rows.table.meaning(column).units}".strip()
    findings = [Finding(name=query.statistic.replace("range", "minimum"), value=value, n=n)]
    if len(rows.index) == 1 and query.statistic != "share":
        return Reply(text=f"{column} is {shown}{among}.", findings=findings)
    if query.statistic == "range":
        highest = float(rows.table.numbers(column)[rows.index].max())
        shown = (
            f"{_shown(value, query)} to {_shown(highest, query)} {rows.table.meaning(column).units}".strip()
        )
        findings.append(Finding(name="maximum", value=highest, n=n))
    return Reply(text=f"{shown} is the {_title(rows, query, column)}{among}, {how}.", findings=findings)


def _title(rows: _Rows, query: Query, column: str) -> str:
    if query.statistic == "share":
        return f"share in which {_in_words(rows.table, query.having)}"
    return f"{query.statistic.replace('sd', 'SD')} of {column}"


def _shown(value: float, query: Query) -> str:
    if query.statistic == "share":
        return f"{100 * value:.3g}%"
    return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}").replace("-", "−")


def _count(rows: _Rows, noun: str, column: str) -> tuple[int, str, str]:
    """Return a count, the noun for what was counted, and a remark on how."""
    table, ids, size = rows.table, rows.ids[rows.index], len(rows.index)
    hint = hint_of(column)
    if column and not (rows.noun and rows.id_column.startswith(column)):
        labels = table.labels(column)[rows.index]
        count, pairs = labels.nunique(), len(pd.concat([labels, ids], axis=1).dropna().drop_duplicates())
        is_noun = hint.is_id and len(column) > 3
        what, remark = (noun_of(column), f", counted by {column}") if is_noun else ("value", f" of {column}")
        if hint == Hint.PART and count < pairs < count * ids.nunique():
            return pairs, what, f"{remark} within each {rows.noun}. There are {count:,} different ids"
        if pairs > count and hint in (Hint.SESSION, Hint.PART, Hint.OCCASION):
            remark += f". That is {pairs:,} if each {rows.noun} has its own"
        return count, what, remark
    if rows.noun and (column or noun == INDIVIDUALS):
        remark = f", counted by {rows.id_column}"
        if size > ids.nunique():
            remark += f" in {counted(size, 'row')}"
        if lacking := int(ids.isna().sum()):
            remark += f", {lacking:,} of them without an id"
        traits = [each for each in table.frame.columns if suggests_trait([each])]
        for each in (own for own in traits if describe_column(table, own).levels):
            if table.labels(each)[rows.index].groupby(ids).nunique().max() > 1:
                remark += f". Some ids occur with more than one {each}, so there may be more"
        return ids.nunique(), rows.noun, remark
    whose = f", of {counted(ids.nunique(), rows.noun)}" if rows.noun else ""
    if noun == "row" or _TABLES_OF_NWB.get(noun) == table.name:
        return size, noun, whose
    one = "individual" if noun == INDIVIDUALS else noun
    return size, "row", f"{whose}. I counted rows, which is right if each is a different {one}"


def _statistic(rows: _Rows, query: Query, column: str) -> tuple[float, int, str]:
    """Return the value, how many it is over (0 if too few), and those in words. Individuals come before rows."""
    if column and is_unlisted(rows.table, column):
        raise InputError(f"The values of {column} may identify people, so I do not show them.")
    every = _meets(rows.table, query.having) if query.statistic == "share" else rows.table.numbers(column)
    values = every[rows.index].replace([float("inf"), -float("inf")], float("nan")).dropna()
    method, lacking = _METHODS.get(query.statistic, query.statistic), len(rows.index) - len(values)
    value, over = float(values.agg(method)), counted(len(values), "row")
    gaps = f"; {counted(lacking, 'row')} had no value" if lacking else ""
    own = values.groupby(rows.ids[values.index]).agg("median" if method == "median" else "mean")
    if method in ("min", "max") or len(own) in (0, 1, len(values)):
        return value, 0 if pd.isna(value) else len(values), f"over {over}{gaps}"
    of_individuals, whom = float(own.agg(method)), counted(len(own), rows.noun)
    one, other = _shown(of_individuals, query), _shown(value, query)
    if query.noun != INDIVIDUALS:
        return value, len(values), f"over {over} ({one} over {whom}, each counted once){gaps}"
    of_rows = f"the same over their {over}" if one == other else f"{other} over their {over}"
    return of_individuals, len(own), f"over {whom}, each counted once ({of_rows}){gaps}"


def _by_group(rows: _Rows, query: Query, column: str, among: str) -> Reply:
    """Return the value in each group. Of groups that are many or may not be listed, return only the spread."""
    table = rows.table
    if INDIVIDUALS in query.by and not rows.noun:
        raise InputError(f"No column of {table.name} tells the individuals apart.")
    keys = pd.DataFrame({each: rows.ids if each == INDIVIDUALS else table.labels(each) for each in query.by})
    by = listed(rows.noun if each == INDIVIDUALS else each for each in query.by)
    found: list[tuple[str, float, str]] = []
    for levels, own in keys.loc[rows.index].groupby(query.by):
        name = ", ".join(map(partial(_level, table), query.by, map(str, levels)))
        part = replace(rows, index=own.index)
        if query.statistic == "count":
            found.append((name, _count(part, query.noun, column)[0], ""))
        elif (result := _statistic(part, query, column))[1]:
            found.append((name, result[0], f", {result[2]}"))
    if not found or query.statistic == "range":
        raise InputError(f"I have no {query.statistic} for each {by}{among}.")
    if query.first:
        found.sort(key=lambda each: each[1], reverse=query.first == "maximum")
    whole = _of_rows(rows, query, column, among)
    if query.statistic == "count":
        ending = f"In all, {whole.text}"
    else:
        ending = f"Each is the {_title(rows, query, column)}{among}."
    if lacking := int(keys.loc[rows.index].isna().any(axis=1).sum()):
        ending += f" {counted(lacking, 'row')} had no {by}."
    is_listed = all(each != INDIVIDUALS and _may_list(table, each) for each in query.by)
    if is_listed and query.first and len(found) > _MOST_GROUPS:
        ending = f"Those are {_MOST_RANKED} of {len(found):,}. {ending}"
        found = found[:_MOST_RANKED]
    if not is_listed or len(found) > _MOST_GROUPS:
        values = pd.Series([value for _, value, _ in found])
        median, low, high = (_shown(each, query) for each in values.agg(["median", "min", "max"]))
        text = f"{median} per {by} at the median, from {low} to {high}. {ending}"
        findings = [Finding(name=f"median {query.statistic}", value=values.median())]
        return Reply(text=text, findings=findings, refusal=_refusal(by) if query.first else "")
    each_group = ("; " if query.statistic == "count" else ". ").join(
        f"{name}: {_shown(value, query)}{how}" for name, value, how in found
    )
    order = {"": "", "minimum": "From the lowest: ", "maximum": "From the highest: "}[query.first]
    findings = [Finding(name=f"{query.statistic}: {name}"[:200], value=value) for name, value, _ in found]
    return Reply(text=f"{order}{each_group}. {ending}", findings=findings)


def _may_list(table: Table, column: str) -> bool:
    return bool(describe_column(table, column).levels) or names_things(table, column)


def _refusal(column: str) -> str:
    return f"The values of {column} are not listed, since they may tell individuals apart."


def _level(table: Table, column: str, value: str) -> str:
    return table.level_meaning(column, value) or level_in_words(column, value)


def _levels(rows: _Rows, query: Query, column: str, among: str) -> Reply:
    count, what, remark = _count(rows, query.noun, column)
    findings = [Finding(name=f"values of {column}"[:200], value=count)]
    if not _may_list(rows.table, column):
        text = f"{counted(count, what)}{remark}{among}. I do not list values that may tell individuals apart."
        return Reply(text=text, findings=findings, refusal=_refusal(column))
    values = rows.table.labels(column)[rows.index].value_counts().index
    names = sorted(rows.table.level_meaning(column, each) or each for each in values)
    if among and len(names) == 1 == len(rows.index):
        return Reply(text=f"{column} is {names[0]}{among}.", findings=findings)
    text = f"{column} has {counted(count, 'value')}{among}: {listed(names, most=_MOST_GROUPS) or 'none'}."
    return Reply(text=text, findings=findings)


def _missing(rows: _Rows, columns: list[str], among: str) -> Reply:
    gaps = rows.table.frame.loc[rows.index, columns or list(rows.table.frame.columns)].isna()
    counts, is_lacking = gaps.sum().sort_values(ascending=False), gaps.any(axis=1)
    text = (
        f"{counted(int(counts.sum()), 'missing value')}{f' of {listed(columns)}' if columns else ''}{among}"
    )
    text += f", in {int(is_lacking.sum()):,} of {counted(len(gaps), 'row')}"
    if rows.noun and is_lacking.any():
        text += f" ({counted(rows.ids[rows.index][is_lacking].nunique(), rows.noun)})"
    if len(columns) != 1 and is_lacking.any():
        text += f": {listed(f'{count:,} in {name}' for name, count in counts.items() if count)}"
    return Reply(text=f"{text}.", findings=[Finding(name="missing", value=int(counts.sum()))])
