"""Decides what a message wants, by a classifier that learns from the examples in intents.txt."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import get_args

from nissl.agents.messages import details, mentions, restyling, teaching_requests
from nissl.agents.messages.restyling import topics
from nissl.agents.settings import settings
from nissl.agents.values.lessons import Teaching
from nissl.agents.values.plans import Errand, Intent
from nissl.recipes.reading.language.classifier import Classifier, examples_in
from nissl.recipes.reading.language.words import keys
from nissl.styles import Outline

# In margins of the classifier: a label must reach _LEAST and lead the analysis by _LEAD. To be clear, it must
# reach _LEAST_CLEAR and lead every other label by as much.
_LEAST, _LEAST_CLEAR, _LEAD = -0.5, -0.1, 0.6
# The analysis has the most examples, each of which therefore weighs less, so its margins are smaller.
_LEAD_OF_ANALYSIS = 0.2
_ANALYSIS = "analyse"
_HANDED_OVER = ("figure", "table", "document", "methods", "paper")
_EXPLAINED = ("cost", "moved", "reason", "status")
_TAUGHT = ("save", "learn", "rollback")
# These take no details, so any further word would be lost: "again with 5000 permutations" is a change.
_BARE = ("again", "go_on", "thanks")
_OF_A_FIRST_MESSAGE = (_ANALYSIS, "describe", "ideas", "state", "search", "diagnosis", *_TAUGHT)
_CLAUSE_END = re.compile(r"[,;:.!?]+(?:\s+|$)|\n|\s(?:but|and then|-|\+)\s")


@dataclass(frozen=True)
class Decision:
    """What a message wants, with its details. Only one that `is_clear` is acted on without a mention of Nissl.

    "analyse" includes changes: `threads.completed` tells them apart once the data is known.
    """

    intent: Intent
    is_clear: bool = False
    errands: Sequence[Errand] = ()
    teaching: Teaching | None = None


def decide(
    text: str,
    in_thread: bool = False,
    attached: str = "",
    has_data: bool = False,
    figure: Outline | None = None,
    is_restyled: bool = False,
) -> Decision:
    """Return what a message wants. A close call goes to the analysis, whose plan can be turned down.

    `attached` is the data that came with the message. `has_data` says that the thread has some already.
    `figure` is the thread's latest, and `is_restyled` says that its look was the last thing worked on.
    """
    words = mentions.without_names(text)
    if words is None:
        return Decision("analyse")
    is_follow_up = in_thread and not attached
    outline = figure or Outline()
    looks = restyling.read(text, outline)
    if looks.is_whole and not attached and {"show", "forget"}.issuperset(looks.orders or [""]):
        return Decision("restyle", True, [details.errand("restyle", text)])
    label, is_clear = _label(words, None if is_follow_up else _OF_A_FIRST_MESSAGE)
    if is_follow_up and figure:
        if _is_restyling(
            looks, figure, is_restyled, _ANALYSIS if label == "chat" and not is_clear else label
        ):
            return _of_looks(text, figure, is_restyled)
        if label == "restyle" and any(map(_is_other_work, looks.doubtful)):
            return Decision("analyse")
    clauses = [each for each in _CLAUSE_END.split(words) if each.strip()]
    labelled = [_label(each) for each in clauses] if len(clauses) > 1 else []
    of_clauses = [own for own, clear in labelled if clear or label == "state"]
    if label in _TAUGHT:
        teaching = teaching_requests.teaching_in(label, text, attached)
        return Decision("teach", is_clear, teaching=teaching) if teaching else Decision("analyse")
    if _ANALYSIS in of_clauses and label not in (_ANALYSIS, "diagnosis"):
        return Decision("analyse")  # As in "as svg, but alpha only".
    if label == "search" and (attached or not _is_plain_search(text, has_data)):
        return Decision("analyse")
    if label in ("cancel", "delete") and not details.says_plainly(label, clauses):
        label, is_clear = "chat", False
    if label == "restyle" and restyling.is_about_data(text, outline):
        return Decision("analyse")
    if label == "restyle":
        return _of_looks(text, outline, is_restyled)
    if label in (*_HANDED_OVER, *_EXPLAINED):
        kinds = [each for each in [*of_clauses, label] if each in (*_HANDED_OVER, *_EXPLAINED)]
        errands = [details.errand(kind, text) for kind in dict.fromkeys(kinds)]
        return Decision("hand_over" if label in _HANDED_OVER else "explain", is_clear, errands)
    intent: Intent = next(each for each in get_args(Intent) if each == label)
    is_errand = label in ("diagnosis", "delete", "chat")
    return Decision(intent, is_clear, [details.errand(label, text)] if is_errand else [])


def _is_restyling(looks: restyling.Reading, figure: Outline, is_restyled: bool, label: str) -> bool:
    """Return whether some clause is about the look, and none asks for other work.

    A clause that the grammar has read is the surer sign. Any other gives way to the whole message's `label`.
    """
    if any(map(_is_other_work, looks.doubtful)):
        return False
    found = {topics.topic(each) for each in looks.doubtful}
    if looks.of_looks or (looks.taken and is_restyled and "perhaps work" not in found):
        return True
    found |= {"perhaps work" if "work" in topics.topic(each) else "look" for each in looks.taken}
    is_free = label in (_ANALYSIS, "restyle") or (looks.asks_something and label in ("chat", "cancel"))
    is_about_data = label != "restyle" and any(
        restyling.is_about_data(each, figure) for each in looks.doubtful
    )
    is_look = "look" in found or (label == "restyle" and "unsure" in found)
    return is_free and is_look and "perhaps work" not in found and not is_about_data


def _is_other_work(clause: str) -> bool:
    """Return whether a clause asks for something that goes before a change of look, such as an analysis."""
    return topics.topic(clause) == "work" and _label(clause)[0] not in (*_HANDED_OVER, "restyle")


def _of_looks(text: str, figure: Outline, is_restyled: bool) -> Decision:
    """Return the restyling, and then the files that the same message asks for.

    It is clear if the grammar reads all of it, and it can be about nothing but the figure or goes on from such a reply.
    """
    handed = []
    for clause in restyling.read(text, figure).passed_over:
        if (label := _label(clause)[0]) in _HANDED_OVER and topics.topic(clause) != "look":
            handed.append(details.errand(label, clause))
            text = text.replace(clause, "")
    looks = restyling.read(text, figure)
    if looks.formats:
        handed.append(Errand(kind="figure", which=looks.formats))
    is_clear = looks.is_whole and (bool(looks.of_looks) or is_restyled)
    return Decision("restyle", is_clear, [details.errand("restyle", text), *handed])


@cache
def classifier() -> Classifier:
    """Return the classifier. Its first use on a machine fits it, and that of a clause's topic too."""
    topics.classifier()
    return Classifier.of_wordings(_examples())


@cache
def _examples() -> dict[str, list[str]]:
    return examples_in(Path(__file__).with_suffix(".txt"))


def _label(words: str, possible: Collection[str] | None = None) -> tuple[str, bool]:
    """Return the best of the possible labels, and whether it is clear."""
    scores = classifier().scores(words)
    best = next(label for label in scores if possible is None or label in possible)
    has_more = best in _BARE and not keys(words) <= keys(" ".join(_examples()[best]))
    if has_more or scores[best] < max(_LEAST, scores[_ANALYSIS] + _LEAD):
        best = _ANALYSIS
    rival = max(score for label, score in scores.items() if label != best)
    if best == _ANALYSIS:
        return best, scores[best] >= rival + _LEAD_OF_ANALYSIS
    return best, scores[best] >= max(_LEAST_CLEAR, rival + _LEAD)


def _is_plain_search(text: str, has_data: bool) -> bool:
    return details.names_the_archives(text, has_data) and not mentions.mentioned(text, settings().data_roots)
