"""Cuts terms into clauses that each ask for one thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from nissl.agents.messages.restyling.labels import with_texts
from nissl.agents.messages.restyling.terms import NOTHING, SLIGHT, Term, telling

_LISTED = ("NAME", "HUE", "NUMBER", "LETTER", "XY", "WHICH", "ORDINAL")


@dataclass
class Clause:
    """Terms, and those of them that a rule has `used`."""

    terms: list[Term]
    used: set[Term] = field(default_factory=set)

    def having(self, *symbols: str) -> list[Term]:
        """Return the unused terms with one of these meanings."""
        return [each for each in self.terms if each not in self.used and each.means(*symbols)]

    def knows_all(self) -> bool:
        return all(each.meanings for each in self.terms)

    def take(self, *symbols: str) -> list[Any]:
        """Use up the terms with one of these meanings, and return their values."""
        found = self.having(*symbols)
        self.used.update(found)
        return [next(each.meanings[symbol] for symbol in symbols if each.means(symbol)) for each in found]

    def beside(self, term: Term, step: int) -> Term:
        at = self.terms.index(term) + step
        return self.terms[at] if 0 <= at < len(self.terms) else NOTHING

    def between(self, first: Term, last: Term) -> list[Term]:
        return self.terms[self.terms.index(first) + 1 : self.terms.index(last)]

    @property
    def unread(self) -> list[Term]:
        return [each for each in self.terms if each not in self.used and not each.means(*SLIGHT)]


def clauses_of(text: str, terms: Sequence[Term]) -> list[Clause]:
    found: list[Clause] = []
    for sentence in _cut(terms, "STOP"):
        sentence = [each for each in sentence if not each.means("STOP")]
        found += map(Clause, _with_lists(with_texts(text, _cut(sentence, "AND"))))
    return [each for each in found if not all(term.means("AND") for term in each.terms)]


def _cut(terms: Sequence[Term], symbol: str) -> list[list[Term]]:
    """Cut before each term of this meaning, except between a label's brackets."""
    pieces: list[list[Term]] = [[]]
    depth = 0
    for term in terms:
        depth = max(0, depth + (term.text == "(") - (term.text == ")"))
        if term.means(symbol) and (symbol == "STOP" or not depth):
            pieces.append([])
        pieces[-1].append(term)
    return [each for each in pieces if each]


def _with_lists(pieces: list[list[Term]]) -> list[list[Term]]:
    """Join a piece that is only an item of a list, as in "KO and HET red", to the piece with the rest of it."""
    joined: list[list[Term]] = []
    waiting: list[Term] = []
    for piece, following in pairwise([*pieces, []]):
        own = telling(piece)
        last = [NOTHING, *telling(joined[-1])][-1] if joined and not waiting else NOTHING
        ahead = [*telling(following), NOTHING][0]
        kinds = [symbol for symbol in _LISTED if own and all(each.means(symbol) for each in own)]
        is_unknown_name = last.means("NAME") and len(own) == 1 and not own[0].meanings
        if kinds and following and not last.means(*kinds) and (ahead.means(*kinds) or last is NOTHING):
            waiting += piece
        elif last is not NOTHING and own and (kinds or is_unknown_name or own[0].means("INSTEAD")):
            joined[-1] += piece
        else:
            joined.append(waiting + piece)
            waiting = []
    return joined
