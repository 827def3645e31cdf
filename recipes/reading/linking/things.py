"""Everything that a question may name, with the names that it goes by."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from pydantic.fields import FieldInfo

from nissl.data import channels
from nissl.model_cache.cards import CARDS
from nissl.parameters import BANDS, FIELD_BANDS, SLEEP_BANDS
from nissl.profile import Event
from nissl.recipes import catalog
from nissl.recipes.reading.language.vocabulary import VOCABULARY, phrases, plain, stem
from nissl.recipes.reading.language.words import cues, is_english, keys, name_words
from nissl.recipes.reading.request import TABLE
from nissl.recipes.reading.scope import START, STOP, DataColumn, Scope
from nissl.roles import Options

FILES = ("table", "traces", "network", "expression", "array")
LISTED = ("gene", "trace", "node")
_DATA = VOCABULARY["data"]
CONDITIONS = keys(_DATA["conditions"])
CASES = keys(VOCABULARY["data"]["cases"])
SURVIVAL = keys(VOCABULARY["methods"]["survival"])
TRANSFORMS = phrases(VOCABULARY["methods"]["transforms"])
SCORES = phrases(", ".join(VOCABULARY["options"]["metric"][each] for each in ("auroc", "macro_f1")))
OF_FILES = keys("table data sheet file task")
CONTROLS = keys(_DATA["controls"])


@dataclass(frozen=True)
class Thing:
    """A level has its `column`, as a column has itself. An option's `name` is its parameter."""

    kind: str
    name: str
    column: DataColumn | None = None
    value: str | bool = ""


@dataclass(frozen=True)
class Name:
    """One way to say a thing. A description has less `weight`, and a code counts only if it `is_spelled` out.

    `shared` are the keys of the words that all its siblings have too.
    """

    thing: Thing
    text: str
    weight: float = 1
    is_spelled: bool = False
    shared: frozenset[str] = frozenset()


def names_in(scope: Scope, fields: Mapping[str, FieldInfo]) -> list[Name]:
    """Return the names of all things in a scope, and of the options among these parameters."""
    found = [name for column in scope.columns for name in _of_column(column)]
    found += [Name(Thing(kind, name), name, is_spelled=True) for kind in LISTED for name in scope.names(kind)]
    for kind in (*FILES, "intervals"):
        if kind in fields and (len(files := scope.names(kind)) > 1 or kind == "intervals"):
            stems = {name: _stem_of(name) for name in files if len(_stem_of(name)) > 2}
            found += [Name(Thing(kind, name), own, 0.95, shared=OF_FILES) for name, own in stems.items()]
            found += [Name(Thing(kind, name), PurePosixPath(name).parent.name, 0.9, True) for name in files]
        found += [
            Name(Thing(kind, name), PurePosixPath(name).name, 1, True)
            for name in scope.names(kind)
            if "." in name and kind in fields
        ]
    for event in scope.events if "spikes" in scope.kinds else ():
        edge = {START: "trial start", STOP: "trial end"}.get(event.name)
        texts = [edge, f"{edge[6:]} of trial", event.name] if edge else [event.name, *_also_called(event)]
        found += [Name(Thing("event", event.name), text, is_spelled=bool(edge)) for text in texts]
        found += [] if edge else [Name(Thing("event", event.name), event.description, 0.8)]
    found += [*_of_sessions(scope), *_of_signals(scope), *_of_options(fields)]
    # A phrase that names the analysis must not hide an option or a column inside it, as "dendritic length" would.
    options = [keys(each.text) for each in found if each.thing.kind == "option"]
    columns = [keys(each.name) for each in scope.columns if "target" in fields and not each.is_id]
    engine = phrases(VOCABULARY["methods"]["engine"])
    for term in _terms(scope, fields):
        is_name = len(term.text.split()) < 3 and not term.text.startswith(("across", "over", "with"))
        inside = options if is_name else [*options, *filter(None, columns)]
        is_method = term.thing.kind == "method" or term.text in engine
        if is_method or not any(own < keys(term.text) for own in inside):
            found.append(term)
    for stage in (each for each in scope.columns if each.is_sleep_stage):
        whole = Thing("column", "stage", stage)
        found += [Name(whole, "sleep stage", is_spelled=True), Name(whole, "vigilance state")]
        found += [Name(Thing("level", "wake", stage), text) for text in ("awake", "wakefulness")]
    if "models" in fields:
        found += [Name(Thing("model", name), name, is_spelled=True) for name in CARDS]
    return [each for each in found if each.text]


def control_of(column: DataColumn) -> str:
    """Return the one level with which the others are compared by default, if there is one."""
    controls = [value for value, words in column.levels.items() if keys(f"{value} {words}") & CONTROLS]
    return controls[0] if len(controls) == 1 else flag_of(column)[1]


def flag_of(column: DataColumn) -> tuple[str, str]:
    """Return the values that say yes and no, which are empty unless those are all that the column holds."""
    for said in (
        {value.casefold(): value for value in column.levels},
        {w.casefold(): v for v, w in column.levels.items()},
    ):
        for yes, no in map(str.split, phrases(_DATA["flags"])):
            if said and len(said) == len(column.levels) and said.keys() <= {yes, no}:
                return said.get(yes, yes), said.get(no, no)
    return "", ""


def _of_column(column: DataColumn) -> Iterator[Name]:
    whole = Thing("column", column.name, column)
    yield from (Name(whole, column.name), Name(whole, column.label), Name(whole, column.description, 0.8))
    yield Name(whole, re.sub(r"\(.*?\)|\[.*?\]", "", column.name).strip(), 0.99)
    yield Name(whole, column.name.casefold() if re.search(r"[A-Z]{2}[a-z]", column.name) else "", 0.99)
    spelled = {value: keys(f"{value} {words}") for value, words in column.levels.items()}
    control = control_of(column)
    yes, no = flag_of(column)
    for topic, pair in ((topic, pair.split()) for topic, pair in _DATA["pairs"]):
        meanings = {value: word for word in pair for value in spelled if value.casefold() == word[0]}
        if yes and keys(column.name) < keys(" ".join(pair)):
            # A yes-or-no column called "male" holds both sexes.
            meanings = {yes if keys(word) == keys(column.name) else no: word for word in pair}
        elif {value.casefold() for value in spelled if value not in meanings} - set("oun"):
            meanings = {}
        told = {
            value: word
            for word in pair
            for value, words in column.levels.items()
            if keys(words) == keys(word)
        }
        if len(told) == 1 and len(spelled) == 2 and not all(column.levels.values()):
            # Where one of two codes is said to be male, the other is female.
            meanings = {
                value: word
                for value in spelled.keys() - told.keys()
                for word in pair
                if word not in told.values()
            }
        yield from (Name(Thing("level", value, column), word, 1.1) for value, word in meanings.items())
        if meanings or any(own & keys(" ".join(pair)) for own in spelled.values()):
            yield Name(whole, topic, 0.9)
    for value, words in column.levels.items():
        level = Thing("level", value, column)
        if not re.fullmatch(r"[-+\d.e]+", value) or not re.search(r"\d", value):
            yield Name(level, value, shared=frozenset.intersection(*spelled.values()))
        yield from (
            Name(level, words),
            Name(level, re.sub(r"\W", "", value) if re.fullmatch(r"[A-Za-z](\W[A-Za-z])+", value) else ""),
        )
        if column.name == "recording":
            # A code in one file's name, as in 0055_fsi, calls that file.
            codes = [each for each in re.split(r"[\W_]+", value) if len(each) > 2 and each.isalpha()]
            for code in (each for each in codes if not is_english(each.casefold())):
                if sum(keys(code) <= own for own in spelled.values()) == 1:
                    yield Name(level, code, 0.9, is_spelled=True)
        if control and value != control and not flag_of(column)[0]:
            yield from (Name(level, case, 0.7, is_spelled=True) for case in _DATA["cases"].split())
    if control and not yes and not any("patient" in each for each in spelled.values()):
        yield Name(whole, "treatment", 0.76, is_spelled=True)
    if yes and len(own := name_words(column.name)) <= 2:
        yield Name(Thing("level", no, column), f"un{own[-1].text}", 0.9)


def _of_sessions(scope: Scope) -> Iterator[Name]:
    """Yield each session under its file's name and the parts of that which hold a number, and under its subject."""
    for session in scope.profile.sessions if len(scope.profile.sessions) > 1 else ():
        file = _stem_of(session.name)
        parts = [
            part for part in re.split(r"[_/]", session.name.removesuffix(".nwb")) if re.search(r"\d", part)
        ]
        ends = [part.rpartition("-")[2] for part in parts]
        labelled = [
            f"{noun} {session.subject}" for noun in ("subject", "mouse", "rat", "animal") if session.subject
        ]
        bare = [each for each in (*ends, session.subject) if len(each) > (5 if each.isdecimal() else 2)]
        for text in {file, *parts, *labelled, *bare}:
            yield Name(Thing("session", session.name), text, is_spelled=True)


def _of_signals(scope: Scope) -> Iterator[Name]:
    signals = scope.profile.signals
    yield from (Name(Thing("marker", label), label) for each in scope.acquired for label in each.events)
    if any(each.traits.is_invasive for each in scope.acquired):
        yield from (
            Name(Thing("band", band), band, is_spelled=True) for band in FIELD_BANDS if band != "ripple"
        )
        if scope.recipe:
            return
    if not signals or scope.kinds == {"tables"}:
        return
    yield from (Name(Thing("band", band), band, is_spelled=True) for band in BANDS)
    yield Name(Thing("band", "8-13"), "mu", is_spelled=True)
    if scope.traits.is_staged:
        yield from (Name(Thing("band", band), name, is_spelled=True) for name, band in SLEEP_BANDS.items())
    yield from (
        Name(Thing("channel", name), name, is_spelled=True)
        for name in signals.channels
        if not name.isdecimal()
    )
    for region in (*channels.REGIONS, "midline", "hemisphere"):
        yield Name(Thing("region", region), region, is_spelled=True)
    for task in signals.tasks:
        yield Name(Thing("task", task), task)
        yield from (Name(Thing("task", task), part.rpartition("-")[2], 0.9) for part in task.split()[1:])
    for run in signals.runs:
        number = re.search(r"\d+", run)
        yield Name(Thing("run", run), run if not run.isdecimal() else "", is_spelled=True)
        yield Name(Thing("run", run), f"run {number[0]}" if number else "", is_spelled=True)
    if scope.traits.is_staged:
        return  # There the events are the levels of the stage.
    tags = {
        tag for label in signals.events if "/" in label for tag in label.split("/") if not tag.isdecimal()
    }
    for tag in sorted(tags - set(signals.events)) if not any(map(_is_numbered, signals.events)) else ():
        yield Name(Thing("marker", tag), tag, 0.99)
    for label in signals.events:
        meaning = scope.profile.study.events.get(label) or signals.event_meanings.get(label, "")
        yield from (Name(Thing("marker", label), text) for text in (label, meaning) if not text.isdecimal())


def _is_numbered(label: str) -> bool:
    """Return whether a label is such as BrainVision's "Stimulus/S 1", whose slash sets no tags apart."""
    return bool(re.search(r"/[A-Z] *\d+$", label))


def _of_options(fields: Mapping[str, FieldInfo]) -> list[Name]:
    """Return the phrases of the options. A recipe's own use of a word goes before the usual one."""
    own = [
        Name(Thing("option", name, value=value), text, is_spelled=True)
        for name, field in fields.items()
        for mark in field.metadata
        if isinstance(mark, Options)
        for value, texts in mark.said.items()
        for text in texts
    ]
    usual = [
        Name(Thing("option", name, value={"true": True, "false": False}.get(key, key)), text, is_spelled=True)
        for name in fields
        for key, texts in VOCABULARY["options"].get(name, {}).items()
        for text in phrases(texts)
    ]
    return [*own, *(each for each in usual if all(each.text != other.text for other in own))]


def _stem_of(file: str) -> str:
    """Return a file's name without its folder and ending. A sheet keeps its own name."""
    return re.sub(r"\.[A-Za-z]\w{1,4}\b(\.gz)?", " ", PurePosixPath(file).name).strip()


def _also_called(event: Event) -> list[str]:
    """Return the field's other names for an event, as "go cue" for the start of the response period."""
    said = keys(f"{event.name} {event.description}")
    return [
        name
        for name, signs in VOCABULARY["events"].items()
        if any(keys(each) <= said for each in phrases(signs))
    ]


def _terms(scope: Scope, fields: Mapping[str, FieldInfo]) -> list[Name]:
    """Return the phrases that only name the analysis, and those of methods that the recipe does not use."""
    recipes = [scope.recipe] if scope.recipe else catalog.available().values()
    asks = [
        ask
        for each in recipes
        if each.name != TABLE
        for ask in each.asks
        if BANDS.keys().isdisjoint(ask.split())
    ]
    own = [
        each
        for each in (*asks, *phrases(VOCABULARY["methods"]["engine"]))
        if " " in each or not cues().longest([each])[0]
    ]
    found = [Name(Thing("term", each), each, 0.93, True) for each in own]
    # The source's own name, and that of its only subject or session, pick nothing.
    sessions = scope.profile.sessions if len(scope.profile.sessions) == 1 else []
    sources = [scope.profile.name, *(name for each in sessions for name in (each.name, each.subject))]
    sources += [
        part
        for each in sources
        for part in (_stem_of(each), *each.split("_"), *each.split("-"))
        if re.search(r"\d\D*\d", part) and not part.isdecimal()
    ]
    found += [Name(Thing("term", each), each, 0.9, True) for each in sources if re.search(r"[\d.]", each)]
    if recipe := scope.recipe:
        manual = " ".join(
            map(
                stem,
                plain(
                    " ".join([recipe.aim, *asks, *recipe.examples, recipe.manual.partition("## Pitfalls")[0]])
                ),
            )
        )
        # A score is a method like any other where the recipe has no choice of one.
        scores = [] if "metric" in fields or "analysis" in fields else SCORES
        marks = [mark for field in fields.values() for mark in field.metadata if isinstance(mark, Options)]
        options = {each for mark in marks for said in mark.said.values() for each in said}
        for each in (*phrases(VOCABULARY["methods"]["others"]), *scores):
            if each in options and recipe.name != TABLE:
                continue
            is_used = recipe.name != TABLE and f" {' '.join(map(stem, plain(each)))} " in f" {manual} "
            found.append(
                Name(Thing("term" if is_used else "method", each), each.removesuffix("!"), 0.92, True)
            )
    return found
