"""Follows each p-value and score from the line that gave it to what the script does with it.

A number is known again by its identity or, once it has been through an array, by its value.

Four or more tests on one line are judged by their smallest p, and corrected ones by the corrected values. Folds are
judged by their mean, and the best of several scores only where no held-out one is shown too. Tests of normality or of
equal variances are no claims.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from nissl.findings import ALPHA
from nissl.placebo.outside.claims import Claim, Inputs

_MOST_VALUES, _MOST_REPORTED = 300_000, 50


@dataclass(eq=False)
class Source:
    """One line's tests or scores. `inputs` and `chance` are worked out only if they turn out to be a claim."""

    line: int
    route: int
    function: str
    inputs: Callable[[], Inputs]
    chance: Callable[[], float] | None = None
    entries: list["Entry"] = field(default_factory=list)
    calls: int = 0
    began: int = 0
    ended: int = 0
    is_resampled: bool = False
    is_on_training_rows: bool = False
    is_replaced: bool = False
    """It is a null distribution, or was tested against one."""
    candidates: int = 1
    picked_at: int = 0

    def summed_up(self) -> Inputs:
        try:
            return self.inputs()
        except (ValueError, TypeError, LookupError):  # Such as samples that make no array.
            return Inputs()


@dataclass(eq=False, slots=True)
class Entry:
    source: Source
    value: float
    call: int
    term: str = ""
    names_target: bool = False
    is_corrected: bool = False
    is_replaced: bool = False
    is_shown: bool = False
    is_summary: bool = False
    rivals: int = 1
    """Among how many scores the script has looked for the best."""
    stated_threshold: float = 0
    computed_threshold: float = 0

    @property
    def p(self) -> float:
        """The p-value on the scale where ALPHA decides. A computed threshold is a correction, and so prevails."""
        threshold = self.computed_threshold or self.stated_threshold or ALPHA
        return min(1, self.value * ALPHA / min(threshold, ALPHA))


class Index:
    """Entries by the objects and values that stand for them."""

    def __init__(self) -> None:
        self._by_identity: dict[int, tuple[object, list[Entry]]] = {}
        self._by_value: dict[float, dict[Source, list[Entry]]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self._by_value)

    def add(self, value: float, entries: list[Entry]) -> None:
        for entry in entries:
            sources = self._by_value[abs(value)]
            sources[entry.source] = sources.pop(entry.source, [])  # The latest comes last.
            sources[entry.source].append(entry)

    def add_object(self, holder: object, entries: list[Entry]) -> None:
        self._by_identity[id(holder)] = holder, entries

    def holds(self, holder: object) -> bool:
        return id(holder) in self._by_identity

    def aligned(self, numbers: Any) -> list[list[Entry]]:
        """Return the entries behind each of the numbers, in order; or nothing, if these are other numbers."""
        if isinstance(numbers, float):
            if id(numbers) in self._by_identity:
                return [self._by_identity[id(numbers)][1]]
            # A round number is more likely the script's own constant.
            is_round = type(numbers) is float and round(numbers, 2) == numbers
            sources = None if is_round else self._by_value.get(abs(numbers))
            return [next(reversed(sources.values()))] if sources else []
        is_listed = isinstance(numbers, list | tuple) and all(isinstance(each, float) for each in numbers)
        if is_listed and all(map(self.holds, numbers)):
            return [self._by_identity[id(each)][1] for each in numbers]
        values = np.abs(floats(numbers))
        if not any(each in self._by_value for each in values[:: len(values) // 8 + 1].tolist()):
            return []
        found = [self._by_value.get(each, {}) for each in values.tolist()]
        if 2 * sum(map(bool, found)) < np.isfinite(values).sum():
            return []
        votes = Counter(source for sources in found for source in sources)
        return [each[max(reversed(each), key=votes.__getitem__)] if each else [] for each in found]

    def within(self, holder: Any, depth: int = 3) -> Iterator[Entry]:
        """Yield the entries in a number, an array, a table, a library's result, or a collection of these."""
        if id(holder) in self._by_identity:
            yield from self._by_identity[id(holder)][1]
        elif found := self.aligned(holder) if not isinstance(holder, pd.DataFrame | tuple) else []:
            yield from {id(entry): entry for entries in found for entry in entries}.values()
        elif depth and (parts := _parts(holder)):
            for part in parts:
                yield from self.within(part, depth - 1)


def floats(numbers: Any) -> Any:
    """Return the numbers as a flat array, which is empty for anything else."""
    if isinstance(numbers, list | tuple) and not (
        numbers and isinstance(numbers[0], float | np.ndarray | list)
    ):
        return np.empty(0)
    if not isinstance(numbers, float | np.floating | np.ndarray | pd.Series | pd.DataFrame | list | tuple):
        return np.empty(0)
    try:
        array = np.asarray(numbers)
    except ValueError:
        return np.empty(0)
    return array.ravel() if array.dtype.kind == "f" and array.size <= _MOST_VALUES else np.empty(0)


def _parts(holder: Any) -> list[Any]:
    if isinstance(holder, pd.DataFrame):
        return [column for _, column in holder.items()] if holder.size <= _MOST_VALUES else []
    if isinstance(holder, dict | type({}.values()) | type({}.items())):
        return list(holder.values() if isinstance(holder, dict) else holder)[:10_000]
    is_row = isinstance(holder, pd.Series | np.ndarray) and holder.ndim == 1 and len(holder) < 30
    return (
        list(holder[:10_000] if not is_row else holder) if is_row or isinstance(holder, list | tuple) else []
    )


def claims(sources: list[Source]) -> list[Claim]:
    """Return what the script claims, given all that it was told."""
    standing = [each for each in sources if not each.is_replaced]
    used = {source: entries for source in standing if (entries := _used(source))}
    found = []
    for source, entries in used.items():
        later = [each for each in used if each.ended > source.ended]
        fields = {"line": source.line, "route": source.route, "function": source.function[:200]}
        if source.chance is None:
            inputs = source.summed_up()
            found += [
                Claim(**fields, **each, is_last=not later, is_resampled=source.is_resampled, inputs=inputs)
                for each in _tests(entries)
            ]
        elif not _is_a_step(source, used, later) and np.isfinite(chance := source.chance()):
            rivals = _rivals(source, entries)
            value = (max if rivals > 1 else fmean)([each.value for each in entries])
            fields |= {"is_on_training_rows": source.is_on_training_rows, "inputs": source.summed_up()}
            found.append(
                Claim(**fields, values=[value], chance=chance, count=rivals, picked_at=source.picked_at)
            )
    return found


def _used(source: Source) -> list[Entry]:
    entries = [each for each in source.entries if not each.is_replaced]
    if source.chance is None:
        return [
            each
            for each in entries
            if each.is_shown or each.is_corrected or each.stated_threshold or each.computed_threshold
        ]
    shown = [each for each in entries if each.is_shown]
    return [each for each in shown if each.is_summary] or shown


def _rivals(source: Source, entries: list[Entry]) -> int:
    return max(source.candidates, *(each.rivals for each in entries))


def _is_a_step(source: Source, used: dict[Source, list[Entry]], later: list[Source]) -> bool:
    """Return whether a score that is known to flatter is shown only on the way to a proper one."""
    if source.is_on_training_rows:
        return any(each.chance and not each.is_on_training_rows for each in used)
    # A second metric from the same loop is no better.
    others = [each for each in later if each.began > source.ended or each.calls < source.calls]
    return _rivals(source, used[source]) > 1 and any(not each.is_on_training_rows for each in others)


def _tests(entries: list[Entry]) -> Iterator[dict[str, Any]]:
    by_term = defaultdict(list)
    for entry in entries:
        by_term["" if entry.names_target else entry.term].append(entry)
    for term, own in by_term.items():
        if own[0].names_target and not own[0].is_corrected:
            # A main effect and its interactions are one question to a model.
            terms = len({each.term for each in own})
            values = [min(1, each.p * terms) for each in own]
            count = max(1, len({(each.call, each.term) for each in own}) // terms)
            count = max(count, len(own) // (2 * terms))
        else:
            values = [each.p for each in own]
            calls = {each.call for each in own}
            count = len(calls) if own[0].is_corrected else max(len(own), _size(own[0].source, term))
            count = 1 if all(0 < each.computed_threshold < ALPHA for each in own) else count
        yield {
            "term": term[:200],
            "values": sorted(values)[:_MOST_REPORTED],
            "first": next(each.value for each in own[0].source.entries if each.term == own[0].term),
            "count": count,
            "is_shown": any(each.is_shown or each.is_corrected for each in own),
            "names_target": own[0].names_target,
        }


def _size(source: Source, term: str) -> int:
    """Return how many tests were run, though only the best may have been shown."""
    return sum(each.term == term and not each.is_replaced for each in source.entries)
