"""Reads how a time is censored from clauses such as "status 2 is death, 0 and 1 are censored"."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.questions import Clarification, OfferedChoice, Unclear
from nissl.recipes.reading.scope import DataColumn

_IS = r"\s*(?:==?|\b(?:is|are|was|were|means?|marks?|denotes?|holds?)\b)\s*(?:(?:the|an?) )?"
_EVENT = r"(?:event|end ?point)s?(?: of interest)?"
_CENSORED = r"(?:right.)?censor\w*"
_REST = r"rest|others|(?:any|every)thing else|other (?:codes|values)"
_SPAN = r"seconds|minutes|hours|days|weeks|months|years"
_TIME = rf"{_SPAN}|time|follow.?up|survival|duration|latency"
# All of a clause that names the time is such words, but for what ended it.
_TIME_TO_EVENT = rf"(?:(?:{_TIME}|of|in|the) ?)+(?: (?:to|until) (?:the )?\w+)?"


@dataclass
class Censoring:
    """The facts that were stated, and the places of the clauses that say nothing else."""

    facts: dict[str, str] = field(default_factory=dict)
    places: set[int] = field(default_factory=set)


def read(clauses: Sequence[str], endings: Sequence[str], columns: Sequence[DataColumn]) -> Censoring:
    """Return the facts if the clauses leave exactly one code as the event. Raises Unclear if the time is in doubt."""
    for column in (each for each in columns if len(each.levels) > 1):
        ended, places = _ending_code(clauses, endings, column)
        times = [each for each in columns if each.is_numeric and each != column]
        if ended and times:
            time, naming = _time_column(clauses, times)
            facts = {f"{time.name}.event": column.name, f"{time.name}.ended": ended}
            spans = re.findall(_SPAN, " ".join(naming.values()).casefold())
            if len(spans) == 1:
                facts[f"{time.name}.unit"] = spans[0]
            return Censoring(facts, places | naming.keys())
    return Censoring()


def _ending_code(clauses: Sequence[str], endings: Sequence[str], column: DataColumn) -> tuple[str, set[int]]:
    """Return the column's one code that means the event, or "", and the places of the clauses that say so."""
    levels = {each.casefold(): each for each in column.levels}
    code = rf"(?:{'|'.join(map(re.escape, sorted(levels, key=len, reverse=True)))})"
    name = rf"{re.escape(column.name.casefold())}(?: ?==? ?|: | is | of | )"
    codes = rf"(?P<name>{name})?(?P<codes>{code}(?:(?: or |/){code})*)"
    events, censored, explained, pending = set[str](), set[str](), set[str](), set[str]()
    places, is_named, is_rest_censored = set[int](), False, False
    for at, clause in enumerate(each.casefold() for each in clauses):
        match = re.fullmatch(
            rf"(?P<meaning>{_EVENT}|{_CENSORED}){_IS}(?:when |where )?{codes}", clause
        ) or re.fullmatch(rf"{codes}(?:{_IS}(?P<meaning>.+))?", clause)
        if clause == column.name.casefold():
            is_named = True  # As in "status: 0 is censored".
            places.add(at)
        elif is_named and re.fullmatch(rf"(?:{_REST}){_IS}{_CENSORED}", clause):
            is_rest_censored = True
            places.add(at)
        elif match and (match["name"] or is_named):
            is_named, meaning = True, match["meaning"] or ""
            said = pending | {levels[each] for each in re.findall(code, match["codes"])}
            pending = set() if meaning else said
            if not meaning and at and endings[at - 1].strip() == "and" and events:
                return "", set()  # "The event is status 1 and 2" names two.
            if re.fullmatch(_EVENT, meaning):
                events |= said
            elif re.fullmatch(_CENSORED, meaning):
                censored |= said
            elif meaning and len(said) > 1:
                return "", set()
            elif meaning:
                explained |= said
                continue
            places.add(at)
        elif pending:
            return "", set()
        else:
            is_named = False
    if not events and is_rest_censored:
        events = explained - censored
    elif not events and censored:
        events = set(column.levels) - censored
    is_settled = len(events) == 1 and not (events & censored or pending)
    return (events.pop(), places) if is_settled else ("", set())


def _time_column(clauses: Sequence[str], columns: Sequence[DataColumn]) -> tuple[DataColumn, dict[int, str]]:
    """Return the column of times, and what the clauses that name it as such say of it, by their places."""
    naming, named = {}, []
    for column in columns:
        name = re.escape(column.name)
        for at, clause in enumerate(clauses):
            match = re.fullmatch(rf"{name}{_IS}({_TIME_TO_EVENT})", clause, re.I) or re.fullmatch(
                rf"({_TIME_TO_EVENT}){_IS}(?:column )?{name}", clause, re.I
            )
            if match:
                naming[at] = match[1]
                named.append(column)
    timelike = [each for each in columns if each.is_time or keys(each.name) & keys(_TIME.replace("|", " "))]
    timelike = [each for each in timelike if "age" not in keys(each.name) and not each.levels]
    mentioned = [each for each in timelike if keys(each.name) <= keys(" ".join(clauses))]
    fitting = list(dict.fromkeys(named[-1:] or mentioned or timelike))
    if len(fitting) == 1:
        return fitting[0], naming
    choices = [OfferedChoice(label=f"{each.name} is the time to the event") for each in fitting or columns]
    raise Unclear(Clarification(question="Which column holds the time to that event?", choices=choices))
