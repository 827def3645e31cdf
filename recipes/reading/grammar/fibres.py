"""What questions say of fibres and their trials: which channel is which, signed cues, and change over a session."""

import re
from collections.abc import Iterator

from nissl.recipes.reading.grammar.draft import Draft, quoted
from nissl.recipes.reading.grammar.negation import negation
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases
from nissl.recipes.reading.language.words import is_english
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, use
from nissl.recipes.reading.linking.things import Thing

_IS = r"\s*(?:[=:]|\b(?:is|was|as)\b(?:\s+(?:on|in)\b)?)\s*(?:(?:the|our|my|an?)\s+)?"
_NOUN = r"(?:\s*nm)?(?:\s+(?:channel|led|light|control|signal))?"
_MOTION = r"\b(?:(?:motion|movement)[\s-]+correct\w*|correct\w*\s+for\s+(?:motion|movement))"
_CORRECT = rf"(?:{_MOTION}|\b(?:correct|subtract|regress|normali[sz])\w*)"
_BY = r"(?:\s+(?:it|out|with|by|from|using|against|to|for|the|our|my))*\s+"
_SIGN = re.compile(r"(?i)(?P<plus>\+|\s?plus\b)|-(?!\w)|\s?minus\b")


def read_channel_roles(draft: Draft, text: str) -> None:
    """Read "405 is AOut-1" and "channel 2 is tdTomato". This reads the text, since words would cut such names up."""
    if not draft.has("control_channel") or not any(
        each.kind == "photometry" for each in draft.scope.acquired
    ):
        return
    names = [name for each in draft.scope.acquired for name in each.names]
    stated: dict[str, list[str]] = {}
    for parameter, said in VOCABULARY["channel_roles"].items():
        roles = "|".join(each if each.isdecimal() else rf"{each}\w*(?:\.\d\w*)?" for each in phrases(said))
        role = rf"(?<![\w.])(?:{roles})(?!\d){_NOUN}"
        for called, fitting in _ways_to_call(names).items():
            for match in re.finditer(rf"(?i){called}{_NOUN}{_IS}{role}|{role}{_IS}{called}", text):
                if items := [each for each in _within(draft, *match.span()) if not each.is_used]:
                    stated.setdefault(parameter, []).extend(fitting)
                    for each in items:
                        each.symbol, each.plain, each.links, each.is_used = KNOWN, KNOWN, [], True
    if "control_channel" not in stated:
        stated["control_channel"] = _read_correction(draft, text, names)
    if controls := list(dict.fromkeys(stated.get("control_channel", []))):
        options = {each: each for each in controls}
        chosen = draft.ask("Which channel is the control?", options) if controls[1:] else controls[0]
        draft.values["control_channel"] = chosen or ""
    if "signals" in stated and not draft.sentence.free("TRACE"):
        draft.values["signals"] = list(dict.fromkeys(stated["signals"]))


def _read_correction(draft: Draft, text: str, names: list[str]) -> list[str]:
    """Read "correct with the 405", which the fit of the control does, and return the channels that it may mean."""
    sentence, said = draft.sentence, phrases(VOCABULARY["channel_roles"]["control_channel"])
    lights = "|".join(rf"{each}(?!\d)" if each.isdecimal() else rf"{each}[a-z]*" for each in said)
    role = rf"(?<![\w.])(?P<role>{lights}){_NOUN}(?:\s+(?:{lights}){_NOUN})?"
    signals = "|".join(phrases(VOCABULARY["channel_roles"]["signals"]))
    corrected = (
        rf"(?:(?:\s+(?:the|our|my))?\s+(?P<signal>{signals}){_NOUN}(?=\s+(?:with|by|using|against|to)\b))?"
    )
    has_control = any("with a control" in own for each in draft.scope.acquired for own in each.contents)
    for pattern in (rf"{_CORRECT}{corrected}{_BY}{role}", rf"{role}[\s-]+(?:for\s+)?{_CORRECT}", _MOTION):
        for match in re.finditer(pattern, text, re.IGNORECASE):
            items = [each for each in _within(draft, *match.span()) if not each.is_used]
            word = match.groupdict().get("role", "").casefold()
            is_light = word.isdecimal() or not is_english(word)
            if (
                not items
                or negation(sentence, items[0])
                or (word and not is_light and "LEVEL" in {each.symbol for each in items})
            ):
                continue
            is_own = any(each.symbol in ("OPTION", "TRACE") for each in items)
            fitting = [each for each in names if word and is_light and word in each.casefold()]
            signal = match.groupdict().get("signal") or ""
            lit = [each for each in names if signal.isdecimal() and signal in each]
            if is_own or not (fitting or has_control):
                continue
            if lit and not sentence.free("TRACE"):
                draft.values["signals"] = lit
            elif signal.isdecimal() and not lit:
                draft.taken.append(f"“{signal}” as the channel that the files give as the signal")
            for each in items:
                each.symbol, each.plain, each.links, each.is_used = KNOWN, KNOWN, [], True
            if fitting or not (word and is_light) or word.startswith("isos"):
                return fitting[:1]
            if any(re.search(lights, each, re.IGNORECASE) for each in names):
                return names  # The files name another control than the question does.
            draft.taken.append(f"“{match['role']}” as the channel that the files give as the control")
    return []


def _ways_to_call(names: list[str]) -> dict[str, list[str]]:
    """Return the patterns of a name, of its numbered parts and of "channel 2", with what each fits. Longest first."""
    ways: dict[str, list[str]] = {}
    for name in names:
        parts = re.findall(r"[^\W\d_]+|\d+", name.casefold())
        spelled = [f"0*{int(each)}" if each.isdecimal() else each for each in parts]
        numbers = [at for at, each in enumerate(parts) if each.isdecimal()]
        runs = [spelled, *(spelled[at - 1 : at + 1] for at in numbers if at)]
        runs += [["(?:channel|ch)", spelled[numbers[0]]]] if len(numbers) == 1 else []
        for run in dict.fromkeys(map(r"[\W_]*".join, filter(None, runs))):
            ways.setdefault(rf"(?<![^\W_]){run}(?![^\W_])\)?", []).append(name)
    return dict(sorted(ways.items(), key=lambda each: -len(each[0])))


def _within(draft: Draft, start: int, end: int) -> Iterator[Item]:
    return (each for each in draft.sentence.items if each.words[0].start < end and each.words[-1].end > start)


def read_signed_levels(draft: Draft, text: str) -> None:
    """Ask which code "CS+" is, where trials have a column cs. A lab may call either cue 1."""
    factors = {name for each in draft.scope.profile.acquired for name in each.factors}
    for item in draft.sentence.free("COL"):
        column, sign = item.column, _SIGN.match(text, item.words[-1].end)
        is_coded = 1 < len(column.levels) < 4 and all(each.lstrip("-").isdecimal() for each in column.levels)
        if not (sign and is_coded and column.name in factors):
            continue
        # With code 1 as the first choice, the reply "1" means the same either way.
        options = {
            f"{column.shown} = {column.level(each)}": each
            for each in sorted(column.levels, key=lambda each: each != "1")
        }
        is_other = len(options) == 2 and not sign["plus"]
        asked = f"{column.shown.upper()}{'+' if sign['plus'] or is_other else '-'}"
        value = draft.ask(f"The data do not say which is “{asked}”. Which is it?", options)
        value = value or next(iter(options.values()))
        value = next(each for each in column.levels if each != value) if is_other else value
        signs = list(_within(draft, *sign.span()))
        draft.sentence.items = [each for each in draft.sentence.items if each not in signs]
        item.typed += sign[0]
        item.become(Thing("level", value, column))
        draft.taken.append(f"{quoted(item)} as {column.shown} {column.level(value)}")


def read_change_over_trials(draft: Draft) -> None:
    """Read "gets smaller over the session". A mean "across trials" is no change, and "over time" may be a trial's."""
    sentence = draft.sentence
    pattern = "(?:over|by|DURING|within|UNTIL) (?:w of)? (?:ALL|w)? (?:ROWS|COL)|COURSE"
    for match in sentence.find(pattern) if draft.has("over_trials") else ():
        first, last = match.items[0], match.items[-1]
        is_time = last.symbol == "COURSE" and last.text.startswith(("over", "across"))
        if not (is_time or last.text in ("session", "recording", "trials")) or first.text == "by":
            continue
        before = sentence.beside(first, -1)
        is_verb = before.symbol == UNKNOWN and not before.text.endswith("ed")
        if draft.values.get("over_trials") or (before.symbol in ("AFFECT", "MORE") and not is_time):
            draft.values["over_trials"] = True
        elif is_verb or sentence.has("AFFECT", "MORE", "SAME", "COMPARE"):
            options = {"A change from trial to trial": True, "The mean of all trials": False}
            draft.values["over_trials"] = bool(
                draft.ask(f"What is meant by {quoted(*match.items)}?", options)
            )
        else:
            continue
        if draft.values["over_trials"] and (is_verb or before.symbol in ("AFFECT", "MORE")):
            before.symbol, before.plain, before.is_used = KNOWN, KNOWN, True
        for each in match.items:
            each.symbol, each.plain, each.links = KNOWN, KNOWN, []
        use(match.items)
