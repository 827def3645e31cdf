"""Tells what a clause that the grammar cannot read is about: the figure's look, other work, or nothing to be done."""

import json
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Literal

from nissl.agents.messages.restyling.terms import OF_LOOKS, VOCABULARY, general_meanings
from nissl.recipes.reading.language.classifier import Classifier, Examples, examples_in
from nissl.recipes.reading.language.words import cleaned, words_of

Topic = Literal["look", "work", "aside", "perhaps work", "unsure"]
# In margins of the classifier. A look needs the larger lead if the clause has none of the vocabulary's words for one.
_LEAD, _LEAD_WITHOUT_WORDS = 0.4, 0.9
_TOPIC_OF_INTENT = {"restyle": "look", "chat": "aside", "thanks": "aside"}


@lru_cache(maxsize=1024)
def topic(clause: str) -> Topic:
    """Return the topic, if it leads the next by enough. A doubt that leans to other work is told from the rest."""
    features = _features(clause)
    (best, score), (_, next_best), _ = classifier().scores_of(features).items()
    is_guess = best == "look" and set(features).isdisjoint(OF_LOOKS)
    if score < next_best + (_LEAD_WITHOUT_WORDS if is_guess else _LEAD):
        return "perhaps work" if best == "work" else "unsure"
    return "look" if best == "look" else "aside" if best == "aside" else "work"


@cache
def classifier() -> Classifier:
    """Return the classifier, which learns from topics.txt and from the examples of whole messages."""
    here = Path(__file__)
    examples = examples_in(here.with_suffix(".txt"))
    for intent, texts in examples_in(here.parents[1] / "intents.txt").items():
        examples[_TOPIC_OF_INTENT.get(intent, "work")] += texts

    def featured() -> Examples:
        return ((_features(text), label) for label, texts in examples.items() for text in texts)

    code = [each.read_text(encoding="utf-8") for each in (here, here.with_name("terms.py"))]
    return Classifier(json.dumps([examples, VOCABULARY, code]), featured, class_weight="balanced")


def _features(text: str) -> list[str]:
    """Return words and their meanings, alone and in pairs. By the meanings, one colour's example serves for all."""
    text = cleaned(text).casefold()
    words = words_of(text, has_cues=False)
    meanings = general_meanings(text, words)
    keys = ["0" if each.number is not None else each.key for each in words]
    classes = [min(own, default=key) for own, key in zip(meanings, keys, strict=True)]
    pairs = {f"{one} {other}" for own in (keys, classes) for one, other in pairwise(["^", *own, "$"])}
    cues = [f"analysis {each.cue}" for each in words_of(text) if each.cue]
    return [*keys, *(symbol for own in meanings for symbol in own), *cues, *sorted(pairs)]
