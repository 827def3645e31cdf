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
    "per each every "
    "just all and now thanks figure fig plot panel graph first second third last journal paper supplement"
)
# What people call a table or a column that recipes name otherwise.
_OTHER_NAMES = {
    "trace": "dff",
    "statistics": "test",
    "comparison": "contrast",
    "roi": "cell",
    "neuron": "cell unit",
    "rate": "per",
}
# The column that names cells is headed "trace".
_CELL = keys("cell roi neuron")
_IN_NAME, _IN_HEADER = 2, 1


def naming(text: str) -> list[Word]:
    """Return the words of a request that may name a table."""
    words = words_of(cleaned(text), has_cues=False)
    return [each for each in words if each.is_content and each.number is None and each.key not in _ANY]


def fitting(said: Sequence[Word], tables: Mapping[T, tuple[str, str]]) -> list[T]:
    """Return the tables that cover most of the words, given each one's name and header. None may fit.

    Among equals, a word counts more in the name. Words that each name another table ask for all of those.
    """

    def fit(word: Word, name: str, header: str) -> int:
        others = {key for one, other in _OTHER_NAMES.items() if word.key in keys(one) for key in keys(other)}
        for weight, text in ((_IN_NAME, name), (_IN_HEADER, header)):
            if weight == _IN_HEADER and word.key in _CELL:
                others |= keys("trace")
            if any(likeness([word], part) >= SURE or part.key in others for part in name_words(text)):
                return weight
        return 0

    fits = {table: [fit(word, *texts) for word in said] for table, texts in tables.items()}
    named = {table: {at for at, each in enumerate(own) if each == _IN_NAME} for table, own in fits.items()}
    known = {at for own in fits.values() for at, each in enumerate(own) if each}
    if known == set().union(*named.values()):
        return [
            table for table, own in named.items() if own and not any(own < each for each in named.values())
        ]
    scores = {table: (sum(map(bool, own)), sum(own)) for table, own in fits.items()}
    return [table for table, score in scores.items() if score == max(scores.values()) > (0, 0)]
