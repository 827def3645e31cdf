"""Which of a run's tables a message asks for."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from nissl.recipes.reading.language.words import Word, cleaned, keys, name_words, words_of
from nissl.recipes.reading.linking.likeness import SURE, likeness

T = TypeVar("T")
# These ask for tables, and for none in particular.
_ANY = keys(
    "csv tsv excel xlsx spreadsheet sheet table file data value number result source underlying behind raw format "
    "send give share export download save get have need want like provide attach hand can could would i me we you us "
    "just all and now thanks figure fig plot panel graph first second third last journal paper supplement"
)
# What people call a table that recipes name otherwise.
_OTHER_NAMES = {"trace": "dff", "statistics": "test", "comparison": "contrast"}
_IN_NAME, _IN_HEADER = 2, 1


def naming(text: str) -> list[Word]:
    """Return the words of a request that may name a table."""
    words = words_of(cleaned(text), has_cues=False)
    return [each for each in words if each.is_content and each.number is None and each.key not in _ANY]


def fitting(said: Sequence[Word], tables: Mapping[T, tuple[str, str]]) -> list[T]:
    """Return the tables that fit the words best, given each one's name and header. None may fit."""

    def fit(word: Word, name: str, header: str) -> int:
        others = {key for one, other in _OTHER_NAMES.items() if word.key in keys(one) for key in keys(other)}
        for weight, text in ((_IN_NAME, name), (_IN_HEADER, header)):
            if any(likeness([word], part) >= SURE or part.key in others for part in name_words(text)):
                return weight
        return 0

    scores = {table: sum(fit(word, *texts) for word in said) for table, texts in tables.items()}
    return [table for table, score in scores.items() if score == max(scores.values()) > 0]
