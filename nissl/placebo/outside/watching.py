"""Runs a script, and notes what crosses the boundary between it and the libraries. What they call is not seen."""

import builtins
import linecache
import operator
import os
import re
import sys
import warnings
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any

import joblib
import numpy as np

from nissl.findings import ALPHA
from nissl.placebo.outside import inputs, ledger, notebooks, returned, scores
from nissl.placebo.outside.claims import CLAIMS, OWN, Claimed, Event, Inputs
from nissl.placebo.outside.ledger import Entry, Index, Source, floats
from nissl.placebo.outside.paths import Paths
from nissl.placebo.outside.rewriting import FILE, WATCHER, watched

_SMALLEST_NULL, _MOST_ENTRIES, _MOST_CALLS = 19, 50_000, 2000
_KEEPS_VALUE = {"round", "around", "float", "item"}
_AVERAGES = {"mean", "nanmean", "average", "fmean", "median", "nanmedian", "sum"}
_PICKS = {"max", "nanmax", "amax", "argmax", "nanargmax", "idxmax", "nlargest"}
_ORDERS = {"sorted", "sort", "argsort", "sort_values"}
_CHOOSES = re.compile(r"(nan)?(arg|idx)(max|min|sort|partition)|nlargest|nsmallest")
_USES = {"str", "repr", "format", *_KEEPS_VALUE, *_AVERAGES, *_PICKS, *_ORDERS}


class ScriptError(Exception):
    """The script failed. The message says where."""


def run(script: str, target: str, is_placebo: bool = False) -> None:
    """Run a script on NISSL_DATA, and leave its claims in NISSL_OUTPUT. This changes the process for good."""
    output, paths = Path(os.environ["NISSL_OUTPUT"]).absolute(), Paths(Path(os.environ["NISSL_DATA"]))
    watcher, module = Watcher(target, paths), ModuleType("__main__")
    module.__file__ = str(Path.cwd() / FILE)
    sys.modules["__main__"], sys.argv = module, [FILE]
    linecache.cache[FILE] = len(script), None, script.splitlines(keepends=True), FILE
    vars(builtins).update({WATCHER: watcher, "display": print})
    paths.install()
    if is_placebo and (figure := sys.modules.get("matplotlib.figure")):
        figure.Figure.savefig = figure.Figure.tight_layout = lambda *_, **__: None
    try:
        # In other processes nobody would be watching.
        with joblib.parallel_config(backend="sequential"):
            exec(watched(script, notebooks.is_notebook(script)), vars(module))
    except SystemExit as stop:
        if stop.code:
            raise
    except Exception as error:
        raise ScriptError(_described(error, script)) from error
    with warnings.catch_warnings(action="ignore"):
        # Digests of single values are only for comparing placebos, and are not kept with a run.
        left_out: Any = None if is_placebo else {"claims": {"__all__": {"inputs"}}, "choices": True}
        (output / CLAIMS).write_text(watcher.claimed().model_dump_json(exclude=left_out), encoding="utf-8")


def _described(error: Exception, script: str) -> str:
    line, trace = error.lineno if isinstance(error, SyntaxError) else 0, error.__traceback__
    while trace:
        line = trace.tb_lineno if trace.tb_frame.f_code.co_filename == FILE else line
        trace = trace.tb_next
    text = error.msg if isinstance(error, SyntaxError) else error
    return f"{notebooks.place(script, line or 1).capitalize()}: {type(error).__name__}: {text}"


def _line() -> int:
    """Return the line of the script that is running."""
    frame: Any = sys._getframe()
    while frame.f_code.co_filename != FILE:
        frame = frame.f_back
    return int(frame.f_lineno)


@contextmanager
def _unnoticed() -> Iterator[None]:
    """Keep what goes wrong in watching from the script, which may hand anything to anything."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, TypeError, AttributeError, LookupError):
        pass


class Watcher:
    """The rewritten script calls `callee`, `compare`, `compute`, `shown` and `called_p`."""

    def __init__(self, target: str, paths: Paths) -> None:
        self._target, self._paths = target, paths
        self._sources: dict[tuple[int, int, str], Source] = {}
        self._scored: dict[Source, list[scores.Scored]] = defaultdict(list)
        self._known, self._statistics, self._models = Index(), Index(), scores.Models()
        self._events: dict[Event, int] = {}
        self._choices: dict[int, int] = {}
        self._clock = 0
        # For p-values that the script works out itself.
        self._comparisons: Counter[int] = Counter()
        self._null_sizes: set[int] = set()
        self._observed: Any = None
        self._has_tail_area = False

    def claimed(self) -> Claimed:
        sources = list(self._sources.values())
        claims = ledger.claims(sources)
        shown = {each.line for each in claims if each.is_shown}
        for source in sources:
            is_apart = source.chance or source.is_replaced or source.line in shown
            if len(source.entries) > 3 and not (is_apart or any(each.is_replaced for each in source.entries)):
                rows = source.summed_up().rows
                event = Event(kind="select", line=source.line, function=source.function, rows=rows)
                self._events[event] = source.began
        events = sorted(self._events, key=self._events.__getitem__)[:100]
        return Claimed(claims=claims, events=events, choices=self._choices)

    def callee(self, function: Any, stands_alone: bool) -> Any:
        """Return what to call in the function's place. A call that `stands_alone` is made for its effect."""
        owner = getattr(function, "__self__", None)
        if isinstance(function, BuiltinFunctionType) and isinstance(owner, list | dict | set):
            return function
        module = getattr(function, "__module__", None) or type(owner).__module__
        is_idle = module == "builtins" and not stands_alone and getattr(function, "__name__", "") not in _USES
        if module == "__main__" or is_idle:
            return function
        return partial(self._call, function, str(module), stands_alone)

    def _call(self, function: Any, module: str, stands_alone: bool, /, *given: Any, **named: Any) -> Any:
        if given and module.partition(".")[0] not in sys.stdlib_module_names:
            given = (self._paths.for_library(given[0]), *given[1:])
        if module.startswith(("pandas", "statsmodels", "patsy")) and any(
            isinstance(each, str) for each in (*given, *named.values())
        ):
            # Formulas and queries look up names in their caller's frame.
            frame = sys._getframe(1)
            own = {} if frame.f_locals is frame.f_globals else dict(frame.f_locals)
            result = eval(_CALL, frame.f_globals, own | {"_f": function, "_a": given, "_k": named})
        else:
            result = function(*given, **named)
        if module.startswith(returned.LIBRARIES) and isinstance(function, FunctionType | MethodType):
            with _unnoticed():
                self._note_library(function, module, given, named, result)
        elif _CHOOSES.fullmatch(str(getattr(function, "__name__", ""))):
            self._note_choice(result)
        if self._known:
            with _unnoticed():
                self._note_use(function, [*given, *named.values()], result, stands_alone)
        return result

    def compare(self, name: str, left: Any, right: Any, is_literal: bool) -> Any:
        result = getattr(operator, name)(left, right)
        if name != "eq" and isinstance(left, float) and isinstance(right, float) and not self._known:
            # The short way, for a loop over samples.
            if not is_literal:
                self._comparisons[sys._getframe(1).f_lineno] += 1
                self._observed = right
        elif name != "eq":
            if getattr(result, "ndim", 0):
                self._note_choice(result)
            if not isinstance(left, int | str) and (self._known or not is_literal):
                with _unnoticed():
                    self._note_comparison(left, right, is_literal)
        elif self._models.has_predicted and not is_literal and np.ndim(result) == 1:
            with _unnoticed():
                if np.shape(left) == np.shape(right):
                    self._add_scores("accuracy", self._models.of_guesses(left, right)._replace(holder=result))
        return result

    def compute(self, name: str, left: Any, right: Any) -> Any:
        result = getattr(operator, name)(left, right)
        if self._known and name == "mod" and isinstance(left, str):
            self.shown(right)
        elif self._known and name != "mod" and not isinstance(result, int):
            for operand, factor in ((left, right), (right, left))[: 2 if name == "mul" else 1]:
                if (found := self._known.aligned(operand)) and not self._known.aligned(factor):
                    with _unnoticed():
                        self._note_scaling(found, result, name == "mul" and bool(np.max(factor) > 1))
                    break
        return result

    def shown(self, value: Any) -> Any:
        if self._known:
            for entry in self._known.within(value):
                entry.is_shown = True
        return value

    def called_p(self, value: Any) -> Any:
        """Take a value for a p-value if the script names it so, and it is a share of a null or a tail's area."""
        for part in value if type(value) is tuple else [value]:
            values = floats(part)
            if not values.size or not returned.are_probabilities(values):
                continue
            known = {each.source.function for each in self._known.within(part) if not each.source.chance}
            # Shares repeat, so one that equals an earlier one is new if a null has been consulted since.
            if known - {OWN} or self._known.holds(part):
                continue
            if (is_share := self._observed is not None and self._is_share(values)) or self._has_tail_area:
                self._add_own(part, is_share)
        return value

    def _is_share(self, values: Any) -> bool:
        sizes = self._null_sizes | {each for each in self._comparisons.values() if each >= _SMALLEST_NULL}
        counts = (values * (size + added) for size in sizes for added in (0, 1))
        return any(np.abs(each - each.round()).max() < 1e-9 for each in counts)

    def _add_own(self, p: Any, is_share: bool) -> None:
        observed = floats(self._observed)
        source = self._source(OWN, lambda: Inputs(digest=inputs.digest(observed)))
        self._add_tests(source, returned.Tests(p, is_resampled=is_share))
        self._observed, self._has_tail_area = None, False

    def _source(self, function: str, summed_up: Callable[[], Inputs]) -> Source:
        frame: Any = sys._getframe()
        lines = []
        while frame:
            if frame.f_code.co_filename == FILE:
                lines.append(frame.f_lineno)
            frame = frame.f_back
        self._clock += 1
        # The calls on the way tell a null from the real thing, where one function computes both.
        key = lines[0], hash(tuple(lines)), function
        source = self._sources.setdefault(
            key, Source(lines[0], key[1], function, summed_up, began=self._clock)
        )
        source.calls, source.ended = source.calls + 1, self._clock
        return source

    def _note_library(self, function: Any, module: str, given: Any, named: Any, result: Any) -> None:
        name, owner = function.__name__, getattr(function, "__self__", None)
        bound = dict(zip(returned.parameters(function), given, strict=False)) | named
        self._has_tail_area |= name in ("sf", "cdf")
        if module.startswith(("sklearn", "mne.decoding")):
            self._note_rows(function, bound)
            for scored in self._models.scores_in(function, bound, result):
                self._add_scores(scored.name or name, scored)
        found = list(returned.tests_in(function, result))
        arguments = [result, owner, *given, *named.values()]
        if not found or returned.checks_assumption(function, len(inputs.samples_among(arguments[2:]))):
            return
        is_paired = returned.pairs_rows(function, bound)
        summed_up: Callable[[], Inputs] = partial(inputs.of_test, arguments, bound, self._target, is_paired)
        if returned.corrects(function) and (raw := list(self._known.within(next(iter(bound.values()))))):
            summed_up = raw[0].source.summed_up
            for entry in raw:
                entry.is_replaced = True
        label = type(owner).__name__ if name == "fit" else name
        source = self._source(label, summed_up)
        whole = [entry for tests in found for entry in self._add_tests(source, tests)]
        if not isinstance(result, np.ndarray | float):
            self._known.add_object(result, whole)
            # statsmodels hands out a wrapper, whose methods are those of the result inside.
            self._known.add_object(getattr(result, "_results", result), whole)

    def _note_rows(self, function: Any, bound: dict[str, Any]) -> None:
        owner = getattr(function, "__self__", None)
        name = type(owner).__name__ if owner is not None else function.__name__
        is_fitted = function.__name__.startswith("fit") and bound.get("y") is not None
        if split := scores.split_in(function, bound):
            self._add_event("split by group" if split[1] else "split", name, split[0])
        if is_fitted and (hasattr(owner, "transform") or hasattr(owner, "best_params_")):
            self._add_event("select", name, len(bound["y"]))

    def _add_event(self, kind: Any, function: str, rows: int) -> None:
        self._clock += 1
        self._events.setdefault(Event(kind=kind, line=_line(), function=function, rows=rows), self._clock)

    def _note_choice(self, chosen: Any) -> None:
        with _unnoticed():
            line, digest = _line(), inputs.digest(np.asarray(chosen))
            self._choices[line] = zlib.crc32(digest.to_bytes(4), self._choices.get(line, 0))

    def _add_tests(self, source: Source, tests: returned.Tests) -> list[Entry]:
        """Return the new entries that showing the whole result shows."""
        if len(source.entries) > _MOST_ENTRIES:
            return []
        # A cluster test that finds no cluster has still been run.
        values = floats(tests.p).tolist() or ([1.0] if tests.is_family else [])
        terms = tests.terms or ["whole model" if tests.is_overall else ""] * len(values)
        about = returned.about_target(terms, self._target) if tests.terms else [None] * len(values)
        statistics, entries = floats(tests.statistic).tolist(), []
        for at, (value, term, is_about) in enumerate(zip(values, terms, about, strict=True)):
            if not np.isnan(value):
                entry = Entry(source, value, source.calls, term, bool(is_about), tests.is_family)
                entry.is_replaced = is_about is False
                entries.append(entry)
                self._known.add(value, [entry])
                if len(statistics) == len(values):
                    self._statistics.add(statistics[at], [entry])
        if isinstance(tests.p, float):
            self._known.add_object(tests.p, entries)
        source.entries += entries
        source.is_resampled |= tests.is_resampled
        return [] if tests.is_overall else entries

    def _add_scores(self, function: str, scored: scores.Scored) -> None:
        source = self._source(function, Inputs)
        if source.calls > _MOST_CALLS:
            return
        calls = self._scored[source]
        calls.append(scored)
        source.inputs, source.chance = partial(scores.inputs_of, calls), partial(scores.chance, calls)
        source.is_on_training_rows, source.candidates = scored.is_on_training_rows, scored.candidates
        folds = np.atleast_1d(np.asarray(scored.values, float))
        entries = []
        for column in folds.reshape(len(folds), -1).T:
            if np.isfinite(mean := float(np.nanmean(column))):
                entries.append(Entry(source, scored.sign * mean, source.calls))
                for value in {mean, *column.tolist()}:
                    self._known.add(value, entries[-1:])
        source.entries += entries
        self._known.add_object(scored.values if scored.holder is None else scored.holder, entries)

    def _note_use(self, function: Any, arguments: list[Any], result: Any, stands_alone: bool) -> None:
        name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
        operands = arguments if owner is None or isinstance(owner, ModuleType | str) else [owner, *arguments]
        if name in _PICKS | _ORDERS and operands:
            rivals = [each for each in self._known.within(operands[0]) if each.source.chance]
            is_ranked = name in _PICKS or len({each.source for each in rivals}) == 1
            for entry in rivals if is_ranked else []:
                entry.rivals = max(entry.rivals, len(rivals))
                entry.source.picked_at = entry.source.picked_at or _line()
        elif name in ("lt", "le", "query") and operands:
            limit = ALPHA if name == "query" else operands[1]
            for entry in self._known.within(operands[0]):
                entry.stated_threshold = max(entry.stated_threshold, float(limit))
        elif name in _KEEPS_VALUE and operands:
            self._note_rounding(operands[0], result)
        elif name in _AVERAGES and operands:
            self._note_average(operands[0], result)
        elif stands_alone or isinstance(result, str) or name.startswith("summary"):
            for operand in operands:
                self.shown(operand)

    def _note_rounding(self, numbers: Any, result: Any) -> None:
        if hasattr(numbers, "columns"):
            for (_, before), (_, after) in zip(numbers.items(), result.items(), strict=True):
                self._note_rounding(before, after)
        elif found := self._known.aligned(numbers):
            self._stand_for(result, found)

    def _stand_for(self, numbers: Any, found: list[list[Entry]]) -> None:
        if isinstance(numbers, float):
            self._known.add_object(numbers, found[0])
        for value, entries in zip(floats(numbers).tolist(), found, strict=True):
            self._known.add(value, list(entries))

    def _note_average(self, numbers: Any, result: Any) -> None:
        members = list(dict.fromkeys(each for each in self._known.within(numbers) if each.source.chance))
        means = floats(result).tolist()
        if not members or not means:
            return
        if len(members) == 1:
            self._stand_for(result, [members] * len(means))
        elif len(means) < len(members):
            source = members[0].source
            sign = self._scored[source][0].sign
            # The mean of percentages, or a sum, stands for the mean score all the same.
            is_plain = len(means) > 1 or min(abs(each.value) for each in members) <= abs(means[0]) <= 1
            values = (
                [sign * each for each in means] if is_plain else [np.mean([each.value for each in members])]
            )
            summaries = [Entry(source, float(each), source.calls, is_summary=True) for each in values]
            source.entries += summaries
            self._stand_for(result, [[each] for each in summaries])

    def _note_scaling(self, found: list[list[Entry]], result: Any, grows: bool) -> None:
        """A score stays what it is. A p-value that is multiplied has been corrected by hand."""
        values = floats(result).tolist()
        if len(values) != len(found):
            return
        scaled: dict[Entry, float] = {}
        for value, entries in zip(values, found, strict=True):
            scaled |= {each: value for each in entries if not each.source.chance}
        for entry, value in scaled.items():
            if value >= 0 and (grows or entry.is_corrected):
                entry.value, entry.is_corrected, entry.call = value, True, 0
        self._stand_for(result, found)

    def _note_comparison(self, left: Any, right: Any, is_literal: bool) -> None:
        sides = left, right
        sizes = [np.size(each) for each in sides]
        found = [self._known.aligned(each) for each in sides]
        times = 0
        if not is_literal:
            line = sys._getframe(2).f_lineno
            times = self._comparisons[line] = self._comparisons[line] + 1
            if max(*sizes, times) >= _SMALLEST_NULL:
                self._observed = sides[int(sizes[1] <= sizes[0])]
            self._null_sizes |= {size for each in sides for size in np.shape(each) if size >= _SMALLEST_NULL}
        entries = [[entry for each in side for entry in each] for side in found]
        for own, other in ((0, 1), (1, 0)):
            tests = [each for each in entries[own] if not each.source.chance]
            is_threshold = sizes[other] == 1 or np.shape(sides[other]) == np.shape(sides[own])
            if tests and is_threshold and (is_literal or not entries[other]):
                self._note_threshold(found[own], sides[other], is_literal)
                return
        if is_literal:
            return
        told = [
            {each.source for each in entries[at] or self._statistics.within(sides[at])} for at in range(2)
        ]
        smaller = int(sizes[1] <= sizes[0])
        is_null = max(sizes) >= _SMALLEST_NULL and told[smaller] and np.shape(left) != np.shape(right)
        if is_null or (times >= _SMALLEST_NULL and all(told) and told[0] != told[1]):
            for source in told[0] | told[1]:
                source.is_replaced |= source.function != OWN
        elif all(entries):
            for entry in (*entries[0], *entries[1]):
                entry.rivals = max(entry.rivals, min(times + 1, len(entry.source.entries)))

    def _note_threshold(self, found: list[list[Entry]], threshold: Any, is_literal: bool) -> None:
        limits = np.broadcast_to(np.asarray(threshold, float).ravel(), len(found)).tolist()
        for entries, limit in zip(found, limits, strict=True):
            for entry in entries if 0 < limit < 1 else []:
                if is_literal or limit >= ALPHA:
                    entry.stated_threshold = max(entry.stated_threshold, limit)
                else:
                    entry.computed_threshold = min(entry.computed_threshold or 1, limit)


_CALL = compile("_f(*_a, **_k)", "<call>", "eval")
