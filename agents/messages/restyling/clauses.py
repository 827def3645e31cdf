"""Cuts terms into clauses that each ask for one thing."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from nissl.agents.messages.restyling.labels import with_texts
from nissl.agents.messages.restyling.terms import NOTHING, SLIGHT, Term, telling

_LISTED = ("NAME", "HUE", "NUMBER", "LETTER", "XY", "WHICH", "ORDINAL", "TOPIC")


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

    def is_request(self) -> bool:
        """Return whether rules may read it. They read no reason, opinion or question such as "is KO red?"."""
        opening = next(each for each in self.terms if not each.means("AND"))
        is_question = opening.means("QUESTION") and not self.having("POSSIBLE")
        return not (is_question or self.having("BECAUSE", "REMARK"))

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
    for sentence in _cut(terms, "STOP", "BECAUSE", "PURPOSE"):
        sentence = [each for each in sentence if not each.means("STOP")]
        for piece in _with_lists(with_texts(text, _cut(sentence, "AND"))):
            found += map(Clause, _without_remark(piece))
    return found


def _cut(terms: Sequence[Term], *symbols: str) -> list[list[Term]]:
    """Cut before each term of these meanings. A comma or an "and" between a label's brackets is no cut."""
    pieces: list[list[Term]] = [[]]
    depth = 0
    for term in terms:
        depth = max(0, depth + (term.text == "(") - (term.text == ")"))
        if term.means(*symbols) and not (depth and term.means("AND")):
            pieces.append([])
        pieces[-1].append(term)
    return [each for each in pieces if each]


def _is_alternative(piece: list[Term]) -> bool:
    return next(each for each in piece if not each.means("AND")).means("INSTEAD")


def _without_remark(piece: list[Term]) -> list[list[Term]]:
    """Part a closing remark in brackets from the request before it."""
    at = next((at for at, each in enumerate(piece) if each.text == "("), 0)
    is_remark = at and piece[-1].text == ")" and not all(each.meanings for each in piece[at:])
    return [piece[:at], piece[at:]] if is_remark else [piece]


def _with_lists(pieces: list[list[Term]]) -> list[list[Term]]:
    """Join a piece that is only an item of a list, as in "KO and HET red", to the piece with the rest of it."""
    joined: list[list[Term]] = []
    waiting: list[Term] = []
    pieces = [each for each in pieces if not all(term.means("AND") for term in each)]
    for piece, following in pairwise([*pieces, []]):
        own = telling(piece)
        last = [NOTHING, *telling(joined[-1])][-1] if joined and not waiting else NOTHING
        ahead = [*telling(following), NOTHING][0]
        kinds = [symbol for symbol in _LISTED if own and all(each.means(symbol) for each in own)]
        if any(each.text == "it" for each in piece):  # "Make it red" is a request of its own.
            own, kinds = [], []
        is_unknown_item = len(own) == 1 and not own[0].meanings and (last.means("NAME") or not last.meanings)
        goes_on = last is not NOTHING and piece[0].means("ORDER") and last.means("FIRST", "NAME", "LETTER")
        if kinds and goes_on:  # As in "WT first, then HET, then KO".
            joined[-1] += piece
        elif kinds and following and not last.means(*kinds) and (ahead.means(*kinds) or last is NOTHING):
            waiting += piece
        elif (
            last is not NOTHING
            and own
            and ((kinds and last.meanings) or is_unknown_item or _is_alternative(piece))
        ):
            joined[-1] += piece
        else:
            joined.append(waiting + piece)
            waiting = []
    return joined
