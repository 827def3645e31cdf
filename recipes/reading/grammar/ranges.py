"""Two numbers that are the ends of something: of the parameters NAME_from and NAME_to, or in a list."""

from dataclasses import replace

from nissl.errors import InputError
from nissl.recipes.reading.grammar.draft import Draft
from nissl.recipes.reading.grammar.mentions import NUMBER
from nissl.recipes.reading.grammar.settings import LINKING, converted, cued, fits, takes_list
from nissl.recipes.reading.linking.sentence import Match, use
from nissl.roles import Amount

_CUED = f"(?P<low>{NUMBER}) (?:to|AND|UNTIL) (?P<high>{NUMBER}) (?P<back>BEFORE)?"
_TIMED = f"(?:from|between)? (?P<low>{NUMBER}) (?:to|AND) (?P<high>SEC)"
_BARE = f"(?P<low>{NUMBER}) (?:to|AND) (?P<high>{NUMBER})"


def read_cued(draft: Draft) -> None:
    """Give a range to a pair of parameters if it stands beside a cue that they share."""
    sentence = draft.sentence
    for names, mark in _pairs(draft).items():
        for cue in cued(draft, mark.cues) if draft.marked(Amount)[names[1]] == mark else ():
            for match in sentence.find(_CUED):
                (low,), (high,) = match["low"], match["high"]
                leads = (
                    sentence.beside(low, -1),
                    sentence.beside(low, -1, [*LINKING, "from", "between", "PERIOD"]),
                )
                if (cue[-1] in leads or sentence.beside(high, 1) is cue[0]) and fits(high, mark):
                    _give(draft, names, mark, match)
                    use(cue)


def read_bare(draft: Draft, only_minutes: bool) -> None:
    """Give a range to a recipe's only pair. "60 to 90 min" goes early, before a column can be taken to have it."""
    pairs = _pairs(draft)
    for names, mark in pairs.items() if len(pairs) == 1 else ():
        for match in draft.sentence.find(_TIMED if only_minutes else _BARE):
            if mark.unit == "min" if only_minutes else fits(match["high"][0], mark):
                _give(draft, names, mark, match)


def read_lists(draft: Draft) -> None:
    """Give a list of numbers the value or the two ends that follow its cue, as in "x from 100 to 300".

    Further ranges are added to the list. Further single values are not, since two would look like a range.
    """
    sentence, links = draft.sentence, ["from", "between", "is", "of", "at", "EQ"]
    for name, mark in draft.marked(Amount).items():
        found: list[list[float]] = []
        for cue in cued(draft, mark.cues) if takes_list(draft, name) else ():
            lead, first = cue[-1], sentence.beside(cue[-1], 1, links)
            while first.is_number and not first.is_used:
                last = sentence.beside(first, 1, ["to", "AND"])
                ends = [first, last] if last.is_number else [first]
                found.append([converted(each, mark) for each in ends])
                use([*cue, *sentence.between(lead, ends[-1]), ends[-1]])
                # "And from 400 to 500" goes on with the same cue. "From 10 to 20 s" does not.
                lead, first = ends[-1], sentence.beside(ends[-1], 1, [*links, "AND"])
                end = sentence.beside(first, 1, ["to"])
                if sentence.beside(lead, 1).symbol != "AND" or not end.is_number or end.unit != lead.unit:
                    break
        if len(found) > 1 and min(map(len, found)) == 1:
            raise InputError(f"That gives “{mark.cues[0]}” {len(found)} times. Ask for one at a time.")
        if found:
            earlier = draft.values.get(name, []) if sentence.has("ADD") and len(found[0]) == 2 else []
            earlier = earlier if len(earlier) % 2 == 0 else []
            draft.values[name] = [*earlier, *(each for own in found for each in own)]


def _pairs(draft: Draft) -> dict[tuple[str, str], Amount]:
    marks = draft.marked(Amount)
    ends = [(name, f"{name.removesuffix('_from')}_to") for name in marks if name.endswith("_from")]
    return {(first, last): marks[first] for first, last in ends if last in marks}


def _give(draft: Draft, names: tuple[str, str], mark: Amount, match: Match) -> None:
    """Set both ends. The first has the unit of the second, unless it has its own."""
    (low,), (high,) = match["low"], match["high"]
    low = low if low.unit else replace(low, unit=high.unit, scale=high.scale)
    ends = [converted(low, mark), converted(high, mark)]
    if "back" in match and match["back"] and mark.unit:
        ends = sorted(-abs(each) for each in ends)
    draft.give(dict(zip(names, ends, strict=True)), match.items)
    match.use()
