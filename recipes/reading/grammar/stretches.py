"""Which hours of a long recording are meant, counted from its start or back from its end."""

import re

from nissl.errors import InputError
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.linking.sentence import Item, use

_HOUR = 3600
_OF_THE_CLOCK = re.compile(
    r"\b((dark|light) (vs\.?|versus|and|than) )?(dark|light|active|inactive)[- ](phase|period|cycle)s?\b"
    r"|\b(in|during) the (dark|light)\b(?! (sleep|phase|period|cycle))"
    r"|\blights?[- ](go |are )?(off|on|out)\b( at)?"
    r"|\b\d\d?:\d\d\b|\b\d\d? ?[ap]m\b|\bZT ?\d\d?( ?(-|to) ?(ZT)? ?\d\d?)?",
    re.IGNORECASE,
)
_OF_HOURS = re.compile(
    r"\b((first|last|final) [\w.]* ?(h|hrs?|hours?)|hours [\d.]+ ?(-|to) ?[\d.]+"
    r"|(whole|entire|full) (recording|night|nap))\b( of (each|every|the) \w+)?",
    re.IGNORECASE,
)
_HALVES = {"The first 12 hours of each recording": (0, 12), "The last 12 hours of each recording": (-12, 0)}
_WHOLES = ("recording", "night", "nap", "session", "file", "day")


def without_stretch(text: str) -> str:
    """Return a question less the words that say when, which tell nothing of the analysis that is wanted."""
    return _OF_HOURS.sub("", _OF_THE_CLOCK.sub("", text))


def read_stretch(draft: Draft, text: str) -> None:
    """Set `from_hour` and `to_hour`. Times of day are not read, so they are asked for as hours."""
    if not draft.has("from_hour"):
        return
    sentence, found = draft.sentence, list[tuple[float, float]]()
    patterns = (
        "(?P<end>FIRST|LAST) (?P<b>SEC|w|W)",
        "(?:from|between)? (?P<a>NUM|SEC) (?:to|AND) (?P<b>SEC)",
        "(?P<unit>w|W) (?P<a>NUM) (?:to|AND) (?P<b>NUM)",
    )
    for match in (each for pattern in patterns for each in sentence.find(pattern)):
        groups = {name: match[name][0] for name in ("end", "unit", "a", "b") if name in match}
        last, ending = groups["b"], _ending(draft, match.items[-1])
        if last.symbol != "SEC" and groups.get("unit", last).keys[:1] != ["hour"]:
            continue
        if ending is None:
            raise InputError("I count hours only from a recording's start or end, as in “the first 2 hours”.")
        hours = last.amount / _HOUR if last.symbol == "SEC" else last.number if last.is_number else 1
        if first := groups.get("a"):
            found.append(
                (first.amount / _HOUR if first.unit else first.number * hours / (last.number or 1), hours)
            )
        else:
            found.append((0, hours) if groups["end"].symbol == "FIRST" else (-hours, 0))
        lead = sentence.beside(match.items[0], -1)
        use([*match.items, *ending, *([lead] if lead.symbol in ("in", "DURING", "over", "ONLY") else [])])
    times = _times_of_day(draft, text)
    phases = {word for each in times for word in re.findall(r"\b(dark|light)\b", each.casefold())}
    if len(set(found)) > 1 or len(phases) > 1:
        raise InputError(
            "I measure one stretch of the recordings at a time, and do not test one against another."
        )
    if times:
        question = (
            f"I do not read times of day, so I cannot place “{times[0]}”. Which hours is that? "
            "Choose, or count from the recording's start, as in “hours 6 to 18”."
        )
        found = found or [draft.ask(question, _HALVES) or (0, 0)]
    if found:
        draft.values["from_hour"], draft.values["to_hour"] = found[0]
        return
    for match in sentence.find("ALL (?:w|W|ROWS)") if draft.before else ():
        if match.items[1].text in _WHOLES and match.items[0].text in ("whole", "entire", "full"):
            draft.values |= {"from_hour": 0, "to_hour": 0}
            match.use()


def _ending(draft: Draft, last: Item) -> list[Item] | None:
    """Return such words as "of each recording", or None if the hours count from something else, such as sleep."""
    following = draft.sentence.onward(last, 1)[:3]
    if not following or following[0].symbol not in ("of", "AFTER", "BEFORE"):
        return []
    ends = [at for at, each in enumerate(following) if each.text.removesuffix("s") in _WHOLES]
    return following[: ends[0] + 1] if ends and following[0].symbol == "of" else None


def _times_of_day(draft: Draft, text: str) -> list[str]:
    """Take and return the phrases that name a time of day, and no value in the data."""
    said = []
    for match in _OF_THE_CLOCK.finditer(text):
        items = [
            each
            for each in draft.sentence.items
            if each.words and each.words[0].start < match.end() and match.start() < each.words[-1].end
        ]
        if items and not any(each.symbol == "LEVEL" for each in items):
            lead = draft.sentence.beside(items[0], -1)
            use([*items, *([lead] if lead.symbol == "DURING" else [])])
            said.append(match[0])
    return said
