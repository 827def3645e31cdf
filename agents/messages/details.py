"""The details of an intent that is already decided, and the plain words needed for what cannot be undone."""

import re
from collections.abc import Sequence

from nissl.agents.values.plans import Errand
from nissl.recipes.reading.language.words import cleaned

_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_NUMBERED = re.compile(
    rf"\b(?:fig(?:ure)?|plot|panel|graph|image)s?\.? ?(\d{{1,3}})|\b({'|'.join(_ORDINALS)})\b", re.I
)
_THE_LAST = re.compile(r"\b(last|latest|final)\b|\b(only|just) (this|that)\b|\b(only|alone)\W*$", re.I)
_ORDERS = {
    "cancel": r"(cancel|stop|abort|never ?mind)( (it|that|this|running|(the|this|that|my) (run|job|analysis|plan)))?",
    "delete": r"(delete|erase) (that|this|it|(the|that|this|my) (file|upload|attachment)s?)",
}
_POLITE = re.compile(r"\b(please|pls|oops|sorry|ok|just|now|(can|could) (you|u))\b|\W", re.I)
_ARCHIVES = re.compile(
    r"\b(dandi\w*|open ?neuro|archives?|(public(ly)?|open|published)\s+(\S+\s+){0,3}(data|datasets?|recordings))\b",
    re.I,
)
_ANY_DATA = re.compile(r"\b(search|find|look(ing)? for)\b.*\bdata|\bdata ?sets\b|\b(any|some) open\b", re.I)
_IN_HAND = re.compile(r"\b(this|these|those|my|our|attached|uploaded|the (data|dataset|recordings))\b", re.I)
_CORRECTING = re.compile(r"^\W*(oops|actually|(no|wait|sorry|stop)[,.!])|\binstead\b", re.I)
_ADDING = re.compile(r"\b(also|too|as well|after\w*|then|in addition)\b", re.I)


def errand(label: str, text: str) -> Errand:
    """Return the errand for a label of the classifier, with the figure and formats that the text names."""
    if label == "document":
        return Errand(kind=label, which=re.findall("report|notebook", text.lower()) or ["report"])
    if label == "paper":
        return Errand(kind=label, which=["last"] if _THE_LAST.search(text) else [])
    if label == "restyle":
        return Errand(kind=label, words=text)
    if label not in ("figure", "table"):
        return Errand.model_validate({"kind": "change" if label == "moved" else label})
    number = 0
    if found := _NUMBERED.search(text):
        number = int(found[1]) if found[1] else _ORDINALS.index(found[2].lower()) + 1
    formats = re.findall(r"\b(?:svg|pdf|png)\b", text.lower()) or ["svg"]
    if label == "table":
        return Errand(kind=label, number=number, words=cleaned(text))
    return Errand(kind="figure", number=number, which=formats)


def says_plainly(order: str, clauses: Sequence[str]) -> bool:
    """Return whether one of the clauses is the order, "cancel" or "delete", and nothing more."""
    bare = (" ".join(_POLITE.sub(" ", each).split()) for each in clauses)
    return any(re.fullmatch(_ORDERS[order], each, re.I) for each in bare)


def names_the_archives(text: str, has_data: bool) -> bool:
    """Return whether the words plainly ask for others' data. A search sends them off the machine."""
    asks = _ARCHIVES.search(text) or (not has_data and _ANY_DATA.search(text))
    return bool(asks) and not _IN_HAND.search(text)


def takes_back(text: str) -> bool:
    """Return whether a follow-up plainly withdraws the request before it, so that its run may be cancelled.

    >>> takes_back("oops, theta"), takes_back("no rush, but also compare theta")
    (True, False)
    """
    return bool(_CORRECTING.search(text)) and not _ADDING.search(text)
