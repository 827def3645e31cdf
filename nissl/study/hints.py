"""What a name suggests. A hint only chooses between readings that the values leave open."""

import re
from collections.abc import Iterable
from enum import IntEnum

from nissl.roles import FIRST_OCCASIONS, OCCASIONS
from nissl.tables.matching import words

# A column called "censor" marks the event with 1 as often as not, so it is asked about.
STILL_GOING = r"\b(censored|alive|survived|timed? ?out)\b"
ENDED = r"\b(dead|died|death|deceased)\b"
_EVENT = r"\b(event|status|observed)\b"


class Hint(IntEnum):
    """What a column may name. Those up to PART are ids, and the lower is the likelier unit of inference."""

    INDIVIDUAL = 0
    GROUP = 1
    SESSION = 2
    PART = 3
    SOME_ID = 4
    ITEM = 5
    NONE = 6
    OCCASION = 7
    TRIAL = 8
    PROPERTY = 9

    @property
    def is_id(self) -> bool:
        return self <= Hint.ITEM


_NUMBER = r"(ids?|name|number|num|no|nr|code|index|idx|uid|uuid|tag|label)"
_NOUNS = {
    Hint.INDIVIDUAL: "subject|subj|sub|participant|ppt|pid|sid|patient|person|observer|volunteer|individual|animal"
    "|mouse|mice|rat|monkey|macaque|marmoset|ferret|fish|larva|fly|worm|bird|pup|donor|specimen",
    Hint.GROUP: "litter|dam|cage|tank|vial|family|batch|cohort|site|plate",
    Hint.SESSION: "session|sess|ses|eid|recording|experiment|culture|organoid|prep|preparation|pair",
    Hint.PART: "slice|section|coverslip|dish|well|fov|cell|neuron|unit|cluster|roi",
    Hint.ITEM: "item|word|image|picture|sentence",
    Hint.OCCASION: "run|day|week|month|visit|timepoint|file",
    Hint.TRIAL: "trial|block|epoch|sweep|time|frame|bin|rep|repeat|replicate",
}
_SPELLED_OUT = {
    "subj": "subject",
    "sub": "subject",
    "ppt": "participant",
    "sess": "session",
    "ses": "session",
}
_PROPERTY = r"\b(age|weight|score|dose|count|rating|years?|stage|grade|level|size)\b"
_TRAITS = r"\b(genotype|strain|sex|gender|diagnosis|wt|wild ?type|ko|knock ?out|het|mutant|tg|(fe)?males?|patients?)\b"
_CLOCK = (
    rf"(t|(start )?times?|timestamps?|onset|frame|sample|bin|trial)( ?(s|ms|sec|seconds|min))?( ?{_NUMBER})?"
)


def hint_of(name: str) -> Hint:
    """Return what a column's name suggests.

    >>> [hint_of(name).name for name in ("MouseID", "mouse age", "stack_id", "trial_type")]
    ['INDIVIDUAL', 'PROPERTY', 'SOME_ID', 'NONE']
    """
    said = words(name)
    if name.strip() == "SES":
        return Hint.PROPERTY  # Socioeconomic status, unless the values show sessions.
    for hint, nouns in _NOUNS.items():
        if re.fullmatch(rf"({nouns})( ?{_NUMBER})?", said):
            return hint
    if re.fullmatch(r"(.* )?(ids?|uid|uuid)", said):
        return Hint.SOME_ID
    return Hint.PROPERTY if re.search(_PROPERTY, said) else Hint.NONE


def named_as_individuals(names: Iterable[str]) -> list[str]:
    """Return the names that sound like those of an animal's or a person's id."""
    return [name for name in names if hint_of(name) == Hint.INDIVIDUAL]


def suggests_numbering(name: str) -> bool:
    """Return whether a column is called like one that numbers things instead of measuring them."""
    is_counter = re.fullmatch(
        rf"(.* )?idx|index|number|no|row( ?names?)?|column 1|trial( ?{_NUMBER})?", words(name)
    )
    return bool(is_counter) or hint_of(name) in (Hint.INDIVIDUAL, Hint.SESSION, Hint.PART, Hint.SOME_ID)


def noun_of(name: str) -> str:
    """Return what one of a column's ids stands for. A name that may be no noun is only said to be that of IDs.

    >>> noun_of("MouseID"), noun_of("ear_tag"), noun_of("ID")
    ('mouse', 'ear tag ID', 'ID')
    """
    bare = re.sub(rf" ?{_NUMBER}$", "", words(name))
    spaced = re.sub(r"(?i)(^| )ids?$", "", re.sub(r"_|(?<=[a-z])(?=I[Dd]$)", " ", name))
    return _SPELLED_OUT.get(bare, bare) if hint_of(bare) != Hint.NONE else f"{spaced} ID".strip()


def suggests_times(names: Iterable[str]) -> bool:
    """Return whether a factor's name or levels sound like occasions on which one individual is measured."""
    return any(re.search(OCCASIONS, words(name)) for name in names)


def suggests_start(name: str) -> bool:
    """Return whether a level is called like the first of several occasions."""
    return bool(re.search(rf"\b({FIRST_OCCASIONS})\b", words(name)))


def suggests_trait(names: Iterable[str]) -> bool:
    """Return whether a factor's name or levels sound like something of which an individual has only one."""
    return any(re.search(_TRAITS, words(name)) for name in names)


def suggests_control(name: str) -> bool:
    """Return whether a level is called like one that the others are compared with.

    >>> [suggests_control(name) for name in ("Healthy Group", "unhealthy", "HC")]
    [True, False, True]
    """
    return bool(
        re.search(
            r"\b(controls?|ctrl|healthy|hc|vehicle|veh|saline|sham|placebo|untreated|wt|wild ?type)\b",
            words(name),
        )
    )


def suggests_blocks(name: str) -> bool:
    """Return whether a column is called like the blocks of a design, in each of which every condition is run."""
    return bool(re.fullmatch(rf"blocks?( ?{_NUMBER})?", words(name)))


def suggests_clock(name: str) -> bool:
    """Return whether a column is called like one that says when a row was taken."""
    return bool(re.fullmatch(_CLOCK, words(name)))


def suggests_elapsed(name: str) -> bool:
    """Return whether a column is called like the time that has passed since a start."""
    return bool(
        re.search(r"\b(delay|elapsed|since|interval|follow ?up|(day|week|month|year|yr)s)\b", words(name))
    )


def suggests_event(name: str, levels: Iterable[str]) -> bool:
    """Return whether a column's name or values speak of an event that ends a time, or of censoring."""
    said = words(" ".join([name, *levels]))
    return bool(re.search(f"{STILL_GOING}|{ENDED}", said) or re.search(_EVENT, words(name)))
