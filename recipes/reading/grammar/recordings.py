"""Which recordings, and which part of them: sessions, tasks, runs, events, bands and channels."""

import re
from itertools import groupby, pairwise

from nissl.data import channels
from nissl.errors import InputError
from nissl.parameters import ALL_SESSIONS, BANDS, SEVERAL_SESSIONS
from nissl.phrases import counted, listed
from nissl.profile import SessionProfile
from nissl.recipes.reading import questions
from nissl.recipes.reading.grammar.draft import IGNORE, Draft, quoted
from nissl.recipes.reading.grammar.negation import is_left_out
from nissl.recipes.reading.language.words import keys
from nissl.recipes.reading.linking.sentence import KNOWN, UNKNOWN, Item, listing, use
from nissl.recipes.reading.linking.things import Thing
from nissl.recipes.reading.scope import Scope

_USUAL_KHZ = (30, 20, 25, 32, 40)
_OF_SESSIONS = keys("session animal mouse rat monkey subject fish worm fly recording")
_CALLED_MARKERS = keys("event marker code trigger label")
_USUAL_EVENTS = keys("standard nontarget frequent common non")
_PLACES = {"first": 0, "initi": 0, "second": 1, "third": 2, "last": -1, "final": -1}
_RESTING = keys("rest eyesclosed eyesopen")


def chosen_scope(draft: Draft) -> Scope:
    """Set the session and the table of trials, and return what those hold. Sessions are never pooled unasked."""
    sentence, scope, values = draft.sentence, draft.scope, draft.values
    sessions = [
        each for each in scope.sessions if not draft.has("unit_where") or (each.units and each.units.rows)
    ]
    if draft.has("event") and draft.has("intervals") and not draft.has("factors"):
        sessions = [each for each in sessions if each.trials or each.intervals]
        if not sessions:
            problem = f"{scope.profile.name} has no trials to align its spikes to."
            raise InputError(" ".join([problem, *scope.profile.warnings]))
    if not sessions or not draft.has("session"):
        return scope
    named = sentence.free("SESSION")
    fitting = [each for each in sessions if all(each.name in item.values for item in named)]
    if not fitting or any(is_left_out(sentence, each) for each in named):
        raise InputError("Name one session, or one animal, or ask for all sessions.")
    use(named)
    every = [
        each
        for each in sentence.find("(?:ALL|EACH|by|per) of? NUM? ROWS|; ALL $")
        if each.items[-1].keys[0] in {*_OF_SESSIONS, "all"}
    ]
    is_alone = draft.has("unit_where") and not draft.has("factors")
    use(item for each in every for item in each.items if is_alone and len(sessions) > 1)
    if not (named or every):
        fitting = [
            each for each in sessions if values.get("session") in (each.name, each.subject)
        ] or sessions
    takes_several = not is_alone or draft.fields["session"].description == SEVERAL_SESSIONS
    # The parameter holds one session, one animal or all, and "session 1" of several animals is none of them.
    is_set = fitting in (sessions, [each for each in sessions if each.subject == fitting[0].subject != ""])
    if len(fitting) > 1 and not is_set:
        fitting = _asked(draft, fitting, offers_all=False)
    elif is_alone and len(fitting) > 1 and not (takes_several and (named or every or values.get("session"))):
        fitting = _asked(draft, fitting, takes_several)
    if len(fitting) < len(sessions) or (len(fitting) == 1 < len(scope.sessions) and is_alone):
        values["session"] = fitting[0].name if len(fitting) == 1 else fitting[0].subject
    elif len(fitting) > 1 and (is_alone or every):
        values |= {"session": ALL_SESSIONS if is_alone else ""} | (
            {"traces": ""} if draft.has("traces") else {}
        )
    return Scope(
        scope.profile, draft.recipe, fitting, _intervals(draft, fitting) if draft.has("intervals") else ""
    )


def _asked(draft: Draft, sessions: list[SessionProfile], offers_all: bool) -> list[SessionProfile]:
    def size(session: SessionProfile) -> tuple[int, int]:
        return session.units.rows if session.units else 0, session.trials.rows if session.trials else 0

    options = {"All sessions, each alone, summarised across animals": sessions} if offers_all else {}
    for each in sorted(sessions, key=size, reverse=True):
        options[f"{counted(size(each)[0], 'unit')}, {counted(size(each)[1], 'trial')}: {each.name}"] = [each]
    question = (
        f"There are {len(sessions)} sessions, and units of different sessions are never pooled. Which one?"
    )
    return draft.ask(question, options) or [max(sessions, key=size)]


def _intervals(draft: Draft, sessions: list[SessionProfile]) -> str:
    offered = {table.name: table.table.rows for each in sessions for table in each.intervals}
    named = [each for each in draft.sentence.free("FILE") if each.things("intervals")]
    use(named)
    chosen = named[0].things("intervals")[0].name if named else draft.values.get("intervals", "")
    if (
        chosen not in offered
        and offered
        and not any(each.trials for each in sessions)
        and not draft.has("factors")
    ):
        options = {f"{name} ({counted(rows, 'row')})": name for name, rows in offered.items()}
        chosen = questions.choose(
            "There is no trials table. Which intervals are the trials?", options, draft.pinned
        )
    draft.values["intervals"] = chosen if chosen in offered else ""
    return str(draft.values["intervals"])


def ask_for_sample_rate(draft: Draft) -> None:
    is_open = draft.has("sample_rate") and not draft.values.get("sample_rate")
    if is_open and any(each.needs_rate for each in draft.scope.sessions):
        question = "The folder does not state the rate at which spikes were sampled. What was it?"
        draft.values["sample_rate"] = (
            draft.ask(question, {f"{khz} kHz": 1000.0 * khz for khz in _USUAL_KHZ}) or 0
        )


def read_bands_and_channels(draft: Draft) -> None:
    """Read them together, since "frontal theta and occipital alpha" is two analyses and not one of both at both."""
    sentence = draft.sentence
    found = {
        "bands": _bands(draft) if draft.has("bands") else {},
        "channels": _channels(draft) if draft.has("channels") else {},
    }
    for name, own in found.items():
        unwanted = [value for item, values in own.items() if is_left_out(sentence, item) for value in values]
        wanted = [value for values in own.values() for value in values if value not in unwanted]
        every = list(BANDS) if name == "bands" else draft.scope.names("channel")
        draft.set_items(name, wanted, unwanted, any(map(draft.is_added, own)), every)
        use(own)
        if own and not draft.values[name]:
            raise InputError(f"That leaves no {name} to analyse.")
        # A classifier takes all of them at once, which is not what "each" asks for.
        quantifier = "ALL" if draft.needs("target") and not draft.has("factors") else "(?:ALL|EACH)"
        for match in sentence.find(f"{quantifier} NUM? w{{1,2}}") if draft.has(name) else ():
            if match.items[-1].keys[0] == name[:-1]:
                draft.values[name] = every if name == "bands" else []
                match.use()
    named = [each for each in sentence.items if any(each in own for own in found.values())]
    for one, other in pairwise(named):
        gap = sentence.between(one, other)
        is_ratio = one.symbol == "BAND" and any(each.text == "ratio" for each in sentence.items)
        is_opposed = [each.symbol for each in gap if each.symbol not in ("MORE", "is", "in", "at")] == [
            "VS"
        ] and not draft.has("method")
        if (one in found["bands"]) == (other in found["bands"]) and (is_ratio or is_opposed):
            question = f"I cannot set {quoted(one)} against {quoted(other)}. Shall I analyse both?"
            draft.ask(question, {"Analyse both": None})
            use(gap)
    turns = [list(run) for _, run in groupby(named, key=lambda each: each in found["bands"])]
    if len(turns) > 2 and len(turns) % 2 == 0:
        pairs = [one + other for one, other in zip(turns[::2], turns[1::2], strict=True)]
        draft.variants.append(
            [
                {name: [value for item in pair for value in own.get(item, ())] for name, own in found.items()}
                for pair in pairs
            ]
        )


def _bands(draft: Draft) -> dict[Item, list[str]]:
    sentence, found = draft.sentence, {}
    if draft.has("fit_from"):
        # There a range alone is that of the fit.
        use(each for each in sentence.free("BAND") if each.text == "alpha")
        return {each: each.values for each in sentence.free("BAND")}
    for match in sentence.take(
        "(?:BAND w{0,2} ,?)? between? (?P<a>NUM|HZ) (?:to|AND) (?P<b>HZ) (?:,? BAND(?!,? NUM))?"
    ):
        found[match.items[0]] = [f"{match['a'][0].number:g}-{match['b'][0].number:g}"]
    for item in sentence.free("BAND"):
        part, band = sentence.beside(item, -1), item.values[0]
        is_part = part.text in ("low", "high", "slow", "fast", "upper") and band in BANDS
        if is_part and len(found) == 1 and not next(iter(found.values()))[0].isalpha():
            # The range that was given says what is meant.
            use([part, item])
            continue
        if is_part:
            # Labs split bands at different frequencies, so the halves are only offered.
            low, high = BANDS[band]
            half = (
                f"{low}-{(low + high) // 2}"
                if part.text in ("low", "slow")
                else f"{(low + high) // 2}-{high}"
            )
            options = {f"{half} Hz": half, f"All of {band} ({low}-{high} Hz)": band}
            band = (
                draft.ask(
                    f"Which frequencies are {quoted(part, item)}? Give a range in Hz, or choose.", options
                )
                or band
            )
            use([part])
        found[item] = [band]
    return found


def _channels(draft: Draft) -> dict[Item, list[str]]:
    """Return the channels of each place. Words that describe one place, as "left frontal", narrow each other."""
    sentence, present = draft.sentence, draft.scope.names("channel")
    for item in sentence.free("CHANNEL", "CODE") if draft.has("component") else ():
        # P3 is the component, unless it stands where an electrode would.
        before, after = sentence.beside(item, -1), sentence.beside(item, 1, ["AND"])
        is_site = before.text in ("at", "on", "and", "channel", "electrode") or "CHANNEL" in (
            sentence.beside(item, -1, [","]).symbol,
            after.symbol,
        )
        if item.typed.upper() == "P3" and not (is_site or draft.before or draft.values.get("component")):
            draft.values["component"] = "P300"
            use([item])
    found = {each: each.values for each in sentence.free("CHANNEL")}
    for item in sentence.free("CODE", UNKNOWN):
        if site := channels.site(item.typed):
            found[item] = [site] if site in present else []
        elif item.symbol == "CODE" and sentence.beside(item, -1, ["AND"]).symbol == "CHANNEL":
            found[item] = []
    for match in sentence.find(". (?:VS|AND) . REGION"):
        if {match.items[0].text, match.items[2].text} == {"left", "right"}:
            match.items[0].become(Thing("region", match.items[0].text))
    for match in sentence.find("REGION+"):
        side = sentence.beside(match.items[0], -1)
        words = [*match.items, *([side] if side.keys[:1] in (["left"], ["right"]) else [])]
        places = [set(_at(each.keys[0] if each is side else each.values[0], present)) for each in words]
        # "Parietal occipital" is both regions, since no channel is in each.
        lobes = [
            own
            for each, own in zip(words, places, strict=True)
            if each is not side and each.values[0] in channels.REGIONS
        ]
        kept = set.intersection(
            *(own for own in places if own not in lobes), set().union(*lobes) if lobes else set(present)
        )
        found[match.items[0]] = [name for name in present if name in kept]
        sentence.absorb(match.items[0], words)
    if absent := [item for item, own in found.items() if not own]:
        raise InputError(
            f"No channel that everyone has is {quoted(absent[0])}. Name some of {listed(present, most=40)}."
        )
    return dict(sorted(found.items(), key=lambda each: sentence.items.index(each[0])))


def _at(place: str, present: list[str]) -> list[str]:
    if place in channels.REGIONS:
        return channels.in_region(present, place)
    # In the 10-20 system odd numbers are on the left.
    ends = {"left": "13579", "right": "02468", "midline": "z"}.get(place, "0123456789z")
    return [name for name in present if channels.site(name) and name.rstrip("h")[-1] in ends]


def read_conditions(draft: Draft) -> None:
    """Read the tasks, runs and events that are compared or kept."""
    sentence, signals = draft.sentence, draft.scope.profile.signals
    if not signals or not (draft.has("task") or draft.has("events")):
        return
    for match in sentence.find("RUN (?:(?:,|AND|VS) NUM)+"):
        for item in match.of("NUM"):
            if runs := _numbered(signals.runs, item):
                item.become(Thing("run", runs[0]))
    for match in sentence.find("(?:FIRST|LAST|NTH) w"):
        place = _PLACES.get(match.items[0].keys[0], len(signals.runs))
        if match.items[1].text == "run" and signals.runs and place < len(signals.runs):
            match.items[1].become(Thing("run", signals.runs[place]))
            sentence.absorb(match.items[1], match.items)
    for match in sentence.find(". (?:VS|AND|to) (?=.)"):
        # In "eyes open vs closed" a name goes by its last word.
        ends = [match.items[0], sentence.beside(match.items[1], 1)]
        for kind, labels in (("task", signals.tasks), ("marker", signals.events)):
            fitting = [
                end.values if end.symbol == kind.upper() else [each for each in labels if _ends_in(each, end)]
                for end in ends
            ]
            for end, own in zip(ends, fitting, strict=True):
                if end.symbol == end.plain and [len(each) for each in fitting] == [1, 1]:
                    end.become(Thing(kind, own[0]))
    names_column = sentence.has("LEVEL") or any(
        each.things("column") and each.plain != "ROWS" for each in sentence.items
    )
    for kind in ("RUN", "TASK"):
        items = sentence.free(kind)
        unwanted = [value for each in items if is_left_out(sentence, each) for value in each.values]
        use(items)
        items = [each for each in items if each.values[0] not in unwanted]
        is_changing = sentence.has("MORE", "AFFECT") and not (draft.before or names_column)
        if draft.has("conditions") and len(sides := _sides(draft, items)) > 1:
            draft.values |= {"conditions": sides, "events": [], "task": ""}
        elif draft.has("conditions") and items and len(signals.tasks) == 2 and kind == "TASK" and is_changing:
            draft.values["conditions"] = sorted(signals.tasks, key=lambda each: each not in items[0].values)
        elif kind == "RUN" and draft.has("runs"):
            draft.set_items(
                "runs", [each.values[0] for each in items], unwanted, sentence.has("ADD"), signals.runs
            )
        elif len(items) > 1:
            draft.variants.append([{"task": each.values[0]} for each in items])
        elif items and len(signals.tasks) > 1:
            draft.values["task"] = items[0].values[0]
    if draft.has("events"):
        _read_markers(draft, list(signals.events))
    is_open = not any(draft.values.get(name) for name in ("task", "conditions", "events"))
    for match in (
        sentence.take("BEFORE (?:AND|VS) AFTER (?:W|w)") if is_open and draft.has("conditions") else ()
    ):
        draft.ask(f"I find no recordings from {quoted(*match.items)}.", {IGNORE: None})
    takes_one_task = draft.has("task") and draft.has("target") and "events" not in draft.recipe.data
    compares_people = draft.needs("target") or sentence.has("LEVEL", "COL")
    is_open &= len(signals.tasks) > 1 and not any("task" in own[0] for own in draft.variants)
    if is_open and takes_one_task and compares_people:
        resting = [task for task in signals.tasks if keys(task) & _RESTING]
        options = {f"{task} ({count})": task for task, count in signals.tasks.items()}
        draft.values["task"] = (
            resting[0] if len(resting) == 1 else draft.ask("Which task's recordings?", options) or ""
        )


def _read_markers(draft: Draft, labels: list[str]) -> None:
    sentence = draft.sentence
    for item in sentence.free("NUM"):
        before, after = sentence.beside(item, -1), sentence.beside(item, 1)
        is_counted = before.symbol in ("ROWS", "FIRST", "LAST", "to", "COL") or after.symbol in ("ROWS", "to")
        is_called = bool(set(before.keys) & _CALLED_MARKERS)
        if (own := _numbered(labels, item)) and (
            is_called or not (is_counted or item.unit or item.typed.isalpha())
        ):
            item.become(Thing("marker", own[0]))
    for item in sentence.items:
        # An event's whole name is no ordinary word in a question about events.
        if not item.is_used and item.symbol == item.plain and item.text in labels and not item.is_number:
            item.become(Thing("marker", item.text))
    items, usual, glossed = sentence.free("MARKER"), [], []
    for item in items:
        # "11 = target" and "targets (11)" only say what a code means.
        for step in (-1, 1):
            sign = sentence.beside(item, step, [KNOWN] if step < 0 else [])
            if sign.symbol in ("EQ", "is", "as") or sign.text == "(":
                gloss = [
                    each for each in sentence.onward(sign, step)[:2] if each.symbol in (UNKNOWN, KNOWN, "NO")
                ]
                usual += [item] if {key for each in gloss for key in each.keys} & _USUAL_EVENTS else []
                is_renamed = sentence.beside(sign, step).values == item.values
                glossed += [item] if gloss or is_renamed else []
                use([sign, *gloss] if gloss else [])
    # In "no comparison with rt" the event is unwanted.
    refused = [
        each.items[-1] for each in sentence.take("(?:NO|WITHOUT) w* (?:COMPARE|VS) (?:with|to)? MARKER")
    ]
    wanted = [each for each in items if each in usual or not (each in refused or is_left_out(sentence, each))]
    earlier = draft.before.get("events", [])
    unwanted = [value for each in items if each not in wanted for value in each.values]
    is_alone = sentence.has("ONLY") or bool(unwanted)
    if draft.has("factors") and not draft.has("conditions") and _is_against_baseline(draft):
        is_alone = True
        if not wanted and not unwanted and len(earlier) > 1 and not draft.sentence.has("OPTION"):
            chosen = draft.ask(
                "Which event is tested against its baseline?", {each: each for each in earlier}
            )
            draft.values["events"] = [chosen] if chosen else earlier
    if unwanted and not wanted and (left := [each for each in earlier if each not in unwanted]):
        draft.values["events"] = left
    if draft.has("conditions") and len(wanted) == 1 and sentence.beside(wanted[0], -1).symbol != "DURING":
        wanted = []
    if sides := _sides(draft, wanted):
        is_reversed = usual == wanted[:1] and len(sides) == 2 and not sentence.has("VS")
        lead = sentence.beside(wanted[0], -1, ["with", "to", "it"]).symbol
        if len(sides) == len(earlier) == 1 and sides != earlier and lead in ("VS", "COMPARE"):
            sides = [*earlier, *sides]
        elif len(sides) == 1 and not is_alone:
            sides += _other_side(draft, wanted[0], labels, is_glossed=wanted[0] in glossed)
        draft.values["events"] = sides[::-1] if is_reversed else sides
    use(items)
    if draft.values.get("events") or len(labels) == 2:
        # The recipe sets the rare event against the usual one, whatever the asker calls them.
        for match in sentence.find(f"NO? (?:W|w) ROWS? (?:VS|from|AND) NO? {listing('W|w')}"):
            if {key for each in match.items for key in each.keys} & _USUAL_EVENTS:
                match.use()


def _is_against_baseline(draft: Draft) -> bool:
    """Return whether a response is set against its baseline or against zero. The number is read with the design."""
    found = False
    for match in draft.sentence.find("(?:VS|GT|LT|from|over) (?:w|W|BEFORE){0,2} (?:w|W|NUM)"):
        if any(each.text == "baseline" for each in match.items):
            match.use()
            found = True
        found |= match.items[-1].is_number and match.items[-1].number == 0 and not match.items[-1].unit
    return found


def _other_side(draft: Draft, named: Item, labels: list[str], is_glossed: bool) -> list[str]:
    """Return the event against which a lone one is set, or none if it stands against its baseline.

    That is the earlier other one, or the only other where two are needed, or where "11 = target" only tells them apart.
    """
    earlier = draft.before.get("events", [])
    if len(earlier) == 2:
        return [each for each in earlier[::-1] if each != "|".join(named.values)][:1]
    sentence, others = draft.sentence, [each for each in labels if each not in named.values]
    is_opposed = draft.values.get("component") and (is_glossed or any(sentence.find("VS NO? (?:w|W)")))
    if is_opposed and len(others) > 1:
        options: dict[str, list[str]] = {f"{named.values[0]} vs {each}": [each] for each in others} | {
            "Against its baseline": []
        }
        return draft.ask("Which events are compared?", options) or []
    if len(labels) != 2 or not others or (draft.has("factors") and not is_opposed):
        return []
    draft.taken.append(f"{quoted(named)} as set against the one other event, {others[0]}")
    return others


def _ends_in(label: str, item: Item) -> bool:
    return item.text.isalpha() and len(item.text) > 1 and label.casefold().endswith(item.text)


def _numbered(labels: list[str], item: Item) -> list[str]:
    return [each for each in labels if (end := re.search(r"\d{1,9}$", each)) and int(end[0]) == item.number]


def _sides(draft: Draft, items: list[Item]) -> list[str]:
    """Return what is set against what. Names on one side of a "vs" are pooled."""
    gaps = [draft.sentence.between(*pair) for pair in pairwise(items)]
    divides = [any(each.symbol in ("VS", "from", "to") for each in gap) for gap in gaps]
    sides: list[list[str]] = []
    for item, starts in zip(items, [True, *divides], strict=False):
        sides += [[]] if starts or not any(divides) else []
        # Of the names that a word fits, it is not one that is named by itself too.
        taken = [each.values[0] for each in items if len(each.values) == 1 < len(item.values)]
        sides[-1] += [each for each in item.values if each not in taken] or item.values
    use(each for gap in gaps for each in gap if each.symbol == "VS")
    return list(dict.fromkeys("|".join(dict.fromkeys(side)) for side in sides))
