"""Answers a simple question from the profile, from the last analysis, or by a query of a table."""

from collections.abc import Callable, Iterator

from nissl.agents.values.answers import Answer
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.phrases import IDS_IN_AN_ANSWER, counted, left_out, listed
from nissl.profile import Profile
from nissl.recipes.harness.queries import Query, Reply
from nissl.recipes.reading.language.words import cleaned, keys, words_of
from nissl.recipes.reading.scope import Scope, kinds_of
from nissl.recipes.reading.simple_questions import HARMLESS, PEOPLE, ROWS, Unread, read_query, statistics

SUMMARY = "This is what the data holds:"
_MOST_NAMES = 70
_ASKING = keys("number n count") | {"how_mani", "how_much"}
_YES_OR_NO = ("do", "does", "is", "are", "any", "have")


def answer(
    words: str,
    profile: Profile,
    look_up: Callable[[Query], Reply],
    earlier: Query | None = None,
    last: Answer | None = None,
) -> Reply | None:
    """Return the answer, or None if the words ask for an analysis. What cannot be answered gets the summary.

    `earlier` is the query that the words patch, and `last` the answer of the thread's last analysis.
    """
    said = words_of(cleaned(words))
    content = [each for each in said if each.is_content and each.cue not in ("is", "AND", "ALL")]
    topic = (
        {key for each in content if each.key not in _ASKING for key in keys(each.text)} - HARMLESS - _ASKING
    )
    leaving = {key for each in content if each.cue == "WITHOUT" for key in keys(each.text)}
    is_a_column = any(leaving & keys(each.name) for each in Scope(profile).columns)
    if (
        leaving
        and topic - leaving <= PEOPLE | ROWS
        and not (earlier or is_a_column)
        and said[-1].key not in PEOPLE
    ):
        return _exclusions(last)
    is_counting = any(each.key in _ASKING for each in said)
    topic = topic or {each.key for each in said} & keys("file")
    if not earlier and (known := [reply for names, reply in _known(profile) if topic and topic <= names]):
        return known[0]
    summary = "\n".join(profile.summary())
    if not (topic - keys("file") or is_counting or earlier):
        return Reply(text=summary)
    try:
        if not (reading := read_query(words, profile, earlier)):
            return None
        query, ignored = reading
        reply = _with_total(look_up(query), query, look_up)
    except InputError as error:
        is_of_values = any(each.key in keys("mean median") for each in said)
        if isinstance(error, Unread) and is_of_values and kinds_of(profile) - {"tables", "trials"}:
            return None  # A mean of what no table holds has to be measured first.
        is_pointed = is_counting or said[0].text in (*_YES_OR_NO, "which", "who", "what", "whats", "list")
        is_pointed |= any(statistics().longest(each.text.split())[1] for each in said)
        return Reply(text=f"{error} {SUMMARY}\n{summary}" if is_pointed else summary, is_partial=True)
    text = reply.text
    if said[0].text in _YES_OR_NO and query.statistic in ("count", "missing") and query.by == []:
        text = f"{'Yes' if reply.findings[0].value else 'No'}: {text}"
    wants_names = said[0].text in ("which", "list") and any(each.key in PEOPLE for each in said[1:3])
    if (wants_names or said[0].text == "who") and query.statistic != "levels":
        text += " I do not name individuals."
    if ignored:
        text += f" I did not use {listed(f'“{each}”' for each in ignored)}."
    return Reply(text=text, findings=reply.findings, query=query, is_partial=bool(ignored))


def _with_total(reply: Reply, query: Query, look_up: Callable[[Query], Reply]) -> Reply:
    """Return the reply, with the count of all beside a count under a condition."""
    if query.statistic != "count" or not query.where:
        return reply
    total = look_up(query.model_copy(update={"where": [], "by": []}))
    findings = [each.model_copy(update={"name": "total"}) for each in total.findings[:1]]
    return Reply(text=f"{reply.text} In all: {total.text}", findings=[*reply.findings, *findings])


def _exclusions(last: Answer | None) -> Reply:
    if not last:
        return Reply(text="No analysis has finished in this thread, so nothing has been left out yet.")
    texts = [
        left_out(part.result.exclusions, IDS_IN_AN_ANSWER) or "Nothing was recorded as left out."
        for part in last.parts
    ]
    if len(set(texts)) > 1:
        texts = [f"Step {part.number}: {text}" for part, text in zip(last.parts, texts, strict=True)]
    return Reply(text=" ".join(dict.fromkeys(texts)))


def _known(profile: Profile) -> Iterator[tuple[frozenset[str], Reply]]:
    """Yield what the profile says outright, each with the keys of the words that ask for it."""
    # Beside a table of participants, "patients" may be only some of them.
    everyone = PEOPLE - keys("patient pt pts child children adult") if profile.participants else PEOPLE
    for nouns, count, rest in _counts(profile):
        if count:
            noun = nouns.split()[0]
            findings = [Finding(name="count", value=count)]
            names = everyone if noun == "subject" else keys(nouns)
            query = Query(noun=noun) if noun in ("subject", "row", "trial", "unit") else None
            yield names, Reply(text=f"{counted(count, noun)}{rest}.", findings=findings, query=query)
    signals = profile.signals
    rates = {*(signals.rates if signals else ()), *(each.rate for each in profile.traces), profile.study.rate}
    rates |= {each.rate for session in profile.sessions for each in session.series}
    lengths = {*(signals.seconds if signals else ()), *(each.seconds for each in profile.traces)}
    for words, name, unit, given in (
        ("sampling sample frame rate frequency fs hz recording", "sampling rate", "Hz", rates),
        ("long length duration recording each", "length of a recording", "s", lengths),
    ):
        if values := sorted(each for each in given if each):
            shown = " to ".join(dict.fromkeys(f"{each:,.6g}" for each in (values[0], values[-1])))
            findings = [Finding(name=name, value=values[0])] if len(values) == 1 else []
            yield keys(words), Reply(text=f"{shown} {unit} is the {name}.", findings=findings)


def _counts(profile: Profile) -> Iterator[tuple[str, int, str]]:
    """Yield the nouns for a thing, how many there are, and the rest of the sentence."""
    sessions, signals = profile.sessions, profile.signals
    if signals or (sessions and all(each.subject for each in sessions)):
        yield "subject", profile.subjects, " with recordings"
    if signals:
        shared = " that all recordings share" if signals.layouts[1:] else ""
        yield "channel", len(signals.channels), f"{shared}: {listed(signals.channels, most=_MOST_NAMES)}"
        yield "recording file", profile.recordings, ""
        events = (f"{signals.event_meanings.get(name, name)} ({n:,})" for name, n in signals.events.items())
        yield "event marker trigger type kind", sum(signals.events.values()), f": {listed(events, most=20)}"
    within = f" in {counted(len(sessions), 'session')}"
    yield "session recording file", len(sessions), ""
    yield "unit neuron cell", sum(each.units.rows for each in sessions if each.units), within
    yield "trial", sum(each.trials.rows for each in sessions if each.trials), within
    imaged = (each for session in sessions for each in session.series if each.kind == "fluorescence")
    yield "ROI cell neuron", sum(each.count * each.channels for each in imaged), within
    yield "neuron cell morphology reconstruction file", profile.counts.get("morphologies", 0), ""
    for network in profile.networks[:1] if len({each.nodes for each in profile.networks}) == 1 else ():
        yield "node region neuron", network.nodes, f" in {listed(each.name for each in profile.networks)}"
    for matrix in profile.expression if len(profile.expression) == 1 else ():
        yield "gene", matrix.genes, f" in {matrix.name}"
    for traces in profile.traces if len(profile.traces) == 1 else ():
        yield "trace roi cell neuron channel", traces.count, f" in {traces.name}"
    for table in profile.tables if len(profile.tables) == 1 else ():
        width = next((each.width for each in profile.layouts if each.name == table.name), len(table.columns))
        names = listed((each.name for each in table.columns), most=_MOST_NAMES)
        yield "row", table.rows, f" in {table.name}"
        yield "column variable", width, f": {names}"
        yield "row column", table.rows, f" and {counted(width, 'column')}"
