"""Recorded values, which a model's prose refers to by name and code fills in."""

import re
from collections.abc import Collection, Mapping

from pydantic import BaseModel

from nissl.agents.values.answers import Answer, Part
from nissl.errors import InputError
from nissl.findings import Finding
from nissl.phrases import IDS_IN_AN_ANSWER, evidence, left_out, number, p_value
from nissl.recipes.harness.queries import Reply

SLOT = re.compile(r"\{([^{}]*)\}")
# A digit inside a name, as in O1 or mouse_12, is not a number.
_NUMBER = re.compile(
    r"(?<!\w)\d+(?:[.,]\d+)*|%|\bper ?cent\b|\b(?:twice|thrice|\w+fold|hundred|thousand"
    r"|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|(?:twen|thir|four?|for|fif|six|seven|eigh|nine)(?:ty|teen))\b",
    re.I,
)
# A place in the thread, as in "steps 1 and 2" or "step 3.1", and an ordinal.
_PLACE = re.compile(
    r"\b(?:step|turn|figure)s? [1-9]\d?(?:\.[1-9])?(?:(?: and| or) [1-9](?:\.[1-9])?)?(?!\w|[.,]\d)"
    r"|(?<![\w.,])\d+(?:st|nd|rd|th)\b",
    re.I,
)
_CITATION = re.compile(r"et al\b|\bdoi\b|https?://|www\.", re.I)
_LONGEST_QUOTATION = 400


class Slot(BaseModel, frozen=True):
    """What stands for a name in braces. `source` tells the reader where a value that is no finding was read.

    `pieces` are the texts of a finding's numbers alone, which {name/value}, {name/p} and {name/chance} stand for.
    """

    text: str
    finding: Finding | None = None
    source: str = ""
    reply: Reply | None = None
    """Of a query, which has further findings."""

    @property
    def findings(self) -> list[Finding]:
        return self.reply.findings if self.reply else [self.finding] if self.finding else []

    pieces: dict[str, str] = {}


def of_part(step: str, part: Part, answer: Answer) -> dict[str, Slot]:
    """Return a step's findings and exclusions, under names that begin with `step`."""
    if part.failure:
        return {}
    found = {
        f"{step}/{plain(each.name)}": Slot(
            text=qualified(each, part, answer), finding=each, pieces=_pieces(each, part, answer)
        )
        for each in part.result.findings
    }
    return found | {
        f"{step}/left out": Slot(
            text=left_out(part.result.exclusions, IDS_IN_AN_ANSWER) or "Nothing was left out."
        )
    }


def qualified(finding: Finding, part: Part, answer: Answer) -> str:
    """Return a finding's numbers, with all that qualifies them."""
    return evidence(finding, with_n=True, more=_qualifiers(finding, part, answer))


def _pieces(finding: Finding, part: Part, answer: Answer) -> dict[str, str]:
    """Return each number alone. None loses the mark "unverified", and a p keeps its correction."""
    doubt = " (unverified)" if part.objections else ""
    found = {"value": number(finding.value) + doubt}
    if finding.chance is not None:
        found["chance"] = number(finding.chance) + doubt
    if finding.p is not None:
        more = "; ".join(_qualifiers(finding, part, answer))
        found["p"] = f"{p_value(finding.p)} ({more})" if more else p_value(finding.p)
    return found


def _qualifiers(finding: Finding, part: Part, answer: Answer) -> list[str]:
    family = {test.name: test.corrected for test in answer.family if test.step == part.number}
    tested = [each for each in part.result.findings if each.p is not None]
    more = ["unverified"] if part.objections else []
    if finding.name in family:
        more.append(f"corrected {p_value(family[finding.name])}")
    elif not part.is_worded and finding in tested[1:]:
        more.append("exploratory")
    return more


def plain(name: str) -> str:
    return re.sub("[{}]", "", name)


def prose_fault(prose: str) -> str:
    """Return why a model's words may not be shown, whatever they are about, or ""."""
    if typed := _NUMBER.search(prose):
        return f"It types a number ({typed[0]}). Refer to a finding, or leave the number out."
    return "It cites or links something. Leave that out." if _CITATION.search(prose) else ""


def answer_from(template: str, slots: Mapping[str, Slot], names: Collection[str], record: str) -> Answer:
    """Return the answer that a template makes. Raises InputError, for the model, if it holds anything unrecorded.

    {"text"} stands for one of the data's `names`, or quotes words of the `record`.

    >>> answer_from('Code {"3"} is {"a lapse of 2 s"}.', {}, ["3"], "3: a lapse of 2 s or more").remarks
    ['Code 3 is “a lapse of 2 s”.']
    """
    prose = SLOT.sub(" ", template)
    if fault := prose_fault(_PLACE.sub(" ", prose)):
        raise InputError(fault)
    if set(prose) & {"{", "}"}:
        raise InputError("A brace is not closed.")
    used = {
        name: slots.get(name) or _piece(name, slots) or _quoted(name, names, record)
        for name in SLOT.findall(template)
    }
    sources = dict.fromkeys(slot.source for slot in used.values() if slot.source)
    text = SLOT.sub(lambda name: used[name[1]].text, template).strip()
    replies = [slot.reply for slot in used.values() if slot.reply]
    return Answer(
        parts=[],
        query=replies[0].query if len(replies) == 1 else None,
        remarks=[re.sub(r"(?<!\.)\.\.(?!\.)", ".", text), *sources],
        looked_up=[each for slot in used.values() for each in slot.findings],
    )


def _piece(name: str, slots: Mapping[str, Slot]) -> Slot | None:
    whole, _, piece = name.rpartition("/")
    if (slot := slots.get(whole)) and piece in slot.pieces:
        return Slot(text=slot.pieces[piece], finding=slot.finding)
    return None


def _quoted(name: str, names: Collection[str], record: str) -> Slot:
    if not (len(name) > 2 and name[0] == name[-1] == '"'):
        raise InputError(f"Nothing is recorded as {{{name}}}.")
    if (words := " ".join(name[1:-1].split())) in names:
        return Slot(text=words)
    # A bare number could be picked from anywhere, and a part of one is another number.
    whole = re.compile(rf"(?<![\w−<>-])(?<!\d[.,]){re.escape(words)}(?!\w|[.,]\d)")
    if not (any(map(str.isalpha, words)) and whole.search(" ".join(record.split()))):
        raise InputError(
            f"{{{name}}} is neither a name in the profile nor words that were recorded, as they stand."
        )
    if len(words) > _LONGEST_QUOTATION:
        raise InputError(f"A quotation can have {_LONGEST_QUOTATION} characters.")
    return Slot(text=f"“{words}”" if " " in words else words)
