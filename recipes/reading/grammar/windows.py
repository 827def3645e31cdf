"""Which stretch of a trial is meant. A period runs from its event to the one that ends it, or else to the next."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from nissl.errors import InputError
from nissl.profile import Event
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.negation import negation
from nissl.recipes.reading.language.words import keys, name_words
from nissl.recipes.reading.linking.sentence import UNKNOWN, Item, Match, use
from nissl.recipes.reading.linking.things import Thing
from nissl.recipes.reading.scope import START, STOP
from nissl.recipes.settings import Values

_SIMULTANEOUS, _LONGEST_SECONDS = 0.02, 20
_SPANS = [(0, 0.5), (0, 1), (-0.5, 0), (-0.25, 0.25), (-0.5, 0.5)]
_POINT = "(?:PLUS? SEC (?:BEFORE|AFTER|MORE) (?:EVENT|it)?|EVENT)"
_OF_EVENT = (
    "PERIOD? (?:(?P<side>AFTER|BEFORE|AROUND|VS|from|of|in|at) (?:EVENT|w? ONSET|w ONSET?(?=,|;|$))?)?"
)


@dataclass(frozen=True)
class _Phase:
    first: Event
    last: Event | None
    is_period: bool = False


def read_windows(draft: Draft) -> None:
    """Set the event, start, end and last event, once for each window that the question names."""
    if not (draft.has("event") or (draft.has("start") and draft.has("stop"))):
        return
    reader = _Windows(draft)
    for match in draft.sentence.take("(?:AFTER|BEFORE) LEVEL") if "spikes" in draft.scope.kinds else ():
        draft.ask(f"I cannot pick trials by their neighbours, as in {quoted(*match.items)}.", {IGNORE: None})
    if (
        draft.has("events")
        and "spikes" in draft.scope.kinds
        and any(each.keys == ["kernel"] for each in draft.sentence.items)
    ):
        # The events of a list each get a kernel, and none is the window's.
        for match in draft.sentence.take("EVENT (?:,? AND? EVENT)+"):
            draft.values["events"] = [
                reader.phases.pop(each).first.name for each in match.of("EVENT") if each in reader.phases
            ]
    found = list(reader.timed())
    if draft.has("event"):
        found += reader.named(has_times=bool(found))
        is_open = not found and not draft.values.get("event")
        found += reader.asked() if is_open and (draft.needs("event") or reader.unknown()) else []
    for window in (each for each in found if "stop" in each):
        if not window["until"] and window["stop"] <= window["start"]:
            raise InputError(
                f"A window must end after it starts, not run from {window['start']:g} to {window['stop']:g} s."
            )
    if found:
        draft.variants.append(
            [{name: value for name, value in each.items() if draft.has(name)} for each in found]
        )


def _window(event: str, start: float, stop: float, until: str = "") -> Values:
    # Adding zero turns -0.0 into 0.0.
    return {
        "event": event,
        "start": start + 0.0,
        "until": until if until != event else "",
        "stop": stop + 0.0,
    }


def _title(event: Event) -> str:
    return {START: "the trial's start", STOP: "the trial's end"}.get(event.name) or (
        f"{event.name} ({event.description[:60]})" if event.description else event.name
    )


class _Windows:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.sentence, self.events = draft, draft.sentence, draft.scope.events
        self.inner = [each for each in self.events if each.name not in (START, STOP)]
        self.phases: dict[Item, _Phase] = {}
        self._find_events()
        for match in self.sentence.find("NTH (?:AFTER|BEFORE|of)"):
            if (second := match.items[0]).text == "second":
                second.symbol, second.plain, second.number, second.unit = "SEC", "SEC", 1, "s"
        for match in self.sentence.find("(?:(?:ONSET|END) of)? EVENT (?:ONSET|END|PERIOD|EVENT)*"):
            item = match.of("EVENT")[0]
            if words := negation(self.sentence, item):
                use([*words, *match.items] if len(self.sentence.free("EVENT")) > 1 else [])
                continue
            self.phases[item] = self._phase(item, {each.symbol for each in match.items})
            self.sentence.absorb(item, match.items)

    def _find_events(self) -> None:
        """Take a word for an event where it stands in an event's place, though it is common or names a column too."""
        word = "(?P<word>w|W|ROWS|COL)"
        places = (
            f"{word} (?=PERIOD|ONSET|AROUND (?:,|;|$))",
            f"(?:in|of|DURING|AFTER|BEFORE|AROUND|UNTIL|INSTEAD) {word} (?!ROWS|COL|LEVEL|w|W)",
            f"{word} (?=(?:AND|to|,|INSTEAD|UNTIL) EVENT)",
            f"EVENT (?:ONSET|PERIOD)? (?:AND|to|,) {word} (?!ROWS|ONLY|LEVEL)",
        )
        for match in (each for pattern in places for each in self.sentence.find(pattern)):
            (item,) = match["word"]
            said = set(item.keys) - {"time", "trial"}
            is_column = item.symbol == "COL" and not item.links[0].missing
            named = [Thing("event", each.name) for each in self.inner if said <= keys(each.name)]
            if said and not is_column and (fitting := item.things("event") or named):
                item.become(*fitting)

    def timed(self) -> Iterator[Values]:
        """Yield the windows that are given in seconds or between events."""
        sentence = self.sentence
        points = (
            f"(?P<a>{_POINT}) (?:to|UNTIL|LE) (?P<b>{_POINT}|PLUS? SEC)",
            f"between (?P<a>{_POINT}) AND (?P<b>{_POINT})",
        )
        for match in (
            each
            for pattern in (*points, "(?P<a>SEC BEFORE) (?:AND|,) (?P<b>SEC AFTER EVENT?)")
            for each in sentence.take(pattern)
        ):
            events = [[each for each in match[end] if each in self.phases] for end in "ab"]
            start, stop = (self._offset(match[end]) for end in "ab")
            yield _window(
                self._anchor(events[0] or events[1]), start, stop, self._anchor(events[1] or events[0])
            )
        for match in sentence.find(f"(?P<a>NUM|SEC) (?:to|AND) PLUS? (?P<b>NUM|SEC) {_OF_EVENT}"):
            if edges := self._edges(match):
                match.use()
                is_before = match["side"] and match["side"][0].symbol == "BEFORE"
                start, stop = sorted(-abs(each) for each in edges) if is_before else edges
                yield _window(self._anchor(match.of("EVENT")), start, stop)
        for match in sentence.take(f"(?:SIDES SEC|SEC (?:on|to)? SIDES) {_OF_EVENT}"):
            yield _window(
                self._anchor(match.of("EVENT")), -match.of("SEC")[0].amount, match.of("SEC")[0].amount
            )
        for match in sentence.find(f"(?P<end>FIRST|LAST)? SEC {_OF_EVENT} (?P<trial>ROWS)?"):
            yield from self._of_length(match, match.of("SEC")[0].amount)
        for match in sentence.take("(?:LE|UNTIL) SEC") if self.draft.default("start") else ():
            yield self._span(self._anchor([], may_be_empty=True)) | {"stop": match.items[1].amount}

    def _edges(self, match: Match) -> list[float]:
        """Return a range in seconds. Without a unit, it is one only if it can hardly be anything else."""
        (first,), (last,) = match["a"], match["b"]
        if last.symbol == "SEC":
            return [first.amount if first.unit else round(first.number * last.scale, 9), last.amount]
        edges = [first.number, last.number]
        if (
            last.unit
            or match.of("AND")
            or self.sentence.beside(first, -1, ["between", "from"]).symbol in ("COL", "ROWS")
        ):
            return []
        if (min(edges) < 0 or any(each % 1 for each in edges)) and max(map(abs, edges)) <= _LONGEST_SECONDS:
            return edges
        return [each / 1000 for each in edges] if edges[1] >= 100 and not self.draft.has("event") else []

    def _of_length(self, match: Match, length: float) -> Iterator[Values]:
        side, end, events = match["side"][0].symbol if match["side"] else "", match["end"], match.of("EVENT")
        is_bound = self.sentence.beside(match.items[0], -1).symbol in (
            "GT",
            "LT",
            "GE",
            "LE",
            "over",
            "under",
            "VS",
        )
        if is_bound or (not end and side not in ("AFTER", "BEFORE", "AROUND", "from")):
            return
        match.use()
        if side == "AROUND":
            spans = {f"{reach:g} s on each side": (-reach, reach) for reach in (length / 2, length)}
            yield _window(self._anchor(events), *(self.draft.ask("How far to each side?", spans) or (0, 1)))
        elif side == "BEFORE":
            yield _window(self._anchor(events), -abs(length), 0)
        elif end and end[0].symbol == "LAST":
            phase = self._only(events)
            end_of_phase = phase.last.name if phase and phase.last else self.draft.values.get("until")
            last = STOP if match["trial"] else end_of_phase
            if not last:
                raise InputError(
                    "The data does not say when that period ends. Give the window in seconds after an event."
                )
            yield _window(last, -length, 0)
        else:
            yield _window(START if match["trial"] and not events else self._anchor(events), 0, length)

    def named(self, has_times: bool) -> list[Values]:
        """Return the windows that are named, as "during the delay". A list shares its preposition."""
        found, relation = [], ""
        for match in self.sentence.find(
            "(?P<both>BEFORE AND)? (?P<side>DURING|in|AFTER|BEFORE|AROUND|VS|at)? EVENT"
        ):
            item = match.items[-1]
            picks_trials = not match["side"] and self.sentence.beside(item, 1).symbol in ("ONLY", "ROWS")
            if item not in self.phases or (picks_trials and not self.phases[item].is_period):
                continue
            is_listed = self.sentence.beside(match.items[0], -1).symbol in ("AND", ",")
            relation = match["side"][0].symbol if match["side"] else relation if is_listed else ""
            found += [self._related(self.phases[item], "BEFORE")] if match["both"] else []
            found.append(self._related(self.phases[item], relation))
            match.use()
        for match in self.sentence.find("(?:ALL|DURING) ROWS") if not (found or has_times) else ():
            if (
                match.items[1].text == "trial"
                and match.items[0].text not in ("every", "all")
                and self._has(STOP)
            ):
                found.append(_window(START, 0, 0, STOP))
                match.use()
        return found

    def _related(self, phase: _Phase, relation: str) -> Values:
        first, last = phase.first, phase.last
        is_whole = last and (relation in ("DURING", "in") or (phase.is_period and not relation))
        is_course = self.draft.default("start") or not self.draft.has("start")
        if is_course and not is_whole and (relation != "BEFORE" or not self.draft.needs("event")):
            return self._span(first.name)
        previous = self._next(first, self.inner, -1)
        if relation == "BEFORE" and previous:
            return _window(previous.name, 0, 0, first.name)
        if relation == "AFTER" and phase.is_period and last:
            first, last = last, self._next(last, self.events)
        if last and relation not in ("BEFORE", "AROUND", "VS", "at"):
            return _window(first.name, 0, 0, last.name)
        spans = {f"From {start:g} to {stop:g} s": (start, stop) for start, stop in _SPANS}
        return _window(
            first.name, *(self.draft.ask(f"Which window around {_title(first)}?", spans) or (0, 1))
        )

    def _span(self, event: str) -> Values:
        """Return the recipe's own span around an event, or the one that the thread has set."""
        values, draft = self.draft.values, self.draft
        is_kept = not values.get("until") and values.get("start", 0) < 0 < values.get("stop", 0)
        is_fitted = not draft.needs("event") and values.get("start") == draft.default("start")
        if is_kept and not is_fitted:
            return _window(event, values["start"], values["stop"])
        if is_fitted and values.get("bin") == draft.before.get("bin") and not draft.default("bin"):
            values.pop("bin", None)
        return _window(event, draft.default("start") or 0, draft.default("stop") or 1)

    def unknown(self) -> list[Item]:
        """Return the words that stand where an event would."""
        return [
            each
            for each in self.sentence.free(UNKNOWN)
            if self.sentence.beside(each, -1).symbol in ("DURING", "AFTER", "BEFORE", "AROUND")
            or self.sentence.beside(each, 1).symbol in ("PERIOD", "ONSET")
        ]

    def asked(self) -> list[Values]:
        if self.draft.default("start"):
            options = {_title(each): self._span(each.name) for each in self.inner or self.events[:1]}
        else:
            pairs = [
                pair for pair in pairwise(self.events) if pair[1].typical - pair[0].typical > _SIMULTANEOUS
            ]
            options = {
                f"From {_title(one)} to {_title(other)}": _window(one.name, 0, 0, other.name)
                for one, other in pairs
            }
        use(unknown := self.unknown())
        if len(options) == 1 and not unknown:
            return list(options.values())
        question = "Around which event?" if self.draft.default("start") else "In which window?"
        lead = f"The data describes no event as {quoted(*unknown)}. " if unknown else ""
        return list(filter(None, [self.draft.ask(lead + question, options)]))

    def _offset(self, point: Sequence[Item]) -> float:
        seconds = sum(each.amount for each in point if each.symbol == "SEC")
        return (
            -abs(seconds)
            if any(each.symbol == "BEFORE" or each.text == "earlier" for each in point)
            else seconds
        )

    def _only(self, items: Sequence[Item]) -> _Phase | None:
        """Return the phase that is named here. Times given by themselves go with the only one in the question."""
        items = items or (list(self.phases) if len(self.phases) == 1 else [])
        use(items)
        return self.phases.get(items[0]) if items else None

    def _anchor(self, items: Sequence[Item], may_be_empty: bool = False) -> str:
        if phase := self._only(items):
            return phase.first.name
        if self.draft.values.get("event") or may_be_empty or not self.draft.has("event"):
            return str(self.draft.values.get("event", ""))
        use(self.unknown())
        options = {_title(each): each.name for each in self.events}
        return (
            START
            if not self.inner
            else self.draft.ask("From which event do the times count?", options) or START
        )

    def _phase(self, item: Item, symbols: set[str]) -> _Phase:
        fitting = [each for each in self.events if each.name in item.values]
        said = [key for key in item.keys if key not in ("period", "epoch")]
        is_spelled = len(fitting) == 1 and not item.links[0].missing
        ending = (
            []
            if is_spelled and "PERIOD" not in symbols
            else [each for each in self.events if _ends(each, said)]
        )
        starting = [each for each in fitting if each not in ending]
        opening = [each for each in starting if re.search(r"\b(onset|start|on|in|begin)\b", _text(each))]
        named = [
            each for each in opening or starting if set(said) <= set(_text(each).partition(";")[0].split())
        ]
        starting = named or opening or starting or [self._next(ending[0], self.events, -1) or ending[0]]
        first = starting[0]
        if len(starting) > 1:
            first = (
                self.draft.ask(f"Which event is {quoted(item)}?", {_title(each): each for each in starting})
                or first
            )
        ending = ending or [each for each in self.events if _ends(each, said)]
        last = self._next(first, ending) or self._next(first, self.events)
        if "END" in symbols and last:
            return _Phase(last, self._next(last, self.events))
        is_period = (
            "PERIOD" in symbols
            or len(said) < len(item.keys)
            or any(f"{key} period" in _text(first) for key in said)
        )
        return _Phase(first, last, (is_period or "delay" in said) and "ONSET" not in symbols)

    def _has(self, name: str) -> bool:
        return any(each.name == name for each in self.events)

    @staticmethod
    def _next(event: Event, among: Sequence[Event], step: int = 1) -> Event | None:
        beyond = [each for each in among if step * (each.typical - event.typical) > _SIMULTANEOUS]
        return min(beyond, key=lambda each: step * each.typical, default=None)


def _text(event: Event) -> str:
    said = (" ".join(each.key for each in name_words(text)) for text in (event.name, event.description))
    return " ; ".join(said).replace("epoch", "period")


def _ends(event: Event, said: Sequence[str]) -> bool:
    """Return whether an event is named or described as the end of what these words say."""
    words = "|".join(map(re.escape, said)) or "$^"
    return bool(
        re.search(rf"\b(end|offset) ({words})\b|\b({words}) (period )?(end|off|offset|stop)\b", _text(event))
    )
