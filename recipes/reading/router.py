"""Which measure and which design a wording asks for, as learned from examples."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from nissl.profile import Profile
from nissl.profile.acquired import NOUNS, source_tables
from nissl.recipes import catalog
from nissl.recipes.catalog import Recipe
from nissl.recipes.reading.language.classifier import Classifier, examples_in
from nissl.recipes.reading.language.vocabulary import VOCABULARY, plain, stem, stems
from nissl.recipes.reading.language.words import SILENT, cleaned, is_english, keys, words_of
from nissl.recipes.reading.linking.sentence import Item
from nissl.recipes.reading.linking.things import CONDITIONS
from nissl.recipes.reading.request import CLASSIFYING, RELATING, TABLE
from nissl.recipes.reading.scope import kinds_of

CANNOT = "cannot"
# What has a margin above PLAIN was asked for, and what is below FAINT was not.
PLAIN, FAINT = -0.1, -0.35
_WORDINGS = Path(__file__).parent / "wordings"
_KINDS = {
    "LEVEL": "level",
    "EVENT": "event",
    "MARKER": "event",
    "GENE": "gene",
    "TRACE": "trace",
    "NODE": "node",
}
_KINDS |= {"CHANNEL": "channel", "TASK": "task", "RUN": "task", "FILE": "file", "SESSION": "file"}
_SHARED_BY, _ASKED_FOR, _BESIDE_RECORDINGS = 4, 0.3, 0.6
_RECORDED = {"eeg", "meg", "events", "spikes", "expression", "morphologies", *NOUNS}
_RECORDED -= {"regional_measures", "tract_profiles"}
_OF_RECORDINGS = stems(VOCABULARY["data"]["recorded"])


def recipes_for(profile: Profile) -> list[Recipe]:
    """Return the recipes that take this data. One stands for all that put a table's columns through a design."""
    kinds, own, of_designs = kinds_of(profile), profile.kinds, (RELATING, CLASSIFYING)
    fitting = [
        each for each in catalog.available().values() if each.is_learned or each.name not in of_designs
    ]
    fitting = [each for each in fitting if each.fits(kinds if each.name == TABLE else own)]
    read = source_tables(profile.acquired)
    has_others = "fluorescence" in own or any(
        each.name.partition(":")[0] not in read for each in profile.traces
    )
    replaced = {name for each in fitting for name in each.instead_of if not has_others}
    return [each for each in fitting if each.name not in replaced]


def wording_of(items: Sequence[Item]) -> str:
    """Return a question with each name from the data replaced by its kind, as the examples have it."""

    def word(item: Item) -> str:
        if item.symbol in ("COL", "LEVEL") and item.column.is_sleep_stage:
            return "sleep stage" if item.symbol == "COL" else "somestage"
        if item.symbol == "ADJUST" and item.text == "covary":
            return "controlling for"
        if item.symbol == "COL" and not item.column.is_id:
            return "somefactor" if item.column.is_grouping else "somemeasure"
        return f"some{_KINDS[item.symbol]}" if item.symbol in _KINDS else item.text

    return " ".join(map(word, items))


def measures(wording: str, recipes: Sequence[Recipe]) -> dict[str, float]:
    """Return the margin of each recipe and of CANNOT, the best first. A phrase that asks for a recipe adds to it.

    Beside recordings, a table answers only what names one of its measures and nothing that was recorded.
    """
    held = frozenset(kind for each in recipes for kind in each.data if kind in NOUNS)
    scores = _classifier(tuple((each.name, _examples(each)) for each in recipes), held).scores(wording)
    for recipe in (each for each in recipes if each.name != TABLE):
        if phrases := asks_in(wording, recipe):
            is_technical = any(not is_english(word) for each in phrases for word in plain(each))
            scores[recipe.name] += _ASKED_FOR * (5 if recipe.is_learned else 3 if is_technical else 1)
    has_recordings = any(_RECORDED.issuperset(each.data) for each in recipes)
    words = stems(wording)
    if TABLE in scores and has_recordings and (stem("somemeasure") not in words or words & _OF_RECORDINGS):
        scores[TABLE] -= _BESIDE_RECORDINGS
    return dict(sorted(scores.items(), key=lambda each: -each[1]))


def asks_in(wording: str, recipe: Recipe) -> list[str]:
    """Return the phrases of a wording that name a recipe."""
    said = f" {' '.join(map(stem, plain(wording)))} "
    return [each for each in recipe.asks if f" {' '.join(map(stem, plain(each)))} " in said]


def designs(wording: str) -> dict[str, float]:
    """Return the margin of each design, the best first."""
    return _of_designs().scores(wording)


@cache
def common_words() -> frozenset[str]:
    """Return the keys of the words that questions have whatever their data and recipe.

    The many recipes for acquisitions have no say, or "hippocampus" and "sleep" would mean nothing in any data.
    """
    written = _wordings("measures")
    beyond = [text for name, own in written.items() if name.startswith((CANNOT, "needs_")) for text in own]
    general = [name for name, each in catalog.shipped().items() if NOUNS.keys().isdisjoint(each.data)]
    sections = [beyond, written["table"], *(written.get(name, []) for name in general)]
    sharing = Counter(key for own in sections for key in _keys(own))
    every = [text for own in _wordings("designs").values() for text in own]
    repeated = Counter(word for text in every for word in set(text.casefold().split()))
    found = {key for key, count in sharing.items() if count >= _SHARED_BY} | _keys(
        [word for word, count in repeated.items() if count > 2]
    )
    return frozenset(
        (found | keys(VOCABULARY["simple"]["words"]["harmless"]))
        - CONDITIONS
        - keys(VOCABULARY["data"]["variables"])
    )


def words_for(recipe: Recipe) -> set[str]:
    """Return the keys of the words in which a recipe is asked for."""
    return _keys(_examples(recipe))


def has_words(recipe: Recipe, phrase: str, at_start: bool = False) -> bool:
    """Return whether a recipe's examples or its method have these words in a row, but for articles and endings."""
    said = _folded((*_examples(recipe), recipe.manual.partition("## Pitfalls")[0]))
    return (_folded((phrase,)) if at_start else _folded((phrase,)).lstrip("|")) in said


@lru_cache(maxsize=256)
def _folded(texts: tuple[str, ...]) -> str:
    return "".join(
        f"| {' '.join(stem(word) for word in plain(each) if word not in SILENT)} " for each in texts
    )


def methods_of(recipe: Recipe) -> set[str]:
    """Return the keys of the words that several of a recipe's examples have, and that so name nothing beyond it."""
    if recipe.name == TABLE:
        return set()
    counts = Counter(key for text in set(_examples(recipe)) for key in keys(text))
    return {key for key, count in counts.items() if count > 1}


@cache
def spellings() -> frozenset[str]:
    """Return the words of the examples, to which slips are mended."""
    every = [text for file in ("measures", "designs") for own in _wordings(file).values() for text in own]
    counts = Counter(word for text in every for word in text.casefold().split() if word.isalpha())
    return frozenset(word for word, count in counts.items() if count > 1)


def _examples(recipe: Recipe) -> tuple[str, ...]:
    if recipe.name == TABLE and not recipe.is_learned:
        return (
            *_wordings("measures")["table"],
            *(
                text
                for design, own in _wordings("designs").items()
                for text in own
                if "somemeasure" in text and design != "unchanged"
            ),
        )
    written = [] if recipe.is_learned else _wordings("measures").get(recipe.name, [])
    return (
        recipe.aim,
        recipe.name.replace("_", " "),
        *recipe.asks,
        *recipe.asks,
        *recipe.hints,
        *recipe.examples,
        *written,
    )


@lru_cache(maxsize=32)
def _classifier(examples: tuple[tuple[str, tuple[str, ...]], ...], held: frozenset[str]) -> Classifier:
    written = _wordings("measures")
    lacking = [text for kind in sorted(NOUNS.keys() - held) for text in written.get(f"needs_{kind}", [])]
    return Classifier.of_wordings(dict(examples) | {CANNOT: [*written[CANNOT], *lacking]})


@cache
def _of_designs() -> Classifier:
    return Classifier.of_wordings(_wordings("designs"))


@cache
def _wordings(name: str) -> dict[str, list[str]]:
    files = sorted([*_WORDINGS.glob(f"{name}.txt"), *_WORDINGS.glob(f"{name}/*.txt")])
    return {label: own for file in files for label, own in examples_in(file).items()}


def _keys(texts: Sequence[str]) -> set[str]:
    return {
        word.key
        for word in words_of(
            cleaned(" ".join({each for text in texts for each in text.casefold().split()})), has_cues=False
        )
    }
